// Runs the trials of `foldc check` on many kernels at once, which share one compilation. They run
// in a program of their own, which any compiler may build and an emulator may run.
#ifndef FOLDC_TESTS_RIG_H
#define FOLDC_TESTS_RIG_H

#include "support/support.h"

typedef struct {
    const char *name;
    const char *archs;    // with commas between; calls are drawn for the last
    const char *compiler; // with its flags
    const char *emulator; // with its flags; may be null
    // With this, a call of any size uses the threads and streaming stores that large ones do, and
    // must give the same bits on 1, 2 and 5 threads.
    bool threads;
} Rig;

typedef struct {
    const char *spec;
    Strings definitions, schedule; // as for -D and -S
    const char *sizes;             // calls to make besides those that are drawn: "h=1 w=2,h=3 w=1"
    bool may_drop_schedule;        // if the planner refuses it
    const char *remark;            // printed if it fails
} Case;
typedef LIST(Case) Cases;

typedef struct {
    int passed, calls;
    int64_t elements, unjudged; // of outputs; and those for which any value would be right
    unsigned tiers;             // a bit for each that ran
} Verdict;

// A rig for each arch, and others with sanitizers, threads, optimisation or another compiler.
const Rig *rig_named(const char *name);
// False, once it has said that the test is skipped, if this machine cannot run the rig.
bool rig_is_here(const Rig *rig);
// Prints each case that fails, and why.
Verdict rig_run(const Rig *rig, Cases cases);
// The same, but fails the test unless all pass.
Verdict rig_assert(const Rig *rig, Cases cases);

// "a b" as a list; a null gives an empty one.
Strings split_words(const char *line);

#endif
