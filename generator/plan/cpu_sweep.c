// The tiled tier of stencils, pools and elementwise kernels: rows of outputs, a vector at a time,
// in strips that keep the line buffers in the cache.
#include "plan/cpu_parts.h"

#include "ir/linear.h"
#include "ir/lower.h"
#include "ir/recipe.h"
#include "plan/cells.h"
#include "plan/interior.h"
#include "plan/unroll.h"

enum {
    ALIGNED = 64,           // columns that are whole vectors of any type
    STRIP = 8192,           // columns, without line buffers
    UNROLLED_COST = 256,    // additions that a window may be written out to
    MAX_CELL = 32,          // of a free size; more channels than this fill vectors by themselves
    MAX_SPAN = 1024,        // of a window that params decide, if it is to have a line buffer
    MAX_LANE_STRIDE = 4,    // past this, a long window is better read along its length
    BAND_BYTES = 512 << 10, // of the planes that a 3-D stencil reads at once
};

// What a line must hold for a strip of outputs.
typedef struct {
    int64_t top, bottom; // rows, from the output's
    int64_t oldest;      // the first that is still to be read when `bottom` is written
    Node *first, *end;
    long double scale, halo; // it has at most strip * scale + halo columns
} Extent;

typedef struct {
    const Brief *brief;
    const Kernel *kernel;
    Graph *graph;
    CpuVariant *cpu;
    CpuSweep *sweep;
    Loops outer;
    Loop columns;
    Node *cell; // elements in a column
    Lines lines;
    Extent *extents;
} Sweeping;

static int64_t ring_rows(const Extent *e) {
    return e->bottom - e->oldest + 1;
}

static Extent *extent_of(const Sweeping *s, const Line *line) {
    int i = 0;
    while (s->lines.at[i] != line) i++;
    return &s->extents[i];
}

static void widen_extent(const Sweeping *s, const Extent *reader, const LineUse *use) {
    Graph *g = s->graph;
    Ranges *ranges = s->cpu->ranges;
    Extent *e = extent_of(s, use->source);
    long double stride = range_of(ranges, use->stride).high, cell = range_of(ranges, s->cell).high;
    long double span = ir_is_const(use->low) && ir_is_const(use->high)
                           ? MAX(0, use->high->value.i) - MIN(0, use->low->value.i)
                           : MAX_SPAN;
    Extent need = {reader->top + use->top,
                   reader->bottom + use->bottom,
                   reader->bottom + use->top,
                   ix_add(g, ix_mul(g, reader->first, use->stride), ix_mul(g, use->low, s->cell)),
                   ix_plus(g,
                           ix_add(g, ix_mul(g, ix_plus(g, reader->end, -1), use->stride),
                                  ix_mul(g, use->high, s->cell)),
                           1),
                   reader->scale * stride,
                   reader->halo * stride + 2 * span * cell};
    if (e->first)
        need = (Extent){MIN(e->top, need.top),       MAX(e->bottom, need.bottom),
                        MIN(e->oldest, need.oldest), ix_min(g, e->first, need.first),
                        ix_max(g, e->end, need.end), MAX(e->scale, need.scale),
                        MAX(e->halo, need.halo)};
    *e = need;
}

static void find_extents(Sweeping *s, Node *left, Node *right) {
    s->extents = NEW_ARRAY(s->graph->arena, Extent, s->lines.count);
    s->extents[s->lines.count - 1] = (Extent){0, 0, 0, left, right, 1, 0};
    for (int i = s->lines.count - 1; i >= 0; i--)
        EACH (use, s->lines.at[i]->uses) widen_extent(s, &s->extents[i], use);
}

// The elements of a buffer that fill a cache line.
static int per_line(const Line *line) {
    return 64 / type_size(line->buffer->type);
}

static int64_t line_width(const Line *line, const Extent *e, int64_t strip) {
    return round_up((int64_t)(e->scale * strip + e->halo), per_line(line)) +
           (e->halo > 0 ? per_line(line) : 0);
}

// The widest strip whose line buffers fit on the stack.
static int64_t widest_strip(const Sweeping *s) {
    long double per_column = 0, fixed = 0;
    for (int i = 0; i + 1 < s->lines.count; i++) {
        const Extent *e = &s->extents[i];
        long double bytes = (long double)ring_rows(e) * type_size(s->lines.at[i]->buffer->type);
        per_column += bytes * e->scale;
        fixed += bytes * (e->halo + 2 * per_line(s->lines.at[i]));
    }
    return per_column
               ? (int64_t)MAX(0, MIN((MAX_SCRATCH - fixed) / per_column, STRIP)) / ALIGNED * ALIGNED
               : STRIP;
}

// So that a buffer's vectors line up with the input's.
static Node *aligned_origin(Graph *g, const Line *line, Node *first) {
    int64_t offset = 0;
    Node *rest = ix_split(g, first, &offset);
    return ix_plus(g, rest, offset & -per_line(line));
}

// Every stage's loads and stores learn the size of each ring, and where its rows begin.
static Nodes place_rings(const Sweeping *s, Nodes roots) {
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

static Nodes unrolled(const Sweeping *s, const Line *line) {
    Graph *g = s->graph;
    Plane plane = line->plane;
    Nodes roots = line->values;
    if (line->buffer) {
        Node *place = stages_place(g, line, plane, plane.row ? ir_index(g, plane.row) : NULL,
                                   ir_index(g, plane.column));
        roots = nodes_copy(g, NODES(place, roots.at[0], ir_bool(g, true)));
    }
    int each = MAX(2, ir_cost(g, roots, ~dims_set(kernel_kept_dims(s->kernel))));
    roots = unroll_folds(s->kernel, s->cpu->ranges, roots,
                         s->brief->is_last_resort ? 1 : UNROLLED_COST / MAX(4, each));
    // Written out, a weighted sum has a tighter range, which the buffer's readers should know.
    if (line->buffer && range_of(s->cpu->ranges, roots.at[1]).high <
                            range_of(s->cpu->ranges, line->buffer->content).high) {
        line->buffer->content = roots.at[1];
        ranges_forget(s->cpu->ranges);
    }
    // Windows place their elements by the output's own position.
    Plane outputs = LAST(s->lines)->plane;
    if (plane.row)
        roots =
            ir_substitute(g, roots, NODES(ir_index(g, outputs.row)), NODES(ir_index(g, plane.row)));
    roots = ir_substitute(g, roots, NODES(ir_index(g, outputs.column)),
                          NODES(ir_index(g, plane.column)));
    roots = loops_drop_marks(s->kernel, place_rings(s, roots));
    return plane.cell ? cells_merge(g, roots, plane) : roots;
}

static Stage build_stage(const Sweeping *s, int number) {
    const Extent *e = &s->extents[number];
    const Line *line = s->lines.at[number];
    Stage stage = {.row = line->plane.row,
                   .column = line->plane.column,
                   .lead = e->bottom,
                   .warm_up = e->bottom - e->top,
                   .first = e->first,
                   .end = e->end,
                   .is_scaled = e->scale > 1};
    cpu_plan_stage(s->brief, s->cpu->ranges, &stage, unrolled(s, line));
    return stage;
}

// A stencil that reaches across planes goes through all of them for one band of rows at a time.
static void add_bands(Sweeping *s, Loop tiles, bool crosses_planes) {
    Graph *g = s->graph;
    CpuSweep *sweep = s->sweep;
    sweep->height = sweep->rows.count;
    sweep->top = ix(g, 0);
    for (int i = 0; i + crosses_planes < s->outer.count; i++)
        PUSH(g->arena, s->cpu->tasks, s->outer.at[i]);
    PUSH(g->arena, s->cpu->tasks, tiles);
    if (!crosses_planes) return;
    enum { PLANES = 12 }; // that are typically in use, those of other tensors included
    Node *row_bytes = ix_times(g, ix_min(g, s->columns.count, ix(g, STRIP)),
                               type_size(s->kernel->outputs.at[0].tensor->type));
    Node *most = ix_max(g, ix_div(g, ix(g, BAND_BYTES / PLANES), row_bytes), ix(g, 8));
    Loop bands = {cpu_new_dim(s->kernel, "band", 1), ix_ceil_div(g, sweep->rows.count, most)};
    sweep->height = ix_ceil_div(g, sweep->rows.count, bands.count);
    sweep->top = ix_mul(g, ir_index(g, bands.dim), sweep->height);
    PUSH(g->arena, s->cpu->tasks, bands);
    PUSH(g->arena, s->cpu->tasks, LAST(s->outer));
}

// Chooses the loops. Those that nothing moves along may merge; the last two or three are the plane.
static Plane choose_plane(Sweeping *s, Nodes *roots, bool has_cells) {
    Graph *g = s->graph;
    Loops loops = loops_kept(s->kernel);
    if (!has_cells) loops_order(g, loops, *roots);
    if (!s->kernel->windows.count && !cpu_moved_dims(s->kernel))
        loops_merge(s->cpu->ranges, &loops, roots);
    if (!loops.count) PUSH(g->arena, loops, (Loop){cpu_new_dim(s->kernel, "only", 2), ix(g, 1)});
    Plane plane = {.cell = has_cells ? loops.at[--loops.count].dim : NULL};
    s->cell = has_cells ? plane.cell->size : ix(g, 1);
    s->columns = loops.at[--loops.count];
    s->columns.count = ix_mul(g, s->columns.count, s->cell);
    s->sweep->rows = loops.count ? loops.at[--loops.count] : (Loop){NULL, ix(g, 1)};
    s->outer = loops;
    plane.column = s->columns.dim;
    plane.row = s->sweep->rows.dim;
    if (has_cells) ranges_widen(s->cpu->ranges, plane.column, s->columns.count);
    return plane;
}

static int64_t find_lines(Sweeping *s, Nodes roots, Plane plane, int64_t wanted) {
    Graph *g = s->graph;
    for (bool may_buffer = !s->brief->is_last_resort;; may_buffer = false) {
        s->lines = stages_find(s->kernel, s->cpu->ranges, roots, plane, may_buffer);
        find_extents(s, ir_variable(g, TYPE_I64, NULL, 0), ir_variable(g, TYPE_I64, NULL, 0));
        int64_t strip = widest_strip(s);
        if (!may_buffer || strip >= (wanted ? wanted : ALIGNED)) return wanted ? wanted : strip;
    }
}

static Progress add_variant(const Brief *brief, Node *when, bool has_cells, const char *reason) {
    const Kernel *kernel = lower_folds(brief->kernel, false);
    Graph *g = kernel->graph;
    Variant variant = {.when = ir_and(g, brief->when, when),
                       .tier = TIER_TILED,
                       .block_size = 1,
                       .reason = reason};
    if (ir_is(when, false)) return PLAN_OPEN;
    CpuSweep *sweep = NEW_ARRAY(g->arena, CpuSweep, 1);
    CpuVariant *cpu =
        NEW(g->arena, (CpuVariant){.ranges = ranges_new(kernel, variant.when), .sweep = sweep});
    Sweeping s = {brief, kernel, g, cpu, sweep, .cell = NULL};
    Stores stores = stores_of(kernel);
    EACH (store, stores) store->when = interior_tighten(g, store->when);
    Nodes roots = linear_recognise(cpu->ranges, stores_roots(g, stores));
    Plane plane = choose_plane(&s, &roots, has_cells);
    int64_t strip = find_lines(&s, roots, plane, brief->schedule->of[KEY_TILE_WIDTH].value);
    if (ir_is_const(s.columns.count))
        strip = MIN(strip, round_up(MAX(1, s.columns.count->value.i), ALIGNED));
    add_bands(&s, cpu_tile_loop(kernel, cpu, s.columns, ix(g, strip), ALIGNED),
              s.outer.count && kernel->kind == KERNEL_STENCIL &&
                  cpu_moved_dims(kernel) & dim_bit(LAST(s.outer).dim));
    find_extents(&s, cpu->left, cpu->right);

    for (int i = 0; i + 1 < s.lines.count; i++) {
        const Extent *e = &s.extents[i];
        s.lines.at[i]->buffer->strides[0] = ix(g, line_width(s.lines.at[i], e, strip));
        PUSH(g->arena, cpu->buffers,
             (Buffer){s.lines.at[i]->buffer, line_width(s.lines.at[i], e, strip) * ring_rows(e)});
    }
    int cost = 0;
    for (int i = 0; i < s.lines.count; i++) {
        PUSH(g->arena, sweep->stages, build_stage(&s, i));
        cost += ir_cost(g, stores_roots(g, LAST(sweep->stages).inner), ~(DimSet)0);
        variant.simd_width = MAX(variant.simd_width, LAST(sweep->stages).lanes);
    }
    cpu_weigh(brief, cpu, cost, variant.simd_width);
    LAST(sweep->stages).may_stream = !ir_is(cpu->streams, false);
    cpu_prefetch_sweep(kernel, sweep);
    variant.tile_width = brief->schedule->of[KEY_TILE_WIDTH].from
                             ? brief->schedule->of[KEY_TILE_WIDTH].value
                             : (int)strip;
    variant.cpu = cpu;
    if (s.lines.count > 1)
        variant.reason = text_format(g->arena, "%s, with %d line buffer%s", reason,
                                     s.lines.count - 1, s.lines.count > 2 ? "s" : "");
    plan_add(brief->plan, variant);
    return ir_is(when, true) ? PLAN_COMPLETE : PLAN_OPEN;
}

// Whether the windows suit this form, which a line buffer needs to know to some bound.
static Node *windows_are_small(const Brief *brief, Node *when) {
    const Kernel *kernel = brief->kernel;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    EACH (window, kernel->windows) {
        if (!window->stride) return ir_bool(g, false);
        Node *span = ix_mul(g, ix_plus(g, window->count, -1), window->step),
             *pad = linear_origin(g, window->start, window->out);
        if (!ir_is_const(span) || !ir_is_const(pad))
            when = ir_and(g, when, ix_at_most(g, span, MAX_SPAN));
        if (window->out != LAST(kept) || brief->schedule->of[KEY_TIER].from) continue;
        bool is_short =
            ir_is_const(window->count) && window->count->value.i < 2 * (int64_t)MAX_LANE_STRIDE;
        if (!is_short) when = ir_and(g, when, ix_at_most(g, window->stride, MAX_LANE_STRIDE));
        if (!is_short && ir_is(window->out->size, 1)) return ir_bool(g, false);
    }
    return when;
}

// Channels last: few of them are better merged with the columns.
static Node *cells_are_small(const Brief *brief) {
    const Kernel *kernel = brief->kernel;
    Graph *g = kernel->graph;
    Dims kept = kernel_kept_dims(kernel);
    if (kept.count < 2 || brief->is_last_resort || brief->most_lanes == 1) return ir_bool(g, false);
    Plane plane = {NULL, kept.at[kept.count - 2], LAST(kept)};
    bool moves = cpu_moved_dims(kernel) & dim_bit(plane.column) &&
                 !(cpu_moved_dims(kernel) & dim_bit(plane.cell));
    if (!moves || !cells_can_merge(kernel, stores_roots(g, stores_of(kernel)), plane))
        return ir_bool(g, false);
    return ix_at_most(g, plane.cell->size, MAX_CELL);
}

Progress cpu_plan_sweeps(const Brief *brief) {
    const Kernel *kernel = brief->kernel;
    const Choice *of = brief->schedule->of;
    bool allowed = (of[KEY_TIER].value == TIER_ANY || of[KEY_TIER].value == TIER_TILED) &&
                   !of[KEY_SPLITS].from && of[KEY_TILE_WIDTH].value != 1;
    if (!allowed || (kernel->kind == KERNEL_REDUCE && kernel->windows.count)) return PLAN_OPEN;
    const Kernel *lowered = lower_folds(kernel, false);
    Node *when = windows_are_small(brief, unroll_condition(lowered));
    if (brief->is_last_resort && !ir_is(when, true)) return PLAN_OPEN;
    Progress progress = add_variant(brief, ir_and(kernel->graph, when, cells_are_small(brief)),
                                    true, "a row of pixels is one run of lanes");
    const char *reason =
        brief->is_last_resort ? "for any sizes and strides" : "neighbouring outputs are the lanes";
    if (progress == PLAN_OPEN) progress = add_variant(brief, when, false, reason);
    // Folded one dim at a time, even a large box costs far less than it would in passes.
    if (progress != PLAN_OPEN || kernel->windows.count < 2 || !folds_round(lowered))
        return progress;
    return add_variant(brief, windows_are_small(brief, unroll_limit(kernel)), false,
                       "a large window, whose sums are kept wider");
}
