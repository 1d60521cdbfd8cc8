// One row of a sweep: its interior, its edges, and how its vectors are stored.
#include "plan/cpu/sweep.h"

#include "ir/linear.h"
#include "lower/interior.h"
#include "plan/cpu/memory.h"

static int narrow_stores(const SweepPlanner *s, Stores stores, const Dim *column) {
    Nodes values = stores_values(s->graph, stores);
    int lanes = cpu_choose_lanes(s->context, s->cpu->ranges, &values, column);
    for (int i = 0; i < stores.count; i++) stores.at[i].value = values.at[i];
    return lanes;
}

// Where the `interior` boundary treats all outputs alike, the loops leave out the rest.
static Nodes skip_unwritten(const Kernel *kernel, RowLoop *stage, Nodes roots) {
    Graph *g = kernel->graph;
    Stores stores = stores_from(g, roots);
    Node *when = stores.at[0].when;
    EACH (store, stores)
        if (store->when != when) return roots;
    Interior written = interior_find(g, NODES(when), stage->column, 0);
    if (ir_is(when, true) || !ir_is(written.roots.at[0], true)) return roots;
    stage->runs = written.holds;
    if (written.first) stage->first = ix_max(g, stage->first, written.first);
    if (written.end) stage->end = ix_min(g, stage->end, written.end);
    // An output is written even if elements that its window leaves out lie outside.
    Boundary settled = BOUNDARY_INTERIOR;
    EACH (window, kernel->windows)
        if (window->high) settled = BOUNDARY_NONE;
    return interior_assume(g, roots, settled, when);
}

// Large arrays tend to be aligned alike, so a tap that looks back along the row suffers 4K aliasing
// with the previous step's store, unless it comes first.
static bool looks_back(Graph *g, const RowLoop *stage) {
    bool found = false;
    Nodes all = ir_reach(g, stores_values(g, stage->inner));
    EACH (node, all) {
        if ((*node)->op != OP_LOAD || (*node)->tensor->kind != TENSOR_IN || !(*node)->count)
            continue;
        int64_t offset = 0;
        Node *rest = ix_split(g, (*node)->args[(*node)->count - 1], &offset);
        found |= offset < 0 && rest == ir_index(g, stage->column);
    }
    EACH (store, stage->inner)
        found &= !(store->when->dims & dim_bit(stage->column)) && !ir_is(store->when, false);
    return found && stage->lanes > 1 && stage->inner.at[0].place->tensor->kind == TENSOR_OUT;
}

// Computing an element twice is harmless, unless it is counted, or the first time may have replaced
// its input.
static bool can_repeat(Graph *g, const RowLoop *stage) {
    Nodes all = ir_reach(g, stores_values(g, stage->inner));
    EACH (store, stage->inner) {
        const Partials *partials = store->place->tensor->partials;
        if (partials && !partials_may_repeat(partials)) return false;
        EACH (node, all)
            if ((*node)->op == OP_LOAD && tensor_may_replace(store->place->tensor, (*node)->tensor))
                return false;
    }
    return !stage->accumulates;
}

bool row_may_overlap(const SweepPlanner *s, const RowLoop *stage) {
    return !s->context->plan->arch->has_masked_memory && can_repeat(s->graph, stage);
}

// Only whole vectors are shuffled into structures, or out of large ones.
static bool has_slow_edges(Graph *g, const RowLoop *stage) {
    Nodes all = ir_reach(g, stores_roots(g, stage->inner));
    EACH (node, all) {
        const Node *stride = (*node)->op == OP_LOAD ? linear_stride(g, *node, stage->column) : NULL;
        if (stride && ir_is_const(stride) &&
            (stride->value.i < 0 ||
             stride->value.i > ((*node)->tensor->kind == TENSOR_OUT ? 1 : MAX_LANE_STRIDE)))
            return true;
    }
    return false;
}

// Only a long row, or one of many loads, is worth the extra step that aligns the rest. Returns
// whether the row is short enough to unroll.
static bool choose_steps(const SweepPlanner *s, RowLoop *stage, bool runs_along_channels) {
    Graph *g = s->graph;
    const Tuning *t = s->tuning;
    Node *length = ix_sub(g, stage->end, stage->first);
    bool is_loaded = ir_count(g, stores_values(g, stage->inner), OP_LOAD) > t->many_loads;
    int64_t known = ir_is_const(length) ? length->value.i : -1;
    int64_t long_row =
        (int64_t)(is_loaded ? t->long_row_vectors_loaded : t->long_row_vectors) * stage->lanes;
    stage->is_even = stage->lanes == 1 || (known >= 0 && known % stage->lanes == 0);
    bool is_contiguous = ir_is(linear_stride(g, stage->inner.at[0].place, stage->column), 1);
    is_contiguous &= stage->inner.at[0].place->tensor->kind != TENSOR_FOLDED;
    if (stage->lanes > 1 && is_contiguous && !runs_along_channels &&
        stage->inner.count <= t->many_stores && !stage->accumulates &&
        (known < 0 || known >= long_row))
        stage->aligned_from = long_row;
    return known >= 0 && known <= MIN((int64_t)t->short_row_vectors * stage->lanes, long_row);
}

static const Pipeline *delay_stores(Graph *g, const RowLoop *stage) {
    Node *index = ir_index(g, stage->column);
    Pipeline pipeline = {0};
    EACH (store, stage->inner) {
        if (store->place->tensor->partials) {
            PUSH(g->arena, pipeline.folded, *store);
            continue;
        }
        PUSH(g->arena, pipeline.values, store->value);
        PUSH(g->arena, pipeline.held, ir_variable(g, store->value->type, "held", index->dims));
        Node *place = ir_replace(g, store->place, index, ix_plus(g, index, -stage->lanes));
        PUSH(g->arena, pipeline.stores, (Store){place, LAST(pipeline.held), store->when});
    }
    return NEW(g->arena, pipeline);
}

static RowForm choose_form(const RowLoop *stage, bool is_short) {
    if (!stage->edge.count) return ROW_WHOLE;
    if (!stage->inner_first && !stage->aligned_from && !stage->pipeline && !stage->overlaps)
        return ROW_TAIL;
    return is_short ? ROW_UNROLLED : ROW_PEELED;
}

static bool holds_a_vector(const SweepPlanner *s, Interior interior, const Dim *column) {
    if (ir_is(interior.holds, false)) return false;
    if (!interior.first) return true;
    Ranges *ranges = s->cpu->ranges;
    long double most = range_of(ranges, interior.end).high - range_of(ranges, interior.first).low;
    return most >= s->context->most_lanes ||
           most >= narrow_stores(s, stores_from(s->graph, interior.roots), column);
}

Stores row_find_interior(const SweepPlanner *s, RowLoop *stage, Nodes roots, DimSet kept_whole) {
    Graph *g = s->graph;
    stage->runs = ir_bool(g, true);
    roots = skip_unwritten(s->kernel, stage, roots);
    Interior interior = interior_find(g, roots, stage->column, kept_whole);
    // Code that could never run would read past tables, which compilers warn of.
    if (!holds_a_vector(s, interior, stage->column))
        interior = (Interior){.holds = ir_bool(g, true), .roots = roots};
    stage->holds = interior.holds;
    stage->inner_first = interior.first;
    stage->inner_end = interior.end;
    stage->inner = stores_from(g, interior.roots);
    Stores anywhere = stores_from(g, roots);
    int inner_lanes = narrow_stores(s, stage->inner, stage->column);
    int edge_lanes = narrow_stores(s, anywhere, stage->column);
    stage->lanes = MIN(inner_lanes, edge_lanes * floor_power_of_two(s->tuning->edge_registers));
    return anywhere;
}

void row_plan(const SweepPlanner *s, RowLoop *stage, Nodes roots) {
    Graph *g = s->graph;
    Node *first = stage->first, *end = stage->end;
    Stores anywhere = row_find_interior(s, stage, roots, stage->kept_whole);
    // A row that is one pixel is too short to pay for alignment, or for its own aliasing test.
    bool runs_along_channels = sweep_is_of_pixels(s->kernel, s->plane);
    bool is_short = choose_steps(s, stage, runs_along_channels);
    if (stage->inner_first) stage->edge = anywhere;
    if (!stage->inner_first && (!stage->is_even || stage->aligned_from)) stage->edge = stage->inner;
    if (!stage->inner_first && !ir_is(stage->holds, true)) stage->border = anywhere;
    if (stage->edge.count && !is_short && stage->inner.count <= s->tuning->many_stores &&
        looks_back(g, stage))
        stage->pipeline = delay_stores(g, stage);
    stage->has_slow_edges = stage->edge.count && stage->lanes > 1 && !is_short &&
                            has_slow_edges(g, stage) && can_repeat(g, stage);
    stage->overlaps = stage->has_slow_edges || (!stage->is_even && row_may_overlap(s, stage));
    stage->form = choose_form(stage, is_short);
    if (stage->form == ROW_PEELED && runs_along_channels && stage->overlaps &&
        !stage->inner_first && !stage->pipeline) {
        stage->form = ROW_PIXEL;
        stage->edge = anywhere;
    }
    stage->border_blends = runs_along_channels && stage->lanes > 1;
    // A tail is found from the row's length, and the columns that are written may be none.
    if (stage->form == ROW_TAIL && (stage->first != first || stage->end != end))
        stage->end = ix_max(g, stage->end, stage->first);
    stage->unswitches = stage->form != ROW_UNROLLED &&
                        ir_cost(g, stores_values(g, stage->inner), dim_bit(stage->column)) <=
                            s->tuning->unswitched_step;
    stage->aliasing =
        cpu_aliasing_loads(s->cpu, stage->inner.at[0].place, stores_values(g, stage->inner),
                           stage->column, runs_along_channels ? stage->row : NULL);
}
