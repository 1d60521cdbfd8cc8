// Everyday specs, compiled as a user would: for the default archs, and optimised.
#include "batch.h"

static const Batch batches[] = {
    {"user-gcc", 0, 24}, {"user-clang", 100, 12}, {"user-neon", 200, 12}, {"generic-O2", 300, 24}};

START_TEST(plain_specs_compile_and_agree_with_the_reference) {
    batch_assert(batches[_i], "plain");
}

void add_tests(TCase *tests) {
    add_table_test(tests, plain_specs_compile_and_agree_with_the_reference, batches);
}
