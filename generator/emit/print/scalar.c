// Scalar operations, as C that is also CUDA and HIP, and that has no undefined behaviour.
#include "emit/interface.h"
#include "emit/print/expr.h"
#include "lower/lower.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *print_type(Type type) {
    return type == TYPE_BOOL ? "int" : type_c_name(type);
}

// The fewest digits that read back as the same value.
static const char *print_float(Arena *arena, double value, bool single) {
    if (isnan(value)) return single ? "NAN" : "(double)NAN";
    if (isinf(value))
        return text_format(arena, "%s%sINFINITY", value < 0 ? "-" : "", single ? "" : "(double)");
    char text[32];
    bool is_large = fabs(value) >= 1e9, is_whole = !is_large && value == rint(value);
    if (is_whole) snprintf(text, sizeof text, "%.1f", value);
    // A fraction needs at least the digits before its point.
    for (int digits = is_large ? 1 : 1 + (int)log10(fmax(fabs(value), 1)); !is_whole; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (single ? strtof(text, NULL) == value : strtod(text, NULL) == value) break;
    }
    return text_format(arena, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0", single ? "f" : "");
}

const char *print_constant(Printer *printer, Type type, Value value) {
    Arena *arena = printer->graph->arena;
    if (type_is_minifloat(type))
        return text_format(arena, "0x%0*" PRIX64, 2 * type_size(type), value_to_bits(value, type));
    if (type_is_float(type)) return print_float(arena, value.f, type == TYPE_F32);
    if (type == TYPE_U32 || type == TYPE_U64)
        return text_format(arena, "%" PRIu64 "u%s", value.u, type == TYPE_U64 ? "ll" : "");
    if (value.i > UINT32_MAX && !(value.u & (value.u - 1)))
        return text_format(arena, "(1ll << %d)", __builtin_ctzll(value.u));
    if (type_size(type) >= 4 && value.i == type_lowest(type).i)
        return text_format(arena, "(%" PRId64 " - 1)", value.i + 1);
    return text_format(arena, "%" PRId64, value.i);
}

static Expr argument(Scope *scope, const char *name) {
    return expr_format(scope, BINDS_TIGHTLY, "%s%s",
                       scope->printer->prefix ? scope->printer->prefix : "a.", name);
}

static Expr call_helper(Scope *scope, const char *name, Type type, Nodes args) {
    return expr_call(scope, helper_scalar(scope->printer->helpers, name, type), args, false);
}

static Expr cast(Scope *scope, Type type, Expr value) {
    return expr_format(scope, BINDS_UNARY, "(%s)%s", print_type(type),
                       expr_at(scope, value, BINDS_UNARY));
}

static Expr conversion(Scope *scope, Node *node) {
    // Host code has been through no pass.
    bool is_raw = type_is_minifloat(node->type) && !helpers_arch(scope->printer->helpers);
    Node *rounded = is_raw ? round_once(scope->printer->graph, node) : node;
    if (rounded != node) return scalar_of(scope, rounded);
    Type from = node->args[0]->type, to = node->type;
    bool is_plain = !type_is_minifloat(from) && !type_is_minifloat(to) &&
                    (type_is_float(to) || !type_is_float(from));
    if (node->op == OP_CAST && is_plain) return cast(scope, to, scalar_of(scope, node->args[0]));
    HelperKey key = {.name = "nearest", .type = to, .converts = true, .from = from};
    if (node->op == OP_CAST && node->args[0]->op == OP_RINT &&
        helper_exists(scope->printer->helpers, key))
        node = node->args[0];
    else
        key.name = op_info(node->op)->name;
    return expr_call(scope, helper_get(scope->printer->helpers, key), ir_args(node), false);
}

static Expr selection(Scope *scope, Node *node) {
    const char *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = expr_at(scope, scalar_of(scope, node->args[i]), BINDS_COMPARE);
    Expr expr = expr_format(scope, BINDS_LOOSELY, "%s ? %s : %s", parts[0], parts[1], parts[2]);
    bool would_be_int =
        node->type == TYPE_I64 && ir_is_const(node->args[1]) && ir_is_const(node->args[2]);
    return would_be_int ? cast(scope, node->type, expr) : expr;
}

static Expr prefixed(Scope *scope, const char *symbol, Expr value) {
    return expr_format(scope, BINDS_UNARY, "%s%s", symbol, expr_at(scope, value, BINDS_TIGHTLY));
}

static Expr plain(Scope *scope, Node *node) {
    Expr a = scalar_of(scope, node->args[0]);
    if (node->count == 1) return prefixed(scope, op_info(node->op)->symbol, a);
    Node *b = node->args[1];
    if (node->op == OP_SUB && node->exact && ir_is(node->args[0], 0))
        return prefixed(scope, "-", scalar_of(scope, b));
    if (node->op == OP_ADD && node->exact && b->op == OP_SUB && b->exact && ir_is(b->args[0], 0))
        return expr_infix(scope, a, OP_SUB, scalar_of(scope, b->args[1]));
    if ((node->op == OP_LT || node->op == OP_LE) && ir_is_const(node->args[0]))
        return expr_format(scope, BINDS_COMPARE, "%s %s %s",
                           expr_at(scope, scalar_of(scope, b), BINDS_SUM),
                           node->op == OP_LT ? ">" : ">=", a.text);
    if (node->op == OP_ADD && node->exact && ir_is_const(b) && b->value.i < 0)
        return expr_infix(scope, a, OP_SUB,
                          scalar_of(scope, ix(scope->printer->graph, -b->value.i)));
    return expr_infix(scope, a, node->op, scalar_of(scope, b));
}

static Expr logic(Scope *scope, Node *node) {
    Expr a = scalar_of(scope, node->args[0]);
    if (node->op == OP_NOT) return prefixed(scope, "!", a);
    Expr b = scalar_of(scope, node->args[1]);
    if (node->op == OP_XOR)
        return expr_format(scope, BINDS_COMPARE, "%s != %s", expr_at(scope, a, BINDS_TIGHTLY),
                           expr_at(scope, b, BINDS_TIGHTLY));
    return expr_format(scope, BINDS_LOOSELY, "%s %s %s",
                       node->args[0]->op == node->op ? a.text : expr_at(scope, a, BINDS_COMPARE),
                       node->op == OP_AND ? "&&" : "||", expr_at(scope, b, BINDS_COMPARE));
}

// Arithmetic that may overflow is done unsigned, where it wraps.
static Expr wrapping(Scope *scope, Node *node) {
    Type type = node->type, wide = type_integer(MAX(4, type_size(type)), false);
    if (type == wide || (type_size(type) >= 4 && cannot_wrap(scope, node)))
        return plain(scope, node);
    Expr a = cast(scope, wide, scalar_of(scope, node->args[0]));
    if (node->count == 1) return cast(scope, type, prefixed(scope, "-", a));
    return cast(scope, type,
                expr_infix(scope, a, node->op, cast(scope, wide, scalar_of(scope, node->args[1]))));
}

// Compilers take `~` of a truth value for a slip, even through casts.
static Expr complement(Scope *scope, Node *node) {
    const Node *source = node->args[0];
    while (source->op == OP_CAST) source = source->args[0];
    if (source->type != TYPE_BOOL) return plain(scope, node);
    return expr_infix(scope, scalar_of(scope, node->args[0]), OP_XOR,
                      scalar_of(scope, ix(scope->printer->graph, -1)));
}

static Expr integer_operation(Scope *scope, Node *node) {
    Node *last = node->args[node->count - 1];
    switch (node->op) {
    case OP_NEG:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return wrapping(scope, node);
    case OP_NOT: return cast(scope, node->type, complement(scope, node));
    case OP_AND:
    case OP_OR:
    case OP_XOR: return plain(scope, node);
    case OP_DIV:
    case OP_MOD:
        if (node->exact || (ir_is_const(last) && last->value.i > 0)) return plain(scope, node);
        break;
    default: break;
    }
    return call_helper(scope, op_info(node->op)->name, node->type, ir_args(node));
}

static Expr float_operation(Scope *scope, Node *node) {
    Helpers *helpers = scope->printer->helpers;
    const Arch *arch = helpers_arch(helpers);
    const OpInfo *info = op_info(node->op == OP_MULADD ? OP_FMA : node->op);
    Type type = node->type;
    if (node->op == OP_MULADD && !(arch && arch->has_fma)) {
        Expr a = scalar_of(scope, node->args[0]);
        Expr product = expr_infix(scope, a, OP_MUL, scalar_of(scope, node->args[1]));
        return expr_infix(scope, product, OP_ADD, scalar_of(scope, node->args[2]));
    }
    // An approximation must give a scalar the same value that it gives a lane.
    HelperKey vector = {.name = info->name, .type = type, .lanes = 16 / type_size(type)};
    if (op_is_approximate(node->op) && helper_exists(helpers, vector)) {
        Scope *lanes = scope_new(scope->printer, scope);
        lanes->lanes = (Lanes){.width = vector.lanes};
        Text args = {.arena = scope->lines.arena};
        for (int i = 0; i < node->count; i++)
            text_item(&args, ", ", "%s(%s)", lanes_helper(lanes, "splat", type),
                      scalar_of(scope, node->args[i]).text);
        return expr_format(scope, BINDS_TIGHTLY, "%s(%s)[0]", helper_get(helpers, vector),
                           text_string(&args));
    }
    if (node->op == OP_EXP && node->slot == EXP_OF_SHARE &&
        helper_exists(helpers, (HelperKey){.name = "exp_of_share", .type = type}))
        return call_helper(scope, "exp_of_share", type, ir_args(node));
    if (helper_exists(helpers, (HelperKey){.name = info->name, .type = type}))
        return call_helper(scope, info->name, type, ir_args(node));
    if (info->symbol) return plain(scope, node);
    return expr_call(
        scope, text_format(scope->lines.arena, "%s%s", info->name, type == TYPE_F32 ? "f" : ""),
        ir_args(node), false);
}

static Expr bound(Scope *scope, Node *node) {
    Graph *g = scope->printer->graph;
    Node *position = node->args[0], *size = node->args[1], *channels = node->args[2];
    if (!boundary_maps(node->mode)) return scalar_of(scope, position);
    if (ir_is(channels, 1))
        return call_helper(scope, boundary_name(node->mode), TYPE_I64, NODES(position, size));
    Node *function = ir_variable(g, TYPE_I64, NULL, 0);
    scope_bind(scope, function,
               helper_scalar(scope->printer->helpers, boundary_name(node->mode), TYPE_I64));
    return call_helper(scope, "in_pixels", TYPE_I64, NODES(function, position, size, channels));
}

Expr scalar_operation(Scope *scope, Node *node) {
    Arena *arena = scope->lines.arena;
    switch (node->op) {
    case OP_CONST: {
        const char *text = print_constant(scope->printer, node->type, node->value);
        return (Expr){text, *text == '-' || *text == '(' ? BINDS_UNARY : BINDS_TIGHTLY};
    }
    case OP_PARAM: return argument(scope, c_name(arena, node->param->name));
    case OP_SIZE: return argument(scope, c_name(arena, node->dim->name));
    case OP_STRIDE: return argument(scope, stride_name(arena, node->tensor, node->slot));
    case OP_INDEX: return (Expr){index_name(arena, node->dim), BINDS_TIGHTLY};
    case OP_LOAD: return scalar_load(scope, node);
    case OP_GATHER: return print_gather(scope, node, false);
    case OP_BOUND: return bound(scope, node);
    case OP_INSIDE: return call_helper(scope, "inside", TYPE_I64, ir_args(node));
    case OP_CAST:
    case OP_BITCAST: return conversion(scope, node);
    case OP_SELECT: return selection(scope, node);
    default: break;
    }
    if (!op_is_arithmetic(node->op)) {
        fprintf(stderr, "foldc: internal error: a %s '%s' reached the printer\n",
                op_info(node->op)->name, node->label ? node->label : "");
        abort();
    }
    if (op_is_comparison(node->op)) return plain(scope, node);
    if (node->type == TYPE_BOOL) return logic(scope, node);
    return type_is_float(node->type) ? float_operation(scope, node)
                                     : integer_operation(scope, node);
}
