#include "ir/range.h"

#include <math.h>

static long double number(Value value, Type type) {
    return type == TYPE_U64 ? (long double)value.u : (long double)value.i;
}

static Range whole(Type type) {
    if (type_is_float(type)) return (Range){-INFINITY, INFINITY};
    return (Range){number(type_lowest(type), type), number(type_highest(type), type)};
}

static Range hull(Range a, Range b) {
    return (Range){MIN(a.low, b.low), MAX(a.high, b.high)};
}
static Range point(long double value) {
    return (Range){value, value};
}

bool range_fits(Range range, Type type) {
    return range.low >= whole(type).low && range.high <= whole(type).high;
}

Type range_type(Range range, int bytes) {
    for (; bytes < 8; bytes *= 2)
        for (int is_signed = 1; is_signed >= 0; is_signed--)
            if (range_fits(range, type_integer(bytes, is_signed)))
                return type_integer(bytes, is_signed);
    return range_fits(range, TYPE_I64) ? TYPE_I64 : TYPE_U64;
}

void ranges_forget(Ranges *ranges) {
    ranges->known = (NodeMap){.arena = ranges->graph->arena};
    if (ranges->in_stages != ranges) ranges->in_stages = NULL;
}

static void restrict_to(Ranges *ranges, Node *node, Range bounds) {
    Range range = range_of(ranges, node);
    range = (Range){MAX(range.low, bounds.low), MIN(range.high, bounds.high)};
    if (!ir_is_const(node)) map_put(&ranges->given, node, NEW(ranges->graph->arena, range));
    ranges_forget(ranges);
}

void ranges_widen(Ranges *ranges, const Dim *dim, Node *count) {
    ranges->counts[dim->id] = count;
    ranges_forget(ranges);
}

void ranges_equate(Ranges *ranges, Node *node, Node *other) {
    restrict_to(ranges, node, range_of(ranges, other));
}

void ranges_extend(Ranges *ranges, const Dim *dim, int64_t distance) {
    Node *index = ir_index(ranges->graph, dim);
    Range range = {-distance, range_of(ranges, index).high + distance};
    map_put(&ranges->given, index, NEW(ranges->graph->arena, range));
    ranges_forget(ranges);
}

Ranges *ranges_copy(const Ranges *ranges) {
    Ranges *copy = arena_copy(ranges->graph->arena, ranges, sizeof *ranges);
    copy->given = map_copy(&ranges->given);
    ranges_forget(copy);
    return copy;
}

Ranges *ranges_in_stages(Ranges *ranges) {
    if (ranges->in_stages) return ranges->in_stages;
    Graph *g = ranges->graph;
    const Kernel *kernel = ranges->kernel;
    Ranges *wider = ranges_copy(ranges);
    wider->in_stages = wider;
    EACH (dim, kernel->dims) {
        Range range = range_of(ranges, ir_index(g, *dim));
        bool moves = dims_find(kernel->over, *dim) >= 0;
        EACH (window, kernel->windows) {
            if (window->out != *dim) continue;
            range = hull(range, range_of(ranges, ir_index(g, window->at)));
            moves = true;
        }
        range = (Range){range.low - MAX_TAP_DISTANCE, range.high + MAX_TAP_DISTANCE};
        if (moves) map_put(&wider->given, ir_index(g, *dim), NEW(g->arena, range));
    }
    ranges_forget(wider);
    return ranges->in_stages = wider;
}

Ranges *ranges_new(const Kernel *kernel, Node *when) {
    Graph *g = kernel->graph;
    Ranges *ranges = NEW(
        g->arena,
        (Ranges){.kernel = kernel, .graph = g, .given.arena = g->arena, .known.arena = g->arena});
    Dims kept = kernel_kept_dims(kernel);
    Nodes terms = ir_conjuncts(g, when);
    const Range positive = {1, MAX_SIZE};
    EACH (dim, kept) restrict_to(ranges, (*dim)->size, positive);
    EACH (term, terms) {
        if ((*term)->op != OP_LE && (*term)->op != OP_EQ) continue;
        Node *low = (*term)->args[0], *high = (*term)->args[1];
        if (ir_is_const(high))
            restrict_to(ranges, low,
                        (Range){(*term)->op == OP_EQ ? high->value.i : -HUGE_VALL, high->value.i});
        else if (ir_is_const(low))
            restrict_to(ranges, high, (Range){low->value.i, INFINITY});
    }
    EACH (window, kernel->windows) {
        restrict_to(ranges, window->step, positive);
        if (!window->count->dims) restrict_to(ranges, window->count, (Range){0, MAX_SIZE});
        if (window->longest)
            restrict_to(ranges, window->count, (Range){0, range_of(ranges, window->longest).high});
        if (window->tap != window->dim) ranges->counts[window->tap->id] = window->count;
        if (window->out) {
            Node *position =
                ix_add(g, window->start, ix_mul(g, ir_index(g, window->tap), window->step));
            Range reach = range_of(ranges, position);
            map_put(&ranges->given, ir_index(g, window->at), NEW(g->arena, reach));
        }
        if (!window->stride) continue;
        restrict_to(ranges, window->stride, positive);
        restrict_to(ranges, window->dim->size, positive);
    }
    return ranges;
}

static Range of_load(Ranges *ranges, const Tensor *tensor) {
    Type type = tensor_element(tensor);
    if (tensor->content) return range_of(ranges, tensor->content);
    if (tensor->kind != TENSOR_TABLE) return whole(type);
    int64_t count = table_count(tensor);
    Range range = point(0);
    for (int64_t i = 0; i < count; i++) range = hull(range, point(number(tensor->values[i], type)));
    return range;
}

static Range product(Range a, Range b) {
    return hull(hull(point(a.low * b.low), point(a.low * b.high)),
                hull(point(a.high * b.low), point(a.high * b.high)));
}

static Range of_bitwise(Op op, Range a, Range b, Type type) {
    if (op == OP_AND && (a.low >= 0 || b.low >= 0))
        return (Range){0, MIN(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
    if (a.low < 0 || b.low < 0) return whole(type);
    int bits = 0;
    frexpl(MAX(a.high, b.high), &bits);
    return (Range){0, ldexpl(1, bits) - 1};
}

static Range of_shift(Op op, Range a, Range b, Type type) {
    if (b.low < 0 || b.high >= 8 * type_size(type)) b = (Range){0, 8 * type_size(type) - 1};
    if (op == OP_SHL) return product(a, (Range){ldexpl(1, (int)b.low), ldexpl(1, (int)b.high)});
    Range scaled = product(a, (Range){ldexpl(1, -(int)b.high), ldexpl(1, -(int)b.low)});
    return (Range){floorl(scaled.low), floorl(scaled.high)};
}

static Range of_binary(Op op, Range a, Range b, Type type) {
    long double size = MAX(-a.low, a.high), divisor = MAX(-b.low, b.high);
    switch (op) {
    case OP_ADD: return (Range){a.low + b.low, a.high + b.high};
    case OP_SUB: return (Range){a.low - b.high, a.high - b.low};
    case OP_MUL: return product(a, b);
    case OP_MIN: return (Range){MIN(a.low, b.low), MIN(a.high, b.high)};
    case OP_MAX: return (Range){MAX(a.low, b.low), MAX(a.high, b.high)};
    case OP_DIV:
        if (b.low < 0) return (Range){-size, size};
        return hull(point(0),
                    (Range){floorl(a.low / MAX(b.low, 1)), ceill(a.high / MAX(b.low, 1))});
    case OP_MOD: return (Range){a.low < 0 ? -divisor : 0, MAX(0, MIN(a.high, divisor - 1))};
    case OP_PAIR:
    case OP_PAIR_MIN:
    case OP_PAIR_MAX: return whole(type);
    case OP_SHL:
    case OP_SHR: return of_shift(op, a, b, type);
    default: return of_bitwise(op, a, b, type);
    }
}

static Range of_fold(Ranges *ranges, const Node *fold) {
    if (fold->fold->kind != FOLD_SUM || !fold->fold->windows) return whole(fold->type);
    Range range = hull(range_of(ranges, fold->args[0]), point(0));
    for (int w = 0; w < ranges->kernel->windows.count; w++)
        if (fold->fold->windows >> w & 1)
            range = product(range, range_of(ranges, ranges->kernel->windows.at[w].count));
    return range;
}

// The range before it is wrapped into the node's type.
static Range unwrapped(Ranges *ranges, Node *node) {
    Node **args = node->args;
    if (!type_is_integer(node->type)) return whole(node->type);
    switch (node->op) {
    case OP_CONST: return point(number(node->value, node->type));
    case OP_SIZE: return (Range){0, MAX_SIZE};
    case OP_INDEX: {
        if (node->dim->kind == DIM_UNBOUNDED) return (Range){-2.0L * MAX_SIZE, 2.0L * MAX_SIZE};
        Node *count =
            ranges->counts[node->dim->id] ? ranges->counts[node->dim->id] : node->dim->size;
        return (Range){0, count ? MAX(0, MIN(range_of(ranges, count).high, 4.0L * MAX_SIZE) - 1)
                                : MAX_SIZE};
    }
    case OP_FOLD: return of_fold(ranges, node);
    case OP_LOAD: return of_load(ranges, node->tensor);
    case OP_TAP: return range_of(ranges_in_stages(ranges), node->stage);
    case OP_CAST: return range_of(ranges, args[0]);
    case OP_SELECT: return hull(range_of(ranges, args[1]), range_of(ranges, args[2]));
    case OP_NEG: return product(range_of(ranges, args[0]), point(-1));
    case OP_ABS:
        return (Range){0, MAX(-range_of(ranges, args[0]).low, range_of(ranges, args[0]).high)};
    default:
        if (!op_is_arithmetic(node->op) || node->count != 2) return whole(node->type);
        return of_binary(node->op, range_of(ranges, args[0]), range_of(ranges, args[1]),
                         node->type);
    }
}

bool range_is_exact(Ranges *ranges, Node *node) {
    return node->exact || range_fits(unwrapped(ranges, node), node->type);
}

Range range_of(Ranges *ranges, Node *node) {
    const Range *known = map_get(&ranges->given, node);
    if (!known) known = map_get(&ranges->known, node);
    if (known) return *known;
    Range range = unwrapped(ranges, node), all = whole(node->type);
    if (node->exact) range = (Range){MAX(range.low, all.low), MIN(range.high, all.high)};
    if (!range_fits(range, node->type)) range = all;
    map_put(&ranges->known, node, NEW(ranges->graph->arena, range));
    return range;
}
