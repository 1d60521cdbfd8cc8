// Loads whose lanes lie anywhere, as the machine's gathers: see OP_GATHER.
#ifndef FOLDC_PLAN_CPU_GATHER_H
#define FOLDC_PLAN_CPU_GATHER_H

#include "plan/cpu/context.h"

// What a family must assume, for the offsets of its indexed reads to fit in 32 bits.
Node *gather_limits(const PlanContext *context);
// Whether the node is a load that moves unevenly along the dim.
bool gather_is_needed(Graph *g, const Node *node, const Dim *lane);
// The roots, with a gather for each such load that the ranges allow.
Nodes gather_loads(const PlanContext *context, Ranges *ranges, Nodes roots, const Dim *lane);

#endif
