// Bounds inference for a chain: how far each link must reach around a tile, and ahead of it, for
// those that read it.
#include "lower/chain.h"

#include <limits.h>

// One load of a field.
typedef struct {
    Link *reader;
    Field *field;
    Tap along[MAX_RANK];
} Read;
typedef LIST(Read) Reads;

static bool has_overhang(const Link *link, int axis) {
    return link->overhang[axis][BEFORE] || link->overhang[axis][AFTER];
}

// In the order of the links.
static const char *find_reads(const Chain *chain, Links links, Reads *reads) {
    Graph *g = chain->call.callee->graph;
    EACH (link, links) {
        Nodes all = ir_reach(g, stores_values(g, (*link)->stores));
        EACH (load, all) {
            Read read = {*link, .field = (*load)->op == OP_LOAD
                                             ? chain_field(chain, (*load)->tensor)
                                             : NULL};
            for (int axis = 0; read.field && axis < chain->rank; axis++) {
                read.along[axis] = tap_along(g, (*load)->args[axis], chain->axes[axis]);
                if (!read.along[axis].stride) return "a result is not read at fixed offsets";
            }
            if (read.field) PUSH(g->arena, *reads, read);
        }
    }
    return NULL;
}

// A link's `scale` first counts the finest positions to one of its own.
static const char *find_scales(Chain *chain, Links links, Reads reads, int axis) {
    int coarsest = 1;
    EACH (link, links) {
        int *own = &(*link)->scale[axis];
        EACH (read, reads) {
            if (read->reader != *link) continue;
            int scale = (int)read->along[axis].stride *
                        (read->field->is_carried ? 1 : read->field->link->scale[axis]);
            if ((*own && *own != scale) || scale > (chain->steps ? 1 : MAX_CHAIN_SCALE))
                return "the strides do not fit together";
            *own = scale;
        }
        *own = MAX(*own, 1);
        coarsest = MAX(coarsest, *own);
    }
    EACH (link, links) {
        if (coarsest % (*link)->scale[axis]) return "the strides do not fit together";
        (*link)->scale[axis] = coarsest / (*link)->scale[axis];
    }
    return NULL;
}

typedef struct {
    const Chain *chain;
    int axis;
    bool uses_index;
} Unwrapping;

// A link now has positions outside the grid, which stand for those inside.
static Node *unwrap(Rewriter *rewriter, Node *node) {
    Unwrapping *u = rewriter->context;
    Graph *g = rewriter->graph;
    const Dim *dim = u->chain->axes[u->axis];
    Node *size = u->chain->links.at[0]->sizes[u->axis];
    if (node->op == OP_LOAD && node->tensor->kind == TENSOR_BUFFER) {
        Nodes positions = nodes_copy(g, ir_args(node));
        Node **own = &positions.at[u->axis];
        if ((*own)->op == OP_BOUND) *own = (*own)->args[0];
        return ir_load(g, node->tensor, positions.at);
    }
    if (node->op == OP_BOUND && node->mode == BOUNDARY_WRAP && node->args[1] == size &&
        tap_along(g, node, dim).stride)
        return node;
    if (node->op != OP_INDEX || node->dim != dim) return NULL;
    u->uses_index = true;
    return ir_bound(g, BOUNDARY_WRAP, node, size);
}

// A field that wraps would need rows from the far side of the grid. Instead, every link goes on
// past the edges, where it computes those again.
static const char *make_periodic(Chain *chain, Links links, Reads reads, int axis) {
    static const char *const mixed = "wrap is mixed with another boundary or size";
    Graph *g = chain->call.callee->graph;
    EACH (read, reads) chain->is_periodic[axis] |= read->along[axis].mode == BOUNDARY_WRAP;
    if (!chain->is_periodic[axis]) return NULL;
    EACH (read, reads) {
        Tap *tap = &read->along[axis];
        bool is_own = !tap->mode && !tap->offset && !has_overhang(read->reader, axis);
        if (tap->stride > 1 || !(tap->mode == BOUNDARY_WRAP || is_own || read->field->is_stage))
            return mixed;
        tap->mode = BOUNDARY_NONE;
    }
    EACH (link, links) {
        if ((*link)->sizes[axis] != chain->links.at[0]->sizes[axis]) return mixed;
        Unwrapping u = {chain, axis, false};
        Nodes values = ir_rewrite(g, stores_values(g, (*link)->stores), unwrap, &u);
        for (int i = 0; i < values.count; i++) (*link)->stores.at[i].value = values.at[i];
        // A stage cannot tell its reader's position from its own.
        if (u.uses_index && has_overhang(*link, axis)) return mixed;
    }
    return NULL;
}

Span tap_span(Tap tap, const int *readers_overhang) {
    const int *past = readers_overhang;
    int offset = (int)tap.offset, far = MAX(offset, -offset), most = MAX(past[BEFORE], past[AFTER]);
    if (!boundary_maps(tap.mode)) return (Span){{-offset, offset}, {-offset, offset}};
    if (tap.mode == BOUNDARY_CLAMP)
        return (Span){{MAX(-offset, 0), MAX(offset, 0)},
                      {MAX(-offset, past[AFTER]), MAX(offset, past[BEFORE])}};
    return (Span){{far + most - past[BEFORE], far + most - past[AFTER]},
                  {far + 2 * past[AFTER], far + 2 * past[BEFORE]}};
}

static void require(Chain *chain, Node *term) {
    Graph *g = chain->call.callee->graph;
    if (nodes_find(ir_conjuncts(g, chain->when), term) < 0)
        chain->when = ir_and(g, chain->when, term);
}

// A boundary keeps a read near its reader only if that is over the grid.
static void require_anchor(Chain *chain, const Read *read, int axis) {
    Graph *g = chain->call.callee->graph;
    Node *own = read->reader->sizes[axis], *size = read->field->tensor->dims.at[axis]->size;
    if (!boundary_maps(read->along[axis].mode) || (own == size && read->along[axis].stride == 1))
        return;
    require(chain,
            ir_binary(g, OP_LT, ix_times(g, ix_plus(g, own, -1), read->along[axis].stride), size));
}

// What a carried field needs is that of every step, so it goes to the chain and not to a link.
static void widen_for(Chain *chain, const Read *read) {
    const Link *reader = read->reader;
    Field *field = read->field;
    for (int axis = 0; axis < chain->rank; axis++) {
        Span span = tap_span(read->along[axis], reader->overhang[axis]);
        int stride = (int)read->along[axis].stride;
        int *halo = field->is_carried ? chain->growth[axis] : field->link->halo[axis];
        halo[BEFORE] = MAX(halo[BEFORE], stride * reader->halo[axis][BEFORE] + span.halo[BEFORE]);
        halo[AFTER] =
            MAX(halo[AFTER], stride * (reader->halo[axis][AFTER] - 1) + 1 + span.halo[AFTER]);
        require_anchor(chain, read, axis);
        if (axis != chain->streamed) continue;
        int *lead = field->is_carried ? &chain->step_lead : &field->link->lead;
        *lead = MAX(*lead, stride * (reader->lead - 1) + 1 + span.lead[AFTER]);
        field->oldest = MIN(field->oldest, stride * reader->lead - span.lead[BEFORE]);
    }
}

// The next step is `step_lead` rows behind, and reads a source for that much longer.
static const char *keep_for_later_steps(const Chain *chain) {
    EACH (each, chain->fields) {
        int steps = 0;
        for (Field *field = *each; field->source; field = field->source) {
            if (++steps > chain->fields.count) return "its tensors only change places";
            field->source->oldest =
                MIN(field->source->oldest, MIN(0, field->oldest - chain->step_lead));
        }
    }
    return NULL;
}

static int streamed_axis(const Chain *chain, Reads reads) {
    int axis = chain->rank - 2;
    EACH (read, reads)
        for (int earlier = 0; earlier < axis; earlier++)
            if (read->along[earlier].offset || read->along[earlier].stride > 1) axis = earlier;
    return axis;
}

const char *chain_find_reach(Chain *chain) {
    Links links = chain_all_links(chain);
    Reads reads = {0};
    const char *obstacle = find_reads(chain, links, &reads);
    for (int axis = 0; axis < chain->rank && !obstacle; axis++) {
        obstacle = find_scales(chain, links, reads, axis);
        if (!obstacle) obstacle = make_periodic(chain, links, reads, axis);
    }
    if (obstacle) return obstacle;
    chain->streamed = streamed_axis(chain, reads);

    EACH (field, chain->fields) (*field)->oldest = chain->streamed < 0 ? 0 : INT_MAX / 2;
    // A repeat's exports come after its last step.
    for (int i = reads.count - 1; i >= 0; i--)
        if (!chain->steps || reads.at[i].reader->stores.at->place->tensor->kind != TENSOR_OUT)
            widen_for(chain, &reads.at[i]);
    return keep_for_later_steps(chain);
}
