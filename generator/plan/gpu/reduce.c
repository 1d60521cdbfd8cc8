// What holds for all of a GPU reduction's variants: the schedule's rules, and the shape of a pack.
#include "plan/gpu/reduce_variants.h"

#include "ir/window.h"
#include "lower/accuracy.h"

enum { MAX_SPLITS = 1 << 16 }; // that a schedule may ask for

static Node *row_size(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *size = ix(g, 1);
    EACH (window, kernel->windows) {
        Node *count = window_typical_length(g, window);
        if (kernel->kind != KERNEL_REDUCE) {
            size = ix_min(g, size, ix(g, INT32_MAX));
            count = ix_min(g, count, ix(g, INT32_MAX));
        }
        size = ix_mul(g, size, count);
    }
    return size;
}

// A block joins a total from each of its warps.
static bool blocks_can_join(const ReducePlanner *p) {
    return gpu_reduce_total_bytes(&p->passes) * (GPU_MAX_THREADS / 32 + 1) <= GPU_STATIC_SHARED;
}

static bool check_schedule(const ReducePlanner *p, Diag *diag) {
    const Schedule *schedule = p->schedule;
    int tile = gpu_choice(schedule, KEY_TILE_WIDTH, 0);
    bool by_itself = p->tier == TIER_SERIAL || p->tier == TIER_WARP || p->tier == TIER_BLOCK;
    ScheduleKey tier = schedule->of[KEY_TIER].from ? KEY_TIER : KEY_SPLITS;
    bool uses_blocks = p->tier == TIER_BLOCK || p->tier == TIER_SPLIT;
    const ScheduleRule rules[] = {
        {tier, !p->passes.joins && (uses_blocks || p->tier == TIER_WARP),
         "a fold without a join runs in order, which only serial and tiled do"},
        {tier, uses_blocks && !blocks_can_join(p), "the folds' states do not fit in shared memory"},
        {KEY_TILE_WIDTH, tile > 1 && by_itself, "it is above 1 only in tiled and split"},
        {KEY_TILE_WIDTH, tile == 1 && p->tier == TIER_TILED, "it is above 1 in tiled"},
        {KEY_TILE_WIDTH, tile > GPU_MAX_TILE_WIDTH, "a thread takes at most 32 outputs at a time"},
        {tile > 1 ? KEY_TILE_WIDTH : tier,
         (tile > 1 || p->tier == TIER_TILED) && !passes_are_equally_long(&p->passes),
         "neighbouring outputs' windows must be equally long"},
        {KEY_SPLITS, gpu_choice(schedule, KEY_SPLITS, 0) > MAX_SPLITS,
         "a row has at most 65536 parts"},
    };
    return gpu_check_rules(schedule, diag, rules, COUNT_OF(rules));
}

// One vector of the leader, unless another stream's pack would then be more than two.
static int pack_width(Graph *g, const Passes *passes, const Arch *arch, const Node *leader) {
    Nodes streams = gpu_reduce_streams(g, passes);
    int width = arch->vector_bytes / (leader ? type_size(leader->type) : 4);
    EACH (stream, streams) width = MIN(width, 2 * arch->vector_bytes / type_size((*stream)->type));
    return width;
}

// Packs run the way that memory does.
static void choose_packs(ReducePlanner *p) {
    Graph *g = p->graph;
    const Passes *passes = &p->passes;
    Nodes streams = gpu_reduce_streams(g, passes);
    Loop inner = LAST(passes->folded);
    const Dim *outer = passes->kept.count ? LAST(passes->kept).dim : NULL;
    bool is_outer = outer && passes_are_equally_long(passes) &&
                    loops_affinity(g, streams, outer) > loops_affinity(g, streams, inner.dim);
    int tile = gpu_choice(p->schedule, KEY_TILE_WIDTH, 0);
    p->tiled = tile > 1 || p->tier == TIER_TILED ||
               (is_outer && !tile && (p->tier == TIER_ANY || p->tier == TIER_SPLIT));
    if (!p->tiled && p->tier == TIER_ANY && (is_outer || !passes->joins)) p->tier = TIER_SERIAL;
    if (!p->tiled && p->tier == TIER_ANY && !blocks_can_join(p)) p->tier = TIER_WARP;

    Node *leader = gpu_reduce_leader(g, passes, p->tiled ? outer : inner.dim);
    int width = pack_width(g, passes, p->plan->arch, leader);
    width = MIN(width, gpu_choice(p->schedule, KEY_SIMD_WIDTH, width));
    if (!p->tiled) {
        p->width = leader ? width : 1;
        return;
    }
    if (p->rereads) width = MIN(width, p->tuning->reread_tile_width);
    Node *outputs = outer ? LAST(passes->kept).count : ix(g, 1);
    while (width > 2 && (width * gpu_reduce_total_bytes(passes) > p->tuning->thread_state_bytes ||
                         ir_is(ix_at_most(g, outputs, width / 2), true)))
        width /= 2;
    p->width = tile ? tile : MAX(2, width);
}

Node *gpu_reduce_plan(Plan *plan, const Schedule *schedule, Diag *diag, Node *uncovered) {
    Graph *g = plan->kernel->graph;
    const Kernel *nested = plan_inlined(plan->kernel, METHOD_TWO_PASSES, diag);
    if (!nested) return plan_refused(plan);
    ReducePlanner p = {.plan = plan,
                       .tuning = plan->arch->tuning,
                       .schedule = schedule,
                       .graph = g,
                       .tier = gpu_choice(schedule, KEY_TIER,
                                          schedule->of[KEY_SPLITS].from ? TIER_SPLIT : TIER_ANY),
                       .nested = nested,
                       .flat = plan_inlined(plan->kernel, METHOD_BATCHES, diag),
                       .size = row_size(plan->kernel)};
    p.passes = passes_build(p.flat, ir_bool(g, true), PART_SIZE, false);
    p.rereads = p.passes.passes.count > 1;
    if (!check_schedule(&p, diag)) return plan_refused(plan);
    choose_packs(&p);
    return (p.tiled ? gpu_reduce_plan_columns : gpu_reduce_plan_rows)(&p, uncovered);
}

// The first thread of a group could overwrite what the others have still to read.
static bool group_replaces_input(const Kernel *kernel) {
    EACH (output, kernel->outputs)
        EACH (argument, kernel->arguments)
            if (argument->tensor && output_is_per_element(kernel, output) &&
                dims_find(output->tensor->dims, LAST(kernel->over)) < 0 &&
                tensor_may_replace(output->tensor, argument->tensor))
                return true;
    return false;
}

Node *gpu_reduce_plan_fused(Plan *plan, const Kernel *nested, const Schedule *schedule) {
    Graph *g = plan->kernel->graph;
    Node *any_call = ir_bool(g, true);
    ReducePlanner p = {plan,
                       plan->arch->tuning,
                       schedule,
                       g,
                       TIER_ANY,
                       nested,
                       nested,
                       passes_build(nested, any_call, PART_SIZE, false),
                       row_size(plan->kernel),
                       .rereads = true};
    choose_packs(&p);
    if (p.tiled || p.tier != TIER_ANY || group_replaces_input(nested)) return any_call;
    gpu_reduce_plan_held(&p);
    return any_call;
}
