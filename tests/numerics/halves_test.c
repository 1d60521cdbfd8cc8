// Every minifloat is read exactly, and every wider type is rounded to them just once.
#include "numerics/casts.h"

// For fp8, one wide integer stands for the others, which the halves try.
static CastForm form_of(Type from, Type to) {
    if (type_is_fp8(from)) return to == TYPE_F32 ? AS_CAST : NOT_TRIED;
    if (type_is_fp8(to)) return from >= TYPE_F32 || from == TYPE_I64 ? AS_CAST : NOT_TRIED;
    if (type_is_half(from)) return to == TYPE_F32 ? AS_CAST : to == TYPE_F64 ? AS_BITS : NOT_TRIED;
    return type_is_half(to) && type_size(from) >= 4 ? AS_CAST : NOT_TRIED;
}

START_TEST(minifloats_convert_exactly) {
    assert_casts(cpu_archs[_i], form_of);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, minifloats_convert_exactly, cpu_archs);
}
