// One row of a sweep: its interior, its edges, and how its vectors are stored.
#include "plan/cpu/sweep.h"

#include "ir/linear.h"
#include "lower/interior.h"
#include "plan/cpu/memory.h"

enum {
    SHORT_ROW = 4, // vectors
    MANY_LOADS = 12,
};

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

// A load waits for any recent store whose address has the same last 12 bits, and large arrays tend
// to be aligned alike. So a tap that looks back along the row must come before the last step's
// store.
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
    EACH (store, stage->inner) found &= !(store->when->dims & dim_bit(stage->column));
    return found && stage->lanes > 1 && stage->inner.at[0].place->tensor->kind == TENSOR_OUT;
}

// Computing an element twice is harmless, unless the first time may have replaced its input.
static bool can_repeat(Graph *g, const RowLoop *stage) {
    Nodes all = ir_reach(g, stores_values(g, stage->inner));
    EACH (store, stage->inner)
        EACH (node, all)
            if ((*node)->op == OP_LOAD && tensor_may_replace(store->place->tensor, (*node)->tensor))
                return false;
    return true;
}

static int loads_in(Graph *g, Stores stores) {
    int loads = 0;
    Nodes all = ir_reach(g, stores_values(g, stores));
    EACH (node, all) loads += (*node)->op == OP_LOAD;
    return loads;
}

// Only a long row, or one of many loads, is worth the extra step that aligns the rest.
static void choose_steps(Graph *g, RowLoop *stage, bool runs_along_channels) {
    Node *length = ix_sub(g, stage->end, stage->first);
    int64_t known = ir_is_const(length) ? length->value.i : -1,
            long_row =
                (int64_t)(loads_in(g, stage->inner) > MANY_LOADS ? 2 : LONG_ROW) * stage->lanes;
    stage->is_even = stage->lanes == 1 || (known >= 0 && known % stage->lanes == 0);
    stage->is_short = known >= 0 && known <= MIN((int64_t)SHORT_ROW * stage->lanes, long_row);
    bool is_contiguous = ir_is(linear_stride(g, stage->inner.at[0].place, stage->column), 1);
    if (stage->lanes > 1 && is_contiguous && !runs_along_channels &&
        (known < 0 || known >= long_row))
        stage->aligned_from = long_row;
}

Stores row_find_interior(const SweepPlanner *s, RowLoop *stage, Nodes roots, DimSet kept_whole) {
    Graph *g = s->graph;
    stage->runs = ir_bool(g, true);
    roots = skip_unwritten(s->kernel, stage, roots);
    Interior interior = interior_find(g, roots, stage->column, kept_whole);
    // Code that could never run would read past tables, which compilers warn of.
    if (ir_is(interior.holds, false))
        interior = (Interior){.holds = ir_bool(g, true), .roots = roots};
    stage->holds = interior.holds;
    stage->inner_first = interior.first;
    stage->inner_end = interior.end;
    stage->inner = stores_from(g, interior.roots);
    Stores anywhere = stores_from(g, roots);
    stage->lanes = narrow_stores(s, stage->inner, stage->column);
    narrow_stores(s, anywhere, stage->column);
    return anywhere;
}

void row_plan(const SweepPlanner *s, RowLoop *stage, Nodes roots) {
    Graph *g = s->graph;
    Stores anywhere = row_find_interior(s, stage, roots, 0);
    // Pixels are short, and so many that any work for each of them shows.
    bool runs_along_channels = sweep_is_of_pixels(s->kernel, s->plane);
    choose_steps(g, stage, runs_along_channels);
    if (stage->inner_first) stage->edge = anywhere;
    if (!stage->inner_first && (!stage->is_even || stage->aligned_from)) stage->edge = stage->inner;
    if (!stage->inner_first && !ir_is(stage->holds, true)) stage->border = anywhere;
    stage->lags = stage->edge.count && !stage->is_short && looks_back(g, stage);
    stage->overlaps =
        !stage->is_even && !s->context->plan->arch->has_masked_memory && can_repeat(g, stage);
    stage->aliasing =
        cpu_aliasing_loads(g, stage->inner.at[0].place, stores_values(g, stage->inner),
                           stage->column, runs_along_channels ? stage->row : NULL);
}
