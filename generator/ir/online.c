#include "ir/online.h"

#include "ir/rewrite.h"

#include <math.h>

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

static Node *add_survey(Graph *g, Recipe *r, const char *label, Node *init) {
    PUSH(g->arena, r->survey, ir_variable(g, init->type, label, 0));
    PUSH(g->arena, r->survey_init, init);
    return LAST(r->survey);
}

// The mean moves to where the batch will leave it, so the squares need no correction. Sums are
// taken from the batch's first element, which keeps the variance of equal numbers at 0.
static void batch_var(Graph *g, Recipe *r) {
    Node *count = r->state.at[0], *mean = r->state.at[1], *spread = r->state.at[2],
         *x = r->values.at[0];
    Node *zero = ir_number(g, x->type, 0), *one = ir_number(g, x->type, 1);
    Node *seen = add_survey(g, r, "seen", ir_number(g, TYPE_I32, 0));
    Node *first = add_survey(g, r, "first", zero), *excess = add_survey(g, r, "excess", zero);
    Node *origin = ir_select(g, ir_binary(g, OP_EQ, seen, r->survey_init.at[0]), x, first);
    r->survey_step =
        nodes_copy(g, NODES(ir_binary(g, OP_ADD, seen, ir_number(g, TYPE_I32, 1)), origin,
                            ir_binary(g, OP_ADD, excess, ir_binary(g, OP_SUB, x, origin))));

    Node *more = ir_binary(g, OP_ADD, count, ir_cast(g, x->type, seen));
    Node *all = ir_ternary(g, OP_MULADD, ir_binary(g, OP_SUB, mean, first), count, excess);
    Node *moved = ir_ternary(g, OP_MULADD, all,
                             ir_binary(g, OP_DIV, one, ir_binary(g, OP_MAX, more, one)), first);
    Node *shift = ir_binary(g, OP_SUB, moved, mean), *gap = ir_binary(g, OP_SUB, x, mean);
    r->rebase = nodes_copy(
        g, NODES(more, moved,
                 ir_ternary(g, OP_MULADD, ir_binary(g, OP_MUL, shift, count), shift, spread)));
    r->batch_step = nodes_copy(g, NODES(count, mean, ir_ternary(g, OP_MULADD, gap, gap, spread)));
}

// Welford's step and Chan's join.
Recipe *online_var(Graph *g, Type type, bool in_batches) {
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
    if (in_batches) batch_var(g, r);
    return r;
}

// The maximum rises once for a batch. While it is not finite, the sum only has to pass NaN on.
static void batch_logsumexp(Graph *g, Recipe *r) {
    Node *top = r->state.at[0], *sum = r->state.at[1], *x = r->values.at[0], *zero = r->init.at[1];
    Node *highest = add_survey(g, r, "highest", r->init.at[0]);
    r->survey_step = nodes_copy(g, NODES(ir_binary(g, OP_MAX, highest, x)));
    r->rebase = ir_substitute(g, r->join, r->other, NODES(highest, zero));
    Node *gap = ir_binary(g, OP_SUB, x, ir_select(g, ir_is_finite(g, top), top, zero));
    r->batch_step =
        nodes_copy(g, NODES(top, ir_binary(g, OP_ADD, sum, ir_marked_exp(g, EXP_OF_SHARE, gap))));
}

// The state is a maximum, and the sum of exp(x - maximum).
Recipe *online_logsumexp(Graph *g, Type type, bool in_batches) {
    Recipe *r = recipe_with(g, type, (const char *[]){"top", "sum"}, 2);
    Node *zero = ir_number(g, type, 0), *top = r->state.at[0], *sum = r->state.at[1];
    Node *other_top = r->other.at[0], *other_sum = r->other.at[1];
    r->init = nodes_copy(g, NODES(ir_number(g, type, -INFINITY), zero));

    // Equal infinities have no difference, and count as equal numbers do.
    Node *gap = ir_unary(g, OP_NEG, ir_unary(g, OP_FABS, ir_binary(g, OP_SUB, top, other_top)));
    Node *scale = ir_marked_exp(g, in_batches ? EXP_OF_SHARE : EXP_OF_NO_POSITIVE,
                                ir_select(g, ir_binary(g, OP_EQ, top, other_top), zero, gap));
    Node *rises = ir_binary(g, OP_LT, top, other_top);
    Node *joined = ir_ternary(g, OP_MULADD, ir_select(g, rises, sum, other_sum), scale,
                              ir_select(g, rises, other_sum, sum));
    r->join = nodes_copy(g, NODES(ir_select(g, rises, other_top, top), joined));
    r->step = ir_substitute(g, r->join, r->other, NODES(r->values.at[0], ir_number(g, type, 1)));
    r->finish = nodes_copy(g, NODES(ir_binary(g, OP_ADD, ir_unary(g, OP_LOG, sum), top), top, sum));
    if (in_batches) batch_logsumexp(g, r);
    return r;
}

// The state is the map h -> gain * h + offset that the elements make up.
Recipe *online_recurrence(Graph *g, Type type) {
    Recipe *r = recipe_with(g, type, (const char *[]){"gain", "h"}, 2);
    Node **first = r->state.at, **then = r->other.at;
    PUSH(g->arena, r->values, ir_variable(g, type, NULL, 0));
    r->init = nodes_copy(g, NODES(ir_number(g, type, 1), ir_number(g, type, 0)));
    r->join = nodes_copy(g, NODES(ir_binary(g, OP_MUL, first[0], then[0]),
                                  ir_ternary(g, OP_MULADD, then[0], first[1], then[1])));
    r->single = r->values;
    r->step = ir_substitute(g, r->join, r->other, r->values);
    r->finish = nodes_copy(g, NODES(first[1]));
    r->keeps_order = true;
    r->widens = false; // its bound grows with a term's age, as its rounding does
    return r;
}
