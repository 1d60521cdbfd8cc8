#include "plan/cpu/memory.h"

#include "ir/linear.h"
#include "plan/cpu/context.h"

Node *bytes_ahead(Graph *g, const Node *load, int64_t bytes) {
    return ix(g, bytes / type_size(load->type));
}

Range bytes_of_tensor(Ranges *ranges, const Node *load) {
    Range bytes = {.low = type_size(load->type), .high = type_size(load->type)};
    EACH (dim, load->tensor->dims) {
        Range size = range_of(ranges, (*dim)->size);
        bytes.low *= size.low;
        bytes.high *= size.high;
    }
    return bytes;
}

int64_t dense_stride(Graph *g, const Node *load, const Dim *lane) {
    if (load->op != OP_LOAD || load->tensor->kind > TENSOR_OUT) return 0;
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op == OP_BOUND || load->args[axis]->reads) return 0;
    Node *stride = linear_stride(g, load, lane);
    return stride && ir_is_const(stride) && stride->value.i <= 4 ? MAX(0, stride->value.i) : 0;
}

AliasingLoads cpu_aliasing_loads(Graph *g, Node *place, Nodes values, const Dim *lane,
                                 const Dim *pixel) {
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
        if (rows.count > MOST) return (AliasingLoads){0};
    }
    return (AliasingLoads){pixel ? linear_origin(g, place, pixel) : place, rows, NULL};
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
