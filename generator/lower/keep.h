// Keep or recompute: the one rule for a value that is needed more than once, whether by the taps on
// a stage or by the passes over a window.
#ifndef FOLDC_LOWER_KEEP_H
#define FOLDC_LOWER_KEEP_H

#include "lower/passes.h"

// In additions: what it costs to put a value wherever the target would keep it, and to get it back.
typedef struct {
    int store, load;
} KeepCosts;

// Whether to compute a value once and keep it, if it is needed so many times.
bool keep_pays(KeepCosts costs, int cost, long double uses);

typedef struct {
    Node *value;
    int pass; // the first that computes it
} KeptValue;
typedef LIST(KeptValue) KeptValues;

// The largest values of each element that a later pass would compute again, and that pay to keep.
// `held` are loads that would otherwise stay in registers, and may be empty: a value also pays if
// it is smaller than those that it is made from.
KeptValues keep_between_passes(Graph *g, const Passes *passes, KeepCosts costs, Nodes held);

#endif
