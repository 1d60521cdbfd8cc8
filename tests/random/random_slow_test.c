// Random specs on every rig. `make random RIG=avx2 SEED=5000 SPECS=300` tries others.
#include "batch.h"

#include <stdlib.h>

enum { BATCH = 25 };

static const Batch batches[] = {{"scalar", 1000, 20},
                                {"generic", 1100, 20},
                                {"avx2", 1200, 20},
                                {"avx512", 1300, 20},
                                {"neon", 1400, 16},
                                {"sm_90", 1500, 16},
                                {"gfx942", 1600, 16},
                                {"generic-threads", 1700, 16},
                                {"native-threads", 1800, 16},
                                {"native-sanitized", 1900, 12},
                                {"generic-sanitized", 2000, 12},
                                {"sm_90-sanitized", 2100, 10},
                                {"native-clang", 2200, 16},
                                {"native-clang-O2", 2310, 10},
                                {"native-O2", 2400, 10},
                                {"generic-O2", 2500, 10},
                                {"native-last", 2600, 16},
                                {"sm_90-last", 2700, 16},
                                {"native-retuned", 2800, 16},
                                {"sm_90-retuned", 2900, 16}};

START_TEST(random_specs_agree_with_the_reference) {
    batch_assert(batches[_i], "wild");
}

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

START_TEST(chosen_specs_agree_with_the_reference) {
    Batch batch = {getenv("FOLDC_RIG"), setting("FOLDC_SEED", 0) + _i * BATCH,
                   MIN(BATCH, setting("FOLDC_SPECS", BATCH) - _i * BATCH)};
    Verdict v = rig_run(rig_named(batch.rig), batch_cases(batch, getenv("FOLDC_DRAFT")));
    printf("%s: %d of %d from seed %d pass, in %d calls, with %.0f%% of their values judged\n",
           batch.rig, v.passed, batch.count, batch.first, v.calls,
           100 - 100 * (double)v.unjudged / (double)MAX(v.elements, 1));
    if (v.fused) printf("%s: %d of them fuse calls\n", batch.rig, v.fused);
    fflush(stdout);
    ck_assert_int_eq(v.passed, batch.count);
}

void add_tests(TCase *tests) {
    if (getenv("FOLDC_RIG"))
        tcase_add_loop_test(tests, chosen_specs_agree_with_the_reference, 0,
                            (setting("FOLDC_SPECS", BATCH) + BATCH - 1) / BATCH);
    else
        add_table_test(tests, random_specs_agree_with_the_reference, batches);
}
