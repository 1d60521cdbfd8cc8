#include "ir/type.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *name, *c_name;
    int size;
    // Of a minifloat. The first two are as in <float.h>.
    int digits, least_exponent;
    double largest;
    unsigned nan; // its bits
} types[TYPE_COUNT] = {
    [TYPE_BOOL] = {"bool", "uint8_t", .size = 1},
    [TYPE_I8] = {"i8", "int8_t", .size = 1},
    [TYPE_U8] = {"u8", "uint8_t", .size = 1},
    [TYPE_I16] = {"i16", "int16_t", .size = 2},
    [TYPE_U16] = {"u16", "uint16_t", .size = 2},
    [TYPE_I32] = {"i32", "int32_t", .size = 4},
    [TYPE_U32] = {"u32", "uint32_t", .size = 4},
    [TYPE_I64] = {"i64", "int64_t", .size = 8},
    [TYPE_U64] = {"u64", "uint64_t", .size = 8},
    [TYPE_F8E4M3] = {"f8e4m3", "uint8_t", 1, 4, -5, 448, 0x7F},
    [TYPE_F8E5M2] = {"f8e5m2", "uint8_t", 1, 3, -13, 57344, 0x7F},
    [TYPE_F16] = {"f16", "uint16_t", 2, 11, -13, 65504, 0x7E00},
    [TYPE_BF16] = {"bf16", "uint16_t", 2, 8, -125, 0x1.FEp127, 0x7FC0},
    [TYPE_F32] = {"f32", "float", .size = 4},
    [TYPE_F64] = {"f64", "double", .size = 8},
};

const char *type_name(Type type) {
    return types[type].name;
}
const char *type_c_name(Type type) {
    return types[type].c_name;
}
int type_size(Type type) {
    return types[type].size;
}
bool type_is_float(Type type) {
    return type >= TYPE_F8E4M3;
}
bool type_is_minifloat(Type type) {
    return type_is_float(type) && type < TYPE_F32;
}
bool type_is_fp8(Type type) {
    return type == TYPE_F8E4M3 || type == TYPE_F8E5M2;
}
bool type_is_half(Type type) {
    return type == TYPE_F16 || type == TYPE_BF16;
}
bool type_is_integer(Type type) {
    return type >= TYPE_I8 && type <= TYPE_U64;
}
bool type_is_signed(Type type) {
    return types[type].name[0] == 'i';
}

Type type_integer(int size, bool is_signed) {
    return (Type)(TYPE_I8 + 2 * __builtin_ctz((unsigned)size) + !is_signed);
}

Value type_highest(Type type) {
    if (type_is_float(type)) return (Value){.f = INFINITY};
    if (type == TYPE_BOOL) return (Value){.i = 1};
    return (Value){.u = UINT64_MAX >> (64 - 8 * type_size(type) + type_is_signed(type))};
}

Value type_lowest(Type type) {
    if (type_is_float(type)) return (Value){.f = -INFINITY};
    return (Value){.u = type_is_signed(type) ? ~type_highest(type).u : 0};
}

static Value wrap(uint64_t bits, Type type) {
    int unused = 64 - 8 * type_size(type);
    Value high = {.u = bits << unused};
    return type_is_signed(type) ? (Value){.i = high.i >> unused} : (Value){.u = high.u >> unused};
}

// A long double holds every integer and floating value exactly, so this rounds only once.
static double round_to(long double exact, Type type) {
    if (type_is_fp8(type) && fabsl(exact) > types[type].largest)
        return copysign(types[type].largest, (double)exact);
    if (type == TYPE_F64 || !isfinite(exact)) return (double)exact;
    if (type == TYPE_F32) return (float)exact;
    int exponent = 0, least = types[type].least_exponent;
    frexpl(exact, &exponent);
    int unit = (exponent > least ? exponent : least) - types[type].digits;
    double rounded = (double)ldexpl(rintl(ldexpl(exact, -unit)), unit);
    return fabs(rounded) > types[type].largest ? copysign(INFINITY, rounded) : rounded;
}

long double value_exact(Value value, Type type) {
    if (type_is_float(type)) return value.f;
    return type == TYPE_U64 ? (long double)value.u : (long double)value.i;
}

Value value_convert(Value value, Type from, Type to) {
    long double exact = value_exact(value, from);
    if (to == TYPE_BOOL) return (Value){.i = exact != 0};
    if (type_is_float(to)) return (Value){.f = round_to(exact, to)};
    if (!type_is_float(from)) return wrap(value.u, to);
    if (isnan(exact)) return (Value){.i = 0};
    if (exact <= value_exact(type_lowest(to), to)) return type_lowest(to);
    if (exact >= value_exact(type_highest(to), to)) return type_highest(to);
    return to == TYPE_U64 ? (Value){.u = (uint64_t)exact} : (Value){.i = (int64_t)exact};
}

typedef union {
    float f;
    uint32_t u;
} Single;

// Scaling by this lines a minifloat's exponent field up with an f32's, subnormals included.
static double scale_to_f32(Type type) {
    return ldexp(1, FLT_MIN_EXP - types[type].least_exponent);
}

static uint32_t magnitude_bits(double magnitude, Type type) {
    Single scaled = {.f = (float)(magnitude * scale_to_f32(type))};
    return scaled.u >> (FLT_MANT_DIG - types[type].digits);
}

static uint32_t sign_bit(Type type) {
    return 1U << (8 * type_size(type) - 1);
}

// Infinity follows the largest number, unless that code is NaN's.
static uint32_t minifloat_bits(double value, Type type) {
    uint32_t sign = signbit(value) ? sign_bit(type) : 0;
    if (isnan(value)) return sign | types[type].nan;
    return sign | (magnitude_bits(fmin(fabs(value), types[type].largest), type) + !isfinite(value));
}

static double minifloat_value(uint32_t bits, Type type) {
    uint32_t rest = bits & (sign_bit(type) - 1), last = magnitude_bits(types[type].largest, type);
    double magnitude = rest == last + 1 && rest != types[type].nan ? INFINITY : NAN;
    if (rest <= last)
        magnitude =
            (Single){.u = rest << (FLT_MANT_DIG - types[type].digits)}.f / scale_to_f32(type);
    return bits & sign_bit(type) ? -magnitude : magnitude;
}

uint64_t value_to_bits(Value value, Type type) {
    if (type == TYPE_BF16) return value_to_bits(value, TYPE_F32) >> 16;
    if (type_is_minifloat(type)) return minifloat_bits(value.f, type);
    if (type == TYPE_F32) return (Single){.f = (float)value.f}.u;
    return wrap(value.u, type_integer(type_size(type), false)).u;
}

Value value_from_bits(uint64_t bits, Type type) {
    if (type == TYPE_BOOL) return (Value){.i = (uint8_t)bits != 0};
    if (type == TYPE_BF16) return value_from_bits(bits << 16, TYPE_F32);
    if (type_is_minifloat(type)) return (Value){.f = minifloat_value((uint32_t)bits, type)};
    return type == TYPE_F32 ? (Value){.f = (Single){.u = (uint32_t)bits}.f} : wrap(bits, type);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "an element is the low bytes of its bits");

Value value_load(const void *elements, int64_t index, Type type) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)elements + index * type_size(type), (size_t)type_size(type));
    return value_from_bits(bits, type);
}

void value_store(void *elements, int64_t index, Type type, Value value) {
    uint64_t bits = value_to_bits(value, type);
    memcpy((char *)elements + index * type_size(type), &bits, (size_t)type_size(type));
}
