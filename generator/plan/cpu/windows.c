// Which sweeps a CPU uses for a stencil, pool or elementwise kernel, and for which sizes.
#include "plan/cpu/sweep.h"

#include "ir/window.h"
#include "lower/bounds.h"
#include "lower/unroll.h"

static const SweepForm PLAIN = {0};

// Adds to a condition what a sweep needs of the windows: a bounded span, for line buffers, and a
// stride along the lanes that is small enough to shuffle.
static Node *windows_are_small(const PlanContext *context, Node *when) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    EACH (window, kernel->windows) {
        if (!window->stride) return ir_bool(g, false);
        Node *span = ix_mul(g, ix_plus(g, window->count, -1), window->step),
             *pad = window_offset(g, window);
        if (!ir_is_const(span) || !ir_is_const(pad))
            when = ir_and(g, when, ix_at_most(g, span, MAX_PARAM_SPAN));
        if (window->out != LAST(kept) || context->schedule->of[KEY_TIER].from) continue;
        // With more windows, the lanes are gathered only once those are folded.
        bool is_short =
            ir_is_const(window->count) &&
            window->count->value.i <
                (kernel->windows.count > 1 ? context->tuning->strided_window : MAX_LANE_STRIDE + 1);
        if (!is_short) when = ir_and(g, when, ix_at_most(g, window->stride, MAX_LANE_STRIDE));
        // A window that is as wide as its row, as in a global pool, would have one lane.
        bool may_fill_row =
            !window->low && ir_is_const(window->count) && window->count->value.i > MAX_LANE_STRIDE;
        if (may_fill_row || (!is_short && ir_is_const(window->out->size)))
            when = ir_and(g, when, ix_at_least(g, window->out->size, 2));
    }
    return when;
}

// Channels last: few of them are better merged with the columns.
static Node *has_few_channels(const PlanContext *context) {
    Graph *g = context->kernel->graph;
    if (!sweep_can_merge_channels(context)) return ir_bool(g, false);
    Dims kept = kernel_kept_dims(context->kernel);
    return ix_at_most(g, LAST(kept)->size, context->tuning->merged_channels);
}

bool sweep_can_merge_channels(const PlanContext *context) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    if (kept.count < 2 || context->is_fallback || context->most_lanes == 1) return false;
    Plane plane = {NULL, kept.at[kept.count - 2], LAST(kept)};
    bool moves = sweep_moved_dims(kernel) & dim_bit(plane.column) &&
                 !(sweep_moved_dims(kernel) & dim_bit(plane.channel));
    return moves && pixels_can_merge(kernel, stores_roots(g, stores_of(kernel)), plane);
}

static Node *add_along(const PlanContext *context, Node *uncovered, Node *when, SweepForm form,
                       const char *reason) {
    if (cpu_covers(context, uncovered, when)) return uncovered;
    SweepPlanner s = sweep_begin(context, when, form);
    return sweep_along(&s, reason) ? plan_add(context->plan, uncovered, s.variant) : uncovered;
}

// Whether there are weights that a sliding window would keep in registers and a row's loop could
// not: one for each lane, or too many for the windows to be folded in turn.
static bool has_heavy_weights(const SweepPlanner *s) {
    Nodes all = ir_reach_stages(s->graph, s->roots);
    DimSet positions = 0, taps = 0;
    EACH (window, s->kernel->windows) {
        positions |= dim_bit(window->at) | window->start->dims;
        taps |= dim_bit(window->tap);
    }
    bool are_many =
        s->kernel->windows.count > 1 &&
        range_of(s->cpu->ranges, passes_window_size(s->kernel)).low >= s->tuning->sliding_weights;
    EACH (node, all) {
        DimSet dims = (*node)->dims;
        if ((*node)->op != OP_LOAD || dims & positions || !(dims & taps)) continue;
        if (dims & dim_bit(s->plane.column) || (are_many && (dims & taps) == taps)) return true;
    }
    return false;
}

// Rows that are read along their length stream from memory best. Going down them pays if they are
// short, and the more so the more that they share.
static Node *suits_sliding(const SweepPlanner *s) {
    DimSet moved = sweep_moved_dims(s->kernel);
    if (s->plane.row && s->kernel->kind == KERNEL_REDUCE)
        return sweep_rows_fit(s, s->tuning->sliding_pixel_bytes);
    if (!s->plane.row || !(moved & dim_bit(s->plane.row))) return ir_bool(s->graph, false);
    bool shares_much = !(moved & loops_dims(s->outer));
    EACH (window, s->kernel->windows) {
        long double stride = range_of(s->cpu->ranges, window->stride).high;
        if (window->out == s->plane.column && stride > MAX_LANE_STRIDE)
            return ir_bool(s->graph, false);
        shares_much &= stride == 1;
    }
    if (has_heavy_weights(s)) return ir_bool(s->graph, true);
    if (sweep_is_of_pixels(s->kernel, s->plane))
        return sweep_rows_fit(s, s->tuning->sliding_pixel_bytes);
    if (moved & loops_dims(s->outer) && !s->kernel->windows.count)
        return sweep_rows_fit(s, s->tuning->sliding_3d_bytes);
    return shares_much ? sliding_suits_wide_rows(s)
                       : sweep_rows_fit(s, s->tuning->sliding_narrow_bytes);
}

static Node *add_sliding(const PlanContext *context, Node *uncovered, Node *when) {
    if (cpu_covers(context, uncovered, when) || context->is_fallback || context->most_lanes == 1 ||
        context->schedule->of[KEY_TILE_WIDTH].from || context->has_partials)
        return uncovered;
    SweepPlanner s = sweep_begin(context, when, PLAIN);
    when = ir_and(s.graph, when, suits_sliding(&s));
    if (cpu_covers(context, uncovered, when)) return uncovered;
    s = sweep_begin(context, when, PLAIN); // again, so that its ranges know how short the rows are
    return sliding_window(&s) ? plan_add(context->plan, uncovered, s.variant) : uncovered;
}

// A sum of more than MAX_CHAIN elements needs a wider type. It is still swept if it can be folded
// in stages, which costs far less than treating it as a reduction.
static Node *add_long_sums(const PlanContext *context, Node *uncovered) {
    Node *when = windows_are_small(context, unroll_limit(context->kernel));
    if (cpu_covers(context, uncovered, when)) return uncovered;
    SweepPlanner trial = sweep_begin(context, when, PLAIN);
    if (!lines_find(&trial, context->schedule->of[KEY_TILE_WIDTH].value) ||
        (context->kernel->windows.count < 2 && trial.stages.count == 1))
        return uncovered;
    return add_along(context, uncovered, when, PLAIN,
                     "a large window, whose long sums are kept wider");
}

Node *cpu_plan_written_out(const PlanContext *context, Node *uncovered) {
    Graph *g = context->kernel->graph;
    SweepForm form = {0};
    if (cpu_covers(context, uncovered, ir_bool(g, true)) || !cpu_is_unscheduled(context) ||
        !small_dims_choose(context, &form))
        return uncovered;
    Text done = {.arena = g->arena};
    if (form.split_count)
        text_addf(&done, "%s is taken in groups of %d", form.splits[0].dim->name,
                  (int)form.splits[0].part->size->value.i);
    EACH (dim, form.written_out)
        if ((*dim)->kind != DIM_HIDDEN) text_item(&done, ", ", "%s is written out", (*dim)->name);
    return add_along(
        context, uncovered, ir_bool(g, true), form,
        text_format(g->arena, "%s, and neighbouring outputs are the lanes", done.bytes));
}

Node *cpu_plan_sweeps(const PlanContext *context, Node *uncovered) {
    const Kernel *kernel = context->kernel;
    const Choice *of = context->schedule->of;
    bool allowed = (of[KEY_TIER].value == TIER_ANY || of[KEY_TIER].value == TIER_TILED) &&
                   !of[KEY_SPLITS].from && of[KEY_TILE_WIDTH].value != 1;
    if (!allowed) return uncovered;
    if (kernel->kind == KERNEL_REDUCE && kernel->windows.count)
        return cpu_plan_written_out(context, uncovered);
    Node *when = windows_are_small(context, unroll_condition(context->lowered));
    if (context->is_fallback && !ir_is(when, true)) return uncovered;
    uncovered =
        add_along(context, uncovered, ir_and(kernel->graph, when, has_few_channels(context)),
                  (SweepForm){.has_channels = true}, "a row of pixels is one run of lanes");
    uncovered = cpu_plan_written_out(context, uncovered);
    uncovered = add_sliding(context, uncovered, when);
    uncovered = add_along(context, uncovered, when, PLAIN,
                          context->is_fallback ? "for any sizes and strides"
                                               : "neighbouring outputs are the lanes");
    return add_long_sums(context, uncovered);
}
