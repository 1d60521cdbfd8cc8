// Software prefetches. The hardware's stop at each page, and are idle while a pass or a stage works
// in the cache.
#include "plan/cpu_parts.h"

#include "ir/linear.h"
#include "plan/interior.h"

enum {
    LINE_BYTES = 64,
    CACHED_ELEMENTS = 1 << 15, // a kernel on no more than these is likely to find them there
    READ_AHEAD = 4 << 10,      // bytes
    WRITE_AHEAD = 1 << 10,
    NEAR_BYTES = 32 << 10,
    STRANDS_AHEAD = 128,
    VECTORS_AHEAD = 256,         // of a march down wide rows
    ROWS_AHEAD = 8,              // of a tile
    NEXT_TASK_BYTES = 256 << 10, // at most, so that it does not push the current one out
};

static Node *bytes_ahead(Graph *g, const Node *load, int64_t bytes) {
    return ix(g, bytes / type_size(load->type));
}

bool prefetch_is_far(const Prefetch *prefetch) {
    return ir_is_const(prefetch->ahead) &&
           prefetch->ahead->value.i > NEAR_BYTES / type_size(prefetch->place->type);
}

// How many elements a lane is from the next, if that is few enough to use every line; else 0.
static int64_t dense_stride(Graph *g, const Node *load, const Dim *lane) {
    if (load->op != OP_LOAD || load->tensor->kind > TENSOR_OUT) return 0;
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op == OP_BOUND || load->args[axis]->reads) return 0;
    Node *stride = linear_stride(g, load, lane);
    return stride && ir_is_const(stride) && stride->value.i <= 4 ? MAX(0, stride->value.i) : 0;
}

Rivals cpu_rivals(Graph *g, Node *place, Nodes values, const Dim *lane, const Dim *pixel) {
    enum { MOST = 9 }; // with more, a row is bound by its loads anyway
    Nodes all = ir_reach(g, values), rows = {0};
    EACH (item, all) {
        Node *load = *item;
        if (dense_stride(g, load, lane) != 1 || type_size(load->type) != type_size(place->type) ||
            load->dims & ~place->dims)
            continue;
        if (pixel && linear_stride(g, load, pixel) != linear_stride(g, place, pixel)) continue;
        // One for each row: the taps along it are close together.
        Nodes positions = nodes_copy(g, ir_args(load));
        LAST(positions) = ix_split(g, LAST(positions), &(int64_t){0});
        Node *row = ir_load(g, load->tensor, positions.at);
        if (pixel) row = linear_origin(g, row, pixel);
        if (nodes_find(rows, row) < 0) PUSH(g->arena, rows, row);
        if (rows.count > MOST) return (Rivals){0};
    }
    return (Rivals){pixel ? linear_origin(g, place, pixel) : place, rows, NULL};
}

bool cpu_is_contiguous(Graph *g, const Node *load, const CpuFolds *folds) {
    const Passes *passes = &folds->passes;
    return load->dims & loops_dims(passes->folded) &&
           dense_stride(g, load,
                        LAST(goes_across(folds->layout) ? passes->kept : passes->folded).dim) == 1;
}

bool cpu_is_tall(const CpuFolds *folds) {
    Ranges *ranges = folds->passes.ranges;
    return folds->layout == LAYOUT_TILE &&
           range_of(ranges, passes_window_size(ranges->kernel)).high > SHORT_COLUMN;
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
    if (folds->layout == LAYOUT_BATCH) return ix_times(g, next, folds->lanes);
    Node *count = loops_count(g, passes->folded);
    if (folds->layout == LAYOUT_TILE) return ix_sub(g, cpu->right, cpu->left);
    Node *most = bytes_ahead(g, load, NEXT_TASK_BYTES);
    if (range_of(passes->ranges, count).high <= most->value.i) return next;
    return ir_select(g, ir_binary(g, OP_LE, count, most), next, ix(g, 0));
}

static Node *same_task(Graph *g, const CpuFolds *folds, const Node *load) {
    // The hardware follows a long row nearly as well, and a call of free size may be all in the
    // cache.
    if (folds->layout == LAYOUT_BLOCK && !ir_is_const(loops_count(g, folds->passes.folded)))
        return ix(g, 0);
    if (folds->layout != LAYOUT_TILE) return bytes_ahead(g, load, READ_AHEAD);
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
        PUSH(g->arena, folds->tunings[i].prefetches,
             (Prefetch){ir_replace(g, whole.place, index, position), whole.ahead, false});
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
        if (pass > 0 && pass < last && folds->layout != LAYOUT_TILE)
            share_between_passes(g, folds, pass, (Prefetch){*load, ahead, false});
        else
            PUSH(g->arena, folds->tunings[pass].prefetches, (Prefetch){*load, ahead, false});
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
                             bytes_ahead(g, store->place, is_kept_there ? WRITE_AHEAD : 0), true};
        PUSH(g->arena, folds->tunings[earlier].prefetches, prefetch);
    }
}

// The heaviest pass fetches for a strand a little further on; or if there are few to a row, for the
// same one of the next task.
static void prefetch_strands(Graph *g, const CpuVariant *cpu, CpuFolds *folds) {
    const Passes *passes = &folds->passes;
    PassTuning *tuning = &folds->tunings[heaviest_pass(g, passes, 0, passes->passes.count)];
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
            PUSH(g->arena, tuning->prefetches, (Prefetch){*place, ahead, writes});
    }
}

// A tall tile has left the cache by its next pass, so each pass looks ahead for itself.
static void prefetch_tall_tile(Graph *g, CpuFolds *folds, int number) {
    const Passes *passes = &folds->passes;
    const Pass *pass = &passes->passes.at[number];
    PassTuning *tuning = &folds->tunings[number];
    Nodes places = ir_reach(g, pass_roots(g, pass)), read = ir_reach(g, pass_values(g, pass));
    EACH (place, places) {
        if (!cpu_is_contiguous(g, *place, folds) || !((*place)->dims & loops_dims(passes->kept)))
            continue;
        Node *row = linear_stride(g, *place, LAST(passes->folded).dim);
        if (row && !ir_is(row, 0))
            PUSH(g->arena, tuning->prefetches,
                 (Prefetch){*place, ix_times(g, row, MAX(2, tuning->unroll)),
                            nodes_find(read, *place) < 0});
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

// Whether an earlier step of the sweep has already read what `load` reads, through `other`.
static bool trails(Graph *g, const Node *load, const Node *other, Dims kept) {
    if (other->tensor != load->tensor) return false;
    for (int axis = 0; axis < load->count; axis++) {
        int64_t own = 0, others = 0, step = 1;
        if (ix_split(g, load->args[axis], &own) != ix_split(g, other->args[axis], &others))
            return false;
        EACH (dim, kept) {
            Node *slope = linear_slope(g, load->args[axis], *dim);
            if (slope && ir_is_const(slope) && axis + 1 < load->count)
                step = MAX(step, slope->value.i);
        }
        if (own != others && (own > others || others - own >= step)) return own < others;
        if (own != others) return false;
    }
    return false;
}

// A loop's loads lead at its last step.
static Nodes at_last_taps(Graph *g, Nodes all) {
    Nodes from = {0}, to = {0}, loads = {0};
    EACH (node, all) {
        if ((*node)->op == OP_LOAD && !((*node)->dims & STATE_DIMS)) PUSH(g->arena, loads, *node);
        if ((*node)->op != OP_LOOP) continue;
        PUSH(g->arena, from, ir_index(g, (*node)->dim));
        PUSH(g->arena, to, ix_plus(g, (*node)->args[0], -1));
    }
    return from.count ? ir_substitute(g, loads, from, to) : loads;
}

static void prefetch_stage(const Kernel *kernel, Stage *stage, Stores stores) {
    enum { MOST = 12, MOST_LOADS = 512 };
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    Nodes loads = at_last_taps(g, ir_reach(g, stores_roots(g, stores)));
    if (stage->lanes == 1 || loads.count > MOST_LOADS) return;
    EACH (load, loads) {
        int64_t stride = dense_stride(g, *load, stage->column);
        if (!stride || (stage->row && !((*load)->dims & dim_bit(stage->row)))) continue;
        bool is_output = (*load)->tensor->kind == TENSOR_OUT, leads = true;
        EACH (other, loads) leads &= (*other)->op != OP_LOAD || !trails(g, *load, *other, kept);
        int64_t bytes = stride * stage->lanes * type_size((*load)->type);
        for (int64_t line = 0; leads && line < bytes && stage->prefetches.count < MOST;
             line += LINE_BYTES)
            PUSH(
                g->arena, stage->prefetches,
                (Prefetch){*load,
                           bytes_ahead(g, *load, line + (is_output ? WRITE_AHEAD : READ_AHEAD / 2)),
                           is_output});
    }
}

// Memory reads and writes best at the same time. So what an earlier stage will read for the next
// row is fetched while the last one writes, where their columns correspond.
void cpu_prefetch_sweep(const Kernel *kernel, CpuSweep *sweep) {
    Graph *g = kernel->graph;
    Stage *last = &LAST(sweep->stages);
    EACH (stage, sweep->stages)
        if (!stage->only_warms_up) prefetch_stage(kernel, stage, stage->inner);
    EACH (stage, sweep->stages) {
        if (stage == last || !stage->row || stage->lanes != last->lanes || stage->is_scaled)
            continue;
        Nodes from = NODES(ir_index(g, stage->row), ir_index(g, stage->column));
        Nodes to =
            NODES(ix_plus(g, ir_index(g, last->row), stage->lead + 1), ir_index(g, last->column));
        EACH (prefetch, stage->prefetches)
            PUSH(g->arena, last->prefetches,
                 (Prefetch){ir_substitute(g, NODES(prefetch->place), from, to).at[0], ix(g, 0),
                            false});
        stage->prefetches.count = 0;
    }
}

// Each step fetches its own place in the next band or, if the plane has no more, in the next plane.
// A wide band is too far from the next for that.
void cpu_prefetch_march(const Kernel *kernel, const CpuVariant *cpu, CpuSweep *sweep) {
    Graph *g = kernel->graph;
    Stage *stage = &sweep->stages.at[0];
    Nodes anywhere = interior_find(g, stores_roots(g, stage->inner), NULL, 0).roots;
    prefetch_stage(kernel, stage, stores_from(g, anywhere));
    EACH (prefetch, stage->prefetches) {
        Node *row = linear_stride(g, prefetch->place, stage->row);
        if (!row) continue;
        Node *next = ix_mul(g, row, sweep->march->band);
        Node *plane =
            cpu->tasks.count ? linear_stride(g, prefetch->place, LAST(cpu->tasks).dim) : NULL;
        if (plane)
            next = ir_select(g, ir_binary(g, OP_LE, sweep->rows.count, sweep->march->band), plane,
                             next);
        prefetch->ahead =
            ir_select(g, sweep->march->is_wide, bytes_ahead(g, prefetch->place, VECTORS_AHEAD),
                      ix_add(g, prefetch->ahead, next));
    }
}
