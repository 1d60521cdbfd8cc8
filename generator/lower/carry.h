// The sliding window: what one step of a loop would compute from memory that earlier steps have
// read is handed on from them in a variable. The arithmetic, and so the result, is unchanged.
#ifndef FOLDC_LOWER_CARRY_H
#define FOLDC_LOWER_CARRY_H

#include "lower/loops.h"

typedef enum {
    // Only what the step before computes anyway, which takes the fewest registers for a star.
    CARRY_REPEATS,
    // Also partial results, which a step computes as soon as it has read their operands. So a
    // weighted box carries its open sums, and reads each row once.
    CARRY_PARTIALS,
} CarryMethod;

// A loop can begin in either of two ways. It sets the variables to `firsts`; or, with anything in
// them, it takes `warm_up` steps before the first that stores.
typedef struct {
    Nodes variables, firsts, nexts;
    Stores stores;
    int warm_up;
} Carry;

// For a loop along `dim` with no OP_LOOP inside; the variables also vary on `lanes`. If that would
// take more than `most` variables, nothing is carried.
Carry carry_along(Graph *g, Stores stores, const Dim *dim, DimSet lanes, CarryMethod method,
                  int most);

// Everything that a step computes.
Nodes carry_roots(Graph *g, const Carry *carry);

#endif
