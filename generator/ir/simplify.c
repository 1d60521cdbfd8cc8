#include "ir/simplify.h"

#include "ir/kernel.h"

#include <math.h>

static Node *fold_constants(Graph *g, const Node *node) {
    Value values[3] = {0};
    for (int i = 0; i < node->count; i++) {
        if (!ir_is_const(node->args[i])) return NULL;
        values[i] = node->args[i]->value;
    }
    Type operand = node->args[node->count - 1]->type;
    return ir_constant(g, node->type, op_compute(node->op, node->type, operand, values));
}

// Whether every value of one type is a value of the other.
static bool widens(Type from, Type to) {
    if (type_is_float(from)) return to >= TYPE_F32 && type_size(to) > type_size(from);
    if (type_is_float(to)) return to >= TYPE_F32 && type_size(to) >= 2 * type_size(from);
    if (from == TYPE_BOOL) return true;
    return type_size(to) > type_size(from) && (type_is_signed(to) || !type_is_signed(from));
}

// Leaves no cast to bool, and none from a minifloat but to f32.
static Node *simplify_cast(Graph *g, Type to, Node *a) {
    if (a->type == to) return a;
    if (type_is_minifloat(a->type) && to != TYPE_F32)
        return ir_cast(g, to, ir_cast(g, TYPE_F32, a));
    if (to == TYPE_BOOL) return ir_binary(g, OP_NE, a, ir_number(g, a->type, 0));
    if (a->op != OP_CAST) return NULL;
    Node *source = a->args[0];
    // An f8e5m2 that is infinite does not come back so.
    if (source->type == to && widens(to, a->type) && to != TYPE_F8E5M2) return source;
    if (!type_is_integer(a->type) || type_is_float(source->type)) return NULL;
    bool only_drops_bits = type_is_integer(to) && type_size(to) <= type_size(a->type);
    return only_drops_bits || widens(source->type, a->type) ? ir_cast(g, to, source) : NULL;
}

static Node *simplify_select(Graph *g, Node *condition, Node *yes, Node *no) {
    if (ir_is_const(condition)) return condition->value.i ? yes : no;
    if (yes == no) return yes;
    if (condition->op == OP_NOT) return ir_select(g, condition->args[0], no, yes);
    if (yes->type == TYPE_BOOL)
        return ir_or(g, ir_and(g, condition, yes), ir_and(g, ir_not(g, condition), no));
    if (type_is_float(yes->type) || (condition->op != OP_LT && condition->op != OP_LE)) return NULL;

    // `a < b ? a : b`, as sorting networks write it, perhaps compared in a promoted type.
    Node *a = condition->args[0], *b = condition->args[1];
    if (a->type != yes->type && !widens(yes->type, a->type)) return NULL;
    Node *wide_yes = ir_cast(g, a->type, yes), *wide_no = ir_cast(g, a->type, no);
    if (a == wide_yes && b == wide_no) return ir_binary(g, OP_MIN, yes, no);
    if (b == wide_yes && a == wide_no) return ir_binary(g, OP_MAX, no, yes);
    return NULL;
}

// Keeps exact arithmetic in the form `rest + constant`, so that neighbouring taps share the rest.
static Node *gather_constant(Graph *g, Op op, Node *a, Node *b) {
    int64_t in_a = 0, in_b = 0;
    Node *rest_a = ix_split(g, a, &in_a), *rest_b = ix_split(g, b, &in_b);
    Node *constant = ir_binary(g, op, ix(g, in_a), ix(g, in_b));
    if (op == OP_MUL && ir_is_const(b) && a->op == OP_MUL && a->exact && ir_is_const(a->args[1]))
        return ix_mul(g, a->args[0], ix_mul(g, a->args[1], b));
    if (op == OP_DIV && ir_is_const(b) && a->op == OP_DIV && a->exact && ir_is_const(a->args[1]) &&
        (a->args[1]->value.u | b->value.u) <= INT32_MAX)
        return ix_div(g, a->args[0], ix_mul(g, a->args[1], b));
    if (op == OP_MUL && ir_is_const(b) && in_a) return ix_add(g, ix_mul(g, rest_a, b), constant);
    if (op == OP_ADD && (in_a || (in_b && !ir_is_const(b))))
        return ix_add(g, ix_add(g, rest_a, rest_b), constant);
    if (op == OP_ADD && !ir_is_const(b) && a->op == OP_SUB && a->exact && ir_is(a->args[0], 0))
        return ix_sub(g, b, a->args[1]);
    if (op == OP_SUB && (in_b || (in_a && !ir_is_const(a))))
        return ix_add(g, ix_sub(g, rest_a, rest_b), constant);
    return NULL;
}

static bool is_commutative(Op op) {
    return op == OP_ADD || op == OP_MUL || op == OP_AND || op == OP_OR || op == OP_XOR ||
           op == OP_MIN || op == OP_MAX || op == OP_EQ || op == OP_NE;
}

static Node *simplify_equal_operands(Graph *g, const Node *node, Node *a) {
    switch (node->op) {
    case OP_AND:
    case OP_OR:
    case OP_MIN:
    case OP_MAX: return a;
    case OP_SUB:
    case OP_XOR:
    case OP_NE:
    case OP_LT: return ir_number(g, node->type, 0);
    case OP_EQ:
    case OP_LE: return ir_bool(g, true);
    default: return NULL;
    }
}

static Node *simplify_with_constant(Graph *g, const Node *node, Node *a, Node *b) {
    bool is_zero = ir_is(b, 0), is_one = ir_is(b, 1), is_bool = a->type == TYPE_BOOL;
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_XOR:
    case OP_SHL:
    case OP_SHR: return is_zero ? a : NULL;
    case OP_MUL:
    case OP_DIV: return is_zero ? b : is_one ? a : NULL;
    case OP_MOD: return is_zero || is_one ? ir_number(g, a->type, 0) : NULL;
    case OP_AND: return is_zero ? b : is_bool ? a : NULL;
    case OP_OR: return is_zero ? a : is_bool ? b : NULL;
    case OP_MIN: return b->value.i == type_highest(a->type).i ? a : NULL;
    case OP_MAX: return b->value.i == type_lowest(a->type).i ? a : NULL;
    case OP_NE:
        return is_zero && a->op == OP_CAST && a->args[0]->type == TYPE_BOOL ? a->args[0] : NULL;
    default: return NULL;
    }
}

// A truth value that is compared with a constant has only two outcomes. Returns null for others.
static Node *compare_truth(Graph *g, Op op, Node *a, Node *b) {
    Node *cast = ir_is_const(a) ? b : ir_is_const(b) ? a : NULL, *outcomes[2];
    if (!cast || cast->op != OP_CAST || cast->args[0]->type != TYPE_BOOL) return NULL;
    for (int truth = 0; truth < 2; truth++) {
        Node *value = ir_number(g, cast->type, truth);
        outcomes[truth] = ir_binary(g, op, cast == a ? value : a, cast == a ? b : value);
    }
    if (outcomes[0] == outcomes[1]) return outcomes[0];
    return ir_is(outcomes[1], true) ? cast->args[0] : ir_not(g, cast->args[0]);
}

static Node *simplify_integers(Graph *g, const Node *node, Node *a, Node *b) {
    if (ir_is_const(a) && is_commutative(node->op)) return ir_rebuild(g, node, (Node *[]){b, a});
    if (a->type == TYPE_BOOL && (node->op == OP_MIN || node->op == OP_MAX))
        return node->op == OP_MIN ? ir_and(g, a, b) : ir_or(g, a, b);
    if (a->type == TYPE_BOOL && op_is_comparison(node->op)) {
        Node *differ = ir_binary(g, OP_XOR, a, b);
        if (node->op == OP_EQ || node->op == OP_NE)
            return node->op == OP_NE ? differ : ir_not(g, differ);
        return ir_binary(g, node->op == OP_LT ? OP_AND : OP_OR, ir_not(g, a), b);
    }
    if ((node->op == OP_MIN || node->op == OP_MAX) && a->type == TYPE_I64 &&
        (a->exact || b->exact)) {
        int64_t in_a = 0, in_b = 0;
        if (ix_split(g, a, &in_a) == ix_split(g, b, &in_b))
            return (in_a < in_b) == (node->op == OP_MIN) ? a : b;
    }
    Node *simpler = op_is_comparison(node->op) ? compare_truth(g, node->op, a, b) : NULL;
    if (simpler) return simpler;
    if (a == b) simpler = simplify_equal_operands(g, node, a);
    if (ir_is_const(b)) simpler = simplify_with_constant(g, node, a, b);
    return simpler || !node->exact ? simpler : gather_constant(g, node->op, a, b);
}

static Node *simplify_floats(Graph *g, Op op, Node *a, Node *b) {
    if (op == OP_MUL && ir_is(a, 1)) return b;
    if (!ir_is_const(b)) return NULL;
    int exponent = 0;
    double k = b->value.f;
    if ((op == OP_MUL || op == OP_DIV) && k == 1) return a;
    if (op == (signbit(k) ? OP_ADD : OP_SUB) && k == 0) return a;
    if (op == OP_POW && k == 2) return ir_binary(g, OP_MUL, a, a);
    if (op == OP_DIV && frexp(k, &exponent) == 0.5 && exponent > -100 && exponent < 100)
        return ir_binary(g, OP_MUL, a, ir_number(g, a->type, 1 / k));
    return NULL;
}

// A product with 1 or -1 is exact, so there is nothing to fuse.
static Node *simplify_muladd(Graph *g, Node **args) {
    for (int side = 0; side < 2; side++)
        if (ir_is(args[side], 1) || ir_is(args[side], -1))
            return ir_binary(g, ir_is(args[side], 1) ? OP_ADD : OP_SUB, args[2], args[!side]);
    return NULL;
}

static bool is_known_inside(const Node *position, const Node *size) {
    return ir_is_const(position) && ir_is_const(size) && position->value.u < size->value.u;
}

static Node *read_table(Graph *g, const Node *load) {
    if (load->tensor->kind != TENSOR_TABLE) return NULL;
    Node *offset = tensor_offset(g, load->tensor, load->args);
    if (!ir_is_const(offset)) return NULL;
    return ir_constant(g, load->type, load->tensor->values[offset->value.i]);
}

static Node *simplify_bound(Graph *g, Boundary mode, Node **args) {
    if (is_known_inside(args[0], args[1])) return args[0];
    if (!boundary_maps(mode) || !ir_is_const(args[0]) || !ir_is_const(args[1]) ||
        !ir_is(args[2], 1))
        return NULL;
    return ix(g, boundary_position(mode, args[0]->value.i, args[1]->value.i));
}

Node *ir_simplify(Graph *g, const Node *pattern) {
    Node **args = pattern->args;
    if (op_is_arithmetic(pattern->op)) {
        Node *constant = fold_constants(g, pattern);
        if (constant) return constant;
    }
    switch (pattern->op) {
    case OP_LOAD: return read_table(g, pattern);
    case OP_BOUND: return simplify_bound(g, pattern->mode, args);
    case OP_INSIDE:
        if (ir_is_const(args[0]) && args[0]->value.i < 0) return ir_bool(g, false);
        if (!ir_is_const(args[0]) || !ir_is_const(args[1])) return NULL;
        return ir_bool(g, is_known_inside(args[0], args[1]));
    case OP_CAST: return simplify_cast(g, pattern->type, args[0]);
    case OP_BITCAST:
        if (args[0]->op == OP_BITCAST && args[0]->args[0]->type == pattern->type &&
            !type_is_minifloat(args[0]->type))
            return args[0]->args[0];
        return args[0]->type == pattern->type ? args[0] : NULL;
    case OP_SELECT: return simplify_select(g, args[0], args[1], args[2]);
    case OP_MULADD: return simplify_muladd(g, args);
    case OP_NOT: return args[0]->op == OP_NOT ? args[0]->args[0] : NULL;
    case OP_ABS: return type_is_signed(pattern->type) ? NULL : args[0];
    default: break;
    }
    if (!op_is_arithmetic(pattern->op) || pattern->count != 2) return NULL;
    if (type_is_float(args[0]->type)) return simplify_floats(g, pattern->op, args[0], args[1]);
    return simplify_integers(g, pattern, args[0], args[1]);
}
