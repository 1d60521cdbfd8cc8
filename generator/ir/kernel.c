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

bool dims_equal(Dims a, Dims b) {
    for (int i = 0; i < a.count && a.count == b.count; i++)
        if (a.at[i] != b.at[i]) return false;
    return a.count == b.count;
}

const char *buffer_name(Arena *arena, const char *label, const char *kind, int number) {
    return text_format(arena, "%.*s'%s%d", (int)strcspn(label, "'"), label, kind, number);
}

Type tensor_element(const Tensor *tensor) {
    return tensor->type == TYPE_BOOL ? TYPE_U8 : tensor->type;
}

int tensor_axis(const Tensor *tensor, int dim) {
    return dim - __builtin_popcount(tensor->grouped & ((1U << dim) - 1));
}

int tensor_rank(const Tensor *tensor) {
    return tensor_axis(tensor, tensor->dims.count);
}

Dims tensor_axis_dims(const Tensor *tensor, int axis) {
    Dims dims = {.at = tensor->dims.at};
    for (int dim = 0; dim < tensor->dims.count; dim++) {
        dims.at += tensor_axis(tensor, dim) < axis;
        dims.count += tensor_axis(tensor, dim) == axis;
    }
    return dims;
}

bool tensor_ends_axis(const Tensor *tensor, int dim) {
    return !(tensor->grouped >> dim & 1);
}

static bool argument_holds(Argument argument, const Tensor *tensor) {
    return argument.tensor && (argument.tensor == tensor || argument.tensor->old == tensor);
}

int argument_number(const Kernel *kernel, const void *tensor_or_param) {
    int i = 0;
    while (!argument_holds(kernel->arguments.at[i], tensor_or_param) &&
           kernel->arguments.at[i].param != tensor_or_param)
        i++;
    return i;
}

int64_t table_count(const Tensor *table) {
    int64_t count = 1;
    EACH (dim, table->dims) count *= (*dim)->size->value.i;
    return count;
}

Node *tensor_stride(Graph *g, const Tensor *tensor, int axis) {
    if (tensor->strides) return tensor->strides[axis];
    if (tensor->strided && !tensor_ends_axis(tensor, axis))
        return ix_mul(g, tensor_stride(g, tensor, axis + 1), tensor->dims.at[axis + 1]->size);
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
    if (output->viewed) output = output->viewed;
    return input->kind == TENSOR_IN && !input->reads_off_position && !input->is_temporary &&
           output->kind == TENSOR_OUT && !output->is_temporary && input->type == output->type &&
           dims_equal(input->dims, output->dims);
}

Dims kernel_dims(const Kernel *kernel, DimSet set) {
    Dims dims = {0};
    EACH (dim, kernel->dims)
        if (set & dim_bit(*dim)) PUSH(kernel->graph->arena, dims, *dim);
    return dims;
}

static Node *expand_size(Rewriter *rewriter, Node *node) {
    return node->op == OP_SIZE && node->dim->formula ? rewrite(rewriter, node->dim->formula) : NULL;
}

Node *sizes_expand(Graph *g, Node *node) {
    return ir_rewrite(g, NODES(node), expand_size, NULL).at[0];
}

Node *sizes_multiply(Graph *g, Node *so_far, Node *size) {
    if (ir_is_const(so_far) && so_far->value.i <= 8) return ix_mul(g, size, so_far);
    return ix_mul(g, ix_min(g, so_far, ix_div(g, ix(g, MAX_SIZE), ix_max(g, size, ix(g, 1)))),
                  size);
}

bool dim_is_of_window(const Kernel *kernel, const Dim *dim) {
    EACH (window, kernel->windows)
        if (window->out == dim && window->dim != dim) return dim->kind == DIM_DERIVED;
    return false;
}

DimSet dim_needs(Graph *g, const Dim *dim) {
    Nodes all = ir_reach(g, NODES(sizes_expand(g, dim->size)));
    DimSet needs = 0;
    EACH (node, all)
        if ((*node)->op == OP_SIZE) needs |= dim_bit((*node)->dim);
    return needs;
}

static Node *tensor_has_elements(Graph *g, const Tensor *tensor) {
    Node *all = ir_bool(g, true);
    EACH (dim, tensor->dims) all = ir_and(g, all, ix_at_least(g, (*dim)->size, 1));
    return all;
}

Tensors kernel_smallest_outputs(const Kernel *kernel) {
    Tensors smallest = {0};
    EACH (output, kernel->outputs) {
        DimSet own = dims_set(output->tensor->dims);
        bool is_smallest = true;
        EACH (other, kernel->outputs) {
            DimSet others = dims_set(other->tensor->dims);
            is_smallest &= others & ~own || (others == own && other >= output);
        }
        if (is_smallest) PUSH(kernel->graph->arena, smallest, output->tensor);
    }
    return smallest;
}

Node *kernel_writes(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *any = ir_bool(g, false);
    Tensors smallest = kernel_smallest_outputs(kernel);
    EACH (tensor, smallest) any = ir_or(g, any, tensor_has_elements(g, *tensor));
    return any;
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

DimSet kernel_folded_only(const Kernel *kernel) {
    DimSet dims = 0;
    EACH (window, kernel->windows) {
        if (window->out && window->out != window->dim) dims |= dim_bit(window->dim);
        if (window->out && window->tap && window->tap->kind != DIM_HIDDEN)
            dims |= dim_bit(window->tap);
    }
    return dims;
}

bool output_needs_stored_folds(const Kernel *kernel, const Tensor *output) {
    DimSet dims = dims_set(output->dims), over = dims_set(kernel->over);
    if (kernel->kind != KERNEL_REDUCE) return dims & kernel_folded_only(kernel);
    return dims & over && over & ~dims;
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
