#include "plan/wavefront.h"

enum { ROW_BIAS = 1 << 29 }; // about, by which any row is made positive

static int own_rows(const Chain *chain, const Field *field, int turn_rows) {
    if (chain->streamed < 0) return 1;

    int scale = field->is_carried ? 1 : field->link->scale[chain->streamed];
    return scale * turn_rows + MAX(0, field_lead(chain, field) - field->oldest);
}

static const Field *last_source(const Field *field) {
    while (field->source) field = field->source;
    return field;
}

// A carried field points at one ring after another, so all of those are alike.
static int ring_rows(const Chain *chain, const Field *field, int turn_rows) {
    int rows = 0;
    EACH (other, chain->fields)
        if (last_source(*other) == last_source(field))
            rows = MAX(rows, own_rows(chain, *other, turn_rows));
    return rows;
}

static int scale_of(const Field *field, int axis) {
    return field->is_carried ? 1 : field->link->scale[axis];
}

static int rings_of(const Field *field, int depth) {
    return field->is_carried ? field->link != NULL : depth;
}

int64_t wavefront_bytes(const Chain *chain, Tiling tiling) {
    int64_t bytes = 0;
    EACH (field, chain->fields) {
        int64_t own =
            (int64_t)ring_rows(chain, *field, tiling.turn_rows) * type_size((*field)->tensor->type);
        for (int axis = chain->streamed + 1; axis < chain->rank; axis++)
            own *= scale_of(*field, axis);
        bytes += own * rings_of(*field, tiling.depth);
    }
    return bytes;
}

int wavefront_reach(const Chain *chain, int depth, int axis, int side) {
    int most = depth * chain->growth[axis][side];
    EACH (each, chain->links) {
        const Link *link = *each;
        int own = (link->halo[axis][side] + link->scale[axis] - 1) / link->scale[axis];
        most = MAX(most, own + (depth - 1) * chain->growth[axis][side]);
    }
    return most;
}

int wavefront_halo(const Chain *chain, Tiling tiling, int axis) {
    int unit = axis == chain->rank - 1 ? tiling.aligned : 1;
    return (int)(round_up(wavefront_reach(chain, tiling.depth, axis, BEFORE), unit) +
                 round_up(wavefront_reach(chain, tiling.depth, axis, AFTER), unit));
}

Node *wavefront_extent(const Chain *chain, int axis) {
    Graph *g = chain->call.callee->graph;
    Nodes extents = {0};
    Node *most = NULL;
    Links links = chain_all_links(chain);
    EACH (link, links) {
        Node *own = ix_ceil_div(g, (*link)->sizes[axis], ix(g, (*link)->scale[axis]));
        if (nodes_find(extents, own) < 0) most = most ? ix_max(g, most, own) : own;
        PUSH(g->arena, extents, own);
    }
    return most;
}

Node *wavefront_when(const Chain *chain) {
    Graph *g = chain->call.callee->graph;
    Node *when = chain->when;
    Links links = chain_all_links(chain);
    EACH (link, links)
        for (int axis = MAX(chain->streamed, 0); axis < chain->rank; axis++) {
            Node *limit = ix_at_most(g, (*link)->sizes[axis], MAX_CHAIN_SIZE);
            if (nodes_find(ir_conjuncts(g, when), limit) < 0) when = ir_and(g, when, limit);
        }
    return when;
}

typedef struct {
    Wavefront *w;
    const Chain *chain;
    Graph *g;
    Node *left[MAX_RANK], *right[MAX_RANK], *room[MAX_RANK];
    int before[MAX_RANK]; // of the room, ahead of the tile
} Layout;

static Node *add_local(const Layout *l, const char *role, int axis, Node *value) {
    Node *variable = ir_variable(
        l->g, TYPE_I64, text_format(l->g->arena, "%s_%s", role, l->chain->axes[axis]->name), 0);
    PUSH(l->g->arena, l->w->of_tile, (TileValue){variable, value});
    return variable;
}

static void place_tiles(Layout *l, Node *const *tiles) {
    Graph *g = l->g;
    const Chain *chain = l->chain;
    Wavefront *w = l->w;
    Loops loops = {0};
    for (int axis = 0; axis < chain->rank; axis++)
        if (axis != chain->streamed)
            PUSH(g->arena, loops,
                 (Loop){chain->axes[axis],
                        ix_ceil_div(g, wavefront_extent(chain, axis),
                                    axis < chain->streamed ? ix(g, 1) : tiles[axis])});
    w->tiles = loops_count(g, loops);
    Node **number = loops_split(g, loops, w->tile).at;
    for (int axis = 0; axis < chain->rank; axis++) {
        if (axis < chain->streamed)
            PUSH(g->arena, w->of_tile, (TileValue){ir_index(g, chain->axes[axis]), *number++});
        if (axis == chain->streamed) l->left[axis] = w->top, l->right[axis] = w->bottom;
        if (axis <= chain->streamed) continue;
        l->left[axis] = add_local(l, "first", axis, ix_mul(g, *number++, tiles[axis]));
        l->right[axis] = add_local(
            l, "end", axis,
            ix_min(g, ix_add(g, l->left[axis], tiles[axis]), wavefront_extent(chain, axis)));
        l->room[axis] = ix_plus(g, tiles[axis], wavefront_halo(chain, w->tiling, axis));
        l->before[axis] = (int)round_up(wavefront_reach(chain, w->tiling.depth, axis, BEFORE),
                                        axis == chain->rank - 1 ? w->tiling.aligned : 1);
    }
}

static Node *origin_of(const Layout *l, int axis, int scale) {
    return ix_times(l->g, ix_plus(l->g, l->left[axis], -l->before[axis]), scale);
}

// Its axes are the ring's row, the shift that puts the tile's origin at 0, and the tiled axes.
// Returns its bytes.
static Node *add_ring(const Layout *l, const Field *field) {
    Graph *g = l->g;
    const Chain *chain = l->chain;
    int tiled = chain->rank - 1 - chain->streamed,
        rows = ring_rows(chain, field, l->w->tiling.turn_rows);
    Tensor *buffer = NEW(g->arena, (Tensor){field->tensor->name, TENSOR_BUFFER, field->tensor->type,
                                            .strides = NEW_ARRAY(g->arena, Node *, 2 + tiled),
                                            .is_padded = true});
    Node *stride = ix(g, 1);
    for (int i = tiled - 1; i >= 0; i--) {
        int axis = chain->streamed + 1 + i;
        buffer->strides[2 + i] = stride;
        stride = ix_mul(g, stride, ix_times(g, l->room[axis], scale_of(field, axis)));
    }
    buffer->strides[0] = stride;
    buffer->strides[1] = ix(g, 1);
    for (int i = 0; i < 2 + tiled; i++) PUSH(g->arena, buffer->dims, LAST(field->tensor->dims));
    PUSH(g->arena, l->w->rings, (Ring){field, buffer, rows, NULL});
    return ix_times(g, stride, (int64_t)rows * type_size(buffer->type));
}

// Those of the pass come first, and then those of each step. Wide elements go before narrow ones.
static void place_rings(const Layout *l) {
    Graph *g = l->g;
    Wavefront *w = l->w;
    Fields fields = l->chain->fields;
    Node **sizes = NEW_ARRAY(g->arena, Node *, fields.count);
    for (int i = 0; i < fields.count; i++) sizes[i] = add_ring(l, fields.at[i]);
    w->bytes = ix(g, 0);
    for (int size = 8; size; size /= 2)
        EACH (ring, w->rings) {
            int copies = rings_of(ring->field, w->tiling.depth);
            Node *own = sizes[ring - w->rings.at];
            if (!copies || type_size(ring->buffer->type) != size) continue;
            ring->offset =
                ring->field->is_carried ? w->bytes : ix_add(g, w->bytes, ix_mul(g, w->later, own));
            w->bytes = ix_add(g, w->bytes, ix_times(g, own, copies));
        }
}

Legs wavefront_legs(const Wavefront *w) {
    Legs all = {0};
    const Legs lists[] = {w->imports, w->links, w->exports};
    for (int i = 0; i < COUNT_OF(lists); i++)
        EACH (leg, lists[i]) PUSH(w->ranges->graph->arena, all, *leg);
    return all;
}

const Ring *wavefront_ring(const Wavefront *wavefront, const Field *field) {
    const Ring *ring = wavefront->rings.at;
    while (ring->field != field) ring++;
    return ring;
}

// A ring has room past the grid's edges, so only a boundary that maps a position is kept.
static Node *in_ring(Rewriter *rewriter, Node *node) {
    const Layout *l = rewriter->context;
    const Chain *chain = l->chain;
    Graph *g = l->g;
    const Field *field = node->op == OP_LOAD ? chain_field(chain, node->tensor) : NULL;
    if (!field) return NULL;
    const Ring *ring = wavefront_ring(l->w, field);
    Node *positions[2 + MAX_RANK] = {ix(g, 0), ix(g, 0)};
    for (int axis = MAX(chain->streamed, 0); axis < chain->rank; axis++) {
        Node *position = node->args[axis];
        if (position->op == OP_BOUND && !boundary_maps(position->mode))
            position = position->args[0];
        int i = 1 + axis - chain->streamed;
        if (axis == chain->streamed) {
            Node *row = ir_cast(g, TYPE_U32, ix_plus(g, position, round_up(ROW_BIAS, ring->rows)));
            if (ring->rows > 1)
                positions[0] = ir_cast(
                    g, TYPE_I64, ir_binary(g, OP_MOD, row, ir_number(g, TYPE_U32, ring->rows)));
            continue;
        }
        positions[i] = position;
        positions[1] =
            ix_sub(g, positions[1],
                   ix_mul(g, origin_of(l, axis, scale_of(field, axis)), ring->buffer->strides[i]));
    }
    return ir_load(g, ring->buffer, positions);
}

// `later` is how many steps come after it.
static Leg leg_of(Layout *l, const Link *link, Node *later) {
    Graph *g = l->g;
    const Chain *chain = l->chain;
    Leg leg = {link, stores_from(g, ir_rewrite(g, stores_roots(g, link->stores), in_ring, l)),
               ir_bool(g, true), .rows = 1};
    for (int axis = 0; axis < chain->rank; axis++) {
        int scale = link->scale[axis];
        if (axis < chain->streamed) {
            if (link->sizes[axis] != wavefront_extent(chain, axis))
                leg.runs =
                    ir_and(g, leg.runs,
                           ir_binary(g, OP_LT, ir_index(g, chain->axes[axis]), link->sizes[axis]));
            continue;
        }
        Node *halo[2];
        for (int side = BEFORE; side <= AFTER; side++)
            halo[side] =
                ix_plus(g, ix_times(g, later, chain->growth[axis][side]), link->halo[axis][side]);
        leg.first[axis] = ix_sub(g, ix_times(g, l->left[axis], scale), halo[BEFORE]);
        leg.end[axis] = ix_add(g, ix_times(g, l->right[axis], scale), halo[AFTER]);
        if (!chain->is_periodic[axis]) {
            if (!ir_is(halo[BEFORE], 0))
                leg.first[axis] = ix_max(g, leg.first[axis], ix(g, -link->overhang[axis][BEFORE]));
            leg.end[axis] = ix_min(g, leg.end[axis],
                                   ix_plus(g, link->sizes[axis], link->overhang[axis][AFTER]));
        }
        if (axis == chain->streamed) {
            leg.row = ix_add(g, ix_plus(g, ix_times(g, l->w->turn, scale), link->lead),
                             ix_times(g, later, chain->step_lead));
            leg.rows = scale * l->w->tiling.turn_rows;
        } else {
            leg.origin[axis] = origin_of(l, axis, scale);
            leg.extent[axis] = ix_times(g, l->room[axis], scale);
        }
    }
    return leg;
}

static Node *find_warm_up(const Chain *chain, Node *steps) {
    Graph *g = chain->call.callee->graph;
    int axis = chain->streamed, most = 0;
    if (axis < 0) return ix(g, 0);
    int each = chain->step_lead + chain->growth[axis][BEFORE];
    EACH (link, chain->links) {
        int scale = (*link)->scale[axis];
        most = MAX(most, ((*link)->lead + (*link)->halo[axis][BEFORE] + scale - 1) / scale);
    }
    return ix_plus(g, ix_times(g, steps, each), MAX(0, most - each));
}

Wavefront *wavefront_new(const Chain *chain, Tiling tiling, Node *const *tiles, Node *steps) {
    const Kernel *kernel = chain->call.callee;
    Graph *g = kernel->graph;
    Wavefront *w = NEW(
        g->arena, (Wavefront){chain, tiling, .ranges = ranges_new(kernel, wavefront_when(chain))});
    Node **variables[] = {&w->tile, &w->top, &w->bottom, &w->turn, &w->later};
    static const char *const labels[] = {"tile", "top", "bottom", "turn", "later"};
    for (int i = 0; i < COUNT_OF(variables); i++)
        *variables[i] = ir_variable(g, TYPE_I64, labels[i], 0);
    if (!chain->steps) w->later = ix(g, 0);
    if (!steps) steps = chain->steps ? ir_cast(g, TYPE_I64, chain->steps->passed) : ix(g, 1);
    w->height = chain->streamed < 0 ? ix(g, 1) : wavefront_extent(chain, chain->streamed);
    w->warm_up = find_warm_up(chain, steps);
    Layout l = {w, chain, .g = g};
    place_tiles(&l, tiles);
    place_rings(&l);
    EACH (link, chain->imports) PUSH(g->arena, w->imports, leg_of(&l, *link, steps));
    EACH (link, chain->links) PUSH(g->arena, w->links, leg_of(&l, *link, w->later));
    EACH (link, chain->exports)
        PUSH(g->arena, *(chain->steps ? &w->exports : &w->links), leg_of(&l, *link, ix(g, 0)));
    return w;
}
