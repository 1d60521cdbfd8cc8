// Which sweeps a CPU uses for a stencil, pool or elementwise kernel, and for which sizes.
#include "plan/cpu/sweep.h"

#include "ir/linear.h"
#include "lower/pixels.h"
#include "lower/unroll.h"

enum {
    MAX_CELL = 32,    // of a free size; more channels than this fill vectors by themselves
    SHORT_WINDOW = 8, // from this on, windows that are far apart are better read along their length
    SMALL_PIXEL = 63, // bytes; it leaves part of a cache line
    NARROW_ROW = 256, // bytes, up to which most of its vectors are at an edge
    MANY_WEIGHTS = 20,
};

// Whether the windows suit this form, which a line buffer needs to know to some bound.
static Node *windows_are_small(const PlanContext *context, Node *when) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    EACH (window, kernel->windows) {
        if (!window->stride) return ir_bool(g, false);
        Node *span = ix_mul(g, ix_plus(g, window->count, -1), window->step),
             *pad = linear_origin(g, window->start, window->out);
        if (!ir_is_const(span) || !ir_is_const(pad))
            when = ir_and(g, when, ix_at_most(g, span, MAX_SPAN));
        if (window->out != LAST(kept) || context->schedule->of[KEY_TIER].from) continue;
        // With more windows, the lanes are gathered only once those are folded.
        bool is_short = ir_is_const(window->count) &&
                        window->count->value.i <
                            (kernel->windows.count > 1 ? SHORT_WINDOW : MAX_LANE_STRIDE + 1);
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
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    if (kept.count < 2 || context->is_fallback || context->most_lanes == 1)
        return ir_bool(g, false);
    Plane plane = {NULL, kept.at[kept.count - 2], LAST(kept)};
    bool moves = sweep_moved_dims(kernel) & dim_bit(plane.column) &&
                 !(sweep_moved_dims(kernel) & dim_bit(plane.channel));
    if (!moves || !pixels_can_merge(kernel, stores_roots(g, stores_of(kernel)), plane))
        return ir_bool(g, false);
    return ix_at_most(g, plane.channel->size, MAX_CELL);
}

static Progress progress_after(const Node *when) {
    return ir_is(when, true) ? PLAN_COMPLETE : PLAN_OPEN;
}

static Progress add_along(const PlanContext *context, Node *when, bool has_channels,
                          const char *reason) {
    if (ir_is(when, false)) return PLAN_OPEN;
    SweepPlanner s = sweep_begin(context, when, has_channels);
    sweep_along(&s, reason);
    return progress_after(when);
}

// Whether there are weights that a march would keep in registers and a row could not: one for each
// lane, or too many for the windows to be folded in turn.
static bool has_heavy_weights(const SweepPlanner *s) {
    Nodes all = ir_reach(s->graph, s->roots);
    DimSet positions = 0, taps = 0;
    EACH (window, s->kernel->windows) {
        positions |= dim_bit(window->at) | window->start->dims;
        taps |= dim_bit(window->tap);
    }
    bool are_many = s->kernel->windows.count > 1 &&
                    range_of(s->cpu->ranges, passes_window_size(s->kernel)).low >= MANY_WEIGHTS;
    EACH (node, all) {
        DimSet dims = (*node)->dims;
        if ((*node)->op != OP_LOAD || dims & positions || !(dims & taps)) continue;
        if (dims & dim_bit(s->plane.column) || (are_many && (dims & taps) == taps)) return true;
    }
    return false;
}

// Rows that are read along their length stream from memory best. Going down them pays if they are
// short, and the more so the more that they share.
static Node *suits_going_down(const SweepPlanner *s) {
    DimSet moved = sweep_moved_dims(s->kernel);
    if (s->plane.row && s->kernel->kind == KERNEL_REDUCE) return sweep_rows_fit(s, SMALL_PIXEL);
    if (!s->plane.row || !(moved & dim_bit(s->plane.row))) return ir_bool(s->graph, false);
    bool shares_much = !(moved & loops_dims(s->outer));
    EACH (window, s->kernel->windows) {
        long double stride = range_of(s->cpu->ranges, window->stride).high;
        if (window->out == s->plane.column && stride > MAX_LANE_STRIDE)
            return ir_bool(s->graph, false);
        shares_much &= stride == 1;
    }
    if (has_heavy_weights(s)) return ir_bool(s->graph, true);
    if (sweep_is_of_pixels(s->kernel, s->plane)) return sweep_rows_fit(s, SMALL_PIXEL);
    if (moved & loops_dims(s->outer) && !s->kernel->windows.count)
        return sweep_rows_fit(s, NARROW_ROW / 2);
    return sweep_rows_fit(s, shares_much ? MEDIUM_ROW : NARROW_ROW);
}

static Progress add_down(const PlanContext *context, Node *when) {
    Graph *g = context->kernel->graph;
    if (ir_is(when, false) || context->is_fallback || context->most_lanes == 1 ||
        context->schedule->of[KEY_TILE_WIDTH].from)
        return PLAN_OPEN;
    SweepPlanner s = sweep_begin(context, when, false);
    when = ir_and(g, when, suits_going_down(&s));
    if (ir_is(when, false)) return PLAN_OPEN;
    s = sweep_begin(context, when, false); // again, so that its ranges know how short the rows are
    return sweep_down(&s) ? progress_after(when) : PLAN_OPEN;
}

// In blocks, or one dim at a time, even a large window costs far less than it would in passes.
static Progress add_long_sums(const PlanContext *context) {
    Node *limit = unroll_limit(context->kernel), *when = windows_are_small(context, limit);
    if (ir_is(when, false) || unroll_condition(context->lowered) == limit) return PLAN_OPEN;
    SweepPlanner trial = sweep_begin(context, when, false);
    lines_find(&trial, context->schedule->of[KEY_TILE_WIDTH].value);
    if (context->kernel->windows.count < 2 && trial.lines.count == 1) return PLAN_OPEN;
    return add_along(context, when, false, "a large window, whose long sums are kept wider");
}

Progress cpu_plan_sweeps(const PlanContext *context) {
    const Kernel *kernel = context->kernel;
    const Choice *of = context->schedule->of;
    bool allowed = (of[KEY_TIER].value == TIER_ANY || of[KEY_TIER].value == TIER_TILED) &&
                   !of[KEY_SPLITS].from && of[KEY_TILE_WIDTH].value != 1;
    if (!allowed || (kernel->kind == KERNEL_REDUCE && kernel->windows.count)) return PLAN_OPEN;
    Node *when = windows_are_small(context, unroll_condition(context->lowered));
    if (context->is_fallback && !ir_is(when, true)) return PLAN_OPEN;
    Progress progress = add_along(context, ir_and(kernel->graph, when, has_few_channels(context)),
                                  true, "a row of pixels is one run of lanes");
    if (progress == PLAN_OPEN) progress = add_down(context, when);
    const char *reason =
        context->is_fallback ? "for any sizes and strides" : "neighbouring outputs are the lanes";
    if (progress == PLAN_OPEN) progress = add_along(context, when, false, reason);
    return progress == PLAN_OPEN ? add_long_sums(context) : progress;
}
