// The passes that every target needs before planning. Each returns a new kernel.
#ifndef FOLDC_IR_LOWER_H
#define FOLDC_IR_LOWER_H

#include "ir/kernel.h"

// Fuses a multiply with the add or sum that is its only use.
Kernel *lower_products(const Kernel *kernel);

// Leaves no conversion to f16 or bf16 but from f32.
Kernel *lower_casts(const Kernel *kernel);

// Leaves only sum, prod, max, min, argmax, argmin, count and recipes, none of them of bools.
// var and logsumexp become two levels of sums, which is fastest while a row stays in a cache or in
// registers; or with `one_pass`, a recipe that reads each element once.
Kernel *lower_folds(const Kernel *kernel, bool one_pass);

#endif
