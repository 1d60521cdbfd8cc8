// Fills gpu/ranks.cu.in.
#include "plan/gpu/ranks.h"

#include "emit/gpu/device.h"
#include "emit/gpu/step.h"

#define FILES "gpu/ranks.cu.in " DEVICE_FILES

// Sets the holes NAME and NAME_lines.
static void fill_value(Holes *holes, const char *name, const Scope *outer, Node *value) {
    Scope *scope = scope_new(outer->printer, outer);
    holes_set(holes, name, print_bare(scope, value));
    holes_set(holes, text_concat(scope->lines.arena, name, "_lines"), scope_take(scope));
}

// What the functions that know the kernel say; `scope` knows what their parameters stand for.
static void fill_band(Holes *holes, const Scope *outer, const Band *band, Nodes words,
                      Stores stores) {
    Printer *printer = outer->printer;
    Arena *arena = printer->graph->arena;
    Scope *scope = scope_new(printer, outer);
    print_expect(scope, words);
    for (int i = 0; i < words.count; i++) {
        const char *word = print_bare(scope, words.at[i]);
        scope_line(scope, "item.word[%d] = %s;", i, word);
    }
    holes_set(holes, "words_of_item", scope_take(scope));
    scope = scope_new(printer, outer);
    for (int i = 0; i < band->results.count; i++)
        scope_bind(scope, band->results.at[i], text_format(arena, "item.word[%d]", i));
    scope_bind(scope, ir_index(printer->graph, band->ranks.dim), "step");
    holes_set(holes, "stores", print_step(scope, &(Step){.stores = stores}));
    fill_value(holes, "width", outer, band->ranks.count);
}

// The roots, at step `flat` of the loops. A division in 32 bits is much the faster.
static Nodes at_step(Graph *g, Nodes roots, Loops loops, Node *flat, bool is_32_bit) {
    Nodes indices = {0}, positions = loops_split(g, loops, flat);
    EACH (loop, loops) PUSH(g->arena, indices, ir_index(g, loop->dim));
    for (int i = loops.count - 1; i >= 0 && is_32_bit && loops.count > 1; i--) {
        Node *count = ir_cast(g, TYPE_U32, loops.at[i].count);
        flat = ir_cast(g, TYPE_U32, flat);
        positions.at[i] = ir_cast(g, TYPE_I64, i ? ir_binary(g, OP_MOD, flat, count) : flat);
        flat = ir_binary(g, OP_DIV, flat, count);
    }
    return ir_substitute(g, roots, indices, positions);
}

static void fill_rows(Functions *f, Holes *holes, const GpuRanks *r) {
    Graph *g = f->printer->graph;
    const RankedRows *rows = r->rows;
    Scope *scope = scope_new(f->printer, NULL);
    Node *row = scope_variable(scope, TYPE_I64, "row");
    Nodes words =
        at_step(g, r->band->words, rows->folded, scope_variable(scope, TYPE_I64, "number"), true);
    Nodes sizes = at_step(g, NODES(rows->count, r->band->first), rows->kept, row, false);
    fill_band(holes, scope, r->band, at_step(g, words, rows->kept, row, false),
              stores_from(g, at_step(g, stores_roots(g, r->band->stores), rows->kept, row, false)));
    fill_value(holes, "count", scope, sizes.at[0]);
    fill_value(holes, "lowest", scope, sizes.at[1]);

    Nodes values = NODES(loops_count(g, rows->kept), r->wanted, r->chunk, r->chunks, r->run);
    static const char *const names[] = {"rows", "wanted", "chunk", "chunks", "run"};
    print_expect(scope, values);
    for (int i = 0; i < values.count; i++) {
        const char *value = print_bare(scope, values.at[i]);
        scope_line(scope, "FC_UNUSED const int64_t %s = %s;", names[i], value);
    }
    holes_set(holes, "sizes", scope_take(scope));
}

static void fill_tiles(Functions *f, Holes *holes, const RankedTiles *t) {
    Scope *scope = scope_new(f->printer, NULL);
    scope_bind(scope, t->tile, "tile");
    scope_bind(scope, t->line, "line");
    scope_bind(scope, t->column, "column");
    scope_bind(scope, t->other_line, "other_line");
    fill_band(holes, scope, &t->band, t->band.words, t->band.stores);
    const struct {
        const char *hole;
        Node *value;
    } values[] = {{"lowest", t->band.first},
                  {"is_output", t->is_output},
                  {"holds_line", t->holds_line},
                  {"output_line", t->output_line},
                  {"window_line", t->window_line},
                  {"tiles", t->tiles},
                  {"pitch", t->pitch},
                  {"output_lines", t->output_lines},
                  {"output_columns", t->output_columns},
                  {"window_lines", t->window_lines},
                  {"window_columns", t->window_columns}};
    for (int i = 0; i < COUNT_OF(values); i++)
        fill_value(holes, values[i].hole, scope, values[i].value);
}

void gpu_ranks_emit(Functions *f, const Variant *variant) {
    const GpuRanks *r = variant->gpu->ranks;
    Arena *arena = f->text.arena;
    Holes *holes = gpu_kernel_holes(f, variant, r->band->ranges);
    Type word = r->band->words.at[0]->type;
    holes_set(holes, "T", type_c_name(word));
    holes_number(holes, "bits", 8L * type_size(word));
    holes_number(holes, "words", r->band->words.count);
    holes_flag(holes, "pairs", r->band->words.count > 1);
    holes_setf(holes, "item", "fc_%s_item%dx%d", f->printer->unit, 8 * type_size(word),
               r->band->words.count);
    holes_set(holes, "own", variant->launches.at->function);
    holes_number(holes, "capacity", r->capacity);
    holes_number(holes, "log2_capacity", __builtin_ctz((unsigned)r->capacity));
    holes_number(holes, "least_tile",
                 MIN(r->capacity, helpers_arch(f->printer->helpers)->tuning->ranked_tile));
    holes_number(holes, "ways", MERGED_RUNS);
    holes_flag(holes, "merges", variant->launches.count > 1);
    gpu_define_from(f, FILES, holes, "item_type");
    if (r->tiles) return fill_tiles(f, holes, r->tiles), gpu_add_kernel(f, FILES, "slide", holes);
    fill_rows(f, holes, r);
    gpu_add_kernel(f, FILES, r->selects ? "select" : "sort", holes);
    if (variant->launches.count > 1) gpu_add_kernel(f, FILES, "merge", holes);
    for (int i = 1; i < variant->launches.count; i++) {
        Holes *round = holes_new(arena, holes);
        holes_set(round, "function", variant->launches.at[i].function);
        holes_number(round, "round", i - 1);
        gpu_add_kernel(f, FILES, "merging_kernel", round);
    }
}
