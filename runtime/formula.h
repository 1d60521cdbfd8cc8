// The element types, and the straight-line code that computes a call's checks, derived sizes and
// grids, and its callees' params. Its arithmetic is the language's, so no input makes it fail.
#ifndef FOLDC_RUNTIME_FORMULA_H
#define FOLDC_RUNTIME_FORMULA_H

#include "base.h"

#include <dlpack/dlpack.h>

// DLPack has had kDLBool since 0.8, and kDLFloat8_e4m3fn and kDLFloat8_e5m2 since 1.1.
enum { DL_BOOL = 6, DL_F8E4M3 = 10, DL_F8E5M2 = 12 };

typedef struct {
    const char *name;
    int code, bits;    // as in DLPack
    int fraction_bits; // 0 for an integer
    int largest;       // the bits at which an fp8 saturates; else 0
} Scalar;

// Null if there is none of that name.
const Scalar *rt_scalar(const char *name);
void rt_store(void *member, const Scalar *type, uint64_t bits);

// Each row: the opcode, its name in a manifest, its arity, and its value for integers, before it
// wraps. Those up to SELECT only move bits, and so serve floating values too.
#define OPERATIONS(X)                                         \
    X(BITCAST, bitcast, 1, a)                                 \
    X(SELECT, select, 3, a ? b : c)                           \
    X(CAST, cast, 1, type->code == DL_BOOL ? a != 0 : a)      \
    X(NEG, neg, 1, -a)                                        \
    X(NOT, not, 1, type->code == DL_BOOL ? !a : ~a)           \
    X(ABS, abs, 1, is_less(type, a, 0) ? -a : a)              \
    X(ADD, add, 2, a + b)                                     \
    X(SUB, sub, 2, a - b)                                     \
    X(MUL, mul, 2, (a * b))                                   \
    X(DIV, div, 2, divide(type, a, b))                        \
    X(MOD, mod, 2, b ? a - divide(type, a, b) * b : 0)        \
    X(AND, and, 2, (a & b))                                   \
    X(OR, or, 2, a | b)                                       \
    X(XOR, xor, 2, a ^ b)                                     \
    X(SHL, shl, 2, a << (b & (type->bits - 1)))               \
    X(SHR, shr, 2, shift_right(type, a, b &(type->bits - 1))) \
    X(MIN, min, 2, is_less(type, a, b) ? a : b)               \
    X(MAX, max, 2, is_less(type, a, b) ? b : a)               \
    X(EQ, eq, 2, a == b)                                      \
    X(NE, ne, 2, a != b)                                      \
    X(LT, lt, 2, is_less(steps[operands[0]].type, a, b))      \
    X(LE, le, 2, !is_less(steps[operands[0]].type, b, a))     \
    X(INSIDE, inside, 2, (int64_t)a >= 0 && (int64_t)a < (int64_t)b)

// A function of the C library's.
typedef struct {
    void (*function)(void);
    int arity;
    bool is_long; // it is the one for long doubles
} Math;

typedef enum {
    DO_CONST,
    DO_LOAD, // these two read the packet at the offset operands[0]
    DO_SIZE,
#define X(opcode, ...) DO_##opcode,
    OPERATIONS(X)
#undef X
        DO_MATH,
} Opcode;

typedef struct {
    Opcode opcode;
    const Scalar *type;
    int operands[3];
    union {
        uint64_t constant;
        Math math;
    };
} Step;

// Returns the operation's arity, or 0 if there is none of that name.
int rt_opcode(const char *name, Opcode *opcode);
// Gives each step's bits, extended to 64.
void rt_evaluate(const Step *steps, int count, const char *packet, uint64_t *values);

// real.c

// The bits of the floating value that is nearest, and of two the even one. An fp8 saturates.
uint64_t rt_round(double real, const Scalar *type);
double rt_widen(uint64_t bits, const Scalar *type);
// 0 unless it is a math function of the language that the C library has.
int rt_math_arity(const char *name);
int rt_math_find(const char *name, const Scalar *type, Math *math);
// The value of a step whose result or operands are floating.
uint64_t rt_compute_real(const Step *steps, const Step *step, const uint64_t *values);

#endif
