// Fills gpu/register_rings.cu.in.
#include "plan/gpu/register_rings.h"

#include "emit/gpu/device.h"
#include "emit/gpu/step.h"
#include "emit/wavefront.h"

static const char *element(Printer *printer, const Field *field, int age, int column) {
    const char *ring = print_pointer(printer, field->tensor);
    return age == PASSED_ON
               ? text_format(printer->graph->arena, "next_%s[k][%d]", ring, column)
               : text_format(printer->graph->arena, "%s[later][%d][%d]", ring, age, column);
}

static int floor_mod(int number, int divisor) {
    return (number % divisor + divisor) % divisor;
}

// What lies outside the thread's patch comes from a neighbour. At the tile's edges that is any
// value.
static void bind_registers(Scope *scope, const GpuRegisterRings *rings, const Step *step) {
    Printer *printer = scope->printer;
    Graph *g = printer->graph;
    Nodes used = ir_reach(g, nodes_concat(g, step->variables, step_roots(g, step)));
    EACH (each, rings->registers) {
        if (nodes_find(used, each->variable) < 0) continue;
        int column = floor_mod(each->column, rings->lanes),
            line = floor_mod(each->line, rings->lines);
        int away = (each->column - column) / rings->lanes +
                   (each->line - line) / rings->lines * rings->across;
        const char *text = element(printer, each->field, each->age, line * rings->lanes + column);
        if (away) {
            const char *name = print_name(printer, "neighbour");
            Type type = each->variable->type;
            scope_line(scope, "const %s %s = %s(%s, lane %c %d, %d);", print_type(type), name,
                       helper_scalar(printer->helpers, "of_lane", type), text, away < 0 ? '-' : '+',
                       away < 0 ? -away : away, helpers_arch(printer->helpers)->warp_size);
            text = name;
        }
        scope_bind(scope, each->variable, text);
    }
}

static Holes *add_ring(Holes *holes, const char *list, Printer *printer,
                       const GpuRegisterRings *rings, const Field *field) {
    Holes *item = holes_item(holes, list);
    holes_set(item, "ring", print_pointer(printer, field->tensor));
    holes_set(item, "type", print_type(field->tensor->type));
    holes_number(item, "rows", register_rows(rings, field));
    holes_flag(item, "has_older", register_rows(rings, field) > 1);
    return item;
}

static void add_legs(Holes *turn, const char *list, Scope *outer, const GpuRegisterRings *rings,
                     RegisterLegs legs) {
    const Chain *chain = rings->wavefront->chain;
    EACH (leg, legs) {
        Holes *holes = holes_item(turn, list);
        Scope *scope = scope_new(outer->printer, outer);
        holes_set(holes, "link", leg->link->title);
        bool reads_row = nodes_dims(step_roots(scope->printer->graph, &leg->step)) &
                         dim_bit(chain->axes[chain->streamed]);
        holes_set(holes, "row", reads_row ? print_bare(scope, leg->row) : "");
        EACH (field, chain->fields)
            if ((*field)->link == leg->link && !(*field)->is_carried)
                add_ring(holes, "written", outer->printer, rings, *field);
        bind_registers(scope, rings, &leg->step);
        holes_set(holes, "shuffles", scope_take(scope));
        holes_set(holes, "step", print_step(scope, &leg->step));
    }
}

static void add_carried(Holes *holes, Printer *printer, const GpuRegisterRings *rings,
                        const Field *field) {
    Holes *item = add_ring(holes, "carried", printer, rings, field);
    holes_flag(item, "has_ring", register_rows(rings, field));
    holes_set(item, "source", print_pointer(printer, field->source->tensor));
    holes_number(item, "source_age", field_lead(rings->wavefront->chain, field->source));
}

static void add_turn(Holes *holes, const char *list, Scope *outer, const GpuRegisterRings *rings,
                     const RegisterTurn *turn) {
    Holes *item = holes_item(holes, list);
    Scope *scope = scope_new(outer->printer, outer);
    scope_bind(scope, rings->wavefront->turn, "(turn + k)");

    add_legs(item, "imports", scope, rings, turn->imports);
    add_legs(item, "links", scope, rings, turn->links);
    add_legs(item, "exports", scope, rings, turn->exports);
}

void gpu_register_rings_emit(Functions *f, const Variant *variant) {
    const GpuRegisterRings *rings = variant->gpu->register_rings;
    const Wavefront *w = rings->wavefront;
    Arena *arena = f->text.arena;
    Holes *holes = gpu_kernel_holes(f, variant, w->ranges);
    Scope *top = scope_new(f->printer, NULL);
    gpu_fill_bands(holes, top, w, rings->band);
    Scope *tile = wavefront_fill_tile(holes, top, w);
    holes_declare(holes, "written");
    holes_number(holes, "depth", w->tiling.depth);
    holes_number(holes, "N", (int64_t)rings->lines * rings->lanes);
    holes_set(holes, "steps",
              rings->is_whole || !w->chain->steps ? ""
                                                  : print_scalar(top, w->chain->steps->passed));
    holes_set(holes, "i_row", index_name(arena, w->chain->axes[w->chain->streamed]));
    scope_bind(tile, rings->lane, "lane");
    EACH (index, rings->place)
        scope_line(tile, "const int64_t %s = %s;", print_bare(tile, index->variable),
                   print_bare(tile, index->value));
    holes_set(holes, "place", scope_take(tile));
    Scope *turn = scope_new(f->printer, tile);
    holes_set(holes, "is_inner", print_bare(turn, rings->is_inner));
    holes_set(holes, "inner_lines", scope_take(turn));
    holes_number(holes, "turns", rings->turns);
    EACH (field, w->chain->fields) {
        if (register_rows(rings, *field)) add_ring(holes, "rings", f->printer, rings, *field);
        if ((*field)->is_carried) add_carried(holes, f->printer, rings, *field);
    }
    add_turn(holes, "inner", tile, rings, &rings->inner);
    add_turn(holes, "anywhere", tile, rings, &rings->anywhere);
    holes_set(holes, "lines", scope_take(top));
    gpu_add_kernel(f, "gpu/register_rings.cu.in wavefront.c.in " DEVICE_FILES, "function", holes);
}
