// A nest of scans as what it does at one position. Along a dim that is taken in order, a scan is a
// state with a next value. Along one that lanes or threads share, each has its own element, and the
// target joins those into the state before it. A fold of a whole row is the last state of a scan.
#ifndef FOLDC_LOWER_SCAN_STEP_H
#define FOLDC_LOWER_SCAN_STEP_H

#include "lower/passes.h"

// The shared scans that need none of each other's results.
typedef struct {
    Pass pass;     // its states, joins and totals; it has no step and no stores
    Nodes element; // the state of the current element alone
    Nodes narrow;  // of the totals: a state
    // Variables: the state without the current element, and with it.
    Nodes before, through;
    bool is_ordered; // else it has only folds of whole rows, whose elements may come in any order
} ScanLevel;

typedef struct {
    Loop loop; // its dim is null if there is none
    bool is_backward;
} ScanLoop;

// Variables, and their values at first and after each step.
typedef struct {
    Nodes variables, firsts, nexts;
} Recurrence;

typedef struct {
    Ranges *ranges;
    Loops kept; // the one with the most contiguous memory is last
    ScanLoop ordered, shared;
    Recurrence states; // of the scans in order
    LIST(ScanLevel) levels;
    Stores stores;
    Stores row_stores; // of the last states, and the totals
    // The states are then for each position of this loop, whose sums only the stores read.
    Loop group;
    Recurrence sums;
    Nodes other_sums, sums_join;
} ScanStep;

typedef enum {
    SCANS_IN_ORDER,
    SCANS_SHARED,  // along the nest's last scanned dim; the target keeps chains of joins short
    SCANS_WIDENED, // the same, with totals that can join any number of parts
} ScanSharing;

// The kernel must be lowered with METHOD_ONE_PASS.
ScanStep scan_step(const Kernel *kernel, Node *when, ScanSharing sharing);
// The state of the elements of `first`, and then those of `second`.
Nodes scan_level_join(Graph *g, const ScanLevel *level, Nodes first, Nodes second);
// The address of each of its expressions.
typedef LIST(Node **) NodePlaces;
NodePlaces scan_step_places(Graph *g, ScanStep *step);
Nodes scan_step_roots(Graph *g, const ScanStep *step);
// Whether memory is more contiguous along its last scanned dim than along any kept one.
bool scans_along_rows(const ScanStep *step);

#endif
