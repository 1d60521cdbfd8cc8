// The figures that a planner chooses by. plan/tuning.inc names and explains each.
#ifndef FOLDC_PLAN_TUNING_H
#define FOLDC_PLAN_TUNING_H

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

#endif
