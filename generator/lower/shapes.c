// The fields of a staggered grid have shapes that differ by a constant. Their maps become one, over
// the largest of each dim, which leaves out the elements that a smaller output lacks.
#include "lower/loops.h"
#include "lower/nests.h"

#include <stdlib.h>

enum { MOST_EXCESS = 8 }; // of one dim's size over another's

// The size less a constant, which is added to `excess`.
static Node *base_of(Node *size, int64_t *excess) {
    if (size->op == OP_SIZE && size->dim->formula) return base_of(size->dim->formula, excess);
    bool is_sum = size->op == OP_ADD || size->op == OP_SUB;
    Node *constant = is_sum ? size->args[1] : size;
    if (!ir_is_const(constant) || llabs(constant->value.i) > MAX_SIZE) return size;
    *excess += size->op == OP_SUB ? -constant->value.i : constant->value.i;
    return is_sum ? base_of(size->args[0], excess) : NULL;
}

// Null unless the two are nearly equal.
static const Dim *larger_of(const Dim *a, const Dim *b) {
    int64_t in_a = 0, in_b = 0;
    if (base_of(a->size, &in_a) != base_of(b->size, &in_b) || llabs(in_a - in_b) > MOST_EXCESS)
        return NULL;
    return in_b > in_a ? b : a;
}

// Its dims, if it is a map whose outputs all have them in one order; else none.
static Dims shape_of(const Kernel *nest) {
    Dims dims = nest->outputs.at->tensor->dims;
    EACH (output, nest->outputs)
        if (!dims_equal(output->tensor->dims, dims)) return (Dims){0};
    bool is_map = nest->kind == KERNEL_REDUCE && !nest->windows.count;
    return is_map && !nest_items(nest).count ? dims : (Dims){0};
}

static bool should_merge(const Kernel *first, const Kernel *second, int rank) {
    bool shares_input = false;
    EACH (read, second->arguments) {
        if (!read->tensor || read->tensor->kind != TENSOR_IN) continue;
        EACH (output, first->outputs) {
            const Tensor *tensor = output->tensor;
            if (tensor->partials) tensor = tensor->partials->tensor;
            if (tensor->is_temporary && tensor->old == read->tensor) return false;
        }
        EACH (other, first->arguments)
            shares_input |= other->tensor == read->tensor && read->tensor->dims.count >= rank;
    }
    return shares_input && !(nest_part_dim(first) && nest_part_dim(second));
}

static const Tensor *view_of(Graph *g, const Tensor *tensor, Dims dims) {
    Tensor *view = arena_copy(g->arena, tensor, sizeof *tensor);
    view->dims = dims;
    if (tensor->partials) return view;
    view->viewed = tensor->viewed ? tensor->viewed : tensor;
    view->strided = true;
    view->strides = NEW_ARRAY(g->arena, Node *, dims.count);
    for (int axis = 0; axis < dims.count; axis++)
        view->strides[axis] = tensor_stride(g, tensor, axis);
    return view;
}

static void add_on_larger_dims(Graph *g, Outputs *all, const Kernel *nest, Dims dims) {
    Dims own = shape_of(nest);
    Nodes from = {0}, to = {0};
    Node *exists = ir_bool(g, true);
    for (int axis = 0; axis < dims.count; axis++) {
        if (own.at[axis] == dims.at[axis]) continue;
        PUSH(g->arena, from, ir_index(g, own.at[axis]));
        PUSH(g->arena, to, ir_index(g, dims.at[axis]));
        exists = ir_and(g, exists, ir_inside(g, LAST(to), own.at[axis]->size));
    }
    EACH (output, nest->outputs) {
        Nodes roots = loops_guard_loads(g, NODES(output->value, output->written), nodes_dims(from));
        roots = ir_substitute(g, roots, from, to);
        PUSH(g->arena, *all,
             (Output){from.count ? view_of(g, output->tensor, dims) : output->tensor, roots.at[0],
                      ir_and(g, exists, roots.at[1])});
    }
}

// Null if they cannot be one.
static Kernel *merged(const Kernel *first, const Kernel *second) {
    Graph *g = first->graph;
    Dims a = shape_of(first), b = shape_of(second), dims = {0};
    if (!a.count || a.count != b.count || !should_merge(first, second, a.count)) return NULL;
    for (int axis = 0; axis < a.count; axis++) {
        const Dim *larger = larger_of(a.at[axis], b.at[axis]);
        bool is_elsewhere = dims_find(b, a.at[axis]) >= 0 || dims_find(a, b.at[axis]) >= 0;
        if (!larger || (a.at[axis] != b.at[axis] && is_elsewhere)) return NULL;
        PUSH(g->arena, dims, larger);
    }
    Outputs all = {0};
    add_on_larger_dims(g, &all, first, dims);
    add_on_larger_dims(g, &all, second, dims);
    Kernel *both = kernel_with_roots(first, (Nodes){0});
    for (int is_folded = 0; is_folded < 2; is_folded++)
        EACH (output, all)
            if ((output->tensor->kind == TENSOR_FOLDED) == is_folded)
                PUSH(g->arena, both->outputs, *output);
    nest_list_arguments(both);
    return both;
}

void merge_shapes(Splitter *s) {
    Kernels *nests = &s->result.nests;
    int kept = 0;
    EACH (nest, *nests) {
        Kernel *both = kept ? merged(nests->at[kept - 1], *nest) : NULL;
        kept += !both;
        nests->at[kept - 1] = both ? both : *nest;
    }
    nests->count = kept;
}
