// Runs a compiled kernel on the CPU, a warp at a time, one cluster of blocks for each call.
#ifndef FOLDC_PTX_MACHINE_H
#define FOLDC_PTX_MACHINE_H

#include "ptx/meter.h"

// A tensor, or the workspace. It may be far larger than its data, which then repeats.
typedef struct {
    uint64_t bytes;
    uint8_t *data;
    uint64_t period; // a power of two, or no less than `bytes`
    int skew;        // of its address, past a multiple of every alignment
} Region;
typedef LIST(Region) Regions;

typedef struct {
    const PtxKernel *kernel;
    int64_t blocks;
    int block[3], cluster, shared_bytes;
    Text parameter;
    Regions regions;
} Grid;

uint64_t region_address(Regions regions, int number);
int grid_block_warps(const Grid *grid);

// Returns null, or what went wrong; so it does after `most` instructions.
const char *machine_run(Arena *arena, const Grid *grid, int64_t cluster, Meter *meter, double most);

#endif
