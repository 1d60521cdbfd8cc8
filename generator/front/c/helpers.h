// The user's C, as lowering sees it. libclang parses and types each c { } (parse.c, unit.c); the
// functions that a kernel calls become trees (import*.c), which are evaluated into the IR
// (evaluate.c) for calls and for the recipes of folds (helpers.c). No text is passed through.
#ifndef FOLDC_FRONT_C_HELPERS_H
#define FOLDC_FRONT_C_HELPERS_H

#include "front/lower.h"

void declare_c(Lowering *l, const Statement *s);
// Forgets the functions of the current frame.
void helpers_leave(Lowering *l);
// Frees what libclang holds.
void helpers_close(Lowering *l);

// Returns false if the user's C has no function or fold of that name.
bool helpers_call(Lowering *l, const Expr *call, Term *result);
// Adds the names that can be called. Returns why this one cannot be, if there is more to say
// than that it is unknown; else null.
const char *helpers_explain(Lowering *l, const Expr *call, Strings *names);

#endif
