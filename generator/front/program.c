// A program's body: its variables, assignments and repeats. program_call.c has its calls.
#include "front/program.h"

const Variable *find_variable(Lowering *l, const Expr *expr, const char *what) {
    if (expr->kind != EXPR_NAME) {
        report_error(&l->report, expr->at,
                     "%s must be a tensor's name; a program computes only by "
                     "calling kernels, one to a statement",
                     what);
        return NULL;
    }
    const Symbol *symbol = scope_find(l, (Word){expr->name, expr->at});
    if (symbol && !symbol->variable)
        report_error(&l->report, expr->at, "%s must be a tensor, and '%s' is %s", what,
                     expr->name->text, symbol_noun(symbol));
    return symbol ? symbol->variable : NULL;
}

bool shapes_agree(Lowering *l, Position at, const Variable *variable, Type type, Nodes shape,
                  const char *other) {
    const char *name = variable->name;
    if (variable->type != type)
        return report_error(&l->report, at, "'%s' is of %s, but %s is of %s", name,
                            type_name(variable->type), other, type_name(type));
    if (variable->shape.count != shape.count)
        return report_error(&l->report, at, "'%s' has %d ax%s, but %s has %d", name,
                            variable->shape.count, variable->shape.count == 1 ? "is" : "es", other,
                            shape.count);
    for (int axis = 0; axis < shape.count; axis++) {
        Node *own = variable->shape.at[axis], *wanted = shape.at[axis];
        const char *fault =
            text_format(l->arena, "'%s' and %s differ in size along axis %d", name, other, axis);
        if (ir_is_const(own) && ir_is_const(wanted))
            fault = text_format(l->arena, "%s: %lld and %lld", fault, (long long)own->value.i,
                                (long long)wanted->value.i);
        if (own != wanted &&
            !refuse_when(l, at, ir_binary(l->g, OP_NE, own, wanted), STATUS_ESIZE, fault))
            return false;
    }
    return true;
}

static bool is_dropped(Word word) {
    return text_equal(word.name->text, "_");
}

const Variable *take_result(Lowering *l, const Statement *s, Word word, Type type, Nodes shape,
                            const char *source) {
    if (is_dropped(word)) return NULL;
    if (s->kind == STATEMENT_LET) {
        Symbol *symbol = scope_declare(l, word, SYMBOL_VARIABLE, s->end);
        if (!symbol) return NULL;
        return symbol->variable =
                   program_add_variable(l->g, l->kernel->program, word.name->text, type, shape);
    }
    if (!word.name->symbol && !scope_ended(l, word.name)) {
        report_error(&l->report, word.at, "'%s' is not declared; a new tensor is named with 'let'",
                     word.name->text);
        return NULL;
    }
    const Symbol *symbol = scope_find(l, word);
    if (!symbol) return NULL;
    const Variable *variable = symbol->variable;
    if (!variable || variable_is_input(variable)) {
        report_error(&l->report, word.at, "'%s' is %s, and cannot be assigned", word.name->text,
                     symbol_noun(symbol));
        return NULL;
    }
    shapes_agree(l, word.at, variable, type, shape, source);
    return variable;
}

static void lower_assignment(Lowering *l, const Statement *s, Actions *actions) {
    const Variable *from = find_variable(l, s->value, "what is assigned");
    if (!from) return;
    if (s->results.count > 1) {
        report_error(&l->report, s->at, "only a call has several results");
        return;
    }
    const Variable *to = take_result(l, s, s->word, from->type, from->shape,
                                     text_format(l->arena, "'%s'", from->name));
    if (to && to != from) PUSH(l->arena, *actions, (Action){ACTION_ASSIGN, .to = to, .from = from});
}

// The first name in it that is one of the program's tensors; null if there is none.
static const Expr *find_tensor(const Expr *expr) {
    if (expr->kind == EXPR_NAME && expr->name->symbol && expr->name->symbol->variable) return expr;
    const Expr *found = NULL;
    EACH (arg, expr->args)
        if (!found) found = find_tensor(*arg);
    return found || !expr->condition ? found : find_tensor(expr->condition);
}

Node *lower_scalar(Lowering *l, const Expr *expr, const char *what) {
    const Expr *tensor = find_tensor(expr);
    if (tensor) {
        report_error(&l->report, tensor->at,
                     "%s may use only consts, dims and params, but '%s' is a tensor, whose "
                     "elements only a kernel can read",
                     what, tensor->name->text);
        return NULL;
    }
    Term term = lower(l, expr);
    if (term.node && term.needs.uses & (USES_TENSOR | USES_POSITION | USES_FOLD))
        return FAIL(l, expr->at, "%s may use only consts, dims and params", what).node;
    if (term.node && term.node->phase) return FAIL(l, expr->at, "%s cannot hold a fold", what).node;
    return term.node;
}

static void lower_actions(Lowering *l, Statements body, Actions *actions);

static void lower_repeat(Lowering *l, const Statement *s, Actions *actions) {
    Node *count = lower_scalar(l, s->value, "a repeat's count");
    if (count && type_is_float(count->type))
        count = FAIL(l, s->value->at, "a repeat's count must be an integer").node;
    int outer = l->symbols.count;
    Actions body = {0};
    lower_actions(l, s->body, &body);
    for (int i = outer; i < l->symbols.count; i++)
        PUSH(l->arena, l->frame->ended, l->symbols.at[i]);
    scope_leave(l, outer);
    if (!count) return;
    count = ir_binary(l->g, OP_MAX, to_position(l->g, count), ix(l->g, 0));
    PUSH(l->arena, *actions, action_repeat(count, body));
}

// The names of a let that has failed are broken, so that their uses stay silent.
static void lower_statement(Lowering *l, const Statement *s, Actions *actions) {
    for (int i = 0; i < s->results.count; i++)
        for (int j = 0; j < i; j++)
            if (s->results.at[i].name == s->results.at[j].name && !is_dropped(s->results.at[i])) {
                report_error(&l->report, s->results.at[i].at, "'%s' takes two results",
                             s->results.at[i].name->text);
                return;
            }
    (s->value->kind == EXPR_CALL ? lower_program_call : lower_assignment)(l, s, actions);
    EACH (word, s->results)
        if (s->kind == STATEMENT_LET && !word->name->symbol && !is_dropped(*word))
            scope_declare(l, *word, SYMBOL_BROKEN, s->end);
}

static void lower_actions(Lowering *l, Statements body, Actions *actions) {
    EACH (each, body) {
        const Statement *s = *each;
        if (l->report.stopped) return;
        if (s->kind == STATEMENT_REPEAT) lower_repeat(l, s, actions);
        if (s->kind == STATEMENT_LET || s->kind == STATEMENT_ASSIGN) lower_statement(l, s, actions);
        if (l->frame->actions > MAX_ACTIONS)
            report_limit(&l->report, s->at,
                         "the program has too many statements, with those of "
                         "the programs that it calls",
                         MAX_ACTIONS);
        l->frame->actions += s->kind == STATEMENT_REPEAT || s->results.count;
    }
}

static void add_argument(Lowering *l, const Statement *s, Actions *actions) {
    Symbol *symbol = s->word.name->symbol;
    Tensor *tensor = symbol->tensor;
    if (s->strided) report_error(&l->report, s->word.at, "a program's tensors cannot be strided");
    tensor->reads_off_position = true; // no output may be the same buffer
    symbol->variable = program_add_variable(l->g, l->kernel->program, tensor->name, tensor->type,
                                            tensor_shape(l->g, tensor));
    symbol->variable->argument = tensor;
    if (s->kind == STATEMENT_OUT)
        PUSH(l->arena, *actions, (Action){ACTION_ZERO, .to = symbol->variable});
    if (s->kind != STATEMENT_IN) PUSH(l->arena, l->kernel->outputs, output_of_calls(l->g, tensor));
}

void lower_program(Lowering *l, Statements body) {
    Program *program = l->kernel->program;
    int errors = l->report.errors;
    settle_arguments(l);
    if (l->report.errors > errors || !derive_declared_sizes(l, true)) return;
    EACH (s, body)
        if ((*s)->kind >= STATEMENT_IN && (*s)->kind <= STATEMENT_INOUT)
            add_argument(l, *s, &program->actions);
    if (!l->kernel->outputs.count)
        report_error(&l->report, l->kernel->at, "'%s' has no output", l->kernel->name);
    lower_actions(l, body, &program->actions);
}
