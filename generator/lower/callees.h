// The kernels that a program's code calls. Each is *pure*: it has only dense inputs, and outputs
// that it writes whole. So a result may go to any free buffer.
#ifndef FOLDC_LOWER_CALLEES_H
#define FOLDC_LOWER_CALLEES_H

#include "ir/program.h"

// Leaves only calls of pure kernels, assignments and repeats, and numbers the calls. Calls that use
// a kernel alike share its pure form.
Actions callees_purify(const Kernel *program, Actions actions);
// A call that copies one variable to another, or that zeroes one if `from` is null.
Action callees_copy(const Kernel *program, const Variable *to, const Variable *from);

// A kernel of foldc's own, in a new graph, and the parts that it is made of.
Kernel *callee_new(const Kernel *program, const char *name, const char *title);
// It is free, unless the program's `size` is a constant.
Dim *callee_add_dim(Kernel *callee, const char *name, const Node *size);
Tensor *callee_add_tensor(Kernel *callee, const char *name, TensorKind kind, Type type, Dims dims);
Param *callee_add_param(Kernel *callee, const char *name, Type type);
// The name, or one like it, that none of the kernel's arguments, tables or dims has.
const char *callee_unused_name(const Kernel *callee, const char *name);

#endif
