// The shapes, layouts and size of one call of a kernel.
#ifndef FOLDC_CLI_CALL_H
#define FOLDC_CLI_CALL_H

#include "ir/reference.h"
#include "plan/plan.h"
#include "util/npy.h"

// Whether NumPy lacks the type.
bool call_saves_as_f32(Type type);
// An element of the type, as a file holds it.
Npy call_element(Type type);
// The shape and type of a tensor's file, without data. Its npy_count is negative if it overflows.
Npy call_array(const Call *call, const Tensor *tensor);
// An operand has a stride for each dim, and these two speak of axes.
void call_set_strides(const Call *call, const Tensor *tensor, const int64_t *of_axes,
                      Operand *operand);
int64_t call_stride(const Tensor *tensor, const Operand *operand, int axis);
// Of the sizes of these dims; INT64_MAX if it overflows.
int64_t call_product(const Call *call, Dims dims);
// Those that are read and written, of all the tensors.
int64_t call_bytes(const Kernel *kernel, const Call *call);
// What a call runs: a variant for each nest that has anything to write.
typedef struct {
    const Sequence *sequence; // null for a program
    Variants variants;
} Route;
// That of the reference's call, if its tensors' addresses, ORed, are these. The reference is newer
// than the plan.
Route call_route(Arena *arena, const Plan *plan, Reference *reference, uint64_t addresses);
// About how many elements a call reads and writes, as a double since it may be far too many.
double call_work(const Kernel *kernel, const Call *call, Reference *reference);
// "rows=3 cols=17 eps=1e-05"
const char *call_describe(Arena *arena, const Kernel *kernel, const Call *call);

#endif
