#include "plan/gpu/pool.h"

#include "plan/gpu/index32.h"
#include "plan/gpu/map.h"
#include "plan/gpu/shape.h"

enum {
    PART = 128,            // elements per thread that keep a sum's bound
    MAX_STATE_BYTES = 192, // of all lanes of a thread
    LARGE_WINDOW = 1024,   // worth several warps, if there are few outputs
    LONG_STRIDE = 8,       // from here, neighbouring threads would share few cache lines
    M = SHAPE_M,
    N = SHAPE_N,
};

typedef struct {
    Plan *plan;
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
            one.total_join = one.join.count
                                 ? ir_substitute(g, one.total_join, one.other_total, one.widen)
                                 : one.widen;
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
    while (lanes > 1 && lanes * bytes > MAX_STATE_BYTES) lanes /= 2;
    return lanes;
}

static void shrink(const Kernel *kernel, GpuPool *pool) {
    Index32 index32 = {pool->ranges, NULL, NULL};
    index32_restrict(kernel, pool->ranges);
    EACH (digit, pool->elements) digit->count = index32_node(&index32, digit->count);
    pool->size = digits_count(kernel->graph, pool->elements);
    pool->window_is_32_bit = range_of(pool->ranges, passes_window_size(kernel)).high <= INT32_MAX;
    EACH (pass, pool->passes) index32_step(&index32, &pass->step);
    index32_step(&index32, &pool->finish);
}

// Returns whether more variants are needed.
static bool add_variant(const PoolPlanner *p, Node *when, PoolShape shape, int lanes,
                        const char *why) {
    Graph *g = p->kernel->graph;
    if (p->is_32_bit) gpu_require(g, &when, index32_condition(p->kernel));
    if (ir_is(when, false)) return true;
    int64_t part_size = (int64_t)PART * shape_threads(&shape, N);
    Node *size = passes_window_size(p->kernel);
    bool one_part = !p->passes.joins || range_of(p->passes.ranges, size).high <= part_size;
    // A thread takes its elements in runs, so with long runs it may get far more than its share.
    one_part &= !p->passes.joins || shape.thread_tile[N] <= PART / 2;
    Passes passes = passes_build(p->kernel, when, part_size, one_part);
    GpuPool pool = {.ranges = passes.ranges,
                    .is_32_bit = p->is_32_bit,
                    .shape = shape,
                    .lanes = lanes,
                    .outputs = digits_of(g, passes.kept, lanes),
                    .elements = digits_of(g, passes.folded, 1),
                    .part = one_part ? 0 : PART};
    Packer packer = {.ranges = passes.ranges, .lanes = 1, .when = ir_bool(g, true), .widest = 1};
    if (lanes > 1)
        packer = packer_new(passes.ranges, LAST(passes.kept), lanes,
                            gpu_choice(p->schedule, KEY_SIMD_WIDTH, lanes));
    Stores stores = {0};
    replicate(g, &passes, lanes, &pool, &stores);
    EACH (pass, pool.passes)
        pass->step = packer_step(&packer, pass->all.state, pass->all.step, (Stores){0});
    pool.finish = packer_step(&packer, (Nodes){0}, (Nodes){0}, stores);
    if (lanes > 1 && packer.widest == 1) return true;
    pool.size = digits_count(g, pool.elements);
    if (p->is_32_bit) shrink(p->kernel, &pool);

    Variant variant = {ir_and(g, when, packer.when), why, .simd_width = packer.widest,
                       .alignment = packer.alignment};
    if (lanes > 1)
        variant.reason = text_format(g->arena, "%s, for %d neighbours along %s at once", why, lanes,
                                     LAST(passes.kept).dim->name);
    variant.gpu = NEW(g->arena, (GpuVariant){.pool = NEW(g->arena, pool)});
    shape_describe(g->arena, &shape, &variant);
    if (p->kernel->kind != KERNEL_POOL) variant.shape = NULL;
    gpu_add_launch(p->plan, p->schedule, &variant, "window",
                   ix_ceil_div(g, loops_count(g, passes.kept), ix(g, shape.block_tile[M])));
    return plan_add(p->plan, variant);
}

// Variants in which `lanes` lanes of `warps` warps share a window: a wide one, and perhaps the
// rest.
static bool add_layout(const PoolPlanner *p, Node *when, int lanes, int warps, int outputs,
                       const char *why) {
    int warp_size = p->plan->arch->warp_size, wide = wide_lanes(p);
    const Node *count = wide > 1 ? LAST(p->passes.kept).count : NULL;
    while (wide > 1 && (outputs % wide || (ir_is_const(count) && count->value.i % wide))) wide /= 2;
    PoolShape shape = shape_of(warp_size, p->block_size, lanes, warps, outputs ? outputs : wide);
    if (wide > 1 && p->is_32_bit && !add_variant(p, when, shape, wide, why)) return false;
    return add_variant(p, when, shape_of(warp_size, p->block_size, lanes, warps, MAX(1, outputs)),
                       1, why);
}

// What is known of a window at the call: its length, or the distance from one window to the next.
static Node *average_stride(Graph *g, const Window *window) {
    return ix_div(g, window->dim->size, ix_max(g, window->out->size, ix(g, 1)));
}

static Node *typical_size(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *size = ix(g, 1);
    EACH (window, kernel->windows) {
        Node *length = window->count->dims ? average_stride(g, window) : window->count;
        size = ir_binary(g, OP_MUL, size, length);
    }
    return size;
}

// Returns whether more variants are needed.
static bool add_layouts(const PoolPlanner *p, Tier tier, int outputs) {
    Graph *g = p->kernel->graph;
    const Arch *arch = p->plan->arch;
    const Window *last = &LAST(p->kernel->windows);
    // Whether memory runs along the window, as with channels first, or across windows.
    bool along = !p->passes.kept.count || LAST(p->passes.kept).dim == last->out;
    int warps = p->block_size / arch->warp_size;
    Node *size = typical_size(p->kernel), *always = ir_bool(g, true);
    Node *few = ix_at_most(g, loops_count(g, p->passes.kept),
                           arch->multiprocessors * GPU_RESIDENT_THREADS / (along ? 128 : 4));
    Node *by_block = ir_and(g, ix_at_least(g, size, along ? LARGE_WINDOW : LARGE_WINDOW / 16), few);
    Node *stride = last->stride ? last->stride : average_stride(g, last);
    Node *by_warp = ir_and(g, ix_at_least(g, stride, LONG_STRIDE), ix_at_least(g, size, 32));
    bool is_free = tier == TIER_ANY && p->passes.joins && p->is_32_bit;
    if ((tier == TIER_BLOCK || (is_free && warps > 1)) &&
        !add_layout(p, is_free ? by_block : always, along ? arch->warp_size : 1, warps, outputs,
                    "the warps of a block share each window"))
        return false;
    if ((tier == TIER_WARP || (is_free && along)) &&
        !add_layout(p, is_free ? by_warp : always, along ? arch->warp_size : 4, 1, outputs,
                    "the lanes of a warp share each window"))
        return false;
    return tier == TIER_WARP || tier == TIER_BLOCK ||
           add_layout(p, always, 1, 1, outputs, "a thread folds each window");
}

// Without a shape from the schedule: in 32 bits, and then for any sizes.
static void plan_freely(PoolPlanner *p, Tier tier, int outputs) {
    if (!add_layouts(p, tier, outputs)) return;
    p->is_32_bit = false;
    add_layouts(p, tier, outputs);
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

static bool plan_shape(PoolPlanner *p, int outputs, ScheduleKey first) {
    Graph *g = p->kernel->graph;
    int warp_size = p->plan->arch->warp_size;
    PoolShape shape = shape_of(warp_size, p->block_size, 1, 1, MAX(1, outputs));
    if (!shape_apply(g->arena, p->schedule, warp_size, p->diag, &shape) ||
        !check_implied(p, &shape, first))
        return false;
    int tile = shape.thread_tile[M], wide = wide_lanes(p);
    while (tile % wide) wide /= 2;
    // This is the layout of the kernel that writes a small window out.
    if (shape.block_tile[N] == 1 && shape.repeat[M] == 1 && shape.scale[M] == 1 &&
        tile <= GPU_MAX_TILE_WIDTH && gpu_map_fits(p->kernel))
        gpu_map_wide(p->plan, p->kernel, p->schedule, tile, shape_threads(&shape, M));
    else if (wide > 1)
        add_variant(p, ir_bool(g, true), shape, wide, "the schedule's shape");
    p->is_32_bit = ir_is(index32_condition(p->kernel), true);
    add_variant(p, ir_bool(g, true), shape, 1, "the schedule's shape");
    return true;
}

bool gpu_pool_plan(Plan *plan, const Kernel *kernel, const Schedule *schedule, Diag *diag) {
    PoolPlanner p = {plan,
                     kernel,
                     schedule,
                     diag,
                     passes_build(kernel, ir_bool(kernel->graph, true), PART, false),
                     gpu_choice(schedule, KEY_BLOCK_SIZE, GPU_BLOCK_SIZE),
                     true};
    Tier tier = gpu_choice(schedule, KEY_TIER, TIER_ANY);
    int outputs = gpu_outputs(schedule);
    ScheduleKey first = KEY_COUNT;
    if (shape_is_set(schedule, &first)) return plan_shape(&p, outputs, first);
    bool shares = tier == TIER_WARP || tier == TIER_BLOCK;
    if (shares && !p.passes.joins)
        return schedule_refuse(schedule, KEY_TIER, diag, "a fold without a join takes one thread");
    if (tier == TIER_TILED && !outputs) outputs = MAX(2, wide_lanes(&p));
    bool writes_out = !shares && gpu_map_fits(kernel);
    if (writes_out && !gpu_map_wide(plan, kernel, schedule, outputs, p.block_size)) return true;
    if (!writes_out || outputs > 1)
        plan_freely(&p, outputs > 1 ? TIER_TILED : tier, outputs);
    else if (gpu_map_spread(plan, kernel, schedule, 1, p.block_size, true))
        gpu_map_spread(plan, kernel, schedule, 1, p.block_size, false);
    return true;
}
