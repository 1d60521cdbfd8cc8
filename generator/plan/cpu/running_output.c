// Two running windows that are too large for a strip with its halo. The one down the rows leaves
// its states in an output, and each row of those is then replaced by its results.
#include "plan/cpu/running_window.h"

#include "ir/window.h"

typedef struct {
    Node *column, *size;
    Node *position, *inside; // what stand for the column under its boundary, and for its tests
    Boundary mode;
    bool modes_differ;
} ColumnSearch;

static Node *without_column(Rewriter *rewriter, Node *node) {
    ColumnSearch *search = rewriter->context;
    if ((node->op != OP_BOUND && node->op != OP_INSIDE) || node->args[0] != search->column ||
        node->args[1] != search->size)
        return NULL;
    if (node->op == OP_INSIDE) return search->inside;
    search->modes_differ |= search->mode && search->mode != node->mode;
    search->mode = node->mode;
    return search->position;
}

// A column's state, from an output that holds those of the input's own columns; or null if the
// boundary does not decide the others from those.
static Node *state_in_output(const RunningPlanner *r, Node *place) {
    Graph *g = r->graph;
    ColumnSearch search = {ir_index(g, r->s.own.column), r->along->dim->size,
                           ir_variable(g, TYPE_I64, NULL, 0), .inside = ir_bool(g, true)};
    Node *element = ir_rewrite(g, r->element, without_column, &search).at[0];
    if (element->dims & search.column->dims || !search.mode || search.modes_differ) return NULL;
    search.inside = ir_bool(g, false);
    Node *fill = ir_rewrite(g, r->element, without_column, &search).at[0];
    Node *position = ir_bound(g, search.mode, search.column, search.size);
    Node *state =
        ir_bitcast(g, fill->type, ir_replace(g, place, ir_index(g, r->s.plane.column), position));
    if (boundary_maps(search.mode)) return fill == element ? state : NULL;
    bool is_plain = fill == r->fold->init.at[0] || (r->fold->is_idempotent && !fill->dims);
    return is_plain ? ir_select(g, ir_inside(g, search.column, search.size), state, fill) : NULL;
}

Node *running_spare_output(const RunningPlanner *r) {
    Graph *g = r->graph;
    Stores stores = stores_from(g, r->stores);
    Nodes all = ir_reach(g, nodes_concat(g, r->element, r->stores));
    EACH (store, stores) {
        const Tensor *output = store->place->tensor;
        bool is_spare = r->fold->state.count == 1 && !r->fold->without.count && !output->strided &&
                        ir_is(store->when, true) &&
                        type_size(output->type) == type_size(r->fold->state.at[0]->type) &&
                        !type_is_minifloat(output->type);
        EACH (node, all)
            is_spare &= (*node)->op != OP_LOAD || !tensor_may_replace(output, (*node)->tensor);
        if (is_spare && state_in_output(r, store->place)) return store->place;
    }
    return NULL;
}

Nodes running_through_output(RunningPlanner *r) {
    Graph *g = r->graph;
    SweepPlanner *s = &r->s;
    Node *place = running_spare_output(r), *column = ir_index(g, s->own.column);
    s->cpu->left = ix(g, 0), s->cpu->right = s->columns.count;
    Node *held = ir_substitute(g, NODES(place),
                               NODES(ir_index(g, s->plane.row), ir_index(g, s->plane.column)),
                               NODES(running_variable(r, "output_row"), column))
                     .at[0];
    Tensors arrays = running_down(r, ix(g, 0), s->columns.count, NODES(held));
    Node *first = window_offset(g, r->along),
         *end = ix_add(g, first, ix_plus(g, ix_add(g, s->columns.count, r->along->count), -1));
    Nodes row = running_places(g, arrays, ix_sub(g, column, first));
    RowLoop copy = {s->plane.row, s->own.column, .first = first, .end = end};
    row_plan(s, &copy, running_stores(g, row, NODES(state_in_output(r, place))));
    r->running->copy = NEW(g->arena, copy);
    running_along_define(r);
    return running_along(r, row);
}
