// Moves integer arithmetic into narrower types where the ranges allow, so a vector has more lanes.
#ifndef FOLDC_IR_NARROW_H
#define FOLDC_IR_NARROW_H

#include "ir/range.h"

// Equal roots, in which what varies on `dims` is computed in `bytes` wherever it can be.
Nodes narrow_to(Ranges *ranges, Nodes roots, DimSet dims, int bytes);

// Narrows the roots as far as all of them go. Returns the widest value that is left.
int narrow_best(Ranges *ranges, Nodes *roots, DimSet dims);

#endif
