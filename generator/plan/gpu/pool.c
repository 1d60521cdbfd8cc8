#include "plan/gpu/pool.h"

#include "ir/window.h"
#include "lower/accuracy.h"
#include "plan/gpu/index32.h"
#include "plan/gpu/map.h"
#include "plan/gpu/shape.h"

enum { M = SHAPE_M, N = SHAPE_N };

typedef struct {
    Plan *plan;
    const Tuning *tuning;
    const Kernel *kernel;
    const Schedule *schedule;
    Diag *diag;
    Passes passes; // to look at; each variant builds its own
    int block_size;
    bool is_32_bit; // the variants being added have positions in 32 bits
} PoolPlanner;

// The passes for each of `lanes` neighbouring outputs, with a state of its own.
static void replicate(Graph *g, const Passes *passes, int lanes, GpuPool *pool, Stores *stores) {
    EACH (pass, passes->passes) PUSH(g->arena, pool->passes, (PoolPass){.one = *pass});
    for (int lane = 0; lane < lanes; lane++) {
        Rewriter copy = rewriter_new(g, NULL, NULL);
        Node *index = lane ? ir_index(g, LAST(passes->kept).dim) : NULL;
        if (lane) map_put(&copy.done, index, ix_plus(g, index, lane));
        EACH (pass, pool->passes) {
            Nodes variables = nodes_concat(g, pass->one.state, pass->one.total);
            EACH (old, variables)
                map_put(&copy.done, *old,
                        ir_variable(g, (*old)->type, (*old)->label, (*old)->dims));
            Pass one = pass->one, *all = &pass->all;
            one.total_join = pass_absorb(g, &one);
            const Nodes from[] = {one.state, one.init,       one.step,
                                  one.total, one.total_init, one.total_join};
            Nodes *to[] = {&all->state, &all->init,       &all->step,
                           &all->total, &all->total_init, &all->total_join};
            for (int i = 0; i < COUNT_OF(from); i++)
                *to[i] = nodes_concat(g, *to[i], rewrite_all(&copy, from[i]));
        }
        Stores own = stores_from(g, rewrite_all(&copy, stores_roots(g, passes->stores)));
        EACH (store, own) PUSH(g->arena, *stores, *store);
    }
}

// How many neighbouring outputs have their windows at the same positions and fill a wide load.
static int wide_lanes(const PoolPlanner *p) {
    Graph *g = p->kernel->graph;
    if (!p->passes.kept.count) return 1;
    const Dim *inner = LAST(p->passes.kept).dim;
    EACH (window, p->kernel->windows)
        if ((window->start->dims | window->count->dims) & dim_bit(inner)) return 1;
    int lanes = packer_lanes(g, passes_roots(g, &p->passes), inner), bytes = 0;
    EACH (pass, p->passes.passes) {
        Nodes variables = nodes_concat(g, pass->state, pass->total);
        EACH (variable, variables) bytes += MAX(4, type_size((*variable)->type));
    }
    lanes = MIN(lanes, gpu_choice(p->schedule, KEY_SIMD_WIDTH, lanes));
    while (lanes > 1 && lanes * bytes > p->tuning->thread_state_bytes) lanes /= 2;
    return lanes;
}

static void shrink(const Kernel *kernel, GpuPool *pool) {
    Index32 index32 = {.ranges = pool->ranges};
    index32_restrict(kernel, pool->ranges);
    EACH (digit, pool->elements) digit->count = index32_node(&index32, digit->count);
    pool->size = digits_count(kernel->graph, pool->elements);
    pool->window_is_32_bit = range_of(pool->ranges, passes_window_size(kernel)).high <= INT32_MAX;
    EACH (pass, pool->passes) index32_step(&index32, &pass->step);
    index32_step(&index32, &pool->finish);
}

// This and the other functions that add variants return the calls that are still uncovered.
static Node *add_variant(const PoolPlanner *p, Node *uncovered, Node *when, PoolShape shape,
                         int lanes, const char *why) {
    Graph *g = p->kernel->graph;
    if (p->is_32_bit) gpu_require(g, &when, index32_condition(p->kernel));
    if (plan_covers(p->plan, uncovered, when)) return uncovered;
    int64_t part_size = (int64_t)GPU_PART_STEPS * shape_threads(&shape, N);
    Node *size = passes_window_size(p->kernel);
    bool one_part = !p->passes.joins || range_of(p->passes.ranges, size).high <= part_size;
    // A thread takes its elements in runs, so with long runs it may get far more than its share.
    one_part &= !p->passes.joins || shape.thread_tile[N] <= GPU_PART_STEPS / 2;
    Passes passes = passes_build(p->kernel, when, part_size, one_part);
    GpuPool pool = {.ranges = passes.ranges,
                    .is_32_bit = p->is_32_bit,
                    .shape = shape,
                    .lanes = lanes,
                    .outputs = digits_of(g, passes.kept, lanes),
                    .elements = digits_of(g, passes.folded, 1),
                    .part = one_part ? 0 : GPU_PART_STEPS};
    Packer packer = {.ranges = passes.ranges, .lanes = 1, .when = ir_bool(g, true), .widest = 1};
    if (lanes > 1)
        packer = packer_new(passes.ranges, LAST(passes.kept), lanes,
                            gpu_choice(p->schedule, KEY_SIMD_WIDTH, lanes));
    Stores stores = {0};
    replicate(g, &passes, lanes, &pool, &stores);
    EACH (pass, pool.passes)
        pass->step = packer_step(&packer, pass->all.state, pass->all.step, (Stores){0});
    pool.finish = packer_step(&packer, (Nodes){0}, (Nodes){0}, stores);
    if (lanes > 1 && packer.widest == 1) return uncovered;
    pool.size = digits_count(g, pool.elements);
    if (p->is_32_bit) shrink(p->kernel, &pool);

    Variant variant = {ir_and(g, when, packer.when), why, .simd_width = packer.widest,
                       .lowered = p->kernel, .alignment = packer.alignment};
    if (lanes > 1)
        variant.reason = text_format(g->arena, "%s, for %d neighbours along %s at once", why, lanes,
                                     LAST(passes.kept).dim->name);
    variant.gpu = NEW(g->arena, (GpuVariant){.pool = NEW(g->arena, pool)});
    shape_describe(g->arena, &shape, &variant);
    if (p->kernel->kind != KERNEL_POOL) variant.shape = NULL;
    gpu_add_launch(p->plan, p->schedule, &variant, "window",
                   ix_ceil_div(g, loops_count(g, passes.kept), ix(g, shape.block_tile[M])));
    gpu_limit_registers(p->plan, &variant);
    return plan_add(p->plan, uncovered, variant);
}

// Variants in which `lanes` lanes of `warps` warps share a window: a wide one, and a plain one.
static Node *add_layout(const PoolPlanner *p, Node *uncovered, Node *when, int lanes, int warps,
                        int outputs, const char *why) {
    int warp_size = p->plan->arch->warp_size, wide = wide_lanes(p);
    const Node *count = wide > 1 ? LAST(p->passes.kept).count : NULL;
    while (wide > 1 && (outputs % wide || (ir_is_const(count) && count->value.i % wide))) wide /= 2;
    PoolShape shape = shape_of(warp_size, p->block_size, lanes, warps, outputs ? outputs : wide);
    if (wide > 1 && p->is_32_bit) uncovered = add_variant(p, uncovered, when, shape, wide, why);
    shape = shape_of(warp_size, p->block_size, lanes, warps, MAX(1, outputs));
    return add_variant(p, uncovered, when, shape, 1, why);
}

static Node *typical_size(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *size = ix(g, 1);
    EACH (window, kernel->windows)
        size = ir_binary(g, OP_MUL, size, window_typical_length(g, window));
    return size;
}

// Whether windows are long, and too few to give every thread one.
static Node *suits_blocks(const PoolPlanner *p, bool along) {
    Graph *g = p->kernel->graph;
    const Tuning *t = p->tuning;
    int few = p->plan->arch->multiprocessors * t->resident_threads /
              (along ? t->block_window_along_threads : t->block_window_across_threads);
    return ir_and(g,
                  ix_at_least(g, typical_size(p->kernel),
                              along ? t->block_window_along : t->block_window_across),
                  ix_at_most(g, loops_count(g, p->passes.kept), few));
}

// Whether windows are so far apart that neighbouring threads would share few cache lines.
static Node *suits_warps(const PoolPlanner *p) {
    Graph *g = p->kernel->graph;
    const Window *last = &LAST(p->kernel->windows);
    Node *stride = last->stride ? last->stride : window_typical_length(g, last);
    return ir_and(g, ix_at_least(g, stride, p->tuning->warp_window_stride),
                  ix_at_least(g, typical_size(p->kernel), p->tuning->warp_window));
}

static Node *add_layouts(const PoolPlanner *p, Node *uncovered, Tier tier, int outputs) {
    int warp_size = p->plan->arch->warp_size, warps = p->block_size / warp_size;
    // Whether memory runs along the window, as with channels first, or across windows.
    bool along = !p->passes.kept.count || LAST(p->passes.kept).dim == LAST(p->kernel->windows).out;
    bool is_free = tier == TIER_ANY && p->passes.joins && p->is_32_bit;
    Node *always = ir_bool(p->kernel->graph, true);
    if (tier == TIER_BLOCK || (is_free && warps > 1))
        uncovered = add_layout(p, uncovered, is_free ? suits_blocks(p, along) : always,
                               along ? warp_size : 1, warps, outputs,
                               "the warps of a block share each window");
    if (tier == TIER_WARP || (is_free && along))
        uncovered = add_layout(p, uncovered, is_free ? suits_warps(p) : always,
                               along ? warp_size : p->tuning->warp_lanes_across, 1, outputs,
                               "the lanes of a warp share each window");
    if (tier == TIER_WARP || tier == TIER_BLOCK) return uncovered;
    return add_layout(p, uncovered, always, 1, 1, outputs, "a thread folds each window");
}

// Without a shape from the schedule: in 32 bits, and then for any sizes.
static Node *plan_freely(PoolPlanner *p, Node *uncovered, Tier tier, int outputs) {
    uncovered = add_layouts(p, uncovered, tier, outputs);
    p->is_32_bit = false;
    return add_layouts(p, uncovered, tier, outputs);
}

// A shape implies the other keys, which may only agree with it.
static bool check_implied(const PoolPlanner *p, const PoolShape *shape, ScheduleKey first) {
    Arena *arena = p->kernel->graph->arena;
    Variant implied = {0};
    shape_describe(arena, shape, &implied);
    const int values[] = {[KEY_TIER] = (int)implied.tier,
                          [KEY_TILE_WIDTH] = implied.tile_width,
                          [KEY_BLOCK_SIZE] = implied.block_size};
    for (ScheduleKey key = KEY_TIER; key <= KEY_BLOCK_SIZE; key++) {
        if (gpu_choice(p->schedule, key, values[key]) == values[key]) continue;
        const char *value =
            key == KEY_TIER ? tier_name(implied.tier) : text_format(arena, "%d", values[key]);
        return schedule_refuse(p->schedule, key, p->diag,
                               text_format(arena, "the pool's shape implies %s", value));
    }
    return p->passes.joins || shape_threads(shape, N) == 1 ||
           schedule_refuse(p->schedule, first, p->diag,
                           "a fold without a join needs one thread along N");
}

static Node *plan_shape(PoolPlanner *p, Node *uncovered, int outputs, ScheduleKey first) {
    Graph *g = p->kernel->graph;
    int warp_size = p->plan->arch->warp_size;
    PoolShape shape = shape_of(warp_size, p->block_size, 1, 1, MAX(1, outputs));
    if (!shape_apply(g->arena, p->schedule, warp_size, p->diag, &shape) ||
        !check_implied(p, &shape, first))
        return plan_refused(p->plan);
    int tile = shape.thread_tile[M], wide = wide_lanes(p);
    while (tile % wide) wide /= 2;
    Node *always = ir_bool(g, true);
    Patches patches = {p->plan, p->plan->kernel, p->kernel, p->schedule,
                       .block_size = shape_threads(&shape, M)};
    bool is_of_patches = shape.block_tile[N] == 1 && shape.repeat[M] == 1 && shape.scale[M] == 1 &&
                         tile <= GPU_MAX_TILE_WIDTH;
    if (is_of_patches && gpu_map_fits(p->plan, p->kernel))
        uncovered = gpu_map_wide(&patches, uncovered, tile);
    else if (wide > 1)
        uncovered = add_variant(p, uncovered, always, shape, wide, "the schedule's shape");
    p->is_32_bit = ir_is(index32_condition(p->kernel), true);
    return add_variant(p, uncovered, always, shape, 1, "the schedule's shape");
}

Node *gpu_pool_plan(Plan *plan, const Kernel *kernel, const Schedule *schedule, Diag *diag,
                    Node *uncovered) {
    Passes passes = passes_build(kernel, ir_bool(kernel->graph, true), GPU_PART_STEPS, false);
    PoolPlanner p = {plan,
                     plan->arch->tuning,
                     kernel,
                     schedule,
                     diag,
                     passes,
                     gpu_block_size(plan, schedule),
                     .is_32_bit = true};
    Tier tier = gpu_choice(schedule, KEY_TIER, TIER_ANY);
    int outputs = gpu_outputs(schedule);
    ScheduleKey first = KEY_COUNT;
    if (shape_is_set(schedule, &first)) return plan_shape(&p, uncovered, outputs, first);
    bool shares = tier == TIER_WARP || tier == TIER_BLOCK;
    if (shares && !passes.joins) {
        schedule_refuse(schedule, KEY_TIER, diag, "a fold without a join takes one thread");
        return plan_refused(plan);
    }
    if (tier == TIER_TILED && !outputs) outputs = MAX(2, wide_lanes(&p));
    bool unrolls = !shares && gpu_map_fits(plan, kernel);
    Patches patches = {plan, plan->kernel, kernel, schedule, .block_size = p.block_size};
    if (unrolls) uncovered = gpu_map_wide(&patches, uncovered, outputs);
    if (!unrolls || outputs > 1)
        return plan_freely(&p, uncovered, outputs > 1 ? TIER_TILED : tier, outputs);
    return gpu_map_spread(&patches, gpu_map_spread(&patches, uncovered, 1, true), 1, false);
}
