// What every target's entry point shares: names, the signature, the checks and the argument struct.
#ifndef FOLDC_EMIT_INTERFACE_H
#define FOLDC_EMIT_INTERFACE_H

#include "emit/emit.h"
#include "emit/print/print.h"

// A spec's name as a C member or parameter; one that C, C++ or a header could claim is altered.
const char *c_name(Arena *arena, const char *name);
// The start of a local's name: a label, in a form that can clash with nothing once it has a suffix.
const char *local_stem(Arena *arena, const char *label);
const char *stride_name(Arena *arena, const Tensor *tensor, int axis);
const char *index_name(Arena *arena, const Dim *dim);

// Holes for the sections of interface.c.in, which has the list. `host` gives the helpers that the
// checks call; emit its text before them.
Holes *interface_holes(const Unit *unit, Helpers *host, const Holes *outer);

// Lists the tables that the code reads; one that is unrolled has become constants. Each has
// room for at least `lanes` elements.
void interface_add_tables(Holes *holes, const Unit *unit, const char *code, int lanes);

#endif
