// CUDA and HIP: device source, and the host code that launches it in each form.
#ifndef FOLDC_EMIT_GPU_H
#define FOLDC_EMIT_GPU_H

#include "emit/emit.h"
#include "emit/print/template.h"

// `holes` has those of the preamble.
const char *gpu_emit(Arena *arena, Units units, Form form, Holes *holes);

// The text of <foldc/block.h>.
const char *gpu_block_header(Arena *arena);

#endif
