// The folds that are made of simpler ones.
#include "ir/fold.h"
#include "ir/lower.h"
#include "ir/narrow.h"

#include <math.h>

typedef struct {
    Kernel *kernel;
    bool one_pass;
} Lowering;

static Node *simple_fold(Kernel *kernel, FoldKind kind, Type type, Nodes values) {
    return fold_node(kernel->graph, fold_builtin(kernel, kind, ALL_WINDOWS), type, 0, values);
}

static Node *per_element(Kernel *kernel, Node *total) {
    Node *count = simple_fold(kernel, FOLD_COUNT, TYPE_I64, (Nodes){0});
    return ir_binary(kernel->graph, OP_DIV, total, ir_cast(kernel->graph, total->type, count));
}

// Of one value, or of the product of two.
static Node *mean_of(Kernel *kernel, Type type, Nodes values) {
    Graph *g = kernel->graph;
    Node *value = values.at[0];
    if (type_is_float(value->type))
        return per_element(kernel, simple_fold(kernel, FOLD_SUM, type, values));
    if (type_size(value->type) >= 4) return mean_of(kernel, type, NODES(ir_cast(g, type, value)));
    return per_element(kernel, ir_cast(g, type, simple_fold(kernel, FOLD_SUM, TYPE_I64, values)));
}

// The mean of the deviations would be 0 but for the error of the first mean, which it takes back.
static Node *two_pass_var(Kernel *kernel, Type type, Node *value) {
    Graph *g = kernel->graph;
    Node *deviation =
        ir_binary(g, OP_SUB, ir_cast(g, type, value), mean_of(kernel, type, NODES(value)));
    Node *square = mean_of(kernel, type, NODES(deviation, deviation));
    Node *drift = mean_of(kernel, type, NODES(deviation));
    Node *corrected = ir_binary(g, OP_SUB, square, ir_binary(g, OP_MUL, drift, drift));
    return ir_select(g, ir_is_finite(g, square),
                     ir_binary(g, OP_MAX, corrected, ir_number(g, type, 0)), square);
}

static Node *finite_or_zero(Graph *g, Node *top) {
    return ir_select(g, ir_is_finite(g, top), top, ir_number(g, top->type, 0));
}

static Node *exp_of_difference(Graph *g, Node *a, Node *b) {
    return ir_unary(g, OP_EXP, ir_binary(g, OP_SUB, a, b));
}

static Node *two_pass_logsumexp(Kernel *kernel, Type type, Node *value) {
    Graph *g = kernel->graph;
    Node *shift = finite_or_zero(g, simple_fold(kernel, FOLD_MAX, type, NODES(value)));
    Node *total = simple_fold(kernel, FOLD_SUM, type, NODES(exp_of_difference(g, value, shift)));
    return ir_binary(g, OP_ADD, ir_unary(g, OP_LOG, total), shift);
}

static Recipe *recipe_with(Graph *g, Type type, const char *const *labels, int count) {
    Recipe *recipe = NEW_ARRAY(g->arena, Recipe, 1);
    for (int i = 0; i < count; i++) {
        PUSH(g->arena, recipe->state, ir_variable(g, type, labels[i], 0));
        PUSH(g->arena, recipe->other, ir_variable(g, type, labels[i], 0));
    }
    PUSH(g->arena, recipe->values, ir_variable(g, type, NULL, 0));
    recipe->widens = true;
    return recipe;
}

// Welford's step and Chan's join.
static Recipe *one_pass_var(Graph *g, Type type) {
    Recipe *r = recipe_with(g, type, (const char *[]){"count", "mean", "spread"}, 3);
    Node *zero = ir_number(g, type, 0), *one = ir_number(g, type, 1), *x = r->values.at[0];
    Node *count = r->state.at[0], *mean = r->state.at[1], *spread = r->state.at[2];
    r->init = nodes_copy(g, NODES(zero, zero, zero));

    Node *more = ir_binary(g, OP_ADD, count, one), *gap = ir_binary(g, OP_SUB, x, mean);
    Node *moved = ir_ternary(g, OP_MULADD, gap, ir_binary(g, OP_DIV, one, more), mean);
    r->step =
        nodes_copy(g, NODES(more, moved,
                            ir_ternary(g, OP_MULADD, gap, ir_binary(g, OP_SUB, x, moved), spread)));

    Node *both = ir_binary(g, OP_ADD, count, r->other.at[0]);
    Node *apart = ir_binary(g, OP_SUB, r->other.at[1], mean);
    Node *pull = ir_binary(g, OP_MUL, apart,
                           ir_binary(g, OP_DIV, r->other.at[0], ir_binary(g, OP_MAX, both, one)));
    Node *within = ir_binary(g, OP_ADD, spread, r->other.at[2]);
    r->join = nodes_copy(
        g, NODES(both, ir_binary(g, OP_ADD, mean, pull),
                 ir_ternary(g, OP_MULADD, ir_binary(g, OP_MUL, apart, count), pull, within)));
    r->finish = nodes_copy(g, NODES(ir_binary(g, OP_DIV, spread, count)));
    return r;
}

// The state is a maximum, and the sum of exp(x - maximum).
static Recipe *one_pass_logsumexp(Graph *g, Type type) {
    Recipe *r = recipe_with(g, type, (const char *[]){"top", "sum"}, 2);
    Node *zero = ir_number(g, type, 0), *top = r->state.at[0], *sum = r->state.at[1];
    Node *other_top = r->other.at[0], *other_sum = r->other.at[1];
    r->init = nodes_copy(g, NODES(ir_number(g, type, -INFINITY), zero));

    // Equal infinities have no difference, and count as equal numbers do.
    Node *gap = ir_unary(g, OP_NEG, ir_unary(g, OP_FABS, ir_binary(g, OP_SUB, top, other_top)));
    Node *scale = ir_unary(g, OP_EXP, ir_select(g, ir_binary(g, OP_EQ, top, other_top), zero, gap));
    Node *rises = ir_binary(g, OP_LT, top, other_top);
    Node *joined = ir_ternary(g, OP_MULADD, ir_select(g, rises, sum, other_sum), scale,
                              ir_select(g, rises, other_sum, sum));
    r->join = nodes_copy(g, NODES(ir_select(g, rises, other_top, top), joined));
    r->step = ir_substitute(g, r->join, r->other, NODES(r->values.at[0], ir_number(g, type, 1)));
    r->finish = nodes_copy(g, NODES(ir_binary(g, OP_ADD, ir_unary(g, OP_LOG, sum), top)));
    return r;
}

static Node *by_recipe(Kernel *kernel, const Node *fold, const Recipe *recipe, Node *value) {
    Graph *g = kernel->graph;
    return fold_node(g, fold_user(kernel, fold->fold->name, recipe), fold->type, 0,
                     NODES(ir_cast(g, fold->type, value)));
}

// As integers as wide as the data that is compared, so that masks need no packing.
static Node *extreme_of_bools(Kernel *kernel, FoldKind kind, Node *value) {
    Graph *g = kernel->graph;
    Nodes narrowed = nodes_copy(g, NODES(value));
    int bytes = narrow_best(ranges_new(kernel, ir_bool(g, true)), &narrowed, value->dims);
    Type type = type_integer(MIN(bytes, 4), false);
    Node *extreme = simple_fold(kernel, kind, type, NODES(ir_cast(g, type, value)));
    return ir_cast(g, TYPE_BOOL, extreme);
}

static Node *lower_fold(Rewriter *rewriter, Node *node) {
    if (node->op != OP_FOLD || node->fold->kind == FOLD_USER || node->fold->kind == FOLD_COUNT)
        return NULL;
    const Lowering *lowering = rewriter->context;
    Kernel *kernel = lowering->kernel;
    Graph *g = kernel->graph;
    Nodes values = rewrite_all(rewriter, ir_args(node));
    Node *value = values.at[0];
    FoldKind kind = node->fold->kind;
    if (node->type == TYPE_BOOL)
        return extreme_of_bools(kernel, kind == FOLD_ANY || kind == FOLD_MAX ? FOLD_MAX : FOLD_MIN,
                                value);
    if (value->type == TYPE_BOOL) value = values.at[0] = ir_cast(g, TYPE_U8, value);
    switch (kind) {
    case FOLD_MEAN: return mean_of(kernel, node->type, values);
    case FOLD_VAR:
        if (lowering->one_pass) return by_recipe(kernel, node, one_pass_var(g, node->type), value);
        return two_pass_var(kernel, node->type, value);
    case FOLD_LOGSUMEXP:
        if (lowering->one_pass)
            return by_recipe(kernel, node, one_pass_logsumexp(g, node->type), value);
        return two_pass_logsumexp(kernel, node->type, value);
    default: return ir_rebuild(g, node, values.at);
    }
}

Kernel *lower_folds(const Kernel *kernel, bool one_pass) {
    Nodes roots = kernel_roots(kernel);
    Lowering lowering = {kernel_with_roots(kernel, roots), one_pass};
    roots = ir_rewrite(kernel->graph, roots, lower_fold, &lowering);
    return kernel_with_roots(lowering.kernel, roots);
}
