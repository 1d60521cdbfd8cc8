#include "plan/gpu/index32.h"

#include "plan/gpu/gpu.h"

#include <stdlib.h>

enum { MAX_OPTION = 1 << 10, MAX_SPAN = 1 << 19, MAX_POSITION = 1 << 30 };
// Tiny calls gain nothing. Leaving them to the variant for huge ones lets `foldc check` reach that.
enum { FEWEST_ELEMENTS = 64 };

// What a param stays below, or 0 if it places no window. One that multiplies a position gets less.
static int param_limit(const Kernel *kernel, const Param *param) {
    Graph *g = kernel->graph;
    int limit = 0;
    if (!param || !type_is_integer(param->type)) return 0;
    EACH (window, kernel->windows) {
        if (window->stride &&
            nodes_find(ir_reach(g, NODES(window->stride, window->step)), param->passed) >= 0)
            return MAX_OPTION;
        if (nodes_find(ir_reach(g, NODES(window->start, window->count)), param->passed) >= 0 &&
            window->stride)
            limit = MIN(MAX_SPAN, 1 << 30 / kernel->windows.count);
    }
    return limit;
}

static Node *element_count(Graph *g, const Tensor *tensor) {
    Node *count = ix(g, 1);
    EACH (dim, tensor->dims) count = ix_mul(g, count, (*dim)->size);
    return count;
}

Node *index32_condition(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *when = ir_bool(g, true), *places = ix(g, 1);
    Ranges *ranges = ranges_new(kernel, when);
    const Tensor *largest = kernel->outputs.at[0].tensor;
    for (int i = kernel->arguments.count - 1; i >= 0; i--) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        if (tensor && tensor->dims.count >= largest->dims.count) largest = tensor;
    }
    EACH (argument, kernel->arguments) {
        if (!argument->tensor) continue;
        Node *count = element_count(g, argument->tensor);
        if (count == element_count(g, largest) && !ir_is_const(count))
            gpu_require(g, &when, ix_at_least(g, count, FEWEST_ELEMENTS));
        else if (range_of(ranges, count).low < 1)
            gpu_require(g, &when, ix_at_least(g, count, 1));
        gpu_require(g, &when, ix_at_most(g, count, INT32_MAX));
    }
    EACH (dim, kernel->over) gpu_require(g, &when, ix_at_most(g, (*dim)->size, MAX_POSITION));
    EACH (window, kernel->windows) {
        int64_t stride =
            window->stride && ir_is_const(window->stride) ? window->stride->value.i : MAX_OPTION;
        gpu_require(g, &when, ix_at_most(g, window->dim->size, MAX_POSITION));
        gpu_require(g, &when, ix_at_most(g, window->out->size, MAX_POSITION / stride));
        places = ix_mul(g, places, window->dim->size);
    }
    if (kernel_finds_places(kernel)) gpu_require(g, &when, ix_at_most(g, places, INT32_MAX));
    EACH (argument, kernel->arguments) {
        int limit = param_limit(kernel, argument->param);
        if (limit)
            gpu_require(g, &when,
                        ir_inside(g, ir_cast(g, TYPE_I64, argument->param->passed), ix(g, limit)));
    }
    return when;
}

void index32_restrict(const Kernel *kernel, Ranges *ranges) {
    Arena *arena = kernel->graph->arena;
    EACH (argument, kernel->arguments) {
        int limit = param_limit(kernel, argument->param);
        if (limit)
            map_put(&ranges->given, argument->param->passed, NEW(arena, (Range){0, limit - 1}));
    }
    ranges_forget(ranges);
}

static bool fits(const Index32 *s, Nodes nodes) {
    EACH (node, nodes)
        if ((*node)->type != TYPE_I64 || !range_fits(range_of(s->ranges, *node), TYPE_I32))
            return false;
    return true;
}

static Node *cut(Rewriter *rewriter, Type type, Node *node) {
    return ir_cast(rewriter->graph, type, rewrite(rewriter, node));
}

static Node *is_inside(Rewriter *rewriter, Node *position, Node *size) {
    Graph *g = rewriter->graph;
    if (!fits(rewriter->context, NODES(position, size)))
        return ir_inside(g, rewrite(rewriter, position), rewrite(rewriter, size));
    return ir_binary(g, OP_LT, cut(rewriter, TYPE_U32, position), cut(rewriter, TYPE_U32, size));
}

// Of a position that is less than the size away, so that no mode needs a division. Else null.
static Node *mapped(Rewriter *rewriter, Node *bound) {
    Index32 *s = rewriter->context;
    Graph *g = rewriter->graph;
    Node *position = bound->args[0], *size = bound->args[1], *channels = bound->args[2];
    int64_t offset = 0, width = ir_is_const(channels) ? channels->value.i : 0;
    Node *rest = ix_split(g, position, &offset), *within = ix(g, 0);
    bool is_near = s->inside && map_get(s->inside, rest) == size && llabs(offset) < MAX_OPTION;
    if (!width || !fits(s, NODES(position, size))) return NULL;
    if (!is_near && (bound->mode != BOUNDARY_CLAMP || width > 1)) return NULL;
    if (bound->mode != BOUNDARY_CLAMP)
        gpu_require(g, &s->when, ix_at_least(g, size, 2 * llabs(offset) + 2 * width));
    if (width > 1) {
        Node *positive = cut(rewriter, TYPE_U32, ix_plus(g, position, width * MAX_OPTION));
        within = ir_cast(g, TYPE_I64,
                         ir_binary(g, OP_MOD, positive, ir_number(g, TYPE_U32, (double)width)));
    }
    // Of the same channel: the first element and the last, and where each mode goes past them.
    Node *first = within, *last = ix_add(g, ix_plus(g, size, -width), within);
    Node *at = rewrite(rewriter, position), *below = first, *above = last;
    if (bound->mode == BOUNDARY_WRAP) below = ix_add(g, at, size), above = ix_sub(g, at, size);
    if (bound->mode == BOUNDARY_MIRROR || bound->mode == BOUNDARY_SYMMETRIC) {
        int64_t gap = bound->mode == BOUNDARY_MIRROR ? 0 : width;
        below = ix_plus(g, ix_sub(g, ix_times(g, first, 2), at), -gap);
        above = ix_plus(g, ix_sub(g, ix_times(g, last, 2), at), gap);
    }
    Node *narrow = ir_cast(g, TYPE_I32, at), *result = narrow;
    if (!is_near || offset > 0)
        result = ir_select(g, ir_binary(g, OP_LT, narrow, cut(rewriter, TYPE_I32, size)), result,
                           ir_cast(g, TYPE_I32, above));
    if (!is_near || offset < 0)
        result = ir_select(g, ir_binary(g, OP_LT, narrow, ir_number(g, TYPE_I32, 0)),
                           ir_cast(g, TYPE_I32, below), result);
    return ir_cast(g, TYPE_I64, result);
}

static bool is_dense(const Rewriter *rewriter, const Node *load) {
    return !((const Index32 *)rewriter->context)->has_huge_tensors &&
           load->tensor->kind <= TENSOR_OUT && !load->tensor->strided && load->count;
}

// The same element by its offset alone. One that is not there is read from the tensor's start.
static Node *flat_load(Rewriter *rewriter, Node *load, Node *exists) {
    Graph *g = rewriter->graph;
    const Tensor *tensor = load->tensor;
    Nodes positions = nodes_copy(g, ir_args(load));
    EACH (position, positions) {
        if ((*position)->op == OP_BOUND && !boundary_maps((*position)->mode)) {
            exists =
                ir_and(g, exists, is_inside(rewriter, (*position)->args[0], (*position)->args[1]));
            *position = (*position)->args[0];
        }
        *position = rewrite(rewriter, *position);
    }
    Node *offset = ir_number(g, TYPE_U32, 0);
    for (int axis = 0; axis < load->count; axis++)
        offset = ir_binary(
            g, OP_ADD,
            ir_binary(g, OP_MUL, offset, ir_cast(g, TYPE_U32, tensor->dims.at[axis]->size)),
            ir_cast(g, TYPE_U32, positions.at[axis]));
    offset = ir_cast(g, TYPE_I64, ir_select(g, exists, offset, ir_number(g, TYPE_U32, 0)));
    Tensor *flat = arena_copy(g->arena, tensor, sizeof *tensor);
    flat->dims.count = 1;
    return ir_load(g, flat, &offset);
}

static Node *shrink(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    Node **args = node->args;
    switch (node->op) {
    case OP_LOAD:
        return is_dense(rewriter, node) ? flat_load(rewriter, node, ir_bool(g, true)) : NULL;
    case OP_BOUND: return boundary_maps(node->mode) ? mapped(rewriter, node) : NULL;
    case OP_INSIDE: return is_inside(rewriter, args[0], args[1]);
    case OP_CAST:
        if (!type_is_float(node->type) || !fits(rewriter->context, NODES(args[0]))) return NULL;
        return ir_cast(g, node->type, cut(rewriter, TYPE_I32, args[0]));
    case OP_DIV:
    case OP_MOD:
        if (!node->exact || !fits(rewriter->context, ir_args(node))) return NULL;
        Node *both[] = {cut(rewriter, TYPE_U32, args[0]), cut(rewriter, TYPE_U32, args[1])};
        return ir_cast(
            g, TYPE_I64,
            ir_make(
                g,
                (Node){.op = node->op, .type = TYPE_U32, .exact = true, .count = 2, .args = both}));
    case OP_MIN:
    case OP_MAX:
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
        if (!fits(rewriter->context, ir_args(node))) return NULL;
        return ir_cast(g, node->type,
                       ir_binary(g, node->op, cut(rewriter, TYPE_I32, args[0]),
                                 cut(rewriter, TYPE_I32, args[1])));
    default: return NULL;
    }
}

Node *index32_node(Index32 *index32, Node *node) {
    Rewriter rewriter = rewriter_new(index32->ranges->graph, shrink, index32);
    return rewrite(&rewriter, node);
}

static Stores shrink_stores(Rewriter *rewriter, Stores stores) {
    return stores_from(rewriter->graph,
                       rewrite_all(rewriter, stores_roots(rewriter->graph, stores)));
}

static void shrink_packs(Rewriter *rewriter, Packs packs) {
    EACH (pack, packs) {
        pack->whole = rewrite(rewriter, pack->whole);
        if (pack->stores.count || pack->gathers || pack->zeroes ||
            !is_dense(rewriter, pack->first)) {
            pack->first = rewrite(rewriter, pack->first);
        } else {
            pack->first = flat_load(rewriter, pack->first, pack->whole);
            pack->whole = ir_bool(rewriter->graph, true);
        }
        pack->stores = shrink_stores(rewriter, pack->stores);
        EACH (lane, pack->lanes)
            if (*lane) *lane = rewrite(rewriter, *lane);
    }
}

void index32_step(Index32 *index32, Step *step) {
    Rewriter rewriter = rewriter_new(index32->ranges->graph, shrink, index32);
    shrink_packs(&rewriter, step->loads);
    shrink_packs(&rewriter, step->packed_stores);
    step->values = rewrite_all(&rewriter, step->values);
    step->stores = shrink_stores(&rewriter, step->stores);
}
