// The values that an integer node can take.
#ifndef FOLDC_IR_RANGE_H
#define FOLDC_IR_RANGE_H

#include "ir/kernel.h"
#include "ir/rewrite.h"

// Both ends are included. A long double holds every 64-bit integer.
typedef struct {
    long double low, high;
} Range;

typedef struct Ranges Ranges;
struct Ranges {
    const Kernel *kernel;
    Graph *graph;
    NodeMap given, known;
    Node *counts[MAX_DIMS]; // of the loops that do not simply run over their dim's size
    Ranges *in_stages;      // see below; null until it is asked for
};

// For the code of a variant, which runs only when the checks have passed, no kept dim is empty,
// and `when` holds; its terms that compare a node with a constant are used.
Ranges *ranges_new(const Kernel *kernel, Node *when);
// A copy that can be changed without changing the original.
Ranges *ranges_copy(const Ranges *ranges);
// Says that the dim's index runs up to `count` from now on.
void ranges_widen(Ranges *ranges, const Dim *dim, Node *count);
// Says that it also strays so far past either end.
void ranges_extend(Ranges *ranges, const Dim *dim, int64_t distance);
// The same for a stage's value, in which indices go wherever its readers' taps and windows do.
Ranges *ranges_in_stages(Ranges *ranges);
// Says that a node takes only values that another can.
void ranges_equate(Ranges *ranges, Node *node, Node *other);
// Drops what has been worked out, after a change to what a buffer holds.
void ranges_forget(Ranges *ranges);
Range range_of(Ranges *ranges, Node *node);
bool range_fits(Range range, Type type);
// Whether the node's operation gives its true result, with nothing to wrap.
bool range_is_exact(Ranges *ranges, Node *node);
// The narrowest integer type of at least `bytes` that holds the range, signed if either would do.
Type range_type(Range range, int bytes);

#endif
