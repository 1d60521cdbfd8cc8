// One call of a kernel as a card would run it: NVRTC's code, and the grid of each launch.
#ifndef FOLDC_CLI_COMPILED_H
#define FOLDC_CLI_COMPILED_H

#include "cli/walk.h"
#include "ptx/bound.h"

typedef struct {
    const Variant *variant;
    const Launch *launch;
    Grid grid;
    Allocation allocation;
} CompiledLaunch;

typedef struct {
    const Variant *variant;
    const char *ptx, *report;
} CompiledVariant;

typedef struct {
    LIST(CompiledVariant) variants; // all that calls have needed so far
    LIST(CompiledLaunch) launches;  // but those of no blocks
} Compiled;

// The call's unit has one plan, for an NVIDIA arch, and is no program.
// Tensors that have data are read and written in place, and the others get made-up values.
// `compiled` starts zeroed, or as the last call left it. Returns false once it has reported an
// error.
bool compiled_call(Arena *arena, const PlannedCall *planned, Diag *diag, Compiled *compiled);

#endif
