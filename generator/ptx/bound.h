// The least time in which a card could run a launch, from what a sample of its blocks does.
#ifndef FOLDC_PTX_BOUND_H
#define FOLDC_PTX_BOUND_H

#include "ptx/machine.h"

// The first are the pipes'.
typedef enum { LIMIT_L1 = PIPE_COUNT, LIMIT_L2, LIMIT_MEMORY, LIMIT_LATENCY, LIMIT_COUNT } Limit;

// What ptxas says of a function.
typedef struct {
    int registers, spilled_bytes;
} Allocation;

typedef struct {
    Allocation allocation;
    int resident_blocks; // on one multiprocessor
    double occupancy;
    double counts[COUNT_KINDS]; // of the whole grid
    double bytes;               // of global memory that it reads, and that it writes
    double limits[LIMIT_COUNT]; // in seconds
    Limit binds;
    double seconds; // that limit, and the launch
} Bound;

const char *limit_name(Limit limit);
// The bound on a copy that reads and writes so many bytes in all.
double bound_of_copy(const Arch *arch, double bytes);
// Given the bound's allocation, fills in the rest. Returns null, or what went wrong.
const char *bound_of_launch(const Arch *arch, const Grid *grid, Bound *bound);

#endif
