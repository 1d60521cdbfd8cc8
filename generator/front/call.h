// What calls of the built-in functions and folds share with calls of the user's own.
#ifndef FOLDC_FRONT_CALL_H
#define FOLDC_FRONT_CALL_H

#include "front/lower.h"
#include "ir/builtins.h"

typedef struct {
    const char *name;
    int arity;
    bool floating; // a math function: it converts integers, and has an `f` form
    bool single;   // this is that form
    Op op;
    Node *(*build)(Graph *g, Op op, Node **args); // of arguments that have one type
} Function;

bool function_find(const char *name, Function *function);

// These two report why not.
bool call_has_arguments(Lowering *l, const Expr *call, int wanted);
bool call_is_plain(Lowering *l, const Expr *call); // without a range or a condition

// Converts an argument as a math function does; or as its `f` form does, if that is `single`.
void call_make_floating(Lowering *l, Term *term, bool single);

// fold.c
// A call of a fold, between its range and its results.
typedef struct {
    const Expr *call;
    Fold fold;
    Nodes values;
    Needs needs; // of those
    bool finds_place;
} FoldCall;

// Reads the range. Returns false once it has reported an error, as does the next.
bool fold_begin(Lowering *l, const Expr *call, FoldCall *f);
// Once `f` has its values, and its fold a name, a kind and any recipe: makes the values the fold's
// operands, and the needs those of its results.
bool fold_complete(Lowering *l, FoldCall *f);
Node *fold_result(Lowering *l, const FoldCall *f, Type type, int slot);

Term fold_builtin_call(Lowering *l, const Expr *call, const Builtin *builtin);

// order.c
typedef struct {
    const char *name;
    int flags;      // RankFlags
    bool is_median; // which takes no rank
} Order;

// Null past the last.
const Order *order_at(int number);
Term order_call(Lowering *l, const Expr *call, const Order *order);

#endif
