// What a program's code has on every target: its callees as units, and the function that calls
// them.
#ifndef FOLDC_EMIT_PROGRAM_H
#define FOLDC_EMIT_PROGRAM_H

#include "emit/interface.h"
#include "plan/program.h"

// A unit for each kernel that any of its plans calls, with the plans of those that do; none if it
// is no program.
Units program_units(const Unit *unit);
// Null if it has none.
const Plan *unit_plan(const Unit *unit, const Arch *arch);
// The function that runs a plan. `holes` are the arch's, and `files` have the target's sections.
const char *program_function(const Holes *holes, const Unit *unit, const Plan *plan, Printer *host,
                             const char *files);
// A pool's copy, from slot 0 to slot 1.
Instruction program_copy(Arena *arena, const Pool *pool);

#endif
