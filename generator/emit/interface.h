// What every target's entry point shares: names, the signature, the checks and the argument struct.
#ifndef FOLDC_EMIT_INTERFACE_H
#define FOLDC_EMIT_INTERFACE_H

#include "emit/emit.h"
#include "emit/print/print.h"

// A spec's name as a C member or parameter; one that C, C++ or a header could claim is altered.
const char *c_name(Arena *arena, const char *name);
const char *stride_name(Arena *arena, const Tensor *tensor, int axis);
const char *index_name(Arena *arena, const Dim *dim);

// Holes for the sections of interface.c.in, which has the list. `host` gives the helpers that the
// checks call; emit its text before them.
Holes *interface_holes(const Unit *unit, Helpers *host, const Holes *outer);

#endif
