// A GPU pool's shape, by the rules of Composable Kernel's PoolShape.
#ifndef FOLDC_PLAN_GPU_SHAPE_H
#define FOLDC_PLAN_GPU_SHAPE_H

#include "plan/plan.h"

enum { SHAPE_M, SHAPE_N };

// The shape in which `lanes` lanes of each of `warps` warps share a window, and a thread takes
// `outputs` outputs at a time.
PoolShape shape_of(int warp_size, int block_size, int lanes, int warps, int outputs);

// Whether the schedule sets any part of a shape; `key` is then the first.
bool shape_is_set(const Schedule *schedule, ScheduleKey *key);
// Puts what the schedule sets in place of the planner's own choice, which `shape` holds. Returns
// false once it has reported that the shape is refused.
bool shape_apply(Arena *arena, const Schedule *schedule, int warp_size, Diag *diag,
                 PoolShape *shape);

// How many threads lie along M or N.
int shape_threads(const PoolShape *shape, int axis);
// Sets the tier, tile width and block size that the shape implies.
void shape_describe(Arena *arena, const PoolShape *shape, Variant *variant);

#endif
