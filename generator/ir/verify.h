// The rules that a kernel's graph keeps through every pass.
#ifndef FOLDC_IR_VERIFY_H
#define FOLDC_IR_VERIFY_H

#include "ir/kernel.h"

// Says which rule is broken and where; null if none is.
const char *kernel_verify(const Kernel *kernel);

#endif
