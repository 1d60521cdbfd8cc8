// A chain on a GPU. A block takes a band of one tile, with its rings in shared memory. A thread has
// a column, and takes all of a turn's rows of it at once, so that they share their loads.
#ifndef FOLDC_PLAN_GPU_WAVEFRONT_H
#define FOLDC_PLAN_GPU_WAVEFRONT_H

#include "plan/gpu/gpu.h"
#include "plan/wavefront.h"

struct GpuWavefront {
    const Wavefront *wavefront;
    Node *band; // its rows
    // For each leg: a turn's rows, from the first one's index, and where no boundary matters to
    // them.
    Interior *turns;
};

ChainChoice gpu_choose_chain(const Chain *chain, const Arch *arch, const Schedule *schedule);
Variant gpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                       const Schedule *schedule);

#endif
