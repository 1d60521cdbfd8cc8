// Reductions along memory. Rows are held in the registers of ever larger teams while they fit, and
// then in shared memory. Past that they are streamed, by one team each, or by many if there are too
// few rows to fill the GPU.
#include "plan/gpu/reduce_variants.h"

#include "lower/accuracy.h"
#include "lower/nests.h"

// Enough lanes for the row, each with a few loads in flight.
static Node *lane_bits(const ReducePlanner *p, const GpuReduce *r) {
    Graph *g = p->graph;
    int warp = p->plan->arch->warp_size,
        each = MIN(r->depth, r->width > 1 ? p->tuning->lane_packs : p->tuning->batch_packs);
    Node *bits = reduce_bits_for(g, p->size, (int64_t)each * r->width, warp);
    // A store of one pack would leave half of a sector for the next.
    if (r->aligned && LAST(r->registers).results.count)
        bits = ix_max(g, bits, reduce_bits_for(g, p->size, r->width, 2));
    if (r->group_lanes) bits = ix_max(g, bits, ix(g, floor_log2(r->group_lanes)));
    if (!r->held || !r->edges) return bits;
    return ix_max(g, bits, reduce_bits_for(g, reduce_edge_count(g, r), r->edge_depth, warp));
}

// Whether the rows are so few that teams of this many threads would all run at once. Time is then
// that of one thread, so a row is better spread until each has one pack.
static Node *should_spread(const ReducePlanner *p, int team) {
    Graph *g = p->graph;
    int64_t threads = (int64_t)p->plan->arch->multiprocessors * p->tuning->busy_threads;
    if (p->tier != TIER_ANY || p->schedule->of[KEY_BLOCK_SIZE].from || nest_part_dim(p->flat))
        return ir_bool(g, false);
    return ir_and(g, ix_at_most(g, loops_count(g, p->passes.kept), threads / team),
                  ix_at_least(g, p->size, (int64_t)p->width * team / 2 + 1));
}

static bool has_clusters(const ReducePlanner *p) {
    return p->plan->arch->cluster_size >= PORTABLE_CLUSTER;
}

static Node *unless(Graph *g, Node *when, Node *exception) {
    return ir_and(g, when, ir_not(g, exception));
}

// A held row's code is built twice: to learn how much fits, and then for rows that do.
static Node *hold_in_lanes(const ReducePlanner *p, Node *uncovered, int64_t longest,
                           const char *reason) {
    if (ir_is(uncovered, false) || !reduce_allows(p, TIER_WARP)) return uncovered;
    Graph *g = p->graph;
    int warp = p->plan->arch->warp_size, threads = p->tuning->small_block_size;
    const GpuReduce *probe = reduce_new(p, TEAM_LANES, ROW_HELD, threads, ir_bool(g, true));
    Node *when = longest < (int64_t)p->width * probe->depth * warp ? ix_at_most(g, p->size, longest)
                                                                   : reduce_fits(p, probe, warp);
    if (p->aligned && p->rereads) when = unless(g, when, should_spread(p, threads));
    if (plan_covers(p->plan, uncovered, when)) return uncovered;
    GpuReduce *r = reduce_new(p, TEAM_LANES, ROW_HELD, threads, when);
    r->depth = probe->depth;
    r->team_bits = lane_bits(p, r);
    if (ir_is(r->team_bits, 0) && p->tier == TIER_ANY && !r->part) {
        r->team = TEAM_THREAD;
        reason = "a row is so short that one thread holds it in registers";
    }
    reduce_trim(p, r, reduce_team_size(g, r));
    return reduce_add(p, uncovered, r, when, reason);
}

static Node *hold_in_warps(const ReducePlanner *p, Node *uncovered) {
    return hold_in_lanes(p, uncovered, INT64_MAX,
                         "a warp, or part of one, holds a row in registers");
}

static Node *hold_in_blocks(const ReducePlanner *p, Node *uncovered) {
    if (ir_is(uncovered, false) || !reduce_allows(p, TIER_BLOCK)) return uncovered;
    Graph *g = p->graph;
    bool has_parts = nest_part_dim(p->flat);
    int least = has_parts ? 2 * p->plan->arch->warp_size : p->tuning->small_block_size;
    int most = !p->rereads ? p->tuning->block_size
               : has_parts || reduce_may_stash(p) || passes_have_groups(&p->passes)
                   ? GPU_MAX_THREADS / 2
                   : GPU_MAX_THREADS;
    const GpuReduce *probe = reduce_new(p, TEAM_BLOCK, ROW_HELD, most, ir_bool(g, true));
    Ladder ladder = {0};
    for (int threads = gpu_choice(p->schedule, KEY_BLOCK_SIZE, least); threads <= probe->threads;
         threads *= 2) {
        Node *when = reduce_fits(p, probe, threads);
        if (p->aligned && threads < probe->threads)
            when = unless(g, when, should_spread(p, 2 * threads));
        if (p->held_bytes && threads < probe->threads) continue;
        if (!ir_is(when, false)) PUSH(g->arena, ladder, (Rung){when, threads, 0});
        if (ir_is(when, true)) break;
    }
    if (!ladder.count) return uncovered;
    GpuReduce *r = reduce_new(p, TEAM_BLOCK, ROW_HELD, LAST(ladder).threads,
                              reduce_fits(p, probe, probe->threads));
    r->depth = probe->depth;
    reduce_trim(p, r, ix(g, ladder.at->threads));
    return reduce_add_ladder(p, uncovered, r, ladder,
                             "a block holds a row in registers, so memory is read once");
}

// The slots that a row's packs take.
static Node *pack_count(const ReducePlanner *p, const GpuReduce *r) {
    Graph *g = p->graph;
    return ix_mul(g, loops_count(g, gpu_reduce_runs(r)),
                  ix_div(g, LAST(r->passes.folded).count, ix(g, r->width)));
}

// The fewer blocks share a multiprocessor, the more threads each needs.
static int stashing_threads(const ReducePlanner *p, int resident) {
    const Tuning *t = p->tuning;
    int threads = resident > t->stashing_blocks    ? t->small_block_size
                  : resident == t->stashing_blocks ? t->block_size
                                                   : GPU_MAX_THREADS / 2;
    return gpu_choice(p->schedule, KEY_BLOCK_SIZE, threads);
}

// A rung for each number of blocks that may share a multiprocessor. Few rows are left to the
// largest blocks of the largest cluster.
static Node *stash(const ReducePlanner *p, Node *uncovered, int cluster, const int *residents,
                   int count) {
    Graph *g = p->graph;
    if (ir_is(uncovered, false) || cluster > p->plan->arch->cluster_size) return uncovered;
    GpuReduce *r =
        reduce_new(p, cluster > 1 ? TEAM_CLUSTER : TEAM_BLOCK, ROW_SHORT, 0, ir_bool(g, true));
    int pack_bytes = reduce_stash(p, r);
    Node *packs = pack_count(p, r),
         *are_few = ir_and(g, ir_bool(g, has_clusters(p)),
                           should_spread(p, PORTABLE_CLUSTER * p->tuning->block_size));
    Ladder ladder = {0};
    r->cluster = cluster;
    for (int i = 0; pack_bytes && i < count; i++) {
        int threads = r->threads = stashing_threads(p, residents[i]);
        int64_t turns = reduce_stash_bytes(p, r, residents[i]) / (pack_bytes * threads),
                team = (int64_t)threads * cluster;
        // Edges are streamed, and must not make the row a long one.
        Node *when = ir_and(g, ix_at_most(g, packs, turns * team),
                            ix_at_most(g, reduce_edge_count(g, r), team * GPU_PART_STEPS));
        if (cluster < PORTABLE_CLUSTER || residents[i] > 2) when = unless(g, when, are_few);
        if (turns <= 0 || ir_is(when, false)) continue;
        if (ir_is_const(packs)) turns = MAX(1, (packs->value.i + team - 1) / team);
        PUSH(g->arena, ladder, (Rung){when, threads, (int)turns * pack_bytes * threads});
        if (ir_is(when, true)) break;
    }
    return reduce_add_ladder(
        p, uncovered, r, ladder,
        cluster > 1 ? "a cluster of blocks holds a row in shared memory, so memory is read once"
                    : "a block holds a row in shared memory, so memory is read once");
}

// While one block waits for its row, the others on its multiprocessor compute; but even one alone
// beats reading twice. A function has one size of cluster, so only a row of known length is offered
// them all.
static Node *stash_rows(const ReducePlanner *p, Node *uncovered) {
    if (!reduce_may_stash(p)) return uncovered;
    int usual = MAX(2, p->tuning->stashing_blocks);
    const int residents[] = {4 * usual, 2 * usual, usual, 2, 1};
    uncovered = stash(p, uncovered, 1, residents, COUNT_OF(residents) - 1);
    for (int cluster = 2; cluster < PORTABLE_CLUSTER && ir_is_const(p->size); cluster *= 2)
        uncovered = stash(p, uncovered, cluster, &usual, 1);
    return stash(p, uncovered, PORTABLE_CLUSTER, residents + 1, COUNT_OF(residents) - 1);
}

static Node *stream(const ReducePlanner *p, Node *uncovered, Team team, int threads, Node *when,
                    const char *reason) {
    Graph *g = p->graph;
    if (plan_covers(p->plan, uncovered, when)) return uncovered;
    threads = gpu_choice(p->schedule, KEY_BLOCK_SIZE, threads);
    Node *is_short = ix_at_most(g, p->size, (int64_t)threads * GPU_SHORT_STEPS / 2);
    // A longer row can be split instead.
    bool limits = team == TEAM_BLOCK && p->flat->kind == KERNEL_REDUCE &&
                  p->passes.folded.count == 1 && (p->tier == TIER_ANY || ir_is(is_short, true));
    if (limits) when = ir_and(g, when, is_short);
    GpuReduce *r = reduce_new(p, team, limits ? ROW_SHORT : ROW_ANY, threads, when);
    if (team == TEAM_THREAD) r->team_bits = ix(g, 0);
    if (team == TEAM_LANES) r->team_bits = lane_bits(p, r);
    return reduce_add(p, uncovered, r, when, reason);
}

static Node *stream_or_split(const ReducePlanner *p, Node *uncovered, bool always_splits) {
    Graph *g = p->graph;
    int threads = gpu_choice(p->schedule, KEY_BLOCK_SIZE, p->tuning->block_size);
    int busy = MAX(1, p->plan->arch->multiprocessors * p->tuning->busy_threads / threads);
    Node *splits = ir_and(g, ix_at_most(g, loops_count(g, p->passes.kept), busy / 2),
                          ix_at_least(g, p->size, p->tuning->split_row + 1));
    if (always_splits || !reduce_allows(p, TIER_SPLIT)) splits = ir_bool(g, always_splits);
    uncovered =
        stream(p, uncovered, TEAM_BLOCK, p->rereads ? GPU_MAX_THREADS : threads, ir_not(g, splits),
               p->rereads ? "a row is too long for registers, so a block reads it once per pass"
                          : "there are rows enough for a block to stream each");
    if (ir_is(uncovered, false)) return uncovered;
    GpuReduce *r = reduce_new(p, TEAM_BLOCK, ROW_ANY, threads, ir_bool(g, true));
    return reduce_add_split(p, uncovered, r, ir_bool(g, true), ix_div(g, p->size, ix(g, r->width)));
}

static Node *add_long_rows(const ReducePlanner *p, Node *uncovered) {
    uncovered = stash_rows(p, uncovered);
    // One block gains only from rereading a row in the cache, and rows that clusters left uncovered
    // are too long for that.
    bool are_huge = reduce_may_stash(p) && has_clusters(p) && p->width > 1;
    return stream_or_split(p, uncovered, p->tier == TIER_SPLIT || are_huge);
}

// Finding where a row's packs start, and taking its edges, costs as much as a few packs do. So it
// is worth a variant to know that it has none, if rows are short or are made of runs.
static void add_aligned(const ReducePlanner *general, Node *uncovered) {
    Graph *g = general->graph;
    ReducePlanner p = *general;
    Node *run = LAST(p.passes.folded).count;
    bool is_short =
        ir_is_const(run) &&
        ir_is(ix_at_most(g, run, (int64_t)p.tuning->unaligned_row_packs * p.width), true);
    while (is_short && p.width > 2 && run->value.i % p.width) p.width /= 2;
    if (p.width == 1 || p.flat->kind != KERNEL_REDUCE || !reduce_align(&p)) return;
    uncovered = hold_in_warps(&p, uncovered);
    bool has_runs = p.passes.folded.count > 1;
    if (p.rereads || has_runs) uncovered = hold_in_blocks(&p, uncovered);
    if (has_runs && p.tier != TIER_WARP) add_long_rows(&p, uncovered);
}

static void hold_in_clusters(const ReducePlanner *p, Node *uncovered) {
    enum { CLUSTER = PORTABLE_CLUSTER / 2, MOST = GPU_MAX_THREADS / 2 };
    if (ir_is(uncovered, false) || !has_clusters(p) || p->schedule->of[KEY_BLOCK_SIZE].from) return;
    GpuReduce *r = reduce_new(p, TEAM_CLUSTER, ROW_HELD, MOST, ir_bool(p->graph, true));
    r->cluster = CLUSTER;
    Rung rungs[] = {{reduce_fits(p, r, CLUSTER * MOST / 2), MOST / 2, 0},
                    {reduce_fits(p, r, CLUSTER * MOST), MOST, 0}};
    reduce_trim(p, r, ix(p->graph, CLUSTER * MOST / 2));
    reduce_add_ladder(p, uncovered, r, (Ladder){.at = rungs, .count = COUNT_OF(rungs)},
                      "a cluster of blocks holds a row in registers, so memory is read once");
}

// A group is the packs of a few neighbouring lanes.
static bool fit_groups(ReducePlanner *p) {
    Loop run = LAST(p->passes.folded);
    if (run.dim != LAST(p->flat->over)) return false;
    int64_t size = run.count->value.i;
    p->width = (int)MIN(p->width, size);
    return size > 1 && !(size & (size - 1)) && size / p->width <= p->plan->arch->warp_size;
}

void gpu_reduce_plan_held(const ReducePlanner *general) {
    ReducePlanner p = *general;
    if ((passes_have_groups(&p.passes) && !fit_groups(&p)) || p.width == 1 || !reduce_align(&p))
        return;
    Node *uncovered = hold_in_blocks(&p, hold_in_warps(&p, ir_bool(p.graph, true)));
    p.held_bytes = p.tuning->long_held_bytes;
    if (nest_part_dim(p.flat)) hold_in_clusters(&p, hold_in_blocks(&p, uncovered));
}

Node *gpu_reduce_plan_rows(const ReducePlanner *wide, Node *uncovered) {
    Graph *g = wide->graph;
    Node *always = ir_bool(g, true);
    ReducePlanner singly = *wide;
    singly.width = 1;
    if (wide->tier == TIER_SERIAL)
        return stream(wide, uncovered, TEAM_THREAD, wide->tuning->small_block_size, always,
                      wide->passes.joins
                          ? "the schedule leaves each output to one thread"
                          : "a fold has no join, or a huge one, so one thread takes it in order");
    if (wide->tier == TIER_ANY && nest_joins_parts(wide->flat)) {
        GpuReduce *r = reduce_new(wide, TEAM_BLOCK, ROW_ANY, GPU_MAX_THREADS / 2, always);
        return reduce_add(wide, uncovered, r, always, "one block joins the partial results");
    }
    add_aligned(wide, uncovered);
    int64_t shortest_run = (int64_t)wide->tuning->short_run_packs * wide->width;
    Node *has_short_runs = ir_and(g, ir_bool(g, wide->passes.folded.count > 1 && wide->width > 1),
                                  ix_at_most(g, LAST(wide->passes.folded).count, shortest_run - 1));
    const ReducePlanner *p = ir_is(has_short_runs, true) ? &singly : wide;
    if (p->flat->kind == KERNEL_REDUCE) {
        if (p->width > 1)
            uncovered = hold_in_lanes(
                &singly, uncovered, (int64_t)p->tuning->unaligned_row_packs * p->width,
                "a few lanes hold a short row, so that a warp folds many at once");
        uncovered = hold_in_warps(p, uncovered);
        // Registers for a row of any length are mostly idle in one that just misses a smaller
        // block.
        bool prefers_stash = reduce_may_stash(p) && p->width > 1 && !ir_is_const(p->size);
        if (!prefers_stash) uncovered = hold_in_blocks(p, uncovered);
    }
    if (p->tier == TIER_WARP)
        return stream(p, uncovered, TEAM_LANES, p->tuning->small_block_size, always,
                      "a row is too long for a warp's registers, so it is streamed");
    singly.only = has_short_runs;
    if (!ir_is_const(has_short_runs) && p->flat->kind == KERNEL_REDUCE)
        stream_or_split(&singly, uncovered, p->tier == TIER_SPLIT);
    return add_long_rows(p, uncovered);
}
