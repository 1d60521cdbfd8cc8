// Writes every order statistic as ranks of integers in ascending order, which is all that the
// later steps know: see RANK_OF_WORDS. An element's key is an integer in the order that is asked
// for. Where places are wanted, its place follows, in the same word if both fit.
#include "ir/fold.h"
#include "ir/window.h"
#include "lower/code_size.h"
#include "lower/nests.h"
#include "lower/network.h"

typedef struct {
    Splitter *splitter;
    bool pads;
    Kernel *kernel;
    Graph *graph;
    NodeMap placed[2]; // the sorts whose places are read, in ascending and in descending order
} Orderer;

// A sort, as the statistic at hand needs it.
typedef struct {
    const Node *given;
    Node *list, *count;
    Type key;
    bool is_descending;
} Keyed;

// Between sign and magnitude, and two's complement, either way. Both zeros become 0.
static Node *swap_sign_form(Graph *g, Node *bits) {
    Node *lowest = ir_constant(g, bits->type, type_lowest(bits->type));
    return ir_select(g, ir_binary(g, OP_LT, bits, ir_number(g, bits->type, 0)),
                     ir_binary(g, OP_SUB, lowest, bits), bits);
}

static Node *flip_sign_bit(Graph *g, Node *value) {
    Type type = type_integer(type_size(value->type), true);
    return ir_binary(g, OP_XOR, ir_cast(g, type, value), ir_constant(g, type, type_lowest(type)));
}

// It is itself the bits of a NaN, and leaves the highest key for the elements that do not count.
static Node *key_of_nan(Graph *g, Type key) {
    return ir_constant(g, key, (Value){.i = type_highest(key).i - 1});
}

// Wide keys are signed, as vectors compare those best.
static Node *key_of(Graph *g, Node *value) {
    Type type = value->type, bits = type_integer(type_size(type), true);
    if (type_is_float(type))
        return ir_select(g, ir_binary(g, OP_EQ, value, value),
                         swap_sign_form(g, ir_bitcast(g, bits, value)), key_of_nan(g, bits));
    if (type == TYPE_BOOL) return ir_cast(g, TYPE_U8, value);
    return type == TYPE_U32 || type == TYPE_U64 ? flip_sign_bit(g, value) : value;
}

static Node *value_of(Graph *g, Node *key, Type type) {
    if (type_is_float(type)) return ir_bitcast(g, type, swap_sign_form(g, key));
    return ir_cast(g, type, type == TYPE_U32 || type == TYPE_U64 ? flip_sign_bit(g, key) : key);
}

// Another fold of the same elements.
static Node *fold_beside(const Orderer *o, const Node *sort, FoldKind kind, Type type, Nodes args) {
    Fold fold = *fold_builtin(o->kernel, kind, sort->fold->windows);
    fold.range = sort->fold->range;
    fold.has_condition = kind == FOLD_COUNT && args.count;
    return fold_node(o->graph, fold_find(o->kernel, fold), type, 0, args);
}

static Node *count_of(const Orderer *o, const Node *sort) {
    Graph *g = o->graph;
    if (sort->fold->has_condition)
        return fold_beside(o, sort, FOLD_COUNT, TYPE_I64, NODES(fold_condition(g, sort)));
    Node *count = ix(g, 1);
    EACH (dim, sort->fold->range) count = ix_mul(g, count, (*dim)->size);
    if (sort->fold->range.count) return count;
    return windows_count_by_tests(o->kernel);
}

// The same sort over dims of a fixed size, for the calls in which it is no longer than those; or
// null. What lies past its end goes last.
static Node *padded(const Orderer *o, const Node *sort) {
    Graph *g = o->graph;
    const Kernel *own = sort_windows(o->kernel, sort);
    Node *when = ir_bool(g, true), *holds = when;
    Nodes words = ir_args(sort);
    Fold fold = {sort->fold->name, .kind = FOLD_SORT};
    if (own->windows.count > 2 || sort->phase > 1) return NULL;
    EACH (window, own->windows) {
        Node *count = window->count,
             *room = ix(g, own->windows.count == 1 ? PADDED_RUN : PADDED_SIDE);
        if (count->dims || count->reads) return NULL;
        when =
            ir_and(g, when, ir_and(g, ix_at_least(g, count, 1), ir_binary(g, OP_LE, count, room)));
        if (ir_is(when, false)) return NULL;
        const Dim *counter = splitter_counter(
            o->splitter, window->dim, ir_is_const(count) ? count : room, dims_set(fold.range));
        Node *tap = ix_min(g, ir_index(g, counter), ix_plus(g, count, -1)),
             *position = window_position(g, window, tap);
        words = window_element(g, window, words, tap);
        holds = ir_and(g, holds,
                       ir_and(g, ir_binary(g, OP_LT, ir_index(g, counter), count),
                              window_holds(g, window, position)));
        PUSH(g->arena, fold.range, counter);
    }
    EACH (word, words)
        *word =
            ir_select(g, holds, *word, ir_constant(g, (*word)->type, type_highest((*word)->type)));
    Node *list = fold_node(g, fold_find(o->kernel, fold), sort->type, 0, words);
    if (ir_is(when, true) || !network_suits(o->kernel, list)) return NULL;
    Nests *result = &o->splitter->result;
    Nodes terms = ir_conjuncts(g, ir_and(g, result->when, when)); // each only once
    result->when = ir_bool(g, true);
    EACH (term, terms) result->when = ir_and(g, result->when, *term);
    result->fusions |= FUSE_SHORT_SORTS;
    return list;
}

static Keyed keyed(const Orderer *o, const Node *sort, bool is_descending, bool has_places) {
    Graph *g = o->graph;
    Node *key = key_of(g, sort->args[0]), *counts = fold_condition(g, sort);
    if (is_descending) key = ir_not(g, key);
    key = ir_select(g, counts, key, ir_constant(g, key->type, type_highest(key->type)));
    Nodes words = nodes_copy(g, NODES(key));
    if (has_places) {
        Node *place = ir_select(g, counts, fold_place(o->kernel, sort->fold), ix(g, UINT32_MAX));
        if (key->type == TYPE_I64)
            PUSH(g->arena, words, place);
        else
            words.at[0] =
                ir_or(g, ir_binary(g, OP_SHL, ir_cast(g, TYPE_I64, key), ix(g, 32)), place);
    }
    Fold fold = *sort->fold;
    fold.has_condition = false;
    return (Keyed){sort, fold_node(g, fold_find(o->kernel, fold), words.at[0]->type, 0, words),
                   count_of(o, sort), key->type, is_descending};
}

static Node *word_at(Graph *g, const Keyed *k, Node *rank, int flags) {
    return fold_rank(g, k->list, rank, k->list->type, RANK_OF_WORDS | flags);
}

static Node *key_at(Graph *g, const Keyed *k, Node *rank) {
    Node *key = word_at(g, k, rank, 0);
    if (key->type != k->key) key = ir_cast(g, k->key, ir_binary(g, OP_SHR, key, ix(g, 32)));
    return k->is_descending ? ir_not(g, key) : key;
}

static Node *ranked(const Orderer *o, const Keyed *k, const Node *node, Node *rank) {
    Graph *g = o->graph;
    // In a stage, an index may lie outside its dim.
    bool is_index = rank->op == OP_INDEX && (o->kernel->kind == KERNEL_REDUCE ||
                                             rank->dims & dims_set(k->given->fold->range));
    Node *size = is_index ? rank->dim->size : NULL;
    bool is_below = size == k->count || (size && ir_is(ir_binary(g, OP_LE, size, k->count), true));
    Node *exists = ir_and(g, is_index ? ir_bool(g, true) : ix_at_least(g, rank, 0),
                          is_below ? ir_bool(g, true) : ir_binary(g, OP_LT, rank, k->count));
    if (node->slot & RANK_PLACE) {
        Node *word = word_at(g, k, rank, k->list->count > 1 ? RANK_PLACE : 0);
        return ir_select(g, exists, ir_and(g, word, ix(g, UINT32_MAX)), ix(g, -1));
    }
    Value none = (k->is_descending ? type_lowest : type_highest)(node->type);
    return ir_select(g, exists, value_of(g, key_at(g, k, rank), node->type),
                     ir_constant(g, node->type, none));
}

// A network has the last rank for little more; else it would take a selection of its own.
static Node *holds_nan(const Orderer *o, const Keyed *k) {
    Graph *g = o->graph;
    Node *value = k->given->args[0], *counts = fold_condition(g, k->given);
    if (!type_is_float(value->type)) return ir_bool(g, false);
    Node *is_nan = ir_binary(g, OP_NE, value, value);
    Nodes terms = ir_conjuncts(g, counts);
    EACH (term, terms)
        if (*term == ir_not(g, is_nan) || *term == ir_binary(g, OP_EQ, value, value) ||
            *term == ir_is_finite(g, value))
            return ir_bool(g, false);
    if (network_suits(o->kernel, k->list))
        return ir_binary(g, OP_EQ, key_at(g, k, ir_binary(g, OP_SUB, k->count, ix(g, 1))),
                         key_of_nan(g, k->key));
    Node *flag = ir_cast(g, TYPE_I32, ir_and(g, counts, is_nan));
    return ir_binary(g, OP_LT, ir_number(g, TYPE_I32, 0),
                     fold_beside(o, k->given, FOLD_MAX, TYPE_I32, NODES(flag)));
}

static Node *quantile(const Orderer *o, const Keyed *k, Type type, Node *q) {
    Graph *g = o->graph;
    Node *last = ir_binary(g, OP_SUB, k->count, ix(g, 1)), *lower = NULL, *is_whole = NULL;
    Node *weights[2] = {ir_number(g, type, 0.5), ir_number(g, type, 0.5)};
    if (ir_is(q, 0.5)) { // in integers, which keeps the lanes narrow
        lower = ir_binary(g, OP_SHR, last, ix(g, 1));
        is_whole = ir_binary(g, OP_EQ, ir_and(g, last, ix(g, 1)), ix(g, 0));
    } else {
        Node *zero = ir_number(g, TYPE_F64, 0), *one = ir_number(g, TYPE_F64, 1);
        Node *rank =
            ir_binary(g, OP_MUL, ir_binary(g, OP_FMIN, ir_binary(g, OP_FMAX, q, zero), one),
                      ir_cast(g, TYPE_F64, last));
        Node *whole = ir_unary(g, OP_FLOOR, rank), *t = ir_binary(g, OP_SUB, rank, whole);
        lower = ir_cast(g, TYPE_I64, whole);
        is_whole = ir_binary(g, OP_EQ, t, zero);
        weights[0] = ir_cast(g, type, ir_binary(g, OP_SUB, one, t));
        weights[1] = ir_cast(g, type, t);
    }
    Node *keys[] = {key_at(g, k, lower), key_at(g, k, ir_binary(g, OP_ADD, lower, ix(g, 1)))};
    Node *a = ir_cast(g, type, value_of(g, keys[0], k->given->type)),
         *b = ir_cast(g, type, value_of(g, keys[1], k->given->type));
    Node *between = ir_binary(g, OP_ADD, ir_binary(g, OP_MUL, weights[0], a),
                              ir_binary(g, OP_MUL, weights[1], b));
    Node *value =
        ir_select(g, ir_or(g, is_whole, ir_binary(g, OP_EQ, keys[0], keys[1])), a, between);
    Node *is_nan =
        ir_or(g, ir_or(g, ix_at_most(g, k->count, 0), ir_binary(g, OP_NE, q, q)), holds_nan(o, k));
    // As integers: gcc would load a floating NaN under a mask, and a page that only such loads
    // touch is never mapped, which costs a thousand cycles each time.
    Type bits = type_integer(type_size(type), true);
    return ir_bitcast(g, type,
                      ir_select(g, is_nan, key_of_nan(g, bits), ir_bitcast(g, bits, value)));
}

static Node *expand_order(Rewriter *rewriter, Node *node) {
    const Orderer *o = rewriter->context;
    if (node->op != OP_RANK) return NULL;
    bool is_descending = node->slot & RANK_DESCENDING, is_quantile = node->slot & RANK_QUANTILE;
    Keyed k = keyed(o, rewrite(rewriter, node->args[0]), is_descending,
                    !is_quantile && map_get(&o->placed[is_descending], node->args[0]));
    Node *rank = rewrite(rewriter, node->args[1]);
    Node *shorter = o->pads ? padded(o, k.list) : NULL;
    if (shorter) k.list = shorter;
    return is_quantile ? quantile(o, &k, node->type, rank) : ranked(o, &k, node, rank);
}

static Nodes expand(void *context, Nodes roots) {
    return ir_rewrite(((Orderer *)context)->graph, roots, expand_order, context);
}

void expand_orders(Splitter *s, bool pads) {
    Graph *g = s->graph;
    Orderer o = {s, pads, s->kernel, g, {{.arena = g->arena}, {.arena = g->arena}}};
    Nodes all = ir_reach_stages(g, kernel_roots(s->kernel));
    EACH (node, all) {
        if ((*node)->op != OP_RANK) continue;
        Node *sort = (*node)->args[0];
        if ((*node)->slot & RANK_PLACE)
            map_put(&o.placed[(*node)->slot & RANK_DESCENDING], sort, *node);
        // Many ranks of a row are seldom asked of a short one.
        o.pads &= !((*node)->args[1]->dims & ~sort->dims);
    }
    splitter_rewrite(s, expand, &o);
}
