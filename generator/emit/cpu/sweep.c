// Fills cpu/sweep.c.in: rows of outputs, and of the line buffers that they read.
#include "emit/cpu/cpu.h"

#include "ir/linear.h"

#include <stdlib.h>

static void fill_body(Holes *holes, const char *hole, Scope *scope, Stores stores) {
    print_folding_effects(scope, (Nodes){0}, (Nodes){0}, stores,
                          scope->lanes.count ? cpu_lanes_in_use : NULL);
    holes_set(holes, hole, scope_take(scope));
}

static void fill_pipeline(Holes *holes, Scope *interior, Scope *inner, const Pipeline *pipeline) {
    Graph *g = inner->printer->graph;
    Node *has_begun = ir_variable(g, TYPE_BOOL, NULL, 0);
    print_declare_zeros(interior, pipeline->held);
    holes_set(holes, "held", scope_take(interior));
    scope_bind(inner, has_begun, text_format(g->arena, "%s > begin", holes_get(holes, "i")));
    Stores stores = stores_if(g, has_begun, pipeline->stores);
    EACH (store, pipeline->folded) PUSH(g->arena, stores, *store);
    print_folding_effects(inner, pipeline->held, pipeline->values, stores, NULL);
    holes_set(holes, "inner", scope_take(inner));
    Scope *after = scope_new(inner->printer, interior);
    after->lanes = interior->lanes;
    fill_body(holes, "last_store", after, pipeline->stores);
}

// What is the same all along a row goes in the hole; returns the scope of the loop's body.
static Scope *hoisted_row(Holes *holes, const char *hole, Scope *lanes, const Dim *column,
                          Stores stores) {
    print_hoist(lanes, stores_roots(lanes->printer->graph, stores), dim_bit(column));
    holes_set(holes, hole, scope_take(lanes));
    return scope_new(lanes->printer, lanes);
}

static void fill_bodies(Holes *holes, Scope *row, const CpuVariant *cpu, const RowLoop *stage) {
    if (stage->streamed_from) row->lanes.streams = "streams";
    Scope *interior = cpu_lanes(row, stage->column, stage->lanes, NULL, 0);
    Scope *inner = hoisted_row(holes, "hoisted", interior, stage->column, stage->inner);
    holes_flag(holes, "unswitches", stage->streamed_from && stage->unswitches);
    if (stage->streamed_from && stage->unswitches) inner->lanes.streams = "bypass";
    cpu_prefetch(inner, cpu, stage->prefetches, NULL);
    if (stage->pipeline)
        fill_pipeline(holes, interior, inner, stage->pipeline);
    else
        fill_body(holes, "inner", inner, stage->inner);
    if (stage->edge.count) {
        Scope *edge = cpu_lanes(row, stage->column, stage->lanes, "n", 0);
        cpu_prefetch(edge, cpu, stage->prefetches, NULL);
        print_folding_effects(edge, (Nodes){0}, (Nodes){0}, stage->edge,
                              edge->lanes.count ? cpu_lanes_in_use : NULL);
        if (stage->aligned_from) cpu_rotate_totals(edge, stage->edge);
        holes_set(holes, "edge", scope_take(edge));
    }
    if (stage->border.count) {
        bool is_whole = stage->is_even || stage->form == ROW_PIXEL;
        Scope *lanes = cpu_lanes(row, stage->column, stage->lanes, is_whole ? NULL : "n", 0);
        Scope *border = hoisted_row(holes, "border_hoisted", lanes, stage->column, stage->border);
        border->lanes.blends = stage->border_blends;
        cpu_prefetch(border, cpu, stage->prefetches, NULL);
        fill_body(holes, "border", border, stage->border);
    }
}

static void fill_streaming(Holes *holes, Scope *scope, const RowLoop *stage, Node *place) {
    if (stage->aligned_from || (stage->streamed_from && !stage->inner_first))
        cpu_alignment_holes(holes, scope, place, stage->column);
    if (!stage->streamed_from) return;
    holes_number(holes, "streamed_row", stage->streamed_from);
    holes_set(
        holes, "no_aliasing",
        cpu_no_aliasing(scope, stage->aliasing, stage->column, stage->pipeline ? stage->lanes : 0));
}

static void fill_columns(Holes *holes, Scope *row, const RowLoop *stage) {
    Graph *g = row->printer->graph;
    holes_set(holes, "from", print_bare(row, stage->first));
    holes_set(holes, "to", print_bare(row, stage->end));
    holes_set(holes, "holds", ir_is(stage->holds, true) ? "" : print_scalar(row, stage->holds));
    holes_set(holes, "inner_from",
              stage->inner_first ? print_bare(row, ix_max(g, stage->first, stage->inner_first))
                                 : "from");
    holes_set(holes, "inner_to",
              stage->inner_end ? print_bare(row, ix_min(g, stage->end, stage->inner_end)) : "to");
    if (stage->piece) {
        Helpers *helpers = row->printer->helpers;
        holes_number(holes, "piece", stage->piece);
        holes_setf(holes, "inner_from", "%s(from, %s)", helper_scalar(helpers, "max", TYPE_I64),
                   holes_get(holes, "inner_from"));
        holes_setf(holes, "inner_to", "%s(to, %s)", helper_scalar(helpers, "min", TYPE_I64),
                   holes_get(holes, "inner_to"));
    }
    holes_flag(holes, "is_whole", stage->form == ROW_WHOLE);
    holes_flag(holes, "has_tail", stage->form == ROW_TAIL);
    holes_flag(holes, "is_pixel", stage->form == ROW_PIXEL);
    holes_flag(holes, "is_unrolled", stage->form == ROW_UNROLLED);
    holes_flag(holes, "is_pipelined", stage->pipeline);
    holes_flag(holes, "has_limits", stage->inner_first);
    holes_flag(holes, "overlaps", stage->overlaps);
    holes_flag(holes, "has_slow_edges", stage->has_slow_edges);
    holes_flag(holes, "is_even", stage->is_even);
    Nodes distances = {0};
    EACH (prefetch, stage->prefetches) PUSH(g->arena, distances, prefetch->ahead);
    print_hoist(row, distances, dim_bit(stage->column));
    if (stage->aligned_from) holes_number(holes, "long_row", stage->aligned_from);
    holes_set(holes, "shifted_end", stage->shifted_end ? print_bare(row, stage->shifted_end) : "");
    if (stage->form != ROW_PIXEL) fill_streaming(holes, row, stage, stage->inner.at[0].place);
    holes_set(holes, "row_lines", scope_take(row));
}

// A pixel is too short for a test of its own, so the first decides for all of a task's.
static void fill_pixel_streaming(Holes *holes, Scope *task, const RowLoop *stage) {
    Graph *g = task->printer->graph;
    fill_streaming(holes, task, stage, linear_origin(g, stage->inner.at[0].place, stage->row));
    holes_set(holes, "first_channel", print_bare(task, stage->first));
    holes_set(holes, "channels", print_scalar(task, ix_sub(g, stage->end, stage->first)));
    holes_set(holes, "task_lines", scope_take(task));
}

void cpu_fill_row_loop(Function f, const char *list, const RowLoop *stage) {
    Arena *arena = f.task->lines.arena;
    Holes *holes = holes_item(f.holes, list);
    Scope *row = scope_new(f.task->printer, f.task);
    const Tensor *target = stage->inner.at[0].place->tensor;
    holes_declare(holes, "border long_row shifted_end is_pixel piece");
    holes_set(holes, "buffer",
              target->kind == TENSOR_BUFFER ? print_pointer(row->printer, target) : "");
    holes_set(holes, "row_index", stage->row ? index_name(arena, stage->row) : "");
    holes_setf(holes, "row", stage->lead ? "row %c %lld" : "row", stage->lead < 0 ? '-' : '+',
               llabs(stage->lead));
    holes_setf(holes, "first_row", stage->warm_up ? "top - %lld" : "top",
               (long long)stage->warm_up);
    holes_set(holes, "i", index_name(arena, stage->column));
    holes_number(holes, "N", stage->lanes);
    holes_set(holes, "runs", ir_is(stage->runs, true) ? "" : print_bare(row, stage->runs));
    holes_set(holes, "runs_lines", scope_take(row));
    holes_flag(holes, "streams", stage->streamed_from);
    holes_flag(holes, "only_warms_up", stage->form == ROW_WARM_UP);
    if (stage->form == ROW_WARM_UP) {
        holes_set(holes, "from", print_bare(row, stage->first));
        holes_set(holes, "to", print_bare(row, stage->end));
        holes_set(holes, "row_lines", scope_take(row));
        fill_body(holes, "edge", cpu_lanes(row, stage->column, stage->lanes, "n", 0), stage->edge);
        return;
    }
    if (stage->form == ROW_PIXEL && stage->streamed_from)
        fill_pixel_streaming(holes, f.task, stage);
    holes_number(holes, "per_line", ALIGNED / type_size(stage->inner.at[0].place->type));
    fill_columns(holes, row, stage);
    fill_bodies(holes, row, f.variant->cpu, stage);
}

static void fill_transposes(Function f, const CpuSweep *sweep) {
    if (!sweep->transposes.count) return;
    Scope *block = scope_new(f.task->printer, f.task);
    scope_bind(block, ir_index(block->printer->graph, sweep->rows.dim), "row");
    holes_number(f.holes, "block_rows", sweep->block_rows);
    const char *ahead =
        text_format(block->lines.arena, "%d",
                    f.variant->cpu->tuning->transposed_blocks_ahead * sweep->block_rows);
    EACH (t, sweep->transposes) cpu_transpose_in(block, t, "skipped", "rows", ahead);
    holes_set(f.holes, "transposes", scope_take(block));
}

const char *cpu_emit_sweep(Function f) {
    const CpuSweep *sweep = f.variant->cpu->sweep;
    int64_t warm_up = 0;
    holes_set(f.holes, "band", ir_is(sweep->top, 0) ? "" : print_bare(f.task, sweep->top));
    holes_set(f.holes, "rows", print_bare(f.task, sweep->rows.count));
    holes_set(f.holes, "band_lines", scope_take(f.task));
    holes_declare(f.holes, "for_all_rows transposes totals");
    if (f.variant->partials) cpu_fill_totals(f, &LAST(sweep->stages));
    holes_flag(f.holes, "has_several", sweep->stages.count > 1);
    fill_transposes(f, sweep);
    if (sweep->columns) cpu_fill_row_loop(f, "for_all_rows", sweep->columns);
    EACH (stage, sweep->stages) {
        cpu_fill_row_loop(f, "stages", stage);
        warm_up = MAX(warm_up, stage->warm_up);
    }
    holes_set(f.holes, "warm_up",
              warm_up ? text_format(f.task->lines.arena, "%lld", (long long)warm_up) : "");
    return template_render("cpu/sweep.c.in cpu/cpu.c.in", "function", f.holes);
}
