#include "plan/gpu/wavefront.h"

#include <math.h>

enum { SECTOR_BYTES = 32 };

typedef struct {
    const Chain *chain;
    const Arch *arch;
    const Schedule *schedule;
    int threads, budget; // of a block; the second in bytes
    double byte_cost;
} Planner;

// The positions that a ring has in a row, halos included; 0 if a tile is all halo.
static int64_t room_of(const Chain *chain, Tiling tiling) {
    int64_t room = 1;
    for (int axis = chain->streamed + 1; axis < chain->rank; axis++)
        room *= tiling.tile[axis] > 0 ? tiling.tile[axis] + wavefront_halo(chain, tiling, axis) : 0;
    return room;
}

// With their halos, tiles are `columns` wide, and as large along the middle axes as fits.
static void try_tiling(const Planner *p, Tiling tiling, int columns, ChainChoice *best) {
    const Chain *chain = p->chain;
    int last = chain->rank - 1, middle = chain->streamed < 0 ? 0 : last - 1 - chain->streamed;
    int64_t bytes = MAX(1, wavefront_bytes(chain, tiling));
    int forced = p->schedule->of[KEY_TILE_WIDTH].value;
    tiling.tile[last] = forced ? forced : columns - wavefront_halo(chain, tiling, last);
    double rest =
        MIN((double)p->budget / (double)bytes, p->arch->tuning->chain_tile_points) / columns;
    for (int axis = last - middle; axis < last; axis++)
        tiling.tile[axis] = (int64_t)pow(rest, 1.0 / middle) - wavefront_halo(chain, tiling, axis);
    int64_t room = room_of(chain, tiling);
    if (!room || room * bytes > p->budget) return;
    ChainCost cost = wavefront_cost(chain, tiling, p->byte_cost);
    // Each link of a turn also waits at a barrier, and finds its place.
    double each = (double)room * tiling.turn_rows / p->threads;
    cost.fused += (double)(p->arch->tuning->chain_turn_cost * chain->links.count) / each;
    if (room < p->threads) cost.fused *= (double)p->threads / (double)room;
    if (!best->fits || cost.fused < 0.99 * best->cost.fused)
        best->tiling = tiling, best->cost = cost, best->fits = true;
}

static void try_depth(const Planner *p, int depth, ChainChoice *best) {
    const Chain *chain = p->chain;
    bool has_middle = chain->streamed >= 0 && chain->streamed < chain->rank - 2;
    int most_rows = chain->streamed < 0 || has_middle ? 1 : p->arch->tuning->turn_rows;
    int widest = chain->streamed < 0 ? p->arch->tuning->chain_tile_points : p->threads;
    for (int rows = most_rows; rows > 0; rows--)
        for (int columns = widest; columns >= p->arch->warp_size; columns /= 2)
            try_tiling(p, (Tiling){depth, rows, .aligned = has_middle ? 1 : SECTOR_BYTES / 4},
                       columns, best);
}

ChainChoice gpu_choose_chain(const Chain *chain, const Arch *arch, const Schedule *schedule) {
    const Tuning *t = arch->tuning;
    Graph *g = chain->call.callee->graph;
    int forced = schedule->of[KEY_FUSED_STEPS].value;
    Planner p = {chain,
                 arch,
                 schedule,
                 gpu_choice(schedule, KEY_BLOCK_SIZE, t->block_size),
                 MIN(arch->shared_bytes, t->ring_bytes),
                 t->memory_byte_cost};
    ChainChoice best = {
        .home = "shared memory",
        .suits = ix_at_least(g, chain->links.at[0]->sizes[chain->rank - 1], t->fused_row)};
    if (p.threads > GPU_MAX_THREADS || p.threads % arch->warp_size) return best;
    for (int depth = 1; !forced && depth <= (chain->steps ? t->most_fused_steps : 1); depth++)
        try_depth(&p, depth, &best);
    // As many of the steps that the schedule asks for as a block's memory holds.
    p.budget = arch->shared_bytes;
    for (int depth = chain->steps ? forced : MIN(forced, 1); depth > 0 && !best.fits; depth--)
        try_depth(&p, depth, &best);
    return best;
}

static Interior whole_turn(const Chain *chain, const Leg *leg) {
    Graph *g = chain->call.callee->graph;
    Nodes one = stores_roots(g, leg->stores), all = {0};
    for (int row = 0; row < leg->rows; row++) {
        Node *index = ir_index(g, chain->axes[MAX(chain->streamed, 0)]);
        nodes_append(g, &all, ir_substitute(g, one, NODES(index), NODES(ix_plus(g, index, row))));
    }
    return interior_find(g, all, NULL, 0);
}

// Bands are short enough to fill the card a few times over, and long enough to be worth warming up.
static Node *band_rows(const Arch *arch, const Wavefront *w) {
    Graph *g = w->ranges->graph;
    int rows = w->tiling.turn_rows;
    Node *bands = ix_ceil_div(g, ix(g, (int64_t)arch->multiprocessors * arch->tuning->chain_blocks),
                              ix_max(g, w->tiles, ix(g, 1)));
    return ix_max(g, ix_ceil_div(g, w->height, bands), ix_plus(g, w->warm_up, rows));
}

Variant gpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                       const Schedule *schedule) {
    Graph *g = plan->kernel->graph;
    Node *tiles[MAX_RANK] = {0};
    for (int axis = chain->streamed + 1; axis < chain->rank; axis++)
        tiles[axis] = ix(g, choice->tiling.tile[axis]);
    const Wavefront *w = wavefront_new(chain, choice->tiling, tiles, chain->when);
    Legs legs = wavefront_legs(w);
    GpuWavefront *own = NEW(g->arena, (GpuWavefront){w, band_rows(plan->arch, w),
                                                     NEW_ARRAY(g->arena, Interior, legs.count)});
    for (int i = 0; i < legs.count; i++) own->turns[i] = whole_turn(chain, &legs.at[i]);
    Variant variant = {.tier = TIER_TILED,
                       .block_size = gpu_block_size(plan, schedule),
                       .simd_width = 1,
                       .lowered = plan->kernel,
                       .gpu = NEW(g->arena, (GpuVariant){.wavefront = own})};
    Node *blocks = ix_mul(g, w->tiles, ix_ceil_div(g, w->height, own->band));
    gpu_add_launch(plan, schedule, &variant, "chain", blocks)->shared_bytes =
        (int)w->bytes->value.i;
    return variant;
}
