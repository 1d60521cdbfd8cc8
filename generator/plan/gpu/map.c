#include "plan/gpu/map.h"

#include "ir/narrow.h"
#include "lower/carry.h"
#include "lower/pixels.h"
#include "lower/positions.h"
#include "lower/unroll.h"
#include "plan/gpu/index32.h"
#include "plan/gpu/shape.h"

#include <stdlib.h>

typedef struct {
    const Patches *patches;
    const Tuning *tuning;
    const Kernel *kernel;
    Graph *graph;
    Node *index32; // the condition for positions in 32 bits; null if they have 64
    Ranges *ranges;
    Loops loops;
    Nodes roots;    // of one output's stores
    DimSet tapped;  // the dims along which something is read at an offset
    NodeMap inside; // positions that are known to be inside, and of what size
    bool is_huge;   // so that no patch or sliding window is worth trying
} MapPlanner;

bool gpu_map_fits(const Plan *plan, const Kernel *kernel) {
    const Tuning *t = plan->arch->tuning;
    Node *size = ix(kernel->graph, 1);
    EACH (window, kernel->windows) {
        if (!ir_is(ix_at_most(kernel->graph, window->count, t->patch_window), true)) return false;
        size = ix_mul(kernel->graph, size, window->count);
    }
    int nodes = ir_reach(kernel->graph, kernel_roots(kernel)).count;
    return size->value.i <= MIN(t->patch_window, MAX(1, t->patch_unrolled_nodes / nodes));
}

// A row of pixels of a few channels becomes one loop, which packs can run along.
static void merge_pixels(MapPlanner *m) {
    if (m->loops.count < 2 ||
        range_of(m->ranges, LAST(m->loops).count).high > m->tuning->merged_channels)
        return;
    Loop *column = &LAST(m->loops) - 1, channel = LAST(m->loops);
    Plane plane = {.column = column->dim, .channel = channel.dim};
    if (!pixels_can_merge(m->kernel, m->roots, plane)) return;
    m->roots = pixels_merge(m->graph, m->roots, plane, false);
    column->count = ix_mul(m->graph, column->count, channel.count);
    if (m->index32) {
        m->index32 = ir_and(m->graph, m->index32, ix_at_most(m->graph, column->count, 1 << 30));
        m->ranges = ranges_new(m->kernel, m->index32);
    }
    ranges_widen(m->ranges, column->dim, column->count);
    m->loops.count--;
}

static MapPlanner mapping_of(const Patches *patches, bool is_32_bit) {
    const Kernel *kernel = patches->kernel;
    Graph *g = kernel->graph;
    MapPlanner m = {patches,
                    patches->plan->arch->tuning,
                    kernel,
                    g,
                    is_32_bit ? index32_condition(kernel) : NULL,
                    .loops = loops_kept(kernel)};
    m.ranges = ranges_new(kernel, is_32_bit ? m.index32 : ir_bool(g, true));
    if (is_32_bit) index32_restrict(kernel, m.ranges);
    m.roots = unroll_folds(kernel, m.ranges, stores_roots(g, stores_of(kernel)),
                           m.tuning->patch_window, m.tuning->chained_steps, NULL);
    m.roots = narrow_to(m.ranges, positions_simplify(m.ranges, m.roots), loops_dims(m.loops), 4);
    loops_order(g, m.loops, m.roots);
    if (kernel->kind == KERNEL_STENCIL) merge_pixels(&m);
    loops_merge(m.ranges, &m.loops, &m.roots);
    Nodes all = ir_reach(g, m.roots);
    m.is_huge = all.count > m.tuning->huge_output_nodes;
    EACH (node, all)
        if ((*node)->op == OP_BOUND && (*node)->args[0]->op != OP_INDEX)
            m.tapped |= (*node)->dims & dims_set(kernel->over);
    return m;
}

static Node *drop_known_test(Rewriter *rewriter, Node *node) {
    if (node->op != OP_BOUND && node->op != OP_INSIDE) return NULL;
    if (map_get(rewriter->context, node->args[0]) != node->args[1]) return NULL;
    return node->op == OP_BOUND ? node->args[0] : ir_bool(rewriter->graph, true);
}

// The stores of `outputs` outputs along a loop: neighbours, or else `apart` apart. Those may be
// past the end, and then read as the last one does and write nothing.
static Nodes patch_of(MapPlanner *m, Loop loop, int outputs, Node *apart) {
    Graph *g = m->graph;
    Nodes patch = m->roots;
    m->inside = (NodeMap){.arena = g->arena};
    EACH (each, m->loops) map_put(&m->inside, ir_index(g, each->dim), each->count);
    for (int i = 1; i < outputs; i++) {
        Node *index = ir_index(g, loop.dim);
        Node *wanted = ix_add(g, index, apart ? ix_times(g, apart, i) : ix(g, i));
        Node *position = apart ? ix_min(g, wanted, ix_plus(g, loop.count, -1)) : wanted;
        Stores stores = stores_from(g, ir_substitute(g, m->roots, NODES(index), NODES(position)));
        EACH (store, stores)
            if (apart)
                store->when = ir_and(g, store->when, ir_binary(g, OP_LT, wanted, loop.count));
        map_put(&m->inside, position, loop.count);
        patch = nodes_concat(g, patch, stores_roots(g, stores));
    }
    return patch;
}

static Carry carry_patch(const MapPlanner *m, Nodes patch, const Dim *dim) {
    return carry_along(m->graph, stores_from(m->graph, patch), dim, loops_dims(m->loops),
                       CARRY_REPEATS, INT32_MAX);
}

// The outermost loop along which anything would be carried; or null.
static const Loop *sliding_loop(const MapPlanner *m) {
    if (m->is_huge) return NULL;
    for (const Loop *loop = m->loops.at; m->loops.count && loop < &LAST(m->loops); loop++)
        if (m->tapped & dim_bit(loop->dim) && carry_patch(m, m->roots, loop->dim).variables.count)
            return loop;
    return NULL;
}

static Node *hoist_load(Rewriter *rewriter, Node *node) {
    GpuMap *map = rewriter->context;
    Graph *g = rewriter->graph;
    if (!node->reads || (node->op == OP_LOAD && node->tensor->kind == TENSOR_OUT)) return node;
    if (node->dims & dim_bit(map->sliding) || type_is_half(node->type)) return NULL;
    if (node->op == OP_BOUND) return NULL; // it stays with its load, which it guards
    PUSH(g->arena, map->start.variables, ir_variable(g, node->type, ir_label(node), node->dims));
    PUSH(g->arena, map->start.values, node);
    return LAST(map->start.variables);
}

static GpuMap steps_of(MapPlanner *m, Packer *packer, Nodes patch, const Loop *sliding) {
    Graph *g = m->graph;
    GpuMap map = {.ranges = m->ranges, .valid = ir_bool(g, true)};
    Carry carry = {0};
    if (sliding) {
        map.sliding = sliding->dim;
        carry = carry_patch(m, patch, sliding->dim);
        map.start = (Step){.variables = nodes_copy(g, carry.variables), .values = carry.firsts};
        // What is read at every step alike, such as a weight, is loaded with the first values.
        Rewriter hoist = rewriter_new(g, hoist_load, &map);
        patch = rewrite_all(&hoist, stores_roots(g, carry.stores));
        carry.nexts = rewrite_all(&hoist, carry.nexts);
    }
    // Known boundary tests go last: the carry matches a load with its neighbour's by their form.
    Rewriter known = rewriter_new(g, drop_known_test, &m->inside);
    map.start = packer_step(packer, map.start.variables, rewrite_all(&known, map.start.values),
                            (Stores){0});
    map.step = packer_step(packer, carry.variables, rewrite_all(&known, carry.nexts),
                           stores_from(g, rewrite_all(&known, patch)));
    return map;
}

static bool needs_too_many_registers(const MapPlanner *m, const GpuMap *map) {
    Graph *g = m->graph;
    int bytes = 0;
    Nodes all = ir_reach(g, step_roots(g, &map->step));
    EACH (node, all)
        if ((*node)->op == OP_VARIABLE) bytes += MAX(4, type_size((*node)->type));
    EACH (pack, map->step.loads) bytes += pack->lanes.count * type_size(pack->first->type);
    return all.count > m->tuning->patch_nodes ||
           map->step.variables.count > m->tuning->most_carried ||
           bytes / 4 > m->tuning->patch_registers;
}

static Digit *digit_for(Graph *g, Digits digits, const Dim *dim) {
    EACH (digit, digits)
        if (digit->target == ir_index(g, dim)) return digit;
    abort();
}

// In three dims, a block takes a rectangle across the sliding dim, so that its threads share halos
// in the L1.
static void split_into_rectangles(const MapPlanner *m, GpuMap *map, int width, int block_size) {
    Graph *g = m->graph;
    if (map->digits.count < 3) return;
    const Digit across[2] = {map->digits.at[0], map->digits.at[1]};
    const int sides[2] = {width, block_size / width};
    for (int i = 0; i < 2; i++)
        if (!(across[i].target->dims & m->tapped) || across[i].target->dim == map->sliding) return;
    Digits digits = {0};
    for (int i = 0; i < 2; i++)
        PUSH(g->arena, digits, (Digit){across[i].target, ix(g, sides[i]), across[i].weight, 0});
    for (int i = 0; i < 2; i++) {
        Node *end = ix_mul(g, across[i].count, across[i].weight);
        PUSH(g->arena, digits,
             (Digit){across[i].target, ix_ceil_div(g, across[i].count, ix(g, sides[i])),
                     ix_times(g, across[i].weight, sides[i]), 0});
        map->valid = ir_and(g, map->valid, ir_binary(g, OP_LT, across[i].target, end));
    }
    for (int i = 2; i < map->digits.count; i++) PUSH(g->arena, digits, map->digits.at[i]);
    map->digits = digits;
}

// Rows per thread: as many as still fill every multiprocessor.
static void set_rows(const MapPlanner *m, GpuMap *map, int outputs) {
    Graph *g = m->graph;
    const Tuning *t = m->tuning;
    Digit *digit = digit_for(g, map->digits, map->sliding);
    Node *threads = ix(g, (int64_t)m->patches->plan->arch->multiprocessors * t->resident_threads);
    int fewest = MIN(t->enough_sliding_rows,
                     MAX(t->fewest_sliding_rows, 2 * map->step.variables.count / outputs));
    Node *rows = ix_div(g, digits_count(g, map->digits), threads);
    rows = ix_min(g, ix_max(g, rows, ix(g, fewest)), ix(g, t->most_sliding_rows));
    map->end = ix_min(g, ix_add(g, digit->target, rows), digit->count);
    *digit = (Digit){digit->target, ix_ceil_div(g, digit->count, rows), rows, 0};
}

static Node *add_variant(const MapPlanner *m, Node *uncovered, GpuMap map, Variant variant) {
    Graph *g = m->graph;
    Plan *plan = m->patches->plan;
    int outputs = variant.tile_width;
    variant.block_size = m->patches->block_size;
    variant.lowered = m->kernel;
    if (map.sliding) {
        int columns =
            variant.alignment ? m->tuning->wide_block_columns : m->tuning->spread_block_columns;
        set_rows(m, &map, outputs);
        split_into_rectangles(m, &map, MIN(columns, variant.block_size), variant.block_size);
        variant.reason = text_format(g->arena, "%s; it slides along %s, keeping what it has read",
                                     variant.reason, map.sliding->name);
    }
    if (m->index32) {
        Index32 index32 = {m->ranges, &m->inside, m->index32};
        index32_step(&index32, &map.start);
        index32_step(&index32, &map.step);
        map.valid = index32_node(&index32, map.valid);
        map.is_32_bit = ir_is(map.valid, true); // rectangles add patches that are outside
        gpu_require(g, &variant.when, index32.when);
    }
    variant.tier = outputs > 1 ? TIER_TILED : TIER_SERIAL;
    if (m->kernel->kind == KERNEL_POOL) {
        PoolShape shape = shape_of(plan->arch->warp_size, variant.block_size, 1, 1, outputs);
        shape_describe(g->arena, &shape, &variant);
    }
    variant.gpu = NEW(g->arena, (GpuVariant){.map = NEW(g->arena, map)});
    gpu_add_launch(plan, m->patches->schedule, &variant,
                   variant.alignment ? "wide"
                   : m->index32      ? "spread"
                                     : "general",
                   ix_ceil_div(g, digits_count(g, map.digits), ix(g, variant.block_size)));
    gpu_limit_registers(plan, &variant);
    return plan_add(plan, uncovered, variant);
}

Node *gpu_map_wide(const Patches *patches, Node *uncovered, int outputs) {
    MapPlanner m = mapping_of(patches, patches->kernel->kind != KERNEL_REDUCE);
    Graph *g = m.graph;
    if (!m.loops.count || (m.is_huge && !outputs)) return uncovered;
    const Loop inner = LAST(m.loops), *sliding = sliding_loop(&m);
    int limit = gpu_choice(patches->schedule, KEY_SIMD_WIDTH, INT32_MAX);
    int lanes = outputs ? outputs : MIN(limit, packer_lanes(g, m.roots, inner.dim));
    // To slide, a thread may halve its pack, but no more.
    for (int widest = lanes; widest > 1; lanes /= 2) {
        if (lanes < (outputs ? outputs : sliding ? MAX(2, widest / 2) : 2)) {
            if (!sliding) break;
            sliding = NULL;
            lanes = widest;
        }
        Packer packer = packer_new(m.ranges, inner, lanes, limit);
        GpuMap map = steps_of(&m, &packer, patch_of(&m, inner, lanes, NULL), sliding);
        if (packer.widest == 1 || ir_is(packer.when, false)) continue;
        if ((sliding || !outputs) && needs_too_many_registers(&m, &map)) continue;
        map.digits = digits_of(g, m.loops, lanes);
        const char *reason =
            text_format(g->arena, "a thread takes %d neighbours along %s, in accesses of %d bytes",
                        lanes, inner.dim->name, packer.alignment);
        return add_variant(&m, uncovered, map,
                           (Variant){packer.when, reason, .tile_width = lanes,
                                     .simd_width = packer.widest, .alignment = packer.alignment});
    }
    return uncovered;
}

// Outputs that are spread along the innermost long loop keep each access of a warp contiguous.
static const Loop *spread_of(const MapPlanner *m, const Loop *sliding, int64_t shortest) {
    for (int i = m->loops.count - 1; i >= 0; i--) {
        const Loop *loop = &m->loops.at[i];
        if (loop != sliding && range_of(m->ranges, loop->count).high >= shortest) return loop;
    }
    return NULL;
}

Node *gpu_map_spread(const Patches *patches, Node *uncovered, int outputs, bool is_32_bit) {
    if (ir_is(uncovered, false)) return uncovered;
    MapPlanner m = mapping_of(patches, is_32_bit);
    Graph *g = m.graph;
    int64_t shortest = (int64_t)m.tuning->spread_threads * m.tuning->spread_outputs;
    const Loop *sliding = sliding_loop(&m), *spread = spread_of(&m, sliding, shortest);
    if (!spread && outputs > 1) spread = spread_of(&m, sliding, 0);
    int count = !spread ? 1 : outputs ? outputs : m.is_huge ? 1 : m.tuning->spread_outputs;
    for (;;) {
        Packer packer = {.ranges = m.ranges, .lanes = 1};
        Node *apart = spread ? ix_ceil_div(g, spread->count, ix(g, count)) : NULL;
        GpuMap map = steps_of(&m, &packer, patch_of(&m, spread ? *spread : (Loop){0}, count, apart),
                              sliding);
        bool is_heavy =
            needs_too_many_registers(&m, &map) ||
            (count > 1 && count * ir_count(g, m.roots, OP_LOAD) > m.tuning->spread_loads);
        if (is_heavy && count > 1 && !outputs) {
            count /= 2;
        } else if (sliding && needs_too_many_registers(&m, &map)) {
            sliding = NULL;
        } else {
            map.digits = digits_of(g, m.loops, 1);
            if (spread) digit_for(g, map.digits, spread->dim)->count = apart;
            const char *reason =
                text_format(g->arena, "a thread takes %s, with any %sstrides and alignment",
                            count == 1 ? "one output"
                                       : text_format(g->arena, "%d outputs spread along %s", count,
                                                     spread->dim->name),
                            is_32_bit ? "" : "sizes, ");
            return add_variant(
                &m, uncovered, map,
                (Variant){ir_bool(g, true), reason, .tile_width = count, .simd_width = 1});
        }
    }
}
