// A kernel as loop nests that run in turn. Each nest is a kernel of the simple kind, which planners
// take: its folds all run over the same dims or windows, and its outputs share the other dims. What
// one nest passes to a later one lies in a temporary, in the workspace.
//
// nests.c lists the steps. On the way, a temporary is one more output of the whole kernel, and is
// read through its `old`.
#ifndef FOLDC_LOWER_NESTS_H
#define FOLDC_LOWER_NESTS_H

#include "lower/loops.h"

// What a target can do in one nest, beyond the simple kind.
typedef enum {
    // Fold elements across the nest's rows too, or those of each item of a map: see Partials.
    FUSE_PARTIALS = 1,
    // Fold each group of a row that runs along its last dim, once the row's own folds are done.
    FUSE_GROUPS = 2,
    // Fold the states of a scan along a short dim at each step, so that they are never stored.
    FUSE_SCANNED_GROUPS = 4,
    // Scan along the rows, and then down the columns.
    FUSE_BOXES = 8,
    // Scan elements that need folds of their whole row.
    FUSE_HELD_ROWS = 16,
    // Take a sort of unknown size to be short, and give it a network with room to spare.
    FUSE_SHORT_SORTS = 32,
    // Rank a window of narrow elements where it stands, by bisection. That takes many lanes.
    FUSE_BISECTIONS = 64,
} Fusions;

typedef struct {
    Kernels nests;
    Tensors temporaries;
    unsigned fusions;  // that the nests need
    Node *when;        // the calls that they are right for
    const char *fault; // the limit that the kernel passes; null for none
} Nests;

bool kernel_is_simple(const Kernel *kernel);
// The names of its temporaries follow the first so many.
Nests nests_of(const Kernel *kernel, unsigned fusions, int named_before);
// The nest, once a dim that numbers partial results has its size.
Kernel *nest_with_parts(const Kernel *nest, const Dim *part, Node *size);
// That dim, if the nest has partial results; else null.
const Dim *nest_part_dim(const Kernel *nest);
// The loops over the items that have partial results of their own, and the others of a list.
Loops nest_items(const Kernel *nest);
Loops nest_without_items(const Kernel *nest, Loops loops);
// How many such items there are, and how many elements each has.
Node *nest_item_count(const Kernel *nest);
Node *nest_item_size(const Kernel *nest);
// Whether it folds such partial results, which are so few that one variant will do.
bool nest_joins_parts(const Kernel *nest);
// Whether it has scans, or another fold whose join must keep its operands in order.
bool nest_scans(const Kernel *nest);
// Whether its outputs are a band of ranks, along their last dim: see bands.c.
bool nest_ranks(const Kernel *nest);
// The Fusions that it needs.
unsigned nest_fusions(const Kernel *nest);

// The rest is for the steps, which change one kernel in place.
typedef struct {
    Kernel *kernel;
    Graph *graph;
    Nests result;
    int named;     // temporaries so far, with those of earlier sequences
    Dims counters; // of the loops so far
} Splitter;

// orders.c and scans.c: leave the plainest forms of order statistics and scans.
void expand_orders(Splitter *s, bool pads);
void expand_scans(Splitter *s);
// bands.c: leaves no rank but as the value of a temporary.
void store_bands(Splitter *s, bool bisects);
// bisection.c: whether it is the best way for a sort of words; and what replaces an OP_RANK.
bool bisection_suits(const Kernel *kernel, const Node *sort);
Node *bisection_rank(Splitter *s, const Node *rank);
// moved_folds.c: leaves no ranged fold in a window or a stage, and writes out the shortest others.
void settle_moved_folds(Splitter *s);
// partials.c: folds, as parts, what another nest reads anyway.
void fold_into_partials(Splitter *s);
// temporaries.c: stores the windowed folds that a nest without those windows needs.
void store_windowed_folds(Splitter *s);
// And the outputs that could overwrite what their own nest has still to read.
void store_unsafe_outputs(Splitter *s);
// partition.c: gives each ranged fold and each output a nest.
void partition_nests(Splitter *s, unsigned fusions);
// shapes.c: runs maps over nearly equal shapes as one.
void merge_shapes(Splitter *s);

// Whether a fold over these dims has few enough elements to be written out.
bool range_is_short(Graph *g, Dims range);
// The dims in the order that the kernel's tensors have them.
Dims layout_of(const Kernel *kernel, DimSet dims);
// The output that holds a value in a new temporary, which it does not add to any kernel.
Output temporary_new(Splitter *s, Dims dims, Node *value);
// The value again, from the temporary's element at these positions; or the current one, if null.
Node *temporary_read(Graph *g, Output temporary, Type type, Node **positions);
// Whether a load, or a position under a boundary, is of the current element.
bool load_is_here(const Node *load);
// Whether the roots need a stencil's or a pool's loops, at least along these dims.
bool needs_sweep(Graph *g, Nodes roots, DimSet along);
// Whether a scan or a sort under the fold's operands varies on the dims that it binds.
bool holds_scan_or_sort(Graph *g, const Node *fold);
// Whether only a nest of scans can take the fold.
bool fold_needs_scan(const Fold *fold);
bool holds_windowed_fold(Graph *g, Nodes roots);
// A dim that no spec names, or null past the limit on dims.
Dim *splitter_new_dim(Splitter *s, const char *name, Node *size);
// A dim for a loop along another, as the nest around it may have that one. Past the limit on dims,
// it sets the fault.
const Dim *splitter_counter(Splitter *s, const Dim *dim, Node *size, DimSet taken);
// Rewrites the outputs that the kernel has; the rule may add more.
void splitter_rewrite(Splitter *s, Nodes (*rewrite)(void *context, Nodes roots), void *context);
// A nest of these outputs. With a range it is a reduce, and its folds are already its own.
Kernel *nest_complete(Splitter *s, Kernel *nest, Outputs outputs);
void nest_list_arguments(Kernel *nest);

#endif
