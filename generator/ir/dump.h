// A kernel's stage graph as text, for those who work on the passes.
#ifndef FOLDC_IR_DUMP_H
#define FOLDC_IR_DUMP_H

#include "ir/kernel.h"

// Each stage, with its domain, what it reads, and a line for each of its operations.
const char *kernel_dump(const Kernel *kernel);

#endif
