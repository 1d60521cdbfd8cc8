// A kernel on the device that the options name: the reference, or whatever libfoldc loads.
#ifndef FOLDC_CLI_RUNNER_H
#define FOLDC_CLI_RUNNER_H

#include "cli/binding.h"
#include "foldc.h"

typedef struct {
    const Options *options;
    const Kernel *kernel;
    foldc_kernel *loaded; // null for the reference
} Runner;

// A call whose tensors are on the device.
typedef struct {
    const Call *call;
    LIST(foldc_value) values;
    LIST(void *) allocations;
} Staged;

// These return false once they have reported an error.

// Refuses what can be known to fail without a compiler: a schedule, or an arch for another CPU.
bool runner_admits(const Options *options, const Kernel *kernel);
bool runner_open(const Options *options, const Source *source, const Kernel *kernel,
                 Runner *runner);
void runner_close(Runner *runner);
// The arch that was planned for, or "ref".
const char *runner_arch(const Runner *runner);
// The same arch, with the limits that its plan had; not for the reference.
const Arch *runner_planned_arch(const Runner *runner);
// Whether the device's memory is not the host's.
bool runner_is_remote(const Runner *runner);
// Reports the error of a libfoldc function, if its result is one.
bool runner_succeeded(const Runner *runner, int result);

// Stages the call, launches it once and fetches its outputs.
bool runner_run(const Runner *runner, const Call *call);

// The same in steps, for timing. `staged` starts zeroed, and is to be unstaged after a failure too.
bool runner_stage(const Runner *runner, const Call *call, Staged *staged);
// Returns when the last is done.
bool runner_launch(const Runner *runner, const Staged *staged, int64_t times);
void runner_unstage(const Runner *runner, Staged *staged);
// Where a tensor lies on the device.
void *runner_address(const Staged *staged, int argument);

#endif
