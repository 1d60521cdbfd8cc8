// Specs that need forms of their own, on each kind of rig. `make random DRAFT=shaped` tries others.
#include "batch.h"

static const Batch batches[] = {{"avx2", 0, 30},
                                {"avx512", 100, 30},
                                {"generic", 200, 15},
                                {"neon", 300, 12},
                                {"native-threads", 400, 15},
                                {"native-sanitized", 500, 8},
                                {"native-retuned", 600, 15},
                                {"native-O2", 700, 6},
                                {"native-clang", 800, 12},
                                {"sm_90", 900, 8}};

START_TEST(shaped_specs_agree_with_the_reference) {
    batch_assert(batches[_i], "shaped");
}

void add_tests(TCase *tests) {
    add_table_test(tests, shaped_specs_agree_with_the_reference, batches);
}
