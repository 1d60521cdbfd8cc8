#include "lower/code_size.h"

#include "ir/fold.h"
#include "ir/rewrite.h"

static bool has_users_join(const Node *node) {
    return node->op == OP_FOLD && node->fold->kind == FOLD_USER && node->fold->recipe->join.count;
}

int join_size(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Nodes all = ir_reach(g, kernel_roots(kernel));
    NodeMap counted = {.arena = g->arena};
    int size = 0;
    EACH (node, all) {
        if (!has_users_join(*node)) continue;
        const Node *key = fold_key(g, *node);
        if (!map_get(&counted, key)) size += ir_size(g, (*node)->fold->recipe->join);
        map_put(&counted, key, key);
    }
    return size;
}

typedef struct {
    Kernel *kernel;
    NodeMap recipes; // without their joins, by the first variable of the state
} Stripping;

static Node *strip_join(Rewriter *rewriter, Node *node) {
    if (!has_users_join(node)) return NULL;
    Stripping *s = rewriter->context;
    Fold fold = *node->fold;
    const Node *key = fold.recipe->state.at[0];
    const Recipe *recipe = map_get(&s->recipes, key);
    if (!recipe) {
        Recipe in_order = *fold.recipe;
        in_order.join = (Nodes){0};
        recipe = NEW(rewriter->graph->arena, in_order);
        map_put(&s->recipes, key, recipe);
    }
    fold.recipe = recipe;
    return fold_as(rewriter->graph, rewrite_args(rewriter, node), fold_find(s->kernel, fold));
}

const Kernel *without_joins(const Kernel *kernel) {
    Nodes roots = kernel_roots(kernel);
    Stripping s = {kernel_with_roots(kernel, roots), {.arena = kernel->graph->arena}};
    return kernel_with_roots(s.kernel, ir_rewrite(kernel->graph, roots, strip_join, &s));
}
