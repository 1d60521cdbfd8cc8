#include "ir/fold.h"

#include "ir/rewrite.h"
#include "ir/window.h"
#include "util/text.h"

const Fold *fold_find(Kernel *kernel, Fold wanted) {
    wanted.windows &= wanted.range.count ? 0 : (1U << kernel->windows.count) - 1;
    wanted.binds = dims_set(wanted.range);
    wanted.needs = wanted.scan ? wanted.binds : 0;
    EACH (fold, kernel->folds)
        if (text_equal((*fold)->name, wanted.name) && (*fold)->recipe == wanted.recipe &&
            (*fold)->windows == wanted.windows && dims_equal((*fold)->range, wanted.range) &&
            (*fold)->has_condition == wanted.has_condition && (*fold)->scan == wanted.scan)
            return *fold;
    for (int w = 0; w < kernel->windows.count; w++) {
        const Window *window = &kernel->windows.at[w];
        if (!(wanted.windows >> w & 1)) continue;
        wanted.binds |= dim_bit(window->at) | dim_bit(window->tap);
        wanted.needs |= window->start->dims | window->count->dims;
        if (wanted.scan) wanted.needs |= dim_bit(window->at);
    }
    PUSH(kernel->graph->arena, kernel->folds, NEW(kernel->graph->arena, wanted));
    return LAST(kernel->folds);
}

const Fold *fold_builtin(Kernel *kernel, FoldKind kind, unsigned windows) {
    static const char *const names[] = {"sum", "prod", "max", "min", "argmax", "argmin", "count"};
    _Static_assert(COUNT_OF(names) == FOLD_COMPOUND, "a name for each FoldKind, in their order");
    return fold_find(kernel, (Fold){.name = names[kind], .kind = kind, .windows = windows});
}

const Fold *fold_user(Kernel *kernel, const char *name, const Recipe *recipe) {
    return fold_find(
        kernel, (Fold){.name = name, .kind = FOLD_USER, .recipe = recipe, .windows = ALL_WINDOWS});
}

Node *fold_node(Graph *g, const Fold *fold, Type type, int slot, Nodes values) {
    return ir_make(g, (Node){.op = OP_FOLD,
                             .type = type,
                             .fold = fold,
                             .slot = slot,
                             .count = values.count,
                             .args = values.at});
}

Node *fold_as(Graph *g, const Node *node, const Fold *fold) {
    return fold_node(g, fold, node->type, node->slot, ir_args(node));
}

Node *fold_condition(Graph *g, const Node *node) {
    return node->fold->has_condition ? node->args[node->count - 1] : ir_bool(g, true);
}

Node *fold_key(Graph *g, const Node *node) {
    return fold_node(g, node->fold, node->fold->recipe ? TYPE_BOOL : node->type, 0, ir_args(node));
}

Node *fold_rank(Graph *g, Node *list, Node *rank, Type type, int flags) {
    return ir_make(g, (Node){.op = OP_RANK,
                             .type = type,
                             .slot = flags,
                             .count = 2,
                             .args = (Node *[]){list, rank}});
}

const char *scan_word(ScanKind scan) {
    static const char *const words[SCAN_COUNT] = {"over", "upto", "before", "from", "after"};
    return words[scan];
}

bool fold_is_ordered(const Fold *fold) {
    return fold->kind == FOLD_ARGMAX || fold->kind == FOLD_ARGMIN ||
           (fold->recipe && !fold->recipe->join.count);
}

Dims fold_dims(const Kernel *kernel, const Fold *fold) {
    Dims dims = fold->range;
    for (int w = 0; w < kernel->windows.count; w++)
        if (fold->windows >> w & 1) PUSH(kernel->graph->arena, dims, kernel->windows.at[w].dim);
    return dims;
}

Node *fold_place(const Kernel *kernel, const Fold *fold) {
    Graph *g = kernel->graph;
    if (!fold->range.count) return windows_place(kernel);
    Node *place = ix(g, 0);
    EACH (dim, fold->range) place = ix_add(g, ix_mul(g, place, (*dim)->size), ir_index(g, *dim));
    return place;
}

Monoid fold_monoid(Graph *g, FoldKind kind, Type type) {
    switch (kind) {
    case FOLD_SUM: return (Monoid){OP_ADD, ir_number(g, type, 0)};
    case FOLD_PROD: return (Monoid){OP_MUL, ir_number(g, type, 1)};
    case FOLD_MAX: return (Monoid){OP_MAX, ir_constant(g, type, type_lowest(type))};
    default: return (Monoid){OP_MIN, ir_constant(g, type, type_highest(type))};
    }
}
