// The sum of exp(x - max(x)), which softmaxes and logsumexp have. It is at least 1, so its terms
// need less accuracy than an exp has; and it can be found in the same pass as the maximum.
#include "lower/lower.h"

typedef struct {
    Kernel *kernel;  // which gains the new folds
    NodeMap readers; // of each marked exp: the only node that reads it, or itself if several do
    NodeMap results; // of each maximum that has such a sum: the two, from one fold
} Exponentials;

static bool is_sum_of_shares(const Node *node) {
    return node->op == OP_FOLD && node->fold->kind == FOLD_SUM && !node->fold->scan &&
           node->count == 1 && node->args[0]->op == OP_EXP &&
           node->args[0]->slot == EXP_OF_NO_POSITIVE && node->args[0]->args[0]->op == OP_SUB &&
           node->args[0]->args[0]->args[1]->op == OP_FOLD &&
           node->args[0]->args[0]->args[1]->fold->windows == node->fold->windows;
}

static Node *maximum_of(const Node *sum) {
    return sum->args[0]->args[0]->args[1];
}

static Node *rewrite_share(Rewriter *rewriter, Node *node) {
    Exponentials *e = rewriter->context;
    Graph *g = rewriter->graph;
    bool is_sum = is_sum_of_shares(node);
    Node *top = is_sum ? maximum_of(node) : node;
    Nodes *results = map_get(&e->results, top);
    if (results && !results->count)
        *results = builtin_softmax(e->kernel, rewrite(rewriter, top->args[0]));
    if (results) return results->at[is_sum];
    // An exp that is needed anyway costs nothing more.
    if (!is_sum || map_get(&e->readers, node->args[0]) != node) return NULL;
    Node *share = ir_marked_exp(g, EXP_OF_SHARE, rewrite(rewriter, node->args[0]->args[0]));
    return ir_rebuild(g, node, &share);
}

Kernel *sum_exponentials(const Kernel *kernel, FoldMethod method) {
    Graph *g = kernel->graph;
    Nodes roots = kernel_roots(kernel), all = ir_reach_stages(g, roots);
    Exponentials e = {kernel_with_roots(kernel, roots), {.arena = g->arena}, {.arena = g->arena}};
    EACH (root, roots) map_put(&e.readers, *root, *root);
    EACH (node, all) {
        Nodes args = ir_args(*node);
        EACH (arg, args)
            if ((*arg)->op == OP_EXP)
                map_put(&e.readers, *arg, map_get(&e.readers, *arg) ? *arg : *node);
        if (method == METHOD_BATCHES && is_sum_of_shares(*node))
            map_put(&e.results, maximum_of(*node), NEW_ARRAY(g->arena, Nodes, 1));
    }
    roots = ir_rewrite(g, roots, rewrite_share, &e);
    return kernel_with_roots(e.kernel, roots);
}
