// Conversions, against the definitions of the formats.
#include "ir/type.h"
#include "support/support.h"

#include <math.h>

static const struct {
    Type type;
    int fraction_bits, bias;
    unsigned infinity;
} halves[] = {{TYPE_F16, 10, 15, 0x7C00}, {TYPE_BF16, 7, 127, 0x7F80}};

// Infinity's bits give the power of two that follows the largest number.
static double magnitude(int format, unsigned bits) {
    int width = halves[format].fraction_bits, exponent = (int)bits >> width;
    unsigned fraction = bits % (1U << width) + (exponent ? 1U << width : 0);
    return ldexp(fraction, MAX(exponent, 1) - halves[format].bias - width);
}

static uint64_t rounded(double number, Type type) {
    return value_to_bits(value_convert((Value){.f = number}, TYPE_F64, type), type);
}

START_TEST(every_half_and_every_tie_converts) {
    Type type = halves[_i].type;
    for (unsigned bits = 0; bits < halves[_i].infinity; bits++) {
        double value = magnitude(_i, bits), tie = (value + magnitude(_i, bits + 1)) / 2;
        if (value_from_bits(bits, type).f != value ||
            value_from_bits(bits | 0x8000, type).f != -value || rounded(value, type) != bits ||
            rounded(-value, type) != (bits | 0x8000) || rounded(tie, type) != bits + bits % 2 ||
            rounded(nextafter(tie, 0), type) != bits ||
            rounded(nextafter(tie, INFINITY), type) != bits + 1)
            ck_abort_msg("%s %#x", type_name(type), bits);
    }
    ck_assert(value_from_bits(halves[_i].infinity, type).f == INFINITY);
    ck_assert(isnan(value_from_bits(halves[_i].infinity + 1, type).f));
    ck_assert_uint_gt(rounded(NAN, type) & 0x7FFF, halves[_i].infinity);
}
END_TEST

static const struct {
    Type from, to;
    Value value, result;
} casts[] = {
    {TYPE_F32, TYPE_U8, {.f = 300}, {.i = 255}},
    {TYPE_F32, TYPE_U8, {.f = -1.5}, {.i = 0}},
    {TYPE_F32, TYPE_I8, {.f = -1.5}, {.i = -1}},
    {TYPE_F32, TYPE_I32, {.f = NAN}, {.i = 0}},
    {TYPE_F64, TYPE_I64, {.f = 0x1p63}, {.i = INT64_MAX}},
    {TYPE_F64, TYPE_U64, {.f = 0x1p63}, {.u = UINT64_C(1) << 63}},
    {TYPE_F32, TYPE_BOOL, {.f = NAN}, {.i = 1}},
    {TYPE_I32, TYPE_BOOL, {.i = 256}, {.i = 1}},
    {TYPE_I32, TYPE_I8, {.i = 200}, {.i = -56}},
    {TYPE_I8, TYPE_U32, {.i = -1}, {.i = UINT32_MAX}},
    {TYPE_U64, TYPE_F32, {.u = UINT64_MAX}, {.f = 0x1p64}},
    // Rounding to f64 first would make these ties, and round them down.
    {TYPE_I64, TYPE_F32, {.i = 0x4000004000000001}, {.f = 0x1.000002p62}},
    {TYPE_I64, TYPE_BF16, {.i = 0x4040000000000001}, {.f = 0x1.02p62}},
};

START_TEST(casts_are_as_the_language_says) {
    ck_assert_uint_eq(value_convert(casts[_i].value, casts[_i].from, casts[_i].to).u,
                      casts[_i].result.u);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_half_and_every_tie_converts, halves);
    add_table_test(tests, casts_are_as_the_language_says, casts);
}
