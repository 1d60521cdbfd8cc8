#include "plan/gpu/ranks.h"

enum {
    SORTED_BYTES = 32 << 10, // of shared memory, which leaves room for a histogram or for ranks
    MAX_CAPACITY = 4096,
    SELECTING_THREADS = 256, // as the template's histogram is laid out
};

typedef struct {
    Plan *plan;
    const Schedule *schedule;
    const Kernel *kernel;
    Graph *graph;
    const Tuning *tuning;
} RankPlanner;

static int capacity_for(int bytes) {
    return MIN(MAX_CAPACITY, SORTED_BYTES / bytes);
}

static Node *add(const RankPlanner *p, Node *uncovered, Variant variant, GpuRanks ranks) {
    Arena *arena = p->graph->arena;
    variant.gpu = NEW(arena, (GpuVariant){.ranks = NEW(arena, ranks)});
    variant.lowered = p->kernel;
    variant.simd_width = 1;
    return plan_add(p->plan, uncovered, variant);
}

// A tile's sides are powers of two, and each a few windows long if there is room.
static Node *add_tiles(const RankPlanner *p, Node *uncovered) {
    Graph *g = p->graph;
    const Kernel *kernel = p->kernel;
    Node *when = ranking_slides(kernel);
    if (ir_is(when, false)) return uncovered;
    int count = kernel->windows.count, sides[MAX_SLIDING_DIMS] = {1, 1, 1}, elements = 1;
    int capacity = capacity_for(kernel->outputs.at->value->type == TYPE_I64 ? 16 : 8);
    for (; elements < capacity; elements *= 2) {
        int tightest = 0;
        double least = 0;
        for (int i = 0; i < count; i++) {
            const Node *length = kernel->windows.at[i].count;
            double room = sides[i] / (ir_is_const(length) ? (double)MAX(1, length->value.i) : 1e3);
            if (i == 0 || room <= least) tightest = i, least = room;
        }
        if (least >= 3 && elements >= p->tuning->ranked_tile) break;
        sides[tightest] *= 2;
    }
    Nodes outputs = {0}, extents = {0};
    for (int i = 0; i < count; i++) {
        Node *length = kernel->windows.at[i].count;
        when = ir_and(g, when, ix_at_most(g, length, sides[i] - sides[i] / 8));
        PUSH(g->arena, outputs, ix_sub(g, ix(g, sides[i] + 1), length));
        PUSH(g->arena, extents, ix(g, sides[i]));
    }
    if (ir_is(when, false)) return uncovered;
    RankedTiles *tiles = NEW_ARRAY(g->arena, RankedTiles, 1);
    *tiles = ranking_tiles(kernel, when, outputs, extents);
    Variant variant = {when, "a block sorts a tile, and each thread slides a window over the ranks",
                       TIER_TILED, elements, .block_size = p->tuning->block_size};
    gpu_add_launch(p->plan, p->schedule, &variant, "slide", tiles->tiles);
    return add(p, uncovered, variant,
               (GpuRanks){&tiles->band, .tiles = tiles, .capacity = elements});
}

// `blocks` sort or select the chunks, of which a row has at most `most_chunks`.
static Node *add_rows(const RankPlanner *p, Node *uncovered, Variant variant, GpuRanks r,
                      Node *blocks, long double most_chunks) {
    Graph *g = p->graph;
    Node *elements = ix_mul(g, loops_count(g, r.rows->kept), ix_mul(g, r.chunks, r.run));
    variant.block_size = SELECTING_THREADS;
    variant.tile_width = 1;
    variant.workspace = ir_select(g, ix_at_least(g, r.chunks, 2),
                                  ix_times(g, elements, 2L * band_bytes(r.band)), ix(g, 0));
    gpu_add_launch(p->plan, p->schedule, &variant, r.selects ? "select" : "sort", blocks);
    for (int64_t merged = 1; merged < most_chunks; merged *= MERGED_RUNS)
        gpu_add_launch(p->plan, p->schedule, &variant, "merge",
                       ir_select(g, ix_at_least(g, r.chunks, merged + 1),
                                 ix_ceil_div(g, elements, ix(g, SELECTING_THREADS)), ix(g, 0)));
    return add(p, uncovered, variant, r);
}

// Only the first ranks can be selected from each chunk by itself.
static Node *add_selection(const RankPlanner *p, Node *uncovered, GpuRanks r) {
    enum { MOST_CHUNKS = MERGED_RUNS * MERGED_RUNS * MERGED_RUNS };
    Graph *g = p->graph;
    const Tuning *t = p->tuning;
    Node *most = r.rows->most, *rows = loops_count(g, r.rows->kept), *width = r.band->ranks.count;
    if (width == most) return uncovered;
    Node *when = ir_and(
        g, ir_and(g, ix_at_least(g, most, t->selected_row), ix_at_most(g, width, r.capacity / 2)),
        ir_binary(g, OP_LE, width, ix_div(g, most, ix(g, 4))));
    bool is_top =
        r.wanted != most && ir_is_const(r.band->first) && r.band->first->value.i <= r.capacity / 4;
    r.selects = true;
    r.chunks = ix(g, 1);
    if (is_top) {
        when =
            ir_and(g, when, ix_at_most(g, width, r.capacity / 2 - MAX(0, r.band->first->value.i)));
        Node *filling = ix_div(g, ix(g, 4L * p->plan->arch->multiprocessors), rows);
        r.chunks = ix_max(g,
                          ix_min(g, ix_min(g, filling, ix_div(g, most, ix(g, t->selected_chunk))),
                                 ix(g, MOST_CHUNKS)),
                          r.chunks);
    } else {
        when =
            ir_and(g, when, ir_binary(g, OP_LE, ix_div(g, most, ix(g, t->selected_alone)), rows));
    }
    r.chunk = ix_ceil_div(g, most, r.chunks);
    r.run = r.wanted;
    if (ir_is(when, false)) return uncovered;
    return add_rows(
        p, uncovered,
        (Variant){when, "a block narrows a row by histograms of its digits, and sorts what is left",
                  .tier = TIER_BLOCK},
        r, ix_mul(g, rows, r.chunks), MIN(range_of(r.band->ranges, r.chunks).high, MOST_CHUNKS));
}

static Node *add_sort(const RankPlanner *p, Node *uncovered, GpuRanks r) {
    Graph *g = p->graph;
    Node *most = r.rows->most, *any_call = ir_bool(g, true);
    if (ir_is_const(most))
        while (r.capacity / 2 >= MAX(most->value.i, p->tuning->ranked_tile)) r.capacity /= 2;
    r.chunk = gpu_power_of_two(g, most, r.capacity);
    r.chunks = ix_max(g, ix_ceil_div(g, most, ix(g, r.capacity)), ix(g, 1));
    r.run = ix_min(g, r.wanted, r.chunk);
    Node *together =
        ix_max(g, ix_div(g, ix(g, MIN(p->tuning->ranked_tile, r.capacity)), r.chunk), ix(g, 1));
    return add_rows(
        p, uncovered,
        (Variant){any_call, "a block sorts rows, or chunks that are then merged",
                  .tier = TIER_BLOCK},
        r, ix_ceil_div(g, ix_mul(g, loops_count(g, r.rows->kept), r.chunks), together),
        MIN(range_of(r.band->ranges, r.chunks).high, (long double)MAX_SORTED / r.capacity));
}

Node *gpu_plan_ranks(Plan *plan, const Schedule *schedule, Diag *diag) {
    const Kernel *kernel = plan_inlined(plan->kernel, METHOD_ONE_PASS, diag);
    if (!kernel) return plan_refused(plan);
    Graph *g = kernel->graph;
    const RankPlanner p = {plan, schedule, kernel, g, plan->arch->tuning};
    Node *uncovered = add_tiles(&p, ir_bool(g, true));
    RankedRows *rows = NEW_ARRAY(g->arena, RankedRows, 1);
    *rows = ranking_rows(kernel, ir_bool(g, true));
    const Band *band = &rows->band;
    GpuRanks r = {band, rows, .capacity = capacity_for(band_bytes(band)), .wanted = rows->most};
    if (ir_is_const(band->first) && band->ranks.count != rows->most &&
        band->first->value.i < MAX_SORTED)
        r.wanted =
            ix_min(g, ix_plus(g, band->ranks.count, MAX(0, band->first->value.i)), rows->most);
    if (!ir_is(uncovered, false)) uncovered = add_selection(&p, uncovered, r);
    return ir_is(uncovered, false) ? uncovered : add_sort(&p, uncovered, r);
}
