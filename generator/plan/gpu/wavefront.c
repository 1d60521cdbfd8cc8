#include "plan/gpu/wavefront.h"

#include "plan/gpu/register_rings.h"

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

static Planner planner_new(const Chain *chain, const Arch *arch, const Schedule *schedule) {
    const Tuning *t = arch->tuning;
    return (Planner){chain,
                     arch,
                     schedule,
                     gpu_choice(schedule, KEY_BLOCK_SIZE, t->block_size),
                     MIN(arch->shared_bytes, t->ring_bytes),
                     t->memory_byte_cost};
}

// If need be, it takes all of a block's memory.
static ChainChoice at_depth(Planner p, int depth) {
    ChainChoice best = {.home = "shared memory"};
    try_depth(&p, depth, &best);
    p.budget = p.arch->shared_bytes;
    if (!best.fits) try_depth(&p, depth, &best);
    return best;
}

// Registers take only whole passes, of aligned rows, so shared memory must hold as many steps.
static ChainChoice choose(const Planner *p) {
    const Chain *chain = p->chain;
    const Tuning *t = p->arch->tuning;
    int forced = p->schedule->of[KEY_FUSED_STEPS].value;
    int deepest = !chain->steps ? 1 : forced ? forced : t->most_fused_steps;
    ChainChoice best = {.home = "shared memory"};
    if (!p->schedule->of[KEY_TILE_WIDTH].from) {
        ChainChoice registers = gpu_choose_register_rings(chain, p->arch, deepest, forced);
        if (registers.fits && at_depth(*p, registers.tiling.depth).fits) return registers;
    }
    for (int depth = 1; !forced && depth <= deepest; depth++) try_depth(p, depth, &best);
    // As many of the steps that the schedule asks for as fit.
    for (int depth = deepest; forced && depth > 0 && !best.fits; depth--)
        best = at_depth(*p, depth);
    return best;
}

ChainChoice gpu_choose_chain(const Chain *chain, const Arch *arch, const Schedule *schedule) {
    Planner p = planner_new(chain, arch, schedule);
    if (p.threads > GPU_MAX_THREADS || p.threads % arch->warp_size) return (ChainChoice){0};
    ChainChoice best = choose(&p);
    best.suits = ix_at_least(chain->call.callee->graph, chain->links.at[0]->sizes[chain->rank - 1],
                             arch->tuning->fused_row);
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

Node *gpu_band_rows(const Wavefront *w, int64_t tasks) {
    Graph *g = w->ranges->graph;
    Node *bands = ix_max(g, ix_div(g, ix(g, tasks), ix_max(g, w->tiles, ix(g, 1))), ix(g, 1));
    return ix_max(g, ix_ceil_div(g, w->height, bands), ix_plus(g, w->warm_up, w->tiling.turn_rows));
}

static Variant plan_shared_rings(Plan *plan, const Chain *chain, const ChainChoice *choice,
                                 const Schedule *schedule) {
    Graph *g = plan->kernel->graph;
    Node *tiles[MAX_RANK] = {0};
    for (int axis = chain->streamed + 1; axis < chain->rank; axis++)
        tiles[axis] = ix(g, choice->tiling.tile[axis]);
    const Wavefront *w = wavefront_new(chain, choice->tiling, tiles, NULL);
    Legs legs = wavefront_legs(w);
    GpuWavefront *own =
        NEW(g->arena, (GpuWavefront){w,
                                     gpu_band_rows(w, (int64_t)plan->arch->multiprocessors *
                                                          plan->arch->tuning->chain_blocks),
                                     NEW_ARRAY(g->arena, Interior, legs.count)});
    for (int i = 0; i < legs.count; i++) own->turns[i] = whole_turn(chain, &legs.at[i]);
    Variant variant = wavefront_variant(chain, choice);
    variant.block_size = gpu_block_size(plan, schedule);
    variant.gpu = NEW(g->arena, (GpuVariant){.wavefront = own});
    Node *blocks = ix_mul(g, w->tiles, ix_ceil_div(g, w->height, own->band));
    gpu_add_launch(plan, schedule, &variant, "chain", blocks)->shared_bytes =
        (int)w->bytes->value.i;
    return variant;
}

void gpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                    const Schedule *schedule) {
    Arena *arena = plan->kernel->graph->arena;
    ChainChoice shared = *choice;
    if (choice->in_registers) {
        Variant variant = gpu_plan_register_rings(plan, chain, choice, schedule);
        if (!ir_is(variant.when, false)) PUSH(arena, plan->variants, variant);
        shared = at_depth(planner_new(chain, plan->arch, schedule), choice->tiling.depth);
    }
    PUSH(arena, plan->variants, plan_shared_rings(plan, chain, &shared, schedule));
}
