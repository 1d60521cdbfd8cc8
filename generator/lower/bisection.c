// A rank as loops, which need no memory: its words are found a bit at a time, by counting the
// elements that go before a trial. That takes all of the elements for each bit, but in any lanes.
#include "ir/window.h"
#include "lower/code_size.h"
#include "lower/nests.h"
#include "lower/network.h"
#include "lower/unroll.h"

// Up to these, a window's elements times their bits cost less than sorting tiles does: for any
// window, and for each of its lines.
enum { BISECTED_WINDOW = 900, BISECTED_LINE = 150, CHEAP_ELEMENT = 8 };

typedef struct {
    Splitter *splitter;
    Graph *graph;
    const Kernel *kernel; // whose windows the sort runs over
    Type counts;
    DimSet taken; // by loops
} Bisection;

bool bisection_suits(const Kernel *kernel, const Node *sort) {
    int64_t count = 1, lines = 1;
    if (sort->fold->range.count || sort->count > 1 || type_size(sort->type) > 2 ||
        ir_count_values(kernel->graph, ir_args(sort)) > CHEAP_ELEMENT)
        return false;
    EACH (window, kernel->windows) {
        if (!ir_is(ix_at_most(kernel->graph, window->count, BISECTED_WINDOW), true) ||
            !window->stride || count > BISECTED_WINDOW)
            return false;
        lines = count;
        count *= window->count->value.i;
    }
    // A longer line is a loop, which is slower than histograms.
    if (kernel->windows.count > 1 && count > lines * WRITTEN_OUT_RANGE) return false;
    return 8 * count * type_size(sort->type) <= BISECTED_WINDOW + BISECTED_LINE * lines;
}

// Adds to `count` the elements that count, from the window at this level on.
static Node *counted(Bisection *b, int level, Node *count, Node *counts) {
    Graph *g = b->graph;
    if (level == b->kernel->windows.count)
        return ir_binary(g, OP_ADD, count, ir_cast(g, b->counts, counts));
    const Window *window = &b->kernel->windows.at[level];
    bool is_written_out = window == &LAST(b->kernel->windows) &&
                          ir_is(ix_at_most(g, window->count, WRITTEN_OUT_RANGE), true);
    const Dim *counter =
        is_written_out ? NULL : splitter_counter(b->splitter, window->dim, window->count, b->taken);
    Node *sum = counter ? ir_variable(g, b->counts, "count", dim_state_bit(counter)) : count,
         *next = sum;
    if (counter) b->taken |= dim_bit(counter);
    for (int i = 0; i < (counter ? 1 : window->count->value.i); i++) {
        Node *tap = counter ? ir_index(g, counter) : ix(g, i),
             *position = window_position(g, window, tap);
        Nodes here = window_element(g, window, NODES(counts), tap);
        next =
            counted(b, level + 1, next, ir_and(g, here.at[0], window_holds(g, window, position)));
    }
    return counter ? loop_results(g, counter, window->count, NODES(sum), NODES(count), NODES(next))
                         .at[0]
                   : next;
}

// The greatest word that no more than `rank` elements go before. `known` has any earlier word.
static Node *bisected(Bisection b, const Node *sort, Node *rank, Nodes known) {
    Graph *g = b.graph;
    Type type = sort->type;
    const Dim *bits =
        splitter_counter(b.splitter, &(Dim){.name = "bit"}, ix(g, 8L * type_size(type)), b.taken);
    b.taken |= dim_bit(bits);
    Node *word = ir_variable(g, type, "word", dim_state_bit(bits));
    Node *shift = ir_cast(g, TYPE_U64, ix_sub(g, ix_plus(g, bits->size, -1), ir_index(g, bits)));
    Node *trial = ir_binary(
        g, OP_XOR, word, ir_cast(g, type, ir_binary(g, OP_SHL, ir_number(g, TYPE_U64, 1), shift)));
    Nodes words = nodes_concat(g, known, NODES(trial));
    Node *before = counted(&b, 0, ir_number(g, b.counts, 0),
                           words_precede(g, sort->args, words.at, words.count));
    return loop_results(g, bits, bits->size, NODES(word),
                        NODES(ir_constant(g, type, type_lowest(type))),
                        NODES(ir_select(g, ir_binary(g, OP_LE, before, ir_cast(g, b.counts, rank)),
                                        trial, word)))
        .at[0];
}

Node *bisection_rank(Splitter *s, const Node *node) {
    Graph *g = s->graph;
    const Node *sort = node->args[0];
    Bisection b = {s, g, sort_windows(s->kernel, sort), .counts = TYPE_I32};
    Node *count = ix(g, 1);
    EACH (window, b.kernel->windows) count = ir_binary(g, OP_MUL, count, window->count);
    if (ir_is_const(count))
        b.counts = range_type((Range){0, count->value.i}, type_size(sort->type));
    b.taken = nodes_loop_dims(ir_reach_stages(g, ir_args(node)));
    Node *first = bisected(b, sort, node->args[1], (Nodes){0});
    return node->slot & RANK_PLACE ? bisected(b, sort, node->args[1], NODES(first)) : first;
}
