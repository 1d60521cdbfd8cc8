#include "plan/plan.h"

#include "lower/code_size.h"
#include "lower/lower.h"
#include "plan/cpu/cpu.h"
#include "plan/gpu/gpu.h"

static bool term_implies(const Node *a, const Node *b) {
    return a == b || (a->op == OP_LE && b->op == OP_LE && a->args[0] == b->args[0] &&
                      ir_is_const(a->args[1]) && ir_is_const(b->args[1]) &&
                      a->args[1]->value.i <= b->args[1]->value.i);
}

// As far as their terms show, one by one.
static bool implies(Graph *g, Node *a, Node *b) {
    Nodes given = ir_conjuncts(g, a), wanted = ir_conjuncts(g, b);
    EACH (goal, wanted) {
        bool follows = false;
        EACH (term, given) follows |= term_implies(*term, *goal);
        if (!follows) return false;
    }
    return true;
}

bool plan_add(Plan *plan, Variant variant) {
    if (ir_is(variant.when, false)) return true;
    EACH (earlier, plan->variants)
        if (!earlier->alignment && implies(plan->kernel->graph, variant.when, earlier->when))
            return true;
    PUSH(plan->kernel->graph->arena, plan->variants, variant);
    return !ir_is(variant.when, true) || variant.alignment;
}

static Dims axes_of(const Kernel *kernel) {
    Dims axes = {0};
    EACH (dim, kernel->over) PUSH(kernel->graph->arena, axes, *dim);
    EACH (window, kernel->windows)
        if (dims_find(axes, window->dim) < 0) PUSH(kernel->graph->arena, axes, window->dim);
    return axes;
}

static bool schedule_is_empty(const Schedule *schedule) {
    for (ScheduleKey key = 0; key < KEY_COUNT; key++)
        if (schedule->of[key].from) return false;
    return true;
}

const Plan *plan_kernel(const Kernel *kernel, const Arch *arch, Settings overrides, Diag *diag) {
    Schedule schedule;
    if (!schedule_resolve(kernel, arch, overrides, diag, &schedule)) return NULL;
    Plan *plan =
        NEW(kernel->graph->arena,
            (Plan){.arch = arch, .axes = axes_of(kernel), .phases = kernel_phases(kernel)});
    plan->kernel = lower_casts(lower_products(kernel));
    if (join_size(kernel) > HUGE_JOIN && schedule_is_empty(&schedule))
        plan->kernel = without_joins(plan->kernel);
    int errors = diag->errors;
    bool planned = arch->target == TARGET_C ? cpu_plan(plan, &schedule, diag)
                                            : gpu_plan(plan, &schedule, diag);
    if (!planned && diag->errors == errors)
        diag_error(diag, kernel->at, "no plan was found for '%s' on %s", kernel->name, arch->name);
    return planned ? plan : NULL;
}
