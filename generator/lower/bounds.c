#include "lower/bounds.h"

// The halo on either side, which must be known apart until all readers have been met.
typedef struct {
    long double before, after;
} Margins;

Extent *stage_extents(Ranges *ranges, Stages stages, const Dim *dim, Node *first, Node *end,
                      Node *unit) {
    Graph *g = ranges->graph;
    Extent *extents = NEW_ARRAY(g->arena, Extent, stages.count);
    Margins *margins = NEW_ARRAY(g->arena, Margins, stages.count);
    extents[stages.count - 1] = (Extent){first, end, 1, 0};
    for (int i = stages.count - 1; i >= 0; i--) {
        const Extent *reader = &extents[i];
        extents[i].halo = margins[i].before + margins[i].after;
        EACH (edge, stages.at[i]->reads) {
            Footprint f = edge->along[dim->id];
            Node *last = ix_mul(g, ix_plus(g, reader->end, -1), f.stride);
            Node *low = ix_add(g, ix_mul(g, reader->first, f.stride), ix_mul(g, f.low, unit));
            Node *high = ix_plus(g, ix_add(g, last, ix_mul(g, f.high, unit)), 1);
            Extent *e = &extents[edge->producer->number];
            e->first = e->first ? ix_min(g, e->first, low) : low;
            e->end = e->end ? ix_max(g, e->end, high) : high;

            long double stride = range_of(ranges, f.stride).high,
                        width = range_of(ranges, unit).high;
            bool is_known = ir_is_const(f.low) && ir_is_const(f.high);
            long double before = is_known ? MAX(0, -f.low->value.i) : MAX_PARAM_SPAN;
            long double after = is_known ? MAX(0, f.high->value.i) : MAX_PARAM_SPAN;
            Margins *m = &margins[edge->producer->number];
            e->scale = MAX(e->scale, reader->scale * stride);
            m->before = MAX(m->before, margins[i].before * stride + before * width);
            m->after = MAX(m->after, margins[i].after * stride + after * width);
        }
    }
    return extents;
}
