// The tiled tier of stencils, pools and elementwise kernels: rows of outputs, a vector at a time,
// in strips that keep the line buffers in the cache.
#include "plan/cpu/sweep.h"

#include "lower/interior.h"
#include "lower/nests.h"
#include "lower/pieces.h"
#include "lower/positions.h"
#include "lower/unroll.h"
#include "plan/cpu/gather.h"
#include "plan/cpu/memory.h"
#include "plan/cpu/partials.h"

DimSet sweep_moved_dims(const Kernel *kernel) {
    DimSet dims = kernel->kind == KERNEL_REDUCE ? 0 : dims_set(kernel->over);
    EACH (window, kernel->windows) dims |= window->start->dims;
    return dims;
}

bool sweep_is_of_pixels(const Kernel *kernel, Plane plane) {
    DimSet moved = sweep_moved_dims(kernel);
    return plane.row && moved & dim_bit(plane.row) && !(moved & dim_bit(plane.column));
}

Node *sweep_rows_fit(const SweepPlanner *s, int bytes) {
    return ix_at_most(s->graph, s->columns.count,
                      bytes / type_size(s->kernel->outputs.at[0].tensor->type));
}

static Loops loops_of_form(const SweepPlanner *s) {
    Graph *g = s->graph;
    const SweepForm *form = &s->form;
    Loops all = loops_kept(s->kernel), loops = {0};
    for (const Split *split = form->splits; split < form->splits + form->split_count; split++) {
        EACH (loop, all)
            if (loop->dim == split->dim)
                loop->count = ix_ceil_div(g, loop->count, split->part->size);
        PUSH(g->arena, all, (Loop){split->part, split->part->size});
    }
    EACH (loop, all)
        if (dims_find(form->written_out, loop->dim) < 0) PUSH(g->arena, loops, *loop);
    return loops;
}

// A loop of one step would take the place of the rows, which then could share nothing.
static void move_lone_steps_out(Loops loops, DimSet moved) {
    for (int i = 1; i + 1 < loops.count; i++) {
        Loop loop = loops.at[i];
        if (!ir_is(loop.count, 1) || moved & dim_bit(loop.dim)) continue;
        memmove(loops.at + 1, loops.at, sizeof loop * (size_t)i);
        loops.at[0] = loop;
    }
}

// Loops that nothing moves along may merge. The last two or three are the plane.
static void choose_plane(SweepPlanner *s) {
    Graph *g = s->graph;
    Loops loops = nest_without_items(s->kernel, loops_of_form(s));
    bool has_channels = s->form.has_channels, is_unrolled = s->form.is_unrolled;
    bool moves = !is_unrolled && (s->kernel->windows.count || sweep_moved_dims(s->kernel));
    const Dim *across = moves || is_unrolled ? NULL : transpose_find_row(s, loops);
    if (!has_channels && !is_unrolled && !across) loops_order(g, loops, s->roots);
    if (moves && !has_channels) move_lone_steps_out(loops, sweep_moved_dims(s->kernel));
    if (!moves) loops_merge(s->cpu->ranges, &loops, &s->roots);
    for (int i = 0; i + 2 < loops.count; i++) {
        Loop loop = loops.at[i];
        if (loop.dim == across) loops.at[i] = loops.at[i + 1], loops.at[i + 1] = loop;
    }
    if (!loops.count) PUSH(g->arena, loops, (Loop){cpu_new_dim(s->kernel, "only", 2), ix(g, 1)});
    DimSet in_plane = loops_dims(loops);
    s->plane.channel = has_channels ? loops.at[--loops.count].dim : NULL;
    s->channels = has_channels ? s->plane.channel->size : ix(g, 1);
    s->columns = loops.at[--loops.count];
    s->columns.count = ix_mul(g, s->columns.count, s->channels);
    s->sweep->rows = loops.count ? loops.at[--loops.count] : (Loop){NULL, ix(g, 1)};
    s->outer = loops;
    in_plane &= ~loops_dims(loops);
    if (moves && !(loops_dims(loops) & sweep_moved_dims(s->kernel)))
        loops_merge(s->cpu->ranges, &s->outer, &s->roots);
    Loops outer = nest_items(s->kernel);
    EACH (loop, s->outer) PUSH(g->arena, outer, *loop);
    s->outer = outer;
    s->merged = dims_set(kernel_kept_dims(s->kernel)) & ~(in_plane | loops_dims(s->outer));
    s->plane.column = s->columns.dim;
    s->plane.row = s->sweep->rows.dim;
    if (has_channels) ranges_widen(s->cpu->ranges, s->plane.column, s->columns.count);
}

static Nodes roots_of(const SweepPlanner *s) {
    Stores stores = stores_of(s->kernel);
    EACH (store, stores) store->when = interior_tighten(s->graph, store->when);
    Ranges *unmerged = ranges_new(s->kernel, s->variant.when);
    Nodes roots = stores_roots(s->graph, stores);
    roots = s->form.is_unrolled ? small_dims_roots(s, unmerged, roots)
                                : positions_simplify(unmerged, roots);
    return loops_hold_at_zero(s->graph, roots, s->merged);
}

bool sweep_lower(SweepPlanner *s, const Storage *storage) {
    const Kernel *kernel = lower_kernel(s->context->kernel, METHOD_TWO_PASSES, storage);
    if (!kernel) return false;
    s->variant.lowered = s->kernel = kernel;
    s->roots = roots_of(s);
    return true;
}

SweepPlanner sweep_new(const PlanContext *context, Node *when) {
    const Kernel *kernel = context->lowered;
    Graph *g = kernel->graph;
    SweepPlanner s = {context,
                      context->tuning,
                      kernel,
                      g,
                      {.when = ir_and(g, context->when, when), .tier = TIER_TILED, .block_size = 1},
                      .sweep = NEW_ARRAY(g->arena, CpuSweep, 1)};
    s.variant.cpu = s.cpu =
        NEW(g->arena, (CpuVariant){s.tuning, ranges_new(kernel, s.variant.when), .sweep = s.sweep});
    s.variant.lowered = kernel;
    s.sweep->top = ix(g, 0);
    return s;
}

SweepPlanner sweep_begin(const PlanContext *context, Node *when, SweepForm form) {
    SweepPlanner s = sweep_new(context, when);
    s.form = form;
    if (!form.is_unrolled)
        s.roots = roots_of(&s);
    else if (!sweep_lower(&s, &(Storage){.most_inlined = s.tuning->written_out_size}))
        return s;
    choose_plane(&s);
    s.sweep->height = s.sweep->rows.count;
    return s;
}

void sweep_finish(SweepPlanner *s, const char *reason, int64_t tile_width, int cost) {
    EACH (stage, s->sweep->stages) s->variant.simd_width = MAX(s->variant.simd_width, stage->lanes);
    cpu_choose_threads_and_streams(s->context, s->cpu, cost, s->variant.simd_width);
    s->variant.reason = reason;
    s->variant.tile_width = (int)tile_width;
}

// A strided window along the lanes is folded last, so that its lanes are picked only once.
static const Dim *folded_last(const SweepPlanner *s) {
    EACH (window, s->kernel->windows)
        if (window->out == s->plane.column && !ir_is(window->stride, 1)) return window->out;
    return NULL;
}

// The roots of a stage's stores, with its windows unrolled to at most so many copies.
static Nodes unrolled(const SweepPlanner *s, const Stage *stage, Nodes roots, int copies) {
    Graph *g = s->graph;
    roots = unroll_folds(s->kernel, s->cpu->ranges, roots, copies, s->tuning->chained_steps,
                         folded_last(s));
    lines_tighten(s, stage, roots.at[1]);
    // Windows place their elements by the output's own position.
    roots = loops_drop_own_bounds(s->kernel, lines_in_own_plane(s, stage, roots), 0);
    if (!s->plane.channel) return roots;
    return pixels_merge(g, roots, stage->value ? s->own : s->plane, stage->value);
}

// The stack that the buffers take, and a step of the loop if all of its vectors are spilled.
static int64_t frame_bytes(const SweepPlanner *s, const RowLoop *loop) {
    int64_t bytes = cpu_buffer_bytes(s->cpu);
    Stores largest = loop->border.count ? loop->border
                     : loop->edge.count ? loop->edge
                                        : loop->inner;
    Nodes all = ir_reach(s->graph, stores_values(s->graph, largest));
    EACH (node, all)
        if ((*node)->reads && (*node)->dims & dim_bit(loop->column))
            bytes += (int64_t)type_size((*node)->type) * loop->lanes;
    return bytes;
}

// Plans a stage's loop, and returns its roots. Passes over an unrolled window share its values,
// which are then spilled, so it is unrolled only as far as the stack allows.
static Nodes plan_stage(const SweepPlanner *s, const Stage *stage, RowLoop *loop) {
    Nodes folded = lines_stores(s, stage);
    int each = ir_cost(s->graph, folded, ~dims_set(kernel_kept_dims(s->kernel)));
    int copies = s->context->is_fallback ? 1 : s->tuning->unrolled_cost / MAX(4, each);
    for (;; copies /= 2) {
        *loop = lines_row_loop(s, stage);
        Nodes roots = unrolled(s, stage, folded, copies);
        row_plan(s, loop, roots);
        if (copies <= 1 || frame_bytes(s, loop) <= MAX_FRAME) return roots;
    }
}

// A stencil that reaches across planes goes through all of them for one band of rows at a time.
static void add_bands(SweepPlanner *s, Loop tiles, bool crosses_planes) {
    Graph *g = s->graph;
    CpuSweep *sweep = s->sweep;
    for (int i = 0; i + crosses_planes < s->outer.count; i++)
        PUSH(g->arena, s->cpu->tasks, s->outer.at[i]);
    PUSH(g->arena, s->cpu->tasks, tiles);
    if (!crosses_planes) return;
    Node *row_bytes = ix_times(g, ix_min(g, s->columns.count, ix(g, s->tuning->strip_columns)),
                               type_size(s->kernel->outputs.at[0].tensor->type));
    Node *most =
        ix_max(g, ix_div(g, ix(g, s->tuning->l2_bytes / s->tuning->live_planes), row_bytes),
               ix(g, s->tuning->fewest_band_rows));
    Loop bands = {cpu_new_dim(s->kernel, "band", 1), ix_ceil_div(g, sweep->rows.count, most)};
    sweep->height = ix_ceil_div(g, sweep->rows.count, bands.count);
    if (!ir_is(bands.count, 1)) sweep->top = ix_mul(g, ir_index(g, bands.dim), sweep->height);
    PUSH(g->arena, s->cpu->tasks, bands);
    PUSH(g->arena, s->cpu->tasks, LAST(s->outer));
}

// Whether only the outputs read a stage, and each column only its own.
static bool feeds_straight_down(const SweepPlanner *s, const Stage *producer) {
    EACH (stage, s->stages)
        EACH (edge, (*stage)->reads) {
            Footprint f = edge->along[s->plane.column->id];
            if (edge->producer == producer &&
                ((*stage)->value || !ir_is(f.stride, 1) || !ir_is(f.low, 0) || !ir_is(f.high, 0)))
                return false;
        }
    return true;
}

// The outputs' loop also makes the newest row of the stage before, so that memory is read and
// written at once. That stage then needs a loop of its own only to warm up.
static void fuse_last_stages(const SweepPlanner *s, Nodes feeding, Nodes outputs) {
    Graph *g = s->graph;
    RowLoop *last = &LAST(s->sweep->stages), *source = last - 1;
    if (!source->row || source->lanes != last->lanes ||
        source->warm_up > s->tuning->fused_warm_up || !ir_is(last->runs, true) ||
        !feeds_straight_down(s, s->stages.at[s->stages.count - 2]))
        return;
    Nodes made = ir_substitute(
        g, feeding, NODES(ir_index(g, source->row), ir_index(g, source->column)),
        NODES(ix_plus(g, ir_index(g, last->row), source->lead), ir_index(g, last->column)));
    Store newest = stores_from(g, made).at[0];
    if (ir_count(g, outputs, OP_LOOP) || nodes_find(ir_reach(g, outputs), newest.place) < 0) return;
    Stores stores = stores_from(g, outputs);
    EACH (store, stores)
        if (!ir_is(store->when, true)) return;
    outputs = ir_substitute(g, outputs, NODES(newest.place), NODES(newest.value));
    *last = lines_row_loop(s, LAST(s->stages));
    row_plan(s, last, loops_drop_own_bounds(s->kernel, nodes_concat(g, outputs, made), 0));
    source->form = ROW_WARM_UP;
    source->edge = source->inner_first ? source->edge : stores_from(g, feeding);
}

// Gives the only stage a loop for each piece of a row, if it has two.
static void split_into_pieces(const SweepPlanner *s, Nodes roots) {
    Graph *g = s->graph;
    RowLoop *only = s->sweep->stages.at, before = lines_row_loop(s, s->stages.at[0]),
            after = before;
    if (only->lanes == 1 || s->plane.channel || s->kernel->kind != KERNEL_REDUCE) return;
    Pieces pieces = pieces_find(s->cpu->ranges, roots, only->column);
    if (!pieces.joint) return;
    before.end = after.first = ix_min(g, ix_max(g, pieces.joint, before.first), before.end);
    row_plan(s, &before, pieces.before);
    row_plan(s, &after, pieces.after);
    *only = before;
    PUSH(g->arena, s->sweep->stages, after);
}

static bool may_stream(const SweepPlanner *s, const RowLoop *stage) {
    return dense_stride(s->graph, stage->inner.at[0].place, stage->column) == 1 &&
           stage->inner.count <= s->tuning->many_stores;
}

// Whether each column of some tensor has its own cache line, which the next rows use again. Narrow
// strips help all such tensors, and not only the inputs that transpose_find can take.
static bool transposes(const SweepPlanner *s) {
    Nodes all = ir_reach_stages(s->graph, s->roots);
    EACH (node, all)
        if (s->plane.row && dense_stride(s->graph, *node, s->plane.row) &&
            (*node)->dims & dim_bit(s->plane.column) &&
            !dense_stride(s->graph, *node, s->plane.column))
            return true;
    return false;
}

bool sweep_along(SweepPlanner *s, const char *reason) {
    Graph *g = s->graph;
    int64_t forced = s->context->schedule->of[KEY_TILE_WIDTH].value, strip = lines_find(s, forced);
    if (!strip) return false;
    if (!forced && transposes(s)) strip = MIN(strip, s->tuning->transposed_strip_columns);
    Stage *outputs = LAST(s->stages);
    if (!s->plane.channel)
        outputs->roots = gather_loads(s->context, s->cpu->ranges, outputs->roots, s->plane.column);
    Nodes shared = forced ? (Nodes){0} : columns_find(s),
          crossing = forced ? (Nodes){0} : transpose_find(s);
    if (crossing.count) strip = MIN(strip, transpose_widest_strip(s, crossing));
    if (shared.count) strip = MIN(strip, MAX_SCRATCH / 2 / nodes_bytes(shared) / ALIGNED * ALIGNED);
    if (ir_is_const(s->columns.count))
        strip = MIN(strip, round_up(MAX(1, s->columns.count->value.i), ALIGNED));
    add_bands(s, cpu_tile_loop(s->kernel, s->cpu, s->columns, ix(g, strip), ALIGNED),
              s->outer.count && s->kernel->kind == KERNEL_STENCIL &&
                  sweep_moved_dims(s->kernel) & dim_bit(LAST(s->outer).dim));
    lines_allocate(s, strip);
    if (crossing.count) transpose_store(s, crossing, strip);
    if (shared.count) columns_store(s, shared, strip);

    Nodes feeding = {0}, roots = {0};
    int cost = 0, buffers = s->stages.count - 1;
    EACH (stage, s->stages) {
        RowLoop loop = {0};
        feeding = roots;
        roots = plan_stage(s, *stage, &loop);
        cost += ir_cost(g, stores_roots(g, loop.inner), ~(DimSet)0);
        PUSH(g->arena, s->sweep->stages, loop);
    }
    if (buffers) {
        fuse_last_stages(s, feeding, roots);
        reason = text_format(g->arena, "%s, with %d line buffer%s", reason, buffers,
                             buffers > 1 ? "s" : "");
    }
    if (!buffers && !s->context->has_partials) split_into_pieces(s, roots);
    sweep_finish(s, reason, forced ? forced : strip, cost);
    if (s->context->has_partials) partials_of_sweep(s, strip);
    RowLoop *last = &LAST(s->sweep->stages);
    // A task decides once whether its pixels stream, so they must be in one piece.
    bool cuts_pixels =
        s->sweep->stages.count > buffers + 1 && sweep_is_of_pixels(s->kernel, s->plane);
    if (cuts_pixels || !may_stream(s, last)) s->cpu->streams = ir_bool(g, false);
    for (RowLoop *piece = &s->sweep->stages.at[buffers];
         piece <= last && !ir_is(s->cpu->streams, false); piece++)
        piece->streamed_from =
            MAX(1, s->tuning->streamed_row_bytes / type_size(piece->inner.at[0].place->type));
    if (crossing.count && !shared.count && last->streamed_from) transpose_shift_strips(s, last);
    sweep_prefetch(s);
    return true;
}
