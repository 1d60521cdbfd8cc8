// A running window down the rows, whose lanes are columns. A block has one row less than a window,
// and is cut into chunks. Only one chunk's suffixes are kept, and a total for each of the others,
// so the rows on the stack and a sum's longest chain are both about the root of the window.
#include "plan/cpu/running_window.h"

#include "ir/linear.h"
#include "ir/window.h"
#include "lower/interior.h"
#include "plan/cpu/memory.h"

enum {
    MOST_CHUNKS = 48,
    // A term joins its chunk's total, the other totals, and then a suffix. What is left of the
    // longest chain is for the window along the row.
    LONGEST_ROUNDING_CHUNK = (MAX_CHAIN - 2 * RENEWED_STEPS - 16 - MOST_CHUNKS) / 2,
    OTHER_ROWS = 3, // the results, the identity, and the suffix past the chunk
};

static Node *block_rows(const RunningPlanner *r) {
    Graph *g = r->graph;
    return r->fold->without.count ? ix(g, 1) : ix_max(g, ix_plus(g, r->down->count, -1), ix(g, 1));
}

static int64_t usual_chunk_rows(const RunningPlanner *r) {
    return MIN(r->s.tuning->running_chunk_rows, LONGEST_ROUNDING_CHUNK);
}

static Node *chunk_rows(const RunningPlanner *r) {
    Graph *g = r->graph;
    return ix_max(g, ix_min(g, block_rows(r), ix(g, usual_chunk_rows(r))),
                  ix_ceil_div(g, block_rows(r), ix(g, MOST_CHUNKS)));
}

static Node *chunk_count(const RunningPlanner *r) {
    return ix_ceil_div(r->graph, block_rows(r), chunk_rows(r));
}

Node *running_down_pitch(const RunningPlanner *r) {
    Graph *g = r->graph;
    Node *rows = r->fold->without.count
                     ? ix(g, 2)
                     : ix_plus(g, ix_add(g, chunk_rows(r), chunk_count(r)), OTHER_ROWS);
    return ix_times(g, ix_div(g, ix(g, r->down_room / r->lanes), rows), r->lanes);
}

Node *running_down_fits(const RunningPlanner *r) {
    int64_t rows = r->down_room / r->lanes - OTHER_ROWS, chunk = rows - MOST_CHUNKS;
    if (r->fold->rounds) chunk = MIN(chunk, LONGEST_ROUNDING_CHUNK);
    if (chunk < LONGEST_ROUNDING_CHUNK) { // a large state leaves room for a few usual chunks
        int64_t usual = usual_chunk_rows(r), chunks = MIN(rows - usual, MOST_CHUNKS);
        return chunks > 0 ? ix_at_most(r->graph, r->down->count, usual * chunks)
                          : ir_bool(r->graph, false);
    }

    return r->fold->without.count ? ir_bool(r->graph, true)
                                  : ix_at_most(r->graph, r->down->count, chunk * MOST_CHUNKS);
}

// A strip's rows lie too far apart for the hardware to follow.
static void prefetch_rows(const RunningPlanner *r, RowLoop *loop, int direction) {
    Graph *g = r->graph;
    Nodes all = ir_reach(g, interior_find(g, r->element, NULL, 0).roots);
    EACH (load, all) {
        Node *row =
            dense_stride(g, *load, loop->column) ? linear_stride(g, *load, loop->row) : NULL;
        if (row && !ir_is(row, 0) && loop->prefetches.count < r->s.tuning->sweep_prefetches)
            PUSH(g->arena, loop->prefetches,
                 (Prefetch){*load,
                            ix_times(g, row, (int64_t)direction * r->s.tuning->running_rows_ahead),
                            .is_far = true});
    }
}

static void prefetch_outputs(RunningPlanner *r, RowLoop *loop) {
    Graph *g = r->graph;
    Node *place = stores_from(g, r->stores).at[0].place;
    Node *row = ix_plus(g, running_variable(r, "output_row"), r->s.tuning->running_rows_ahead);
    place = ir_substitute(g, NODES(place),
                          NODES(ir_index(g, r->s.plane.row), ir_index(g, r->s.plane.column)),
                          NODES(row, ir_index(g, loop->column)))
                .at[0];
    if (dense_stride(g, place, loop->column) == 1)
        PUSH(g->arena, loop->prefetches,
             (Prefetch){place, ix(g, 0), .for_writing = true, .is_far = true});
}

Tensors running_down(RunningPlanner *r, Node *first, Node *end, Nodes places) {
    Graph *g = r->graph;
    const RunningFold *fold = r->fold;
    Tensors arrays = running_arrays(r, "rows", r->down_room, "rows of a strip, `pitch` apart");
    RunningDown *down = NEW(g->arena, (RunningDown){.length = r->down->count,
                                                    .offset = window_offset(g, r->down),
                                                    .first = first,
                                                    .end = end});
    CpuVariant *cpu = r->s.cpu;
    if (!fold->without.count) {
        cpu_define(cpu, "block_rows", block_rows(r), "outputs whose windows all share a row");
        cpu_define(cpu, "chunk_rows", chunk_rows(r), "and those whose suffixes are kept together");
        cpu_define(cpu, "chunks", chunk_count(r), "in a block");
    }
    cpu_define(cpu, "pitch", running_down_pitch(r), "the most columns that the rows can have");
    Node *low = running_variable(r, "low"), *high = running_variable(r, "high");
    Node *column = ix_sub(g, ir_index(g, r->s.own.column), low);
    Nodes target = running_places(g, arrays, ix_add(g, running_variable(r, "target"), column));
    Nodes source = running_places(g, arrays, ix_add(g, running_variable(r, "source"), column));
    Nodes joined = running_join(g, fold, source, r->element), results = joined, kept = joined;
    down->source = source;
    down->target = target;
    down->accumulate = running_row_loop(r, low, high, running_stores(g, target, joined));

    if (fold->without.count) {
        Node *row = ir_index(g, r->s.own.row);
        Nodes oldest = ir_substitute(g, r->element, NODES(row),
                                     NODES(ix_sub(g, row, ix_plus(g, down->length, -1))));
        kept = running_without(g, fold, joined, oldest);
    } else {
        results = running_join(
            g, fold, running_places(g, arrays, ix_add(g, running_variable(r, "suffix"), column)),
            joined);
    }
    bool is_to_output = places.count;
    if (!is_to_output) places = running_places(g, arrays, column);
    down->advance = running_row_loop(
        r, low, high,
        nodes_concat(g, running_stores(g, target, kept), running_stores(g, places, results)));
    if (!fold->without.count) {
        prefetch_rows(r, &down->accumulate, -1);
        prefetch_rows(r, &down->advance, 1);
    }
    if (!r->along || is_to_output) prefetch_outputs(r, &down->advance);
    r->running->down = down;
    r->s.sweep->height = ix_ceil_div(g, r->s.sweep->rows.count, block_rows(r));
    return arrays;
}
