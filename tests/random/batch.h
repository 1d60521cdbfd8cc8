// Runs of random specs, each on one rig.
#ifndef FOLDC_TESTS_BATCH_H
#define FOLDC_TESTS_BATCH_H

#include "draft.h"

#include <errno.h>

typedef struct {
    const char *rig;
    int first, count; // seeds
} Batch;

static inline Cases batch_cases(Batch batch) {
    Cases cases = {0};
    for (int seed = batch.first; seed < batch.first + batch.count; seed++) {
        PUSH(test_arena, cases, draft_spec(seed));
        LAST(cases).remark =
            format("To repeat it: make random RIG=%s SEED=%d SPECS=1", batch.rig, seed);
    }
    return cases;
}

static inline void batch_assert(Batch batch) {
    const Rig *rig = rig_named(batch.rig);
    if (rig_is_here(rig)) rig_assert(rig, batch_cases(batch));
}

#endif
