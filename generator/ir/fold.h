// The nodes of folds. A kernel's windows must be complete before any is made.
#ifndef FOLDC_IR_FOLD_H
#define FOLDC_IR_FOLD_H

#include "ir/kernel.h"

enum { ALL_WINDOWS = 0xFFFF };

// The kernel's one fold that equals `wanted`, which is added if it is new. This works out `binds`
// and `needs`.
const Fold *fold_find(Kernel *kernel, Fold wanted);
// Of a kind before FOLD_COMPOUND.
const Fold *fold_builtin(Kernel *kernel, FoldKind kind, unsigned windows);
const Fold *fold_user(Kernel *kernel, const char *name, const Recipe *recipe);

// Result number `slot` of any fold.
Node *fold_node(Graph *g, const Fold *fold, Type type, int slot, Nodes values);

// The same result of the same operands, by another fold.
Node *fold_as(Graph *g, const Node *node, const Fold *fold);
// True if the fold has none.
Node *fold_condition(Graph *g, const Node *node);
// What all results of one fold have in common. Sums of different widths are different folds.
Node *fold_key(Graph *g, const Node *node);

// The element of a FOLD_SORT that has this rank.
Node *fold_rank(Graph *g, Node *list, Node *rank, Type type, int flags);
// The dims of the input that it runs along, and its element's position there, as argmax gives it.
Dims fold_dims(const Kernel *kernel, const Fold *fold);
Node *fold_place(const Kernel *kernel, const Fold *fold);

// As a spec has it: "over" for SCAN_NONE.
const char *scan_word(ScanKind scan);

static inline bool scan_is_backward(ScanKind scan) {
    return scan == SCAN_FROM || scan == SCAN_AFTER;
}

static inline bool scan_is_exclusive(ScanKind scan) {
    return scan == SCAN_BEFORE || scan == SCAN_AFTER;
}

static inline bool is_scan(const Node *node) {
    return node->op == OP_FOLD && node->fold->scan;
}

static inline bool is_sort(const Node *node) {
    return node->op == OP_FOLD && node->fold->kind == FOLD_SORT;
}

static inline bool is_windowed_fold(const Node *node) {
    return node->op == OP_FOLD && node->fold->windows;
}

static inline bool is_ranged_fold(const Node *node) {
    return node->op == OP_FOLD && node->fold->range.count;
}

// Whether it is of a reduce, and runs over only the last of its dims.
static inline bool is_group_fold(const Kernel *kernel, const Node *node) {
    return node->op == OP_FOLD && kernel->kind == KERNEL_REDUCE && node->fold->windows &&
           !(node->fold->windows & 1) && !node->fold->scan;
}

// Whether its result depends on the order in which its dims are listed.
bool fold_is_ordered(const Fold *fold);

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
