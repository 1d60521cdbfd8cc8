// Fills cpu/running_window.c.in: long windows, joined from suffixes and prefixes.
#include "emit/cpu/cpu.h"

static void fill_stores(Holes *holes, const char *hole, Scope *outer, Nodes places, Nodes values) {
    Graph *g = outer->printer->graph;
    Stores stores = {0};
    for (int i = 0; i < places.count; i++)
        PUSH(g->arena, stores, (Store){places.at[i], values.at[i], ir_bool(g, true)});
    holes_set(holes, hole, print_stores(scope_new(outer->printer, outer), stores));
}

static void fill_down(Function f, const RunningWindow *running) {
    Graph *g = f.task->printer->graph;
    const RunningDown *down = running->down;
    const RunningFold *fold = running->fold;
    Holes *holes = f.holes;
    holes_set(holes, "rows_length", print_scalar(f.task, down->length));
    holes_set(holes, "rows_offset", print_scalar(f.task, down->offset));
    holes_set(holes, "first_column", print_bare(f.task, down->first));
    holes_set(holes, "end_column", print_scalar(f.task, down->end));
    cpu_fill_row_loop(f, "accumulate", &down->accumulate);
    cpu_fill_row_loop(f, "advance", &down->advance);

    Scope *lanes = cpu_lanes(f.task, down->advance.column, running->lanes, NULL, STATE_DIMS);
    fill_stores(holes, "clear", lanes, down->target, fold->init);
    print_declare(lanes, fold->state, fold->init);
    holes_set(holes, "declare_state", scope_take(lanes));
    cpu_fill_assignment(holes, "join_total", lanes, fold->state,
                        running_join(g, fold, fold->state, down->source));
    fill_stores(holes, "store_state", lanes, down->target, fold->state);
}

// The fold's `other` is the vector that is being scanned.
static void fill_scan(Holes *holes, Scope *lanes, const RunningFold *fold) {
    Printer *printer = lanes->printer;
    Graph *g = printer->graph;
    Scope *step = scope_new(printer, lanes);
    Nodes operands = {0};
    for (int i = 0; i < fold->other.count; i++) {
        Holes *item = holes_item(holes, "states");
        Node *value = fold->other.at[i];
        const char *operand = print_name(printer, "operand");
        helpers_serve(printer->helpers, item, value->type, lanes->lanes.width);
        holes_set(item, "value", print_vector(lanes, value));
        holes_set(item, "carried", print_vector(lanes, fold->state.at[i]));
        holes_set(item, "identity", print_vector(lanes, fold->init.at[i]));
        holes_set(item, "operand", operand);
        PUSH(g->arena, operands, ir_variable(g, value->type, NULL, value->dims));
        scope_bind_vector(step, LAST(operands), operand);
    }
    cpu_fill_assignment(holes, "join_operand", step, fold->other,
                        running_join(g, fold, fold->other, operands));
    if (fold->without.count)
        cpu_fill_assignment(holes, "less_operand", step, fold->other,
                            running_without(g, fold, fold->other, operands));
}

static void fill_along(Function f, const RunningWindow *running) {
    Graph *g = f.task->printer->graph;
    const RunningAlong *along = running->along;
    const RunningFold *fold = running->fold;
    const Dim *column = along->column;
    Holes *holes = f.holes;
    holes_set(holes, "length", print_scalar(f.task, along->length));
    holes_set(holes, "offset", print_scalar(f.task, along->offset));
    holes_set(holes, "is_direct",
              ir_is(along->is_direct, false) ? "" : print_bare(f.task, along->is_direct));
    holes_flag(holes, "pixels", along->channels);
    holes_set(holes, "gap", along->channels ? print_scalar(f.task, along->channels) : "1");
    holes_number(holes, "most_runs", MAX(1, along->most_runs));
    holes_flag(holes, "renews", along->renews);
    holes_number(holes, "renewed_steps", RENEWED_STEPS);

    Scope *lanes = cpu_lanes(f.task, column, running->lanes, NULL, STATE_DIMS);
    Carried carried = fold->carried;
    if (!along->renews) carried = (Carried){fold->state, fold->init, .step = fold->join};
    print_hoist(lanes, nodes_concat(g, along->inner, NODES(along->is_inner)), dim_bit(column));
    print_declare(lanes, carried.variables, carried.init);
    print_declare(lanes, fold->other, fold->init);
    fill_scan(holes, lanes, fold);
    holes_set(holes, "declare_scan", scope_take(lanes));

    Scope *test = scope_new(lanes->printer, lanes),
          *tail = cpu_lanes(lanes, column, running->lanes, "n", STATE_DIMS);
    holes_set(holes, "is_inner",
              ir_is(along->is_inner, true) ? "" : print_bare(test, along->is_inner));
    holes_set(holes, "test_lines", scope_take(test));
    cpu_fill_assignment(holes, "fetch_inner", lanes, fold->other, along->inner);
    if (!ir_is(along->is_inner, true))
        cpu_fill_assignment(holes, "fetch_edge", lanes, fold->other, along->edge);
    Nodes masked = {0};
    for (int i = 0; i < fold->other.count; i++)
        PUSH(g->arena, masked,
             ir_select(g, cpu_lanes_in_use(tail), fold->other.at[i], fold->init.at[i]));
    cpu_fill_assignment(holes, "mask", tail, fold->other, masked);
    cpu_fill_assignment(holes, "begin_carry", lanes, carried.variables, carried.init);
    cpu_fill_assignment(holes, "carry", lanes, carried.variables, carried.step);
    if (along->renews)
        cpu_fill_assignment(holes, "renew", lanes, carried.variables, carried.renewed);
    cpu_fill_assignment(holes, "take_carry", lanes, fold->other, fold->state);
    cpu_fill_assignment(holes, "first_carry", lanes, fold->state, fold->other);
    cpu_fill_assignment(holes, "take_span", lanes, fold->other, along->places);
    cpu_fill_assignment(holes, "take_run", lanes, fold->other, along->runs);
    holes_flag(holes, "sums_pixels", along->differences.count);
    if (along->differences.count)
        fill_stores(holes, "store_difference", lanes, along->places, along->differences);
    fill_stores(holes, "store_run", lanes, along->runs, fold->state);
    Scope *early = scope_new(lanes->printer, lanes);
    cpu_prefetch(early, f.variant->cpu, along->prefetches, NULL);
    holes_set(holes, "prefetch", scope_take(early));
    fill_stores(holes, "store_carry", lanes, along->places, fold->state);
    fill_stores(holes, "store_suffix", lanes, along->places,
                fold->without.count ? fold->other : fold->join);
    fill_stores(holes, "store_window", lanes, along->places,
                running_join(g, fold, along->places, fold->join));
}

const char *cpu_emit_running_window(Function f) {
    const CpuVariant *cpu = f.variant->cpu;
    const RunningWindow *running = cpu->sweep->running;
    const RowLoop *outputs = cpu->sweep->stages.at;
    Arena *arena = f.task->lines.arena;
    EACH (variable, running->variables) scope_bind(f.task, *variable, (*variable)->label);
    holes_declare(f.holes, "band copy");
    holes_flag(f.holes, "down", running->down);
    holes_flag(f.holes, "along", running->along);
    holes_flag(f.holes, "subtracts", running->fold->without.count);
    holes_number(f.holes, "N", running->lanes);
    holes_set(f.holes, "i", index_name(arena, outputs->column));
    holes_set(f.holes, "row_name", outputs->row ? index_name(arena, outputs->row) : "");
    holes_set(f.holes, "rows", print_bare(f.task, cpu->sweep->rows.count));
    holes_set(f.holes, "left", print_scalar(f.task, cpu->left));
    holes_set(f.holes, "right", print_scalar(f.task, cpu->right));
    if (running->down) fill_down(f, running);
    if (running->along) fill_along(f, running);
    if (running->copy) cpu_fill_row_loop(f, "copy", running->copy);
    cpu_fill_row_loop(f, "outputs", outputs);
    holes_set(f.holes, "task_lines", scope_take(f.task));
    return template_render("cpu/running_window.c.in cpu/sweep.c.in cpu/cpu.c.in", "running_window",
                           f.holes);
}
