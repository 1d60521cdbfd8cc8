// Chooses the shape of a patch. The plainest one is kept if memory hides its work; otherwise others
// are built, and the cheapest is taken.
#include "lower/lower.h"
#include "lower/nests.h"
#include "lower/pairs.h"
#include "plan/gpu/patch.h"

#include <math.h>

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

Patch *patch_plain_wide(Mapping *m, int outputs) {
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

Patch *patch_plain_spread(Mapping *m, int outputs) {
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

// Less work gains nothing once memory hides it. Registers leave fewer warps to wait with, and a
// thread with few bytes has few in flight.
static double score_of(const Mapping *m, const Patch *patch) {
    const Tuning *t = m->tuning;
    if (!patch) return INFINITY;
    PatchCost cost = patch_cost(m, patch);
    int most = MIN(t->heavy_patch_registers,
                   GPU_REGISTER_FILE / gpu_choice(m->patches->schedule, KEY_BLOCK_SIZE, 1) * 2 / 3);
    if (cost.nodes > t->heavy_patch_nodes || cost.registers > most) return INFINITY;
    return fmax(cost.work, t->hidden_work_percent / 100.0) *
           (1 + (double)cost.registers / t->doubling_registers) *
           (1 + t->doubling_bytes / cost.bytes);
}

// Returns whether the shape is possible.
static bool try_shape(BestPatch *best, Mapping *m, PatchShape shape) {
    if (shape.lanes * shape.rows > GPU_MAX_TILE_WIDTH ||
        shape.lanes * shape.rows * ir_count_values(m->graph, m->roots) >
            m->tuning->tried_patch_nodes)
        return false;
    Patch *patch = patch_build(m, shape);
    double score = score_of(m, patch);
    if (score < best->score) *best = (BestPatch){m, patch, score};
    return isfinite(score);
}

static void try_rows(BestPatch *best, Mapping *m, PatchShape shape) {
    const Loop *transposing = mapping_transposing_loop(m);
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

static void search(BestPatch *best, Mapping *m, bool is_wide) {
    const Loop *sliding = mapping_sliding_loop(m, CARRY_PARTIALS), *inner = &LAST(m->loops);
    bool may_pair = is_wide && !nest_part_dim(m->kernel) && m->patches->plan->arch->has_pairs &&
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

BestPatch patch_improved(Mapping *m, Patch *plain, bool is_wide) {
    // An estimate must be well ahead to be believed.
    BestPatch best = {m, plain, score_of(m, plain) * 0.9};
    if (m->is_huge || !m->index32 || !m->loops.count) return best;
    int enough = !plain || !plain->shape.sliding ? m->tuning->plain_work_percent
                 : is_wide                       ? m->tuning->hidden_work_percent
                                                 : 0;
    if (plain && patch_cost(m, plain).work * 100 <= enough) return best;
    const Kernel *kernel = separated(m);
    if (kernel != m->kernel) m = mapping_new(m->patches, kernel, true, m->unrolled);
    if (!ir_count(m->graph, m->roots, OP_LOOP)) search(&best, m, is_wide);
    return best;
}
