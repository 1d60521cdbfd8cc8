// An integer as a sum of multiples of other nodes, in which its arithmetic can be regrouped.
#ifndef FOLDC_IR_AFFINE_H
#define FOLDC_IR_AFFINE_H

#include "ir/range.h"

typedef struct {
    Node *node; // an i64
    int64_t factor;
} Multiple;

// Equal to its node as an i64, whose arithmetic wraps.
typedef struct {
    LIST(Multiple) terms;
    int64_t constant;
} Affine;

Affine affine_of(Ranges *ranges, Node *node);
void affine_add(Graph *g, Affine *sum, Multiple term);
// The terms that are indices; and the others, with the constant.
Affine affine_indices(Graph *g, Affine sum);
Affine affine_offset(Graph *g, Affine sum);
DimSet affine_dims(Affine sum);
// No partial sum lies further from 0 than this.
long double affine_reach(Ranges *ranges, Affine sum);
// The first is exact arithmetic, so its caller must know that the reach allows it.
Node *affine_exact(Graph *g, Affine sum);
Node *affine_wrapping(Graph *g, Affine sum);

#endif
