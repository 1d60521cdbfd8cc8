// The lines of a sweep, and those of them that are tapped lets.
#include "lower/stages_parts.h"

enum { DEEP = 16 };

typedef struct {
    Finder *finder;
    Line *line;
    NodeMap taps; // of a stage's value: how many taps the line has on it
} Reader;

Node *stages_place(Graph *g, const Line *line, Plane plane, Node *row, Node *column) {
    Node *positions[] = {
        row ? ix_mod(g, ix_add(g, row, ix_times(g, line->ring, ROW_BIAS)), line->ring) : ix(g, 0),
        ix_sub(g, ix(g, 0), line->origin), column,
        plane.channel ? ir_index(g, plane.channel) : NULL};
    return ir_load(g, line->buffer, positions);
}

Node *stages_tap(Graph *g, Plane plane, Type type, LineUse use) {
    Node *row = plane.row ? ix_plus(g, ir_index(g, plane.row), use.top) : NULL;
    return ir_cast(
        g, type,
        stages_place(g, use.source, plane, row, ix_add(g, ir_index(g, plane.column), use.low)));
}

Node *stages_move(Graph *g, Node *value, Plane from, Plane to) {
    if (from.column == to.column) return value;
    if (!from.row) return ir_replace(g, value, ir_index(g, from.column), ir_index(g, to.column));
    return ir_substitute(g, NODES(value), NODES(ir_index(g, from.row), ir_index(g, from.column)),
                         NODES(ir_index(g, to.row), ir_index(g, to.column)))
        .at[0];
}

static void find_sources(Finder *f, Line *line);

Line *stages_line_of(Finder *f, Node *value) {
    Graph *g = f->kernel->graph;
    Line *line = map_get(&f->by_value, value);
    if (line) return line;
    Type type =
        type_is_float(value->type) ? value->type : range_type(range_of(f->ranges, value), 1);
    line = NEW(g->arena, (Line){.values = nodes_copy(g, NODES(ir_cast(g, type, value))),
                                .plane = f->own,
                                .ring = ir_variable(g, TYPE_I64, "ring", 0),
                                .origin = ir_variable(g, TYPE_I64, "origin", 0)});
    map_put(&f->by_value, value, line);
    line->buffer = NEW(g->arena, (Tensor){.kind = TENSOR_BUFFER, .type = type, .content = value});
    // The second axis only carries the origin, so that the last two are as in any other tensor.
    const Dim *dims[] = {f->own.column, f->own.column, f->own.column, f->own.channel};
    for (int i = 0; i < (f->own.channel ? 4 : 3); i++) PUSH(g->arena, line->buffer->dims, dims[i]);
    line->buffer->strides =
        nodes_copy(g, NODES(ix(g, 0), ix(g, 1), f->own.channel ? f->own.channel->size : ix(g, 1),
                            ix(g, 1)))
            .at;
    find_sources(f, line);
    line->buffer->name = text_format(g->arena, "line%d", f->lines.count);
    return line;
}

static int64_t offset_along(const Kernel *kernel, const Node *tap, const Dim *dim) {
    for (int i = 0; dim && i < kernel->over.count; i++)
        if (kernel->over.at[i]->id == dim->id) return tap->args[2 + i]->value.i;
    return 0;
}

// What a tap reads, but for its offsets within the plane.
static Node *tapped_value(const Reader *r, const Node *tap) {
    const Kernel *kernel = r->finder->kernel;
    int64_t offsets[MAX_DIMS] = {0};
    for (int i = 0; i < kernel->over.count; i++) {
        int id = kernel->over.at[i]->id;
        bool in_plane =
            id == r->line->plane.column->id || (r->line->plane.row && id == r->line->plane.row->id);
        offsets[i] = in_plane ? 0 : tap->args[2 + i]->value.i;
    }
    return kernel_shift(kernel, tap->args[1], offsets);
}

static void count_taps(Reader *r, NodeMap *seen, Node *node) {
    if (map_get(seen, node) || node->op == OP_FOLD) return;
    map_put(seen, node, node);
    if (node->op == OP_TAP) {
        Node *value = tapped_value(r, node);
        int *taps = map_get(&r->taps, value);
        if (!taps) map_put(&r->taps, value, taps = NEW_ARRAY(seen->arena, int, 1));
        ++*taps;
        return;
    }
    for (int i = 0; i < node->count; i++) count_taps(r, seen, node->args[i]);
}

static bool is_worth_buffering(const Reader *r, Node *value) {
    const int *taps = map_get(&r->taps, value);
    if (!taps || !(value->dims & dim_bit(r->line->plane.column))) return false;
    // What is deep is costly, and in a long chain is too large to weigh at every tap.
    int cost = value->depth > DEEP ? value->depth
                                   : ir_cost(r->finder->kernel->graph, NODES(value), value->dims);
    return *taps * (cost - 1) > cost + BUFFER_COST;
}

static Node *read_tapped(Reader *r, Node *value, int64_t down, int64_t along) {
    Graph *g = r->finder->kernel->graph;
    Plane plane = r->line->plane;
    Line *source = map_get(&r->finder->by_value, value);
    if (!source) source = stages_line_of(r->finder, stages_move(g, value, plane, r->finder->own));
    map_put(&r->finder->by_value, value, source);
    PUSH(g->arena, r->line->uses,
         (LineUse){source, down, down, ix(g, 1), ix(g, along), ix(g, along)});
    return stages_tap(g, plane, value->type, LAST(r->line->uses));
}

static Node *read_from_lines(Rewriter *rewriter, Node *node) {
    Reader *r = rewriter->context;
    const Kernel *kernel = r->finder->kernel;
    if (node->op == OP_FOLD) {
        Node *separated = stages_separate(r->finder, r->line, node);
        return separated ? separated : node;
    }
    if (node->op != OP_TAP) return is_worth_buffering(r, node) ? read_tapped(r, node, 0, 0) : NULL;
    Node *value = tapped_value(r, node);
    int64_t down = offset_along(kernel, node, r->line->plane.row);
    if (!is_worth_buffering(r, value) || down <= -MAX_RING || down >= MAX_RING)
        return rewrite(rewriter, node->args[0]);
    return read_tapped(r, value, down, offset_along(kernel, node, r->line->plane.column));
}

static void find_sources(Finder *f, Line *line) {
    Graph *g = f->kernel->graph;
    Reader reader = {f, line, {.arena = g->arena}};
    NodeMap seen = {.arena = g->arena};
    EACH (value, line->values) count_taps(&reader, &seen, *value);
    line->values = ir_rewrite(g, line->values, read_from_lines, &reader);
    PUSH(g->arena, f->lines, line);
}

static const Dim *unbounded(Arena *arena, const Dim *dim) {
    return dim ? NEW(arena, (Dim){.name = dim->name,
                                  .id = dim->id,
                                  .kind = DIM_UNBOUNDED,
                                  .size = dim->size})
               : NULL;
}

Lines stages_find(const Kernel *kernel, Ranges *ranges, Nodes roots, Plane plane, Buffering most) {
    Arena *arena = kernel->graph->arena;
    Finder finder = {kernel_with_roots(kernel, kernel_roots(kernel)),
                     ranges,
                     most,
                     {unbounded(arena, plane.row), unbounded(arena, plane.column), plane.channel},
                     .by_value.arena = arena};
    Line *outputs = NEW(arena, (Line){.values = roots, .plane = plane});
    if (most > BUFFER_NOTHING)
        find_sources(&finder, outputs);
    else
        PUSH(arena, finder.lines, outputs);
    return finder.lines;
}
