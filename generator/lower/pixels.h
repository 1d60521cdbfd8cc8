// Interleaved images: a row of pixels as one run of elements, so that vectors are full whatever
// the number of channels.
#ifndef FOLDC_LOWER_PIXELS_H
#define FOLDC_LOWER_PIXELS_H

#include "lower/stages.h"

// Whether the roots meet the cell's dim only as the last of dense tensors that have the column's
// dim before it, and windows along that have a stride of 1.
bool pixels_can_merge(const Kernel *kernel, Nodes roots, Plane plane);

// The same values, with the index of the column's dim counting elements and not cells. It may lie
// up to so many cells `before` the row.
Nodes pixels_merge(Graph *g, Nodes roots, Plane plane, int64_t before);

#endif
