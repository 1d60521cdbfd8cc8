#include "lower/passes.h"

#include "ir/fold.h"
#include "ir/recipe.h"
#include "ir/window.h"
#include "lower/code_size.h"
#include "lower/positions.h"

typedef struct {
    const Kernel *kernel;
    Passes *passes;
    Folding folding;
    NodeMap results; // of each fold, by its key
    DimSet kept;
} Builder;

// A state of one value takes the name that the spec gives its fold.
static Nodes add_variables(Graph *g, Nodes *list, const Node *fold, Nodes like, DimSet dims) {
    Nodes added = {0};
    EACH (node, like) {
        const char *label = like.count == 1 && fold && fold->label ? fold->label : (*node)->label;
        PUSH(g->arena, added, ir_variable(g, (*node)->type, label, dims));
    }
    nodes_append(g, list, added);
    return added;
}

// Adds the fold to the pass of its level. Returns its results, from the totals.
static Nodes add_fold(Builder *b, Node *fold, int level) {
    Graph *g = b->kernel->graph;
    bool is_of_groups = is_group_fold(b->kernel, fold);
    if (is_of_groups) level += kernel_phases(b->kernel);
    while (b->passes->passes.count < level) PUSH(g->arena, b->passes->passes, (Pass){0});
    Pass *pass = &b->passes->passes.at[level - 1];
    pass->is_of_groups = is_of_groups;
    DimSet varies = b->kept | (is_of_groups ? dim_bit(b->kernel->windows.at->dim) : 0);
    Accumulator a = accumulator_for(b->kernel, b->passes->ranges, fold, b->folding);
    DimSet changes = b->kept;
    EACH (window, b->kernel->windows) changes |= dim_state_bit(window->tap);

    Nodes from = nodes_concat(g, nodes_concat(g, a.part.state, a.part.other), a.part.values);
    Nodes to = add_variables(g, &pass->state, fold, a.part.state, changes);
    to = nodes_concat(
        g, nodes_concat(g, to, add_variables(g, &pass->other, fold, a.part.other, changes)),
        a.values);
    nodes_append(g, &pass->init, a.part.init);
    from = nodes_concat(g, from, a.part.survey);
    to = nodes_concat(g, to, add_variables(g, &pass->survey, NULL, a.part.survey, changes));
    bool in_batches = a.part.survey.count;
    nodes_append(g, &pass->step,
                 ir_substitute(g, in_batches ? a.part.batch_step : a.part.step, from, to));
    nodes_append(g, &pass->rebase,
                 ir_substitute(g, in_batches ? a.part.rebase : a.part.state, from, to));
    if (in_batches) {
        nodes_append(g, &pass->survey_init, a.part.survey_init);
        nodes_append(g, &pass->survey_step, ir_substitute(g, a.part.survey_step, from, to));
    }
    nodes_append(g, &pass->join, ir_substitute(g, a.part.join, from, to));
    nodes_append(g, &pass->widen, ir_substitute(g, a.part.finish, from, to));

    from = nodes_concat(g, a.total.state, a.total.other);
    to = add_variables(g, &pass->total, fold, a.total.state, varies);
    to = nodes_concat(g, to, add_variables(g, &pass->other_total, fold, a.total.other, varies));
    nodes_append(g, &pass->total_init, a.total.init);
    nodes_append(g, &pass->total_join, ir_substitute(g, a.total.join, from, to));
    return ir_substitute(g, a.total.finish, from, to);
}

static Node *replace_fold(Rewriter *rewriter, Node *node) {
    Builder *b = rewriter->context;
    Graph *g = rewriter->graph;
    if (node->op != OP_FOLD) return NULL;
    if (node->fold->kind == FOLD_COUNT) return windows_count(b->kernel);
    Node *key = fold_key(g, node);
    const Nodes *results = map_get(&b->results, key);
    if (!results) {
        Nodes added = add_fold(b, rewrite_args(rewriter, node), node->phase);
        results = NEW(g->arena, added);
        map_put(&b->results, key, results);
    }
    return results->at[node->slot];
}

// Once its loop is clipped, an element that `skip` keeps is inside.
static Node *place_element(Rewriter *rewriter, Node *node) {
    const Kernel *kernel = rewriter->context;
    Graph *g = rewriter->graph;
    if (node->op == OP_BOUND && node->mode == BOUNDARY_SKIP) {
        const Node *position = node->args[0];
        // A network's elements are no loop's, and are left out by selects.
        if (position->op == OP_INDEX && position->dim->size == node->args[1])
            return rewrite(rewriter, node->args[0]);
    }
    if (node->op != OP_INDEX) return NULL;
    EACH (window, kernel->windows) {
        Node *tap = ix_add(g, window_first(g, window), ir_index(g, window->tap));
        if (node->dim == window->at) return window_position(g, window, tap);
        if (node->dim == window->tap) return tap;
    }
    return NULL;
}

typedef void ListVisitor(Graph *g, Nodes *list, Nodes *roots);

static void visit_stores(Graph *g, Stores *stores, ListVisitor *visit, Nodes *roots) {
    Nodes list = stores_roots(g, *stores);
    visit(g, &list, roots);
    *stores = stores_from(g, list);
}

static void visit_lists(Graph *g, Passes *passes, ListVisitor *visit, Nodes *roots) {
    EACH (pass, passes->passes) {
        Nodes *lists[] = {&pass->init,       &pass->step,       &pass->join,       &pass->widen,
                          &pass->total_init, &pass->total_join, &pass->survey_step};
        for (int i = 0; i < COUNT_OF(lists); i++) visit(g, lists[i], roots);
        visit_stores(g, &pass->stores, visit, roots);
    }
    visit_stores(g, &passes->stores, visit, roots);
    EACH (loop, passes->folded) {
        Nodes count = NODES(loop->count);
        visit(g, &count, roots);
        loop->count = count.at[0];
    }
}

static void collect(Graph *g, Nodes *list, Nodes *roots) {
    EACH (node, *list) PUSH(g->arena, *roots, *node);
}

static void hand_out(Graph *g, Nodes *list, Nodes *roots) {
    *list = nodes_copy(g, (Nodes){.at = roots->at, .count = list->count});
    roots->at += list->count;
}

Nodes passes_roots(Graph *g, const Passes *passes) {
    Nodes roots = {0};
    Passes copy = *passes;
    visit_lists(g, &copy, collect, &roots);
    return roots;
}

void passes_replace(Graph *g, Passes *passes, Nodes roots) {
    visit_lists(g, passes, hand_out, &roots);
}

bool passes_have_groups(const Passes *passes) {
    EACH (pass, passes->passes)
        if (pass->is_of_groups) return true;
    return false;
}

Nodes pass_roots(Graph *g, const Pass *pass) {
    return nodes_concat(g, pass->step, stores_roots(g, pass->stores));
}

Nodes pass_values(Graph *g, const Pass *pass) {
    return nodes_concat(g, pass->step, stores_values(g, pass->stores));
}

Nodes pass_absorb(Graph *g, const Pass *pass) {
    if (!pass->join.count) return pass->widen;
    return ir_substitute(g, pass->total_join, pass->other_total, pass->widen);
}

void pass_rewrite(Rewriter *rewriter, Pass *pass) {
    Graph *g = rewriter->graph;
    pass->init = rewrite_all(rewriter, pass->init);
    pass->step = rewrite_all(rewriter, pass->step);
    pass->total_init = rewrite_all(rewriter, pass->total_init);
    pass->stores = stores_from(g, rewrite_all(rewriter, stores_roots(g, pass->stores)));
}

bool passes_are_equally_long(const Passes *passes) {
    EACH (loop, passes->folded)
        if (passes->kept.count && loop->count->dims & dim_bit(LAST(passes->kept).dim)) return false;
    return true;
}

Node *passes_window_size(const Kernel *kernel) {
    Node *size = ix(kernel->graph, 1);
    EACH (window, kernel->windows) size = ir_binary(kernel->graph, OP_MUL, size, window->count);
    return size;
}

// A reduce whose folds can be joined follows memory. Returns whether that is the order listed.
static bool order_folded(const Kernel *kernel, Passes *passes, Nodes roots) {
    Graph *g = kernel->graph;
    EACH (window, kernel->windows)
        PUSH(g->arena, passes->folded, (Loop){window->tap, window_length(g, window)});
    if (kernel->kind == KERNEL_REDUCE && passes->joins) loops_order(g, passes->folded, roots);
    return !passes->folded.count || LAST(passes->folded).dim == LAST(kernel->windows).tap;
}

static void add_stores(const Kernel *kernel, Passes *passes, Stores stores) {
    Graph *g = kernel->graph;
    Pass last = {0};
    for (int i = 0; i < stores.count; i++) {
        Stores *list =
            output_is_per_element(kernel, &kernel->outputs.at[i]) ? &last.stores : &passes->stores;
        // An output per group is stored with the group's first element.
        const Dim *member = kernel->windows.count ? LAST(kernel->windows).dim : NULL;
        if (list == &last.stores && dims_find(kernel->outputs.at[i].tensor->dims, member) < 0)
            stores.at[i].when =
                ir_and(g, stores.at[i].when, ir_binary(g, OP_EQ, ir_index(g, member), ix(g, 0)));
        PUSH(g->arena, *list, stores.at[i]);
    }
    // A count is a level of folds that needs no pass.
    int used = 0;
    EACH (pass, passes->passes) {
        if (!passes->joins) pass->join = pass->total_join = (Nodes){0};
        pass->has_large_join = passes->joins && join_size(kernel) > LARGE_JOIN;
        if (pass->state.count) passes->passes.at[used++] = *pass;
    }
    passes->passes.count = used;
    if (last.stores.count) PUSH(g->arena, passes->passes, last);
}

Passes passes_build(const Kernel *kernel, Node *when, int64_t part_size, bool one_part) {
    Graph *g = kernel->graph;
    Passes passes = {.ranges = ranges_new(kernel, when),
                     .kept = loops_kept(kernel),
                     .joins = folds_can_join(kernel)};
    Nodes roots = loops_drop_own_bounds(kernel, stores_roots(g, stores_of(kernel)), 0);
    roots = positions_simplify(passes.ranges, roots);
    bool in_order = order_folded(kernel, &passes, roots);
    Folding folding = {passes.joins ? part_size : INT64_MAX, one_part, in_order};
    Builder builder = {kernel, &passes, folding, {.arena = g->arena}, loops_dims(passes.kept)};
    Rewriter folds = rewriter_new(g, replace_fold, &builder),
             elements = rewriter_new(g, place_element, (void *)kernel);
    add_stores(kernel, &passes, stores_from(g, rewrite_all(&folds, roots)));

    roots = rewrite_all(&elements, passes_roots(g, &passes));
    passes_replace(g, &passes, roots);
    loops_order(g, passes.kept, roots);
    loops_merge(passes.ranges, &passes.kept, &roots);
    passes_replace(g, &passes, roots);
    if (passes_have_groups(&passes)) return passes;
    Loops folded = passes.folded;
    loops_merge(passes.ranges, &folded, &roots);
    passes_replace(g, &passes, roots);
    passes.folded = folded;
    return passes;
}
