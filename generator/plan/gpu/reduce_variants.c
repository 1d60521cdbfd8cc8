// Rows are held in the registers of ever larger teams while they fit. Past that they are streamed
// in batches, by one team each, or by many if there are too few rows to fill the GPU.
#include "plan/gpu/reduce_variants.h"

#include "ir/narrow.h"
#include "lower/accuracy.h"

static bool allows(const ReducePlanner *p, Tier tier) {
    return p->tier == TIER_ANY || p->tier == tier;
}

static int block_size(const ReducePlanner *p, int otherwise) {
    return gpu_choice(p->schedule, KEY_BLOCK_SIZE, otherwise);
}

static int floor_log2(int number) {
    return 31 - __builtin_clz((unsigned)MAX(1, number));
}

// log2 of the smallest team, of up to `most` threads, in which none takes more than `each` of
// `count`.
static Node *bits_for(Graph *g, Node *count, int64_t each, int most) {
    Node *bits = ix(g, 0);
    for (int threads = 1; threads < most; threads *= 2)
        bits = ix_add(g, bits, ir_cast(g, TYPE_I64, ix_at_least(g, count, each * threads + 1)));
    return bits;
}

// How many times `count` goes into a small number. A GPU divides quickly only in 32 bits.
static Node *times_into(Graph *g, int number, Node *count) {
    Node *divisor = ir_cast(g, TYPE_U32, ix_max(g, ix_min(g, count, ix(g, number + 1)), ix(g, 1)));
    return ir_cast(g, TYPE_I64, ir_binary(g, OP_DIV, ir_number(g, TYPE_U32, number), divisor));
}

static bool replaces_input(const Kernel *kernel) {
    EACH (output, kernel->outputs)
        EACH (argument, kernel->arguments)
            if (argument->tensor && !output_is_per_element(kernel, output) &&
                tensor_may_replace(output->tensor, argument->tensor))
                return true;
    return false;
}

// The most elements of a run that lie before its first aligned pack or after its last.
static int edges_of(const Node *length, int width) {
    if (!ir_is_const(length)) return 2 * width - 2;
    return (int)MIN(length->value.i, (length->value.i + 1) % width + width - 1);
}

static GpuReduce *reduce_new(const ReducePlanner *p, Team team, int width, bool held, Node *when) {
    Graph *g = p->graph;
    GpuReduce *r = NEW(g->arena, (GpuReduce){.team = team, .width = width, .held = held});
    r->passes = passes_build(held ? p->nested : p->flat, when, PART_SIZE, held);
    Nodes roots = passes_roots(g, &r->passes);
    passes_replace(g, &r->passes,
                   narrow_to(r->passes.ranges, roots, loops_dims(r->passes.folded), 4));
    r->wide = width > 1 && width == 1 << floor_log2(width) &&
              width <= gpu_choice(p->schedule, KEY_SIMD_WIDTH, width);
    r->replaces = replaces_input(p->flat);
    if (team != TEAM_COLUMN && width > 1) {
        r->leader = gpu_reduce_leader(g, &r->passes, LAST(r->passes.folded).dim);
        r->edges = edges_of(LAST(r->passes.folded).count, width);
        r->edge_depth = MAX(width / 4, MIN(2, r->passes.folded.count));
    }
    int bytes = gpu_reduce_registers(g, r, tuning_pass_costs(p->tuning)),
        along = team == TEAM_COLUMN ? 1 : width;
    int depth = (held ? p->tuning->held_bytes : p->tuning->in_flight_bytes) / (width * bytes);
    int elements = MIN(p->tuning->batch_elements, GPU_PART_STEPS);
    r->depth = MAX(1, MIN(depth, MIN(p->tuning->batch_packs, elements / width)));
    r->batches = held || !r->passes.joins ? 0 : GPU_PART_STEPS / (r->depth * along);
    return r;
}

// The elements that lie outside a reduce's packs, at most.
static Node *edge_count(Graph *g, const GpuReduce *r) {
    return ix_times(g, loops_count(g, gpu_reduce_runs(r)), r->edges);
}

// Enough lanes for the row, each with a few loads in flight.
static Node *lane_bits(const ReducePlanner *p, const GpuReduce *r) {
    Graph *g = p->graph;
    int warp = p->plan->arch->warp_size,
        each = MIN(r->depth, r->width > 1 ? p->tuning->lane_packs : p->tuning->batch_packs);
    Node *bits = bits_for(g, p->size, (int64_t)each * r->width, warp);
    if (!r->held || !r->edges) return bits;
    return ix_max(g, bits, bits_for(g, edge_count(g, r), r->edge_depth, warp));
}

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
    Node *side_by_side = bits_for(g, contiguous_tiles(g, r), 1, p->plan->arch->warp_size);
    return ix_min(g, ix_sub(g, ix(g, floor_log2(r->threads)), side_by_side),
                  bits_for(g, p->size, p->tuning->column_share, column_limit(r, 1)));
}

static Node *team_size(Graph *g, const GpuReduce *r) {
    return r->team_bits ? ir_binary(g, OP_SHL, ix(g, 1), r->team_bits) : ix(g, r->threads);
}

// The blocks that give each row one team.
static Node *blocks_of(Graph *g, const GpuReduce *r) {
    Node *rows = loops_count(g, gpu_reduce_rows(g, r));
    if (r->team == TEAM_CLUSTER)
        return ix_times(g, ix_min(g, rows, ix(g, GPU_MAX_BLOCKS)), PORTABLE_CLUSTER);
    return ix_ceil_div(g, rows, ix_div(g, ix(g, r->threads), team_size(g, r)));
}

static Variant variant_of(const ReducePlanner *p, const GpuReduce *r, Node *when,
                          const char *reason) {
    static const Tier tiers[] = {[TEAM_THREAD] = TIER_SERIAL,
                                 [TEAM_LANES] = TIER_WARP,
                                 [TEAM_BLOCK] = TIER_BLOCK,
                                 [TEAM_CLUSTER] = TIER_SPLIT,
                                 [TEAM_COLUMN] = TIER_TILED};
    Graph *g = p->graph;
    return (Variant){.when = when,
                     .reason = reason,
                     .tier = r->parts ? TIER_SPLIT : tiers[r->team],
                     .tile_width = r->team == TEAM_COLUMN ? r->width : 1,
                     .block_size = r->threads,
                     .simd_width = r->wide ? r->width : 1,
                     .splits = r->team == TEAM_CLUSTER ? ix(g, PORTABLE_CLUSTER) : r->parts,
                     .lowered = r->held ? p->nested : p->flat,
                     .gpu = NEW(g->arena, (GpuVariant){.reduce = r}),
                     .workspace = ix(g, 0)};
}

static Variant with_one_launch(const ReducePlanner *p, const GpuReduce *r, int threads, Node *when,
                               const char *reason) {
    Variant variant = variant_of(p, r, when, reason);
    variant.block_size = threads;
    const char *word = r->team == TEAM_CLUSTER ? "cluster" : tier_name(variant.tier);
    Launch *launch = gpu_add_launch(p->plan, p->schedule, &variant, word, blocks_of(p->graph, r));
    if (r->team == TEAM_CLUSTER) launch->cluster = PORTABLE_CLUSTER;
    return variant;
}

// This and the other functions that add variants return the calls that are still uncovered.
static Node *add_variant(const ReducePlanner *p, Node *uncovered, const GpuReduce *r, Node *when,
                         const char *reason) {
    return plan_add(p->plan, uncovered, with_one_launch(p, r, r->threads, when, reason));
}

// Whether the registers of a team hold a row.
static Node *fits(const ReducePlanner *p, const GpuReduce *r, int team) {
    Graph *g = p->graph;
    int64_t along = r->team == TEAM_COLUMN ? 1 : r->width;
    return ir_and(g, ix_at_most(g, p->size, along * r->depth * team),
                  ix_at_most(g, edge_count(g, r), (int64_t)r->edge_depth * team));
}

// Leaves out the registers that a row of known size does not need.
static void trim(const ReducePlanner *p, GpuReduce *r, Node *team) {
    Graph *g = p->graph;
    if (!ir_is_const(team)) return;
    Node *packs = ix_div(g, p->size, ix(g, r->team == TEAM_COLUMN ? 1 : r->width));
    Node *depth = ix_ceil_div(g, packs, team), *edges = ix_ceil_div(g, edge_count(g, r), team);
    if (ir_is_const(depth)) r->depth = (int)MAX(1, depth->value.i);
    if (ir_is_const(edges)) r->edge_depth = (int)MAX(1, edges->value.i);
}

// A held row's code is built twice: to learn how much fits, and then for rows that do.
static Node *hold_in_lanes(const ReducePlanner *p, Node *uncovered, int width, int64_t longest,
                           const char *reason) {
    if (ir_is(uncovered, false)) return uncovered;
    Graph *g = p->graph;
    GpuReduce *r = reduce_new(p, TEAM_LANES, width, true, ir_bool(g, true));
    int warp = p->plan->arch->warp_size;
    Node *when = longest < (int64_t)width * r->depth * warp ? ix_at_most(g, p->size, longest)
                                                            : fits(p, r, warp);
    if (plan_covers(p->plan, uncovered, when)) return uncovered;
    int depth = r->depth;
    r = reduce_new(p, TEAM_LANES, width, true, when);
    r->depth = depth;
    r->threads = block_size(p, p->tuning->small_block_size);
    r->team_bits = lane_bits(p, r);
    if (ir_is(r->team_bits, 0) && p->tier == TIER_ANY) r->team = TEAM_THREAD;
    trim(p, r, team_size(g, r));
    return add_variant(p, uncovered, r, when, reason);
}

// Blocks of `fewest` to `most` threads, doubling, all of which run one function.
static Node *hold_in_blocks(const ReducePlanner *p, Node *uncovered, Team team, int fewest,
                            int most, const char *reason) {
    if (ir_is(uncovered, false)) return uncovered;
    Graph *g = p->graph;
    int blocks = team == TEAM_CLUSTER ? PORTABLE_CLUSTER : 1;
    const GpuReduce *probe = reduce_new(p, team, p->width, true, ir_bool(g, true));
    fewest = block_size(p, fewest), most = block_size(p, most);
    while (fewest <= most && ir_is(fits(p, probe, fewest * blocks), false)) fewest *= 2;
    if (fewest > most) return uncovered;
    if (ir_is(fits(p, probe, fewest * blocks), true)) most = fewest;

    GpuReduce *r = reduce_new(p, team, p->width, true, fits(p, probe, most * blocks));
    r->depth = probe->depth;
    r->threads = most;
    r->any_block = fewest < most;
    trim(p, r, ix(g, (int64_t)fewest * blocks));
    r->depth = MIN(r->depth, probe->depth);
    r->edge_depth = MIN(r->edge_depth, probe->edge_depth);
    const char *function = NULL;
    for (int threads = fewest; threads <= most; threads *= 2) {
        Variant variant = with_one_launch(p, r, threads, fits(p, probe, threads * blocks), reason);
        Launch *launch = variant.launches.at;
        launch->function = function = function ? function : launch->function;
        launch->reuses_function = threads < most;
        uncovered = plan_add(p->plan, uncovered, variant);
    }
    return uncovered;
}

static Node *hold_in_columns(const ReducePlanner *p, Node *uncovered) {
    if (ir_is(uncovered, false)) return uncovered;
    Graph *g = p->graph;
    GpuReduce *probe = reduce_new(p, TEAM_COLUMN, p->width, true, ir_bool(g, true));
    probe->threads = block_size(p, p->tuning->block_size);
    int most = column_limit(probe, p->tuning->held_tiles);
    Node *when = fits(p, probe, most);
    if (plan_covers(p->plan, uncovered, when)) return uncovered;
    GpuReduce *r = reduce_new(p, TEAM_COLUMN, p->width, true, when);
    r->depth = probe->depth;
    r->threads = probe->threads;
    r->team_bits = bits_for(g, p->size, r->depth, most);
    trim(p, r, team_size(g, r));
    return add_variant(p, uncovered, r, when,
                       "short columns stay in registers, so memory is read once");
}

static bool may_use_clusters(const ReducePlanner *p) {
    return p->plan->arch->cluster_size >= PORTABLE_CLUSTER && p->tier == TIER_ANY && p->rereads;
}

static Node *hold_rows(const ReducePlanner *p, Node *uncovered) {
    Graph *g = p->graph;
    int64_t whole_packs = p->tuning->lane_packs * (int64_t)p->width;
    bool is_even = ir_is(gpu_divides(g, p->width, p->size), true) &&
                   ir_is(ix_at_least(g, p->size, whole_packs), true);
    if (allows(p, TIER_WARP) && p->width > 1 && !is_even)
        uncovered =
            hold_in_lanes(p, uncovered, 1, (int64_t)p->tuning->unaligned_row_packs * p->width,
                          "a few lanes hold a short row, so that a warp folds many at once");
    if (allows(p, TIER_WARP))
        uncovered = hold_in_lanes(p, uncovered, p->width, INT64_MAX,
                                  "a warp, or part of one, holds a row in registers");
    if (!allows(p, TIER_BLOCK)) return uncovered;
    int most = !p->rereads           ? p->tuning->block_size
               : may_use_clusters(p) ? GPU_MAX_THREADS / 2
                                     : GPU_MAX_THREADS;
    return hold_in_blocks(p, uncovered, TEAM_BLOCK, p->tuning->small_block_size, most,
                          "a block holds a row in registers, so memory is read once");
}

static GpuReduce *streamed(const ReducePlanner *p, Team team, int threads) {
    Graph *g = p->graph;
    GpuReduce *r = reduce_new(p, team, team == TEAM_THREAD ? 1 : p->width, false, ir_bool(g, true));
    r->threads = block_size(p, threads);
    r->edge_depth = 1;
    if (team == TEAM_THREAD) r->team_bits = ix(g, 0);
    if (team == TEAM_LANES) r->team_bits = lane_bits(p, r);
    if (team == TEAM_COLUMN) r->team_bits = column_bits(p, r);
    return r;
}

static Node *stream(const ReducePlanner *p, Node *uncovered, Team team, int threads,
                    const char *reason) {
    if (ir_is(uncovered, false)) return uncovered;
    const GpuReduce *r = streamed(p, team, threads);
    return add_variant(p, uncovered, r, ir_bool(p->graph, true), reason);
}

// A launch per pass, and one for the outputs per row. Without `always`, only for a few long rows.
static Node *split(const ReducePlanner *p, Node *uncovered, bool always) {
    if (ir_is(uncovered, false)) return uncovered;
    Graph *g = p->graph;
    int units = p->plan->arch->multiprocessors;
    GpuReduce *r = streamed(p, p->tiled ? TEAM_COLUMN : TEAM_BLOCK, p->tuning->block_size);
    int busy = MAX(1, units * p->tuning->busy_threads / r->threads);
    Node *blocks = blocks_of(g, r), *rows = loops_count(g, gpu_reduce_rows(g, r));
    Node *when = ir_and(
        g, ix_at_most(g, rows, p->tiled ? (int64_t)units * p->tuning->split_tiles : busy / 2),
        ix_at_least(g, p->size, (p->tiled ? p->tuning->split_column : p->tuning->split_row) + 1));

    // Enough parts to fill the GPU, each of a few batches. Each block of a later pass joins all the
    // parts of its tiles, so tiles get fewer then.
    Node *parts = times_into(g, busy, rows), *work = ix_div(g, p->size, ix(g, r->width));
    if (p->tiled) {
        int warp = p->plan->arch->warp_size;
        parts = ix_min(g, times_into(g, busy * warp, rows), ix(g, p->rereads ? units : busy));
        work = ix_mul(g, ix_min(g, p->size, ix(g, INT32_MAX)),
                      ix_min(g, contiguous_tiles(g, r), ix(g, warp)));
    }
    parts = ix_min(g, parts, ix_div(g, work, ix(g, 2 * (int64_t)r->depth * r->threads)));
    int chosen = gpu_choice(p->schedule, KEY_SPLITS, 0);
    r->parts = chosen ? ix(g, chosen) : ix_max(g, parts, ix(g, 1));

    Variant variant =
        variant_of(p, r, always ? ir_bool(g, true) : when,
                   "blocks share each long row, and join their parts in the workspace");
    variant.workspace =
        ix_times(g, ix_mul(g, rows, r->parts), gpu_reduce_part_bytes(r, r->registers.count));
    EACH (pass, r->passes.passes)
        gpu_add_launch(p->plan, p->schedule, &variant, pass->state.count ? "fold" : "store",
                       ix_mul(g, blocks, r->parts));
    if (r->passes.stores.count) gpu_add_launch(p->plan, p->schedule, &variant, "finish", blocks);
    return plan_add(p->plan, uncovered, variant);
}

Node *gpu_reduce_plan_tiles(const ReducePlanner *p, Node *uncovered) {
    if (allows(p, TIER_TILED) && p->flat->kind == KERNEL_REDUCE && p->rereads)
        uncovered = hold_in_columns(p, uncovered);
    if (allows(p, TIER_SPLIT) && p->passes.joins)
        uncovered = split(p, uncovered, p->tier == TIER_SPLIT);
    return stream(p, uncovered, TEAM_COLUMN, p->tuning->block_size,
                  "neighbouring outputs are contiguous, so a thread takes several");
}

Node *gpu_reduce_plan_rows(const ReducePlanner *p, Node *uncovered) {
    if (p->tier == TIER_SERIAL)
        return stream(p, uncovered, TEAM_THREAD, p->tuning->small_block_size,
                      p->passes.joins
                          ? "the schedule leaves each output to one thread"
                          : "a fold has no join, or a huge one, so one thread takes it in order");
    bool may_hold = p->flat->kind == KERNEL_REDUCE;
    if (may_hold) uncovered = hold_rows(p, uncovered);
    Node *before_clusters = uncovered;
    if (may_hold && may_use_clusters(p))
        uncovered =
            hold_in_blocks(p, uncovered, TEAM_CLUSTER, p->tuning->small_block_size, GPU_MAX_THREADS,
                           "a cluster of blocks holds a row in registers, so memory is read once");
    if (p->tier == TIER_WARP)
        return stream(p, uncovered, TEAM_LANES, p->tuning->small_block_size,
                      "a row is too long for a warp's registers, so it is streamed");
    // One block gains only from rereading a row in the cache, and rows that clusters left uncovered
    // are too long for that.
    if (allows(p, TIER_SPLIT))
        uncovered = split(p, uncovered, p->tier == TIER_SPLIT || uncovered != before_clusters);
    return stream(p, uncovered, TEAM_BLOCK, p->rereads ? GPU_MAX_THREADS : p->tuning->block_size,
                  p->rereads ? "a row is too long for registers, so a block reads it once per pass"
                             : "there are rows enough for a block to stream each");
}
