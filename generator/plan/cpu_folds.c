// The tiers that make passes over a window: serial, block, tiled and split.
#include "plan/cpu_parts.h"

#include "ir/lower.h"
#include "ir/recipe.h"

enum {
    PART_SIZE = 1 << 15,      // elements in a part at most, which bounds its integer sums
    SHORT_ROW = 4,            // up to this, rows are better side by side than one after another
    MANY_TASKS = 64,          // with these, threads need not share a window
    SPLIT_ELEMENTS = 1 << 13, // in each part, at least
    MAX_SPLITS = 64,
    KEPT_ELEMENTS = 1 << 13, // of a row whose values are kept on the stack, if its size is free
    TILE_BYTES = 4 << 10,    // of each row, when it is read only once
    SHORT_COLUMN = 96,       // up to this, a tile is narrowed until all of it stays in the cache
    BATCH_BYTES = 16 << 10,  // of the rows that go through a pass together
    CACHED_BYTES = 2 << 20,  // past this, a second pass over a window costs a second trip to memory
};

typedef struct {
    Tier tier;
    bool across;
    Node *when;
    const char *reason;
    bool batched;
} Option;

static int bytes_of(Nodes values) {
    int bytes = 0;
    EACH (value, values) bytes += type_size((*value)->type);
    return bytes;
}

static int narrow_passes(const Brief *brief, Passes *passes, const Dim *lane) {
    Graph *g = brief->kernel->graph;
    Nodes hot = {0};
    EACH (pass, passes->passes)
        hot = nodes_concat(g, hot, nodes_concat(g, pass->step, stores_values(g, pass->stores)));
    if (!hot.count) hot = stores_values(g, passes->stores);
    int lanes = cpu_choose_lanes(brief, passes->ranges, &hot, lane), next = 0;
    EACH (pass, passes->passes) {
        EACH (step, pass->step) *step = hot.at[next++];
        EACH (store, pass->stores) store->value = hot.at[next++];
    }
    return lanes;
}

// Whether the last kept loop can be the lanes: they must all take the same steps.
static bool can_go_across(const Passes *passes) {
    if (!passes->kept.count) return false;
    EACH (loop, passes->folded)
        if (loop->count->dims & dim_bit(LAST(passes->kept).dim)) return false;
    return true;
}

static CpuFolds *build_folds(const Brief *brief, const Kernel *kernel, Option option,
                             bool one_part) {
    Graph *g = kernel->graph;
    CpuFolds *folds = NEW(
        g->arena,
        (CpuFolds){.across = option.across, .one_part = one_part, .lanes = 1, .width = ix(g, 1)});
    folds->passes =
        passes_build(kernel, option.when, option.across ? PART_STEPS : PART_SIZE, one_part);
    Loops loops = option.across ? folds->passes.kept : folds->passes.folded;
    if (option.tier != TIER_SERIAL && loops.count)
        folds->lanes = narrow_passes(brief, &folds->passes, LAST(loops).dim);
    folds->one_part |= !folds->passes.joins;
    return folds;
}

// An upper bound; the largest size if nothing is known.
static int64_t most_of(const CpuFolds *folds, Node *count) {
    return (int64_t)MIN(range_of(folds->passes.ranges, count).high, MAX_SIZE);
}

// The bytes of stack that each output of a tile takes, without and with a split's parts.
static int state_bytes(const CpuFolds *folds, bool totals_only) {
    int bytes = 0;
    for (int i = 0; i < folds->passes.passes.count; i++) {
        const Pass *pass = &folds->passes.passes.at[i];
        bytes += bytes_of(pass->total);
        if (!totals_only) bytes += bytes_of(pass->state) + bytes_of(folds->tunings[i].derived);
    }
    return MAX(1, bytes);
}

// Returns the widest that a tile can be, and sets how wide it is.
static int choose_tile(const Brief *brief, CpuFolds *folds, Tier tier) {
    Graph *g = brief->kernel->graph;
    const Passes *passes = &folds->passes;
    const Choice *splits = &brief->schedule->of[KEY_SPLITS];
    int64_t parts = tier != TIER_SPLIT ? 0 : splits->from ? splits->value : 4;
    int room = cpu_worth_keeping(g, passes) && !parts ? MAX_SCRATCH / 4 : MAX_SCRATCH;
    int64_t tile = MIN(TILE_BYTES / MAX(1, brief->plan->arch->vector_bytes / folds->lanes),
                       room / (state_bytes(folds, false) + parts * state_bytes(folds, true)));
    tile = MAX(2, MIN(floor_power_of_two(tile),
                      round_up(most_of(folds, LAST(passes->kept).count), folds->lanes)));
    folds->width = ix(g, tile);
    Node *window = loops_count(g, passes->folded);
    if (passes->passes.count < 2 || window->dims || tile < folds->lanes ||
        most_of(folds, window) > SHORT_COLUMN)
        return (int)tile;
    Node *fits = ix_div(g, ix(g, TILE_ELEMENTS / folds->lanes), ix_max(g, window, ix(g, 1)));
    folds->width = ix_min(g, ix_times(g, ix_max(g, fits, ix(g, 1)), folds->lanes), folds->width);
    return (int)MAX(2, most_of(folds, folds->width));
}

// Parts depend on the sizes alone, so that the result does not depend on the number of threads.
static Node *choose_splits(const Brief *brief, CpuFolds *folds, int tile, int room) {
    Graph *g = brief->kernel->graph;
    const Choice *forced = &brief->schedule->of[KEY_SPLITS];
    int vectors = (tile + folds->lanes - 1) / folds->lanes,
        each = state_bytes(folds, true) * (folds->across ? folds->lanes : 1);
    int64_t wanted = (int64_t)(forced->from ? forced->value : MAX_SPLITS) * vectors;
    folds->most_parts = (int)MIN(room / each, wanted);
    if (forced->from) return folds->most_parts == wanted ? ix(g, forced->value) : NULL;
    if (folds->most_parts < vectors) return NULL;
    Node *width = folds->across ? ix_min(g, LAST(folds->passes.kept).count, ix(g, tile)) : ix(g, 1);
    Node *elements = ir_binary(g, OP_MUL, passes_window_size(brief->kernel), width);
    if (elements->dims) elements = ix(g, 8 * (int64_t)SPLIT_ELEMENTS);
    Node *fit = ix_div(g, ix(g, folds->most_parts), ix_ceil_div(g, width, ix(g, folds->lanes)));
    Node *parts =
        ix_min(g, ix_div(g, elements, ix(g, SPLIT_ELEMENTS)), ix_min(g, fit, ix(g, MAX_SPLITS)));
    // An even number, for the commonest numbers of threads.
    return ix_max(g, ix_times(g, ix_div(g, parts, ix(g, 2)), 2), ix(g, 2));
}

static bool wants_one_pass(const Brief *brief, Option option) {
    Node *window = passes_window_size(brief->kernel);
    bool is_tall = option.across && option.tier == TIER_SPLIT;
    return is_tall || (ir_is_const(window) && window->value.i > CACHED_BYTES / 4);
}

static CpuFolds *choose_form(const Brief *brief, Option option) {
    Graph *g = brief->kernel->graph;
    const Kernel *kernel = lower_folds(brief->kernel, wants_one_pass(brief, option));
    CpuFolds *folds = build_folds(brief, kernel, option, option.batched);
    if (option.batched) {
        folds->batch_row = ir_variable(g, TYPE_I64, NULL, loops_dims(folds->passes.kept));
        return folds;
    }
    Loops folded = folds->passes.folded;
    bool shares_lanes = !option.across && folded.count == 1;
    int64_t part = 2 * (int64_t)PART_STEPS * (shares_lanes ? folds->lanes : 1);
    if (option.tier == TIER_SPLIT ||
        most_of(folds, loops_count(g, folded)) > (option.across ? PART_STEPS : part))
        return folds;
    return build_folds(brief, kernel, option, true);
}

static Progress refuse_scratch(const Brief *brief) {
    const char *rule = "the states of a tile and its parts must fit in 48 KiB of stack";
    for (ScheduleKey key = KEY_SPLITS;; key--)
        if (key == KEY_TIER ||
            (key != KEY_SIMD_WIDTH && key != KEY_BLOCK_SIZE && brief->schedule->of[key].from)) {
            if (brief->schedule->of[key].from)
                schedule_refuse(brief->schedule, key, brief->diag, rule);
            else
                diag_error(brief->diag, brief->kernel->at, "too many folds: %s", rule);
            return PLAN_REFUSED;
        }
}

static Progress add_variant(const Brief *brief, Option option) {
    const Kernel *kernel = brief->kernel;
    Graph *g = kernel->graph;
    if (ir_is(option.when, false)) return PLAN_OPEN;
    bool is_last = ir_is(option.when, true);
    option.when = ir_and(g, brief->when, option.when);
    CpuFolds *folds = choose_form(brief, option);
    Passes *passes = &folds->passes;
    CpuVariant *cpu = NEW(g->arena, (CpuVariant){.ranges = passes->ranges, .folds = folds});
    Variant variant = {.when = option.when,
                       .reason = option.reason,
                       .tier = option.tier,
                       .tile_width = 1,
                       .block_size = 1,
                       .cpu = cpu};
    EACH (loop, passes->kept) PUSH(g->arena, cpu->tasks, *loop);
    int room = option.batched ? MAX_SCRATCH - MAX_SCRATCH / 3 : MAX_SCRATCH;
    cpu_find_derived(kernel, folds);
    if (option.across) {
        const Choice *forced = &brief->schedule->of[KEY_TILE_WIDTH];
        folds->width = ix(g, forced->value);
        variant.tile_width = forced->from ? forced->value : choose_tile(brief, folds, option.tier);
        folds->lanes = MIN(folds->lanes, floor_power_of_two(variant.tile_width));
        if (round_up(variant.tile_width, folds->lanes) * state_bytes(folds, false) > room)
            return refuse_scratch(brief);
        room -= (int)round_up(variant.tile_width, folds->lanes) * state_bytes(folds, false);
        LAST(cpu->tasks) = cpu_tile_loop(kernel, cpu, LAST(passes->kept), folds->width,
                                         forced->from ? variant.tile_width : folds->lanes);
    }
    if (option.tier == TIER_SPLIT) {
        variant.splits = choose_splits(brief, folds, variant.tile_width, room);
        if (!variant.splits) return refuse_scratch(brief);
        room = 0; // what one thread kept on its stack, another could not read
    }
    int cost = 0;
    EACH (pass, passes->passes) cost += ir_cost(g, pass_roots(g, pass), loops_dims(passes->folded));
    cpu_weigh(brief, cpu, cost, folds->lanes);
    cpu_keep(kernel, cpu, folds, room);
    cpu_tune_passes(kernel, cpu, folds);
    variant.simd_width = folds->lanes;
    plan_add(brief->plan, variant);
    return is_last ? PLAN_COMPLETE : PLAN_OPEN;
}

typedef struct {
    bool joins, can_go_across, is_outer, keeps;
    int batched; // the longest window that goes in batches; 0 for none
    Node *rows, *columns, *window,
        *run; // outputs, those along the last loop, elements, those in a run
} Survey;

static Survey survey(const Brief *brief) {
    Graph *g = brief->kernel->graph;
    Passes passes = passes_build(lower_folds(brief->kernel, false), brief->when, PART_SIZE, false);
    Survey s = {.joins = passes.joins,
                .can_go_across = can_go_across(&passes),
                .keeps = cpu_worth_keeping(g, &passes),
                .rows = loops_count(g, passes.kept),
                .window = passes_window_size(brief->kernel)};
    s.columns = passes.kept.count ? LAST(passes.kept).count : ix(g, 1);
    s.run = passes.folded.count ? LAST(passes.folded).count : ix(g, 1);
    if (s.window->dims) s.window = NULL;
    int lanes = passes.folded.count ? narrow_passes(brief, &passes, LAST(passes.folded).dim) : 1,
        states = 0;
    EACH (pass, passes.passes) states += bytes_of(pass->state) * lanes * lanes;
    if (s.window && lanes > 1 && states && states <= MAX_SCRATCH / 3)
        s.batched = MIN(BATCH_BYTES / brief->plan->arch->vector_bytes,
                        passes.folded.count > 1 ? 2 * PART_STEPS : INT32_MAX);
    if (!s.can_go_across || !passes.folded.count) return s;
    Nodes roots = passes_roots(g, &passes);
    s.is_outer = ir_is(s.run, 1) || loops_affinity(g, roots, LAST(passes.kept).dim) >
                                        loops_affinity(g, roots, LAST(passes.folded).dim);
    return s;
}

static Progress plan_forced(const Brief *brief, const Survey *s, Tier tier) {
    const Choice *width = &brief->schedule->of[KEY_TILE_WIDTH];
    bool across = tier == TIER_TILED ||
                  (tier == TIER_SPLIT && (width->from ? width->value > 1 : s->is_outer));
    if (across && !s->can_go_across) {
        schedule_refuse(
            brief->schedule, width->from ? KEY_TILE_WIDTH : KEY_TIER, brief->diag,
            "a tile needs a dim that is not folded, along which windows have one length");
        return PLAN_REFUSED;
    }
    return add_variant(brief, (Option){tier, across, ir_bool(brief->kernel->graph, true),
                                       "the schedule asks for it", false});
}

// Whether each thread can have windows to itself: there are many, or they are short.
static Node *needs_no_split(Graph *g, const Survey *s, Node *tasks, int64_t short_window) {
    if (!s->window) return ir_bool(g, true);
    return ir_or(g, ix_at_most(g, s->window, short_window), ix_at_least(g, tasks, MANY_TASKS));
}

static int list_outer(Graph *g, const Survey *s, Option *options) {
    Node *tiles = ix_div(g, s->rows, ix_min(g, s->columns, ix(g, TILE_BYTES / 4)));
    Node *whole = needs_no_split(g, s, tiles, 512);
    // With free sizes, a variant that keeps values on the stack must know that they fit.
    if (s->keeps && s->window && !ir_is_const(s->window))
        whole = ix_at_most(g, s->window, SHORT_COLUMN);
    options[0] = (Option){TIER_TILED, true, whole,
                          "neighbouring outputs are contiguous, so each is a lane", false};
    options[1] = (Option){TIER_SPLIT, true, ir_bool(g, true),
                          "long columns, which threads share if there are few tiles", false};
    return 2;
}

static int list_inner(Graph *g, const Survey *s, Option *options) {
    Node *whole = needs_no_split(g, s, s->rows, 2 * (int64_t)SPLIT_ELEMENTS),
         *is_short = ir_bool(g, false);
    bool is_tiny = s->can_go_across && ir_is_const(s->run) && s->run->value.i <= SHORT_ROW;
    bool are_few = ir_is_const(s->rows) && s->rows->value.i < 8;
    if (s->batched && !are_few) is_short = ix_at_most(g, s->window, s->batched);
    if (s->keeps && s->window && !ir_is_const(s->window))
        whole = ix_at_most(g, s->window, KEPT_ELEMENTS);
    options[0] = (Option){TIER_TILED, true, ir_bool(g, is_tiny),
                          "rows are a few elements, so each is a lane", false};
    options[1] = (Option){TIER_BLOCK, false, is_short,
                          "short rows, whose lanes are joined several at a time", true};
    options[2] = (Option){TIER_BLOCK, false, whole,
                          "the window is contiguous, so its elements are the lanes", false};
    options[3] = (Option){TIER_SPLIT, false, ir_bool(g, true),
                          "long rows, which threads share if there are few", false};
    return 4;
}

Progress cpu_plan_folds(const Brief *brief) {
    Graph *g = brief->kernel->graph;
    const Choice *of = brief->schedule->of;
    Survey s = survey(brief);
    Tier tier = (Tier)of[KEY_TIER].value;
    if (!tier && of[KEY_SPLITS].from) tier = TIER_SPLIT;
    if (!tier && of[KEY_TILE_WIDTH].from)
        tier = of[KEY_TILE_WIDTH].value > 1 ? TIER_TILED : s.joins ? TIER_BLOCK : TIER_SERIAL;
    // A sweep has already served the schedule wherever a tile can be had.
    if (tier == TIER_TILED && !s.can_go_across && brief->plan->variants.count) tier = TIER_ANY;
    if (tier) return plan_forced(brief, &s, tier);

    Option options[4] = {
        {TIER_SERIAL, false, ir_bool(g, true), "a fold without a _join runs in order", false}};
    int count = 1;
    if (!s.joins && s.can_go_across)
        options[0] =
            (Option){TIER_TILED, true, options[0].when,
                     "a fold without a _join runs in order, so each output is a lane", false};
    else if (s.joins && brief->is_last_resort)
        options[0] = (Option){brief->most_lanes > 1 ? TIER_BLOCK : TIER_SERIAL, false,
                              options[0].when, "for any sizes and strides", false};
    else if (s.joins)
        count = (s.is_outer ? list_outer : list_inner)(g, &s, options);
    Progress progress = PLAN_OPEN;
    for (int i = 0; i < count && progress == PLAN_OPEN; i++)
        progress = add_variant(brief, options[i]);
    return progress;
}
