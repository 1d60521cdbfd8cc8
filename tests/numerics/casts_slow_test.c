// Each pair of types has its own way through each arch's SIMD layer.
#include "numerics/casts.h"

static bool differ(Type from, Type to) {
    return from != to;
}

START_TEST(every_cast_is_as_the_language_says) {
    assert_casts(cpu_archs[_i], differ);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_cast_is_as_the_language_says, cpu_archs);
}
