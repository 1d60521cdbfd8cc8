// Schedules: the parts of a plan that the user has fixed.
#ifndef FOLDC_PLAN_SCHEDULE_H
#define FOLDC_PLAN_SCHEDULE_H

#include "ir/kernel.h"
#include "plan/arch.h"

typedef enum {
    TIER_ANY,
    TIER_SERIAL,
    TIER_WARP,
    TIER_BLOCK,
    TIER_TILED,
    TIER_SPLIT,
    TIER_COUNT
} Tier;

typedef enum {
    KEY_TIER,
    KEY_TILE_WIDTH,
    KEY_BLOCK_SIZE,
    KEY_SIMD_WIDTH,
    KEY_SPLITS,
    KEY_BLOCK_WARPS,
    KEY_BLOCK_TILE,
    KEY_WARP_TILE,
    KEY_THREAD_TILE,
    KEY_FUSED_STEPS,
    KEY_COUNT
} ScheduleKey;

typedef struct {
    const Setting *from; // null if the planner is free to choose
    int value;           // a Tier, or the product of the factors; 0 if free
    int factors[3];      // of XxYxZ or MxN, with 1 for those left out
} Choice;

typedef struct {
    Choice of[KEY_COUNT];
} Schedule;

const char *tier_name(Tier tier);
const char *schedule_key_name(ScheduleKey key);

// Picks the most specific setting of each key for the arch. Settings for other targets are checked
// for their form too. Returns false once it has reported an error.
bool schedule_resolve(const Kernel *kernel, const Arch *arch, Settings overrides, Diag *diag,
                      Schedule *schedule);

// Reports that a key which the user set breaks a rule. Returns false.
bool schedule_refuse(const Schedule *schedule, ScheduleKey key, Diag *diag, const char *rule);
bool schedule_is_empty(const Schedule *schedule);

#endif
