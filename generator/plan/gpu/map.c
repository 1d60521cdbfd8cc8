#include "plan/gpu/map.h"

#include "ir/linear.h"
#include "ir/narrow.h"
#include "lower/pixels.h"
#include "lower/unroll.h"
#include "plan/gpu/index32.h"
#include "plan/gpu/shape.h"

#include <stdlib.h>

enum {
    MAX_WINDOW = 49,       // elements that are written out
    MAX_NODES = 900,       // in a patch
    MAX_REGISTERS = 88,    // of loaded and carried values, which leaves room for the rest
    MAX_CARRIED = 40,      // of those, which are also copied at each step
    MAX_SPREAD_LOADS = 40, // in a patch without packs, each of which has an address
    MAX_CELL = 15,         // channels of a pixel that are too few for packs of their own
    MAX_ROWS = 64,         // that one thread marches over
    SPREAD = 4,            // outputs per thread without packs, to have as many bytes in flight
};

typedef struct {
    const Kernel *kernel;
    Graph *graph;
    Node *is_32_bit; // the condition for positions in 32 bits; null if they have 64
    Ranges *ranges;
    Loops loops;
    Nodes roots;    // of one output's stores
    DimSet tapped;  // the dims along which something is read at an offset
    NodeMap inside; // positions that are known to be inside, and of what size
    bool is_huge;   // so that no patch or sliding window is worth trying
} MapPlanner;

bool gpu_map_fits(const Kernel *kernel) {
    Node *size = ix(kernel->graph, 1);
    EACH (window, kernel->windows) {
        if (!ir_is_const(window->count) || window->count->value.u > MAX_WINDOW) return false;
        size = ix_mul(kernel->graph, size, window->count);
    }
    enum { MAX_UNROLLED_NODES = 1 << 15 };
    int nodes = ir_reach(kernel->graph, kernel_roots(kernel)).count;
    return size->value.i <= MIN(MAX_WINDOW, MAX(1, MAX_UNROLLED_NODES / nodes));
}

// A row of pixels of a few channels becomes one loop, which packs can run along.
static void merge_pixels(MapPlanner *m) {
    if (m->loops.count < 2 || range_of(m->ranges, LAST(m->loops).count).high > MAX_CELL) return;
    Loop *column = &LAST(m->loops) - 1, cell = LAST(m->loops);
    Plane plane = {.column = column->dim, .channel = cell.dim};
    if (!pixels_can_merge(m->kernel, m->roots, plane)) return;
    m->roots = pixels_merge(m->graph, m->roots, plane, 0);
    column->count = ix_mul(m->graph, column->count, cell.count);
    if (m->is_32_bit) {
        m->is_32_bit = ir_and(m->graph, m->is_32_bit, ix_at_most(m->graph, column->count, 1 << 30));
        m->ranges = ranges_new(m->kernel, m->is_32_bit);
    }
    ranges_widen(m->ranges, column->dim, column->count);
    m->loops.count--;
}

static MapPlanner mapping_of(const Kernel *kernel, bool is_32_bit) {
    Graph *g = kernel->graph;
    MapPlanner m = {kernel, g, is_32_bit ? index32_condition(kernel) : NULL,
                    .loops = loops_kept(kernel)};
    m.ranges = ranges_new(kernel, is_32_bit ? m.is_32_bit : ir_bool(g, true));
    if (is_32_bit) index32_restrict(kernel, m.ranges);
    m.roots = unroll_folds(kernel, m.ranges, stores_roots(g, stores_of(kernel)), MAX_WINDOW, NULL);
    m.roots = narrow_to(m.ranges, linear_recognise(m.ranges, m.roots), loops_dims(m.loops), 4);
    loops_order(g, m.loops, m.roots);
    if (kernel->kind == KERNEL_STENCIL) merge_pixels(&m);
    loops_merge(m.ranges, &m.loops, &m.roots);
    Nodes all = ir_reach(g, m.roots);
    m.is_huge = all.count > 8 * MAX_NODES;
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

// Marching: a value that the next step needs, and that this step has under another name, is
// carried.
typedef struct {
    const Dim *dim;
    Rewriter advance; // gives a node as it is at the next step
    NodeMap present;
    Nodes variables, firsts, nexts;
} Carry;

static Node *carry_node(Rewriter *rewriter, Node *node) {
    Carry *c = rewriter->context;
    Graph *g = rewriter->graph;
    if (!node->reads || (node->op == OP_LOAD && node->tensor->kind == TENSOR_OUT)) return node;
    Node *next = rewrite(&c->advance, node);
    if (!map_get(&c->present, next) || type_is_half(node->type)) return NULL;
    Node *variable = ir_variable(g, node->type, node->label, node->dims);
    PUSH(g->arena, c->variables, variable);
    PUSH(g->arena, c->firsts, node);
    PUSH(g->arena, c->nexts, next);
    return variable;
}

// Returns the patch in terms of what is carried. That includes the loads that never change.
static Nodes carry_along(Graph *g, Nodes patch, Carry *c) {
    Node *index = ir_index(g, c->dim);
    Nodes all = ir_reach(g, patch);
    c->advance = rewriter_new(g, NULL, NULL);
    c->present.arena = g->arena;
    map_put(&c->advance.done, index, ix_plus(g, index, 1));
    EACH (node, all) map_put(&c->present, *node, *node);
    Rewriter carry = rewriter_new(g, carry_node, c);
    patch = rewrite_all(&carry, patch);
    for (int i = 0; i < c->nexts.count; i++) {
        Node *next = rewrite(&carry, c->nexts.at[i]); // may carry more
        c->nexts.at[i] = next;
    }
    return patch;
}

// The outermost loop along which anything is handed on; or null.
static const Loop *sliding_loop(const MapPlanner *m) {
    if (m->is_huge) return NULL;
    for (const Loop *loop = m->loops.at; m->loops.count && loop < &LAST(m->loops); loop++) {
        Carry carry = {.dim = loop->dim};
        if (m->tapped & dim_bit(loop->dim)) carry_along(m->graph, m->roots, &carry);
        EACH (first, carry.firsts)
            if ((*first)->dims & dim_bit(loop->dim)) return loop;
    }
    return NULL;
}

static GpuMap steps_of(MapPlanner *m, Packer *packer, Nodes patch, const Loop *sliding) {
    Graph *g = m->graph;
    Carry carry = {.dim = sliding ? sliding->dim : NULL};
    Nodes changing = {0}, nexts = {0};
    if (sliding) patch = carry_along(g, patch, &carry);
    for (int i = 0; i < carry.variables.count; i++) {
        if (carry.nexts.at[i] == carry.variables.at[i]) continue;
        PUSH(g->arena, changing, carry.variables.at[i]);
        PUSH(g->arena, nexts, carry.nexts.at[i]);
    }
    // Only now, or a load at the thread's own position would not be known for its neighbour's.
    Rewriter known = rewriter_new(g, drop_known_test, &m->inside);
    GpuMap map = {.ranges = m->ranges, .valid = ir_bool(g, true), .sliding = carry.dim};
    map.start =
        packer_step(packer, carry.variables, rewrite_all(&known, carry.firsts), (Stores){0});
    map.step = packer_step(packer, changing, rewrite_all(&known, nexts),
                           stores_from(g, rewrite_all(&known, patch)));
    return map;
}

static int registers_of(Graph *g, const GpuMap *map) {
    int bytes = 0;
    Nodes all = ir_reach(g, step_roots(g, &map->step));
    EACH (node, all)
        if ((*node)->op == OP_VARIABLE) bytes += MAX(4, type_size((*node)->type));
    EACH (pack, map->step.loads) bytes += pack->lanes.count * type_size(pack->first->type);
    bool is_large = all.count > MAX_NODES || map->step.variables.count > MAX_CARRIED;
    return is_large ? INT32_MAX : bytes / 4;
}

static int loads_of(Graph *g, Nodes roots) {
    int count = 0;
    Nodes all = ir_reach(g, roots);
    EACH (node, all) count += (*node)->op == OP_LOAD;
    return count;
}

static Digit *digit_for(Graph *g, Digits digits, const Dim *dim) {
    EACH (digit, digits)
        if (digit->target == ir_index(g, dim)) return digit;
    abort();
}

// In three dims, a block takes a rectangle across the sliding, so that its threads share halos in
// L1.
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

// A sliding is as long as leaves a thread for every place on the device.
static void set_rows(const Plan *plan, GpuMap *map, int outputs) {
    Graph *g = plan->kernel->graph;
    Digit *digit = digit_for(g, map->digits, map->sliding);
    Node *places = ix(g, (int64_t)plan->arch->multiprocessors * GPU_RESIDENT_THREADS);
    int fewest = MIN(16, MAX(4, 2 * map->step.variables.count / outputs));
    Node *rows = ix_div(g, digits_count(g, map->digits), places);
    rows = ix_min(g, ix_max(g, rows, ix(g, fewest)), ix(g, MAX_ROWS));
    map->end = ix_min(g, ix_add(g, digit->target, rows), digit->count);
    *digit = (Digit){digit->target, ix_ceil_div(g, digit->count, rows), rows, 0};
}

static bool add_variant(Plan *plan, const Schedule *schedule, const MapPlanner *m, GpuMap map,
                        Variant variant) {
    Graph *g = m->graph;
    int outputs = variant.tile_width;
    if (map.sliding) {
        set_rows(plan, &map, outputs);
        split_into_rectangles(m, &map, variant.alignment ? 16 : 32, variant.block_size);
        variant.reason = text_format(g->arena, "%s; it marches along %s with what it has read",
                                     variant.reason, map.sliding->name);
    }
    if (m->is_32_bit) {
        Index32 index32 = {m->ranges, &m->inside, m->is_32_bit};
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
    gpu_add_launch(plan, schedule, &variant,
                   variant.alignment ? "wide"
                   : m->is_32_bit    ? "spread"
                                     : "general",
                   ix_ceil_div(g, digits_count(g, map.digits), ix(g, variant.block_size)));
    return plan_add(plan, variant);
}

bool gpu_map_wide(Plan *plan, const Kernel *kernel, const Schedule *schedule, int outputs,
                  int block_size) {
    MapPlanner m = mapping_of(kernel, kernel->kind != KERNEL_REDUCE);
    Graph *g = m.graph;
    if (!m.loops.count || (m.is_huge && !outputs)) return true;
    const Loop inner = LAST(m.loops), *sliding = sliding_loop(&m);
    int limit = gpu_choice(schedule, KEY_SIMD_WIDTH, INT32_MAX);
    int lanes = outputs ? outputs : MIN(limit, packer_lanes(g, m.roots, inner.dim));
    // Marching is worth half of the width, and no more.
    for (int widest = lanes; widest > 1; lanes /= 2) {
        if (lanes < (outputs ? outputs : sliding ? MAX(2, widest / 2) : 2)) {
            if (!sliding) break;
            sliding = NULL;
            lanes = widest;
        }
        Packer packer = packer_new(m.ranges, inner, lanes, limit);
        GpuMap map = steps_of(&m, &packer, patch_of(&m, inner, lanes, NULL), sliding);
        if (packer.widest == 1 || ir_is(packer.when, false)) continue;
        if ((sliding || !outputs) && registers_of(g, &map) > MAX_REGISTERS) continue;
        map.digits = digits_of(g, m.loops, lanes);
        const char *reason =
            text_format(g->arena, "a thread takes %d neighbours along %s, in accesses of %d bytes",
                        lanes, inner.dim->name, packer.alignment);
        return add_variant(plan, schedule, &m, map,
                           (Variant){packer.when, reason, .tile_width = lanes,
                                     .block_size = block_size, .simd_width = packer.widest,
                                     .alignment = packer.alignment});
    }
    return true;
}

// Outputs that are spread along the innermost long loop keep each access of a warp contiguous.
static const Loop *spread_of(const MapPlanner *m, const Loop *sliding, int64_t shortest) {
    for (int i = m->loops.count - 1; i >= 0; i--) {
        const Loop *loop = &m->loops.at[i];
        if (loop != sliding && range_of(m->ranges, loop->count).high >= shortest) return loop;
    }
    return NULL;
}

bool gpu_map_spread(Plan *plan, const Kernel *kernel, const Schedule *schedule, int outputs,
                    int block_size, bool is_32_bit) {
    MapPlanner m = mapping_of(kernel, is_32_bit);
    Graph *g = m.graph;
    const Loop *sliding = sliding_loop(&m), *spread = spread_of(&m, sliding, 32 * SPREAD);
    if (!spread && outputs > 1) spread = spread_of(&m, sliding, 0);
    int count = !spread ? 1 : outputs ? outputs : m.is_huge ? 1 : SPREAD;
    for (;;) {
        Packer packer = {.ranges = m.ranges, .lanes = 1};
        Node *apart = spread ? ix_ceil_div(g, spread->count, ix(g, count)) : NULL;
        GpuMap map = steps_of(&m, &packer, patch_of(&m, spread ? *spread : (Loop){0}, count, apart),
                              sliding);
        bool is_heavy = registers_of(g, &map) > MAX_REGISTERS ||
                        (count > 1 && count * loads_of(g, m.roots) > MAX_SPREAD_LOADS);
        if (is_heavy && count > 1 && !outputs) {
            count /= 2;
        } else if (sliding && registers_of(g, &map) > MAX_REGISTERS) {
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
            return add_variant(plan, schedule, &m, map,
                               (Variant){ir_bool(g, true), reason, .tile_width = count,
                                         .block_size = block_size, .simd_width = 1});
        }
    }
}
