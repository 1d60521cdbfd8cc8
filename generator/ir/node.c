#include "ir/node.h"

#include "ir/kernel.h"
#include "ir/simplify.h"

#include <math.h>

static uint64_t hash_node(const Node *node) {
    uint64_t hash = node->value.u ^ (uint64_t)(node->op + 64 * node->type + 1024 * node->slot);
    for (int i = 0; i <= node->count; i++) {
        hash = (hash ^ hash >> 31) * UINT64_C(0x9E3779B97F4A7C15);
        if (i < node->count) hash += (uint64_t)node->args[i]->id;
    }
    return hash >> 32;
}

static bool same_node(const Node *a, const Node *b) {
    if (a->op != b->op || a->type != b->type || a->slot != b->slot || a->exact != b->exact ||
        a->value.u != b->value.u || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (a->args[i] != b->args[i]) return false;
    return true;
}

static Node **bucket_of(const Graph *g, const Node *node) {
    return &g->buckets[hash_node(node) % (uint64_t)g->bucket_count];
}

static void link_node(Graph *g, Node *node) {
    Node **bucket = bucket_of(g, node);
    node->chain = *bucket;
    *bucket = node;
}

static void grow_table(Graph *g) {
    Graph old = *g;
    g->bucket_count = MAX(1024, 4 * old.bucket_count);
    g->buckets = NEW_ARRAY(g->arena, Node *, g->bucket_count);
    for (int i = 0; i < old.bucket_count; i++)
        for (Node *node = old.buckets[i], *next = NULL; node; node = next) {
            next = node->chain;
            link_node(g, node);
        }
}

static void derive_facts(Node *node) {
    node->depth = node->op == OP_TAP ? node->stage->depth + 1 : 0;
    node->phase = 0;
    node->reads = node->op == OP_LOAD || node->op == OP_GATHER || node->op == OP_TAP;
    node->dims = node->op == OP_INDEX ? dim_bit(node->dim) : 0;
    for (int i = 0; i < node->count; i++) {
        const Node *arg = node->args[i];
        node->depth = MAX(node->depth, arg->depth + 1);
        node->phase = MAX(node->phase, arg->phase);
        node->reads |= arg->reads;
        node->dims |= arg->dims;
    }
    if (node->op == OP_LOOP) node->dims &= ~(dim_bit(node->dim) | dim_state_bit(node->dim));
    if (node->op == OP_FOLD) {
        node->dims = (node->dims & ~node->fold->binds) | node->fold->needs;
        node->phase++;
    }
}

static Node *intern(Graph *g, const Node *pattern) {
    if (g->count >= g->bucket_count) grow_table(g);
    for (Node *node = *bucket_of(g, pattern); node; node = node->chain)
        if (same_node(node, pattern)) return node;
    Node *node = arena_copy(g->arena, pattern, sizeof(Node));
    node->args = (Node **)arena_copy(g->arena, (void *)pattern->args,
                                     sizeof(Node *) * (size_t)pattern->count);
    node->id = g->count++;
    derive_facts(node);
    link_node(g, node);
    return node;
}

Node *ir_make(Graph *g, Node pattern) {
    Node *simpler = ir_simplify(g, &pattern);
    return simpler ? simpler : intern(g, &pattern);
}

Node *ir_rebuild(Graph *g, const Node *node, Node **args) {
    Node pattern = *node;
    pattern.args = args;
    return ir_make(g, pattern);
}

Node *ir_constant(Graph *g, Type type, Value value) {
    return intern(g, &(Node){.op = OP_CONST, .type = type, .value = value});
}

Node *ir_number(Graph *g, Type type, double number) {
    return ir_constant(g, type, value_convert((Value){.f = number}, TYPE_F64, type));
}

Node *ir_bool(Graph *g, bool truth) {
    return ir_constant(g, TYPE_BOOL, (Value){.i = truth});
}

Node *ir_index(Graph *g, const Dim *dim) {
    return intern(g, &(Node){.op = OP_INDEX, .type = TYPE_I64, .dim = dim});
}

Node *ir_variable(Graph *g, Type type, const char *label, DimSet dims) {
    Node *node =
        intern(g, &(Node){.op = OP_VARIABLE, .type = type, .slot = g->count, .label = label});
    node->dims = dims;
    return node;
}

static Node *operation(Graph *g, Op op, Type type, int count, Node **args) {
    return ir_make(g, (Node){.op = op, .type = type, .count = count, .args = args});
}

Node *ir_unary(Graph *g, Op op, Node *a) {
    return operation(g, op, a->type, 1, &a);
}

Node *ir_binary(Graph *g, Op op, Node *a, Node *b) {
    return operation(g, op, op_is_comparison(op) ? TYPE_BOOL : a->type, 2, (Node *[]){a, b});
}

Node *ir_ternary(Graph *g, Op op, Node *a, Node *b, Node *c) {
    return operation(g, op, c->type, 3, (Node *[]){a, b, c});
}

Node *ir_select(Graph *g, Node *condition, Node *yes, Node *no) {
    return ir_ternary(g, OP_SELECT, condition, yes, no);
}

Node *ir_cast(Graph *g, Type type, Node *a) {
    return operation(g, OP_CAST, type, 1, &a);
}
Node *ir_bitcast(Graph *g, Type type, Node *a) {
    return operation(g, OP_BITCAST, type, 1, &a);
}
Node *ir_and(Graph *g, Node *a, Node *b) {
    return ir_binary(g, OP_AND, a, b);
}
Node *ir_or(Graph *g, Node *a, Node *b) {
    return ir_binary(g, OP_OR, a, b);
}
Node *ir_not(Graph *g, Node *a) {
    return ir_unary(g, OP_NOT, a);
}
Node *ir_is_finite(Graph *g, Node *a) {
    return ir_binary(g, OP_LT, ir_unary(g, OP_FABS, a), ir_number(g, a->type, INFINITY));
}

Node *ir_marked_exp(Graph *g, int mark, Node *a) {
    return ir_make(g, (Node){.op = OP_EXP, .type = a->type, .slot = mark, .count = 1, .args = &a});
}

Node *ir_load(Graph *g, const Tensor *tensor, Node **positions) {
    return ir_make(g, (Node){.op = OP_LOAD,
                             .type = tensor_element(tensor),
                             .tensor = tensor,
                             .count = tensor->dims.count,
                             .args = positions});
}

Node *ir_tap(Graph *g, Node *stage, int kind, Nodes positions) {
    return ir_make(g, (Node){.op = OP_TAP,
                             .type = stage->type,
                             .slot = kind,
                             .stage = stage,
                             .count = positions.count,
                             .args = positions.at,
                             .label = stage->label});
}

Node *ir_retarget(Graph *g, const Node *tap, Node *stage) {
    Node *positions[MAX_DIMS];
    int count = 0;
    DimSet dims = tap->stage->dims;
    for (int i = 0; i < tap->count; i++, dims &= dims - 1)
        if (stage->dims & dims & -dims) positions[count++] = tap->args[i];
    return ir_tap(g, stage, tap->slot, (Nodes){.at = positions, .count = count});
}

Node *ir_bound(Graph *g, Boundary mode, Node *position, Node *size) {
    Node pattern = {
        .op = OP_BOUND, .type = TYPE_I64, .count = 3, .args = (Node *[]){position, size, ix(g, 1)}};
    pattern.value.u = 0; // the mode fills only part of the union, all of which is compared
    pattern.mode = mode;
    return ir_make(g, pattern);
}

Node *ir_inside(Graph *g, Node *position, Node *size) {
    return operation(g, OP_INSIDE, TYPE_BOOL, 2, (Node *[]){position, size});
}

const char *ir_label(const Node *node) {
    if (node->label) return node->label;
    if (node->type == TYPE_BOOL) return "test";
    if (node->exact || node->op == OP_BOUND) return "at";
    switch (node->op) {
    case OP_LOAD: return node->tensor->name;
    case OP_PARAM: return node->param->name;
    case OP_SIZE:
    case OP_INDEX: return node->dim->name;
    case OP_FOLD: return node->fold->name;
    case OP_RANK: return "ranked";
    case OP_CAST:
    case OP_BITCAST: return ir_label(node->args[0]);
    case OP_ADD:
    case OP_MULADD: return "sum";
    case OP_SUB: return "diff";
    case OP_MUL: return "product";
    case OP_DIV: return "ratio";
    case OP_SELECT: return "choice";
    default: return op_is_arithmetic(node->op) ? op_info(node->op)->name : "v";
    }
}

bool load_has_boundary(const Node *load) {
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op == OP_BOUND) return true;
    return false;
}

bool ir_is(const Node *node, double number) {
    if (!ir_is_const(node)) return false;
    return type_is_float(node->type) ? node->value.f == number : node->value.i == (int64_t)number;
}

static Node *exact(Graph *g, Op op, Node *a, Node *b) {
    return ir_make(
        g, (Node){.op = op, .type = TYPE_I64, .exact = true, .count = 2, .args = (Node *[]){a, b}});
}

Node *ix(Graph *g, int64_t number) {
    return ir_constant(g, TYPE_I64, (Value){.i = number});
}
Node *ix_add(Graph *g, Node *a, Node *b) {
    return exact(g, OP_ADD, a, b);
}
Node *ix_sub(Graph *g, Node *a, Node *b) {
    return exact(g, OP_SUB, a, b);
}
Node *ix_mul(Graph *g, Node *a, Node *b) {
    return exact(g, OP_MUL, a, b);
}
Node *ix_div(Graph *g, Node *a, Node *b) {
    return exact(g, OP_DIV, a, b);
}
Node *ix_mod(Graph *g, Node *a, Node *b) {
    return exact(g, OP_MOD, a, b);
}
Node *ix_min(Graph *g, Node *a, Node *b) {
    return ir_binary(g, OP_MIN, a, b);
}
Node *ix_max(Graph *g, Node *a, Node *b) {
    return ir_binary(g, OP_MAX, a, b);
}
Node *ix_plus(Graph *g, Node *a, int64_t number) {
    return ix_add(g, a, ix(g, number));
}
Node *ix_times(Graph *g, Node *a, int64_t number) {
    return ix_mul(g, a, ix(g, number));
}
Node *ix_at_most(Graph *g, Node *a, int64_t number) {
    return ir_binary(g, OP_LE, a, ix(g, number));
}
Node *ix_at_least(Graph *g, Node *a, int64_t number) {
    return ir_binary(g, OP_LE, ix(g, number), a);
}

Node *ix_ceil_div(Graph *g, Node *a, Node *b) {
    return ix_div(g, ix_plus(g, ix_add(g, a, b), -1), b);
}

Node *ix_split(Graph *g, Node *a, int64_t *constant) {
    bool is_sum = a->op == OP_ADD && a->exact && ir_is_const(a->args[1]);
    *constant = is_sum ? a->args[1]->value.i : ir_is_const(a) ? a->value.i : 0;
    return is_sum ? a->args[0] : ir_is_const(a) ? ix(g, 0) : a;
}
