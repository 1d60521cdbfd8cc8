// Writes the compound folds, folds of bools and folds with conditions in simple ones: see
// ir/builtins.c.
#include "lower/lower.h"

typedef struct {
    Kernel *kernel; // which gains the new folds
    FoldMethod method;
} Expansion;

// `e - max(e)`, where e is itself one of the elements.
static bool is_below_max(const Kernel *kernel, const Node *node) {
    if (node->op != OP_SUB || kernel->kind != KERNEL_REDUCE) return false;
    const Node *value = node->args[0], *top = node->args[1];
    return top->op == OP_FOLD && top->fold->kind == FOLD_MAX && !top->fold->has_condition &&
           !top->fold->scan && top->args[0] == value && value->dims & top->fold->binds;
}

static Node *expand_fold(Rewriter *rewriter, Node *node) {
    const Expansion *e = rewriter->context;
    if (node->op == OP_EXP && is_below_max(e->kernel, node->args[0]))
        return ir_marked_exp(rewriter->graph, EXP_OF_NO_POSITIVE, rewrite(rewriter, node->args[0]));
    if (node->op != OP_FOLD || !node->count) return NULL;
    if (!builtin_of(node) && !node->fold->has_condition) return NULL;
    Node *result = fold_expand(e->kernel, e->method, node, rewrite_all(rewriter, ir_args(node)));
    // The spec's name replaces one that the result got as part of another fold.
    if (node->label || !result->label) result->label = ir_label(node);
    return result;
}

Kernel *expand_folds(const Kernel *kernel, FoldMethod method) {
    Nodes roots = kernel_roots(kernel);
    Expansion expansion = {kernel_with_roots(kernel, roots), method};
    roots = ir_rewrite(kernel->graph, roots, expand_fold, &expansion);
    return kernel_with_roots(expansion.kernel, roots);
}
