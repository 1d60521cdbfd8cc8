// A fold down columns can ride on a nest that goes along the rows of the same elements, and a fold
// of a whole map on that map. The nest folds a few rows or a tile at a time, into partial results,
// and the fold becomes the same fold of those.
#include "ir/builtins.h"
#include "ir/fold.h"
#include "ir/rewrite.h"
#include "lower/nests.h"

typedef struct {
    DimSet range, kept;
    const Dim *part;
} Parts;

typedef struct {
    Splitter *splitter;
    Graph *graph;
    Nodes folds; // all the ranged ones
    LIST(Parts) parts;
} Rider;

static bool holds(Graph *g, Node *root, const Node *node) {
    return nodes_find(ir_reach(g, NODES(root)), node) >= 0;
}

static bool is_made_of_monoids(const Node *fold) {
    const char *name = fold->fold->name;
    return builtin_of(fold) &&
           (fold_is_monoid(fold->fold->kind) || fold->fold->kind == FOLD_COUNT ||
            text_equal(name, "mean") || fold->type == TYPE_BOOL);
}

// Whether the dims that it varies on are the last in memory.
static bool is_down_columns(const Kernel *kernel, const Node *fold) {
    Dims layout = layout_of(kernel, fold->dims | fold->fold->binds);
    layout.count = fold->fold->range.count;
    return dims_set(layout) == fold->fold->binds;
}

// Whether a fold under the node runs over just these dims, or with those that it varies on, these.
static bool has_fold_on(Graph *g, Nodes roots, DimSet range, DimSet domain) {
    Nodes all = ir_reach(g, roots);
    EACH (node, all)
        if (is_ranged_fold(*node) &&
            ((*node)->fold->binds == range || ((*node)->fold->binds | (*node)->dims) == domain))
            return true;
    return false;
}

static bool can_ride(const Rider *r, Node *fold) {
    Graph *g = r->graph;
    const Kernel *kernel = r->splitter->kernel;
    DimSet range = fold->fold->binds, domain = range | fold->dims;
    if (!is_made_of_monoids(fold) || !is_down_columns(kernel, fold) ||
        __builtin_popcountll(domain) > MAX_RANK ||
        has_fold_on(g, ir_args(fold), range, fold->dims ? 0 : domain))
        return false;
    // Along rows, a nest has neither windows nor an interior.
    if (fold->dims && kernel->kind != KERNEL_REDUCE) return false;
    EACH (row, r->folds)
        if ((*row)->dims == range && (*row)->fold->binds == fold->dims && !holds(g, *row, fold))
            return true;
    EACH (output, kernel->outputs)
        if (!output->tensor->is_temporary && !output->tensor->partials &&
            dims_set(output->tensor->dims) == domain &&
            !has_fold_on(g, NODES(output->value), range, fold->dims ? 0 : domain))
            return true;
    return false;
}

static const Dim *part_dim(Rider *r, const Node *fold) {
    Parts wanted = {fold->fold->binds, fold->dims, NULL};
    EACH (known, r->parts)
        if (known->range == wanted.range && known->kept == wanted.kept) return known->part;
    wanted.part = splitter_new_dim(r->splitter, "parts'", NULL);
    PUSH(r->graph->arena, r->parts, wanted);
    return wanted.part;
}

// For a sum, prod, max or min.
static Node *of_parts(Rider *r, const Node *fold, const Node *whole) {
    Graph *g = r->graph;
    Splitter *s = r->splitter;
    Node *element = fold->args[0];
    if (fold->count == 2) element = ir_binary(g, OP_MUL, element, fold->args[1]);
    element = ir_cast(g, fold->type, element);
    Monoid monoid = fold_monoid(g, fold->fold->kind, fold->type);
    // Magnitudes, NaN among them, are in the order of their bits, whose maximum is one instruction.
    if (monoid.op == OP_MAX && element->op == OP_FABS) {
        element = ir_bitcast(g, type_integer(type_size(fold->type), true), element);
        monoid.identity = ir_bitcast(g, element->type, monoid.identity);
    }

    Dims layout = layout_of(s->kernel, whole->dims | whole->fold->binds), dims = {0};
    PUSH(g->arena, dims, part_dim(r, whole));
    EACH (dim, layout)
        if (whole->dims & dim_bit(*dim)) PUSH(g->arena, dims, *dim);
    Node *total = ir_variable(g, element->type, ir_label(whole), ~(DimSet)0);
    Output parts = temporary_new(s, dims, total);
    const Tensor *folded =
        NEW(g->arena, (Tensor){ir_label(whole), TENSOR_FOLDED, element->type, layout,
                               .partials = NEW(g->arena, (Partials){monoid.op, monoid.identity,
                                                                    parts.tensor, total})});
    PUSH(g->arena, s->kernel->outputs, (Output){folded, element, ir_bool(g, true)});

    Fold over_parts = *fold->fold;
    over_parts.range = (Dims){.at = dims.at, .count = 1};
    Node *result = temporary_read(g, parts, element->type, NULL);
    if (result->type != fold->type) result = ir_bitcast(g, fold->type, result);
    // The parts have used up a sum's bound.
    Type total_type = monoid.op == OP_ADD && fold->type == TYPE_F32 ? TYPE_F64 : fold->type;
    return ir_cast(g, fold->type,
                   fold_node(g, fold_find(s->kernel, over_parts), total_type, 0,
                             NODES(ir_cast(g, total_type, result))));
}

static Node *ride(Rewriter *rewriter, Node *node) {
    Rider *r = rewriter->context;
    Graph *g = r->graph;
    if (!is_ranged_fold(node) || !can_ride(r, node) || !part_dim(r, node)) return NULL;
    Node *simple = fold_expand(r->splitter->kernel, METHOD_TWO_PASSES, node,
                               rewrite_all(rewriter, ir_args(node)));
    Nodes all = ir_reach(g, NODES(simple)), from = {0}, to = {0};
    EACH (piece, all) {
        if (!is_ranged_fold(*piece) || (*piece)->fold->binds != node->fold->binds ||
            !(*piece)->count)
            continue;
        PUSH(g->arena, from, *piece);
        PUSH(g->arena, to, of_parts(r, *piece, node));
    }
    return ir_substitute(g, NODES(simple), from, to).at[0];
}

static Nodes ride_all(void *context, Nodes roots) {
    return ir_rewrite(((Rider *)context)->graph, roots, ride, context);
}

void fold_into_partials(Splitter *s) {
    Rider r = {s, .graph = s->graph};
    Nodes all = ir_reach(r.graph, kernel_roots(s->kernel));
    EACH (node, all)
        if (is_ranged_fold(*node)) PUSH(r.graph->arena, r.folds, *node);
    splitter_rewrite(s, ride_all, &r);
}
