// Fuses a multiply with the add or sum that is its only use.
//
// An expression must have one value wherever it is used, and taps and windows move expressions
// about. So uses are counted on shapes: expressions with their positions erased.
#include "ir/builtins.h"
#include "ir/fold.h"
#include "ir/rewrite.h"
#include "lower/lower.h"

typedef struct {
    Rewriter shapes;
    NodeMap use; // of a shape: the only operand that it is, or itself if there are more
} Fusing;

static Node *erase_positions(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    if (node->op == OP_TAP) return rewrite(rewriter, node->stage);
    // The read that a `constant` boundary guards.
    if (node->op == OP_SELECT && node->args[0]->op == OP_INSIDE)
        return rewrite(rewriter, node->args[1]);
    if (node->op == OP_LOAD)
        return ir_make(g, (Node){.op = OP_VARIABLE, .type = node->type, .tensor = node->tensor});
    if (node->type == TYPE_I64 && node->dims && !node->reads)
        return ir_make(g, (Node){.op = OP_VARIABLE, .type = TYPE_I64});
    return NULL;
}

static void add_use(Fusing *fusing, Node *used, const void *use) {
    Node *shape = rewrite(&fusing->shapes, used);
    const void *earlier = map_get(&fusing->use, shape);
    map_put(&fusing->use, shape, earlier && earlier != use ? shape : use);
}

static void count_uses(Graph *g, Fusing *fusing, Nodes roots) {
    Nodes all = ir_reach_stages(g, roots);
    roots = nodes_concat(g, roots, stage_values(g, roots));
    EACH (root, roots) add_use(fusing, *root, rewrite(&fusing->shapes, *root));
    EACH (node, all) {
        if ((*node)->op == OP_TAP) continue;
        Node *user = rewrite(&fusing->shapes, *node);
        for (int i = 0; i < (*node)->count; i++)
            add_use(fusing, (*node)->args[i],
                    user->op == (*node)->op ? (void *)&user->args[i] : *node);
    }
}

static bool can_fuse(Fusing *fusing, Node *node) {
    Node *shape = rewrite(&fusing->shapes, node);
    return node->op == OP_MUL && shape->op == OP_MUL && map_get(&fusing->use, shape) != shape;
}

static Node *fuse(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    Fusing *fusing = rewriter->context;
    if (!type_is_float(node->type)) return NULL;
    if (builtin_of(node) && builtin_of(node)->fuses && !node->fold->has_condition &&
        type_is_float(node->args[0]->type) && can_fuse(fusing, node->args[0]))
        return fold_node(g, node->fold, node->type, 0,
                         rewrite_all(rewriter, ir_args(node->args[0])));
    if (node->op != OP_ADD && node->op != OP_SUB) return NULL;
    for (int side = 1; side >= 0; side--) {
        if (!can_fuse(fusing, node->args[side])) continue;
        Nodes factors = rewrite_all(rewriter, ir_args(node->args[side]));
        Node *addend = rewrite(rewriter, node->args[!side]);
        Node **negated = side ? &factors.at[ir_is_const(factors.at[1])] : &addend;
        if (node->op == OP_SUB) *negated = ir_unary(g, OP_NEG, *negated);
        return ir_ternary(g, OP_MULADD, factors.at[0], factors.at[1], addend);
    }
    return NULL;
}

Kernel *fuse_products(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Nodes roots = kernel_roots(kernel);
    if (kernel->is_fused) return kernel_with_roots(kernel, roots);
    Arena scratch = {0};
    Fusing fusing = {{g, erase_positions, .done.arena = &scratch}, {.arena = &scratch}};
    count_uses(g, &fusing, roots);
    roots = ir_rewrite(g, roots, fuse, &fusing);
    arena_free(&scratch);
    return kernel_with_roots(kernel, roots);
}
