// Reductions on a GPU. A team of threads shares each row, and takes its elements in packs, each
// of which is one wide load. A pack runs along the row, or in a tile, across neighbouring rows.
#ifndef FOLDC_PLAN_GPU_REDUCE_H
#define FOLDC_PLAN_GPU_REDUCE_H

#include "lower/passes.h"
#include "plan/gpu/gpu.h"

// A value that a thread has for each element of a pack.
typedef struct {
    Node *node;
    Node *stride; // in memory, if the pack is moved as one; else null
} Packed;
typedef LIST(Packed) Registers;

// What one pass has in registers.
typedef struct {
    Registers ahead;   // loaded for a whole batch before any is used
    Registers cached;  // loads that many rows share, made a pack at a time
    Registers kept;    // computed here for later passes
    Registers results; // the places of the stores that are made a pack at a time
} PassRegisters;

typedef enum {
    TEAM_THREAD,
    TEAM_LANES, // of one warp
    TEAM_BLOCK,
    TEAM_CLUSTER,
    TEAM_COLUMN, // the threads of a block that have the same tile
} Team;

struct GpuReduce {
    Passes passes;
    LIST(PassRegisters) registers; // one per pass
    PassRegisters totals;          // for the stores per row

    Team team;
    Node *team_bits;         // of lanes or a column: the logarithm of its size
    int threads;             // per block, at most
    bool any_block;          // launched with several sizes of block
    int cluster;             // blocks in a team; 1 outside a cluster
    Node *parts;             // teams per row, which meet in the workspace; null for one
    const GpuReduce *finish; // the teams that join those parts at the end

    int width;       // elements per pack
    bool wide;       // whether a pack may be moved as one
    int depth;       // packs per thread in a batch
    int batches;     // that a thread folds before it adds them to its total; 0 for any number
    bool held;       // the row is one batch, and stays in registers
    bool is_short;   // so that slots fit in 32 bits, and totals need be no wider than parts
    bool aligned;    // every pack is whole, and one access
    bool preloads;   // what rows share is loaded with the row, so that there is one wait for both
    Registers stash; // the loads that are copied to shared memory, for all passes to read there
    Node *leader;    // packs along a row start where this load or store is aligned; may be null
    int edges;       // the most elements of a run that lie outside its packs
    int edge_depth;  // those per thread in a batch

    int group_lanes; // the neighbouring threads whose packs make up a group; 0 if there are none
    // With folded outputs, a team takes every so many rows, and keeps its partial results in
    // registers. It loads each row's packs while it works on the one before.
    const Dim *part;

    bool replaces; // a row's output may overwrite something that its team reads
};

// Returns the calls that are still uncovered.
Node *gpu_reduce_plan(Plan *plan, const Schedule *schedule, Diag *diag, Node *uncovered);

// For a nest that needs a fusion, which is given lowered too.
Node *gpu_reduce_plan_fused(Plan *plan, const Kernel *nested, const Schedule *schedule);

// The loop that packs run along; its dim is null if there is none.
Loop gpu_reduce_along(Graph *g, const GpuReduce *r);
// The loops over the rows, or over the tiles of a column team.
Loops gpu_reduce_rows(Graph *g, const GpuReduce *r);
// The loops over a row's runs, each of which is one round of its last loop.
Loops gpu_reduce_runs(const GpuReduce *r);
// The size of one output's totals, at most.
int gpu_reduce_total_bytes(const Passes *passes);
// The workspace that each part of an output takes, in the passes before this one.
int gpu_reduce_part_bytes(const GpuReduce *r, int pass);

// The loads that bring most of the data, and the stores per element.
Nodes gpu_reduce_streams(Graph *g, const Passes *passes);
// The widest of those that may be contiguous along the dim, a load if there is one; or null.
Node *gpu_reduce_leader(Graph *g, const Passes *passes, const Dim *dim);
// The condition under which every pack that moves as one is whole and aligned, if its tensor is.
Node *gpu_reduce_alignment(Graph *g, const GpuReduce *r);
// Fills in the stash. Returns the bytes of one pack of each of its loads.
int gpu_reduce_stash(Graph *g, GpuReduce *r);
// Fills in the registers. Returns the most bytes per element that are in registers at once.
int gpu_reduce_registers(Graph *g, GpuReduce *r, KeepCosts costs);

#endif
