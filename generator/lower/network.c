// Batcher's odd-even merges. Each row of a window is sorted first, and rows are merged in pairs, so
// that neighbouring outputs have equal nodes for the rows and the pairs that they share.
#include "lower/network.h"

#include "ir/window.h"
#include "lower/code_size.h"

#include <assert.h>

typedef struct {
    Node *words[2];
} Element;
typedef LIST(Element) Elements;

typedef struct {
    Graph *graph;
    const Kernel *kernel; // whose windows the sort runs over
    int words;
} Network;

const Kernel *sort_windows(const Kernel *kernel, const Node *sort) {
    if (!sort->fold->range.count) return kernel;
    Kernel *own = kernel_with_roots(kernel, (Nodes){0});
    windows_over(own, sort->fold->range);
    return own;
}

bool network_suits(const Kernel *kernel, const Node *sort) {
    Graph *g = kernel->graph;
    int64_t count = 1, most = sort->fold->range.count ? NETWORK_RANGE : NETWORK_WINDOW;
    if (sort->count > 1) most /= 3; // as each exchange takes so many times the operations
    // A fold in it would have a copy for each element, and a scan cannot be moved at all.
    Nodes all = ir_reach(g, ir_args(sort));
    EACH (node, all)
        if ((*node)->op == OP_FOLD && (*node)->dims & dims_set(sort->fold->range)) return false;
    kernel = sort_windows(kernel, sort);
    EACH (window, kernel->windows) {
        if (!ir_is(ix_at_most(g, window->count, most), true)) return false;
        count *= window->count->value.i;
    }
    return count <= most && count * ir_size(g, ir_args(sort)) <= WRITTEN_OUT_SIZE;
}

Node *words_precede(Graph *g, Node *const *a, Node *const *b, int words) {
    Node *precedes = ir_binary(g, OP_LT, a[0], b[0]);
    if (words == 1) return precedes;
    return ir_or(g, precedes,
                 ir_and(g, ir_binary(g, OP_EQ, a[0], b[0]), ir_binary(g, OP_LT, a[1], b[1])));
}

// By OP_MIN or OP_MAX.
static Element extreme(const Network *n, Op op, Element a, Element b) {
    Graph *g = n->graph;
    if (n->words == 1) return (Element){{ir_binary(g, op, a.words[0], b.words[0])}};
    Node *precedes = words_precede(g, a.words, b.words, 2);
    Element yes = op == OP_MIN ? a : b, no = op == OP_MIN ? b : a;
    return (Element){{ir_select(g, precedes, yes.words[0], no.words[0]),
                      ir_select(g, precedes, yes.words[1], no.words[1])}};
}

static Elements every_other(const Network *n, Elements all, int first) {
    Elements some = {0};
    for (int i = first; i < all.count; i += 2) PUSH(n->graph->arena, some, all.at[i]);
    return some;
}

static void exchange(const Network *n, Elements *list, Element a, Element b) {
    PUSH(n->graph->arena, *list, extreme(n, OP_MIN, a, b));
    PUSH(n->graph->arena, *list, extreme(n, OP_MAX, a, b));
}

static Elements merged(const Network *n, Elements a, Elements b) {
    Elements all = {0};
    if (!a.count || !b.count) return a.count ? a : b;
    if (a.count == 1 && b.count == 1) return exchange(n, &all, a.at[0], b.at[0]), all;
    Elements evens = merged(n, every_other(n, a, 0), every_other(n, b, 0)),
             odds = merged(n, every_other(n, a, 1), every_other(n, b, 1));
    assert(evens.count);
    PUSH(n->graph->arena, all, evens.at[0]);
    for (int i = 0; i < odds.count || i + 1 < evens.count; i++) {
        if (i < odds.count && i + 1 < evens.count)
            exchange(n, &all, odds.at[i], evens.at[i + 1]);
        else
            PUSH(n->graph->arena, all, i < odds.count ? odds.at[i] : evens.at[i + 1]);
    }
    return all;
}

// One rank of a merge: the least, over each way to take so many from the two, of the last taken.
static Element rank_of_merge(const Network *n, Elements a, Elements b, int rank) {
    Element least = {{NULL}};
    for (int i = MAX(0, rank + 1 - b.count); i <= MIN(a.count, rank + 1); i++) {
        Element last = i == 0          ? b.at[rank]
                       : i == rank + 1 ? a.at[rank]
                                       : extreme(n, OP_MAX, a.at[i - 1], b.at[rank - i]);
        least = least.words[0] ? extreme(n, OP_MIN, least, last) : last;
    }
    return least;
}

// Where a run of taps is cut: after a power of two, so that the same pairs come again.
static int first_half(int count) {
    return count < 2 ? count : 1 << (31 - __builtin_clz((unsigned)count - 1));
}

// The elements at so many taps of the window at this level, and at all taps of the later ones.
static Elements sorted(const Network *n, Nodes words, int level, int first, int count) {
    Graph *g = n->graph;
    Elements list = {0};
    if (count == 0) return list;
    int half = first_half(count);
    if (count > 1)
        return merged(n, sorted(n, words, level, first, half),
                      sorted(n, words, level, first + half, count - half));
    const Window *window = &n->kernel->windows.at[level];
    Node *position = window_position(g, window, ix(g, first));
    words = window_element(g, window, words, ix(g, first));
    EACH (word, words)
        *word = ir_select(g, window_holds(g, window, position), *word,
                          ir_constant(g, (*word)->type, type_highest((*word)->type)));
    if (window < &LAST(n->kernel->windows))
        return sorted(n, words, level + 1, 0, (int)window[1].count->value.i);
    PUSH(g->arena, list, (Element){{words.at[0], LAST(words)}});
    return list;
}

Node *network_rank(const Kernel *kernel, const Node *node) {
    Graph *g = kernel->graph;
    Node *sort = node->args[0], *rank = node->args[1], *result = ir_number(g, node->type, 0);
    const Network n = {g, sort_windows(kernel, sort), sort->count};
    int count = (int)n.kernel->windows.at->count->value.i, half = first_half(count);
    int word = (node->slot & RANK_PLACE) != 0;
    Elements a = sorted(&n, ir_args(sort), 0, 0, half),
             b = sorted(&n, ir_args(sort), 0, half, count - half);
    if (ir_is_const(rank))
        return rank->value.u < (uint64_t)a.count + (uint64_t)b.count
                   ? rank_of_merge(&n, a, b, (int)rank->value.i).words[word]
                   : result;
    Elements all = merged(&n, a, b);
    EACH (element, all)
        result = ir_select(g,
                           element == all.at ? ir_bool(g, true)
                                             : ir_binary(g, OP_EQ, rank, ix(g, element - all.at)),
                           element->words[word], result);
    return result;
}
