// What each pass of a GPU reduction loads ahead, moves in packs, and keeps for the passes after it.
#include "plan/gpu_reduce.h"

#include "ir/linear.h"

enum {
    MAX_PACK_BYTES = 64,
    WORTH_KEEPING = 12, // additions, from which a value is kept and not computed again
};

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
    return gpu_reduce_total_bytes(&before) * (r->team == TEAM_COLUMN ? r->width : 1);
}

static Nodes computed_by(Graph *g, const Pass *pass) {
    return nodes_concat(g, pass->step, stores_values(g, pass->stores));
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
        nodes_append(g, &roots, computed_by(g, pass));
        EACH (store, pass->stores) PUSH(g->arena, places, store->place);
    }
    Nodes all = ir_reach(g, roots);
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
    if (!dim || !(place->dims & dim_bit(dim))) return NULL;
    for (int axis = 0; axis < place->count; axis++)
        if (place->args[axis]->op == OP_BOUND) return NULL;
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
    NodeMap first_pass; // of each node: the sweep that first computes it
    NodeMap seen;       // by this pass
    NodeMap last_pass;  // of what is in registers: the sweep that last reads it
} Sweeper;

static Packed packed(const Sweeper *s, Node *node) {
    const GpuReduce *r = s->reduce;
    bool fits =
        r->wide && node->op == OP_LOAD && r->width * type_size(node->type) <= MAX_PACK_BYTES;
    const Dim *along = gpu_reduce_along(s->graph, r).dim;
    return (Packed){node, fits ? wide_stride(s->graph, node, along) : NULL};
}

// A value is kept if it is costly, or takes fewer registers than the loads that it comes from.
static bool is_worth_keeping(const Sweeper *s, Node *node) {
    Nodes under = ir_reach(s->graph, NODES(node));
    int bytes = 0;
    EACH (stream, s->streams)
        if (nodes_find(under, *stream) >= 0) bytes += type_size((*stream)->type);
    if (!bytes || node->type == TYPE_BOOL || node->op == OP_BOUND) return false;
    return bytes > type_size(node->type) ||
           ir_cost(s->graph, NODES(node), loops_dims(s->reduce->passes.folded)) >= WORTH_KEEPING;
}

static void visit(Sweeper *s, Sweep *sweep, Node *node) {
    Arena *arena = s->graph->arena;
    DimSet folded = loops_dims(s->reduce->passes.folded);
    if (!(node->dims & folded) || map_get(&s->seen, node)) return;
    map_put(&s->seen, node, node);
    Sweep *first = s->reduce->held ? map_get(&s->first_pass, node) : NULL;
    if (!first) map_put(&s->first_pass, node, sweep);

    if (first && map_get(&s->last_pass, node)) {
        map_put(&s->last_pass, node, sweep);
    } else if (nodes_find(s->streams, node) >= 0) {
        PUSH(arena, sweep->ahead, packed(s, node));
        map_put(&s->last_pass, node, sweep);
    } else if (first && is_worth_keeping(s, node)) {
        PUSH(arena, first->kept, (Packed){.node = node});
        map_put(&s->last_pass, node, sweep);
    } else if (is_direct_load(node, folded)) {
        if (packed(s, node).stride) PUSH(arena, sweep->cached, packed(s, node));
    } else {
        for (int i = 0; i < node->count; i++) visit(s, sweep, node->args[i]);
    }
}

static void pack_stores(const Sweeper *s, Sweep *sweep, Stores stores) {
    EACH (store, stores) {
        Packed result = packed(s, store->place);
        if (result.stride && ir_is(store->when, true))
            PUSH(s->graph->arena, sweep->results, result);
    }
}

static int bytes_read_by(const Sweeper *s, Registers packs, const Sweep *sweep) {
    int bytes = 0;
    EACH (pack, packs)
        if ((const Sweep *)map_get(&s->last_pass, pack->node) >= sweep)
            bytes += type_size(pack->node->type);
    return bytes;
}

// What a pass computes for later ones takes the place of what it is done with.
static int bytes_at(const Sweeper *s, const Sweep *sweep) {
    const GpuReduce *r = s->reduce;
    int bytes = bytes_read_by(s, sweep->ahead, sweep);
    for (const Sweep *earlier = r->sweeps.at; r->held && earlier < sweep; earlier++)
        bytes += bytes_read_by(s, earlier->ahead, sweep) + bytes_read_by(s, earlier->kept, sweep);
    return bytes;
}

int gpu_reduce_sweeps(Graph *g, GpuReduce *r) {
    Sweeper s = {g, r, gpu_reduce_streams(g, &r->passes), .first_pass.arena = g->arena,
                 .last_pass.arena = g->arena};
    r->sweeps.count = r->passes.passes.count;
    r->sweeps.at = NEW_ARRAY(g->arena, Sweep, r->sweeps.count);
    for (int p = 0; p < r->sweeps.count; p++) {
        Nodes roots = computed_by(g, &r->passes.passes.at[p]);
        s.seen = (NodeMap){.arena = g->arena};
        EACH (root, roots) visit(&s, &r->sweeps.at[p], *root);
        pack_stores(&s, &r->sweeps.at[p], r->passes.passes.at[p].stores);
    }
    r->totals = (Sweep){0};
    if (r->team == TEAM_COLUMN) pack_stores(&s, &r->totals, r->passes.stores);
    int most = 1;
    EACH (sweep, r->sweeps) most = MAX(most, bytes_at(&s, sweep));
    return most;
}
