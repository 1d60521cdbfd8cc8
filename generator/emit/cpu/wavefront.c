// Fills cpu/wavefront.c.in.
#include "plan/cpu/wavefront.h"

#include "emit/cpu/cpu.h"
#include "emit/wavefront.h"

static void fill_prefetches(Holes *holes, Scope *scope, const CpuVariant *cpu, const Leg *leg) {
    const Wavefront *w = cpu->wavefront->wavefront;
    Graph *g = scope->printer->graph;
    int last = w->chain->rank - 1, widest = 1;
    EACH (prefetch, cpu->wavefront->shared_out)
        widest = MAX(widest, type_size(prefetch->place->type));
    int columns = cpu->tuning->line_bytes / widest;
    holes_number(holes, "line_columns", columns);
    holes_set(holes, "first_column",
              print_bare(scope, ix_add(g, leg->origin[last], ix_times(g, w->later, columns))));
    holes_set(holes, "end_column", print_constant_line(scope, leg->end[last], "end"));
    Scope *line = scope_new(scope->printer, scope);
    cpu_prefetch(line, cpu, cpu->wavefront->shared_out, NULL);
    holes_set(holes, "prefetches", scope_take(line));
}

// The loops over a turn's rows. Returns their dims.
static DimSet fill_loops(Holes *holes, Scope *scope, const Chain *chain, const Leg *leg) {
    Graph *g = scope->printer->graph;
    Text loops = {.arena = g->arena};
    DimSet dims = 0;
    for (int axis = MAX(chain->streamed, 0); axis < chain->rank - 1; axis++) {
        Node *first = leg->first[axis], *end = leg->end[axis];
        if (axis == chain->streamed) {
            first = ix_max(g, leg->row, first);
            end = ix_min(g, ix_plus(g, leg->row, leg->rows), end);
        }
        print_expect(scope, NODES(first, end));
        const char *index = index_name(g->arena, chain->axes[axis]);
        const char *from = print_constant_line(scope, first, "first");
        text_item(&loops, "\n", "for (int64_t %s = %s; %s < %s; %s++)", index, from, index,
                  print_constant_line(scope, end, "end"), index);
        dims |= dim_bit(chain->axes[axis]);
    }
    holes_set(holes, "loops", text_string(&loops));
    return dims;
}

// The carried vectors are declared before the loop, and the rest goes in its body.
static void bind_slides(Scope *before, Scope *body, const Slides *slides, int lanes) {
    print_declare(before, slides->variables, slides->firsts);
    EACH (variable, slides->variables)
        scope_bind_vector(body, *variable, print_vector(before, *variable));
    EACH (next, slides->nexts)
        if ((*next)->op == OP_LOAD)
            scope_bind_vector(body, *next, print_constant_line(body, *next, "ahead"));
    EACH (tap, slides->taps) {
        const char *helper =
            helper_vector(body->printer->helpers, "across_two", tap->low->type, lanes);
        scope_bind_vector(body, tap->variable,
                          text_format(body->lines.arena, "%s(%s, %s, %d)", helper,
                                      print_vector(body, tap->low), print_vector(body, tap->high),
                                      tap->by));
    }
}

static void fill_inner(Holes *holes, const Scope *outer, const CpuVariant *cpu,
                       const LegPlan *plan) {
    const RowLoop *row = &plan->row;
    Graph *g = outer->printer->graph;
    Scope *all = cpu_lanes(outer, row->column, row->lanes, NULL, 0);
    Scope *before = scope_new(outer->printer, all), *body = scope_new(outer->printer, all);
    print_hoist(all, stores_roots(g, row->inner), dim_bit(row->column));
    cpu_prefetch(body, cpu, row->prefetches, NULL);
    bind_slides(before, body, &plan->slides, row->lanes);
    print_effects(body, plan->slides.variables, plan->slides.nexts, row->inner);
    holes_set(holes, "hoisted", text_concat(g->arena, scope_take(all), scope_take(before)));
    holes_set(holes, "inner", scope_take(body));
}

// A vector's masks are the same on all of its rows.
static void fill_edge(Holes *holes, const Scope *outer, const RowLoop *row, DimSet rows) {
    Graph *g = outer->printer->graph;
    Scope *vector = cpu_lanes(outer, row->column, row->lanes, "n", 0),
          *body = scope_new(outer->printer, vector);
    print_hoist(vector, stores_values(g, row->edge), rows);
    holes_set(holes, "edge_hoisted", scope_take(vector));
    holes_set(holes, "edge", print_stores(body, row->edge));
}

static void fill_ring_leg(Holes *holes, Scope *scope, const CpuVariant *cpu, const LegPlan *plan,
                          DimSet rows) {
    const RowLoop *row = &plan->row;
    print_expect(scope, NODES(row->first, row->end, row->inner_first, row->inner_end));
    holes_set(holes, "from", print_bare(scope, row->first));
    holes_set(holes, "to", print_bare(scope, row->end));
    holes_set(holes, "inner_from", print_bare(scope, row->inner_first));
    holes_set(holes, "inner_to", print_bare(scope, row->inner_end));
    holes_number(holes, "N", row->lanes);
    Scope *test = scope_new(scope->printer, scope);
    holes_set(holes, "holds", ir_is(row->holds, true) ? "" : print_scalar(test, row->holds));
    holes_set(holes, "holds_lines", scope_take(test));
    holes_declare(holes, "edge");
    fill_inner(holes, scope, cpu, plan);
    if (row->edge.count) fill_edge(holes, scope, row, rows);
}

static void fill_leg(void *context, Holes *holes, Scope *scope, const Leg *leg, int number) {
    const Function *f = context;
    const CpuVariant *cpu = f->variant->cpu;
    const CpuWavefront *own = cpu->wavefront;
    const LegPlan *plan = &own->legs[number];
    DimSet rows = fill_loops(holes, scope, own->wavefront->chain, leg);
    holes_declare(holes, "prefetches row_loop");
    holes_set(holes, "i", index_name(scope->lines.arena, plan->row.column));
    if (number == own->fetcher && own->shared_out.count) fill_prefetches(holes, scope, cpu, leg);
    if (plan->writes_rings)
        fill_ring_leg(holes, scope, cpu, plan, rows);
    else
        cpu_fill_row_loop((Function){f->variant, holes, scope}, "row_loop", &plan->row);
    holes_set(holes, "leg_lines", scope_take(scope));
}

const char *cpu_emit_wavefront(Function f) {
    const CpuWavefront *own = f.variant->cpu->wavefront;
    const Wavefront *w = own->wavefront;
    Scope *top = f.task;
    Nodes sizes = {0};
    EACH (size, own->tile_sizes) PUSH(top->lines.arena, sizes, size->value);
    print_expect(top, sizes);
    EACH (size, own->tile_sizes)
        scope_bind(top, size->variable,
                   print_constant_line(top, size->value, size->variable->label));
    print_expect(top, NODES(own->slots, own->slot_bytes, w->tiles, w->height));
    holes_set(f.holes, "slots", print_bare(top, own->slots));
    holes_set(f.holes, "slot_bytes", print_bare(top, own->slot_bytes));
    holes_set(f.holes, "tiles", print_scalar(top, w->tiles));
    holes_set(f.holes, "height", print_bare(top, w->height));
    holes_number(f.holes, "margin", own->margin);
    wavefront_fill(f.holes, top, w, fill_leg, &f);
    holes_set(f.holes, "lines", scope_take(top));
    return template_render("cpu/wavefront.c.in wavefront.c.in cpu/sweep.c.in cpu/cpu.c.in",
                           "function", f.holes);
}
