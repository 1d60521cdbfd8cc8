// The part of the output where no boundary matters, and the simpler code that is right there.
#ifndef FOLDC_LOWER_INTERIOR_H
#define FOLDC_LOWER_INTERIOR_H

#include "ir/rewrite.h"

typedef struct {
    Nodes roots; // with no test or mapping of a position that follows from the indices
    Node *holds; // of the other dims' indices: whether they are in the interior
    // The interior along `dim`, which may reach past the output; null for no limit.
    Node *first, *end;
} Interior;

// The roots hold no OP_FOLD. With a null `dim`, `holds` covers every dim. Positions that vary on
// `kept_whole` keep their boundaries.
Interior interior_find(Graph *g, Nodes roots, const Dim *dim, DimSet kept_whole);

// Whether so many positions, from the dim's index on, lie in the interior along it.
Node *interior_has_vector(Graph *g, Interior interior, const Dim *dim, int lanes);

// The roots where `condition` is known to hold, and so every position under `mode` to be inside.
Nodes interior_assume(Graph *g, Nodes roots, Boundary mode, Node *condition);

// An equal condition, in which OP_INSIDE terms that differ by a constant are only the outermost
// two.
Node *interior_tighten(Graph *g, Node *condition);

#endif
