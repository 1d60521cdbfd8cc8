// Families for the small sizes that a free dim often has at the call. Each is planned from the
// kernel with that size fixed, in which a dim of 1 is gone and one of a few is written out.
#include "plan/cpu/sweep.h"

#include "lower/code_size.h"
#include "lower/specialise.h"

enum { COLOURS = 3 };

static bool is_free(const Dim *dim) {
    return dim->kind == DIM_FREE && !ir_is_const(dim->size);
}

static bool may_specialise(const PlanContext *context) {
    const Kernel *kernel = context->kernel;
    return cpu_is_unscheduled(context) && join_size(kernel) <= LARGE_JOIN &&
           ir_size(kernel->graph, kernel_roots(context->lowered)) <=
               context->tuning->specialised_size;
}

static PlanContext specialised(const PlanContext *general, Dims dims, int64_t size) {
    Graph *g = general->kernel->graph;
    PlanContext special = *general;
    special.is_special = true;
    EACH (dim, dims) {
        special.kernel = specialise_dim(special.kernel, *dim, ix(g, size));
        special.when = ir_and(g, ir_binary(g, OP_EQ, (*dim)->size, ix(g, size)), special.when);
    }
    special.lowered = lower_kernel(special.kernel, METHOD_TWO_PASSES, NULL);
    return special;
}

// The outputs of adaptive windows, if those are all that there are: one of each is a global pool.
static Dims adaptive_dims(const Kernel *kernel) {
    Dims dims = {0};
    EACH (window, kernel->windows) {
        if (!window->longest || !(is_free(window->out) || ir_is(window->out->size, 1)))
            return (Dims){0};
        if (is_free(window->out)) PUSH(kernel->graph->arena, dims, window->out);
    }
    return dims;
}

// The dim that the lanes run along, if windows lie further out and it may well be short; or null.
static const Dim *channel_dim(const PlanContext *context) {
    const Kernel *kernel = context->kernel;
    Dims kept = kernel_kept_dims(kernel);
    if (kept.count < 2 || !is_free(LAST(kept)) || sweep_moved_dims(kernel) & dim_bit(LAST(kept)))
        return NULL;
    if (kernel->kind != KERNEL_REDUCE)
        return sweep_is_of_pixels(kernel, (Plane){kept.at[kept.count - 2], .column = LAST(kept)}) &&
                       !sweep_can_merge_channels(context)
                   ? LAST(kept)
                   : NULL;
    EACH (argument, kernel->arguments) {
        Dims dims =
            argument->tensor && !argument->tensor->strided ? argument->tensor->dims : (Dims){0};
        if (dims.count > 1 && LAST(dims) == LAST(kept) &&
            dims_find(kernel->over, dims.at[dims.count - 2]) >= 0)
            return LAST(kept);
    }
    return NULL;
}

Node *cpu_plan_ones(const PlanContext *context, Node *uncovered) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    if (!kernel->windows.count || !may_specialise(context)) return uncovered;
    Dims dims = adaptive_dims(kernel);
    bool is_swept = windows_slide(kernel);
    const Dim *channel = is_swept || kernel->kind == KERNEL_REDUCE ? channel_dim(context) : NULL;
    if (channel) PUSH(g->arena, dims, channel);
    if (!dims.count) return uncovered;
    PlanContext special = specialised(context, dims, 1);
    if (is_swept) return cpu_plan_sweeps(&special, uncovered);
    // Shorter rows do better in a transposed tile, which the general family has.
    special.when = ir_and(
        g, special.when,
        ix_at_least(g, passes_window_size(special.kernel), context->tuning->specialised_row));
    return cpu_plan_folds(&special, uncovered);
}

// The free channels of an image of bytes, unless its pixels are one run to the kernel; or null.
static const Dim *colour_dim(const PlanContext *context) {
    const Kernel *kernel = context->kernel;
    if (sweep_can_merge_channels(context)) return NULL;
    EACH (argument, kernel->arguments) {
        const Tensor *tensor = argument->tensor;
        if (tensor && tensor->type == TYPE_U8 && tensor->dims.count >= 3 && !tensor->strided &&
            is_free(LAST(tensor->dims)) &&
            !(sweep_moved_dims(kernel) & dim_bit(LAST(tensor->dims))))
            return LAST(tensor->dims);
    }
    return NULL;
}

// Three wider elements fill enough of a vector, or transpose cheaply enough, as they are.
Node *cpu_plan_colours(const PlanContext *context, Node *uncovered) {
    const Dim *channel = may_specialise(context) ? colour_dim(context) : NULL;
    if (!channel) return uncovered;
    PlanContext special = specialised(context, (Dims){.at = &channel, .count = 1}, COLOURS);
    return small_dims_fill_lanes(&special) || special.kernel->kind != KERNEL_REDUCE
               ? cpu_plan_written_out(&special, uncovered)
               : uncovered;
}
