// The passes that every target needs before planning. Each returns a new kernel.
#ifndef FOLDC_LOWER_LOWER_H
#define FOLDC_LOWER_LOWER_H

#include "ir/kernel.h"

// Fuses a multiply with the add or sum that is its only use.
Kernel *lower_products(const Kernel *kernel);

// Leaves no conversion to f16 or bf16 but from f32.
Kernel *lower_casts(const Kernel *kernel);

#endif
