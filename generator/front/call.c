// Calls: math functions, the functions of any type, and those that take a dim or a type.
#include "front/call.h"

#include "front/c/helpers.h"
#include "ir/fold.h"

static Node *build_op(Graph *g, Op op, Node **a) {
    int arity = op_info(op)->arity;
    if (op == OP_ABS && type_is_float(a[0]->type)) op = OP_FABS;
    if (arity == 3) return ir_ternary(g, op, a[0], a[1], a[2]);
    return arity == 2 ? ir_binary(g, op, a[0], a[1]) : ir_unary(g, op, a[0]);
}

static Node *build_clamp(Graph *g, Op op, Node **a) {
    return ir_binary(g, op, ir_binary(g, OP_MAX, a[0], a[1]), a[2]);
}

static Node *build_is_nan(Graph *g, Op op, Node **a) {
    return ir_binary(g, op, a[0], a[0]);
}

static Node *build_against_infinity(Graph *g, Op op, Node **a) {
    Node *infinity = ir_constant(g, a[0]->type, type_highest(a[0]->type));
    return ir_binary(g, op, ir_unary(g, OP_FABS, a[0]), infinity);
}

// Those that are not in the table of ops.
static const Function functions[] = {
    {"isnan", 1, true, false, OP_NE, build_is_nan},
    {"isinf", 1, true, false, OP_EQ, build_against_infinity},
    {"isfinite", 1, true, false, OP_LT, build_against_infinity},
    {"abs", 1, false, false, OP_ABS, build_op},
    {"maximum", 2, false, false, OP_MAX, build_op},
    {"minimum", 2, false, false, OP_MIN, build_op},
    {"clamp", 3, false, false, OP_MIN, build_clamp},
};

enum { FUNCTION_COUNT = COUNT_OF(functions) + OP_COUNT - OP_FIRST_MATH };

static Function function_at(int i) {
    if (i < COUNT_OF(functions)) return functions[i];
    Op op = (Op)(OP_FIRST_MATH + i - COUNT_OF(functions));
    return (Function){op_info(op)->name, op_info(op)->arity, true, false, op, build_op};
}

bool function_find(const char *name, Function *function) {
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        *function = function_at(i);
        if (!text_starts(name, function->name)) continue;
        const char *suffix = name + strlen(function->name);
        function->single = function->floating && text_equal(suffix, "f");
        if (!*suffix || function->single) return true;
    }
    return false;
}

bool call_has_arguments(Lowering *l, const Expr *call, int wanted) {
    if (call->args.count == wanted) return true;
    const char *name = call->name->text, *hint = "";
    if (call->args.count == 2 && (text_equal(name, "max") || text_equal(name, "min")))
        hint =
            text_format(l->arena, "; it is a fold, and for two values there is %simum(a, b)", name);
    return report_error(&l->report, call->at, "'%s' takes %d argument%s, not %d%s", name, wanted,
                        wanted == 1 ? "" : "s", call->args.count, hint);
}

bool call_is_plain(Lowering *l, const Expr *call) {
    if (!call->range.count && !call->condition) return true;
    return report_error(&l->report, call->range.count ? call->range.at->at : call->condition->at,
                        "'%s' is not a fold, so it takes no '%s'", call->name->text,
                        call->range.count ? scan_word(call->scan) : "if");
}

// A constant integer is treated as a floating literal would be.
void call_make_floating(Lowering *l, Term *term, bool single) {
    if (!single && type_is_float(term->node->type)) return;
    term->weak = !single && !term->needs.uses;
    term->node = ir_cast(l->g,
                         single       ? TYPE_F32
                         : term->weak ? TYPE_F64
                                      : l->frame->real,
                         term->node);
}

static Term call_function(Lowering *l, const Expr *call, const Function *function) {
    Term terms[3];
    Node *args[3];
    int count = function->arity;
    if (!call_has_arguments(l, call, count) || !lower_all(l, call->args.at, count, terms))
        return FAILED;
    for (int i = 0; i < count && function->floating; i++)
        call_make_floating(l, &terms[i], function->single);
    Type type = terms_common_type(l, terms, count);
    for (int i = 0; i < count; i++) args[i] = ir_cast(l->g, type, terms[i].node);
    Term result = term_result(l, function->build(l->g, function->op, args), terms, count);
    if (result.needs.uses && function->floating) result.needs.uses |= USES_NON_INTEGER;
    return result;
}

static Term call_index(Lowering *l, const Expr *call) {
    if (!call_has_arguments(l, call, 1)) return FAILED;
    const Expr *arg = call->args.at[0];
    if (arg->kind != EXPR_NAME) return FAIL(l, arg->at, "index() takes the name of a dim");
    const Dim *dim = scope_dim(l, (Word){arg->name, arg->at});
    if (!dim) return FAILED;
    return (Term){
        .node = ir_index(l->g, dim),
        .needs = {.uses = USES_POSITION | axes_uses(l, dim_bit(dim)), .dims = dim_bit(dim)}};
}

static bool type_argument(Lowering *l, const Expr *call, Type *type) {
    if (!call_has_arguments(l, call, 2)) return false;
    const Expr *arg = call->args.at[0];
    if (arg->kind == EXPR_NAME) return scope_type(l, (Word){arg->name, arg->at}, type);
    return report_error(&l->report, arg->at, "'%s' takes an element type first, as in %s(f16, x)",
                        call->name->text, call->name->text);
}

static Term with_node(Term term, Node *node) {
    if (term.needs.uses) term.needs.uses |= USES_ARITHMETIC;
    return (Term){.node = node, .needs = term.needs};
}

static Term call_encode(Lowering *l, const Expr *call) {
    Type type = TYPE_COUNT;
    Term term = type_argument(l, call, &type) ? lower(l, call->args.at[1]) : FAILED;
    if (!term.node) return FAILED;
    return with_node(
        term, (type_is_float(type) ? ir_bitcast : ir_cast)(
                  l->g, type_integer(type_size(type), false), ir_cast(l->g, type, term.node)));
}

static Term call_decode(Lowering *l, const Expr *call) {
    Type type = TYPE_COUNT;
    if (!type_argument(l, call, &type)) return FAILED;
    Term term = lower_integer(l, call->args.at[1], "what 'decode' reads");
    if (!term.node) return FAILED;
    Node *bits = ir_cast(l->g, type_integer(type_size(type), false), term.node);
    if (type_is_float(type)) bits = ir_bitcast(l->g, type, bits);
    return with_node(term, convert(l->g, type, bits));
}

static Term call_center(Lowering *l, const Expr *call) {
    if (l->kernel->kind == KERNEL_REDUCE || !l->kernel->windows.count)
        return FAIL(l, call->at, "center() needs a window");
    Term term = call_has_arguments(l, call, 1) ? lower_any(l, call->args.at[0]) : FAILED;
    if (!term.node) return FAILED;
    if (term.needs.named) return FAIL(l, call->at, "center() cannot hold a fold that names dims");
    DimSet stray = term.needs.dims & kernel_folded_only(l->kernel);
    if (stray)
        return FAIL(l, call->at, "center() has no position along '%s', which the output lacks",
                    first_dim(l, stray)->name);
    Nodes from = {0}, to = {0};
    EACH (window, l->kernel->windows) {
        if (window->out != window->dim) continue;
        Axis *axis = axis_of(l, window->dim);
        if (!axis->center) axis->center = ir_variable(l->g, TYPE_I64, NULL, dim_bit(window->dim));
        PUSH(l->arena, from, ir_index(l->g, window->dim));
        PUSH(l->arena, to, axis->center);
    }
    term = term_with(term, move_indices(l, term_parts(&term), from, to));
    if (term.needs.uses) term.needs.uses = (term.needs.uses & ~USES_ELEMENT) | USES_CENTER;
    term.needs.reach = reach_centered(l, term.needs.reach);
    return term;
}

// Those whose arguments are not just values.
static const struct {
    const char *name;
    Term (*call)(Lowering *l, const Expr *call);
} forms[] = {{"index", call_index},
             {"center", call_center},
             {"encode", call_encode},
             {"decode", call_decode}};

// What other libraries call the scans and order statistics.
static const struct {
    const char *name, *form;
} foreign[] = {
    {"cumsum", "sum(x upto DIM)"},
    {"cumprod", "prod(x upto DIM)"},
    {"cummax", "max(x upto DIM)"},
    {"cummin", "min(x upto DIM)"},
    {"logcumsumexp", "logsumexp(x upto DIM)"},
    {"topk", "largest(x, index(k) over DIM), where k is a dim of the output"},
    {"sort", "smallest(x, index(DIM) over DIM)"},
    {"argsort", "argsmallest(x, index(DIM) over DIM)"},
    {"kthvalue", "smallest(x, k - 1 over DIM)"},
    {"percentile", "quantile(x, p / 100.0 over DIM)"},
    {"nansum", "sum(x over DIM if !isnan(x))"},
    {"nanmean", "mean(x over DIM if !isnan(x))"},
    {"nanmedian", "median(x over DIM if !isnan(x))"},
};

static Term refuse_unknown(Lowering *l, const Expr *call) {
    const char *name = call->name->text;
    if (call->name->is_type || (call->name->symbol && call->name->symbol->kind == SYMBOL_TYPE))
        return FAIL(l, call->at, "'%s' is a type; a cast is written (%s)x", name, name);
    Strings names = {0};
    const char *reason = helpers_explain(l, call, &names);
    if (reason) return FAIL(l, call->at, "'%s' %s", name, reason);
    for (int i = 0; i < COUNT_OF(foreign); i++)
        if (text_equal(name, foreign[i].name))
            return FAIL(l, call->at, "unknown function '%s'; write %s", name, foreign[i].form);
    EACH (callee, l->callees)
        if (callee->name == call->name)
            return FAIL(l, call->at, "only a program can call '%s', as a statement of its own",
                        name);
    for (int i = 0; builtin_at(i); i++) PUSH(l->arena, names, builtin_at(i)->name);
    for (int i = 0; order_at(i); i++) PUSH(l->arena, names, order_at(i)->name);
    for (int i = 0; i < FUNCTION_COUNT; i++) PUSH(l->arena, names, function_at(i).name);
    for (int i = 0; i < COUNT_OF(forms); i++) PUSH(l->arena, names, forms[i].name);
    return FAIL(l, call->at, "unknown function '%s'%s", name,
                diag_suggestion(l->arena, name, names));
}

Term lower_call(Lowering *l, const Expr *call) {
    const char *name = call->name->text;
    Function function;
    Term result = FAILED;
    if (helpers_call(l, call, &result)) return result;
    if (builtin_named(name)) return fold_builtin_call(l, call, builtin_named(name));
    for (int i = 0; order_at(i); i++)
        if (text_equal(name, order_at(i)->name)) return order_call(l, call, order_at(i));
    if (function_find(name, &function))
        return call_is_plain(l, call) ? call_function(l, call, &function) : FAILED;
    for (int i = 0; i < COUNT_OF(forms); i++)
        if (text_equal(name, forms[i].name))
            return call_is_plain(l, call) ? forms[i].call(l, call) : FAILED;
    return refuse_unknown(l, call);
}
