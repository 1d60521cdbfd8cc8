#include "lower/ranking.h"

#include "ir/window.h"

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
        r.band.words =
            ir_substitute(g, r.band.words, NODES(ir_index(g, window->at), ir_index(g, window->tap)),
                          NODES(window_position(g, window, tap), tap));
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

bool ranking_can_slide(const Kernel *kernel) {
    const Node *sort = sort_of(kernel);
    bool can = kernel->kind != KERNEL_REDUCE && kernel->windows.count <= MAX_SLIDING_DIMS &&
               sort->count == 1;
    EACH (window, kernel->windows)
        can = can && window->stride && ir_is(window->stride, 1) && ir_is(window->step, 1) &&
              !(sort->args[0]->dims & (dim_bit(window->out) | dim_bit(window->tap)));
    return can;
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

// A number of 31 bits goes in the lower half of a narrow key, and after a wide one.
static void number_elements(Graph *g, Band *band, Node *number) {
    Node *key = band->words.at[0], *result = band->results.at[0];
    if (key->type == TYPE_I64) {
        band->words = nodes_copy(g, NODES(key, number));
        return;
    }
    Node *half = ix(g, 32), *word = ir_variable(g, TYPE_I64, "word", result->dims);
    band->words.at[0] = ir_or(g, ir_binary(g, OP_SHL, ir_cast(g, TYPE_I64, key), half), number);
    band->results.at[0] = word;
    band_substitute(g, band, NODES(result),
                    NODES(ir_cast(g, TYPE_I32, ir_binary(g, OP_SHR, word, half))));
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
                     .holds_line = ir_bool(g, true)};
    Loops rows = loops_of_rows(kernel), tasks = {0}, tile = {0}, extent = {0}, window = {0};
    DimSet slid = 0;
    EACH (w, kernel->windows) slid |= dim_bit(w->out);
    EACH (loop, rows)
        if (!(slid & dim_bit(loop->dim))) PUSH(g->arena, tasks, *loop);
    int others = tasks.count;
    EACH (w, kernel->windows) {
        Node *size = outputs.at[w - kernel->windows.at];
        PUSH(g->arena, tasks, (Loop){w->out, ix_ceil_div(g, w->out->size, size)});
        PUSH(g->arena, tile, (Loop){w->out, size});
        PUSH(g->arena, extent, (Loop){w->at, elements.at[w - kernel->windows.at]});
        PUSH(g->arena, window, (Loop){w->tap, w->count});
    }
    Nodes indices = {0}, output = loops_split(g, tasks, t.tile), element = nodes_copy(g, output);
    EACH (loop, tasks) PUSH(g->arena, indices, ir_index(g, loop->dim));
    Nodes of_output = coordinates(g, tile, t.line, t.column),
          of_element = coordinates(g, extent, t.line, t.column),
          of_other = coordinates(g, extent, t.other_line, t.column);
    Nodes element_indices = nodes_copy(g, indices);
    Node *key = t.band.words.at[0];
    for (int i = 0; i < tile.count; i++) {
        const Window *w = &kernel->windows.at[i];
        Node *corner = ix_mul(g, output.at[others + i], tile.at[i].count);
        output.at[others + i] = ix_add(g, corner, of_output.at[i]);
        t.is_output =
            ir_and(g, t.is_output, ir_binary(g, OP_LT, output.at[others + i], w->out->size));
        // What no window holds may lie outside the input, so the last element stands in for it.
        Node *last = ix_plus(g, ix_add(g, w->out->size, w->count), -2);
        element_indices.at[others + i] = ir_index(g, w->at);
        element.at[others + i] =
            ix_add(g, ix_min(g, ix_add(g, corner, of_element.at[i]), last), window_offset(g, w));
        key = ir_select(g, window_holds(g, w, ir_index(g, w->at)), key,
                        ir_constant(g, key->type, type_highest(key->type)));
        if (i + 1 < tile.count)
            t.holds_line =
                ir_and(g, t.holds_line,
                       ir_inside(g, ix_sub(g, of_other.at[i], of_output.at[i]), w->count));
    }
    t.band.words =
        ir_substitute(g, loops_drop_own_bounds(kernel, NODES(key), slid), element_indices, element);
    band_substitute(g, &t.band, indices, output);
    t.tiles = loops_count(g, tasks);
    t.lines = lines_of(g, extent), t.pitch = LAST(extent).count;
    t.output_lines = lines_of(g, tile), t.output_columns = LAST(tile).count;
    t.window_lines = lines_of(g, window), t.window_columns = LAST(window).count;
    t.output_line = line_at(g, extent, of_output);
    t.window_line = line_at(g, extent, coordinates(g, window, t.line, t.column));
    number_elements(g, &t.band, ix_add(g, ix_mul(g, t.line, t.pitch), t.column));
    return t;
}
