// Which of serial, block, tiled and split a CPU uses, and for which sizes.
#include "plan/cpu/context.h"

#include "lower/code_size.h"

enum {
    TINY_ROW = 4,            // up to this, rows are better side by side than one after another
    BATCH_BYTES = 16 << 10,  // of the rows that go through a pass together
    KEPT_ELEMENTS = 1 << 13, // of a row whose values are kept on the stack, if its size is free
    MEDIUM_COLUMN = 512,
    FEW_STEPS = 16,
    FEW_COLUMNS = 8,
    PAGE_COLUMNS = 1024,
    CACHE_WAYS = 8,
    SOME_TASKS = 4,
    JOINED_ROW = 128, // elements, whose steps make up for a large join of their lanes
    MANY_COLUMNS = 32,
    MANY_TASKS = 64, // with these, threads need never share a window
};

typedef LIST(TierChoice) TierChoices;

// What the choice depends on.
typedef struct {
    bool joins;
    bool can_go_across;  // lanes can be neighbouring outputs
    bool is_outer;       // and that is the more contiguous way
    bool keeps;          // a value is worth keeping between passes
    int stranded;        // the longest window that goes in strands
    bool follows_sweeps; // which have taken the short windows
    int batched;         // the longest window that goes in batches; 0 for none
    Node *rows;          // outputs
    Node *columns;       // those along the last kept loop
    Node *window;        // elements for each output; null if that varies
    Node *run;           // those along the last folded loop
} FoldShape;

// Lanes must all take the same steps.
static bool can_go_across(const Passes *passes) {
    if (!passes->kept.count) return false;
    EACH (loop, passes->folded)
        if (loop->count->dims & dim_bit(LAST(passes->kept).dim)) return false;
    return true;
}

static int longest_batched(const PlanContext *context, Passes *passes) {
    int lanes = cpu_narrow_passes(context, passes, LAST(passes->folded).dim), states = 0;
    EACH (pass, passes->passes) states += nodes_bytes(pass->state) * lanes * lanes;
    if (lanes == 1 || !states || states > BATCH_STATE_BYTES ||
        join_size(context->kernel) > LARGE_JOIN)
        return 0;
    // A batch has no totals, so no lane may take many steps; and short runs could all be in one
    // lane.
    return MIN(2 * PART_STEPS * (passes->folded.count > 1 ? 1 : lanes),
               BATCH_BYTES / context->plan->arch->vector_bytes);
}

// A sweep takes every short window of free length, unless the call can set them far apart.
static bool short_windows_are_swept(const PlanContext *context) {
    EACH (window, context->kernel->windows)
        if (!window->stride || !ir_is_const(window->stride)) return false;
    return context->plan->variants.count > 0 && !ir_is_const(passes_window_size(context->kernel));
}

// A sweep takes windows of one size that move with its lanes, unless there is one to a row.
static bool only_lone_windows_are_left(const PlanContext *context, const Passes *passes) {
    EACH (window, context->kernel->windows)
        if (window->out == LAST(passes->kept).dim &&
            ir_is_const(passes_window_size(context->kernel)))
            return context->plan->variants.count > 0;
    return false;
}

static int leaning_across(Graph *g, const Passes *passes, Nodes roots) {
    return loops_affinity(g, roots, LAST(passes->kept).dim) -
           loops_affinity(g, roots, LAST(passes->folded).dim);
}

// A tile reads memory in longer runs, which is better unless it has few steps or several passes;
// and much better if a vector is only part of a cache line. Rows that are whole pages apart share a
// set of the cache, so that each would lose its line before the next strand came.
static int longest_stranded(const PlanContext *context, const Passes *passes, const FoldShape *s) {
    if (passes->passes.count < 2) return FEW_STEPS;
    if (context->plan->arch->vector_bytes >= 64) return s->keeps ? SHORT_COLUMN : 4 * FEW_STEPS;
    bool share_a_set = ir_is_const(s->columns) && s->columns->value.i % PAGE_COLUMNS == 0;
    return share_a_set ? CACHE_WAYS : 2 * FEW_STEPS;
}

static FoldShape survey(const PlanContext *context) {
    Graph *g = context->kernel->graph;
    Passes passes = passes_build(context->lowered, context->when, PART_SIZE, false);
    Node *window = passes_window_size(context->kernel);
    FoldShape s = {
        .joins = passes.joins,
        .can_go_across = can_go_across(&passes),
        .follows_sweeps = context->kernel->kind != KERNEL_REDUCE && context->plan->variants.count,
        .keeps = cpu_worth_keeping(g, &passes),
        .rows = loops_count(g, passes.kept),
        .columns = passes.kept.count ? LAST(passes.kept).count : ix(g, 1),
        .window = window->dims ? NULL : window,
        .run = passes.folded.count ? LAST(passes.folded).count : ix(g, 1),
    };
    s.stranded = longest_stranded(context, &passes, &s);
    if (!passes.folded.count) return s;
    if (s.window && !short_windows_are_swept(context))
        s.batched = longest_batched(context, &passes);
    if (!s.can_go_across || only_lone_windows_are_left(context, &passes)) return s;
    // What is stored for each output counts only where the elements leave it open.
    Nodes elements = {0};
    EACH (pass, passes.passes) nodes_append(g, &elements, pass_roots(g, pass));
    int leaning = leaning_across(g, &passes, elements);
    s.is_outer = ir_is(s.run, 1) ||
                 (leaning ? leaning : leaning_across(g, &passes, passes_roots(g, &passes))) > 0;
    return s;
}

// With a free size, a variant that keeps values on the stack must know that they fit.
static bool must_fit(const FoldShape *s) {
    return s->keeps && s->window && !ir_is_const(s->window);
}

static Node *suits_strands(Graph *g, const FoldShape *s) {
    if (!s->window || s->follows_sweeps) return ir_bool(g, false);
    Node *is_short = ix_at_most(g, s->window, s->stranded);
    if (s->stranded <= 2 * FEW_STEPS) return is_short;
    // A tile can fill its lanes from several rows.
    return ir_and(
        g, is_short,
        ir_or(g, ix_at_least(g, s->columns, FEW_COLUMNS), ix_at_most(g, s->window, 2 * FEW_STEPS)));
}

static TierChoices for_outer_dims(Graph *g, const FoldShape *s) {
    // With free sizes, two variants are enough: a split's parts cost little if there are many
    // tiles.
    Node *whole = ir_bool(g, !s->window);
    if (s->window && !must_fit(s)) {
        Node *tiles = ix_div(g, s->rows, ix_min(g, s->columns, ix(g, TILE_BYTES / 4)));
        Node *go_round =
            ir_and(g, ix_at_most(g, s->window, MEDIUM_COLUMN), ix_at_least(g, tiles, SOME_TASKS));
        whole = ir_or(g, ir_or(g, ix_at_most(g, s->window, SHORT_COLUMN), go_round),
                      ix_at_least(g, tiles, MANY_TASKS));
    }
    TierChoices choices = {0};
    PUSH(g->arena, choices,
         (TierChoice){TIER_TILED, suits_strands(g, s),
                      "short columns, each a lane that stays in registers", LAYOUT_STRAND});
    PUSH(g->arena, choices,
         (TierChoice){TIER_TILED, whole, "neighbouring outputs are contiguous, so each is a lane",
                      LAYOUT_TILE});
    PUSH(g->arena, choices,
         (TierChoice){TIER_SPLIT, ir_bool(g, true),
                      "long columns, which threads share if there are few tiles", LAYOUT_TILE});
    return choices;
}

static TierChoice in_batches(Graph *g, const FoldShape *s) {
    bool fills = s->batched && !(ir_is_const(s->rows) && s->rows->value.i < 8);
    return (TierChoice){TIER_BLOCK,
                        fills ? ix_at_most(g, s->window, s->batched) : ir_bool(g, false),
                        "short rows, whose lanes are joined several at a time", LAYOUT_BATCH};
}

static TierChoices for_inner_dims(Graph *g, const FoldShape *s) {
    bool is_tiny = s->can_go_across && ir_is_const(s->run) && s->run->value.i <= TINY_ROW &&
                   s->window && ir_is_const(s->window) && s->window->value.i <= SHORT_COLUMN;
    Node *whole = ir_bool(g, true);
    if (must_fit(s))
        whole = ix_at_most(g, s->window, KEPT_ELEMENTS);
    else if (s->window)
        whole = ir_or(g, ix_at_most(g, s->window, 2 * SPLIT_ELEMENTS),
                      ix_at_least(g, s->rows, MANY_TASKS));
    TierChoices choices = {0};
    PUSH(g->arena, choices,
         (TierChoice){TIER_TILED, ir_bool(g, is_tiny), "rows are a few elements, so each is a lane",
                      LAYOUT_STRAND});
    PUSH(g->arena, choices, in_batches(g, s));
    PUSH(g->arena, choices,
         (TierChoice){TIER_BLOCK, whole, "the window is contiguous, so its elements are the lanes",
                      LAYOUT_BLOCK});
    PUSH(g->arena, choices,
         (TierChoice){TIER_SPLIT, ir_bool(g, true),
                      "long rows, which threads share if there are few", LAYOUT_BLOCK});
    return choices;
}

static Tier scheduled_tier(const PlanContext *context, const FoldShape *s) {
    const Choice *of = context->schedule->of;
    Tier tier = (Tier)of[KEY_TIER].value;
    if (!tier && of[KEY_SPLITS].from) return TIER_SPLIT;
    if (!tier && of[KEY_TILE_WIDTH].value == 1) return s->joins ? TIER_BLOCK : TIER_SERIAL;
    if (!tier && of[KEY_TILE_WIDTH].from) tier = TIER_TILED;
    // A sweep has already served the schedule wherever a tile can be had.
    return tier == TIER_TILED && !s->can_go_across && context->plan->variants.count ? TIER_ANY
                                                                                    : tier;
}

static Progress add_only(const PlanContext *context, Tier tier, bool across, const char *reason) {
    return cpu_add_folds(context, (TierChoice){tier, ir_bool(context->kernel->graph, true), reason,
                                               across ? LAYOUT_TILE : LAYOUT_BLOCK});
}

static Progress add_scheduled(const PlanContext *context, const FoldShape *s, Tier tier) {
    const Choice *width = &context->schedule->of[KEY_TILE_WIDTH];
    bool across = tier == TIER_TILED ||
                  (tier == TIER_SPLIT && (width->from ? width->value > 1 : s->is_outer));
    if (tier == TIER_BLOCK && !context->is_fallback) {
        Progress progress = cpu_add_folds(context, in_batches(context->kernel->graph, s));
        if (progress != PLAN_OPEN) return progress;
    }
    if (!across || s->can_go_across)
        return add_only(context, tier, across, "the schedule asks for it");
    schedule_refuse(context->schedule, width->from ? KEY_TILE_WIDTH : KEY_TIER, context->diag,
                    "a tile needs a dim that is not folded, along which windows have one length");
    return PLAN_REFUSED;
}

// Outputs side by side need no join, so only one variant has it.
static Progress add_for_large_join(const PlanContext *context, const FoldShape *s) {
    Graph *g = context->kernel->graph;
    PlanContext in_order = *context;
    in_order.kernel = without_joins(context->kernel);
    in_order.lowered = without_joins(context->lowered);
    if (context->is_fallback) return cpu_plan_folds(&in_order);
    // The more lanes there are outputs for, the longer a row must be to do better on its own.
    Node *longest = ix_times(g, ix_min(g, s->columns, ix(g, MANY_COLUMNS)), JOINED_ROW);
    bool is_short = !s->window || ir_is(ix_at_most(g, s->window, JOINED_ROW), true);
    Node *across = is_short ? ir_bool(g, true) : ir_binary(g, OP_LE, s->window, longest);
    if (s->is_outer) across = ir_or(g, across, ix_at_least(g, s->columns, FEW_COLUMNS));
    across = ir_and(g, across, ir_bool(g, s->can_go_across));
    Progress progress = cpu_add_folds(
        &in_order,
        (TierChoice){TIER_TILED, across,
                     "the join is large, so each output is a lane and needs none", LAYOUT_TILE});
    if (progress != PLAN_OPEN) return progress;
    bool may_split = s->window && !ir_is(ix_at_most(g, s->window, 2 * SPLIT_ELEMENTS), true);
    return add_only(context, may_split ? TIER_SPLIT : TIER_BLOCK, false,
                    "rows are long or few, which is worth a large join");
}

Progress cpu_plan_folds(const PlanContext *context) {
    FoldShape s = survey(context);
    Tier tier = scheduled_tier(context, &s);
    if (tier) return add_scheduled(context, &s, tier);
    if (!s.joins && s.can_go_across)
        return add_only(
            context, TIER_TILED, true,
            "a fold with no _join, or a huge one, runs in order, so each output is a lane");
    if (!s.joins)
        return add_only(context, TIER_SERIAL, false,
                        "a fold with no _join, or a large one, runs in order");
    if (join_size(context->kernel) > LARGE_JOIN) return add_for_large_join(context, &s);
    const char *reason =
        ir_is(context->when, true) ? "for any sizes and strides" : "for a transposed view";
    if (context->is_fallback && s.is_outer && context->most_lanes > 1)
        return add_only(context, TIER_TILED, true, reason);
    if (context->is_fallback)
        return add_only(context, context->most_lanes > 1 ? TIER_BLOCK : TIER_SERIAL, false, reason);

    TierChoices choices =
        (s.is_outer ? for_outer_dims : for_inner_dims)(context->kernel->graph, &s);
    Progress progress = PLAN_OPEN;
    EACH (choice, choices)
        if (progress == PLAN_OPEN) progress = cpu_add_folds(context, *choice);
    return progress;
}
