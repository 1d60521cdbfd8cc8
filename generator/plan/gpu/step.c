#include "plan/gpu/step.h"

#include "ir/linear.h"
#include "lower/interior.h"
#include "plan/gpu/gpu.h"

Digits digits_of(Graph *g, Loops loops, int lanes) {
    Digits digits = {0};
    for (int i = loops.count - 1; i >= 0; i--, lanes = 1)
        PUSH(g->arena, digits,
             (Digit){ir_index(g, loops.at[i].dim), ix_div(g, loops.at[i].count, ix(g, lanes)),
                     ix(g, lanes), 0});
    return digits;
}

Node *digits_count(Graph *g, Digits digits) {
    Node *count = ix(g, 1);
    EACH (digit, digits) count = ir_is(count, 1) ? digit->count : ix_mul(g, digit->count, count);
    return count;
}

static Node *unbounded(Node *position) {
    return position->op == OP_BOUND ? position->args[0] : position;
}

// How far a load moves along its last axis with each step, if it is a candidate for a pack; else 0.
static int64_t slope_of(Graph *g, const Node *load, const Dim *dim) {
    if (load->op != OP_LOAD || !load->count || load->tensor->kind > TENSOR_OUT) return 0;
    for (int axis = 0; axis + 1 < load->count; axis++)
        if (load->args[axis]->dims & dim_bit(dim)) return 0;
    Node *position = unbounded(load->args[load->count - 1]),
         *slope = linear_slope(g, position, dim);
    if (!slope || !ir_is_const(slope) || !ir_is_const(linear_origin(g, position, dim))) return 0;
    return slope->value.u <= MAX_LANE_STRIDE ? slope->value.i : 0;
}

int packer_lanes(Graph *g, Nodes roots, const Dim *dim) {
    int widest = 0;
    Nodes all = ir_reach(g, roots);
    EACH (node, all) {
        if (!slope_of(g, *node, dim)) continue;
        // A narrow input is read at full width even if that takes two stores of a wide output.
        int size = type_size((*node)->type);
        widest = MAX(widest, (*node)->tensor->kind == TENSOR_OUT ? MAX(1, size / 2) : size);
    }
    return widest ? GPU_PACK_BYTES / widest : 1;
}

Packer packer_new(Ranges *ranges, Loop loop, int lanes, int limit) {
    return (Packer){ranges,     loop, lanes, limit, gpu_divides(ranges->graph, lanes, loop.count),
                    .widest = 1};
}

static void require_multiple(Packer *p, int width, Node *size) {
    Graph *g = p->ranges->graph;
    if (size != p->loop.count) gpu_require(g, &p->when, gpu_divides(g, width, size));
}

// Asks the variant for what makes every such pack aligned, and wholly inside or outside its row.
static void require_alignment(Packer *p, const Pack *pack) {
    Graph *g = p->ranges->graph;
    const Node *load = pack->first;
    int width = pack->lanes.count, last = load->count - 1;
    gpu_require(g, &p->when, ir_binary(g, OP_EQ, tensor_stride(g, load->tensor, last), ix(g, 1)));
    for (int axis = last - 1; axis >= 0; axis--) {
        if (ir_is(load->args[axis], 0)) continue;
        require_multiple(p, width, tensor_stride(g, load->tensor, axis));
        if (!load->tensor->strided) break;
    }
    EACH (lane, pack->lanes)
        if (*lane && (*lane)->args[last]->op == OP_BOUND)
            require_multiple(p, width, (*lane)->args[last]->args[1]);
    p->alignment = MAX(p->alignment, width * type_size(load->type));
    p->widest = MAX(p->widest, width);
}

// The pack of `width` that holds a load, with no lanes filled in; and the load's lane.
static Pack pack_around(const Packer *p, Node *load, int width, int *lane) {
    Graph *g = p->ranges->graph;
    Nodes positions = nodes_copy(g, ir_args(load));
    Node *start = unbounded(LAST(positions));
    *lane = (int)(linear_origin(g, start, p->loop.dim)->value.u % (uint64_t)width);
    start = ix_plus(g, start, -*lane);
    Pack pack = {.whole = ir_bool(g, true), .lanes.count = width};
    EACH (position, positions) {
        if ((*position)->op != OP_BOUND) continue;
        Node *size = (*position)->args[1];
        bool maps = boundary_maps((*position)->mode), is_last = position == &LAST(positions);
        if (is_last || !maps) {
            *position = is_last ? start : unbounded(*position);
            pack.whole = ir_and(g, pack.whole, ir_inside(g, *position, size));
            pack.gathers = is_last && maps;
        } else if (range_of(p->ranges, size).low < 1) {
            pack.whole = ir_and(g, pack.whole, ix_at_least(g, size, 1));
        }
    }
    LAST(positions) = start;
    pack.first = ir_load(g, load->tensor, positions.at);
    return pack;
}

static int lanes_used(const Pack *pack, int from, int count) {
    int used = 0;
    for (int lane = from; lane < from + count; lane++) used += pack->lanes.at[lane] != NULL;
    return used;
}

static void add_to_pack(Graph *g, Packs *packs, Pack wanted, int lane, Node *load) {
    Pack *pack = NULL;
    EACH (other, *packs)
        if (other->first == wanted.first && other->whole == wanted.whole &&
            other->gathers == wanted.gathers && !other->lanes.at[lane])
            pack = other;
    if (!pack) {
        wanted.lanes.at = NEW_ARRAY(g->arena, Node *, wanted.lanes.count);
        PUSH(g->arena, *packs, wanted);
        pack = &LAST(*packs);
    }
    pack->lanes.at[lane] = load;
}

// Groups the loads into packs of `width`. A pack of which only a half is used is tried narrower.
static void gather_packs(Packer *p, Nodes loads, int width, Packs *found) {
    Graph *g = p->ranges->graph;
    Packs packs = {0};
    Nodes narrower = {0};
    if (width < 2) return;
    EACH (load, loads) {
        int lane = 0;
        Pack pack = pack_around(p, *load, width, &lane);
        add_to_pack(g, &packs, pack, lane, *load);
    }
    EACH (pack, packs) {
        if (width * type_size(pack->first->type) <= GPU_PACK_BYTES &&
            lanes_used(pack, 0, width / 2) && lanes_used(pack, width / 2, width / 2)) {
            require_alignment(p, pack);
            PUSH(g->arena, *found, *pack);
            continue;
        }
        EACH (load, pack->lanes)
            if (*load) PUSH(g->arena, narrower, *load);
    }
    gather_packs(p, narrower, width / 2, found);
}

static Packs packs_of(Packer *p, Nodes nodes, TensorKind kind) {
    Graph *g = p->ranges->graph;
    Nodes loads = {0};
    Packs packs = {0};
    EACH (node, nodes)
        if (p->lanes > 1 && slope_of(g, *node, p->loop.dim) && (*node)->tensor->kind == kind)
            PUSH(g->arena, loads, *node);
    // The widest that every thread's first lane is aligned for.
    gather_packs(p, loads, MIN(p->lanes & -p->lanes, p->limit), &packs);
    if (!p->across) return packs;
    Packs others = packs_of(p->across, nodes, kind);
    EACH (pack, others) PUSH(g->arena, packs, *pack);
    gpu_require(g, &p->when, p->across->when);
    p->alignment = MAX(p->alignment, p->across->alignment);
    p->widest = MAX(p->widest, p->across->widest);
    return packs;
}

static bool have_same_terms(Graph *g, Node *a, Node *b) {
    Nodes terms[] = {ir_conjuncts(g, a), ir_conjuncts(g, b)};
    for (int side = 0; side < 2; side++)
        EACH (term, terms[side])
            if (nodes_find(terms[!side], *term) < 0) return false;
    return true;
}

// A boundary of zeros needs no choice for each lane, if the pack starts as zeros.
static Node *drop_zeros(Rewriter *rewriter, Node *node) {
    if (node->op != OP_SELECT || !ir_is_const(node->args[2]) || node->args[2]->value.u) return NULL;
    const Node *load = node->args[1];
    while (load->op == OP_CAST) load = load->args[0];
    Pack *pack = map_get(rewriter->context, load);
    if (!pack || pack->gathers ||
        !have_same_terms(rewriter->graph, rewrite(rewriter, node->args[0]), pack->whole))
        return NULL;
    pack->zeroes = true;
    return node->args[1];
}

// The lanes of a pack are all inside their row, or none is, so one test serves them all.
static Rewriter share_tests(Graph *g, Packs packs) {
    Rewriter rewriter = rewriter_new(g, drop_zeros, NEW(g->arena, (NodeMap){.arena = g->arena}));
    EACH (pack, packs)
        EACH (lane, pack->lanes) {
            if (!*lane) continue;
            map_put(rewriter.context, *lane, pack);
            map_put(&rewriter.done, *lane, *lane);
            Node *position = LAST(ir_args(*lane));
            if (position->op == OP_BOUND)
                map_put(&rewriter.done, ir_inside(g, position->args[0], position->args[1]),
                        ir_inside(g, LAST(ir_args(pack->first)), position->args[1]));
        }
    return rewriter;
}

Step packer_step(Packer *p, Nodes variables, Nodes values, Stores stores) {
    Graph *g = p->ranges->graph;
    Nodes all = ir_loads_outside_loops(g, nodes_concat(g, values, stores_roots(g, stores)));
    Step step = {packs_of(p, all, TENSOR_IN), packs_of(p, all, TENSOR_OUT), variables, values, {0}};
    Rewriter tests = share_tests(g, step.loads);
    if (step.loads.count) step.values = rewrite_all(&tests, values);
    EACH (store, stores) {
        Store tight = {store->place,
                       step.loads.count ? rewrite(&tests, store->value) : store->value,
                       interior_tighten(g, store->when)};
        Stores *list = &step.stores;
        EACH (pack, step.packed_stores) {
            if (nodes_find(pack->lanes, store->place) < 0) continue;
            pack->whole = interior_tighten(g, ir_and(g, pack->whole, store->when));
            list = &pack->stores;
        }
        PUSH(g->arena, *list, tight);
    }
    return step;
}

Nodes step_roots(Graph *g, const Step *step) {
    Nodes roots = nodes_concat(g, step->values, stores_roots(g, step->stores));
    EACH (pack, step->packed_stores) nodes_append(g, &roots, stores_roots(g, pack->stores));
    return roots;
}
