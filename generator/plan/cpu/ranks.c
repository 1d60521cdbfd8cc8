// Bands of ranks on a CPU. Elements are sorted in the workspace, of which each thread needs a slot.
// Its size may not depend on the threads, so a task is a run of rows or tiles, and has its own.
#include "plan/cpu/context.h"

enum { MAX_SLID = 1 << 24 }; // elements in a window, so that its tile has under 2^30

// Two lanes of 64 bits gain nothing, as SSE2 cannot compare them.
static int sorting_lanes(const PlanContext *context, const Band *band) {
    int lanes = context->plan->arch->vector_bytes / type_size(band->words.at[0]->type);
    return lanes >= 4 && lanes <= context->most_lanes ? lanes : 0;
}

// `bytes` is the scratch for one of so many rows or tiles, before its two arrays are rounded up to
// whole vectors.
static Node *add(const PlanContext *context, Node *uncovered, Variant variant, CpuRanks ranks,
                 Node *units, Node *elements, Node *bytes) {
    Graph *g = context->kernel->graph;
    const Tuning *t = context->tuning;
    CpuVariant *cpu =
        NEW(g->arena, (CpuVariant){t, ranks.band->ranges, .streams = ir_bool(g, false)});
    Node *slots = ix_min(g, units, ix(g, t->rank_slots));
    ranks.units = units;
    ranks.sorting_lanes = sorting_lanes(context, ranks.band);
    cpu_define(cpu, "slots", slots, "tasks, each of which has scratch of its own");
    ranks.slot_bytes = ix_times(g, ix_plus(g, ix_div(g, bytes, ix(g, ALIGNED)), 3), ALIGNED);
    cpu->ranks = NEW(g->arena, ranks);
    PUSH(g->arena, cpu->tasks, (Loop){cpu_new_dim(context->kernel, "slot", 0), slots});
    Node *enough = ix(g, t->threaded_work / 8);
    cpu->threaded = ir_binary(g, OP_LE, enough,
                              ix_mul(g, ix_min(g, units, enough), ix_min(g, elements, enough)));
    variant.cpu = cpu;
    variant.workspace = ix_mul(g, slots, ranks.slot_bytes);
    variant.block_size = 1;
    variant.simd_width = MAX(ranks.lanes, ranks.counting_lanes);
    return plan_add(context->plan, uncovered, variant);
}

// The outputs of a tile along a window: about so many windows, but all tiles equally many.
static Node *even_share(Graph *g, const Window *window, int windows, int fewest) {
    Node *run = ranking_run(g, window);
    Node *most =
        ix_max(g, ix_times(g, ix_min(g, window->count, ix(g, MAX_SLID)), windows), ix(g, fewest));
    return cpu_even_tile(g, run, most, 1);
}

static Nodes extents_of(const Kernel *kernel, Nodes outputs) {
    Graph *g = kernel->graph;
    Nodes extents = {0};
    for (int i = 0; i < outputs.count; i++)
        PUSH(g->arena, extents,
             ix_plus(g, ix_add(g, outputs.at[i], kernel->windows.at[i].count), -1));
    return extents;
}

// A tile is narrow, so that the histograms of its columns stay in the cache.
static Node *add_histograms(const PlanContext *context, const Kernel *kernel, Node *uncovered) {
    enum { HISTOGRAM_BYTES = 18 * 16 * 2 }; // see cpu/histogram.c.in
    Graph *g = kernel->graph;
    int lanes = context->plan->arch->vector_bytes / (int)sizeof(uint16_t),
        side = context->tuning->histogram_tile;
    if (!lanes || lanes > context->most_lanes || !ranking_is_of_bytes(kernel)) return uncovered;
    const Window *down = kernel->windows.at, *across = down + 1;
    Node *limit = ix(g, UINT16_MAX + 1);
    Node *count = ix_mul(g, ix_min(g, down->count, limit), ix_min(g, across->count, limit));
    Node *when = ir_and(g, ir_and(g, context->when, ranking_slides(kernel)),
                        ix_at_most(g, count, UINT16_MAX));
    if (cpu_covers(context, uncovered, when)) return uncovered;
    Nodes outputs =
        nodes_copy(g, NODES(even_share(g, down, 8, side), even_share(g, across, 3, side)));
    RankedTiles *tiles = NEW_ARRAY(g->arena, RankedTiles, 1);
    *tiles = ranking_tiles(kernel, when, outputs, extents_of(kernel, outputs));
    Node *elements = ix_mul(g, tiles->lines, tiles->pitch);
    Node *bytes = ix_add(g, ix_times(g, elements, band_bytes(&tiles->band)),
                         ix_times(g, ix_plus(g, tiles->pitch, 2), HISTOGRAM_BYTES));
    Variant variant = {when, "each column has a histogram, and windows slide over those",
                       TIER_TILED, side, .lowered = kernel};
    return add(context, uncovered, variant,
               (CpuRanks){&tiles->band, .tiles = tiles, .lanes = 1, .counting_lanes = lanes},
               tiles->tiles, elements, bytes);
}

// A tile is a few windows long, so that most of its elements are not another's too.
static Node *add_tiles(const PlanContext *context, const Kernel *kernel, Node *uncovered) {
    Graph *g = kernel->graph;
    const Tuning *t = context->tuning;
    Node *count = ix(g, 1), *limit = ix(g, MAX_SLID + 1), *when = ranking_slides(kernel);
    if (ir_is(when, false)) return uncovered;
    Nodes outputs = {0};
    EACH (window, kernel->windows) {
        bool is_last = window == &LAST(kernel->windows);
        int fewest = kernel->windows.count == 1 ? t->rank_tile_run : t->rank_tile_side;
        count = window == kernel->windows.at
                    ? window->count
                    : ix_mul(g, ix_min(g, count, limit), ix_min(g, window->count, limit));
        PUSH(g->arena, outputs, even_share(g, window, is_last ? 3 : 2, fewest));
    }
    when = ir_and(g, ir_and(g, context->when, when),
                  ix_at_most(g, count, MAX_SLID >> 2 * (kernel->windows.count - 1)));
    if (cpu_covers(context, uncovered, when)) return uncovered;
    RankedTiles *tiles = NEW_ARRAY(g->arena, RankedTiles, 1);
    *tiles = ranking_tiles(kernel, when, outputs, extents_of(kernel, outputs));
    Node *elements = ix_mul(g, tiles->lines, tiles->pitch);
    // Two copies of the elements; a word of the tree for each, and one more; and each one's rank.
    Node *bytes = ix_times(g, ix_plus(g, elements, 2), 2 * band_bytes(&tiles->band) + 16 + 4);
    Variant variant = {when, "a tile is sorted once, and its windows slide over the ranks",
                       TIER_TILED, t->rank_tile_run, .lowered = kernel};
    return add(context, uncovered, variant, (CpuRanks){&tiles->band, .tiles = tiles, .lanes = 1},
               tiles->tiles, elements, bytes);
}

static Node *add_rows(const PlanContext *context, const Kernel *kernel, Node *uncovered) {
    Graph *g = kernel->graph;
    RankedRows *rows = NEW_ARRAY(g->arena, RankedRows, 1);
    *rows = ranking_rows(kernel, context->when);
    Band *band = &rows->band;
    int lanes = cpu_choose_lanes(context, band->ranges, &band->words, LAST(rows->folded).dim);
    lanes =
        MAX(1, MIN(lanes, context->plan->arch->vector_bytes / type_size(band->words.at[0]->type)));
    // The first few of many are found by a bound that rules out the rest.
    bool filters =
        sorting_lanes(context, band) && ir_is_const(band->first) && band->ranks.count != rows->most;
    Variant variant = {context->when,
                       filters
                           ? "a row at a time: a bound filters it, and what is left is sorted"
                           : "a row at a time: a radix sort follows only the ranks that are read",
                       TIER_BLOCK, 1, .lowered = kernel};
    return add(
        context, uncovered, variant, (CpuRanks){band, rows, .lanes = lanes, .filters = filters},
        loops_count(g, rows->kept), rows->most, ix_times(g, rows->most, 2L * band_bytes(band)));
}

Node *cpu_plan_ranks(const PlanContext *context, Node *uncovered) {
    const Kernel *kernel = plan_inlined(context->kernel, METHOD_ONE_PASS, context->diag);
    if (!kernel) return plan_refused(context->plan);
    uncovered = add_tiles(context, kernel, add_histograms(context, kernel, uncovered));
    return cpu_covers(context, uncovered, context->when) ? uncovered
                                                         : add_rows(context, kernel, uncovered);
}
