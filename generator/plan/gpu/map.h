// A thread per patch of outputs: elementwise kernels, and stencils and pools with small windows.
// The patch is one DAG, so whatever its outputs share is loaded and computed once.
#ifndef FOLDC_PLAN_GPU_MAP_H
#define FOLDC_PLAN_GPU_MAP_H

#include "plan/gpu/gpu.h"
#include "plan/gpu/step.h"

struct GpuMap {
    Ranges *ranges;
    bool is_32_bit; // a patch's number fits in 32 bits
    Digits digits;  // of a thread's number in the grid
    Node *valid;    // whether the patch is in the output
    // A patch may march along a dim, up to `end`. `start` then declares what each step hands on.
    const Dim *sliding;
    Node *end;
    Step start, step;
};

// Whether every window is short enough to be written out. The kernel is through lower_folds.
bool gpu_map_fits(const Kernel *kernel);

// Each adds a variant whose threads take `outputs` outputs at a time, or as many as suit if that is
// 0, and returns whether more variants are needed. The first takes neighbours, with wide accesses.
// The second takes any strides and addresses, and unless it is `is_32_bit`, any sizes.
bool gpu_map_wide(Plan *plan, const Kernel *kernel, const Schedule *schedule, int outputs,
                  int block_size);
bool gpu_map_spread(Plan *plan, const Kernel *kernel, const Schedule *schedule, int outputs,
                    int block_size, bool is_32_bit);

#endif
