// Runs the trials of `foldc check` on many kernels at once, which share one compilation. They run
// in a program of their own, which any compiler may build and an emulator may run.
#ifndef FOLDC_TESTS_RIG_H
#define FOLDC_TESTS_RIG_H

#include "plan/plan.h"
#include "support/support.h"

typedef enum {
    AS_PLANNED,
    // A call of any size uses the threads and streaming stores that large ones do, and must give
    // the same bits on 1, 2 and 5 threads; a split tile, also on 16.
    THREADED,
    LAST_VARIANT, // only that is kept, as it would otherwise take only calls too large to try
    RETUNED,      // each case has tuning figures of its own, far from the table's
} RigMode;

typedef struct {
    const char *name;
    const char *archs;    // with commas between; calls are drawn for the last
    const char *compiler; // with its flags
    const char *emulator; // with its flags; may be null
    RigMode mode;
} Rig;

typedef struct {
    const char *spec;
    Strings definitions, schedule; // as for -D and -S
    const char *sizes;             // calls to make besides those that are drawn: "h=1 w=2,h=3 w=1"
    bool may_drop_schedule;        // if the planner refuses it
    const char *remark;            // printed if it fails
    const char *kernel;            // as for -k; without it, the last program or the first kernel
    // A program that has these schedules is built with each, and judged by its calls in turn, on
    // `sizes` alone: "fused_steps=1,fused_steps=3 tile_width=64". A first setting is never dropped.
    const char *builds;
    bool is_approximate; // so its bits are not those of its calls
} Case;
typedef LIST(Case) Cases;

// A variant that no call ran, so that it was compiled and not checked.
typedef struct {
    const Case *from;
    int number; // as `foldc plan` shows it
    const Variant *variant;
} Unreached;

typedef struct {
    int passed, calls;
    int variants; // of the cases that passed
    LIST(Unreached) unreached;
    int64_t elements, unjudged; // of outputs; and those for which any value would be right
    unsigned tiers;             // a bit for each that ran
    int fused;                  // programs of which some build fuses calls
} Verdict;

// A rig for each arch, and others with sanitizers, threads, optimisation or another compiler.
const Rig *rig_named(const char *name);
// False, once it has said that the test is skipped, if this machine cannot run the rig.
bool rig_is_here(const Rig *rig);
// Prints each case that fails, and why; and the variants that no call reached.
Verdict rig_run(const Rig *rig, Cases cases);
// The same, but fails the test unless all pass.
Verdict rig_assert(const Rig *rig, Cases cases);

// "a b" as a list; a null gives an empty one.
Strings split_words(const char *line);
Strings split_commas(const char *line);
// Each word is KEY=VALUE, as for -S.
Settings settings_of(Strings words);

#endif
