// Runs of random specs, each on one rig.
#ifndef FOLDC_TESTS_BATCH_H
#define FOLDC_TESTS_BATCH_H

#include "draft.h"

#include <errno.h>

typedef struct {
    const char *rig;
    int first, count; // seeds
} Batch;

static inline Cases batch_cases(Batch batch, bool is_plain) {
    Cases cases = {0};
    for (int seed = batch.first; seed < batch.first + batch.count; seed++) {
        PUSH(test_arena, cases, (is_plain ? draft_plain_spec : draft_spec)(seed));
        LAST(cases).remark = format("To repeat it: make random RIG=%s SEED=%d SPECS=1%s", batch.rig,
                                    seed, is_plain ? " PLAIN=1" : "");
    }
    return cases;
}

static inline void batch_assert(Batch batch, bool is_plain) {
    const Rig *rig = rig_named(batch.rig);
    if (rig_is_here(rig)) rig_assert(rig, batch_cases(batch, is_plain));
}

#endif
