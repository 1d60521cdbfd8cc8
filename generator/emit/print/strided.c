// The taps of a strided window lie between one another, so a group of them can share whole vectors
// of memory, from which each picks its lanes.
#include "emit/print/expr.h"

int strided_place(Scope *scope, const Node *load, int64_t stride, bool is_guarded) {
    Graph *g = scope->printer->graph;
    if (stride == 1) return -1;
    HelperKey pick = {text_format(g->arena, "pick%d", (int)stride), load->type,
                      .lanes = scope->lanes.width};
    if (!helper_exists(scope->printer->helpers, pick) ||
        !scope_varies(scope, load->args[load->count - 1]) ||
        !ir_is(tensor_stride(g, load->tensor, load->count - 1), 1) ||
        !load_always_exists(scope, load))
        return -1;
    int before = 0;
    while (map_get(&scope->uses, load_neighbour(g, load, -before - 1))) before++;
    int place = before % (int)stride;
    for (int after = 1; !is_guarded && place + after < stride; after++)
        if (!map_get(&scope->uses, load_neighbour(g, load, after))) return -1;
    return place;
}

// The loads that an operation is made of, if nothing else uses its parts.
static bool find_loads(Scope *scope, Node *node, Nodes *loads) {
    if (node->op == OP_LOAD) {
        PUSH(scope->lines.arena, *loads, node);
        return true;
    }
    if (node->op != OP_ADD && node->op != OP_MAX && node->op != OP_MIN) return false;
    return is_used_once(scope, node->args[0]) && is_used_once(scope, node->args[1]) &&
           find_loads(scope, node->args[1], loads) && find_loads(scope, node->args[0], loads);
}

// The same operation on the elements so far along.
static Node *moved(Graph *g, Node *node, int distance) {
    if (node->op == OP_LOAD) return load_neighbour(g, node, distance);
    return ir_rebuild(
        g, node, (Node *[]){moved(g, node->args[0], distance), moved(g, node->args[1], distance)});
}

Expr strided_pick(Scope *scope, Node *node, int place, Strings vectors) {
    Graph *g = scope->printer->graph;
    EACH (vector, vectors) {
        const char *name = print_name(scope->printer, "run");
        scope_line(scope, "const %s %s = %s;", lanes_helper(scope, "type", node->type), name,
                   *vector);
        *vector = name;
    }
    const char *helper =
        lanes_helper(scope, text_format(g->arena, "pick%d", vectors.count), node->type);
    for (int i = 0; i < vectors.count; i++)
        scope_bind_vector(
            scope, moved(g, node, i - place),
            text_format(g->arena, "%s(%s, %d)", helper, text_join(g->arena, vectors, ", "), i));
    return (Expr){map_get(&scope->vectors, node), BINDS_TIGHTLY};
}

// From lane to lane, if that is short and no boundary is in the way; else 1.
static int stride_of(Scope *scope, const Node *load) {
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op == OP_BOUND && scope_varies(scope, load->args[axis])) return 1;
    const Node *stride = lane_stride(scope, load);
    return stride_is_short(stride) ? (int)stride->value.i : 1;
}

// The whole vector that begins `skipped` elements past the first of a group.
static const char *run_of(Scope *scope, const Node *first, int stride, int skipped) {
    Graph *g = scope->printer->graph;
    if (!scope->lanes.count)
        return text_format(g->arena, "%s(%s)", lanes_helper(scope, "load", first->type),
                           print_address(scope, load_neighbour(g, first, skipped)));
    return text_format(g->arena, "%s(%s, %d, %s * %d)",
                       lanes_helper(scope, "load_inside", first->type), print_address(scope, first),
                       skipped, scope->lanes.count, stride);
}

Expr strided_operation(Scope *scope, Node *node) {
    Graph *g = scope->printer->graph;
    Nodes loads = {0};
    if (!find_loads(scope, node, &loads)) return (Expr){0};
    int stride = stride_of(scope, loads.at[0]);
    int place = strided_place(scope, loads.at[0], stride, false);
    EACH (load, loads)
        if (place < 0 || stride_of(scope, *load) != stride ||
            strided_place(scope, *load, stride, false) != place)
            return (Expr){0};
    Strings runs = {0};
    for (int i = 0; i < stride; i++) {
        Nodes vectors = {0};
        EACH (load, loads) {
            PUSH(g->arena, vectors, ir_variable(g, node->type, NULL, (*load)->dims));
            scope_bind_vector(
                scope, LAST(vectors),
                run_of(scope, load_neighbour(g, *load, -place), stride, i * scope->lanes.width));
        }
        PUSH(g->arena, runs,
             print_vector(scope, ir_substitute(g, NODES(node), loads, vectors).at[0]));
    }
    return strided_pick(scope, node, place, runs);
}
