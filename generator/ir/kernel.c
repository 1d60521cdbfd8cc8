#include "ir/kernel.h"

#include "ir/rewrite.h"
#include "util/text.h"

DimSet dims_set(Dims dims) {
    DimSet set = 0;
    EACH (dim, dims) set |= dim_bit(*dim);
    return set;
}

int dims_find(Dims dims, const Dim *dim) {
    for (int i = 0; i < dims.count; i++)
        if (dims.at[i] == dim) return i;
    return -1;
}

const char *buffer_name(Arena *arena, const char *label, const char *kind, int number) {
    return text_format(arena, "%.*s'%s%d", (int)strcspn(label, "'"), label, kind, number);
}

Type tensor_element(const Tensor *tensor) {
    return tensor->type == TYPE_BOOL ? TYPE_U8 : tensor->type;
}

int64_t table_count(const Tensor *table) {
    int64_t count = 1;
    EACH (dim, table->dims) count *= (*dim)->size->value.i;
    return count;
}

Node *tensor_stride(Graph *g, const Tensor *tensor, int axis) {
    if (tensor->strides) return tensor->strides[axis];
    if (tensor->strided)
        return ir_make(g,
                       (Node){.op = OP_STRIDE, .type = TYPE_I64, .tensor = tensor, .slot = axis});
    Node *stride = ix(g, 1);
    for (int inner = axis + 1; inner < tensor->dims.count; inner++)
        stride = ix_mul(g, stride, tensor->dims.at[inner]->size);
    return stride;
}

Node *tensor_offset(Graph *g, const Tensor *tensor, Node **positions) {
    Node *offset = ix(g, 0);
    for (int axis = 0; axis < tensor->dims.count; axis++) {
        if (tensor->strided || tensor->strides)
            offset = ix_add(g, offset, ix_mul(g, positions[axis], tensor_stride(g, tensor, axis)));
        else
            offset = ix_add(g, ix_mul(g, offset, tensor->dims.at[axis]->size), positions[axis]);
    }
    return offset;
}

Node *tensor_here(Graph *g, const Tensor *tensor) {
    Nodes positions = {0};
    EACH (dim, tensor->dims) PUSH(g->arena, positions, ir_index(g, *dim));
    return ir_load(g, tensor, positions.at);
}

bool tensor_may_replace(const Tensor *output, const Tensor *input) {
    if (input->kind != TENSOR_IN || input->reads_off_position || input->type != output->type ||
        input->dims.count != output->dims.count)
        return false;
    for (int axis = 0; axis < input->dims.count; axis++)
        if (input->dims.at[axis] != output->dims.at[axis]) return false;
    return true;
}

Dims kernel_kept_dims(const Kernel *kernel) {
    DimSet folded = kernel->kind == KERNEL_REDUCE ? dims_set(kernel->over) : 0;
    Dims kept = {0};
    EACH (dim, kernel->outputs.at[0].tensor->dims)
        if (!(dim_bit(*dim) & folded)) PUSH(kernel->graph->arena, kept, *dim);
    return kept;
}

bool kernel_finds_places(const Kernel *kernel) {
    Nodes all = ir_reach_stages(kernel->graph, kernel_roots(kernel));
    EACH (node, all)
        if ((*node)->op == OP_FOLD &&
            ((*node)->fold->kind == FOLD_ARGMAX || (*node)->fold->kind == FOLD_ARGMIN))
            return true;
    return false;
}

Nodes kernel_roots(const Kernel *kernel) {
    Nodes roots = {0};
    EACH (output, kernel->outputs) {
        PUSH(kernel->graph->arena, roots, output->value);
        PUSH(kernel->graph->arena, roots, output->written);
    }
    return roots;
}

Kernel *kernel_with_roots(const Kernel *kernel, Nodes roots) {
    Arena *arena = kernel->graph->arena;
    Kernel *copy = arena_copy(arena, kernel, sizeof(Kernel));
    copy->outputs.count = copy->outputs.room = 0;
    copy->folds.room = copy->folds.count; // so that the copy's new folds go in a list of its own
    for (int i = 0; i < roots.count; i += 2)
        PUSH(arena, copy->outputs,
             (Output){kernel->outputs.at[i / 2].tensor, roots.at[i], roots.at[i + 1]});
    return copy;
}

bool output_is_per_element(const Kernel *kernel, const Output *output) {
    return kernel->kind == KERNEL_REDUCE && dims_set(output->tensor->dims) & dims_set(kernel->over);
}

int kernel_phases(const Kernel *kernel) {
    int levels = 0;
    bool per_element = false;
    EACH (output, kernel->outputs) {
        levels = MAX(levels, output->value->phase);
        per_element |= output_is_per_element(kernel, output);
    }
    return MAX(1, levels + per_element);
}
