// What the files of a GPU reduction's emitter share: its kernels, and a pass over one row.
#ifndef FOLDC_EMIT_GPU_REDUCE_H
#define FOLDC_EMIT_GPU_REDUCE_H

#include "emit/gpu/device.h"
#include "plan/gpu/reduce.h"

#define REDUCE_FILES "gpu/reduce.cu.in gpu/reduce_passes.cu.in gpu/reduce_parts.cu.in " DEVICE_FILES

// One row of one function.
typedef struct {
    const GpuReduce *reduce;
    Printer *printer;
    Holes *holes;
    Scope *scope;
    Scope *output;   // for what is computed per output, which in a tile is inside a loop over `j`
    NodeMap names;   // of the registers
    NodeMap stashed; // of the loads in shared memory: the thread's first pack there
    NodeMap fetched; // of those that were made during the row before: their registers
} Row;

// Sets the hole `place`, which turns the row's number into positions, and measures it if it
// `reads` the row.
Row *row_new(const GpuReduce *r, const Scope *function, Holes *holes, bool reads);
// The lines, once for each of a tile's outputs.
const char *row_each_output(const Row *row, const char *lines);
// Fills in the copy of the row to shared memory.
void row_stash(Row *row);
// Fills in a pass that reads the row. Its totals must be bound, and `holes` know their type.
void row_pass(Row *row, int pass, Holes *holes);
// Fills in what a team that keeps partial results does before, between and after its rows.
void row_parts(Row *row, const Scope *function);
// The stores per row.
const char *row_results(const Row *row);

#endif
