// Rows are held in the registers of ever larger teams while they fit. Past that they are streamed
// in batches, by one team each, or by many if there are too few rows to fill the GPU.
#include "plan/gpu/reduce_variants.h"

#include "ir/narrow.h"

enum {
    HELD_BYTES = 128,    // of a row, in each thread's registers
    STREAMED_BYTES = 64, // in flight, per thread
    MAX_DEPTH = 8,
    MAX_BATCH = 64, // elements per thread, whose code is all written out
    CHAIN = 128,    // elements that a thread adds in a row, within the bound of a sum
    CLUSTER = 8,    // blocks; the most that every GPU with clusters allows
    SMALL_BLOCK = 128,
    BLOCK = 256,
    SHORT_ROW = 16,       // packs, up to which peeling a row costs more than it gains
    SPLIT_ROW = 32 << 10, // elements, above which a few rows are worth a second launch
    SPLIT_COLUMN = 256,
    COLUMN_SHARE = 32,   // elements per thread, below which a column is not shared further
    BUSY_THREADS = 1024, // per multiprocessor, to saturate memory
};

static bool allows(const ReducePlanner *p, Tier tier) {
    return !p->done && (p->tier == TIER_ANY || p->tier == tier);
}

static int block_size(const ReducePlanner *p, int otherwise) {
    return gpu_choice(p->schedule, KEY_BLOCK_SIZE, otherwise);
}

static int floor_log2(int number) {
    return 31 - __builtin_clz((unsigned)MAX(1, number));
}

// The logarithm of the fewest threads, up to `most`, among which none has more than `each`.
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

// Before the first aligned element of a run, and after its last whole pack.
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
    int bytes = gpu_reduce_registers(g, r), along = team == TEAM_COLUMN ? 1 : width;
    int depth = (held ? HELD_BYTES : STREAMED_BYTES) / (width * bytes);
    r->depth = MAX(1, MIN(depth, MIN(MAX_DEPTH, MAX_BATCH / width)));
    r->batches = held || !r->passes.joins ? 0 : CHAIN / (r->depth * along);
    return r;
}

// The elements that lie outside a reduce's packs, at most.
static Node *edge_count(Graph *g, const GpuReduce *r) {
    return ix_times(g, loops_count(g, gpu_reduce_runs(r)), r->edges);
}

// Enough lanes for the row, each with a few loads in flight.
static Node *lane_bits(const ReducePlanner *p, const GpuReduce *r) {
    Graph *g = p->graph;
    int warp = p->plan->arch->warp_size, each = MIN(r->depth, r->width > 1 ? 4 : MAX_DEPTH);
    Node *bits = bits_for(g, p->size, (int64_t)each * r->width, warp);
    if (!r->held || !r->edges) return bits;
    return ix_max(g, bits, bits_for(g, edge_count(g, r), r->edge_depth, warp));
}

// The most threads that may share a tile, which leaves `abreast` of them on neighbouring tiles.
static int column_limit(const GpuReduce *r, int abreast) {
    bool can_join = r->passes.joins && r->threads == 1 << floor_log2(r->threads) &&
                    gpu_reduce_total_bytes(&r->passes) * r->threads <= GPU_STATIC_SHARED;
    return can_join ? MAX(1, r->threads / abreast) : 1;
}

// The tiles that lie side by side in memory.
static Node *tiles_abreast(Graph *g, const GpuReduce *r) {
    Loops tiles = gpu_reduce_rows(g, r);
    return tiles.count ? LAST(tiles).count : ix(g, 1);
}

// A warp's worth of tiles abreast, if there are that many. The block's other threads go down the
// columns, as long as each gets enough to pay for their join.
static Node *column_bits(const ReducePlanner *p, const GpuReduce *r) {
    Graph *g = p->graph;
    if (column_limit(r, 1) == 1) return ix(g, 0);
    Node *abreast = bits_for(g, tiles_abreast(g, r), 1, p->plan->arch->warp_size);
    return ix_min(g, ix_sub(g, ix(g, floor_log2(r->threads)), abreast),
                  bits_for(g, p->size, COLUMN_SHARE, column_limit(r, 1)));
}

static Node *team_size(Graph *g, const GpuReduce *r) {
    return r->team_bits ? ir_binary(g, OP_SHL, ix(g, 1), r->team_bits) : ix(g, r->threads);
}

// The blocks that give each row one team.
static Node *blocks_of(Graph *g, const GpuReduce *r) {
    Node *rows = loops_count(g, gpu_reduce_rows(g, r));
    if (r->team == TEAM_CLUSTER)
        return ix_times(g, ix_min(g, rows, ix(g, GPU_MAX_BLOCKS)), CLUSTER);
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
                     .splits = r->team == TEAM_CLUSTER ? ix(g, CLUSTER) : r->parts,
                     .gpu = NEW(g->arena, (GpuVariant){.reduce = r}),
                     .workspace = ix(g, 0)};
}

// A variant of one launch. If the one before it has the same code, they share a function.
static void add_variant(ReducePlanner *p, const GpuReduce *r, int threads, Node *when,
                        const char *reason) {
    Variant variant = variant_of(p, r, when, reason);
    variant.block_size = threads;
    const char *word = r->team == TEAM_CLUSTER ? "cluster" : tier_name(variant.tier);
    Launch *launch = gpu_add_launch(p->plan, p->schedule, &variant, word, blocks_of(p->graph, r));
    if (r->team == TEAM_CLUSTER) launch->cluster = CLUSTER;
    if (p->plan->variants.count && LAST(p->plan->variants).gpu->reduce == r)
        launch->function = LAST(p->plan->variants).launches.at[0].function;
    p->done = !plan_add(p->plan, variant);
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
static void hold_in_lanes(ReducePlanner *p, int width, int64_t longest, const char *reason) {
    Graph *g = p->graph;
    GpuReduce *r = reduce_new(p, TEAM_LANES, width, true, ir_bool(g, true));
    int warp = p->plan->arch->warp_size;
    Node *when = longest < (int64_t)width * r->depth * warp ? ix_at_most(g, p->size, longest)
                                                            : fits(p, r, warp);
    if (ir_is(when, false)) return;
    int depth = r->depth;
    r = reduce_new(p, TEAM_LANES, width, true, when);
    r->depth = depth;
    r->threads = block_size(p, SMALL_BLOCK);
    r->team_bits = lane_bits(p, r);
    if (ir_is(r->team_bits, 0) && p->tier == TIER_ANY) r->team = TEAM_THREAD;
    trim(p, r, team_size(g, r));
    add_variant(p, r, r->threads, when, reason);
}

// Blocks of `fewest` to `most` threads, doubling, all of which run one function.
static void hold_in_blocks(ReducePlanner *p, Team team, int fewest, int most, const char *reason) {
    Graph *g = p->graph;
    int blocks = team == TEAM_CLUSTER ? CLUSTER : 1;
    const GpuReduce *probe = reduce_new(p, team, p->width, true, ir_bool(g, true));
    fewest = block_size(p, fewest), most = block_size(p, most);
    while (fewest <= most && ir_is(fits(p, probe, fewest * blocks), false)) fewest *= 2;
    if (fewest > most) return;
    if (ir_is(fits(p, probe, fewest * blocks), true)) most = fewest;

    GpuReduce *r = reduce_new(p, team, p->width, true, fits(p, probe, most * blocks));
    r->depth = probe->depth;
    r->threads = most;
    r->any_block = fewest < most;
    trim(p, r, ix(g, (int64_t)fewest * blocks));
    r->depth = MIN(r->depth, probe->depth);
    r->edge_depth = MIN(r->edge_depth, probe->edge_depth);
    for (int threads = fewest; threads <= most && !p->done; threads *= 2)
        add_variant(p, r, threads, fits(p, probe, threads * blocks), reason);
}

static void hold_in_columns(ReducePlanner *p) {
    enum { ABREAST = 8 }; // tiles of 16 bytes, which make one line of the cache
    Graph *g = p->graph;
    GpuReduce *probe = reduce_new(p, TEAM_COLUMN, p->width, true, ir_bool(g, true));
    probe->threads = block_size(p, BLOCK);
    int most = column_limit(probe, ABREAST);
    Node *when = fits(p, probe, most);
    if (ir_is(when, false)) return;
    GpuReduce *r = reduce_new(p, TEAM_COLUMN, p->width, true, when);
    r->depth = probe->depth;
    r->threads = probe->threads;
    r->team_bits = bits_for(g, p->size, r->depth, most);
    trim(p, r, team_size(g, r));
    add_variant(p, r, r->threads, when, "short columns stay in registers, so memory is read once");
}

static void hold_rows(ReducePlanner *p) {
    Graph *g = p->graph;
    bool has_clusters = p->plan->arch->cluster_size >= CLUSTER && p->tier == TIER_ANY;
    bool is_even = ir_is(gpu_divides(g, p->width, p->size), true) &&
                   ir_is(ix_at_least(g, p->size, 4 * (int64_t)p->width), true);
    if (allows(p, TIER_WARP) && p->width > 1 && !is_even)
        hold_in_lanes(p, 1, (int64_t)SHORT_ROW * p->width,
                      "a few lanes hold a short row, so that a warp folds many at once");
    if (allows(p, TIER_WARP))
        hold_in_lanes(p, p->width, INT64_MAX, "a warp, or part of one, holds a row in registers");
    int most = !p->rereads ? BLOCK : has_clusters ? GPU_MAX_THREADS / 2 : GPU_MAX_THREADS;
    if (allows(p, TIER_BLOCK))
        hold_in_blocks(p, TEAM_BLOCK, SMALL_BLOCK, most,
                       "a block holds a row in registers, so memory is read once");
    if (!p->done && has_clusters && p->rereads)
        hold_in_blocks(p, TEAM_CLUSTER, SMALL_BLOCK, GPU_MAX_THREADS,
                       "a cluster of blocks holds a row in registers, so memory is read once");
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

static void stream(ReducePlanner *p, Team team, int threads, const char *reason) {
    const GpuReduce *r = streamed(p, team, threads);
    add_variant(p, r, r->threads, ir_bool(p->graph, true), reason);
}

// A launch per pass, and one for the outputs per row. Without `always`, only for a few long rows.
static void split(ReducePlanner *p, bool always) {
    Graph *g = p->graph;
    int units = p->plan->arch->multiprocessors;
    GpuReduce *r = streamed(p, p->tiled ? TEAM_COLUMN : TEAM_BLOCK, BLOCK);
    int busy = units * BUSY_THREADS / r->threads;
    Node *blocks = blocks_of(g, r), *rows = loops_count(g, gpu_reduce_rows(g, r));
    Node *when = ir_and(g, ix_at_most(g, rows, p->tiled ? (int64_t)units * 64 : busy / 2),
                        ix_at_least(g, p->size, (p->tiled ? SPLIT_COLUMN : SPLIT_ROW) + 1));

    // Enough parts to fill the GPU, each of a few batches. Each block of a later pass joins all the
    // parts of its tiles, so tiles get fewer then.
    Node *parts = times_into(g, busy, rows), *work = ix_div(g, p->size, ix(g, r->width));
    if (p->tiled) {
        int warp = p->plan->arch->warp_size;
        parts = ix_min(g, times_into(g, busy * warp, rows), ix(g, p->rereads ? units : busy));
        work = ix_mul(g, ix_min(g, p->size, ix(g, INT32_MAX)),
                      ix_min(g, tiles_abreast(g, r), ix(g, warp)));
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
    p->done = !plan_add(p->plan, variant);
}

void gpu_reduce_plan_tiles(ReducePlanner *p) {
    bool may_hold = p->flat->kind == KERNEL_REDUCE && p->rereads;
    if (allows(p, TIER_TILED) && may_hold) hold_in_columns(p);
    if (allows(p, TIER_SPLIT) && p->passes.joins) split(p, p->tier == TIER_SPLIT);
    if (!p->done)
        stream(p, TEAM_COLUMN, BLOCK,
               "neighbouring outputs are contiguous, so a thread takes several");
}

void gpu_reduce_plan_rows(ReducePlanner *p) {
    if (p->tier == TIER_SERIAL) {
        stream(p, TEAM_THREAD, SMALL_BLOCK,
               p->passes.joins
                   ? "the schedule leaves each output to one thread"
                   : "a fold has no join, or a huge one, so one thread takes it in order");
        return;
    }
    if (p->flat->kind == KERNEL_REDUCE) hold_rows(p);
    if (!p->done && p->tier == TIER_WARP)
        stream(p, TEAM_LANES, SMALL_BLOCK,
               "a row is too long for a warp's registers, so it is streamed");
    // What no cluster holds is too long to stay in the cache, which is all that one block gains.
    bool is_huge = p->plan->variants.count && LAST(p->plan->variants).tier == TIER_SPLIT;
    if (allows(p, TIER_SPLIT)) split(p, p->tier == TIER_SPLIT || is_huge);
    if (!p->done)
        stream(p, TEAM_BLOCK, p->rereads ? GPU_MAX_THREADS : BLOCK,
               p->rereads ? "a row is too long for registers, so a block reads it once per pass"
                          : "there are rows enough for a block to stream each");
}
