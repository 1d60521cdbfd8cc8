#include "cli/call.h"

#include "cli/print.h"
#include "ir/fold.h"
#include "ir/rewrite.h"

#include <inttypes.h>
#include <math.h>

bool call_saves_as_f32(Type type) {
    return type == TYPE_BF16 || type_is_fp8(type);
}

Npy call_element(Type type) {
    if (call_saves_as_f32(type)) type = TYPE_F32;
    return (Npy){.kind = type_name(type)[0], .size = type_size(type)};
}

int64_t call_product(const Call *call, Dims dims) {
    int64_t product = 1;
    EACH (dim, dims)
        if (__builtin_mul_overflow(product, call->sizes[(*dim)->id], &product)) product = INT64_MAX;
    return product;
}

Npy call_array(const Call *call, const Tensor *tensor) {
    Npy array = call_element(tensor->type);
    for (; array.rank < tensor_rank(tensor); array.rank++)
        array.shape[array.rank] = call_product(call, tensor_axis_dims(tensor, array.rank));
    return array;
}

void call_set_strides(const Call *call, const Tensor *tensor, const int64_t *of_axes,
                      Operand *operand) {
    for (int dim = tensor->dims.count; dim-- > 0;)
        operand->strides[dim] =
            tensor_ends_axis(tensor, dim)
                ? of_axes[tensor_axis(tensor, dim)]
                : operand->strides[dim + 1] * call->sizes[tensor->dims.at[dim + 1]->id];
}

int64_t call_stride(const Tensor *tensor, const Operand *operand, int axis) {
    return operand->strides[&LAST(tensor_axis_dims(tensor, axis)) - tensor->dims.at];
}

int64_t call_bytes(const Kernel *kernel, const Call *call) {
    int64_t bytes = 0;
    EACH (argument, kernel->arguments) {
        if (!argument->tensor) continue;
        Npy array = call_array(call, argument->tensor);
        bytes +=
            npy_count(&array) * type_size(argument->tensor->type) * (argument->tensor->old ? 2 : 1);
    }
    return bytes;
}

static bool suits(Reference *reference, uint64_t addresses, Node *when, int alignment) {
    return addresses % (uint64_t)MAX(alignment, 1) == 0 && reference_value(reference, when).i;
}

// A variant that fuses nothing is last, and stands for the calls that no chain takes.
static Route program_route(Arena *arena, const Plan *plan, Reference *reference) {
    Route route = {0};
    EACH (variant, plan->variants)
        if (variant->fused_steps ? reference_value(reference, variant->when).i
                                 : !route.variants.count)
            PUSH(arena, route.variants, variant);
    return route;
}

Route call_route(Arena *arena, const Plan *plan, Reference *reference, uint64_t addresses) {
    if (plan->program) return program_route(arena, plan, reference);
    const Sequence *s = plan->sequences.at;
    while (s < &LAST(plan->sequences) && !suits(reference, addresses, s->when, s->alignment)) s++;
    Route route = {.sequence = s};
    EACH (nest, s->nests) {
        if (!reference_value(reference, nest->runs).i) continue;
        const Variant *v = plan->variants.at + nest->first,
                      *last = v + nest->plan->variants.count - 1;
        while (v < last && !suits(reference, addresses, v->when, v->alignment)) v++;
        PUSH(arena, route.variants, v);
    }
    return route;
}

static double positions_of(const Kernel *kernel, const Call *call, DimSet dims) {
    double positions = 1;
    EACH (dim, kernel->dims)
        if (dims & dim_bit(*dim)) positions *= fmax(1, (double)call->sizes[(*dim)->id]);
    return positions;
}

// The most positions that one ranged fold visits.
static double ranged_work(const Kernel *kernel, const Call *call) {
    Arena scratch = {0};
    Graph lists = {.arena = &scratch};
    Nodes roots = {0};
    EACH (output, kernel->outputs) PUSH(&scratch, roots, output->value);
    Nodes all = ir_reach_stages(&lists, roots);
    double most = 0;
    EACH (node, all) {
        if (!is_ranged_fold(*node)) continue;
        DimSet dims = (*node)->dims | (*node)->fold->binds;
        EACH (window, kernel->windows)
            if (dims & dim_bit(window->at))
                dims = (dims & ~dim_bit(window->at)) | dim_bit(window->dim);
        most = fmax(most, positions_of(kernel, call, dims));
    }
    arena_free(&scratch);
    return most;
}

// Even a call on nothing takes time.
static double actions_work(Actions actions, Reference *reference) {
    enum { CALL_WORK = 16 };
    double work = 0;
    EACH (action, actions) {
        Arena scratch = {0};
        if (action->count)
            work += (double)reference_value(reference, action->count).i *
                    (1 + actions_work(action->body, reference));
        if (action->callee) {
            Call call = reference_callee(&scratch, reference, action);
            work += CALL_WORK + call_work(action->callee, &call,
                                          reference_new(&scratch, action->callee, &call));
        }
        arena_free(&scratch);
    }
    return work;
}

double call_work(const Kernel *kernel, const Call *call, Reference *reference) {
    double work = 0, window = 1;
    EACH (w, kernel->windows)
        if (w->out) window *= fmax(1, (double)reference_value(reference, w->count).i);
    EACH (argument, kernel->arguments) {
        if (!argument->tensor) continue;
        double elements = argument->tensor->kind == TENSOR_OUT ? window : 1;
        EACH (dim, argument->tensor->dims) elements *= fmax(1, (double)call->sizes[(*dim)->id]);
        work += elements;
    }
    // Broadcasting can make a reduce visit more positions than any tensor has.
    EACH (output, kernel->outputs)
        if (kernel->kind == KERNEL_REDUCE)
            work =
                fmax(work, positions_of(kernel, call,
                                        dims_set(kernel->over) | dims_set(output->tensor->dims)));
    if (kernel->program) return fmax(work, actions_work(kernel->program->actions, reference));
    return kernel->has_scratch ? fmax(work, window * ranged_work(kernel, call)) : work;
}

const char *call_describe(Arena *arena, const Kernel *kernel, const Call *call) {
    Text text = {.arena = arena};
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_FREE)
            text_item(&text, " ", "%s=%" PRId64, (*dim)->name, call->sizes[(*dim)->id]);
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Param *param = kernel->arguments.at[i].param;
        if (param)
            text_item(&text, " ", "%s=%s", param->name,
                      print_value(call->operands[i].value, param->type).text);
    }
    return text.length ? text.bytes : "its fixed sizes";
}
