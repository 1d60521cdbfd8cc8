// Leaves scans in the forms that planners take: along one dim, and each a monoid or a recipe.
#include "ir/builtins.h"
#include "ir/fold.h"
#include "ir/recipe.h"
#include "lower/nests.h"

typedef struct {
    Kernel *kernel;
    NodeMap boxes; // of each scan along several dims, by its key: the key of the outermost
} ScanExpander;

static Node *expand_compound(Rewriter *rewriter, Node *node) {
    const ScanExpander *e = rewriter->context;
    bool is_recurrence = builtin_of(node) && builtin_of(node)->is_recurrence;
    if ((!is_scan(node) && !is_recurrence) || !node->count) return NULL;
    Node *result =
        fold_expand(e->kernel, METHOD_ONE_PASS, node, rewrite_all(rewriter, ir_args(node)));
    if (!result->label) result->label = ir_label(node);
    return result;
}

static Node *positions_scanned(Graph *g, const Fold *fold) {
    Node *count = ix(g, 1);
    EACH (dim, fold->range) {
        Node *index = ir_index(g, *dim);
        if (scan_is_backward(fold->scan)) index = ix_sub(g, ix_plus(g, (*dim)->size, -1), index);
        count = ir_binary(g, OP_MUL, count, ix_plus(g, index, !scan_is_exclusive(fold->scan)));
    }
    return count;
}

static Node *with_places(Kernel *kernel, const Node *scan) {
    Graph *g = kernel->graph;
    Fold fold = *scan->fold;
    Node *value = scan->args[0], *counts = fold_condition(g, scan);
    fold.recipe = recipe_of_places(g, fold.kind, value->type);
    fold.kind = FOLD_USER;
    fold.has_condition = false;
    Nodes none = fold.recipe->init;
    return fold_node(g, fold_find(kernel, fold), TYPE_I64, 0,
                     NODES(ir_select(g, counts, value, none.at[0]),
                           ir_select(g, counts, fold_place(kernel, &fold), none.at[1])));
}

static Node *simplify(Rewriter *rewriter, Node *node) {
    const ScanExpander *e = rewriter->context;
    // The low bits of a sum or a product need no others.
    const Node *wide = node->op == OP_CAST && type_is_integer(node->type) ? node->args[0] : NULL;
    if (wide && is_scan(wide) && type_is_integer(wide->type) &&
        type_size(node->type) < type_size(wide->type) &&
        (wide->fold->kind == FOLD_SUM || wide->fold->kind == FOLD_PROD))
        return fold_node(rewriter->graph, wide->fold, node->type, 0,
                         rewrite_all(rewriter, ir_args(wide)));
    if (!is_scan(node)) return NULL;
    if (!node->count) return positions_scanned(rewriter->graph, node->fold);
    if (node->fold->kind != FOLD_ARGMAX && node->fold->kind != FOLD_ARGMIN) return NULL;
    return with_places(e->kernel, rewrite_args(rewriter, node));
}

// A box is a scan along each dim in turn, from the innermost. All but the last give their states.
static Node *outermost_of_box(Kernel *kernel, const Node *box) {
    Graph *g = kernel->graph;
    Dims dims = layout_of(kernel, box->fold->binds);
    Fold fold = *box->fold;
    const Recipe *recipe = fold.recipe;
    Nodes values = ir_args(box);
    for (int i = dims.count - 1;; i--) {
        fold.range = (Dims){.at = &dims.at[i], .count = 1};
        fold.recipe = recipe;
        if (i == 0) return fold_node(g, fold_find(kernel, fold), box->type, 0, values);
        Nodes states = {0};
        if (recipe) {
            Recipe *unfinished = arena_copy(g->arena, recipe, sizeof *recipe);
            unfinished->finish = recipe->state;
            unfinished->unconditional = NULL;
            fold.recipe = unfinished;
        }
        for (int slot = 0; slot < (recipe ? recipe->state.count : 1); slot++)
            PUSH(g->arena, states,
                 fold_node(g, fold_find(kernel, fold),
                           recipe ? recipe->state.at[slot]->type : box->type, slot, values));
        values = states;
        if (recipe) recipe = recipe_of_states(g, recipe);
    }
}

static Node *separate_box(Rewriter *rewriter, Node *node) {
    ScanExpander *e = rewriter->context;
    Graph *g = rewriter->graph;
    if (!is_scan(node) || node->fold->range.count == 1) return NULL;
    Node *key = fold_key(g, node);
    if (!map_get(&e->boxes, key))
        map_put(&e->boxes, key, outermost_of_box(e->kernel, rewrite_args(rewriter, node)));
    const Node *outermost = map_get(&e->boxes, key);
    return fold_node(g, outermost->fold, node->type, node->slot, ir_args(outermost));
}

static Nodes expand(void *context, Nodes roots) {
    Graph *g = ((ScanExpander *)context)->kernel->graph;
    roots = ir_rewrite(g, roots, expand_compound, context);
    roots = ir_rewrite(g, roots, simplify, context);
    return ir_rewrite(g, roots, separate_box, context);
}

void expand_scans(Splitter *s) {
    splitter_rewrite(s, expand, &(ScanExpander){s->kernel, {.arena = s->graph->arena}});
}
