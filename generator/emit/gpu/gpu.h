// CUDA and HIP: device source, and the host code that launches it in each form.
#ifndef FOLDC_EMIT_GPU_H
#define FOLDC_EMIT_GPU_H

#include "emit/emit.h"

const char *gpu_emit(Arena *arena, Units units, Form form);

// The text of <foldc/block.h>.
const char *gpu_block_header(Arena *arena);

#endif
