#include "ir/affine.h"

#include <stdlib.h>

enum {
    MAX_STEPS = 64,       // the walk has no memory, and real positions are small
    MAX_FACTOR = 1 << 30, // so that neither factors nor constants overflow
};

void affine_add(Graph *g, Affine *sum, Multiple term) {
    EACH (known, sum->terms) {
        if (known->node != term.node) continue;
        known->factor += term.factor;
        if (!known->factor) *known = sum->terms.at[--sum->terms.count];
        return;
    }
    PUSH(g->arena, sum->terms, term);
}

static bool is_small(const Node *node, int64_t factor) {
    int64_t most = MAX_FACTOR / llabs(factor);
    return ir_is_const(node) && node->value.i >= -most && node->value.i <= most &&
           (node->type != TYPE_U64 || node->value.i >= 0);
}

// An i64 wraps as the sum does. Any other type must not wrap at all.
static bool is_transparent(Ranges *ranges, Node *node) {
    if (!type_is_integer(node->type) || !node->count || !type_is_integer(node->args[0]->type))
        return false;
    return node->type == TYPE_I64 || range_is_exact(ranges, node);
}

static void add_node(Ranges *ranges, Affine *sum, int *steps, Node *node, int64_t factor) {
    Graph *g = ranges->graph;
    if (is_small(node, factor)) {
        sum->constant += factor * node->value.i;
        return;
    }
    Op op = --*steps > 0 && is_transparent(ranges, node) ? node->op : OP_VARIABLE;
    Node *a = op == OP_VARIABLE ? NULL : node->args[0];
    Node *b = a && node->count == 2 ? node->args[1] : NULL;
    if (op == OP_SHL && b && ir_is_const(b) && b->value.u < 30)
        op = OP_MUL, b = ix(g, INT64_C(1) << b->value.i);
    if ((op == OP_ADD || op == OP_SUB) && b) {
        add_node(ranges, sum, steps, a, factor);
        add_node(ranges, sum, steps, b, op == OP_ADD ? factor : -factor);
    } else if (op == OP_CAST || op == OP_NEG) {
        add_node(ranges, sum, steps, a, op == OP_CAST ? factor : -factor);
    } else if (op == OP_MUL && b && is_small(b, factor) && b->value.i) {
        add_node(ranges, sum, steps, a, factor * b->value.i);
    } else {
        affine_add(g, sum, (Multiple){ir_cast(g, TYPE_I64, node), factor});
    }
}

Affine affine_of(Ranges *ranges, Node *node) {
    Affine sum = {0};
    add_node(ranges, &sum, &(int){MAX_STEPS}, node, 1);
    return sum;
}

static Affine part_of(Graph *g, Affine sum, bool are_indices) {
    Affine part = {.constant = are_indices ? 0 : sum.constant};
    EACH (term, sum.terms)
        if ((term->node->op == OP_INDEX) == are_indices) PUSH(g->arena, part.terms, *term);
    return part;
}

Affine affine_indices(Graph *g, Affine sum) {
    return part_of(g, sum, true);
}

Affine affine_offset(Graph *g, Affine sum) {
    return part_of(g, sum, false);
}

DimSet affine_dims(Affine sum) {
    DimSet dims = 0;
    EACH (term, sum.terms) dims |= term->node->dims;
    return dims;
}

long double affine_reach(Ranges *ranges, Affine sum) {
    long double reach = llabs(sum.constant);
    EACH (term, sum.terms) {
        Range range = range_of(ranges, term->node);
        reach += llabs(term->factor) * MAX(-range.low, range.high);
    }
    return reach;
}

// What is added comes before what is taken away, as a reader would write it.
Node *affine_exact(Graph *g, Affine sum) {
    Node *total = ix(g, 0);
    EACH (term, sum.terms)
        if (term->factor > 0) total = ix_add(g, total, ix_times(g, term->node, term->factor));
    EACH (term, sum.terms)
        if (term->factor < 0) total = ix_sub(g, total, ix_times(g, term->node, -term->factor));
    return ix_plus(g, total, sum.constant);
}

Node *affine_wrapping(Graph *g, Affine sum) {
    Node *total = ix(g, sum.constant);
    EACH (term, sum.terms)
        total = ir_binary(g, OP_ADD, ir_binary(g, OP_MUL, term->node, ix(g, term->factor)), total);
    return total;
}
