// Fills the holes of cpu/sweep.c.in: rows of outputs, and of the line buffers that they read.
#include "emit/cpu.h"

#include "ir/linear.h"

#include <stdlib.h>

enum { SHORT_ROW = 4, LONG_ROW = 8 }; // in vectors
enum {
    STREAMED_ROW = 2048
}; // bytes; in a shorter one, the lines at its ends cost what streaming saves

static void fill_body(Holes *holes, const char *hole, Scope *scope, Stores stores) {
    print_effects(scope, (Nodes){0}, (Nodes){0}, stores);
    holes_set(holes, hole, scope_take(scope));
}

static bool same_stores(Stores a, Stores b) {
    for (int i = 0; i < a.count; i++)
        if (a.at[i].value != b.at[i].value || a.at[i].when != b.at[i].when) return false;
    return true;
}

// A long row's whole vectors begin where its first output is aligned.
static void fill_alignment(Holes *holes, Scope *row, const Stage *stage) {
    Graph *g = row->printer->graph;
    const Node *place = stage->inner.at[0].place;
    bool aligns = stage->lanes > 1 && ir_is(linear_stride(g, place, stage->column), 1);
    if (!aligns) return;
    holes_flag(holes, "aligns", true);
    holes_flag(holes, "has_edge", true);
    holes_set(holes, "output", cpu_row_pointer(row, place, stage->column));
    holes_set(holes, "skew", helper_scalar(row->printer->helpers, "skew", place->type));
    holes_number(holes, "long_row", (int64_t)LONG_ROW * stage->lanes);
}

static void fill_streaming(Holes *holes, Scope *row, const Stage *stage) {
    const Node *place = stage->inner.at[0].place;
    holes_number(holes, "streamed_row", STREAMED_ROW / type_size(place->type));
    holes_flag(holes, "may_be_whole", !stage->inner_first);
    holes_set(
        holes, "clear",
        cpu_keeps_clear(row, place, stage->rivals, stage->column, stage->lags ? stage->lanes : 0));
}

static void fill_lagging(Holes *holes, Scope *interior, Scope *inner, const Stage *stage) {
    Graph *g = inner->printer->graph;
    Node *index = ir_index(g, stage->column), *has_begun = ir_variable(g, TYPE_BOOL, NULL, 0);
    Nodes held = {0}, zeros = {0};
    Stores last = {0}, late = {0};
    EACH (store, stage->inner) {
        PUSH(g->arena, held, ir_variable(g, store->value->type, "held", index->dims));
        PUSH(g->arena, zeros, ir_number(g, store->value->type, 0));
        Node *place = ir_replace(g, store->place, index, ix_plus(g, index, -stage->lanes));
        PUSH(g->arena, last, (Store){place, LAST(held), store->when});
        PUSH(g->arena, late, (Store){place, LAST(held), ir_and(g, has_begun, store->when)});
    }
    print_declare(interior, held, zeros);
    holes_set(holes, "held", scope_take(interior));
    scope_bind(inner, has_begun, text_format(g->arena, "%s > begin", holes_get(holes, "i")));
    print_effects(inner, held, stores_values(g, stage->inner), late);
    holes_set(holes, "inner", scope_take(inner));
    Scope *after = scope_new(inner->printer, interior);
    after->lanes = inner->lanes;
    fill_body(holes, "last_store", after, last);
}

static void fill_stage(Function f, const Stage *stage) {
    Graph *g = f.task->printer->graph;
    Holes *holes = holes_item(f.holes, "stages");
    Scope *row = scope_new(f.task->printer, f.task);
    const Tensor *target = stage->inner.at[0].place->tensor;
    holes_set(holes, "buffer", target->kind == TENSOR_BUFFER ? target->name : "");
    holes_set(holes, "row_index", stage->row ? index_name(g->arena, stage->row) : "");
    holes_set(holes, "lead",
              stage->lead ? text_format(g->arena, " %c %lld", stage->lead < 0 ? '-' : '+',
                                        llabs(stage->lead))
                          : "");
    holes_set(
        holes, "starts",
        text_format(g->arena, stage->warm_up ? "top - %lld" : "top", (long long)stage->warm_up));
    holes_set(holes, "i", index_name(g->arena, stage->column));
    holes_number(holes, "N", stage->lanes);
    holes_set(holes, "runs", ir_is(stage->runs, true) ? "" : print_bare(row, stage->runs));
    holes_set(holes, "runs_lines", scope_take(row));

    holes_set(holes, "from", print_bare(row, stage->first));
    holes_set(holes, "to", print_bare(row, stage->end));
    holes_set(holes, "holds", ir_is(stage->holds, true) ? "" : print_scalar(row, stage->holds));
    holes_set(holes, "inner_from",
              print_bare(row, stage->inner_first ? ix_max(g, stage->first, stage->inner_first)
                                                 : stage->first));
    holes_set(
        holes, "inner_to",
        print_bare(row, stage->inner_end ? ix_min(g, stage->end, stage->inner_end) : stage->end));
    Node *length = ix_sub(g, stage->end, stage->first);
    bool is_known = ir_is_const(length),
         is_even = stage->lanes == 1 || (is_known && length->value.i % stage->lanes == 0);
    holes_flag(holes, "is_short", is_known && length->value.i <= (int64_t)SHORT_ROW * stage->lanes);
    holes_flag(holes, "has_edge", !is_even || !same_stores(stage->inner, stage->edge));
    if (!is_known || length->value.i >= (int64_t)LONG_ROW * stage->lanes)
        fill_alignment(holes, row, stage);
    bool may_stream = !ir_is(f.variant->cpu->streams, false) && target->kind == TENSOR_OUT;
    holes_flag(holes, "streams", may_stream);
    if (may_stream) fill_streaming(holes, row, stage);
    holes_set(holes, "row_lines", scope_take(row));

    Scope *interior = cpu_lanes(row, stage->column, stage->lanes, NULL, 0);
    print_hoist(interior, stores_roots(g, stage->inner), dim_bit(stage->column));
    holes_set(holes, "hoisted", scope_take(interior));
    Scope *inner = scope_new(row->printer, interior);
    inner->lanes.streams = may_stream ? "streams" : NULL;
    cpu_prefetch(inner, f.variant->cpu, stage->prefetches);
    if (stage->lags && !*holes_get(holes, "is_short") && *holes_get(holes, "has_edge"))
        fill_lagging(holes, interior, inner, stage);
    else
        fill_body(holes, "inner", inner, stage->inner);
    if (!*holes_get(holes, "has_edge")) return;
    Scope *edge = cpu_lanes(row, stage->column, stage->lanes, "n", 0);
    edge->lanes.streams = inner->lanes.streams;
    cpu_prefetch(edge, f.variant->cpu, stage->prefetches);
    holes_set(holes, "prefetches", scope_take(edge));
    if (!stage->inner_first && !ir_is(stage->holds, true) && !is_even)
        fill_body(holes, "tail", scope_new(row->printer, edge), stage->inner);
    fill_body(holes, "edge", edge, stage->edge);
}

const char *cpu_emit_sweep(Function f) {
    const CpuSweep *sweep = f.variant->cpu->sweep;
    int64_t warm_up = 0;
    holes_set(f.holes, "band", ir_is(sweep->top, 0) ? "" : print_bare(f.task, sweep->top));
    holes_set(f.holes, "rows", print_bare(f.task, sweep->rows.count));
    holes_set(f.holes, "band_lines", scope_take(f.task));
    EACH (stage, sweep->stages) {
        fill_stage(f, stage);
        warm_up = MAX(warm_up, stage->warm_up);
    }
    holes_set(f.holes, "warm_up",
              warm_up ? text_format(f.task->lines.arena, "%lld", (long long)warm_up) : "");
    return template_render("cpu/sweep.c.in cpu/file.c.in", "function", f.holes);
}
