// Fills cpu/sliding_window.c.in: vectors of columns that go down the rows.
#include "emit/cpu/cpu.h"

static const char *step_text(Function f, const Scope *column, const Carry *carry, bool warms_up) {
    Graph *g = column->printer->graph;
    Scope *step = scope_new(column->printer, column);
    Node *has_begun = warms_up ? ir_variable(g, TYPE_BOOL, NULL, 0) : ir_bool(g, true);
    if (warms_up)
        scope_bind(step, has_begun,
                   text_format(g->arena, "%s >= start", holes_get(f.holes, "row")));
    cpu_prefetch(step, f.variant->cpu, f.variant->cpu->sweep->stages.at[0].prefetches, NULL);
    print_effects(step, carry->variables, carry->nexts, stores_if(g, has_begun, carry->stores));
    return scope_take(step);
}

static void fill_middle(Function f, Holes *holes, Scope *column, const SlidingBody *body) {
    Graph *g = column->printer->graph;
    const Dim *row = f.variant->cpu->sweep->stages.at[0].row;
    // Its loads have no guards, so they may be made early only if there is always a middle.
    if (ir_is(body->rows.holds, true))
        print_hoist(column, carry_roots(g, body->middle), dim_bit(row));
    holes_set(holes, "middle_first", print_bare(column, body->rows.first));
    holes_set(holes, "middle_end",
              print_bare(column, ir_select(g, body->rows.holds, body->rows.end, ix(g, 0))));
    holes_set(holes, "middle", step_text(f, column, body->middle, false));
}

static void fill_body(Function f, const char *list, const SlidingBody *body) {
    if (!body) return;
    Graph *g = f.task->printer->graph;
    const RowLoop *stage = &f.variant->cpu->sweep->stages.at[0];
    const Carry *carry = &body->carry;
    Holes *holes = holes_item(f.holes, list);
    Scope *column = cpu_lanes(f.task, stage->column, stage->lanes, body->is_masked ? "n" : NULL, 0);
    print_hoist(column, carry_roots(g, carry), dim_bit(stage->row));
    print_declare_zeros(column, carry->variables);
    if (body->middle) fill_middle(f, holes, column, body);
    holes_flag(holes, "is_masked", body->is_masked);
    holes_set(holes, "hoisted", scope_take(column));
    if (carry->warm_up) holes_number(holes, "warm_up", carry->warm_up);
    holes_set(holes, "step", step_text(f, column, carry, carry->warm_up));
}

const char *cpu_emit_sliding_window(Function f) {
    Graph *g = f.task->printer->graph;
    const CpuSweep *sweep = f.variant->cpu->sweep;
    const RowLoop *stage = &sweep->stages.at[0];
    holes_declare(f.holes, "band first_row end_row inner edge warm_up middle");
    holes_set(f.holes, "runs", ir_is(stage->runs, true) ? "" : print_bare(f.task, stage->runs));
    holes_set(f.holes, "runs_lines", scope_take(f.task));
    if (sweep->sliding->first_row)
        holes_set(f.holes, "first_row", print_bare(f.task, sweep->sliding->first_row));
    if (sweep->sliding->end_row)
        holes_set(f.holes, "end_row", print_bare(f.task, sweep->sliding->end_row));
    Nodes invariant = nodes_copy(g, NODES(sweep->sliding->band));
    EACH (prefetch, stage->prefetches) PUSH(g->arena, invariant, prefetch->ahead);
    print_hoist(f.task, invariant, 0);
    holes_set(f.holes, "band_rows", print_bare(f.task, sweep->sliding->band));
    holes_set(f.holes, "row", index_name(g->arena, stage->row));
    holes_set(f.holes, "i", index_name(g->arena, stage->column));
    holes_number(f.holes, "N", stage->lanes);
    holes_set(f.holes, "from", print_bare(f.task, stage->first));
    holes_flag(f.holes, "overlaps", stage->overlaps);
    holes_flag(f.holes, "is_shifted", sweep->sliding->is_shifted);
    holes_set(f.holes, "to", print_bare(f.task, stage->end));

    Node *is_inner = sweep->sliding->is_inner;
    print_hoist(f.task, NODES(is_inner), dim_bit(stage->column));
    holes_set(f.holes, "task_lines", scope_take(f.task));
    Scope *test = scope_new(f.task->printer, f.task);
    holes_set(f.holes, "is_inner", print_bare(test, is_inner));
    holes_set(f.holes, "test_lines", scope_take(test));
    fill_body(f, "inner", sweep->sliding->inner);
    fill_body(f, "edge", sweep->sliding->edge);
    return template_render("cpu/sliding_window.c.in cpu/sweep.c.in cpu/cpu.c.in", "function",
                           f.holes);
}
