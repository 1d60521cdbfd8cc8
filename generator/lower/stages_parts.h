// Shared by the two files that find stages, and by nothing else.
#ifndef FOLDC_LOWER_STAGES_PARTS_H
#define FOLDC_LOWER_STAGES_PARTS_H

#include "lower/stages.h"

enum {
    BUFFER_COST = 5,    // in additions: a store, and the loop around it
    MAX_RING = 64,      // rows
    ROW_BIAS = 1 << 24, // makes any row that a ring holds positive
};

typedef struct {
    Kernel *kernel;
    Ranges *ranges;
    Buffering most;
    Plane own; // the coordinates of buffered lines
    Lines lines;
    NodeMap by_value; // in the output's coordinates too
} Finder;

// The value at the position of one plane, as it is at that of the other.
Node *stages_move(Graph *g, Node *value, Plane from, Plane to);
// The line that holds a value, which is in the buffered lines' own coordinates.
Line *stages_line_of(Finder *f, Node *value);
// A source's value, so far from the position of a plane; `use` says how far, for the reader to
// keep.
Node *stages_tap(Graph *g, Plane plane, Type type, LineUse use);

// The fold as `reader` can have it from line buffers, or null if that saves nothing.
Node *stages_separate(Finder *f, Line *reader, Node *fold);

#endif
