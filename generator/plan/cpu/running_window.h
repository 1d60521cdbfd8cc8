// Long windows at a cost that does not grow with them: see lower/running.h. running_window.c
// chooses the variants; running_down.c and running_along.c plan the window along each dim.
#ifndef FOLDC_PLAN_CPU_RUNNING_WINDOW_H
#define FOLDC_PLAN_CPU_RUNNING_WINDOW_H

#include "plan/cpu/sweep.h"

// A variant in the making.
typedef struct {
    SweepPlanner s;
    Graph *graph;
    RunningWindow *running;
    const RunningFold *fold;
    const Window *down, *along; // either may be null
    Nodes element;              // of the fold, at the position of the planner's own plane
    Nodes stores;
    int lanes;
    int64_t room; // the elements of each state that `down` may keep
} RunningPlanner;

// A variable of the template's.
Node *running_variable(RunningPlanner *r, const char *name);
// An array for each state; and their elements at a position.
Tensors running_arrays(RunningPlanner *r, const char *kind, int64_t elements, const char *layout);
Nodes running_places(Graph *g, Tensors arrays, Node *position);
// The roots of stores that put the values in the places.
Nodes running_stores(Graph *g, Nodes places, Nodes values);
// A loop over columns of the planner's own plane.
RowLoop running_row_loop(const RunningPlanner *r, Node *first, Node *end, Nodes roots);

// The widest strip whose rows fit, and the condition for the window's length.
Node *running_down_pitch(const RunningPlanner *r);
Node *running_down_fits(const RunningPlanner *r);
// Plans the window down the rows, for these columns. Its results go to `places` if there are any.
// Returns the arrays, which otherwise begin with a row of the results.
Tensors running_down(RunningPlanner *r, Node *first, Node *end, Nodes places);

// Defines the sizes that the window along the row goes by. Returns the outputs in a span.
Node *running_along_define(const RunningPlanner *r, int64_t room);
// Plans the window along a row of states. Returns the results, for the output's column.
Nodes running_along(RunningPlanner *r, Nodes source, int64_t room);

#endif
