#include "lower/keep.h"

bool keep_pays(KeepCosts costs, int cost, long double uses) {
    return uses * cost > cost + costs.store + uses * costs.load;
}

typedef struct {
    Graph *graph;
    const Passes *passes;
    KeepCosts costs;
    Nodes held;
    NodeMap first_pass; // of each node: the one that first computes it
    NodeMap seen;       // by the current pass
    KeptValues kept;
} Keeper;

static bool is_worth_keeping(const Keeper *k, Node *node) {
    if (node->type == TYPE_BOOL || node->exact || node->op == OP_BOUND ||
        (node->op == OP_LOAD && node->tensor->kind == TENSOR_BUFFER))
        return false;
    if (k->held.count) {
        Nodes under = ir_reach(k->graph, NODES(node));
        int bytes = 0;
        EACH (load, k->held)
            if (nodes_find(under, *load) >= 0) bytes += type_size((*load)->type);
        if (!bytes || bytes > type_size(node->type)) return bytes > 0;
    }
    return keep_pays(k->costs, ir_cost(k->graph, NODES(node), loops_dims(k->passes->folded)), 2);
}

static void visit(Keeper *k, const Pass *pass, Node *node) {
    if (!(node->dims & loops_dims(k->passes->folded)) || map_get(&k->seen, node) ||
        nodes_find(k->held, node) >= 0 || node->op == OP_LOOP)
        return;
    map_put(&k->seen, node, node);
    const Pass *first = map_get(&k->first_pass, node);
    if (!first) map_put(&k->first_pass, node, pass);
    if (!first || !is_worth_keeping(k, node)) {
        for (int i = 0; i < node->count; i++) visit(k, pass, node->args[i]);
        return;
    }
    EACH (kept, k->kept)
        if (kept->value == node) return;
    PUSH(k->graph->arena, k->kept, (KeptValue){node, (int)(first - k->passes->passes.at)});
}

KeptValues keep_between_passes(Graph *g, const Passes *passes, KeepCosts costs, Nodes held) {
    Keeper k = {g, passes, costs, held, .first_pass.arena = g->arena};
    EACH (pass, passes->passes) {
        Nodes roots = pass_values(g, pass);
        k.seen = (NodeMap){.arena = g->arena};
        EACH (root, roots) visit(&k, pass, *root);
    }
    return k.kept;
}
