// A gather's offsets are clamped to its tensor, so it needs no mask: the spec's own test discards
// what lies outside. Narrow elements are gathered in words, which a pixel's channels share.
#include "plan/cpu/gather.h"

#include "ir/affine.h"
#include "ir/linear.h"

enum { WORD = 4 }; // bytes; the least that a machine gathers

typedef struct {
    Ranges *ranges;
    const Dim *lane;
} Gathering;

static int per_word(const Node *load) {
    return MAX(1, WORD / type_size(load->type));
}

// The elements of a dense tensor, from an axis inward.
static Node *span_from(Graph *g, const Tensor *tensor, int axis) {
    return ix_mul(g, tensor->dims.at[axis]->size, tensor_stride(g, tensor, axis));
}

static bool is_dense_input(const Node *node) {
    return node->op == OP_LOAD && !node->tensor->strided &&
           (node->tensor->kind == TENSOR_IN || node->tensor->kind == TENSOR_TABLE);
}

// Whether it is more than a sum of indices, sizes and params.
static bool is_irregular(Ranges *ranges, const Node *position) {
    return position->op == OP_BOUND &&
           affine_dims(affine_offset(ranges->graph, affine_of(ranges, position->args[0])));
}

static void require(Graph *g, Nodes *terms, Node *term) {
    if (!ir_is_const(term) && nodes_find(*terms, term) < 0) PUSH(g->arena, *terms, term);
}

// A long dim inside an indexed one is what the lanes run along, as in a table of embeddings.
Node *gather_limits(const PlanContext *context) {
    Graph *g = context->kernel->graph;
    Nodes all = ir_reach_stages(g, kernel_roots(context->lowered)), terms = {0};
    Ranges *ranges = ranges_new(context->lowered, context->when);
    EACH (item, all)
        for (int axis = (*item)->count - 1; is_dense_input(*item) && axis >= 0; axis--) {
            const Node *load = *item;
            Node *size = load->tensor->dims.at[axis]->size;
            if (!is_irregular(ranges, load->args[axis])) {
                if (ir_is_const(size) && size->value.i <= MAX_MEMBERS) continue;
                break;
            }
            require(g, &terms, ix_at_least(g, span_from(g, load->tensor, axis), per_word(load)));
            require(g, &terms, ix_at_most(g, span_from(g, load->tensor, axis), INT32_MAX));
            require(g, &terms, ix_at_most(g, size, INT32_MAX));
        }
    Node *limits = ir_bool(g, true);
    EACH (term, terms) limits = ir_and(g, limits, *term);
    return context->plan->arch->gathers ? limits : ir_bool(g, true);
}

bool gather_is_needed(Graph *g, const Node *node, const Dim *lane) {
    return node->op == OP_LOAD && node->dims & dim_bit(lane) && !linear_stride(g, node, lane);
}

// The lanes' dim, and the positions in each window that moves with it.
static DimSet moving_dims(const Gathering *context) {
    DimSet dims = dim_bit(context->lane);
    EACH (window, context->ranges->kernel->windows)
        if (window->start->dims & dim_bit(context->lane)) dims |= dim_bit(window->at);
    return dims;
}

// The outermost axis that the lanes move along, if the load can be a gather; else -1.
static int gathered_axis(const Gathering *context, const Node *load) {
    Graph *g = context->ranges->graph;
    if (!is_dense_input(load) || !gather_is_needed(g, load, context->lane)) return -1;
    int first = 0;
    while (!(load->args[first]->dims & moving_dims(context))) first++;
    // Where loops or a pixel's channels are merged, a position runs on through the axes before it.
    const Node *position = load->args[first];
    if (position->op != OP_BOUND || position->args[1] != load->tensor->dims.at[first]->size)
        while (first > 0 && !load->args[first - 1]->dims) first--;
    for (int axis = first; axis < load->count; axis++)
        if (load->args[axis]->op == OP_BOUND && boundary_maps(load->args[axis]->mode)) return -1;
    Range span = range_of(context->ranges, span_from(g, load->tensor, first));
    return span.low >= per_word(load) && span.high <= INT32_MAX ? first : -1;
}

static Node *as_u32(Graph *g, Node *node) {
    return ir_cast(g, TYPE_U32, node);
}

static Node *shifted(Graph *g, Op op, Node *word, int bits) {
    return ir_binary(g, op, word, ir_number(g, word->type, bits));
}

static bool is_of_indices(Graph *g, Node *offset) {
    Nodes all = ir_reach(g, NODES(offset));
    EACH (node, all)
        if ((*node)->reads || type_is_float((*node)->type) || (*node)->op == OP_DIV) return false;
    return true;
}

// An element that is narrower than a word comes as an i32, which is 0 unless `is_inside`.
static Node *gather(Rewriter *rewriter, const Node *load, int first, Node *is_inside) {
    Graph *g = rewriter->graph;
    Nodes args = nodes_copy(g, ir_args(load));
    Node *offset = ir_number(g, TYPE_U32, 0);
    int64_t channel = 0;
    for (int axis = first; axis < load->count; axis++) {
        Node *position = args.at[axis]->op == OP_BOUND ? args.at[axis]->args[0] : args.at[axis];
        Node *stride = tensor_stride(g, load->tensor, axis);
        if (ir_is_const(position) && ir_is_const(stride) && args.at[axis] == position)
            channel += position->value.i * stride->value.i;
        else
            offset = ir_binary(
                g, OP_ADD, offset,
                ir_binary(g, OP_MUL, as_u32(g, rewrite(rewriter, position)), as_u32(g, stride)));
        args.at[axis] = ix(g, 0);
    }
    int place = (int)(channel % per_word(load)), bits = 8 * type_size(load->type);
    offset = ir_binary(g, OP_ADD, offset, as_u32(g, ix(g, channel - place)));
    Node *last = ix_plus(g, span_from(g, load->tensor, first), -per_word(load));
    Node *at = ir_binary(g, OP_MIN, offset, as_u32(g, last));
    PUSH(g->arena, args, ir_cast(g, TYPE_I32, at));
    Node *word = ir_make(
        g, (Node){.op = OP_GATHER,
                  .type = per_word(load) > 1 ? TYPE_U32 : load->type,
                  .slot = per_word(load) == 1 && is_of_indices(g, offset) ? GATHER_OF_RUNS : 0,
                  .tensor = load->tensor,
                  .count = args.count,
                  .args = args.at,
                  .label = load->tensor->name});
    if (per_word(load) == 1) return word;

    // A word that would pass the tensor's end was read from further back.
    Node *early = ir_binary(g, OP_SUB, offset, at);
    word = ir_binary(g, OP_SHR, word, ir_binary(g, OP_MUL, early, ir_number(g, TYPE_U32, bits)));
    word = ir_select(g, is_inside, word, ir_number(g, TYPE_U32, 0));
    if (type_is_signed(load->type))
        return shifted(g, OP_SHR,
                       ir_cast(g, TYPE_I32, shifted(g, OP_SHL, word, 32 - bits * (place + 1))),
                       32 - bits);
    return ir_cast(
        g, TYPE_I32,
        ir_and(g, shifted(g, OP_SHR, word, bits * place), ir_number(g, TYPE_U32, (1 << bits) - 1)));
}

// A narrow integer that is gathered, and perhaps guarded, as an i32; or null.
static Node *still_wide(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    if (!type_is_integer(node->type) || type_size(node->type) >= WORD) return NULL;
    bool is_guard = node->op == OP_SELECT && ir_is(node->args[2], 0);
    const Node *load = is_guard ? node->args[1] : node;
    int axis = gathered_axis(rewriter->context, load);
    if (axis < 0) return NULL;
    return gather(rewriter, load, axis,
                  is_guard ? rewrite(rewriter, node->args[0]) : ir_bool(g, true));
}

static Node *gather_node(Rewriter *rewriter, Node *node) {
    const Gathering *context = rewriter->context;
    Graph *g = rewriter->graph;
    if (!(node->dims & dim_bit(context->lane))) return node;
    if (node->op == OP_INSIDE && !linear_slope(g, node->args[0], context->lane) &&
        range_fits(range_of(context->ranges, node->args[0]), TYPE_I32) &&
        range_fits(range_of(context->ranges, node->args[1]), TYPE_I32))
        return ir_binary(g, OP_LT, as_u32(g, rewrite(rewriter, node->args[0])),
                         as_u32(g, node->args[1]));
    Node *wide = still_wide(rewriter, node->op == OP_CAST ? node->args[0] : node);
    if (wide) return ir_cast(g, node->type, wide);
    if (node->op != OP_LOAD) return NULL;
    int axis = gathered_axis(context, node);
    if (axis < 0) return node; // its positions are computed lane by lane
    Node *value = gather(rewriter, node, axis, ir_bool(g, true));
    if (per_word(node) == 1) return value;
    return ir_bitcast(g, node->type, ir_cast(g, type_integer(type_size(node->type), false), value));
}

Nodes gather_loads(const PlanContext *context, Ranges *ranges, Nodes roots, const Dim *lane) {
    if (!context->plan->arch->gathers || context->most_lanes == 1) return roots;
    Rewriter rewriter = rewriter_new(ranges->graph, gather_node, &(Gathering){ranges, lane});
    return rewrite_all(&rewriter, roots);
}
