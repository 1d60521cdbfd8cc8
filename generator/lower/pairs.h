// Two outputs in one register. Integers that stay within 16 bits, as most of a filter on bytes do,
// are computed in the two halves of a u32 at once.
#ifndef FOLDC_LOWER_PAIRS_H
#define FOLDC_LOWER_PAIRS_H

#include "ir/range.h"

// The roots, and after them the same `distance` further along the dim. Empty if nothing pairs.
Nodes pairs_zip(Ranges *ranges, Nodes roots, const Dim *dim, int distance);

#endif
