// Long windows at a cost that does not grow with them: see lower/running.h. long_windows.c chooses
// the variants, and running_window.c plans one from the parts in the other running_*.c files.
#ifndef FOLDC_PLAN_CPU_RUNNING_WINDOW_H
#define FOLDC_PLAN_CPU_RUNNING_WINDOW_H

#include "plan/cpu/sweep.h"

enum { MOST_RUNNING = 1 << 22 }; // elements of a window: an f32 counts them, and an i32 sums bytes
enum { LEAST_ALONG_ROOM = 256 }; // elements; with fewer, a chunk is too short to pay

typedef struct {
    const Window *down, *along; // either may be null
    const Dim *channel;         // merged with the columns; may be null
    bool through_output;
} RunningForm;

// A variant in the making.
typedef struct {
    SweepPlanner s;
    Graph *graph;
    RunningWindow *running;
    const RunningFold *fold; // null if the kernel has none that can run
    const Window *down, *along;
    Nodes element; // of the fold, at the position of the planner's own plane
    Nodes stores;
    int lanes;
    int64_t down_room, along_room; // the elements of each state that an array of theirs may hold
} RunningPlanner;

RunningPlanner running_begin(const PlanContext *context, Node *when, RunningForm form);
// Returns the calls that are still uncovered.
Node *running_add(const PlanContext *context, Node *uncovered, Node *when, RunningForm form,
                  const char *reason);

// A variable of the template's.
Node *running_variable(RunningPlanner *r, const char *name);
// An array for each state; and their elements at a position.
Tensors running_arrays(RunningPlanner *r, const char *kind, int64_t elements, const char *layout);
Nodes running_places(Graph *g, Tensors arrays, Node *position);
// The roots of stores that put the values in the places.
Nodes running_stores(Graph *g, Nodes places, Nodes values);
// A loop over columns of the planner's own plane.
RowLoop running_row_loop(const RunningPlanner *r, Node *first, Node *end, Nodes roots);
// The columns that the window along the row reads besides one of its own.
Node *running_halo(const RunningPlanner *r);

// The most columns whose rows fit; and whether the window is short enough for any to.
Node *running_down_pitch(const RunningPlanner *r);
Node *running_down_fits(const RunningPlanner *r);
// Plans the window down the rows, for these columns. Its results go to `places` if there are any.
// Returns the arrays, which otherwise begin with a row of the results.
Tensors running_down(RunningPlanner *r, Node *first, Node *end, Nodes places);

// Defines the sizes that the window along the row goes by. Returns the outputs in a span.
Node *running_along_define(const RunningPlanner *r);
// Plans it, over a row of states. Returns the whole windows' states, for the output's column.
Nodes running_along(RunningPlanner *r, Nodes source);

// The place of an output that can hold the state until it is written; or null.
Node *running_spare_output(const RunningPlanner *r);
// Plans both windows with it, and returns as running_along does.
Nodes running_through_output(RunningPlanner *r);

#endif
