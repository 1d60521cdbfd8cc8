// Neighbouring windows overlap, so each element would be computed once for every window that holds
// it. This pass gives a costly one a stage, in which it is computed once.
#include "lower/lower.h"

#include "ir/window.h"

// The elements of one fold.
typedef struct {
    const Kernel *kernel;
    const Storage *storage;
    Nodes own, at; // the indices of its output's position, and of an element's
    DimSet domain; // all that a value may vary on, if it is to be the same in every window
} Elements;

static Node *store_element(Rewriter *rewriter, Node *node) {
    const Elements *e = rewriter->context;
    Graph *g = rewriter->graph;
    if (!node->reads || !(node->dims & nodes_dims(e->at)) || node->op == OP_TAP) return node;
    if (node->dims & ~e->domain || type_is_minifloat(node->type)) return NULL;
    if (ir_cost(g, NODES(node), node->dims) < e->storage->costs.cheapest_element) return node;
    Node *value = ir_substitute(g, NODES(node), e->at, e->own).at[0];
    if (!(value->dims & dim_bit(e->storage->lane))) return node;
    return ir_substitute(g, NODES(tap_here(e->kernel, value, TAP_STORED)), e->own, e->at).at[0];
}

static Node *store_in_fold(Rewriter *rewriter, Node *fold) {
    if (fold->op != OP_FOLD) return NULL;
    Graph *g = rewriter->graph;
    Elements e = *(const Elements *)rewriter->context;
    long double readers = 1;
    fold = rewrite_args(rewriter, fold);
    for (int w = 0; w < e.kernel->windows.count; w++) {
        const Window *window = &e.kernel->windows.at[w];
        if (!(fold->fold->windows >> w & 1)) continue;
        if (!window_is_fixed(g, window) ||
            !storage_can_span(e.storage, window->out, window_footprint(g, window)))
            return fold;
        PUSH(g->arena, e.own, ir_index(g, window->out));
        PUSH(g->arena, e.at, ir_index(g, window->at));
        e.domain = (e.domain & ~dim_bit(window->out)) | dim_bit(window->at);
        readers *= window->count->value.i;
    }
    if (readers < 2) return fold;
    return ir_rebuild(g, fold, ir_rewrite(g, ir_args(fold), store_element, &e).at);
}

Kernel *store_elements(const Kernel *kernel, const Storage *storage) {
    Nodes roots = kernel_roots(kernel);
    Elements elements = {kernel, storage, .domain = dims_set(kernel_kept_dims(kernel))};
    if (storage->dims.count && !storage->in_registers)
        roots = ir_rewrite(kernel->graph, roots, store_in_fold, &elements);
    return kernel_with_roots(kernel, roots);
}
