// The types of terms, and conversions between them.
#include "front/lower.h"

#include "ir/fold.h"

Term term_constant(Lowering *l, Number number) {
    return (Term){.node = ir_constant(l->g, number.type, number.value), .weak = number.weak};
}

Term term_of_parts(const Shape *shape, Node **parts, Needs needs) {
    if (shape->kind == SHAPE_SCALAR) return (Term){.node = *parts, .needs = needs};
    return (Term){.node = *parts, .needs = needs, .shape = shape, .parts = parts};
}

Nodes term_parts(Term *term) {
    if (!term->shape) return (Nodes){.at = &term->node, .count = 1};
    return (Nodes){.at = term->parts, .count = term->shape->size};
}

Term term_with(Term term, Nodes parts) {
    term.node = parts.at[0];
    term.parts = parts.at;
    return term;
}

Needs needs_join(Lowering *l, Needs a, Needs b) {
    return (Needs){a.uses | b.uses, a.dims | b.dims, reach_join(l, a.reach, b.reach),
                   a.named | b.named};
}

Term term_result(Lowering *l, Node *node, const Term *terms, int count) {
    Term result = {.node = node, .weak = type_is_float(node->type)};
    for (const Term *term = terms; term < terms + count; term++) {
        result.needs = needs_join(l, result.needs, term->needs);
        result.weak &= term->weak || !type_is_float(term->node->type);
    }
    if (!result.needs.uses) return result;
    result.weak = false;
    result.needs.uses |= USES_ARITHMETIC;
    return result;
}

Type type_promoted(Type type) {
    return type < TYPE_I32 ? TYPE_I32 : type;
}

// Among the promoted types, C's choice is the later in the list of types.
Type terms_common_type(const Lowering *l, const Term *terms, int count) {
    Type type = TYPE_I32;
    bool has_weak = false, constant = true;
    for (const Term *term = terms; term < terms + count; term++) {
        if (!term->weak) type = MAX(type, term->node->type);
        has_weak |= term->weak;
        constant &= !term->needs.uses;
    }
    if (!has_weak || type_is_float(type)) return type;
    return constant ? TYPE_F64 : l->frame->real;
}

Node *operator_apply(Graph *g, const Operator *op, Type type, Node *a, Node *b) {
    if (op->operands == TAKES_TRUTHS) type = TYPE_BOOL;
    a = ir_cast(g, type, a);
    b = ir_cast(g, type, b);
    if (!op->precedence) return op->op == OP_CAST ? a : ir_unary(g, op->op, a);
    return op->swapped ? ir_binary(g, op->op, b, a) : ir_binary(g, op->op, a, b);
}

Node *convert(Graph *g, Type type, Node *value) {
    value = ir_cast(g, type, value);
    return type_is_minifloat(type) ? ir_cast(g, TYPE_F32, value) : value;
}

Node *to_position(Graph *g, Node *value) {
    if (value->type == TYPE_U64)
        value = ir_binary(g, OP_MIN, value, ir_constant(g, TYPE_U64, (Value){.u = INT64_MAX}));
    return ir_cast(g, TYPE_I64, value);
}

// An inner fold over the windows runs over the same ones wherever it stands, so it does not move.
static Node *keep_unmoved(Rewriter *rewriter, Node *node) {
    return !is_windowed_fold(node) && node->dims & *(const DimSet *)rewriter->context ? NULL : node;
}

// The nodes that have been moved in this way. It is a leaf in a tree of maps, whose path spells the
// pairs; the first node comes again at the end, so that no path is the start of another.
static NodeMap *earlier_moves(Lowering *l, Nodes from, Nodes to) {
    NodeMap *map = &l->frame->moves;
    for (int i = 0; i <= 2 * from.count; i++) {
        Node *key = (i % 2 ? to : from).at[i / 2 % from.count];
        if (!map_get(map, key)) map_put(map, key, NEW(map->arena, (NodeMap){.arena = map->arena}));
        map = map_get(map, key);
    }
    return map;
}

// Each let of a chain holds the one before, so most of what is moved has been moved already.
Nodes move_indices(Lowering *l, Nodes values, Nodes from, Nodes to) {
    if (!from.count) return nodes_copy(l->g, values);
    DimSet moved = nodes_dims(from);
    NodeMap *earlier = earlier_moves(l, from, to);
    Rewriter rewriter = {l->g, keep_unmoved, &moved, .done = *earlier};
    for (int i = 0; i < from.count; i++) map_put(&rewriter.done, from.at[i], to.at[i]);
    values = rewrite_all(&rewriter, values);
    l->work += rewriter.done.count - earlier->count;
    *earlier = rewriter.done;
    return values;
}
