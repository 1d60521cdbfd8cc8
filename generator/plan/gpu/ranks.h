// Bands of ranks on a GPU. A block sorts in shared memory: short rows whole; of a long one, what a
// radix selection leaves; and of sliding windows, a tile. A row that no block can take is cut into
// chunks, whose sorted runs are then merged in the workspace.
#ifndef FOLDC_PLAN_GPU_RANKS_H
#define FOLDC_PLAN_GPU_RANKS_H

#include "lower/ranking.h"
#include "plan/gpu/gpu.h"

enum { MERGED_RUNS = 8 }; // by each launch

// One of `rows` and `tiles` is set. The launches after the first merge.
struct GpuRanks {
    const Band *band;
    const RankedRows *rows;
    const RankedTiles *tiles;
    int capacity; // the elements that a block can sort
    bool selects;
    Node *wanted;         // how many of a row's first ranks hold the band
    Node *chunk, *chunks; // the elements in one, and how many a row has
    Node *run;            // how many of each chunk's first ranks are kept
};

// Returns the calls that it leaves uncovered.
Node *gpu_plan_ranks(Plan *plan, const Schedule *schedule, Diag *diag);

#endif
