#include "ir/type.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name, *c_name;
    int size;
    int digits, least_exponent; // of a floating type, as in <float.h>
} types[TYPE_COUNT] = {
    [TYPE_BOOL] = {"bool", "uint8_t", 1, 0, 0},     [TYPE_I8] = {"i8", "int8_t", 1, 0, 0},
    [TYPE_U8] = {"u8", "uint8_t", 1, 0, 0},         [TYPE_I16] = {"i16", "int16_t", 2, 0, 0},
    [TYPE_U16] = {"u16", "uint16_t", 2, 0, 0},      [TYPE_I32] = {"i32", "int32_t", 4, 0, 0},
    [TYPE_U32] = {"u32", "uint32_t", 4, 0, 0},      [TYPE_I64] = {"i64", "int64_t", 8, 0, 0},
    [TYPE_U64] = {"u64", "uint64_t", 8, 0, 0},      [TYPE_F16] = {"f16", "uint16_t", 2, 11, -13},
    [TYPE_BF16] = {"bf16", "uint16_t", 2, 8, -125}, [TYPE_F32] = {"f32", "float", 4, 24, -125},
    [TYPE_F64] = {"f64", "double", 8, 53, -1021},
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
    return type >= TYPE_F16;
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
    if (type == TYPE_F64 || !isfinite(exact)) return (double)exact;
    if (type == TYPE_F32) return (float)exact;
    int exponent = 0, least = types[type].least_exponent;
    frexpl(exact, &exponent);
    int unit = (exponent > least ? exponent : least) - types[type].digits;
    double rounded = (double)ldexpl(rintl(ldexpl(exact, -unit)), unit);
    return fabs(rounded) >= ldexp(1, 3 - least) ? copysign(INFINITY, rounded) : rounded;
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

// Scaling by 2^-112 lines an f16's exponent field up with an f32's, subnormals included.
static uint64_t f16_bits(double value) {
    uint32_t sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value)) return sign | (isnan(value) ? 0x7E00 : 0x7C00);
    return sign | (Single){.f = (float)(fabs(value) * 0x1p-112)}.u >> 13;
}

static double f16_value(uint32_t bits) {
    double magnitude = (Single){.u = (bits & 0x7FFF) << 13}.f * 0x1p112;
    if (magnitude >= 0x1p16) magnitude = magnitude == 0x1p16 ? INFINITY : NAN;
    return bits & 0x8000 ? -magnitude : magnitude;
}

uint64_t value_to_bits(Value value, Type type) {
    switch (type) {
    case TYPE_F16: return f16_bits(value.f);
    case TYPE_BF16: return (Single){.f = (float)value.f}.u >> 16;
    case TYPE_F32: return (Single){.f = (float)value.f}.u;
    default: return wrap(value.u, type_integer(type_size(type), false)).u;
    }
}

Value value_from_bits(uint64_t bits, Type type) {
    switch (type) {
    case TYPE_BOOL: return (Value){.i = (uint8_t)bits != 0};
    case TYPE_F16: return (Value){.f = f16_value((uint32_t)bits)};
    case TYPE_BF16: return (Value){.f = (Single){.u = (uint32_t)bits << 16}.f};
    case TYPE_F32: return (Value){.f = (Single){.u = (uint32_t)bits}.f};
    default: return wrap(bits, type);
    }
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
