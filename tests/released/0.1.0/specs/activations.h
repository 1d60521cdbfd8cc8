// Plain C, which bias_gelu.fold and an application can both include.
#ifndef ACTIVATIONS_H
#define ACTIVATIONS_H

#include <math.h>

// The tanh form, as in PyTorch's gelu(approximate="tanh").
static inline float gelu(float v) {
    const float root_of_2_over_pi = 0.79788456F;
    return 0.5F * v * (1 + tanhf(root_of_2_over_pi * (v + 0.044715F * v * v * v)));
}

#endif
