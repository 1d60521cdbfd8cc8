// Errors and warnings, in the form FILE:LINE:COL: error: ..., with the source line and a caret.
#ifndef FOLDC_UTIL_DIAG_H
#define FOLDC_UTIL_DIAG_H

#include "util/text.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *text; // ends with a NUL
    size_t length;
} Source;

typedef struct {
    const Source *source; // null for a fault that is in no file, such as one in an option
    size_t offset;
} Position;

#define NOWHERE ((Position){0})

// Both count from 1, and a column counts characters.
typedef struct {
    int line, column;
} LineColumn;
LineColumn position_in_lines(Position at);

typedef enum { EXIT_OK, EXIT_FAULT, EXIT_USAGE, EXIT_MISSING } ExitStatus;

typedef struct {
    FILE *stream; // null keeps count, and prints nothing
    bool colour;
    int errors;
    ExitStatus status; // of the first error
} Diag;

void diag_error(Diag *diag, Position at, const char *pattern, ...) PRINTF_LIKE(3);
void diag_fail(Diag *diag, ExitStatus status, Position at, const char *pattern, ...) PRINTF_LIKE(4);
void diag_warning(Diag *diag, Position at, const char *pattern, ...) PRINTF_LIKE(3);
void diag_note(Diag *diag, Position at, const char *pattern, ...) PRINTF_LIKE(3);

// "; did you mean 'sum'?", or "" if no candidate is near.
const char *diag_suggestion(Arena *arena, const char *word, Strings candidates);

#endif
