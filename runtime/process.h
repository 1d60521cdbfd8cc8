// Other programs: finding them, telling when they change, and running them without a shell.
#ifndef FOLDC_RUNTIME_PROCESS_H
#define FOLDC_RUNTIME_PROCESS_H

#include "base.h"

#include <limits.h>

// Looks along $PATH for a name without a slash.
bool rt_find_program(const char *name, char path[PATH_MAX]);

// Changes when the file is replaced, without reading it. Zeros if it is not there.
Hash rt_stamp(const char *path);

// A program that ignores SIGCHLD, or reaps every child itself, leaves no status to collect.
enum { EXIT_UNKNOWN = -1 };

typedef struct {
    int exit; // 128 and the signal's number if one ended it, or EXIT_UNKNOWN
    Bytes output, log;
} Outcome;

// argv[0] is a path. Fails only if it cannot be run. The caller frees the outcome either way.
int rt_run(const char *const *argv, Bytes input, Outcome *outcome);
void rt_outcome_free(Outcome *outcome);
// Reports that the program failed, and what it said.
int rt_outcome_failure(const Outcome *outcome, const char *program);

#endif
