// The reference evaluator: a kernel as the front end made it, computed slowly and plainly. It
// shares no pass, plan or recipe with the generated code, which is judged against it.
#ifndef FOLDC_IR_REFERENCE_H
#define FOLDC_IR_REFERENCE_H

#include "ir/program.h"
#include "ir/reference_error.h"

typedef struct {
    void *data;
    int64_t strides[MAX_RANK]; // in elements; given for dense tensors too
    Value value;               // of a param
    double *errors; // if not null, gets each output element's allowed error; laid out as `data` is
    const double *doubts; // if not null, the error of each input element, or of the param
} Operand;

typedef struct {
    Operand *operands;       // one per argument
    int64_t sizes[MAX_DIMS]; // by dim id
} Call;

// A copy that has its own operands, which point at the same data.
Call call_copy(Arena *arena, const Kernel *kernel, const Call *call);
// The elements from a tensor's lowest address to its highest, and which of them `data` points at.
typedef struct {
    int64_t count, origin;
} Extent;
Extent call_extent(const Call *call, const Tensor *tensor, const Operand *operand);

void call_make_dense(const Call *call, const Tensor *tensor, Operand *operand);

// Given the params and free sizes, fills in the other sizes. Returns the check that fails, or null.
const Check *reference_sizes(const Kernel *kernel, Call *call);
// Needs all of the sizes. No output may overlap an input.
void reference_run(const Kernel *kernel, const Call *call);
void reference_run_program(const Kernel *kernel, const Call *call);

// For single values. It knows the nodes that exist when it is made, and reads `call` afresh each
// time it is asked.
typedef struct Reference Reference;
Reference *reference_new(Arena *arena, const Kernel *kernel, const Call *call);
// At position 0 of every dim.
Value reference_value(Reference *r, Node *node);
Estimate reference_estimate(Reference *r, Node *node);
// One of its program's calls, with all of its sizes and params, and dense tensors without data.
Call reference_callee(Arena *arena, Reference *r, const Action *action);
// One part of a recipe, from a state and from an element or another state, which are `leaves`.
// `results` may be `state`.
void reference_apply(Reference *r, const Recipe *recipe, Nodes part, const Estimate *state,
                     Nodes leaves, const Estimate *values, Estimate *results);

#endif
