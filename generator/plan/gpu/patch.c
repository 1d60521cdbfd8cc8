#include "plan/gpu/patch.h"

#include "ir/narrow.h"
#include "lower/nests.h"
#include "lower/pairs.h"
#include "lower/positions.h"
#include "lower/quotients.h"
#include "lower/small_dims.h"
#include "lower/unroll.h"
#include "plan/gpu/index32.h"

// A row of pixels of a few channels becomes one loop, which packs can run along.
static void merge_pixels(Mapping *m) {
    if (m->loops.count < 2 ||
        range_of(m->ranges, LAST(m->loops).count).high > m->tuning->merged_channels)
        return;
    Loop *column = &LAST(m->loops) - 1, channel = LAST(m->loops);
    Plane plane = {.column = column->dim, .channel = channel.dim};
    if (!pixels_can_merge(m->kernel, m->roots, plane)) return;
    m->pixels = plane;
    m->roots = pixels_merge(m->graph, m->roots, plane, false);
    column->count = ix_mul(m->graph, column->count, channel.count);
    if (m->index32) {
        m->index32 = ir_and(m->graph, m->index32, ix_at_most(m->graph, column->count, 1 << 30));
        m->ranges = ranges_new(m->kernel, m->index32);
    }
    ranges_widen(m->ranges, column->dim, column->count);
    m->loops.count--;
}

static Nodes unrolled_roots(const Mapping *m, const Dim *outermost, Neighbour neighbour) {
    Graph *g = m->graph;
    Dims written_out = m->patches->written_out;
    Nodes roots =
        unroll_for_neighbour(m->kernel, m->unmerged, stores_roots(g, stores_of(m->kernel)),
                             m->unrolled, m->tuning->chained_steps, outermost, neighbour);
    EACH (dim, written_out) roots = small_dims_write_out(g, roots, *dim);
    roots = positions_simplify(m->unmerged, roots);
    if (written_out.count) roots = small_dims_flatten(m->unmerged, roots);
    return narrow_to(m->unmerged, roots, dims_set(kernel_kept_dims(m->kernel)), 4);
}

static Loops loops_of(const Patches *patches, const Kernel *kernel) {
    Loops all = loops_kept(kernel), loops = {0};
    EACH (loop, all)
        if (dims_find(patches->written_out, loop->dim) < 0)
            PUSH(kernel->graph->arena, loops, *loop);
    return nest_without_items(kernel, loops);
}

Mapping *mapping_new(const Patches *patches, const Kernel *kernel, bool is_32_bit, int unrolled) {
    Graph *g = kernel->graph;
    Mapping m = {patches,
                 patches->plan->arch->tuning,
                 kernel,
                 g,
                 is_32_bit ? index32_condition(kernel) : NULL,
                 .loops = loops_of(patches, kernel),
                 .unrolled = unrolled};
    m.unmerged = ranges_new(kernel, is_32_bit ? m.index32 : ir_bool(g, true));
    if (is_32_bit) index32_restrict(kernel, m.unmerged);
    m.ranges = ranges_copy(m.unmerged);
    m.roots = unrolled_roots(&m, NULL, (Neighbour){0});
    loops_order(g, m.loops, m.roots);
    if (kernel->kind == KERNEL_STENCIL) merge_pixels(&m);
    m.merged = loops_dims(m.loops);
    loops_merge(m.ranges, &m.loops, &m.roots);
    m.merged &= ~loops_dims(m.loops);
    Nodes all = ir_reach(g, m.roots);
    m.is_huge = all.count > m.tuning->huge_output_nodes;
    EACH (node, all)
        if ((*node)->op == OP_BOUND && (*node)->args[0]->op != OP_INDEX)
            m.tapped |= (*node)->dims & dims_set(kernel->over);
    EACH (window, kernel->windows)
        if (window->out) m.tapped |= dim_bit(window->out);
    // Windows that tile a loop exactly may have let it merge, and share nothing.
    EACH (loop, m.loops)
        if (loop->count != loop->dim->size && loop->dim != m.pixels.column)
            m.tapped &= ~dim_bit(loop->dim);
    return NEW(g->arena, m);
}

const Loop *mapping_outermost(const Mapping *m) {
    const Loop *loop = m->loops.at;
    while (loop < &LAST(m->loops) && !(m->tapped & dim_bit(loop->dim))) loop++;
    return loop;
}

static Carry carry_patch(const Mapping *m, Nodes patch, const Dim *dim, CarryMethod method) {
    return carry_along(m->graph, stores_from(m->graph, patch), dim, loops_dims(m->loops), method,
                       method == CARRY_REPEATS ? INT32_MAX : m->tuning->heavy_patch_registers);
}

const Loop *mapping_sliding_loop(const Mapping *m, CarryMethod method) {
    if (ir_count(m->graph, m->roots, OP_LOOP)) return NULL;
    for (const Loop *loop = m->loops.at; !m->is_huge && m->loops.count && loop < &LAST(m->loops);
         loop++)
        if (m->tapped & dim_bit(loop->dim) &&
            carry_patch(m, m->roots, loop->dim, method).variables.count)
            return loop;
    return NULL;
}

const Loop *mapping_transposing_loop(const Mapping *m) {
    Nodes all = ir_reach(m->graph, m->roots);
    for (const Loop *loop = &LAST(m->loops) - 1; loop >= m->loops.at; loop--)
        EACH (node, all)
            if ((*node)->op == OP_LOAD && (*node)->dims & dim_bit(LAST(m->loops).dim) &&
                packer_lanes(m->graph, NODES(*node), loop->dim) > 1)
                return loop;
    return NULL;
}

// The roots of the output in this lane, as if it were the first.
static Nodes lane_roots(Mapping *m, const PatchShape *shape, int lane) {
    if (!shape->regroups) return m->roots;
    if (m->pixels.channel) lane /= (int)MAX(1, range_of(m->ranges, m->pixels.channel->size).high);
    if (m->neighbours[lane].count) return m->neighbours[lane];
    Nodes roots =
        unrolled_roots(m, mapping_outermost(m)->dim, (Neighbour){LAST(m->loops).dim, lane});
    if (m->pixels.channel) roots = pixels_merge(m->graph, roots, m->pixels, false);
    return m->neighbours[lane] = loops_hold_at_zero(m->graph, roots, m->merged);
}

static Nodes moved(Graph *g, Nodes roots, const Dim *dim, Node *position) {
    return ir_substitute(g, roots, NODES(ir_index(g, dim)), NODES(position));
}

static Nodes only_if(Graph *g, Node *condition, Nodes roots) {
    return stores_roots(g, stores_if(g, condition, stores_from(g, roots)));
}

// Outputs that are spread may be past the end. They then read as the last does, and write nothing.
static Nodes row_of(Mapping *m, Patch *patch) {
    Graph *g = m->graph;
    const PatchShape *shape = &patch->shape;
    const Loop *loop = shape->along;
    Nodes row = nodes_copy(g, lane_roots(m, shape, 0));
    for (int i = 1; i < shape->lanes; i++) {
        Node *apart = shape->is_wide ? ix(g, 1) : ix_ceil_div(g, loop->count, ix(g, shape->lanes));
        Node *wanted = ix_add(g, ir_index(g, loop->dim), ix_times(g, apart, i));
        Node *position = shape->is_wide ? wanted : ix_min(g, wanted, ix_plus(g, loop->count, -1));
        map_put(&patch->inside, position, loop->count);
        if (shape->pairs && i >= shape->lanes / 2) continue;
        Nodes roots = moved(g, lane_roots(m, shape, shape->is_wide ? i : 0), loop->dim, position);
        nodes_append(g, &row,
                     shape->is_wide ? roots
                                    : only_if(g, ir_binary(g, OP_LT, wanted, loop->count), roots));
    }
    return shape->pairs ? pairs_zip(m->ranges, row, loop->dim, shape->lanes / 2) : row;
}

// Rows that are past the end write nothing. In a transpose they read as the last does; other rows
// share what they read, so they keep their positions and guard their loads.
static Nodes rows_of(const Mapping *m, Patch *patch, Nodes row) {
    Graph *g = m->graph;
    const PatchShape *shape = &patch->shape;
    if (shape->rows == 1) return row;
    const Loop *loop = shape->across;
    bool are_whole = (shape->transposes && shape->is_wide) ||
                     ir_is(gpu_divides(g, shape->rows, loop->count), true);
    bool are_guarded = !are_whole && !shape->transposes;
    if (are_guarded) row = loops_guard_loads(g, row, dim_bit(loop->dim));
    Nodes rows = nodes_copy(g, row);
    for (int i = 1; i < shape->rows; i++) {
        Node *wanted = ix_plus(g, ir_index(g, loop->dim), i);
        Node *position =
            are_whole || are_guarded ? wanted : ix_min(g, wanted, ix_plus(g, loop->count, -1));
        if (!are_guarded) map_put(&patch->inside, position, loop->count);
        nodes_append(
            g, &rows,
            only_if(g, ir_inside(g, wanted, loop->count), moved(g, row, loop->dim, position)));
    }
    return rows;
}

static Node *drop_known_test(Rewriter *rewriter, Node *node) {
    if (node->op != OP_BOUND && node->op != OP_INSIDE) return NULL;
    if (map_get(rewriter->context, node->args[0]) != node->args[1]) return NULL;
    return node->op == OP_BOUND ? node->args[0] : ir_bool(rewriter->graph, true);
}

static Node *hoist_load(Rewriter *rewriter, Node *node) {
    GpuMap *map = rewriter->context;
    Graph *g = rewriter->graph;
    if (!node->reads || (node->op == OP_LOAD && tensor_is_written(node->tensor))) return node;
    if (node->dims & dim_bit(map->sliding) || type_is_minifloat(node->type)) return NULL;
    if (node->op == OP_BOUND) return NULL; // it stays with its load, which it guards
    PUSH(g->arena, map->start.variables, ir_variable(g, node->type, ir_label(node), node->dims));
    PUSH(g->arena, map->start.values, node);
    return LAST(map->start.variables);
}

// Partial results start from rows before the first, which store nothing. Each step also loads the
// packs of the next, as so many registers leave few warps to hide that wait.
static Carry warm_up(const Mapping *m, Patch *patch, Nodes roots) {
    Graph *g = m->graph;
    GpuMap *map = &patch->map;
    Carry carry = carry_patch(m, loops_guard_loads(g, roots, dim_bit(map->sliding)), map->sliding,
                              CARRY_PARTIALS);
    map->first = ir_variable(g, TYPE_I64, "first", 0);
    map->warm_up = carry.warm_up + (map->loads_ahead = patch->shape.is_wide);
    map->ranges = ranges_copy(m->ranges);
    ranges_extend(map->ranges, map->sliding, map->warm_up);
    ranges_equate(map->ranges, map->first, ir_index(g, map->sliding));
    map_put(&patch->inside, ir_index(g, map->sliding), NULL);
    carry.stores =
        stores_if(g, ir_binary(g, OP_LE, map->first, ir_index(g, map->sliding)), carry.stores);
    EACH (first, carry.firsts) *first = ir_number(g, (*first)->type, 0);
    return carry;
}

Patch *patch_build(Mapping *m, PatchShape shape) {
    Graph *g = m->graph;
    Patch *patch = NEW(
        g->arena,
        (Patch){shape, {.ranges = m->ranges, .valid = ir_bool(g, true)}, .inside.arena = g->arena});
    GpuMap *map = &patch->map;
    EACH (loop, m->loops) map_put(&patch->inside, ir_index(g, loop->dim), loop->count);
    Nodes roots = rows_of(m, patch, row_of(m, patch));
    if (!roots.count) return NULL;
    roots = quotients_share(g, roots, 0);
    Carry carry = {0};
    if (shape.sliding) {
        map->sliding = shape.sliding->dim;
        carry = shape.method == CARRY_PARTIALS ? warm_up(m, patch, roots)
                                               : carry_patch(m, roots, map->sliding, CARRY_REPEATS);
        if (!carry.variables.count) return NULL;
        map->start = (Step){.variables = nodes_copy(g, carry.variables), .values = carry.firsts};
        // What is read at every step alike, such as a weight, is loaded with the first values.
        Rewriter hoist = rewriter_new(g, hoist_load, map);
        roots = rewrite_all(&hoist, stores_roots(g, carry.stores));
        carry.nexts = rewrite_all(&hoist, carry.nexts);
    }

    Packer *packer = &patch->packer;
    int limit = gpu_choice(m->patches->schedule, KEY_SIMD_WIDTH, INT32_MAX);
    *packer = packer_new(map->ranges, shape.is_wide ? *shape.along : (Loop){NULL, ix(g, 1)},
                         shape.is_wide ? shape.lanes : 1, limit);
    if (shape.is_wide && shape.transposes) {
        Packer across = packer_new(map->ranges, *shape.across, shape.rows, limit);
        packer->across = NEW(g->arena, across);
    }
    // Known boundary tests go last: the carry matches a load with its neighbour's by their form.
    Rewriter known = rewriter_new(g, drop_known_test, &patch->inside);
    map->start = packer_step(packer, map->start.variables, rewrite_all(&known, map->start.values),
                             (Stores){0});
    map->step = packer_step(packer, carry.variables, rewrite_all(&known, carry.nexts),
                            stores_from(g, rewrite_all(&known, roots)));
    return shape.is_wide && (packer->widest == 1 || ir_is(packer->when, false)) ? NULL : patch;
}
