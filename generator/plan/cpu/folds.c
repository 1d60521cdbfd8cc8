// A variant that makes passes over a window, once its tier is chosen: its lanes, tiles and parts.
#include "plan/cpu/context.h"

#include "ir/builtins.h"
#include "ir/narrow.h"

enum {
    LIGHT_STEP = 4, // additions
    LIGHT_RESULTS = 32,
    FEWEST_LANES = 4,
    MAX_SPLITS = 64,
    TILE_ELEMENTS = 6 << 10, // of a short tile that several passes read
    SHORT_TILE_WIDTH = 128,  // and its columns
    FEWEST_SPLITS = 4,       // that a tile leaves room for
    LONG_WINDOW = 1 << 19,   // past this, a second pass over a window is a second trip to memory
};

// What no step changes is worked out once, so the 64-bit totals and positions that it reads need
// not halve the lanes.
static int choose_lanes_for_steps(const PlanContext *context, const Passes *passes, Nodes *hot,
                                  const Dim *lane) {
    Graph *g = context->kernel->graph;
    int lanes = cpu_choose_lanes(context, passes->ranges, hot, lane);
    Nodes invariants = ir_invariants(g, *hot, loops_dims(passes->folded) | STATE_DIMS);
    Nodes settled = {0}, stand_ins = {0};
    EACH (node, invariants) {
        if (type_size((*node)->type) != 4 || !((*node)->dims & dim_bit(lane))) continue;
        PUSH(g->arena, settled, *node);
        PUSH(g->arena, stand_ins, ir_variable(g, (*node)->type, NULL, (*node)->dims));
    }
    if (!settled.count) return lanes;
    Nodes steps = ir_substitute(g, *hot, settled, stand_ins);
    return MIN(2 * lanes, cpu_choose_lanes(context, passes->ranges, &steps, lane));
}

int cpu_narrow_passes(const PlanContext *context, Passes *passes, const Dim *lane) {
    Graph *g = context->kernel->graph;
    Nodes hot = {0};
    EACH (pass, passes->passes) nodes_append(g, &hot, pass_values(g, pass));
    if (!hot.count) {
        Nodes results = stores_values(g, passes->stores);
        return cpu_choose_lanes(context, passes->ranges, &results, lane);
    }
    int lanes = choose_lanes_for_steps(context, passes, &hot, lane), next = 0;
    EACH (pass, passes->passes) {
        EACH (step, pass->step) *step = hot.at[next++];
        EACH (store, pass->stores) store->value = hot.at[next++];
    }
    return lanes;
}

// Much arithmetic on vectors that are many registers wide would spill to the stack.
static int lanes_for_results(const PlanContext *context, const Passes *passes) {
    Graph *g = context->kernel->graph;
    Nodes results = stores_values(g, passes->stores);
    DimSet kept = loops_dims(passes->kept);
    if (ir_cost(g, results, kept) <= LIGHT_RESULTS) return context->most_lanes;
    return MAX(1,
               2 * context->plan->arch->vector_bytes / narrow_best(passes->ranges, &results, kept));
}

// An upper bound; the largest size if nothing is known.
static int64_t most_of(const CpuFolds *folds, Node *count) {
    return (int64_t)MIN(range_of(folds->passes.ranges, count).high, MAX_SIZE);
}

static CpuFolds *build_folds(const PlanContext *context, const Kernel *kernel, TierChoice choice,
                             bool one_part) {
    Graph *g = kernel->graph;
    bool across = goes_across(choice.layout);
    CpuFolds *folds =
        NEW(g->arena, (CpuFolds){.layout = choice.layout, .one_part = one_part, .lanes = 1});
    Passes *passes = &folds->passes;
    *passes = passes_build(kernel, choice.when, across ? PART_STEPS : PART_SIZE, one_part);
    folds->one_part |= !passes->joins;
    Loops loops = across ? passes->kept : passes->folded;
    if (choice.tier == TIER_SERIAL || !loops.count) return folds;
    folds->lanes = cpu_narrow_passes(context, passes, LAST(loops).dim);
    if (across) folds->lanes = MIN(folds->lanes, lanes_for_results(context, passes));
    // Lanes that no run reaches would only have to be masked and joined.
    while (choice.layout == LAYOUT_BLOCK && folds->lanes > FEWEST_LANES &&
           2 * most_of(folds, LAST(loops).count) <= folds->lanes)
        folds->lanes /= 2;
    if (choice.layout != LAYOUT_TILE || !passes->passes.count || context->is_fallback ||
        context->schedule->of[KEY_TILE_WIDTH].from)
        return folds;
    cpu_interleave(g, folds, folds->lanes);
    int lanes =
        folds->interleaving ? cpu_narrow_passes(context, passes, LAST(loops).dim) : folds->lanes;
    folds->lanes = MIN(folds->lanes, lanes);
    return folds;
}

// The bytes of stack that each output of a tile takes, without and with a split's parts.
static int state_bytes(const CpuFolds *folds, bool totals_only) {
    int bytes = 0;
    for (int i = 0; i < folds->passes.passes.count; i++) {
        const Pass *pass = &folds->passes.passes.at[i];
        bytes += nodes_bytes(pass->total);
        if (!totals_only) bytes += nodes_bytes(pass->state) + nodes_bytes(folds->plans[i].derived);
    }
    return MAX(1, bytes);
}

// The widest that a tile can be.
static int choose_tile(const PlanContext *context, const CpuFolds *folds, Tier tier) {
    const Choice *splits = &context->schedule->of[KEY_SPLITS];
    int64_t parts = tier != TIER_SPLIT ? 0 : splits->from ? splits->value : FEWEST_SPLITS;
    int64_t tile = TILE_BYTES / MAX(1, context->plan->arch->vector_bytes / folds->lanes);
    if (folds->layout == LAYOUT_TILE)
        tile =
            MIN(tile, MAX_SCRATCH / (state_bytes(folds, false) + parts * state_bytes(folds, true)));
    tile = floor_power_of_two(tile);
    int64_t rows = most_of(folds, passes_window_size(context->kernel));
    if (folds->layout == LAYOUT_TILE && folds->passes.passes.count > 1 && rows <= SHORT_COLUMN)
        tile =
            MIN(tile, round_up(MIN(TILE_ELEMENTS / MAX(rows, 1), SHORT_TILE_WIDTH), folds->lanes));
    int64_t columns = most_of(folds, LAST(folds->passes.kept).count);
    if (folds->interleaving) columns = MAX(columns, LONG_ROW * folds->lanes);
    return (int)MAX(2, MIN(tile, round_up(columns, folds->lanes)));
}

// Parts depend on the sizes alone, so that the result does not depend on the number of threads.
// `width` is that of a tile, or 1.
static Node *choose_splits(const PlanContext *context, CpuFolds *folds, int tile, Node *width,
                           int room) {
    Graph *g = context->kernel->graph;
    const Choice *forced = &context->schedule->of[KEY_SPLITS];
    int vectors = (tile + folds->lanes - 1) / folds->lanes;
    int each = state_bytes(folds, true) * (goes_across(folds->layout) ? folds->lanes : 1);
    int64_t wanted = (int64_t)(forced->from ? forced->value : MAX_SPLITS) * vectors;
    folds->most_parts = (int)MIN(room / each, wanted);
    if (forced->from) return folds->most_parts == wanted ? ix(g, forced->value) : NULL;
    if (folds->most_parts < 2 * vectors) return NULL;
    Node *elements =
        ir_binary(g, OP_MUL, passes_window_size(context->kernel),
                  folds->interleaving ? ix_min(g, folds->interleaving->columns, width) : width);
    if (elements->dims) elements = ix(g, 8 * (int64_t)SPLIT_ELEMENTS);
    Node *fit = ix_div(g, ix(g, folds->most_parts), ix_ceil_div(g, width, ix(g, folds->lanes)));
    Node *parts =
        ix_min(g, ix_div(g, elements, ix(g, SPLIT_ELEMENTS)), ix_min(g, fit, ix(g, MAX_SPLITS)));
    // An even number, for the commonest numbers of threads.
    return ix_max(g, ix_times(g, ix_div(g, parts, ix(g, 2)), 2), ix(g, 2));
}

static bool wants_one_pass(const PlanContext *context, TierChoice choice) {
    Node *window = passes_window_size(context->kernel);
    bool is_tall = goes_across(choice.layout) && choice.tier == TIER_SPLIT;
    return is_tall || (ir_is_const(window) && window->value.i > LONG_WINDOW);
}

static CpuFolds *choose_form(const PlanContext *context, TierChoice choice) {
    Graph *g = context->kernel->graph;
    const Kernel *kernel = wants_one_pass(context, choice)
                               ? lower_folds(context->kernel, METHOD_ONE_PASS)
                               : context->lowered;
    bool is_short = choice.layout == LAYOUT_BATCH || choice.layout == LAYOUT_STRAND;
    CpuFolds *folds = build_folds(context, kernel, choice, is_short);
    if (choice.layout == LAYOUT_BATCH) {
        // In a light pass over rows shorter than a vector, joining the lanes is most of the work.
        Node *length = LAST(folds->passes.folded).count;
        if (folds->passes.passes.count == 1 && most_of(folds, length) < folds->lanes &&
            ir_cost(g, folds->passes.passes.at[0].step, ~(DimSet)0) <= LIGHT_STEP)
            folds->lanes = MAX(2, folds->lanes / 2);
        folds->stores_at_once = folds->passes.kept.count == 1 &&
                                folds->lanes <= lanes_for_results(context, &folds->passes);
        folds->member = ir_variable(g, TYPE_I64, NULL, loops_dims(folds->passes.kept));
    }
    if (choice.layout == LAYOUT_STRAND) folds->member = ir_variable(g, TYPE_I64, NULL, 0);
    Loops folded = folds->passes.folded;
    int64_t part = choice.layout == LAYOUT_TILE
                       ? PART_STEPS
                       : 2 * (int64_t)PART_STEPS * (folded.count == 1 ? folds->lanes : 1);
    if (is_short || choice.tier == TIER_SPLIT || folds->interleaving ||
        most_of(folds, loops_count(g, folded)) > part)
        return folds;
    return build_folds(context, kernel, choice, true);
}

// Only whole cache lines gain from bypassing the cache, and a short row has few of them.
static Node *rows_are_worth_streaming(Graph *g, const CpuFolds *folds) {
    const Passes *passes = &folds->passes;
    if (!passes->passes.count || !LAST(passes->passes).stores.count) return ir_bool(g, false);
    int size = type_size(LAST(passes->passes).stores.at[0].place->type);
    Node *length = LAST(goes_across(folds->layout) ? passes->kept : passes->folded).count;
    Node *is_whole = ir_binary(g, OP_EQ, ix_mod(g, length, ix(g, 64 / size)), ix(g, 0));
    if (folds->layout == LAYOUT_STRAND && folds->lanes * size < 64) return ir_bool(g, false);
    return goes_across(folds->layout)
               ? is_whole
               : ir_or(g, is_whole, ix_at_least(g, length, STREAMED_ROW / size));
}

static Progress refuse_scratch(const PlanContext *context) {
    const char *rule = "the states of a tile and its parts must fit in 48 KiB of stack";
    const Choice *of = context->schedule->of;
    ScheduleKey blamed = of[KEY_SPLITS].from       ? KEY_SPLITS
                         : of[KEY_TILE_WIDTH].from ? KEY_TILE_WIDTH
                                                   : KEY_TIER;
    if (of[blamed].from)
        schedule_refuse(context->schedule, blamed, context->diag, rule);
    else
        diag_error(context->diag, context->kernel->at, "too many folds: %s", rule);
    return PLAN_REFUSED;
}

// Makes the last loop of tasks one over tiles. Returns how many columns one has.
static Node *add_tiles(const PlanContext *context, CpuVariant *cpu, CpuFolds *folds,
                       Variant *variant) {
    Graph *g = context->kernel->graph;
    const Choice *forced = &context->schedule->of[KEY_TILE_WIDTH];
    Loop columns = LAST(folds->passes.kept);
    int tile = forced->from ? forced->value : choose_tile(context, folds, variant->tier);
    variant->tile_width = folds->tile = tile;
    folds->lanes = MIN(folds->lanes, floor_power_of_two(tile));
    LAST(cpu->tasks) = cpu_tile_loop(context->kernel, cpu, columns, ix(g, tile),
                                     forced->from ? tile : folds->lanes);
    return folds->interleaving ? cpu_choose_interleaving(g, cpu, folds, tile)
                               : ix_min(g, columns.count, ix(g, tile));
}

static int64_t bytes_of_states(const CpuFolds *folds, int tile) {
    switch (folds->layout) {
    case LAYOUT_BATCH: return BATCH_STATE_BYTES;
    case LAYOUT_TILE: return round_up(tile, folds->lanes) * state_bytes(folds, false);
    case LAYOUT_STRAND: return (int64_t)folds->lanes * state_bytes(folds, false);
    default: return 0;
    }
}

Progress cpu_add_folds(const PlanContext *context, TierChoice choice) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    if (ir_is(choice.when, false)) return PLAN_OPEN;
    bool is_last = ir_is(choice.when, true);
    choice.when = ir_and(g, context->when, choice.when);
    CpuFolds *folds = choose_form(context, choice);
    Passes *passes = &folds->passes;
    CpuVariant *cpu = NEW(g->arena, (CpuVariant){.ranges = passes->ranges, .folds = folds});
    Variant variant = {.when = choice.when,
                       .reason = choice.reason,
                       .tier = choice.tier,
                       .tile_width = 1,
                       .block_size = 1,
                       .cpu = cpu};
    EACH (loop, passes->kept) PUSH(g->arena, cpu->tasks, *loop);
    cpu_find_derived(kernel, folds);
    Node *width = ix(g, 1);
    if (goes_across(choice.layout)) width = add_tiles(context, cpu, folds, &variant);
    int room = MAX_SCRATCH - (int)MIN(bytes_of_states(folds, variant.tile_width), MAX_SCRATCH + 1);
    if (room < 0) return refuse_scratch(context);
    if (choice.tier == TIER_SPLIT) {
        variant.splits = choose_splits(context, folds, variant.tile_width, width, room);
        if (!variant.splits) return refuse_scratch(context);
        room = 0; // what one thread kept on its stack, another could not read
    }
    int cost = 0;
    EACH (pass, passes->passes) cost += ir_cost(g, pass_roots(g, pass), loops_dims(passes->folded));
    cpu_choose_threads_and_streams(context, cpu, cost, folds->lanes);
    cpu->streams = ir_and(g, cpu->streams, rows_are_worth_streaming(g, folds));
    cpu_keep(kernel, cpu, folds, room);
    cpu_tune_passes(context, cpu, folds);
    variant.simd_width = folds->lanes;
    plan_add(context->plan, variant);
    return is_last ? PLAN_COMPLETE : PLAN_OPEN;
}
