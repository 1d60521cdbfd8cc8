// Device functions: those of a whole plan, and the holes that each kind of kernel needs.
//
// A kernel's template can use the holes warp_size, args, thread (its number in the block) and the
// flags cuda and hip, ask for helpers, and use the sections of DEVICE_FILES.
#ifndef FOLDC_EMIT_GPU_DEVICE_H
#define FOLDC_EMIT_GPU_DEVICE_H

#include "emit/print.h"
#include "plan/gpu.h"

#define DEVICE_FILES "gpu/device.cu.in gpu/collectives.cu.in"

// The simulator gets the portable helpers in place of those that are a GPU's own instructions.
Helpers *gpu_helpers(Arena *arena, const Arch *arch, bool simulated);
// Sets the holes that describe the arch.
void gpu_arch_holes(Holes *holes, const Arch *arch);
const char *gpu_functions(const Plan *plan, Printer *printer, const Holes *outer);

// For the section `head`.
Holes *gpu_function_holes(Printer *printer, const Holes *outer, const Launch *launch);
// For the sections `state` and `collectives`. The members are s0, s1 and so on.
Holes *gpu_state_holes(Printer *printer, const Holes *outer, Nodes state, Nodes other, Nodes join);

const char *gpu_map_emit(const Variant *variant, Printer *printer, const Holes *outer);
const char *gpu_tile_emit(const Variant *variant, Printer *printer, const Holes *outer);
const char *gpu_reduce_emit(const Variant *variant, Printer *printer, const Holes *outer);
const char *gpu_pool_emit(const Variant *variant, Printer *printer, const Holes *outer);

#endif
