// The GPU planner: which of the kernels below runs a spec, and what all of them share.
#ifndef FOLDC_PLAN_GPU_H
#define FOLDC_PLAN_GPU_H

#include "plan/plan.h"

// Limits of the hardware, and of a schedule.
enum {
    GPU_MAX_TILE_WIDTH = 32,
    GPU_MAX_THREADS = 1024,   // per block
    GPU_MAX_BLOCKS = 1 << 21, // HIP counts a grid's threads in 32 bits
    GPU_STATIC_SHARED = 48 << 10,
    GPU_PACK_BYTES = 16, // of the widest load or store
};

typedef struct GpuMap GpuMap;             // a thread per patch of outputs: plan/gpu/map.h
typedef struct GpuTile GpuTile;           // stages in shared memory: plan/gpu/tile.h
typedef struct GpuPool GpuPool;           // windows laid out by a shape: plan/gpu/pool.h
typedef struct GpuReduce GpuReduce;       // the tiers of reductions: plan/gpu/reduce.h
typedef struct GpuScans GpuScans;         // plan/gpu/scans.h
typedef struct GpuRanks GpuRanks;         // plan/gpu/ranks.h
typedef struct GpuWavefront GpuWavefront; // a program's chain: plan/gpu/wavefront.h

typedef struct GpuRegisterRings GpuRegisterRings; // plan/gpu/register_rings.h

// One of these is set.
struct GpuVariant {
    const GpuMap *map;
    const GpuTile *tile;
    const GpuPool *pool;
    const GpuReduce *reduce;
    const GpuScans *scans;
    const GpuRanks *ranks;
    const GpuWavefront *wavefront;
    const GpuRegisterRings *register_rings;
};

// Returns the calls that it leaves uncovered: see plan/plan.h.
Node *gpu_plan(Plan *plan, const Schedule *schedule, Diag *diag);

typedef struct {
    ScheduleKey key;
    bool broken;
    const char *rule;
} ScheduleRule;

// Refuses the first broken rule whose key the user has set.
bool gpu_check_rules(const Schedule *schedule, Diag *diag, const ScheduleRule *rules, int count);

// The value of a key, if the user has set it.
int gpu_choice(const Schedule *schedule, ScheduleKey key, int otherwise);

int gpu_block_size(const Plan *plan, const Schedule *schedule);
// The outputs per thread that the schedule sets or its tier implies; 0 if it leaves that open.
int gpu_outputs(const Schedule *schedule);

// Adds a launch to a variant that is about to be added, with its block_size in the schedule's
// shape. `what` is one word for the function's name. The grid is cut to GPU_MAX_BLOCKS.
Launch *gpu_add_launch(const Plan *plan, const Schedule *schedule, Variant *variant,
                       const char *what, Node *blocks);

// Keeps the compiler from taking so many registers that too few threads fit on a multiprocessor.
void gpu_limit_registers(const Plan *plan, Variant *variant);

// Adds the terms of a condition to another, but for those that it has.
void gpu_require(Graph *g, Node **all, Node *condition);
// The least power of two that is no less than `size`; or `most`, if that is less.
Node *gpu_power_of_two(Graph *g, Node *size, int most);
// Whether `size` is a multiple of `factor`.
Node *gpu_divides(Graph *g, int factor, Node *size);

#endif
