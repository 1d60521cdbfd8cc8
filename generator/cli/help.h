// What --help prints.
#ifndef FOLDC_CLI_HELP_H
#define FOLDC_CLI_HELP_H

#include "cli/options.h"

typedef struct {
    const char *name; // empty for generating
    void (*run)(const Options *options);
    unsigned takes;
    const char *operands;
    const char *summary, *example; // null for a command that is not for users
} Command;

// The usage of each command, then the options and an example of the first.
void help_print(Arena *arena, const Command *commands, int count);

#endif
