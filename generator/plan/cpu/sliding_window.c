// A sliding window: each vector of columns goes down the rows. Its masks and weights are then
// computed once, and what neighbouring rows share stays in registers.
#include "plan/cpu/sweep.h"

#include "lower/interior.h"
#include "lower/unroll.h"

static int cost_of(Graph *g, Nodes roots) {
    return ir_cost(g, roots, ~(DimSet)0);
}

// In a light step, the tests and mappings of the rows' positions would be much of the work.
static void find_middle(const SweepPlanner *s, const RowLoop *stage, SlidingBody *body) {
    Graph *g = s->graph;
    Nodes roots = carry_roots(g, &body->carry);
    body->rows = interior_find(g, roots, stage->row, dim_bit(stage->column));
    Nodes plain = body->rows.roots;
    if (!body->rows.first || ir_is(body->rows.holds, false) ||
        ir_cost(g, plain, dim_bit(stage->column)) > s->tuning->sliding_middle_cost)
        return;
    Carry middle = body->carry;
    int carried = middle.nexts.count;
    middle.nexts = (Nodes){.at = plain.at, .count = carried};
    middle.stores =
        stores_from(g, (Nodes){.at = plain.at + carried, .count = plain.count - carried});
    body->middle = NEW(g->arena, middle);
}

// The steps of the warm-up lie before the loop's own, where a load may have nothing to read.
static SlidingBody *body_of(const SweepPlanner *s, const RowLoop *stage, Stores stores) {
    Graph *g = s->graph;
    Nodes guarded = loops_guard_loads(g, stores_roots(g, stores), dim_bit(stage->row));
    Carry carry = carry_along(g, stores_from(g, guarded), stage->row, dim_bit(stage->column),
                              CARRY_PARTIALS, s->tuning->most_carried);
    if (!carry.variables.count) carry.stores = stores;
    SlidingBody *body = NEW(g->arena, (SlidingBody){.carry = carry});
    find_middle(s, stage, body);
    return body;
}

// With a lane for each byte, even a wide row is too few vectors to pay for a sweep's edges. But
// rows that fall in a few sets of the L1 evict the lines whose rest the next vector of columns
// needs.
Node *sliding_suits_wide_rows(const SweepPlanner *s) {
    Graph *g = s->graph;
    const Tuning *t = s->tuning;
    int vector_bytes = s->context->plan->arch->vector_bytes;
    Nodes values = stores_values(g, stores_from(g, s->roots));
    bool is_of_bytes =
        cpu_choose_lanes(s->context, s->cpu->ranges, &values, s->plane.column) == vector_bytes;
    Node *fit = sweep_rows_fit(s, is_of_bytes ? t->sliding_byte_lanes : t->sliding_wide_bytes);
    if (vector_bytes >= t->line_bytes) return fit;
    int period =
        MAX(2, t->sliding_conflict_bytes / type_size(s->kernel->outputs.at[0].tensor->type));
    return ir_and(g, fit,
                  ir_binary(g, OP_NE, ix_mod(g, s->columns.count, ix(g, period)), ix(g, 0)));
}

static Node *rows_in_band(const SweepPlanner *s, int warm_up) {
    Graph *g = s->graph;
    Node *row_bytes =
        ix_times(g, s->columns.count, type_size(s->kernel->outputs.at[0].tensor->type));
    return ix_max(g, ix_div(g, ix(g, s->tuning->sliding_band_bytes), row_bytes),
                  ix(g, (int64_t)s->tuning->sliding_band_rows * MAX(1, warm_up)));
}

// Rows that windows share are folded last, so that they can be carried. Others are folded first,
// while their elements are still as they lie in memory.
static const Dim *folded_last(const SweepPlanner *s) {
    EACH (window, s->kernel->windows)
        if (window->out == s->plane.row &&
            ir_is(ir_binary(s->graph, OP_LE, window->count, window->stride), true))
            return s->plane.column;
    return s->plane.row;
}

// The roots with every window unrolled; or none if they are too large.
static Nodes unrolled(SweepPlanner *s) {
    Graph *g = s->graph;
    int most = s->tuning->sliding_unrolled_cost;
    if (!sweep_lower(s, &(Storage){.most_inlined = most}) || cost_of(g, s->roots) > most)
        return (Nodes){0};
    int each = MAX(1, ir_cost(g, s->roots, ~dims_set(kernel_kept_dims(s->kernel))));
    Nodes roots = unroll_folds(s->kernel, s->cpu->ranges, s->roots,
                               MIN(s->tuning->sliding_copies, most / each),
                               s->tuning->chained_steps, folded_last(s));
    return ir_count(g, roots, OP_LOOP)
               ? (Nodes){0}
               : loops_drop_own_bounds(s->kernel, roots, dim_bit(s->plane.row));
}

// Takes no more lanes than there are columns, and leaves out a body that could never run.
static void fit_columns(const SweepPlanner *s, RowLoop *stage, SlidingWindow *sliding,
                        SlidingBody *inner, SlidingBody *edge) {
    Ranges *ranges = s->cpu->ranges;
    while (stage->lanes > MAX(2, s->tuning->fewest_sliding_lanes) &&
           2 * range_of(ranges, s->columns.count).high <= stage->lanes)
        stage->lanes /= 2;
    Node *length = ix_sub(s->graph, stage->end, stage->first);
    sliding->is_shifted = !stage->inner_first && !ir_is(stage->first, 0);
    edge->is_masked =
        sliding->is_shifted || !ir_is_const(length) || length->value.i % stage->lanes != 0;
    stage->overlaps = edge->is_masked && !sliding->is_shifted && row_may_overlap(s, stage);
    edge->is_masked &= !stage->overlaps || range_of(ranges, length).low < stage->lanes;
    // Where masks are costly, whole vectors have a body of their own, even with no boundary.
    Interior interior = {.holds = stage->holds, .first = stage->inner_first};
    if (stage->inner_first)
        interior.end = ix_min(s->graph, stage->end, stage->inner_end);
    else if (edge->is_masked && stage->overlaps)
        interior.end = stage->end;
    sliding->is_inner = interior_has_vector(s->graph, interior, stage->column, stage->lanes);
    inner->is_masked = edge->is_masked && !interior.end;
    if (interior.end || !ir_is(stage->holds, true)) sliding->edge = edge;
    if (!stage->inner_first || range_of(ranges, stage->inner_end).high >= stage->lanes)
        sliding->inner = inner;
}

bool sliding_window(SweepPlanner *s) {
    Graph *g = s->graph;
    RowLoop stage = {
        .row = s->plane.row, .column = s->plane.column, .first = ix(g, 0), .end = s->columns.count};
    Nodes roots = unrolled(s);
    if (!roots.count) return false;
    stage.edge = row_find_interior(s, &stage, roots, dim_bit(stage.row));
    Interior written = interior_find(g, NODES(stage.runs), stage.row, 0);
    stage.runs = written.holds;
    SlidingBody *inner = body_of(s, &stage, stage.inner), *edge = body_of(s, &stage, stage.edge);
    int cost = cost_of(g, carry_roots(g, &inner->carry));
    if (cost > s->tuning->sliding_step_cost || stage.lanes == 1 ||
        !ir_is(written.roots.at[0], true))
        return false;

    bool is_of_pixels = sweep_is_of_pixels(s->kernel, s->plane);
    SlidingWindow sliding = {rows_in_band(s, inner->carry.warm_up), written.first, written.end,
                             .is_wide = ir_bool(g, false)};
    if (!is_of_pixels)
        sliding.is_wide = ir_not(g, sweep_rows_fit(s, s->tuning->sliding_wide_bytes));
    fit_columns(s, &stage, &sliding, inner, edge);
    // No warm-up is longer than the number of values that are carried.
    ranges_extend(s->cpu->ranges, stage.row, s->tuning->most_carried);
    s->cpu->tasks = s->outer;
    s->sweep->sliding = NEW(g->arena, sliding);
    PUSH(g->arena, s->sweep->stages, stage);
    sweep_finish(s,
                 is_of_pixels
                     ? "channels are the lanes, and go along a row of pixels"
                     : "each vector of columns goes down the rows, and keeps what they share",
                 stage.lanes, cost);
    s->cpu->streams = ir_bool(g, false);
    sliding_prefetch(s);
    return true;
}
