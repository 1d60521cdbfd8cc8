// Fills gpu/map.cu.in.
#include "plan/gpu/map.h"

#include "emit/gpu/device.h"
#include "emit/gpu/step.h"
#include "emit/interface.h"
#include "lower/nests.h"

// Declares each thread's totals of the folded outputs, which its block joins at the end.
static void fill_totals(Functions *f, const Variant *variant, Holes *holes, Scope *function) {
    Graph *g = f->printer->graph;
    Pass pass = {0};
    Scope *after = scope_new(f->printer, function);
    EACH (output, variant->lowered->outputs) {
        const Partials *p = output->tensor->partials;
        if (!p) continue;
        Holes *item = holes_item(holes, "totals");
        holes_setf(item, "member", "totals.s%d", pass.total.count);
        holes_set(item, "identity", print_bare(after, p->identity));
        holes_set(item, "results", print_pointer(f->printer, p->tensor));
        scope_bind(function, p->total, holes_get(item, "member"));
        PUSH(g->arena, pass.total, p->total);
        PUSH(g->arena, pass.other_total, ir_variable(g, p->total->type, NULL, 0));
        PUSH(g->arena, pass.total_join, ir_binary(g, p->op, p->total, LAST(pass.other_total)));
    }
    const Holes *state =
        gpu_define_state(f, gpu_function_holes(f, variant->launches.at), &pass, pass.total_join);
    gpu_define(f, state, "between_lanes");
    gpu_define(f, state, "in_a_block");
    holes_set(holes, "state", holes_get(state, "state"));
    holes_set(holes, "parts", print_bare(after, variant->partials));
    holes_set(holes, "parts_lines", scope_take(after));
    Node *items = nest_item_count(variant->lowered);
    bool has_items = !ir_is(items, 1);
    if (has_items) holes_set(holes, "items", print_scalar(after, items));
    holes_set(holes, "block", has_items ? "block" : "blockIdx.x");
    holes_set(holes, "blocks", has_items ? "blocks" : "gridDim.x");
    holes_set(holes, "first_part", has_items ? "item * parts + " : "");
}

void gpu_map_emit(Functions *f, const Variant *variant) {
    const GpuMap *map = variant->gpu->map;
    Printer *printer = f->printer;
    Arena *arena = printer->graph->arena;
    Holes *holes = gpu_kernel_holes(f, variant, map->ranges);
    Scope *function = print_grid(holes, printer, map->digits, "patches", 1);
    holes_declare(holes, "totals items");
    if (variant->partials) fill_totals(f, variant, holes, function);
    Scope *patch = print_grid_step(holes, function, map->digits, "patch", map->is_32_bit,
                                   map->valid, &map->step);
    holes_declare(holes, "sliding warm_up");
    Step step = map->step;
    if (map->sliding) {
        Scope *before = scope_new(printer, patch);
        const char *start = print_declaring_step(patch, &map->start);
        // Weights stay as they were converted, or each step would convert them again.
        for (int i = map->step.variables.count; map->warm_up && i < map->start.variables.count;
             i++) {
            const char *weight = print_bare(patch, map->start.variables.at[i]);
            if (map->start.variables.at[i]->type == TYPE_F32)
                scope_line(before, "%s = %s(%s);", weight,
                           helper_scalar(printer->helpers, "afresh", TYPE_F32), weight);
        }
        holes_set(holes, "sliding", index_name(arena, map->sliding));
        holes_set(holes, "end", print_bare(before, map->end));
        // What was named before the loop is stale within it.
        Scope *fresh = scope_new(printer, function);
        EACH (variable, map->start.variables)
            scope_bind(fresh, *variable, print_bare(patch, *variable));
        patch = fresh;
        if (map->first) {
            scope_bind(patch, map->first, "first");
            holes_number(holes, "warm_up", map->warm_up);
        }
        if (map->loads_ahead)
            print_loads_ahead(before, patch, &step, map->sliding), step.loads.count = 0;
        holes_setf(holes, "start", "%s%s", start, scope_take(before));
    }
    const char *loads = scope_take(patch);
    holes_set(holes, "step", text_concat(arena, loads, print_step(patch, &step)));
    gpu_add_kernel(f, "gpu/map.cu.in " DEVICE_FILES, "map", holes);
}
