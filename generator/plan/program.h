// A program's plan: instructions on buffers, and a plan for each kernel that they call. Its own
// variants say which calls are fused; unlike a kernel's, several of them may run.
#ifndef FOLDC_PLAN_PROGRAM_H
#define FOLDC_PLAN_PROGRAM_H

#include "lower/buffers.h"
#include "plan/plan.h"

struct ProgramPlan {
    Buffers buffers;
    Plans callees;
    Nodes offsets;   // in the workspace, of the buffers that are no output's, pool after pool
    Node *scratch;   // where the callees' own workspace begins
    Node *workspace; // in bytes
    Strings notes;   // why calls are not fused
};

// `schedule` is the program's own. Returns null once it has reported an error.
const Plan *plan_program(const Kernel *kernel, const Arch *arch, const Schedule *schedule,
                         Settings overrides, Diag *diag);
// None if it is no program's.
Plans plan_callees(const Plan *plan);
// The callee's place in the list.
int program_callee_number(const ProgramPlan *program, const Kernel *callee);
// Whether a call has anything to write, in the program's terms.
Node *program_call_runs(Graph *g, const Action *call);

#endif
