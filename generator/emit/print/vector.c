// Vector operations: GNU C's operators for plain arithmetic, the arch's helpers for the rest, and
// a loop over the lanes for whatever has neither.
#include "emit/interface.h"
#include "emit/print/expr.h"
#include "ir/linear.h"

static Expr call_helper(Scope *scope, const char *name, Type type, Nodes args) {
    return expr_call(scope, lanes_helper(scope, name, type), args, true);
}

Expr lane_by_lane(Scope *scope, Node *node) {
    Graph *g = scope->printer->graph;
    const char *index = index_name(g->arena, scope->lanes.dim);
    Scope *body = scope_new(scope->printer, scope);
    body->lanes = (Lanes){0};
    body->lane_of = &scope->lanes;
    scope_bind(body, ir_index(g, scope->lanes.dim), text_format(g->arena, "(%s + lane)", index));
    print_expect(body, NODES(node));

    Holes *holes = holes_new(g->arena, NULL);
    const char *name = print_name(scope->printer, ir_label(node));
    holes_declare(holes, "load");
    holes_set(holes, "name", name);
    holes_set(holes, "V", lanes_helper(scope, "type", node->type));
    holes_number(holes, "count", scope->lanes.width);
    if (scope->lanes.count) holes_set(holes, "count", scope->lanes.count);
    if (type_is_integer(node->type) && node->op != OP_LOAD) {
        holes_set(holes, "T", type_c_name(node->type));
        holes_number(holes, "N", scope->lanes.width);
        holes_set(holes, "load", lanes_helper(scope, "load", node->type));
    }
    holes_set(holes, "value", scalar_operation(body, node).text);
    holes_set(holes, "lines", scope_take(body));
    text_add(&scope->lines, template_render("scalar.c.in", "lane_by_lane", holes));
    scope_bind_vector(scope, node, name);
    return (Expr){name, BINDS_TIGHTLY};
}

static Expr on_each_lane(Scope *scope, Node *node) {
    // As vectors, so that only this operation is repeated.
    print_hoist(scope, ir_args(node), 0);
    return lane_by_lane(scope, node);
}

static Expr reinterpret(Scope *scope, Type type, Expr value) {
    return expr_format(scope, BINDS_UNARY, "(%s)%s", lanes_helper(scope, "type", type),
                       expr_at(scope, value, BINDS_UNARY));
}

static Node *lane_slope(Scope *scope, Node *node) {
    if (node->dims & scope->lanes.varying & ~dim_bit(scope->lanes.dim)) return NULL;
    return linear_slope(scope->printer->graph, node, scope->lanes.dim);
}

// A position, from its value in the first lane.
static Expr ramp(Scope *scope, Type type, Node *position, Node *slope) {
    return expr_call(scope, lanes_helper(scope, "ramp", type), NODES(position, slope), false);
}

static Expr inside(Scope *scope, Node *node) {
    Graph *g = scope->printer->graph;
    Node *position = node->args[0], *size = node->args[1], *slope = lane_slope(scope, position);
    if (slope && !scope_varies(scope, size) && range_of(scope->printer->ranges, slope).low >= 1)
        return expr_call(scope, lanes_helper(scope, "inside", TYPE_BOOL),
                         NODES(position, slope, size), false);
    return vector_of(
        scope, ir_binary(g, OP_LT, ir_cast(g, TYPE_U64, position), ir_cast(g, TYPE_U64, size)));
}

// The shuffle that picks a narrow integer out of a structure can widen it too. The text may be
// null.
static Expr widened_member(Scope *scope, Node *load, Type to) {
    Type wide = type_is_float(to) ? TYPE_I32 : to;
    bool widens = type_is_integer(load->type) && type_size(load->type) < type_size(wide);
    Expr value = widens ? interleaved_load(scope, load, wide) : (Expr){0};
    if (!value.text || wide == to) return value;
    HelperKey key = {"cast", to, scope->lanes.width, true, wide};
    return expr_format(scope, BINDS_TIGHTLY, "%s(%s)", helper_get(scope->printer->helpers, key),
                       value.text);
}

static Expr conversion(Scope *scope, Node *node) {
    Graph *g = scope->printer->graph;
    Node *value = node->args[0];
    Type from = value->type, to = node->type;
    if (from == TYPE_BOOL)
        return call_helper(scope, "select", to,
                           NODES(value, ir_number(g, to, 1), ir_number(g, to, 0)));
    bool of_integers = type_is_integer(from) && type_is_integer(to);
    Node *slope = of_integers ? lane_slope(scope, value) : NULL;
    if (slope) return ramp(scope, to, value, slope);
    if (node->op == OP_BITCAST || (of_integers && type_size(from) == type_size(to)))
        return reinterpret(scope, to, vector_of(scope, value));
    Expr widened = widened_member(scope, value, to);
    if (widened.text) return widened;
    HelperKey key = {"cast", to, scope->lanes.width, true, from};
    return expr_call(scope, helper_get(scope->printer->helpers, key), NODES(value), true);
}

static Expr selection(Scope *scope, Node *node) {
    if (scope_varies(scope, node->args[0]) || scope->lanes.blends)
        return call_helper(scope, "select", node->type, ir_args(node));
    const char *condition = expr_at(scope, scalar_of(scope, node->args[0]), BINDS_COMPARE);
    const char *yes = expr_at(scope, vector_of(scope, node->args[1]), BINDS_COMPARE);
    return expr_format(scope, BINDS_LOOSELY, "%s ? %s : %s", condition, yes,
                       expr_at(scope, vector_of(scope, node->args[2]), BINDS_COMPARE));
}

// C spreads a floating scalar over the other operand's lanes by itself.
static Expr operand(Scope *scope, Node *node) {
    return type_is_float(node->type) && !scope_varies(scope, node) ? scalar_of(scope, node)
                                                                   : vector_of(scope, node);
}

static Expr operand_in(Scope *scope, Node *node, Type in) {
    return in == node->type ? operand(scope, node) : reinterpret(scope, in, operand(scope, node));
}

static Expr plain(Scope *scope, Node *node, Type in) {
    Expr expr = operand_in(scope, node->args[0], in);
    if (node->count == 2)
        expr = expr_infix(scope, expr, node->op, operand_in(scope, node->args[1], in));
    else
        expr = expr_format(scope, BINDS_UNARY, "%s%s", op_info(node->op)->symbol,
                           expr_at(scope, expr, BINDS_TIGHTLY));
    return in == node->type ? expr : reinterpret(scope, node->type, expr);
}

static Expr multiply_add(Scope *scope, Node *node) {
    if (helpers_arch(scope->printer->helpers)->has_fma)
        return call_helper(scope, "muladd", node->type, ir_args(node));
    Expr a = vector_of(scope, node->args[0]);
    Expr product = expr_infix(scope, a, OP_MUL, operand(scope, node->args[1]));
    return expr_infix(scope, product, OP_ADD, operand(scope, node->args[2]));
}

static Expr arithmetic(Scope *scope, Node *node) {
    Type type = node->type;
    Expr picked = strided_operation(scope, node);
    if (picked.text) return picked;
    Node *last = node->args[node->count - 1];
    bool by_constant = ir_is_const(last) && last->value.i > 0;
    switch (node->op) {
    case OP_NEG:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        // Lanes that are not in use hold anything, so no range says that they cannot overflow.
        return plain(scope, node,
                     type_is_float(type) ? type : type_integer(type_size(type), false));
    case OP_NOT:
    case OP_AND:
    case OP_OR:
    case OP_XOR: return plain(scope, node, type);
    case OP_DIV:
    case OP_MOD:
        if (type_is_float(type) || by_constant) return plain(scope, node, type);
        break;
    case OP_MULADD: return multiply_add(scope, node);
    default: break;
    }
    HelperKey key = {
        .name = op_info(node->op)->name, .type = last->type, .lanes = scope->lanes.width};
    if (!helper_exists(scope->printer->helpers, key)) return on_each_lane(scope, node);

    if (node->op == OP_EXP && node->slot >= EXP_OF_NO_POSITIVE &&
        type_size(type) * key.lanes <= helpers_arch(scope->printer->helpers)->vector_bytes)
        key.name = "exp_of_no_positive";
    return call_helper(scope, key.name, key.type, ir_args(node));
}

Expr vector_operation(Scope *scope, Node *node) {
    Node *slope = lane_slope(scope, node);
    if (slope) return ramp(scope, node->type, node, slope);
    switch (node->op) {
    case OP_LOAD: return vector_load(scope, node);
    case OP_GATHER: return print_gather(scope, node, true);
    case OP_INSIDE: return inside(scope, node);
    case OP_CAST:
    case OP_BITCAST: return conversion(scope, node);
    case OP_SELECT: return selection(scope, node);
    default:
        return op_is_arithmetic(node->op) ? arithmetic(scope, node) : lane_by_lane(scope, node);
    }
}
