// What one GPU thread does in a straight line: where it is, and its loads and stores in wide packs.
#ifndef FOLDC_PLAN_GPU_STEP_H
#define FOLDC_PLAN_GPU_STEP_H

#include "lower/loops.h"

// A number in mixed radix, the fastest digit first. A target is the sum of its digits' parts.
typedef struct {
    Node *target; // an index or a variable
    Node *count, *weight;
    int64_t offset;
} Digit;
typedef LIST(Digit) Digits;

// The loops' indices, with the last of them in steps of `lanes`.
Digits digits_of(Graph *g, Loops loops, int lanes);
Node *digits_count(Graph *g, Digits digits);

// Neighbouring elements, of which the first is aligned for them all.
typedef struct {
    Node *first;  // its load, with no boundary but those that map a position
    Nodes lanes;  // the load that each stands for, or null
    Node *whole;  // whether all of them are there to be read, or are to be written
    bool gathers; // if not, each is read on its own; otherwise their values do not matter
    Stores stores;
    bool zeroes; // if it is not whole, its lanes must be 0
} Pack;
typedef LIST(Pack) Packs;

// Reads the packs, computes every value, and then assigns and stores.
typedef struct {
    Packs loads, packed_stores;
    Nodes variables, values;
    Stores stores;
} Step;

// For a thread that takes `lanes` neighbouring steps of a loop, from a multiple of that number.
typedef struct Packer Packer;
struct Packer {
    Ranges *ranges;
    Loop loop;
    int lanes;
    int limit; // elements per pack

    // What the packs so far need, and the most elements in one.
    Node *when;
    int alignment, widest;

    Packer *across; // for tensors that are contiguous along another loop; may be null
};

Packer packer_new(Ranges *ranges, Loop loop, int lanes, int limit);
// The roots are those of all the lanes together.
Step packer_step(Packer *packer, Nodes variables, Nodes values, Stores stores);
// How many lanes along the dim fill 16 bytes; 1 if nothing is contiguous there.
int packer_lanes(Graph *g, Nodes roots, const Dim *dim);

// Everything that a step computes.
Nodes step_roots(Graph *g, const Step *step);

#endif
