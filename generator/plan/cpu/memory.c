#include "plan/cpu/memory.h"

#include "ir/linear.h"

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

int steps_in_line(const Tuning *tuning, const Node *load, int lanes) {
    return MAX(1, tuning->line_bytes / (lanes * type_size(load->type)));
}

int64_t dense_stride(Graph *g, const Node *load, const Dim *lane) {
    if (load->op != OP_LOAD || load->tensor->kind > TENSOR_OUT) return 0;
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op == OP_BOUND || load->args[axis]->reads) return 0;
    Node *stride = linear_stride(g, load, lane);
    return stride && ir_is_const(stride) && stride->value.i <= MAX_LANE_STRIDE
               ? MAX(0, stride->value.i)
               : 0;
}

AliasingLoads cpu_aliasing_loads(const CpuVariant *cpu, Node *place, Nodes values, const Dim *lane,
                                 const Dim *pixel) {
    Graph *g = cpu->ranges->graph;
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
        if (rows.count > cpu->tuning->aliasing_loads) return (AliasingLoads){0};
    }
    return (AliasingLoads){pixel ? linear_origin(g, place, pixel) : place, rows, NULL};
}
