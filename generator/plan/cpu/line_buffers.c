// The line buffers of a sweep: the rows and columns that each must hold, and so how wide a strip
// can be.
#include "plan/cpu/sweep.h"

// What a line must hold for a strip of outputs.
struct Extent {
    int64_t top, bottom; // rows, from the output's
    int64_t oldest;      // the first that is still to be read when `bottom` is written
    Node *first, *end;
    long double scale, before,
        after; // it has at most strip * scale columns, and so many at each end
};

static long double halo_of(const Extent *e) {
    return e->before + e->after;
}

static int64_t ring_rows(const Extent *e) {
    return e->bottom - e->oldest + 1;
}

static Extent *extent_of(const SweepPlanner *s, const Line *line) {
    int i = 0;
    while (s->lines.at[i] != line) i++;
    return &s->extents[i];
}

static void widen_extent(const SweepPlanner *s, const Extent *reader, const LineUse *use) {
    Graph *g = s->graph;
    Ranges *ranges = s->cpu->ranges;
    Extent *e = extent_of(s, use->source);
    long double stride = range_of(ranges, use->stride).high,
                cell = range_of(ranges, s->channels).high;
    bool is_known = ir_is_const(use->low) && ir_is_const(use->high);
    long double before = is_known ? MAX(0, -use->low->value.i) : MAX_SPAN,
                after = is_known ? MAX(0, use->high->value.i) : MAX_SPAN;
    Extent need = {
        reader->top + use->top,
        reader->bottom + use->bottom,
        reader->bottom + use->top,
        ix_add(g, ix_mul(g, reader->first, use->stride), ix_mul(g, use->low, s->channels)),
        ix_plus(g,
                ix_add(g, ix_mul(g, ix_plus(g, reader->end, -1), use->stride),
                       ix_mul(g, use->high, s->channels)),
                1),
        reader->scale * stride,
        reader->before * stride + before * cell,
        reader->after * stride + after * cell};
    if (e->first)
        need = (Extent){MIN(e->top, need.top),       MAX(e->bottom, need.bottom),
                        MIN(e->oldest, need.oldest), ix_min(g, e->first, need.first),
                        ix_max(g, e->end, need.end), MAX(e->scale, need.scale),
                        MAX(e->before, need.before), MAX(e->after, need.after)};
    *e = need;
}

static void find_extents(SweepPlanner *s, Node *left, Node *right) {
    s->extents = NEW_ARRAY(s->graph->arena, Extent, s->lines.count);
    s->extents[s->lines.count - 1] = (Extent){0, 0, 0, left, right, 1, 0, 0};
    for (int i = s->lines.count - 1; i >= 0; i--)
        EACH (use, s->lines.at[i]->uses) widen_extent(s, &s->extents[i], use);
}

// The elements of a buffer that fill a cache line.
static int per_line(const Line *line) {
    return 64 / type_size(line->buffer->type);
}

static int64_t line_width(const Line *line, const Extent *e, int64_t strip) {
    return round_up((int64_t)(e->scale * strip + halo_of(e)), per_line(line)) +
           (halo_of(e) > 0 ? per_line(line) : 0);
}

// The widest strip whose line buffers fit on the stack.
static int64_t widest_strip(const SweepPlanner *s) {
    long double per_column = 0, fixed = 0;
    for (int i = 0; i + 1 < s->lines.count; i++) {
        const Extent *e = &s->extents[i];
        long double bytes = (long double)ring_rows(e) * type_size(s->lines.at[i]->buffer->type);
        per_column += bytes * e->scale;
        fixed += bytes * (halo_of(e) + 2 * per_line(s->lines.at[i]));
    }
    return per_column ? (int64_t)MAX(0, MIN((MAX_SCRATCH - fixed) / per_column,
                                            MAX(ALIGNED, s->tuning->strip_columns))) /
                            ALIGNED * ALIGNED
                      : s->tuning->strip_columns;
}

// So that a buffer's vectors line up with the input's.
static Node *aligned_origin(Graph *g, const Line *line, Node *first) {
    int64_t offset = 0;
    Node *rest = ix_split(g, first, &offset);
    return ix_plus(g, rest, offset & -per_line(line));
}

Nodes lines_place(const SweepPlanner *s, Nodes roots) {
    Graph *g = s->graph;
    Nodes from = {0}, to = {0};
    for (int i = 0; i + 1 < s->lines.count; i++) {
        nodes_append(g, &from, NODES(s->lines.at[i]->ring, s->lines.at[i]->origin));
        nodes_append(g, &to,
                     NODES(ix(g, ring_rows(&s->extents[i])),
                           aligned_origin(g, s->lines.at[i], s->extents[i].first)));
    }
    return from.count ? ir_substitute(g, roots, from, to) : roots;
}

int64_t lines_find(SweepPlanner *s, int64_t wanted) {
    Graph *g = s->graph;
    for (Buffering most = s->context->is_fallback ? BUFFER_NOTHING : BUFFER_ALL;; most--) {
        s->lines = stages_find(s->kernel, s->cpu->ranges, s->roots, s->plane, most);
        find_extents(s, ir_variable(g, TYPE_I64, NULL, 0), ir_variable(g, TYPE_I64, NULL, 0));
        int64_t strip = widest_strip(s);
        if (most == BUFFER_NOTHING || strip >= (wanted ? wanted : ALIGNED))
            return wanted ? wanted : strip;
    }
}

void lines_allocate(SweepPlanner *s, int64_t strip) {
    Graph *g = s->graph;
    find_extents(s, s->cpu->left, s->cpu->right);
    for (int i = 0; i + 1 < s->lines.count; i++) {
        Tensor *buffer = s->lines.at[i]->buffer;
        int64_t width = line_width(s->lines.at[i], &s->extents[i], strip);
        buffer->strides[0] = ix(g, width);
        PUSH(g->arena, s->cpu->buffers, (Buffer){buffer, width * ring_rows(&s->extents[i])});
    }
}

RowLoop lines_stage(const SweepPlanner *s, int number) {
    const Extent *e = &s->extents[number];
    return (RowLoop){.row = s->lines.at[number]->plane.row,
                     .column = s->lines.at[number]->plane.column,
                     .lead = e->bottom,
                     .warm_up = e->bottom - e->top,
                     .first = e->first,
                     .end = e->end,
                     .is_scaled = e->scale > 1};
}
