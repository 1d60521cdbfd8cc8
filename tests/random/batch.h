// Runs of random specs, each on one rig.
#ifndef FOLDC_TESTS_BATCH_H
#define FOLDC_TESTS_BATCH_H

#include "draft.h"

typedef struct {
    const char *rig;
    int first, count; // seeds
} Batch;

typedef Case Drafter(int seed);

static inline Drafter *drafter_named(const char *name) {
    static const struct {
        const char *name;
        Drafter *drafter;
    } drafts[] = {{"wild", draft_spec},
                  {"ranged", draft_ranged_spec},
                  {"scanned", draft_scanned_spec},
                  {"plain", draft_plain_spec},
                  {"shaped", draft_shaped_spec},
                  {"staged", draft_staged_spec},
                  {"ordered", draft_ordered_spec},
                  {"program", draft_program_spec}};
    for (int i = 0; i < COUNT_OF(drafts); i++)
        if (text_equal(drafts[i].name, name)) return drafts[i].drafter;
    ck_abort_msg("there is no draft named '%s'", name);
    return NULL;
}

static inline Cases batch_cases(Batch batch, const char *draft) {
    Drafter *drafter = drafter_named(draft);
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
