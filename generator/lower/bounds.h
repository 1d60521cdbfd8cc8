// Bounds inference: the region of each stage that a region of the outputs needs.
#ifndef FOLDC_LOWER_BOUNDS_H
#define FOLDC_LOWER_BOUNDS_H

#include "ir/stage.h"

enum { MAX_PARAM_SPAN = 1024 }; // of a window that params decide, if it is to read a stored stage

// Along one dim.
typedef struct {
    Node *first, *end;
    // For n outputs, there are at most n * scale + halo positions between those.
    long double scale, halo;
} Extent;

// One for each stage, given the outputs from `first` up to `end`. Offsets are multiplied by `unit`,
// which is 1 unless the dim has been merged with a pixel's channels.
Extent *stage_extents(Ranges *ranges, Stages stages, const Dim *dim, Node *first, Node *end,
                      Node *unit);

#endif
