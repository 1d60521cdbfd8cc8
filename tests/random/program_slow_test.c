// Random programs give the bits of their calls run in turn, however they are fused.
#include "batch.h"

static const Batch batches[] = {
    {"native-threads", 100, 14}, {"generic-threads", 200, 4},  {"avx2", 300, 5},
    {"scalar", 400, 14},         {"native-sanitized", 500, 2}, {"sm_90", 600, 5},
    {"gfx942", 700, 4},          {"native-retuned", 800, 4}};

START_TEST(programs_give_the_bits_of_their_calls) {
    const Rig *rig = rig_named(batches[_i].rig);
    if (!rig_is_here(rig)) return;
    Verdict verdict = rig_assert(rig, batch_cases(batches[_i], "program"));
    ck_assert_msg(2 * verdict.fused >= verdict.passed, "most programs fuse nothing");
}

void add_tests(TCase *tests) {
    add_table_test(tests, programs_give_the_bits_of_their_calls, batches);
}
