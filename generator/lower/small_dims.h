// Dims that are too short to be a loop. Once one is written out, its index is a constant in each
// copy, and so are the tables and the positions that follow from it.
#ifndef FOLDC_LOWER_SMALL_DIMS_H
#define FOLDC_LOWER_SMALL_DIMS_H

#include "lower/loops.h"

// All of these take and return the roots of stores, with no fold or tap under them.

// Each store that varies on the dim, once for each of its positions. Its size is a constant.
Nodes small_dims_write_out(Graph *g, Nodes roots, const Dim *dim);

// Puts `index(dim) * size(part) + index(part)` in place of the dim's index, and guards against the
// positions past its end that this adds.
Nodes small_dims_split(Ranges *ranges, Nodes roots, const Dim *dim, const Dim *part);

// Where a dense tensor's last positions are constants, counts them into the one before, so that the
// elements of a pixel are neighbours along one axis.
Nodes small_dims_flatten(Ranges *ranges, Nodes roots);

#endif
