// An input that is contiguous down a sweep's rows, and not along them. A block of its rows at a
// time is transposed onto the stack, where the rows read it as they would any other.
#include "plan/cpu/sweep.h"

#include "ir/linear.h"

#include <stdlib.h>

enum { MOST_TRANSPOSED = 4 };

static bool crosses(Graph *g, const Node *node, const Dim *row, const Dim *column) {
    if (node->op != OP_LOAD || node->tensor->kind != TENSOR_IN || !(node->dims & dim_bit(column)) ||
        load_has_boundary(node))
        return false;
    const Node *down = linear_stride(g, node, row), *along = linear_stride(g, node, column);
    return down && (ir_is(down, 1) || ir_is(down, -1)) && along &&
           !(ir_is_const(along) && llabs(along->value.i) <= MAX_LANE_STRIDE);
}

const Dim *transpose_find_row(const SweepPlanner *s, Loops loops) {
    Nodes all = ir_reach(s->graph, s->roots);
    while (loops.count && ir_is(LAST(loops).count, 1)) loops.count--;
    for (int i = 0; i + 1 < loops.count; i++)
        EACH (node, all)
            if (!ir_is(loops.at[i].count, 1) &&
                crosses(s->graph, *node, loops.at[i].dim, LAST(loops).dim))
                return loops.at[i].dim;
    return NULL;
}

// The columns of a block's rows that are left for shifting a strip. With a line to spare, the rows
// also fall in different sets of the cache.
static int spare_columns(const SweepPlanner *s, const Node *load) {
    return ALIGNED / MIN(type_size(s->kernel->outputs.at[0].tensor->type), type_size(load->type));
}

Nodes transpose_find(const SweepPlanner *s) {
    Nodes all = ir_reach(s->graph, s->stages.at[0]->roots), found = {0};
    if (!s->plane.row || s->plane.channel || s->stages.count > 1 || s->context->is_fallback ||
        s->context->most_lanes == 1)
        return found;
    DimSet known = dims_set(kernel_kept_dims(s->kernel));
    int room = MAX_SCRATCH / 2 / TRANSPOSED_BYTES; // for a row of each of the smallest blocks
    EACH (node, all) {
        if ((*node)->dims & ~known || !crosses(s->graph, *node, s->plane.row, s->plane.column))
            continue;
        room -= (ALIGNED + spare_columns(s, *node)) * type_size((*node)->type);
        if (room >= 0 && found.count < MOST_TRANSPOSED) PUSH(s->graph->arena, found, *node);
    }
    return found;
}

static int block_rows(const SweepPlanner *s, Nodes loads) {
    int most = MAX_SCRATCH / 2 / nodes_bytes(loads) / (2 * ALIGNED);
    return floor_power_of_two(MAX(TRANSPOSED_BYTES, MIN(most, s->tuning->transposed_block_bytes /
                                                                  type_size(loads.at[0]->type))));
}

int64_t transpose_widest_strip(const SweepPlanner *s, Nodes loads) {
    return MAX(1, MAX_SCRATCH / 2 / nodes_bytes(loads) / block_rows(s, loads) / ALIGNED - 1) *
           ALIGNED;
}

void transpose_store(SweepPlanner *s, Nodes loads, int64_t strip) {
    Graph *g = s->graph;
    CpuSweep *sweep = s->sweep;
    Node *column = ir_index(g, s->plane.column);
    int shift = ALIGNED / type_size(s->kernel->outputs.at[0].tensor->type);
    Node *end = ix_min(g, ix_plus(g, s->cpu->right, shift), s->columns.count);
    Nodes reads = {0};
    sweep->block_rows = block_rows(s, loads);
    EACH (item, loads) {
        Node *load = *item;
        int64_t pitch = strip + spare_columns(s, load);
        Tensor *buffer = cpu_add_buffer(s->cpu, load->tensor->name, "block", load->type,
                                        sweep->block_rows * pitch, "a block of rows, transposed");
        Node *row =
            ix_times(g, ix_mod(g, ir_index(g, s->plane.row), ix(g, sweep->block_rows)), pitch);
        Node *position = ix_add(g, row, ix_sub(g, column, s->cpu->left));
        PUSH(g->arena, reads, ir_load(g, buffer, &position));
        PUSH(g->arena, sweep->transposes,
             (Transpose){buffer, ir_replace(g, load, column, s->cpu->left), ix(g, pitch),
                         linear_stride(g, load, s->plane.column), ix_sub(g, end, s->cpu->left),
                         .is_reversed = ir_is(linear_stride(g, load, s->plane.row), -1),
                         .lanes = s->context->plan->arch->vector_bytes / type_size(load->type)});
    }
    s->stages.at[0]->roots = ir_substitute(g, s->stages.at[0]->roots, loads, reads);
}

// A strip is narrow, so a cache line that two of them shared would be a large part of it. Each
// row's strips are shifted to whole lines, for which the buffers have the columns to spare.
void transpose_shift_strips(const SweepPlanner *s, RowLoop *outputs) {
    if (outputs->form != ROW_PEELED || outputs->inner_first || outputs->first != s->cpu->left ||
        !s->cpu->left_value)
        return;
    outputs->shifted_end = s->columns.count;
    outputs->streamed_from = 1;
}
