// One call on made-up data, against guard pages, and judged by the reference.
#ifndef FOLDC_CLI_TRIAL_H
#define FOLDC_CLI_TRIAL_H

#include "cli/runner.h"
#include "cli/sample.h"
#include "plan/plan.h"

typedef enum {
    PLACE_FIRST, // each tensor starts where a guard page ends
    PLACE_LAST,  // it ends where one starts
    PLACE_ODD,   // it is aligned for its elements and no more
    PLACE_COUNT
} Placement;

typedef struct {
    const Kernel *kernel;
    Call call; // with all sizes, strides and params; an input that has data keeps its values
    SampleKind kind;
    Placement placement;
    bool in_place; // outputs take their inputs' buffers where they may
    Random random;

    // Set by the functions below.
    Arena arena;
    struct Buffer *buffers;
    int64_t elements, unjudged; // of the outputs; and those where any value would be right
} Trial;

// What the trial will run. `reference` is of its call, and newer than the plan.
Route trial_route(Arena *arena, const Trial *trial, const Plan *plan, Reference *reference);
const char *trial_describe(Arena *arena, const Trial *trial);

// In this order; `expect` and `judge` only if the values matter.
void trial_allocate(Trial *trial);
void trial_expect(Trial *trial);
// In place of that, or after it: what this runner gives is expected, with no error.
bool trial_expect_from(Trial *trial, const Runner *runner);
// Runs the kernel, and reports an error unless it is right. Unless in place, it may run again.
bool trial_judge(Trial *trial, const Runner *runner);
void trial_free(Trial *trial);

// The halves of trial_judge, for a caller that makes the call itself.
Call trial_reset(Trial *trial);
bool trial_compare(Trial *trial, const char *arch, Diag *diag);

#endif
