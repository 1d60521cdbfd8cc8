// What the two halves of a GPU reduction's emitter share: its kernels, and a pass over one row.
#ifndef FOLDC_EMIT_GPU_REDUCE_H
#define FOLDC_EMIT_GPU_REDUCE_H

#include "emit/gpu_device.h"
#include "plan/gpu_reduce.h"

#define REDUCE_FILES "gpu/tiers.cu.in gpu/sweep.cu.in " DEVICE_FILES

// One row of one function.
typedef struct {
    const GpuReduce *reduce;
    Printer *printer;
    Holes *holes;
    Scope *scope;
    Scope *output; // for what is computed per output, which in a tile is inside a loop over `j`
    NodeMap names; // of the registers
} Row;

// Sets the hole `place`, which turns the row's number into positions, and measures it if it
// `sweeps`.
Row *row_new(const GpuReduce *r, const Scope *function, Holes *holes, bool sweeps);
// The lines, once for each of a tile's outputs.
const char *row_each_output(const Row *row, const char *lines);
// Fills in a pass that reads the row. Its totals must be bound, and `holes` know their type.
void row_sweep(Row *row, int pass, Holes *holes);
// The stores per row.
const char *row_results(const Row *row);

#endif
