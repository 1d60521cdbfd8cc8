#include "lower/loops.h"

#include "ir/linear.h"

Stores stores_of(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Stores stores = {0};
    EACH (output, kernel->outputs)
        PUSH(g->arena, stores,
             (Store){tensor_here(g, output->tensor), output->value, output->written});
    return stores;
}

Nodes stores_roots(Graph *g, Stores stores) {
    Nodes roots = {0};
    EACH (store, stores) nodes_append(g, &roots, NODES(store->place, store->value, store->when));
    return roots;
}

Stores stores_from(Graph *g, Nodes roots) {
    Stores stores = {0};
    for (int i = 0; i + 2 < roots.count; i += 3)
        PUSH(g->arena, stores, (Store){roots.at[i], roots.at[i + 1], roots.at[i + 2]});
    return stores;
}

Nodes stores_values(Graph *g, Stores stores) {
    Nodes values = {0};
    EACH (store, stores) PUSH(g->arena, values, store->value);
    return values;
}

Stores stores_if(Graph *g, Node *condition, Stores stores) {
    Stores guarded = {0};
    EACH (store, stores)
        PUSH(g->arena, guarded,
             (Store){store->place, store->value, ir_and(g, condition, store->when)});
    return guarded;
}

Node *partial_place(Graph *g, const Tensor *results, const Node *folded, Node *part) {
    Nodes positions = nodes_copy(g, NODES(part));
    for (int axis = 1; axis < results->dims.count; axis++)
        PUSH(g->arena, positions,
             folded->args[dims_find(folded->tensor->dims, results->dims.at[axis])]);
    return ir_load(g, results, positions.at);
}

Loops loops_kept(const Kernel *kernel) {
    Loops loops = {0};
    Dims kept = kernel_kept_dims(kernel);
    EACH (dim, kept) PUSH(kernel->graph->arena, loops, (Loop){*dim, (*dim)->size});
    return loops;
}

DimSet loops_dims(Loops loops) {
    DimSet dims = 0;
    EACH (loop, loops) dims |= dim_bit(loop->dim);
    return dims;
}

Node *loops_count(Graph *g, Loops loops) {
    Node *count = ix(g, 1);
    EACH (loop, loops) count = ix_mul(g, count, loop->count);
    return count;
}

Node *loops_origin(Graph *g, Node *node, Loops loops) {
    EACH (loop, loops) node = linear_origin(g, node, loop->dim);
    return node;
}

Nodes loops_split(Graph *g, Loops loops, Node *flat) {
    Nodes indices = {.at = NEW_ARRAY(g->arena, Node *, loops.count), .count = loops.count};
    for (int i = loops.count - 1; i >= 0; i--) {
        indices.at[i] = i ? ix_mod(g, flat, loops.at[i].count) : flat;
        flat = ix_div(g, flat, loops.at[i].count);
    }
    return indices;
}

// From 0 to 4, how much of each cache line a run along the dim uses. A strided tensor is guessed to
// be laid out as it is declared, unless it is assumed to be transposed.
static int contiguity(Graph *g, const Node *load, const Dim *dim) {
    int last = load->count - 1;
    if (load->tensor->strides && last > 0 && ir_is(load->tensor->strides[last - 1], 1) &&
        load->tensor->kind == TENSOR_IN)
        last--;
    for (int axis = last; axis >= 0; axis--) {
        if (ir_is(load->tensor->dims.at[axis]->size, 1)) continue;
        Node *position = load->args[axis];
        Node *slope = linear_slope(g, position->op == OP_BOUND ? position->args[0] : position, dim);
        if (!slope || ir_is(slope, 0)) return 0;
        return ir_is_const(slope) ? (int)(4 / MAX(slope->value.i, 1)) : 1;
    }
    return 0;
}

int loops_affinity(Graph *g, Nodes roots, const Dim *dim) {
    int64_t weight = 0;
    Nodes all = ir_reach_stages(g, roots);
    // A load that varies on more dims is of new memory at more steps.
    EACH (node, all)
        if ((*node)->op == OP_LOAD)
            weight += contiguity(g, *node, dim) * type_size((*node)->type)
                      << 3 * MIN(6, __builtin_popcountll((*node)->dims));
    return (int)MIN(weight, INT32_MAX);
}

void loops_order(Graph *g, Loops loops, Nodes roots) {
    int best = 0, most = -1;
    for (int i = 0; i < loops.count; i++) {
        int affinity = ir_is(loops.at[i].count, 1) ? -1 : loops_affinity(g, roots, loops.at[i].dim);
        if (affinity >= most) best = i, most = affinity;
    }
    for (int i = best; i + 1 < loops.count; i++) {
        Loop moved = loops.at[i];
        loops.at[i] = loops.at[i + 1];
        loops.at[i + 1] = moved;
    }
}

// Whether two products have the same factors.
static bool same_product(Graph *g, Node *a, Node *b) {
    Nodes factors[2] = {nodes_copy(g, NODES(a)), nodes_copy(g, NODES(b))};
    uint64_t constants[2] = {1, 1};
    int splits = 64; // squaring n times makes 2^n factors
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < factors[side].count;) {
            Node *factor = factors[side].at[i];
            if (factor->op == OP_MUL && splits-- > 0) {
                factors[side].at[i] = factor->args[0];
                PUSH(g->arena, factors[side], factor->args[1]);
            } else if (ir_is_const(factor)) {
                constants[side] *= factor->value.u;
                factors[side].at[i] = factors[side].at[--factors[side].count];
            } else {
                i++;
            }
        }
    EACH (factor, factors[0]) {
        int match = nodes_find(factors[1], *factor);
        if (match < 0) return false;
        factors[1].at[match] = factors[1].at[--factors[1].count];
    }
    return constants[0] == constants[1] && factors[1].count == 0;
}

// Whether a step of the outer loop changes the node just as a whole run of the inner one does.
static bool sees_one_run(Graph *g, NodeMap *seen, Node *node, Loop outer, Loop inner) {
    if (!(node->dims & (dim_bit(outer.dim) | dim_bit(inner.dim))) || map_get(seen, node))
        return true;
    map_put(seen, node, node);
    if (node->op == OP_TAP) return sees_one_run(g, seen, node->stage, outer, inner);
    if (node->op == OP_LOAD) node = tensor_offset(g, node->tensor, node->args);
    Node *far = linear_slope(g, node, outer.dim), *near = linear_slope(g, node, inner.dim);
    if (far && near) return same_product(g, far, ix_mul(g, near, inner.count));
    for (int i = 0; i < node->count; i++)
        if (!sees_one_run(g, seen, node->args[i], outer, inner)) return false;
    return true;
}

bool loops_can_merge(Graph *g, Nodes roots, Loop outer, Loop inner) {
    NodeMap seen = {.arena = g->arena};
    EACH (root, roots)
        if (!sees_one_run(g, &seen, *root, outer, inner)) return false;
    return true;
}

static Node *zero_index(Rewriter *rewriter, Node *node) {
    if (!(node->dims & *(const DimSet *)rewriter->context)) return node;
    return node->op == OP_INDEX ? ix(rewriter->graph, 0) : NULL;
}

Nodes loops_hold_at_zero(Graph *g, Nodes roots, DimSet dims) {
    return dims ? ir_rewrite(g, roots, zero_index, &dims) : roots;
}

// Merging holds the outer index at 0, and lets the inner one run on.
void loops_merge(Ranges *ranges, Loops *loops, Nodes *roots) {
    Graph *g = ranges->graph;
    Loops merged = {0};
    EACH (loop, *loops) {
        const Dim *dropped = NULL;
        if (merged.count && ir_is(loop->count, 1)) {
            dropped = loop->dim;
        } else if (merged.count && (ir_is(LAST(merged).count, 1) ||
                                    loops_can_merge(g, *roots, LAST(merged), *loop))) {
            dropped = LAST(merged).dim;
            LAST(merged) = (Loop){loop->dim, ix_mul(g, LAST(merged).count, loop->count)};
            ranges_widen(ranges, loop->dim, LAST(merged).count);
        } else {
            PUSH(g->arena, merged, *loop);
        }
        if (dropped) *roots = loops_hold_at_zero(g, *roots, dim_bit(dropped));
    }
    *loops = merged;
}

static bool is_own_position(const Node *position, const Node *size, DimSet kept) {
    return position->op == OP_INDEX && position->dims & kept && position->dim->size == size &&
           position->dim->kind != DIM_UNBOUNDED;
}

static Node *drop_own_bound(Rewriter *rewriter, Node *node) {
    DimSet kept = *(const DimSet *)rewriter->context;
    if (node->op != OP_BOUND && node->op != OP_INSIDE) return NULL;
    if (!is_own_position(node->args[0], node->args[1], kept)) return NULL;
    return node->op == OP_BOUND ? node->args[0] : ir_bool(rewriter->graph, true);
}

Rewriter loops_bounds_dropper(Graph *g, DimSet dims) {
    return rewriter_new(g, drop_own_bound, NEW(g->arena, dims));
}

Nodes loops_drop_bounds(Graph *g, Nodes roots, DimSet dims) {
    return ir_rewrite(g, roots, drop_own_bound, &dims);
}

Nodes loops_drop_own_bounds(const Kernel *kernel, Nodes roots, DimSet but) {
    return loops_drop_bounds(kernel->graph, roots, dims_set(kernel_kept_dims(kernel)) & ~but);
}

static Node *guard_load(Rewriter *rewriter, Node *node) {
    DimSet dims = *(const DimSet *)rewriter->context;
    if (node->op != OP_LOAD || tensor_is_written(node->tensor) ||
        node->tensor->kind == TENSOR_BUFFER)
        return NULL;
    Nodes positions = rewrite_all(rewriter, ir_args(node));
    for (int axis = 0; axis < positions.count; axis++)
        if (positions.at[axis]->dims & dims && positions.at[axis]->op != OP_BOUND)
            positions.at[axis] = ir_bound(rewriter->graph, BOUNDARY_SKIP, positions.at[axis],
                                          node->tensor->dims.at[axis]->size);
    return ir_load(rewriter->graph, node->tensor, positions.at);
}

Nodes loops_guard_loads(Graph *g, Nodes roots, DimSet dims) {
    return ir_rewrite(g, roots, guard_load, &dims);
}
