// foldc plan --dump: the stage graph of each variant, after each pass.
#ifndef FOLDC_CLI_DUMP_H
#define FOLDC_CLI_DUMP_H

#include "plan/plan.h"

// Verifies each graph too, and reports any that is malformed.
void dump_plan(const Plan *plan, Diag *diag);

#endif
