#include "plan/gpu/gpu.h"

#include "lower/lower.h"
#include "lower/nests.h"
#include "plan/gpu/map.h"
#include "plan/gpu/pool.h"
#include "plan/gpu/ranks.h"
#include "plan/gpu/reduce.h"
#include "plan/gpu/scans.h"
#include "plan/gpu/shape.h"
#include "plan/gpu/tile.h"

int gpu_choice(const Schedule *schedule, ScheduleKey key, int otherwise) {
    return schedule->of[key].from ? schedule->of[key].value : otherwise;
}

int gpu_block_size(const Plan *plan, const Schedule *schedule) {
    return gpu_choice(schedule, KEY_BLOCK_SIZE, plan->arch->tuning->block_size);
}

int gpu_outputs(const Schedule *schedule) {
    Tier tier = gpu_choice(schedule, KEY_TIER, TIER_ANY);
    return gpu_choice(schedule, KEY_TILE_WIDTH, tier != TIER_ANY && tier != TIER_TILED);
}

Launch *gpu_add_launch(const Plan *plan, const Schedule *schedule, Variant *variant,
                       const char *what, Node *blocks) {
    Graph *g = plan->kernel->graph;
    int number = plan->launches_before + variant->launches.count;
    EACH (earlier, plan->variants) number += earlier->launches.count;
    Launch launch = {text_format(g->arena, "fc_%s_%s_%d", plan->kernel->name, what, number),
                     ix_min(g, blocks, ix(g, GPU_MAX_BLOCKS)),
                     {variant->block_size, 1, 1},
                     .cluster = 1};
    const Choice *shape = &schedule->of[KEY_BLOCK_SIZE];
    if (shape->value == variant->block_size)
        memcpy(launch.block, shape->factors, sizeof launch.block);
    PUSH(g->arena, variant->launches, launch);
    return &LAST(variant->launches);
}

void gpu_limit_registers(const Plan *plan, Variant *variant) {
    EACH (launch, variant->launches)
        launch->resident_blocks =
            MAX(1, plan->arch->tuning->fewest_resident_threads / variant->block_size);
}

void gpu_require(Graph *g, Node **all, Node *condition) {
    Nodes terms = ir_conjuncts(g, condition);
    EACH (term, terms)
        if (nodes_find(ir_conjuncts(g, *all), *term) < 0) *all = ir_and(g, *all, *term);
}

Node *gpu_power_of_two(Graph *g, Node *size, int most) {
    Node *power = ix(g, most);
    for (int less = most / 2; less > 0; less /= 2)
        power = ir_select(g, ix_at_most(g, size, less), ix(g, less), power);
    return power;
}

Node *gpu_divides(Graph *g, int factor, Node *size) {
    // A stride may be negative, so this is not exact arithmetic.
    return ir_binary(g, OP_EQ, ir_binary(g, OP_MOD, size, ix(g, factor)), ix(g, 0));
}

bool gpu_check_rules(const Schedule *schedule, Diag *diag, const ScheduleRule *rules, int count) {
    for (const ScheduleRule *rule = rules; rule < rules + count; rule++)
        if (schedule->of[rule->key].from && rule->broken)
            return schedule_refuse(schedule, rule->key, diag, rule->rule);
    return true;
}

static bool check_for_any_kernel(const Plan *plan, const Schedule *schedule, Diag *diag) {
    const Choice *block = &schedule->of[KEY_BLOCK_SIZE];
    int simd = schedule->of[KEY_SIMD_WIDTH].value, warp_size = plan->arch->warp_size;
    Tier tier = gpu_choice(schedule, KEY_TIER, TIER_ANY);
    ScheduleKey shape_key = KEY_COUNT;
    if (!shape_is_set(schedule, &shape_key)) shape_key = KEY_BLOCK_WARPS;
    const ScheduleRule rules[] = {
        {KEY_BLOCK_SIZE, block->value > GPU_MAX_THREADS || block->factors[2] > 64,
         "a block has at most 1024 threads, and at most 64 along Z"},
        {KEY_BLOCK_SIZE, block->value % warp_size != 0,
         text_format(plan->kernel->graph->arena,
                     "a block is of whole warps, which on %s have %d threads", plan->arch->name,
                     warp_size)},
        {KEY_SIMD_WIDTH, (simd & (simd - 1)) != 0, "a vector has a power of two of elements"},
        {KEY_SPLITS, tier != TIER_ANY && tier != TIER_SPLIT, "only the split tier has splits"},
        {shape_key, plan->kernel->kind != KERNEL_POOL, "only a pool has a shape"},
        {shape_key, tier == TIER_SPLIT || schedule->of[KEY_SPLITS].from,
         "a shape lays out one block, and cannot be split"},
    };
    return gpu_check_rules(schedule, diag, rules, COUNT_OF(rules));
}

// For all but the tiers of reductions, which have rules of their own.
static bool check_for_patches(const Kernel *kernel, const Schedule *schedule, Diag *diag) {
    Tier tier = gpu_choice(schedule, KEY_TIER, TIER_ANY);
    int width = schedule->of[KEY_TILE_WIDTH].value;
    ScheduleKey shape_key = KEY_COUNT;
    bool shares = tier == TIER_WARP || tier == TIER_BLOCK || tier == TIER_SPLIT;
    bool has_shape = shape_is_set(schedule, &shape_key);
    const ScheduleRule rules[] = {
        {KEY_TIER, shares && !kernel->windows.count,
         "there is no window to share, so the tier is serial or tiled"},
        {KEY_TIER, tier == TIER_TILED && !kernel_kept_dims(kernel).count,
         "there is only one output"},
        {KEY_SPLITS, true, "there is no window to split"},
        {KEY_TILE_WIDTH, width > GPU_MAX_TILE_WIDTH, "a thread takes at most 32 outputs at a time"},
        {KEY_TILE_WIDTH, width > 1 && !kernel_kept_dims(kernel).count, "there is only one output"},
        {KEY_TILE_WIDTH, tier != TIER_ANY && !has_shape && (width > 1) != (tier == TIER_TILED),
         "it is above 1 in the tiled tier, and 1 in the others"},
    };
    return gpu_check_rules(schedule, diag, rules, COUNT_OF(rules));
}

static Node *plan_patches(Plan *plan, const Kernel *kernel, const Schedule *schedule,
                          Node *uncovered) {
    bool is_stencil = kernel->kind == KERNEL_STENCIL;
    Patches patches = {plan, plan->kernel, kernel, schedule,
                       .block_size = gpu_block_size(plan, schedule)};
    int outputs = gpu_outputs(schedule);
    uncovered = gpu_map_wide(&patches, uncovered, outputs);
    if (gpu_choice(schedule, KEY_TIER, TIER_ANY) == TIER_TILED && !outputs) outputs = 2;
    if (is_stencil || gpu_map_transposes(&patches))
        uncovered = gpu_map_spread(&patches, uncovered, outputs, true);
    return gpu_map_spread(&patches, uncovered, outputs ? outputs : is_stencil, false);
}

// The patches that only some kernels have, ahead of their other variants.
static Node *plan_special_patches(Plan *plan, const Schedule *schedule, Node *uncovered) {
    bool is_reduce = plan->kernel->kind == KERNEL_REDUCE;
    if (gpu_choice(schedule, KEY_TIER, TIER_ANY) != TIER_ANY || gpu_outputs(schedule) ||
        schedule->of[KEY_SPLITS].from || shape_is_set(schedule, &(ScheduleKey){0}) ||
        gpu_map_fits(plan, plan->kernel) != is_reduce)
        return uncovered;
    const Kernel *kernel =
        lower_kernel(plan->kernel, METHOD_TWO_PASSES, &(Storage){.most_inlined = MAX_INLINED});
    Patches patches = {plan, plan->kernel, kernel, schedule,
                       .block_size = gpu_block_size(plan, schedule)};
    if (kernel && is_reduce) gpu_map_structures(patches, uncovered);
    return kernel && !is_reduce ? gpu_map_large(&patches, uncovered) : uncovered;
}

// A block takes part of one item, which must be worth a block, and the grid must hold them all.
static Node *items_suit_blocks(const Plan *plan) {
    Graph *g = plan->kernel->graph;
    Node *items = nest_item_count(plan->kernel), *size = nest_item_size(plan->kernel);
    if (ir_is(items, 1)) return ir_bool(g, true);
    return ir_and(g, ix_at_least(g, size, plan->arch->tuning->smallest_folded_item),
                  ix_at_most(g, items, GPU_MAX_BLOCKS));
}

// It leaves the calls that it cannot fuse, which may be all, to a sequence of simple nests.
static Node *plan_fused(Plan *plan, const Schedule *schedule) {
    Graph *g = plan->kernel->graph;
    Node *uncovered = ir_bool(g, true), *suits = items_suit_blocks(plan);
    const Kernel *kernel = plan_inlined(plan->kernel, METHOD_TWO_PASSES, &(Diag){0});
    if (!kernel || ir_is(suits, false)) return uncovered;
    if (kernel->kind == KERNEL_REDUCE && kernel->windows.count)
        return gpu_reduce_plan_fused(plan, kernel, schedule);
    if (!gpu_map_fits(plan, kernel))
        uncovered = plan_special_patches(plan, schedule, uncovered);
    else if (ir_size(g, kernel_roots(kernel)) <= plan->arch->tuning->patch_nodes)
        uncovered = plan_patches(plan, kernel, schedule, uncovered);
    return ir_or(g, uncovered, ir_not(g, suits));
}

Node *gpu_plan(Plan *plan, const Schedule *schedule, Diag *diag) {
    const Kernel *kernel = plan->kernel;
    Tier tier = gpu_choice(schedule, KEY_TIER, TIER_ANY);
    if (!check_for_any_kernel(plan, schedule, diag)) return plan_refused(plan);
    if (nest_scans(kernel)) return gpu_plan_scans(plan, schedule, diag);
    if (nest_ranks(kernel)) return gpu_plan_ranks(plan, schedule, diag);
    if (nest_fusions(kernel)) return plan_fused(plan, schedule);
    Node *uncovered = plan_special_patches(plan, schedule, ir_bool(kernel->graph, true));
    bool splits = tier == TIER_SPLIT || schedule->of[KEY_SPLITS].from;
    if (kernel->windows.count && (kernel->kind == KERNEL_REDUCE || splits))
        return gpu_reduce_plan(plan, schedule, diag, uncovered);
    if (!check_for_patches(kernel, schedule, diag)) return plan_refused(plan);

    bool shares = tier == TIER_WARP || tier == TIER_BLOCK;
    bool has_shape = shape_is_set(schedule, &(ScheduleKey){0});
    if (kernel->kind != KERNEL_REDUCE && !shares && !has_shape && !ir_is(uncovered, false))
        uncovered =
            gpu_tile_plan(plan, lower_kernel(kernel, METHOD_TWO_PASSES, NULL), schedule, uncovered);
    if (ir_is(uncovered, false)) return uncovered;
    kernel = plan_inlined(kernel, METHOD_TWO_PASSES, diag);
    if (!kernel) return plan_refused(plan);
    if (kernel->kind == KERNEL_POOL || shares || !gpu_map_fits(plan, kernel))
        return gpu_pool_plan(plan, kernel, schedule, diag, uncovered);
    return plan_patches(plan, kernel, schedule, uncovered);
}
