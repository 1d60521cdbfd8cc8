// Sweeps in which each vector of columns marches down the rows. Its masks and weights are then
// worked out once, and what neighbouring rows share stays in registers.
#include "plan/cpu/sweep.h"

#include "lower/interior.h"
#include "lower/unroll.h"
#include "plan/cpu/memory.h"

enum {
    MAX_COPIES = 256,     // of a window's element
    MAX_WRITTEN = 2048,   // additions, once windows are written out
    MAX_STEP = 256,       // additions, once rows share their work
    MAX_CARRIED = 24,     // vectors
    FEWEST_LANES = 8,     // that a narrow row is given
    BAND_BYTES = 2 << 10, // of outputs; the next vector of columns finds their rows in the cache
    FEWEST_ROWS = 8,      // in a band, for each row of its warm-up
};

static int cost_of(Graph *g, Nodes roots) {
    return ir_cost(g, roots, ~(DimSet)0);
}

static Carry *carried(const SweepPlanner *s, const RowLoop *stage, Stores stores) {
    Carry carry = carry_along(s->graph, stores, stage->row, stage->column, MAX_CARRIED);
    return NEW(s->graph->arena, carry);
}

static Node *rows_in_band(const SweepPlanner *s, int warm_up) {
    Graph *g = s->graph;
    Node *row_bytes =
        ix_times(g, s->columns.count, type_size(s->kernel->outputs.at[0].tensor->type));
    return ix_max(g, ix_div(g, ix(g, BAND_BYTES), row_bytes),
                  ix(g, (int64_t)FEWEST_ROWS * MAX(1, warm_up)));
}

// The roots with every window written out, the rows' own last; or none if they are too large.
static Nodes written_out(const SweepPlanner *s) {
    Graph *g = s->graph;
    if (cost_of(g, s->roots) > MAX_WRITTEN) return (Nodes){0};
    int each = MAX(1, ir_cost(g, s->roots, ~dims_set(kernel_kept_dims(s->kernel))));
    Nodes roots = unroll_folds(s->kernel, s->cpu->ranges, s->roots,
                               MIN(MAX_COPIES, MAX_WRITTEN / each), s->plane.row);
    return has_loops(g, roots) ? (Nodes){0}
                               : loops_drop_marks(s->kernel, roots, dim_bit(s->plane.row));
}

// No more lanes than there are columns; and either body is left out if it cannot run.
static void fit_columns(const SweepPlanner *s, RowLoop *stage, SlidingWindow *sliding) {
    Ranges *ranges = s->cpu->ranges;
    while (stage->lanes > FEWEST_LANES &&
           2 * range_of(ranges, s->columns.count).high <= stage->lanes)
        stage->lanes /= 2;
    Node *length = ix_sub(s->graph, stage->end, stage->first);
    sliding->is_shifted = !stage->inner_first && !ir_is(stage->first, 0);
    stage->is_even =
        !sliding->is_shifted && ir_is_const(length) && length->value.i % stage->lanes == 0;
    if (!stage->inner_first && ir_is(stage->holds, true)) sliding->edge = NULL;
    if (stage->inner_first && range_of(ranges, stage->inner_end).high < stage->lanes)
        sliding->inner = NULL;
}

bool sweep_down(SweepPlanner *s) {
    Graph *g = s->graph;
    RowLoop stage = {
        .row = s->plane.row, .column = s->plane.column, .first = ix(g, 0), .end = s->columns.count};
    Nodes roots = written_out(s);
    if (!roots.count) return false;
    stage.edge = row_find_interior(s, &stage, roots, dim_bit(stage.row));
    Interior written = interior_find(g, NODES(stage.runs), stage.row, 0);
    stage.runs = written.holds;
    SlidingWindow sliding = {.first_row = written.first,
                             .end_row = written.end,
                             .inner = carried(s, &stage, stage.inner),
                             .edge = carried(s, &stage, stage.edge)};
    int cost = cost_of(g, carry_roots(g, sliding.inner));
    if (cost > MAX_STEP || stage.lanes == 1 || !ir_is(written.roots.at[0], true)) return false;

    bool is_of_pixels = sweep_is_of_pixels(s->kernel, s->plane);
    sliding.is_wide = is_of_pixels ? ir_bool(g, false) : ir_not(g, sweep_rows_fit(s, MEDIUM_ROW));
    sliding.band = rows_in_band(s, sliding.inner->warm_up);
    fit_columns(s, &stage, &sliding);
    ranges_extend(s->cpu->ranges, stage.row, MAX_CARRIED);
    s->cpu->tasks = s->outer;
    s->sweep->sliding = NEW(g->arena, sliding);
    PUSH(g->arena, s->sweep->stages, stage);
    sweep_finish(s,
                 is_of_pixels
                     ? "channels are the lanes, and go along a row of pixels"
                     : "each vector of columns goes down the rows, and keeps what they share",
                 stage.lanes, cost);
    s->cpu->streams = ir_bool(g, false);
    cpu_prefetch_sliding_window(s->cpu, s->sweep);
    return true;
}
