// Finds what a stencil or pool can compute once into line buffers: lets that are tapped several
// times, and windows that fold one dim after another.
#ifndef FOLDC_LOWER_STAGES_H
#define FOLDC_LOWER_STAGES_H

#include "ir/range.h"

// The rows and columns of the output. A stage has the same, but may lie past the output's edges.
typedef struct {
    const Dim *row; // may be null
    const Dim *column;
    const Dim *channel; // a dim inside the columns, such as a pixel's channels; may be null
} Plane;

typedef struct Line Line;

// A reader's column c needs the source's from c * stride + low to c * stride + high.
typedef struct {
    Line *source;
    int64_t top, bottom; // rows, from the reader's
    Node *stride, *low, *high;
} LineUse;

typedef LIST(LineUse) LineUses;

struct Line {
    Tensor *buffer; // with the dims of the plane; null for the outputs
    Nodes values;   // at the position of `plane`
    Plane plane;
    LineUses uses;
    // Variables that its loads hold, for the caller to replace: the number of rows in its ring,
    // and the element at which the ring's rows begin.
    Node *ring, *origin;
};
typedef LIST(Line *) Lines;

typedef enum { BUFFER_NOTHING, BUFFER_SOME, BUFFER_ALL } Buffering; // SOME: no long window's rings

// Sources come before their readers, and the last line has the roots as its values.
Lines stages_find(const Kernel *kernel, Ranges *ranges, Nodes roots, Plane plane, Buffering most);

// The load of a line's buffer at a row and column.
Node *stages_place(Graph *g, const Line *line, Plane plane, Node *row, Node *column);

#endif
