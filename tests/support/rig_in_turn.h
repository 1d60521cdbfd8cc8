// A rig's trials of a program against its calls in turn, and what they share with rig.c.
#ifndef FOLDC_TESTS_RIG_IN_TURN_H
#define FOLDC_TESTS_RIG_IN_TURN_H

#include "support/rig_program.h"

// These return false, or null, once they have printed the case, and why it fails.

// Outputs that are NaN, or the same as their neighbour, count as unjudged.
bool rig_try_in_turn(const Rig *rig, const Case *c, Verdict *verdict);
const Kernel *rig_read(const Rig *rig, const Case *c);
// The number is for its name.
bool rig_plan(const Rig *rig, const Case *c, int number, Unit *unit);
bool rig_report(const Rig *rig, const Case *c, const char *why);

#endif
