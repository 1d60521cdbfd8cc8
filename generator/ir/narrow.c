#include "ir/narrow.h"

#include <math.h>

typedef struct {
    Ranges *ranges;
    DimSet dims;
    int bytes;
    NodeMap low_bits;
} Narrowing;

// Arithmetic on positions stays as it is: it becomes addresses, not vectors.
static bool is_position(const Node *node) {
    return node->op == OP_INDEX || (node->exact && !node->reads && node->op <= OP_MUL);
}

static bool holds_positions(const Node *node) {
    return node->op == OP_LOAD || node->op == OP_BOUND || node->op == OP_INSIDE;
}

static Node *low_bits(Rewriter *rewriter, Node *node);

// The same operation in the narrow type that holds all of its operands, or null if none does.
static Node *on_narrow_operands(Rewriter *rewriter, Node *node) {
    Narrowing *n = rewriter->context;
    Graph *g = rewriter->graph;
    Range all = range_of(n->ranges, node);
    for (int i = 0; i < node->count; i++) {
        Range range = range_of(n->ranges, node->args[i]);
        all = (Range){MIN(all.low, range.low), MAX(all.high, range.high)};
    }
    Type type = range_type(all, n->bytes);
    if (type_size(type) > n->bytes) return NULL;
    Node *a = ir_cast(g, type, low_bits(rewriter, node->args[0]));
    if (node->count == 1) return ir_unary(g, node->op, a);
    return ir_binary(g, node->op, a, ir_cast(g, type, low_bits(rewriter, node->args[1])));
}

static Node *compute_low_bits(Rewriter *rewriter, Node *node) {
    Narrowing *n = rewriter->context;
    Graph *g = rewriter->graph;
    Node **args = node->args;
    if (node->op == OP_SHL || node->op == OP_SHR) {
        Range count = range_of(n->ranges, args[1]);
        if (count.low < 0 || count.high >= 8 * n->bytes) return NULL;
    }
    switch (node->op) {
    case OP_CAST: return type_is_float(args[0]->type) ? NULL : low_bits(rewriter, args[0]);
    case OP_SELECT:
        return ir_select(g, rewrite(rewriter, args[0]), low_bits(rewriter, args[1]),
                         low_bits(rewriter, args[2]));
    // The low bits of these depend only on the low bits of their operands.
    case OP_NEG:
    case OP_NOT: return ir_unary(g, node->op, low_bits(rewriter, args[0]));
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHL:
        return ir_binary(g, node->op, low_bits(rewriter, args[0]), low_bits(rewriter, args[1]));
    case OP_ABS:
    case OP_DIV:
    case OP_MOD:
    case OP_SHR:
    case OP_MIN:
    case OP_MAX: return on_narrow_operands(rewriter, node);
    default: return NULL;
    }
}

// The node's value, wrapped into the narrow unsigned type.
static Node *low_bits(Rewriter *rewriter, Node *node) {
    Narrowing *n = rewriter->context;
    Node *low = map_get(&n->low_bits, node);
    if (low) return low;
    if (!(node->dims & n->dims) || is_position(node))
        low = node;
    else if (type_size(node->type) <= n->bytes)
        low = rewrite(rewriter, node);
    else
        low = compute_low_bits(rewriter, node);
    if (!low) low = holds_positions(node) ? node : rewrite_args(rewriter, node);
    low = ir_cast(rewriter->graph, type_integer(n->bytes, false), low);
    if (!low->label) low->label = node->label;
    map_put(&n->low_bits, node, low);
    return low;
}

// An integer's quotient by a constant, taken in floating point and rounded to an integer again, as
// the mean of an image is. Returns the same in integers, or null. A quotient that is not a whole or
// a half is too far from one for the division's own rounding to matter.
static Node *integer_quotient(Narrowing *n, const Node *cast) {
    enum { SMALL = 1 << 20 };
    Graph *g = n->ranges->graph;
    const Node *quotient = cast->args[0];
    bool rounds = quotient->op == OP_RINT || quotient->op == OP_ROUND;
    bool ties_to_even = quotient->op == OP_RINT;
    if (rounds) quotient = quotient->args[0];
    if (quotient->op != OP_DIV && quotient->op != OP_MUL) return NULL;
    if (quotient->args[0]->op != OP_CAST || !ir_is_const(quotient->args[1])) return NULL;
    Node *total = quotient->args[0]->args[0];
    double factor = quotient->args[1]->value.f,
           divisor = quotient->op == OP_DIV ? factor : 1 / factor;
    bool is_exact = quotient->op == OP_DIV || frexp(factor, &(int){0}) == 0.5;
    if (!type_is_integer(total->type) || !is_exact || !(divisor >= 1 && divisor < SMALL) ||
        divisor != floor(divisor))
        return NULL;
    Range range = range_of(n->ranges, total);
    if (range.low < 0 || range.high >= SMALL) return NULL;

    Node *by = ir_number(g, TYPE_I32, divisor), *one = ir_number(g, TYPE_I32, 1);
    Node *dividend = total = ir_cast(g, TYPE_I32, total);
    if (rounds) dividend = ir_binary(g, OP_ADD, total, ir_number(g, TYPE_I32, floor(divisor / 2)));
    if (ties_to_even && fmod(divisor, 2) == 0) {
        Node *is_odd = ir_binary(g, OP_AND, ir_binary(g, OP_DIV, total, by), one);
        dividend =
            ir_binary(g, OP_ADD,
                      ir_binary(g, OP_ADD, total, ir_number(g, TYPE_I32, divisor / 2 - 1)), is_odd);
    }
    Node *result = ir_binary(g, OP_DIV, dividend, by);
    return range_fits((Range){0, ceill(range.high / divisor)}, cast->type)
               ? ir_cast(g, cast->type, result)
               : NULL;
}

static Node *narrow_node(Rewriter *rewriter, Node *node) {
    Narrowing *n = rewriter->context;
    Graph *g = rewriter->graph;
    if (!(node->dims & n->dims) || holds_positions(node) || !node->count) return node;
    if (!op_is_arithmetic(node->op) || node->op == OP_BITCAST) return NULL;
    Node *operand = node->args[node->count - 1];
    if (type_is_float(operand->type)) {
        Node *quotient =
            node->op == OP_CAST && type_is_integer(node->type) ? integer_quotient(n, node) : NULL;
        return quotient ? rewrite(rewriter, quotient) : NULL;
    }
    if (MAX(type_size(node->type), type_size(operand->type)) <= n->bytes) return NULL;
    if (op_is_comparison(node->op)) return on_narrow_operands(rewriter, node);
    if (node->op == OP_CAST && type_is_integer(node->type) && type_size(node->type) <= n->bytes)
        return ir_cast(g, node->type, low_bits(rewriter, operand));

    Node *integer = type_is_float(node->type) ? operand : node;
    Type type = range_type(range_of(n->ranges, integer), n->bytes);
    if (type_size(type) > n->bytes) return is_position(node) ? node : NULL;
    return ir_cast(g, node->type, ir_cast(g, type, low_bits(rewriter, integer)));
}

Nodes narrow_to(Ranges *ranges, Nodes roots, DimSet dims, int bytes) {
    Arena scratch = {0};
    Narrowing narrowing = {ranges, dims, bytes, {.arena = &scratch}};
    roots = ir_rewrite(ranges->graph, roots, narrow_node, &narrowing);
    arena_free(&scratch);
    return roots;
}

static int widest_under(NodeMap *seen, const Node *node, DimSet dims) {
    if (!(node->dims & dims) || map_get(seen, node)) return 1;
    map_put(seen, node, node);
    int widest = node->op == OP_LOOP ? 1 : type_size(node->type);
    bool narrows_position =
        node->op == OP_CAST && type_is_integer(node->type) && is_position(node->args[0]);
    if (holds_positions(node) || narrows_position) return widest;
    for (int i = 0; i < node->count; i++) {
        int width = widest_under(seen, node->args[i], dims);
        widest = MAX(widest, width);
    }
    return widest;
}

// The size of the widest value that varies on `dims`, positions and a last widening aside.
static int widest_of(Nodes roots, DimSet dims) {
    Arena scratch = {0};
    NodeMap seen = {.arena = &scratch};
    int widest = 1;
    EACH (root, roots) {
        const Node *node = *root;
        int width = type_size(node->type) / 2;
        bool widens = node->op == OP_CAST && type_size(node->args[0]->type) <= width;
        width = MAX(width, 1);
        int below = widest_under(&seen, widens ? node->args[0] : node, dims);
        widest = MAX(widest, MAX(width, below));
    }
    arena_free(&scratch);
    return widest;
}

int narrow_best(Ranges *ranges, Nodes *roots, DimSet dims) {
    for (int bytes = 1;; bytes *= 2) {
        Nodes narrowed = narrow_to(ranges, *roots, dims, bytes);
        int widest = widest_of(narrowed, dims);
        if (widest > bytes && bytes < 4) continue;
        *roots = narrowed;
        return widest;
    }
}
