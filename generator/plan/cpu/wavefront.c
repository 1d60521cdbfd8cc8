#include "plan/cpu/wavefront.h"

#include "plan/cpu/sweep.h"
#include "plan/workspace.h"

#include <math.h>

typedef struct {
    const Chain *chain;
    const Arch *arch;
    const Tuning *t;
    const Schedule *schedule;
    int narrowest, widest; // bytes of the elements that are stored
} Planner;

static Planner planner_new(const Chain *chain, const Arch *arch, const Schedule *schedule) {
    Planner p = {chain, arch, arch->tuning, schedule, 8, 1};
    Links links = chain_all_links(chain);
    EACH (link, links)
        EACH (store, (*link)->stores) {
            p.narrowest = MIN(p.narrowest, type_size(store->place->type));
            p.widest = MAX(p.widest, type_size(store->place->type));
        }
    return p;
}

// Rows as long as a strip should be; then the middle axes share what is left of the cache.
static Tiling tiling_for(const Planner *p, int depth) {
    const Chain *chain = p->chain;
    int last = chain->rank - 1, middle = chain->streamed < 0 ? 0 : last - 1 - chain->streamed;
    Tiling tiling = {depth, middle ? 1 : p->t->turn_rows, .aligned = ALIGNED / p->narrowest};
    double positions = (double)p->t->ring_bytes / (double)MAX(1, wavefront_bytes(chain, tiling));
    int64_t forced = p->schedule->of[KEY_TILE_WIDTH].value,
            halo = wavefront_halo(chain, tiling, last);
    int64_t columns = (middle ? p->t->plane_strip_bytes : p->t->chain_strip_bytes) / p->widest;
    columns = forced ? forced : MIN(MAX(columns, 8 * halo), (int64_t)positions - halo);
    tiling.tile[last] =
        MAX(1, (forced ? round_up(forced, tiling.aligned) : columns) / tiling.aligned) *
        tiling.aligned;
    double side = middle ? pow(positions / (double)(tiling.tile[last] + halo), 1.0 / middle) : 0;
    for (int axis = last - middle; axis < last; axis++)
        tiling.tile[axis] = MAX(1, (int64_t)side - wavefront_halo(chain, tiling, axis));
    return tiling;
}

// Tiles are made equal, so that none is mostly halo. A narrow grid leaves room for more of the axis
// before its columns.
static void fit_tiles(const Planner *p, Tiling tiling, Node **tiles) {
    const Chain *chain = p->chain;
    Graph *g = chain->call.callee->graph;
    int last = chain->rank - 1;
    int64_t columns = tiling.tile[last] + wavefront_halo(chain, tiling, last);
    for (int axis = last; axis > chain->streamed; axis--) {
        Node *most = ix(g, tiling.tile[axis]),
             *extent = ix_max(g, wavefront_extent(chain, axis), ix(g, 1));
        int halo = wavefront_halo(chain, tiling, axis);
        if (axis == last - 1)
            most = ix_plus(g,
                           ix_div(g, ix(g, (tiling.tile[axis] + halo) * columns),
                                  ix_plus(g, tiles[last], wavefront_halo(chain, tiling, last))),
                           -halo);
        tiles[axis] = cpu_even_tile(g, extent, most, axis == last ? tiling.aligned : 1);
    }
}

// A ring's vectors may run past what is needed. They stop at the grid's edge only so that inputs
// are not read beyond it.
static void plan_ring_row(const SweepPlanner *s, const Chain *chain, const Leg *leg, RowLoop *row) {
    Graph *g = s->graph;
    int last = chain->rank - 1;
    const int *overhang = leg->link->overhang[last];
    Stores anywhere = row_find_interior(s, row, stores_roots(g, leg->stores), 0);
    bool is_cut =
        !chain->is_periodic[last] && !overhang[BEFORE] && !overhang[AFTER] && row->lanes > 1;
    if (row->inner_first || is_cut || !ir_is(row->holds, true)) row->edge = anywhere;
    Node *mask = ix(g, -row->lanes);
    row->first = ir_and(g, row->first, mask);
    row->end = ir_and(g, ix_plus(g, row->end, row->lanes - 1), mask);
    if (is_cut) row->end = ix_min(g, row->end, leg->link->sizes[last]);
    row->inner_first =
        !row->inner_first
            ? row->first
            : ix_max(g, row->first, ir_and(g, ix_plus(g, row->inner_first, row->lanes - 1), mask));
    row->inner_end =
        ir_and(g, row->inner_end ? ix_min(g, row->end, row->inner_end) : row->end, mask);
    row->inner_end = ix_max(g, row->inner_end, row->inner_first);
}

static LegPlan plan_leg(const SweepPlanner *s, const Chain *chain, const Leg *leg) {
    int last = chain->rank - 1;
    LegPlan plan = {{.column = chain->axes[last], .first = leg->first[last], .end = leg->end[last]},
                    .writes_rings = leg->stores.at->place->tensor->kind == TENSOR_BUFFER};
    RowLoop *row = &plan.row;
    if (plan.writes_rings) {
        plan_ring_row(s, chain, leg, row);
        plan.slides = chain_slide_taps(s->graph, s->context->plan->arch, row);
        return plan;
    }
    row->end = ix_max(s->graph, row->end, row->first);
    row_plan(s, row, stores_roots(s->graph, leg->stores));
    // A repeat has the time to fetch what it will write, and stores that bypass the cache would
    // wait.
    if (!chain->steps && !ir_is(s->cpu->streams, false) &&
        row->inner.count <= s->tuning->many_stores)
        row->streamed_from =
            MAX(1, s->tuning->streamed_row_bytes / 4 / type_size(row->inner.at->place->type));
    return plan;
}

static void plan_slots(const Planner *p, CpuWavefront *cw) {
    const Wavefront *w = cw->wavefront;
    const Chain *chain = p->chain;
    Graph *g = w->ranges->graph;
    int last = chain->rank - 1, scale = 1;
    Node *positions = ix(g, 1); // the workspace's size is found before the tensors' are checked
    for (int axis = 0; axis <= last; axis++)
        positions = sizes_multiply(g, positions, chain->links.at[0]->sizes[axis]);
    EACH (link, chain->links) scale = MAX(scale, (*link)->scale[last]);
    cw->margin =
        (int)round_up((int64_t)scale * p->widest *
                          (2 * wavefront_halo(chain, w->tiling, last) + 4 * w->tiling.aligned),
                      256);
    cw->slot_bytes = workspace_after(g, ix(g, 2 * cw->margin), w->bytes);
    // Together they take at most half as much as a tensor of the grid.
    Node *most = ix_div(g, positions, ix_div(g, ix_times(g, cw->slot_bytes, 2), ix(g, p->widest)));
    cw->slots = ix_min(g, ix_max(g, most, ix(g, p->t->fewest_slots)), ix(g, p->t->most_slots));
}

void cpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                    const Schedule *schedule) {
    const Planner planner = planner_new(chain, plan->arch, schedule), *p = &planner;
    Tiling tiling = choice->tiling;
    const Kernel *kernel = plan->kernel;
    Graph *g = kernel->graph;
    const Choice *simd = &p->schedule->of[KEY_SIMD_WIDTH];
    int lanes = MIN(tiling.aligned, MAX(1, p->arch->vector_bytes));
    if (simd->from) lanes = MIN(lanes, floor_power_of_two(simd->value));
    PlanContext context = {plan,   p->schedule, NULL,        p->t,
                           kernel, kernel,      chain->when, .most_lanes = lanes};
    SweepPlanner s = sweep_new(&context, ir_bool(g, true));
    Variant variant = chain_variant(chain, choice);
    Node *tiles[MAX_RANK] = {0};
    Nodes sizes = {0}, values = {0};
    fit_tiles(p, tiling, tiles);
    // The function names them, and the host works them out anew.
    for (int axis = chain->rank - 1; axis > chain->streamed; axis--) {
        if (ir_is_const(tiles[axis])) continue;
        PUSH(g->arena, values, tiles[axis]);
        PUSH(g->arena, sizes,
             tiles[axis] = ir_variable(g, TYPE_I64,
                                       text_concat(g->arena, "tile_", chain->axes[axis]->name), 0));
    }
    const Wavefront *w = wavefront_new(chain, tiling, tiles, NULL);
    Legs legs = wavefront_legs(w);
    CpuWavefront *cw =
        NEW(g->arena, (CpuWavefront){w, .legs = NEW_ARRAY(g->arena, LegPlan, legs.count)});
    cpu_choose_threads_and_streams(&context, s.cpu, (int)choice->cost.arithmetic * tiling.depth,
                                   MAX(1, lanes / (p->widest / p->narrowest)));
    bool streams = false;
    for (int i = 0; i < legs.count; i++) {
        cw->legs[i] = plan_leg(&s, chain, &legs.at[i]);
        variant.simd_width = MAX(variant.simd_width, cw->legs[i].row.lanes);
        streams |= cw->legs[i].row.streamed_from > 0;
    }
    if (!streams) s.cpu->streams = ir_bool(g, false);
    chain_prefetch(cw);
    for (int i = 0; i < sizes.count; i++)
        PUSH(g->arena, cw->tile_sizes, (TileValue){sizes.at[i], values.at[i]});
    plan_slots(p, cw);
    s.cpu->sweep = NULL;
    s.cpu->wavefront = cw;
    Nodes for_host = ir_substitute(g, NODES(cw->slots, cw->slot_bytes), sizes, values);
    PUSH(g->arena, s.cpu->tasks, (Loop){cpu_new_dim(kernel, "slot", 0), for_host.at[0]});
    variant.cpu = s.cpu;
    variant.workspace = ix_mul(g, for_host.at[0], for_host.at[1]);
    PUSH(g->arena, plan->variants, variant);
}

// A short row is mostly edges, which only what is saved on memory can pay for.
static Node *find_suits(const Planner *p) {
    const Chain *chain = p->chain;
    const Tuning *t = p->t;
    if (!chain->steps)
        return chain_is_as_large(chain, t->sliding_wide_bytes / p->widest + 1, t->fused_bytes);
    return ir_or(
        chain->call.callee->graph,
        chain_is_as_large(chain, t->cached_row_bytes / p->widest, t->cached_step_bytes),
        chain_is_as_large(chain, t->uncached_row_bytes / p->widest, t->uncached_step_bytes));
}

ChainChoice cpu_choose_chain(const Chain *chain, const Arch *arch, const Schedule *schedule) {
    Planner p = planner_new(chain, arch, schedule);
    int forced = schedule->of[KEY_FUSED_STEPS].value;
    int deepest = !chain->steps ? 1 : forced ? forced : p.t->most_fused_steps;
    double byte_cost = (double)p.t->memory_vector_cost / p.widest;
    ChainChoice best = {.home = "the cache"};
    for (int depth = forced ? deepest : 1; depth <= deepest; depth++) {
        Tiling tiling = tiling_for(&p, depth);
        chain_consider(&best, tiling,
                       chain_price(chain, chain_cost(chain, tiling), byte_cost, p.t));
    }
    best.suits = find_suits(&p);
    return best;
}
