// What each pass of a GPU reduction loads ahead, moves in packs, and keeps for the passes after it.
#include "plan/gpu/reduce.h"

#include "ir/linear.h"

enum { MAX_PACK_BYTES = 4 * GPU_PACK_BYTES }; // that gpu/packs.cu.in can move as one

Loop gpu_reduce_along(Graph *g, const GpuReduce *r) {
    Loops loops = r->team == TEAM_COLUMN ? r->passes.kept : r->passes.folded;
    return loops.count ? LAST(loops) : (Loop){NULL, ix(g, 1)};
}

Loops gpu_reduce_rows(Graph *g, const GpuReduce *r) {
    Loops rows = {0};
    EACH (loop, r->passes.kept) PUSH(g->arena, rows, *loop);
    if (r->team == TEAM_COLUMN && rows.count)
        LAST(rows).count = ix_ceil_div(g, LAST(rows).count, ix(g, r->width));
    return rows;
}

Loops gpu_reduce_runs(const GpuReduce *r) {
    return (Loops){.at = r->passes.folded.at, .count = r->passes.folded.count - 1};
}

// Eight bytes for each number of a total.
int gpu_reduce_total_bytes(const Passes *passes) {
    int bytes = 0;
    EACH (pass, passes->passes) bytes += 8 * pass->total.count;
    return bytes;
}

int gpu_reduce_part_bytes(const GpuReduce *r, int pass) {
    Passes before = r->passes;
    before.passes.count = pass;
    return gpu_reduce_total_bytes(&before);
}

// A load whose position comes from memory cannot be made ahead.
static bool is_direct_load(const Node *node, DimSet folded) {
    if (node->op != OP_LOAD || !(node->dims & folded)) return false;
    for (int axis = 0; axis < node->count; axis++)
        if (node->args[axis]->reads && node->args[axis]->dims & folded) return false;
    return true;
}

// Those that vary on the most dims: the others are read again by many rows, from a cache.
Nodes gpu_reduce_streams(Graph *g, const Passes *passes) {
    Nodes roots = {0}, places = {0}, streams = {0};
    EACH (pass, passes->passes) {
        nodes_append(g, &roots, pass_values(g, pass));
        EACH (store, pass->stores)
            if (!store->place->tensor->partials) PUSH(g->arena, places, store->place);
    }
    Nodes all = ir_loads_outside_loops(g, roots);
    int most = 0;
    EACH (node, all) {
        int rank = __builtin_popcountll((*node)->dims);
        if (!is_direct_load(*node, loops_dims(passes->folded)) || rank < most) continue;
        if (rank > most) streams.count = 0;
        most = rank;
        PUSH(g->arena, streams, *node);
    }
    return nodes_concat(g, streams, places);
}

// The stride of a load or store along the dim, if a wide access could serve it.
static Node *wide_stride(Graph *g, const Node *place, const Dim *dim) {
    if (!dim || !(place->dims & dim_bit(dim)) || load_has_boundary(place)) return NULL;
    Node *stride = linear_stride(g, place, dim);
    return stride && (ir_is(stride, 1) || stride->op == OP_STRIDE) ? stride : NULL;
}

Node *gpu_reduce_leader(Graph *g, const Passes *passes, const Dim *dim) {
    Nodes streams = gpu_reduce_streams(g, passes);
    Node *leader = NULL;
    EACH (stream, streams) {
        bool is_wider = leader && (*stream)->tensor->kind != TENSOR_OUT &&
                        type_size((*stream)->type) > type_size(leader->type);
        if ((!leader || is_wider) && wide_stride(g, *stream, dim)) leader = *stream;
    }
    return leader;
}

typedef struct {
    Graph *graph;
    GpuReduce *reduce;
    Nodes streams;
    NodeMap seen;      // by this pass
    NodeMap last_pass; // of what is in registers: the PassRegisters of the last pass that reads it
    KeptValues kept;
} RegisterPlanner;

static Packed packed(const RegisterPlanner *s, Node *node) {
    const GpuReduce *r = s->reduce;
    bool fits =
        r->wide && node->op == OP_LOAD && r->width * type_size(node->type) <= MAX_PACK_BYTES;
    const Dim *along = gpu_reduce_along(s->graph, r).dim;
    return (Packed){node, fits ? wide_stride(s->graph, node, along) : NULL};
}

static const KeptValue *kept_before(const RegisterPlanner *s, int pass, const Node *node) {
    EACH (kept, s->kept)
        if (kept->value == node && kept->pass < pass) return kept;
    return NULL;
}

static void visit(RegisterPlanner *s, int pass, Node *node) {
    Arena *arena = s->graph->arena;
    PassRegisters *all = s->reduce->registers.at, *own = &all[pass];
    DimSet folded = loops_dims(s->reduce->passes.folded);
    if (!(node->dims & folded) || map_get(&s->seen, node)) return;
    map_put(&s->seen, node, node);
    const KeptValue *kept = kept_before(s, pass, node);
    bool is_stream = nodes_find(s->streams, node) >= 0;
    if (is_stream || kept) {
        bool is_held = s->reduce->held && map_get(&s->last_pass, node);
        if (!is_held && kept) PUSH(arena, all[kept->pass].kept, (Packed){.node = node});
        Registers *list = s->reduce->held && s->reduce->part ? &all->ahead : &own->ahead;
        if (!is_held && !kept) PUSH(arena, *list, packed(s, node));
        map_put(&s->last_pass, node, own);
    } else if (is_direct_load(node, folded)) {
        if (!packed(s, node).stride || map_get(&s->last_pass, node)) return;
        if (s->reduce->preloads) map_put(&s->last_pass, node, own);
        Registers *list = s->reduce->preloads ? &all->ahead : &own->cached;
        PUSH(arena, *list, packed(s, node));
    } else if (node->op != OP_LOOP) {
        for (int i = 0; i < node->count; i++) visit(s, pass, node->args[i]);
    }
}

static void pack_stores(const RegisterPlanner *s, PassRegisters *own, Stores stores) {
    EACH (store, stores) {
        Packed result = packed(s, store->place);
        if (result.stride && ir_is(store->when, true) && !store->place->tensor->partials)
            PUSH(s->graph->arena, own->results, result);
    }
}

static int bytes_read_by(const RegisterPlanner *s, Registers packs, const PassRegisters *own) {
    int bytes = 0;
    EACH (pack, packs)
        if ((const PassRegisters *)map_get(&s->last_pass, pack->node) >= own)
            bytes += type_size(pack->node->type);
    return bytes;
}

// What a pass computes for later ones takes the place of what it is done with.
static int bytes_at(const RegisterPlanner *s, const PassRegisters *own) {
    const GpuReduce *r = s->reduce;
    int bytes = bytes_read_by(s, own->ahead, own);
    for (const PassRegisters *earlier = r->registers.at; r->held && earlier < own; earlier++)
        bytes += bytes_read_by(s, earlier->ahead, own) + bytes_read_by(s, earlier->kept, own);
    return bytes;
}

int gpu_reduce_registers(Graph *g, GpuReduce *r, KeepCosts costs) {
    RegisterPlanner s = {g, r, gpu_reduce_streams(g, &r->passes), .last_pass.arena = g->arena};
    if (r->held && s.streams.count) s.kept = keep_between_passes(g, &r->passes, costs, s.streams);
    r->registers.count = r->passes.passes.count;
    r->registers.at = NEW_ARRAY(g->arena, PassRegisters, r->registers.count);
    for (int p = 0; p < r->registers.count; p++) {
        Nodes roots = pass_values(g, &r->passes.passes.at[p]);
        s.seen = (NodeMap){.arena = g->arena};
        EACH (root, roots) visit(&s, p, *root);
        pack_stores(&s, &r->registers.at[p], r->passes.passes.at[p].stores);
    }
    r->totals = (PassRegisters){0};
    if (r->team == TEAM_COLUMN) pack_stores(&s, &r->totals, r->passes.stores);
    int most = 1;
    EACH (own, r->registers) most = MAX(most, bytes_at(&s, own));
    if (!r->part) return most;
    EACH (store, LAST(r->passes.passes).stores)
        if (store->place->tensor->partials) most += type_size(store->place->type);
    return most + bytes_read_by(&s, r->registers.at->ahead, r->registers.at);
}

static bool has_factor(const Node *product, const Node *factor) {
    return product == factor || (product->op == OP_MUL && (has_factor(product->args[0], factor) ||
                                                           has_factor(product->args[1], factor)));
}

static void require_aligned(Graph *g, const GpuReduce *r, const Packed *pack, Node **when) {
    Loop along = gpu_reduce_along(g, r);
    Node *offset = tensor_offset(g, pack->node->tensor, pack->node->args);
    gpu_require(g, when, ir_binary(g, OP_EQ, pack->stride, ix(g, 1)));
    const Loops nests[] = {r->passes.kept, r->passes.folded};
    for (int i = 0; i < COUNT_OF(nests); i++)
        EACH (loop, nests[i]) {
            Node *slope = linear_slope(g, offset, loop->dim);
            if (loop->dim != along.dim && !(slope && has_factor(slope, along.count)))
                gpu_require(g, when, slope ? gpu_divides(g, r->width, slope) : ir_bool(g, false));
            offset = linear_origin(g, offset, loop->dim);
        }
    gpu_require(g, when, offset->reads ? ir_bool(g, false) : gpu_divides(g, r->width, offset));
}

Node *gpu_reduce_alignment(Graph *g, const GpuReduce *r) {
    Node *when = gpu_divides(g, r->width, gpu_reduce_along(g, r).count);
    bool has_packs = false;
    for (int p = 0; p <= r->registers.count; p++) {
        const PassRegisters *own = p < r->registers.count ? &r->registers.at[p] : &r->totals;
        const Registers lists[] = {own->ahead, own->cached, own->results};
        for (int i = 0; i < COUNT_OF(lists); i++)
            EACH (pack, lists[i])
                if (pack->stride) has_packs = true, require_aligned(g, r, pack, &when);
    }
    return has_packs ? when : ir_bool(g, false);
}

// Those that several passes read.
int gpu_reduce_stash(Graph *g, GpuReduce *r) {
    Nodes once = {0}, twice = {0};
    int bytes = 0;
    EACH (own, r->registers)
        EACH (pack, own->ahead) {
            if (!pack->stride || nodes_find(twice, pack->node) >= 0) continue;
            bool is_reread = nodes_find(once, pack->node) >= 0;
            nodes_append(g, is_reread ? &twice : &once, NODES(pack->node));
            if (!is_reread) continue;
            PUSH(g->arena, r->stash, *pack);
            bytes += r->width * type_size(pack->node->type);
        }
    return bytes;
}
