#include "lower/running.h"

#include "ir/fold.h"
#include "ir/recipe.h"
#include "ir/window.h"
#include "lower/code_size.h"

typedef struct {
    const Kernel *kernel;
    Ranges *ranges;
    int64_t most;
    DimSet lanes;
    RunningFold *fold;
    Carried extra;   // what follows the state in the fold's `carried`
    Nodes renewed;   // the state, once it is
    NodeMap results; // of each fold, by its key
    bool is_exact;
} Builder;

const char *running_obstacle(const Kernel *kernel) {
    DimSet own = 0, idle = 0;
    if (kernel->windows.count > 2)
        return "there are more than two. A kernel for the third would avoid that";
    EACH (window, kernel->windows) {
        if (!window->stride || !ir_is(window->stride, 1) || !ir_is(window->step, 1))
            return "it has a stride or a dilation. Both of 1 would avoid that";
        own |= dim_bit(window->tap) | dim_bit(window->out);
        idle |= dim_bit(window->at);
    }
    Nodes all = ir_reach_stages(kernel->graph, kernel_roots(kernel));
    EACH (node, all) {
        if ((*node)->op != OP_FOLD) continue;
        if ((*node)->phase > 1)
            return "one fold holds another. Folds side by side, or var, would avoid that";
        if (nodes_dims(ir_args(*node)) & own)
            return "an element has a weight or reads center(). A product of fixed weights, one for "
                   "each dim, would cost less";
        idle &= ~nodes_dims(ir_args(*node));
    }
    if (idle) return "its elements are all the same. A product with count() would avoid that";
    if (!folds_can_join(kernel) || join_size(kernel) > LARGE_JOIN)
        return "a fold has no _join, or a large one. A small one would avoid that";
    return NULL;
}

static Nodes add_variables(const Builder *b, Nodes *list, Nodes like, const char *label) {
    Graph *g = b->kernel->graph;
    Nodes added = nodes_copy(g, like);
    for (int i = 0; i < like.count; i++)
        added.at[i] = ir_variable(g, like.at[i]->type, label ? label : like.at[i]->label, b->lanes);
    nodes_append(g, list, added);
    return added;
}

// Returns the sum, as its total has it.
static Node *add_renewal(Builder *b, Node *fold, Node *other) {
    Graph *g = b->kernel->graph;
    Carried *c = &b->extra;
    Accumulator a = accumulator_for(b->kernel, b->ranges, fold, (Folding){.part_size = b->most});
    Nodes part = add_variables(b, &c->variables, a.part.state, "part");
    Nodes total = add_variables(b, &c->variables, a.total.state, "total");
    Nodes widened = ir_substitute(g, a.part.finish, a.part.state, part);
    Nodes joined = ir_substitute(g, a.total.join, nodes_concat(g, a.total.state, a.total.other),
                                 nodes_concat(g, total, widened));
    nodes_append(g, &c->init, nodes_concat(g, a.part.init, a.total.init));
    nodes_append(g, &c->step,
                 nodes_concat(g, NODES(ir_binary(g, OP_ADD, part.at[0], other)), total));
    nodes_append(g, &c->renewed, nodes_concat(g, a.part.init, joined));
    return ir_substitute(g, a.total.finish, a.total.state, joined).at[0];
}

static Node *all_windows_hold(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *holds = ir_bool(g, true);
    EACH (window, kernel->windows)
        holds = ir_and(g, holds, window_holds(g, window, ir_index(g, window->at)));
    return holds;
}

static Nodes add_fold(Builder *b, Node *node) {
    Graph *g = b->kernel->graph;
    RunningFold *f = b->fold;
    FoldKind kind = node->fold->kind;
    Accumulator a =
        accumulator_for(b->kernel, b->ranges, node, (Folding){b->most, .one_part = true});
    // The place that an argmax starts from is one window's own, so here it starts from none.
    bool finds_place = kind == FOLD_ARGMAX || kind == FOLD_ARGMIN;
    Nodes init = nodes_copy(g, a.part.init);
    if (finds_place) init.at[1] = ir_constant(g, init.at[1]->type, type_highest(init.at[1]->type));

    Nodes state = add_variables(b, &f->state, a.part.state, NULL);
    Nodes other = add_variables(b, &f->other, a.part.state, "value");
    Nodes single = ir_substitute(g, a.single, a.part.values, a.values);
    nodes_append(g, &f->init, init);
    nodes_append(g, &f->join,
                 ir_substitute(g, a.part.join, nodes_concat(g, a.part.state, a.part.other),
                               nodes_concat(g, state, other)));
    for (int i = 0; i < state.count; i++)
        PUSH(g->arena, f->element,
             ir_select(g, all_windows_hold(b->kernel), single.at[i], init.at[i]));

    bool rounds = kind == FOLD_SUM && type_is_float(node->type);
    nodes_append(g, &b->renewed, rounds ? NODES(add_renewal(b, node, other.at[0])) : state);
    f->rounds |= rounds;
    f->is_idempotent &= kind == FOLD_MAX || kind == FOLD_MIN;
    f->is_regroupable &= fold_is_monoid(kind);
    b->is_exact &= kind == FOLD_SUM && !rounds;

    Nodes results = accumulator_results(g, &a, state);
    if (finds_place)
        results.at[0] =
            ir_select(g, ix_at_least(g, windows_count(b->kernel), 1), results.at[0], ix(g, -1));
    return results;
}

static Node *replace_fold(Rewriter *rewriter, Node *node) {
    Builder *b = rewriter->context;
    Graph *g = rewriter->graph;
    if (node->op != OP_FOLD) return NULL;
    if (node->fold->kind == FOLD_COUNT) return windows_count(b->kernel);
    Node *key = fold_key(g, node);
    const Nodes *results = map_get(&b->results, key);
    if (!results) {
        Nodes added = add_fold(b, node);
        map_put(&b->results, key, results = NEW(g->arena, added));
    }
    return results->at[node->slot];
}

const RunningFold *running_fold(const Kernel *kernel, Ranges *ranges, int64_t most, DimSet lanes) {
    Graph *g = kernel->graph;
    if (running_obstacle(kernel)) return NULL;
    RunningFold *f = NEW(g->arena, (RunningFold){.is_idempotent = true, .is_regroupable = true});
    Builder b = {kernel, ranges, most, lanes, f, .results.arena = g->arena, .is_exact = true};
    Rewriter folds = rewriter_new(g, replace_fold, &b);
    f->stores = rewrite_all(&folds, stores_roots(g, stores_of(kernel)));
    for (int i = 0; b.is_exact && i < f->state.count; i++)
        PUSH(g->arena, f->without, ir_binary(g, OP_SUB, f->state.at[i], f->other.at[i]));
    f->carried =
        (Carried){nodes_concat(g, f->state, b.extra.variables),
                  nodes_concat(g, f->init, b.extra.init), nodes_concat(g, f->join, b.extra.step),
                  f->rounds ? nodes_concat(g, b.renewed, b.extra.renewed) : (Nodes){0}};
    return f->state.count ? f : NULL;
}

Nodes running_join(Graph *g, const RunningFold *fold, Nodes a, Nodes b) {
    return ir_substitute(g, fold->join, nodes_concat(g, fold->state, fold->other),
                         nodes_concat(g, a, b));
}

Nodes running_without(Graph *g, const RunningFold *fold, Nodes a, Nodes b) {
    return ir_substitute(g, fold->without, nodes_concat(g, fold->state, fold->other),
                         nodes_concat(g, a, b));
}
