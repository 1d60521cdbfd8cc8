// What all of the CPU's planners work from.
#ifndef FOLDC_PLAN_CPU_CONTEXT_H
#define FOLDC_PLAN_CPU_CONTEXT_H

#include "plan/cpu/cpu.h"

// A family of variants to be planned: what they compute, and what they may assume.
typedef struct {
    Plan *plan;
    const Schedule *schedule;
    Diag *diag;
    const Tuning *tuning;
    const Kernel *kernel;
    const Kernel *lowered; // the same, in two passes; for sweeps, with its stages undecided
    Node *when;
    int most_lanes;
    bool is_fallback;  // it is seldom run, so it should be one small variant
    bool has_partials; // some outputs are folded, which only rows and plain sweeps can do
    bool is_special;   // it is for one size of a dim, and leaves its rarer calls to the next family
} PlanContext;

// Each adds variants, and returns the calls that are still uncovered.
Node *cpu_plan_transposed_tiles(const PlanContext *context, Node *uncovered);
Node *cpu_plan_ones(const PlanContext *context, Node *uncovered);
Node *cpu_plan_long_windows(const PlanContext *context, Node *uncovered);
Node *cpu_plan_colours(const PlanContext *context, Node *uncovered);
Node *cpu_plan_written_out(const PlanContext *context, Node *uncovered);
Node *cpu_plan_sweeps(const PlanContext *context, Node *uncovered);
Node *cpu_plan_folds(const PlanContext *context, Node *uncovered);
Node *cpu_plan_scans(const PlanContext *context, Node *uncovered);
Node *cpu_plan_ranks(const PlanContext *context, Node *uncovered);

// Adds to each variant's reason what is slow in it.
void cpu_advise(Plan *plan, const Schedule *schedule);

// Whether no call of the family that meets the condition is uncovered.
bool cpu_covers(const PlanContext *context, Node *uncovered, Node *condition);
// Whether the family is free to have variants that no schedule names.
bool cpu_is_unscheduled(const PlanContext *context);
// Narrows the values. Returns how many lanes fit in a vector.
int cpu_choose_lanes(const PlanContext *context, Ranges *ranges, Nodes *values, const Dim *lane);
// The width, a multiple of `multiple`, that shares `extent` evenly among as many tiles as it takes
// of width `most`.
Node *cpu_even_tile(Graph *g, Node *extent, Node *most, int multiple);
// A loop over tiles of `width` along the columns; it sets the variant's left and right. Unless
// `multiple` is 0, tiles may be narrower, by a multiple of that.
Loop cpu_tile_loop(const Kernel *kernel, CpuVariant *cpu, Loop columns, Node *width, int multiple);
// Sets `threaded` and `streams`, given what one element costs.
void cpu_choose_threads_and_streams(const PlanContext *context, CpuVariant *cpu, int cost,
                                    int lanes);
// A dim of the planner's own, with one of the last ids. `number` is below PLANNER_DIMS.
enum { PLANNER_DIMS = 4 };
Dim *cpu_new_dim(const Kernel *kernel, const char *name, int number);
// Gives the value a name in the variant's function, and returns it.
Node *cpu_define(CpuVariant *cpu, const char *name, Node *value, const char *meaning);
// An array on the variant's stack, as a tensor of one dim. `kind` ends its name.
Tensor *cpu_add_buffer(CpuVariant *cpu, const char *label, const char *kind, Type type,
                       int64_t elements, const char *layout);
int64_t cpu_buffer_bytes(const CpuVariant *cpu);

// Whether the kernel's windows move at a fixed stride, as in a stencil or a plain pool.
static inline bool windows_slide(const Kernel *kernel) {
    return kernel->windows.count && kernel->windows.at[0].stride;
}

static inline int floor_power_of_two(int64_t number) {
    return 1 << (63 - __builtin_clzll((uint64_t)MAX(1, MIN(number, 1 << 30))));
}

#endif
