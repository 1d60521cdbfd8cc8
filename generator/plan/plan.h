// The planner: a pure function from a kernel and an arch to variants. Emitters decide nothing.
#ifndef FOLDC_PLAN_PLAN_H
#define FOLDC_PLAN_PLAN_H

#include "plan/schedule.h"

// Each field is {M, N}: M counts outputs, and N a window's elements.
typedef struct {
    int block_warps[2], block_tile[2], warp_tile[2], thread_tile[2];
    int scale[2], threads_per_warp[2], repeat[2];
} PoolShape;

// One launch of a GPU function, whose only parameter is the kernel's struct of arguments.
typedef struct {
    const char *function; // unique within the plan
    Node *blocks;         // of a one-dimensional grid; nothing is launched if 0
    int block[3];
    int shared_bytes;     // dynamic
    int cluster;          // blocks per cluster, which the function declares; 1 for none
    int resident_blocks;  // that the compiler must fit on a multiprocessor; 0 leaves that to it
    bool reuses_function; // a later variant, with a larger block, emits the function for both
} Launch;

typedef struct CpuVariant CpuVariant;
typedef struct GpuVariant GpuVariant;

// Nodes here are of sizes, strides and integer params only, so the host can compute them.
typedef struct {
    Node *when; // the first variant whose condition holds is run; the last one's is true
    const char *reason;
    Tier tier;
    int tile_width, block_size, simd_width;
    Node *splits;           // parts per row; null outside the split tier
    Node *partials;         // how many partial results it makes for each item; may be null
    const PoolShape *shape; // of a GPU pool
    int fused_steps;        // of a chain of calls, the most in a pass; else 0

    const Kernel *lowered; // that it was planned from

    const CpuVariant *cpu;

    const GpuVariant *gpu;
    int alignment; // in bytes: the variant also needs this of every tensor's address; 0 for nothing
    Node *workspace; // in bytes
    LIST(Launch) launches;
} Variant;

typedef LIST(const Variant *) Variants;

// The label of a number of partial results, which plans show by name.
#define PARTS_LABEL "parts'"

typedef struct Plan Plan;
typedef struct ProgramPlan ProgramPlan;
typedef LIST(const Plan *) Plans;

typedef struct {
    const Plan *plan;
    Node *runs;        // whether it has anything to write
    int first;         // its first variant's place among those of the whole kernel
    bool follows_rows; // on a CPU: it takes each block of rows right after the nest before it
} NestPlan;

typedef struct {
    const Tensor *tensor;
    Node *offset; // in the workspace
} Temporary;

// One way to run a kernel: nests in turn. A call takes the first whose condition holds.
typedef struct {
    Node *when;
    int alignment; // as a variant's
    LIST(NestPlan) nests;
    LIST(Temporary) temporaries;
    Node *temporary_bytes; // the nests' own workspace comes after them
} Sequence;

struct Plan {
    const Kernel *kernel;
    const Arch *arch;
    Dims axes; // what the folds or taps run along
    int phases;
    LIST(Variant) variants;   // of all its nests
    LIST(Sequence) sequences; // a simple kernel has one, whose only nest has this very plan
    Node *calls;              // these two are a nest's NestPlace
    int launches_before;
    const ProgramPlan *program; // of one, which has no sequences: see plan/program.h
};

// Where a nest stands in its kernel.
typedef struct {
    Node *calls;         // if not null, a condition that holds whenever it runs
    int launches_before; // those of earlier nests
} NestPlace;

// `overrides` are those of -S. Returns null once it has reported that a schedule is refused.
const Plan *plan_kernel(const Kernel *kernel, const Arch *arch, Settings overrides, Diag *diag);

// Whether it is more than one nest, which always runs.
bool plan_has_nests(const Plan *plan);

// A kernel of the simple kind: see lower/nests.h. If it needs a fusion, its variants may leave
// calls `uncovered`; else that is an error.
Plan *plan_nest(const Kernel *kernel, const Arch *arch, const Schedule *schedule, Diag *diag,
                NestPlace place, Node **uncovered);

// `calls`, narrowed to those that are not `taken` if one more term can say that.
Node *calls_except(const Kernel *kernel, Node *calls, Node *taken);

// Makes it the plan of a whole kernel.
Plan *plan_run_alone(Graph *g, Plan *nest);

// Planners add variants in the order that a call tries them. Each takes the condition under which
// no variant so far would run, which starts as true, and returns what is still `uncovered`.

// Adds a variant, unless earlier ones hide it.
Node *plan_add(Plan *plan, Node *uncovered, Variant variant);
// Whether some variant provably takes every call that meets a condition.
bool plan_covers(const Plan *plan, Node *uncovered, Node *calls);
// What a planner returns once it has reported an error: nothing is left for the others to do.
Node *plan_refused(const Plan *plan);

// The kernel lowered to one stage; or null, once it has reported that this is too large.
const Kernel *plan_inlined(const Kernel *kernel, FoldMethod method, Diag *diag);

static inline int64_t round_up(int64_t number, int64_t multiple) {
    return (number + multiple - 1) / multiple * multiple;
}

#endif
