// What varies only along the columns, such as the positions and weights of a resize, is computed
// once for a strip, and read from a buffer in every row.
#include "plan/cpu/sweep.h"

#include "plan/cpu/gather.h"

enum { MOST_VALUES = 32 };

static bool is_widening(const Node *node) {
    return node->op == OP_CAST && type_size(node->type) > type_size(node->args[0]->type) &&
           type_is_integer(node->type);
}

static void find_values(const SweepPlanner *s, NodeMap *seen, Nodes *found, Node *node) {
    Graph *g = s->graph;
    if (!(node->dims & dim_bit(s->plane.column)) || map_get(seen, node)) return;
    map_put(seen, node, node);
    bool gathers = node->op == OP_GATHER || gather_is_needed(g, node, s->plane.column);
    bool computes = op_is_arithmetic(node->op) && !node->exact && node->type != TYPE_BOOL &&
                    !type_is_minifloat(node->type) && !is_widening(node);
    if (!gathers && !computes) {
        for (int i = 0; i < node->count; i++) find_values(s, seen, found, node->args[i]);
    } else if (gathers || ir_cost(g, NODES(node), node->dims) >= s->tuning->column_value_cost) {
        if (found->count < MOST_VALUES) PUSH(g->arena, *found, node);
    }
}

Nodes columns_find(const SweepPlanner *s) {
    Graph *g = s->graph;
    Nodes found = {0};
    if (!s->plane.row || s->plane.channel || s->stages.count > 1 || s->context->is_fallback)
        return found;
    Nodes invariants = ir_invariants(g, s->stages.at[0]->roots, ~dim_bit(s->plane.column));
    NodeMap seen = {.arena = g->arena};
    EACH (node, invariants)
        if (!(*node)->phase) find_values(s, &seen, &found, *node);
    return found;
}

void columns_store(SweepPlanner *s, Nodes values, int64_t strip) {
    Graph *g = s->graph;
    Stage *outputs = s->stages.at[0];
    Node *column = ix_sub(g, ir_index(g, s->plane.column), s->cpu->left);
    Nodes roots = {0}, reads = {0};
    EACH (item, values) {
        Node *value = *item;
        Type type =
            value->type == TYPE_I64 ? range_type(range_of(s->cpu->ranges, value), 4) : value->type;
        Tensor *buffer = cpu_add_buffer(s->cpu, ir_label(value), "columns", type, strip,
                                        "one value for each column, which all rows share");
        buffer->content = value;
        Node *place = ir_load(g, buffer, &column);
        nodes_append(g, &roots, NODES(place, ir_cast(g, type, value), ir_bool(g, true)));
        PUSH(g->arena, reads, ir_cast(g, value->type, place));
    }
    RowLoop loop = {.column = s->plane.column, .first = s->cpu->left, .end = s->cpu->right};
    row_plan(s, &loop, roots);
    s->sweep->columns = NEW(g->arena, loop);
    outputs->roots = ir_substitute(g, outputs->roots, values, reads);
}
