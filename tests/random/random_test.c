// A few random specs on each kind of target; the slow suites have many more.
#include "batch.h"

static const Batch batches[] = {{"scalar", 0, 15},   {"generic", 100, 20},        {"avx2", 200, 20},
                                {"avx512", 300, 20}, {"native-threads", 400, 15}, {"sm_90", 500, 6},
                                {"gfx942", 600, 6}};

START_TEST(random_specs_agree_with_the_reference) {
    batch_assert(batches[_i], "wild");
}

static const Batch programs[] = {{"native-threads", 0, 3}, {"scalar", 10, 3}};

START_TEST(programs_give_the_bits_of_their_calls) {
    batch_assert(programs[_i], "program");
}

void add_tests(TCase *tests) {
    add_table_test(tests, programs_give_the_bits_of_their_calls, programs);
    add_table_test(tests, random_specs_agree_with_the_reference, batches);
}
