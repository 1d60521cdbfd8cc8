// The calls that one call of a program makes, as its plan has them: fused, and with its copies.
#ifndef FOLDC_CLI_WALK_H
#define FOLDC_CLI_WALK_H

#include "cli/call.h"
#include "emit/emit.h"

typedef struct {
    Unit unit; // the callee, with its plan
    Call call;
    int *twins;   // by argument: the first input that has the same memory, or itself; may be null
    double times; // a double, since repeats within repeats can pass any integer
} PlannedCall;
typedef LIST(PlannedCall) PlannedCalls;

// Each call in its turn, on the tensors' data and on buffers from the arena. A plan that is no
// program's makes one.
PlannedCalls walk_in_turn(Arena *arena, const Unit *unit, const Call *call);
// Each distinct call once, without data. It takes no longer for a million steps than for ten.
PlannedCalls walk_distinct(Arena *arena, const Unit *unit, const Call *call);

#endif
