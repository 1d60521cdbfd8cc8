// The clipped forms below sit behind OP_INSIDE tests, so that they vanish in a kernel's interior.
#include "ir/window.h"

#include "ir/linear.h"

void windows_over(Kernel *kernel, Dims over) {
    Graph *g = kernel->graph;
    kernel->kind = KERNEL_REDUCE;
    kernel->over = over;
    kernel->windows.count = kernel->windows.room = kernel->folds.count = kernel->folds.room = 0;
    EACH (dim, over)
        PUSH(g->arena, kernel->windows,
             (Window){*dim, .at = *dim, .tap = *dim, ix(g, 0), ix(g, 1), (*dim)->size});
}

Window window_rewrite(Rewriter *rewriter, Window window) {
    Node **nodes[] = {&window.start, &window.step, &window.count, &window.longest,
                      &window.low,   &window.high, &window.stride};
    for (int i = 0; i < COUNT_OF(nodes); i++)
        if (*nodes[i]) *nodes[i] = rewrite(rewriter, *nodes[i]);
    return window;
}

Node *window_position(Graph *g, const Window *window, Node *tap) {
    return ix_add(g, window->start, ix_mul(g, tap, window->step));
}

Nodes window_element(Graph *g, const Window *window, Nodes values, Node *tap) {
    return ir_substitute(g, values, NODES(ir_index(g, window->at), ir_index(g, window->tap)),
                         NODES(window_position(g, window, tap), tap));
}

Node *window_holds(Graph *g, const Window *window, Node *position) {
    if (!window->low) return ir_bool(g, true);
    return ir_inside(g, ix_sub(g, position, window->low), ix_sub(g, window->high, window->low));
}

// How many elements lie before a position.
static Node *elements_before(Graph *g, const Window *window, Node *position) {
    Node *distance = ix_max(g, ix_sub(g, position, window->start), ix(g, 0));
    return ix_min(g, ix_ceil_div(g, distance, window->step), window->count);
}

Node *window_first(Graph *g, const Window *window) {
    if (!window->low) return ix(g, 0);
    return ir_select(g, window_holds(g, window, window->start), ix(g, 0),
                     elements_before(g, window, window->low));
}

Node *window_length(Graph *g, const Window *window) {
    if (!window->low) return window->count;
    Node *last = window_position(g, window, ix_plus(g, window->count, -1));
    Node *end = ir_select(g, window_holds(g, window, last), window->count,
                          elements_before(g, window, window->high));
    return ir_binary(g, OP_SUB, end, window_first(g, window));
}

Node *window_offset(Graph *g, const Window *window) {
    return linear_origin(g, window->start, window->out);
}

Footprint window_footprint(Graph *g, const Window *window) {
    Node *low = window_offset(g, window);
    Node *span = ix_mul(g, ix_plus(g, window->count, -1), window->step);
    return (Footprint){window->stride, low, ix_add(g, low, span)};
}

bool window_is_fixed(Graph *g, const Window *window) {
    if (!window->stride || !ir_is(window->stride, 1)) return false;
    const Node *offset = window_offset(g, window);
    return ir_is_const(window->step) && ir_is_const(window->count) && ir_is_const(offset) &&
           offset->value.i > -MAX_WINDOW_OFFSET;
}

Node *window_typical_length(Graph *g, const Window *window) {
    Node *count = window->count, *size = window->dim->size;
    if (!window->out || ir_is_const(count)) return count;
    if (!count->dims && !count->reads) return ix_min(g, count, size);
    return ix_ceil_div(g, size, ix_max(g, window->out->size, ix(g, 1)));
}

Node *window_most_elements(Graph *g, const Window *window) {
    Node *size = window->dim->size;
    if (window->count->dims || window->count->reads)
        return window->longest ? window->longest : size;
    return window->high == size && ir_is(window->low, 0) ? ix_min(g, window->count, size)
                                                         : window->count;
}

Node *windows_count(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *count = ix(g, 1);
    EACH (window, kernel->windows) count = ir_binary(g, OP_MUL, count, window_length(g, window));
    return count;
}

static Node *length_by_tests(Graph *g, const Window *window) {
    enum { MOST_TESTS = 8 };
    if (!ir_is_const(window->count) || window->count->value.i > MOST_TESTS)
        return window_length(g, window);
    Node *length = ix(g, 0);
    for (int tap = 0; tap < window->count->value.i; tap++) {
        Node *holds = window_holds(g, window, window_position(g, window, ix(g, tap)));
        length = ir_binary(g, OP_ADD, length, ir_cast(g, TYPE_I64, holds));
    }
    return length;
}

Node *windows_count_by_tests(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *count = ix(g, 1);
    EACH (window, kernel->windows) count = ir_binary(g, OP_MUL, count, length_by_tests(g, window));
    return count;
}

Node *windows_place(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *place = ix(g, 0);
    EACH (window, kernel->windows)
        place = ix_add(g, ix_mul(g, place, window->dim->size), ir_index(g, window->at));
    return place;
}

Node *windows_first_place(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *place = ix(g, 0);
    EACH (window, kernel->windows) {
        Node *position = ir_binary(g, OP_ADD, window->start,
                                   ir_binary(g, OP_MUL, window_first(g, window), window->step));
        place = ir_binary(g, OP_ADD, ir_binary(g, OP_MUL, place, window->dim->size), position);
    }
    return ir_select(g, ix_at_least(g, windows_count(kernel), 1), place, ix(g, -1));
}
