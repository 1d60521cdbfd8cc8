#ifndef FOLDC_PLAN_WORKSPACE_H
#define FOLDC_PLAN_WORKSPACE_H

#include "plan/plan.h"

// These three are the most that a call may need. They are of the sizes and integer params alone,
// which cannot tell whether a variant that asks for strides or an alignment will run.
Node *plan_workspace(const Plan *plan); // in bytes
Node *sequence_workspace(const Sequence *sequence);
Node *most_partials(const Plan *nest);

// Where the next buffer may begin, after one of so many bytes at this offset.
Node *workspace_after(Graph *g, Node *offset, Node *bytes);
void place_temporaries(Graph *g, Sequence *sequence, Tensors temporaries);
// Those of all sequences, in the order of their members in the struct of arguments.
Tensors plans_temporaries(Plans plans);
int temporaries_find(Tensors temporaries, const Tensor *tensor); // its place, or -1

// One of a nest's formulas, made safe for the calls in which that nest is empty.
Node *for_any_sizes(Graph *g, Node *node);

#endif
