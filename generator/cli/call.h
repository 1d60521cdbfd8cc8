// One call of a kernel, put together from NAME=VALUE arguments, -D, and the shapes of .npy files.
#ifndef FOLDC_CLI_CALL_H
#define FOLDC_CLI_CALL_H

#include "cli/options.h"
#include "ir/reference.h"
#include "util/npy.h"

typedef struct {
    Call call;          // its inputs are dense
    const char **given; // per argument: what followed NAME=, or null
    DimSet sized;       // the dims whose size is settled
    const char *sized_by[MAX_DIMS];
} Binding;

// These return false once they have reported an error.

// Takes what the command line says, and the params' defaults. The rest is left open.
bool call_bind(const Options *options, const Kernel *kernel, Binding *binding);
// Derives the other sizes, once the params and free sizes are set, and lays each tensor out
// densely.
bool call_resolve(const Options *options, const Kernel *kernel, Binding *binding);
// The same, after making up the params and sizes that are open, for a call of about so much work.
bool call_fill(const Options *options, const Kernel *kernel, Binding *binding, double work);

// Whether the command line or the spec settles a param.
bool call_has_value(const Kernel *kernel, const Binding *binding, int argument);

// A copy that has its own operands, which point at the same data.
Call call_copy(Arena *arena, const Kernel *kernel, const Call *call);
// The shape and type of a tensor's file, without data. Its npy_count is negative if it overflows.
Npy call_array(const Call *call, const Tensor *tensor);
void call_make_dense(const Call *call, const Tensor *tensor, Operand *operand);
// The elements from a tensor's lowest address to its highest, and which of them `data` points at.
typedef struct {
    int64_t count, origin;
} Extent;
Extent call_extent(const Call *call, const Tensor *tensor, const Operand *operand);
// About how many elements a call reads and writes, as a double since it may be far too many.
double call_work(const Kernel *kernel, const Call *call, Reference *reference);
// "rows=3 cols=17 eps=1e-05"
const char *call_describe(Arena *arena, const Kernel *kernel, const Call *call);

#endif
