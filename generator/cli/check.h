// The parts of foldc check.
#ifndef FOLDC_CLI_CHECK_H
#define FOLDC_CLI_CHECK_H

#include "cli/trial.h"

typedef struct {
    LIST(Trial) trials;
    const char *too_large; // where there are none: a call that would reach the variant, if any does
} Reach;

// For each variant, small trials that run it, with whatever the binding leaves open chosen to be
// awkward.
Reach *check_find_trials(Arena *arena, const Kernel *kernel, const Plan *plan,
                         const Binding *binding);

// Whether each user fold's join is commutative, agrees with its step, and has its init as an
// identity. Reports those that do not.
bool check_laws(const Kernel *kernel, Diag *diag);

#endif
