// What the stages of a sweep prefetch. The hardware's prefetcher stops at each page, and is idle
// while a stage works in the cache.
#include "plan/cpu/sweep.h"

#include "ir/affine.h"
#include "ir/linear.h"
#include "lower/interior.h"
#include "plan/cpu/memory.h"

static bool is_within_line(const SweepPlanner *s, const Node *load, int axis, int64_t steps) {
    Node *stride = tensor_stride(s->graph, load->tensor, axis);
    // Pixels of free size that are too long for this are few enough for the hardware.
    if (!ir_is_const(stride)) steps = 1;
    int64_t most = s->tuning->line_bytes / type_size(load->type) / MAX(steps, 1);
    return axis + 1 == load->count || range_of(s->cpu->ranges, stride).high <= most;
}

// Whether one position is a whole number of pixels past another, in a merged row of them.
static bool is_pixels_past(const SweepPlanner *s, Node *position, Node *other) {
    Affine gap = affine_of(s->cpu->ranges, ix_sub(s->graph, position, other));
    return s->plane.channel && !gap.constant && gap.terms.count == 1 &&
           gap.terms.at[0].node == s->plane.channel->size && gap.terms.at[0].factor > 0;
}

// Whether an earlier step of the sweep has already read what `load` reads, through `other`.
static bool trails(const SweepPlanner *s, const Node *load, const Node *other, Dims kept) {
    Graph *g = s->graph;
    if (other->tensor != load->tensor) return false;
    for (int axis = 0; axis < load->count; axis++) {
        int64_t own = 0, others = 0, step = 1;
        if (ix_split(g, load->args[axis], &own) != ix_split(g, other->args[axis], &others))
            return is_pixels_past(s, other->args[axis], load->args[axis]);
        EACH (dim, kept) {
            Node *slope = linear_slope(g, load->args[axis], *dim);
            if (slope && ir_is_const(slope) && !is_within_line(s, load, axis, slope->value.i))
                step = MAX(step, slope->value.i);
        }
        if (own != others && (own > others || others - own >= step)) return own < others;
        if (own != others) return false;
    }
    return false;
}

// The loads, with each that is in a loop taken at its last step, where it reads furthest ahead.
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

static bool may_be_in_memory(const SweepPlanner *s, const Node *load) {
    return bytes_of_tensor(s->cpu->ranges, load).high > s->tuning->l3_bytes;
}

// In bytes.
static int distance(const SweepPlanner *s, bool for_writing, bool is_far) {
    const Tuning *t = s->tuning;
    return (for_writing ? t->write_ahead : t->sweep_read_ahead) + (is_far ? t->memory_ahead : 0);
}

// A prefetch for each cache line that a step is the first to read, and for those that it writes.
static Prefetches leading_lines(const SweepPlanner *s, const RowLoop *stage, Stores stores) {
    Graph *g = s->graph;
    Prefetches lines = {0};
    Dims kept = kernel_kept_dims(s->kernel);
    Nodes loads = at_last_taps(g, ir_reach(g, stores_roots(g, stores)));
    if (stage->lanes == 1 || loads.count > s->tuning->sweep_prefetch_loads) return lines;
    EACH (load, loads) {
        int64_t stride = dense_stride(g, *load, stage->column);
        if (!stride || (stage->row && !((*load)->dims & dim_bit(stage->row)))) continue;
        bool is_output = (*load)->tensor->kind == TENSOR_OUT, leads = true;
        EACH (other, loads) leads &= (*other)->op != OP_LOAD || !trails(s, *load, *other, kept);
        int64_t bytes = stride * stage->lanes * type_size((*load)->type);
        // The hardware keeps up with a loop that takes three steps or more to a line.
        leads &= 2 * bytes >= s->tuning->line_bytes || s->sweep->sliding;
        bool is_far = may_be_in_memory(s, *load) && s->tuning->memory_ahead;
        int64_t ahead = distance(s, is_output, is_far);
        for (int64_t line = 0; leads && line < bytes && lines.count < s->tuning->sweep_prefetches;
             line += s->tuning->line_bytes)
            PUSH(g->arena, lines,
                 (Prefetch){*load, bytes_ahead(g, *load, ahead + line), is_output,
                            .is_far = is_far});
    }
    return lines;
}

// Further along a wide row lies another strip, so the same place in the next row is prefetched.
static void prefetch_stage(const SweepPlanner *s, RowLoop *stage) {
    Graph *g = s->graph;
    const CpuSweep *sweep = s->sweep;
    Node *has_strips =
        ir_binary(g, OP_LT, ix_sub(g, s->cpu->right, s->cpu->left), s->columns.count);
    Node *skips =
        ir_and(g, has_strips, ix_at_least(g, sweep->rows.count, s->tuning->sweep_prefetch_rows));
    stage->prefetches = leading_lines(s, stage, stage->inner);
    EACH (prefetch, stage->prefetches) {
        Node *row = stage->row ? linear_stride(g, prefetch->place, stage->row) : NULL;
        if (!row || !may_be_in_memory(s, prefetch->place)) continue;
        Node *along =
            bytes_ahead(g, prefetch->place, distance(s, prefetch->for_writing, prefetch->is_far));
        Node *further = ir_select(g, skips, ix_sub(g, row, along), ix(g, 0));
        prefetch->ahead = ix_add(g, prefetch->ahead, further);
    }
}

// Memory is fastest when reads and writes overlap. So what an earlier stage will read for the next
// row is fetched while the last one writes, where their columns correspond.
void sweep_prefetch(SweepPlanner *s) {
    Graph *g = s->graph;
    CpuSweep *sweep = s->sweep;
    RowLoop *last = &LAST(sweep->stages);
    EACH (stage, sweep->stages)
        if (stage->form != ROW_WARM_UP) prefetch_stage(s, stage);
    EACH (stage, sweep->stages) {
        if (stage->inner.at[0].place->tensor->kind != TENSOR_BUFFER || !stage->row ||
            stage->lanes != last->lanes || stage->is_scaled)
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
void sliding_prefetch(SweepPlanner *s) {
    Graph *g = s->graph;
    const CpuVariant *cpu = s->cpu;
    CpuSweep *sweep = s->sweep;
    RowLoop *stage = &sweep->stages.at[0];
    Nodes anywhere = interior_find(g, stores_roots(g, stage->inner), NULL, 0).roots;
    stage->prefetches = leading_lines(s, stage, stores_from(g, anywhere));
    EACH (prefetch, stage->prefetches) {
        Node *row = linear_stride(g, prefetch->place, stage->row);
        if (!row) continue;
        Node *next = ix_mul(g, row, sweep->sliding->band);
        Node *plane =
            cpu->tasks.count ? linear_stride(g, prefetch->place, LAST(cpu->tasks).dim) : NULL;
        if (plane)
            next = ir_select(g, ir_binary(g, OP_LE, sweep->rows.count, sweep->sliding->band), plane,
                             next);
        prefetch->ahead = ir_select(g, sweep->sliding->is_wide,
                                    bytes_ahead(g, prefetch->place, s->tuning->sliding_ahead),
                                    ix_add(g, prefetch->ahead, next));
    }
}
