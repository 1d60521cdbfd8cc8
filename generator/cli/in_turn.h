// A program with nothing fused, whose results are what a fused one's must be.
#ifndef FOLDC_CLI_IN_TURN_H
#define FOLDC_CLI_IN_TURN_H

#include "cli/runner.h"

// Whether it is a program that has the same bits however it is fused: none of its callees holds a
// floating fold or an approximated function.
bool in_turn_is_exact(const Kernel *kernel);
// Opens it on the same device as `fused`. Returns false once it has reported an error.
bool in_turn_open(const Runner *fused, const Source *source, Runner *runner);

#endif
