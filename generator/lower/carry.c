#include "lower/carry.h"

#include "ir/linear.h"

enum { ANY_TIME = 1 << 20 }; // the age of what reads nothing that moves

typedef struct {
    Graph *graph;
    const Dim *dim, *lane;
    NodeMap leads; // of a stream: the furthest step at which it is read, an int64_t
    NodeMap ages;  // of a node: how many steps ago all that it reads had been read, an int
    Carry carry;
} Carrier;

// Loads that read the same memory at different steps are one stream. This is one of them.
typedef struct {
    Node *stream; // null if the load does not move evenly
    int64_t step;
} Tap;

static Node *advanced(const Carrier *c, Node *node, int64_t steps) {
    Node *index = ir_index(c->graph, c->dim);
    return ir_replace(c->graph, node, index, ix_plus(c->graph, index, steps));
}

static Tap tap_of(const Carrier *c, Node *load) {
    Tap tap = {0};
    for (int axis = 0; axis < load->count; axis++) {
        Node *position = load->args[axis];
        if (!(position->dims & dim_bit(c->dim))) continue;
        if (position->op == OP_BOUND) position = position->args[0];
        Node *slope = linear_slope(c->graph, position, c->dim);
        if (tap.stream || position->dims != dim_bit(c->dim) || !slope || !ir_is_const(slope) ||
            slope->value.i < 1)
            return (Tap){0};
        int64_t offset = 0;
        ix_split(c->graph, position, &offset);
        tap.step = offset / slope->value.i - (offset % slope->value.i < 0);
        tap.stream = advanced(c, load, -tap.step);
    }
    return tap;
}

static void find_leads(Carrier *c, Nodes all) {
    EACH (node, all) {
        Tap tap = (*node)->op == OP_LOAD ? tap_of(c, *node) : (Tap){0};
        if (!tap.stream) continue;
        const int64_t *lead = map_get(&c->leads, tap.stream);
        if (!lead || *lead < tap.step)
            map_put(&c->leads, tap.stream, NEW(c->graph->arena, tap.step));
    }
}

static int age_of(Carrier *c, Node *node) {
    if (!(node->dims & dim_bit(c->dim)) || (node->op == OP_INSIDE && !node->reads)) return ANY_TIME;
    const int *known = map_get(&c->ages, node);
    if (known) return *known;
    int age = node->count ? ANY_TIME : 0;
    if (node->op == OP_LOAD) {
        Tap tap = tap_of(c, node);
        const int64_t *lead = tap.stream ? map_get(&c->leads, tap.stream) : NULL;
        age = lead ? (int)MIN(*lead - tap.step, ANY_TIME - 1) : 0;
    }
    for (int i = 0; node->op != OP_LOAD && i < node->count; i++) {
        int operand = age_of(c, node->args[i]);
        age = MIN(age, operand);
    }
    map_put(&c->ages, node, NEW(c->graph->arena, age));
    return age;
}

// The variables' next values are rewritten later, so that a long chain does not recurse.
static Node *hand_on(Rewriter *rewriter, Node *node) {
    Carrier *c = rewriter->context;
    int age = age_of(c, node);
    if (age == ANY_TIME) return node;
    if (age == 0 || node->type == TYPE_BOOL) return node->op == OP_LOAD ? node : NULL;
    Arena *arena = c->graph->arena;
    PUSH(arena, c->carry.variables,
         ir_variable(c->graph, node->type, "carried", dim_bit(c->dim) | dim_bit(c->lane)));
    PUSH(arena, c->carry.nexts, advanced(c, node, 1));
    return LAST(c->carry.variables);
}

// The steps of the warm-up lie before the loop's own, where a load may have nothing to read.
static Node *make_safe(Rewriter *rewriter, Node *node) {
    const Dim *dim = rewriter->context;
    if (node->op != OP_LOAD || node->tensor->kind == TENSOR_OUT) return NULL;
    Nodes positions = rewrite_all(rewriter, ir_args(node));
    for (int axis = 0; axis < positions.count; axis++)
        if (positions.at[axis]->dims & dim_bit(dim) && positions.at[axis]->op != OP_BOUND)
            positions.at[axis] = ir_bound(rewriter->graph, BOUNDARY_SKIP, positions.at[axis],
                                          node->tensor->dims.at[axis]->size);
    return ir_load(rewriter->graph, node->tensor, positions.at);
}

// How many steps it takes until the node is right, if the variables start as anything.
static int steps_to_fill(const Carry *carry, NodeMap *known, const Node *node) {
    const int *found = map_get(known, node);
    if (found) return *found;
    int number = node->op == OP_VARIABLE ? nodes_find(carry->variables, node) : -1;
    int steps = number < 0 ? 0 : 1 + steps_to_fill(carry, known, carry->nexts.at[number]);
    for (int i = 0; i < node->count; i++) {
        int operand = steps_to_fill(carry, known, node->args[i]);
        steps = MAX(steps, operand);
    }
    map_put(known, node, NEW(known->arena, steps));
    return steps;
}

Carry carry_along(Graph *g, Stores stores, const Dim *dim, const Dim *lane, int most) {
    Carrier c = {g, dim, lane, .leads.arena = g->arena, .ages.arena = g->arena};
    Rewriter safe = rewriter_new(g, make_safe, (void *)dim), handing = rewriter_new(g, hand_on, &c);
    Nodes roots = rewrite_all(&safe, stores_roots(g, stores));
    find_leads(&c, ir_reach(g, roots));
    roots = rewrite_all(&handing, roots);
    for (int i = 0; i < c.carry.nexts.count && i <= most; i++) {
        Node *next = rewrite(&handing, c.carry.nexts.at[i]);
        c.carry.nexts.at[i] = next;
    }
    if (!c.carry.nexts.count || c.carry.nexts.count > most) return (Carry){.stores = stores};

    NodeMap known = {.arena = g->arena};
    EACH (root, roots) {
        int steps = steps_to_fill(&c.carry, &known, *root);
        c.carry.warm_up = MAX(c.carry.warm_up, steps);
    }
    c.carry.stores = stores_from(g, roots);
    return c.carry;
}

Nodes carry_roots(Graph *g, const Carry *carry) {
    return nodes_concat(g, carry->nexts, stores_roots(g, carry->stores));
}
