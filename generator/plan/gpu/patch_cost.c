// What a patch takes of a multiprocessor, estimated from its DAG so that shapes can be compared.
#include "plan/gpu/patch.h"

#include "ir/linear.h"

#include <math.h>

// In instructions: an access with its address and tests, and finding a thread's place.
enum { ACCESS = 4, SETUP = 40 };

typedef struct {
    const Mapping *mapping;
    const PatchShape *shape;
    NodeMap seen;                 // which starts with the loads that packs make
    double instructions, integer; // the second are those that run at half the rate
    double passes;                // of a warp, through the L1
    int single_loads;
} Tally;

// How many cache lines a warp's access touches. In a transpose, a warp is a rectangle.
static void add_access(Tally *t, const Node *place) {
    const Mapping *m = t->mapping;
    Node *stride =
        m->loops.count ? linear_stride(m->graph, place, LAST(m->loops).dim) : ix(m->graph, 0);
    double most = t->shape->transposes ? m->tuning->transposing_block_columns : 32, lines = most;
    if (!stride && t->shape->lanes > 1 && !t->shape->is_wide)
        stride = ix(m->graph, 1); // it is clamped
    if (stride && (ir_is_const(stride) || stride->op == OP_STRIDE)) {
        double apart =
            (ir_is_const(stride) ? fabs((double)stride->value.i) : 1) * type_size(place->type);
        lines = t->shape->is_wide ? apart * t->shape->lanes * 32 / GPU_LINE_BYTES
                                  : apart * 32 / GPU_LINE_BYTES + (apart > 0);
    }
    t->passes += fmax(1, fmin(lines, most));
    t->instructions += ACCESS;
    t->integer += 1;
}

// A choice between a value and its update is that update, under a predicate.
static bool is_predication(const Node *node) {
    return node->op == OP_SELECT && nodes_find(ir_args(node->args[1]), node->args[2]) >= 0;
}

static bool is_loaded(const Node *node) {
    return node->op == OP_CAST ? is_loaded(node->args[0]) : node->op == OP_LOAD;
}

static void add_node(Tally *t, Node *node) {
    const Loop *sliding = t->shape->sliding;
    if (map_get(&t->seen, node) || !node->count ||
        (sliding && !(node->dims & dim_bit(sliding->dim))))
        return;
    map_put(&t->seen, node, node);
    if (node->op == OP_LOAD) {
        add_access(t, node);
        t->single_loads++;
        return;
    }
    if (node->op == OP_PAIR && is_loaded(node->args[0])) {
        t->instructions += 2, t->integer += 2;
        return;
    }
    for (int i = 0; node->op != OP_INSIDE && i < node->count; i++) add_node(t, node->args[i]);
    double cost = op_info(node->op)->cost;
    bool is_integer = node->op != OP_ADD && node->op != OP_SUB && node->op != OP_MUL &&
                      node->op != OP_SHL && node->op != OP_MULADD && cost == 1;
    if (node->op == OP_CAST && !type_is_float(node->type) && node->args[0]->op != OP_LOAD)
        cost = type_size(node->type) < 4;
    if (node->op == OP_INSIDE) cost = 1, is_integer = true;
    if (is_predication(node)) cost = 0;
    t->instructions += cost;
    t->integer += is_integer ? cost : 0;
}

// That one output reads and writes for the first time.
static double bytes_per_output(const Kernel *kernel) {
    double bytes = 0, spacing = 1;
    EACH (window, kernel->windows)
        if (window->stride && ir_is_const(window->stride))
            spacing *= (double)window->stride->value.i;
    int rank = kernel_kept_dims(kernel).count;
    DimSet taps = 0;
    EACH (window, kernel->windows) taps |= dim_bit(window->tap);
    EACH (argument, kernel->arguments) {
        const Tensor *tensor = argument->tensor;
        if (tensor && tensor->dims.count >= rank && !(dims_set(tensor->dims) & taps))
            bytes += type_size(tensor->type) * (tensor->kind == TENSOR_IN ? spacing : 1);
    }
    return fmax(bytes, 1);
}

// A patch that does not slide reads the rows of its halo again, from an L2 that is about twice as
// fast as memory. Half of its bytes are taken to be read.
static double halo_work(const Mapping *m, const PatchShape *shape, Nodes all) {
    if (shape->sliding || !shape->regroups) return 0;
    const Loop *outermost = mapping_outermost(m);
    if (outermost == &LAST(m->loops)) return 0;
    NodeMap rows = {.arena = m->graph->arena};
    EACH (node, all)
        for (int axis = 0;
             (*node)->op == OP_LOAD && (*node)->tensor->kind == TENSOR_IN && axis < (*node)->count;
             axis++)
            if ((*node)->args[axis]->dims == dim_bit(outermost->dim))
                map_put(&rows, (*node)->args[axis], *node);
    double own = shape->across == outermost ? shape->rows : 1;
    EACH (window, m->kernel->windows)
        if (window->out == outermost->dim && window->stride && ir_is_const(window->stride))
            own *= (double)window->stride->value.i;
    return (rows.count / own + 1) / 4;
}

// The exchanges of a sorting network, of whose results a good part are live at once.
static int exchanges_among(Graph *g, Nodes all) {
    NodeMap maxima = {.arena = g->arena};
    int exchanges = 0;
    EACH (node, all)
        if ((*node)->op == OP_MAX || (*node)->op == OP_PAIR_MAX) map_put(&maxima, *node, *node);
    EACH (node, all) {
        if (!maxima.count || ((*node)->op != OP_MIN && (*node)->op != OP_PAIR_MIN)) continue;
        Op op = (*node)->op == OP_MIN ? OP_MAX : OP_PAIR_MAX;
        exchanges += map_get(&maxima, ir_binary(g, op, (*node)->args[0], (*node)->args[1])) != NULL;
    }
    return exchanges;
}

int patch_most_rows(const Mapping *m, const GpuMap *map) {
    return MAX(m->tuning->most_sliding_rows, 4 * map->warm_up);
}

PatchCost patch_cost(const Mapping *m, const Patch *patch) {
    Graph *g = m->graph;
    const Step *step = &patch->map.step;
    Tally t = {m, &patch->shape, .seen.arena = g->arena};
    Nodes roots = step_roots(g, step), all = ir_reach(g, roots);
    int bytes = 0;
    const Packs lists[] = {step->loads, step->packed_stores};
    for (int i = 0; i < COUNT_OF(lists); i++)
        EACH (pack, lists[i]) {
            add_access(&t, pack->first);
            EACH (lane, pack->lanes)
                if (*lane) map_put(&t.seen, *lane, *lane);
        }
    EACH (root, roots) add_node(&t, *root);
    EACH (value, step->values) t.instructions += (*value)->op == OP_VARIABLE;
    EACH (node, all)
        if ((*node)->op == OP_VARIABLE) bytes += MAX(4, type_size((*node)->type));
    EACH (pack, step->loads)
        bytes += (1 + patch->map.loads_ahead) * pack->lanes.count * type_size(pack->first->type);
    if (patch->shape.regroups) bytes += 4 * t.single_loads + exchanges_among(g, all);

    double rows = 1;
    if (patch->shape.sliding)
        rows = fmin((double)range_of(m->ranges, patch->shape.sliding->count).high,
                    patch_most_rows(m, &patch->map));
    double cycles = fmax(fmax((t.instructions + SETUP / rows) / 4, t.integer / 2), t.passes) *
                    (rows + patch->map.warm_up) / rows;
    double moved = patch->shape.lanes * patch->shape.rows * bytes_per_output(m->kernel);
    return (PatchCost){
        all.count, bytes / 4, step->variables.count, moved,
        fmax(cycles * m->tuning->bytes_per_cycle / (32 * moved), halo_work(m, &patch->shape, all))};
}
