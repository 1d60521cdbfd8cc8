// Fills cpu/ranks.c.in.
#include "emit/cpu/cpu.h"

#include <assert.h>

#define FILES "cpu/ranks.c.in cpu/cpu.c.in"

// An element's words lie side by side, in `items`.
static Stores word_stores(Scope *scope, const Band *band, Node *number) {
    Graph *g = scope->printer->graph;
    Tensor *items = NEW(g->arena, (Tensor){"'items", TENSOR_BUFFER, band->words.at[0]->type,
                                           .strides = nodes_copy(g, NODES(ix(g, 1))).at});
    PUSH(g->arena, items->dims,
         NEW(g->arena, (Dim){"word", .kind = DIM_HIDDEN, .size = ix(g, MAX_SIZE)}));
    Stores stores = {0};
    for (int i = 0; i < band->words.count; i++) {
        Node *at = ix_plus(g, ix_times(g, number, band->words.count), i);
        PUSH(g->arena, stores,
             (Store){ir_load(g, items, &at), band->words.at[i], ir_bool(g, true)});
    }
    assert(stores.count);
    return stores;
}

static void fill_band(Holes *holes, Scope *output, const Band *band) {
    Arena *arena = output->lines.arena;
    holes_set(holes, "lowest", print_bare(output, band->first));
    holes_set(holes, "ranks", print_scalar(output, band->ranks.count));
    holes_set(holes, "band_lines", scope_take(output));
    holes_set(holes, "j", index_name(arena, band->ranks.dim));
    Scope *rank = scope_new(output->printer, output);
    for (int i = 0; i < band->results.count; i++)
        scope_bind(rank, band->results.at[i], text_format(arena, "item[%d]", i));
    holes_set(holes, "stores", print_stores(rank, band->stores));
}

static const char *fill_rows(Function f, const CpuRanks *ranks) {
    Printer *printer = f.task->printer;
    Graph *g = printer->graph;
    const RankedRows *rows = ranks->rows;
    Scope *row = scope_new(printer, f.task);
    holes_set(f.holes, "most", print_scalar(row, rows->most));
    holes_set(f.holes, "most_lines", scope_take(row));
    cpu_declare_indices(row, rows->kept, "unit");
    Scope *run = cpu_window_runs(f.holes, row, &(Passes){.folded = rows->folded});
    holes_set(f.holes, "row_lines", scope_take(row));
    const Dim *lane = LAST(rows->folded).dim;
    Node *number = ir_index(g, lane);
    if (rows->folded.count > 1)
        number = ix_add(
            g, ix_mul(g, scope_variable(run, TYPE_I64, "run"), LAST(rows->folded).count), number);
    Stores stores = word_stores(run, &rows->band, number);
    holes_set(f.holes, "items", print_pointer(printer, stores.at->place->tensor));
    holes_set(f.holes, "run_lines", scope_take(run));
    holes_set(f.holes, "whole", print_stores(cpu_lanes(run, lane, ranks->lanes, NULL, 0), stores));
    holes_declare(f.holes, "tail shortlist");
    if (ranks->lanes > 1)
        holes_set(f.holes, "tail",
                  print_stores(cpu_lanes(run, lane, ranks->lanes, "n", 0), stores));
    if (ranks->filters)
        holes_set(f.holes, "shortlist",
                  helper_vector(printer->helpers,
                                text_format(g->arena, "shortlist%d", stores.count),
                                stores.at->place->type, ranks->sorting_lanes));
    fill_band(f.holes, row, &rows->band);
    return template_render(FILES, "rows", f.holes);
}

static const char *fill_tiles(Function f, const CpuRanks *ranks) {
    Printer *printer = f.task->printer;
    Graph *g = printer->graph;
    const RankedTiles *t = ranks->tiles;
    const struct {
        const char *name;
        Node *value;
    } sizes[] = {{"lines", t->lines},
                 {"pitch", t->pitch},
                 {"output_lines", t->output_lines},
                 {"output_columns", t->output_columns},
                 {"window_lines", t->window_lines},
                 {"window_columns", t->window_columns}};
    Scope *top = scope_new(printer, f.task);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        scope_line(top, "const int64_t %s = %s;", sizes[i].name, print_bare(top, sizes[i].value));
        if (sizes[i].value->count) scope_bind(top, sizes[i].value, sizes[i].name);
    }
    holes_set(f.holes, "sizes", scope_take(top));
    scope_bind(top, t->tile, "unit");
    scope_bind(top, t->line, "line");
    scope_bind(top, t->column, "column");

    Scope *line = scope_new(printer, top);
    Stores stores = word_stores(line, &t->band, ix_add(g, ix_mul(g, t->line, t->pitch), t->column));
    holes_set(f.holes, "items", print_pointer(printer, stores.at->place->tensor));
    print_hoist(line, t->band.words, t->column->dims);
    holes_set(f.holes, "element_line", scope_take(line));
    holes_set(f.holes, "element", print_stores(scope_new(printer, line), stores));

    Scope *part = scope_new(printer, top), *outputs = scope_new(printer, top);
    holes_set(f.holes, "window_line", print_scalar(part, t->window_line));
    holes_set(f.holes, "window_line_lines", scope_take(part));
    holes_set(f.holes, "output_line", print_scalar(outputs, t->output_line));
    print_hoist(
        outputs,
        nodes_concat(g, NODES(t->is_output, t->band.first), ir_args(t->band.stores.at->place)),
        t->column->dims | dim_bit(t->band.ranks.dim));
    holes_set(f.holes, "output_line_lines", scope_take(outputs));
    Scope *output = scope_new(printer, outputs);
    holes_set(f.holes, "is_output", print_scalar(output, t->is_output));
    holes_set(f.holes, "output_lines", scope_take(output));
    fill_band(f.holes, output, &t->band);
    if (!ranks->counting_lanes) return template_render(FILES, "tiles", f.holes);
    Helpers *helpers = printer->helpers;
    int lanes = ranks->counting_lanes, of_group = MIN(lanes, 16);
    holes_set(f.holes, "exchange",
              helper_vector(helpers, "histogram_exchange", TYPE_U16, of_group));
    holes_set(f.holes, "slide", helper_vector(helpers, "histogram_slide", TYPE_U16, lanes));
    holes_set(f.holes, "find", helper_vector(helpers, "histogram_find", TYPE_U16, of_group));
    holes_set(f.holes, "least", type_is_signed(t->key) ? "INT8_MIN" : "0");
    return template_render(FILES, "histograms", f.holes);
}

const char *cpu_emit_ranks(Function f) {
    const CpuRanks *ranks = f.variant->cpu->ranks;
    Nodes words = ranks->band->words;
    holes_set(f.holes, "T", type_c_name(words.at[0]->type));
    holes_number(f.holes, "words", words.count);
    holes_number(f.holes, "aligned", ALIGNED / type_size(words.at[0]->type));
    holes_number(f.holes, "N", ranks->lanes);
    holes_set(f.holes, "sort",
              helper_vector(f.task->printer->helpers,
                            text_format(f.task->lines.arena, "sort%d", words.count),
                            words.at[0]->type, ranks->sorting_lanes));
    holes_set(f.holes, "units", print_bare(f.task, ranks->units));
    holes_set(f.holes, "slot_bytes", print_scalar(f.task, ranks->slot_bytes));
    holes_set(f.holes, "slot_lines", scope_take(f.task));
    return (ranks->tiles ? fill_tiles : fill_rows)(f, ranks);
}
