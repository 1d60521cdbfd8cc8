// The holes of gpu/map.cu.in, gpu/tile.cu.in and gpu/pool.cu.in.
#include "plan/gpu/map.h"
#include "emit/gpu/device.h"
#include "emit/gpu/step.h"
#include "emit/interface.h"
#include "plan/gpu/pool.h"
#include "plan/gpu/shape.h"
#include "plan/gpu/tile.h"

enum { FEWEST_RESIDENT_THREADS = 512 }; // which leaves each up to 128 registers

// Returns the function's scope, in which the digits' radices are known. `total` is their product.
static Scope *open_function(Holes *holes, Printer *printer, Digits digits, const char *total,
                            int times) {
    Graph *g = printer->graph;
    Scope *scope = scope_new(printer, NULL);
    print_radices(scope, digits);
    holes_set(holes, total, print_bare(scope, ix_times(g, digits_count(g, digits), times)));
    holes_set(holes, "lines", scope_take(scope));
    return scope;
}

static Holes *kernel_holes(const Functions *f, const Variant *variant, Ranges *ranges) {
    Holes *holes = gpu_function_holes(f, &variant->launches.at[0]);
    holes_set(holes, "reason", variant->reason);
    holes_number(holes, "resident_blocks", MAX(1, FEWEST_RESIDENT_THREADS / variant->block_size));
    f->printer->ranges = ranges;
    return holes;
}

// Returns the scope of a loop's body, which takes `number` apart and may skip it.
static Scope *open_body(Holes *holes, Scope *outer, Digits digits, const char *number,
                        bool is_32_bit, Node *valid, const Step *step) {
    Scope *scope = scope_new(outer->printer, outer);
    print_digits(scope, digits, number, is_32_bit, step_roots(scope->printer->graph, step));
    holes_set(holes, "valid", ir_is(valid, true) ? "" : print_scalar(scope, valid));
    holes_set(holes, "indices", scope_take(scope));
    return scope;
}

void gpu_map_emit(Functions *f, const Variant *variant) {
    const GpuMap *map = variant->gpu->map;
    Printer *printer = f->printer;
    Arena *arena = printer->graph->arena;
    Holes *holes = kernel_holes(f, variant, map->ranges);
    Scope *function = open_function(holes, printer, map->digits, "patches", 1);
    Scope *patch =
        open_body(holes, function, map->digits, "patch", map->is_32_bit, map->valid, &map->step);
    if (map->sliding) {
        Scope *before = scope_new(printer, patch);
        const char *start = print_declaring_step(patch, &map->start);
        holes_set(holes, "march", index_name(arena, map->sliding));
        holes_set(holes, "end", print_bare(before, map->end));
        holes_setf(holes, "start", "%s%s", start, scope_take(before));
        // What was named before the march is stale within it.
        Scope *fresh = scope_new(printer, function);
        EACH (variable, map->start.variables)
            scope_bind(fresh, *variable, print_bare(patch, *variable));
        patch = fresh;
    }
    holes_set(holes, "step", print_step(patch, &map->step));
    gpu_add_kernel(f, "gpu/map.cu.in " DEVICE_FILES, "map", holes);
}

void gpu_tile_emit(Functions *f, const Variant *variant) {
    const GpuTile *tile = variant->gpu->tile;
    Printer *printer = f->printer;
    Graph *g = printer->graph;
    Holes *holes = kernel_holes(f, variant, tile->ranges);
    Scope *scope = scope_new(printer, open_function(holes, printer, tile->digits, "tiles", 1));
    print_digits(scope, tile->digits, "tile", false, step_roots(g, &LAST(tile->stages).step));
    holes_set(holes, "origins", scope_take(scope));
    EACH (stage, tile->stages) {
        Holes *item = holes_item(holes, "stages");
        if (stage->buffer) {
            holes_set(item, "buffer", stage->buffer->name);
            holes_set(item, "type", type_c_name(stage->buffer->type));
            holes_number(item, "offset", stage->offset);
        }
        holes_number(item, "cells", digits_count(g, stage->digits)->value.i);
        Scope *cell =
            open_body(item, scope, stage->digits, "cell", true, stage->valid, &stage->step);
        holes_set(item, "step", print_step(cell, &stage->step));
    }
    gpu_add_kernel(f, "gpu/tile.cu.in " DEVICE_FILES, "tile", holes);
}

static void describe_shape(Holes *holes, Arena *arena, const PoolShape *shape) {
    for (int axis = SHAPE_M; axis <= SHAPE_N; axis++) {
        const struct {
            const char *name;
            int value;
        } fields[] = {{"warps", shape->block_warps[axis]}, {"lanes", shape->threads_per_warp[axis]},
                      {"tile", shape->thread_tile[axis]},  {"block_tile", shape->block_tile[axis]},
                      {"repeat", shape->repeat[axis]},     {"threads", shape_threads(shape, axis)}};
        for (int i = 0; i < COUNT_OF(fields); i++)
            holes_number(holes, text_format(arena, "%s_%c", fields[i].name, "mn"[axis]),
                         fields[i].value);
    }
    holes_number(holes, "span",
                 (int64_t)shape_threads(shape, SHAPE_N) * shape->thread_tile[SHAPE_N]);
    holes_flag(holes, "in_warp", shape->threads_per_warp[SHAPE_N] > 1);
    holes_flag(holes, "across", shape->block_warps[SHAPE_N] > 1);
}

// Each lane's total goes through the collectives as a struct.
static void add_shares(Functions *f, Holes *holes, Scope *scope, const PoolShape *shape,
                       const PoolPass *pass) {
    Arena *arena = scope->lines.arena;
    const Pass *one = &pass->one;
    Holes *state = gpu_define_state(f, holes, one, one->total_join);
    if (shape->threads_per_warp[SHAPE_N] > 1) {
        gpu_define(f, state, "between_lanes");
        gpu_define(f, state, "in_a_warp");
    }
    if (shape->block_warps[SHAPE_N] > 1) gpu_define(f, state, "across_warps");
    for (int first = 0; first < pass->all.total.count; first += one->total.count) {
        Holes *item = holes_item(holes, "shares");
        Text values = {.arena = arena}, results = {.arena = arena};
        for (int i = 0; i < one->total.count; i++) {
            const char *total = print_bare(scope, pass->all.total.at[first + i]);
            text_item(&values, ", ", "%s", total);
            text_item(&results, "\n", "%s = total.s%d;", total, i);
        }
        holes_set(item, "state", holes_get(state, "state"));
        holes_set(item, "prefix", holes_get(state, "prefix"));
        holes_set(item, "values", values.bytes);
        holes_set(item, "results", results.bytes);
    }
}

static void add_pass(Functions *f, Holes *holes, Scope *output, const GpuPool *pool,
                     const PoolPass *pass) {
    const Pass *all = &pass->all;
    print_declare(output, all->total, all->total_init);
    holes_set(holes, "totals", scope_take(output));
    Scope *part = scope_new(output->printer, output), *element = scope_new(output->printer, part);
    print_declare(part, all->state, all->init);
    holes_set(holes, "states", scope_take(part));
    if (shape_threads(&pool->shape, SHAPE_N) > 1) {
        print_digits(element, pool->elements, "element", pool->window_is_32_bit, all->step);
        holes_set(holes, "taps", scope_take(element));
    }
    holes_set(holes, "step", print_step(element, &pass->step));
    print_effects(part, all->total, all->total_join, (Stores){0});
    holes_set(holes, "join_part", scope_take(part));
    if (shape_threads(&pool->shape, SHAPE_N) > 1) add_shares(f, holes, output, &pool->shape, pass);
}

void gpu_pool_emit(Functions *f, const Variant *variant) {
    const GpuPool *pool = variant->gpu->pool;
    Printer *printer = f->printer;
    Graph *g = printer->graph;
    Holes *holes = kernel_holes(f, variant, pool->ranges);
    describe_shape(holes, g->arena, &pool->shape);
    holes_number(holes, "lanes", pool->lanes);
    if (pool->part) holes_number(holes, "part", pool->part);
    Scope *output =
        scope_new(printer, open_function(holes, printer, pool->outputs, "outputs", pool->lanes));
    print_digits(output, pool->outputs, "place", pool->is_32_bit, step_roots(g, &pool->finish));
    if (pool->passes.count) {
        print_radices(output, pool->elements);
        holes_set(holes, "size", print_scalar(output, pool->size));
    }
    // One thread alone counts its way through a window, without dividing.
    for (int i = 0; shape_threads(&pool->shape, SHAPE_N) == 1 && i < pool->elements.count; i++) {
        Holes *item = holes_item(holes, "taps_in_order");
        holes_set(item, "tap", print_bare(output, pool->elements.at[i].target));
        if (pool->passes.count)
            holes_set(item, "count", print_bare(output, pool->elements.at[i].count));
    }
    holes_set(holes, "indices", scope_take(output));
    EACH (pass, pool->passes) add_pass(f, holes_item(holes, "passes"), output, pool, pass);
    holes_set(holes, "finish", print_step(output, &pool->finish));
    gpu_add_kernel(f, "gpu/pool.cu.in " DEVICE_FILES, "pool", holes);
}
