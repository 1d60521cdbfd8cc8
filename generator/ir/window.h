// Where a window's elements lie, and which of them count.
#ifndef FOLDC_IR_WINDOW_H
#define FOLDC_IR_WINDOW_H

#include "ir/kernel.h"

Node *window_position(Graph *g, const Window *window, Node *tap);
// Whether the element at that position is folded.
Node *window_holds(Graph *g, const Window *window, Node *position);
// The elements that are folded are `length` in a row, from number `first`.
Node *window_first(Graph *g, const Window *window);
Node *window_length(Graph *g, const Window *window);

// Of all the kernel's windows together: how many elements are folded; the current one's place in
// the input, as argmax gives it; and that of the first, or -1.
Node *windows_count(const Kernel *kernel);
Node *windows_place(const Kernel *kernel);
Node *windows_first_place(const Kernel *kernel);

#endif
