#include "emit/wavefront.h"

typedef struct {
    Holes *holes;
    const Wavefront *w;
    LegFiller *fill_leg;
    void *context;
    int legs;
} Writer;

static void add_legs(Writer *writer, const char *list, Scope *outer, Legs legs) {
    EACH (leg, legs) {
        Holes *holes = holes_item(writer->holes, list);
        Scope *scope = scope_new(outer->printer, outer);
        holes_set(holes, "link", leg->link->title);
        holes_set(holes, "runs", ir_is(leg->runs, true) ? "" : print_bare(scope, leg->runs));
        holes_set(holes, "runs_lines", scope_take(scope));
        writer->fill_leg(writer->context, holes, scope, leg, writer->legs++);
    }
}

// A carried field's ring is a variable of the turn, and any other a constant of the step.
static void add_rings(const Writer *writer, Scope *turn, Scope *step) {
    Printer *printer = turn->printer;
    const Wavefront *w = writer->w;
    EACH (ring, w->rings) {
        bool is_carried = ring->field->is_carried;
        Holes *holes = holes_item(writer->holes, is_carried ? "carried" : "rings");
        holes_set(holes, "ring", print_pointer(printer, ring->buffer));
        holes_set(holes, "type", type_c_name(ring->buffer->type));
        holes_number(holes, "ring_rows", ring->rows);
        holes_set(holes, "offset",
                  ring->offset ? print_scalar(is_carried ? turn : step, ring->offset) : "0");
        if (is_carried)
            holes_set(holes, "source",
                      print_pointer(printer, wavefront_ring(w, ring->field->source)->buffer));
    }
    holes_set(writer->holes, "carried_lines", scope_take(turn));
    holes_set(writer->holes, "ring_lines", scope_take(step));
}

Scope *wavefront_fill_tile(Holes *holes, Scope *top, const Wavefront *w) {
    Graph *g = top->printer->graph;
    Node *named[] = {w->tile, w->top, w->bottom, w->turn, w->later};
    for (int i = 0; i < COUNT_OF(named); i++)
        if (!ir_is_const(named[i])) scope_bind(top, named[i], named[i]->label);
    holes_declare(holes, "imports links exports carried rings");

    holes_flag(holes, "has_rows", w->chain->streamed >= 0);
    holes_number(holes, "turn_rows", w->tiling.turn_rows);
    holes_set(holes, "warm_up", ir_is(w->warm_up, 0) ? "" : print_scalar(top, w->warm_up));

    Scope *tile = scope_new(top->printer, top);
    EACH (local, w->of_tile) {
        Node *variable = local->variable;
        const char *name = variable->op == OP_INDEX ? index_name(g->arena, variable->dim)
                                                    : print_name(top->printer, variable->label);
        scope_line(tile, "const int64_t %s = %s;", name, print_bare(tile, local->value));
        scope_bind(tile, variable, name);
    }
    holes_set(holes, "tile_lines", scope_take(tile));
    return tile;
}

void wavefront_fill(Holes *holes, Scope *top, const Wavefront *w, LegFiller *fill_leg,
                    void *context) {
    Writer writer = {holes, w, fill_leg, context, 0};
    Scope *tile = wavefront_fill_tile(holes, top, w);
    holes_set(holes, "steps", w->chain->steps ? print_scalar(top, w->chain->steps->passed) : "");
    Scope *turn = scope_new(top->printer, tile), *step = scope_new(top->printer, turn);
    add_rings(&writer, turn, step);
    add_legs(&writer, "imports", turn, w->imports);
    add_legs(&writer, "links", step, w->links);
    add_legs(&writer, "exports", turn, w->exports);
}
