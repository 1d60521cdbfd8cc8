#include "ir/recipe.h"

#include "ir/fold.h"
#include "ir/window.h"

static void add_state(Graph *g, Recipe *recipe, const char *label, Node *init) {
    PUSH(g->arena, recipe->state, ir_variable(g, init->type, label, 0));
    PUSH(g->arena, recipe->other, ir_variable(g, init->type, label, 0));
    PUSH(g->arena, recipe->init, init);
}

static void add_value(Graph *g, Accumulator *a, Node *value) {
    PUSH(g->arena, a->values, value);
    PUSH(g->arena, a->part.values, ir_variable(g, value->type, NULL, 0));
}

// A state of one number, which `op` joins.
static Recipe monoid(Graph *g, const char *label, Op op, Node *identity, Type result) {
    Recipe r = {0};
    add_state(g, &r, label, identity);
    PUSH(g->arena, r.join, ir_binary(g, op, r.state.at[0], r.other.at[0]));
    PUSH(g->arena, r.finish, ir_cast(g, result, r.state.at[0]));
    return r;
}

// For folds in which one element is itself a state.
static void step_by_joining(Graph *g, Accumulator *a) {
    a->single = a->part.values;
    a->part.step = ir_substitute(g, a->part.join, a->part.other, a->single);
}

// The total is one more part.
static void total_like_part(Graph *g, Accumulator *a) {
    a->total = a->part;
    a->part.finish = nodes_copy(g, a->part.state);
}

// Neumaier's sum. The correction is dropped once the sum is not finite, as it would be NaN.
static Recipe compensated_sum(Graph *g) {
    Recipe r = {0};
    Node *zero = ir_number(g, TYPE_F64, 0);
    add_state(g, &r, "sum", zero);
    add_state(g, &r, "lost", zero);
    Node *a = r.state.at[0], *b = r.other.at[0], *sum = ir_binary(g, OP_ADD, a, b);
    Node *of_b = ir_binary(g, OP_SUB, sum, a), *of_a = ir_binary(g, OP_SUB, sum, of_b);
    Node *lost = ir_binary(g, OP_ADD, ir_binary(g, OP_SUB, a, of_a), ir_binary(g, OP_SUB, b, of_b));
    lost = ir_binary(g, OP_ADD, lost, ir_binary(g, OP_ADD, r.state.at[1], r.other.at[1]));
    r.join = nodes_copy(g, NODES(sum, ir_select(g, ir_is_finite(g, lost), lost, zero)));
    PUSH(g->arena, r.finish, ir_binary(g, OP_ADD, a, r.state.at[1]));
    return r;
}

static Accumulator sum_of(Ranges *ranges, Node *fold, Folding folding) {
    Graph *g = ranges->graph;
    Type type = fold->type, total = type == TYPE_F32 && !folding.one_part ? TYPE_F64 : type;
    if (type_is_integer(type)) {
        Range each = range_of(ranges, fold->args[0]);
        Range all = {MIN(0, each.low * folding.part_size), MAX(0, each.high * folding.part_size)};
        if (type_size(range_type(all, 2)) < 8) type = range_type(all, 2);
    }
    Accumulator a = {.part = monoid(g, "sum", OP_ADD, ir_number(g, type, 0), total),
                     .total = monoid(g, "sum", OP_ADD, ir_number(g, total, 0), fold->type)};
    for (int i = 0; i < fold->count; i++) add_value(g, &a, ir_cast(g, type, fold->args[i]));
    if (fold->count == 2) {
        Node **factors = a.part.values.at;
        PUSH(g->arena, a.single, ir_binary(g, OP_MUL, factors[0], factors[1]));
        PUSH(g->arena, a.part.step,
             ir_ternary(g, OP_MULADD, factors[0], factors[1], a.part.state.at[0]));
    } else {
        step_by_joining(g, &a);
    }
    if (type == TYPE_F64 && !folding.one_part) {
        a.total = compensated_sum(g);
        PUSH(g->arena, a.part.finish, ir_number(g, TYPE_F64, 0));
    }
    return a;
}

static Accumulator monoid_of(Graph *g, Node *fold) {
    Monoid m = fold_monoid(g, fold->fold->kind, fold->type);
    Accumulator a = {.part = monoid(g, fold->fold->name, m.op, m.identity, fold->type)};
    add_value(g, &a, ir_cast(g, fold->type, fold->args[0]));
    step_by_joining(g, &a);
    total_like_part(g, &a);
    return a;
}

// A NaN beats every number.
static Node *beats(Graph *g, FoldKind kind, Node *a, Node *b) {
    Node *no_better = kind == FOLD_ARGMAX ? ir_binary(g, OP_LE, a, b) : ir_binary(g, OP_LE, b, a);
    return ir_and(g, ir_not(g, no_better), ir_binary(g, OP_EQ, b, b));
}

static Nodes choose(Graph *g, Node *condition, Nodes yes, Nodes no) {
    Nodes chosen = {0};
    for (int i = 0; i < yes.count; i++)
        PUSH(g->arena, chosen, ir_select(g, condition, yes.at[i], no.at[i]));
    return chosen;
}

const Recipe *recipe_with_condition(Graph *g, const Recipe *recipe) {
    Recipe r = *recipe;
    Node *counts = ir_variable(g, TYPE_BOOL, NULL, 0);
    r.values = nodes_concat(g, r.values, NODES(counts));
    r.unconditional = recipe;
    r.step = choose(g, counts, r.step, r.state);
    r.single = choose(g, counts, r.single, r.init);
    r.batch_step = choose(g, counts, r.batch_step, r.state);
    r.survey_step = choose(g, counts, r.survey_step, r.survey);
    return NEW(g->arena, r);
}

// Of a best value and its place. Of equals, the lower place wins.
static Nodes better_of(Graph *g, FoldKind kind, Nodes a, Nodes b) {
    Node *holds = beats(g, kind, a.at[0], b.at[0]), *loses = beats(g, kind, b.at[0], a.at[0]);
    Node *is_earlier = ir_binary(g, OP_LT, b.at[1], a.at[1]);
    return choose(g, ir_or(g, loses, ir_and(g, ir_not(g, holds), is_earlier)), b, a);
}

static Node *worst_of(Graph *g, FoldKind kind, Type type) {
    return ir_constant(g, type, kind == FOLD_ARGMAX ? type_lowest(type) : type_highest(type));
}

const Recipe *recipe_of_places(Graph *g, FoldKind kind, Type type) {
    Recipe r = {0};
    Node *nowhere = ix(g, INT64_MAX);
    add_state(g, &r, "best", worst_of(g, kind, type));
    add_state(g, &r, "place", nowhere);
    r.join = better_of(g, kind, r.state, r.other);
    r.finish = nodes_copy(g, NODES(ir_select(g, ir_binary(g, OP_NE, r.state.at[1], nowhere),
                                             r.state.at[1], ix(g, -1))));
    return recipe_of_states(g, &r);
}

const Recipe *recipe_of_states(Graph *g, const Recipe *recipe) {
    Recipe r = {recipe->state,
                recipe->other,
                .init = recipe->init,
                .join = recipe->join,
                .finish = recipe->finish,
                .widens = recipe->widens};
    EACH (state, r.state) PUSH(g->arena, r.values, ir_variable(g, (*state)->type, NULL, 0));
    r.single = r.values;
    r.step = ir_substitute(g, r.join, r.other, r.values);
    return NEW(g->arena, r);
}

// The state starts at the first element's place, which is right if nothing beats the worst value.
// With a condition it starts past every place, which is also where elements are that do not count.
static Accumulator arg_of(const Kernel *kernel, Ranges *ranges, Node *fold, Folding folding) {
    Graph *g = kernel->graph;
    FoldKind kind = fold->fold->kind;
    Node *value = fold->args[0], *places = ix(g, 1);
    EACH (window, kernel->windows) places = ix_mul(g, places, window->dim->size);
    Type place = range_fits(range_of(ranges, places), TYPE_I32) ? TYPE_I32 : TYPE_I64;

    Accumulator a = {0};
    Recipe *r = &a.part;
    Node *counts = fold_condition(g, fold), *nowhere = ir_constant(g, place, type_highest(place));
    bool all_count = ir_is(counts, true);
    add_state(g, r, "best", worst_of(g, kind, value->type));
    add_state(g, r, "place", all_count ? ir_cast(g, place, windows_first_place(kernel)) : nowhere);
    add_value(g, &a, ir_select(g, counts, value, r->init.at[0]));
    add_value(g, &a, ir_select(g, counts, ir_cast(g, place, windows_place(kernel)), nowhere));
    r->join = better_of(g, kind, r->state, r->other);
    Node *is_found = all_count ? counts : ir_binary(g, OP_NE, r->state.at[1], nowhere);
    PUSH(g->arena, r->finish,
         ir_cast(g, TYPE_I64, ir_select(g, is_found, r->state.at[1], ir_number(g, place, -1))));
    step_by_joining(g, &a);
    if (folding.in_order && all_count)
        r->step = choose(g, beats(g, kind, r->values.at[0], r->state.at[0]), r->values, r->state);
    total_like_part(g, &a);
    return a;
}

// The same recipe on new variables, with each bool of its state held in a u8.
static Recipe without_bools(Graph *g, const Recipe *given) {
    Recipe r = {.values = given->values,
                .survey = given->survey,
                .survey_init = given->survey_init,
                .survey_step = given->survey_step};
    Nodes leaves = nodes_concat(g, given->state, given->other), reads = {0};
    for (int i = 0; i < given->state.count; i++) {
        Node *init = given->init.at[i];
        add_state(g, &r, given->state.at[i]->label,
                  init->type == TYPE_BOOL ? ir_cast(g, TYPE_U8, init) : init);
    }
    Nodes fresh = nodes_concat(g, r.state, r.other);
    for (int i = 0; i < leaves.count; i++)
        PUSH(g->arena, reads, ir_cast(g, leaves.at[i]->type, fresh.at[i]));
    r.step = ir_substitute(g, given->step, leaves, reads);
    r.join = ir_substitute(g, given->join, leaves, reads);
    r.finish = ir_substitute(g, given->finish, leaves, reads);
    r.rebase = ir_substitute(g, given->rebase, leaves, reads);
    r.batch_step = ir_substitute(g, given->batch_step, leaves, reads);
    for (int i = 0; i < r.state.count; i++) {
        r.step.at[i] = ir_cast(g, r.state.at[i]->type, r.step.at[i]);
        if (r.join.count) r.join.at[i] = ir_cast(g, r.state.at[i]->type, r.join.at[i]);
    }
    return r;
}

static Node *in_f64(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    if (node->type != TYPE_F32) return NULL;
    if (ir_is_const(node)) return ir_constant(g, TYPE_F64, node->value);
    if (node->op == OP_VARIABLE) return ir_variable(g, TYPE_F64, node->label, 0);
    Node pattern = *node;
    pattern.type = TYPE_F64;
    return ir_rebuild(g, &pattern, rewrite_all(rewriter, ir_args(node)).at);
}

static Accumulator recipe_of(Graph *g, Node *fold, Folding folding) {
    const Recipe *given = fold->fold->recipe;
    Accumulator a = {.values = ir_args(fold), .part = without_bools(g, given)};
    a.single = given->single.count ? nodes_copy(g, given->single)
                                   : ir_substitute(g, a.part.step, a.part.state, a.part.init);
    for (int i = 0; i < a.part.state.count; i++)
        a.single.at[i] = ir_cast(g, a.part.state.at[i]->type, a.single.at[i]);
    total_like_part(g, &a);
    if (!given->widens || folding.one_part) return a;

    Rewriter widen = rewriter_new(g, in_f64, NULL);
    Nodes *lists[] = {&a.total.state, &a.total.other, &a.total.init, &a.total.join,
                      &a.total.finish};
    for (int i = 0; i < COUNT_OF(lists); i++) *lists[i] = rewrite_all(&widen, *lists[i]);
    EACH (node, a.part.finish) *node = ir_cast(g, TYPE_F64, *node);
    for (int i = 0; i < given->finish.count; i++)
        a.total.finish.at[i] = ir_cast(g, given->finish.at[i]->type, a.total.finish.at[i]);
    return a;
}

static Accumulator in_two_levels(const Kernel *kernel, Ranges *ranges, Node *fold,
                                 Folding folding) {
    Graph *g = kernel->graph;
    switch (fold->fold->kind) {
    case FOLD_SUM: return sum_of(ranges, fold, folding);
    case FOLD_PROD:
    case FOLD_MAX:
    case FOLD_MIN: return monoid_of(g, fold);
    case FOLD_ARGMAX:
    case FOLD_ARGMIN: return arg_of(kernel, ranges, fold, folding);
    default: return recipe_of(g, fold, folding);
    }
}

static bool rounds(const Node *node) {
    const Fold *fold = node->op == OP_FOLD ? node->fold : NULL;
    return fold && type_is_float(node->type) &&
           (fold->kind == FOLD_SUM || (fold->recipe && fold->recipe->widens));
}

Accumulator accumulator_for(const Kernel *kernel, Ranges *ranges, Node *fold, Folding folding) {
    Graph *g = kernel->graph;
    Accumulator a = in_two_levels(kernel, ranges, fold, folding);
    if (folding.one_part || folding.part_size < INT64_MAX || !rounds(fold)) return a;
    // A part that never ends must be as accurate as a total.
    Nodes values = a.part.values;
    a.single = ir_substitute(g, a.part.finish, a.part.state, a.single);
    a.part = a.total;
    a.part.values = values;
    a.part.survey = (Nodes){0};
    a.part.step = ir_substitute(g, a.total.join, a.total.other, a.single);
    total_like_part(g, &a);
    return a;
}

Nodes accumulator_results(Graph *g, const Accumulator *a, Nodes state) {
    return ir_substitute(g, a->total.finish, a->total.state,
                         ir_substitute(g, a->part.finish, a->part.state, state));
}

bool folds_can_join(const Kernel *kernel) {
    Nodes all = ir_reach_stages(kernel->graph, kernel_roots(kernel));
    EACH (node, all)
        if ((*node)->op == OP_FOLD && (*node)->fold->recipe && !(*node)->fold->recipe->join.count)
            return false;
    return true;
}

bool folds_round(const Kernel *kernel) {
    Nodes all = ir_reach_stages(kernel->graph, kernel_roots(kernel));
    EACH (node, all)
        if (rounds(*node)) return true;
    return false;
}
