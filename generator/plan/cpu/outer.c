// Outer reductions, whose lanes are neighbouring outputs: long columns in tiles, or short ones in
// register tiles.
#include "plan/cpu/folds.h"

#include "ir/linear.h"
#include "plan/cpu/memory.h"

void outer_choose_lanes(FoldPlanner *p) {
    const PlanContext *context = p->context;
    CpuFolds *folds = p->folds;
    if (folds->layout.is_transposed) transposed_order_loops(p);
    if (folds->layout.is_grouped) {
        folds->group = LAST(p->passes->folded).count;
        grouped_rewrite(p->graph, p->passes);
    }
    const Dim *lane = LAST(p->passes->kept).dim;
    int lanes = cpu_narrow_passes(context, p->passes, lane);
    folds->lanes = MIN(lanes, folds_result_lanes(p));
    if (folds->layout.is_short) folds->member = ir_variable(p->graph, TYPE_I64, NULL, 0);
    if (folds->layout.is_short || folds->group || !p->passes->passes.count ||
        context->is_fallback || context->schedule->of[KEY_TILE_WIDTH].from)
        return;
    outer_interleave(p);
    if (folds->interleaving) lanes = cpu_narrow_passes(context, p->passes, lane);
    folds->lanes = MIN(folds->lanes, lanes);
}

bool outer_is_tall(const FoldPlanner *p) {
    return is_tile(p->folds->layout) &&
           folds_most(p, passes_window_size(p->context->kernel)) > p->tuning->short_column;
}

static bool reads_totals(Graph *g, Node *node) {
    Nodes all = ir_reach(g, NODES(node));
    EACH (part, all)
        if ((*part)->op == OP_VARIABLE && (*part)->dims) return true;
    return false;
}

static Nodes find_derived(const FoldPlanner *p, const Pass *pass) {
    Graph *g = p->graph;
    Nodes derived = {0};
    if (p->folds->layout.is_short) return derived;
    Nodes invariants =
        ir_invariants(g, pass_roots(g, pass), loops_dims(p->passes->folded) | STATE_DIMS);
    EACH (node, invariants)
        if ((*node)->count &&
            (reads_totals(g, *node) || ((p->folds->interleaving || p->folds->group) &&
                                        !linear_slope(g, *node, LAST(p->passes->kept).dim))))
            PUSH(g->arena, derived, *node);
    return derived;
}

// The stack that one output takes.
static int output_bytes(const FoldPlanner *p) {
    int bytes = 0;
    EACH (pass, p->passes->passes)
        bytes += nodes_bytes(pass->total) + nodes_bytes(pass->state) +
                 nodes_bytes(find_derived(p, pass));
    return MAX(1, bytes);
}

int64_t outer_state_bytes(const FoldPlanner *p) {
    const CpuFolds *folds = p->folds;
    return cpu_buffer_bytes(p->cpu) +
           (folds->layout.is_short ? folds->lanes : round_up(folds->tile, folds->lanes)) *
               output_bytes(p);
}

// The widest that a tile can be.
static int choose_tile(const FoldPlanner *p) {
    const Tuning *t = p->tuning;
    const CpuFolds *folds = p->folds;
    const Choice *splits = &p->context->schedule->of[KEY_SPLITS];
    int64_t parts = p->variant.tier != TIER_SPLIT ? 0
                    : splits->from                ? splits->value
                    : folds->group                ? 2
                                                  : MAX(2, t->tile_splits);
    int element_bytes = MAX(1, p->context->plan->arch->vector_bytes / folds->lanes);
    int64_t tile = t->tile_bytes / element_bytes;
    if (is_tile(folds->layout))
        tile = MIN(tile, MAX_SCRATCH / (output_bytes(p) + parts * folds_total_bytes(folds)));
    tile = folds->group ? tile / folds->lanes * folds->lanes : floor_power_of_two(tile);
    if (is_tile(folds->layout) && p->passes->passes.count > 1 && !outer_is_tall(p)) {
        int64_t rows = MAX(1, folds_most(p, passes_window_size(p->context->kernel)));
        int64_t cached = MIN(t->short_tile_elements / rows, t->short_tile_columns);
        tile = MIN(tile, round_up(cached, folds->lanes));
    }
    int64_t columns = folds_most(p, LAST(p->passes->kept).count);
    if (folds->interleaving) columns = MAX(columns, (int64_t)t->interleaved_vectors * folds->lanes);
    return (int)MAX(2, MIN(tile, round_up(columns, folds->lanes)));
}

Node *outer_add_tiles(FoldPlanner *p) {
    Graph *g = p->graph;
    CpuFolds *folds = p->folds;
    const Choice *forced = &p->context->schedule->of[KEY_TILE_WIDTH];
    Loop columns = LAST(p->passes->kept);
    if (folds->transposing) return transposed_add_tiles(p);
    int tile = forced->from ? forced->value : choose_tile(p);
    if (folds->group) tile = (int)MAX(tile, folds_most(p, folds->group));
    p->variant.tile_width = folds->tile = tile;
    folds->lanes = MIN(folds->lanes, floor_power_of_two(tile));
    if (folds->group) return grouped_add_tiles(p);
    LAST(p->cpu->tasks) = cpu_tile_loop(p->context->kernel, p->cpu, columns, ix(g, tile),
                                        forced->from ? tile : folds->lanes);
    return folds->interleaving ? outer_choose_interleaving(p)
                               : ix_min(g, columns.count, ix(g, tile));
}

// A register tile's stores are followed by the first pass of the next one.
static AliasingLoads find_aliasing(const FoldPlanner *p) {
    Graph *g = p->graph;
    const Passes *passes = p->passes;
    bool is_short = p->folds->layout.is_short;
    const Pass *last = &LAST(passes->passes), *reader = is_short ? passes->passes.at : last;
    AliasingLoads found =
        cpu_aliasing_loads(p->cpu, last->stores.at[0].place, pass_values(g, reader),
                           LAST(passes->kept).dim, LAST(passes->folded).dim);
    if (found.store) found.store = loops_origin(g, found.store, passes->folded);
    EACH (load, found.loads) *load = loops_origin(g, *load, passes->folded);
    if (!is_short) return found;
    found.are_apart = ix_at_least(g, loops_count(g, passes->folded), p->tuning->aliasing_free_rows);
    return ir_is(found.are_apart, true) ? (AliasingLoads){0} : found;
}

// In a register tile, a light step would wait for the one before. So two accumulators take turns:
// each step folds into one, and swaps it with the other.
static void add_second_accumulator(const FoldPlanner *p, Pass *pass) {
    Graph *g = p->graph;
    if (p->folds->lanes == 1 || !pass->join.count || pass->has_large_join ||
        folds_pass_cost(p, pass) > p->tuning->light_step ||
        folds_most(p, LAST(p->passes->folded).count) <= p->tuning->register_tile_unroll_rows)
        return;
    pass->widen = ir_substitute(g, pass->widen, pass->state, pass->join);
    pass->step = nodes_concat(g, pass->other, pass->step);
    pass->init = nodes_concat(g, pass->init, pass->init);
    pass->state = nodes_concat(g, pass->state, pass->other);
    pass->other = pass->join = (Nodes){0};
}

static Vectors cover_columns(const FoldPlanner *p) {
    const CpuFolds *folds = p->folds;
    Node *columns = LAST(p->passes->kept).count;
    bool is_even = ir_is_const(columns) && columns->value.i % folds->lanes == 0 &&
                   folds->tile % folds->lanes == 0 && !folds->interleaving && !folds->group &&
                   !folds->aligns;
    return (Vectors){.has_whole = !folds->layout.is_short || folds_most(p, columns) >= folds->lanes,
                     .has_tail = folds->lanes > 1 && !is_even};
}

void outer_plan_passes(FoldPlanner *p) {
    CpuFolds *folds = p->folds;
    int count = p->passes->passes.count;
    bool streams = !ir_is(p->cpu->streams, false);
    folds->aligns = streams && folds->layout.is_short;
    folds->columns = cover_columns(p);
    for (int i = 0; i < count; i++) {
        Pass *pass = &p->passes->passes.at[i];
        PassPlan *plan = &folds->plans[i];
        if (folds->layout.is_short) add_second_accumulator(p, pass);
        plan->unroll = pass->state.count && folds->lanes > 1 ? p->tuning->tile_group_rows : 1;
        plan->derived = find_derived(p, pass);
        plan->vectors = folds->columns;
        // Where masks are free, a tile's folds need only the masked body, which halves their code.
        if (is_tile(folds->layout) && plan->vectors.has_tail && pass->state.count &&
            p->context->plan->arch->has_masked_memory)
            plan->vectors.has_whole = false;
    }
    if (streams) folds->plans[count - 1].aliasing = find_aliasing(p);
}
