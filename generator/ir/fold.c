#include "ir/fold.h"

#include "ir/rewrite.h"

const char *fold_name(FoldKind kind) {
    static const char *const names[] = {"sum",  "prod", "max",       "min", "argmax", "argmin",
                                        "mean", "var",  "logsumexp", "any", "all",    "count"};
    _Static_assert(COUNT_OF(names) == FOLD_USER, "a name for each FoldKind, in their order");
    return names[kind];
}

static const Fold *find_fold(Kernel *kernel, Fold wanted) {
    wanted.windows &= (1U << kernel->windows.count) - 1;
    EACH (fold, kernel->folds)
        if ((*fold)->kind == wanted.kind && (*fold)->recipe == wanted.recipe &&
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
    return find_fold(kernel, (Fold){.name = fold_name(kind), .kind = kind, .windows = windows});
}

const Fold *fold_user(Kernel *kernel, const char *name, const Recipe *recipe) {
    return find_fold(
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

static Type result_type(FoldKind kind, Type value, Type real) {
    switch (kind) {
    case FOLD_SUM:
    case FOLD_PROD: return type_is_float(value) || value == TYPE_U64 ? value : TYPE_I64;
    case FOLD_MAX:
    case FOLD_MIN: return value;
    case FOLD_MEAN:
    case FOLD_VAR: return type_is_float(value) ? value : type_size(value) >= 4 ? TYPE_F64 : real;
    case FOLD_LOGSUMEXP: return type_is_float(value) ? value : real;
    case FOLD_ANY:
    case FOLD_ALL: return TYPE_BOOL;
    default: return TYPE_I64;
    }
}

Node *fold_call(Kernel *kernel, FoldKind kind, Node *value, Type real) {
    Graph *g = kernel->graph;
    const Fold *fold = fold_builtin(kernel, kind, ALL_WINDOWS);
    if (!value) return fold_node(g, fold, TYPE_I64, 0, (Nodes){0});
    Type type = result_type(kind, value->type, real);
    if (kind == FOLD_ANY || kind == FOLD_ALL || kind == FOLD_LOGSUMEXP)
        value = ir_cast(g, type, value);
    return fold_node(g, fold, type, 0, NODES(value));
}
