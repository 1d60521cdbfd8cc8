// Calls of the user's functions, and the folds that NAME_init and NAME_step make.
#include "front/c/helpers.h"

#include "front/c/unit.h"

typedef enum { INIT, STEP, JOIN, FINISH, ROLE_COUNT } Role;

static const struct {
    const char *suffix, *form;
} roles[ROLE_COUNT] = {{"_init", "take nothing and return the state"},
                       {"_step", "take the state and one or more values, and return the state"},
                       {"_join", "take two states and return one"},
                       {"_finish", "take the state and return a result"}};

// Even if it is defined further down.
static Helper *find_any(Lowering *l, const Expr *call, const char *suffix) {
    const char *text = text_format(l->arena, "%s%s", call->name->text, suffix);
    return name_intern(&l->names, text, strlen(text))->helper;
}

static Helper *find(Lowering *l, const Expr *call, const char *suffix) {
    Helper *helper = find_any(l, call, suffix);
    return helper && helper->from <= call->at.offset ? helper : NULL;
}

// Lowers the arguments for the parameters from `first` on, and adds their scalars to `scalars`.
static bool pass_arguments(Lowering *l, const Expr *call, const CFunction *function, int first,
                           Nodes *scalars, Needs *needs) {
    if (!call_has_arguments(l, call, function->parameters.count - first)) return false;
    for (int i = 0; i < call->args.count; i++) {
        const Shape *wanted = function->parameters.at[first + i];
        Term term = lower_any(l, call->args.at[i]);
        if (!term.node) return false;
        if (term.shape ? !shape_equal(term.shape, wanted) : wanted->kind != SHAPE_SCALAR)
            return report_error(&l->report, call->args.at[i]->at, "'%s' takes %s here, not %s",
                                function->name, wanted->name,
                                term.shape ? term.shape->name : type_name(term.node->type));
        if (!term.shape) term.node = ir_cast(l->g, wanted->type, term.node);
        Nodes parts = term_parts(&term);
        EACH (part, parts) PUSH(l->arena, *scalars, *part);
        *needs = needs_join(l, *needs, term.needs);
    }
    return true;
}

static Term call_function(Lowering *l, const Expr *call, const Helper *helper) {
    const CFunction *function = import_function(helper->unit, helper->cursor);
    Nodes arguments = {0};
    Needs needs = {0};
    if (!function || !call_is_plain(l, call) ||
        !pass_arguments(l, call, function, 0, &arguments, &needs))
        return FAILED;
    if (!function->result->size) return FAIL(l, call->at, "'%s' returns nothing", function->name);
    if (needs.uses) needs.uses |= USES_ARITHMETIC;
    Node **result = c_evaluate(l, function, arguments.at);
    return result ? term_of_parts(function->result, result, needs) : FAILED;
}

static bool has_form(const CFunction *function, Role role, const Shape *state) {
    int count = function->parameters.count, states = role == INIT ? 0 : role == JOIN ? 2 : 1;
    if (!function->result->size || (role == STEP ? count < 2 : count != states)) return false;
    for (int i = 0; i < states; i++)
        if (!shape_equal(function->parameters.at[i], state)) return false;
    return role == FINISH || shape_equal(function->result, state);
}

static bool import_roles(Lowering *l, const Expr *call, const CFunction **functions) {
    for (Role role = INIT; role < ROLE_COUNT; role++) {
        const Helper *helper = find(l, call, roles[role].suffix);
        if (!helper && role >= JOIN) continue;
        const CFunction *function = functions[role] =
            helper ? import_function(helper->unit, helper->cursor) : NULL;
        if (!function) return false;
        const Shape *state = functions[INIT]->result;
        if (has_form(function, role, state)) continue;
        report_error(&l->report, function->at, "'%s' must %s; '%s' makes the state %s",
                     function->name, roles[role].form, functions[INIT]->name, state->name);
        return false;
    }
    return functions[INIT]->result->size <= MAX_STATE_SCALARS ||
           report_limit(&l->report, functions[INIT]->at, "this fold's state holds too many scalars",
                        MAX_STATE_SCALARS);
}

static void add_leaves(Lowering *l, Nodes *leaves, const Shape *shape, const char *label) {
    for (int i = 0; i < shape->size; i++)
        PUSH(l->arena, *leaves, ir_variable(l->g, shape_type_at(shape, i), label, 0));
}

// Leaves `results` alone if there is no such function.
static bool apply(Lowering *l, const CFunction *function, Nodes a, Nodes b, Nodes *results) {
    if (!function) return true;
    Node **nodes = c_evaluate(l, function, nodes_concat(l->g, a, b).at);
    if (nodes) *results = (Nodes){.at = nodes, .count = function->result->size};
    return nodes;
}

static const Recipe *make_recipe(Lowering *l, const char *name, const CFunction **functions) {
    Recipe r = {0};
    Nodes none = {0};
    add_leaves(l, &r.state, functions[INIT]->result, name);
    add_leaves(l, &r.other, functions[INIT]->result, name);
    for (int i = 1; i < functions[STEP]->parameters.count; i++)
        add_leaves(l, &r.values, functions[STEP]->parameters.at[i], NULL);
    r.finish = nodes_copy(l->g, r.state);
    bool valid = apply(l, functions[INIT], none, none, &r.init) &&
                 apply(l, functions[STEP], r.state, r.values, &r.step) &&
                 apply(l, functions[JOIN], r.state, r.other, &r.join) &&
                 apply(l, functions[FINISH], r.state, none, &r.finish);
    return valid ? NEW(l->arena, r) : NULL;
}

static Term call_fold(Lowering *l, const Expr *call, Helper *step) {
    const CFunction *functions[ROLE_COUNT] = {0};
    FoldCall f;
    if (!fold_begin(l, call, &f) || !import_roles(l, call, functions) ||
        !pass_arguments(l, call, functions[STEP], 1, &f.values, &f.needs))
        return FAILED;
    const Shape *shape = functions[functions[FINISH] ? FINISH : INIT]->result;
    if (step->recipe_owner != l->kernel) step->recipe = make_recipe(l, call->name->text, functions);
    step->recipe_owner = l->kernel;
    f.fold.kind = FOLD_USER;
    f.fold.recipe = step->recipe;
    if (!step->recipe || !fold_complete(l, &f)) return FAILED;

    Node **results = NEW_ARRAY(l->arena, Node *, shape->size);
    for (int slot = 0; slot < shape->size; slot++)
        results[slot] = fold_result(l, &f, step->recipe->finish.at[slot]->type, slot);
    Term term = term_of_parts(shape, results, f.needs);
    term.is_fold = true;
    return term;
}

bool helpers_call(Lowering *l, const Expr *call, Term *result) {
    if (!l->helpers.count) return false;
    Helper *function = find(l, call, ""),
           *step = find(l, call, "_init") ? find(l, call, "_step") : NULL;
    if (function && step)
        *result =
            FAIL(l, call->at, "'%s' is both a function and a fold; rename one", call->name->text);
    else if (function || step)
        *result = step ? call_fold(l, call, step) : call_function(l, call, function);
    return function || step;
}

const char *helpers_explain(Lowering *l, const Expr *call, Strings *names) {
    EACH (helper, l->helpers) {
        const char *name = (*helper)->name->text, *suffix = strrchr(name, '_');
        bool is_step = suffix && text_equal(suffix, roles[STEP].suffix);
        PUSH(l->arena, *names,
             is_step ? text_slice(l->arena, name, (size_t)(suffix - name)) : name);
    }
    bool has_init = find_any(l, call, "_init"), has_step = find_any(l, call, "_step");
    if (find_any(l, call, "") || (has_init && has_step))
        return "is used before the c { } that defines it";
    if (!has_init && !has_step) return NULL;
    return text_format(l->arena, "is not a fold without '%s%s'", call->name->text,
                       roles[has_init ? STEP : INIT].suffix);
}
