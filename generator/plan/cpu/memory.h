// How a CPU's loops meet memory. The hardware's own prefetches stop at each page, and are idle
// while a pass or a stage works in the cache, so plans have theirs.
#ifndef FOLDC_PLAN_CPU_MEMORY_H
#define FOLDC_PLAN_CPU_MEMORY_H

#include "plan/cpu/cpu.h"

enum {
    LINE_BYTES = 64,
    CACHED_BYTES = 4 << 20, // a larger tensor is likely to come from memory
    WRITE_AHEAD = 1 << 10,  // bytes
    MEMORY_AHEAD = 4 << 10, // more, for what comes from there
};

// So many bytes, in elements of the load's tensor; and the size of that tensor.
Node *bytes_ahead(Graph *g, const Node *load, int64_t bytes);
Range bytes_of_tensor(Ranges *ranges, const Node *load);
// How many elements a lane is from the next, if that is few enough to use every line; else 0.
int64_t dense_stride(Graph *g, const Node *load, const Dim *lane);
// Whether the node is a load or store of an argument that a pass runs straight along.
bool cpu_is_contiguous(Graph *g, const Node *load, const CpuFolds *folds);
// Whether it is a tile that may not stay in the cache from one pass to the next.
bool cpu_is_tall(const CpuFolds *folds);
// Those under the values. If there are short rows along `pixel`, the first stands for them all.
AliasingLoads cpu_aliasing_loads(Graph *g, Node *place, Nodes values, const Dim *lane,
                                 const Dim *pixel);

void cpu_prefetch_passes(Graph *g, const CpuVariant *cpu, CpuFolds *folds);
void cpu_prefetch_sweep(const CpuVariant *cpu, CpuSweep *sweep);
void cpu_prefetch_sliding_window(const CpuVariant *cpu, CpuSweep *sweep);

#endif
