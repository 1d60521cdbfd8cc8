// Diagnostics that stop when there have been enough.
#ifndef FOLDC_FRONT_REPORT_H
#define FOLDC_FRONT_REPORT_H

#include "util/diag.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    int errors, warnings;
    bool stopped; // nothing more is reported, and whatever is running should wind down
} Report;

// Both return false. The second is for a limit that has been passed, and stops the run.
bool report_error(Report *report, Position at, const char *pattern, ...) PRINTF_LIKE(3);
bool report_limit(Report *report, Position at, const char *what, int limit);
void report_warning(Report *report, Position at, const char *message);
void report_note(Report *report, Position at, const char *message);

#endif
