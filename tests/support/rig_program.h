// A rig's program, from the test's side: building it, and making calls in it.
#ifndef FOLDC_TESTS_RIG_PROGRAM_H
#define FOLDC_TESTS_RIG_PROGRAM_H

#include "cli/trial.h"
#include "emit/emit.h"
#include "support/rig.h"

typedef struct {
    const Rig *rig;
    const char *path;
    int process; // 0 until the first call, and after a crash
    FILE *requests, *replies;
} Callee;

// Returns what the compiler said, or null if it said nothing.
const char *callee_build(Callee *callee, Units units);
// Runs the kernel of that number on a trial's buffers. Returns what went wrong, or null.
const char *callee_call(Callee *callee, int number, const Trial *trial, Call call, int threads);
// Returns its wait status.
int callee_stop(Callee *callee);

#endif
