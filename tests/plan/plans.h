// Plans for a CPU, from the text of a spec.
#ifndef FOLDC_TESTS_PLANS_H
#define FOLDC_TESTS_PLANS_H

#include "plan/cpu/cpu.h"
#include "support/rig.h"
#include "support/spec.h"

static char *errors;

// The spec lacks its last brace. `definitions` and `schedule` are as for -D and -S.
static inline const Plan *plan_for(const char *arch, const char *spec, const char *definitions,
                                   const char *schedule) {
    Strings defined = split_words(definitions);
    PUSH(test_arena, defined, NULL);
    Settings overrides = settings_of(split_words(schedule));
    size_t length = 0;
    Diag diag = {.stream = open_memstream(&errors, &length)};
    const Plan *plan = plan_kernel(kernel_from(format("%s}", spec), defined.at),
                                   arch_find(test_arena, arch), overrides, &diag);
    fclose(diag.stream);
    return plan;
}

static inline const Variant *only_variant(const Plan *plan) {
    ck_assert_msg(plan != NULL, "%s", errors);
    ck_assert_int_eq(plan->variants.count, 1);
    ck_assert(ir_is(plan->variants.at[0].when, true));
    return plan->variants.at;
}

#endif
