#include "lower/pairs.h"

typedef struct {
    Ranges *ranges;
    const Dim *dim;
    Rewriter halves[2]; // give a node in the first output, and in the second
    NodeMap pairs;
} Zipper;

static bool fits_half(const Zipper *z, Node *node) {
    return type_is_integer(node->type) && range_fits(range_of(z->ranges, node), TYPE_U16) &&
           range_is_exact(z->ranges, node);
}

// Whether the node's own operation can be done on pairs, with no carry from one half to the other.
static bool is_paired(const Zipper *z, Node *node) {
    if (!node->reads || !(node->dims & dim_bit(z->dim)) || !fits_half(z, node)) return false;
    bool by_constant = (node->op == OP_MUL || node->op == OP_SHR) && ir_is_const(node->args[1]);
    if (node->op == OP_CAST) return is_paired(z, node->args[0]);
    if (node->op == OP_SHR && by_constant && node->args[1]->value.u >= 16) return false;
    if (!by_constant && node->op != OP_ADD && node->op != OP_MIN && node->op != OP_MAX &&
        node->op != OP_SELECT)
        return false;
    for (int i = node->op == OP_SELECT; i < node->count; i++)
        if (!fits_half(z, node->args[i])) return false;
    return true;
}

static Node *word(Graph *g, uint32_t bits) {
    return ir_number(g, TYPE_U32, bits);
}

static Node *side_by_side(Zipper *z, Node *node) {
    Graph *g = z->ranges->graph;
    Node *low = ir_cast(g, TYPE_U32, rewrite(&z->halves[0], node));
    Node *high = ir_cast(g, TYPE_U32, rewrite(&z->halves[1], node));
    return ir_binary(g, OP_PAIR, low, high);
}

static Node *pair_of(Zipper *z, Node *node);

static Node *select_pair(Zipper *z, Node *node) {
    Graph *g = z->ranges->graph;
    Node *condition = node->args[0], *yes = pair_of(z, node->args[1]),
         *no = pair_of(z, node->args[2]);
    if (!(condition->dims & dim_bit(z->dim)))
        return ir_select(g, rewrite(&z->halves[0], condition), yes, no);
    Node *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = ir_select(g, rewrite(&z->halves[i], condition), word(g, 0xFFFF), word(g, 0));
    Node *mask = ir_binary(g, OP_PAIR, halves[0], halves[1]);
    return ir_or(g, ir_and(g, yes, mask), ir_and(g, no, ir_not(g, mask)));
}

static Node *operate(Zipper *z, Node *node) {
    Graph *g = z->ranges->graph;
    if (node->op == OP_SELECT) return select_pair(z, node);
    Node *a = pair_of(z, node->args[0]);
    if (node->op == OP_CAST) return a;
    if (node->op == OP_MUL) return ir_binary(g, OP_MUL, a, ir_cast(g, TYPE_U32, node->args[1]));
    if (node->op == OP_SHR)
        return ir_and(g, ir_binary(g, OP_SHR, a, ir_cast(g, TYPE_U32, node->args[1])),
                      word(g, (0xFFFFU >> node->args[1]->value.u) * 0x10001));
    Op op = node->op == OP_MIN ? OP_PAIR_MIN : node->op == OP_MAX ? OP_PAIR_MAX : OP_ADD;
    return ir_binary(g, op, a, pair_of(z, node->args[1]));
}

static Node *pair_of(Zipper *z, Node *node) {
    Node *pair = map_get(&z->pairs, node);
    if (pair) return pair;
    pair = is_paired(z, node) ? operate(z, node) : side_by_side(z, node);
    map_put(&z->pairs, node, pair);
    return pair;
}

static Node *take_half(Rewriter *rewriter, Node *node) {
    Zipper *z = rewriter->context;
    Graph *g = rewriter->graph;
    if (!is_paired(z, node)) return NULL;
    Node *pair = pair_of(z, node);
    return ir_cast(g, node->type,
                   rewriter == z->halves ? ir_and(g, pair, word(g, 0xFFFF))
                                         : ir_binary(g, OP_SHR, pair, word(g, 16)));
}

Nodes pairs_zip(Ranges *ranges, Nodes roots, const Dim *dim, int distance) {
    Graph *g = ranges->graph;
    Zipper z = {ranges, dim, .pairs.arena = g->arena};
    for (int i = 0; i < 2; i++) z.halves[i] = rewriter_new(g, take_half, &z);
    map_put(&z.halves[1].done, ir_index(g, dim), ix_plus(g, ir_index(g, dim), distance));
    Nodes first = rewrite_all(&z.halves[0], roots),
          both = nodes_concat(g, first, rewrite_all(&z.halves[1], roots));
    return z.pairs.count ? both : (Nodes){0};
}
