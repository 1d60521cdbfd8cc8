// Which of serial, block, tiled and split a CPU uses, in which layout, and for which sizes.
#include "plan/cpu/folds.h"

#include "lower/code_size.h"

static const Layout ROWS = {0}, BATCHES = {.is_short = true}, TILES = {.is_outer = true},
                    REGISTER_TILES = {.is_outer = true, .is_short = true},
                    GROUPED_TILES = {.is_outer = true, .is_grouped = true};

// What the choice depends on.
typedef struct {
    const PlanContext *context;
    const Tuning *tuning;
    Graph *graph;
    bool joins;
    bool can_be_outer;      // lanes can be neighbouring outputs
    bool is_outer;          // and that is the more contiguous way
    bool keeps;             // a value is worth keeping between passes
    int register_tile_rows; // the longest window that goes in one; 0 for none
    int batched;            // the longest window that goes in a batch; 0 for none
    Node *rows;             // outputs
    Node *columns;          // those along the last kept loop
    Node *window;           // elements for each output; null if that varies
    Node *run;              // those along the last folded loop
} FoldShape;

static int longest_batched(const PlanContext *context, Passes *passes) {
    int lanes = cpu_narrow_passes(context, passes, LAST(passes->folded).dim), states = 0;
    EACH (pass, passes->passes) states += nodes_bytes(pass->state) * lanes * lanes;
    if (lanes == 1 || !states || states > BATCH_STATE_BYTES ||
        join_size(context->kernel) > LARGE_JOIN)
        return 0;
    // A batch has no totals, so no lane may take many steps; and short runs could share one lane.
    return MIN(2 * CPU_PART_STEPS * (passes->folded.count > 1 ? 1 : lanes),
               context->tuning->batch_bytes / context->plan->arch->vector_bytes);
}

// Rows that map to one set of the L1 evict each other's lines, which matters if the next register
// tile was to use the rest of those lines.
static Node *rows_share_a_set(const FoldShape *s) {
    Graph *g = s->graph;
    int set_columns = MAX(1, s->tuning->l1_bytes / s->tuning->l1_ways / (int)sizeof(float));
    return ir_binary(g, OP_EQ, ix_mod(g, s->columns, ix(g, set_columns)), ix(g, 0));
}

// A tile reads memory in longer runs, which is better unless it has few steps or several passes.
static int longest_in_registers(const FoldShape *s, const Passes *passes) {
    const Tuning *t = s->tuning;
    int longest = passes->passes.count < 2 ? t->register_tile_rows
                  : s->keeps               ? t->register_tile_rows_kept
                                           : t->register_tile_rows_reread;
    if (passes->passes.count > 1 && s->context->plan->arch->vector_bytes < t->line_bytes &&
        ir_is(rows_share_a_set(s), true))
        longest = t->l1_ways;
    return MIN(longest, CPU_PART_STEPS); // it has no totals
}

static bool short_windows_are_covered(const PlanContext *context, Node *uncovered) {
    Graph *g = context->kernel->graph;
    Node *are_short = ir_bool(g, true);
    EACH (window, context->kernel->windows)
        if (!ir_is_const(window->count))
            are_short =
                ir_and(g, are_short, ix_at_most(g, window->count, context->tuning->swept_window));
    return cpu_covers(context, uncovered, are_short);
}

// Whether each call that is uncovered has only one window along the dim.
static bool only_lone_windows_are_left(const PlanContext *context, Node *uncovered,
                                       const Dim *dim) {
    Node *are_several = ix_at_least(context->kernel->graph, dim->size, 2);
    EACH (window, context->kernel->windows)
        if (window->out == dim) return cpu_covers(context, uncovered, are_several);
    return false;
}

// How much more contiguous memory is across the outputs than along a window.
static int outer_affinity(Graph *g, const Passes *passes, Nodes roots) {
    return loops_affinity(g, roots, LAST(passes->kept).dim) -
           loops_affinity(g, roots, LAST(passes->folded).dim);
}

static FoldShape find_shape(const PlanContext *context, Node *uncovered) {
    Graph *g = context->kernel->graph;
    Passes passes = passes_build(context->lowered, context->when, PART_SIZE, false);
    Node *window = passes_window_size(context->kernel);
    FoldShape s = {
        context,
        context->tuning,
        g,
        .joins = passes.joins,
        .can_be_outer =
            passes.kept.count && passes_are_equally_long(&passes) && !context->has_partials,
        .keeps = cpu_worth_keeping(context, &passes),
        .rows = loops_count(g, passes.kept),
        .columns = passes.kept.count ? LAST(passes.kept).count : ix(g, 1),
        .window = window->dims ? NULL : window,
        .run = passes.folded.count ? LAST(passes.folded).count : ix(g, 1),
    };
    if (!passes.folded.count) return s;
    if (s.window && !short_windows_are_covered(context, uncovered)) {
        s.register_tile_rows = longest_in_registers(&s, &passes);
        s.batched = longest_batched(context, &passes);
    }
    if (!s.can_be_outer || only_lone_windows_are_left(context, uncovered, LAST(passes.kept).dim))
        return s;
    // The stores of each output count only to break a tie among the elements.
    Nodes elements = {0};
    EACH (pass, passes.passes) nodes_append(g, &elements, pass_roots(g, pass));
    int affinity = outer_affinity(g, &passes, elements);
    if (!affinity) affinity = outer_affinity(g, &passes, passes_roots(g, &passes));
    s.is_outer = ir_is(s.run, 1) || affinity > 0;
    return s;
}

static Node *add(const FoldShape *s, Node *uncovered, Tier tier, Layout layout, Node *when,
                 const char *reason) {
    return cpu_add_folds(s->context, uncovered, (TierChoice){tier, layout, when, reason});
}

static Node *add_for_the_rest(const FoldShape *s, Node *uncovered, Tier tier, Layout layout,
                              const char *reason) {
    return add(s, uncovered, tier, layout, ir_bool(s->graph, true), reason);
}

// With a free size, a variant that keeps values on the stack must know that they fit.
static bool must_fit(const FoldShape *s) {
    return s->keeps && s->window && !ir_is_const(s->window);
}

static Node *suits_register_tiles(const FoldShape *s) {
    Graph *g = s->graph;
    int narrow = s->tuning->register_tile_rows_narrow;
    if (!s->register_tile_rows) return ir_bool(g, false);
    Node *is_short = ix_at_most(g, s->window, s->register_tile_rows);
    // As in longest_in_registers; but a tile of free size is slower, so it takes fewer of them.
    if (s->keeps && s->context->plan->arch->vector_bytes < s->tuning->line_bytes)
        is_short = ir_and(g, is_short,
                          ir_or(g, ix_at_most(g, s->window, 2 * s->tuning->l1_ways),
                                ir_not(g, rows_share_a_set(s))));
    if (s->register_tile_rows <= narrow) return is_short;
    // With few columns a tile does better, as it can fill its lanes from several rows.
    return ir_and(g, is_short,
                  ir_or(g, ix_at_least(g, s->columns, s->tuning->few_columns),
                        ix_at_most(g, s->window, narrow)));
}

// Whether threads have enough to do without splitting columns. A split costs little if there are
// many tiles, so it takes all the longer columns where a third variant would be needed for them.
static Node *suits_whole_tiles(const FoldShape *s) {
    Graph *g = s->graph;
    const Tuning *t = s->tuning;
    if (!s->window) return ir_bool(g, true);
    if (must_fit(s)) {
        // Only short columns keep their values on the stack; register tiles may have taken them
        // all.
        if (s->register_tile_rows >= t->short_column) return ir_bool(g, false);
        return ir_and(g, ix_at_most(g, s->window, t->short_column),
                      ix_at_least(g, s->columns, t->short_tile_columns));
    }
    Node *width = ix_min(g, s->columns, ix(g, MAX(1, t->tile_bytes / (int)sizeof(float))));
    Node *tiles = ix_div(g, s->rows, width);
    Node *are_enough =
        ir_and(g, ix_at_most(g, s->window, t->medium_column), ix_at_least(g, tiles, t->some_tasks));
    return ir_or(g, ir_or(g, ix_at_most(g, s->window, t->short_column), are_enough),
                 ix_at_least(g, tiles, t->many_tasks));
}

static Node *add_outer(const FoldShape *s, Node *uncovered) {
    uncovered = add(s, uncovered, TIER_TILED, REGISTER_TILES, suits_register_tiles(s),
                    "short columns, each a lane that stays in registers");
    uncovered = add(s, uncovered, TIER_TILED, TILES, suits_whole_tiles(s),
                    "neighbouring outputs are contiguous, so each is a lane");
    return add_for_the_rest(s, uncovered, TIER_SPLIT, TILES,
                            "long columns, which threads share if there are few tiles");
}

static Node *add_batches(const FoldShape *s, Node *uncovered) {
    if (!s->batched || (ir_is_const(s->rows) && s->rows->value.i < s->tuning->batch_rows))
        return uncovered;
    return add(s, uncovered, TIER_BLOCK, BATCHES, ix_at_most(s->graph, s->window, s->batched),
               "short rows, whose lanes are joined several at a time");
}

static Node *is_too_short_to_split(const FoldShape *s) {
    return ix_at_most(s->graph, s->window, 2 * (int64_t)s->tuning->split_elements);
}

// The columns of a group are joined one by one, which only long columns pay for.
static Node *add_grouped(const FoldShape *s, Node *uncovered) {
    enum { MOST_STATE_BYTES = 128 }; // so that a tile holds the longest run
    Graph *g = s->graph;
    const PlanContext *context = s->context;
    if (context->kernel->kind != KERNEL_REDUCE || context->kernel->windows.count < 2 ||
        context->is_special || context->has_partials)
        return uncovered;
    Passes passes = passes_build(context->lowered, context->when, PART_SIZE, false);
    int bytes = 0;
    EACH (pass, passes.passes) bytes += nodes_bytes(pass->total);
    if (!bytes || bytes > MOST_STATE_BYTES || !grouped_rewrite(g, &passes)) return uncovered;
    enum { LONGEST_RUN = 64 }; // the narrowest tile must hold one
    Node *is_short = ir_and(g, ix_at_least(g, s->run, 1),
                            ix_at_most(g, s->run, MIN(s->tuning->grouped_run, LONGEST_RUN)));
    return add(
        s, uncovered, TIER_SPLIT, GROUPED_TILES,
        ir_and(g, is_short, ix_at_least(g, loops_count(g, passes.folded), s->tuning->grouped_rows)),
        "a window is many short runs, so each of their elements is a lane");
}

static Node *add_inner(const FoldShape *s, Node *uncovered) {
    Graph *g = s->graph;
    const Tuning *t = s->tuning;
    bool is_tiny = s->can_be_outer && ir_is_const(s->run) && s->run->value.i <= t->tiny_row &&
                   s->window && ir_is_const(s->window) && s->window->value.i <= CPU_PART_STEPS;
    Node *whole = ir_bool(g, true);
    if (must_fit(s))
        whole = ix_at_most(g, s->window, t->kept_elements);
    else if (s->window)
        whole = ir_or(g, is_too_short_to_split(s), ix_at_least(g, s->rows, t->many_tasks));
    uncovered = add_grouped(s, uncovered);
    uncovered = add(s, uncovered, TIER_TILED, REGISTER_TILES, ir_bool(g, is_tiny),
                    "rows are a few elements, so each is a lane");
    uncovered = add_batches(s, uncovered);
    uncovered = add(s, uncovered, TIER_BLOCK, ROWS, whole,
                    "the window is contiguous, so its elements are the lanes");
    if (s->context->is_special) return uncovered;
    return add_for_the_rest(s, uncovered, TIER_SPLIT, ROWS,
                            "long rows, which threads share if there are few");
}

static Tier scheduled_tier(const FoldShape *s, Node *uncovered) {
    const Choice *of = s->context->schedule->of;
    Tier tier = (Tier)of[KEY_TIER].value;
    if (!tier && of[KEY_SPLITS].from) return TIER_SPLIT;
    if (!tier && of[KEY_TILE_WIDTH].value == 1) return s->joins ? TIER_BLOCK : TIER_SERIAL;
    if (!tier && of[KEY_TILE_WIDTH].from) tier = TIER_TILED;
    // A schedule that some calls can follow is not refused for the sake of the others.
    return tier == TIER_TILED && !s->can_be_outer && !ir_is(uncovered, true) ? TIER_ANY : tier;
}

static Node *add_scheduled(const FoldShape *s, Node *uncovered, Tier tier) {
    const PlanContext *context = s->context;
    const Choice *width = &context->schedule->of[KEY_TILE_WIDTH];
    bool is_outer = tier == TIER_TILED ||
                    (tier == TIER_SPLIT && (width->from ? width->value > 1 : s->is_outer));
    if (tier == TIER_BLOCK && !context->is_fallback) uncovered = add_batches(s, uncovered);
    if (!is_outer || s->can_be_outer)
        return add_for_the_rest(s, uncovered, tier, is_outer ? TILES : ROWS,
                                "the schedule asks for it");
    schedule_refuse(context->schedule, width->from ? KEY_TILE_WIDTH : KEY_TIER, context->diag,
                    "a tile needs a dim that is not folded, along which windows have one length");
    return plan_refused(context->plan);
}

// Outputs side by side need no join, so only one variant has it.
static Node *add_for_large_join(const FoldShape *s, Node *uncovered) {
    Graph *g = s->graph;
    const Tuning *t = s->tuning;
    PlanContext in_order = *s->context;
    in_order.kernel = without_joins(in_order.kernel);
    if (in_order.is_fallback) return cpu_plan_folds(&in_order, uncovered);
    in_order.lowered = plan_inlined(in_order.kernel, METHOD_TWO_PASSES, in_order.diag);
    // The more outputs there are to fill the lanes, the longer a row must be to do better alone.
    Node *longest = ix_times(g, ix_min(g, s->columns, ix(g, t->joined_columns)), t->joined_row);
    bool is_short = !s->window || ir_is(ix_at_most(g, s->window, t->joined_row), true);
    Node *outer = is_short ? ir_bool(g, true) : ir_binary(g, OP_LE, s->window, longest);
    if (s->is_outer) outer = ir_or(g, outer, ix_at_least(g, s->columns, t->few_columns));
    uncovered =
        cpu_add_folds(&in_order, uncovered,
                      (TierChoice){TIER_TILED, TILES, ir_and(g, outer, ir_bool(g, s->can_be_outer)),
                                   "the join is large, so each output is a lane and needs none"});
    bool may_split = s->window && !ir_is(is_too_short_to_split(s), true);
    return add_for_the_rest(s, uncovered, may_split ? TIER_SPLIT : TIER_BLOCK, ROWS,
                            "rows are long or few, which is worth a large join");
}

static Node *add_fallback(const FoldShape *s, Node *uncovered) {
    const char *reason = s->context->kernel->kind == KERNEL_REDUCE && !ir_is(s->context->when, true)
                             ? "for a transposed view"
                             : "for any sizes and strides";
    if (s->context->most_lanes == 1)
        return add_for_the_rest(s, uncovered, TIER_SERIAL, ROWS, reason);
    return s->is_outer ? add_for_the_rest(s, uncovered, TIER_TILED, TILES, reason)
                       : add_for_the_rest(s, uncovered, TIER_BLOCK, ROWS, reason);
}

Node *cpu_plan_folds(const PlanContext *family, Node *uncovered) {
    if (plan_covers(family->plan, uncovered, family->when)) return uncovered;
    PlanContext inlined = *family, *context = &inlined;
    inlined.lowered = plan_inlined(family->kernel, METHOD_TWO_PASSES, family->diag);
    if (!inlined.lowered) return plan_refused(family->plan);
    FoldShape s = find_shape(context, uncovered);
    // Lanes are better spent across such rows, in a nest for each kind of fold.
    if (context->has_partials && ir_is(ix_at_most(s.graph, s.run, s.tuning->tiny_row), true))
        return uncovered;
    Tier tier = scheduled_tier(&s, uncovered);
    if (tier) return add_scheduled(&s, uncovered, tier);
    if (context->is_special && (!s.joins || s.is_outer)) return uncovered;
    if (!s.joins && s.can_be_outer)
        return add_for_the_rest(
            &s, uncovered, TIER_TILED, TILES,
            "a fold with no _join, or a huge one, runs in order, so each output is a lane");
    if (!s.joins)
        return add_for_the_rest(&s, uncovered, TIER_SERIAL, ROWS,
                                "a fold with no _join, or a large one, runs in order");
    if (join_size(context->kernel) > LARGE_JOIN) return add_for_large_join(&s, uncovered);
    if (context->is_fallback) return add_fallback(&s, uncovered);
    return s.is_outer ? add_outer(&s, uncovered) : add_inner(&s, uncovered);
}
