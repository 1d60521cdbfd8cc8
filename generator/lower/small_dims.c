#include "lower/small_dims.h"

#include "ir/affine.h"

#include <stdlib.h>

Nodes small_dims_write_out(Graph *g, Nodes roots, const Dim *dim) {
    Stores stores = stores_from(g, roots);
    Nodes written = {0};
    EACH (store, stores) {
        int64_t copies = store->place->dims & dim_bit(dim) ? dim->size->value.i : 1;
        for (int64_t at = 0; at < copies; at++)
            nodes_append(g, &written,
                         ir_substitute(g, NODES(store->place, store->value, store->when),
                                       NODES(ir_index(g, dim)), NODES(ix(g, at))));
    }
    return written;
}

Nodes small_dims_split(Ranges *ranges, Nodes roots, const Dim *dim, const Dim *part) {
    Graph *g = ranges->graph;
    Node *index = ir_index(g, dim);
    if (!ir_is(ix_mod(g, dim->size, part->size), 0)) {
        Stores stores = stores_from(g, loops_guard_loads(g, roots, dim_bit(dim)));
        roots = stores_roots(g, stores_if(g, ir_inside(g, index, dim->size), stores));
    }
    ranges_widen(ranges, dim, ix_ceil_div(g, dim->size, part->size));
    return ir_substitute(g, roots, NODES(index),
                         NODES(ix_add(g, ix_mul(g, index, part->size), ir_index(g, part))));
}

// Whether the position is sure not to overflow. An index is, as it counts elements in memory.
static bool can_scale(Ranges *ranges, Node *position, int64_t channels) {
    enum { SMALL = 64 };
    Graph *g = ranges->graph;
    Affine sum = affine_of(ranges, position), indices = affine_indices(g, sum);
    bool can = channels <= SMALL && (position->exact || position->op == OP_INDEX);
    EACH (term, indices.terms) can &= llabs(term->factor) <= SMALL;
    return can && affine_reach(ranges, affine_offset(g, sum)) * channels <= MAX_SIZE;
}

static Node *flatten_load(Rewriter *rewriter, Node *load) {
    if (load->op != OP_LOAD || load->tensor->strided || load->tensor->strides) return NULL;
    Graph *g = rewriter->graph;
    Nodes positions = rewrite_all(rewriter, ir_args(load));
    int axis = load->count - 1;
    for (; axis > 0 && ir_is_const(positions.at[axis]); axis--)
        if (!ir_is_const(load->tensor->dims.at[axis]->size)) return NULL;
    if (axis < 0 || axis == load->count - 1 || !positions.at[axis]->dims) return NULL;

    Node *pixel = positions.at[axis], *channels = tensor_stride(g, load->tensor, axis);
    bool is_bounded = pixel->op == OP_BOUND;
    if (!can_scale(rewriter->context, is_bounded ? pixel->args[0] : pixel, channels->value.i))
        return NULL;
    Node *channel = ix(g, 0);
    for (int inner = axis + 1; inner < load->count; inner++)
        channel = ix_add(g, channel,
                         ix_mul(g, positions.at[inner], tensor_stride(g, load->tensor, inner)));
    for (int inner = axis; inner < load->count; inner++) positions.at[inner] = ix(g, 0);
    LAST(positions) = ix_add(g, ix_mul(g, is_bounded ? pixel->args[0] : pixel, channels), channel);
    if (is_bounded)
        LAST(positions) = ir_rebuild(
            g, pixel, (Node *[]){LAST(positions), ix_mul(g, pixel->args[1], channels), channels});
    return ir_load(g, load->tensor, positions.at);
}

Nodes small_dims_flatten(Ranges *ranges, Nodes roots) {
    return ir_rewrite(ranges->graph, roots, flatten_load, ranges);
}
