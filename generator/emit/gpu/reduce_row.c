// Fills the start of gpu/reduce_passes.cu.in: where a row lies, and how many slots it has.
#include "emit/gpu/share.h"
#include "emit/interface.h"
#include "ir/linear.h"

// Declares the loops' indices at step `number` of their nest; the last counts in steps of `scale`.
static const char *indices(Scope *scope, Loops loops, const char *number, int scale) {
    Graph *g = scope->printer->graph;
    Node *step = scope_variable(scope, TYPE_I64, number);
    Nodes values = loops_split(g, loops, step);
    if (loops.count) LAST(values) = ix_times(g, LAST(values), scale);
    print_expect(scope, values);
    for (int i = 0; i < loops.count; i++)
        scope_line(scope, "FC_UNUSED const int64_t %s = %s;", index_name(g->arena, loops.at[i].dim),
                   print_bare(scope, values.at[i]));
    return scope_take(scope);
}

static void measure(Row *row) {
    const GpuReduce *r = row->reduce;
    Graph *g = row->printer->graph;
    Loop last = LAST(r->passes.folded);
    Loops runs = gpu_reduce_runs(r);
    Holes *holes = row->holes;
    holes_set(holes, "int", r->is_short ? "int32_t" : "int64_t");
    holes_flag(holes, "packed", r->width > 1 && !is_tile(row));
    holes_set(holes, "pack_slots", r->width > 1 && !is_tile(row) ? "packs" : "elements");
    holes_flag(holes, "held", r->held);
    if (r->batches) holes_number(holes, "batches", r->batches);
    holes_set(holes, "along", index_name(g->arena, last.dim));
    holes_set(holes, "length", print_scalar(row->scope, last.count));
    if (runs.count) holes_set(holes, "runs", print_scalar(row->scope, loops_count(g, runs)));
    const char *run_indices = "";
    if (runs.count) run_indices = indices(scope_new(row->printer, row->scope), runs, "run", 1);
    if (r->leader) {
        Scope *scope = runs.count ? scope_new(row->printer, row->scope) : row->scope;
        holes_set(holes, "leader", row_address(scope, linear_origin(g, r->leader, last.dim)));
        holes_number(holes, "leader_bytes", type_size(r->leader->type));
        holes_number(holes, "last_lane", r->width - 1);
        if (runs.count) run_indices = text_format(g->arena, "%s%s", run_indices, scope_take(scope));
    }
    holes_set(holes, "run_indices", run_indices);
}

Row *row_new(const GpuReduce *r, const Scope *function, Holes *holes, bool reads) {
    Printer *printer = function->printer;
    Graph *g = printer->graph;
    Scope *scope = scope_new(printer, function);
    Row *row = NEW(g->arena, (Row){r,
                                   printer,
                                   holes,
                                   scope,
                                   scope,
                                   {.arena = g->arena},
                                   {.arena = g->arena},
                                   {.arena = g->arena}});
    holes_declare(holes, "shares runs leader edges batches loaded kept tests survey");
    holes_number(holes, "width", r->width);
    holes_set(holes, "per_output", is_tile(row) ? text_format(g->arena, "[%d]", r->width) : "");
    Holes *place = holes_new(g->arena, holes);
    holes_set(place, "row_indices",
              indices(scope, gpu_reduce_rows(g, r), "row", is_tile(row) ? r->width : 1));
    if (is_tile(row)) {
        Loop along = gpu_reduce_along(g, r);
        Node *left = along.dim ? ix_sub(g, along.count, ir_index(g, along.dim)) : along.count;
        bool is_full = r->aligned || ir_is(gpu_divides(g, r->width, along.count), true);
        holes_number(holes, "tile", r->width);
        holes_set(
            place, "filled",
            print_scalar(scope, is_full ? ix(g, r->width) : ix_min(g, left, ix(g, r->width))));
        // The outputs that a tile lacks repeat its last one.
        row->output = scope_new(printer, scope);
        if (along.dim)
            scope_bind(row->output, ir_index(g, along.dim),
                       text_format(g->arena, "(%s + %s)", index_name(g->arena, along.dim),
                                   is_full ? "j" : "(j < filled ? j : filled - 1)"));
    }
    if (reads) measure(row);
    for (int i = 0; reads && i < share_count(row); i++) share_add(share_of(row, i), place);
    holes_set(place, "extent", scope_take(scope));
    holes_set(holes, "place", template_render(REDUCE_FILES, "where", place));
    return row;
}
