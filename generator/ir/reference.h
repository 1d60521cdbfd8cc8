// The reference evaluator: a kernel as the front end made it, computed slowly and plainly. It
// shares no pass, plan or recipe with the generated code, which is judged against it.
#ifndef FOLDC_IR_REFERENCE_H
#define FOLDC_IR_REFERENCE_H

#include "ir/kernel.h"

typedef struct {
    void *data;
    int64_t strides[MAX_RANK]; // in elements; given for dense tensors too
    Value value;               // of a param
} Operand;

typedef struct {
    Operand *operands;       // one per argument
    int64_t sizes[MAX_DIMS]; // by dim id
} Call;

// Given the params and free sizes, fills in the other sizes. Returns the check that fails, or null.
const Check *reference_sizes(const Kernel *kernel, Call *call);
// Needs all of the sizes.
void reference_run(const Kernel *kernel, const Call *call);

#endif
