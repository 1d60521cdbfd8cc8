// A GPU reduction's variants, in order of the length of a row.
#ifndef FOLDC_PLAN_GPU_REDUCE_VARIANTS_H
#define FOLDC_PLAN_GPU_REDUCE_VARIANTS_H

#include "plan/gpu/reduce.h"

typedef struct {
    Plan *plan;
    const Tuning *tuning;
    const Schedule *schedule;
    Graph *graph;
    Tier tier;            // that the schedule asks for
    const Kernel *nested; // with var and logsumexp as two levels of folds
    const Kernel *flat;   // and as one
    Passes passes;        // of `flat`, for any sizes
    Node *size;           // of a row; an estimate outside a reduce
    bool rereads;         // there are several passes even so
    bool tiled;           // packs run across the rows
    int width;            // of a pack
} ReducePlanner;

// Each returns the calls that are still uncovered.
Node *gpu_reduce_plan_rows(const ReducePlanner *p, Node *uncovered);
Node *gpu_reduce_plan_tiles(const ReducePlanner *p, Node *uncovered);

#endif
