#include "plan/plan.h"
bool cpu_plan(Plan *plan, const Schedule *schedule, Diag *diag);
