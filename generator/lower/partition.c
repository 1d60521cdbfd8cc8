// Gives each ranged fold and each output a nest. A fold belongs in a nest over the same dims, and
// joins the first such nest that it can without making a cycle. An output joins a nest of its
// shape, or has a map of its own. Then the nests are put in order, and whatever one of them needs
// of an earlier one's folds is cut out, and stored by that one.
//
// Scans that go the same way share a nest, and so do the folds and outputs that read them. Each
// band of ranks has a nest to itself.
#include "ir/fold.h"
#include "ir/window.h"
#include "lower/nests.h"

enum {
    MAX_NESTS = 64,
    STORED_COST = 12, // in additions: from here on, a value per element is stored, not repeated
};
typedef uint64_t NestSet;

typedef struct {
    DimSet kept;
    Dims range;      // empty for a map
    bool is_ordered; // one of its folds needs the range in this order
    const Dim *part; // of its partial results; may be null
    NestSet after;   // that it reads from, or that read what it may overwrite
    Nodes roots;     // that it computes
    Outputs outputs;
    int rank; // its place in the order

    const Node *band; // one of its ranks, if that is all that it finds
    // The dims that it scans forward, and backward. If its range has another, that is of groups.
    DimSet scanned[2];
    bool has_totals; // folds of a whole row
} Nest;

// The nests that a value is made from.
typedef struct {
    NestSet folds;  // their results, which that nest itself can use
    NestSet groups; // those of them that are of groups
    NestSet stored; // their temporaries
    NestSet totals; // of the first, those that a whole row must have been seen for
} Sources;

typedef struct {
    Splitter *splitter;
    Kernel *kernel;
    Graph *graph;
    unsigned fusions;
    Nest nests[MAX_NESTS];
    int count;
    NodeMap sources; // of each node
    NodeMap homes;   // of each fold, by its key: its Sources
    NestSet *placed; // for each output of the kernel
    NodeMap cuts;    // the read that replaces each value that is cut
} Partition;

static NestSet nest_bit(const Partition *p, const Nest *nest) {
    return (NestSet)1 << (nest - p->nests);
}

static DimSet domain_of(const Nest *nest) {
    return nest->kept | dims_set(nest->range);
}

static DimSet scanned_dims(const Nest *nest) {
    return nest->scanned[0] | nest->scanned[1];
}

// Of a nest of scans: the dims of what it can store at each step.
static DimSet step_dims(const Nest *nest) {
    return nest->kept | scanned_dims(nest);
}

static bool is_plain(const Nest *nest) {
    return !nest->band && !scanned_dims(nest);
}

static NestSet with_ancestors(const Partition *p, NestSet nests) {
    for (NestSet before = 0; before != nests;) {
        before = nests;
        for (int i = 0; i < p->count; i++)
            if (nests >> i & 1) nests |= p->nests[i].after;
    }
    return nests;
}

static bool can_join(const Partition *p, const Nest *nest, Sources sources) {
    NestSet own = nest_bit(p, nest);
    return !(with_ancestors(p, (sources.folds & ~own) | sources.stored) & own);
}

// With a null `nest`, it makes one like `wanted`.
static Nest *join(Partition *p, Nest *nest, Nest wanted, Sources sources, Nodes roots) {
    if (!nest && p->count == MAX_NESTS) {
        p->splitter->result.fault = "needs more than 64 loop nests";
        return p->nests;
    }
    if (!nest) *(nest = &p->nests[p->count++]) = wanted;
    nest->after |= (sources.folds | sources.stored) & ~nest_bit(p, nest);
    nodes_append(p->graph, &nest->roots, roots);
    return nest;
}

static Nest *find_like(Partition *p, Nest wanted, Sources sources) {
    for (Nest *nest = p->nests; nest < p->nests + p->count; nest++) {
        if (!is_plain(nest) || nest->kept != wanted.kept ||
            dims_set(nest->range) != dims_set(wanted.range) || !can_join(p, nest, sources) ||
            sources.groups & nest_bit(p, nest) ||
            (wanted.part && nest->part && wanted.part != nest->part) ||
            (wanted.is_ordered && nest->is_ordered && !dims_equal(nest->range, wanted.range)))
            continue;
        if (wanted.is_ordered) nest->range = wanted.range, nest->is_ordered = true;
        return nest;
    }
    return NULL;
}

// The nest whose rows the fold's groups make up, or null.
static Nest *find_rows_of(Partition *p, const Node *fold, Sources sources) {
    Dims range = fold->fold->range;
    if (!(p->fusions & FUSE_GROUPS) || range.count > 1 || !ir_is_const(LAST(range)->size) ||
        !fold_is_monoid(fold->fold->kind) || fold->fold->has_condition || fold->type == TYPE_BOOL)
        return NULL;
    for (Nest *nest = p->nests; nest < p->nests + p->count; nest++)
        if (is_plain(nest) && nest->range.count == 2 && LAST(nest->range) == LAST(range) &&
            !nest->part && domain_of(nest) == (fold->dims | fold->fold->binds) &&
            can_join(p, nest, sources))
            return nest;
    return NULL;
}

// Whether the nest can use, at each step of its scans, a value with these sources.
static bool has_in_time(const Partition *p, const Nest *nest, Sources sources) {
    return !(sources.totals & nest_bit(p, nest)) || p->fusions & FUSE_HELD_ROWS;
}

// Makes one of its kept dims part of its range, as the first or the last.
static void extend_range(Partition *p, Nest *nest, const Dim *dim, bool is_first) {
    Dims range = {0};
    PUSH(p->graph->arena, range, is_first ? dim : LAST(nest->range));
    PUSH(p->graph->arena, range, is_first ? LAST(nest->range) : dim);
    nest->range = range;
    nest->kept &= ~dim_bit(dim);
}

// Whether a fold along one dim can join the scans of a nest of the same domain, or bring it its
// first. If so, the nest is made to suit it.
static bool admit_to_scans(Partition *p, Nest *nest, const Node *node, Sources sources) {
    const Fold *fold = node->fold;
    const Dim *dim = LAST(fold->range);
    bool reads = sources.folds & nest_bit(p, nest), is_simple = nest->range.count == 1;
    bool is_along = is_simple && LAST(nest->range) == dim;
    if (!scanned_dims(nest)) return fold->scan && reads && is_along;
    if (nest->scanned[scan_is_backward(fold->scan)] & dim_bit(dim) && fold_needs_scan(fold))
        return fold->scan || is_simple;
    if (is_along)
        return !fold_needs_scan(fold) && reads &&
               (nest->scanned[0] || !fold->recipe || fold->recipe->join.count);
    if (!reads || !is_simple || nest->has_totals || nest->outputs.count) return false;
    Dims layout = layout_of(p->kernel, domain_of(nest));
    bool fuses = fold->scan ? p->fusions & FUSE_BOXES && LAST(layout) == LAST(nest->range)
                            : p->fusions & FUSE_SCANNED_GROUPS && fold_is_monoid(fold->kind);
    if (fuses) extend_range(p, nest, dim, fold->scan);
    return fuses;
}

static Nest *find_scans(Partition *p, const Node *node, Sources sources) {
    const Fold *fold = node->fold;
    for (Nest *nest = p->nests; nest < p->nests + p->count && fold->range.count == 1; nest++) {
        if (nest->band || nest->part || domain_of(nest) != (node->dims | fold->binds) ||
            !can_join(p, nest, sources) || sources.groups & nest_bit(p, nest) ||
            !has_in_time(p, nest, sources))
            continue;
        bool is_of_groups =
            scanned_dims(nest) && (domain_of(nest) & ~step_dims(nest)) == fold->binds;
        if (is_of_groups ? !fold->scan && fold_is_monoid(fold->kind)
                         : admit_to_scans(p, nest, node, sources))
            return nest;
    }
    return NULL;
}

// Returns no sources if the fold is for a nest without scans.
static Sources place_with_scans(Partition *p, Node *node, Sources sources) {
    const Fold *fold = node->fold;
    Nest *nest = find_scans(p, node, sources);
    if (!nest && !fold_needs_scan(fold)) return (Sources){0};
    nest = join(p, nest, (Nest){node->dims & ~fold->binds, .range = fold->range}, sources,
                ir_args(node));
    if (fold_needs_scan(fold)) nest->scanned[scan_is_backward(fold->scan)] |= fold->binds;
    NestSet own = nest_bit(p, nest);
    if (!(scanned_dims(nest) & fold->binds)) return (Sources){own, .groups = own};
    nest->has_totals |= !fold->scan;
    return (Sources){own, .totals = fold->scan ? 0 : own};
}

static Sources place_plainly(Partition *p, Node *fold, Sources sources) {
    bool is_ordered = fold_is_ordered(fold->fold);
    Nest wanted = {fold->dims,
                   is_ordered ? fold->fold->range : layout_of(p->kernel, fold->fold->binds),
                   .is_ordered = is_ordered};
    Nest *rows = find_rows_of(p, fold, sources);
    Nest *nest =
        join(p, rows ? rows : find_like(p, wanted, sources), wanted, sources, ir_args(fold));
    nest->has_totals = true;
    return (Sources){nest_bit(p, nest), .groups = rows ? nest_bit(p, nest) : 0,
                     .totals = nest_bit(p, nest)};
}

static Sources place_fold(Partition *p, Node *fold, Sources sources) {
    Node *key = fold_key(p->graph, fold);
    const Sources *known = map_get(&p->homes, key);
    if (known) return *known;
    Sources home = place_with_scans(p, fold, sources);
    if (!home.folds) home = place_plainly(p, fold, sources);
    map_put(&p->homes, key, NEW(p->graph->arena, home));
    return home;
}

static NestSet place_producer(Partition *p, const Tensor *temporary);

static void add_sources(Sources *all, Sources more) {
    *all = (Sources){all->folds | more.folds, all->groups | more.groups, all->stored | more.stored,
                     all->totals | more.totals};
}

// This places the folds and the temporaries under the node.
static Sources sources_of(Partition *p, Node *node) {
    const Sources *known = map_get(&p->sources, node);
    if (known) return *known;
    Sources sources = node->op == OP_TAP ? sources_of(p, node->stage) : (Sources){0};
    for (int i = 0; i < node->count; i++) add_sources(&sources, sources_of(p, node->args[i]));
    if (node->op == OP_LOAD && node->tensor->is_temporary)
        sources.stored |= place_producer(p, node->tensor);
    if (is_ranged_fold(node) && !is_sort(node)) sources = place_fold(p, node, sources);
    map_put(&p->sources, node, NEW(p->graph->arena, sources));
    return sources;
}

static void add_own_nodes(Graph *g, NodeMap *seen, Nodes *own, Node *node) {
    if ((is_ranged_fold(node) && !is_sort(node)) || map_get(seen, node)) return;
    map_put(seen, node, node);
    PUSH(g->arena, *own, node);
    if (node->op == OP_TAP) add_own_nodes(g, seen, own, node->stage);
    for (int i = 0; i < node->count; i++) add_own_nodes(g, seen, own, node->args[i]);
}

// What the roots compute, but for what ranged folds do for them.
static Nodes own_nodes(Graph *g, Nodes roots) {
    NodeMap seen = {.arena = g->arena};
    Nodes own = {0};
    EACH (root, roots) add_own_nodes(g, &seen, &own, *root);
    return own;
}

bool needs_sweep(Graph *g, Nodes roots, DimSet along) {
    Nodes own = own_nodes(g, roots);
    EACH (node, own) {
        bool is_moved = (*node)->op == OP_BOUND && (*node)->args[0]->exact;
        if ((*node)->op == OP_FOLD ||
            (((*node)->op == OP_TAP || is_moved) && (*node)->dims & along))
            return true;
    }
    return false;
}

// An output that may be an input's buffer is written once all other nests have read that input.
static void add_readers(const Partition *p, const Tensor *output, Sources *sources) {
    for (const Nest *nest = p->nests; nest < p->nests + p->count; nest++) {
        Nodes own = own_nodes(p->graph, nest->roots);
        EACH (load, own)
            if ((*load)->op == OP_LOAD && tensor_may_replace(output, (*load)->tensor))
                *(load_is_here(*load) ? &sources->folds : &sources->stored) |= nest_bit(p, nest);
    }
}

// How well outputs of these dims suit a nest; 0 if they do not.
static int suitability(const Partition *p, const Nest *nest, DimSet dims, Sources used,
                       Nodes roots) {
    bool uses_folds = used.folds & nest_bit(p, nest), uses_groups = used.groups & nest_bit(p, nest);
    if (nest->band) return 0;
    if (scanned_dims(nest)) {
        bool fits = dims == step_dims(nest) ? has_in_time(p, nest, used)
                                            : dims == nest->kept && nest->range.count == 1;
        return fits && uses_folds && !needs_sweep(p->graph, roots, dims_set(nest->range)) ? 3 : 0;
    }
    if (!nest->range.count) return dims == nest->kept ? 2 : 0;
    // A short range is written out, and its nest is then swept anyway.
    DimSet range = range_is_short(p->graph, nest->range) ? 0 : dims_set(nest->range);
    if (needs_sweep(p->graph, roots, range)) return 0;
    if (dims == domain_of(nest)) return 1 + 2 * uses_folds + 4 * (nest->part != NULL);
    bool is_per_group = uses_groups && dims == (domain_of(nest) & ~dim_bit(LAST(nest->range)));
    return is_per_group || (uses_folds && dims == nest->kept) ? 3 : 0;
}

// All have the same dims.
static NestSet place_outputs(Partition *p, Outputs outputs) {
    Graph *g = p->graph;
    const Tensor *first = outputs.at->tensor;
    DimSet dims = dims_set(first->dims);
    Nodes roots = {0};
    Sources used = {0};
    EACH (output, outputs) nodes_append(g, &roots, NODES(output->value, output->written));
    EACH (root, roots) add_sources(&used, sources_of(p, *root));
    Sources sources = used;
    EACH (output, outputs) add_readers(p, output->tensor, &sources);

    Nest wanted = {.kept = dims}, *best = NULL;
    if (first->partials) {
        Dims results = first->partials->tensor->dims;
        int columns = first->partials->items.count + 1;
        wanted.range = (Dims){.at = results.at + columns, .count = results.count - columns};
        wanted.part = first->partials->part;
        wanted.kept &= ~dims_set(wanted.range);
        best = find_like(p, wanted, sources);
    }
    if (outputs.at->value->op == OP_RANK) {
        wanted.band = outputs.at->value;
        wanted.range = wanted.band->args[0]->fold->range;
        for (Nest *nest = p->nests; nest < p->nests + p->count; nest++)
            if (nest->band && nest->band->args[0] == wanted.band->args[0] &&
                nest->band->args[1] == wanted.band->args[1])
                best = nest;
    }
    for (int i = 0, most = 0; i < p->count && !first->partials && !wanted.band; i++) {
        int score = suitability(p, &p->nests[i], dims, used, roots);
        if (score > most && can_join(p, &p->nests[i], sources)) best = &p->nests[i], most = score;
    }
    best = join(p, best, wanted, sources, roots);
    if (wanted.part) best->part = wanted.part;
    EACH (output, outputs) PUSH(g->arena, best->outputs, *output);
    return nest_bit(p, best);
}

static NestSet place_producer(Partition *p, const Tensor *temporary) {
    int i = 0;
    for (const Output *output = p->kernel->outputs.at;; output++, i++) {
        const Tensor *tensor = output->tensor;
        if ((tensor->partials ? tensor->partials->tensor : tensor)->old == temporary) break;
    }
    if (!p->placed[i])
        p->placed[i] = place_outputs(p, (Outputs){.at = &p->kernel->outputs.at[i], .count = 1});
    return p->placed[i];
}

static bool is_declared(const Output *output) {
    return !output->tensor->is_temporary && !output->tensor->partials;
}

// Whatever reads an input outside a fold has its dims, so the outputs of more dims go first.
static void place_all(Partition *p) {
    Outputs all = p->kernel->outputs;
    EACH (output, all)
        if (is_declared(output)) sources_of(p, output->value), sources_of(p, output->written);
    for (int rank = MAX_RANK; rank >= 0; rank--)
        EACH (first, all) {
            if (first->tensor->dims.count != rank) continue;
            Outputs alike = {0};
            EACH (output, all) {
                if (!is_declared(output) || p->placed[output - all.at] ||
                    dims_set(output->tensor->dims) != dims_set(first->tensor->dims))
                    continue;
                PUSH(p->graph->arena, alike, *output);
                p->placed[output - all.at] = ~(NestSet)0;
            }
            if (alike.count) place_outputs(p, alike);
        }
}

typedef struct {
    Partition *partition;
    Nest *nest;
    Kernel *kernel;
} Cutter;

static Nest *last_of(Partition *p, NestSet nests) {
    Nest *last = NULL;
    for (Nest *nest = p->nests; nest < p->nests + p->count; nest++)
        if (nests & nest_bit(p, nest) && (!last || nest->rank > last->rank)) last = nest;
    return last;
}

static bool should_store(const Cutter *c, Node *node, Sources sources, const Nest *home) {
    Graph *g = c->partition->graph;
    const Nest *stored = last_of(c->partition, sources.stored);
    if (node->op == OP_BOUND || (stored && stored->rank >= home->rank) ||
        needs_sweep(g, NODES(node), ~(DimSet)0))
        return false;
    if (node->dims == home->kept) return true;
    if (scanned_dims(home))
        return node->dims == step_dims(home) && has_in_time(c->partition, home, sources);
    // A value per element is worth storing if the reader would compute it many times over.
    int cost = 0;
    Nodes own = own_nodes(g, NODES(node));
    EACH (part, own)
        if ((*part)->dims & dims_set(home->range)) cost += op_info((*part)->op)->cost;
    return node->dims == domain_of(home) && node->dims != domain_of(c->nest) && cost >= STORED_COST;
}

// The fold as one of its own nest, whose windows are that nest's range.
static Node *over_windows(const Cutter *c, Rewriter *rewriter, Node *node) {
    Fold fold = *node->fold;
    fold.windows = 0;
    EACH (dim, fold.range) fold.windows |= 1U << dims_find(c->nest->range, *dim);
    fold.range = (Dims){0};
    return fold_as(rewriter->graph, rewrite_args(rewriter, node), fold_find(c->kernel, fold));
}

static Node *cut(Rewriter *rewriter, Node *node) {
    const Cutter *c = rewriter->context;
    Partition *p = c->partition;
    Graph *g = p->graph;
    Sources sources = sources_of(p, node);
    if (is_sort(node)) return is_ranged_fold(node) ? over_windows(c, rewriter, node) : NULL;
    if (!sources.folds && node->op != OP_RANK) return node;
    Nest *home = last_of(p, sources.folds);
    if (!home || node->op == OP_RANK) return NULL;
    if (home == c->nest) return is_ranged_fold(node) ? over_windows(c, rewriter, node) : NULL;
    // A row's groups are never stored, and nor are the states that a scan's groups fold.
    if (is_ranged_fold(node) &&
        (scanned_dims(home) ? node->dims & ~step_dims(home) : sources.groups)) {
        p->splitter->result.fault = "needs the folds of groups in a later nest";
        return node;
    }
    bool has_rows_groups = sources.groups & nest_bit(p, home) && !scanned_dims(home);
    if (has_rows_groups || !should_store(c, node, sources, home)) return NULL;
    if (!map_get(&p->cuts, node)) {
        Output temporary = temporary_new(p->splitter, layout_of(p->kernel, node->dims), node);
        PUSH(g->arena, home->outputs, temporary);
        map_put(&p->cuts, node, temporary_read(g, temporary, node->type, NULL));
    }
    return map_get(&p->cuts, node);
}

// Planners take the order of the loops from the first output.
static int precedence(const Output *output) {
    return output->tensor->partials ? 2 : output->tensor->is_temporary;
}

static Kernel *build(Partition *p, Nest *nest) {
    Cutter c = {p, nest, kernel_with_roots(p->kernel, (Nodes){0})};
    if (nest->range.count) windows_over(c.kernel, nest->range);
    Rewriter rewriter = rewriter_new(p->graph, cut, &c);
    Outputs outputs = {0};
    for (int turn = 0; turn <= 2; turn++)
        EACH (output, nest->outputs)
            if (precedence(output) == turn)
                PUSH(p->graph->arena, outputs,
                     (Output){output->tensor, rewrite(&rewriter, output->value),
                              rewrite(&rewriter, output->written)});
    return outputs.count ? nest_complete(p->splitter, c.kernel, outputs) : NULL;
}

// A nest has more ancestors than any of those has. Of equals, the first that was made goes first.
static void put_in_order(Partition *p, Nest **order) {
    int next = 0;
    for (int ancestors = 0; ancestors < p->count; ancestors++)
        for (Nest *nest = p->nests; nest < p->nests + p->count; nest++)
            if (__builtin_popcountll(with_ancestors(p, nest->after)) == ancestors)
                order[nest->rank = next++] = nest;
}

// One planner sets the number of parts, so all that share it must be of one nest.
static bool parts_have_one_nest(Kernels nests) {
    EACH (nest, nests)
        for (Kernel **other = nests.at; other < nest; other++)
            if (nest_part_dim(*nest) && nest_part_dim(*nest) == nest_part_dim(*other)) return false;
    return true;
}

void partition_nests(Splitter *s, unsigned fusions) {
    Arena *arena = s->graph->arena;
    Partition *p = NEW(arena, (Partition){s, s->kernel, s->graph, fusions, .sources.arena = arena,
                                          .homes.arena = arena, .cuts.arena = arena});
    p->placed = NEW_ARRAY(arena, NestSet, s->kernel->outputs.count);
    place_all(p);
    if (s->result.fault) return;
    Nest *order[MAX_NESTS] = {0};
    Kernel *built[MAX_NESTS] = {0};
    put_in_order(p, order);
    for (int i = p->count - 1; i >= 0 && !s->result.fault; i--) built[i] = build(p, order[i]);
    for (int i = 0; i < p->count; i++)
        if (built[i]) PUSH(arena, s->result.nests, built[i]);
    if (!parts_have_one_nest(s->result.nests)) s->result.fault = "folds into parts in two nests";
}
