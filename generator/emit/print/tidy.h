// What makes generated text fit to review. Templates and the printer each write their part without
// knowing the others, so these passes run on the finished C. None changes what it computes.
#ifndef FOLDC_EMIT_PRINT_TIDY_H
#define FOLDC_EMIT_PRINT_TIDY_H

#include "util/text.h"

enum { MAX_COLUMNS = 140 };

// Drops the variables of a function that nothing reads, with their assignments. Blocks must be
// indented, and such a variable declared on a line of its own.
const char *tidy_unused(Arena *arena, const char *function);
// Works out arithmetic that holes have left between integer literals: `16 - 1`, `n * 1`.
const char *tidy_constants(Arena *arena, const char *text);
// Breaks the lines that are longer than `columns`.
const char *tidy_lines(Arena *arena, const char *text, int columns);

#endif
