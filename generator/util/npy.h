// NumPy's .npy format: versions 1 to 3 are read, and version 1 is written.
#ifndef FOLDC_UTIL_NPY_H
#define FOLDC_UTIL_NPY_H

#include "util/text.h"

#include <stdint.h>

enum { NPY_MAX_RANK = 64 };

typedef struct {
    char kind; // as NumPy's: b, i, u or f; or V, for the raw bits of bf16 and fp8
    int size;  // of an element, in bytes
    int rank;
    int64_t shape[NPY_MAX_RANK];
    void *data; // row-major, little-endian
} Npy;

int64_t npy_count(const Npy *array);

// Returns what is wrong with the file, or null. The array may reuse the memory of `bytes`, and is
// then aligned as that is.
const char *npy_decode(Arena *arena, char *bytes, size_t length, Npy *array);
Text npy_encode(Arena *arena, const Npy *array);

#endif
