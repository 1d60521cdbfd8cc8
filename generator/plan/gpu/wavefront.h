// A chain on a GPU. A block takes a band of one tile, with its rings in shared memory.
#ifndef FOLDC_PLAN_GPU_WAVEFRONT_H
#define FOLDC_PLAN_GPU_WAVEFRONT_H

#include "plan/chain_choice.h"
#include "plan/gpu/gpu.h"
#include "plan/gpu/index32.h"

// A leg's turn, as points for threads. Each is a patch along one axis, whose positions share their
// loads and tests.
typedef struct {
    int points;
    LIST(TileValue) place; // the indices of a point's first position
    Node *is_covered;      // whether the leg has any of its patch
    int axis, count, step; // of the patch
    Node *is_whole;        // whether the leg has all of it, and no boundary matters there
    Stores whole;
    Node *has_one; // the same for one position, anywhere
    Stores one;
} LegPatches;

struct GpuWavefront {
    const Wavefront *wavefront;
    Node *band;  // its rows
    Node *point; // a variable
    LegPatches *legs;
};

ChainChoice gpu_choose_chain(const Chain *chain, const Arch *arch, const Schedule *schedule);
void gpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                    const Schedule *schedule);

// Short enough to make about so many tasks, and long enough to be worth warming up.
Node *gpu_band_rows(const Wavefront *wavefront, int64_t tasks);
// What cuts its positions to 32 bits.
Index32 gpu_chain_index32(const Wavefront *wavefront);

#endif
