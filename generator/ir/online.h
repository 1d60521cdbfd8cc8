// The recipes of var, logsumexp and recur that read each element once. With `in_batches`, they have
// the form for batches too.
#ifndef FOLDC_IR_ONLINE_H
#define FOLDC_IR_ONLINE_H

#include "ir/kernel.h"

Recipe *online_var(Graph *g, Type type, bool in_batches);
// Its results are the logsumexp; the maximum m, which may miss a NaN; and the sum of exp(x - m).
Recipe *online_logsumexp(Graph *g, Type type, bool in_batches);
Recipe *online_recurrence(Graph *g, Type type);

#endif
