// Chooses the shape of a patch. The plainest one is kept if memory hides its work; otherwise others
// are built, and the cheapest is taken.
#include "lower/lower.h"
#include "lower/pairs.h"
#include "lower/specialise.h"
#include "plan/gpu/patch.h"

#include <math.h>

// Of at most so many elements along each dim, and in all.
static bool windows_fit(const Plan *plan, const Kernel *kernel, int longest, int most) {
    const Tuning *t = plan->arch->tuning;
    Node *size = ix(kernel->graph, 1);
    EACH (window, kernel->windows) {
        if (!ir_is(ix_at_most(kernel->graph, window->count, longest), true)) return false;
        size = ix_mul(kernel->graph, size, window->count);
        if (size->value.i > most) return false;
    }
    int nodes = ir_reach(kernel->graph, kernel_roots(kernel)).count;
    return size->value.i <= MAX(1, t->patch_unrolled_nodes / nodes);
}

bool gpu_map_fits(const Plan *plan, const Kernel *kernel) {
    return windows_fit(plan, kernel, plan->arch->tuning->patch_window,
                       plan->arch->tuning->patch_window);
}

static bool is_light(const Mapping *m, const Patch *patch) {
    PatchCost cost = patch_cost(m, patch);
    return cost.nodes <= m->tuning->patch_nodes && cost.carried <= m->tuning->most_carried &&
           cost.registers <= m->tuning->patch_registers;
}

// Only a stencil's plainest patch slides: a pool's windows seldom overlap by much.
static const Loop *plain_sliding_loop(const Mapping *m) {
    return m->kernel->kind == KERNEL_STENCIL ? mapping_sliding_loop(m, CARRY_REPEATS) : NULL;
}

static int widest_lanes(const Mapping *m) {
    return MIN(gpu_choice(m->patches->schedule, KEY_SIMD_WIDTH, INT32_MAX),
               packer_lanes(m->graph, m->roots, LAST(m->loops).dim));
}

static Patch *plain_wide(Mapping *m, int outputs) {
    PatchShape shape = {&LAST(m->loops), outputs ? outputs : widest_lanes(m), true, .rows = 1,
                        .sliding = plain_sliding_loop(m)};
    // To slide, a thread may halve its pack, but no more.
    for (int widest = shape.lanes; widest > 1; shape.lanes /= 2) {
        if (shape.lanes < (outputs ? outputs : shape.sliding ? MAX(2, widest / 2) : 2)) {
            if (!shape.sliding) break;
            shape.sliding = NULL;
            shape.lanes = widest;
        }
        Patch *patch = patch_build(m, shape);
        if (patch && ((outputs && !shape.sliding) || is_light(m, patch))) return patch;
    }
    return NULL;
}

// Outputs that are spread along the innermost long loop keep each access of a warp contiguous.
static const Loop *spread_of(const Mapping *m, const Loop *sliding, int64_t shortest) {
    for (int i = m->loops.count - 1; i >= 0; i--) {
        const Loop *loop = &m->loops.at[i];
        if (loop != sliding && range_of(m->ranges, loop->count).high >= shortest) return loop;
    }
    return NULL;
}

static Patch *plain_spread(Mapping *m, int outputs) {
    const Tuning *t = m->tuning;
    PatchShape shape = {.rows = 1, .sliding = plain_sliding_loop(m)};
    shape.along = spread_of(m, shape.sliding, (int64_t)t->spread_threads * t->spread_outputs);
    if (!shape.along && outputs > 1) shape.along = spread_of(m, shape.sliding, 0);
    shape.lanes = !shape.along                  ? 1
                  : outputs                     ? outputs
                  : m->is_huge || shape.sliding ? 1
                                                : t->spread_outputs;
    for (;;) {
        Patch *patch = patch_build(m, shape);
        bool is_heavy = !patch || !is_light(m, patch);
        if (shape.lanes > 1 && !outputs &&
            (is_heavy || shape.lanes * ir_count(m->graph, m->roots, OP_LOAD) > t->spread_loads))
            shape.lanes /= 2;
        else if (shape.sliding && is_heavy)
            shape.sliding = NULL;
        else
            return patch;
    }
}

typedef struct {
    Mapping *mapping;
    Patch *patch; // may be null
    double score;
} Best;

// Less work gains nothing once memory hides it. Registers leave fewer warps to wait with, and a
// thread with few bytes has few in flight.
static double score_of(const Mapping *m, const Patch *patch) {
    const Tuning *t = m->tuning;
    if (!patch) return INFINITY;
    PatchCost cost = patch_cost(m, patch);
    int most = MIN(t->heavy_patch_registers,
                   (1 << 16) / gpu_choice(m->patches->schedule, KEY_BLOCK_SIZE, 1) * 2 / 3);
    if (cost.nodes > t->heavy_patch_nodes || cost.registers > most) return INFINITY;
    return fmax(cost.work, t->hidden_work_percent / 100.0) *
           (1 + (double)cost.registers / t->doubling_registers) *
           (1 + t->doubling_bytes / cost.bytes);
}

// Returns whether the shape is possible.
static bool try_shape(Best *best, Mapping *m, PatchShape shape) {
    if (shape.lanes * shape.rows > GPU_MAX_TILE_WIDTH ||
        shape.lanes * shape.rows * ir_count_values(m->graph, m->roots) >
            m->tuning->tried_patch_nodes)
        return false;
    Patch *patch = patch_build(m, shape);
    double score = score_of(m, patch);
    if (score < best->score) *best = (Best){m, patch, score};
    return isfinite(score);
}

// The loop along which a tensor is contiguous, if that is not the innermost.
static const Loop *transposing_loop(const Mapping *m) {
    Nodes all = ir_reach(m->graph, m->roots);
    for (const Loop *loop = &LAST(m->loops) - 1; loop >= m->loops.at; loop--)
        EACH (node, all)
            if ((*node)->op == OP_LOAD && (*node)->dims & dim_bit(LAST(m->loops).dim) &&
                packer_lanes(m->graph, NODES(*node), loop->dim) > 1)
                return loop;
    return NULL;
}

static void try_rows(Best *best, Mapping *m, PatchShape shape) {
    const Loop *transposing = transposing_loop(m);
    for (const Loop *loop = m->loops.at; loop < &LAST(m->loops); loop++)
        if (loop != shape.sliding &&
            (transposing ? loop == transposing : m->tapped & dim_bit(loop->dim)))
            shape.across = loop;
    shape.transposes = shape.across && shape.across == transposing;
    if (shape.transposes && shape.is_wide) {
        // Narrower packs than it can have would leave part of each sector unused.
        shape.rows = MIN(packer_lanes(m->graph, m->roots, transposing->dim),
                         GPU_MAX_TILE_WIDTH / shape.lanes);
        while (shape.rows > 1 && !try_shape(best, m, shape)) shape.rows /= 2;
        return;
    }
    for (shape.rows = 1; shape.rows <= (shape.across ? m->tuning->patch_rows : 1); shape.rows *= 2)
        try_shape(best, m, shape);
}

static void search(Best *best, Mapping *m, bool is_wide) {
    const Loop *sliding = mapping_sliding_loop(m, CARRY_PARTIALS), *inner = &LAST(m->loops);
    bool may_pair = is_wide && m->patches->plan->arch->has_pairs &&
                    pairs_zip(m->ranges, m->roots, inner->dim, 1).count;
    for (int lanes = is_wide ? widest_lanes(m) : 1; lanes >= 1 + is_wide; lanes /= 2) {
        PatchShape shape = {inner, lanes, is_wide, .regroups = true, .pairs = may_pair};
        try_rows(best, m, shape);
        if (!sliding) continue;
        shape.sliding = sliding;
        shape.method = m->kernel->windows.count ? CARRY_PARTIALS : CARRY_REPEATS;
        try_rows(best, m, shape);
    }
}

// With its windows folded one dim at a time, where that saves work.
static const Kernel *separated(const Mapping *m) {
    Storage storage = {
        .lane = LAST(m->loops).dim,
        .most_rows = MAX_TAP_DISTANCE,
        .has_tall_buffers = true,
        .in_registers = true,
        .costs = {.tall_window = 2, .long_window = INT32_MAX, .shuffled_stride = MAX_LANE_STRIDE},
        .when = ir_bool(m->graph, true),
        .most_inlined = MAX_INLINED};
    EACH (loop, m->loops) PUSH(m->graph->arena, storage.dims, loop->dim);
    const Kernel *kernel = m->kernel->windows.count > 1
                               ? lower_kernel(m->patches->source, METHOD_TWO_PASSES, &storage)
                               : NULL;
    return kernel ? kernel : m->kernel;
}

static Best improved(Mapping *m, Patch *plain, bool is_wide) {
    Best best = {m, plain,
                 score_of(m, plain) * 0.9}; // an estimate must be well ahead to be believed
    if (m->is_huge || !m->index32 || !m->loops.count) return best;
    int enough = !plain || !plain->shape.sliding ? m->tuning->plain_work_percent
                 : is_wide                       ? m->tuning->hidden_work_percent
                                                 : 0;
    if (plain && patch_cost(m, plain).work * 100 <= enough) return best;
    const Kernel *kernel = separated(m);
    if (kernel != m->kernel) {
        Mapping own = mapping_of(m->patches, kernel, true, m->unrolled);
        m = NEW(m->graph->arena, own);
    }
    if (!ir_count(m->graph, m->roots, OP_LOOP)) search(&best, m, is_wide);
    return best;
}

static Mapping *small_mapping(const Patches *patches, bool is_32_bit) {
    Mapping m =
        mapping_of(patches, patches->kernel, is_32_bit, patches->plan->arch->tuning->patch_window);
    return NEW(m.graph->arena, m);
}

// The channels of an image are most often three, and only if that is known can packs cross pixels.
static void add_three_channels(const Patches *patches, const Mapping *m, Node *uncovered,
                               int unrolled) {
    const Loop *channel = &LAST(m->loops);
    if (m->kernel->kind != KERNEL_STENCIL || m->loops.count < 2 || channel->dim->kind != DIM_FREE ||
        ir_is_const(channel->count) || m->tapped & dim_bit(channel->dim) ||
        !(m->tapped & dim_bit(channel[-1].dim)) ||
        !pixels_can_merge(m->kernel, m->roots,
                          (Plane){.column = channel[-1].dim, .channel = channel->dim}))
        return;
    Patches *special = arena_copy(m->graph->arena, patches, sizeof *patches);
    special->source = specialise_dim(patches->source, channel->dim, 3);
    special->kernel = specialise_dim(patches->kernel, channel->dim, 3);
    special->only = ir_binary(m->graph, OP_EQ, channel->dim->size, ix(m->graph, 3));
    Mapping own = mapping_of(special, special->kernel, true, unrolled),
            *three = NEW(m->graph->arena, own);
    Best best =
        improved(three, unrolled > m->tuning->patch_window ? NULL : plain_wide(three, 0), true);
    if (best.patch) patch_add(best.mapping, best.patch, uncovered);
}

Node *gpu_map_wide(const Patches *patches, Node *uncovered, int outputs) {
    Mapping *m = small_mapping(patches, patches->kernel->kind != KERNEL_REDUCE);
    if (!m->loops.count || (m->is_huge && !outputs)) return uncovered;
    if (!outputs) add_three_channels(patches, m, uncovered, m->unrolled);
    // A transpose's addresses are as costly as a stencil's.
    if (!m->index32 && !outputs && transposing_loop(m)) m = small_mapping(patches, true);
    Best best = {m, plain_wide(m, outputs), 0};
    if (!outputs) best = improved(m, best.patch, true);
    return best.patch ? patch_add(best.mapping, best.patch, uncovered) : uncovered;
}

Node *gpu_map_spread(const Patches *patches, Node *uncovered, int outputs, bool is_32_bit) {
    if (ir_is(uncovered, false)) return uncovered;
    Mapping *m = small_mapping(patches, is_32_bit);
    Best best = {m, plain_spread(m, outputs), 0};
    if (!gpu_outputs(patches->schedule) &&
        gpu_choice(patches->schedule, KEY_TIER, TIER_ANY) == TIER_ANY)
        best = improved(m, best.patch, false);
    return patch_add(best.mapping, best.patch, uncovered);
}

// Members that are whole words are already stored well one to a thread.
static bool has_members(const Kernel *kernel, const Dim *dim) {
    bool is_last = false;
    if (!ir_is_const(dim->size) || dim->size->value.i < 2 || dim->size->value.i > MAX_LANE_STRIDE)
        return false;
    EACH (argument, kernel->arguments) {
        const Tensor *tensor = argument->tensor;
        if (!tensor || tensor->dims.count < 2 || LAST(tensor->dims) != dim) continue;
        if (tensor->strided ||
            (tensor->kind == TENSOR_OUT && type_size(tensor->type) >= 4 && !kernel->windows.count))
            return false;
        is_last = true;
    }
    return is_last;
}

void gpu_map_structures(Patches patches, Node *uncovered) {
    const Kernel *kernel = patches.kernel;
    Arena *arena = kernel->graph->arena;
    if (kernel->windows.count > 1 || !gpu_map_fits(patches.plan, kernel)) return;
    const Mapping *plain = small_mapping(&patches, false);
    EACH (window, kernel->windows)
        if (has_members(kernel, window->dim)) PUSH(arena, patches.written_out, window->dim);
    EACH (loop, plain->loops)
        if (!kernel->windows.count && !patches.written_out.count &&
            loop->count == loop->dim->size && has_members(kernel, loop->dim))
            PUSH(arena, patches.written_out, loop->dim);
    if (!patches.written_out.count) return;
    Mapping *m = small_mapping(NEW(arena, patches), false);
    Patch *patch = m->loops.count && !m->is_huge && !ir_count(m->graph, m->roots, OP_LOOP)
                       ? plain_wide(m, 0)
                       : NULL;
    if (patch) patch_add(m, patch, uncovered);
}

bool gpu_map_transposes(const Patches *patches) {
    const Mapping *m = small_mapping(patches, false);
    return m->loops.count && transposing_loop(m);
}

Node *gpu_map_large(const Patches *patches, Node *uncovered) {
    const Tuning *t = patches->plan->arch->tuning;
    if (!windows_fit(patches->plan, patches->kernel, t->large_patch_window,
                     t->separated_patch_window))
        return uncovered;
    Mapping own = mapping_of(patches, patches->kernel, true, t->large_patch_window),
            *m = NEW(own.graph->arena, own);
    if (m->loops.count) add_three_channels(patches, m, uncovered, m->unrolled);
    for (int is_wide = 1; is_wide >= 0; is_wide--) {
        Best best = improved(m, NULL, is_wide);
        if (best.score * 100 <= t->worst_work_percent)
            uncovered = patch_add(best.mapping, best.patch, uncovered);
    }
    return uncovered;
}
