// Fills the holes of cpu/register_tile.c.in: short windows, whose lanes are neighbouring outputs.
#include "emit/cpu/cpu.h"

static void fill_pass(Holes *holes, Scope *strand, const CpuVariant *cpu, int number) {
    Graph *g = strand->printer->graph;
    const Passes *passes = &cpu->folds->passes;
    const Pass *pass = &passes->passes.at[number];
    Prefetches prefetches = cpu->folds->plans[number].prefetches;
    holes_set(holes, "title", cpu_pass_title(g->arena, pass));
    Nodes invariant = pass_roots(g, pass);
    EACH (prefetch, prefetches) PUSH(g->arena, invariant, prefetch->ahead);
    print_hoist(strand, invariant, loops_dims(passes->folded) | STATE_DIMS);
    // Two states take turns, so that a light step need not wait for the one before.
    bool takes_turns = cpu->folds->plans[number].unroll > 1;
    Nodes states = takes_turns ? nodes_concat(g, pass->state, pass->other) : pass->state;
    print_declare(strand, states, nodes_concat(g, pass->init, pass->init));
    Scope *run = cpu_walk(holes, strand, passes);
    holes_set(holes, "hoisted", scope_take(strand));
    holes_set(holes, "run_lines", scope_take(run));

    Scope *step = scope_new(run->printer, run);
    if (!pass->state.count && !ir_is(cpu->streams, false)) step->lanes.streams = "streams";
    cpu_prefetch(step, cpu, prefetches);
    print_effects(step, states, takes_turns ? nodes_concat(g, pass->other, pass->step) : pass->step,
                  pass->stores);
    holes_set(holes, "step", scope_take(step));
    print_declare(strand, pass->total,
                  takes_turns ? ir_substitute(g, pass->widen, pass->state, pass->join)
                              : pass->widen);
    holes_set(holes, "totals", scope_take(strand));
}

static void fill_strand(Function f, const char *list, const char *count) {
    const CpuFolds *folds = f.variant->cpu->folds;
    const Passes *passes = &folds->passes;
    Holes *holes = holes_item(f.holes, list);
    Scope *strand = cpu_lanes(f.task, LAST(passes->kept).dim, folds->lanes, count, STATE_DIMS);
    for (int i = 0; i < passes->passes.count; i++)
        fill_pass(holes_item(holes, "passes"), strand, f.variant->cpu, i);
    print_effects(strand, (Nodes){0}, (Nodes){0}, passes->stores);
    holes_set(holes, "stores", scope_take(strand));
}

const char *cpu_emit_register_tile(Function f) {
    const CpuVariant *cpu = f.variant->cpu;
    const CpuFolds *folds = cpu->folds;
    Loop columns = LAST(folds->passes.kept);
    holes_number(f.holes, "N", folds->lanes);
    holes_set(f.holes, "column", index_name(f.task->lines.arena, columns.dim));
    holes_set(f.holes, "left", print_scalar(f.task, cpu->left));
    holes_set(f.holes, "right", print_scalar(f.task, cpu->right));
    scope_bind(f.task, folds->member, "strand");
    bool aligns = !ir_is(cpu->streams, false);
    if (aligns) {
        Node *place = LAST(folds->passes.passes).stores.at[0].place;
        place = loops_origin(f.task->printer->graph, place, folds->passes.folded);
        holes_set(f.holes, "output", cpu_row_pointer(f.task, place, columns.dim));
        holes_set(f.holes, "skew", helper_scalar(f.task->printer->helpers, "skew", place->type));
    }
    cpu_declare_streams(f.task, cpu);
    holes_set(f.holes, "tile_lines", scope_take(f.task));

    bool is_even = folds->lanes == 1 || (!aligns && ir_is_const(columns.count) &&
                                         columns.count->value.i % folds->lanes == 0);
    if (range_of(cpu->ranges, columns.count).high >= folds->lanes) fill_strand(f, "whole", NULL);
    if (!is_even) fill_strand(f, "tail", "n");
    return template_render("cpu/register_tile.c.in cpu/cpu.c.in", "function", f.holes);
}
