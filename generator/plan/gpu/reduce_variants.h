// A GPU reduction's variants, as a ladder by the length of a row.
#ifndef FOLDC_PLAN_GPU_REDUCE_VARIANTS_H
#define FOLDC_PLAN_GPU_REDUCE_VARIANTS_H

#include "plan/gpu/reduce.h"

// More than a thread folds into one part, so that integer sums are made in whole registers.
enum { PART_SIZE = 1 << 15 };

typedef struct {
    Plan *plan;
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
    bool done;            // the variants so far take every size
} ReducePlanner;

// Each adds the plan's variants.
void gpu_reduce_plan_rows(ReducePlanner *p);
void gpu_reduce_plan_tiles(ReducePlanner *p);

#endif
