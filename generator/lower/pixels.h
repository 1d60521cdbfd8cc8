// Interleaved images: a row of pixels as one run of elements, so that vectors are full whatever
// the number of channels.
#ifndef FOLDC_LOWER_PIXELS_H
#define FOLDC_LOWER_PIXELS_H

#include "ir/stage.h"

// The rows and columns of an image.
typedef struct {
    const Dim *row; // may be null
    const Dim *column;
    const Dim *channel; // a dim inside the columns, which is merged with them; may be null
} Plane;

// Whether the roots meet the channels only as the last dim of dense tensors that have the columns
// before it, and windows along the columns have a stride of 1.
bool pixels_can_merge(const Kernel *kernel, Nodes roots, Plane plane);

// The same values, with the columns' index counting elements and not pixels. That index is
// negative only if the columns `have_halo`.
Nodes pixels_merge(Graph *g, Nodes roots, Plane plane, bool have_halo);

#endif
