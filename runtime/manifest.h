// What the generator tells the runtime about a kernel. generator/emit/manifest.c has the format.
#ifndef FOLDC_RUNTIME_MANIFEST_H
#define FOLDC_RUNTIME_MANIFEST_H

#include "formula.h"

enum { RANK_LIMIT = 8, DIM_LIMIT = 64, ARGUMENT_LIMIT = 256, STEP_LIMIT = 8192 };
enum { POINTER_LIMIT = 8192, DEPTH_LIMIT = 512 }; // a program's slots and buffers; its repeats

// Each `offset` is into the packet: the struct that a GPU function takes, and that a CPU
// function's slots point into. Each `value` is the number of a step.

// A dim, or an axis that holds a group of them.
typedef struct {
    const char *name;
    bool is_of_window; // which derives it
    enum { EXTENT_FREE, EXTENT_FIXED, EXTENT_DERIVED, EXTENT_GROUP } kind;
    int64_t known;  // or -1
    int offset;     // if it is free or derived
    int value;      // if it is derived
    uint64_t needs; // a bit for each free dim that a derived one reads, or each member of a group
} Extent;

typedef struct {
    foldc_argument facts;
    const Scalar *type;
    int offset;              // a strided tensor's strides follow its pointer
    int extents[RANK_LIMIT]; // of a tensor
    uint64_t default_bits;   // of a param
    const char *dims[RANK_LIMIT];
    int64_t shape[RANK_LIMIT];
    uint64_t needs[RANK_LIMIT];
} Formal;

// An output may be the very buffer of this input.
typedef struct {
    int output, input;
} Alias;

typedef struct {
    int fails, status;
    const char *message;
} Refusal;

// On a GPU, a call takes the first sequence that suits it, and then the first variant of each of
// its nests. The items that a route leads to are from `first` up to `end`.
typedef struct {
    int when; // a value
    int alignment;
    int first, end; // of a sequence, nests; of a nest, variants; of a variant, functions
    int bytes;      // of a sequence, a value: those that its temporaries take
} Route;

typedef struct {
    int sequence;
    int pointer; // its number, among those after the workspace in the packet
    int offset;  // a value
} Placement;

// A program on a GPU has the instructions and pools of generator/lower/buffers.h.

enum { NO_SLOT = -1 };

typedef struct {
    enum { RUN_MOVE, RUN_TAKE, RUN_CALL, RUN_REPEAT } kind;
    int to, from, pool; // of a move or a take
    int count;          // a value: how often a repeat runs, or whether a call does
    int end;            // of a repeat: the instruction after its body
    int callee;
    int site;           // a call's number
    const int *actuals; // a slot for each tensor, and a value for each param and then free dim
} Instruction;

typedef struct {
    int first_slot, slots;
    int first_home;            // how many outputs the pools before it have
    int inouts, outputs;       // its first slots; the second count includes the first
    int first_buffer, buffers; // those in the workspace
    Instruction copy;          // from slot 0 to slot 1; without actuals if it needs none
} Pool;

typedef struct Manifest {
    const char *name, *symbol, *arch;
    int warp_size;

    Extent *extents;
    Formal *formals;
    Alias *aliases;
    Step *steps;
    Refusal *refusals;
    Route *sequences, *nests, *variants;
    Placement *placements;
    foldc_jit_function *functions; // one per launch
    int *blocks;                   // the value of each one's grid
    int extent_count, formal_count, alias_count, step_count, refusal_count;
    int sequence_count, nest_count, variant_count, placement_count, function_count;
    int first_function; // of a callee, among its program's

    struct Manifest *callees;
    Pool *pools;
    int *slots;   // the argument that each stands for, or -1
    int *buffers; // the value of each one's offset in the workspace
    Instruction *instructions;
    int *actuals;
    int callee_count, pool_count, slot_count, buffer_count, instruction_count, actual_count;
    int home_count, site_count;
    int scratch; // a value: where the callees' workspace begins in the program's

    int workspace;     // a value, which is its bytes; -1 for none
    int pointer_count; // to temporaries
    int workspace_offset, packet_bytes;
    char *text; // which the strings point into
} Manifest;

// Checks every number in it. The caller frees the manifest, after a failure too.
int rt_manifest_read(Bytes text, Manifest *manifest);
void rt_manifest_free(Manifest *manifest);

#endif
