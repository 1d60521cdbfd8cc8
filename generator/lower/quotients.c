#include "lower/quotients.h"

#include <math.h>

enum { FEWEST_USES = 3 }; // that pay for a reciprocal

typedef struct {
    DimSet dims;
    NodeMap uses; // of each divisor, an int
} Sharing;

static bool is_division(const Node *node) {
    return node->op == OP_DIV && node->type == TYPE_F32;
}

// Within this range, no remainder underflows unless its quotient is tiny, which the helper tests.
static Node *reciprocal_of(Graph *g, Node *divisor) {
    Node *size = ir_unary(g, OP_FABS, divisor);
    Node *is_moderate = ir_and(g, ir_binary(g, OP_LE, ir_number(g, TYPE_F32, 0x1p-40), size),
                               ir_binary(g, OP_LE, size, ir_number(g, TYPE_F32, 0x1p40)));
    Node *reciprocal =
        ir_select(g, is_moderate, ir_binary(g, OP_DIV, ir_number(g, TYPE_F32, 1), divisor),
                  ir_number(g, TYPE_F32, NAN));
    if (!ir_is_const(reciprocal)) reciprocal->label = "reciprocal";
    return reciprocal;
}

static Node *share(Rewriter *rewriter, Node *node) {
    const Sharing *s = rewriter->context;
    if (!is_division(node)) return NULL;
    const Node *divisor = node->args[1];
    bool is_hoisted = node->dims & s->dims && !(divisor->dims & s->dims);
    if (!is_hoisted && !ir_is_const(divisor) &&
        *(const int *)map_get(&s->uses, divisor) < FEWEST_USES)
        return NULL;
    Nodes args = rewrite_all(rewriter, ir_args(node));
    return ir_ternary(rewriter->graph, OP_QUOTIENT, args.at[0], args.at[1],
                      reciprocal_of(rewriter->graph, args.at[1]));
}

Nodes quotients_share(Graph *g, Nodes roots, DimSet dims) {
    Sharing s = {dims, {.arena = g->arena}};
    Nodes all = ir_reach(g, roots);
    EACH (node, all) {
        if (!is_division(*node)) continue;
        int *uses = map_get(&s.uses, (*node)->args[1]);
        if (!uses) map_put(&s.uses, (*node)->args[1], uses = NEW_ARRAY(g->arena, int, 1));
        ++*uses;
    }
    return s.uses.count ? ir_rewrite(g, roots, share, &s) : roots;
}
