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

static const Batch scanned[] = {{"native-threads", 0, 12}, {"scalar", 1100, 6}, {"sm_90", 1200, 3}};

START_TEST(scanned_specs_agree_with_the_reference) {
    batch_assert(scanned[_i], "scanned");
}

static const Batch ordered[] = {
    {"native-threads", 0, 16}, {"generic-sanitized", 100, 5}, {"avx2", 200, 8},
    {"neon", 300, 4},          {"native-clang-O2", 400, 4},   {"gfx942", 500, 4},
    {"sm_90-retuned", 201, 2}};

START_TEST(ordered_specs_agree_with_the_reference) {
    batch_assert(ordered[_i], "ordered");
}

void add_tests(TCase *tests) {
    add_table_test(tests, scanned_specs_agree_with_the_reference, scanned);
    add_table_test(tests, ordered_specs_agree_with_the_reference, ordered);
    add_table_test(tests, ranged_specs_agree_with_the_reference, ranged);
    add_table_test(tests, staged_specs_agree_with_the_reference, staged);
}
