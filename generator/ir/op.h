// The operations of the IR, and what the arithmetic ones compute.
#ifndef FOLDC_IR_OP_H
#define FOLDC_IR_OP_H

#include "ir/type.h"

// The language's math functions, whose operands all have one floating type.
// Each row: the op, its name, its arity, its cost in additions, and its value in double, which
// must be within 1 ulp. Those before FABS, but for sqrt and rsqrt, are approximated.
#define MATH_FUNCTIONS(X)                                                         \
    X(EXP, exp, 1, 14, exp(a))                                                    \
    X(EXP2, exp2, 1, 14, exp2(a))                                                 \
    X(EXPM1, expm1, 1, 20, expm1(a))                                              \
    X(SIGMOID, sigmoid, 1, 28, (double)(1 / (1 + expl(-a))))                      \
    X(LOG, log, 1, 22, log(a))                                                    \
    X(LOG2, log2, 1, 22, log2(a))                                                 \
    X(LOG10, log10, 1, 24, (double)log10l(a))                                     \
    X(LOG1P, log1p, 1, 30, log1p(a))                                              \
    X(POW, pow, 2, 100, pow(a, b))                                                \
    X(SQRT, sqrt, 1, 16, sqrt(a))                                                 \
    X(RSQRT, rsqrt, 1, 28, 1 / sqrt(a))                                           \
    X(HYPOT, hypot, 2, 30, hypot(a, b))                                           \
    X(SIN, sin, 1, 100, sin(a))                                                   \
    X(COS, cos, 1, 100, cos(a))                                                   \
    X(ATAN, atan, 1, 30, atan(a))                                                 \
    X(ATAN2, atan2, 2, 40, atan2(a, b))                                           \
    X(TANH, tanh, 1, 36, tanh(a))                                                 \
    X(ERF, erf, 1, 36, erf(a))                                                    \
    X(ERFC, erfc, 1, 60, (double)erfcl(a))                                        \
    X(FABS, fabs, 1, 1, fabs(a))                                                  \
    X(FLOOR, floor, 1, 2, floor(a))                                               \
    X(CEIL, ceil, 1, 2, ceil(a))                                                  \
    X(TRUNC, trunc, 1, 2, trunc(a))                                               \
    X(RINT, rint, 1, 2, rint(a))                                                  \
    X(ROUND, round, 1, 4, round(a))                                               \
    X(FMA, fma, 3, 1, single ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c)) \
    X(FMOD, fmod, 2, 100, fmod(a, b))                                             \
    X(FMIN, fmin, 2, 2, fmin(a, b))                                               \
    X(FMAX, fmax, 2, 2, fmax(a, b))                                               \
    X(COPYSIGN, copysign, 2, 1, copysign(a, b))

typedef enum {
    // Leaves.
    OP_CONST,
    OP_PARAM,
    OP_SIZE,     // of a dim, as passed or derived at the call
    OP_STRIDE,   // of a strided tensor, along the dim numbered `slot`
    OP_INDEX,    // the position along a dim
    OP_VARIABLE, // stands for a value that its owner supplies, such as a fold's state

    // Structure.
    OP_LOAD, // (a position per dim of the tensor); a bool tensor gives u8
    // A planner's load: (the positions where it begins, an i32 of elements past there). It gives
    // 32 bits if the elements have fewer.
    OP_GATHER,
    OP_BOUND,  // (position, size, channels per pixel): where a boundary maps the position
    OP_INSIDE, // (position, size): 0 <= position < size
    OP_TAP,    // (a position per dim that its stage varies on, by id): see ir/stage.h
    OP_FOLD,   // (the values of one element)
    OP_RANK,   // (a FOLD_SORT, a rank): one of its elements; `slot` holds RankFlags
    OP_LOOP,   // (count, variables..., their first values..., their next values...)
    OP_PICK,   // (loop): the last value of the variable numbered `slot`

    // Arithmetic. Operands have one type, but for a select's condition.
    OP_CAST,
    OP_BITCAST,
    OP_SELECT,
    OP_NEG,
    OP_NOT, // bitwise, and so logical on bool; as are AND, OR and XOR
    OP_ABS, // of an integer
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_MOD,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHL,
    OP_SHR,
    OP_MIN, // passes NaN on, as does MAX
    OP_MAX,
    OP_PAIR,     // the u32 whose halves are two u32 of 16 bits, the lower first
    OP_PAIR_MIN, // of each half of two u32, as is PAIR_MAX
    OP_PAIR_MAX,
    OP_MULADD,   // a * b + c, fused where the arch can
    OP_QUOTIENT, // (a, b, 1 / b or NaN): a / b, exactly
    OP_EQ,
    OP_NE,
    OP_LT,
    OP_LE,
#define X(op, ...) OP_##op,
    MATH_FUNCTIONS(X)
#undef X
        OP_COUNT,
    OP_FIRST_MATH = OP_LE + 1
} Op;

typedef enum {
    BOUNDARY_NONE,
    // Under these three a load outside is safe and gives any value, so something must discard it.
    BOUNDARY_SKIP,
    BOUNDARY_CONSTANT,
    BOUNDARY_INTERIOR,
    // These map every position to one inside. A load from an empty dim is safe all the same.
    BOUNDARY_CLAMP,
    BOUNDARY_MIRROR,
    BOUNDARY_SYMMETRIC,
    BOUNDARY_WRAP,
    BOUNDARY_COUNT
} Boundary;

typedef struct {
    const char *name;
    const char *symbol; // C's operator, if it has one
    int arity;
    int cost;
} OpInfo;

const OpInfo *op_info(Op op);
bool op_is_arithmetic(Op op);
bool op_is_comparison(Op op);
bool op_is_approximate(Op op); // its last bits may differ between targets

// The value of an arithmetic op. `operand` is the type of its last operand.
Value op_compute(Op op, Type result, Type operand, const Value *operands);

const char *boundary_name(Boundary mode);
bool boundary_maps(Boundary mode);
// Where a read lands. A mode that does not map leaves it where it is.
int64_t boundary_position(Boundary mode, int64_t position, int64_t size);

#endif
