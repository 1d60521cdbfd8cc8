// The comment at the top of a source file, which says what it was made from and what is in it.
#ifndef FOLDC_EMIT_PREAMBLE_H
#define FOLDC_EMIT_PREAMBLE_H

#include "emit/emit.h"
#include "emit/print/template.h"

// Sets the holes of preamble.c.in. `origin` may be null.
void preamble_holes(Holes *holes, Arena *arena, Units units, const Origin *origin);

#endif
