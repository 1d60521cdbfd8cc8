// Windows that move on by one element share all the others, so each can be joined from a suffix and
// a prefix that its neighbours use too (van Herk; Gil and Werman). Nothing is taken away again, so
// a NaN stays in its own windows, and a sum keeps its bound. Only integer sums are kept running.
#ifndef FOLDC_LOWER_RUNNING_H
#define FOLDC_LOWER_RUNNING_H

#include "lower/loops.h"

// A state that takes one join after another. A floating sum also adds them up afresh, so that it
// can be renewed from a wider total before its error has grown.
typedef struct {
    Nodes variables; // the state, and then what renews it
    Nodes init;
    Nodes step;    // of the variables, and of the fold's `other`
    Nodes renewed; // of the variables; empty if no sum rounds
} Carried;

// All of a kernel's folds, as one.
typedef struct {
    Nodes state, other; // variables
    Nodes init, join;
    Nodes without; // the state with `other` taken out; empty unless that is exact
    Nodes element; // the state of the element at the windows' `at`; `init` if it is left out
    Nodes stores;  // their roots, from the state of a whole window
    Carried carried;
    bool rounds;         // it has a floating sum
    bool is_idempotent;  // joining a state with itself changes nothing
    bool is_regroupable; // it has only the folds that separate_windows takes apart
} RunningFold;

// Null if the kernel's windows can run; else why not, and what would avoid that.
const char *running_obstacle(const Kernel *kernel);
// For a kernel that is lowered in one pass, with no stage. Windows have at most `most` elements.
// The variables vary on `lanes`. Returns null if the windows or the folds do not allow it.
const RunningFold *running_fold(const Kernel *kernel, Ranges *ranges, int64_t most, DimSet lanes);
Nodes running_join(Graph *g, const RunningFold *fold, Nodes a, Nodes b);
Nodes running_without(Graph *g, const RunningFold *fold, Nodes a, Nodes b);

#endif
