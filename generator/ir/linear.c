#include "ir/linear.h"

enum { MAX_POSITION_DEPTH = 20 }; // the walk below has no memory, and real positions are shallow

static Node *slope_within(Graph *g, Node *node, const Dim *dim, int depth) {
    if (!(node->dims & dim_bit(dim))) return ix(g, 0);
    if (node->op == OP_INDEX) return ix(g, 1);
    if (!node->exact || depth == 0) return NULL;
    Node *a = node->args[0], *b = node->args[1];
    Node *slope_a = slope_within(g, a, dim, depth - 1);
    Node *slope_b = slope_a ? slope_within(g, b, dim, depth - 1) : NULL;
    if (!slope_b) return NULL;
    if (node->op == OP_ADD) return ix_add(g, slope_a, slope_b);
    if (node->op == OP_SUB) return ix_sub(g, slope_a, slope_b);
    if (node->op != OP_MUL || (a->dims & b->dims & dim_bit(dim))) return NULL;
    return a->dims & dim_bit(dim) ? ix_mul(g, slope_a, b) : ix_mul(g, a, slope_b);
}

Node *linear_slope(Graph *g, Node *node, const Dim *dim) {
    return slope_within(g, node, dim, MAX_POSITION_DEPTH);
}

Node *linear_stride(Graph *g, const Node *load, const Dim *dim) {
    Node *stride = ix(g, 0);
    for (int axis = 0; axis < load->count; axis++) {
        Node *position = load->args[axis];
        Node *slope = linear_slope(g, position->op == OP_BOUND ? position->args[0] : position, dim);
        if (!slope) return NULL;
        stride = ix_add(g, stride, ix_mul(g, slope, tensor_stride(g, load->tensor, axis)));
    }
    return stride;
}

Node *linear_origin(Graph *g, Node *node, const Dim *dim) {
    return ir_replace(g, node, ir_index(g, dim), ix(g, 0));
}

static Node *mark_exact(Rewriter *rewriter, Node *node) {
    enum { SHALLOW = 8 };
    Ranges *ranges = rewriter->context;
    node = rewrite_args(rewriter, node);
    bool is_ring = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL;
    if (!is_ring || node->type != TYPE_I64 || node->reads || node->phase || !node->dims ||
        node->depth > SHALLOW)
        return node;
    // With room to spare, since exact arithmetic may be regrouped.
    for (int i = 0; i < 3; i++) {
        Range range = range_of(ranges, i < 2 ? node->args[i] : node);
        if (range.low < -2.0L * MAX_SIZE || range.high > 2.0L * MAX_SIZE) return node;
    }
    Node pattern = *node;
    pattern.exact = true;
    return ir_make(rewriter->graph, pattern);
}

Nodes linear_recognise(Ranges *ranges, Nodes roots) {
    if (ir_count(ranges->graph, roots, OP_TAP)) ranges = ranges_in_stages(ranges);
    return ir_rewrite(ranges->graph, roots, mark_exact, ranges);
}
