// What every layout of a reduction needs: its passes, its parts, and a budget of stack.
#include "plan/cpu/folds.h"

#include "ir/narrow.h"
#include "plan/cpu/gather.h"
#include "plan/cpu/memory.h"
#include "plan/cpu/partials.h"

// A 32-bit value that no step changes is computed once, so the 64-bit totals and positions that it
// is made from need not halve the lanes.
static int choose_lanes_for_steps(const PlanContext *context, const Passes *passes, Nodes *hot,
                                  const Dim *lane) {
    Graph *g = context->kernel->graph;
    int lanes = cpu_choose_lanes(context, passes->ranges, hot, lane);
    Nodes invariants = ir_invariants(g, *hot, loops_dims(passes->folded) | STATE_DIMS);
    Nodes hoisted = {0}, stand_ins = {0};
    EACH (node, invariants) {
        if (type_size((*node)->type) != 4 || !((*node)->dims & dim_bit(lane))) continue;
        PUSH(g->arena, hoisted, *node);
        PUSH(g->arena, stand_ins, ir_variable(g, (*node)->type, NULL, (*node)->dims));
    }
    if (!hoisted.count) return lanes;
    Nodes steps = ir_substitute(g, *hot, hoisted, stand_ins);
    return MIN(2 * lanes, cpu_choose_lanes(context, passes->ranges, &steps, lane));
}

int cpu_narrow_passes(const PlanContext *context, Passes *passes, const Dim *lane) {
    Graph *g = context->kernel->graph;
    Nodes hot = {0};
    EACH (pass, passes->passes) nodes_append(g, &hot, pass_values(g, pass));
    hot = gather_loads(context, passes->ranges, hot, lane);
    if (!hot.count) {
        Nodes results = stores_values(g, passes->stores);
        return cpu_choose_lanes(context, passes->ranges, &results, lane);
    }
    int lanes = choose_lanes_for_steps(context, passes, &hot, lane), next = 0;
    EACH (pass, passes->passes) {
        EACH (step, pass->step) *step = hot.at[next++];
        EACH (store, pass->stores) store->value = hot.at[next++];
    }
    return lanes;
}

int folds_result_lanes(const FoldPlanner *p) {
    Nodes results = stores_values(p->graph, p->passes->stores);
    DimSet kept = loops_dims(p->passes->kept);
    if (ir_cost(p->graph, results, kept) <= p->tuning->light_results) return p->context->most_lanes;
    int widest = narrow_best(p->passes->ranges, &results, kept);
    return MAX(1, 2 * p->context->plan->arch->vector_bytes / widest);
}

int64_t folds_most(const FoldPlanner *p, Node *count) {
    return (int64_t)MIN(range_of(p->passes->ranges, count).high, MAX_SIZE);
}

int folds_pass_cost(const FoldPlanner *p, const Pass *pass) {
    return ir_cost(p->graph, pass_roots(p->graph, pass), loops_dims(p->passes->folded));
}

int folds_total_bytes(const CpuFolds *folds) {
    int bytes = 0;
    EACH (pass, folds->passes.passes) bytes += nodes_bytes(pass->total);
    return MAX(1, bytes);
}

bool folds_is_contiguous(const FoldPlanner *p, const Node *load) {
    return load->dims & loops_dims(p->passes->folded) &&
           dense_stride(p->graph, load, folds_lane_loop(p->folds).dim) == 1;
}

static void build_passes(FoldPlanner *p, const Kernel *kernel, Layout layout, bool one_part) {
    p->folds = NEW(p->graph->arena, (CpuFolds){.layout = layout, .lanes = 1});
    p->passes = &p->folds->passes;
    *p->passes = passes_build(kernel, p->variant.when, longest_part(layout), one_part);
    p->folds->one_part = one_part || !p->passes->joins;
    p->folds->plans = NEW_ARRAY(p->graph->arena, PassPlan, p->passes->passes.count);
    (layout.is_outer ? outer_choose_lanes : inner_choose_lanes)(p);
}

// Whether var and logsumexp should read each element once.
static bool wants_one_pass(const FoldPlanner *p, Layout layout) {
    Node *window = passes_window_size(p->context->kernel);
    return (layout.is_outer && p->variant.tier == TIER_SPLIT) ||
           (ir_is_const(window) && window->value.i > p->tuning->one_pass_window);
}

// Only once the lanes are known can a long window turn out to need no totals.
static void choose_passes(FoldPlanner *p, Layout layout) {
    const PlanContext *context = p->context;
    const Kernel *kernel = wants_one_pass(p, layout)
                               ? plan_inlined(context->kernel, METHOD_ONE_PASS, context->diag)
                               : context->lowered;
    p->variant.lowered = kernel;
    build_passes(p, kernel, layout, layout.is_short);
    Loops folded = p->passes->folded;
    int64_t part = layout.is_outer
                       ? CPU_PART_STEPS
                       : 2 * (int64_t)CPU_PART_STEPS * (folded.count == 1 ? p->folds->lanes : 1);
    if (!layout.is_short && p->variant.tier != TIER_SPLIT && !p->folds->interleaving &&
        folds_most(p, loops_count(p->graph, folded)) <= part)
        build_passes(p, kernel, layout, true);
}

// Parts depend on the sizes alone, so that the result does not depend on the number of threads.
// `width` is that of a tile, or 1. Returns null if their totals do not fit in `room` bytes.
static Node *choose_splits(FoldPlanner *p, Node *width, int room) {
    Graph *g = p->graph;
    CpuFolds *folds = p->folds;
    const Tuning *t = p->tuning;
    const Choice *forced = &p->context->schedule->of[KEY_SPLITS];
    int vectors = (p->variant.tile_width + folds->lanes - 1) / folds->lanes;
    int each = folds_total_bytes(folds) * (folds->layout.is_outer ? folds->lanes : 1);
    int64_t wanted = (int64_t)(forced->from ? forced->value : t->most_splits) * vectors;
    folds->most_parts = (int)MIN(room / each, forced->from ? wanted : MAX(wanted, 2 * vectors));
    if (forced->from) return folds->most_parts == wanted ? ix(g, forced->value) : NULL;
    if (folds->most_parts < 2 * vectors) return NULL;
    Node *elements =
        ir_binary(g, OP_MUL, passes_window_size(p->context->kernel),
                  folds->interleaving ? ix_min(g, folds->interleaving->columns, width) : width);
    Node *worthwhile =
        elements->dims ? ix(g, t->ragged_splits) : ix_div(g, elements, ix(g, t->split_elements));
    Node *fit = ix_div(g, ix(g, folds->most_parts), ix_ceil_div(g, width, ix(g, folds->lanes)));
    Node *parts = ix_min(g, worthwhile, ix_min(g, fit, ix(g, t->most_splits)));
    // An even number, for the commonest numbers of threads.
    return ix_max(g, ix_times(g, ix_div(g, parts, ix(g, 2)), 2), ix(g, 2));
}

// Only whole cache lines gain from bypassing the cache, and a short row has few of them.
static Node *rows_are_worth_streaming(const FoldPlanner *p) {
    Graph *g = p->graph;
    const Passes *passes = p->passes;
    Layout layout = p->folds->layout;
    if (layout.is_transposed || layout.is_grouped || !passes->passes.count ||
        !LAST(passes->passes).stores.count)
        return ir_bool(g, false);
    int size = type_size(LAST(passes->passes).stores.at[0].place->type);
    int per_line = MAX(1, p->tuning->line_bytes / size);
    Node *length = folds_lane_loop(p->folds).count;
    Node *is_whole = ir_binary(g, OP_EQ, ix_mod(g, length, ix(g, per_line)), ix(g, 0));
    if (!layout.is_outer)
        return ir_or(g, is_whole, ix_at_least(g, length, p->tuning->streamed_row_bytes / size));
    return layout.is_short && p->folds->lanes < per_line ? ir_bool(g, false) : is_whole;
}

static Node *refuse_scratch(const PlanContext *context) {
    const char *rule = "the states of a tile and its parts must fit in 48 KiB of stack";
    const Choice *of = context->schedule->of;
    ScheduleKey blamed = of[KEY_SPLITS].from       ? KEY_SPLITS
                         : of[KEY_TILE_WIDTH].from ? KEY_TILE_WIDTH
                                                   : KEY_TIER;
    if (of[blamed].from)
        schedule_refuse(context->schedule, blamed, context->diag, rule);
    else
        diag_error(context->diag, context->kernel->at, "too many folds: %s", rule);
    return plan_refused(context->plan);
}

Node *cpu_add_folds(const PlanContext *context, Node *uncovered, TierChoice choice) {
    if (cpu_covers(context, uncovered, choice.when)) return uncovered;
    Graph *g = context->kernel->graph;
    Layout layout = choice.layout;
    FoldPlanner p = {context, context->tuning, g,
                     .variant = {ir_and(g, context->when, choice.when), choice.reason, choice.tier,
                                 .tile_width = 1, .block_size = 1}};
    choose_passes(&p, layout);
    p.variant.cpu = p.cpu =
        NEW(g->arena, (CpuVariant){p.tuning, p.passes->ranges, .folds = p.folds});
    EACH (loop, p.passes->kept) PUSH(g->arena, p.cpu->tasks, *loop);
    if (context->has_partials) partials_of_rows(&p.variant, p.cpu, p.passes);

    Node *width = layout.is_outer ? outer_add_tiles(&p) : ix(g, 1);
    int64_t states = layout.is_outer ? outer_state_bytes(&p) : layout.is_short * BATCH_STATE_BYTES;
    if (states > MAX_SCRATCH) return refuse_scratch(context);
    int room = MAX_SCRATCH - (int)states;
    if (choice.tier == TIER_SPLIT) {
        p.variant.splits = choose_splits(&p, width, room);
        if (!p.variant.splits) return refuse_scratch(context);
        room = 0; // what one thread kept on its stack, another could not read
    }

    int cost = 0;
    EACH (pass, p.passes->passes) cost += folds_pass_cost(&p, pass);
    cpu_choose_threads_and_streams(context, p.cpu, cost, p.folds->lanes);
    p.cpu->streams = ir_and(g, p.cpu->streams, rows_are_worth_streaming(&p));
    folds_keep_values(&p, room);
    for (int i = 0; i < p.passes->passes.count; i++)
        p.folds->plans[i].may_stream =
            !p.passes->passes.at[i].state.count && !ir_is(p.cpu->streams, false);
    (layout.is_outer ? outer_plan_passes : inner_plan_passes)(&p);
    folds_prefetch(&p);
    p.variant.simd_width = p.folds->lanes;
    return plan_add(context->plan, uncovered, p.variant);
}
