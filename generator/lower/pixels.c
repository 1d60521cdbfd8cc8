#include "lower/pixels.h"

#include "ir/linear.h"

static bool load_can_merge(Graph *g, const Node *load, Plane plane, DimSet along) {
    int last = load->count - 1;
    if (last < 1 || load->tensor->strided || load->args[last] != ir_index(g, plane.channel))
        return false;
    for (int axis = 0; axis < last - 1; axis++)
        if (load->args[axis]->dims & (along | dim_bit(plane.channel))) return false;
    Node *position = load->args[last - 1];
    int64_t offset = 0;
    position = ix_split(g, position->op == OP_BOUND ? position->args[0] : position, &offset);
    return position->op == OP_INDEX && position->dims & along;
}

bool pixels_can_merge(const Kernel *kernel, Nodes roots, Plane plane) {
    Graph *g = kernel->graph;
    DimSet along = dim_bit(plane.column), channels = dim_bit(plane.channel);
    EACH (window, kernel->windows) {
        if (window->start->dims & channels) return false;
        if (!(window->start->dims & dim_bit(plane.column))) continue;
        if (window->out != plane.column || !window->stride || !ir_is(window->stride, 1))
            return false;
        along |= dim_bit(window->at);
    }
    Nodes all = ir_reach_stages(g, roots);
    EACH (item, all) {
        const Node *node = *item;
        if (node->op == OP_LOAD && node->dims & (along | channels) &&
            !load_can_merge(g, node, plane, along))
            return false;
        if (node->op == OP_LOAD || node->op == OP_TAP) continue;
        for (int i = 0; i < node->count; i++)
            if (node->args[i] == ir_index(g, plane.channel)) return false;
    }
    return true;
}

// The current element's channel, of the pixel at a position.
static Node *element_at(Graph *g, Node *position, const Plane *plane) {
    return ix_add(g, ir_index(g, plane->column),
                  ix_mul(g, linear_origin(g, position, plane->column), plane->channel->size));
}

static Node *floor_divide(Graph *g, Node *a, Node *b) {
    Node *below = ix_ceil_div(g, ix_max(g, ix_times(g, a, -1), ix(g, 0)), b);
    return ix_sub(g, ix_div(g, ix_max(g, a, ix(g, 0)), b), below);
}

typedef struct {
    Plane plane;
    bool has_halo;
} Merging;

static Node *merge_pixels(Rewriter *rewriter, Node *node) {
    const Merging *merging = rewriter->context;
    const Plane *plane = &merging->plane;
    Graph *g = rewriter->graph;
    Node *channels = plane->channel->size;
    if (!(node->dims & dim_bit(plane->column))) return node;
    if (node->op == OP_INDEX) return (merging->has_halo ? floor_divide : ix_div)(g, node, channels);
    if (node->op == OP_INSIDE) {
        Node *slope = linear_slope(g, node->args[0], plane->column);
        if (!slope || !ir_is(slope, 1)) return NULL;
        return ir_inside(g, element_at(g, node->args[0], plane),
                         ix_mul(g, node->args[1], channels));
    }
    if (node->op != OP_LOAD) return NULL;
    Nodes positions = nodes_copy(g, ir_args(node));
    Node *position = positions.at[node->count - 2];
    positions.at[node->count - 2] = ix(g, 0);
    LAST(positions) =
        position->op != OP_BOUND
            ? element_at(g, position, plane)
            : ir_rebuild(g, position,
                         (Node *[]){element_at(g, position->args[0], plane),
                                    ix_mul(g, position->args[1], channels), channels});
    return ir_load(g, node->tensor, positions.at);
}

Nodes pixels_merge(Graph *g, Nodes roots, Plane plane, bool have_halo) {
    return ir_rewrite(g, roots, merge_pixels, &(Merging){plane, have_halo});
}
