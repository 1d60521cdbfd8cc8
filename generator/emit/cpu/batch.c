// Fills the holes of cpu/batch.c.in: short windows, as many at a time as a vector has lanes.
#include "emit/cpu/cpu.h"

// Each row's states are put by; joining their lanes then leaves one row in each lane.
static void fill_joins(Holes *holes, Scope *rows, const Pass *pass, Strings states, const Dim *lane,
                       int width) {
    Printer *printer = rows->printer;
    Arena *arena = printer->graph->arena;
    Scope *pair = cpu_lanes(rows, lane, width, NULL, STATE_DIMS);
    Nodes joined = {0};
    for (int i = 0; i < states.count; i++) {
        Node *state = pass->state.at[i];
        Holes *item = holes_item(holes, "put_by");
        const char *array = print_name(printer, state->label);
        helpers_serve(printer->helpers, item, state->type, width);
        holes_set(item, "state", states.at[i]);
        holes_set(item, "array", array);
        scope_bind_vector(pair, state, text_format(arena, "%s_even", array));
        scope_bind_vector(pair, pass->other.at[i], text_format(arena, "%s_odd", array));
        PUSH(arena, joined, ir_variable(printer->graph, state->type, NULL, state->dims));
        scope_bind_vector(pair, LAST(joined), text_format(arena, "%s[r]", array));
        scope_bind_vector(rows, state, text_format(arena, "%s[%d]", array, width - 2));
        scope_bind(rows, state, text_format(arena, "%s[%d][r]", array, width - 2));
    }
    print_effects(pair, joined, pass->join, (Stores){0});
    holes_set(holes, "join_pair", scope_take(pair));
}

// The scope of one row, which knows the totals of the passes before this one.
static Scope *row_scope(Scope *rows, const Passes *passes, int number) {
    Scope *row = scope_new(rows->printer, rows);
    for (int i = 0; i < number; i++)
        print_declare(row, passes->passes.at[i].total, passes->passes.at[i].widen);
    return row;
}

const char *cpu_emit_batch(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    const Passes *passes = &folds->passes;
    holes_number(f.holes, "N", folds->lanes);
    scope_bind(f.task, folds->member, "r");
    for (int i = 0; i < passes->passes.count; i++) {
        Holes *holes = holes_item(f.holes, "passes");
        holes_flag(holes, "writes_out_rows", folds->plans[i].writes_out_rows);
        Strings states = cpu_fill_steps(holes, row_scope(f.task, passes, i), f.variant->cpu, i);
        if (states.count)
            fill_joins(holes, f.task, &passes->passes.at[i], states, LAST(passes->folded).dim,
                       folds->lanes);
    }
    Scope *row = cpu_lanes(f.task, passes->kept.count ? LAST(passes->kept).dim : NULL,
                           folds->stores_at_once ? folds->lanes : 1, "rows", STATE_DIMS);
    holes_flag(f.holes, "at_once", folds->stores_at_once);
    for (int i = 0; passes->stores.count && i < passes->passes.count; i++)
        print_declare(row, passes->passes.at[i].total, passes->passes.at[i].widen);
    print_effects(row, (Nodes){0}, (Nodes){0}, passes->stores);
    holes_set(f.holes, "stores", scope_take(row));
    return template_render("cpu/batch.c.in cpu/inner.c.in cpu/cpu.c.in", "function", f.holes);
}
