// What is left in a variant that is several times slower than it looks. Its reason says so, with
// the cause and what would avoid it.
#include "plan/cpu/folds.h"

#include "ir/linear.h"
#include "lower/nests.h"

#include <stdlib.h>

// What a variant's hot loops compute, and the dim that their lanes run along.
typedef struct {
    Nodes roots;
    const Dim *lane; // null if they have none
    DimSet steps;    // what varies on none of these is worked out once
} HotLoops;

static HotLoops hot_loops(Graph *g, const Variant *variant) {
    const CpuVariant *cpu = variant->cpu;
    HotLoops hot = {.steps = ~(DimSet)0};
    if (variant->simd_width == 1 || (cpu->ranks && cpu->ranks->tiles)) return hot;
    if (cpu->ranks)
        return (HotLoops){cpu->ranks->band->words, LAST(cpu->ranks->rows->folded).dim, hot.steps};
    if (cpu->scans) {
        const ScanStep *step = &cpu->scans->step;
        return (HotLoops){nodes_concat(g, scan_step_roots(g, step), stores_roots(g, step->stores)),
                          cpu->scans->lane, dims_set(variant->lowered->over) | STATE_DIMS};
    }
    if (cpu->folds) {
        EACH (pass, cpu->folds->passes.passes) nodes_append(g, &hot.roots, pass_roots(g, pass));
        hot.lane = folds_lane_loop(cpu->folds).dim;
        hot.steps = loops_dims(cpu->folds->passes.folded) | STATE_DIMS;
        return hot;
    }
    EACH (stage, cpu->sweep->stages) nodes_append(g, &hot.roots, stores_roots(g, stage->inner));
    hot.lane = LAST(cpu->sweep->stages).column;
    return hot;
}

static const char *lane_name(const Variant *variant, const Dim *lane) {
    EACH (window, variant->lowered->windows)
        if (window->tap == lane) return window->dim->name;
    return lane->kind == DIM_HIDDEN ? "the rows" : lane->name;
}

static const char *slow_access(Graph *g, const Variant *variant, const Dim *lane,
                               const Node *node) {
    if ((node->op != OP_LOAD && node->op != OP_GATHER) || node->tensor->kind == TENSOR_BUFFER)
        return NULL;
    const char *name = node->tensor->name, *along = lane_name(variant, lane);
    const Node *stride = node->op == OP_LOAD ? linear_stride(g, node, lane) : NULL;
    if (!stride)
        return text_format(
            g->arena,
            "%s is gathered, as it is not read in even steps along %s. An index that is only "
            "shifted, wrapped, reversed or divided by a constant would avoid that",
            name, along);
    bool is_written = node->tensor->kind == TENSOR_OUT;
    bool is_shuffled =
        ir_is_const(stride) &&
        llabs(stride->value.i) <=
            (is_written && variant->cpu->sweep && variant->cpu->sweep->running ? 1 : MAX_MEMBERS);
    if (is_shuffled) return NULL;
    return text_format(
        g->arena, "%s is %s, as its elements along %s lie apart. %s would avoid that", name,
        is_written ? "scattered" : "gathered", along,
        node->tensor->strided ? "A last stride of 1" : "A layout with that dim last");
}

static const char *slow_operation(Arena *arena, const Node *node) {
    bool divides = (node->op == OP_DIV || node->op == OP_MOD) && type_is_integer(node->type);
    if (divides && !ir_is_const(node->args[1]))
        return "integers are divided one lane at a time. A constant divisor, as -D gives, would "
               "avoid that";
    if (node->op == OP_FMOD)
        return "fmod goes one lane at a time. Where x - y * trunc(x / y) is close enough, it would "
               "avoid that";
    if (node->type != TYPE_F64 || (node->op != OP_SIN && node->op != OP_COS && node->op != OP_POW))
        return NULL;
    return text_format(arena, "%s goes one lane at a time in f64. A cast to f32 would avoid that",
                       op_info(node->op)->name);
}

// Whether earlier variants take all of this one's calls that have long windows.
static bool has_only_short_windows(const Plan *plan, const Variant *variant) {
    Graph *g = plan->kernel->graph;
    Node *uncovered = ir_bool(g, true), *calls = variant->when;
    for (const Variant *earlier = plan->variants.at; earlier < variant; earlier++)
        uncovered = ir_and(g, uncovered, ir_not(g, earlier->when));
    EACH (window, variant->lowered->windows)
        if (!ir_is_const(window->count))
            calls = ir_and(g, calls,
                           ix_at_least(g, window->count, variant->cpu->tuning->running_window));
    return plan_covers(plan, uncovered, calls);
}

static bool has_line_buffers(const Variant *variant) {
    return variant->cpu->sweep && variant->cpu->sweep->stages.count > 1;
}

// If one variant can fold fixed windows a dim at a time, the others take only shapes that suit
// them.
static bool is_ever_separated(const Plan *plan) {
    EACH (variant, plan->variants)
        if (has_line_buffers(variant)) return true;
    return false;
}

// Overlapping windows that may be long, each of which is folded anew.
static const char *slow_window(const Plan *plan, const Schedule *schedule, const Variant *variant) {
    const CpuVariant *cpu = variant->cpu;
    const Kernel *kernel = variant->lowered;
    long double readers = 1;
    bool is_fixed = true;
    if (!holds_windowed_fold(kernel->graph, kernel_roots(plan->kernel))) return NULL;
    EACH (window, kernel->windows) {
        if (!window->stride) return NULL;
        readers *= MAX(1, range_of(cpu->ranges, window->count).high /
                              range_of(cpu->ranges, window->stride).low);
        is_fixed &= ir_is_const(window->count);
    }
    if (cpu->ranks)
        return cpu->ranks->tiles || !ir_is(ranking_slides(kernel), false) ||
                       readers < cpu->tuning->costly_window
                   ? NULL
                   : "each window is ranked anew. A stride of 1, and elements that "
                     "need neither center() nor a tap's dim, would avoid that";
    bool is_cheap = cpu->folds ? cpu->folds->layout.is_short
                               : cpu->sweep->running || (is_fixed && has_line_buffers(variant));
    if (is_cheap || readers < cpu->tuning->costly_window || has_only_short_windows(plan, variant))
        return NULL;
    const char *cause = running_obstacle(plan->kernel);
    if (!cause && is_fixed && is_ever_separated(plan)) return NULL;
    if (!cause && !schedule_is_empty(schedule))
        cause = "the schedule rules out a running window. Leaving the tier and its sizes open "
                "would avoid that";
    if (!cause)
        return "a window that is too long to run costs all of its elements. A kernel for each dim, "
               "with that dim last and contiguous, would allow the longest";
    return text_format(kernel->graph->arena, "a long window costs all of its elements, as %s",
                       cause);
}

static const char *slow_form(const Plan *plan, const Schedule *schedule, const Variant *variant) {
    Graph *g = plan->kernel->graph;
    const char *found = slow_window(plan, schedule, variant);
    if (!found && variant->simd_width == 1 && !variant->cpu->ranks && !variant->cpu->scans &&
        plan->arch->vector_bytes && schedule_is_empty(schedule))
        found = plan->variants.count > 1 ? "it takes one element at a time. A call that meets an "
                                           "earlier condition would avoid that"
                                         : "it takes one element at a time. A fold with a small "
                                           "_join, or a dim that is not folded, would avoid that";
    HotLoops hot = hot_loops(g, variant);
    if (!hot.lane) return found;
    Nodes all = ir_reach(g, hot.roots);
    EACH (node, all) {
        if (found || !((*node)->dims & dim_bit(hot.lane)) || !((*node)->dims & hot.steps)) continue;
        found = slow_access(g, variant, hot.lane, *node);
        if (!found) found = slow_operation(g->arena, *node);
    }
    return found;
}

void cpu_advise(Plan *plan, const Schedule *schedule) {
    EACH (variant, plan->variants) {
        const char *slow = slow_form(plan, schedule, variant);
        if (slow)
            variant->reason =
                text_format(plan->kernel->graph->arena, "%s. Slow: %s", variant->reason, slow);
    }
}
