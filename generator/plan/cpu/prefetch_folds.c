// What each pass of a reduction prefetches. The hardware's prefetcher stops at each page, and is
// idle while a pass works in the cache.
#include "plan/cpu/folds.h"

#include "ir/linear.h"
#include "plan/cpu/memory.h"

// A tile assumes so if it may be true, as a wrong guess costs it little. A row must be sure, and
// must be at least a cache line, or it would prefetch the same line several times.
static bool comes_from_memory(const FoldPlanner *p, const Node *load) {
    Ranges *ranges = p->passes->ranges;
    Range bytes = bytes_of_tensor(ranges, load);
    if (is_tile(p->folds->layout)) return bytes.high > p->tuning->l3_bytes;
    long double row = range_of(ranges, LAST(p->passes->folded).count).low * type_size(load->type);
    return bytes.low > p->tuning->l3_bytes && row >= p->tuning->line_bytes;
}

// A distance in a tensor that is read straight on.
static Node *early_enough(const FoldPlanner *p, const Node *load, Node *ahead) {
    int more = comes_from_memory(p, load) ? p->tuning->memory_ahead : 0;
    return ix_add(p->graph, ahead, bytes_ahead(p->graph, load, more));
}

static Prefetch for_reading(const FoldPlanner *p, Node *load, Node *ahead) {
    bool is_far =
        ir_is_const(ahead) && ahead->value.i > p->tuning->l1_bytes / type_size(load->type);
    return (Prefetch){load, ahead, .is_far = is_far || comes_from_memory(p, load)};
}

static void add_prefetch(const FoldPlanner *p, int pass, Prefetch prefetch) {
    prefetch.period = steps_in_line(p->tuning, prefetch.place, p->folds->lanes);
    PUSH(p->graph->arena, p->folds->plans[pass].prefetches, prefetch);
}

static int heaviest_pass(const FoldPlanner *p, int first, int end) {
    int heaviest = -1, most = -1;
    for (int i = first; i < end; i++) {
        int cost = folds_pass_cost(p, &p->passes->passes.at[i]);
        if (cost > most) heaviest = i, most = cost;
    }
    return heaviest;
}

// How far on the next task's element lies; 0 if two tasks would not fit in the L2.
static Node *next_task(const FoldPlanner *p, const Node *load) {
    Graph *g = p->graph;
    const Passes *passes = p->passes;
    Node *next = passes->kept.count ? linear_stride(g, load, LAST(passes->kept).dim) : NULL;
    if (!next || ir_is(next, 0)) return ix(g, 0);
    if (p->folds->layout.is_outer) return ix_sub(g, p->cpu->right, p->cpu->left);
    Node *count = loops_count(g, passes->folded);
    Node *most = bytes_ahead(g, load, p->tuning->l2_bytes / 2);
    bool is_adjacent = next == count;
    if (p->folds->layout.is_short) next = ix_times(g, next, p->folds->lanes);
    if (is_adjacent) next = early_enough(p, load, next);
    if (range_of(passes->ranges, count).high <= most->value.i) return next;
    return ir_select(g, ir_binary(g, OP_LE, count, most), next, ix(g, 0));
}

static Node *same_task(const FoldPlanner *p, const Node *load) {
    Graph *g = p->graph;
    if (p->folds->layout.is_outer) {
        Node *row = linear_stride(g, load, LAST(p->passes->folded).dim);
        return row ? ix_times(g, row, p->tuning->tile_rows_ahead) : ix(g, 0);
    }
    // The hardware follows a long row nearly as well, and one of free size may be in the cache, so
    // it is not worth a prefetch at every step.
    if (!p->folds->layout.is_short && !ir_is_const(loops_count(g, p->passes->folded)) &&
        steps_in_line(p->tuning, load, p->folds->lanes) == 1)
        return ix(g, 0);
    return early_enough(p, load, bytes_ahead(g, load, p->tuning->reduce_read_ahead));
}

// Memory is idle in a pass that prefetches nothing. So each pass takes one share of the next row,
// and the heaviest takes two.
static void share_between_passes(const FoldPlanner *p, int heaviest, Prefetch whole) {
    Graph *g = p->graph;
    Loop loop = LAST(p->passes->folded);
    int count = p->passes->passes.count;
    Node *index = ir_index(g, loop.dim), *shares = ix(g, count + 1);
    for (int i = 0; i < count; i++) {
        Node *start = ix_times(g, ix_ceil_div(g, loop.count, shares), i + (i > heaviest));
        Node *position =
            ix_add(g, start, ix_div(g, ix_times(g, index, 1 + (i == heaviest)), shares));
        add_prefetch(p, i,
                     (Prefetch){ir_replace(g, whole.place, index, position), whole.ahead,
                                .is_far = whole.is_far});
    }
}

// The heaviest later pass prefetches the next task's input; failing that, the first pass looks
// ahead for itself.
static void prefetch_inputs(const FoldPlanner *p) {
    Graph *g = p->graph;
    const Passes *passes = p->passes;
    int last = passes->passes.count - 1, later = heaviest_pass(p, 1, last + 1);
    // With narrow vectors, shares would ask for each line many times over, which is slow. The last
    // pass is then spared if it can be, as its stores keep memory busy.
    bool shares = p->context->plan->arch->vector_bytes >= p->tuning->line_bytes;
    if (!shares && last > 1) later = heaviest_pass(p, 1, last);
    Nodes reads = ir_reach(g, pass_roots(g, &passes->passes.at[0]));
    EACH (load, reads) {
        if (!folds_is_contiguous(p, *load) || (*load)->tensor->kind != TENSOR_IN) continue;
        if (passes->kept.count && !((*load)->dims & loops_dims(passes->kept))) continue;
        Node *ahead = later > 0 ? next_task(p, *load) : ix(g, 0);
        int pass = ir_is(ahead, 0) ? 0 : later;
        if (pass == 0) ahead = same_task(p, *load);
        if (ir_is(ahead, 0)) continue;
        Prefetch prefetch = for_reading(p, *load, ahead);
        if (shares && pass > 0 && pass < last && !p->folds->layout.is_outer)
            share_between_passes(p, pass, prefetch);
        else
            add_prefetch(p, pass, prefetch);
    }
}

// An earlier pass prefetches the lines that the last one is to write.
static void prefetch_outputs(const FoldPlanner *p) {
    const Passes *passes = p->passes;
    int earlier = heaviest_pass(p, 0, passes->passes.count - 1);
    if (earlier < 0 || ir_is(p->cpu->streams, true)) return;
    Stores kept = passes->passes.at[earlier].stores;
    EACH (store, LAST(passes->passes).stores) {
        if (!folds_is_contiguous(p, store->place)) continue;
        bool is_kept_there = kept.count && kept.at[0].place == store->place;
        Node *ahead = bytes_ahead(p->graph, store->place, is_kept_there * p->tuning->write_ahead);
        add_prefetch(p, earlier, (Prefetch){store->place, ahead, .for_writing = true});
    }
}

// The heaviest pass prefetches for a tile a little further on; or if there are few to a row, for
// the same one of the next task.
static void prefetch_register_tiles(const FoldPlanner *p) {
    Graph *g = p->graph;
    const Passes *passes = p->passes;
    int heaviest = heaviest_pass(p, 0, passes->passes.count);
    Nodes places = nodes_concat(g, pass_roots(g, &passes->passes.at[0]),
                                stores_roots(g, LAST(passes->passes).stores));
    places = ir_reach(g, places);
    EACH (place, places) {
        if (!folds_is_contiguous(p, *place) || !((*place)->dims & dim_bit(LAST(passes->kept).dim)))
            continue;
        bool writes = (*place)->tensor->kind == TENSOR_OUT;
        Node *ahead = bytes_ahead(g, *place, p->tuning->register_tile_ahead);
        Node *next = passes->kept.count > 1
                         ? linear_stride(g, *place, passes->kept.at[passes->kept.count - 2].dim)
                         : NULL;
        Node *is_near =
            ix_at_most(g, LAST(passes->kept).count, p->tuning->register_tile_near * ahead->value.i);
        if (next) ahead = ir_select(g, is_near, next, ahead);
        if (!writes || !ir_is(p->cpu->streams, true))
            add_prefetch(p, heaviest, (Prefetch){*place, ahead, .for_writing = writes});
    }
}

// A tall tile has left the cache by its next pass, so each pass looks ahead for itself.
static void prefetch_tall_tile(const FoldPlanner *p, int number) {
    Graph *g = p->graph;
    const Pass *pass = &p->passes->passes.at[number];
    Nodes places = ir_reach(g, pass_roots(g, pass)), read = ir_reach(g, pass_values(g, pass));
    EACH (place, places) {
        if (!folds_is_contiguous(p, *place) || !((*place)->dims & loops_dims(p->passes->kept)))
            continue;
        Node *row = linear_stride(g, *place, LAST(p->passes->folded).dim);
        if (!row || ir_is(row, 0)) continue;
        Prefetch prefetch =
            for_reading(p, *place, ix_times(g, row, MAX(2, p->folds->plans[number].unroll)));
        prefetch.for_writing = nodes_find(read, *place) < 0;
        add_prefetch(p, number, prefetch);
    }
}

// A step that does little but load keeps memory busy by itself.
static bool needs_none(const FoldPlanner *p) {
    Graph *g = p->graph;
    const Passes *passes = p->passes;
    Layout layout = p->folds->layout;
    if (!passes->passes.count || p->folds->lanes == 1) return true;
    Node *elements =
        ir_binary(g, OP_MUL, loops_count(g, passes->kept), loops_count(g, passes->folded));
    if (range_of(passes->ranges, elements).high <= p->tuning->cached_elements) return true;
    return !layout.is_outer && !layout.is_short && passes->passes.count == 1 &&
           ir_cost(g, passes->passes.at[0].step, loops_dims(passes->folded)) <=
               p->tuning->unprefetched_step;
}

void folds_prefetch(FoldPlanner *p) {
    if (needs_none(p)) return;
    if (is_register_tile(p->folds->layout)) {
        prefetch_register_tiles(p);
    } else if (outer_is_tall(p)) {
        for (int i = 0; i < p->passes->passes.count; i++) prefetch_tall_tile(p, i);
    } else {
        prefetch_inputs(p);
        prefetch_outputs(p);
    }
}
