// A running window along a row. Its suffixes and prefixes are scans within each vector, with a
// carry between vectors. A chunk of outputs is as long as a window, or as the stack allows; the
// elements that all of its windows hold are then folded plainly. A short window, and one whose
// elements are a pixel apart, is joined from runs of 4, 16 and so on instead; but an exact sum of
// pixels is a difference of running sums.
#include "plan/cpu/running_window.h"

#include "ir/narrow.h"
#include "ir/window.h"
#include "lower/interior.h"
#include "plan/cpu/memory.h"

// The longest window that is folded without scans. A chunk needs one of more than a vector.
static int longest_direct(const RunningPlanner *r) {
    enum { FIXED_STEPS = 6 }; // for a run of four, and for what the runs leave
    enum { MOST_RUNS = 16 };  // which the template unrolls
    int steps =
        r->s.tuning->running_direct_steps / MAX(1, ir_cost(r->graph, r->fold->join, ~(DimSet)0));
    return r->fold->without.count && !r->s.plane.channel
               ? 0
               : MAX(r->lanes, 4 * MIN(MOST_RUNS, steps - FIXED_STEPS));
}

// The buffers also hold the runs of the last short window.
static Node *chunk_length(const RunningPlanner *r) {
    Graph *g = r->graph;
    int64_t room = r->along_room - round_up(longest_direct(r), r->lanes);
    if (r->fold->without.count) return ix(g, room);
    Node *vectors =
        ix_div(g, ix_min(g, ix_plus(g, r->along->count, -1), ix(g, room)), ix(g, r->lanes));
    return ix_times(g, ix_max(g, vectors, ix(g, 1)), r->lanes);
}

Node *running_along_define(const RunningPlanner *r) {
    Graph *g = r->graph;
    if (r->s.plane.channel) {
        Node *vectors =
            ix_div(g, ix_sub(g, ix(g, r->along_room - r->lanes), running_halo(r)), ix(g, r->lanes));
        return cpu_define(r->s.cpu, "span", ix_times(g, vectors, r->lanes),
                          "outputs whose runs fit on the stack");
    }
    Node *chunk = chunk_length(r);
    int64_t wanted = MIN(r->along_room - longest_direct(r),
                         r->s.tuning->running_span_bytes / nodes_bytes(r->fold->state));
    cpu_define(r->s.cpu, "chunk_columns", chunk, "outputs whose suffixes are scanned together");
    return cpu_define(r->s.cpu, "span",
                      ix_mul(g, ix_max(g, ix_div(g, ix(g, wanted), chunk), ix(g, 1)), chunk),
                      "and those that are written together");
}

// Memory is idle while a span is scanned, so that fetches the outputs' lines, and the next inputs.
static Prefetches next_lines(const RunningPlanner *r, Nodes source) {
    Graph *g = r->graph;
    const Dim *column = r->s.own.column;
    Prefetches lines = {0};
    Stores stores = stores_from(g, r->stores);
    Nodes all = ir_reach(g, source);
    EACH (store, stores)
        PUSH(g->arena, all,
             ir_replace(g, store->place, ir_index(g, r->s.plane.column), ir_index(g, column)));
    EACH (place, all) {
        if (dense_stride(g, *place, column) != 1 || lines.count == r->s.tuning->sweep_prefetches)
            continue;
        bool writes = (*place)->tensor->kind == TENSOR_OUT;
        Node *ahead = writes ? ix(g, 0)
                             : ix_add(g, running_halo(r),
                                      bytes_ahead(g, *place, r->s.tuning->sweep_read_ahead));
        PUSH(g->arena, lines, (Prefetch){*place, ahead, writes, .is_far = true});
    }
    return lines;
}

Nodes running_along(RunningPlanner *r, Nodes source) {
    Graph *g = r->graph;
    const Dim *column = r->s.own.column;
    Ranges *ranges = r->s.cpu->ranges;
    Tensors arrays = running_arrays(
        r, "span", r->along_room, "for each output of a span, a suffix and then the whole window");
    Interior interior = interior_find(g, source, column, 0);
    int bytes = r->s.context->plan->arch->vector_bytes / r->lanes;
    Node *length = r->along->count;
    int direct = longest_direct(r);
    RunningAlong along = {
        .length = length,
        .offset = ix_mul(g, window_offset(g, r->along), r->s.channels),
        .column = column,
        .most_runs = r->s.plane.channel ? MAX(4, direct / 4) : direct / 4,
        .is_direct = MAX(1, range_of(ranges, length).low) > direct ? ir_bool(g, false)
                                                                   : ix_at_most(g, length, direct),
        .renews = r->fold->rounds && range_of(ranges, length).high > RENEWED_STEPS * r->lanes,
        .is_inner = interior_has_vector(g, interior, column, r->lanes),
        .inner = narrow_to(ranges, interior.roots, dim_bit(column), bytes),
        .edge = narrow_to(ranges, source, dim_bit(column), bytes)};
    Node *start = running_variable(r, "start");
    along.places = running_places(g, arrays, ix_sub(g, ir_index(g, column), start));
    along.runs = along.places;
    if (r->s.plane.channel) {
        along.channels = r->s.channels, along.is_direct = ir_bool(g, true), along.renews = false;
        Tensors runs = running_arrays(r, "runs", r->along_room,
                                      "for each position, the run of elements that begins there");
        Node *position = ix_sub(g, ir_index(g, column), start);
        along.runs = running_places(g, runs, position);
        if (r->fold->without.count && ir_is_const(along.channels) &&
            along.channels->value.i <= r->lanes) {
            Nodes last = running_places(g, runs, ix_add(g, position, running_halo(r)));
            along.differences = running_join(
                g, r->fold, running_without(g, r->fold, last, along.runs), r->fold->other);
        }
    }
    along.prefetches = next_lines(r, interior.roots);
    r->running->along = NEW(g->arena, along);
    return running_places(g, arrays, ix_sub(g, ir_index(g, r->s.plane.column), start));
}
