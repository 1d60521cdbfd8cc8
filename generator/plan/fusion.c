#include "plan/fusion.h"

Actions fuse_calls(Plan *plan, ProgramPlan *program, Actions actions, const Schedule *schedule,
                   Diag *diag) {
    Graph *g = plan->kernel->graph;
    (void)program, (void)schedule, (void)diag;
    PUSH(g->arena, plan->variants,
         (Variant){ir_bool(g, true), "the calls run in turn", TIER_SERIAL, 1, 1, .simd_width = 1});
    return actions;
}
