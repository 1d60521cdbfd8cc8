// The recipes of the simple folds. A fold is run in two levels: a `part` takes a limited number
// of elements in its fastest form, and a `total` joins any number of parts without losing accuracy.
#ifndef FOLDC_IR_RECIPE_H
#define FOLDC_IR_RECIPE_H

#include "ir/range.h"

typedef struct {
    Nodes values; // what part.values stand for
    Nodes single; // the part's state after one element, of part.values
    Recipe part;  // its finish gives a total's state
    Recipe total; // has no step
} Accumulator;

typedef struct {
    // The most elements that one part takes, in all of its lanes together. With INT64_MAX, a part
    // is as accurate as a total.
    int64_t part_size;
    bool one_part; // the whole window is one part
    bool in_order; // each lane meets elements in the order that argmax numbers them
} Folding;

// For an OP_FOLD node that expand_folds has left, but a count. No state is a bool.
Accumulator accumulator_for(const Kernel *kernel, Ranges *ranges, Node *fold, Folding folding);

// The fold's results, from the state of a part that has taken all of its elements.
Nodes accumulator_results(Graph *g, const Accumulator *a, Nodes state);

// The same recipe with one more value, a bool: where that is false, the element is left out.
const Recipe *recipe_with_condition(Graph *g, const Recipe *recipe);

// The fold of states that another has reached, which must have a join.
const Recipe *recipe_of_states(Graph *g, const Recipe *recipe);
// An argmax or argmin, in any order, of two values: an element and its place, an i64.
const Recipe *recipe_of_places(Graph *g, FoldKind kind, Type type);

// Whether all of the kernel's folds may be split and joined.
bool folds_can_join(const Kernel *kernel);
// Whether one of them rounds more, the longer its chain of steps.
bool folds_round(const Kernel *kernel);

#endif
