#include "ir/op.h"

#include "util/arena.h"

#include <math.h>
#include <stddef.h>

static const OpInfo infos[OP_COUNT] = {[OP_CONST] = {"const", NULL, 0, 0},
                                       [OP_PARAM] = {"param", NULL, 0, 0},
                                       [OP_SIZE] = {"size", NULL, 0, 0},
                                       [OP_STRIDE] = {"stride", NULL, 0, 0},
                                       [OP_INDEX] = {"index", NULL, 0, 0},
                                       [OP_VARIABLE] = {"variable", NULL, 0, 0},
                                       [OP_LOAD] = {"load", NULL, 0, 1},
                                       [OP_GATHER] = {"gather", NULL, 0, 10},
                                       [OP_BOUND] = {"bound", NULL, 3, 0},
                                       [OP_INSIDE] = {"inside", NULL, 2, 0},
                                       [OP_TAP] = {"tap", NULL, 0, 1},
                                       [OP_FOLD] = {"fold", NULL, 0, 1},
                                       [OP_RANK] = {"rank", NULL, 2, 1},
                                       [OP_LOOP] = {"loop", NULL, 0, 1},
                                       [OP_PICK] = {"pick", NULL, 1, 0},
                                       [OP_CAST] = {"cast", NULL, 1, 1},
                                       [OP_BITCAST] = {"bitcast", NULL, 1, 0},
                                       [OP_SELECT] = {"select", NULL, 3, 1},
                                       [OP_NEG] = {"neg", "-", 1, 1},
                                       [OP_NOT] = {"not", "~", 1, 1},
                                       [OP_ABS] = {"abs", NULL, 1, 1},
                                       [OP_ADD] = {"add", "+", 2, 1},
                                       [OP_SUB] = {"sub", "-", 2, 1},
                                       [OP_MUL] = {"mul", "*", 2, 1},
                                       [OP_DIV] = {"div", "/", 2, 12},
                                       [OP_MOD] = {"mod", "%", 2, 12},
                                       [OP_AND] = {"and", "&", 2, 1},
                                       [OP_OR] = {"or", "|", 2, 1},
                                       [OP_XOR] = {"xor", "^", 2, 1},
                                       [OP_SHL] = {"shl", "<<", 2, 1},
                                       [OP_SHR] = {"shr", ">>", 2, 1},
                                       [OP_MIN] = {"min", NULL, 2, 1},
                                       [OP_MAX] = {"max", NULL, 2, 1},
                                       [OP_PAIR] = {"pair", NULL, 2, 1},
                                       [OP_PAIR_MIN] = {"pair_min", NULL, 2, 1},
                                       [OP_PAIR_MAX] = {"pair_max", NULL, 2, 1},
                                       [OP_MULADD] = {"muladd", NULL, 3, 1},
                                       [OP_QUOTIENT] = {"quotient", NULL, 3, 6},
                                       [OP_EQ] = {"eq", "==", 2, 1},
                                       [OP_NE] = {"ne", "!=", 2, 1},
                                       [OP_LT] = {"lt", "<", 2, 1},
                                       [OP_LE] = {"le", "<=", 2, 1},
#define X(op, name, arity, cost, value) [OP_##op] = {#name, NULL, arity, cost},
                                       MATH_FUNCTIONS(X)
#undef X
};

const OpInfo *op_info(Op op) {
    return &infos[op];
}
bool op_is_arithmetic(Op op) {
    return op >= OP_CAST;
}
bool op_is_comparison(Op op) {
    return op >= OP_EQ && op <= OP_LE;
}

bool op_is_approximate(Op op) {
    return op >= OP_FIRST_MATH && op < OP_FABS && op != OP_SQRT && op != OP_RSQRT;
}

const char *boundary_name(Boundary mode) {
    static const char *const names[] = {"none",  "skip",   "constant",  "interior",
                                        "clamp", "mirror", "symmetric", "wrap"};
    return names[mode];
}

bool boundary_maps(Boundary mode) {
    return mode >= BOUNDARY_CLAMP;
}

int64_t boundary_position(Boundary mode, int64_t position, int64_t size) {
    if (!boundary_maps(mode)) return position;
    if (size <= 1) return 0;
    if (mode == BOUNDARY_CLAMP) return MAX(0, MIN(position, size - 1));
    int64_t period = mode == BOUNDARY_WRAP ? size : 2 * (size - (mode == BOUNDARY_MIRROR));
    int64_t phase = (position % period + period) % period;
    return phase < size ? phase : period - phase - (mode == BOUNDARY_SYMMETRIC);
}

static bool is_less(Type type, Value a, Value b) {
    if (type_is_float(type)) return a.f < b.f;
    return type == TYPE_U64 ? a.u < b.u : a.i < b.i;
}

static bool compare(Op op, Type type, Value a, Value b) {
    bool equal = type_is_float(type) ? a.f == b.f : a.i == b.i;
    if (op == OP_EQ || op == OP_NE) return equal == (op == OP_EQ);
    return is_less(type, a, b) || (op == OP_LE && equal);
}

// A double is wide enough that + - * / and sqrt, rounded again to f32, are rounded correctly.
static double compute_float(Op op, bool single, double a, double b, double c) {
    switch (op) {
    case OP_NEG: return -a;
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV:
    case OP_QUOTIENT: return a / b;
    case OP_MIN: return a < b || isnan(a) ? a : b;
    case OP_MAX: return a > b || isnan(a) ? a : b;
    case OP_MULADD: return compute_float(OP_FMA, single, a, b, c);
#define X(op, name, arity, cost, value) \
    case OP_##op: return value;
        MATH_FUNCTIONS(X)
#undef X
    default: return NAN;
    }
}

static uint64_t divide(Op op, Type type, Value a, Value b) {
    if (b.i == 0) return 0;
    if (!type_is_signed(type)) return op == OP_DIV ? a.u / b.u : a.u % b.u;
    if (b.i == -1) return op == OP_DIV ? -a.u : 0;
    return (uint64_t)(op == OP_DIV ? a.i / b.i : a.i % b.i);
}

static uint64_t compute_integer(Op op, Type type, Value a, Value b) {
    int shift = (int)(b.i & (8 * type_size(type) - 1));
    switch (op) {
    case OP_NEG: return -a.u;
    case OP_NOT: return type == TYPE_BOOL ? !a.u : ~a.u;
    case OP_ABS: return type_is_signed(type) && a.i < 0 ? -a.u : a.u;
    case OP_ADD: return a.u + b.u;
    case OP_SUB: return a.u - b.u;
    case OP_MUL: return a.u * b.u;
    case OP_AND: return a.u & b.u;
    case OP_OR: return a.u | b.u;
    case OP_XOR: return a.u ^ b.u;
    case OP_SHL: return a.u << shift;
    case OP_SHR: return type_is_signed(type) ? (uint64_t)(a.i >> shift) : a.u >> shift;
    case OP_MIN: return is_less(type, a, b) ? a.u : b.u;
    case OP_MAX: return is_less(type, a, b) ? b.u : a.u;
    case OP_PAIR: return a.u | b.u << 16;
    case OP_PAIR_MIN: return MIN(a.u >> 16, b.u >> 16) << 16 | MIN(a.u & 0xFFFF, b.u & 0xFFFF);
    case OP_PAIR_MAX: return MAX(a.u >> 16, b.u >> 16) << 16 | MAX(a.u & 0xFFFF, b.u & 0xFFFF);
    default: return divide(op, type, a, b);
    }
}

Value op_compute(Op op, Type result, Type operand, const Value *operands) {
    Value a = operands[0], b = operands[infos[op].arity > 1], c = operands[infos[op].arity - 1];
    if (op == OP_CAST) return value_convert(a, operand, result);
    if (op == OP_BITCAST) return value_from_bits(value_to_bits(a, operand), result);
    if (op == OP_SELECT) return a.i ? b : c;
    if (op_is_comparison(op)) return (Value){.i = compare(op, operand, a, b)};
    if (!type_is_float(result)) return value_from_bits(compute_integer(op, result, a, b), result);
    double value = compute_float(op, result == TYPE_F32, a.f, b.f, c.f);
    return (Value){.f = result == TYPE_F32 ? (float)value : value};
}
