#include "ir/rewrite.h"

#include "ir/kernel.h"

typedef struct NodeMapEntry {
    const Node *node;
    const void *value;
} NodeMapEntry;

static NodeMapEntry *find_entry(const NodeMap *map, const Node *node) {
    uint32_t at = (uint32_t)node->id * 2654435761U >> 7;
    for (;; at++) {
        NodeMapEntry *entry = &map->entries[at & (uint32_t)(map->room - 1)];
        if (!entry->node || entry->node == node) return entry;
    }
}

void *map_get(const NodeMap *map, const Node *node) {
    return map->room ? (void *)find_entry(map, node)->value : NULL;
}

void map_put(NodeMap *map, const Node *node, const void *value) {
    if (4 * map->count >= 3 * map->room) {
        NodeMap old = *map;
        map->room = MAX(16, 2 * old.room);
        map->entries = NEW_ARRAY(map->arena, NodeMapEntry, map->room);
        for (int i = 0; i < old.room; i++)
            if (old.entries[i].node) *find_entry(map, old.entries[i].node) = old.entries[i];
    }
    NodeMapEntry *entry = find_entry(map, node);
    map->count += !entry->node;
    *entry = (NodeMapEntry){node, value};
}

NodeMap map_copy(const NodeMap *map) {
    NodeMap copy = *map;
    copy.entries = arena_copy(map->arena, map->entries, sizeof(NodeMapEntry) * (size_t)map->room);
    return copy;
}

void nodes_append(Graph *g, Nodes *list, Nodes more) {
    EACH (node, more) PUSH(g->arena, *list, *node);
}

Nodes nodes_concat(Graph *g, Nodes a, Nodes b) {
    Nodes both = {.room = a.count + b.count};
    both.at = NEW_ARRAY(g->arena, Node *, both.room);
    nodes_append(g, &both, a);
    nodes_append(g, &both, b);
    return both;
}

Nodes nodes_copy(Graph *g, Nodes nodes) {
    return nodes_concat(g, nodes, (Nodes){0});
}

int nodes_find(Nodes nodes, const Node *node) {
    for (int i = 0; i < nodes.count; i++)
        if (nodes.at[i] == node) return i;
    return -1;
}

DimSet nodes_dims(Nodes nodes) {
    DimSet dims = 0;
    EACH (node, nodes) dims |= (*node)->dims;
    return dims;
}

int nodes_bytes(Nodes nodes) {
    int bytes = 0;
    EACH (node, nodes) bytes += type_size((*node)->type);
    return bytes;
}

Nodes ir_args(const Node *node) {
    return (Nodes){.at = node->args, .count = node->count};
}

static void visit(NodeMap *seen, Nodes *order, Node *node, bool enters_stages) {
    if (map_get(seen, node)) return;
    map_put(seen, node, node);
    for (int i = 0; i < node->count; i++) visit(seen, order, node->args[i], enters_stages);
    if (enters_stages && node->op == OP_TAP) visit(seen, order, node->stage, true);
    PUSH(seen->arena, *order, node);
}

static Nodes reach(Graph *g, Nodes roots, bool enters_stages) {
    Arena scratch = {0};
    NodeMap seen = {.arena = &scratch};
    Nodes order = {0};
    EACH (root, roots) visit(&seen, &order, *root, enters_stages);
    order = nodes_copy(g, order);
    arena_free(&scratch);
    return order;
}

Nodes ir_reach(Graph *g, Nodes roots) {
    return reach(g, roots, false);
}

Nodes ir_reach_stages(Graph *g, Nodes roots) {
    return reach(g, roots, true);
}

static void add_invariants(Graph *g, NodeMap *seen, Nodes *found, Node *node, DimSet dims) {
    if (map_get(seen, node)) return;
    map_put(seen, node, node);
    if (!(node->dims & dims)) {
        PUSH(g->arena, *found, node);
        return;
    }
    if (node->op == OP_LOOP) dims |= dim_bit(node->dim) | dim_state_bit(node->dim);
    for (int i = 0; i < node->count; i++) add_invariants(g, seen, found, node->args[i], dims);
}

Nodes ir_invariants(Graph *g, Nodes roots, DimSet dims) {
    Arena scratch = {0};
    NodeMap seen = {.arena = &scratch};
    Nodes found = {0};
    EACH (root, roots) add_invariants(g, &seen, &found, *root, dims);
    arena_free(&scratch);
    return found;
}

static void add_conjuncts(Graph *g, NodeMap *seen, Nodes *terms, Node *node) {
    if (map_get(seen, node) || ir_is(node, true)) return;
    map_put(seen, node, node);
    if (node->op != OP_AND) {
        PUSH(g->arena, *terms, node);
        return;
    }
    add_conjuncts(g, seen, terms, node->args[0]);
    add_conjuncts(g, seen, terms, node->args[1]);
}

Nodes ir_conjuncts(Graph *g, Node *condition) {
    Arena scratch = {0};
    Nodes terms = {0};
    add_conjuncts(g, &(NodeMap){.arena = &scratch}, &terms, condition);
    arena_free(&scratch);
    return terms;
}

int ir_cost(Graph *g, Nodes roots, DimSet dims) {
    int cost = 0;
    Nodes all = ir_reach(g, roots);
    EACH (node, all)
        if ((*node)->dims & dims && !(*node)->exact) cost += op_info((*node)->op)->cost;
    return cost;
}

int ir_count(Graph *g, Nodes roots, Op op) {
    int count = 0;
    Nodes all = ir_reach(g, roots);
    EACH (node, all) count += (*node)->op == op;
    return count;
}

int ir_size(Graph *g, Nodes roots) {
    int size = 0;
    Nodes all = ir_reach(g, roots);
    EACH (node, all) size += (*node)->count > 0;
    return size;
}

int ir_count_values(Graph *g, Nodes roots) {
    int count = 0;
    Nodes all = ir_reach(g, roots);
    EACH (node, all) count += op_is_arithmetic((*node)->op) && (*node)->reads;
    return MAX(1, count);
}

Rewriter rewriter_new(Graph *g, Rule *rule, void *context) {
    return (Rewriter){.graph = g, .rule = rule, .context = context, .done.arena = g->arena};
}

Node *rewrite_args(Rewriter *rewriter, Node *node) {
    Node *few[4], **args = node->count <= COUNT_OF(few)
                               ? few
                               : NEW_ARRAY(rewriter->graph->arena, Node *, node->count);
    bool changed = false;
    for (int i = 0; i < node->count; i++) {
        args[i] = rewrite(rewriter, node->args[i]);
        changed |= args[i] != node->args[i];
    }
    bool enters = node->op == OP_TAP && rewriter->enters_stages;
    if (changed) node = ir_rebuild(rewriter->graph, node, args);
    if (!enters) return node;
    return ir_retarget(rewriter->graph, node, rewrite(rewriter, node->stage));
}

Node *rewrite(Rewriter *rewriter, Node *node) {
    Node *result = map_get(&rewriter->done, node);
    if (result) return result;
    if (rewriter->rule) result = rewriter->rule(rewriter, node);
    if (!result) result = rewrite_args(rewriter, node);
    if (!result->label && result->count) result->label = node->label;
    map_put(&rewriter->done, node, result);
    return result;
}

Nodes rewrite_all(Rewriter *rewriter, Nodes nodes) {
    Nodes results = {0};
    EACH (node, nodes) PUSH(rewriter->graph->arena, results, rewrite(rewriter, *node));
    return results;
}

Nodes ir_rewrite(Graph *g, Nodes roots, Rule *rule, void *context) {
    Arena scratch = {0};
    roots = rewrite_all(&(Rewriter){g, rule, context, {.arena = &scratch}, true}, roots);
    arena_free(&scratch);
    return roots;
}

// With only indices to replace, a node that does not vary on them is finished.
static Node *keep_if_unaffected(Rewriter *rewriter, Node *node) {
    return node->dims & *(const DimSet *)rewriter->context ? NULL : node;
}

Nodes ir_substitute(Graph *g, Nodes roots, Nodes from, Nodes to) {
    Arena scratch = {0};
    DimSet replaced = nodes_dims(from);
    Rewriter rewriter = {g, keep_if_unaffected, &replaced, .done.arena = &scratch};
    for (int i = 0; i < from.count; i++) {
        map_put(&rewriter.done, from.at[i], to.at[i]);
        if (from.at[i]->op != OP_INDEX) rewriter.rule = NULL;
    }
    Nodes results = rewrite_all(&rewriter, roots);
    arena_free(&scratch);
    return results;
}

Node *ir_replace(Graph *g, Node *root, Node *from, Node *to) {
    return ir_substitute(g, NODES(root), NODES(from), NODES(to)).at[0];
}

DimSet nodes_loop_dims(Nodes nodes) {
    DimSet dims = 0;
    EACH (node, nodes)
        if ((*node)->op == OP_LOOP) dims |= dim_bit((*node)->dim);
    return dims;
}

Nodes ir_loads_outside_loops(Graph *g, Nodes roots) {
    Nodes all = ir_reach(g, roots), loads = {0};
    DimSet counters = nodes_loop_dims(all);
    EACH (node, all)
        if ((*node)->op == OP_LOAD && !((*node)->dims & counters)) PUSH(g->arena, loads, *node);
    return loads;
}
