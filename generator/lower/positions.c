#include "lower/positions.h"

#include "ir/affine.h"
#include "ir/linear.h"

#define FAR (3 * MAX_SIZE) // outside any dim, from any index; and yet safe to add one to

static bool is_near(Ranges *ranges, Affine sum) {
    return affine_reach(ranges, sum) <= FAR + MAX_SIZE;
}

// The constant k such that the node can be worked out from its first operand's quotient and
// remainder by k; or 0.
static int64_t period_of(const Node *node) {
    enum { LONGEST = 1 << 20 };
    if (!type_is_integer(node->type) || node->count != 2 || !ir_is_const(node->args[1])) return 0;
    int64_t constant = node->args[1]->value.i, period = 1;
    if (node->op == OP_AND && constant < 0) constant = ~constant;
    if (constant < 1 || constant > LONGEST) return 0;
    switch (node->op) {
    case OP_DIV:
    case OP_MOD: return constant;
    case OP_SHR: return constant < 20 ? 1 << constant : 0;
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        while (period <= constant) period *= 2;
        return period;
    default: return 0;
    }
}

// The node, from the floored quotient and the remainder of its first operand; or null.
static Node *from_division(Ranges *ranges, const Node *node, Node *quotient, Node *remainder) {
    Graph *g = ranges->graph;
    int64_t period = period_of(node);
    Node *multiple = ix_times(g, quotient, period), *constant = ix(g, node->args[1]->value.i);
    long double least = MAX(range_of(ranges, node->args[0]).low,
                            range_of(ranges, ix_add(g, multiple, remainder)).low);
    switch (node->op) {
    case OP_SHR: return quotient;
    case OP_DIV: // which rounds toward 0
        return least >= 0 ? quotient : least > -period ? ix_max(g, quotient, ix(g, 0)) : NULL;
    case OP_MOD: return least >= 0 ? remainder : NULL;
    default: {
        bool keeps_multiple = node->op != OP_AND || constant->value.i < 0;
        return ix_add(g, keeps_multiple ? multiple : ix(g, 0),
                      ir_binary(g, node->op, remainder, constant));
    }
    }
}

static Node *divide(Ranges *ranges, Node *node) {
    Graph *g = ranges->graph;
    int64_t period = period_of(node);
    if (!period || !node->dims) return node;
    Affine sum = affine_of(ranges, node->args[0]), quotient = {0}, remainder = {0};
    EACH (term, sum.terms) {
        if (term->factor % period)
            affine_add(g, &remainder, *term);
        else
            affine_add(g, &quotient, (Multiple){term->node, term->factor / period});
    }
    remainder.constant = (sum.constant % period + period) % period;
    quotient.constant = (sum.constant - remainder.constant) / period;
    if (!affine_indices(g, quotient).terms.count || !is_near(ranges, sum) || node->type == TYPE_U64)
        return node;
    Range left = range_of(ranges, affine_exact(g, remainder));
    if (left.low < 0 || left.high >= period) return node;
    Node *result =
        from_division(ranges, node, affine_exact(g, quotient), affine_exact(g, remainder));
    return result ? ir_cast(g, node->type, result) : node;
}

// Indices plus an offset that none of them moves, as exact arithmetic; or null. An offset that may
// be huge is brought nearer if it `only_places` a read, as that is outside either way.
static Node *shifted_index(Ranges *ranges, Node *position, bool only_places) {
    Graph *g = ranges->graph;
    Affine sum = affine_of(ranges, position);
    Affine indices = affine_indices(g, sum), offset = affine_offset(g, sum);
    if (!indices.terms.count || affine_dims(indices) & affine_dims(offset)) return NULL;
    if (is_near(ranges, sum)) return position->exact ? position : affine_exact(g, sum);
    indices.constant = offset.constant, offset.constant = 0;
    if (!only_places || affine_reach(ranges, indices) > 1.5L * MAX_SIZE) return NULL;
    Node *near = ix_min(g, ix_max(g, affine_wrapping(g, offset), ix(g, -FAR)), ix(g, FAR));
    return ix_add(g, affine_exact(g, indices), near);
}

// Whether the node is an index that takes only the positions of a dim of this size.
static bool runs_over(Ranges *ranges, Node *node, const Node *size) {
    const Kernel *kernel = ranges->kernel;
    if (node->op != OP_INDEX || node->dim->size != size || range_of(ranges, node).low < 0)
        return false;
    return kernel->kind == KERNEL_REDUCE || dims_find(kernel_kept_dims(kernel), node->dim) >= 0;
}

// A position of an indexed read, as the boundary that it imitates.
typedef struct {
    Boundary mode;
    Node *position;
    Node *is_inside; // of the position as written
} Mapping;

// `p % size`, which is negative where p is, unless it is 0.
static Mapping wrapped(Ranges *ranges, Node *written, Node *size) {
    Graph *g = ranges->graph;
    Node *dividend = written->op == OP_MOD && written->args[1] == size
                         ? shifted_index(ranges, written->args[0], false)
                         : NULL;
    if (!dividend) return (Mapping){0};
    Affine sum = affine_of(ranges, dividend), offset = affine_offset(g, sum);
    EACH (term, sum.terms)
        if (term->node == size) affine_add(g, &offset, (Multiple){size, -term->factor});
    Node *index = affine_exact(g, affine_indices(g, sum)), *turn = affine_exact(g, offset);
    bool is_natural = range_of(ranges, dividend).low >= 0;
    if (!ir_is_const(turn) || !is_natural)
        turn = ir_binary(g, OP_MOD, ix_add(g, ir_binary(g, OP_MOD, turn, size), size), size);
    Mapping m = {BOUNDARY_WRAP, ix_add(g, index, turn), ir_inside(g, written, size)};
    if (is_natural) {
        m.is_inside = ir_bool(g, true);
    } else if (runs_over(ranges, index, size)) {
        Node *is_zero = ir_or(g, ir_binary(g, OP_EQ, m.position, ix(g, 0)),
                              ir_binary(g, OP_EQ, m.position, size));
        m.is_inside = ir_or(g, ir_inside(g, dividend, ix(g, FAR + 2 * MAX_SIZE)), is_zero);
    }
    if (range_of(ranges, size).low < 1)
        m.is_inside = ir_and(g, m.is_inside, ix_at_least(g, size, 1));
    return m;
}

static bool is_last_of(Affine sum, const Node *size) {
    if (ir_is_const(size)) return !sum.terms.count && sum.constant == size->value.i - 1;
    return sum.constant == -1 && sum.terms.count == 1 && sum.terms.at[0].node == size &&
           sum.terms.at[0].factor == 1;
}

// What is left of a position without its limits of 0 and `size - 1`.
static Node *unclamped(Ranges *ranges, Node *node, Node *size) {
    for (int side = 0; (node->op == OP_MIN || node->op == OP_MAX) && side < 2; side++)
        if (node->op == OP_MAX ? ir_is(node->args[side], 0)
                               : is_last_of(affine_of(ranges, node->args[side]), size))
            return unclamped(ranges, node->args[!side], size);
    return node;
}

// The first test adds nothing, but that an interior can decide it.
static Mapping mapped_where_inside(Graph *g, Boundary mode, Node *position, Node *written,
                                   Node *size) {
    return (Mapping){mode, position,
                     ir_or(g, ir_inside(g, position, size), ir_inside(g, written, size))};
}

static Mapping clamped(Ranges *ranges, Node *written, Node *size) {
    Node *bare = unclamped(ranges, written, size);
    Node *position = bare == written ? NULL : shifted_index(ranges, bare, false);
    return position ? mapped_where_inside(ranges->graph, BOUNDARY_CLAMP, position, written, size)
                    : (Mapping){0};
}

// `abs(p)`, which is a mirror as far as the dim reaches.
static Mapping reflected(Ranges *ranges, Node *written, Node *size) {
    Node *position = written->op == OP_ABS ? shifted_index(ranges, written->args[0], false) : NULL;
    return position ? mapped_where_inside(ranges->graph, BOUNDARY_MIRROR, position, written, size)
                    : (Mapping){0};
}

// `size - 1 - index`, which is never outside.
static Mapping reversed(Ranges *ranges, Node *written, Node *size) {
    Graph *g = ranges->graph;
    Affine sum = affine_of(ranges, written), indices = affine_indices(g, sum);
    if (indices.terms.count != 1 || indices.terms.at[0].factor != -1 ||
        !runs_over(ranges, indices.terms.at[0].node, size) ||
        !is_last_of(affine_offset(g, sum), size))
        return (Mapping){0};
    return (Mapping){BOUNDARY_NONE, affine_exact(g, sum), ir_bool(g, true)};
}

static Mapping mapping_of(Ranges *ranges, Node *written, Node *size) {
    Mapping m = wrapped(ranges, written, size);
    if (!m.position) m = clamped(ranges, written, size);
    if (!m.position) m = reflected(ranges, written, size);
    if (!m.position) m = reversed(ranges, written, size);
    if (m.position) return m;
    Node *position = written->exact ? NULL : shifted_index(ranges, written, true);
    if (!position) position = written;
    return (Mapping){BOUNDARY_CONSTANT, position, ir_inside(ranges->graph, position, size)};
}

static Node *simplify_position(Rewriter *rewriter, Node *node) {
    Ranges *ranges = rewriter->context;
    node = rewrite_args(rewriter, node);
    bool is_indexed =
        node->op == OP_BOUND && node->mode == BOUNDARY_CONSTANT && ir_is(node->args[2], 1);
    if (!is_indexed && node->op != OP_INSIDE) return divide(ranges, node);
    Mapping m = mapping_of(ranges, node->args[0], node->args[1]);
    if (!is_indexed) return m.is_inside;
    return m.mode ? ir_bound(rewriter->graph, m.mode, m.position, node->args[1]) : m.position;
}

Nodes positions_simplify(Ranges *ranges, Nodes roots) {
    Graph *g = ranges->graph;
    Ranges *anywhere = ir_count(g, roots, OP_TAP) ? ranges_in_stages(ranges) : ranges;
    return linear_recognise(ranges, ir_rewrite(g, roots, simplify_position, anywhere));
}

int64_t positions_period(Ranges *ranges, Nodes roots, const Dim *dim, int64_t most) {
    Nodes all = ir_reach(ranges->graph, roots);
    int64_t common = 1;
    EACH (node, all) {
        int64_t period = period_of(*node), step = common;
        if (!period || (*node)->reads ||
            !(affine_dims(affine_indices(ranges->graph, affine_of(ranges, (*node)->args[0]))) &
              dim_bit(dim)))
            continue;
        while (common % period && common <= most) common += step;
    }
    return common <= most ? common : 0;
}
