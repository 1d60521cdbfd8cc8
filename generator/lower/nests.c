#include "lower/nests.h"

#include "ir/fold.h"
#include "ir/window.h"
#include "lower/lower.h"
#include "lower/specialise.h"

// The dims that outputs share if they are of one nest, in a kernel that has no ranged folds.
static DimSet shared_dims(const Kernel *kernel, const Output *output) {
    DimSet dims = dims_set(output->tensor->dims);
    return kernel->kind == KERNEL_REDUCE ? dims & ~dims_set(kernel->over) : dims;
}

bool kernel_is_simple(const Kernel *kernel) {
    DimSet first = shared_dims(kernel, kernel->outputs.at), moving = 0;
    if (kernel->kind != KERNEL_REDUCE) moving = dims_set(kernel->over);
    EACH (window, kernel->windows)
        if (window->out) moving |= dim_bit(window->out) | window->start->dims | window->count->dims;
    bool is_simple = !kernel->has_scratch && !(moving & ~first);
    EACH (output, kernel->outputs)
        is_simple &= !output->tensor->old && shared_dims(kernel, output) == first;
    return is_simple;
}

void nest_list_arguments(Kernel *nest) {
    Graph *g = nest->graph;
    Nodes roots = kernel_roots(nest);
    EACH (window, nest->windows) nodes_append(g, &roots, NODES(window->start, window->count));
    Nodes all = ir_reach_stages(g, roots);
    __typeof__(nest->arguments) used = {0};
    EACH (argument, nest->arguments)
        if (argument->param) PUSH(g->arena, used, *argument);
    EACH (node, all) {
        bool is_new = (*node)->op == OP_LOAD && (*node)->tensor->kind == TENSOR_IN;
        EACH (known, used) is_new = is_new && known->tensor != (*node)->tensor;
        if (is_new) PUSH(g->arena, used, (Argument){.tensor = (*node)->tensor});
    }
    EACH (output, nest->outputs)
        if (output->tensor->kind == TENSOR_OUT)
            PUSH(g->arena, used, (Argument){.tensor = output->tensor});
    nest->arguments = used;
}

// Only a stencil stores stages, and only along dims that it has.
static bool must_inline_stages(const Kernel *nest, DimSet domain) {
    Nodes values = stage_values(nest->graph, kernel_roots(nest));
    return values.count && (nest->kind == KERNEL_REDUCE || nodes_dims(values) & ~domain);
}

static bool has_moving_loads(const Kernel *nest) {
    Nodes all = ir_reach(nest->graph, kernel_roots(nest));
    EACH (node, all)
        if ((*node)->op == OP_TAP || ((*node)->op == OP_BOUND && (*node)->args[0]->op != OP_INDEX &&
                                      (*node)->dims & dims_set(nest->over)))
            return true;
    return false;
}

// The dims along which inputs are read at a window's positions.
static DimSet moved_loads_dims(const Kernel *nest) {
    Nodes all = ir_reach(nest->graph, kernel_roots(nest));
    DimSet dims = 0;
    EACH (load, all)
        for (int axis = 0; (*load)->op == OP_LOAD && axis < (*load)->count; axis++) {
            const Node *position = (*load)->args[axis];
            if (position->op == OP_BOUND) position = position->args[0];
            EACH (window, nest->windows)
                if (position->exact && window->dim == (*load)->tensor->dims.at[axis])
                    dims |= position->dims;
        }
    return dims;
}

// Takes from a stencil or pool the windows and dims that its outputs do not need.
static void drop_what_is_unused(Kernel *nest, DimSet domain) {
    Dims over = {0};
    EACH (dim, nest->over)
        if (domain & dim_bit(*dim)) PUSH(nest->graph->arena, over, *dim);
    nest->over = over;
    if (holds_windowed_fold(nest->graph, kernel_roots(nest))) return;
    // A network's loads move as its window's did: as taps do, unless that has an arrow.
    __typeof__(nest->windows) windows = nest->windows;
    DimSet moved = moved_loads_dims(nest);
    nest->windows.count = nest->windows.room = 0;
    EACH (window, windows) {
        if (!window->stride || !(moved & dim_bit(window->out))) continue;
        if (nest->kind != KERNEL_STENCIL || window->out != window->dim)
            PUSH(nest->graph->arena, nest->windows, *window);
        else if (dims_find(nest->over, window->dim) < 0)
            PUSH(nest->graph->arena, nest->over, window->dim);
    }
    if (!nest->windows.count && !has_moving_loads(nest)) windows_over(nest, (Dims){0});
}

Kernel *nest_complete(Splitter *s, Kernel *nest, Outputs outputs) {
    Graph *g = s->graph;
    DimSet domain = nest->kind == KERNEL_REDUCE ? dims_set(nest->over) : 0;
    EACH (output, outputs) domain |= dims_set(output->tensor->dims);
    nest->outputs = outputs;
    if (nest->kind != KERNEL_REDUCE) drop_what_is_unused(nest, domain);
    if (must_inline_stages(nest, domain)) {
        Kernel *inlined = inline_stages(nest, &(Storage){.most_inlined = MAX_INLINED});
        if (!inlined) s->result.fault = "has tapped lets that are too many operations written out";
        if (inlined) nest = inlined;
    }
    if (nest->kind == KERNEL_REDUCE)
        nest = kernel_with_roots(nest, loops_drop_bounds(g, kernel_roots(nest), domain));
    nest_list_arguments(nest);
    return nest;
}

// Without scratch, each nest computes all that its outputs need. An output may replace an input
// only if it has that input's dims, so the nests that may read it have more, and go first.
static void split_by_shape(Splitter *s) {
    const Kernel *kernel = s->kernel;
    bool *is_done = NEW_ARRAY(s->graph->arena, bool, kernel->outputs.count);
    for (int rank = MAX_RANK; rank >= 0; rank--)
        EACH (first, kernel->outputs) {
            DimSet dims = shared_dims(kernel, first);
            if (is_done[first - kernel->outputs.at] || __builtin_popcountll(dims) != rank) continue;
            Kernel *nest = kernel_with_roots(kernel, (Nodes){0});
            bool is_per_row = false, is_per_element = false;
            EACH (output, kernel->outputs) {
                if (shared_dims(kernel, output) != dims) continue;
                is_done[output - kernel->outputs.at] = true;
                *(output_is_per_element(kernel, output) ? &is_per_element : &is_per_row) = true;
                PUSH(s->graph->arena, nest->outputs, *output);
            }
            if (kernel->kind == KERNEL_REDUCE && is_per_row != is_per_element &&
                !holds_windowed_fold(s->graph, kernel_roots(nest)))
                windows_over(nest, (Dims){0});
            PUSH(s->graph->arena, s->result.nests, nest_complete(s, nest, nest->outputs));
        }
}

// In a reduce, a fold without a range has that of `over`.
static Node *give_range(Rewriter *rewriter, Node *node) {
    Kernel *kernel = rewriter->context;
    if (node->op != OP_FOLD || node->fold->range.count || kernel->kind != KERNEL_REDUCE)
        return NULL;
    Fold fold = *node->fold;
    fold.range = kernel->over;
    return fold_as(rewriter->graph, rewrite_args(rewriter, node), fold_find(kernel, fold));
}

static Node *count_range(Rewriter *rewriter, Node *node) {
    Graph *g = rewriter->graph;
    if (!is_ranged_fold(node) || node->count || is_scan(node)) return NULL;
    Node *count = ix(g, 1);
    EACH (dim, node->fold->range) count = ir_binary(g, OP_MUL, count, (*dim)->size);
    return count;
}

static void apply(Splitter *s, Rule *rule) {
    Nodes roots = ir_rewrite(s->graph, kernel_roots(s->kernel), rule, s->kernel);
    s->kernel = kernel_with_roots(s->kernel, roots);
}

static void split_with_scratch(Splitter *s, unsigned fusions) {
    apply(s, give_range);
    apply(s, count_range);
    if (s->kernel->kind == KERNEL_REDUCE) windows_over(s->kernel, (Dims){0});
    expand_orders(s, fusions & FUSE_SHORT_SORTS);
    expand_scans(s);
    settle_moved_folds(s);
    store_bands(s, fusions & FUSE_BISECTIONS);
    if (s->result.fault) return;
    store_unsafe_outputs(s);
    if (fusions & FUSE_PARTIALS) fold_into_partials(s);
    apply(s, count_range);
    store_windowed_folds(s);
    if (!s->result.fault) partition_nests(s, fusions);
}

Nests nests_of(const Kernel *kernel, unsigned fusions, int named_before) {
    // An expression has one value in all nests only if its products are fused before they part.
    Splitter s = {fuse_products(link_stages(kernel)), kernel->graph, .named = named_before};
    s.result.when = ir_bool(s.graph, true);
    s.kernel->is_fused = true;
    s.kernel->dims.room = s.kernel->dims.count;
    if (kernel->has_scratch)
        split_with_scratch(&s, fusions);
    else
        split_by_shape(&s);
    merge_shapes(&s);
    EACH (nest, s.result.nests) {
        (*nest)->pass = "split nests";
        (*nest)->before = kernel;
        s.result.fusions |= nest_fusions(*nest);
    }
    return s.result;
}

static const Partials *partials_of(const Kernel *nest) {
    EACH (output, nest->outputs)
        if (output->tensor->partials) return output->tensor->partials;
    return NULL;
}

const Dim *nest_part_dim(const Kernel *nest) {
    return partials_of(nest) ? partials_of(nest)->part : NULL;
}

Loops nest_items(const Kernel *nest) {
    Dims dims = partials_of(nest) ? partials_of(nest)->items : (Dims){0};
    Loops items = {0};
    EACH (dim, dims) PUSH(nest->graph->arena, items, (Loop){*dim, (*dim)->size});
    return items;
}

Loops nest_without_items(const Kernel *nest, Loops loops) {
    DimSet items = loops_dims(nest_items(nest));
    Loops rest = {0};
    EACH (loop, loops)
        if (!(items & dim_bit(loop->dim))) PUSH(nest->graph->arena, rest, *loop);
    return rest;
}

Node *nest_item_count(const Kernel *nest) {
    return loops_count(nest->graph, nest_items(nest));
}

Node *nest_item_size(const Kernel *nest) {
    return loops_count(nest->graph, nest_without_items(nest, loops_kept(nest)));
}

bool nest_joins_parts(const Kernel *nest) {
    return nest->kind == KERNEL_REDUCE && nest->over.count && nest->over.at[0]->kind == DIM_HIDDEN;
}

bool fold_needs_scan(const Fold *fold) {
    return fold->scan || (fold->recipe && fold->recipe->keeps_order && fold->recipe->join.count);
}

bool nest_scans(const Kernel *nest) {
    Nodes all = ir_reach(nest->graph, kernel_roots(nest));
    EACH (node, all)
        if ((*node)->op == OP_FOLD && fold_needs_scan((*node)->fold)) return true;
    return false;
}

bool nest_ranks(const Kernel *nest) {
    return nest->outputs.at->value->op == OP_RANK;
}

static unsigned fusions_of_scans(const Kernel *nest) {
    Graph *g = nest->graph;
    Nodes all = ir_reach(g, kernel_roots(nest)), per_element = {0};
    EACH (node, all) {
        if (is_group_fold(nest, *node)) return FUSE_SCANNED_GROUPS;
        if ((*node)->op == OP_FOLD) nodes_append(g, &per_element, ir_args(*node));
    }
    if (nest->windows.count > 1) return FUSE_BOXES;
    EACH (output, nest->outputs)
        if (output_is_per_element(nest, output))
            nodes_append(g, &per_element, NODES(output->value, output->written));
    all = ir_reach(g, per_element);
    EACH (node, all)
        if ((*node)->op == OP_FOLD && !is_scan(*node)) return FUSE_HELD_ROWS;
    return 0;
}

unsigned nest_fusions(const Kernel *nest) {
    if (nest_scans(nest)) return fusions_of_scans(nest);
    unsigned fusions = nest_part_dim(nest) ? FUSE_PARTIALS : 0;
    Nodes all = ir_reach(nest->graph, kernel_roots(nest));
    EACH (node, all)
        if (is_group_fold(nest, *node)) fusions |= FUSE_GROUPS;
    return fusions;
}

Kernel *nest_with_parts(const Kernel *nest, const Dim *part, Node *size) {
    const Kernel *sized = specialise_dim(nest, part, size);
    Kernel *copy = kernel_with_roots(sized, kernel_roots(sized));
    nest_list_arguments(copy);
    return copy;
}
