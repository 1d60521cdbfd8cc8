// A fold down columns can ride on a nest that goes along the rows of the same elements, and a fold
// of a map, or of each of its items, on that map. The nest folds a few rows or a tile at a time,
// into partial results, and the fold becomes the same fold of those.
#include "ir/builtins.h"
#include "ir/fold.h"
#include "ir/rewrite.h"
#include "lower/nests.h"

// A longer window may be planned as a running one, which makes no partial results.
enum { LONGEST_WINDOW = 23 };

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

static bool begins_with(Dims dims, DimSet first) {
    dims.count = __builtin_popcountll(first);
    return dims_set(dims) == first;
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

// Whether an output has the dims of `domain`, and needs no fold on `range` or `barred_domain`.
static bool has_output_on(const Rider *r, DimSet range, DimSet domain, DimSet barred_domain) {
    EACH (output, r->splitter->kernel->outputs)
        if (!output->tensor->is_temporary && !output->tensor->partials &&
            dims_set(output->tensor->dims) == domain &&
            !has_fold_on(r->graph, NODES(output->value), range, barred_domain))
            return true;
    return false;
}

static bool rides_on_rows(const Rider *r, Node *fold) {
    DimSet range = fold->fold->binds;
    if (!begins_with(layout_of(r->splitter->kernel, range | fold->dims), range) ||
        has_fold_on(r->graph, ir_args(fold), range, 0))
        return false;
    EACH (row, r->folds)
        if ((*row)->dims == range && (*row)->fold->binds == fold->dims &&
            !holds(r->graph, *row, fold))
            return true;
    return has_output_on(r, range, range | fold->dims, 0);
}

static bool rides_on_map(const Rider *r, Node *fold) {
    Graph *g = r->graph;
    const Kernel *kernel = r->splitter->kernel;
    DimSet range = fold->fold->binds, domain = range | fold->dims;
    DimSet moved = kernel->kind == KERNEL_REDUCE ? 0 : dims_set(kernel->over);
    EACH (window, kernel->windows) {
        if (!ir_is(ix_at_most(g, window->count, LONGEST_WINDOW), true)) return false;
        moved |= dim_bit(window->out);
    }
    // The loops over items are outermost, and nothing is shared between them.
    EACH (output, kernel->outputs)
        if (dims_set(output->tensor->dims) == domain &&
            !begins_with(output->tensor->dims, fold->dims))
            return false;
    if (fold->dims & moved || !begins_with(layout_of(kernel, domain), fold->dims) ||
        has_fold_on(g, ir_args(fold), range, domain))
        return false;
    return has_output_on(r, range, domain, domain) || needs_sweep(g, ir_args(fold), range);
}

static bool has_columns(const Rider *r, const Node *fold) {
    return fold->dims && r->splitter->kernel->kind == KERNEL_REDUCE;
}

static bool can_ride(const Rider *r, Node *fold) {
    return is_made_of_monoids(fold) &&
           __builtin_popcountll(fold->dims | fold->fold->binds) <= MAX_RANK &&
           (has_columns(r, fold) ? rides_on_rows : rides_on_map)(r, fold);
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

    Dims layout = layout_of(s->kernel, whole->dims | whole->fold->binds), items = {0}, dims = {0};
    const Dim *part = part_dim(r, whole);
    if (has_columns(r, whole)) PUSH(g->arena, dims, part);
    EACH (dim, layout)
        if (whole->dims & dim_bit(*dim)) PUSH(g->arena, dims, *dim);
    if (!has_columns(r, whole)) {
        items = dims;
        PUSH(g->arena, dims, part);
    }
    Node *total = ir_variable(g, element->type, ir_label(whole), ~(DimSet)0);
    Output parts = temporary_new(s, dims, total);
    const Partials *partials =
        NEW(g->arena, (Partials){monoid.op, monoid.identity, items, part, parts.tensor, total});
    const Tensor *folded = NEW(g->arena, (Tensor){ir_label(whole), TENSOR_FOLDED, element->type,
                                                  layout, .partials = partials});
    PUSH(g->arena, s->kernel->outputs, (Output){folded, element, ir_bool(g, true)});

    Fold over_parts = *fold->fold;
    over_parts.range = (Dims){.at = dims.at + items.count, .count = 1};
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
    if (!is_ranged_fold(node) || is_scan(node) || holds_scan_or_sort(g, node) ||
        !can_ride(r, node) || !part_dim(r, node))
        return NULL;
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
