// What the stages of a sweep prefetch.
#include "plan/cpu/memory.h"

#include "ir/linear.h"
#include "lower/interior.h"

enum {
    READ_AHEAD = 2 << 10, // bytes
    VECTORS_AHEAD = 256,  // of a march down wide rows
    MANY_ROWS = 8,        // so that it matters little that the last one fetches in vain
};

static bool is_within_line(Graph *g, const Node *load, int axis, int64_t steps) {
    Node *stride = tensor_stride(g, load->tensor, axis);
    return axis + 1 == load->count ||
           (ir_is_const(stride) &&
            stride->value.i <= LINE_BYTES / type_size(load->type) / MAX(steps, 1));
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
            if (slope && ir_is_const(slope) && !is_within_line(g, load, axis, slope->value.i))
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

// What a stage reads first, a line at a time, and what it writes.
static Prefetches leading_lines(Ranges *ranges, const RowLoop *stage, Stores stores) {
    enum { MOST = 12, MOST_LOADS = 512 };
    const Kernel *kernel = ranges->kernel;
    Prefetches lines = {0};
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    Nodes loads = at_last_taps(g, ir_reach(g, stores_roots(g, stores)));
    if (stage->lanes == 1 || loads.count > MOST_LOADS) return lines;
    EACH (load, loads) {
        int64_t stride = dense_stride(g, *load, stage->column);
        if (!stride || (stage->row && !((*load)->dims & dim_bit(stage->row)))) continue;
        bool is_output = (*load)->tensor->kind == TENSOR_OUT, leads = true;
        EACH (other, loads) leads &= (*other)->op != OP_LOAD || !trails(g, *load, *other, kept);
        int64_t bytes = stride * stage->lanes * type_size((*load)->type);
        bool is_far = bytes_of_tensor(ranges, *load).high > CACHED_BYTES;
        int64_t ahead = (is_output ? WRITE_AHEAD : READ_AHEAD) + (is_far ? MEMORY_AHEAD : 0);
        for (int64_t line = 0; leads && line < bytes && lines.count < MOST; line += LINE_BYTES)
            PUSH(g->arena, lines,
                 (Prefetch){*load, bytes_ahead(g, *load, ahead + line), is_output, is_far});
    }
    return lines;
}

// What lies further along a wide row may be another strip's, so its place in the next row is
// fetched.
static void prefetch_stage(Ranges *ranges, const CpuSweep *sweep, RowLoop *stage) {
    Graph *g = ranges->kernel->graph;
    Node *has_many_rows = ix_at_least(g, sweep->rows.count, MANY_ROWS);
    stage->prefetches = leading_lines(ranges, stage, stage->inner);
    EACH (prefetch, stage->prefetches) {
        Node *row = stage->row ? linear_stride(g, prefetch->place, stage->row) : NULL;
        if (!row || !prefetch->is_far) continue;
        Node *further = ix_sub(g, row, bytes_ahead(g, prefetch->place, READ_AHEAD + MEMORY_AHEAD));
        further = ir_select(g, has_many_rows, ix_max(g, further, ix(g, 0)), ix(g, 0));
        prefetch->ahead = ix_add(g, prefetch->ahead, further);
    }
}

// Memory reads and writes best at the same time. So what an earlier stage will read for the next
// row is fetched while the last one writes, where their columns correspond.
void cpu_prefetch_sweep(const CpuVariant *cpu, CpuSweep *sweep) {
    Graph *g = cpu->ranges->kernel->graph;
    RowLoop *last = &LAST(sweep->stages);
    EACH (stage, sweep->stages)
        if (!stage->only_warms_up) prefetch_stage(cpu->ranges, sweep, stage);
    EACH (stage, sweep->stages) {
        if (stage == last || !stage->row || stage->lanes != last->lanes || stage->is_scaled)
            continue;
        Nodes from = NODES(ir_index(g, stage->row), ir_index(g, stage->column));
        Nodes to =
            NODES(ix_plus(g, ir_index(g, last->row), stage->lead + 1), ir_index(g, last->column));
        EACH (prefetch, stage->prefetches)
            PUSH(g->arena, last->prefetches,
                 (Prefetch){ir_substitute(g, NODES(prefetch->place), from, to).at[0], ix(g, 0),
                            .is_far = prefetch->is_far});
        stage->prefetches.count = 0;
    }
}

// Each step fetches its own place in the next band or, if the plane has no more, in the next plane.
// A wide band is too far from the next for that.
void cpu_prefetch_sliding_window(const CpuVariant *cpu, CpuSweep *sweep) {
    Graph *g = cpu->ranges->kernel->graph;
    RowLoop *stage = &sweep->stages.at[0];
    Nodes anywhere = interior_find(g, stores_roots(g, stage->inner), NULL, 0).roots;
    stage->prefetches = leading_lines(cpu->ranges, stage, stores_from(g, anywhere));
    EACH (prefetch, stage->prefetches) {
        Node *row = linear_stride(g, prefetch->place, stage->row);
        if (!row) continue;
        Node *next = ix_mul(g, row, sweep->sliding->band);
        Node *plane =
            cpu->tasks.count ? linear_stride(g, prefetch->place, LAST(cpu->tasks).dim) : NULL;
        if (plane)
            next = ir_select(g, ir_binary(g, OP_LE, sweep->rows.count, sweep->sliding->band), plane,
                             next);
        prefetch->ahead =
            ir_select(g, sweep->sliding->is_wide, bytes_ahead(g, prefetch->place, VECTORS_AHEAD),
                      ix_add(g, prefetch->ahead, next));
    }
}
