// Which dims a sweep writes out: those of short folds, short rows of outputs, and the remainder of
// an index that is divided by a constant. The lanes then run along what is left.
#include "plan/cpu/sweep.h"

#include "ir/linear.h"
#include "lower/nests.h"
#include "lower/positions.h"
#include "lower/small_dims.h"
#include "lower/unroll.h"
#include "plan/cpu/gather.h"

#include <stdlib.h>

enum { LONGEST_PERIOD = 1 << 12 };

Nodes small_dims_roots(const SweepPlanner *s, Ranges *ranges, Nodes roots) {
    Graph *g = s->graph;
    const SweepForm *form = &s->form;
    roots = unroll_folds(s->kernel, ranges, roots, s->tuning->written_out_window,
                         s->tuning->written_out_chain, NULL);
    roots = loops_drop_own_bounds(s->kernel, roots, 0);
    for (int i = 0; i < form->split_count; i++)
        roots = small_dims_split(ranges, positions_simplify(ranges, roots), form->splits[i].dim,
                                 form->splits[i].part);
    EACH (dim, form->written_out) roots = small_dims_write_out(g, roots, *dim);
    return small_dims_flatten(ranges, positions_simplify(ranges, roots));
}

static int64_t copies_of(Dims dims) {
    int64_t copies = 1;
    EACH (dim, dims) copies *= (*dim)->size->value.i;
    return copies;
}

static bool has_short_windows(const PlanContext *context) {
    const Kernel *kernel = context->lowered;
    long double size = 1;
    EACH (window, kernel->windows) {
        if (!ir_is_const(window->count) || (window->out && !window->stride)) return false;
        size *= window->count->value.i;
    }
    int most = context->tuning->written_out_window;
    return size >= 1 && size <= (kernel->kind == KERNEL_REDUCE ? MIN(most, MAX_MEMBERS) : most);
}

// Whether the sweep's rows would leave much of a vector idle, or gather what little they hold.
static bool has_short_rows(const SweepPlanner *s) {
    Node *columns = s->columns.count;
    if (!ir_is_const(columns) || columns->value.i > MAX_MEMBERS) return false;
    int bytes = (int)columns->value.i * type_size(s->kernel->outputs.at[0].tensor->type);
    Nodes all = ir_reach(s->graph, s->roots);
    bool is_short =
        4 * bytes <= s->tuning->transposed_column_quarters * s->context->plan->arch->vector_bytes;
    EACH (node, all) is_short |= gather_is_needed(s->graph, *node, s->plane.column);
    return is_short;
}

// A load that moves unevenly counts 1, and one that skips cache lines many.
static long double gathers_per_store(const SweepPlanner *s) {
    enum { MANY = 1000 };
    Nodes all = ir_reach(s->graph, s->roots);
    long double count = 0;
    EACH (node, all) {
        if ((*node)->op != OP_LOAD) continue;
        Node *stride = linear_stride(s->graph, *node, s->plane.column);
        count +=
            !stride ? 1 : MANY * !(ir_is_const(stride) && llabs(stride->value.i) <= MAX_MEMBERS);
    }
    return count / stores_from(s->graph, s->roots).count;
}

// Whether the rows are a few that each choose their own reads, as the halves of a rotation do.
static bool has_rows_that_choose(const SweepPlanner *s) {
    Loop rows = s->sweep->rows;
    if (!rows.dim || s->kernel->kind != KERNEL_REDUCE || rows.count != rows.dim->size ||
        !ir_is(ix_at_most(s->graph, rows.count, MAX_LANE_STRIDE), true) || ir_is(rows.count, 0))
        return false;
    Nodes all = ir_reach(s->graph, s->roots);
    EACH (node, all)
        if ((*node)->op == OP_SELECT && (*node)->args[0]->dims == dim_bit(rows.dim)) return true;
    return false;
}

static bool is_sound(const SweepPlanner *s) {
    return s->roots.count && !ir_count(s->graph, s->roots, OP_LOOP) &&
           ir_size(s->graph, s->roots) <= s->tuning->written_out_size;
}

// Adds a split of the columns to the form, if that saves gathers.
static SweepForm with_split(const SweepPlanner *s) {
    Graph *g = s->graph;
    SweepForm form = s->form;
    const Dim *column = s->plane.column;
    int64_t period = positions_period(s->cpu->ranges, s->roots, column, LONGEST_PERIOD);
    if (period < 2 || s->kernel->dims.count > MAX_DIMS - PLANNER_DIMS ||
        s->columns.count != column->size || !gathers_per_store(s))
        return form;
    Dim *part =
        cpu_new_dim(s->kernel, form.split_count ? "member" : "within", 2 + form.split_count);
    part->size = ix(g, period);
    form.splits[form.split_count++] = (Split){column, part};
    bool is_short = period * copies_of(form.written_out) <= MAX_MEMBERS;
    if (is_short) {
        form.written_out = (Dims){0};
        PUSH(g->arena, form.written_out, part);
        EACH (dim, s->form.written_out) PUSH(g->arena, form.written_out, *dim);
    }
    SweepPlanner split = sweep_begin(s->context, ir_bool(g, true), form);
    if (!is_sound(&split) || gathers_per_store(&split) >= gathers_per_store(s)) return s->form;
    // Long groups may hold short ones, as where each scale serves 32 nibbles.
    return is_short || form.split_count == COUNT_OF(form.splits) ? form : with_split(&split);
}

bool small_dims_choose(const PlanContext *context, SweepForm *form) {
    const Kernel *kernel = context->lowered;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    if (!kept.count || !has_short_windows(context)) return false;
    bool folds_dims = kernel->kind == KERNEL_REDUCE && kernel->windows.count;
    *form = (SweepForm){.is_unrolled = true};
    EACH (window, kernel->windows)
        if (folds_dims) PUSH(g->arena, form->written_out, window->dim);

    int folded = form->written_out.count, items = nest_items(kernel).count;
    int64_t members = 1;
    SweepPlanner s = sweep_begin(context, ir_bool(g, true), *form);
    while (is_sound(&s) && has_short_rows(&s)) {
        Node *size = LAST(kept)->size;
        if (kept.count == items + 1 || !ir_is_const(size) || !size->value.i ||
            (members *= size->value.i) > MAX_MEMBERS)
            return false;
        PUSH(g->arena, form->written_out, kept.at[--kept.count]);
        s = sweep_begin(context, ir_bool(g, true), *form);
    }
    if (is_sound(&s) && !form->written_out.count && has_rows_that_choose(&s)) {
        PUSH(g->arena, form->written_out, s.sweep->rows.dim);
        s = sweep_begin(context, ir_bool(g, true), *form);
    }
    if (!is_sound(&s)) return false;
    if (form->written_out.count > folded || !folds_dims) *form = with_split(&s);
    // A reduction has better layouts than a sweep whose lanes lie far apart.
    return folds_dims ? gathers_per_store(&s) < 1 : form->written_out.count || form->split_count;
}

bool small_dims_fill_lanes(const PlanContext *context) {
    SweepForm form = {0};
    if (!small_dims_choose(context, &form)) return false;
    SweepPlanner s = sweep_begin(context, ir_bool(context->kernel->graph, true), form);
    return !s.plane.row || ir_is_const(s.columns.count) ||
           (!form.split_count && s.columns.count != s.plane.column->size);
}
