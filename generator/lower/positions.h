// A spec's own arithmetic on positions, brought into the forms that taps and windows have, so that
// its loads have an interior and a stride too.
#ifndef FOLDC_LOWER_POSITIONS_H
#define FOLDC_LOWER_POSITIONS_H

#include "ir/range.h"

// In the result, an index plus an offset is exact arithmetic; one that is wrapped or clamped to its
// dim is under that boundary; and a quotient or remainder is gone if its terms decide it.
Nodes positions_simplify(Ranges *ranges, Nodes roots);

// The least k for which `k * i + r` in place of the dim's index would decide all of its quotients,
// remainders and masks by constants; or 0 if that is more than `most`.
int64_t positions_period(Ranges *ranges, Nodes roots, const Dim *dim, int64_t most);

#endif
