// The outputs that one thread computes together, as one DAG: whatever they share is loaded and
// computed once. patch_search.c chooses the shape.
#ifndef FOLDC_PLAN_GPU_PATCH_H
#define FOLDC_PLAN_GPU_PATCH_H

#include "lower/carry.h"
#include "lower/pixels.h"
#include "plan/gpu/map.h"

// A kernel as loops and the stores of one output.
typedef struct {
    const Patches *patches;
    const Tuning *tuning;
    const Kernel *kernel;
    Graph *graph;
    Node *index32; // the condition for positions in 32 bits; null if they have 64
    Ranges *ranges;
    Loops loops;
    Nodes roots;
    DimSet tapped; // the dims along which something is read at an offset
    bool is_huge;  // so that no patch or sliding window is worth trying

    // What makes the same roots for each of a row of neighbours, and those that have been made.
    int unrolled;
    Ranges *unmerged;
    Plane pixels; // its channel is null unless that was merged
    DimSet merged;
    Nodes neighbours[GPU_MAX_TILE_WIDTH];
} Mapping;

// It unrolls windows of up to so many elements.
Mapping *mapping_new(const Patches *patches, const Kernel *kernel, bool is_32_bit, int unrolled);
// The outermost loop that is tapped, or else the innermost.
const Loop *mapping_outermost(const Mapping *m);
// The outermost loop along which a thread could keep what it has read; or null.
const Loop *mapping_sliding_loop(const Mapping *m, CarryMethod method);
// The loop along which a tensor is contiguous, if that is not the innermost.
const Loop *mapping_transposing_loop(const Mapping *m);

typedef struct {
    const Loop *along; // null for one output
    int lanes;
    bool is_wide; // they are neighbours, which move in packs; else they are spread over the loop
    // So many neighbours along a second loop; they move in packs too, if it `transposes`.
    const Loop *across;
    int rows;
    bool transposes;
    const Loop *sliding; // may be null
    CarryMethod method;
    bool regroups; // windows are folded in the order that shares the most
    bool pairs;    // see lower/pairs.h
} PatchShape;

typedef struct {
    PatchShape shape;
    GpuMap map; // with no digits
    Packer packer;
    NodeMap inside; // positions that are known to be inside, and of what size
} Patch;

// Null if the shape does not suit the kernel.
Patch *patch_build(Mapping *m, PatchShape shape);

typedef struct {
    int nodes, registers;
    int carried;
    double bytes; // that a step reads and writes for the first time
    double work;  // the time of its instructions or accesses, as a multiple of its memory's
} PatchCost;

// That one thread slides over.
int patch_most_rows(const Mapping *m, const GpuMap *map);
PatchCost patch_cost(const Mapping *m, const Patch *patch);

// The obvious patches, of so many outputs, or of as many as suit if that is 0. The first may be
// null.
Patch *patch_plain_wide(Mapping *m, int outputs);
Patch *patch_plain_spread(Mapping *m, int outputs);

typedef struct {
    Mapping *mapping;
    Patch *patch; // may be null
    double score;
} BestPatch;

// The plain one, which may be null, unless another is clearly cheaper.
BestPatch patch_improved(Mapping *m, Patch *plain, bool is_wide);

// Lays the patches out in a grid, and adds that variant. Returns the calls that are still
// uncovered.
Node *patch_add(const Mapping *m, Patch *patch, Node *uncovered);

#endif
