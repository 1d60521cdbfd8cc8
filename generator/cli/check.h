// The parts of foldc check.
#ifndef FOLDC_CLI_CHECK_H
#define FOLDC_CLI_CHECK_H

#include "cli/trial.h"

typedef struct {
    LIST(Trial) trials;
    const char *too_large; // where there are none: a call that would reach the variant, if any does
} Reach;

// For each variant, small trials that run it, with whatever the binding leaves open chosen to be
// awkward. None does more work than 2 to the power of `log2_work`, unless that is CHECK_LOG2_WORK.
enum { CHECK_LOG2_WORK = 27 };
Reach *check_find_trials(Arena *arena, const Kernel *kernel, const Plan *plan,
                         const Binding *binding, int log2_work);

// Whether each user fold's join is commutative, agrees with its step, and has its init as an
// identity. Reports those that do not.
bool check_laws(const Kernel *kernel, Diag *diag);

#endif
