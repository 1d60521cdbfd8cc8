// The variants of a GPU reduction: what those of rows and of columns are both made from.
#ifndef FOLDC_PLAN_GPU_REDUCE_VARIANTS_H
#define FOLDC_PLAN_GPU_REDUCE_VARIANTS_H

#include "plan/gpu/reduce.h"

typedef struct {
    Plan *plan;
    const Tuning *tuning;
    const Schedule *schedule;
    Graph *graph;
    Tier tier;            // that the schedule asks for
    const Kernel *nested; // with var and logsumexp as two levels of folds
    const Kernel *flat;   // and as one, which a softmax's maximum and sum are too
    Passes passes;        // of `flat`, for any sizes
    Node *size;           // of a row; an estimate outside a reduce
    bool rereads;         // there are several passes even so
    bool tiled;           // packs run across the rows
    int width;            // of a pack
    Node *only;           // a condition of all the variants that are being added; may be null
    int held_bytes;       // in place of the tuning table's, unless it is 0
    bool aligned;         // which makes their packs whole and aligned
} ReducePlanner;

// These, and all the functions that add variants, return the calls that are still uncovered. If
// the planner has `only`, that is of the calls that meet it.
Node *gpu_reduce_plan_rows(const ReducePlanner *p, Node *uncovered);
Node *gpu_reduce_plan_columns(const ReducePlanner *p, Node *uncovered);
// Only the variants that hold aligned rows in registers, as fusions need.
void gpu_reduce_plan_held(const ReducePlanner *p);

static inline bool reduce_allows(const ReducePlanner *p, Tier tier) {
    return p->tier == TIER_ANY || p->tier == tier;
}

static inline int floor_log2(int number) {
    return 31 - __builtin_clz((unsigned)MAX(1, number));
}

// How long a row is, from its team's point of view.
typedef enum { ROW_HELD, ROW_SHORT, ROW_ANY } RowLength;

// For the calls that meet `when`, in blocks of so many threads unless the schedule says otherwise.
GpuReduce *reduce_new(const ReducePlanner *p, Team team, RowLength length, int threads, Node *when);
// Limits the planner to aligned packs of its width. Returns whether any call has those.
bool reduce_align(ReducePlanner *p);
// log2 of the smallest team, of up to `most` threads, in which none takes more than `each` of
// `count`.
Node *reduce_bits_for(Graph *g, Node *count, int64_t each, int most);
Node *reduce_team_size(Graph *g, const GpuReduce *r);
// The elements that lie outside a row's packs, at most.
Node *reduce_edge_count(Graph *g, const GpuReduce *r);
// Whether the registers of a team hold a row.
Node *reduce_fits(const ReducePlanner *p, const GpuReduce *r, int team);
// Leaves out the registers that a row of known size does not need.
void reduce_trim(const ReducePlanner *p, GpuReduce *r, Node *team);
// Keeps its rows in shared memory. Returns the bytes that each slot takes there.
int reduce_stash(const ReducePlanner *p, GpuReduce *r);
// The shared memory that each of so many blocks on one multiprocessor can stash rows in.
int reduce_stash_bytes(const ReducePlanner *p, const GpuReduce *r, int resident_blocks);
bool reduce_may_stash(const ReducePlanner *p);

// One way to launch a function.
typedef struct {
    Node *when;
    int threads, shared_bytes;
} Rung;
typedef LIST(Rung) Ladder;

Node *reduce_add(const ReducePlanner *p, Node *uncovered, GpuReduce *r, Node *when,
                 const char *reason);
// A variant for each rung that a call can reach, all of which run one function.
Node *reduce_add_ladder(const ReducePlanner *p, Node *uncovered, GpuReduce *r, Ladder ladder,
                        const char *reason);
// A launch for each pass, and one for the outputs per row. `work` is the packs that the
// blocks of one split share.
Node *reduce_add_split(const ReducePlanner *p, Node *uncovered, GpuReduce *r, Node *when,
                       Node *work);

#endif
