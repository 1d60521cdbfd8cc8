// Which running windows a CPU uses, and for which sizes.
#include "plan/cpu/running_window.h"

#include "ir/window.h"

// A condition on the windows' lengths that short ones meet, as a plain limit on each.
static Node *as_limits(const Kernel *kernel, Node *condition) {
    Graph *g = kernel->graph;
    Nodes lengths = {0};
    EACH (window, kernel->windows)
        if (!ir_is_const(window->count) && nodes_find(lengths, window->count) < 0)
            PUSH(g->arena, lengths, window->count);
    if (!lengths.count) return condition;
    int64_t longest = 0;
    for (int64_t step = MOST_RUNNING; step; step /= 2) {
        Node *length = ix(g, longest + step);
        if (ir_is(ir_substitute(g, NODES(condition), lengths, NODES(length, length)).at[0], true))
            longest += step;
    }
    Node *limits = ir_bool(g, longest);
    EACH (length, lengths) limits = ir_and(g, limits, ix_at_most(g, *length, longest));
    return limits;
}

static Node *is_countable(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *all = ix_at_most(g, passes_window_size(kernel), MOST_RUNNING);
    EACH (window, kernel->windows) all = ir_and(g, all, ix_at_most(g, window->count, MOST_RUNNING));
    return all;
}

// Whether a window is too long to fold anew for each output, or in segments. The threshold is
// multiplied by `handicap`, for a variant whose lanes would be gathered.
static Node *is_long(const RunningPlanner *r, int handicap) {
    const Kernel *kernel = r->s.kernel;
    const Tuning *t = r->s.tuning;
    Graph *g = r->graph;
    Node *any = ir_bool(g, false);
    EACH (window, kernel->windows) {
        int least = t->running_window;
        if (r->fold->is_regroupable && window_is_fixed(g, window))
            least = window == r->down ? t->running_fixed_rows : t->running_fixed_columns;
        else if (!r->fold->is_regroupable && kernel->windows.count > 1)
            least = MAX(t->running_side, r->fold->state.count);
        any = ir_or(g, any, ix_at_least(g, window->count, (int64_t)least * handicap));
    }
    return any;
}

// Whether the rows of a strip of so many columns fit on the stack, with its halo.
static Node *strip_fits(const RunningPlanner *r, Node *columns) {
    Graph *g = r->graph;
    Node *pitch = ix_add(g, ix_max(g, columns, ix(g, r->lanes)), running_halo(r));
    return ir_and(g, running_down_fits(r), ir_binary(g, OP_LE, pitch, running_down_pitch(r)));
}

static Node *add_for_pixels(const PlanContext *context, Node *uncovered, RunningForm form) {
    const Kernel *kernel = context->lowered;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    if (!sweep_can_merge_channels(context) || kept.at[kept.count - 2] != form.along->out)
        return uncovered;
    form.channel = LAST(kept);
    Node *channels = form.channel->size;
    // A lone window with more channels than this can fill its lanes with those.
    int most = form.down && ir_is_const(channels) ? context->tuning->merged_channels
                                                  : context->tuning->running_channels;
    Node *are_few = ix_at_most(g, channels, most);
    if (ir_is(are_few, false) || ir_is(channels, 1)) return uncovered;

    RunningPlanner r = running_begin(context, are_few, form);
    if (!ir_is_const(channels)) r.s.channels = ix(g, most);
    Node *halo = running_halo(&r);
    Node *fits = ir_and(g, is_countable(kernel), ix_at_most(g, halo, r.along_room / 2 - r.lanes));
    if (form.down) fits = ir_and(g, fits, strip_fits(&r, ix_div(g, halo, ix(g, 2))));
    return running_add(context, uncovered,
                       ir_and(g, ir_and(g, is_long(&r, 1), are_few), as_limits(kernel, fits)), form,
                       form.down ? "a running window down rows of pixels, and then one along them"
                                 : "a running window along a row of pixels");
}

static Node *add_for_two(const PlanContext *context, Node *uncovered, const RunningPlanner *r,
                         RunningForm form) {
    const Kernel *kernel = context->lowered;
    const Tuning *t = context->tuning;
    Graph *g = r->graph;
    Dims kept = kernel_kept_dims(kernel);
    bool gathers = LAST(kept) != r->along->out && !ir_is(LAST(kept)->size, 1);
    Node *when = is_long(r, gathers ? t->running_gather_factor : 1),
         *countable = is_countable(kernel);

    Node *is_wide =
        ir_and(g, countable, strip_fits(r, ix_times(g, r->along->count, t->running_strip_halos)));
    Node *columns = r->s.columns.count;
    Node *row_fits = ir_and(g, ir_binary(g, OP_EQ, columns, r->along->dim->size),
                            ix_at_most(g, ix_add(g, columns, r->along->count), r->down_room));
    Node *spares =
        ir_and(g, ir_not(g, as_limits(kernel, is_wide)),
               ir_and(g, as_limits(kernel, ir_and(g, countable, running_down_fits(r))), row_fits));
    form.through_output = true;
    if (running_spare_output(r))
        uncovered =
            running_add(context, uncovered, ir_and(g, when, spares), form,
                        "a running window down the rows, into the output, and then one along them");
    form.through_output = false;
    return running_add(
        context, uncovered,
        ir_and(g, when, as_limits(kernel, ir_and(g, countable, strip_fits(r, ix(g, 1))))), form,
        "a running window down the rows, and then one along them");
}

static Node *add_for_one(const PlanContext *context, Node *uncovered, const RunningPlanner *r,
                         RunningForm form) {
    const Kernel *kernel = context->lowered;
    Graph *g = r->graph;
    Dims kept = kernel_kept_dims(kernel);
    if (LAST(kept) != form.along->out) {
        RunningForm turned = {.down = form.along};
        RunningPlanner down = running_begin(context, ir_bool(g, true), turned);
        Node *fits = as_limits(kernel, ir_and(g, is_countable(kernel), running_down_fits(&down)));
        Node *has_lanes = ix_at_least(g, down.s.columns.count, context->tuning->running_columns);
        uncovered = running_add(context, uncovered,
                                ir_and(g, ir_and(g, is_long(&down, 1), fits), has_lanes), turned,
                                "a running window down the rows");
    }
    return running_add(context, uncovered, ir_and(g, is_long(r, 1), is_countable(kernel)), form,
                       "a running window, scanned along the rows");
}

// The kernel with its folds in one pass, if its windows may be long and can run; else null.
static const Kernel *lowered_to_run(const PlanContext *context) {
    const Kernel *kernel = context->kernel;
    Dims kept = kernel_kept_dims(kernel);
    int most = context->tuning->running_size;
    bool may_be_long = false;
    EACH (window, kernel->windows) {
        if (dims_find(kept, window->out) < 0) return NULL;
        may_be_long |= !ir_is_const(window->count) || window->count->value.i > MAX_LANE_STRIDE;
    }
    if (!may_be_long || running_obstacle(kernel)) return NULL;
    kernel = lower_kernel(kernel, METHOD_ONE_PASS, &(Storage){.most_inlined = most});
    return kernel && ir_size(kernel->graph, kernel_roots(kernel)) <= most ? kernel : NULL;
}

Node *cpu_plan_long_windows(const PlanContext *family, Node *uncovered) {
    PlanContext context = *family;
    context.lowered = cpu_is_unscheduled(family) ? lowered_to_run(family) : NULL;
    if (!context.lowered || !context.lowered->windows.at) return uncovered;
    const Kernel *kernel = context.lowered;
    Dims kept = kernel_kept_dims(kernel);
    RunningForm form = {kernel->windows.count > 1 ? kernel->windows.at : NULL,
                        .along = &LAST(kernel->windows)};
    if (form.down && dims_find(kept, form.down->out) > dims_find(kept, form.along->out))
        form = (RunningForm){.down = form.along, .along = form.down};
    RunningPlanner r = running_begin(&context, ir_bool(kernel->graph, true), form);
    if (!r.fold || r.lanes < 2 || r.along_room < LEAST_ALONG_ROOM) return uncovered;
    uncovered = add_for_pixels(&context, uncovered, form);
    return (form.down ? add_for_two : add_for_one)(&context, uncovered, &r, form);
}
