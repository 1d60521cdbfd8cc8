// The shapes, layouts and size of one call of a kernel.
#ifndef FOLDC_CLI_CALL_H
#define FOLDC_CLI_CALL_H

#include "ir/reference.h"
#include "plan/plan.h"
#include "util/npy.h"

// A copy that has its own operands, which point at the same data.
Call call_copy(Arena *arena, const Kernel *kernel, const Call *call);
// Whether NumPy lacks the type.
bool call_saves_as_f32(Type type);
// An element of the type, as a file holds it.
Npy call_element(Type type);
// The shape and type of a tensor's file, without data. Its npy_count is negative if it overflows.
Npy call_array(const Call *call, const Tensor *tensor);
void call_make_dense(const Call *call, const Tensor *tensor, Operand *operand);
// The elements from a tensor's lowest address to its highest, and which of them `data` points at.
typedef struct {
    int64_t count, origin;
} Extent;
Extent call_extent(const Call *call, const Tensor *tensor, const Operand *operand);
// Of all the tensors.
int64_t call_bytes(const Kernel *kernel, const Call *call);
// The one that the reference's call runs, if its tensors' addresses, ORed, are these. The reference
// is newer than the plan.
const Variant *call_variant(const Plan *plan, Reference *reference, uint64_t addresses);
// About how many elements a call reads and writes, as a double since it may be far too many.
double call_work(const Kernel *kernel, const Call *call, Reference *reference);
// "rows=3 cols=17 eps=1e-05"
const char *call_describe(Arena *arena, const Kernel *kernel, const Call *call);

#endif
