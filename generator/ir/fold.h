// Folds: the built-in ones as a table, and each as a recipe of init, step, join and finish.
#ifndef FOLDC_IR_FOLD_H
#define FOLDC_IR_FOLD_H

#include "ir/kernel.h"

enum { ALL_WINDOWS = 0xFFFF };

const char *fold_name(FoldKind kind);

// The kernel's windows must be complete before either is called.
const Fold *fold_builtin(Kernel *kernel, FoldKind kind, unsigned windows);
const Fold *fold_user(Kernel *kernel, const char *name, const Recipe *recipe);

// A built-in fold of `value` (null for a count) over every window, with the language's result
// type. `real` is the kernel's real type. The value keeps its own type, but for any and all, which
// take a bool, and logsumexp, which takes the result's.
Node *fold_call(Kernel *kernel, FoldKind kind, Node *value, Type real);
// Result number `slot` of any fold.
Node *fold_node(Graph *g, const Fold *fold, Type type, int slot, Nodes values);

#endif
