// Where a window's elements lie, and which of them count.
#ifndef FOLDC_IR_WINDOW_H
#define FOLDC_IR_WINDOW_H

#include "ir/stage.h"

enum { MAX_WINDOW_OFFSET = 1 << 23 }; // of a window that counts as fixed

// Makes the kernel a reduce over these dims, which may be none.
void windows_over(Kernel *kernel, Dims over);

// The same window, with each of its nodes rewritten.
Window window_rewrite(Rewriter *rewriter, Window window);

Node *window_position(Graph *g, const Window *window, Node *tap);
// The values of an element, at this tap of the window.
Nodes window_element(Graph *g, const Window *window, Nodes values, Node *tap);
// Whether the element at a position is folded.
Node *window_holds(Graph *g, const Window *window, Node *position);
// The elements that are folded are `length` in a row, from number `first`.
Node *window_first(Graph *g, const Window *window);
Node *window_length(Graph *g, const Window *window);

// Of evenly spaced windows: where the first output's starts, and what each reads.
Node *window_offset(Graph *g, const Window *window);
Footprint window_footprint(Graph *g, const Window *window);
// Whether its elements lie at the same constant offsets from every output.
bool window_is_fixed(Graph *g, const Window *window);
// Its length, as far as the sizes and params alone can tell: ones that differ are taken to share
// their dim evenly, and none to be longer than it.
Node *window_typical_length(Graph *g, const Window *window);
// The most elements that any output folds. A length that varies must stay inside its dim.
Node *window_most_elements(Graph *g, const Window *window);

// Of all the kernel's windows together: how many elements are folded; the current one's place in
// the input, as argmax gives it; and that of the first, or -1.
Node *windows_count(const Kernel *kernel);
Node *windows_place(const Kernel *kernel);
Node *windows_first_place(const Kernel *kernel);
// The same count, but a short window adds up its elements' tests, which an unrolled fold has
// anyway.
Node *windows_count_by_tests(const Kernel *kernel);

#endif
