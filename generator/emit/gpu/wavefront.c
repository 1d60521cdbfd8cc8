// Fills gpu/wavefront.cu.in.
#include "plan/gpu/wavefront.h"

#include "emit/gpu/device.h"
#include "emit/wavefront.h"

// Declares a thread's place along the tiled axes, and returns whether the leg covers that.
static Node *place_point(Holes *holes, Scope *point, const Chain *chain, const Leg *leg) {
    Graph *g = point->printer->graph;
    Node *covered = ir_bool(g, true);
    int64_t points = 1;
    for (int axis = chain->rank - 1; axis > chain->streamed; axis--) {
        int64_t extent = leg->extent[axis]->value.i;
        const char *digit = points > 1 ? text_format(g->arena, "point / %d", (int)points) : "point";
        if (axis > chain->streamed + 1)
            digit = text_format(g->arena, "%s %% %d", digit, (int)extent);
        Node *index = ir_index(g, chain->axes[axis]);
        scope_line(point, "const int64_t %s = %s + %s;", print_bare(point, index),
                   print_scalar(point, leg->origin[axis]), digit);
        covered = ir_and(g, covered,
                         ir_and(g, ir_binary(g, OP_LE, leg->first[axis], index),
                                ir_binary(g, OP_LT, index, leg->end[axis])));
        points *= extent;
    }
    holes_number(holes, "points", points);
    return covered;
}

static void fill_stores(Holes *holes, const char *hole, const Scope *outer, Stores stores) {
    Scope *scope = scope_new(outer->printer, outer);
    print_effects(scope, (Nodes){0}, (Nodes){0}, stores);
    holes_set(holes, hole, scope_take(scope));
}

static void fill_leg(void *context, Holes *holes, Scope *scope, const Leg *leg, int number) {
    const GpuWavefront *own = context;
    const Chain *chain = own->wavefront->chain;
    Graph *g = scope->printer->graph;
    const Interior *turn = &own->turns[number];
    Node *is_whole = turn->holds;
    if (chain->streamed >= 0) {
        int axis = chain->streamed;
        Node *index = ir_index(g, chain->axes[axis]), *end = ix_plus(g, leg->row, leg->rows);
        holes_set(holes, "i", index_name(g->arena, chain->axes[axis]));
        print_hoist(scope, NODES(leg->row, leg->first[axis], leg->end[axis]),
                    dim_bit(chain->axes[axis]));
        holes_set(holes, "first_row", print_bare(scope, ix_max(g, leg->row, leg->first[axis])));
        holes_set(holes, "end_row", print_bare(scope, ix_min(g, end, leg->end[axis])));
        holes_set(holes, "row", print_bare(scope, leg->row));
        is_whole = ir_and(g,
                          ir_and(g, ir_binary(g, OP_LE, leg->first[axis], leg->row),
                                 ir_binary(g, OP_LE, end, leg->end[axis])),
                          ir_replace(g, is_whole, index, leg->row));
    }
    holes_set(holes, "leg_lines", scope_take(scope));
    Scope *point = scope_new(scope->printer, scope);
    holes_set(holes, "covered", print_scalar(point, place_point(holes, point, chain, leg)));
    holes_set(holes, "place", scope_take(point));
    holes_set(holes, "is_whole", ir_is(is_whole, true) ? "" : print_bare(point, is_whole));
    holes_set(holes, "whole_lines", scope_take(point));
    fill_stores(holes, "whole", point, stores_from(g, turn->roots));
    if (!ir_is(is_whole, true)) fill_stores(holes, "anywhere", point, leg->stores);
}

void gpu_wavefront_emit(Functions *f, const Variant *variant) {
    const GpuWavefront *own = variant->gpu->wavefront;
    const Wavefront *w = own->wavefront;
    Holes *holes = gpu_kernel_holes(f, variant, w->ranges);
    Scope *top = scope_new(f->printer, NULL);
    print_expect(top, NODES(own->band, w->tiles, w->height));
    holes_set(holes, "band", print_bare(top, own->band));
    holes_set(holes, "tiles", print_bare(top, w->tiles));
    holes_set(holes, "height", print_bare(top, w->height));
    holes_flag(holes, "has_rings", w->rings.count);
    wavefront_fill(holes, top, w, fill_leg, (void *)own);
    holes_set(holes, "lines", scope_take(top));
    gpu_add_kernel(f, "gpu/wavefront.cu.in wavefront.c.in " DEVICE_FILES, "function", holes);
}
