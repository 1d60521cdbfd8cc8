// Most operations are monotonic in each operand, and so is rounding. So a result is furthest off
// when each operand is at one end of its range, and trying those corners bounds the error.
// So it does for a convex one, such as fabs or hypot, which rises at least as far as it falls.
#include "ir/reference_error.h"

#include <float.h>
#include <math.h>

enum { FUNCTION_ULPS = 4 + 1 }; // the reference's own result is rounded too
enum { REORDERED_ULPS = 8 };

double error_roundoff(Type type) {
    return type == TYPE_F64 ? DBL_EPSILON / 2 : FLT_EPSILON / 2;
}

double error_tiny(Type type) {
    return type == TYPE_F64 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
}

double error_between(Value a, Value b, Type type) {
    if (!type_is_float(type))
        return (double)((type == TYPE_U64 ? a.u < b.u : a.i < b.i) ? b.u - a.u : a.u - b.u);
    if (a.f == b.f || (isnan(a.f) && isnan(b.f))) return 0;
    return isfinite(a.f) && isfinite(b.f) ? fabs(a.f - b.f) : INFINITY;
}

static double ulps(double count, double value, Type type) {
    return isfinite(value) ? count * (2 * error_roundoff(type) * fabs(value) + error_tiny(type))
                           : 0;
}

// One end of an operand's range.
static Value corner(Estimate operand, Type type, bool high) {
    if (operand.error == 0) return operand.value;
    if (type == TYPE_BOOL) return (Value){.i = high};
    double end = (double)value_exact(operand.value, type) + (high ? operand.error : -operand.error);
    return type_is_float(type) ? (Value){.f = end}
                               : value_convert((Value){.f = end}, TYPE_F64, type);
}

// Whether an operand is in doubt, with this number in its range.
static bool may_be(const Node *node, const Estimate *operands, int i, double number) {
    return operands[i].error > 0 &&
           fabsl(value_exact(operands[i].value, node->args[i]->type) - number) <= operands[i].error;
}

// pow(1, NaN), pow(NaN, 0) and the whole powers of a negative base are numbers amid NaNs.
static bool corners_bound_power(const Node *node, const Estimate *operands) {
    if (isnan(operands[0].value.f)) return !may_be(node, operands, 1, 0);
    if (isnan(operands[1].value.f)) return !may_be(node, operands, 0, 1);
    return !may_be(node, operands, 0, 0) && (operands[0].value.f >= 0 || operands[1].error == 0);
}

// The angle jumps where y passes 0, unless x is surely positive.
static bool corners_bound_angle(const Node *node, const Estimate *operands) {
    return !may_be(node, operands, 0, 0) || operands[1].value.f > operands[1].error;
}

// Whether the result is no further off than those at the corners.
static bool corners_bound(const Node *node, const Estimate *operands) {
    for (int i = 0; i < node->count; i++) {
        Type type = node->args[i]->type;
        if (type == TYPE_BOOL || operands[i].error == 0) continue;
        if (isinf(operands[i].error)) return false;
        if (type_is_integer(type) && fabsl(value_exact(operands[i].value, type)) > 0x1p52)
            return false;
    }
    switch (node->op) {
    case OP_DIV: return !may_be(node, operands, 1, 0);
    case OP_POW: return corners_bound_power(node, operands);
    case OP_ATAN2: return corners_bound_angle(node, operands);
    case OP_CAST: return node->type != TYPE_BOOL || !may_be(node, operands, 0, 0);
    case OP_EQ:
    case OP_NE:
        return node->args[0] == node->args[1] ||
               error_between(operands[0].value, operands[1].value, node->args[0]->type) >
                   operands[0].error + operands[1].error;
    case OP_AND:
    case OP_OR:
    case OP_XOR: return node->type == TYPE_BOOL;
    case OP_SHL:
    case OP_SHR: return operands[1].error == 0;
    case OP_MOD:
    case OP_FMOD:
    case OP_BITCAST: return false;
    default: return true;
    }
}

// An integer that wraps at a corner can take any value on the way there.
static bool wraps(const Node *node, const Value *values, Value result) {
    if (!type_is_integer(node->type) || !type_is_integer(node->args[0]->type)) return false;
    long double a = value_exact(values[0], node->args[0]->type),
                b = value_exact(values[1], node->type), got = value_exact(result, node->type);
    switch (node->op) {
    case OP_CAST: return got != a;
    case OP_NEG: return got != -a;
    case OP_ABS: return got < 0;
    case OP_ADD: return got != a + b;
    case OP_SUB: return got != a - b;
    case OP_MUL: return got != a * b;
    case OP_SHL: return got != ldexpl(a, (int)values[1].u & (8 * type_size(node->type) - 1));
    default: return false;
    }
}

static double inherited_error(const Node *node, const Estimate *operands, Value value) {
    unsigned doubted = 0;
    for (int i = 0; i < node->count; i++) doubted |= (unsigned)(operands[i].error > 0) << i;
    if (!doubted) return 0;
    if (!corners_bound(node, operands)) return INFINITY;
    if (node->op == OP_SIN || node->op == OP_COS) return operands[0].error;
    double error = 0;
    for (unsigned ends = 0; ends <= doubted; ends++) {
        if (ends & ~doubted) continue;
        Value values[3] = {0};
        for (int i = 0; i < node->count; i++) // an expression has one value wherever it is used
            values[i] = i && node->args[i] == node->args[0]
                            ? values[0]
                            : corner(operands[i], node->args[i]->type, ends >> i & 1);
        Value other = op_compute(node->op, node->type, node->args[node->count - 1]->type, values);
        if (wraps(node, values, other)) return INFINITY;
        error = fmax(error, error_between(value, other, node->type));
    }
    return error;
}

static bool is_product(const Node *node) {
    return node->op == OP_MUL || (node->op == OP_NEG && is_product(node->args[0]));
}

double error_of_op(const Node *node, const Estimate *operands, Value value, bool reordered) {
    if (node->op == OP_BITCAST && type_is_float(node->args[0]->type) && isnan(operands[0].value.f))
        return INFINITY; // a NaN may have any bits
    if (!type_is_float(node->type)) return inherited_error(node, operands, value);
    if (node->op == OP_MUL && isinf(value.f) && isfinite(operands[0].value.f) &&
        isfinite(operands[1].value.f))
        return INFINITY; // if it is fused, it does not overflow
    Estimate loose[3] = {0};
    for (int i = 0; i < node->count; i++) {
        loose[i] = operands[i];
        if ((node->op == OP_ADD || node->op == OP_SUB) && is_product(node->args[i]))
            loose[i].error += ulps(1, operands[i].value.f, node->type); // it may be fused
    }
    double error = inherited_error(node, loose, value), most = fabs(value.f) + error;
    if (op_is_approximate(node->op) || node->op == OP_RSQRT)
        return error + ulps(FUNCTION_ULPS, most, node->type);
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV:
    case OP_FMA: return error + (reordered ? ulps(REORDERED_ULPS, most, node->type) : 0);
    case OP_MIN:
    case OP_MAX:
    case OP_FMIN:
    case OP_FMAX: // of two zeros, either
        if (loose[0].value.f == loose[1].value.f && loose[0].value.u != loose[1].value.u)
            error += error_tiny(node->type);
        return error;
    default: return error;
    }
}
