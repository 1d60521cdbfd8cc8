// A CPU stores each stage in a line buffer: a ring of rows on the stack, each as wide as a strip of
// outputs needs. The strip narrows until the rings fit.
#include "plan/cpu/sweep.h"

#include "ir/window.h"
#include "lower/bounds.h"

enum {
    ROW_BIAS = 2 * MAX_WINDOW_OFFSET, // makes any row that a ring holds positive
    NARROWEST_STRIP = 16,             // columns, to which a long chain of stages may come
};

struct LineBuffer {
    Tensor *tensor;
    int64_t top, bottom; // its rows, from the output's
    int64_t oldest;      // the first that is still to be read when `bottom` is written
    Extent columns;
};

static int64_t ring_rows(const LineBuffer *line) {
    return line->bottom - line->oldest + 1;
}

static void find_rows(SweepPlanner *s) {
    Graph *g = s->graph;
    const Dim *row = s->plane.row;
    Extent *rows = stage_extents(s->cpu->ranges, s->stages, row, ix(g, 0), ix(g, 1), ix(g, 1));
    for (int i = 0; i < s->stages.count; i++) {
        s->lines[i].top = rows[i].first->value.i;
        s->lines[i].bottom = s->lines[i].oldest = rows[i].end->value.i - 1;
    }
    EACH (stage, s->stages)
        EACH (edge, (*stage)->reads) {
            LineBuffer *line = &s->lines[edge->producer->number];
            int64_t first = s->lines[(*stage)->number].bottom + edge->along[row->id].low->value.i;
            line->oldest = MIN(line->oldest, first);
        }
}

static void find_columns(SweepPlanner *s, Node *left, Node *right) {
    Extent *columns =
        stage_extents(s->cpu->ranges, s->stages, s->plane.column, left, right, s->channels);
    for (int i = 0; i < s->stages.count; i++) s->lines[i].columns = columns[i];
}

// The elements of a buffer that fill its alignment.
static int aligned_elements(Type type) {
    return ALIGNED / type_size(type);
}

static int64_t widest_strip(const SweepPlanner *s) {
    long double per_column = 0, fixed = 0, widest = MAX(ALIGNED, s->tuning->strip_columns);
    for (int i = 0; i + 1 < s->stages.count; i++) {
        const LineBuffer *line = &s->lines[i];
        Type type = stage_type(s->cpu->ranges, s->stages.at[i]);
        long double bytes = (long double)ring_rows(line) * type_size(type);
        per_column += bytes * line->columns.scale;
        fixed += bytes * (line->columns.halo + 2 * aligned_elements(type));
    }
    if (per_column > 0) widest = MAX(0, MIN((MAX_SCRATCH - fixed) / per_column, widest));
    int multiple = widest < ALIGNED ? NARROWEST_STRIP : ALIGNED;
    return (int64_t)widest / multiple * multiple;
}

typedef enum { STORE_NOTHING, STORE_SOME, STORE_ALL } Storing; // SOME: no tall window's rings

// Lowers the kernel. Returns the widest strip that its stages allow, or 0.
static int64_t try_storage(SweepPlanner *s, Storing storing, int most_inlined) {
    Graph *g = s->graph;
    Storage storage = {.lane = s->plane.column,
                       .most_rows = s->tuning->ring_rows,
                       .has_tall_buffers = storing == STORE_ALL,
                       .costs = tuning_stage_costs(s->tuning),
                       .when = s->variant.when,
                       .most_inlined = most_inlined};
    const Dim *spanned[] = {s->plane.row, s->plane.column, s->plane.channel};
    for (int i = 0; storing != STORE_NOTHING && i < COUNT_OF(spanned); i++)
        if (spanned[i]) PUSH(g->arena, storage.dims, spanned[i]);
    if (!sweep_lower(s, &storage)) return 0;
    s->stages = stages_of(s->kernel, s->roots);
    s->lines = NEW_ARRAY(g->arena, LineBuffer, s->stages.count);
    if (s->plane.row) find_rows(s);
    find_columns(s, ir_variable(g, TYPE_I64, NULL, 0), ir_variable(g, TYPE_I64, NULL, 0));
    return widest_strip(s);
}

int64_t lines_find(SweepPlanner *s, int64_t wanted) {
    int few = s->tuning->inlined_operations;
    const struct {
        Storing storing;
        int most_inlined, narrowest;
    } attempts[] = {
        {STORE_NOTHING, few, ALIGNED}, // the smallest code, which is what a fallback wants
        {STORE_ALL, MAX_INLINED, ALIGNED},     {STORE_SOME, MAX_INLINED, ALIGNED},
        {STORE_NOTHING, few, ALIGNED},         {STORE_SOME, MAX_INLINED, NARROWEST_STRIP},
        {STORE_NOTHING, MAX_INLINED, ALIGNED},
    };
    if (s->form.is_unrolled) return try_storage(s, STORE_NOTHING, MAX_INLINED);
    for (int i = !s->context->is_fallback; i < COUNT_OF(attempts); i++) {
        int64_t strip = try_storage(s, attempts[i].storing, attempts[i].most_inlined);
        if (wanted && strip && (strip >= wanted || s->stages.count == 1)) return wanted;
        if (!wanted && strip >= attempts[i].narrowest) return strip;
    }
    return 0;
}

// The load of a stage's buffer, at the position that a tap reads.
static Node *place_of(const SweepPlanner *s, const Stage *stage, const Node *tap) {
    Graph *g = s->graph;
    const LineBuffer *line = &s->lines[stage->number];
    Plane plane = s->plane;
    Node *ring = ix(g, ring_rows(line)), *row = ix(g, 0);
    if (plane.row)
        row = ix_mod(g, ix_add(g, tap_position(g, tap, plane.row), ix_times(g, ring, ROW_BIAS)),
                     ring);
    // Rows begin at a column that lines a buffer's vectors up with the input's.
    int64_t offset = 0;
    Node *rest = ix_split(g, line->columns.first, &offset);
    Node *origin = ix_plus(g, rest, offset & -aligned_elements(line->tensor->type));
    Node *positions[] = {row, ix_sub(g, ix(g, 0), origin), tap_position(g, tap, plane.column),
                         plane.channel ? ir_index(g, plane.channel) : NULL};
    return ir_load(g, line->tensor, positions);
}

// Its axes are a row, the origin, a column and perhaps a channel. The origin has an axis of its own
// so that the last two are as in any other tensor.
static void add_buffer(SweepPlanner *s, const Stage *stage, int64_t strip) {
    Graph *g = s->graph;
    LineBuffer *line = &s->lines[stage->number];
    Type type = stage_type(s->cpu->ranges, stage);
    int64_t width = (int64_t)(line->columns.scale * strip + line->columns.halo);
    width =
        round_up(width, aligned_elements(type)) + (line->columns.halo > 0) * aligned_elements(type);
    line->tensor =
        NEW(g->arena, (Tensor){buffer_name(g->arena, stage->name, "rows", stage->number + 1),
                               TENSOR_BUFFER, .type = type});
    const Dim *dims[] = {s->own.column, s->own.column, s->own.column, s->own.channel};
    for (int i = 0; i < COUNT_OF(dims) && dims[i]; i++) PUSH(g->arena, line->tensor->dims, dims[i]);
    line->tensor->strides = nodes_copy(g, NODES(ix(g, width), ix(g, 1), s->channels, ix(g, 1))).at;
    int rows = (int)ring_rows(line);
    const char *layout = text_format(g->arena, "one row of a strip%s",
                                     line->columns.halo > 0 ? ", with its halo" : "");
    if (rows > 1)
        layout =
            text_format(g->arena, "a ring of %d rows of %d, in which row r is (r + %lld) %% %d",
                        rows, (int)width, (long long)rows * ROW_BIAS, rows);

    PUSH(g->arena, s->cpu->buffers, (Buffer){line->tensor, width * rows, layout});
}

const Dim *sweep_unbounded(Arena *arena, const Dim *dim) {
    return dim ? NEW(arena, (Dim){dim->name, dim->id, DIM_UNBOUNDED, .size = dim->size}) : NULL;
}

void lines_allocate(SweepPlanner *s, int64_t strip) {
    Arena *arena = s->graph->arena;
    s->own = (Plane){sweep_unbounded(arena, s->plane.row), sweep_unbounded(arena, s->plane.column),
                     s->plane.channel};
    find_columns(s, s->cpu->left, s->cpu->right);
    EACH (stage, s->stages)
        if ((*stage)->value) add_buffer(s, *stage, strip);
}

typedef struct {
    const SweepPlanner *planner;
    const Stage *reader;
} LineReader;

static Node *read_line(Rewriter *rewriter, Node *node) {
    const LineReader *r = rewriter->context;
    if (node->op != OP_TAP) return NULL;
    return ir_cast(rewriter->graph, node->type,
                   place_of(r->planner, stage_read_by(r->reader, node), node));
}

Nodes lines_in_own_plane(const SweepPlanner *s, const Stage *stage, Nodes roots) {
    Graph *g = s->graph;
    if (!stage->value) return roots;
    if (s->plane.row)
        roots = ir_substitute(g, roots, NODES(ir_index(g, s->plane.row)),
                              NODES(ir_index(g, s->own.row)));
    return ir_substitute(g, roots, NODES(ir_index(g, s->plane.column)),
                         NODES(ir_index(g, s->own.column)));
}

Nodes lines_stores(const SweepPlanner *s, const Stage *stage) {
    Graph *g = s->graph;
    Nodes roots = ir_rewrite(g, stage->roots, read_line, &(LineReader){s, stage});
    if (!stage->value) return roots;
    Tensor *buffer = s->lines[stage->number].tensor;
    buffer->content = tap_here(s->kernel, stage->value, TAP_STORED);
    Node *place = place_of(s, stage, buffer->content);
    roots = lines_in_own_plane(s, stage, NODES(place, roots.at[0], ir_bool(g, true)));
    roots.at[1] = ir_cast(g, buffer->type, roots.at[1]);
    return roots;
}

void lines_tighten(const SweepPlanner *s, const Stage *stage, Node *value) {
    Tensor *buffer = s->lines[stage->number].tensor;
    Ranges *ranges = s->cpu->ranges;
    if (!buffer || range_of(ranges, value).high >= range_of(ranges, buffer->content).high) return;
    buffer->content = value;
    ranges_forget(ranges);
}

RowLoop lines_row_loop(const SweepPlanner *s, const Stage *stage) {
    const LineBuffer *line = &s->lines[stage->number];
    Plane plane = stage->value ? s->own : s->plane;
    return (RowLoop){.row = plane.row,
                     .column = plane.column,
                     .lead = line->bottom,
                     .warm_up = line->bottom - line->top,
                     .first = line->columns.first,
                     .end = line->columns.end,
                     .is_scaled = line->columns.scale > 1};
}
