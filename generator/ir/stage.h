// The stage graph. A stage is a value that is read at other positions than its reader's: a tapped
// let, one dim's share of a separable window, or a segment of a long one. A reader names it with an
// OP_TAP, and does not expand it. The outputs are the last stage, and often the only one.
//
// A stage is written in the indices of the output's dims, which there may lie past its edges. The
// boundaries are on its loads, so it has a value everywhere.
#ifndef FOLDC_IR_STAGE_H
#define FOLDC_IR_STAGE_H

#include "ir/range.h"

// An OP_TAP's slot. Lowering decides which taps read a stored stage, and inlines the others.
typedef enum { TAP_UNDECIDED, TAP_STORED } TapKind;

// Reads `value` at the current position.
Node *tap_here(const Kernel *kernel, Node *value, TapKind kind);
// The position that a tap reads along a dim; the current one if its stage does not vary there.
Node *tap_position(Graph *g, const Node *tap, const Dim *dim);
// The roots, moved from the current position to the one that the tap reads.
Nodes tap_move(const Kernel *kernel, const Node *tap, Nodes roots);
// The taps under the roots; not those within the stages that they read.
Nodes taps_of(Graph *g, Nodes roots);
// The value of each stage that the roots read, directly or not, with producers first.
Nodes stage_values(Graph *g, Nodes roots);

// Along one dim, a reader's position p reads a stage from p * stride + low to p * stride + high.
typedef struct {
    Node *stride, *low, *high; // all null if the positions have no such form
} Footprint;
Footprint tap_footprint(const Kernel *kernel, const Node *tap, const Dim *dim);
// Whether it is a constant range of offsets from p.
bool footprint_is_fixed(Footprint footprint);

typedef struct Stage Stage;
typedef LIST(Stage *) Stages;

typedef struct {
    const Stage *producer;
    Footprint *along; // by the dim's id
} Edge;

struct Stage {
    int number; // its place in the list
    const char *name;
    Node *value; // null for the outputs
    Nodes roots; // that value, or what the outputs compute
    LIST(Edge) reads;
};

// The graph as a list, with producers first. The last stage has these roots.
Stages stages_of(const Kernel *kernel, Nodes roots);
// The one that a tap of `reader` reads.
const Stage *stage_read_by(const Stage *reader, const Node *tap);
// The narrowest type that can store its values.
Type stage_type(Ranges *ranges, const Stage *stage);

#endif
