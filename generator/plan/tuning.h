// The figures that a planner chooses by. plan/tuning.inc names and explains each.
#ifndef FOLDC_PLAN_TUNING_H
#define FOLDC_PLAN_TUNING_H

#include "lower/lower.h"

typedef enum {
    MACHINE_AVX512,
    MACHINE_AVX2,
    MACHINE_NEON,
    MACHINE_GENERIC,
    MACHINE_NVIDIA,
    MACHINE_AMD,
    MACHINE_COUNT
} Machine;

typedef struct {
#define FIGURE(name, values) int name;
#include "plan/tuning.inc"
#undef FIGURE
} Tuning;

extern const Tuning tunings[MACHINE_COUNT];

// The figures that lower/ is given.
StageCosts tuning_stage_costs(const Tuning *tuning);
KeepCosts tuning_pass_costs(const Tuning *tuning);

#endif
