#include "plan/gpu/wavefront.h"

#include "plan/gpu/register_rings.h"

#include <math.h>

enum { SECTOR_BYTES = 32 };

typedef struct {
    const Chain *chain;
    const Arch *arch;
    const Schedule *schedule;
    int threads, budget; // of a block; the second in bytes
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
    ChainCost cost = chain_cost(chain, tiling);
    // Each patch also finds its place, and each link waits at a barrier.
    const Tuning *t = p->arch->tuning;
    int patch = chain->streamed < 0 ? (int)MAX(1, room / p->threads)
                : middle            ? t->turn_rows
                                    : tiling.turn_rows;
    double legs =
        chain->links.count + (double)(chain->imports.count + chain->exports.count) / tiling.depth;
    cost.overhead += t->chain_turn_cost * legs / patch * cost.redundancy;
    cost = chain_price(chain, cost, t->memory_byte_cost, t);
    if (room < p->threads) cost.fused *= (double)p->threads / (double)room;
    chain_consider(best, tiling, cost);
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
    return (Planner){chain, arch, schedule, gpu_choice(schedule, KEY_BLOCK_SIZE, t->block_size),
                     MIN(arch->shared_bytes, t->shared_ring_bytes)};
}

// If need be, it takes all of a block's memory.
static ChainChoice at_depth(Planner p, int depth) {
    ChainChoice best = {.home = "shared memory"};
    try_depth(&p, depth, &best);
    p.budget = p.arch->shared_bytes;
    if (!best.fits) try_depth(&p, depth, &best);
    return best;
}

// Registers are always the better home, if the rings fit there.
static ChainChoice choose(const Planner *p) {
    const Chain *chain = p->chain;
    const Tuning *t = p->arch->tuning;
    int forced = p->schedule->of[KEY_FUSED_STEPS].value;
    int deepest = !chain->steps ? 1 : forced ? forced : t->most_fused_steps;
    ChainChoice best = {.home = "shared memory"};
    if (!p->schedule->of[KEY_TILE_WIDTH].from) {
        ChainChoice registers = gpu_choose_register_rings(chain, p->arch, deepest, forced);
        if (registers.fits) return registers;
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
    // Steps that compute little twice save launches on any grid.
    bool always_gains = chain->steps && best.cost.redundancy < 1.5;
    best.suits = chain_is_as_large(chain, arch->tuning->fused_row,
                                   always_gains ? 0 : arch->tuning->fused_bytes);
    return best;
}

Index32 gpu_chain_index32(const Wavefront *w) {
    Ranges *ranges = w->ranges;
    Graph *g = ranges->graph;
    const Chain *chain = w->chain;
    Nodes positions = nodes_copy(g, NODES(w->top, w->bottom, w->turn));
    EACH (value, w->of_tile)
        if (value->variable->op == OP_VARIABLE) PUSH(g->arena, positions, value->variable);
    for (int axis = MAX(chain->streamed, 0); axis < chain->rank; axis++)
        PUSH(g->arena, positions, ir_index(g, chain->axes[axis]));
    EACH (position, positions)
        map_put(&ranges->given, *position,
                NEW(g->arena, (Range){-MAX_CHAIN_SIZE / 2.0, 1.5 * MAX_CHAIN_SIZE}));
    if (chain->steps) {
        map_put(&ranges->given, w->later, NEW(g->arena, (Range){0, MAX_FUSED_STEPS}));
        map_put(&ranges->given, chain->steps->passed, NEW(g->arena, (Range){1, MAX_FUSED_STEPS}));
    }
    ranges_forget(ranges);
    return (Index32){ranges, .when = ir_bool(g, true), .has_huge_tensors = true};
}

// A ring's element by an offset of 32 bits. Taps differ from one another by constants.
static Node *flatten_ring(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    if (node->op != OP_LOAD || node->tensor->kind != TENSOR_BUFFER) return NULL;
    Node *offset = ir_number(g, TYPE_I32, 0);
    int64_t constant = 0;
    for (int axis = node->count - 1; axis >= 0; axis--) {
        int64_t own = 0, stride = node->tensor->strides[axis]->value.i;
        Node *rest = ir_cast(g, TYPE_U32, ix_split(g, node->args[axis], &own));
        offset = ir_binary(g, OP_ADD, ir_cast(g, TYPE_U32, offset),
                           ir_binary(g, OP_MUL, rest, ir_number(g, TYPE_U32, (double)stride)));
        constant += own * stride;
    }
    Tensor *flat =
        map_get(rewriter->context, ir_make(g, (Node){.op = OP_VARIABLE, .tensor = node->tensor}));
    Node *position = ix_plus(g, ir_cast(g, TYPE_I64, ir_cast(g, TYPE_I32, offset)), constant);
    return ir_load(g, flat, &position);
}

static Stores in_32_bits(Index32 *index32, const Wavefront *w, Nodes roots) {
    Graph *g = w->ranges->graph;
    NodeMap flats = {.arena = g->arena};
    EACH (ring, w->rings) {
        Tensor *flat = arena_copy(g->arena, ring->buffer, sizeof *flat);
        flat->dims.count = 1;
        flat->strides++; // that of the shift, which is 1
        map_put(&flats, ir_make(g, (Node){.op = OP_VARIABLE, .tensor = ring->buffer}), flat);
    }
    Step step = {.stores = stores_from(g, ir_rewrite(g, roots, flatten_ring, &flats))};
    index32_step(index32, &step);
    return step.stores;
}

static Node *lies_within(Graph *g, const Leg *leg, int axis, Node *first, Node *last) {
    return ir_and(g, ir_binary(g, OP_LE, leg->first[axis], first),
                  ir_binary(g, OP_LT, last, leg->end[axis]));
}

// Along the last axis but one, or if there is only one axis, a block's width apart.
static LegPatches shape_patches(const Planner *p, const Leg *leg) {
    const Chain *chain = p->chain;
    int axis = MAX(chain->rank - 2, 0);
    if (chain->streamed < 0)
        return (LegPatches){.count = (int)((leg->extent[0]->value.i + p->threads - 1) / p->threads),
                            .step = p->threads};
    return (LegPatches){.axis = axis,
                        .count = axis == chain->streamed ? leg->rows : p->arch->tuning->turn_rows,
                        .step = 1};
}

// The columns are the fastest digit of a point. Patches begin where the leg does, so that only the
// last is cut short.
static void place_points(const Planner *p, const GpuWavefront *own, const Leg *leg,
                         LegPatches *patches) {
    const Chain *chain = p->chain;
    Graph *g = chain->call.callee->graph;
    Node *rest = ir_cast(g, TYPE_U32, own->point);
    patches->points = 1;
    patches->is_covered = ir_bool(g, true);
    for (int axis = chain->rank - 1; axis >= MAX(chain->streamed, 0); axis--) {
        bool is_streamed = axis == chain->streamed, is_patched = axis == patches->axis;
        int extent = is_streamed ? leg->rows : (int)leg->extent[axis]->value.i;
        int each = is_patched && patches->step == 1 ? patches->count : 1;
        int count = is_patched && patches->step > 1 ? patches->step : (extent + each - 1) / each;
        Node *radix = ir_number(g, TYPE_U32, count), *index = ir_index(g, chain->axes[axis]);
        Node *digit =
            count == 1 ? ix(g, 0) : ir_cast(g, TYPE_I64, ir_binary(g, OP_MOD, rest, radix));
        Node *start = is_streamed ? leg->row : is_patched ? leg->first[axis] : leg->origin[axis];
        PUSH(g->arena, patches->place,
             (TileValue){index, ix_add(g, start, ix_times(g, digit, each))});
        patches->is_covered = ir_and(g, patches->is_covered,
                                     is_patched ? ir_binary(g, OP_LT, index, leg->end[axis])
                                                : lies_within(g, leg, axis, index, index));
        rest = ir_binary(g, OP_DIV, rest, radix);
        patches->points *= count;
    }
}

static LegPatches plan_patches(const Planner *p, const GpuWavefront *own, Index32 *index32,
                               const Leg *leg) {
    Graph *g = own->wavefront->ranges->graph;
    LegPatches patches = shape_patches(p, leg);
    place_points(p, own, leg, &patches);
    Node *index = ir_index(g, p->chain->axes[patches.axis]);
    Nodes one = stores_roots(g, leg->stores), all = {0};
    for (int i = 0; i < patches.count; i++)
        nodes_append(g, &all,
                     ir_substitute(g, one, NODES(index),
                                   NODES(ix_plus(g, index, (int64_t)i * patches.step))));
    Interior interior = interior_find(g, all, NULL, 0);
    Node *last = ix_plus(g, index, (int64_t)(patches.count - 1) * patches.step);
    patches.is_whole = index32_node(
        index32, ir_and(g, lies_within(g, leg, patches.axis, index, last), interior.holds));
    patches.has_one = index32_node(index32, lies_within(g, leg, patches.axis, index, index));
    patches.is_covered = index32_node(index32, patches.is_covered);
    EACH (each, patches.place) each->value = index32_node(index32, each->value);
    patches.whole = in_32_bits(index32, own->wavefront, interior.roots);
    patches.one = in_32_bits(index32, own->wavefront, one);
    return patches;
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
    Planner p = planner_new(chain, plan->arch, schedule);
    Index32 index32 = gpu_chain_index32(w);
    GpuWavefront *own =
        NEW(g->arena, (GpuWavefront){w,
                                     gpu_band_rows(w, (int64_t)plan->arch->multiprocessors *
                                                          plan->arch->tuning->chain_blocks),
                                     ir_variable(g, TYPE_I32, "point", 0),
                                     NEW_ARRAY(g->arena, LegPatches, legs.count)});
    for (int i = 0; i < legs.count; i++)
        own->legs[i] = plan_patches(&p, own, &index32, &legs.at[i]);
    Variant variant = chain_variant(chain, choice);
    variant.block_size = gpu_block_size(plan, schedule);
    variant.gpu = NEW(g->arena, (GpuVariant){.wavefront = own});
    Node *blocks = ix_mul(g, w->tiles, ix_ceil_div(g, w->height, own->band));
    gpu_add_launch(plan, schedule, &variant, "chain", blocks)->shared_bytes =
        (int)w->bytes->value.i;
    return variant;
}

void gpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                    const Schedule *schedule) {
    if (choice->in_registers) return gpu_plan_register_rings(plan, chain, choice, schedule);
    PUSH(plan->kernel->graph->arena, plan->variants,
         plan_shared_rings(plan, chain, choice, schedule));
}
