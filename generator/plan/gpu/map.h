// A thread per patch of outputs: elementwise kernels, and stencils and pools with fixed windows.
#ifndef FOLDC_PLAN_GPU_MAP_H
#define FOLDC_PLAN_GPU_MAP_H

#include "plan/gpu/gpu.h"
#include "plan/gpu/step.h"

struct GpuMap {
    Ranges *ranges;
    bool is_32_bit; // a patch's number fits in 32 bits
    Digits digits;  // of a thread's number in the grid
    Node *valid;    // whether the patch is in the output
    // A thread may slide its patch along a dim, up to `end`. `start` then declares what is carried.
    const Dim *sliding;
    Node *end;
    // It may start so many steps before its `first`, and load each step's packs in the one before.
    Node *first;
    int warm_up;
    bool loads_ahead;
    Step start, step;
};

// Whether every window is short enough to be unrolled.
bool gpu_map_fits(const Plan *plan, const Kernel *kernel);

typedef struct {
    Plan *plan;
    const Kernel *source, *kernel; // as it was given, and lowered
    const Schedule *schedule;
    int block_size;
    Dims written_out; // see lower/small_dims.h
    Node *only;       // the calls that the kernel is right for; null for all
} Patches;

// Each adds a variant whose threads take `outputs` outputs at a time, or as many as suit if that is
// 0, and returns the calls that are still uncovered. The first takes neighbours, with wide
// accesses. The second takes any strides and addresses, and unless it `is_32_bit`, any sizes.
Node *gpu_map_wide(const Patches *patches, Node *uncovered, int outputs);
Node *gpu_map_spread(const Patches *patches, Node *uncovered, int outputs, bool is_32_bit);
// The same two, for windows that are too large for those, if a patch can be found that is cheap.
Node *gpu_map_large(const Patches *patches, Node *uncovered);
// For a reduce of pixels, or of other small structures: a wide variant in which their members are
// written out, if it has such dims.
void gpu_map_structures(Patches patches, Node *uncovered);
// Whether its tensors are contiguous along different dims.
bool gpu_map_transposes(const Patches *patches);

#endif
