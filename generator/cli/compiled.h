// One call of a kernel as a card would run it: NVRTC's code, and the grid of each launch.
#ifndef FOLDC_CLI_COMPILED_H
#define FOLDC_CLI_COMPILED_H

#include "cli/call.h"
#include "emit/emit.h"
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

// `unit` has one plan, for an NVIDIA arch. Tensors that have data are read and written in place,
// and the others get made-up values. `compiled` starts zeroed, or as the last call of that unit
// left it. Returns false once it has reported an error.
bool compiled_call(Arena *arena, const Unit *unit, const Call *call, Diag *diag,
                   Compiled *compiled);

#endif
