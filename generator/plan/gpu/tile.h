// Stages in shared memory, for stencils and for pools with a stride of 1. A block takes a tile of
// the output, and computes each stage once for the tile and its halo.
#ifndef FOLDC_PLAN_GPU_TILE_H
#define FOLDC_PLAN_GPU_TILE_H

#include "plan/gpu/gpu.h"
#include "plan/gpu/step.h"

// Along a tiled dim, the index counts from the tile's origin.
typedef struct {
    const Tensor *buffer; // null for the last stage, which stores the outputs
    int offset;           // in bytes of shared memory
    Digits digits;        // of a point's number
    Node *valid;          // whether the point may be computed
    Step step;
} TileStage;

struct GpuTile {
    Ranges *ranges;
    Digits digits; // of a tile's number
    LIST(TileStage) stages;
};

// Adds a variant if tiles pay and fit; `kernel` is lowered, with its stages undecided. Returns the
// calls that are still uncovered.
Node *gpu_tile_plan(Plan *plan, const Kernel *kernel, const Schedule *schedule, Node *uncovered);

#endif
