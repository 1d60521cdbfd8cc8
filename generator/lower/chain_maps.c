// Lowers a callee for a chain: to maps without folds, one for each stage that is worth storing.
#include "ir/linear.h"
#include "ir/window.h"
#include "lower/chain.h"
#include "lower/positions.h"
#include "lower/unroll.h"

enum { MAX_OFFSET = 1024 };

Tap tap_along(Graph *g, Node *position, const Dim *axis) {
    Boundary mode = position->op == OP_BOUND ? position->mode : BOUNDARY_NONE;
    if (mode) position = position->args[0];
    Node *slope = linear_slope(g, position, axis);
    Node *origin = slope ? linear_origin(g, position, axis) : NULL;
    if (!slope || !ir_is_const(slope) || !ir_is_const(origin) || slope->value.u > MAX_CHAIN_SCALE ||
        origin->value.i < -MAX_OFFSET || origin->value.i > MAX_OFFSET)
        return (Tap){0};
    return (Tap){slope->value.i, origin->value.i, mode};
}

static const char *find_obstacle(const Kernel *callee) {
    Graph *g = callee->graph;
    if (callee->has_scratch) return "has a ranged fold or an order statistic";
    if (callee->kind == KERNEL_REDUCE && callee->windows.count) return "is a reduction";
    EACH (window, callee->windows)
        if (!window->stride || !ir_is_const(window->stride) || !ir_is_const(window->count) ||
            !ir_is_const(window->step) || !ir_is_const(window_offset(g, window)))
            return "has a window that is not constant";
    EACH (argument, callee->arguments)
        if (argument->tensor && argument->tensor->grouped) return "has groups of dims";
    EACH (output, callee->outputs)
        if (!output->tensor->dims.count) return "has an output without dims";
    return NULL;
}

// A stage is on the outputs' own grid only if they have one, and no window has an arrow.
static bool may_store_stages(const Kernel *callee) {
    bool may = true;
    EACH (output, callee->outputs)
        may &= dims_equal(output->tensor->dims, callee->outputs.at->tensor->dims);
    EACH (window, callee->windows) may &= window->out == window->dim;
    return may;
}

static void add_outputs(Maps *maps, const Kernel *kernel, Nodes roots) {
    Arena *arena = kernel->graph->arena;
    int first = maps->maps.count;
    for (int i = 0; i < kernel->outputs.count; i++) {
        Output output = {kernel->outputs.at[i].tensor, roots.at[i], NULL};
        Map *map = maps->maps.at + first;
        while (map < maps->maps.at + maps->maps.count &&
               !dims_equal(map->dims, output.tensor->dims))
            map++;
        if (map == maps->maps.at + maps->maps.count) {
            PUSH(arena, maps->maps, (Map){.dims = output.tensor->dims});
            map = &LAST(maps->maps);
        }
        PUSH(arena, map->outputs, output);
    }
}

static Nodes map_values(Graph *g, const Map *map) {
    Nodes values = {0};
    EACH (output, map->outputs) PUSH(g->arena, values, output->value);
    return values;
}

// Widens the stages that a map taps. Returns false if one is not at a fixed offset.
static bool spread_overhang(Graph *g, Maps *maps, const Map *reader) {
    Nodes taps = taps_of(g, map_values(g, reader));
    EACH (node, taps) {
        Map *stage = maps->maps.at;
        while (stage->stage != (*node)->stage) stage++;
        for (int axis = 0; axis < reader->dims.count; axis++) {
            const Dim *dim = reader->dims.at[axis];
            Tap tap = tap_along(g, tap_position(g, *node, dim), dim);
            if (tap.stride != 1 || tap.mode) return false;
            int *own = stage->overhang[axis];
            own[BEFORE] = MAX(own[BEFORE], reader->overhang[axis][BEFORE] - (int)tap.offset);
            own[AFTER] = MAX(own[AFTER], reader->overhang[axis][AFTER] + (int)tap.offset);
        }
    }
    return true;
}

// Where a map stays inside the grid, its own position needs no boundary.
static void drop_own_bounds(Graph *g, Map *map) {
    DimSet inside = 0;
    for (int axis = 0; axis < map->dims.count; axis++)
        if (!map->overhang[axis][BEFORE] && !map->overhang[axis][AFTER])
            inside |= dim_bit(map->dims.at[axis]);
    Rewriter rewriter = loops_bounds_dropper(g, inside);
    EACH (output, map->outputs) output->value = rewrite(&rewriter, output->value);
}

static const char *lower_maps(const Chainer *chainer, const Kernel *callee, Maps *maps) {
    Graph *g = callee->graph;
    Storage storage = chainer->storage;
    Dims dims = callee->outputs.at->tensor->dims;
    if (may_store_stages(callee)) storage.dims = dims;
    storage.lane = LAST(dims);
    storage.when = ir_bool(g, true);
    const Kernel *kernel = lower_kernel(callee, METHOD_TWO_PASSES, &storage);
    if (!kernel) return "is too large";
    Ranges *ranges = ranges_new(kernel, storage.when);
    Nodes roots = {0};
    EACH (output, kernel->outputs) PUSH(g->arena, roots, output->value);
    int each = ir_cost(g, roots, ~dims_set(dims));
    roots = unroll_folds(kernel, ranges, positions_simplify(ranges, roots),
                         chainer->unrolled_cost / MAX(4, each), chainer->chained_steps, NULL);
    Nodes stages = stage_values(g, roots);
    if (ir_count(g, nodes_concat(g, roots, stages), OP_LOOP))
        return "has a window that is too large";
    EACH (stage, stages) {
        PUSH(g->arena, maps->maps,
             (Map){*stage, stage_type(ranges, &(Stage){.value = *stage}), .dims = dims});
        PUSH(g->arena, LAST(maps->maps).outputs, (Output){.value = *stage});
    }
    add_outputs(maps, kernel, roots);
    for (int i = maps->maps.count - 1; i >= 0; i--) {
        Map *map = &maps->maps.at[i];
        if (nodes_dims(map_values(g, map)) & ~dims_set(map->dims) || !spread_overhang(g, maps, map))
            return "has taps that are not constant";
        drop_own_bounds(g, map);
    }
    return NULL;
}

Maps chain_maps(Chainer *chainer, const Kernel *callee) {
    EACH (known, chainer->known)
        if (known->callee == callee) return *known;
    Maps maps = {callee, .obstacle = find_obstacle(callee)};
    if (!maps.obstacle) maps.obstacle = lower_maps(chainer, callee, &maps);
    PUSH(callee->graph->arena, chainer->known, maps);
    return maps;
}
