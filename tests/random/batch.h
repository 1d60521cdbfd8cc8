// Runs of random specs, each on one rig.
#ifndef FOLDC_TESTS_BATCH_H
#define FOLDC_TESTS_BATCH_H

#include "draft.h"

#include <errno.h>

typedef struct {
    const char *rig;
    int first, count; // seeds
} Batch;

// `draft` is "wild", "ranged", "scanned", "plain", "shaped", "staged", "ordered" or "program".
static inline Cases batch_cases(Batch batch, const char *draft) {
    Case (*drafter)(int) = text_equal(draft, "plain")     ? draft_plain_spec
                           : text_equal(draft, "shaped")  ? draft_shaped_spec
                           : text_equal(draft, "staged")  ? draft_staged_spec
                           : text_equal(draft, "ordered") ? draft_ordered_spec
                           : text_equal(draft, "program") ? draft_program_spec
                           : text_equal(draft, "scanned") ? draft_scanned_spec
                           : text_equal(draft, "ranged")  ? draft_ranged_spec
                                                          : draft_spec;
    Cases cases = {0};
    for (int seed = batch.first; seed < batch.first + batch.count; seed++) {
        PUSH(test_arena, cases, drafter(seed));
        LAST(cases).remark = format("To repeat it: make random RIG=%s SEED=%d SPECS=1 DRAFT=%s",
                                    batch.rig, seed, draft);
    }
    return cases;
}

static inline void batch_assert(Batch batch, const char *draft) {
    const Rig *rig = rig_named(batch.rig);
    if (rig_is_here(rig)) rig_assert(rig, batch_cases(batch, draft));
}

#endif
