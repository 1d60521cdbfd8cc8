// Leaves no conversion to a minifloat but from f32.
//
// Rounding twice can differ from rounding once, unless the first step rounds to odd: toward zero,
// with the last bit set if anything was lost.
#include "ir/rewrite.h"
#include "lower/lower.h"

static Node *f64_to_odd_f32(Graph *g, Node *wide) {
    Node *nearest = ir_cast(g, TYPE_F32, wide), *back = ir_cast(g, TYPE_F64, nearest);
    Node *went_up = ir_binary(g, OP_LT, ir_unary(g, OP_FABS, wide), ir_unary(g, OP_FABS, back));
    Node *bits =
        ir_binary(g, OP_SUB, ir_bitcast(g, TYPE_U32, nearest), ir_cast(g, TYPE_U32, went_up));
    Node *lost = ir_cast(g, TYPE_U32, ir_binary(g, OP_NE, wide, back));
    return ir_bitcast(g, TYPE_F32, ir_binary(g, OP_OR, bits, lost));
}

// Past 2^52, the low 12 bits are gathered into one, and what is left fits an f64.
static Node *i64_to_odd_f64(Graph *g, Node *whole) {
    Node *mask = ir_number(g, whole->type, 0xFFF), *low = ir_and(g, whole, mask);
    Node *sticky = ir_and(g, ir_binary(g, OP_ADD, low, mask), ir_number(g, whole->type, 0x1000));
    Node *coarse = ir_or(g, ir_binary(g, OP_SUB, whole, low), sticky);
    Node *nearest = ir_cast(g, TYPE_F64, whole);
    Node *is_small =
        ir_binary(g, OP_LT, ir_unary(g, OP_FABS, nearest), ir_number(g, TYPE_F64, 0x1p52));
    return ir_select(g, is_small, nearest, ir_cast(g, TYPE_F64, coarse));
}

static Node *round_cast(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    if (node->op != OP_CAST || !type_is_minifloat(node->type)) return NULL;
    Node *value = rewrite(rewriter, node->args[0]);
    if (type_is_integer(value->type) && type_size(value->type) >= 4)
        value =
            type_size(value->type) == 8 ? i64_to_odd_f64(g, value) : ir_cast(g, TYPE_F64, value);
    value = value->type == TYPE_F64 ? f64_to_odd_f32(g, value) : ir_cast(g, TYPE_F32, value);
    return ir_cast(g, node->type, value);
}

Node *round_once(Graph *g, Node *value) {
    return ir_rewrite(g, NODES(value), round_cast, NULL).at[0];
}

Kernel *round_casts_once(const Kernel *kernel) {
    return kernel_with_roots(kernel,
                             ir_rewrite(kernel->graph, kernel_roots(kernel), round_cast, NULL));
}
