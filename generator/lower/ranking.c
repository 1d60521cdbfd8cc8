#include "lower/ranking.h"

#include "ir/window.h"

#include <assert.h>

enum {
    LONGEST_STEP = 1 << 20, // so that positions in a tile cannot overflow
    // To slide a window by one, and for each of its lines: in elements that are ranked anew.
    SLID_COST = 10,
    SLID_LINE_COST = 2,
};

static const Node *sort_of(const Kernel *kernel) {
    return kernel->outputs.at->value->args[0];
}

static Node *widened(Graph *g, Node *word) {
    return ir_cast(g, word->type == TYPE_I64 ? TYPE_I64 : TYPE_I32, word);
}

// Its results are the sort's words, which each store then takes from these.
static Band band_of(const Kernel *kernel, Node *when) {
    Graph *g = kernel->graph;
    const Dim *dim = LAST(kernel->outputs.at->tensor->dims);
    Band band = {ranges_new(kernel, when), .ranks = {dim, dim->size}, .stores = stores_of(kernel)};
    band.first = ir_replace(g, kernel->outputs.at->value->args[1], ir_index(g, dim), ix(g, 0));
    Nodes words = ir_args(sort_of(kernel));
    EACH (word, words) {
        PUSH(g->arena, band.words, widened(g, *word));
        PUSH(g->arena, band.results, ir_variable(g, LAST(band.words)->type, "word", dim_bit(dim)));
    }
    assert(band.results.count);
    EACH (store, band.stores)
        store->value =
            ir_cast(g, store->value->type, band.results.at[(store->value->slot & RANK_PLACE) != 0]);
    return band;
}

static void band_substitute(Graph *g, Band *band, Nodes from, Nodes to) {
    band->first = ir_substitute(g, NODES(band->first), from, to).at[0];
    band->stores = stores_from(g, ir_substitute(g, stores_roots(g, band->stores), from, to));
}

int band_bytes(const Band *band) {
    return nodes_bytes(band->words);
}

static Loops loops_of_rows(const Kernel *kernel) {
    Loops kept = loops_kept(kernel);
    kept.count--; // the band's own
    return kept;
}

RankedRows ranking_rows(const Kernel *kernel, Node *when) {
    Graph *g = kernel->graph;
    RankedRows r = {band_of(kernel, when), loops_of_rows(kernel), .most = ix(g, 1)};
    EACH (window, kernel->windows) {
        Node *tap = ix_add(g, window_first(g, window), ir_index(g, window->tap));
        r.band.words = window_element(g, window, r.band.words, tap);
        PUSH(g->arena, r.folded, (Loop){window->tap, window_length(g, window)});
        r.most = ix_mul(g, r.most, window_most_elements(g, window));
    }
    r.count = loops_count(g, r.folded);
    r.band.words = loops_drop_own_bounds(kernel, r.band.words, 0);
    if (kernel->kind != KERNEL_REDUCE) return r;
    loops_order(g, r.folded, r.band.words);
    loops_merge(r.band.ranges, &r.folded, &r.band.words);
    return r;
}

bool ranking_is_of_bytes(const Kernel *kernel) {
    return type_size(sort_of(kernel)->type) == 1 && kernel->windows.count == 2;
}

// A tile has a window at every position, of which a stride leaves only some as outputs.
static Node *repays_strides(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *limit = ix(g, LONGEST_STEP), *one = ix(g, 1), *skipped = one, *count = one, *lines = one;
    EACH (window, kernel->windows) {
        skipped = ix_mul(g, skipped, ix_min(g, window->stride, limit));
        lines = count;
        count = ix_mul(g, count, ix_min(g, window->count, limit));
    }
    Node *cost = ix_plus(g, ix_times(g, lines, SLID_LINE_COST), SLID_COST);
    return ir_is(skipped, 1) ? ir_bool(g, true)
                             : ir_binary(g, OP_LE, skipped, ix_max(g, ix_div(g, count, cost), one));
}

Node *ranking_slides(const Kernel *kernel) {
    Graph *g = kernel->graph;
    if (kernel->kind == KERNEL_REDUCE || kernel->windows.count > MAX_SLIDING_DIMS)
        return ir_bool(g, false);
    Node *when = ir_bool(g, true);
    EACH (window, kernel->windows) {
        if (!window->stride ||
            sort_of(kernel)->args[0]->dims & (dim_bit(window->out) | dim_bit(window->tap)))
            return ir_bool(g, false);
        when = ir_and(g, when, ix_at_most(g, window->step, LONGEST_STEP));
    }
    return ir_and(g, when, repays_strides(kernel));
}

// How far the last window lies from the first.
static Node *last_start(Graph *g, const Window *window) {
    return ix_mul(g, ix_plus(g, window->out->size, -1), window->stride);
}

Node *ranking_run(Graph *g, const Window *window) {
    return ix_plus(g, ix_div(g, last_start(g, window), window->step), 1);
}

// Windows share elements only if they lie whole steps apart, so each remainder has its own run.
static Node *runs_of(Graph *g, const Window *window) {
    return ir_is(window->step, 1) ? window->step
                                  : ix_min(g, window->step, ix_plus(g, last_start(g, window), 1));
}

// The positions in a box of these extents, of which the last is a column and the others a line.
static Nodes coordinates(Graph *g, Loops box, Node *line, Node *column) {
    box.count--;
    return nodes_concat(g, loops_split(g, box, line), NODES(column));
}

// The line at these coordinates, and how many lines the box has.
static Node *line_at(Graph *g, Loops box, Nodes at) {
    Node *line = ix(g, 0);
    for (int i = 0; i + 1 < box.count; i++)
        line = ix_add(g, ix_mul(g, line, box.at[i].count), at.at[i]);
    return line;
}

static Node *lines_of(Graph *g, Loops box) {
    box.count--;
    return loops_count(g, box);
}

// A number of 31 bits goes in the lower half of the last word, which moves up; or after a wide key.
static void number_elements(Graph *g, Band *band, Node *number) {
    Node *last = LAST(band->words), *result = LAST(band->results);
    if (last->type == TYPE_I64 && band->words.count == 1) {
        band->words = nodes_copy(g, NODES(last, number));
        return;
    }
    // A place has 32 bits and no sign.
    Node *bias = ix(g, band->words.count > 1 ? INT32_MIN : 0), *half = ix(g, 32);
    Node *word = ir_variable(g, TYPE_I64, "word", result->dims);
    Node *upper = ir_binary(g, OP_ADD, ir_cast(g, TYPE_I64, last), bias);
    LAST(band->words) = ir_or(g, ir_binary(g, OP_SHL, upper, half), number);
    LAST(band->results) = word;
    upper = ir_binary(g, OP_SUB, ir_binary(g, OP_SHR, word, half), bias);
    band_substitute(g, band, NODES(result), NODES(ir_cast(g, result->type, upper)));
}

// What a window leaves out goes last.
static Nodes words_if_held(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Nodes words = nodes_copy(g, ir_args(sort_of(kernel)));
    EACH (word, words) {
        Type type = (*word)->type;
        EACH (window, kernel->windows)
            *word = ir_select(g, window_holds(g, window, ir_index(g, window->at)), *word,
                              word == words.at ? ir_constant(g, type, type_highest(type))
                                               : ix(g, UINT32_MAX));
        *word = widened(g, *word);
    }
    return words;
}

RankedTiles ranking_tiles(const Kernel *kernel, Node *when, Nodes outputs, Nodes elements) {
    Graph *g = kernel->graph;
    DimSet of_lines = dim_state_bit(kernel->windows.at->tap),
           of_columns = dim_state_bit(kernel->windows.at->at);
    RankedTiles t = {band_of(kernel, when),
                     ir_variable(g, TYPE_I64, "tile", 0),
                     ir_variable(g, TYPE_I64, "line", of_lines),
                     ir_variable(g, TYPE_I64, "column", of_columns),
                     ir_variable(g, TYPE_I64, "line", of_columns),
                     .is_output = ir_bool(g, true),
                     .key = sort_of(kernel)->type,
                     .holds_line = ir_bool(g, true)};
    Loops rows = loops_of_rows(kernel), tasks = {0}, tile = {0}, extent = {0}, window = {0};
    DimSet slid = 0;
    EACH (w, kernel->windows) slid |= dim_bit(w->out);
    EACH (loop, rows)
        if (!(slid & dim_bit(loop->dim))) PUSH(g->arena, tasks, *loop);
    int others = tasks.count;
    EACH (w, kernel->windows) {
        Node *size = outputs.at[w - kernel->windows.at];
        PUSH(g->arena, tasks,
             (Loop){w->out, ix_mul(g, ix_ceil_div(g, ranking_run(g, w), size), runs_of(g, w))});
        PUSH(g->arena, tile, (Loop){w->out, size});
        PUSH(g->arena, extent, (Loop){w->at, elements.at[w - kernel->windows.at]});
        PUSH(g->arena, window, (Loop){w->tap, w->count});
    }
    assert(tile.count && extent.count && window.count);
    Nodes indices = {0}, output = loops_split(g, tasks, t.tile), element = nodes_copy(g, output);
    EACH (loop, tasks) PUSH(g->arena, indices, ir_index(g, loop->dim));
    Nodes of_output = coordinates(g, tile, t.line, t.column),
          of_element = coordinates(g, extent, t.line, t.column),
          of_other = coordinates(g, extent, t.other_line, t.column);
    Nodes element_indices = nodes_copy(g, indices);
    Node *is_stored = ir_bool(g, true);
    for (int i = 0; i < tile.count; i++) {
        const Window *w = &kernel->windows.at[i];
        Node *task = output.at[others + i], *runs = runs_of(g, w);
        Node *corner =
            ix_add(g, ix_mul(g, ix_mul(g, ix_div(g, task, runs), tile.at[i].count), w->step),
                   ix_mod(g, task, runs));
        Node *start = ix_add(g, corner, ix_mul(g, of_output.at[i], w->step));
        output.at[others + i] = ix_div(g, start, w->stride);
        t.is_output = ir_and(g, t.is_output, ir_binary(g, OP_LE, start, last_start(g, w)));
        is_stored =
            ir_and(g, is_stored, ir_binary(g, OP_EQ, ix_mod(g, start, w->stride), ix(g, 0)));
        // What no window holds may lie outside the input, so the last element stands in for it.
        Node *last = ix_add(g, last_start(g, w), ix_mul(g, ix_plus(g, w->count, -1), w->step));
        Node *position = ix_add(g, corner, ix_mul(g, of_element.at[i], w->step));
        element_indices.at[others + i] = ir_index(g, w->at);
        element.at[others + i] = ix_add(g, ix_min(g, position, last), window_offset(g, w));
        if (i + 1 < tile.count)
            t.holds_line =
                ir_and(g, t.holds_line,
                       ir_inside(g, ix_sub(g, of_other.at[i], of_output.at[i]), w->count));
    }
    t.band.words = ir_substitute(g, loops_drop_own_bounds(kernel, words_if_held(kernel), slid),
                                 element_indices, element);
    band_substitute(g, &t.band, indices, output);
    t.band.stores = stores_if(g, is_stored, t.band.stores);
    t.tiles = loops_count(g, tasks);
    t.lines = lines_of(g, extent), t.pitch = LAST(extent).count;
    t.output_lines = lines_of(g, tile), t.output_columns = LAST(tile).count;
    t.window_lines = lines_of(g, window), t.window_columns = LAST(window).count;
    t.output_line = line_at(g, extent, of_output);
    t.window_line = line_at(g, extent, coordinates(g, window, t.line, t.column));
    number_elements(g, &t.band, ix_add(g, ix_mul(g, t.line, t.pitch), t.column));
    return t;
}
