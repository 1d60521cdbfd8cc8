#include "plan/gpu/register_rings.h"

#include "plan/gpu/wavefront.h"

typedef struct {
    GpuRegisterRings *rings;
    const Chain *chain;
    Graph *g;
    Packer packer;
    Index32 index32;
    const Link *link; // that is being planned
    bool is_at_end;   // it is an import or an export, and so has the rows that are passed on
} Planner;

int register_rows(const GpuRegisterRings *rings, const Field *field) {
    const Chain *chain = rings->wavefront->chain;
    int rows = 0;
    EACH (each, rings->registers)
        if (each->field == field) rows = MAX(rows, each->age + 1);
    EACH (other, chain->fields)
        if ((*other)->source == field) rows = MAX(rows, field_lead(chain, field) + 1);
    return rows;
}

static bool has_lines(const Chain *chain) {
    return chain->streamed == chain->rank - 3;
}

// `offsets` are from the thread's first position, along each axis.
static Node *register_of(Planner *p, const Field *field, const int *offsets) {
    const Chain *chain = p->chain;
    int age = p->is_at_end ? PASSED_ON
                           : field_lead(chain, field) - p->link->lead - offsets[chain->streamed];
    int line = has_lines(chain) ? offsets[chain->rank - 2] : 0, column = offsets[chain->rank - 1];
    EACH (known, p->rings->registers)
        if (known->field == field && known->age == age && known->line == line &&
            known->column == column)
            return known->variable;
    PUSH(p->g->arena, p->rings->registers,
         (Register){ir_variable(p->g, field->tensor->type, NULL, 0), field, age, line, column});
    return LAST(p->rings->registers).variable;
}

// Registers have no addresses, so a boundary chooses among those that it may map the position to.
// `offsets` has those of the axes before this one; `reader` has those of the position that reads.
static Node *read_field(Planner *p, const Node *load, const int *reader, int axis, int *offsets) {
    const Chain *chain = p->chain;
    Graph *g = p->g;
    if (axis == chain->rank) return register_of(p, chain_field(chain, load->tensor), offsets);
    Tap tap = tap_along(g, load->args[axis], chain->axes[axis]);
    int own = reader[axis];
    offsets[axis] = (int)tap.offset;
    Node *value = read_field(p, load, reader, axis + 1, offsets);
    if (!boundary_maps(tap.mode)) return value;
    Span span = tap_span((Tap){1, tap.offset - own, tap.mode}, p->link->overhang[axis]);
    Node *mapped =
        ir_cast(g, TYPE_I32, ix_sub(g, load->args[axis], ir_index(g, chain->axes[axis])));
    for (int other = own - span.lead[BEFORE]; other <= own + span.lead[AFTER]; other++) {
        if ((offsets[axis] = other) == tap.offset) continue;
        value = ir_select(g, ir_binary(g, OP_EQ, mapped, ir_number(g, TYPE_I32, other)),
                          read_field(p, load, reader, axis + 1, offsets), value);
    }
    return value;
}

typedef struct {
    Planner *planner;
    int offsets[MAX_RANK];
} Reader;

static Node *read_registers(Rewriter *rewriter, Node *node) {
    const Reader *reader = rewriter->context;
    if (node->op != OP_LOAD || node->tensor->kind != TENSOR_BUFFER) return NULL;
    return read_field(reader->planner, node, reader->offsets, reader->planner->chain->streamed,
                      (int[MAX_RANK]){0});
}

// Of the axes from the streamed one on.
static Nodes indices_of(const Planner *p) {
    Nodes indices = {0};
    for (int axis = p->chain->streamed; axis < p->chain->rank; axis++)
        PUSH(p->g->arena, indices, ir_index(p->g, p->chain->axes[axis]));
    return indices;
}

// Every thread computes every turn, so that it can take part in shuffles. Only memory is guarded.
static Nodes guarded_roots(const Planner *p, const Leg *leg) {
    Graph *g = p->g;
    Stores stores = stores_from(g, stores_roots(g, leg->link->stores));
    Nodes values = loops_guard_loads(g, stores_values(g, stores), nodes_dims(indices_of(p)));
    for (int i = 0; i < stores.count; i++) stores.at[i].value = values.at[i];
    return stores_roots(g, stores);
}

// Where rows are whole packs, a pack's first column speaks for the rest.
static Node *is_covered(const Planner *p, const Leg *leg, const int *offsets) {
    Graph *g = p->g;
    Node *all = ir_bool(g, true);
    for (int axis = p->chain->streamed; axis < p->chain->rank; axis++) {
        bool is_packed = p->rings->is_whole && axis == p->chain->rank - 1;
        Node *index = ix_plus(g, ir_index(g, p->chain->axes[axis]), is_packed ? 0 : offsets[axis]);
        all = ir_and(g, all,
                     ir_and(g, ir_binary(g, OP_LE, leg->first[axis], index),
                            ir_binary(g, OP_LT, index, leg->end[axis])));
    }
    return all;
}

static RegisterLeg plan_leg(Planner *p, const Leg *leg, Nodes roots) {
    Graph *g = p->g;
    const Chain *chain = p->chain;
    Nodes variables = {0}, values = {0};
    Stores stores = {0};
    p->link = leg->link;
    for (int point = 0; point < p->rings->lines * p->rings->lanes; point++) {
        Reader reader = {.planner = p};
        reader.offsets[chain->rank - 2] = point / p->rings->lanes;
        reader.offsets[chain->rank - 1] = point % p->rings->lanes;
        Nodes from = indices_of(p), to = {0};
        EACH (index, from)
            PUSH(g->arena, to, ix_plus(g, *index, reader.offsets[chain->streamed + to.count]));
        Stores own = stores_from(g, ir_substitute(g, roots, from, to));
        Nodes read = ir_rewrite(g, stores_values(g, own), read_registers, &reader);
        for (int i = 0; i < own.count; i++) {
            const Field *field = chain_field(chain, own.at[i].place->tensor);
            if (!field)
                PUSH(g->arena, stores,
                     (Store){own.at[i].place, read.at[i], is_covered(p, leg, reader.offsets)});
            if (field) PUSH(g->arena, variables, register_of(p, field, reader.offsets));
            if (field) PUSH(g->arena, values, read.at[i]);
        }
    }
    Step step = packer_step(&p->packer, variables, values, stores);
    index32_step(&p->index32, &step);
    return (RegisterLeg){leg->link, leg->row, step};
}

// Positions move evenly, so what holds at two opposite corners of a warp's turns holds between
// them.
static Node *holds_throughout(const Planner *p, const Leg *leg, Node *holds) {
    Graph *g = p->g;
    const Wavefront *w = p->rings->wavefront;
    Node *all = ir_bool(g, true);
    for (int far = 0; far < 2; far++) {
        Nodes corner = {0};
        PUSH(g->arena, corner,
             ir_replace(g, ix_plus(g, leg->row, far ? p->rings->turns - 1 : 0), w->later,
                        ix(g, far ? w->tiling.depth - 1 : 0)));
        for (int axis = p->chain->streamed + 1; axis < p->chain->rank; axis++)
            PUSH(g->arena, corner,
                 ix_plus(g, leg->origin[axis], far ? leg->extent[axis]->value.i - 1 : 0));
        all = ir_and(g, all, ir_substitute(g, NODES(holds), indices_of(p), corner).at[0]);
    }
    return all;
}

static bool moves_evenly(const Chain *chain, Node *holds) {
    Nodes all = ir_reach(chain->call.callee->graph, NODES(holds));
    EACH (node, all) {
        Op op = (*node)->op;
        if (op == OP_INSIDE && __builtin_popcountll((*node)->dims) > 1) return false;
        if ((*node)->dims && op != OP_INDEX && op != OP_ADD && op != OP_INSIDE && op != OP_AND)
            return false;
    }
    return true;
}

// Returns the conditions of the interior, one for each leg.
static Nodes plan_legs(Planner *p, Legs legs, RegisterLegs *inner, RegisterLegs *anywhere) {
    Nodes conditions = {0};
    EACH (leg, legs) {
        Nodes roots = guarded_roots(p, leg);
        Interior interior = interior_find(p->g, roots, NULL, 0);
        if (!moves_evenly(p->chain, interior.holds))
            interior = (Interior){roots, .holds = ir_bool(p->g, true)};
        PUSH(p->g->arena, *inner, plan_leg(p, leg, interior.roots));
        PUSH(p->g->arena, *anywhere, plan_leg(p, leg, roots));
        PUSH(p->g->arena, conditions, interior.holds);
    }
    return conditions;
}

static int lanes_of(const Chain *chain) {
    int widest = 4;
    EACH (field, chain->fields) widest = MAX(widest, type_size((*field)->tensor->type));
    return GPU_PACK_BYTES / widest;
}

static int room_along(const Chain *chain, Tiling tiling, int axis) {
    return (int)tiling.tile[axis] + wavefront_halo(chain, tiling, axis);
}

static void place_threads(const Arch *arch, GpuRegisterRings *r) {
    const Wavefront *w = r->wavefront;
    const Chain *chain = w->chain;
    Graph *g = w->ranges->graph;
    int last = chain->rank - 1;
    r->lanes = w->tiling.aligned;
    r->across = room_along(chain, w->tiling, last) / r->lanes;
    r->lines = has_lines(chain)
                   ? room_along(chain, w->tiling, last - 1) / (arch->warp_size / r->across)
                   : 1;
    r->lane = ir_variable(g, TYPE_I64, "lane", 0);
    for (int axis = chain->streamed + 1; axis <= last; axis++) {
        Node *own = axis < last        ? ix_div(g, r->lane, ix(g, r->across))
                    : has_lines(chain) ? ix_mod(g, r->lane, ix(g, r->across))
                                       : r->lane;
        PUSH(g->arena, r->place,
             (TileValue){ir_index(g, chain->axes[axis]),
                         ix_add(g, w->links.at->origin[axis],
                                ix_times(g, own, axis < last ? r->lines : r->lanes))});
    }
}

static Planner plan_rings(const Chain *chain, const Arch *arch, Tiling tiling, bool is_whole) {
    Graph *g = chain->call.callee->graph;
    int last = chain->rank - 1;
    Node *tiles[MAX_RANK] = {0};
    for (int axis = chain->streamed + 1; axis <= last; axis++)
        tiles[axis] = ix(g, tiling.tile[axis]);
    const Wavefront *w = wavefront_new(chain, tiling, tiles, is_whole ? ix(g, tiling.depth) : NULL);
    GpuRegisterRings *r = NEW(g->arena, (GpuRegisterRings){w, .is_whole = is_whole});
    place_threads(arch, r);
    Loop columns = {chain->axes[last], chain->links.at[0]->sizes[last]};
    Planner p = {r, chain, g,
                 .packer = packer_new(w->ranges, columns, r->lanes, is_whole ? r->lanes : 1)};
    p.index32 = gpu_chain_index32(w);
    Nodes holds = {0};
    for (int part = 0; part < 3; part++) {
        const Legs legs[] = {w->imports, w->links, w->exports};
        RegisterLegs *inner[] = {&r->inner.imports, &r->inner.links, &r->inner.exports};
        RegisterLegs *anywhere[] = {&r->anywhere.imports, &r->anywhere.links, &r->anywhere.exports};
        p.is_at_end = part != 1;
        nodes_append(g, &holds, plan_legs(&p, legs[part], inner[part], anywhere[part]));
    }
    r->turns = 1;
    // Without packs, the loads of several turns of a large patch would take too many registers.
    EACH (field, chain->fields)
        if (is_whole || r->lines == 1) r->turns = MAX(r->turns, register_rows(r, *field));
    Legs legs = wavefront_legs(w);
    r->is_inner = ir_bool(g, true);
    for (int i = 0; i < legs.count; i++)
        r->is_inner = ir_and(g, r->is_inner, holds_throughout(&p, &legs.at[i], holds.at[i]));
    r->is_inner = index32_node(&p.index32, interior_tighten(g, r->is_inner));
    return p;
}

static bool suits_warps(const Chain *chain) {
    if (chain->streamed < MAX(chain->rank - 3, 0)) return false;
    Links links = chain_all_links(chain);
    EACH (link, links)
        for (int axis = 0; axis < chain->rank; axis++)
            if ((*link)->sizes[axis] != links.at[0]->sizes[axis] || (*link)->scale[axis] > 1)
                return false;
    return true;
}

// What each step of a pass adds for each line of a patch: registers that live from turn to turn,
// and operations.
typedef struct {
    int registers, size;
} Weight;

static Weight weight_of(const GpuRegisterRings *r) {
    const Chain *chain = r->wavefront->chain;
    Graph *g = chain->call.callee->graph;
    Weight weight = {0};
    EACH (field, chain->fields)
        weight.registers += MAX(0, register_rows(r, *field) - 1) * r->lanes *
                            MAX(1, type_size((*field)->tensor->type) / 4);
    EACH (leg, r->inner.links) weight.size += r->turns * ir_size(g, step_roots(g, &leg->step));
    EACH (leg, r->anywhere.links) weight.size += r->turns * ir_size(g, step_roots(g, &leg->step));
    return weight;
}

static Tiling tiling_for(const Chain *chain, const Arch *arch, int depth, int across, int lines) {
    Tiling tiling = {depth, 1, .aligned = lanes_of(chain)};
    int last = chain->rank - 1;
    tiling.tile[last] = across * tiling.aligned - wavefront_halo(chain, tiling, last);
    if (has_lines(chain))
        tiling.tile[last - 1] =
            arch->warp_size / across * lines - wavefront_halo(chain, tiling, last - 1);
    return tiling;
}

// A boundary's choices multiply with the reach, so that is bounded before anything is built.
static bool reaches_little(const Chain *chain) {
    enum { FARTHEST = 4 };
    for (int axis = chain->streamed; axis < chain->rank; axis++)
        if (wavefront_halo(chain, (Tiling){1, .aligned = 1}, axis) > 2 * FARTHEST) return false;
    return chain->step_lead <= 2 * FARTHEST;
}

// Every step computes its whole tile, halo and all.
static void try_tiling(const Chain *chain, const Tuning *t, Tiling tiling, ChainChoice *best) {
    double redundancy = 1;
    for (int axis = chain->streamed + 1; axis < chain->rank; axis++) {
        if (2 * tiling.tile[axis] < room_along(chain, tiling, axis)) return;
        redundancy *= room_along(chain, tiling, axis) / (double)tiling.tile[axis];
    }
    ChainCost cost = chain_cost(chain, tiling);
    cost.redundancy = redundancy;
    chain_consider(best, tiling, chain_price(chain, cost, t->memory_byte_cost, t));
}

ChainChoice gpu_choose_register_rings(const Chain *chain, const Arch *arch, int deepest,
                                      bool is_forced) {
    enum { MOST_LINES = 8, FEWEST_ACROSS = 8 };
    const Tuning *t = arch->tuning;
    ChainChoice best = {.home = "registers", .in_registers = true};
    if (!suits_warps(chain) || !reaches_little(chain)) return best;
    Tiling sample = tiling_for(chain, arch, 1, arch->warp_size, 1);
    Weight weight = weight_of(plan_rings(chain, arch, sample, true).rings);
    for (int depth = is_forced ? deepest : MIN(2, deepest); depth <= deepest; depth++)
        for (int lines = 1; lines <= (has_lines(chain) ? MOST_LINES : 1); lines++) {
            if (depth * lines * weight.registers > t->ring_registers ||
                depth * lines * weight.size > t->unrolled_steps_size)
                break;
            for (int across = has_lines(chain) ? FEWEST_ACROSS : arch->warp_size;
                 across <= arch->warp_size; across *= 2)
                try_tiling(chain, t, tiling_for(chain, arch, depth, across, lines), &best);
        }
    return best;
}

static void add_variant(Plan *plan, const Chain *chain, const ChainChoice *choice,
                        const Schedule *schedule, bool is_whole) {
    Graph *g = plan->kernel->graph;
    const Tuning *t = plan->arch->tuning;
    Planner p = plan_rings(chain, plan->arch, choice->tiling, is_whole);
    const Wavefront *w = p.rings->wavefront;
    p.rings->band = gpu_band_rows(w, (int64_t)plan->arch->multiprocessors * t->chain_warps);
    Variant variant = chain_variant(chain, choice);
    if (is_whole) variant.when = p.packer.when;
    if (is_whole && chain->steps)
        variant.when = ir_and(
            g,
            ir_binary(g, OP_EQ, chain->steps->passed, ir_number(g, TYPE_I32, choice->tiling.depth)),
            variant.when);
    if (ir_is(variant.when, false)) return;
    variant.alignment = p.packer.alignment;
    variant.block_size = gpu_choice(schedule, KEY_BLOCK_SIZE, t->small_block_size);
    variant.simd_width = p.packer.widest;
    variant.gpu = NEW(g->arena, (GpuVariant){.register_rings = p.rings});
    Node *warps = ix_mul(g, w->tiles, ix_ceil_div(g, w->height, p.rings->band));
    Launch *launch =
        gpu_add_launch(plan, schedule, &variant, "steps",
                       ix_ceil_div(g, warps, ix(g, variant.block_size / plan->arch->warp_size)));
    // Left to itself, the compiler takes more registers than pays. A thread needs about half as
    // many again as its rings, for the rows that are on their way, and some for a step's values.
    int registers =
        48 + 3 * choice->tiling.depth * p.rings->lines * weight_of(p.rings).registers / 2;
    EACH (leg, p.rings->inner.links)
        registers +=
            ir_size(g, step_roots(g, &leg->step)) / 2 + leg->step.loads.count * p.rings->lanes;
    launch->resident_blocks = MAX(1, GPU_REGISTER_FILE / (registers * variant.block_size));
    PUSH(g->arena, plan->variants, variant);
}

void gpu_plan_register_rings(Plan *plan, const Chain *chain, const ChainChoice *choice,
                             const Schedule *schedule) {
    add_variant(plan, chain, choice, schedule, true);
    add_variant(plan, chain, choice, schedule, false);
}
