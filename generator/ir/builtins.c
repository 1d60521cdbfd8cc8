#include "ir/builtins.h"

#include "ir/fold.h"
#include "ir/narrow.h"
#include "ir/online.h"
#include "ir/recipe.h"
#include "util/text.h"

#include <math.h>

struct Folder {
    Kernel *kernel;
    Graph *graph;
    FoldMethod method;
    Node *condition;  // of the elements that count
    const Fold *like; // all that are made run over what it does
};

static Node *simple_fold(const Folder *f, FoldKind kind, Type type, Nodes values) {
    Fold fold = *fold_builtin(f->kernel, kind, ALL_WINDOWS);
    fold.range = f->like->range;
    fold.windows = f->like->windows;
    fold.scan = f->like->scan;
    return fold_node(f->graph, fold_find(f->kernel, fold), type, 0, values);
}

static const Fold *with_recipe(Kernel *kernel, const Fold *like, const char *name,
                               const Recipe *recipe) {
    return fold_find(
        kernel, (Fold){name, FOLD_USER, recipe, like->windows, like->range, .scan = like->scan});
}

static Node *named(const char *label, Node *node) {
    if (!node->label) node->label = label;
    return node;
}

// An element that does not count becomes one that changes no such fold.
static Node *masked(const Folder *f, FoldKind kind, Node *value) {
    return ir_select(f->graph, f->condition, value,
                     fold_monoid(f->graph, kind, value->type).identity);
}

static Node *per_element(const Folder *f, Node *total) {
    Node *count = ir_is(f->condition, true)
                      ? simple_fold(f, FOLD_COUNT, TYPE_I64, (Nodes){0})
                      : simple_fold(f, FOLD_SUM, total->type,
                                    NODES(ir_cast(f->graph, total->type, f->condition)));
    return ir_binary(f->graph, OP_DIV, total, ir_cast(f->graph, total->type, count));
}

// Of one value, or of the product of two.
static Node *mean_of(const Folder *f, Type type, Nodes values) {
    Graph *g = f->graph;
    Node *value = values.at[0];
    if (type_is_float(value->type)) return per_element(f, simple_fold(f, FOLD_SUM, type, values));
    if (type_size(value->type) >= 4) return mean_of(f, type, NODES(ir_cast(g, type, value)));
    return per_element(f, ir_cast(g, type, simple_fold(f, FOLD_SUM, TYPE_I64, values)));
}

static Node *masked_mean(const Folder *f, Type type, Nodes values) {
    values.at[0] = masked(f, FOLD_SUM, values.at[0]);
    return mean_of(f, type, values);
}

// The mean of the deviations would be 0 but for the error of the first mean, which it takes back.
static Node *two_pass_var(const Folder *f, Type type, Node *value) {
    Graph *g = f->graph;
    Node *mean = named("mean", masked_mean(f, type, NODES(value)));
    Node *deviation = named(
        "deviation", masked(f, FOLD_SUM, ir_binary(g, OP_SUB, ir_cast(g, type, value), mean)));
    Node *square = named("square", mean_of(f, type, NODES(deviation, deviation)));
    Node *drift = named("drift", mean_of(f, type, NODES(deviation)));
    Node *corrected = ir_binary(g, OP_SUB, square, ir_binary(g, OP_MUL, drift, drift));
    return ir_select(g, ir_is_finite(g, square),
                     ir_binary(g, OP_MAX, corrected, ir_number(g, type, 0)), square);
}

static Node *two_pass_logsumexp(const Folder *f, Type type, Node *value) {
    Graph *g = f->graph;
    Node *top = simple_fold(f, FOLD_MAX, type, NODES(value));
    Node *total =
        simple_fold(f, FOLD_SUM, type,
                    NODES(ir_marked_exp(g, EXP_OF_NO_POSITIVE, ir_binary(g, OP_SUB, value, top))));
    return ir_select(g, ir_is_finite(g, top), ir_binary(g, OP_ADD, ir_unary(g, OP_LOG, total), top),
                     top);
}

static Node *by_recipe(const Folder *f, const char *name, const Recipe *recipe, Nodes values) {
    return fold_node(f->graph, with_recipe(f->kernel, f->like, name, recipe), values.at[0]->type, 0,
                     values);
}

static Node *var_of(const Folder *f, Type type, Nodes values) {
    Graph *g = f->graph;
    if (f->method == METHOD_TWO_PASSES) return two_pass_var(f, type, values.at[0]);
    const Recipe *recipe = online_var(g, type, f->method == METHOD_BATCHES);
    Node *value = ir_cast(g, type, values.at[0]);
    if (ir_is(f->condition, true)) return by_recipe(f, "var", recipe, NODES(value));
    return by_recipe(f, "var", recipe_with_condition(g, recipe), NODES(value, f->condition));
}

static Node *logsumexp_of(const Folder *f, Type type, Nodes values) {
    Node *value = masked(f, FOLD_MAX, values.at[0]);
    if (f->method == METHOD_TWO_PASSES) return two_pass_logsumexp(f, type, value);
    return by_recipe(f, "logsumexp", online_logsumexp(f->graph, type, f->method == METHOD_BATCHES),
                     NODES(value));
}

// Only the planners of scans keep a join's operands in order, and they take no windows.
static Node *recurrence_of(const Folder *f, Type type, Nodes values) {
    Recipe *recipe = online_recurrence(f->graph, type);
    if (!f->like->range.count) recipe->join = (Nodes){0};
    return by_recipe(f, "recur", recipe,
                     NODES(masked(f, FOLD_PROD, values.at[0]), masked(f, FOLD_SUM, values.at[1])));
}

// As integers as wide as the data that is compared, so that masks need no packing.
static Node *extreme_of_bools(const Folder *f, FoldKind kind, Node *value) {
    Graph *g = f->graph;
    value = masked(f, kind, value);
    Nodes narrowed = nodes_copy(g, NODES(value));
    int bytes = narrow_best(ranges_new(f->kernel, ir_bool(g, true)), &narrowed, value->dims);
    Type type = type_integer(MIN(bytes, 4), false);
    return ir_cast(g, TYPE_BOOL, simple_fold(f, kind, type, NODES(ir_cast(g, type, value))));
}

static Node *any_of(const Folder *f, Type type, Nodes values) {
    return ir_cast(f->graph, type, extreme_of_bools(f, FOLD_MAX, values.at[0]));
}

static Node *all_of(const Folder *f, Type type, Nodes values) {
    return ir_cast(f->graph, type, extreme_of_bools(f, FOLD_MIN, values.at[0]));
}

static const Builtin builtins[] = {
    {"sum", FOLD_SUM, .result = RESULT_TOTAL, .fuses = true},
    {"prod", FOLD_PROD, .result = RESULT_TOTAL},
    {"max", FOLD_MAX, .result = RESULT_SAME},
    {"min", FOLD_MIN, .result = RESULT_SAME},
    {"argmax", FOLD_ARGMAX, .result = RESULT_I64},
    {"argmin", FOLD_ARGMIN, .result = RESULT_I64},
    {"count", FOLD_COUNT, .result = RESULT_I64},
    {"mean", FOLD_COMPOUND, .result = RESULT_AVERAGE, .expand = masked_mean, .fuses = true},
    {"var", FOLD_COMPOUND, .result = RESULT_AVERAGE, .expand = var_of},
    {"logsumexp", FOLD_COMPOUND, .result = RESULT_REAL, .expand = logsumexp_of},
    {"any", FOLD_COMPOUND, .result = RESULT_BOOL, .expand = any_of},
    {"all", FOLD_COMPOUND, .result = RESULT_BOOL, .expand = all_of},
    {"recur", FOLD_COMPOUND, .result = RESULT_REAL, .expand = recurrence_of, .is_recurrence = true},
};

const Builtin *builtin_at(int number) {
    return number < COUNT_OF(builtins) ? &builtins[number] : NULL;
}

const Builtin *builtin_named(const char *name) {
    for (int i = 0; i < COUNT_OF(builtins); i++)
        if (text_equal(name, builtins[i].name)) return &builtins[i];
    return NULL;
}

const Builtin *builtin_of(const Node *node) {
    return node->op == OP_FOLD && !node->fold->recipe ? builtin_named(node->fold->name) : NULL;
}

Type builtin_type(FoldResult result, Type value, Type real) {
    switch (result) {
    case RESULT_SAME: return value;
    case RESULT_TOTAL: return type_is_float(value) || value == TYPE_U64 ? value : TYPE_I64;
    case RESULT_AVERAGE:
        return type_is_float(value) ? value : type_size(value) >= 4 ? TYPE_F64 : real;
    case RESULT_REAL: return type_is_float(value) ? value : real;
    case RESULT_BOOL: return TYPE_BOOL;
    default: return TYPE_I64;
    }
}

Type builtin_result(Graph *g, const Builtin *builtin, Node **value, Type real) {
    if (!value) return TYPE_I64;
    Type type = builtin_type(builtin->result, (*value)->type, real);
    if (builtin->result == RESULT_REAL || builtin->result == RESULT_BOOL)
        *value = ir_cast(g, type, *value);
    return type;
}

// All results of the fold get one recipe.
static Node *with_condition_in_recipe(Kernel *kernel, const Node *node, Nodes values) {
    const Recipe *given = node->fold->recipe, *recipe = NULL;
    EACH (fold, kernel->folds)
        if ((*fold)->recipe && (*fold)->recipe->unconditional == given) recipe = (*fold)->recipe;
    if (!recipe) recipe = recipe_with_condition(kernel->graph, given);
    return fold_node(kernel->graph, with_recipe(kernel, node->fold, node->fold->name, recipe),
                     node->type, node->slot, values);
}

Node *fold_expand(Kernel *kernel, FoldMethod method, const Node *node, Nodes values) {
    Graph *g = kernel->graph;
    const Fold *fold = node->fold;
    const Builtin *builtin = builtin_of(node);
    if (!builtin && fold->has_condition) return with_condition_in_recipe(kernel, node, values);
    if (!builtin || !values.count) return ir_rebuild(g, node, values.at);
    Node *condition = fold->has_condition ? LAST(values) : ir_bool(g, true);
    const Folder folder = {kernel, g, method, condition, fold}, *f = &folder;
    if (values.at[0]->type == TYPE_BOOL && node->type != TYPE_BOOL)
        values.at[0] = ir_cast(g, TYPE_U8, values.at[0]);
    if (fold->kind == FOLD_COUNT) return simple_fold(f, FOLD_SUM, TYPE_I64, values);
    if (fold_is_ordered(fold)) return ir_rebuild(g, node, values.at);
    values.count -= fold->has_condition;
    if (builtin->expand) return builtin->expand(f, node->type, values);
    if (node->type == TYPE_BOOL) return extreme_of_bools(f, fold->kind, values.at[0]);
    values.at[0] = masked(f, fold->kind, values.at[0]);
    return simple_fold(f, fold->kind, node->type, values);
}

// Unless the maximum is finite, it is no distance from itself, and the sum is NaN.
Nodes builtin_softmax(Kernel *kernel, Node *value) {
    Graph *g = kernel->graph;
    const Fold *fold = fold_user(kernel, "softmax", online_logsumexp(g, value->type, true));
    const Folder folder = {kernel, g, METHOD_BATCHES, ir_bool(g, true), fold};
    Node *top = fold_node(g, fold, value->type, 1, NODES(value)),
         *sum = fold_node(g, fold, value->type, 2, NODES(value));
    Node *is_empty = ix_at_most(g, simple_fold(&folder, FOLD_COUNT, TYPE_I64, (Nodes){0}), 0);
    return nodes_copy(g, NODES(ir_select(g, ir_binary(g, OP_EQ, sum, sum), top, sum),
                               ir_select(g, ir_or(g, ir_is_finite(g, top), is_empty), sum,
                                         ir_number(g, value->type, NAN))));
}
