// Counts what the warps of one cluster do, and follows how long each has to wait.
#ifndef FOLDC_PTX_METER_H
#define FOLDC_PTX_METER_H

#include "ptx/card.h"
#include "ptx/ptx.h"

// Instructions and accesses are a warp's, and count once however many lanes take part.
typedef enum {
    COUNT_INSTRUCTIONS, // then one for each Pipe
    COUNT_GLOBAL = PIPE_COUNT,
    COUNT_SECTORS,
    COUNT_SHARED,
    COUNT_CONFLICTS, // of banks: the passes that shared accesses take beyond the least
    COUNT_SHUFFLES,
    COUNT_BARRIERS,
    COUNT_PASSES,     // through the L1 and shared memory, which serve one in a cycle
    COUNT_L2_SECTORS, // that a block stores, or loads for the first time since a barrier
    COUNT_REREAD,     // of those, the ones that it had loaded before that barrier
    COUNT_CYCLES,     // until the last warp is done, if no unit is ever busy
    COUNT_KINDS
} CountKind;

// Since a fence, instructions are taken to be in the best order: each starts when its operands are
// ready. A fence is what a compiler cannot move them across: a barrier, or the end of a loop.
typedef struct {
    float *ready; // of each register
    float fence, issued;
    float latest;         // start of any instruction
    float stored, copied; // when the last store to global memory starts, and the last copy ends
} Timeline;

typedef struct {
    Arena *arena;
    int miss_latency;
    double counts[COUNT_KINDS];
    bool *fits_l1;    // for each window
    bool is_warm;     // earlier blocks have brought those there
    int64_t *touched; // for each window: the distinct sectors that are read, and written
    struct Visit *visits;
    size_t visit_count, visit_room;
} Meter;

typedef struct {
    int block, epoch; // which is the number of barriers that the block has passed
    bool is_store;
    int bytes;                // for each lane
    uint32_t lanes;           // a mask
    uint64_t addresses[WARP]; // generic
} Access;

Meter meter_new(Arena *arena, int windows, int miss_latency);
// Returns the access's latency.
int meter_access(Meter *meter, const Access *access);
// `latency` is that of its access, or 0.
void meter_instruction(Meter *meter, Timeline *time, const Instruction *in, int latency);
// Nothing starts before `earliest`, or before all that came earlier. Returns that time.
float timeline_fence(Timeline *time, float earliest);

#endif
