// Fills gpu/pool.cu.in.
#include "plan/gpu/pool.h"

#include "emit/gpu/device.h"
#include "emit/gpu/step.h"
#include "plan/gpu/shape.h"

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
    holes_flag(holes, "shares_windows", shape_threads(shape, SHAPE_N) > 1);
    holes_flag(holes, "has_runs_m", shape->thread_tile[SHAPE_M] > 1);
    holes_flag(holes, "has_runs_n", shape->thread_tile[SHAPE_N] > 1);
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
    Holes *holes = gpu_kernel_holes(f, variant, pool->ranges);
    holes_declare(holes, "part passes shares taps_in_order");
    describe_shape(holes, g->arena, &pool->shape);
    holes_number(holes, "lanes", pool->lanes);
    if (pool->part) holes_number(holes, "part", pool->part);
    Scope *output =
        scope_new(printer, print_grid(holes, printer, pool->outputs, "outputs", pool->lanes));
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
