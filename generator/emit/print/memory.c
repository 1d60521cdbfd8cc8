// Loads and stores. No lane ever touches memory outside its tensor, in use or not.
#include "emit/interface.h"
#include "emit/print/expr.h"
#include "ir/linear.h"

#include <stdlib.h>

const char *print_pointer(Printer *printer, const Tensor *tensor) {
    Arena *arena = printer->graph->arena;
    if (tensor->kind == TENSOR_BUFFER && !tensor->is_temporary) return made_name(arena, tensor);
    if (tensor->kind == TENSOR_TABLE)
        return text_format(arena, "fc_%s_table_%s", printer->unit, tensor->name);
    return text_format(arena, "%s%s", printer->prefix ? printer->prefix : "a.",
                       member_name(arena, tensor));
}

static bool has_elements(const Scope *scope, Node *size) {
    return scope->printer->ranges && range_of(scope->printer->ranges, size).low >= 1;
}

// Any value will do for a position outside. Vector code reads row 0 then, which takes no branch.
static bool is_redirected(const Scope *scope, const Node *bound) {
    return scope->lanes.dim && !scope_varies(scope, bound) && has_elements(scope, bound->args[1]);
}

// Whether the element exists, as far as the positions that are the same in all lanes go.
static Node *exists(Scope *scope, const Node *load) {
    Graph *g = scope->printer->graph;
    Node *all = ir_bool(g, true);
    for (int axis = 0; axis < load->count; axis++) {
        Node *position = load->args[axis];
        if (position->op != OP_BOUND || is_redirected(scope, position)) continue;
        Node *size = position->args[1];
        if (!boundary_maps(position->mode) && !scope_varies(scope, position))
            all = ir_and(g, all, ir_inside(g, position->args[0], size));
        else if (!has_elements(scope, size))
            all = ir_and(g, all, ix_at_least(g, size, 1));
    }
    return all;
}

bool load_always_exists(Scope *scope, const Node *load) {
    return ir_is(exists(scope, load), true);
}

static Nodes positions_of(Scope *scope, const Node *load) {
    Graph *g = scope->printer->graph;
    Nodes positions = nodes_copy(g, ir_args(load));
    EACH (position, positions) {
        const Node *bound = *position;
        if (bound->op != OP_BOUND || boundary_maps(bound->mode)) continue;
        *position = bound->args[0];
        if (is_redirected(scope, bound))
            *position = ir_select(g, ir_inside(g, *position, bound->args[1]), *position, ix(g, 0));
    }
    return positions;
}

// Neighbouring taps share one offset, and differ from it by what no loop changes.
static Node *offset_of(Scope *scope, const Node *load, int but_axis) {
    enum { SHALLOW = 2, NEAR = 1 << 16 };
    Graph *g = scope->printer->graph;
    Nodes positions = positions_of(scope, load);
    if (but_axis >= 0) positions.at[but_axis] = ix(g, 0);
    int64_t taps[MAX_RANK] = {0};
    for (int axis = 0; axis < load->count; axis++) {
        Node *rest = ix_split(g, positions.at[axis], &taps[axis]);
        if (taps[axis] > -NEAR && taps[axis] < NEAR)
            positions.at[axis] = rest;
        else
            taps[axis] = 0;
    }
    Node *offset = tensor_offset(g, load->tensor, positions.at);
    if (offset->depth > SHALLOW && load_always_exists(scope, load))
        print_named(scope, offset, "at");
    for (int axis = 0; axis < load->count; axis++) {
        Node *distance = ix_times(g, tensor_stride(g, load->tensor, axis), llabs(taps[axis]));
        offset = (taps[axis] < 0 ? ix_sub : ix_add)(g, offset, distance);
    }
    return offset;
}

const char *print_offset(Scope *scope, const Node *load, Node *beyond) {
    return print_bare(scope, ix_add(scope->printer->graph, offset_of(scope, load, -1), beyond));
}

static const char *element(Scope *scope, const Node *load, int but_axis) {
    const char *offset = print_bare(scope, offset_of(scope, load, but_axis));
    return text_format(scope->lines.arena, "%s[%s]", print_pointer(scope->printer, load->tensor),
                       offset);
}

const char *print_address(Scope *scope, const Node *load) {
    return text_concat(scope->lines.arena, "&", element(scope, load, -1));
}

Node *lane_stride(Scope *scope, const Node *load) {
    if (load->dims & scope->lanes.varying & ~dim_bit(scope->lanes.dim)) return NULL;
    return linear_stride(scope->printer->graph, load, scope->lanes.dim);
}

bool stride_is_short(const Node *stride) {
    return stride && ir_is_const(stride) && stride->value.i >= 1 &&
           stride->value.i <= MAX_LANE_STRIDE;
}

static Expr if_it_exists(Scope *scope, const Node *load, Expr value, const char *zero) {
    Node *condition = exists(scope, load);
    if (ir_is(condition, true)) return value;
    return expr_format(scope, BINDS_LOOSELY, "%s ? %s : %s", print_scalar(scope, condition),
                       value.text, zero);
}

Expr scalar_load(Scope *scope, Node *load) {
    const char *zero = load->type == TYPE_I64 ? "(int64_t)0" : "0";
    return if_it_exists(scope, load, (Expr){element(scope, load, -1), BINDS_TIGHTLY}, zero);
}

static const char *lane_count(Scope *scope) {
    return scope->lanes.count ? scope->lanes.count
                              : text_format(scope->lines.arena, "%d", scope->lanes.width);
}

static Expr edge_load(Scope *scope, Node *load, int axis, int64_t stride) {
    Graph *g = scope->printer->graph;
    Node *bound = load->args[axis];
    int place = axis == load->count - 1 ? strided_place(scope, load, stride, true) : -1;
    const char *mode = boundary_maps(bound->mode) ? boundary_name(bound->mode) : "inside";
    const char *helper = lanes_helper(scope, text_format(g->arena, "load_%s", mode), load->type);
    const char *row = element(scope, load, axis), *size = print_bare(scope, bound->args[1]);
    Strings loads = {0};
    for (int64_t i = 0; i < stride; i++) {
        int64_t skipped = i * scope->lanes.width;
        const char *start = print_bare(scope, ix_plus(g, bound->args[0], skipped - MAX(place, 0))),
                   *mapping = "";
        if (boundary_maps(bound->mode)) {
            Node *lanes = scope_variable(scope, TYPE_I64, lane_count(scope));
            const char *wanted =
                print_bare(scope, ix_plus(g, ix_times(g, lanes, stride), -skipped));
            mapping = text_format(g->arena, ", %s, %s", print_bare(scope, bound->args[2]), wanted);
        }
        PUSH(g->arena, loads,
             text_format(g->arena, "%s(&%s, %s, %s%s)", helper, row, start, size, mapping));
    }
    if (stride == 1) return (Expr){loads.at[0], BINDS_TIGHTLY};
    if (place >= 0) return strided_pick(scope, load, place, loads);
    return expr_format(
        scope, BINDS_TIGHTLY, "%s(%s)",
        lanes_helper(scope, text_format(g->arena, "every%d", (int)stride), load->type),
        text_join(g->arena, loads, ", "));
}

static Expr even_load(Scope *scope, Node *load, Node *stride) {
    const char *first = element(scope, load, -1), *count = lane_count(scope);
    if (ir_is(stride, 1) && (!scope->lanes.count || load->tensor->is_padded))
        return expr_format(scope, BINDS_TIGHTLY, "%s(&%s)", lanes_helper(scope, "load", load->type),
                           first);
    if (!stride_is_short(stride))
        return expr_format(
            scope, BINDS_TIGHTLY, "%s(&%s, %s, %s)",
            lanes_helper(scope,
                         stride->op == OP_STRIDE || ir_is(stride, -1) ? "load_strided" : "gather",
                         load->type),
            first, print_bare(scope, stride), count);
    const char *name = ir_is(stride, 1)
                           ? "load_first"
                           : text_format(scope->lines.arena, "load_every%d", (int)stride->value.i);
    return expr_format(scope, BINDS_TIGHTLY, "%s(&%s, %s)", lanes_helper(scope, name, load->type),
                       first, count);
}

// In a chain of indexed reads, the lanes of each would work out every position before it again.
static Expr gather_by_lane(Scope *scope, Node *load) {
    enum { CHAINED = 16 };
    for (int axis = 0; axis < load->count; axis++) {
        const Node *position = load->args[axis];
        if (position->op == OP_BOUND && position->reads && position->depth > CHAINED)
            print_hoist(scope, NODES(position->args[0]), 0);
    }
    return lane_by_lane(scope, load);
}

Expr vector_load(Scope *scope, Node *load) {
    Graph *g = scope->printer->graph;
    Expr member = interleaved_load(scope, load, load->type);
    if (!member.text) member = strided_operation(scope, load);
    if (member.text) return member;
    int moving = 0, edge = -1;
    for (int axis = 0; axis < load->count; axis++) {
        if (!scope_varies(scope, load->args[axis])) continue;
        moving++;
        if (load->args[axis]->op == OP_BOUND) edge = axis;
    }
    Node *stride = lane_stride(scope, load);
    bool is_row = edge >= 0 && moving == 1 && stride_is_short(stride) &&
                  ir_is(tensor_stride(g, load->tensor, edge), 1);
    if (!stride || (edge >= 0 && !is_row)) return gather_by_lane(scope, load);
    Expr value =
        is_row ? edge_load(scope, load, edge, stride->value.i) : even_load(scope, load, stride);
    return if_it_exists(scope, load, value,
                        text_format(g->arena, "(%s){0}", lanes_helper(scope, "type", load->type)));
}

Expr print_gather(Scope *scope, Node *gather, bool as_vector) {
    Graph *g = scope->printer->graph;
    const Node *start =
        &(Node){.tensor = gather->tensor, .count = gather->count - 1, .args = gather->args};
    HelperKey key = {as_vector && gather->slot == GATHER_OF_RUNS ? "load_or_gather" : "gather_at",
                     gather->type, as_vector ? scope->lanes.width : 0, true,
                     tensor_element(gather->tensor)};
    const char *offsets =
        (as_vector ? vector_of : scalar_of)(scope, gather->args[gather->count - 1]).text;
    Expr value =
        expr_format(scope, BINDS_TIGHTLY, "%s(%s, %s)", helper_get(scope->printer->helpers, key),
                    print_address(scope, start), offsets);
    const char *zero =
        as_vector ? text_format(g->arena, "(%s){0}", lanes_helper(scope, "type", gather->type))
                  : "0";
    return if_it_exists(scope, start, value, zero);
}

static const char *vector_store(Scope *scope, Node *place, const char *value, Node *lanes_written) {
    Arena *arena = scope->lines.arena;
    Node *stride = linear_stride(scope->printer->graph, place, scope->lanes.dim);
    const char *first = element(scope, place, -1),
               *count = place->tensor->is_padded ? NULL : scope->lanes.count;
    if (ir_is(lanes_written, true) && ir_is(stride, 1)) {
        const char *streams = place->tensor->kind == TENSOR_OUT ? scope->lanes.streams : NULL;
        const char *name =
            text_format(arena, "%s%s", streams ? "stream" : "store", count ? "_first" : "");
        Text call = {.arena = arena};
        text_addf(&call, "%s(&%s, %s", lanes_helper(scope, name, place->type), first, value);
        if (count) text_addf(&call, ", %s", count);
        if (streams) text_addf(&call, ", %s", streams);
        return text_format(arena, "%s)", call.bytes);
    }
    const char *step = print_bare(scope, stride);
    if (ir_is(lanes_written, true))
        return text_format(arena, "%s(&%s, %s, %s, %s)",
                           lanes_helper(scope, "scatter", place->type), first, step, value,
                           lane_count(scope));
    return text_format(arena, "%s(&%s, %s, %s, %s, %s)",
                       lanes_helper(scope, "scatter_where", place->type), first, step, value,
                       lane_count(scope), print_vector(scope, lanes_written));
}

void print_store(Scope *scope, const Store *store, const char *value) {
    Graph *g = scope->printer->graph;
    Node *when[2] = {ir_bool(g, true), ir_bool(g, true)}; // the same in all lanes, and not
    Nodes terms = ir_conjuncts(g, store->when);
    EACH (term, terms)
        when[scope_varies(scope, *term)] = ir_and(g, when[scope_varies(scope, *term)], *term);
    const char *action = scope->lanes.dim ? vector_store(scope, store->place, value, when[1])
                                          : text_format(g->arena, "%s = %s",
                                                        element(scope, store->place, -1), value);
    if (ir_is(when[0], true))
        scope_line(scope, "%s;", action);
    else
        scope_line(scope, "if (%s) %s;", print_bare(scope, when[0]), action);
}
