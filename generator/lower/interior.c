#include "lower/interior.h"

#include "ir/kernel.h"
#include "ir/linear.h"

// The positions from `rest + low` to `rest + high` must lie below `size`.
typedef struct {
    Node *rest, *size;
    int64_t low, high;
} Reach;
typedef LIST(Reach) Reaches;

typedef struct {
    const Dim *dim;
    DimSet kept_whole;
    Nodes loops;
    Reaches reaches;
} Search;

static void add_reach(Graph *g, Reaches *reaches, Node *position, Node *size) {
    int64_t offset = 0;
    Node *rest = ix_split(g, position, &offset);
    EACH (reach, *reaches) {
        if (reach->rest != rest || reach->size != size) continue;
        reach->low = MIN(reach->low, offset);
        reach->high = MAX(reach->high, offset);
        return;
    }
    PUSH(g->arena, *reaches, (Reach){rest, size, offset, offset});
}

static Node *reach_holds(Graph *g, const Reach *reach) {
    if (ir_is_const(reach->size) && reach->high - reach->low >= reach->size->value.i)
        return ir_bool(g, false);
    return ir_and(g, ir_inside(g, ix_plus(g, reach->rest, reach->low), reach->size),
                  ir_inside(g, ix_plus(g, reach->rest, reach->high), reach->size));
}

Node *interior_tighten(Graph *g, Node *condition) {
    Nodes terms = ir_conjuncts(g, condition);
    Reaches reaches = {0};
    Node *all = ir_bool(g, true);
    EACH (term, terms) {
        if ((*term)->op == OP_INSIDE)
            add_reach(g, &reaches, (*term)->args[0], (*term)->args[1]);
        else
            all = ir_and(g, all, *term);
    }
    EACH (reach, reaches) all = ir_and(g, all, reach_holds(g, reach));
    return all;
}

static Node *assume_inside(Rewriter *rewriter, Node *node) {
    Search *search = rewriter->context;
    Graph *g = rewriter->graph;
    if (node->op != OP_BOUND && node->op != OP_INSIDE) return NULL;
    Node *position = node->args[0];
    // What is the same all along a row may be anything, as it is only tested.
    bool is_plain = position->exact || !position->count ||
                    (search->dim && !(position->dims & dim_bit(search->dim)));
    if (!is_plain || (position->reads && !search->dim) ||
        position->dims & (STATE_DIMS | search->kept_whole))
        return NULL;
    Node *slope = search->dim ? linear_slope(g, position, search->dim) : ix(g, 0);
    if (!slope || slope->reads) return NULL;
    // A position that falls is inside just where its mirror image is, which rises.
    if (ir_is_const(slope) && slope->value.i < 0)
        position = ix_sub(g, ix_plus(g, node->args[1], -1), position);
    // What moves evenly with a loop is furthest out at one of its ends.
    Nodes corners = nodes_copy(g, NODES(position));
    EACH (loop, search->loops) {
        const Dim *tap = (*loop)->dim;
        if (!(corners.at[0]->dims & dim_bit(tap))) continue;
        if (!linear_slope(g, position, tap)) return NULL;
        Nodes index = NODES(ir_index(g, tap)), last = NODES(ix_plus(g, (*loop)->args[0], -1));
        corners = nodes_concat(g, ir_substitute(g, corners, index, NODES(ix(g, 0))),
                               ir_substitute(g, corners, index, last));
    }
    EACH (corner, corners) add_reach(g, &search->reaches, *corner, node->args[1]);
    return node->op == OP_BOUND ? node->args[0] : ir_bool(g, true);
}

Interior interior_find(Graph *g, Nodes roots, const Dim *dim, DimSet kept_whole) {
    Search search = {.dim = dim, .kept_whole = kept_whole};
    Nodes all = ir_reach(g, roots);
    EACH (node, all)
        if ((*node)->op == OP_LOOP) PUSH(g->arena, search.loops, *node);
    Interior interior = {.roots = ir_rewrite(g, roots, assume_inside, &search),
                         .holds = ir_bool(g, true)};
    EACH (reach, search.reaches) {
        if (!dim || !(reach->rest->dims & dim_bit(dim))) {
            interior.holds = ir_and(g, interior.holds, reach_holds(g, reach));
            continue;
        }
        Node *slope = linear_slope(g, reach->rest, dim),
             *origin = linear_origin(g, reach->rest, dim);
        Node *below = ix_max(g, ix_sub(g, ix(g, -reach->low), origin), ix(g, 0));
        Node *room = ix_max(g, ix_sub(g, reach->size, ix_plus(g, origin, reach->high)), ix(g, 0));
        interior.holds = ir_and(g, interior.holds, ix_at_least(g, slope, 1));
        slope = ix_max(g, slope, ix(g, 1));
        Node *first = ix_ceil_div(g, below, slope), *end = ix_ceil_div(g, room, slope);
        interior.first = interior.first ? ix_max(g, interior.first, first) : first;
        interior.end = interior.end ? ix_min(g, interior.end, end) : end;
    }
    return interior;
}

static Node *drop_bound(Rewriter *rewriter, Node *node) {
    bool drops = node->op == OP_BOUND && node->mode == *(const Boundary *)rewriter->context;
    return drops ? rewrite(rewriter, node->args[0]) : NULL;
}

Nodes interior_assume(Graph *g, Nodes roots, Boundary mode, Node *condition) {
    Rewriter rewriter = rewriter_new(g, drop_bound, &mode);
    map_put(&rewriter.done, condition, ir_bool(g, true));
    return rewrite_all(&rewriter, roots);
}

Node *interior_has_vector(Graph *g, Interior interior, const Dim *dim, int lanes) {
    Node *index = ir_index(g, dim), *within = ir_bool(g, true);
    if (interior.first) within = ir_binary(g, OP_LE, interior.first, index);
    if (interior.end)
        within = ir_and(g, within, ir_binary(g, OP_LE, ix_plus(g, index, lanes), interior.end));
    return ir_and(g, interior.holds, within);
}
