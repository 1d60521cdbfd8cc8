#include "plan/gpu/tile.h"

#include "ir/narrow.h"
#include "ir/window.h"
#include "lower/bounds.h"
#include "lower/unroll.h"
#include "plan/gpu/map.h"
#include "plan/gpu/shape.h"

enum { MAX_HALO = GPU_STATIC_SHARED }; // a buffer with such a halo never fits

// Where a stage lives.
typedef struct {
    Tensor *tensor;                        // null for the outputs
    Nodes roots;                           // of its stores, with its folds unrolled
    int64_t low[MAX_RANK], high[MAX_RANK]; // its halo, from the tile's first point and its last
    int last_reader, bytes, offset;
} SharedBuffer;

typedef struct {
    const Tuning *tuning;
    const Kernel *kernel; // lowered
    Graph *graph;
    Ranges *ranges;
    Loops loops;
    Stages stages;
    SharedBuffer *buffers; // one for each stage
    int64_t extents[MAX_RANK];
    Node *origins[MAX_RANK]; // of the tiled loops
} TilePlanner;

static int loop_number(const TilePlanner *t, const Dim *dim) {
    int number = 0;
    while (t->loops.at[number].dim != dim) number++;
    return number;
}

typedef struct {
    const TilePlanner *planner;
    const Stage *reader;
} BufferReader;

static Node *read_buffer(Rewriter *rewriter, Node *node) {
    if (node->op != OP_TAP) return NULL;
    const BufferReader *r = rewriter->context;
    Graph *g = rewriter->graph;
    const Tensor *tensor = r->planner->buffers[stage_read_by(r->reader, node)->number].tensor;
    Nodes positions = {0};
    EACH (dim, tensor->dims) PUSH(g->arena, positions, tap_position(g, node, *dim));
    return ir_cast(g, node->type, ir_load(g, tensor, positions.at));
}

static void add_buffer(TilePlanner *t, const Stage *stage) {
    Graph *g = t->graph;
    SharedBuffer *buffer = &t->buffers[stage->number];
    Nodes roots = ir_rewrite(g, stage->roots, read_buffer, &(BufferReader){t, stage});
    buffer->roots = unroll_folds(t->kernel, t->ranges, roots, t->tuning->tile_unrolled_window,
                                 t->tuning->chained_steps, NULL);
    EACH (edge, stage->reads) t->buffers[edge->producer->number].last_reader = stage->number;
    if (!stage->value) return;
    Node *content = buffer->roots.at[0];
    buffer->tensor =
        NEW(g->arena, (Tensor){buffer_name(g->arena, stage->name, "tile", stage->number + 1),
                               TENSOR_BUFFER, stage_type(t->ranges, stage), .content = content});
    EACH (loop, t->loops)
        if (stage->value->dims & dim_bit(loop->dim))
            PUSH(g->arena, buffer->tensor->dims, loop->dim);
    buffer->roots =
        nodes_copy(g, NODES(tensor_here(g, buffer->tensor),
                            ir_cast(g, buffer->tensor->type, content), ir_bool(g, true)));
}

// Returns false if one is too large for any tile.
static bool find_halos(TilePlanner *t) {
    Graph *g = t->graph;
    for (int l = 0; l < t->loops.count; l++) {
        Extent *extents =
            stage_extents(t->ranges, t->stages, t->loops.at[l].dim, ix(g, 0), ix(g, 1), ix(g, 1));
        for (int i = 0; i < t->stages.count; i++) {
            if (extents[i].halo > MAX_HALO) return false;
            t->buffers[i].low[l] = extents[i].first->value.i;
            t->buffers[i].high[l] = extents[i].end->value.i - 1;
        }
    }
    return true;
}

static bool has_halo(const SharedBuffer *buffer, int l) {
    return buffer->low[l] || buffer->high[l];
}

static int64_t side_of(const TilePlanner *t, const SharedBuffer *buffer, int l) {
    return t->extents[l] + buffer->high[l] - buffer->low[l];
}

// Gives each buffer the lowest place that no buffer still to be read has. Returns the bytes in all.
static int place_buffers(TilePlanner *t) {
    int end = 0;
    for (int i = 0; i + 1 < t->stages.count; i++) {
        SharedBuffer *buffer = &t->buffers[i];
        int64_t bytes = type_size(buffer->tensor->type);
        EACH (dim, buffer->tensor->dims)
            bytes = MIN(bytes * side_of(t, buffer, loop_number(t, *dim)), GPU_STATIC_SHARED + 1);
        buffer->bytes = (int)round_up(bytes, GPU_PACK_BYTES);
        buffer->offset = 0;
        for (int j = 0; j < i; j++) {
            const SharedBuffer *other = &t->buffers[j];
            if (other->last_reader < i || other->offset >= buffer->offset + buffer->bytes ||
                buffer->offset >= other->offset + other->bytes)
                continue;
            buffer->offset = other->offset + other->bytes;
            j = -1;
        }
        end = MAX(end, buffer->offset + buffer->bytes);
    }
    return end;
}

// Starts large and halves the longest side, keeping the innermost up to three times the others.
// Returns the bytes of shared memory, or 0 if no tile fits.
static int choose_extents(TilePlanner *t) {
    int inner = t->loops.count - 1, most_points = t->tuning->most_tile_points;
    for (int l = 0; l <= inner; l++) {
        bool is_tiled = l == inner;
        for (int i = 0; i < t->stages.count; i++) is_tiled |= has_halo(&t->buffers[i], l);
        long double most = range_of(t->ranges, t->loops.at[l].count).high;
        t->extents[l] = is_tiled ? (int64_t)MAX(1, MIN(most, most_points)) : 1;
    }
    for (;;) {
        int longest = inner, bytes = place_buffers(t);
        long double points = 1;
        for (int l = 0; l <= inner; l++) {
            points *= t->extents[l];
            if (l != inner && t->extents[l] > 1 &&
                t->extents[l] * (longest == inner ? 3 : 1) > t->extents[longest])
                longest = l;
        }
        if (points <= most_points && bytes <= GPU_STATIC_SHARED) return bytes;
        if (points <= t->tuning->fewest_tile_points) return 0;
        t->extents[longest] = (t->extents[longest] + 1) / 2;
    }
}

// Buffers are read at positions within the tile, and everything else at those in the tensors.
static Node *localise(Rewriter *rewriter, Node *node) {
    const TilePlanner *t = rewriter->context;
    Graph *g = t->graph;
    if (node->op == OP_INDEX && node->dims & loops_dims(t->loops))
        return ix_add(g, t->origins[loop_number(t, node->dim)], node);
    if (node->op != OP_LOAD || node->tensor->kind != TENSOR_BUFFER) return NULL;
    const SharedBuffer *buffer = t->buffers;
    while (buffer->tensor != node->tensor) buffer++;
    Nodes positions = nodes_copy(g, ir_args(node));
    for (int axis = 0; axis < positions.count; axis++)
        positions.at[axis] = ix_plus(g, positions.at[axis],
                                     -buffer->low[loop_number(t, node->tensor->dims.at[axis])]);
    return ir_load(g, node->tensor, positions.at);
}

static void set_strides(const TilePlanner *t, const SharedBuffer *buffer) {
    Tensor *tensor = buffer->tensor;
    int64_t stride = 1;
    tensor->strides = NEW_ARRAY(t->graph->arena, Node *, tensor->dims.count);
    for (int axis = tensor->dims.count - 1; axis >= 0; axis--) {
        tensor->strides[axis] = ix(t->graph, stride);
        stride *= side_of(t, buffer, loop_number(t, tensor->dims.at[axis]));
    }
}

// Each thread takes `rows` points along the loop numbered `down`.
static TileStage finish_stage(TilePlanner *t, const SharedBuffer *buffer, int down, int rows) {
    Graph *g = t->graph;
    TileStage result = {buffer->tensor, buffer->offset, .valid = ir_bool(g, true)};
    if (buffer->tensor) set_strides(t, buffer);
    Nodes patch = buffer->roots;
    for (int row = 1; row < rows; row++) {
        Node *index = ir_index(g, t->loops.at[down].dim), *moved = ix_plus(g, index, row);
        Stores stores = stores_from(g, ir_substitute(g, buffer->roots, NODES(index), NODES(moved)));
        EACH (store, stores)
            store->when = ir_and(g, store->when, ir_inside(g, moved, t->loops.at[down].count));
        patch = nodes_concat(g, patch, stores_roots(g, stores));
    }
    DimSet untested = rows > 1 ? dim_bit(t->loops.at[down].dim) : 0;
    for (int l = t->loops.count - 1; l >= 0; l--) {
        const Loop *loop = &t->loops.at[l];
        int64_t weight = l == down ? rows : 1;
        Node *index = ir_index(g, loop->dim);
        if (buffer->tensor && dims_find(buffer->tensor->dims, loop->dim) < 0) continue;
        PUSH(g->arena, result.digits,
             (Digit){index, ix(g, side_of(t, buffer, l) / weight), ix(g, weight), buffer->low[l]});
        // Points past the edge are computed along a dim with a halo, as their loads have
        // boundaries.
        if (has_halo(buffer, l))
            untested |= dim_bit(loop->dim);
        else if (t->extents[l] > 1)
            result.valid = ir_and(g, result.valid, ir_binary(g, OP_LT, index, loop->count));
    }
    patch = loops_guard_loads(g, patch, untested);
    Rewriter local = rewriter_new(g, localise, t);
    result.valid = rewrite(&local, result.valid);
    patch = narrow_to(t->ranges, rewrite_all(&local, patch), loops_dims(t->loops), 4);
    result.step = packer_step(&(Packer){.ranges = t->ranges, .lanes = 1}, (Nodes){0}, (Nodes){0},
                              stores_from(g, patch));
    return result;
}

// The outermost loop along which the last stage reads neighbours, if its rows can share them.
static int rows_loop(const TilePlanner *t, int rows) {
    if (ir_count(t->graph, t->buffers[t->stages.count - 1].roots, OP_LOOP)) return -1;
    for (int l = 0; l + 1 < t->loops.count; l++)
        if (t->extents[l] % rows == 0 && t->extents[l] > 1) return l;
    return -1;
}

// Whether the stages are much cheaper than a patch, which would inline them.
static bool beats_patches(const Plan *plan, const TilePlanner *t) {
    Graph *g = t->graph;
    DimSet dims = loops_dims(t->loops);
    int64_t staged = 0;
    for (int i = 0; i < t->stages.count; i++)
        staged += ir_cost(g, t->buffers[i].roots, dims) + t->tuning->stage_store_cost;
    // Copies may share operations, so inlining is tried well past the cost that it has to beat.
    int64_t limit = t->tuning->tile_gain * staged;
    Storage none = {.most_inlined = (int)MIN(4 * limit, MAX_INLINED)};
    const Kernel *inlined = lower_kernel(plan->kernel, METHOD_TWO_PASSES, &none);
    if (!inlined || !gpu_map_fits(plan, inlined)) return true;
    Nodes roots = stores_roots(g, stores_of(inlined));
    roots = unroll_folds(inlined, t->ranges, roots, t->tuning->tile_unrolled_window,
                         t->tuning->chained_steps, NULL);
    return ir_cost(g, roots, dims) > limit;
}

// When tiles can be used: every window lies at fixed offsets from its output. A pool also needs
// outputs enough to share its halo, which one that takes a whole image as its window lacks.
static Node *suits_tiles(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *when = unroll_limit(kernel);
    EACH (window, kernel->windows) {
        if (!window_is_fixed(g, window)) return ir_bool(g, false);
        if (window->out != window->dim)
            when = ir_and(g, when, ir_binary(g, OP_LE, window->count, window->out->size));
    }
    return when;
}

// Lowers the kernel for shared memory, which spans every dim. Returns false if it gains no stage.
static bool find_stages(const Plan *plan, const Kernel *kernel, Node *when, TilePlanner *t) {
    Graph *g = t->graph;
    t->loops = loops_kept(kernel);
    loops_order(g, t->loops, stores_roots(g, stores_of(kernel)));
    Storage storage = {.lane = LAST(t->loops).dim,
                       .most_rows = MAX_HALO,
                       .has_tall_buffers = true,
                       .costs = tuning_stage_costs(t->tuning),
                       .when = when,
                       .most_inlined = MAX_INLINED};
    EACH (loop, t->loops) PUSH(g->arena, storage.dims, loop->dim);
    t->kernel = lower_kernel(plan->kernel, METHOD_TWO_PASSES, &storage);
    if (!t->kernel) return false;
    t->stages = stages_of(t->kernel, stores_roots(g, stores_of(t->kernel)));
    if (t->stages.count == 1 || t->stages.count > t->tuning->tile_stages) return false;
    t->ranges = ranges_new(t->kernel, when);
    EACH (loop, t->loops) ranges_extend(t->ranges, loop->dim, MAX_SIZE);
    t->buffers = NEW_ARRAY(g->arena, SharedBuffer, t->stages.count);
    EACH (stage, t->stages) add_buffer(t, *stage);
    return find_halos(t);
}

static Variant variant_of(TilePlanner *t, Node *when, int down, int rows) {
    Graph *g = t->graph;
    GpuTile tile = {.ranges = t->ranges};
    Text sides = {.arena = g->arena};
    for (int l = t->loops.count - 1; l >= 0; l--) {
        Node *extent = ix(g, t->extents[l]);
        t->origins[l] = ir_variable(g, TYPE_I64, "origin", 0);
        PUSH(g->arena, tile.digits,
             (Digit){t->origins[l], ix_ceil_div(g, t->loops.at[l].count, extent), extent, 0});
    }
    for (int l = 0; l < t->loops.count; l++) text_item(&sides, "x", "%d", (int)t->extents[l]);
    int stored = t->stages.count - 1;
    for (int i = 0; i < stored; i++)
        PUSH(g->arena, tile.stages, finish_stage(t, &t->buffers[i], -1, 1));
    PUSH(g->arena, tile.stages, finish_stage(t, &t->buffers[stored], down, rows));
    const char *reason =
        text_format(g->arena, "a block takes a tile of %s, with %d stage%s in shared memory",
                    sides.bytes, stored, stored > 1 ? "s" : "");
    return (Variant){when,
                     reason,
                     rows > 1 ? TIER_TILED : TIER_SERIAL,
                     rows,
                     .simd_width = 1,
                     .lowered = t->kernel,
                     .gpu = NEW(g->arena, (GpuVariant){.tile = NEW(g->arena, tile)})};
}

Node *gpu_tile_plan(Plan *plan, const Kernel *kernel, const Schedule *schedule, Node *uncovered) {
    Graph *g = kernel->graph;
    Node *when = suits_tiles(kernel);
    bool has_taps = ir_count(g, kernel_roots(kernel), OP_TAP);
    if (ir_is(when, false) || (!has_taps && gpu_map_fits(plan, kernel))) return uncovered;
    TilePlanner t = {plan->arch->tuning, .graph = g};
    if (!find_stages(plan, kernel, when, &t) || (has_taps && !beats_patches(plan, &t)))
        return uncovered;
    int shared_bytes = choose_extents(&t), outputs = gpu_outputs(schedule);
    int rows = outputs ? outputs : t.tuning->tile_thread_rows;
    int down = rows > 1 ? rows_loop(&t, rows) : -1;
    bool needs_rows = outputs > 1 || gpu_choice(schedule, KEY_TIER, TIER_ANY) == TIER_TILED;
    if (!shared_bytes || (down < 0 && needs_rows)) return uncovered;

    Variant variant = variant_of(&t, when, down, down < 0 ? 1 : rows);
    variant.block_size = gpu_block_size(plan, schedule);
    if (kernel->kind == KERNEL_POOL) {
        PoolShape shape =
            shape_of(plan->arch->warp_size, variant.block_size, 1, 1, variant.tile_width);
        shape_describe(g->arena, &shape, &variant);
    }
    Node *tiles = digits_count(g, variant.gpu->tile->digits);
    gpu_add_launch(plan, schedule, &variant, "tile", tiles)->shared_bytes = shared_bytes;
    gpu_limit_registers(plan, &variant);
    return plan_add(plan, uncovered, variant);
}
