// A tap along a row reads across two aligned vectors, which costs two loads. Where the arch can
// slide one vector into the next, each is loaded once and carried to the following step.
#include "plan/cpu/wavefront.h"

// The loads of one row of a buffer.
typedef struct {
    Node *own; // at the loop's index
    bool looks_back, looks_ahead;
    Node *vectors[3]; // the one before that, itself and the one after
} Row;

// The load at the loop's index, if this is one of a buffer that lies less than a vector from it.
static Node *own_load(Graph *g, const RowLoop *loop, Node *load, int64_t *offset) {
    if (load->op != OP_LOAD || !load->tensor->is_padded || type_size(load->type) < 4) return NULL;
    Nodes positions = nodes_copy(g, ir_args(load));
    LAST(positions) = ix_split(g, LAST(positions), offset);
    bool is_near = LAST(positions) == ir_index(g, loop->column) && *offset > -loop->lanes &&
                   *offset < loop->lanes;
    return is_near ? ir_load(g, load->tensor, positions.at) : NULL;
}

static Node *vectors_away(Graph *g, const RowLoop *loop, Node *own, int64_t vectors) {
    Node *index = ir_index(g, loop->column);
    return ir_replace(g, own, index, ix_plus(g, index, vectors * loop->lanes));
}

// The foremost vector is loaded, and those behind it are what it was in earlier steps.
static void carry_row(Graph *g, const RowLoop *loop, Row *row, Slides *slides) {
    int foremost = 1 + row->looks_ahead;
    row->vectors[foremost] = vectors_away(g, loop, row->own, foremost - 1);
    for (int i = foremost - 1; i >= !row->looks_back; i--) {
        row->vectors[i] =
            ir_variable(g, row->own->type, i ? "here" : "before", dim_bit(loop->column));
        PUSH(g->arena, slides->variables, row->vectors[i]);
        PUSH(g->arena, slides->firsts, vectors_away(g, loop, row->own, i - 1));
        PUSH(g->arena, slides->nexts, row->vectors[i + 1]);
    }
}

Slides chain_slide_taps(Graph *g, const Arch *arch, RowLoop *loop) {
    Nodes values = stores_values(g, loop->inner), all = ir_reach(g, values), from = {0}, to = {0};
    NodeMap rows = {.arena = g->arena};
    int count = 0;
    EACH (load, all) {
        int64_t offset = 0;
        Node *own = own_load(g, loop, *load, &offset);
        if (!own || !offset || type_size(own->type) * loop->lanes != arch->vector_bytes) continue;
        Row *row = map_get(&rows, own);
        if (!row && count++ < arch->tuning->slid_rows)
            map_put(&rows, own, row = NEW(g->arena, (Row){.own = own}));
        if (row) *(offset < 0 ? &row->looks_back : &row->looks_ahead) = true;
    }

    Slides slides = {0};
    EACH (load, all) {
        int64_t offset = 0;
        Node *own = own_load(g, loop, *load, &offset);
        Row *row = own ? map_get(&rows, own) : NULL;
        if (!row) continue;
        if (!row->vectors[1]) carry_row(g, loop, row, &slides);
        PUSH(g->arena, from, *load);
        PUSH(g->arena, to,
             offset ? ir_variable(g, own->type, NULL, dim_bit(loop->column)) : row->vectors[1]);
        if (offset)
            PUSH(g->arena, slides.taps,
                 (Slide){LAST(to), row->vectors[offset > 0], row->vectors[(offset > 0) + 1],
                         (int)(offset & (loop->lanes - 1))});
    }
    values = ir_substitute(g, values, from, to);
    loop->inner = stores_from(g, stores_roots(g, loop->inner));
    for (int i = 0; i < values.count; i++) loop->inner.at[i].value = values.at[i];
    return slides;
}
