// What calls of the built-in functions and folds share with calls of the user's own.
#ifndef FOLDC_FRONT_CALL_H
#define FOLDC_FRONT_CALL_H

#include "front/lower.h"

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
bool fold_is_possible(Lowering *l, const Expr *call);

// A value at the current position becomes one at the window's element.
Node *fold_element(Lowering *l, Node *value);
Needs fold_needs(Lowering *l, Needs element);
// Warns of a fold whose elements are all the same, but for their weights.
void fold_warn_if_idle(Lowering *l, const Expr *call, Needs element);

#endif
