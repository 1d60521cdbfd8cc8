#include "lower/carry.h"

#include "ir/linear.h"

enum { ANY_TIME = 1 << 20 }; // the age of what reads nothing that moves

typedef struct {
    Graph *graph;
    const Dim *dim;
    DimSet lanes;
    CarryMethod method;
    Rewriter next;   // gives a node as it is at the next step
    NodeMap present; // the nodes of a step
    NodeMap streams; // of a load that moves evenly: its StreamLoad
    NodeMap leads;   // of a stream: the furthest step at which it is read, an int64_t
    NodeMap ages;    // of a node: how many steps ago all that it reads had been read, an int
    Carry carry;
} Carrier;

// Loads that read the same memory at different steps are one stream. This is one of them.
typedef struct {
    Node *stream; // null if the load does not move evenly
    int64_t step;
} StreamLoad;

static Node *advanced(const Carrier *c, Node *node, int64_t steps) {
    Node *index = ir_index(c->graph, c->dim);
    return ir_replace(c->graph, node, index, ix_plus(c->graph, index, steps));
}

static StreamLoad stream_of(const Carrier *c, Node *load) {
    StreamLoad read = {0};
    for (int axis = 0; axis < load->count; axis++) {
        Node *position = load->args[axis];
        if (!(position->dims & dim_bit(c->dim))) continue;
        if (position->op == OP_BOUND) position = position->args[0];
        Node *slope = linear_slope(c->graph, position, c->dim);
        if (read.stream || position->dims != dim_bit(c->dim) || !slope || !ir_is_const(slope) ||
            slope->value.i < 1)
            return (StreamLoad){0};
        int64_t offset = 0;
        ix_split(c->graph, position, &offset);
        read.step = offset / slope->value.i - (offset % slope->value.i < 0);
        read.stream = advanced(c, load, -read.step);
    }
    return read;
}

static void find_leads(Carrier *c, Nodes all) {
    EACH (node, all) {
        StreamLoad read = (*node)->op == OP_LOAD ? stream_of(c, *node) : (StreamLoad){0};
        if (!read.stream) continue;
        map_put(&c->streams, *node, NEW(c->streams.arena, read));
        const int64_t *lead = map_get(&c->leads, read.stream);
        if (!lead || *lead < read.step)
            map_put(&c->leads, read.stream, NEW(c->leads.arena, read.step));
    }
}

static int age_of(Carrier *c, Node *node) {
    if (!(node->dims & dim_bit(c->dim)) || (node->op == OP_INSIDE && !node->reads)) return ANY_TIME;
    const int *known = map_get(&c->ages, node);
    if (known) return *known;
    int age = node->count ? ANY_TIME : 0;
    if (node->op == OP_LOAD) {
        const StreamLoad *known_read = map_get(&c->streams, node);
        StreamLoad read = known_read ? *known_read : stream_of(c, node);
        const int64_t *lead = read.stream ? map_get(&c->leads, read.stream) : NULL;
        age = lead ? (int)MIN(*lead - read.step, ANY_TIME - 1) : 0;
    }
    for (int i = 0; node->op != OP_LOAD && i < node->count; i++) {
        int operand = age_of(c, node->args[i]);
        age = MIN(age, operand);
    }
    map_put(&c->ages, node, NEW(c->ages.arena, age));
    return age;
}

// Whether the step before can give the node's value.
static bool is_ready(Carrier *c, Node *node) {
    if (node->type == TYPE_BOOL || type_is_minifloat(node->type)) return false;
    if (c->method == CARRY_PARTIALS) return age_of(c, node) > 0;
    return map_get(&c->present, rewrite(&c->next, node));
}

// The variables' next values are rewritten later, so that a long chain does not recurse.
static Node *hand_on(Rewriter *rewriter, Node *node) {
    Carrier *c = rewriter->context;
    if (!node->reads || age_of(c, node) == ANY_TIME) return node;
    if (!is_ready(c, node)) return node->op == OP_LOAD ? node : NULL;
    Arena *arena = c->graph->arena;
    PUSH(arena, c->carry.variables,
         ir_variable(c->graph, node->type, ir_label(node), dim_bit(c->dim) | c->lanes));
    PUSH(arena, c->carry.firsts, node);
    PUSH(arena, c->carry.nexts, rewrite(&c->next, node));
    return LAST(c->carry.variables);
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

Carry carry_along(Graph *g, Stores stores, const Dim *dim, DimSet lanes, CarryMethod method,
                  int most) {
    Arena scratch = {0};
    NodeMap empty = {.arena = &scratch};
    Carrier c = {g,
                 dim,
                 lanes,
                 method,
                 {g, .done = empty},
                 .present = empty,
                 .streams = empty,
                 .leads = empty,
                 .ages = empty};
    Rewriter handing = {g, hand_on, &c, .done = empty};
    Nodes roots = stores_roots(g, stores), all = ir_reach(g, roots);
    map_put(&c.next.done, ir_index(g, dim), ix_plus(g, ir_index(g, dim), 1));
    EACH (node, all) map_put(&c.present, *node, *node);
    find_leads(&c, all);
    roots = rewrite_all(&handing, roots);
    for (int i = 0; i < c.carry.nexts.count && i <= most; i++) {
        Node *next = rewrite(&handing, c.carry.nexts.at[i]);
        c.carry.nexts.at[i] = next;
    }
    bool fits = c.carry.nexts.count <= most;
    NodeMap known = empty;
    for (int i = 0; fits && i < roots.count; i++) {
        int steps = steps_to_fill(&c.carry, &known, roots.at[i]);
        c.carry.warm_up = MAX(c.carry.warm_up, steps);
    }
    c.carry.stores = stores_from(g, roots);
    arena_free(&scratch);
    return fits ? c.carry : (Carry){.stores = stores};
}

Nodes carry_roots(Graph *g, const Carry *carry) {
    return nodes_concat(g, carry->nexts, stores_roots(g, carry->stores));
}
