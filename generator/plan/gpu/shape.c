#include "plan/gpu/shape.h"

#include "plan/gpu/gpu.h"

#include <inttypes.h>

enum { M = SHAPE_M, N = SHAPE_N };

static const char *inexact(Arena *arena, const char *division, int64_t dividend, int64_t divisor) {
    if (dividend % divisor == 0) return NULL;
    return text_format(arena, "%s is %" PRId64 " / %" PRId64 ", which is not exact", division,
                       dividend, divisor);
}

// Derives the rest of a shape from its first four fields. Returns the rule that it breaks, and sets
// `blamed`; or null.
static const char *derive(Arena *arena, PoolShape *shape, int warp_size, ScheduleKey *blamed) {
    const char *fault = NULL;
    int slots[2];
    *blamed = KEY_WARP_TILE;
    for (int axis = M; axis <= N; axis++) {
        const char *division =
            text_format(arena, "warp_tile.%c / thread_tile.%c", "MN"[axis], "MN"[axis]);
        fault = inexact(arena, division, shape->warp_tile[axis], shape->thread_tile[axis]);
        if (fault) return fault;
        slots[axis] = shape->warp_tile[axis] / shape->thread_tile[axis];
        shape->scale[axis] = 1;
    }
    int64_t all_slots = (int64_t)slots[M] * slots[N];
    fault = inexact(arena, "scale = warp_tile / thread_tile / warp_size", all_slots, warp_size);
    if (fault) return fault;
    shape->scale[slots[M] > slots[N] ? M : N] = (int)(all_slots / warp_size);

    for (int axis = M; axis <= N; axis++) {
        const char *division =
            text_format(arena, "threads_per_warp.%c = warp_tile / thread_tile / scale", "MN"[axis]);
        *blamed = KEY_WARP_TILE;
        fault = inexact(arena, division, slots[axis], shape->scale[axis]);
        if (fault) return fault;
        shape->threads_per_warp[axis] = slots[axis] / shape->scale[axis];

        int64_t scaled = (int64_t)shape->block_tile[axis] * shape->scale[axis];
        int64_t covered = (int64_t)shape->block_warps[axis] * shape->warp_tile[axis];
        division = text_format(arena, "repeat.%c = block_tile * scale / (block_warps * warp_tile)",
                               "MN"[axis]);
        *blamed = KEY_BLOCK_TILE;
        fault = inexact(arena, division, scaled, covered);
        if (fault) return fault;
        shape->repeat[axis] = (int)(scaled / covered);
    }
    *blamed = KEY_BLOCK_WARPS;
    if (shape->block_warps[M] * shape->block_warps[N] <= GPU_MAX_THREADS / warp_size) return NULL;
    return text_format(arena, "a block has at most %d warps of %d threads",
                       GPU_MAX_THREADS / warp_size, warp_size);
}

PoolShape shape_of(int warp_size, int block_size, int lanes, int warps, int outputs) {
    PoolShape shape = {.block_warps = {block_size / warp_size / warps, warps},
                       .thread_tile = {outputs, 1},
                       .threads_per_warp = {warp_size / lanes, lanes},
                       .scale = {1, 1},
                       .repeat = {1, 1}};
    for (int axis = M; axis <= N; axis++) {
        shape.warp_tile[axis] = shape.threads_per_warp[axis] * shape.thread_tile[axis];
        shape.block_tile[axis] = shape.block_warps[axis] * shape.warp_tile[axis];
    }
    return shape;
}

bool shape_is_set(const Schedule *schedule, ScheduleKey *key) {
    for (*key = KEY_BLOCK_WARPS; *key <= KEY_THREAD_TILE; ++*key)
        if (schedule->of[*key].from) return true;
    return false;
}

static int factor(const Schedule *schedule, ScheduleKey key, int axis, int64_t otherwise) {
    if (schedule->of[key].from) return schedule->of[key].factors[axis];
    return (int)MIN(otherwise, INT32_MAX);
}

bool shape_apply(Arena *arena, const Schedule *schedule, int warp_size, Diag *diag,
                 PoolShape *shape) {
    ScheduleKey first = KEY_COUNT, blamed = KEY_COUNT;
    if (!shape_is_set(schedule, &first)) return true;
    for (int axis = M; axis <= N; axis++) {
        int *thread = &shape->thread_tile[axis], *warp = &shape->warp_tile[axis];
        int *warps = &shape->block_warps[axis];
        *thread = factor(schedule, KEY_THREAD_TILE, axis, *thread);
        *warp =
            factor(schedule, KEY_WARP_TILE, axis, (int64_t)*thread * shape->threads_per_warp[axis]);
        *warps = factor(schedule, KEY_BLOCK_WARPS, axis, *warps);
        shape->block_tile[axis] = factor(schedule, KEY_BLOCK_TILE, axis, (int64_t)*warps * *warp);
    }
    const char *fault = derive(arena, shape, warp_size, &blamed);
    return !fault ||
           schedule_refuse(schedule, schedule->of[blamed].from ? blamed : first, diag, fault);
}

int shape_threads(const PoolShape *shape, int axis) {
    return shape->block_warps[axis] * shape->threads_per_warp[axis];
}

void shape_describe(Arena *arena, const PoolShape *shape, Variant *variant) {
    variant->shape = arena_copy(arena, shape, sizeof *shape);
    variant->block_size = shape_threads(shape, M) * shape_threads(shape, N);
    variant->tile_width = shape->thread_tile[M];
    variant->tier = shape->block_warps[N] > 1        ? TIER_BLOCK
                    : shape->threads_per_warp[N] > 1 ? TIER_WARP
                    : shape->thread_tile[M] > 1      ? TIER_TILED
                                                     : TIER_SERIAL;
}
