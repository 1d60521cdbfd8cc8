// The front end makes a let a stage when it meets a tap on it, and by then the let's name may
// already have been used as it stands. This pass has those uses read the stage too.
#include "lower/lower.h"

// The context maps each stage's value, at the output's position or an element's, to a tap there.
static Node *link_node(Rewriter *rewriter, Node *node) {
    Node *tap = node->op == OP_TAP ? node : map_get(rewriter->context, node);
    if (!tap) return NULL;
    // Only its operands, or the stage would read itself.
    Node *value = rewrite_args(rewriter, tap->stage);
    return ir_retarget(rewriter->graph, tap, value);
}

Kernel *link_stages(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Nodes roots = kernel_roots(kernel), values = stage_values(g, roots), taps = {0};
    if (!values.count) return kernel_with_roots(kernel, roots);
    EACH (value, values) PUSH(g->arena, taps, tap_here(kernel, *value, TAP_UNDECIDED));
    Nodes own = {0}, elements = {0};
    EACH (window, kernel->windows) {
        PUSH(g->arena, own, ir_index(g, window->dim));
        PUSH(g->arena, elements, ir_index(g, window->at));
    }
    values = nodes_concat(g, values, ir_substitute(g, values, own, elements));
    taps = nodes_concat(g, taps, ir_substitute(g, taps, own, elements));
    NodeMap by_value = {.arena = g->arena};
    for (int i = 0; i < values.count; i++) map_put(&by_value, values.at[i], taps.at[i]);
    return kernel_with_roots(kernel, ir_rewrite(g, roots, link_node, &by_value));
}
