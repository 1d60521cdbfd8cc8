// A call in a program: its arguments, the callee's sizes and checks, and its results.
#include "front/program.h"

typedef struct {
    Lowering *l;
    const Expr *expr;
    const Kernel *callee;
    Action action;
    Position *places; // of each of the callee's arguments
} Caller;

static const char *formal_name(const Caller *c, const char *name) {
    return text_format(c->l->arena, "'%s' of '%s'", name, c->callee->name);
}

// Null if it has an error, which is reported by now.
static const Kernel *find_callee(Lowering *l, const Expr *call) {
    Strings names = {0};
    EACH (callee, l->callees) {
        if (callee->name == call->name) return callee->kernel;
        PUSH(l->arena, names, callee->name->text);
    }
    report_error(&l->report, call->at, "no kernel or program named '%s' stands above this one%s",
                 call->name->text, diag_suggestion(l->arena, call->name->text, names));
    return NULL;
}

static bool is_passed(Argument formal) {
    return formal.param || tensor_is_given(formal.tensor);
}

static bool is_result(Argument formal) {
    return formal.tensor && formal.tensor->kind == TENSOR_OUT;
}

static const char *formal_names(const Caller *c, bool (*is_wanted)(Argument), int *count) {
    Text names = {.arena = c->l->arena};
    *count = 0;
    EACH (formal, c->callee->arguments) {
        if (!is_wanted(*formal)) continue;
        text_item(&names, ", ", "%s", formal->param ? formal->param->name : formal->tensor->name);
        ++*count;
    }
    return text_string(&names);
}

// Params with defaults may be left off the end.
static int count_required(const Kernel *callee) {
    int count = 0, required = 0;
    EACH (formal, callee->arguments) {
        if (!is_passed(*formal)) continue;
        count++;
        if (!formal->param || !formal->param->has_default) required = count;
    }
    return required;
}

static Node *param_value(const Caller *c, const Param *param, const Expr *given) {
    Graph *g = c->l->g;
    Node *value = given ? lower_scalar(c->l, given, "a param's value")
                        : ir_constant(g, param->type, param->default_value);
    return value ? ir_cast(g, param->passed->type, ir_cast(g, param->type, value)) : NULL;
}

static bool take_arguments(Caller *c) {
    Lowering *l = c->l;
    Exprs given = c->expr->args;
    int next = 0, count = 0;
    const char *names = formal_names(c, is_passed, &count);
    int least = count_required(c->callee);
    if (given.count < least || given.count > count)
        return report_error(&l->report, c->expr->at, "'%s' takes %s%d argument%s (%s), not %d",
                            c->callee->name,
                            least < count ? text_format(l->arena, "%d to ", least) : "", count,
                            count == 1 && least == 1 ? "" : "s", names, given.count);
    bool valid = true;
    for (int i = 0; i < c->callee->arguments.count; i++) {
        Argument formal = c->callee->arguments.at[i];
        Actual *actual = &c->action.actuals[i];
        if (!is_passed(formal)) continue;
        const Expr *expr = next < given.count ? given.at[next++] : NULL;
        c->places[i] = (expr ? expr : c->expr)->at;
        if (formal.param)
            valid &= (actual->value = param_value(c, formal.param, expr)) != NULL;
        else
            valid &= (actual->read = find_variable(l, expr, formal_name(c, formal.tensor->name))) !=
                     NULL;
    }
    return valid;
}

// Gives a size to the one free dim of an axis that has none, if all its others are known.
static bool infer_size(const Caller *c, Dims dims, Node *length) {
    Graph *g = c->l->g;
    const Dim *open = NULL;
    Node *known = ix(g, 1);
    EACH (dim, dims) {
        Node *size = action_value(g, &c->action, (*dim)->size);
        if (!size && (open || (*dim)->kind != DIM_FREE)) return false;
        if (size) known = ir_binary(g, OP_MUL, known, size);
        if (!size) open = *dim;
    }
    if (open)
        c->action.sizes[open->id] = dims.count > 1 ? ir_binary(g, OP_DIV, length, known) : length;
    return open;
}

static bool infer_sizes(const Caller *c, bool of_groups) {
    bool found = false;
    for (int i = 0; i < c->callee->arguments.count; i++) {
        const Tensor *tensor = c->callee->arguments.at[i].tensor;
        const Variable *given = c->action.actuals[i].read;
        for (int axis = 0; given && axis < MIN(given->shape.count, tensor_rank(tensor)); axis++) {
            Dims dims = tensor_axis_dims(tensor, axis);
            if ((dims.count > 1) == of_groups) found |= infer_size(c, dims, given->shape.at[axis]);
        }
    }
    return found;
}

// One of the sizes that no argument decides, from the program's dim of the same name.
static bool borrow_size(const Caller *c) {
    EACH (dim, c->callee->dims)
        EACH (own, c->l->kernel->dims)
            if ((*dim)->kind == DIM_FREE && !c->action.sizes[(*dim)->id] &&
                text_equal((*dim)->name, (*own)->name)) {
                c->action.sizes[(*dim)->id] = (*own)->size;
                return true;
            }
    return false;
}

static bool settle_sizes(const Caller *c) {
    infer_sizes(c, false);
    while (infer_sizes(c, true) || borrow_size(c)) continue;
    EACH (dim, c->callee->dims)
        if ((*dim)->kind == DIM_FREE && !c->action.sizes[(*dim)->id])
            return report_error(&c->l->report, c->expr->at,
                                "no argument gives a size to %s, and the program has no dim of "
                                "that name",
                                formal_name(c, (*dim)->name));
    return true;
}

static Nodes shape_of(const Caller *c, Nodes shape) {
    Nodes own = {0};
    EACH (length, shape) PUSH(c->l->arena, own, action_value(c->l->g, &c->action, *length));
    return own;
}

static Nodes formal_shape(const Caller *c, const Tensor *formal) {
    return shape_of(c, tensor_shape(c->callee->graph, formal));
}

// A wrong rank would leave sizes open, so it is found first.
static bool check_ranks(const Caller *c) {
    for (int i = 0; i < c->callee->arguments.count; i++) {
        const Tensor *formal = c->callee->arguments.at[i].tensor;
        const Variable *given = c->action.actuals[i].read;
        if (given && given->shape.count != tensor_rank(formal))
            return shapes_agree(c->l, c->places[i], given, formal->type,
                                tensor_shape(c->callee->graph, formal),
                                formal_name(c, formal->name));
    }
    return true;
}

// Each of the callee's checks is made before anything runs.
static bool add_checks(const Caller *c) {
    Lowering *l = c->l;
    EACH (check, c->callee->checks) {
        Node *fails = action_value(l->g, &c->action, check->fails);
        if (reads_float_param(l->g, fails))
            return report_error(&l->report, c->expr->at,
                                "a size or window of '%s' cannot depend on a floating param",
                                c->callee->name);
        if (!refuse_when(l, c->expr->at, fails, check->status,
                         text_format(l->arena, "in '%s', %s", c->callee->name, check->message)))
            return false;
    }
    for (int i = 0; i < c->callee->arguments.count; i++) {
        const Tensor *formal = c->callee->arguments.at[i].tensor;
        const Variable *given = c->action.actuals[i].read;
        if (given && !shapes_agree(l, c->places[i], given, formal->type, formal_shape(c, formal),
                                   formal_name(c, formal->name)))
            return false;
    }
    return true;
}

static bool take_results(const Caller *c, const Statement *s) {
    int count = 0, next = 0;
    const char *names = formal_names(c, is_result, &count);
    if (count != s->results.count)
        return report_error(&c->l->report, s->at, "'%s' has %d result%s (%s), not %d%s",
                            c->callee->name, count, count == 1 ? "" : "s", names, s->results.count,
                            count > s->results.count ? "; '_' drops one" : "");
    for (int i = 0; i < c->callee->arguments.count; i++) {
        const Tensor *formal = c->callee->arguments.at[i].tensor;
        Actual *actual = &c->action.actuals[i];
        if (!is_result(c->callee->arguments.at[i])) continue;
        actual->written = take_result(c->l, s, s->results.at[next++], formal->type,
                                      formal_shape(c, formal), formal_name(c, formal->name));
        if (!formal->old && s->kind != STATEMENT_LET) actual->read = actual->written;
    }
    return true;
}

// The callee's variables are those of the caller's from `first` on.
static const Variable *own_variable(const Caller *c, int first, const Variable *variable) {
    return variable ? c->l->kernel->program->variables.at[first + variable->id] : NULL;
}

static void write_out(const Caller *c, int first, Actions body, Actions *actions) {
    Lowering *l = c->l;
    EACH (each, body) {
        Action action = each->callee ? action_call(l->arena, each->callee) : (Action){0};
        action.kind = each->kind;
        action.to = own_variable(c, first, each->to);
        action.from = own_variable(c, first, each->from);
        if (each->count) action.count = action_value(l->g, &c->action, each->count);
        for (int i = 0; each->callee && i < each->callee->arguments.count; i++) {
            Actual actual = each->actuals[i];
            action.actuals[i] = (Actual){
                own_variable(c, first, actual.read), own_variable(c, first, actual.written),
                actual.value ? action_value(l->g, &c->action, actual.value) : NULL};
        }
        for (int id = 0; each->callee && id < MAX_DIMS; id++)
            if (each->sizes[id]) action.sizes[id] = action_value(l->g, &c->action, each->sizes[id]);
        write_out(c, first, each->body, &action.body);
        PUSH(l->arena, *actions, action);
    }
}

// Its arguments become lets, which are assigned before its body and read after it.
static void write_out_program(const Caller *c, Actions *actions) {
    Lowering *l = c->l;
    const Program *callee = c->callee->program;
    Program *program = l->kernel->program;
    int first = program->variables.count;
    Actions after = {0};
    l->frame->actions += actions_count(callee->actions) + c->callee->arguments.count;
    if (l->frame->actions > MAX_ACTIONS) return;
    EACH (each, callee->variables) {
        const Tensor *formal = (*each)->argument;
        const Variable *own = program_add_variable(l->g, program, (*each)->name, (*each)->type,
                                                   shape_of(c, (*each)->shape));
        if (!formal) continue;
        Actual actual = c->action.actuals[argument_number(c->callee, formal)];
        if (tensor_is_given(formal))
            PUSH(l->arena, *actions, (Action){ACTION_ASSIGN, .to = own, .from = actual.read});
        if (actual.written)
            PUSH(l->arena, after, (Action){ACTION_ASSIGN, .to = actual.written, .from = own});
    }
    write_out(c, first, callee->actions, actions);
    EACH (action, after) PUSH(l->arena, *actions, *action);
}

void lower_program_call(Lowering *l, const Statement *s, Actions *actions) {
    const Kernel *callee = find_callee(l, s->value);
    if (!callee) return;
    if (s->value->range.count || s->value->condition) {
        report_error(&l->report, s->value->at, "only a fold takes a range or a condition");
        return;
    }
    Caller c = {l, s->value, callee, action_call(l->arena, callee),
                NEW_ARRAY(l->arena, Position, callee->arguments.count)};
    if (!take_arguments(&c) || !check_ranks(&c) || !settle_sizes(&c) || !add_checks(&c) ||
        !take_results(&c, s))
        return;
    if (callee->program)
        write_out_program(&c, actions);
    else
        PUSH(l->arena, *actions, c.action);
    within_limits(l, s->at, NULL);
}
