// Sweeps in which each vector of columns marches down the rows. Its masks and weights are then
// worked out once, and what neighbouring rows share stays in registers.
#include "plan/cpu_sweep.h"

#include "plan/interior.h"
#include "plan/unroll.h"

enum {
    MAX_COPIES = 256,   // of a window's element, before its rows are shared
    MAX_WRITTEN = 2048, // additions, before that; and after it:
    MAX_STEP = 256,
    MAX_CARRIED = 24,
    FEWEST_LANES = 8,
    BAND_BYTES = 2 << 10, // of outputs; the next vector of columns finds their rows in the cache
    FEWEST_ROWS = 8,      // in a band, for each row of its warm-up
};

static int cost_of(Graph *g, Nodes roots) {
    return ir_cost(g, roots, ~(DimSet)0);
}

static Carry *carried(const Sweeping *s, const Stage *stage, Stores stores) {
    Graph *g = s->graph;

    Carry carry = carry_along(g, stores, stage->row, stage->column, MAX_CARRIED);
    return NEW(g->arena, carry);
}

static Node *rows_in_band(const Sweeping *s, int warm_up) {
    Graph *g = s->graph;
    Node *row_bytes =
        ix_times(g, s->columns.count, type_size(s->kernel->outputs.at[0].tensor->type));
    return ix_max(g, ix_div(g, ix(g, BAND_BYTES), row_bytes),
                  ix(g, (int64_t)FEWEST_ROWS * MAX(1, warm_up)));
}

bool sweep_down(Sweeping *s) {
    Graph *g = s->graph;
    CpuSweep *sweep = s->sweep;
    const Dim *row = s->plane.row;
    int each = MAX(1, ir_cost(g, s->roots, ~dims_set(kernel_kept_dims(s->kernel))));
    if (cost_of(g, s->roots) > MAX_WRITTEN) return false;
    Nodes roots =
        unroll_folds(s->kernel, s->cpu->ranges, s->roots, MIN(MAX_COPIES, MAX_WRITTEN / each), row);
    Nodes all = ir_reach(g, roots);
    EACH (node, all)
        if ((*node)->op == OP_LOOP) return false;

    Stage stage = {
        .row = row, .column = s->plane.column, .first = ix(g, 0), .end = s->columns.count};
    stage.edge = stage_find_interior(s, &stage, loops_drop_marks(s->kernel, roots, dim_bit(row)),
                                     dim_bit(row));
    Interior written = interior_find(g, NODES(stage.runs), row, 0);
    if (!ir_is(written.roots.at[0], true)) return false;
    stage.runs = written.holds;
    sweep->first_row = written.first;
    sweep->end_row = written.end;
    sweep->inner = carried(s, &stage, stage.inner);
    sweep->edge = carried(s, &stage, stage.edge);
    int cost = cost_of(g, carry_roots(g, sweep->inner));
    if (cost > MAX_STEP || stage.lanes == 1) return false;

    sweep->is_wide = sweep_is_of_pixels(s->kernel, s->plane)
                         ? ir_bool(g, false)
                         : ir_not(g, sweep_rows_fit(s, MEDIUM_ROW));
    sweep->band = rows_in_band(s, sweep->inner->warm_up);

    // No more lanes than there are columns; and either body is left out if it cannot run.
    Ranges *ranges = s->cpu->ranges;
    while (stage.lanes > FEWEST_LANES && range_of(ranges, s->columns.count).high <= stage.lanes / 2)
        stage.lanes /= 2;
    Node *length = ix_sub(g, stage.end, stage.first);
    sweep->is_shifted = !stage.inner_first && !ir_is(stage.first, 0);
    stage.is_even = !sweep->is_shifted && ir_is_const(length) && length->value.i % stage.lanes == 0;
    if (!stage.inner_first && ir_is(stage.holds, true)) sweep->edge = NULL;
    if (stage.inner_first && range_of(ranges, stage.inner_end).high < stage.lanes)
        sweep->inner = NULL;
    ranges_let_roam(s->cpu->ranges, row, MAX_CARRIED);

    s->cpu->tasks = s->outer;
    PUSH(g->arena, sweep->stages, stage);
    sweep_finish(s,
                 sweep_is_of_pixels(s->kernel, s->plane)
                     ? "channels are the lanes, and go along a row of pixels"
                     : "each vector of columns goes down the rows, and keeps what they share",
                 stage.lanes, cost);
    s->cpu->streams = ir_bool(g, false);
    cpu_prefetch_march(s->kernel, s->cpu, sweep);
    return true;
}
