// Random programs give the bits of their calls run in turn, however they are fused.
#include "batch.h"

static const Batch batches[] = {
    {"native-threads", 100, 16}, {"generic-threads", 200, 4},  {"avx2", 300, 6},
    {"scalar", 400, 16},         {"native-sanitized", 500, 2}, {"sm_90", 600, 3},
    {"gfx942", 700, 2}};

START_TEST(programs_give_the_bits_of_their_calls) {
    batch_assert(batches[_i], "program");
}

void add_tests(TCase *tests) {
    add_table_test(tests, programs_give_the_bits_of_their_calls, batches);
}
