// Shared by the files of the CPU planner, and by nothing else.
#ifndef FOLDC_PLAN_CPU_CONTEXT_H
#define FOLDC_PLAN_CPU_CONTEXT_H

#include "plan/cpu/cpu.h"

// A family of variants to be planned: what they compute, and what they may assume.
typedef struct {
    Plan *plan;
    const Schedule *schedule;
    Diag *diag;
    const Kernel *kernel;
    const Kernel *lowered; // the same, with var and logsumexp in two passes
    Node *when;
    int most_lanes;
    bool is_fallback; // it is seldom run, so it should be one small variant
} PlanContext;

enum {
    PART_SIZE = 1 << 15,      // elements in a part at most, which bounds its integer sums
    SPLIT_ELEMENTS = 1 << 13, // in each part of a split, at least
    TILE_BYTES = 4 << 10,     // of each row of a tile, at most
    SHORT_COLUMN = 96,        // rows
    LONG_ROW = 8,             // vectors
    BATCH_STATE_BYTES = MAX_SCRATCH / 3,
};

typedef struct {
    Tier tier;
    Node *when;
    const char *reason;
    Layout layout;
} TierChoice;

typedef enum { PLAN_REFUSED, PLAN_OPEN, PLAN_COMPLETE } Progress;

// Each adds variants. They are complete if one of them runs whenever the context's condition holds.
Progress cpu_plan_folds(const PlanContext *context);
Progress cpu_plan_sweeps(const PlanContext *context);

Progress cpu_add_folds(const PlanContext *context, TierChoice choice);

// Narrows the values. Returns how many lanes fit in a vector.
int cpu_choose_lanes(const PlanContext *context, Ranges *ranges, Nodes *values, const Dim *lane);
int cpu_narrow_passes(const PlanContext *context, Passes *passes, const Dim *lane);
// A loop over tiles of `width` along the columns; it sets the variant's left and right.
Loop cpu_tile_loop(const Kernel *kernel, CpuVariant *cpu, Loop columns, Node *width, int multiple);
// Sets `threaded` and `streams`, given what one element costs.
void cpu_choose_threads_and_streams(const PlanContext *context, CpuVariant *cpu, int cost,
                                    int lanes);
// A dim of the planner's own, with an id that the kernel does not use.
const Dim *cpu_new_dim(const Kernel *kernel, const char *name, int number);

// Has a tile's passes take several rows as one, if they can. Once the variant has its tiles, the
// second says how many, and returns how wide a tile then is.
void cpu_interleave(Graph *g, CpuFolds *folds, int lanes);
Node *cpu_choose_interleaving(Graph *g, CpuVariant *cpu, CpuFolds *folds, int tile);

// Whether later passes repeat a costly value of an earlier one. cpu_keep then has them read it from
// the stack, if it fits in `room` bytes, or else from an output.
bool cpu_worth_keeping(Graph *g, const Passes *passes);
void cpu_keep(const Kernel *kernel, CpuVariant *cpu, CpuFolds *folds, int room);
// These fill in the passes' plans: first what is derived, and then the rest.
void cpu_find_derived(const Kernel *kernel, CpuFolds *folds);
void cpu_tune_passes(const PlanContext *context, CpuVariant *cpu, CpuFolds *folds);

static inline int floor_power_of_two(int64_t number) {
    return 1 << (63 - __builtin_clzll((uint64_t)MAX(1, MIN(number, 1 << 30))));
}

static inline int64_t round_up(int64_t number, int64_t multiple) {
    return (number + multiple - 1) / multiple * multiple;
}

#endif
