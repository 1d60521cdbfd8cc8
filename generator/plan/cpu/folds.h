// A variant that makes passes over windows. tiers.c chooses its tier and layout; folds.c plans what
// all layouts have in common, and leaves the rest to inner.c or outer.c.
#ifndef FOLDC_PLAN_CPU_FOLDS_H
#define FOLDC_PLAN_CPU_FOLDS_H

#include "plan/cpu/context.h"

enum { BATCH_STATE_BYTES = MAX_SCRATCH / 3 }; // the rest is for kept values

typedef struct {
    Tier tier;
    Layout layout;
    Node *when;
    const char *reason;
} TierChoice;

// A variant in the making.
typedef struct {
    const PlanContext *context;
    const Tuning *tuning;
    Graph *graph;
    Variant variant;
    CpuVariant *cpu;
    CpuFolds *folds;
    Passes *passes; // those of `folds`
} FoldPlanner;

// Returns the calls that are still uncovered.
Node *cpu_add_folds(const PlanContext *context, Node *uncovered, TierChoice choice);
// Narrows what the passes compute. Returns how many lanes fit in a vector.
int cpu_narrow_passes(const PlanContext *context, Passes *passes, const Dim *lane);

// An upper bound on a count; the largest size if nothing is known.
int64_t folds_most(const FoldPlanner *p, Node *count);
// What one element of a pass costs.
int folds_pass_cost(const FoldPlanner *p, const Pass *pass);
// The most lanes in which the results can be computed without spilling.
int folds_result_lanes(const FoldPlanner *p);
// The bytes that one output's totals take.
int folds_total_bytes(const CpuFolds *folds);

// The steps that differ between inner and outer reductions, in the order that they are taken.
void inner_choose_lanes(FoldPlanner *p);
void outer_choose_lanes(FoldPlanner *p);
// Makes the last loop of tasks one over tiles. Returns how many columns one has.
Node *outer_add_tiles(FoldPlanner *p);
// The stack that the states take.
int64_t outer_state_bytes(const FoldPlanner *p);
// Has later passes read the costly values of earlier ones: from the stack if they fit in `room`
// bytes, or else from an output.
void folds_keep_values(FoldPlanner *p, int room);
void inner_plan_passes(FoldPlanner *p);
void outer_plan_passes(FoldPlanner *p);
void folds_prefetch(FoldPlanner *p);

// Whether there is one pass, whose step is next to nothing.
bool cpu_is_bare(const PlanContext *context, const Passes *passes);
// Whether folds_keep_values would find anything.
bool cpu_worth_keeping(const PlanContext *context, const Passes *passes);
// Whether it is a tile that may not stay in the cache from one pass to the next.
bool outer_is_tall(const FoldPlanner *p);
// Whether the node is a load or store of an argument that the lanes run straight along.
bool folds_is_contiguous(const FoldPlanner *p, const Node *load);

// Has a tile's passes take several rows as one, if they can. Once the variant has its tiles, the
// second says how many, and returns how wide a tile then is.
void outer_interleave(FoldPlanner *p);
Node *outer_choose_interleaving(FoldPlanner *p);

// The first makes the loop over items the last; the second gives it tiles, and returns their size.
void transposed_order_loops(FoldPlanner *p);
Node *transposed_add_tiles(FoldPlanner *p);
// The first makes each element of the last folded loop a column, or returns false if that would
// gather. The second returns how many columns a tile has.
bool grouped_rewrite(Graph *g, Passes *passes);
Node *grouped_add_tiles(FoldPlanner *p);

// The loop that the lanes run along.
static inline Loop folds_lane_loop(const CpuFolds *folds) {
    return LAST(folds->layout.is_outer ? folds->passes.kept : folds->passes.folded);
}

// In elements of one window. A short layout has no totals, so that limits its windows too.
static inline int longest_part(Layout layout) {
    return layout.is_transposed ? MAX_CHAIN : layout.is_outer ? CPU_PART_STEPS : PART_SIZE;
}

static inline bool is_tile(Layout layout) {
    return layout.is_outer && !layout.is_short;
}

static inline bool is_register_tile(Layout layout) {
    return layout.is_outer && layout.is_short;
}

#endif
