// Windows of any size, laid out by a pool's shape: M runs over the outputs and N over a window's
// elements, in memory order. Stencils with large or varying windows run this way too.
#ifndef FOLDC_PLAN_GPU_POOL_H
#define FOLDC_PLAN_GPU_POOL_H

#include "lower/passes.h"
#include "plan/gpu/gpu.h"
#include "plan/gpu/step.h"

// The lists of `all` hold those of `one` for each lane in turn; its total_join adds the state
// to the total.
typedef struct {
    Pass one, all;
    Step step;
} PoolPass;

struct GpuPool {
    Ranges *ranges;
    bool is_32_bit, window_is_32_bit; // see plan/gpu/index32.h
    PoolShape shape;
    int lanes; // of a thread's outputs, how many share a window's positions and are folded at once
    Digits outputs, elements;
    Node *size; // of a window
    int part;   // elements that a thread folds before it adds them to its total; 0 for all
    LIST(PoolPass) passes;
    Step finish;
};

// The kernel is lowered. Returns the calls that are still uncovered.
Node *gpu_pool_plan(Plan *plan, const Kernel *kernel, const Schedule *schedule, Diag *diag,
                    Node *uncovered);

#endif
