// Every f16 and bf16 value is read exactly, and every wider type is rounded to them just once.
#include "numerics/casts.h"

static bool has_a_half(Type from, Type to) {
    return type_is_half(from) ? to == TYPE_F32 || to == TYPE_F64
                              : type_is_half(to) && type_size(from) >= 4;
}

START_TEST(halves_convert_exactly) {
    assert_casts(cpu_archs[_i], has_a_half);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, halves_convert_exactly, cpu_archs);
}
