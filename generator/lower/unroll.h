// Folds as plain expressions, for tiers in which one lane or thread folds a whole, small window.
#ifndef FOLDC_LOWER_UNROLL_H
#define FOLDC_LOWER_UNROLL_H

#include "ir/range.h"

// Replaces each fold that expand_folds has left. Windows of known size are written out, from the
// innermost, while that makes at most `budget` copies of the element, or fewer of a user's large
// step; the others become OP_LOOPs.
// Nothing is clipped: elements that do not count are left out by selects on OP_INSIDE. Where the
// order is free, a new chain of steps begins after every `chained_steps`, and the window that moves
// along `outermost`, if there is one, is folded last.
Nodes unroll_folds(const Kernel *kernel, Ranges *ranges, Nodes roots, int budget, int chained_steps,
                   const Dim *outermost);

// One of the neighbouring outputs that are to be computed together.
typedef struct {
    const Dim *dim;
    int number;
} Neighbour;
// The same for it, in the order that lets neighbours share the most: where that is free, a window
// along their dim is folded outwards from a position that all of them have (van Herk).
Nodes unroll_for_neighbour(const Kernel *kernel, Ranges *ranges, Nodes roots, int budget,
                           int chained_steps, const Dim *outermost, Neighbour neighbour);

// The same of a kernel whose operands hold the folds of another, which are left alone.
Nodes unroll_own_folds(const Kernel *kernel, Ranges *ranges, Nodes roots, int budget);

// The condition under which this form will do at all; false for windows of uneven lengths.
Node *unroll_limit(const Kernel *kernel);
// The same, with sums short enough to be kept in their own type.
Node *unroll_condition(const Kernel *kernel);

// The last values of the variables of a new OP_LOOP, which vary on the dim's state.
Nodes loop_results(Graph *g, const Dim *dim, Node *count, Nodes variables, Nodes firsts,
                   Nodes nexts);
// The parts of an OP_LOOP.
Nodes loop_variables(const Node *loop);
Nodes loop_firsts(const Node *loop);
Nodes loop_nexts(const Node *loop);

#endif
