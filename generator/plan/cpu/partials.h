#ifndef FOLDC_PLAN_CPU_PARTIALS_H
#define FOLDC_PLAN_CPU_PARTIALS_H

#include "plan/cpu/sweep.h"

// Turns the folded stores of a reduce into plain ones.
void partials_of_rows(Variant *variant, CpuVariant *cpu, Passes *passes);
// A sweep folds in a vector, which it joins after a few rows of a strip.
void partials_of_sweep(SweepPlanner *s, int64_t strip);

#endif
