// A ranged fold in a window or a tapped let is needed at other positions than a nest's own. It is
// written out if it is short. Else it is looked up in a temporary, if the boundaries can be applied
// to its result instead of its reads. Failing that, it is a loop where it stands.
//
// A scan that stands there is a fold with a condition, and a rank is found a bit at a time.
//
// Short folds are written out elsewhere too, which saves a nest and a temporary for each.
#include "ir/builtins.h"
#include "ir/fold.h"
#include "ir/window.h"
#include "lower/code_size.h"
#include "lower/nests.h"
#include "lower/network.h"
#include "lower/unroll.h"

typedef struct {
    Splitter *splitter;
    Graph *graph;
    Ranges *ranges;
    Rewriter here, moved; // for what stands outside windows and stages, and inside
    NodeMap alike;   // folds that are also moved, and must have the same bits where they are not
    NodeMap results; // of each fold that is inlined, by its key
    NodeMap temporaries; // by the value that each holds
    DimSet not_written_out;
} Mover;

// Its elements, if they are few enough to write out; else more than that.
static int64_t short_length(Graph *g, Dims range) {
    int64_t count = 1;
    EACH (dim, range) {
        if (!ir_is(ix_at_most(g, (*dim)->size, WRITTEN_OUT_RANGE), true)) return INT32_MAX;
        count *= (*dim)->size->value.i;
    }
    return count;
}

bool range_is_short(Graph *g, Dims range) {
    return short_length(g, range) <= WRITTEN_OUT_RANGE;
}

static bool is_short(Graph *g, const Node *fold) {
    return range_is_short(g, fold->fold->range) &&
           short_length(g, fold->fold->range) * ir_size(g, ir_args(fold)) <= WRITTEN_OUT_SIZE;
}

// The element of a scan, at a step of the counter: its values, and whether the scan reaches it.
static Nodes scanned_element(Graph *g, const Node *scan, const Dim *counter) {
    const Dim *dim = LAST(scan->fold->range);
    Node *here = ir_index(g, dim), *there = ir_index(g, counter);
    bool is_backward = scan_is_backward(scan->fold->scan);
    if (is_backward) there = ix_sub(g, ix_plus(g, dim->size, -1), there);
    Nodes values = ir_substitute(g, ir_args(scan), NODES(here), NODES(there));
    if (!scan->fold->recipe && values.count == 2)
        values = nodes_copy(g, NODES(ir_binary(g, OP_MUL, values.at[0], values.at[1])));
    PUSH(g->arena, values,
         ir_binary(g, scan_is_exclusive(scan->fold->scan) ? OP_LT : OP_LE,
                   is_backward ? here : there, is_backward ? there : here));
    return values;
}

// All results of a fold whose operands are settled.
static Nodes unroll(Mover *m, const Node *node) {
    Graph *g = m->graph;
    DimSet taken = nodes_loop_dims(ir_reach_stages(g, ir_args(node)));
    Dims counters = {0};
    Nodes values = ir_args(node), results = {0};
    EACH (dim, node->fold->range) {
        PUSH(g->arena, counters,
             splitter_counter(m->splitter, *dim, (*dim)->size, taken | dims_set(counters)));
        values = is_scan(node) ? scanned_element(g, node, LAST(counters))
                               : ir_substitute(g, values, NODES(ir_index(g, *dim)),
                                               NODES(ir_index(g, LAST(counters))));
    }
    Kernel *own = kernel_with_roots(m->splitter->kernel, kernel_roots(m->splitter->kernel));
    windows_over(own, counters);
    Fold like = *node->fold;
    like.range = (Dims){0};
    like.windows = ALL_WINDOWS;
    like.has_condition |= like.scan != SCAN_NONE;
    like.scan = SCAN_NONE;
    const Fold *fold = fold_find(own, like);
    for (int slot = 0; slot < (like.recipe ? like.recipe->finish.count : 1); slot++) {
        Type type = like.recipe ? like.recipe->finish.at[slot]->type : node->type;
        PUSH(g->arena, results,
             fold_expand(own, METHOD_TWO_PASSES, fold_node(g, fold, type, slot, values),
                         nodes_copy(g, values)));
    }
    return unroll_own_folds(own, m->ranges, results, is_short(g, node) ? WRITTEN_OUT_RANGE : 1);
}

static Node *inlined(Mover *m, Rewriter *context, Node *node) {
    Node *fold = rewrite_args(context, node);
    Node *key = fold_key(m->graph, fold);
    if (!map_get(&m->results, key)) {
        Nodes results = unroll(m, fold);
        map_put(&m->results, key, NEW(m->graph->arena, results));
    }
    return ((const Nodes *)map_get(&m->results, key))->at[node->slot];
}

// The one position at which the fold reads along a dim, if that is all that it knows of the dim.
static Node *sole_position(Graph *g, Node *fold, const Dim *dim) {
    Nodes all = ir_reach(g, NODES(fold));
    Node *index = ir_index(g, dim), *bound = NULL;
    EACH (node, all) {
        if ((*node)->op == OP_BOUND && (*node)->args[0] == index) bound = *node;
        // A load with no boundary is known to be inside.
        if ((*node)->op == OP_LOAD && nodes_find(ir_args(*node), index) >= 0) return index;
    }
    Node *rest = bound ? ir_replace(g, fold, bound, ir_variable(g, TYPE_I64, NULL, 0)) : fold;
    return rest->dims & dim_bit(dim) ? NULL : bound;
}

// Null if no temporary can serve.
static Node *looked_up(Mover *m, Node *fold) {
    Graph *g = m->graph;
    Kernel *kernel = m->splitter->kernel;
    Node *value = fold, *positions[MAX_DIMS] = {0};
    if (holds_windowed_fold(g, NODES(fold))) return NULL;
    Dims varying = kernel_dims(kernel, fold->dims);
    DimSet named = 0; // which nothing may move along
    Nodes all = ir_reach_stages(g, NODES(fold));
    EACH (node, all)
        if (is_scan(*node) || is_sort(*node)) named |= (*node)->fold->binds;
    EACH (each, varying) {
        const Dim *dim = *each, *stored = dim;
        if (named & dim_bit(dim)) {
            positions[dim->id] = ir_bound(g, BOUNDARY_SKIP, ir_index(g, dim), dim->size);
            continue;
        }
        bool moves = dims_find(kernel->over, dim) >= 0, may_be_empty = false;
        EACH (window, kernel->windows) {
            if (window->at != dim) continue;
            if (fold->dims & dim_bit(window->out)) return NULL;
            moves = true, stored = window->dim, may_be_empty = !window->stride;
        }
        Node *position = positions[stored->id] =
            moves ? sole_position(g, fold, dim) : ir_index(g, dim);
        if (!position ||
            (may_be_empty && position->op == OP_BOUND && boundary_maps(position->mode)))
            return NULL;
        value = ir_replace(g, value, position, ir_index(g, dim));
        value = ir_replace(g, value, ir_index(g, dim), ir_index(g, stored));
    }
    if (!map_get(&m->temporaries, value)) {
        Output made = temporary_new(m->splitter, layout_of(kernel, value->dims),
                                    rewrite_args(&m->here, value));
        PUSH(g->arena, kernel->outputs, made);
        map_put(&m->temporaries, value, NEW(g->arena, made));
    }
    const Output *temporary = map_get(&m->temporaries, value);
    Nodes at = {0};
    EACH (dim, temporary->tensor->dims) PUSH(g->arena, at, positions[(*dim)->id]);
    return temporary_read(g, *temporary, fold->type, at.at);
}

static Node *moved_rank(Mover *m, Node *node) {
    Kernel *kernel = m->splitter->kernel;
    bool is_network = network_suits(kernel, node->args[0]);
    Node *found = is_network ? NULL : looked_up(m, node);
    if (found) return found;
    node = rewrite_args(&m->moved, node);
    return is_network ? network_rank(kernel, node) : bisection_rank(m->splitter, node);
}

static Node *settle_moved(Rewriter *rewriter, Node *node) {
    Mover *m = rewriter->context;
    if (node->op == OP_RANK && is_ranged_fold(node->args[0])) return moved_rank(m, node);
    if (!is_ranged_fold(node) || is_sort(node)) return NULL;
    Node *found = is_short(m->graph, node) ? NULL : looked_up(m, node);
    return found ? found : inlined(m, rewriter, node);
}

static Node *settle_here(Rewriter *rewriter, Node *node) {
    Mover *m = rewriter->context;
    if (node->op == OP_TAP || is_windowed_fold(node) || map_get(&m->alike, node))
        return rewrite(&m->moved, node);
    if (!is_ranged_fold(node) || node->fold->binds & m->not_written_out ||
        !is_short(m->graph, node) || is_scan(node) || is_sort(node) ||
        holds_scan_or_sort(m->graph, node))
        return NULL;
    return inlined(m, rewriter, node);
}

static Nodes settle(void *context, Nodes roots) {
    return rewrite_all(&((Mover *)context)->here, roots);
}

static void find_alike(Mover *m, Nodes all) {
    Graph *g = m->graph;
    Nodes moved = {0};
    EACH (node, all) {
        if ((*node)->op == OP_TAP) PUSH(g->arena, moved, (*node)->stage);
        if (is_windowed_fold(*node)) nodes_append(g, &moved, ir_args(*node));
    }
    moved = ir_reach_stages(g, moved);
    EACH (node, moved) {
        Node *fold = *node;
        if (!is_ranged_fold(fold) || is_sort(fold)) continue;
        EACH (window, m->splitter->kernel->windows)
            fold = ir_replace(g, fold, ir_index(g, window->at), ir_index(g, window->dim));
        map_put(&m->alike, fold, fold);
    }
}

// A planner does better with a fold that is a reduce's only kind, or whose dim an output has.
static DimSet left_to_planners(const Kernel *kernel, Nodes all) {
    DimSet dims = dims_set(kernel->over), first = 0;
    bool is_one_range = kernel->kind == KERNEL_REDUCE;
    EACH (window, kernel->windows) dims |= dim_bit(window->dim) | dim_bit(window->tap);
    EACH (window, kernel->windows) dims |= dim_bit(window->out);
    EACH (output, kernel->outputs) dims |= dims_set(output->tensor->dims);
    EACH (node, all) {
        if (!is_ranged_fold(*node)) continue;
        first = first ? first : (*node)->fold->binds;
        is_one_range &= (*node)->fold->binds == first;
    }
    return is_one_range ? first : dims;
}

void settle_moved_folds(Splitter *s) {
    Graph *g = s->graph;
    Nodes all = ir_reach_stages(g, kernel_roots(s->kernel));
    Mover m = {s,
               g,
               ranges_in_stages(ranges_new(s->kernel, ir_bool(g, true))),
               rewriter_new(g, settle_here, &m),
               rewriter_new(g, settle_moved, &m),
               {.arena = g->arena},
               {.arena = g->arena},
               {.arena = g->arena},
               .not_written_out = left_to_planners(s->kernel, all)};
    m.moved.enters_stages = true;
    find_alike(&m, all);
    splitter_rewrite(s, settle, &m);
}
