// A dim knows its size, so the dim is copied, and with it each tensor and node that refers to it.
#include "lower/specialise.h"

#include "ir/fold.h"
#include "ir/window.h"

typedef struct {
    const Tensor *given, *copy;
} TensorCopy;

typedef struct {
    Kernel *kernel; // the copy
    const Dim *given, *copy;
    LIST(TensorCopy) tensors;
} Specialiser;

static const Dim *dim_copy(const Specialiser *s, const Dim *dim) {
    return dim == s->given ? s->copy : dim;
}

static Dims dims_copy(const Specialiser *s, Dims dims) {
    Dims copies = {0};
    EACH (dim, dims) PUSH(s->kernel->graph->arena, copies, dim_copy(s, *dim));
    return copies;
}

static const Tensor *tensor_copy(Specialiser *s, const Tensor *tensor) {
    if (dims_find(tensor->dims, s->given) < 0) return tensor;
    EACH (known, s->tensors)
        if (known->given == tensor) return known->copy;
    Tensor *copy = arena_copy(s->kernel->graph->arena, tensor, sizeof(Tensor));
    copy->dims = dims_copy(s, tensor->dims);
    PUSH(s->kernel->graph->arena, s->tensors, (TensorCopy){tensor, copy});
    return copy;
}

static Node *specialise_node(Rewriter *rewriter, Node *node) {
    Specialiser *s = rewriter->context;
    Graph *g = rewriter->graph;
    if (node == s->given->size) return s->copy->size;
    if (node->op == OP_INDEX) return ir_index(g, dim_copy(s, node->dim));
    if (node->op != OP_LOAD && node->op != OP_FOLD) return NULL;
    Node pattern = *node;
    if (node->op == OP_LOAD) {
        pattern.tensor = tensor_copy(s, node->tensor);
    } else {
        pattern.fold = fold_find(s->kernel, *node->fold);
    }
    return ir_rebuild(g, &pattern, rewrite_all(rewriter, ir_args(node)).at);
}

// With one output along a dim, a window that only its position placed is the same for all.
static Window window_copy(Specialiser *s, Rewriter *rewriter, Window window) {
    Graph *g = rewriter->graph;
    const Dim **dims[] = {&window.dim, &window.out, &window.at, &window.tap};
    for (int i = 0; i < COUNT_OF(dims); i++) *dims[i] = dim_copy(s, *dims[i]);
    window = window_rewrite(rewriter, window);
    if (window.stride || !ir_is(s->copy->size, 1)) return window;
    Rewriter at_zero = rewriter_new(g, NULL, NULL);
    map_put(&at_zero.done, ir_index(g, s->copy), ix(g, 0));
    return window_rewrite(&at_zero, window);
}

const Kernel *specialise_dim(const Kernel *kernel, const Dim *dim, Node *size) {
    Graph *g = kernel->graph;
    Dim *copy = arena_copy(g->arena, dim, sizeof(Dim));
    copy->size = size;
    Specialiser s = {arena_copy(g->arena, kernel, sizeof(Kernel)), dim, .copy = copy};
    Kernel *k = s.kernel;
    Rewriter rewriter = rewriter_new(g, specialise_node, &s);
    rewriter.enters_stages = true;
    k->dims = dims_copy(&s, kernel->dims);
    k->over = dims_copy(&s, kernel->over);
    k->folds.count = k->folds.room = k->windows.count = k->windows.room = 0;
    EACH (window, kernel->windows) PUSH(g->arena, k->windows, window_copy(&s, &rewriter, *window));
    k = kernel_with_roots(k, rewrite_all(&rewriter, kernel_roots(kernel)));
    EACH (output, k->outputs) output->tensor = tensor_copy(&s, output->tensor);
    return k;
}
