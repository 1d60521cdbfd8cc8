// Specs of several nests: wild ones, and the everyday ones that are fused.
#include "batch.h"

static const Batch ranged[] = {{"native-threads", 0, 25}, {"scalar", 100, 15},
                               {"avx512", 200, 10},       {"neon", 300, 6},
                               {"sm_90", 410, 5},         {"native-sanitized", 500, 5}};

START_TEST(ranged_specs_agree_with_the_reference) {
    batch_assert(ranged[_i], "ranged");
}

static const Batch staged[] = {{"native-threads", 0, 16},   {"generic", 100, 8},
                               {"avx512", 200, 8},          {"native-retuned", 300, 8},
                               {"native-clang-O2", 400, 3}, {"sm_90", 500, 6},
                               {"gfx942", 600, 5}};

START_TEST(staged_specs_agree_with_the_reference) {
    batch_assert(staged[_i], "staged");
}

void add_tests(TCase *tests) {
    add_table_test(tests, ranged_specs_agree_with_the_reference, ranged);
    add_table_test(tests, staged_specs_agree_with_the_reference, staged);
}
