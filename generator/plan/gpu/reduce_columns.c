// Reductions whose outputs are contiguous. A thread takes a tile of them, and the threads below it
// in the block share its columns.
#include "plan/gpu/reduce_variants.h"

#include "lower/nests.h"

// The most threads that may share a tile, if a block is to have so many tiles side by side.
static int column_limit(const GpuReduce *r, int side_by_side) {
    bool can_join = r->passes.joins && r->threads == 1 << floor_log2(r->threads) &&
                    gpu_reduce_total_bytes(&r->passes) * r->threads <= GPU_STATIC_SHARED;
    return can_join ? MAX(1, r->threads / side_by_side) : 1;
}

// The tiles that lie side by side in memory.
static Node *contiguous_tiles(Graph *g, const GpuReduce *r) {
    Loops tiles = gpu_reduce_rows(g, r);
    return tiles.count ? LAST(tiles).count : ix(g, 1);
}

// A block has a warp's worth of tiles side by side, if there are that many. The block's other
// threads go down the columns, as long as each gets enough to pay for their join.
static Node *column_bits(const ReducePlanner *p, const GpuReduce *r) {
    Graph *g = p->graph;
    if (column_limit(r, 1) == 1) return ix(g, 0);
    Node *side_by_side = reduce_bits_for(g, contiguous_tiles(g, r), 1, p->plan->arch->warp_size);
    return ix_min(g, ix_sub(g, ix(g, floor_log2(r->threads)), side_by_side),
                  reduce_bits_for(g, p->size, p->tuning->column_share, column_limit(r, 1)));
}

// A held column's code is built twice: to learn how much fits, and then for columns that do.
static Node *hold(const ReducePlanner *p, Node *uncovered) {
    Graph *g = p->graph;
    const GpuReduce *probe =
        reduce_new(p, TEAM_COLUMN, ROW_HELD, p->tuning->block_size, ir_bool(g, true));
    int most = column_limit(probe, p->tuning->held_tiles);
    Node *when = reduce_fits(p, probe, most);
    if (plan_covers(p->plan, uncovered, when)) return uncovered;
    GpuReduce *r = reduce_new(p, TEAM_COLUMN, ROW_HELD, probe->threads, when);
    r->depth = probe->depth;
    r->team_bits = reduce_bits_for(g, p->size, r->depth, most);
    reduce_trim(p, r, reduce_team_size(g, r));
    return reduce_add(p, uncovered, r, when,
                      "short columns stay in registers, so memory is read once");
}

static Node *stash(const ReducePlanner *p, Node *uncovered) {
    Graph *g = p->graph;
    if (ir_is(uncovered, false) || !reduce_may_stash(p)) return uncovered;
    GpuReduce *r = reduce_new(p, TEAM_COLUMN, ROW_SHORT, p->tuning->block_size, ir_bool(g, true));
    int team = column_limit(r, p->tuning->stashed_tiles),
        turn_bytes = reduce_stash(p, r) * r->threads;
    if (team == 1 || !turn_bytes) return uncovered;
    r->team_bits = ix(g, floor_log2(team));
    // Few columns would leave most of the GPU idle.
    Node *are_many = ix_at_least(g, loops_count(g, gpu_reduce_rows(g, r)),
                                 (int64_t)p->plan->arch->multiprocessors * r->threads / team);
    Ladder ladder = {0};
    for (int resident = 2 * p->tuning->stashing_blocks; resident >= p->tuning->stashing_blocks;
         resident /= 2) {
        int turns = reduce_stash_bytes(p, r, resident) / turn_bytes;
        if (turns > 0)
            PUSH(g->arena, ladder,
                 (Rung){ir_and(g, ix_at_most(g, p->size, (int64_t)turns * team), are_many),
                        r->threads, turns * turn_bytes});
    }
    return reduce_add_ladder(p, uncovered, r, ladder,
                             "columns stay in shared memory, so memory is read once");
}

static GpuReduce *streamed(const ReducePlanner *p) {
    GpuReduce *r =
        reduce_new(p, TEAM_COLUMN, ROW_ANY, p->tuning->block_size, ir_bool(p->graph, true));
    r->team_bits = column_bits(p, r);
    return r;
}

static Node *split(const ReducePlanner *p, Node *uncovered) {
    Graph *g = p->graph;
    if (ir_is(uncovered, false)) return uncovered;
    GpuReduce *r = streamed(p);
    Node *when =
        ir_and(g,
               ix_at_most(g, loops_count(g, gpu_reduce_rows(g, r)),
                          (int64_t)p->plan->arch->multiprocessors * p->tuning->split_tiles),
               ix_at_least(g, p->size, p->tuning->split_column + 1));
    Node *work = ix_mul(g, ix_min(g, p->size, ix(g, INT32_MAX)),
                        ix_min(g, contiguous_tiles(g, r), ix(g, p->plan->arch->warp_size)));
    return reduce_add_split(p, uncovered, r, p->tier == TIER_SPLIT ? ir_bool(g, true) : when, work);
}

static Node *add_variants(const ReducePlanner *p, Node *uncovered) {
    if (reduce_allows(p, TIER_TILED) && p->flat->kind == KERNEL_REDUCE && p->rereads)
        uncovered = stash(p, hold(p, uncovered));
    if (reduce_allows(p, TIER_SPLIT) && p->passes.joins) uncovered = split(p, uncovered);
    if (ir_is(uncovered, false)) return uncovered;
    return reduce_add(p, uncovered, streamed(p), ir_bool(p->graph, true),
                      "neighbouring outputs are contiguous, so a thread takes several");
}

Node *gpu_reduce_plan_columns(const ReducePlanner *p, Node *uncovered) {
    ReducePlanner aligned = *p;
    if (!nest_joins_parts(p->flat) && reduce_align(&aligned)) add_variants(&aligned, uncovered);
    // Without wide loads, a narrower tile keeps a warp's loads closer together.
    ReducePlanner singly = *p;
    singly.width =
        gpu_choice(p->schedule, KEY_TILE_WIDTH, MIN(p->width, p->tuning->unaligned_tile_width));
    return add_variants(&singly, uncovered);
}
