// Fills cpu/wavefront.c.in.
#include "plan/cpu/wavefront.h"

#include "emit/cpu/cpu.h"
#include "emit/wavefront.h"

static void fill_prefetches(const Function *f, Holes *holes, Scope *scope, const Leg *leg) {
    const CpuVariant *cpu = f->variant->cpu;
    const Wavefront *w = cpu->wavefront->wavefront;
    Graph *g = scope->printer->graph;
    int last = w->chain->rank - 1, widest = 1;
    EACH (prefetch, cpu->wavefront->shared_out)
        widest = MAX(widest, type_size(prefetch->place->type));
    holes_number(holes, "line_columns", cpu->tuning->line_bytes / widest);

    holes_set(holes, "first_column",
              print_bare(scope, ix_add(g, leg->origin[last],
                                       ix_times(g, w->later, cpu->tuning->line_bytes / widest))));
    holes_set(holes, "end_column", print_scalar(scope, leg->end[last]));
    Scope *line = scope_new(scope->printer, scope);
    cpu_prefetch(line, cpu, cpu->wavefront->shared_out, NULL);
    holes_set(holes, "prefetches", scope_take(line));
}

static void fill_leg(void *context, Holes *holes, Scope *scope, const Leg *leg, int number) {
    const Function *f = context;
    const CpuWavefront *own = f->variant->cpu->wavefront;
    const Chain *chain = own->wavefront->chain;
    Graph *g = scope->printer->graph;
    Text loops = {.arena = g->arena};
    for (int axis = MAX(chain->streamed, 0); axis < chain->rank - 1; axis++) {
        Node *first = leg->first[axis], *end = leg->end[axis];
        if (axis == chain->streamed) {
            print_expect(scope, NODES(leg->row, leg->row));
            first = ix_max(g, leg->row, first);
            end = ix_min(g, ix_plus(g, leg->row, leg->rows), end);
        }
        const char *index = index_name(g->arena, chain->axes[axis]),
                   *from = print_bare(scope, first);
        text_item(&loops, "\n", "for (int64_t %s = %s; %s < %s; %s++)", index, from, index,
                  print_constant_line(scope, end, "end"), index);
    }
    const RowLoop *row = &own->rows[number];
    DimSet moving = 0;
    for (int axis = MAX(chain->streamed, 0); axis < chain->rank; axis++)
        moving |= dim_bit(chain->axes[axis]);
    print_hoist(scope, nodes_concat(g, NODES(row->first, row->end), stores_roots(g, row->inner)),
                moving);
    holes_declare(holes, "prefetches");
    if (number == own->fetcher && own->shared_out.count) fill_prefetches(f, holes, scope, leg);
    holes_set(holes, "loops", text_string(&loops));
    holes_set(holes, "leg_lines", scope_take(scope));
    cpu_fill_row_loop((Function){f->variant, holes, scope}, "row_loop", row);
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
