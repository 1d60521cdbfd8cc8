// The way that every command starts: options -> a checked spec -> planned units.
#ifndef FOLDC_CLI_UNITS_H
#define FOLDC_CLI_UNITS_H

#include "cli/options.h"
#include "emit/emit.h"

// Each returns false, or null, once it has reported an error.

// The text of SPEC. Standard input can be read only once.
const Source *units_source(const Options *options);
bool units_read(const Options *options, const Source *source, Spec *spec);
// For commands that work on one kernel: that of -k, the last program, or the only one. The spec is
// left with no other.
const Kernel *units_only_kernel(const Options *options, Spec *spec);

// Those that were named; else, for a command that works on this machine, `native` or the GPU
// target's default.
Archs units_archs(const Options *options);
// One unit per kernel, named by --name and --prefix, with a plan per arch. The names are not
// checked.
bool units_plan(const Options *options, const Spec *spec, Archs archs, Units *units);

#endif
