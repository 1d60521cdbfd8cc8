// Which of a program's calls run as chains, and for which sizes.
#ifndef FOLDC_PLAN_FUSION_H
#define FOLDC_PLAN_FUSION_H

#include "plan/program.h"

// Returns the actions with calls of chains in them, whose plans it adds to the callees. It gives
// the plan its variants.
Actions fuse_calls(Plan *plan, ProgramPlan *program, Actions actions, const Schedule *schedule,
                   Diag *diag);

#endif
