// Random bits that are the same on every machine, for the programs that may be cross-compiled.
#ifndef FOLDC_TESTS_NUMERICS_RANDOM_H
#define FOLDC_TESTS_NUMERICS_RANDOM_H

#include <stdint.h>

static inline uint64_t random_bits(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 32;
}

// From 0 up to 1.
static inline double random_fraction(uint64_t *state) {
    return (double)(random_bits(state) >> 11) * 0x1p-53;
}

#endif
