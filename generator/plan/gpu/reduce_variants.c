#include "plan/gpu/reduce_variants.h"

#include "ir/narrow.h"
#include "lower/accuracy.h"
#include "lower/nests.h"
#include "lower/quotients.h"

Node *reduce_bits_for(Graph *g, Node *count, int64_t each, int most) {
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

GpuReduce *reduce_new(const ReducePlanner *p, Team team, RowLength length, int threads,
                      Node *when) {
    Graph *g = p->graph;
    bool held = length == ROW_HELD;
    int width = team == TEAM_THREAD ? 1 : p->width;
    GpuReduce *r =
        NEW(g->arena, (GpuReduce){.team = team,
                                  .threads = gpu_choice(p->schedule, KEY_BLOCK_SIZE, threads),
                                  .cluster = 1,
                                  .width = width,
                                  .held = held,
                                  .is_short = length != ROW_ANY,
                                  .aligned = p->aligned,
                                  .part = nest_part_dim(p->flat),
                                  .replaces = replaces_input(p->flat)});
    r->passes = passes_build(held ? p->nested : p->flat, when, PART_SIZE, r->is_short);
    DimSet folded = loops_dims(r->passes.folded);
    Nodes roots = narrow_to(r->passes.ranges, passes_roots(g, &r->passes), folded, 4);
    Loop run = LAST(r->passes.folded);
    if (passes_have_groups(&r->passes)) r->group_lanes = (int)run.count->value.i / width;
    passes_replace(g, &r->passes,
                   quotients_share(g, roots, r->group_lanes ? dim_bit(run.dim) : folded));
    // The rows of a tile are all aligned, or few of them are.
    r->wide = width > 1 && width == 1 << floor_log2(width) && (team != TEAM_COLUMN || r->aligned) &&
              width <= gpu_choice(p->schedule, KEY_SIMD_WIDTH, width);
    if (team != TEAM_COLUMN && width > 1 && !r->aligned) {
        r->leader = gpu_reduce_leader(g, &r->passes, LAST(r->passes.folded).dim);
        r->edges = edges_of(LAST(r->passes.folded).count, width);
        r->edge_depth = held ? MAX(width / 4, MIN(2, r->passes.folded.count)) : 1;
    }
    int bytes = gpu_reduce_registers(g, r, tuning_pass_costs(p->tuning)),
        along = team == TEAM_COLUMN ? 1 : width;
    int held_bytes = p->held_bytes ? p->held_bytes : p->tuning->held_bytes;
    int depth = (held ? held_bytes : p->tuning->in_flight_bytes) / (width * bytes);
    int elements = MIN(p->tuning->batch_elements, GPU_PART_STEPS);
    r->depth = MAX(1, MIN(depth, MIN(p->tuning->batch_packs, elements / width)));
    r->batches = held || !r->passes.joins ? 0 : GPU_PART_STEPS / (r->depth * along);
    return r;
}

bool reduce_align(ReducePlanner *p) {
    Graph *g = p->graph;
    p->aligned = true;
    p->only = gpu_reduce_alignment(
        g, reduce_new(p, p->tiled ? TEAM_COLUMN : TEAM_BLOCK, ROW_ANY, 0, ir_bool(g, true)));
    return !p->only->dims && !p->only->reads && !ir_is(p->only, false);
}

Node *reduce_edge_count(Graph *g, const GpuReduce *r) {
    return ix_times(g, loops_count(g, gpu_reduce_runs(r)), r->edges);
}

Node *reduce_team_size(Graph *g, const GpuReduce *r) {
    return r->team_bits ? ir_binary(g, OP_SHL, ix(g, 1), r->team_bits) : ix(g, r->threads);
}

Node *reduce_fits(const ReducePlanner *p, const GpuReduce *r, int team) {
    Graph *g = p->graph;
    int64_t along = r->team == TEAM_COLUMN ? 1 : r->width;
    return ir_and(g, ix_at_most(g, p->size, along * r->depth * team),
                  ix_at_most(g, reduce_edge_count(g, r), (int64_t)r->edge_depth * team));
}

void reduce_trim(const ReducePlanner *p, GpuReduce *r, Node *team) {
    Graph *g = p->graph;
    if (!ir_is_const(team)) return;
    Node *packs = ix_div(g, p->size, ix(g, r->team == TEAM_COLUMN ? 1 : r->width));
    Node *depth = ix_ceil_div(g, packs, team),
         *edges = ix_ceil_div(g, reduce_edge_count(g, r), team);
    if (ir_is_const(depth)) r->depth = (int)MAX(1, MIN(r->depth, depth->value.i));
    if (ir_is_const(edges)) r->edge_depth = (int)MAX(1, MIN(r->edge_depth, edges->value.i));
    r->preloads = r->aligned && r->depth == 1;
    if (r->preloads) gpu_reduce_registers(g, r, tuning_pass_costs(p->tuning));
}

bool reduce_may_stash(const ReducePlanner *p) {
    return p->tier == TIER_ANY && p->rereads && p->passes.joins && p->flat->kind == KERNEL_REDUCE &&
           p->plan->arch->shared_bytes >= p->tuning->stashing_shared_bytes;
}

// A pack comes from shared memory so soon that a batch need only be long enough to pay for a
// survey.
int reduce_stash(const ReducePlanner *p, GpuReduce *r) {
    int bytes = gpu_reduce_stash(p->graph, r), along = r->team == TEAM_COLUMN ? 1 : r->width;
    int depth = MAX(1, MIN(r->depth, p->tuning->stashed_batch / along));
    r->batches = r->batches * r->depth / depth;
    r->depth = depth;
    return bytes;
}

// The joins have arrays of their own.
int reduce_stash_bytes(const ReducePlanner *p, const GpuReduce *r, int resident_blocks) {
    int totals = r->team == TEAM_COLUMN ? r->threads : GPU_MAX_THREADS / 32 + PORTABLE_CLUSTER;
    return (p->plan->arch->shared_bytes + GPU_RESERVED_SHARED) / resident_blocks -
           GPU_RESERVED_SHARED - totals * gpu_reduce_total_bytes(&r->passes);
}

// The blocks that give each of so many rows one team.
static Node *blocks_for(Graph *g, const GpuReduce *r, Node *rows) {
    if (r->team == TEAM_CLUSTER)
        return ix_times(g, ix_min(g, rows, ix(g, GPU_MAX_BLOCKS)), r->cluster);
    return ix_ceil_div(g, rows, ix_div(g, ix(g, r->threads), reduce_team_size(g, r)));
}

static Node *blocks_of(Graph *g, const GpuReduce *r) {
    return blocks_for(g, r, loops_count(g, gpu_reduce_rows(g, r)));
}

// As many teams as fill the GPU, unless each would then have too few rows to pay for its partial
// results, or too many for a sum's bound.
static Node *partial_rows(const ReducePlanner *p, const GpuReduce *r, int threads) {
    Graph *g = p->graph;
    Node *rows = loops_count(g, r->passes.kept);
    Node *busy =
        ix(g, (int64_t)p->plan->arch->multiprocessors * MAX(p->tuning->busy_threads, threads));
    busy = r->team_bits ? ir_binary(g, OP_SHR, busy, r->team_bits)
                        : ix_div(g, busy, ix(g, (int64_t)threads * r->cluster));
    return ix_max(g, ix_min(g, busy, ix_ceil_div(g, rows, ix(g, p->tuning->team_part_rows))),
                  ix_ceil_div(g, rows, ix(g, GPU_PART_STEPS)));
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
                     .splits = r->team == TEAM_CLUSTER ? ix(g, r->cluster) : r->parts,
                     .lowered = r->held ? p->nested : p->flat,
                     .gpu = NEW(g->arena, (GpuVariant){.reduce = r}),
                     .workspace = ix(g, 0)};
}

// Variants with one more condition hide one another as others do.
static Node *add_variant(const ReducePlanner *p, Node *uncovered, Variant variant) {
    Graph *g = p->graph;
    if (!p->only) return plan_add(p->plan, uncovered, variant);
    Node *own = variant.when;
    if (plan_covers(p->plan, uncovered, own)) return uncovered;
    gpu_require(g, &variant.when, p->only);
    variant.alignment = p->aligned ? GPU_PACK_BYTES : 0;
    if (p->aligned)
        variant.reason = text_concat(g->arena, variant.reason, "; its packs are all aligned");
    plan_add(p->plan, uncovered, variant);
    return ir_and(g, uncovered, ir_not(g, own));
}

Node *reduce_add_ladder(const ReducePlanner *p, Node *uncovered, GpuReduce *r, Ladder ladder,
                        const char *reason) {
    int first = p->plan->variants.count;
    EACH (rung, ladder) {
        Variant variant = variant_of(p, r, rung->when, reason);
        variant.block_size = rung->threads;
        const char *word = r->team == TEAM_CLUSTER ? "cluster" : tier_name(variant.tier);
        if (r->part) variant.partials = partial_rows(p, r, rung->threads);
        Launch *launch = gpu_add_launch(p->plan, p->schedule, &variant, word,
                                        r->part ? blocks_for(p->graph, r, variant.partials)
                                                : blocks_of(p->graph, r));
        launch->cluster = r->cluster;
        launch->shared_bytes = rung->shared_bytes;
        uncovered = add_variant(p, uncovered, variant);
    }
    // The last has the largest block, and emits the function.
    if (p->plan->variants.count > first) r->threads = LAST(p->plan->variants).block_size;
    for (int i = first; i + 1 < p->plan->variants.count; i++) {
        Launch *launch = p->plan->variants.at[i].launches.at;
        launch->function = LAST(p->plan->variants).launches.at->function;
        launch->reuses_function = true;
        r->any_block |= p->plan->variants.at[i].block_size != LAST(p->plan->variants).block_size;
    }
    return uncovered;
}

Node *reduce_add(const ReducePlanner *p, Node *uncovered, GpuReduce *r, Node *when,
                 const char *reason) {
    return reduce_add_ladder(p, uncovered, r,
                             (Ladder){.at = &(Rung){when, r->threads, 0}, .count = 1}, reason);
}

// A few threads of a column take each output, or all of a block if the parts are many.
static const GpuReduce *finish_of(const ReducePlanner *p, const GpuReduce *r) {
    if (r->team != TEAM_COLUMN || ir_is(r->team_bits, 0)) return r;
    GpuReduce *finish = arena_copy(p->graph->arena, r, sizeof *r);
    finish->width = 1;
    finish->totals = (PassRegisters){0};
    finish->team_bits = reduce_bits_for(p->graph, r->parts, 2, r->threads / 2);
    return finish;
}

// The parts fill the GPU once, unless each would then have only a batch or two. Every block of a
// later pass joins all the parts of its tiles, so tiles get fewer then.
Node *reduce_add_split(const ReducePlanner *p, Node *uncovered, GpuReduce *r, Node *when,
                       Node *work) {
    Graph *g = p->graph;
    int units = p->plan->arch->multiprocessors, chosen = gpu_choice(p->schedule, KEY_SPLITS, 0);
    Node *blocks = blocks_of(g, r);
    Node *parts = times_into(g, MAX(1, units * p->tuning->busy_threads / r->threads), blocks);
    if (p->tiled && p->rereads) parts = ix_min(g, parts, ix(g, units));
    parts = ix_min(g, parts, ix_div(g, work, ix(g, 2 * (int64_t)r->depth * r->threads)));
    r->parts = chosen ? ix(g, chosen) : ix_max(g, parts, ix(g, 1));
    r->finish = finish_of(p, r);

    Variant variant =
        variant_of(p, r, when, "blocks share each long row, and join their parts in the workspace");
    variant.workspace = ix_times(g, ix_mul(g, loops_count(g, r->passes.kept), r->parts),
                                 gpu_reduce_part_bytes(r, r->registers.count));
    EACH (pass, r->passes.passes)
        gpu_add_launch(p->plan, p->schedule, &variant, pass->state.count ? "fold" : "store",
                       ix_mul(g, blocks, r->parts));
    if (r->passes.stores.count)
        gpu_add_launch(p->plan, p->schedule, &variant, "finish", blocks_of(g, r->finish));
    if (p->tiled &&
        gpu_reduce_total_bytes(&r->passes) * r->width > p->tuning->thread_state_bytes / 2)
        gpu_limit_registers(p->plan, &variant);
    return add_variant(p, uncovered, variant);
}
