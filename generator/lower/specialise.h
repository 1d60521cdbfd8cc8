// The kernel for calls in which a free dim has one size, as -D would have made it.
#ifndef FOLDC_LOWER_SPECIALISE_H
#define FOLDC_LOWER_SPECIALISE_H

#include "ir/kernel.h"

// Only the planners may be given the result: its checks still speak of the free dim.
const Kernel *specialise_dim(const Kernel *kernel, const Dim *dim, Node *size);

#endif
