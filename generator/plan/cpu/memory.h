// How a CPU's loads and stores lie in memory.
#ifndef FOLDC_PLAN_CPU_MEMORY_H
#define FOLDC_PLAN_CPU_MEMORY_H

#include "plan/cpu/cpu.h"

// So many bytes, in elements of the load's tensor; and the size of that tensor.
Node *bytes_ahead(Graph *g, const Node *load, int64_t bytes);
Range bytes_of_tensor(Ranges *ranges, const Node *load);
// How many vectors of its elements a cache line holds; at least 1.
int steps_in_line(const Tuning *tuning, const Node *load, int lanes);
// How many elements a lane is from the next, if that is few enough to use every line; else 0.
int64_t dense_stride(Graph *g, const Node *load, const Dim *lane);
// The loads under the values that advance in step with a store to `place`. If there are short rows
// along `pixel`, the first stands for them all.
AliasingLoads cpu_aliasing_loads(const CpuVariant *cpu, Node *place, Nodes values, const Dim *lane,
                                 const Dim *pixel);

#endif
