// Temporaries, and the values that are put in them before the kernel is partitioned.
#include "ir/fold.h"
#include "ir/rewrite.h"
#include "lower/nests.h"

enum { SPARE_DIMS = 4 }; // for the planners' own

// A tensor's dims, with those of a pool's outputs after the ones that they come from.
static Dims with_pooled_dims(const Kernel *kernel, Dims dims) {
    Dims all = {0};
    EACH (dim, dims) {
        PUSH(kernel->graph->arena, all, *dim);
        EACH (window, kernel->windows)
            if (window->dim == *dim && window->out && dims_find(dims, window->out) < 0)
                PUSH(kernel->graph->arena, all, window->out);
    }
    return all;
}

Dims layout_of(const Kernel *kernel, DimSet dims) {
    Dims model = {0};
    EACH (argument, kernel->arguments) {
        Dims own = argument->tensor ? argument->tensor->dims : (Dims){0};
        if (__builtin_popcountll(dims_set(own) & dims) >
            __builtin_popcountll(dims_set(model) & dims))
            model = own;
    }
    model = with_pooled_dims(kernel, model);
    Dims layout = kernel_dims(kernel, dims & ~dims_set(model));
    EACH (dim, model)
        if (dims & dim_bit(*dim)) PUSH(kernel->graph->arena, layout, *dim);
    return layout;
}

Dim *splitter_new_dim(Splitter *s, const char *name, Node *size) {
    Kernel *kernel = s->kernel;
    if (kernel->dims.count >= MAX_DIMS - SPARE_DIMS) return NULL;
    Dim *dim = NEW(s->graph->arena, (Dim){name, kernel->dims.count, DIM_HIDDEN, .size = size});
    if (!size) dim->size = ir_make(s->graph, (Node){.op = OP_SIZE, .type = TYPE_I64, .dim = dim});
    PUSH(s->graph->arena, kernel->dims, dim);
    return dim;
}

const Dim *splitter_counter(Splitter *s, const Dim *dim, Node *size, DimSet taken) {
    EACH (counter, s->counters)
        if ((*counter)->size == size && !(taken & dim_bit(*counter))) return *counter;
    const char *name = text_format(s->graph->arena, "'t%d_%s", s->counters.count + 1, dim->name);
    const Dim *counter = splitter_new_dim(s, name, size);
    if (counter) PUSH(s->graph->arena, s->counters, counter);
    if (counter) return counter;
    s->result.fault = "has too many dims, with those of its inner folds";
    return NEW(s->graph->arena, (Dim){name, MAX_DIMS - 1, DIM_HIDDEN, .size = size});
}

Output temporary_new(Splitter *s, Dims dims, Node *value) {
    Graph *g = s->graph;
    if (dims.count > MAX_RANK) s->result.fault = "must store a value of too many dims";
    const char *name = buffer_name(g->arena, ir_label(value), "", ++s->named);
    Tensor *read =
        NEW(g->arena, (Tensor){name, TENSOR_IN, value->type, dims, .is_temporary = true});
    Tensor *written = NEW(g->arena, *read);
    written->kind = TENSOR_OUT;
    written->old = read;
    PUSH(g->arena, s->result.temporaries, written);
    return (Output){written, ir_cast(g, tensor_element(written), value), ir_bool(g, true)};
}

Node *temporary_read(Graph *g, Output temporary, Type type, Node **positions) {
    const Tensor *tensor = temporary.tensor->old;
    return ir_cast(g, type, positions ? ir_load(g, tensor, positions) : tensor_here(g, tensor));
}

void splitter_rewrite(Splitter *s, Nodes (*rewrite)(void *context, Nodes roots), void *context) {
    Nodes roots = rewrite(context, kernel_roots(s->kernel));
    for (int i = 0; i < roots.count; i += 2) {
        s->kernel->outputs.at[i / 2].value = roots.at[i];
        s->kernel->outputs.at[i / 2].written = roots.at[i + 1];
    }
}

bool load_is_here(const Node *load) {
    for (int axis = 0; axis < load->count; axis++) {
        const Node *position = load->args[axis];
        if (position->op == OP_BOUND) position = position->args[0];
        if (position->op != OP_INDEX || position->dim != load->tensor->dims.at[axis]) return false;
    }
    return true;
}

bool holds_windowed_fold(Graph *g, Nodes roots) {
    Nodes all = ir_reach(g, roots);
    EACH (node, all)
        if (is_windowed_fold(*node)) return true;
    return false;
}

bool holds_scan_or_sort(Graph *g, const Node *fold) {
    Nodes all = ir_reach_stages(g, ir_args(fold));
    EACH (node, all)
        if ((is_scan(*node) || is_sort(*node)) && (*node)->dims & fold->fold->binds) return true;
    return false;
}

typedef struct {
    Splitter *splitter;
    NodeMap seen, stored;
} WindowStorer;

static void mark_outermost(WindowStorer *w, Node *node) {
    if (!node->phase || map_get(&w->seen, node)) return;
    map_put(&w->seen, node, node);
    if (is_windowed_fold(node) && !is_sort(node))
        map_put(&w->stored, node, node);
    else
        for (int i = 0; i < node->count; i++) mark_outermost(w, node->args[i]);
}

static Node *store_if_marked(Rewriter *rewriter, Node *node) {
    WindowStorer *w = rewriter->context;
    if (!map_get(&w->stored, node)) return NULL;
    Splitter *s = w->splitter;
    Node *value = rewrite_args(rewriter, node);
    DimSet dims = value->dims;
    EACH (window, s->kernel->windows)
        dims |= dim_bit(window->out) | window->start->dims | window->count->dims;
    Output temporary = temporary_new(s, layout_of(s->kernel, dims), value);
    PUSH(s->graph->arena, s->kernel->outputs, temporary);
    return temporary_read(s->graph, temporary, node->type, NULL);
}

static Nodes store_marked(void *context, Nodes roots) {
    WindowStorer *w = context;
    return ir_rewrite(w->splitter->graph, roots, store_if_marked, w);
}

void store_windowed_folds(Splitter *s) {
    Graph *g = s->graph;
    WindowStorer w = {s, {.arena = g->arena}, {.arena = g->arena}};
    Nodes all = ir_reach(g, kernel_roots(s->kernel));
    EACH (node, all)
        if (is_ranged_fold(*node) || (*node)->op == OP_LOOP || (*node)->op == OP_RANK)
            mark_outermost(&w, *node);
    EACH (output, s->kernel->outputs)
        EACH (window, s->kernel->windows)
            if (dims_find(output->tensor->dims, window->tap) >= 0 ||
                (window->out != window->dim && dims_find(output->tensor->dims, window->dim) >= 0))
                mark_outermost(&w, output->value);
    splitter_rewrite(s, store_marked, &w);
}

// A fold that has been written out reads other elements of an input than the output's own. The
// output is found first, in a temporary, unless it has more dims than any that may replace that
// input, and so is written before them anyway.
void store_unsafe_outputs(Splitter *s) {
    Graph *g = s->graph;
    Kernel *kernel = s->kernel;
    for (int count = kernel->outputs.count, i = 0; i < count; i++) {
        Output output = kernel->outputs.at[i];
        Nodes own = ir_reach_stages(g, NODES(output.value));
        bool is_unsafe = false;
        EACH (load, own)
            EACH (other, kernel->outputs)
                is_unsafe |= (*load)->op == OP_LOAD && !load_is_here(*load) &&
                             tensor_may_replace(other->tensor, (*load)->tensor) &&
                             other->tensor->dims.count >= output.tensor->dims.count;
        if (!is_unsafe || output.tensor->is_temporary) continue;
        Output temporary = temporary_new(s, output.tensor->dims, output.value);
        PUSH(g->arena, kernel->outputs, temporary);
        kernel->outputs.at[i].value = temporary_read(g, temporary, output.value->type, NULL);
    }
}
