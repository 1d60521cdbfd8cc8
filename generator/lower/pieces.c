#include "lower/pieces.h"

#include "ir/affine.h"

#include <stdlib.h>

typedef struct {
    Ranges *ranges;
    const Dim *dim;
    Node *joint;
    bool is_after;
} Piece;

// The position from which a comparison has its other value; or null.
static Node *turning_point(const Piece *piece, const Node *node, bool *is_true_before) {
    Graph *g = piece->ranges->graph;
    if ((node->op != OP_LT && node->op != OP_LE) || !type_is_signed(node->args[0]->type) ||
        node->reads)
        return NULL;
    Affine gap = affine_of(piece->ranges, node->args[0]),
           limit = affine_of(piece->ranges, node->args[1]);
    if (affine_reach(piece->ranges, gap) + affine_reach(piece->ranges, limit) > 4.0L * MAX_SIZE)
        return NULL;
    EACH (term, limit.terms) affine_add(g, &gap, (Multiple){term->node, -term->factor});
    gap.constant -= limit.constant + (node->op == OP_LE); // so that it holds where this is below 0

    int64_t slope = 0;
    EACH (term, gap.terms)
        if (term->node == ir_index(g, piece->dim)) slope = term->factor;
    if (llabs(slope) != 1) return NULL;
    affine_add(g, &gap, (Multiple){ir_index(g, piece->dim), -slope});
    if (affine_dims(gap) & dim_bit(piece->dim)) return NULL;
    EACH (term, gap.terms) term->factor *= -slope;
    gap.constant = slope > 0 ? -gap.constant : gap.constant + 1;
    *is_true_before = slope > 0;
    return affine_exact(g, gap);
}

// The position at which a wrapped one comes round, unless that is only at a row's edge; or null.
static Node *coming_round(const Piece *piece, const Node *node) {
    enum { EDGE = 16 };
    Graph *g = piece->ranges->graph;
    if (node->op != OP_BOUND || node->mode != BOUNDARY_WRAP || !ir_is(node->args[2], 1))
        return NULL;
    Affine turn = affine_of(piece->ranges, node->args[0]);
    affine_add(g, &turn, (Multiple){ir_index(g, piece->dim), -1});
    bool is_at_edge =
        !turn.terms.count && llabs(turn.constant) < EDGE && node->args[1] == piece->dim->size;
    if (is_at_edge || affine_dims(turn) & dim_bit(piece->dim)) return NULL;
    return ix_sub(g, node->args[1], affine_exact(g, turn));
}

static Node *in_piece(Rewriter *rewriter, Node *node) {
    const Piece *piece = rewriter->context;
    Graph *g = rewriter->graph;
    bool is_true_before = false;
    if (turning_point(piece, node, &is_true_before) == piece->joint)
        return ir_bool(g, is_true_before != piece->is_after);
    // Less one period, the position is the same, and lies inside after the joint.
    if (!piece->is_after || !coming_round(piece, node)) return NULL;
    return ir_bound(g, BOUNDARY_WRAP, ix_sub(g, node->args[0], node->args[1]), node->args[1]);
}

Pieces pieces_find(Ranges *ranges, Nodes roots, const Dim *dim) {
    Graph *g = ranges->graph;
    Nodes all = ir_reach(g, roots);
    Piece piece = {ranges, .dim = dim};
    Node *round = NULL;
    bool has_bounds = false;
    EACH (node, all) {
        if ((*node)->op == OP_LOOP) return (Pieces){0};
        if (!((*node)->dims & dim_bit(dim))) continue;
        has_bounds |= (*node)->op == OP_BOUND && (*node)->args[0]->exact;
        if (!round) round = coming_round(&piece, *node);
        if (!piece.joint && (*node)->op == OP_SELECT && (*node)->reads)
            piece.joint = turning_point(&piece, (*node)->args[0], &(bool){0});
    }
    if (!has_bounds || !piece.joint) piece.joint = round;
    if (!piece.joint) return (Pieces){0};
    Pieces pieces = {piece.joint, .before = ir_rewrite(g, roots, in_piece, &piece)};
    piece.is_after = true;
    pieces.after = ir_rewrite(g, roots, in_piece, &piece);
    return pieces;
}
