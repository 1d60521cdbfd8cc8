#include "plan/gpu/register_rings.h"

#include "plan/gpu/wavefront.h"

typedef struct {
    GpuRegisterRings *rings;
    const Chain *chain;
    Graph *g;
    const Dim *row, *column;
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

static Node *register_of(Planner *p, const Field *field, int row, int column) {
    int age = p->is_at_end ? PASSED_ON : field_lead(p->chain, field) - p->link->lead - row;
    EACH (known, p->rings->registers)
        if (known->field == field && known->age == age && known->column == column)
            return known->variable;
    PUSH(p->g->arena, p->rings->registers,
         (Register){ir_variable(p->g, field->tensor->type, NULL, 0), field, age, column});
    return LAST(p->rings->registers).variable;
}

// Registers have no addresses, so a boundary chooses among those that it may map the position to.
// `offsets` has those of the axes before this one; `lane` is the column that reads.
static Node *read_field(Planner *p, const Node *load, int lane, int axis, int *offsets) {
    const Chain *chain = p->chain;
    Graph *g = p->g;
    if (axis == chain->rank)
        return register_of(p, chain_field(chain, load->tensor), offsets[axis - 2],
                           offsets[axis - 1]);
    Tap tap = tap_along(g, load->args[axis], chain->axes[axis]);
    int own = axis == chain->rank - 1 ? lane : 0;
    offsets[axis] = (int)tap.offset;
    Node *value = read_field(p, load, lane, axis + 1, offsets);
    if (!boundary_maps(tap.mode)) return value;
    Span span = tap_span((Tap){1, tap.offset - own, tap.mode}, p->link->overhang[axis]);
    Node *mapped =
        ir_cast(g, TYPE_I32, ix_sub(g, load->args[axis], ir_index(g, chain->axes[axis])));
    for (int other = own - span.lead[BEFORE]; other <= own + span.lead[AFTER]; other++) {
        if ((offsets[axis] = other) == tap.offset) continue;
        value = ir_select(g, ir_binary(g, OP_EQ, mapped, ir_number(g, TYPE_I32, other)),
                          read_field(p, load, lane, axis + 1, offsets), value);
    }
    return value;
}

typedef struct {
    Planner *planner;
    int lane;
} LaneReader;

static Node *read_registers(Rewriter *rewriter, Node *node) {
    const LaneReader *reader = rewriter->context;
    if (node->op != OP_LOAD || node->tensor->kind != TENSOR_BUFFER) return NULL;
    return read_field(reader->planner, node, reader->lane, reader->planner->chain->streamed,
                      (int[MAX_RANK]){0});
}

// Every thread computes every turn, so that it can take part in shuffles. Only memory is guarded.
static Nodes guarded_roots(const Planner *p, const Leg *leg) {
    Graph *g = p->g;
    Stores stores = stores_from(g, stores_roots(g, leg->link->stores));
    Nodes values =
        loops_guard_loads(g, stores_values(g, stores), dim_bit(p->row) | dim_bit(p->column));
    for (int i = 0; i < stores.count; i++) stores.at[i].value = values.at[i];
    return stores_roots(g, stores);
}

// Tiles and rows are whole packs, so a pack's first column speaks for the rest.
static Node *is_covered(const Planner *p, const Leg *leg) {
    Graph *g = p->g;
    Node *all = ir_bool(g, true);
    for (int axis = p->chain->streamed; axis < p->chain->rank; axis++) {
        Node *index = ir_index(g, p->chain->axes[axis]);
        all = ir_and(g, all,
                     ir_and(g, ir_binary(g, OP_LE, leg->first[axis], index),
                            ir_binary(g, OP_LT, index, leg->end[axis])));
    }
    return all;
}

static RegisterLeg plan_leg(Planner *p, const Leg *leg, Nodes roots) {
    Graph *g = p->g;
    Node *index = ir_index(g, p->column);
    Nodes variables = {0}, values = {0};
    Stores stores = {0};
    p->link = leg->link;
    for (int lane = 0; lane < p->rings->lanes; lane++) {
        Stores own =
            stores_from(g, ir_substitute(g, roots, NODES(index), NODES(ix_plus(g, index, lane))));
        Nodes read = ir_rewrite(g, stores_values(g, own), read_registers, &(LaneReader){p, lane});
        for (int i = 0; i < own.count; i++) {
            const Field *field = chain_field(p->chain, own.at[i].place->tensor);
            if (!field)
                PUSH(g->arena, stores, (Store){own.at[i].place, read.at[i], is_covered(p, leg)});
            if (field) PUSH(g->arena, variables, register_of(p, field, 0, lane));
            if (field) PUSH(g->arena, values, read.at[i]);
        }
    }
    Step step = packer_step(&p->packer, variables, values, stores);
    index32_step(&p->index32, &step);
    return (RegisterLeg){leg->link, leg->row, step};
}

// Positions move evenly, so what holds at the corners of a warp's turns holds between them.
static Node *holds_throughout(const Planner *p, const Leg *leg, Node *holds, int turns) {
    Graph *g = p->g;
    const Wavefront *w = p->rings->wavefront;
    int columns = (int)leg->extent[p->chain->rank - 1]->value.i;
    Node *all = ir_bool(g, true);
    for (int far = 0; far < 2; far++) {
        Node *row = ir_replace(g, ix_plus(g, leg->row, far * (turns - 1)), w->later,
                               ix(g, far * (w->tiling.depth - 1)));
        all = ir_and(g, all,
                     ir_substitute(g, NODES(holds),
                                   NODES(ir_index(g, p->row), ir_index(g, p->column)),
                                   NODES(row, ix_plus(g, p->rings->origin, far * (columns - 1))))
                         .at[0]);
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

static Planner plan_rings(const Chain *chain, Tiling tiling) {
    Graph *g = chain->call.callee->graph;
    int last = chain->rank - 1;
    Node *tiles[MAX_RANK] = {0};
    tiles[last] = ix(g, tiling.tile[last]);
    const Wavefront *w = wavefront_new(chain, tiling, tiles, ix(g, tiling.depth));
    GpuRegisterRings *r =
        NEW(g->arena, (GpuRegisterRings){w, tiling.aligned, .origin = w->links.at->origin[last]});
    Planner p = {r,
                 chain,
                 g,
                 chain->axes[last - 1],
                 chain->axes[last],
                 .packer = packer_new(w->ranges,
                                      (Loop){chain->axes[last], chain->links.at[0]->sizes[last]},
                                      r->lanes, r->lanes)};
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
    EACH (field, chain->fields) r->turns = MAX(r->turns, register_rows(r, *field));
    Legs legs = wavefront_legs(w);
    r->is_inner = ir_bool(g, true);
    for (int i = 0; i < legs.count; i++)
        r->is_inner =
            ir_and(g, r->is_inner, holds_throughout(&p, &legs.at[i], holds.at[i], r->turns));
    r->is_inner = index32_node(&p.index32, interior_tighten(g, r->is_inner));
    return p;
}

static bool suits_warps(const Chain *chain) {
    if (!chain->steps || chain->streamed != chain->rank - 2 || chain->rank < 2) return false;
    Links links = chain_all_links(chain);
    EACH (link, links)
        if (memcmp((void *)(*link)->sizes, (void *)links.at[0]->sizes, sizeof links.at[0]->sizes) !=
            0)
            return false;
    return true;
}

// What each step of a pass adds: registers that live from turn to turn, and operations.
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

static Tiling tiling_for(const Chain *chain, const Arch *arch, int depth) {
    Tiling tiling = {depth, 1, .aligned = lanes_of(chain)};
    tiling.tile[chain->rank - 1] =
        arch->warp_size * tiling.aligned - wavefront_halo(chain, tiling, chain->rank - 1);
    return tiling;
}

// A boundary's choices multiply with the reach, so that is bounded before anything is built.
static bool reaches_little(const Chain *chain) {
    enum { FARTHEST = 4 };
    for (int axis = chain->streamed; axis < chain->rank; axis++)
        if (wavefront_halo(chain, (Tiling){1, .aligned = 1}, axis) > 2 * FARTHEST) return false;
    return chain->step_lead <= 2 * FARTHEST;
}

ChainChoice gpu_choose_register_rings(const Chain *chain, const Arch *arch, int deepest,
                                      bool is_forced) {
    const Tuning *t = arch->tuning;
    ChainChoice best = {.home = "registers", .in_registers = true};
    if (!suits_warps(chain) || !reaches_little(chain)) return best;
    Weight weight = weight_of(plan_rings(chain, tiling_for(chain, arch, 1)).rings);
    for (int depth = is_forced ? deepest : 2; depth <= deepest; depth++) {
        Tiling tiling = tiling_for(chain, arch, depth);
        if (2 * tiling.tile[chain->rank - 1] < arch->warp_size * tiling.aligned ||
            depth * weight.registers > t->ring_registers * (is_forced ? 2 : 1) ||
            depth * weight.size > t->unrolled_steps_size)
            break;
        ChainCost cost = wavefront_cost(chain, tiling, t->memory_byte_cost);
        if (!best.fits || cost.fused < 0.99 * best.cost.fused)
            best.tiling = tiling, best.cost = cost, best.fits = true;
    }
    return best;
}

Variant gpu_plan_register_rings(Plan *plan, const Chain *chain, const ChainChoice *choice,
                                const Schedule *schedule) {
    Graph *g = plan->kernel->graph;
    const Tuning *t = plan->arch->tuning;
    Planner p = plan_rings(chain, choice->tiling);
    const Wavefront *w = p.rings->wavefront;
    p.rings->band = gpu_band_rows(w, (int64_t)plan->arch->multiprocessors * t->chain_warps);
    Variant variant = wavefront_variant(chain, choice);
    Node *is_whole =
        ir_binary(g, OP_EQ, chain->steps->passed, ir_number(g, TYPE_I32, choice->tiling.depth));
    variant.when = ir_and(g, is_whole, p.packer.when);
    variant.alignment = p.packer.alignment;
    variant.block_size = gpu_choice(schedule, KEY_BLOCK_SIZE, t->small_block_size);
    variant.simd_width = p.rings->lanes;
    variant.gpu = NEW(g->arena, (GpuVariant){.register_rings = p.rings});
    Node *warps = ix_mul(g, w->tiles, ix_ceil_div(g, w->height, p.rings->band));
    gpu_add_launch(plan, schedule, &variant, "steps",
                   ix_ceil_div(g, warps, ix(g, variant.block_size / plan->arch->warp_size)));
    LAST(variant.launches).resident_blocks = MAX(1, t->chain_resident_threads / variant.block_size);
    return variant;
}
