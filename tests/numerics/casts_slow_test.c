// Each pair of types has its own way through each arch's SIMD layer.
#include "numerics/casts.h"

// An fp8 meets the other types in f32, so it needs few pairs. Those with f32 try encode and decode
// of every type.
static CastForm form_of(Type from, Type to) {
    if (from == to || (type_is_fp8(from) != type_is_fp8(to) && from != TYPE_F32 && to != TYPE_F32))
        return NOT_TRIED;
    return from == TYPE_F32 || to == TYPE_F32 ? AS_BITS : AS_CAST;
}

START_TEST(every_cast_is_as_the_language_says) {
    assert_casts(cpu_archs[_i], form_of);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_cast_is_as_the_language_says, cpu_archs);
}
