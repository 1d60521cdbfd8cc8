// What PTX's arithmetic computes, from the bits of its operands. An approximation is given the C
// library's value, which is closer than a card's.
#include "ptx/ptx.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef unsigned __int128 Wide;

static uint64_t low_bits(uint64_t bits, int count) {
    return count >= 64 ? bits : bits & ((UINT64_C(1) << count) - 1);
}

static int width_of(Type type) {
    return type == TYPE_BOOL ? 1 : 8 * type_size(type);
}

// With its sign, if the type has one.
static __int128 integer(uint64_t bits, Type type) {
    int unused = 64 - width_of(type);
    if (type_is_signed(type)) return (int64_t)(bits << unused) >> unused;
    return low_bits(bits, width_of(type));
}

static double flushed(const Instruction *in, double value, Type type) {
    return HAS(in, ftz) && type == TYPE_F32 && fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

static double real(const Instruction *in, uint64_t bits, Type type) {
    return flushed(in, value_from_bits(low_bits(bits, width_of(type)), type).f, type);
}

static uint64_t real_bits(const Instruction *in, double value) {
    if (HAS(in, sat)) value = value > 0 ? fmin(value, 1) : 0;
    Value rounded = value_convert((Value){.f = flushed(in, value, in->type)}, TYPE_F64, in->type);
    return value_to_bits(rounded, in->type);
}

// Sums and products are of this form too, so that the one function has every rounding.
static double fused(const Instruction *in, double a, double b, double c) {
    int mode = HAS(in, rz)   ? FE_TOWARDZERO
               : HAS(in, rm) ? FE_DOWNWARD
               : HAS(in, rp) ? FE_UPWARD
                             : 0;
    volatile double first = a, result; // so that the work stays between the changes of mode
    if (mode) fesetround(mode);
    result = in->type == TYPE_F64 ? fma(first, b, c) : fmaf((float)first, (float)b, (float)c);
    if (mode) fesetround(FE_TONEAREST);
    return result;
}

static double real_result(const Instruction *in, double a, double b, double c) {
    bool passes_nan = HAS(in, NaN) && isunordered(a, b);
    switch (in->opcode) {
    case PTX_ABS: return fabs(a);
    case PTX_NEG: return -a;
    case PTX_ADD: return fused(in, a, 1, b);
    case PTX_SUB: return fused(in, b, -1, a);
    case PTX_MUL: return fused(in, a, b, copysign(0, a) * copysign(1, b));
    case PTX_FMA:
    case PTX_MAD: return fused(in, a, b, c);
    case PTX_DIV: return a / b;
    case PTX_RCP: return 1 / a;
    case PTX_SQRT: return sqrt(a);
    case PTX_RSQRT: return 1 / sqrt(a);
    case PTX_EX2: return exp2(a);
    case PTX_LG2: return log2(a);
    case PTX_SIN: return sin(a);
    case PTX_COS: return cos(a);
    case PTX_MAX: return passes_nan ? NAN : fmax(a, b);
    case PTX_MIN: return passes_nan ? NAN : fmin(a, b);
    case PTX_COPYSIGN: return copysign(b, a);
    default: abort();
    }
}

static uint64_t converted(const Instruction *in, uint64_t bits) {
    if (type_is_float(in->from)) {
        double x = real(in, bits, in->from);
        x = HAS(in, rni)   ? rint(x)
            : HAS(in, rzi) ? trunc(x)
            : HAS(in, rmi) ? floor(x)
            : HAS(in, rpi) ? ceil(x)
                           : x;
        if (type_is_float(in->type)) return real_bits(in, x);
        // A card gives NaN as 0 only from f32, and only in up to 32 bits.
        if (isnan(x) && (in->from == TYPE_F64 || type_size(in->type) == 8))
            return UINT64_C(1) << (width_of(in->type) - 1);
        return value_convert((Value){.f = x}, TYPE_F64, in->type).u;
    }
    __int128 x = integer(bits, in->from);
    if (type_is_float(in->type))
        return value_to_bits(value_convert((Value){.u = (uint64_t)x}, in->from, in->type),
                             in->type);
    if (HAS(in, sat))
        x = MIN(MAX(x, integer(type_lowest(in->type).u, in->type)),
                integer(type_highest(in->type).u, in->type));
    return (uint64_t)integer((uint64_t)x, in->type);
}

static bool compares(const Instruction *in, uint64_t a, uint64_t b) {
    bool is_real = type_is_float(in->type);
    long double x = is_real ? real(in, a, in->type) : (long double)integer(a, in->type);
    long double y = is_real ? real(in, b, in->type) : (long double)integer(b, in->type);
    return in->comparison & (x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED);
}

// Each nibble of the selector picks one of eight bytes, or that byte's sign.
static uint64_t permuted(uint64_t bytes, uint64_t selector) {
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xFF;
        result |= (selector & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
    }
    return result;
}

static uint64_t reversed(uint64_t bits, int width) {
    uint64_t result = 0;
    for (int i = 0; i < width; i++) result = result << 1 | (bits >> i & 1);
    return result;
}

// Of four bytes, or two halves, with as many bytes.
static uint64_t dot_product(const Instruction *in, const uint64_t *bits) {
    int size = in->opcode == PTX_DP2A ? 2 : 1;
    uint64_t sum = bits[2], others = bits[1] >> (HAS(in, hi) ? 16 : 0);
    for (int i = 0; i < 4 / size; i++)
        sum += (uint64_t)(integer(bits[0] >> 8 * size * i,
                                  type_integer(size, type_is_signed(in->type))) *
                          integer(others >> 8 * i, type_integer(1, type_is_signed(in->from))));
    return sum;
}

static uint64_t with_carry(const Instruction *in, uint64_t a, uint64_t b, uint64_t *carry) {
    int width = width_of(in->type);
    bool subtracts = in->opcode == PTX_SUB || in->opcode == PTX_SUBC;
    bool chains = in->opcode == PTX_ADDC || in->opcode == PTX_SUBC || in->opcode == PTX_MADC;
    Wide other = (Wide)low_bits(b, width) + (chains ? *carry : 0);
    Wide sum = low_bits(a, width) + (subtracts ? -other : other);
    if (HAS(in, cc)) *carry = (uint64_t)(sum >> width) & 1;
    return (uint64_t)sum;
}

static uint64_t integer_result(const Instruction *in, const uint64_t *bits, uint64_t *carry) {
    int width = width_of(in->type), shift = (int)MIN((uint32_t)bits[1], 64);
    __int128 a = integer(bits[0], in->type), b = integer(bits[1], in->type);
    uint64_t product = (uint64_t)((Wide)a * (Wide)b >> (HAS(in, hi) ? width : 0));
    uint64_t both = bits[1] << 32 | (uint32_t)bits[0];
    switch (in->opcode) {
    case PTX_ADD:
    case PTX_ADDC:
    case PTX_SUB:
    case PTX_SUBC: return with_carry(in, bits[0], bits[1], carry);
    case PTX_MUL: return product;
    case PTX_MAD:
    case PTX_MADC:
        return HAS(in, wide) ? product + bits[2] : with_carry(in, product, bits[2], carry);
    case PTX_DIV: return (uint64_t)(b ? a / b : -1);
    case PTX_REM: return (uint64_t)(b ? a % b : -1);
    case PTX_ABS: return (uint64_t)(a < 0 ? -a : a);
    case PTX_NEG: return (uint64_t)-a;
    case PTX_MAX: return (uint64_t)MAX(a, b);
    case PTX_MIN: return (uint64_t)MIN(a, b);
    case PTX_AND: return bits[0] & bits[1];
    case PTX_OR: return bits[0] | bits[1];
    case PTX_XOR: return bits[0] ^ bits[1];
    case PTX_NOT: return ~bits[0];
    case PTX_SHL: return (uint64_t)((Wide)a << shift);
    case PTX_SHR: return (uint64_t)(a >> shift);
    case PTX_SHF:
        shift = (int)(HAS(in, clamp) ? MIN((uint32_t)bits[2], 32) : bits[2] % 32);
        return HAS(in, l) ? both << shift >> 32 : both >> shift;
    case PTX_CLZ: return (uint64_t)(a ? __builtin_clzll((uint64_t)a) - (64 - width) : width);
    case PTX_BFIND: {
        uint64_t magnitude = (uint64_t)(a < 0 ? ~a : a);
        int highest = magnitude ? 63 - __builtin_clzll(magnitude) : -1;
        return (uint64_t)(HAS(in, shiftamt) && magnitude ? width - 1 - highest : highest);
    }
    case PTX_BREV: return reversed(bits[0], width);
    case PTX_DP2A:
    case PTX_DP4A: return dot_product(in, bits);
    case PTX_POPC: return (uint64_t)__builtin_popcountll((uint64_t)a);
    case PTX_PRMT: return permuted(both, bits[2]);
    case PTX_BFE: {
        int length = (int)MIN(bits[2] & 0xFF, 64);
        uint64_t field = low_bits((uint64_t)(a >> shift), length);
        bool is_negative = type_is_signed(in->type) && length && field >> (length - 1);
        return is_negative ? field | ~low_bits(UINT64_MAX, length) : field;
    }
    case PTX_BFI: {
        uint64_t field = low_bits(UINT64_MAX, (int)(bits[3] & 0xFF)) << (bits[2] & 63);
        return (bits[0] << (bits[2] & 63) & field) | (bits[1] & ~field);
    }
    default: abort();
    }
}

static uint64_t single_result(const Instruction *in, const uint64_t *bits, uint64_t *carry) {
    if (in->opcode == PTX_CVT) return converted(in, bits[0]);
    if (in->opcode == PTX_SETP) return compares(in, bits[0], bits[1]);
    if (in->opcode == PTX_SELP) return bits[2] & 1 ? bits[0] : bits[1];
    if (!type_is_float(in->type))
        return low_bits(integer_result(in, bits, carry), width_of(in->type) << HAS(in, wide));
    return real_bits(in, real_result(in, real(in, bits[0], in->type), real(in, bits[1], in->type),
                                     real(in, bits[2], in->type)));
}

uint64_t ptx_compute(const Instruction *in, const uint64_t *bits, uint64_t *carry) {
    if (!in->is_pair) return single_result(in, bits, carry);
    int width = type_is_fp8(in->type) ? 8 : 16, from = type_is_fp8(in->from) ? 8 : 16;
    const uint64_t upper[] = {bits[0] >> from, bits[1] >> from, bits[2] >> from, 0};
    // A conversion of two f32 takes its upper half from the first.
    bool joins = in->opcode == PTX_CVT && in->from == TYPE_F32;
    return low_bits(single_result(in, joins ? bits : upper, carry), width) << width |
           low_bits(single_result(in, joins ? bits + 1 : bits, carry), width);
}
