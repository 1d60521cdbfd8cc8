#include "ir/stage.h"

#include "ir/window.h"

#include <stdlib.h>

static Nodes indices_of(const Kernel *kernel, DimSet dims) {
    Nodes indices = {0};
    Dims list = kernel_dims(kernel, dims);
    EACH (dim, list) PUSH(kernel->graph->arena, indices, ir_index(kernel->graph, *dim));
    return indices;
}

Node *tap_here(const Kernel *kernel, Node *value, TapKind kind) {
    return ir_tap(kernel->graph, value, (int)kind, indices_of(kernel, value->dims));
}

Node *tap_position(Graph *g, const Node *tap, const Dim *dim) {
    if (!(tap->stage->dims & dim_bit(dim))) return ir_index(g, dim);
    return tap->args[__builtin_popcountll(tap->stage->dims & (dim_bit(dim) - 1))];
}

Nodes tap_move(const Kernel *kernel, const Node *tap, Nodes roots) {
    return ir_substitute(kernel->graph, roots, indices_of(kernel, tap->stage->dims), ir_args(tap));
}

Nodes taps_of(Graph *g, Nodes roots) {
    Nodes all = ir_reach(g, roots), taps = {0};
    EACH (node, all)
        if ((*node)->op == OP_TAP) PUSH(g->arena, taps, *node);
    return taps;
}

Nodes stage_values(Graph *g, Nodes roots) {
    Nodes all = ir_reach_stages(g, roots), values = {0};
    NodeMap seen = {.arena = g->arena};
    EACH (node, all) {
        if ((*node)->op != OP_TAP || map_get(&seen, (*node)->stage)) continue;
        map_put(&seen, (*node)->stage, *node);
        PUSH(g->arena, values, (*node)->stage);
    }
    return values;
}

Footprint tap_footprint(const Kernel *kernel, const Node *tap, const Dim *dim) {
    Graph *g = kernel->graph;
    int64_t offset = 0;
    Node *rest = ix_split(g, tap_position(g, tap, dim), &offset);
    if (rest == ir_index(g, dim)) return (Footprint){ix(g, 1), ix(g, offset), ix(g, offset)};
    EACH (window, kernel->windows) {
        if (window->out != dim || !window->stride || rest != ir_index(g, window->at)) continue;
        Footprint f = window_footprint(g, window);
        return (Footprint){f.stride, ix_plus(g, f.low, offset), ix_plus(g, f.high, offset)};
    }
    return (Footprint){0};
}

bool footprint_is_fixed(Footprint footprint) {
    return footprint.stride && ir_is(footprint.stride, 1) && ir_is_const(footprint.low) &&
           ir_is_const(footprint.high);
}

// Widens an edge to cover another to the same producer, if one range can stand for both.
static bool merge_edges(const Kernel *kernel, Edge *edge, Edge other) {
    Graph *g = kernel->graph;
    for (int id = 0; id < kernel->dims.count; id++) {
        Footprint a = edge->along[id], b = other.along[id];
        bool is_same = a.stride == b.stride && a.low == b.low && a.high == b.high;
        if (!is_same && !(footprint_is_fixed(a) && footprint_is_fixed(b))) return false;
    }
    for (int id = 0; id < kernel->dims.count; id++) {
        Footprint *own = &edge->along[id];
        if (!own->stride) continue;
        own->low = ix_min(g, own->low, other.along[id].low);
        own->high = ix_max(g, own->high, other.along[id].high);
    }
    return true;
}

static void add_edges(const Kernel *kernel, Stage *reader, const NodeMap *by_value) {
    Arena *arena = kernel->graph->arena;
    Nodes taps = taps_of(kernel->graph, reader->roots);
    EACH (tap, taps) {
        Edge edge = {map_get(by_value, (*tap)->stage),
                     NEW_ARRAY(arena, Footprint, kernel->dims.count)};
        EACH (dim, kernel->dims) edge.along[(*dim)->id] = tap_footprint(kernel, *tap, *dim);
        bool is_merged = false;
        EACH (other, reader->reads)
            is_merged =
                is_merged || (other->producer == edge.producer && merge_edges(kernel, other, edge));
        if (!is_merged) PUSH(arena, reader->reads, edge);
    }
}

Stages stages_of(const Kernel *kernel, Nodes roots) {
    Graph *g = kernel->graph;
    Nodes values = stage_values(g, roots);
    NodeMap by_value = {.arena = g->arena};
    Stages stages = {0};
    EACH (value, values) {
        const char *label = ir_label(*value);
        PUSH(g->arena, stages,
             NEW(g->arena,
                 (Stage){stages.count, label, *value, .roots = nodes_copy(g, NODES(*value))}));
        map_put(&by_value, *value, LAST(stages));
    }
    PUSH(g->arena, stages, NEW(g->arena, (Stage){stages.count, "outputs", .roots = roots}));
    EACH (stage, stages) add_edges(kernel, *stage, &by_value);
    return stages;
}

const Stage *stage_read_by(const Stage *reader, const Node *tap) {
    EACH (edge, reader->reads)
        if (edge->producer->value == tap->stage) return edge->producer;
    abort();
}

Type stage_type(Ranges *ranges, const Stage *stage) {
    Node *value = stage->value;
    return type_is_float(value->type) ? value->type
                                      : range_type(range_of(ranges_in_stages(ranges), value), 1);
}
