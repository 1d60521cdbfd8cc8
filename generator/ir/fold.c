#include "ir/fold.h"

#include "ir/rewrite.h"
#include "util/text.h"

const Fold *fold_find(Kernel *kernel, Fold wanted) {
    wanted.windows &= (1U << kernel->windows.count) - 1;
    EACH (fold, kernel->folds)
        if (text_equal((*fold)->name, wanted.name) && (*fold)->recipe == wanted.recipe &&
            (*fold)->windows == wanted.windows)
            return *fold;
    for (int w = 0; w < kernel->windows.count; w++) {
        const Window *window = &kernel->windows.at[w];
        if (!(wanted.windows >> w & 1)) continue;
        wanted.binds |= dim_bit(window->at) | dim_bit(window->tap);
        wanted.needs |= window->start->dims | window->count->dims;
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

Monoid fold_monoid(Graph *g, FoldKind kind, Type type) {
    switch (kind) {
    case FOLD_SUM: return (Monoid){OP_ADD, ir_number(g, type, 0)};
    case FOLD_PROD: return (Monoid){OP_MUL, ir_number(g, type, 1)};
    case FOLD_MAX: return (Monoid){OP_MAX, ir_constant(g, type, type_lowest(type))};
    default: return (Monoid){OP_MIN, ir_constant(g, type, type_highest(type))};
    }
}
