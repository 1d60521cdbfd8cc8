#include "cli/call.h"

#include "cli/print.h"

#include <inttypes.h>
#include <math.h>

bool call_saves_as_f32(Type type) {
    return type == TYPE_BF16 || type_is_fp8(type);
}

Npy call_element(Type type) {
    if (call_saves_as_f32(type)) type = TYPE_F32;
    return (Npy){.kind = type_name(type)[0], .size = type_size(type)};
}

Npy call_array(const Call *call, const Tensor *tensor) {
    Npy array = call_element(tensor->type);
    EACH (dim, tensor->dims) array.shape[array.rank++] = call->sizes[(*dim)->id];
    return array;
}

Call call_copy(Arena *arena, const Kernel *kernel, const Call *call) {
    Call copy = *call;
    copy.operands =
        arena_copy(arena, call->operands, sizeof(Operand) * (size_t)kernel->arguments.count);
    return copy;
}

void call_make_dense(const Call *call, const Tensor *tensor, Operand *operand) {
    int64_t stride = 1;
    for (int axis = tensor->dims.count; axis-- > 0;) {
        operand->strides[axis] = stride;
        stride *= call->sizes[tensor->dims.at[axis]->id];
    }
}

Extent call_extent(const Call *call, const Tensor *tensor, const Operand *operand) {
    Extent extent = {.count = 1};
    for (int axis = 0; axis < tensor->dims.count; axis++) {
        int64_t size = call->sizes[tensor->dims.at[axis]->id];
        if (size == 0) return (Extent){0};
        int64_t reach = (size - 1) * operand->strides[axis];
        extent.count += imaxabs(reach);
        extent.origin -= MIN(reach, 0);
    }
    return extent;
}

int64_t call_bytes(const Kernel *kernel, const Call *call) {
    int64_t bytes = 0;
    EACH (argument, kernel->arguments) {
        if (!argument->tensor) continue;
        Npy array = call_array(call, argument->tensor);
        bytes += npy_count(&array) * type_size(argument->tensor->type);
    }
    return bytes;
}

const Variant *call_variant(const Plan *plan, Reference *reference, uint64_t addresses) {
    EACH (variant, plan->variants)
        if (addresses % (uint64_t)MAX(variant->alignment, 1) == 0 &&
            reference_value(reference, variant->when).i)
            return variant;
    return &LAST(plan->variants);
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
    double positions = 1;
    EACH (dim, kernel->dims)
        if (kernel->kind == KERNEL_REDUCE && (*dim)->kind != DIM_HIDDEN &&
            (dims_find(kernel->over, *dim) >= 0 ||
             dims_find(kernel->outputs.at[0].tensor->dims, *dim) >= 0))
            positions *= fmax(1, (double)call->sizes[(*dim)->id]);
    return fmax(work, positions);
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
