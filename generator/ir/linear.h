// Positions that move evenly with a loop, which is what makes a load contiguous or strided.
#ifndef FOLDC_IR_LINEAR_H
#define FOLDC_IR_LINEAR_H

#include "ir/range.h"

// How much the node grows with each step along the dim; null unless that is the same at every step.
Node *linear_slope(Graph *g, Node *node, const Dim *dim);
// The same of a load's offset in its tensor, with boundaries ignored.
Node *linear_stride(Graph *g, const Node *load, const Dim *dim);
// The node at position 0 of the dim.
Node *linear_origin(Graph *g, Node *node, const Dim *dim);

// Marks the spec's own i64 arithmetic on positions as exact where it cannot overflow.
Nodes linear_recognise(Ranges *ranges, Nodes roots);

#endif
