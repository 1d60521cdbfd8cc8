// The nodes of folds. A kernel's windows must be complete before any is made.
#ifndef FOLDC_IR_FOLD_H
#define FOLDC_IR_FOLD_H

#include "ir/kernel.h"

enum { ALL_WINDOWS = 0xFFFF };

// The kernel's own of this name, kind, recipe and windows.
const Fold *fold_find(Kernel *kernel, Fold wanted);
// Of a kind before FOLD_COMPOUND.
const Fold *fold_builtin(Kernel *kernel, FoldKind kind, unsigned windows);
const Fold *fold_user(Kernel *kernel, const char *name, const Recipe *recipe);

// Result number `slot` of any fold.
Node *fold_node(Graph *g, const Fold *fold, Type type, int slot, Nodes values);

// A sum, prod, max or min is that same fold of its partial results.
static inline bool fold_is_monoid(FoldKind kind) {
    return kind == FOLD_SUM || kind == FOLD_PROD || kind == FOLD_MAX || kind == FOLD_MIN;
}

// What such a fold is.
typedef struct {
    Op op;
    Node *identity;
} Monoid;
Monoid fold_monoid(Graph *g, FoldKind kind, Type type);

#endif
