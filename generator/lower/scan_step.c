#include "lower/scan_step.h"

#include "ir/fold.h"
#include "ir/recipe.h"
#include "lower/accuracy.h"
#include "lower/nests.h"

typedef struct {
    const Kernel *kernel;
    Graph *graph;
    ScanStep *step;
    ScanSharing sharing;
    ScanLevel *levels; // by phase
    NodeMap results;   // of each fold, by its key
} Stepper;

static Nodes variables_like(Graph *g, Nodes likes, DimSet dims) {
    Nodes variables = {0};
    EACH (like, likes)
        PUSH(g->arena, variables, ir_variable(g, (*like)->type, (*like)->label, dims));
    return variables;
}

// A part takes a whole row, which is short or else, if `is_endless`, is folded as a total is.
static Accumulator accumulator(const Stepper *s, Node *fold, Loop loop, bool is_endless) {
    int64_t length = (int64_t)MIN(range_of(s->step->ranges, loop.count).high, MAX_SIZE);
    is_endless &= length > MAX_CHAIN && type_is_float(fold->type);
    return accumulator_for(s->kernel, s->step->ranges, fold,
                           (Folding){is_endless ? INT64_MAX : length, !is_endless, false});
}

// Returns the fold's new variables, and sets their next values.
static Nodes add_recurrence(Graph *g, Recurrence *r, const Accumulator *a, Loop loop,
                            Nodes *nexts) {
    Nodes state = variables_like(g, a->part.state, dim_state_bit(loop.dim));
    *nexts = ir_substitute(g, a->part.step, nodes_concat(g, a->part.state, a->part.values),
                           nodes_concat(g, state, a->values));
    nodes_append(g, &r->variables, state);
    nodes_append(g, &r->firsts, a->part.init);
    nodes_append(g, &r->nexts, *nexts);
    return state;
}

static Nodes in_order(const Stepper *s, Node *fold) {
    Loop loop = s->step->ordered.loop;
    Accumulator a = accumulator(s, fold, loop, true);
    Nodes nexts = {0}, state = add_recurrence(s->graph, &s->step->states, &a, loop, &nexts);
    ScanKind scan = fold->fold->scan;
    return accumulator_results(s->graph, &a, scan && !scan_is_exclusive(scan) ? nexts : state);
}

static Nodes of_group(const Stepper *s, Node *fold) {
    Graph *g = s->graph;
    ScanStep *step = s->step;
    Accumulator a = accumulator(s, fold, step->group, false);
    Nodes sums = add_recurrence(g, &step->sums, &a, step->group, &(Nodes){0});
    nodes_append(g, &step->other_sums, a.part.other);
    nodes_append(g, &step->sums_join, ir_substitute(g, a.part.join, a.part.state, sums));
    return accumulator_results(g, &a, sums);
}

// Returns its new variables.
static Nodes add_totals(Graph *g, ScanLevel *level, const Recipe *total, const Dim *dim) {
    Pass *pass = &level->pass;
    Nodes totals = variables_like(g, total->state, dim_state_bit(dim));
    Nodes others = variables_like(g, total->state, 0);
    nodes_append(g, &pass->total, totals);
    nodes_append(g, &pass->other_total, others);
    nodes_append(g, &pass->total_init, total->init);
    nodes_append(g, &pass->total_join,
                 ir_substitute(g, total->join, nodes_concat(g, total->state, total->other),
                               nodes_concat(g, totals, others)));
    return totals;
}

static Nodes shared(const Stepper *s, Node *fold, ScanLevel *level) {
    Graph *g = s->graph;
    Loop loop = s->step->shared.loop;
    DimSet dims = dim_state_bit(loop.dim);
    Accumulator a = accumulator(s, fold, loop, false);
    Pass *pass = &level->pass;
    Nodes state = variables_like(g, a.part.state, dims), other = variables_like(g, state, dims),
          before = variables_like(g, state, dims), through = variables_like(g, state, dims);
    nodes_append(g, &pass->state, state);
    nodes_append(g, &pass->other, other);
    nodes_append(g, &pass->init, a.part.init);
    nodes_append(g, &pass->join,
                 ir_substitute(g, a.part.join, nodes_concat(g, a.part.state, a.part.other),
                               nodes_concat(g, state, other)));
    nodes_append(g, &level->element, ir_substitute(g, a.single, a.part.values, a.values));
    nodes_append(g, &level->before, before);
    nodes_append(g, &level->through, through);

    bool widens = s->sharing == SCANS_WIDENED && type_is_float(fold->type);
    Accumulator wide =
        accumulator_for(s->kernel, s->step->ranges, fold, (Folding){.part_size = MAX_SIZE});
    Nodes totals = add_totals(g, level, widens ? &wide.total : &a.part, loop.dim), last = {0};
    nodes_append(g, &pass->widen,
                 widens ? ir_substitute(g, wide.part.finish, wide.part.state, state) : state);
    // A compensated sum has more parts than the state that it stands for.
    Nodes held = totals.count == state.count
                     ? totals
                     : ir_substitute(g, wide.total.finish, wide.total.state, totals);
    for (int i = 0; i < state.count; i++)
        PUSH(g->arena, last, ir_cast(g, state.at[i]->type, held.at[i]));
    nodes_append(g, &level->narrow, last);
    level->is_ordered |= fold_needs_scan(fold->fold);
    ScanKind scan = fold->fold->scan;
    return accumulator_results(g, &a, !scan ? last : scan_is_exclusive(scan) ? before : through);
}

static Node *replace_fold(Rewriter *rewriter, Node *node) {
    Stepper *s = rewriter->context;
    Graph *g = s->graph;
    if (node->op != OP_FOLD) return NULL;
    const Dim *dim = LAST(fold_dims(s->kernel, node->fold));
    if (!node->count) return dim->size;
    Node *key = fold_key(g, node);
    if (!map_get(&s->results, key)) {
        Node *fold = rewrite_args(rewriter, node);
        Nodes results = dim == s->step->group.dim ? of_group(s, fold)
                        : dim == s->step->ordered.loop.dim
                            ? in_order(s, fold)
                            : shared(s, fold, &s->levels[node->phase]);
        map_put(&s->results, key, NEW(g->arena, results));
    }
    return ((const Nodes *)map_get(&s->results, key))->at[node->slot];
}

static void find_loops(const Kernel *kernel, ScanStep *step, ScanSharing sharing, Nodes all) {
    const Dim *last = LAST(kernel->over);
    EACH (node, all)
        if (is_group_fold(kernel, *node)) step->group = (Loop){last, last->size};
    EACH (dim, kernel->over) {
        if (*dim == step->group.dim) continue;
        ScanLoop *scan = sharing != SCANS_IN_ORDER && *dim == last ? &step->shared : &step->ordered;
        scan->loop = (Loop){*dim, (*dim)->size};
        EACH (node, all)
            if (is_scan(*node) && (*node)->fold->binds == dim_bit(*dim))
                scan->is_backward = scan_is_backward((*node)->fold->scan);
    }
}

// For example, a recurrence that is taken in order never reads its gain.
static void drop_unread_states(Graph *g, ScanStep *step) {
    Recurrence all = step->states;
    step->states = (Recurrence){0};
    for (int known = -1; known < step->states.variables.count;) {
        known = step->states.variables.count;
        Nodes read = ir_reach(g, scan_step_roots(g, step));
        for (int i = 0; i < all.variables.count; i++) {
            Node *variable = all.variables.at[i];
            if (nodes_find(read, variable) < 0 || nodes_find(step->states.variables, variable) >= 0)
                continue;
            PUSH(g->arena, step->states.variables, variable);
            PUSH(g->arena, step->states.firsts, all.firsts.at[i]);
            PUSH(g->arena, step->states.nexts, all.nexts.at[i]);
        }
    }
}

ScanStep scan_step(const Kernel *kernel, Node *when, ScanSharing sharing) {
    Graph *g = kernel->graph;
    ScanStep step = {ranges_new(kernel, when), .kept = loops_kept(kernel)};
    Nodes roots = stores_roots(g, stores_of(kernel));
    loops_order(g, step.kept, roots);
    loops_merge(step.ranges, &step.kept, &roots);
    find_loops(kernel, &step, sharing, ir_reach(g, roots));

    int phases = 1;
    EACH (root, roots) phases = MAX(phases, (*root)->phase + 1);
    Stepper s = {
        kernel, g, &step, sharing, NEW_ARRAY(g->arena, ScanLevel, phases), {.arena = g->arena}};
    Stores stores = stores_from(g, ir_rewrite(g, roots, replace_fold, &s));
    for (int i = 0; i < stores.count; i++)
        PUSH(g->arena,
             *(output_is_per_element(kernel, &kernel->outputs.at[i]) ? &step.stores
                                                                     : &step.row_stores),
             stores.at[i]);
    for (int phase = 0; phase < phases; phase++)
        if (s.levels[phase].element.count) PUSH(g->arena, step.levels, s.levels[phase]);
    drop_unread_states(g, &step);
    return step;
}

Nodes scan_level_join(Graph *g, const ScanLevel *level, Nodes first, Nodes second) {
    const Pass *pass = &level->pass;
    return ir_substitute(g, pass->join, nodes_concat(g, pass->state, pass->other),
                         nodes_concat(g, first, second));
}

static void add_places(Graph *g, NodePlaces *places, Nodes nodes) {
    EACH (node, nodes) PUSH(g->arena, *places, node);
}

NodePlaces scan_step_places(Graph *g, ScanStep *step) {
    NodePlaces places = {0};
    add_places(g, &places, step->states.nexts);
    add_places(g, &places, step->sums.nexts);
    EACH (level, step->levels) add_places(g, &places, level->element);
    for (int i = 0; i < 2; i++)
        EACH (store, *(i ? &step->row_stores : &step->stores)) {
            PUSH(g->arena, places, &store->value);
            PUSH(g->arena, places, &store->when);
        }
    return places;
}

Nodes scan_step_roots(Graph *g, const ScanStep *step) {
    ScanStep same = *step;
    NodePlaces places = scan_step_places(g, &same);
    Nodes roots = {0};
    EACH (place, places) PUSH(g->arena, roots, **place);
    return roots;
}

bool scans_along_rows(const ScanStep *step) {
    Graph *g = step->ranges->graph;
    const Dim *dim = step->shared.loop.dim ? step->shared.loop.dim : step->ordered.loop.dim;
    Nodes roots = nodes_concat(g, scan_step_roots(g, step), stores_roots(g, step->stores));
    return !step->kept.count || ir_is(LAST(step->kept).count, 1) ||
           loops_affinity(g, roots, dim) >= loops_affinity(g, roots, LAST(step->kept).dim);
}
