// What the two halves of a program's lowering share. Those that return a pointer return null once
// they have reported an error.
#ifndef FOLDC_FRONT_PROGRAM_H
#define FOLDC_FRONT_PROGRAM_H

#include "front/lower.h"

// program.c. `what` names the expression in errors.
const Variable *find_variable(Lowering *l, const Expr *expr, const char *what);
Node *lower_scalar(Lowering *l, const Expr *expr, const char *what);
// Adds the checks that a variable has this type and shape, which are those of `other`.
bool shapes_agree(Lowering *l, Position at, const Variable *variable, Type type, Nodes shape,
                  const char *other);
// The variable that one of a statement's names stands for, which a let declares. Null for `_` too.
const Variable *take_result(Lowering *l, const Statement *s, Word word, Type type, Nodes shape,
                            const char *source);

// program_call.c
void lower_program_call(Lowering *l, const Statement *s, Actions *actions);

#endif
