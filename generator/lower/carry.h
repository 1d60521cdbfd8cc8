// Work that a loop's steps have in common. What a step would compute from memory that an earlier
// step has read is computed by that step instead, and handed on in a variable. So a box carries its
// rows' partial sums, and reads each row once; the arithmetic, and so the result, is unchanged.
#ifndef FOLDC_LOWER_CARRY_H
#define FOLDC_LOWER_CARRY_H

#include "lower/loops.h"

typedef struct {
    Nodes variables, nexts;
    Stores stores;
    // The steps to take before the first that stores; the variables may start as anything.
    int warm_up;
} Carry;

// For a loop along `dim`, with vectors along `lane` and no OP_LOOP inside. If that would take more
// than `most` variables, nothing is carried.
Carry carry_along(Graph *g, Stores stores, const Dim *dim, const Dim *lane, int most);

// Everything that a step computes.
Nodes carry_roots(Graph *g, const Carry *carry);

#endif
