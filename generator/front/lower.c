// Expressions: names, operators and casts, and the limits on what they may expand to.
#include "front/lower.h"

#include <math.h>

// Not reserved: a spec's own name hides one of these.
static const struct {
    const char *name;
    Number number;
} predefined[] = {{"INFINITY", {TYPE_F64, {.f = INFINITY}, true}},
                  {"NAN", {TYPE_F64, {.f = NAN}, true}},
                  {"true", {TYPE_BOOL, {.i = 1}, false}},
                  {"false", {TYPE_BOOL, {.i = 0}, false}}};

static Term lower_param(Lowering *l, const Param *param) {
    Node *node =
        param->fixed ? ir_constant(l->g, param->type, param->default_value) : param->passed;
    unsigned uses = USES_PARAM | (type_is_integer(param->type) ? 0 : USES_NON_INTEGER);
    return (Term){.node = convert(l->g, param->type, node), .needs.uses = uses};
}

// A let or an output is lowered once: where it is defined, or earlier if a window's option uses it.
static Term lower_defined(Lowering *l, Symbol *symbol, Position at) {
    const char *name = symbol->word.name->text;
    if (!symbol->definition || at.offset < symbol->definition->end)
        return FAIL(l, at, "the output '%s' is used before it is defined", name);
    if (symbol->lowered) return symbol->term;
    symbol->term = (symbol->kind == SYMBOL_LET ? lower_any : lower)(l, symbol->definition->value);
    symbol->lowered = true;
    Node *node = symbol->term.node;
    if (node && !symbol->term.shape && node->count && !node->label) node->label = name;
    return symbol->term;
}

Term lower_symbol(Lowering *l, Symbol *symbol, Position at) {
    switch (symbol->kind) {
    case SYMBOL_CONST: return term_constant(l, symbol->number);
    case SYMBOL_DIM: return (Term){.node = symbol->dim->size, .needs.uses = USES_SIZE};
    case SYMBOL_PARAM: return lower_param(l, symbol->param);
    case SYMBOL_LET: return lower_defined(l, symbol, at);
    default:
        if (symbol->tensor->old && (!symbol->definition || at.offset < symbol->definition->end))
            return read_tensor(l, (Tensor *)symbol->tensor->old, NULL);
        if (symbol->tensor->kind == TENSOR_OUT) return lower_defined(l, symbol, at);
        return read_tensor(l, symbol->tensor, NULL);
    }
}

static Term lower_name(Lowering *l, const Expr *expr) {
    const Symbol *own = expr->name->symbol;
    for (int i = 0; i < COUNT_OF(predefined) && (!own || expr->at.offset < own->from); i++)
        if (text_equal(expr->name->text, predefined[i].name))
            return term_constant(l, predefined[i].number);
    Symbol *symbol = scope_find(l, (Word){expr->name, expr->at});
    return symbol ? lower_symbol(l, symbol, expr->at) : FAILED;
}

static Term lower_operator(Lowering *l, const Expr *expr) {
    const Operator *op = expr->op;
    int last = expr->args.count - 1;
    Term terms[2];
    if (!lower_all(l, expr->args.at, last + 1, terms)) return FAILED;
    bool has_float = type_is_float(terms[0].node->type) || type_is_float(terms[last].node->type);
    if (has_float && (op->operands == TAKES_INTEGERS || op->operands == TAKES_COUNT))
        return FAIL(l, expr->at, "'%s' takes integers%s", op->symbol,
                    op->op == OP_MOD   ? "; for floating values there is fmod()"
                    : op->op == OP_XOR ? "; for a power there is pow()"
                                       : "");
    if (op->op == OP_DIV && terms[0].is_fold && !has_float)
        report_warning(&l->report, expr->at,
                       "this divides an integer fold by an integer, and drops the remainder; cast "
                       "the fold to f32, or to an integer type if that is meant");

    Type type = terms_common_type(l, terms, op->operands == TAKES_COUNT ? 1 : last + 1);
    return term_result(l, operator_apply(l->g, op, type, terms[0].node, terms[last].node), terms,
                       last + 1);
}

static Term choose_struct(Lowering *l, const Expr *expr, const Term *terms) {
    const Shape *shape = terms[1].shape;
    if (!shape || !terms[2].shape || !shape_equal(shape, terms[2].shape))
        return FAIL(l, expr->at, "the two arms of '?:' have different types");
    Node **parts = NEW_ARRAY(l->arena, Node *, shape->size);
    for (int i = 0; i < shape->size; i++)
        parts[i] = ir_select(l->g, terms[0].node, terms[1].parts[i], terms[2].parts[i]);
    l->work += shape->size;
    return term_of_parts(shape, parts, term_result(l, *parts, terms, 3).needs);
}

static Term lower_choice(Lowering *l, const Expr *expr) {
    Term terms[3];
    for (int i = 0; i < 3; i++) terms[i] = (i ? lower_any : lower)(l, expr->args.at[i]);
    if (!terms[0].node || !terms[1].node || !terms[2].node) return FAILED;
    // As a bool, the condition has no say in the type but for whether it is constant.
    terms[0].node = ir_cast(l->g, TYPE_BOOL, terms[0].node);
    terms[0].weak = false;
    if (terms[1].shape || terms[2].shape) return choose_struct(l, expr, terms);
    Type type = terms_common_type(l, terms, 3);
    Node *yes = ir_cast(l->g, type, terms[1].node), *no = ir_cast(l->g, type, terms[2].node);
    return term_result(l, ir_select(l->g, terms[0].node, yes, no), terms, 3);
}

static Term lower_cast(Lowering *l, const Expr *expr) {
    Type type = TYPE_COUNT;
    bool known = scope_type(l, (Word){expr->name, expr->at}, &type);
    Term term = FAILED;
    if (!lower_all(l, expr->args.at, 1, &term) || !known) return FAILED;
    return (Term){.node = convert(l->g, type, term.node), .needs = term.needs};
}

static Term lower_member(Lowering *l, const Expr *expr) {
    Term base = lower_any(l, expr->args.at[0]);
    if (!base.node) return FAILED;
    if (!base.shape)
        return FAIL(l, expr->at, "only a struct has members, and this is %s",
                    type_name(base.node->type));
    Part member = shape_member(base.shape, expr->name->text);
    if (member.shape) return term_of_parts(member.shape, base.parts + member.offset, base.needs);
    Strings names = {0};
    EACH (each, base.shape->members) PUSH(l->arena, names, each->name);
    return FAIL(l, expr->at, "%s has no member '%s'%s", base.shape->name, expr->name->text,
                diag_suggestion(l->arena, expr->name->text, names));
}

static Term lower_kind(Lowering *l, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_NUMBER: return term_constant(l, expr->number);
    case EXPR_NAME: return lower_name(l, expr);
    case EXPR_OPERATOR: return lower_operator(l, expr);
    case EXPR_CHOICE: return lower_choice(l, expr);
    case EXPR_CAST: return lower_cast(l, expr);
    case EXPR_CALL: return lower_call(l, expr);
    case EXPR_SUBSCRIPT: return lower_subscript(l, expr);
    default: return lower_member(l, expr);
    }
}

bool within_limits(Lowering *l, Position at, const Node *node) {
    Report *report = &l->report;
    if (l->g->count - l->frame->table_nodes > MAX_NODES)
        return report_limit(report, at, "the kernel expands to too many operations", MAX_NODES);
    if (l->work > MAX_WORK)
        return report_limit(report, at, "the spec takes too many steps to expand", MAX_WORK);
    if (l->depth > MAX_DEPTH || (node && node->depth > MAX_DEPTH))
        return report_limit(report, at, "too many operations in a row", MAX_DEPTH);
    if (node && node->phase > MAX_PHASES)
        return report_limit(report, at, "too many folds within folds", MAX_PHASES);
    return !report->stopped;
}

Term lower_any(Lowering *l, const Expr *expr) {
    if (!within_limits(l, expr->at, NULL)) return FAILED;
    l->depth++;
    Term term = lower_kind(l, expr);
    l->depth--;
    if (!term.node) return FAILED;
    ((Expr *)expr)->varies = term.needs.dims;
    Nodes parts = term_parts(&term);
    l->work += parts.count / 4;
    EACH (part, parts)
        if (!within_limits(l, expr->at, *part)) return FAILED;
    if (term.needs.uses && !term.shape && type_is_float(term.node->type))
        term.needs.uses |= USES_NON_INTEGER;
    return term;
}

Term lower(Lowering *l, const Expr *expr) {
    Term term = lower_any(l, expr);
    if (!term.shape) return term;
    return FAIL(l, expr->at, "expected a number, not %s; take one of its %s", term.shape->name,
                term.shape->element ? "elements" : "members");
}

bool lower_all(Lowering *l, Expr *const *exprs, int count, Term *terms) {
    bool valid = true;
    for (int i = 0; i < count; i++) {
        terms[i] = lower(l, exprs[i]);
        valid &= terms[i].node != NULL;
    }
    return valid;
}

bool lower_constant(Lowering *l, const Expr *expr, const char *what, Number *number) {
    Term term = lower(l, expr);
    if (!term.node) return false;
    if (term.needs.uses)
        return report_error(&l->report, expr->at, "%s must be constant%s", what,
                            term.needs.uses & (USES_SIZE | USES_PARAM)
                                ? ", and dims and params are not, even under -D"
                                : "");
    *number = (Number){term.node->type, term.node->value, term.weak};
    return true;
}

Term lower_integer(Lowering *l, const Expr *expr, const char *what) {
    Term term = lower(l, expr);
    if (!term.node || !type_is_float(term.node->type)) return term;
    return FAIL(l, expr->at, "%s must be an integer", what);
}
