// Liveness in a program: which variables hold a value that will be read.
#ifndef FOLDC_LOWER_LIVE_H
#define FOLDC_LOWER_LIVE_H

#include "ir/program.h"

// A set of variables. No function changes one that it is given by value.
typedef struct {
    Arena *arena;
    bool *has; // by id
    int count;
} Live;

// Those that a call of the program gives back.
Live live_at_end(Arena *arena, const Program *program);
// The empty set of the same variables.
Live live_none(Live like);
// Those before each action, and last those after all.
Live *live_between(Actions actions, Live after);
Live live_before(const Action *action, Live after);
// Those at the end of each of a repeat's steps.
Live live_in_repeat(const Action *repeat, Live after);

// Drops each result, call and assignment that is never read. If a repeat has some that only its
// last step needs, that step is taken out of it.
Actions live_prune(Graph *g, Actions actions, Live after);

#endif
