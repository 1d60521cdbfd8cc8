// The commands, each in the file of its name. main.c lists them, with the options that each takes.
// A command fails by reporting an error.
#ifndef FOLDC_CLI_COMMANDS_H
#define FOLDC_CLI_COMMANDS_H

#include "cli/options.h"

void command_generate(const Options *options);
void command_plan(const Options *options);
void command_run(const Options *options);
void command_check(const Options *options);
void command_bench(const Options *options);
void command_tune(const Options *options);
void command_devices(const Options *options);
void command_cache(const Options *options);
// Not for users: libfoldc runs it on a cache miss.
void command_module(const Options *options);
// Nor is this: the build runs it to make <foldc/block.h>.
void command_block_header(const Options *options);

#endif
