// Conversions, against the definitions of the formats.
#include "ir/type.h"
#include "support/minifloats.h"
#include "support/support.h"

#include <math.h>

static uint64_t rounded(double number, Type type) {
    return value_to_bits(value_convert((Value){.f = number}, TYPE_F64, type), type);
}

START_TEST(every_minifloat_is_read) {
    Type type = (Type)_i;
    for (unsigned bits = 0; bits < 2 * minifloats[type].sign; bits++) {
        Value got = value_from_bits(bits, type), wanted = {.f = minifloat_read(type, bits)};
        if (isnan(wanted.f) ? !isnan(got.f) : got.u != wanted.u || value_to_bits(got, type) != bits)
            ck_abort_msg("%s %#x", type_name(type), bits);
    }
}
END_TEST

START_TEST(every_minifloat_and_every_tie_is_rounded) {
    Type type = (Type)_i;
    unsigned sign = minifloats[type].sign, too_large = minifloat_stored(type, sign);
    for (unsigned bits = 0; bits <= minifloats[type].largest; bits++) {
        double value = minifloat_size(type, bits), tie = minifloat_tie(type, bits);
        if (rounded(value, type) != bits || rounded(-value, type) != (bits | sign) ||
            rounded(tie, type) != minifloat_stored(type, bits + bits % 2) ||
            rounded(nextafter(tie, 0), type) != bits ||
            rounded(nextafter(tie, INFINITY), type) != minifloat_stored(type, bits + 1))
            ck_abort_msg("%s %#x", type_name(type), bits);
    }
    ck_assert_uint_eq(rounded(1e300, type), too_large);
    ck_assert_uint_eq(rounded(-INFINITY, type), too_large | sign);
    ck_assert(isnan(minifloat_read(type, (unsigned)rounded(NAN, type))));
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
    {TYPE_I64, TYPE_F8E4M3, {.i = INT64_MIN}, {.f = -448}},
    {TYPE_U64, TYPE_F8E5M2, {.u = UINT64_MAX}, {.f = 57344}},
    {TYPE_F64, TYPE_F8E4M3, {.f = 0x1.1p-10}, {.f = 0x1p-9}},
    {TYPE_F64, TYPE_F8E5M2, {.f = 0x1.1p-17}, {.f = 0x1p-16}},
};

START_TEST(casts_are_as_the_language_says) {
    ck_assert_uint_eq(value_convert(casts[_i].value, casts[_i].from, casts[_i].to).u,
                      casts[_i].result.u);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_minifloat_is_read, TYPE_F8E4M3, TYPE_BF16 + 1);
    tcase_add_loop_test(tests, every_minifloat_and_every_tie_is_rounded, TYPE_F8E4M3,
                        TYPE_BF16 + 1);
    add_table_test(tests, casts_are_as_the_language_says, casts);
}
