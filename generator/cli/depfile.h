// The rule that tells make, Ninja or CMake what a generated source depends on.
#ifndef FOLDC_CLI_DEPFILE_H
#define FOLDC_CLI_DEPFILE_H

#include "cli/options.h"

// `headers` are those of the inputs that -MP gives a rule. Null once it has reported an error.
const char *depfile_text(const Options *options, Strings inputs, Strings headers);

#endif
