// A variant that makes passes over a window, once its tier is chosen: its lanes, tiles and parts.
#include "plan/cpu_parts.h"

#include "ir/builtins.h"

enum {
    LIGHT_STEP = 4, // additions
    MAX_SPLITS = 64,
    FEWEST_SPLITS = 4,         // that a tile leaves room for
    CACHED_ELEMENTS = 1 << 19, // past this, a second pass over a window is a second trip to memory
};

int cpu_narrow_passes(const Brief *brief, Passes *passes, const Dim *lane) {
    Graph *g = brief->kernel->graph;
    Nodes hot = {0};
    EACH (pass, passes->passes)
        nodes_append(g, &hot, nodes_concat(g, pass->step, stores_values(g, pass->stores)));
    if (!hot.count) hot = stores_values(g, passes->stores);
    int lanes = cpu_choose_lanes(brief, passes->ranges, &hot, lane), next = 0;
    EACH (pass, passes->passes) {
        EACH (step, pass->step) *step = hot.at[next++];
        EACH (store, pass->stores) store->value = hot.at[next++];
    }
    return lanes;
}

static CpuFolds *build_folds(const Brief *brief, const Kernel *kernel, TierChoice choice,
                             bool one_part) {
    Graph *g = kernel->graph;
    CpuFolds *folds = NEW(
        g->arena,
        (CpuFolds){.across = choice.across, .one_part = one_part, .lanes = 1, .width = ix(g, 1)});
    folds->passes =
        passes_build(kernel, choice.when, choice.across ? PART_STEPS : PART_SIZE, one_part);
    Loops loops = choice.across ? folds->passes.kept : folds->passes.folded;
    if (choice.tier != TIER_SERIAL && loops.count)
        folds->lanes = cpu_narrow_passes(brief, &folds->passes, LAST(loops).dim);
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
        bytes += nodes_bytes(pass->total);
        if (!totals_only)
            bytes += nodes_bytes(pass->state) + nodes_bytes(folds->tunings[i].derived);
    }
    return MAX(1, bytes);
}

// Returns the widest that a tile can be, and sets how wide it is.
static int choose_tile(const Brief *brief, CpuFolds *folds, Tier tier) {
    Graph *g = brief->kernel->graph;
    const Passes *passes = &folds->passes;
    const Choice *splits = &brief->schedule->of[KEY_SPLITS];
    int64_t parts = tier != TIER_SPLIT ? 0 : splits->from ? splits->value : FEWEST_SPLITS;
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
    int vectors = (tile + folds->lanes - 1) / folds->lanes;
    int each = state_bytes(folds, true) * (folds->across ? folds->lanes : 1);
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

static bool wants_one_pass(const Brief *brief, TierChoice choice) {
    Node *window = passes_window_size(brief->kernel);
    bool is_tall = choice.across && choice.tier == TIER_SPLIT;
    return is_tall || (ir_is_const(window) && window->value.i > CACHED_ELEMENTS);
}

static CpuFolds *choose_form(const Brief *brief, TierChoice choice) {
    Graph *g = brief->kernel->graph;
    const Kernel *kernel = wants_one_pass(brief, choice)
                               ? lower_folds(brief->kernel, METHOD_ONE_PASS)
                               : brief->lowered;
    CpuFolds *folds = build_folds(brief, kernel, choice, choice.batched);
    if (choice.batched) {
        // In a light pass over rows shorter than a vector, joining the lanes is most of the work.
        Node *length = LAST(folds->passes.folded).count;
        if (folds->passes.passes.count == 1 && most_of(folds, length) < folds->lanes &&
            ir_cost(g, folds->passes.passes.at[0].step, ~(DimSet)0) <= LIGHT_STEP)
            folds->lanes = MAX(2, folds->lanes / 2);
        folds->batch_row = ir_variable(g, TYPE_I64, NULL, loops_dims(folds->passes.kept));
        return folds;
    }
    Loops folded = folds->passes.folded;
    bool shares_lanes = !choice.across && folded.count == 1;
    int64_t part = 2 * (int64_t)PART_STEPS * (shares_lanes ? folds->lanes : 1);
    if (choice.tier == TIER_SPLIT ||
        most_of(folds, loops_count(g, folded)) > (choice.across ? PART_STEPS : part))
        return folds;
    return build_folds(brief, kernel, choice, true);
}

static Progress refuse_scratch(const Brief *brief) {
    const char *rule = "the states of a tile and its parts must fit in 48 KiB of stack";
    const Choice *of = brief->schedule->of;
    ScheduleKey blamed = of[KEY_SPLITS].from       ? KEY_SPLITS
                         : of[KEY_TILE_WIDTH].from ? KEY_TILE_WIDTH
                                                   : KEY_TIER;
    if (of[blamed].from)
        schedule_refuse(brief->schedule, blamed, brief->diag, rule);
    else
        diag_error(brief->diag, brief->kernel->at, "too many folds: %s", rule);
    return PLAN_REFUSED;
}

Progress cpu_add_folds(const Brief *brief, TierChoice choice) {
    const Kernel *kernel = brief->kernel;
    Graph *g = kernel->graph;
    if (ir_is(choice.when, false)) return PLAN_OPEN;
    bool is_last = ir_is(choice.when, true);
    choice.when = ir_and(g, brief->when, choice.when);
    CpuFolds *folds = choose_form(brief, choice);
    Passes *passes = &folds->passes;
    CpuVariant *cpu = NEW(g->arena, (CpuVariant){.ranges = passes->ranges, .folds = folds});
    Variant variant = {.when = choice.when,
                       .reason = choice.reason,
                       .tier = choice.tier,
                       .tile_width = 1,
                       .block_size = 1,
                       .cpu = cpu};
    EACH (loop, passes->kept) PUSH(g->arena, cpu->tasks, *loop);
    int room = choice.batched ? MAX_SCRATCH - BATCH_STATE_BYTES : MAX_SCRATCH;
    cpu_find_derived(kernel, folds);
    if (choice.across) {
        const Choice *forced = &brief->schedule->of[KEY_TILE_WIDTH];
        folds->width = ix(g, forced->value);
        variant.tile_width = forced->from ? forced->value : choose_tile(brief, folds, choice.tier);
        folds->lanes = MIN(folds->lanes, floor_power_of_two(variant.tile_width));
        if (round_up(variant.tile_width, folds->lanes) * state_bytes(folds, false) > room)
            return refuse_scratch(brief);
        room -= (int)round_up(variant.tile_width, folds->lanes) * state_bytes(folds, false);
        LAST(cpu->tasks) = cpu_tile_loop(kernel, cpu, LAST(passes->kept), folds->width,
                                         forced->from ? variant.tile_width : folds->lanes);
    }
    if (choice.tier == TIER_SPLIT) {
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
