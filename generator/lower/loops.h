// A kernel as loops and stores, with neighbouring dims merged where the layouts allow.
#ifndef FOLDC_LOWER_LOOPS_H
#define FOLDC_LOWER_LOOPS_H

#include "ir/range.h"

// The dim's index runs from 0 up to `count`, which for merged dims is past the dim's own size.
typedef struct {
    const Dim *dim;
    Node *count;
} Loop;
typedef LIST(Loop) Loops;

typedef struct {
    Node *place; // a load of the element
    Node *value, *when;
} Store;
typedef LIST(Store) Stores;

Stores stores_of(const Kernel *kernel);
// The place, value and condition of each store, in turn; and back.
Nodes stores_roots(Graph *g, Stores stores);
Stores stores_from(Graph *g, Nodes roots);
Nodes stores_values(Graph *g, Stores stores);
// The same stores, made only where the condition holds too.
Stores stores_if(Graph *g, Node *condition, Stores stores);

// The element of a part's `results` that the place of a folded output goes to.
Node *partial_place(Graph *g, const Tensor *results, const Node *folded, Node *part);

// Over the dims that are not folded, outermost first.
Loops loops_kept(const Kernel *kernel);
DimSet loops_dims(Loops loops);
Node *loops_count(Graph *g, Loops loops);
// The node at the first step of each of the loops.
Node *loops_origin(Graph *g, Node *node, Loops loops);
// The index of each loop at step `flat` of the whole nest.
Nodes loops_split(Graph *g, Loops loops, Node *flat);

// A measure of how much the roots read or write contiguously along the dim.
int loops_affinity(Graph *g, Nodes roots, const Dim *dim);
// Moves the loop along which memory is most contiguous to the end.
void loops_order(Graph *g, Loops loops, Nodes roots);

// Whether the roots see two loops only as one run of memory.
bool loops_can_merge(Graph *g, Nodes roots, Loop outer, Loop inner);
// Merges each such pair of neighbours. No tap may move along them.
void loops_merge(Ranges *ranges, Loops *loops, Nodes *roots);

// The roots and their stages, for loops that were merged without these dims.
Nodes loops_hold_at_zero(Graph *g, Nodes roots, DimSet dims);

// Drops the boundaries of positions that are the output's own, unless along `but`.
Nodes loops_drop_own_bounds(const Kernel *kernel, Nodes roots, DimSet but);
// The same along these dims, in code that has no stages.
Nodes loops_drop_bounds(Graph *g, Nodes roots, DimSet dims);
// What does that, and leaves stages alone.
Rewriter loops_bounds_dropper(Graph *g, DimSet dims);
// Makes the loads safe for loops that run past the ends of these dims, and discard the results.
Nodes loops_guard_loads(Graph *g, Nodes roots, DimSet dims);

#endif
