// What the generator tells the runtime about a kernel. generator/emit/manifest.c has the format.
#ifndef FOLDC_RUNTIME_MANIFEST_H
#define FOLDC_RUNTIME_MANIFEST_H

#include "formula.h"

enum { RANK_LIMIT = 8, DIM_LIMIT = 32, ARGUMENT_LIMIT = 256, STEP_LIMIT = 8192 };

// Each `offset` is into the packet: the struct that a GPU function takes, and that a CPU
// function's slots point into. Each `value` is the number of a step.

typedef struct {
    const char *name;
    enum { EXTENT_FREE, EXTENT_FIXED, EXTENT_DERIVED } kind;
    int64_t known; // or -1
    int offset;    // unless it is fixed
    int value;     // if it is derived
} Extent;

typedef struct {
    foldc_argument facts;
    const Scalar *type;
    int offset;              // a strided tensor's strides follow its pointer
    int extents[RANK_LIMIT]; // of a tensor
    uint64_t default_bits;   // of a param
    const char *dims[RANK_LIMIT];
    int64_t shape[RANK_LIMIT];
} Formal;

// An output may be the very buffer of this input.
typedef struct {
    int output, input;
} Alias;

typedef struct {
    int fails, status;
    const char *message;
} Refusal;

// A GPU's variant, which launches the functions from `first` up to `end`.
typedef struct {
    int when, workspace; // values
    int alignment;
    int first, end;
} Route;

typedef struct {
    const char *name, *symbol, *arch;
    int warp_size;

    Extent *extents;
    Formal *formals;
    Alias *aliases;
    Step *steps;
    Refusal *refusals;
    Route *routes;
    foldc_jit_function *functions; // one per launch
    int *blocks;                   // the value of each one's grid
    int extent_count, formal_count, alias_count, step_count, refusal_count, route_count;
    int function_count;

    int workspace_offset; // the packet's last member
    char *text;           // which the strings point into
} Manifest;

// Checks every number in it. The caller frees the manifest, after a failure too.
int rt_manifest_read(Bytes text, Manifest *manifest);
void rt_manifest_free(Manifest *manifest);

#endif
