// What each pass of a reduction prefetches.
#include "plan/cpu/memory.h"

#include "ir/linear.h"

enum {
    CACHED_ELEMENTS = 1 << 15, // a kernel on no more than these is likely to find them there
    READ_AHEAD = 4 << 10,      // bytes
    NEAR_BYTES = 32 << 10,     // that the first cache holds
    STRANDS_AHEAD = 128,
    ROWS_AHEAD = 8,              // of a tile
    NEXT_TASK_BYTES = 256 << 10, // at most, so that it does not push the current one out
};

// A wrong guess costs a tile little. Rows that are in the cache pay for it, and so do those that
// ask for one line several times.
static bool comes_from_memory(const CpuFolds *folds, const Node *load) {
    Ranges *ranges = folds->passes.ranges;
    Range bytes = bytes_of_tensor(ranges, load);
    if (folds->layout == LAYOUT_TILE) return bytes.high > CACHED_BYTES;
    long double row =
        range_of(ranges, LAST(folds->passes.folded).count).low * type_size(load->type);
    return bytes.low > CACHED_BYTES && row >= LINE_BYTES;
}

// A distance in a tensor that is read straight on.
static Node *early_enough(Graph *g, const CpuFolds *folds, const Node *load, Node *ahead) {
    return ix_add(g, ahead,
                  bytes_ahead(g, load, comes_from_memory(folds, load) ? MEMORY_AHEAD : 0));
}

static Prefetch for_reading(const CpuFolds *folds, Node *load, Node *ahead) {
    bool is_far = ir_is_const(ahead) && ahead->value.i > NEAR_BYTES / type_size(load->type);
    return (Prefetch){load, ahead, .is_far = is_far || comes_from_memory(folds, load)};
}

static int heaviest_pass(Graph *g, const Passes *passes, int first, int end) {
    int heaviest = -1, most = -1;
    for (int i = first; i < end; i++) {
        int cost = ir_cost(g, pass_roots(g, &passes->passes.at[i]), loops_dims(passes->folded));
        if (cost > most) heaviest = i, most = cost;
    }
    return heaviest;
}

// How far on the next task's element lies; 0 if that is too far to fetch yet.
static Node *next_task(Graph *g, const CpuVariant *cpu, const Node *load) {
    const CpuFolds *folds = cpu->folds;
    const Passes *passes = &folds->passes;
    Node *next = passes->kept.count ? linear_stride(g, load, LAST(passes->kept).dim) : NULL;
    if (!next || ir_is(next, 0)) return ix(g, 0);
    if (folds->layout == LAYOUT_TILE) return ix_sub(g, cpu->right, cpu->left);
    Node *count = loops_count(g, passes->folded), *most = bytes_ahead(g, load, NEXT_TASK_BYTES);
    bool is_adjacent = next == count;
    if (folds->layout == LAYOUT_BATCH) next = ix_times(g, next, folds->lanes);
    if (is_adjacent) next = early_enough(g, folds, load, next);
    if (range_of(passes->ranges, count).high <= most->value.i) return next;
    return ir_select(g, ir_binary(g, OP_LE, count, most), next, ix(g, 0));
}

static Node *same_task(Graph *g, const CpuFolds *folds, const Node *load) {
    // The hardware follows a long row nearly as well, and a call of free size may be all in the
    // cache.
    if (folds->layout == LAYOUT_BLOCK && !ir_is_const(loops_count(g, folds->passes.folded)))
        return ix(g, 0);
    if (folds->layout != LAYOUT_TILE)
        return early_enough(g, folds, load, bytes_ahead(g, load, READ_AHEAD));
    Node *row = linear_stride(g, load, LAST(folds->passes.folded).dim);
    return row ? ix_times(g, row, ROWS_AHEAD) : ix(g, 0);
}

// Memory is idle in a pass that fetches nothing. So each takes a part of the row, and the heaviest
// two.
static void share_between_passes(Graph *g, CpuFolds *folds, int heaviest, Prefetch whole) {
    Loop loop = LAST(folds->passes.folded);
    int count = folds->passes.passes.count;
    Node *index = ir_index(g, loop.dim), *parts = ix(g, count + 1);
    for (int i = 0; i < count; i++) {
        Node *start = ix_times(g, ix_ceil_div(g, loop.count, parts), i + (i > heaviest));
        Node *position =
            ix_add(g, start, ix_div(g, ix_times(g, index, 1 + (i == heaviest)), parts));
        PUSH(g->arena, folds->plans[i].prefetches,
             (Prefetch){ir_replace(g, whole.place, index, position), whole.ahead,
                        .is_far = whole.is_far});
    }
}

// The heaviest later pass fetches what the next task will read; failing that, the first one looks
// ahead for itself.
static void prefetch_inputs(Graph *g, const CpuVariant *cpu, CpuFolds *folds) {
    const Passes *passes = &folds->passes;
    int last = passes->passes.count - 1, later = heaviest_pass(g, passes, 1, last + 1);
    Nodes reads = ir_reach(g, pass_roots(g, &passes->passes.at[0]));
    EACH (load, reads) {
        if (!cpu_is_contiguous(g, *load, folds) || (*load)->tensor->kind != TENSOR_IN) continue;
        if (passes->kept.count && !((*load)->dims & loops_dims(passes->kept))) continue;
        Node *ahead = later > 0 ? next_task(g, cpu, *load) : ix(g, 0);
        int pass = ir_is(ahead, 0) ? 0 : later;
        if (pass == 0) ahead = same_task(g, folds, *load);
        if (ir_is(ahead, 0)) continue;
        Prefetch prefetch = for_reading(folds, *load, ahead);
        if (pass > 0 && pass < last && folds->layout != LAYOUT_TILE)
            share_between_passes(g, folds, pass, prefetch);
        else
            PUSH(g->arena, folds->plans[pass].prefetches, prefetch);
    }
}

// An earlier pass fetches the lines that the last one is to write.
static void prefetch_outputs(Graph *g, const CpuVariant *cpu, CpuFolds *folds) {
    const Passes *passes = &folds->passes;
    int earlier = heaviest_pass(g, passes, 0, passes->passes.count - 1);
    if (earlier < 0 || ir_is(cpu->streams, true)) return;
    Stores kept = passes->passes.at[earlier].stores;
    EACH (store, LAST(passes->passes).stores) {
        if (!cpu_is_contiguous(g, store->place, folds)) continue;
        bool is_kept_there = kept.count && kept.at[0].place == store->place;
        Prefetch prefetch = {store->place,
                             bytes_ahead(g, store->place, is_kept_there ? WRITE_AHEAD : 0),
                             .for_writing = true};
        PUSH(g->arena, folds->plans[earlier].prefetches, prefetch);
    }
}

// The heaviest pass fetches for a strand a little further on; or if there are few to a row, for the
// same one of the next task.
static void prefetch_strands(Graph *g, const CpuVariant *cpu, CpuFolds *folds) {
    const Passes *passes = &folds->passes;
    PassPlan *tuning = &folds->plans[heaviest_pass(g, passes, 0, passes->passes.count)];
    Nodes places = nodes_concat(g, pass_roots(g, &passes->passes.at[0]),
                                stores_roots(g, LAST(passes->passes).stores));
    places = ir_reach(g, places);
    EACH (place, places) {
        if (!cpu_is_contiguous(g, *place, folds) ||
            !((*place)->dims & dim_bit(LAST(passes->kept).dim)))
            continue;
        bool writes = (*place)->tensor->kind == TENSOR_OUT;
        Node *ahead = bytes_ahead(g, *place, STRANDS_AHEAD);
        Node *next = passes->kept.count > 1
                         ? linear_stride(g, *place, passes->kept.at[passes->kept.count - 2].dim)
                         : NULL;
        if (next)
            ahead = ir_select(g, ix_at_most(g, LAST(passes->kept).count, 8 * ahead->value.i), next,
                              ahead);
        if (!writes || !ir_is(cpu->streams, true))
            PUSH(g->arena, tuning->prefetches, (Prefetch){*place, ahead, .for_writing = writes});
    }
}

// A tall tile has left the cache by its next pass, so each pass looks ahead for itself.
static void prefetch_tall_tile(Graph *g, CpuFolds *folds, int number) {
    const Passes *passes = &folds->passes;
    const Pass *pass = &passes->passes.at[number];
    PassPlan *tuning = &folds->plans[number];
    Nodes places = ir_reach(g, pass_roots(g, pass)), read = ir_reach(g, pass_values(g, pass));
    EACH (place, places) {
        if (!cpu_is_contiguous(g, *place, folds) || !((*place)->dims & loops_dims(passes->kept)))
            continue;
        Node *row = linear_stride(g, *place, LAST(passes->folded).dim);
        if (!row || ir_is(row, 0)) continue;
        Prefetch prefetch = for_reading(folds, *place, ix_times(g, row, MAX(2, tuning->unroll)));
        prefetch.for_writing = nodes_find(read, *place) < 0;
        PUSH(g->arena, tuning->prefetches, prefetch);
    }
}

void cpu_prefetch_passes(Graph *g, const CpuVariant *cpu, CpuFolds *folds) {
    Node *elements = ir_binary(g, OP_MUL, loops_count(g, folds->passes.kept),
                               loops_count(g, folds->passes.folded));
    if (range_of(cpu->ranges, elements).high <= CACHED_ELEMENTS) return;
    if (folds->layout == LAYOUT_STRAND) {
        prefetch_strands(g, cpu, folds);
        return;
    }
    if (cpu_is_tall(folds)) {
        for (int i = 0; i < folds->passes.passes.count; i++) prefetch_tall_tile(g, folds, i);
        return;
    }
    prefetch_inputs(g, cpu, folds);
    prefetch_outputs(g, cpu, folds);
}
