#include "plan/stages.h"

#include "ir/fold.h"
#include "ir/linear.h"

enum {
    BUFFER_COST = 5, // in additions: a store, and the loop around it
    DEEP = 16,
    MAX_FACTORS = 64,   // squaring n times makes 2^n
    MAX_RING = 64,      // rows
    ROW_BIAS = 1 << 24, // makes any row that a tap can reach positive
};

typedef struct {
    Kernel *kernel;
    Ranges *ranges;
    Plane own; // the coordinates of buffered lines
    Lines lines;
    NodeMap by_value; // in the output's coordinates too
} Finder;

typedef struct {
    Finder *finder;
    Line *line;
    NodeMap taps; // of a stage's value: how many taps the line has on it
} Reader;

Node *stages_place(Graph *g, const Line *line, Plane plane, Node *row, Node *column) {
    Node *positions[] = {
        row ? ix_mod(g, ix_add(g, row, ix_times(g, line->ring, ROW_BIAS)), line->ring) : ix(g, 0),
        ix_sub(g, ix(g, 0), line->origin), column, plane.cell ? ir_index(g, plane.cell) : NULL};
    return ir_load(g, line->buffer, positions);
}

static Node *index_or_null(Graph *g, const Dim *dim) {
    return dim ? ir_index(g, dim) : NULL;
}

static Node *moved_to(Graph *g, Node *value, Plane from, Plane to) {
    if (from.column == to.column) return value;
    if (!from.row) return ir_replace(g, value, ir_index(g, from.column), ir_index(g, to.column));
    return ir_substitute(g, NODES(value), NODES(ir_index(g, from.row), ir_index(g, from.column)),
                         NODES(ir_index(g, to.row), ir_index(g, to.column)))
        .at[0];
}

static void find_sources(Finder *f, Line *line);

// `value` is in the buffered lines' own coordinates.
static Line *line_of(Finder *f, Node *value) {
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
    const Dim *dims[] = {f->own.column, f->own.column, f->own.column, f->own.cell};
    for (int i = 0; i < (f->own.cell ? 4 : 3); i++) PUSH(g->arena, line->buffer->dims, dims[i]);
    line->buffer->strides =
        nodes_copy(g,
                   NODES(ix(g, 0), ix(g, 1), f->own.cell ? f->own.cell->size : ix(g, 1), ix(g, 1)))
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
    if (!source) source = line_of(r->finder, moved_to(g, value, plane, r->finder->own));
    map_put(&r->finder->by_value, value, source);
    PUSH(g->arena, r->line->uses,
         (LineUse){source, down, down, ix(g, 1), ix(g, along), ix(g, along)});
    Node *row = plane.row ? ix_plus(g, ir_index(g, plane.row), down) : NULL;
    return ir_cast(
        g, value->type,
        stages_place(g, source, plane, row, ix_plus(g, ir_index(g, plane.column), along)));
}

static const Window *window_along(const Kernel *kernel, const Fold *fold, const Dim *dim) {
    for (int w = 0; dim && w < kernel->windows.count; w++)
        if (fold->windows >> w & 1 && kernel->windows.at[w].out->id == dim->id)
            return &kernel->windows.at[w];
    return NULL;
}

// Whether folding the other windows once for each position of this one saves work.
static bool is_worth_separating(const Reader *r, const Node *fold, const Window *last, bool rolls) {
    const Kernel *kernel = r->finder->kernel;
    Ranges *ranges = r->finder->ranges;
    if (!last->stride ||
        nodes_dims(ir_args(fold)) &
            (dim_bit(last->tap) | (last->out->id == last->at->id ? 0 : dim_bit(last->out))))
        return false;
    long double each = ir_cost(kernel->graph, ir_args(fold), fold->fold->binds) + 1;
    for (int w = 0; w < kernel->windows.count; w++) {
        const Window *other = &kernel->windows.at[w];
        if (other == last || !(fold->fold->windows >> w & 1)) continue;
        if (other->start->dims & dim_bit(last->out)) return false;
        each *= range_of(ranges, other->count).high;
    }
    long double length = range_of(ranges, last->count).high,
                stride = range_of(ranges, last->stride).low;
    if (rolls && !(ir_is(last->stride, 1) && ir_is_const(last->step) && ir_is_const(last->count) &&
                   ir_is_const(linear_origin(kernel->graph, last->start, last->out)) &&
                   length * last->step->value.i <= MAX_RING))
        return false;
    return length * each > stride * (each + BUFFER_COST) + 2 * length + 2;
}

static void add_factors(Ranges *ranges, Nodes *factors, Node *node, DimSet tap) {
    bool is_product =
        node->op == OP_MUL && (type_is_float(node->type) || range_is_exact(ranges, node));
    if (is_product && node->dims & tap && node->dims != tap && factors->count < MAX_FACTORS)
        for (int i = 0; i < 2; i++) add_factors(ranges, factors, node->args[i], tap);
    else
        PUSH(ranges->graph->arena, *factors, node);
}

// A sum's factors that vary with this window's tap alone can wait until the other windows are
// folded. Returns their product, or null, and leaves the rest in the fold.
static Node *take_weight(Ranges *ranges, Node **fold, const Window *last) {
    Graph *g = ranges->graph;
    DimSet tap = dim_bit(last->tap);
    Nodes factors = {0}, rest = {0};
    Node *weight = NULL;
    if ((*fold)->fold->kind != FOLD_SUM) return NULL;
    for (int i = 0; i < (*fold)->count; i++) add_factors(ranges, &factors, (*fold)->args[i], tap);
    EACH (item, factors) {
        Node *factor = ir_cast(g, (*fold)->type, *item);
        if (factor->dims == tap)
            weight = weight ? ir_binary(g, OP_MUL, weight, factor) : factor;
        else if (rest.count == 1 + type_is_float(factor->type))
            rest.at[0] = ir_binary(g, OP_MUL, rest.at[0], factor);
        else
            PUSH(g->arena, rest, factor);
    }
    if (!weight || !rest.count) return NULL;
    *fold = fold_node(g, (*fold)->fold, (*fold)->type, 0, rest);
    return weight;
}

static Node *separate(Reader *r, Node *fold) {
    Finder *f = r->finder;
    Kernel *kernel = f->kernel;
    Graph *g = kernel->graph;
    Plane plane = r->line->plane;
    FoldKind kind = fold->fold->kind;
    const Window *last = window_along(kernel, fold->fold, plane.column);
    bool rolls = !last;
    if (rolls) last = window_along(kernel, fold->fold, plane.row);
    if (kind > FOLD_MIN || fold->phase > 1 || !last || !(fold->dims & dim_bit(plane.column)))
        return NULL;
    Node *weight = take_weight(f->ranges, &fold, last);
    if (!is_worth_separating(r, fold, last, rolls)) return NULL;

    unsigned bit = 1U << (last - kernel->windows.at), others = fold->fold->windows & ~bit;
    if (!others && fold->count > 1) return NULL;
    Node *value =
        others ? fold_node(g, fold_builtin(kernel, kind, others), fold->type, 0, ir_args(fold))
               : fold->args[0];
    value = ir_replace(g, moved_to(g, value, plane, f->own), ir_index(g, last->at),
                       ir_index(g, rolls ? f->own.row : f->own.column));
    Node *low = linear_origin(g, last->start, last->out),
         *high = ix_add(g, low, ix_mul(g, ix_plus(g, last->count, -1), last->step));
    LineUse use = {line_of(f, value), 0, 0, last->stride, low, high};
    if (rolls)
        use = (LineUse){use.source, low->value.i, high->value.i, ix(g, 1), ix(g, 0), ix(g, 0)};
    PUSH(g->arena, r->line->uses, use);
    Node *at = ir_index(g, last->at);
    Node *read = stages_place(g, use.source, plane, rolls ? at : index_or_null(g, plane.row),
                              rolls ? ir_index(g, plane.column) : at);
    Nodes element = nodes_copy(g, NODES(ir_cast(g, value->type, read)));
    if (weight && type_is_float(fold->type)) PUSH(g->arena, element, weight);
    if (weight && !type_is_float(fold->type))
        element.at[0] = ir_binary(g, OP_MUL, element.at[0], weight);
    return fold_node(g, fold_builtin(kernel, kind, bit), fold->type, 0, element);
}

static Node *read_from_lines(Rewriter *rewriter, Node *node) {
    Reader *r = rewriter->context;
    const Kernel *kernel = r->finder->kernel;
    if (node->op == OP_FOLD) {
        Node *separated = separate(r, node);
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

Lines stages_find(const Kernel *kernel, Ranges *ranges, Nodes roots, Plane plane, bool may_buffer) {
    Arena *arena = kernel->graph->arena;
    Finder finder = {kernel_with_roots(kernel, kernel_roots(kernel)),
                     ranges,
                     {unbounded(arena, plane.row), unbounded(arena, plane.column), plane.cell},
                     .by_value.arena = arena};
    Line *outputs = NEW(arena, (Line){.values = roots, .plane = plane});
    if (may_buffer)
        find_sources(&finder, outputs);
    else
        PUSH(arena, finder.lines, outputs);
    return finder.lines;
}
