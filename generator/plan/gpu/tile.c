#include "plan/gpu/tile.h"

#include "ir/fold.h"
#include "ir/narrow.h"
#include "lower/unroll.h"
#include "plan/gpu/map.h"

enum {
    UNROLLED = 64,     // elements of a window that are written out
    MOST_CELLS = 2048, // in a tile
    FEWEST_CELLS = 128,
    MAX_HALO = GPU_STATIC_SHARED, // a buffer with such a halo never fits
    MAX_STAGES = 64,
    ROWS = 4, // outputs per thread, which share what they read
    GAIN = 3, // how many times cheaper stages must be than recomputing them
};

// From the tile's first cell and from its last, per loop.
typedef struct {
    int64_t low[MAX_RANK], high[MAX_RANK];
} Halo;

typedef struct {
    Tensor *buffer;
    Nodes roots; // the value, or the outputs' stores; folds are written out
    Halo halo;
    int last_reader, bytes, offset;
} Stage;

typedef struct {
    Kernel *kernel;
    Graph *graph;
    Ranges *ranges;
    Loops loops;
    LIST(Stage) stages; // each after those that it reads
    NodeMap tapped;     // the lets that are worth a stage
    NodeMap buffers;    // of the values that have a stage
    int64_t extents[MAX_RANK];
    Node *origins[MAX_RANK]; // of the tiled loops
} TilePlanner;

// Where an expression stands: inside a fold over these windows, or in none.
typedef struct {
    TilePlanner *tiling;
    unsigned windows;
    const Node *defined; // the stage's own value
} Place;

static Node *stage_reads(Rewriter *rewriter, Node *node);

static Nodes with_stages(TilePlanner *t, Nodes roots, unsigned windows, const Node *defined) {
    return ir_rewrite(t->graph, roots, stage_reads, &(Place){t, windows, defined});
}

static Tensor *buffer_for(TilePlanner *t, Node *value) {
    Graph *g = t->graph;
    Tensor *buffer = map_get(&t->buffers, value);
    if (buffer) return buffer;
    Node *content =
        unroll_folds(t->kernel, t->ranges, with_stages(t, NODES(value), 0, value), UNROLLED, NULL)
            .at[0];
    if (content->type == TYPE_BOOL) content = ir_cast(g, TYPE_U8, content);
    if (type_is_integer(content->type) && type_size(content->type) == 8)
        content = ir_cast(g, range_type(range_of(t->ranges, content), 4), content);
    buffer = NEW(g->arena, (Tensor){text_format(g->arena, "stage%d", t->stages.count),
                                    TENSOR_BUFFER, content->type, .content = content});
    EACH (loop, t->loops)
        if (value->dims & dim_bit(loop->dim)) PUSH(g->arena, buffer->dims, loop->dim);
    PUSH(g->arena, t->stages, (Stage){buffer, .roots = nodes_copy(g, NODES(content))});
    map_put(&t->buffers, value, buffer);
    return buffer;
}

// The value from its stage, with each of the indices `from` replaced by the one of `to`.
static Node *read_stage(TilePlanner *t, Node *value, Nodes from, Nodes to) {
    Graph *g = t->graph;
    Node *load = tensor_here(g, buffer_for(t, value));
    return ir_cast(g, value->type, ir_substitute(g, NODES(load), from, to).at[0]);
}

// Whether the node is the same function of the element's position in every window.
static bool is_of_element(const Place *place, const Node *node, Nodes *own, Nodes *at) {
    Graph *g = place->tiling->graph;
    DimSet allowed = loops_dims(place->tiling->loops);
    for (int w = 0; w < place->tiling->kernel->windows.count; w++) {
        const Window *window = &place->tiling->kernel->windows.at[w];
        if (!(place->windows >> w & 1)) continue;
        allowed = (allowed & ~dim_bit(window->dim)) | dim_bit(window->at);
        PUSH(g->arena, *own, ir_index(g, window->dim));
        PUSH(g->arena, *at, ir_index(g, window->at));
    }
    return !(node->dims & ~allowed) && node->dims & nodes_dims(*at) && !type_is_half(node->type);
}

// A sum, product, minimum or maximum of such a value is a fold of folds, a window at a time.
static Node *separated(TilePlanner *t, Node *fold) {
    unsigned windows = fold->fold->windows, first = windows & -windows;
    bool separable = fold->fold->kind <= FOLD_MIN && windows != first;
    for (int i = 0; i < fold->count; i++)
        separable &=
            is_of_element(&(Place){t, windows, NULL}, fold->args[i], &(Nodes){0}, &(Nodes){0});
    if (!separable) return fold;
    Node *inner = fold_node(t->graph, fold_builtin(t->kernel, fold->fold->kind, windows - first),
                            fold->type, 0, ir_args(fold));
    return fold_node(t->graph, fold_builtin(t->kernel, fold->fold->kind, first), fold->type, 0,
                     NODES(inner));
}

static Node *stage_reads(Rewriter *rewriter, Node *node) {
    const Place *place = rewriter->context;
    TilePlanner *t = place->tiling;
    Graph *g = t->graph;
    Nodes from = {0}, to = {0};
    if (!node->reads || t->stages.count > MAX_STAGES) return node;
    if (is_of_element(place, node, &from, &to))
        return read_stage(t, ir_substitute(g, NODES(node), to, from).at[0], from, to);
    if (node->op == OP_FOLD) {
        node = separated(t, node);
        return ir_rebuild(g, node, with_stages(t, ir_args(node), node->fold->windows, NULL).at);
    }
    Node *base = node->op == OP_TAP ? node->args[1] : node;
    if (base == place->defined || place->windows || !map_get(&t->tapped, base))
        return node->op == OP_TAP ? rewrite(rewriter, node->args[0]) : NULL;
    for (int i = 0; node->op == OP_TAP && i < t->kernel->over.count; i++) {
        PUSH(g->arena, from, ir_index(g, t->kernel->over.at[i]));
        PUSH(g->arena, to, ix_add(g, LAST(from), node->args[2 + i]));
    }
    return read_stage(t, base, from, to);
}

// Marks what is tapped, also as it is outside the folds that it may stand in.
static void find_taps(TilePlanner *t, Nodes roots) {
    Graph *g = t->graph;
    Nodes all = ir_reach(g, roots), own = {0}, at = {0};
    EACH (window, t->kernel->windows) {
        PUSH(g->arena, own, ir_index(g, window->dim));
        PUSH(g->arena, at, ir_index(g, window->at));
    }
    Rewriter outside = rewriter_new(g, NULL, NULL);
    for (int i = 0; i < own.count; i++) map_put(&outside.done, at.at[i], own.at[i]);
    EACH (node, all) {
        if ((*node)->op != OP_TAP) continue;
        Node *base = rewrite(&outside, (*node)->args[1]);
        if (!(base->dims & ~loops_dims(t->loops))) map_put(&t->tapped, base, base);
    }
}

static int loop_number(const TilePlanner *t, const Dim *dim) {
    int number = 0;
    while (t->loops.at[number].dim != dim) number++;
    return number;
}

// Widens a stage's halo to cover one read of it. A loop's index is furthest out at its ends.
static void cover(TilePlanner *t, const Stage *reader, Stage *stage, const Node *load) {
    Graph *g = t->graph;
    for (int axis = 0; axis < load->count; axis++) {
        const Dim *dim = stage->buffer->dims.at[axis];
        Range reach =
            range_of(t->ranges, ir_replace(g, load->args[axis], ir_index(g, dim), ix(g, 0)));
        int l = loop_number(t, dim);
        stage->halo.low[l] =
            (int64_t)MAX(-MAX_HALO, MIN(stage->halo.low[l], reader->halo.low[l] + reach.low));
        stage->halo.high[l] =
            (int64_t)MIN(MAX_HALO, MAX(stage->halo.high[l], reader->halo.high[l] + reach.high));
    }
}

static void find_halos(TilePlanner *t) {
    for (int reader = t->stages.count - 1; reader >= 0; reader--) {
        Nodes all = ir_reach(t->graph, t->stages.at[reader].roots);
        EACH (node, all)
            EACH (stage, t->stages) {
                if ((*node)->op != OP_LOAD || (*node)->tensor != stage->buffer) continue;
                cover(t, &t->stages.at[reader], stage, *node);
                stage->last_reader = MAX(stage->last_reader, reader);
            }
    }
}

static int64_t side_of(const TilePlanner *t, const Stage *stage, int l) {
    return t->extents[l] + stage->halo.high[l] - stage->halo.low[l];
}

// Gives each buffer the lowest place that no buffer still to be read has. Returns the bytes in all.
static int place_buffers(TilePlanner *t) {
    int end = 0;
    for (Stage *stage = t->stages.at; stage < &LAST(t->stages); stage++) {
        int64_t bytes = type_size(stage->buffer->type);
        EACH (dim, stage->buffer->dims)
            bytes = MIN(bytes * side_of(t, stage, loop_number(t, *dim)), GPU_STATIC_SHARED + 1);
        stage->bytes = (int)(bytes + 15) / 16 * 16;
        stage->offset = 0;
        for (const Stage *other = t->stages.at; other < stage; other++) {
            bool is_live = other->last_reader >= stage - t->stages.at;
            if (!is_live || other->offset >= stage->offset + stage->bytes ||
                stage->offset >= other->offset + other->bytes)
                continue;
            stage->offset = other->offset + other->bytes;
            other = t->stages.at - 1;
        }
        end = MAX(end, stage->offset + stage->bytes);
    }
    return end;
}

// Starts large and halves the longest side, keeping the innermost wide. Returns the bytes of shared
// memory, or 0 if no tile fits.
static int choose_extents(TilePlanner *t) {
    int inner = t->loops.count - 1;
    for (int l = 0; l <= inner; l++) {
        bool has_halo = false;
        EACH (stage, t->stages) has_halo |= stage->halo.low[l] || stage->halo.high[l];
        long double most = range_of(t->ranges, t->loops.at[l].count).high;
        t->extents[l] = has_halo || l == inner ? (int64_t)MAX(1, MIN(most, MOST_CELLS)) : 1;
    }
    for (;;) {
        int longest = inner, bytes = place_buffers(t);
        long double cells = 1;
        for (int l = 0; l <= inner; l++) {
            cells *= t->extents[l];
            if (t->extents[l] * (longest == inner ? 3 : 1) > t->extents[longest] && l != inner)
                longest = l;
        }
        if (cells <= MOST_CELLS && bytes <= GPU_STATIC_SHARED) return bytes;
        if (cells <= FEWEST_CELLS) return 0;
        t->extents[longest] = (t->extents[longest] + 1) / 2;
    }
}

// Buffers are read at positions within the tile, and everything else at those in the tensors.
static Node *localise(Rewriter *rewriter, Node *node) {
    const TilePlanner *t = rewriter->context;
    Graph *g = t->graph;
    if (node->op == OP_INDEX && node->dims & loops_dims(t->loops))
        return ix_add(g, t->origins[loop_number(t, node->dim)], node);
    EACH (stage, t->stages) {
        if (node->op != OP_LOAD || node->tensor != stage->buffer) continue;
        Nodes positions = nodes_copy(g, ir_args(node));
        for (int axis = 0; axis < positions.count; axis++)
            positions.at[axis] =
                ix_plus(g, positions.at[axis],
                        -stage->halo.low[loop_number(t, stage->buffer->dims.at[axis])]);
        return ir_load(g, stage->buffer, positions.at);
    }
    return NULL;
}

static void set_strides(const TilePlanner *t, const Stage *stage) {
    Tensor *buffer = stage->buffer;
    int64_t stride = 1;
    buffer->strides = NEW_ARRAY(t->graph->arena, Node *, buffer->dims.count);
    for (int axis = buffer->dims.count - 1; axis >= 0; axis--) {
        buffer->strides[axis] = ix(t->graph, stride);
        stride *= side_of(t, stage, loop_number(t, buffer->dims.at[axis]));
    }
}

// Each thread takes `rows` cells along the loop numbered `down`.
static TileStage finish_stage(TilePlanner *t, const Stage *stage, int down, int rows) {
    Graph *g = t->graph;
    TileStage result = {stage->buffer, stage->offset, .valid = ir_bool(g, true)};
    Nodes roots = stage->roots;
    if (stage->buffer) {
        set_strides(t, stage);
        roots = nodes_copy(g, NODES(tensor_here(g, stage->buffer), roots.at[0], ir_bool(g, true)));
    }
    Nodes patch = roots;
    for (int row = 1; row < rows; row++) {
        Node *index = ir_index(g, t->loops.at[down].dim), *moved = ix_plus(g, index, row);
        Stores stores = stores_from(g, ir_substitute(g, roots, NODES(index), NODES(moved)));
        EACH (store, stores)
            store->when = ir_and(g, store->when, ir_inside(g, moved, t->loops.at[down].count));
        patch = nodes_concat(g, patch, stores_roots(g, stores));
    }
    for (int l = t->loops.count - 1; l >= 0; l--) {
        const Loop *loop = &t->loops.at[l];
        int64_t side = side_of(t, stage, l), weight = l == down ? rows : 1;
        Node *index = ir_index(g, loop->dim);
        if (stage->buffer && dims_find(stage->buffer->dims, loop->dim) < 0) continue;
        PUSH(g->arena, result.digits,
             (Digit){index, ix(g, side / weight), ix(g, weight), stage->halo.low[l]});
        // Along a dim with a halo every read has a boundary, and without a test loads can overlap.
        if (t->extents[l] > 1 && side == t->extents[l])
            result.valid = ir_and(g, result.valid, ir_binary(g, OP_LT, index, loop->count));
    }
    Rewriter local = rewriter_new(g, localise, t);
    result.valid = rewrite(&local, result.valid);
    patch = narrow_to(t->ranges, rewrite_all(&local, patch), loops_dims(t->loops), 4);
    result.step = packer_step(&(Packer){.ranges = t->ranges, .lanes = 1}, (Nodes){0}, (Nodes){0},
                              stores_from(g, patch));
    return result;
}

// The outermost loop along which the last stage reads neighbours, if its rows can share them.
static int rows_loop(const TilePlanner *t, int rows) {
    Nodes all = ir_reach(t->graph, LAST(t->stages).roots);
    EACH (node, all)
        if ((*node)->op == OP_LOOP) return -1;
    for (int l = 0; l + 1 < t->loops.count; l++)
        if (t->extents[l] % rows == 0 && t->extents[l] > 1) return l;
    return -1;
}

static bool stages_pay(const Plan *plan, TilePlanner *t, Nodes roots) {
    Graph *g = t->graph;
    if (!gpu_map_fits(plan, t->kernel)) return true;
    int staged = 0;
    DimSet dims = loops_dims(t->loops);
    EACH (stage, t->stages) staged += ir_cost(g, stage->roots, dims) + 4;
    return t->tapped.count && ir_cost(g, unroll_folds(t->kernel, t->ranges, roots, UNROLLED, NULL),
                                      dims) > GAIN * staged;
}

// Every window must lie at fixed offsets from its output.
static bool windows_are_fixed(const Kernel *kernel) {
    Graph *g = kernel->graph;
    EACH (window, kernel->windows)
        if (window->out != window->dim || !ir_is_const(window->count) ||
            !ir_is_const(window->step) ||
            !ir_is_const(ir_replace(g, window->start, ir_index(g, window->dim), ix(g, 0))) ||
            !window->stride || !ir_is(window->stride, 1))
            return false;
    return ir_is(unroll_condition(kernel), true);
}

Node *gpu_tile_plan(Plan *plan, const Kernel *kernel, const Schedule *schedule, Node *uncovered) {
    Graph *g = kernel->graph;
    Nodes roots = stores_roots(g, stores_of(kernel));
    TilePlanner t = {kernel_with_roots(kernel, kernel_roots(kernel)),
                     g,
                     ranges_new(kernel, ir_bool(g, true)),
                     loops_kept(kernel),
                     .tapped.arena = g->arena,
                     .buffers.arena = g->arena};
    if (!windows_are_fixed(kernel)) return uncovered;
    // A stage is computed past the output's edges too.
    EACH (loop, t.loops)
        map_put(&t.ranges->given, ir_index(g, loop->dim),
                NEW(g->arena, (Range){-2.0L * MAX_SIZE, 2.0L * MAX_SIZE}));
    loops_order(g, t.loops, roots);
    find_taps(&t, roots);
    Nodes last = unroll_folds(t.kernel, t.ranges, with_stages(&t, roots, 0, NULL), UNROLLED, NULL);
    PUSH(g->arena, t.stages, (Stage){.roots = last});
    if (t.stages.count == 1 || t.stages.count > MAX_STAGES || !stages_pay(plan, &t, roots))
        return uncovered;
    find_halos(&t);
    int shared_bytes = choose_extents(&t), outputs = gpu_outputs(schedule);
    int rows = outputs ? outputs : ROWS, down = rows > 1 ? rows_loop(&t, rows) : -1;
    bool needs_rows = outputs > 1 || gpu_choice(schedule, KEY_TIER, TIER_ANY) == TIER_TILED;
    if (!shared_bytes || (down < 0 && needs_rows)) return uncovered;
    if (down < 0) rows = 1;

    GpuTile tile = {.ranges = t.ranges};
    Text sides = {.arena = g->arena};
    for (int l = t.loops.count - 1; l >= 0; l--) {
        Node *extent = ix(g, t.extents[l]);
        t.origins[l] = ir_variable(g, TYPE_I64, "origin", 0);
        PUSH(g->arena, tile.digits,
             (Digit){t.origins[l], ix_ceil_div(g, t.loops.at[l].count, extent), extent, 0});
    }
    for (int l = 0; l < t.loops.count; l++) text_item(&sides, "x", "%d", (int)t.extents[l]);
    EACH (stage, t.stages)
        PUSH(g->arena, tile.stages,
             stage->buffer ? finish_stage(&t, stage, -1, 1) : finish_stage(&t, stage, down, rows));
    const char *reason =
        text_format(g->arena, "a block takes a tile of %s, with %d stage%s in shared memory",
                    sides.bytes, t.stages.count - 1, t.stages.count > 2 ? "s" : "");
    Variant variant = {ir_bool(g, true),
                       reason,
                       rows > 1 ? TIER_TILED : TIER_SERIAL,
                       rows,
                       gpu_block_size(plan, schedule),
                       .simd_width = 1};
    variant.gpu = NEW(g->arena, (GpuVariant){.tile = NEW(g->arena, tile)});
    gpu_add_launch(plan, schedule, &variant, "tile", digits_count(g, tile.digits))->shared_bytes =
        shared_bytes;
    gpu_limit_registers(plan, &variant);
    return plan_add(plan, uncovered, variant);
}
