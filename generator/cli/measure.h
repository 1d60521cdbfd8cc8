// Timing on a noisy machine, for bench and tune.
#ifndef FOLDC_CLI_MEASURE_H
#define FOLDC_CLI_MEASURE_H

#include "cli/trial.h"

enum { GPU_WORK = 1 << 27 }; // elements, in a call whose sizes are made up

typedef struct Contender Contender;
struct Contender {
    // Null to launch the staged call. Returns false once it has reported an error.
    bool (*run)(const Contender *contender, int64_t times);
    const Runner *runner;
    Staged staged;
    void *context;
    double seconds; // per run: the result
};

double measure_now(void);
// The contenders take turns in short bursts, so that a slow spell falls on all of them. Each
// burst gives its median, and the least of those counts.
bool measure(Contender *contenders, int count);
// "1.23 ms"
const char *measure_describe(Arena *arena, double seconds);

// Reads the spec, and makes up whatever the command line leaves open of one call to be timed. Then
// loads its kernel. Returns null once it has reported an error.
const Source *measure_prepare(const Options *options, Trial *trial, Runner *runner);

#endif
