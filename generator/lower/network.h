// Ranks among a few elements, as a sorting network of which only the wires that matter are kept.
#ifndef FOLDC_LOWER_NETWORK_H
#define FOLDC_LOWER_NETWORK_H

#include "ir/kernel.h"

// Whether a sort of words has a known number of elements, and few enough.
bool network_suits(const Kernel *kernel, const Node *sort);
// What replaces an OP_RANK of such a sort.
Node *network_rank(const Kernel *kernel, const Node *rank);

// A kernel whose windows are what the sort runs over.
const Kernel *sort_windows(const Kernel *kernel, const Node *sort);
// Whether one element goes before another. Each is one word, or two.
Node *words_precede(Graph *g, Node *const *a, Node *const *b, int words);

#endif
