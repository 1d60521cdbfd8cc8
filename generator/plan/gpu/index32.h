// Positions in 32 bits. A GPU takes two to four instructions for each operation on 64, which in a
// stencil or pool would outweigh the arithmetic on the data.
#ifndef FOLDC_PLAN_GPU_INDEX32_H
#define FOLDC_PLAN_GPU_INDEX32_H

#include "plan/gpu/step.h"

// The condition under which every dense tensor has from 1 to 2^31 - 1 elements, and the dims and
// params that place windows and taps leave room for their arithmetic.
Node *index32_condition(const Kernel *kernel);
// Tells the ranges what they cannot read from that condition.
void index32_restrict(const Kernel *kernel, Ranges *ranges);

typedef struct {
    Ranges *ranges;
    const NodeMap *inside; // positions that are known to be inside, and of what size; may be null
    Node *when;            // what else has been assumed
    bool has_huge_tensors; // so that only positions are cut, and not offsets
} Index32;

// Equal expressions. Only the ends of a computation are cut to 32 bits: compilers then drop the
// upper halves of the sums and products before them.
Node *index32_node(Index32 *index32, Node *node);
void index32_step(Index32 *index32, Step *step);

#endif
