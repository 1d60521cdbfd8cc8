// Device functions: those of a whole plan, and the holes that each kind of kernel needs.
//
// A kernel's template can use the holes warp_size, args, thread (its number in the block) and the
// flags cuda and hip, ask for helpers, and use the sections of DEVICE_FILES.
#ifndef FOLDC_EMIT_GPU_DEVICE_H
#define FOLDC_EMIT_GPU_DEVICE_H

#include "emit/print/print.h"
#include "lower/passes.h"
#include "plan/gpu/gpu.h"

#define DEVICE_FILES "gpu/device.cu.in gpu/collectives.cu.in"

// The simulator gets the portable helpers in place of those that are a GPU's own instructions.
Helpers *gpu_helpers(Arena *arena, const Arch *arch, bool simulated);
// Sets the holes that describe the arch.
void gpu_arch_holes(Holes *holes, const Arch *arch);
const char *gpu_functions(const Plan *plan, Printer *printer, const Holes *outer);

// The device functions of one plan, as they are written.
typedef struct {
    Printer *printer;
    const Holes *holes;
    Text text;
    Strings states;  // the members and join of each, which tell it from the others
    Strings defined; // the collectives in the text
} Functions;

// For the section `kernel_signature`.
Holes *gpu_function_holes(const Functions *f, const Launch *launch);
// The same for a variant of one launch, whose values are printed with these ranges.
Holes *gpu_kernel_holes(const Functions *f, const Variant *variant, Ranges *ranges);
// Defines the type of a pass's totals, whose members are s0, s1 and so on, and its join, unless
// another pass has the same. Returns the holes for its collectives, inside `outer`.
Holes *gpu_define_state(Functions *f, const Holes *outer, const Pass *pass, Nodes join);
// Adds a section of gpu/collectives.cu.in, unless the text has it.
void gpu_define(Functions *f, const Holes *state, const char *section);
void gpu_define_from(Functions *f, const char *files, const Holes *holes, const char *section);
void gpu_add_kernel(Functions *f, const char *files, const char *section, const Holes *holes);

void gpu_map_emit(Functions *f, const Variant *variant);
void gpu_tile_emit(Functions *f, const Variant *variant);
void gpu_reduce_emit(Functions *f, const Variant *variant);
void gpu_pool_emit(Functions *f, const Variant *variant);
void gpu_scans_emit(Functions *f, const Variant *variant);
void gpu_ranks_emit(Functions *f, const Variant *variant);
void gpu_wavefront_emit(Functions *f, const Variant *variant);

#endif
