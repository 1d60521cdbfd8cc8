#include "lower/unroll.h"

#include "ir/fold.h"
#include "ir/recipe.h"
#include "ir/window.h"
#include "lower/accuracy.h"
#include "lower/code_size.h"

#include <stdlib.h>

enum { MAX_LENGTH = 1 << 12 }; // of a window whose elements are visited even if they do not count

typedef struct {
    const Kernel *kernel;
    Ranges *ranges;
    int budget, chained_steps;
    const Dim *outermost;
    Neighbour neighbour; // its dim may be null
    bool only_own;
} Unrolling;

typedef struct {
    Graph *graph;
    Accumulator accumulator;
    LIST(const Window *) windows;
    int first_unrolled;
    bool regroups; // joining costs no more than a step
    int chained_steps;
    Neighbour neighbour;
} Unrolled;

static Nodes third(const Node *loop, int which) {
    int count = (loop->count - 1) / 3;
    return (Nodes){.at = &loop->args[1 + which * count], .count = count};
}

Nodes loop_variables(const Node *loop) {
    return third(loop, 0);
}
Nodes loop_firsts(const Node *loop) {
    return third(loop, 1);
}
Nodes loop_nexts(const Node *loop) {
    return third(loop, 2);
}

Nodes loop_results(Graph *g, const Dim *dim, Node *count, Nodes variables, Nodes firsts,
                   Nodes nexts) {
    Nodes args = nodes_concat(g, NODES(count), variables), results = {0};
    nodes_append(g, &args, firsts);
    nodes_append(g, &args, nexts);
    Node *loop =
        ir_make(g, (Node){.op = OP_LOOP, .dim = dim, .count = args.count, .args = args.at});
    for (int i = 0; i < variables.count; i++)
        PUSH(g->arena, results,
             ir_make(g, (Node){.op = OP_PICK,
                               .type = variables.at[i]->type,
                               .slot = i,
                               .count = 1,
                               .args = &loop}));
    return results;
}

// In all of these, an empty state is one that has met no element yet.
static Nodes or_init(const Unrolled *u, Nodes state) {
    return state.count ? state : u->accumulator.part.init;
}

static Nodes joined(const Unrolled *u, Nodes a, Nodes b) {
    const Recipe *r = &u->accumulator.part;
    if (!a.count || !b.count) return a.count ? a : b;
    return ir_substitute(u->graph, r->join, nodes_concat(u->graph, r->state, r->other),
                         nodes_concat(u->graph, a, b));
}

static Nodes guarded(const Unrolled *u, Node *holds, Nodes after, Nodes before) {
    Nodes state = {0};
    after = or_init(u, after);
    for (int i = 0; i < after.count; i++)
        PUSH(u->graph->arena, state,
             ir_select(u->graph, holds, after.at[i], or_init(u, before).at[i]));
    return state;
}

static Nodes fold_from(const Unrolled *u, int level, Nodes state, Nodes values);

// Folds in what lies at one tap of the window at this level.
static Nodes fold_tap(const Unrolled *u, int level, Nodes state, Nodes values, Node *tap) {
    Graph *g = u->graph;
    const Window *window = u->windows.at[level];
    Node *position = window_position(g, window, tap), *holds = window_holds(g, window, position);
    values = window_element(g, window, values, tap);
    if (u->regroups && level + 1 < u->windows.count)
        return joined(u, state,
                      guarded(u, holds, fold_from(u, level + 1, (Nodes){0}, values), (Nodes){0}));
    return guarded(u, holds, fold_from(u, level + 1, state, values), state);
}

static Nodes fold_in_loop(const Unrolled *u, int level, Nodes state, Nodes values) {
    Graph *g = u->graph;
    const Window *window = u->windows.at[level];
    Nodes variables = {0};
    EACH (like, u->accumulator.part.state)
        PUSH(g->arena, variables,
             ir_variable(g, (*like)->type, (*like)->label, dim_state_bit(window->tap)));
    return loop_results(g, window->tap, window->count, variables, or_init(u, state),
                        fold_tap(u, level, variables, values, ir_index(g, window->tap)));
}

// The taps from `first` up or down to `end`.
static Nodes fold_run(const Unrolled *u, int level, Nodes state, Nodes values, int64_t first,
                      int64_t end) {
    Nodes earlier = {0};
    for (int64_t done = 0; done < llabs(end - first); done++) {
        if (u->regroups && done && done % u->chained_steps == 0)
            earlier = joined(u, earlier, state), state = (Nodes){0};
        state = fold_tap(u, level, state, values,
                         ix(u->graph, end > first ? first + done : first - done));
    }
    return joined(u, earlier, state);
}

// Whether neighbours have the same elements in this window, but for those at its ends.
static bool is_shared(const Unrolled *u, const Window *window, Nodes values) {
    return u->regroups && window->out == u->neighbour.dim && window_is_fixed(u->graph, window) &&
           ir_is(window->step, 1) && window->count->value.i > 0 &&
           !(nodes_dims(values) & dim_bit(window->tap));
}

static Nodes fold_from(const Unrolled *u, int level, Nodes state, Nodes values) {
    Graph *g = u->graph;
    const Recipe *r = &u->accumulator.part;
    if (level == u->windows.count) {
        if (!state.count) return ir_substitute(g, u->accumulator.single, r->values, values);
        return ir_substitute(g, r->step, nodes_concat(g, r->state, r->values),
                             nodes_concat(g, state, values));
    }
    if (level < u->first_unrolled) return fold_in_loop(u, level, state, values);
    const Window *window = u->windows.at[level];
    int64_t count = window->count->value.i;
    if (!is_shared(u, window, values)) return fold_run(u, level, state, values, 0, count);
    int64_t pivot = count - 1 - u->neighbour.number % count;
    return joined(u, fold_run(u, level, state, values, pivot, -1),
                  fold_run(u, level, (Nodes){0}, values, pivot + 1, count));
}

static Node *chain_length(const Kernel *kernel) {
    Node *chain = ix(kernel->graph, 0);
    EACH (window, kernel->windows) chain = ix_add(kernel->graph, chain, window->count);
    return chain;
}

static Nodes results_of(const Unrolling *unrolling, Node *fold) {
    const Kernel *kernel = unrolling->kernel;
    Graph *g = kernel->graph;
    Unrolled u = {.graph = g,
                  .regroups = fold_is_monoid(fold->fold->kind),
                  .chained_steps = unrolling->chained_steps,
                  .neighbour = unrolling->neighbour};
    long double size = 1, copies = 1;
    int budget = unrolling->budget;
    if (fold->fold->kind == FOLD_USER)
        budget = MIN(budget, UNROLLED_STEPS / MAX(1, ir_size(g, fold->fold->recipe->step)));
    for (int w = 0; w < kernel->windows.count; w++) {
        if (!(fold->fold->windows >> w & 1)) continue;
        PUSH(g->arena, u.windows, &kernel->windows.at[w]);
        size *= range_of(unrolling->ranges, LAST(u.windows)->count).high;
        if (!u.regroups || kernel->windows.at[w].out != unrolling->outermost) continue;
        LAST(u.windows) = u.windows.at[0];
        u.windows.at[0] = &kernel->windows.at[w];
    }
    for (u.first_unrolled = u.windows.count; u.first_unrolled > 0; u.first_unrolled--) {
        const Node *count = u.windows.at[u.first_unrolled - 1]->count;
        if (!ir_is_const(count) || (copies *= count->value.i) > MAX(budget, 1)) break;
    }
    bool is_long = fold->fold->kind == FOLD_SUM && type_is_float(fold->type) &&
                   range_of(unrolling->ranges, chain_length(kernel)).high > MAX_CHAIN;
    Folding folding = {is_long ? INT64_MAX : (int64_t)MIN(size, MAX_SIZE), !is_long, true};
    u.accumulator = accumulator_for(kernel, unrolling->ranges, fold, folding);
    // Outputs share no row of a window with weights of its own, so one chain takes the fewest
    // steps.
    DimSet taps = 0;
    EACH (window, u.windows) taps |= dim_bit((*window)->tap);
    if (u.neighbour.dim && (nodes_dims(ir_args(fold)) & taps) == taps && size <= MAX_CHAIN)
        u.regroups = false;
    Nodes state = or_init(&u, fold_from(&u, 0, (Nodes){0}, u.accumulator.values));
    return accumulator_results(g, &u.accumulator, state);
}

static Node *unroll_fold(Rewriter *rewriter, Node *node) {
    const Unrolling *unrolling = rewriter->context;
    if (node->op != OP_FOLD) return NULL;
    bool is_wanted = !unrolling->only_own;
    EACH (own, unrolling->kernel->folds) is_wanted |= *own == node->fold;
    if (!is_wanted) return NULL;
    if (node->fold->kind == FOLD_COUNT) return windows_count_by_tests(unrolling->kernel);
    Node *fold = rewrite_args(rewriter, node);
    Nodes results = results_of(unrolling, fold);
    // The fold's other results come from the same loop.
    for (int slot = 0; slot < results.count; slot++) {
        Node pattern = *node;
        pattern.slot = slot;
        pattern.type = results.at[slot]->type;
        map_put(&rewriter->done, ir_make(rewriter->graph, pattern), results.at[slot]);
    }
    return results.at[node->slot];
}

Nodes unroll_folds(const Kernel *kernel, Ranges *ranges, Nodes roots, int budget, int chained_steps,
                   const Dim *outermost) {
    return unroll_for_neighbour(kernel, ranges, roots, budget, chained_steps, outermost,
                                (Neighbour){0});
}

Nodes unroll_for_neighbour(const Kernel *kernel, Ranges *ranges, Nodes roots, int budget,
                           int chained_steps, const Dim *outermost, Neighbour neighbour) {
    Unrolling unrolling = {kernel, ranges, budget, chained_steps, outermost, neighbour, false};
    return ir_rewrite(kernel->graph, roots, unroll_fold, &unrolling);
}

Nodes unroll_own_folds(const Kernel *kernel, Ranges *ranges, Nodes roots, int budget) {
    Unrolling unrolling = {kernel, ranges, budget, MAX_CHAIN, .only_own = true};
    return ir_rewrite(kernel->graph, roots, unroll_fold, &unrolling);
}

Node *unroll_limit(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *when = ir_bool(g, true);
    EACH (window, kernel->windows) {
        if (window->count->dims) return ir_bool(g, false);
        when = ir_and(g, when, ix_at_most(g, window->count, MAX_LENGTH));
    }
    return when;
}

Node *unroll_condition(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *when = unroll_limit(kernel);
    return folds_round(kernel) ? ir_and(g, when, ix_at_most(g, chain_length(kernel), MAX_CHAIN))
                               : when;
}
