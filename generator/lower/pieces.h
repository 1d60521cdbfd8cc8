// Index-set splitting. A row that is put together from two others, as in a concatenation or a roll,
// has no column at which all of its reads are inside; but each of its pieces has.
#ifndef FOLDC_LOWER_PIECES_H
#define FOLDC_LOWER_PIECES_H

#include "ir/range.h"

typedef struct {
    Node *joint;         // the first position of the second piece; null if there is only one
    Nodes before, after; // the roots, as they are in each
} Pieces;

Pieces pieces_find(Ranges *ranges, Nodes roots, const Dim *dim);

#endif
