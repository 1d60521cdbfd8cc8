#include "plan/plan.h"

#include "lower/code_size.h"
#include "lower/lower.h"
#include "lower/nests.h"
#include "plan/cpu/cpu.h"
#include "plan/gpu/gpu.h"

// Whether a term follows from those `given`, or from the ranges that they imply.
static bool follows(Ranges *ranges, Nodes given, Node *term) {
    if (nodes_find(given, term) >= 0) return true;
    return term->op == OP_LE &&
           range_of(ranges, term->args[0]).high <= range_of(ranges, term->args[1]).low;
}

// The terms of a condition that do not follow from `calls`.
static Nodes open_terms(const Kernel *kernel, Node *calls, Node *condition) {
    Graph *g = kernel->graph;
    Ranges *ranges = ranges_new(kernel, calls);
    Nodes given = ir_conjuncts(g, calls), terms = ir_conjuncts(g, condition), open = {0};
    EACH (term, terms)
        if (!ir_is(*term, true) && !follows(ranges, given, *term)) PUSH(g->arena, open, *term);
    return open;
}

// The opposite of a limit is a limit too, which ranges can use.
static Node *opposite(Graph *g, Node *term) {
    if (term->op != OP_LE || term->args[0]->type != TYPE_I64) return ir_not(g, term);
    Node *low = term->args[0], *high = term->args[1];
    if (ir_is_const(high) && high->value.i < MAX_SIZE)
        return ix_at_least(g, low, high->value.i + 1);
    if (ir_is_const(low) && low->value.i > -MAX_SIZE) return ix_at_most(g, high, low->value.i - 1);
    return ir_not(g, term);
}

Node *calls_except(const Kernel *kernel, Node *calls, Node *taken) {
    Nodes open = open_terms(kernel, calls, taken);
    Graph *g = kernel->graph;
    return open.count == 1 ? ir_and(g, calls, opposite(g, open.at[0])) : calls;
}

// Whether no call that reaches the nest meets a condition.
static bool is_out_of_reach(const Plan *plan, Node *condition) {
    Graph *g = plan->kernel->graph;
    Nodes terms = ir_conjuncts(g, condition);
    EACH (term, terms)
        if (!open_terms(plan->kernel, plan->calls, opposite(g, *term)).count) return true;
    return false;
}

// What is uncovered is the negation of each variant's condition, so one must follow from `calls`.
bool plan_covers(const Plan *plan, Node *uncovered, Node *calls) {
    Graph *g = plan->kernel->graph;
    if (ir_is(uncovered, false) || ir_is(calls, false)) return true;
    // The last variant's condition must be plainly true, whatever could be proved of the others.
    if (ir_is(calls, true)) return false;
    if (plan->calls && is_out_of_reach(plan, calls)) return true;
    if (ir_is(uncovered, true)) return false;
    if (plan->calls) calls = ir_and(g, plan->calls, calls);
    Ranges *ranges = ranges_new(plan->kernel, calls);
    Nodes given = ir_conjuncts(g, calls), negations = ir_conjuncts(g, uncovered);
    EACH (negation, negations) {
        Nodes terms = ir_conjuncts(g, ir_not(g, *negation));
        bool all_follow = true;
        EACH (term, terms) all_follow &= follows(ranges, given, *term);
        if (all_follow) return true;
    }
    return false;
}

static bool is_upper_limit(const Node *term) {
    return term->op == OP_LE && term->args[1]->type == TYPE_I64 && ir_is_const(term->args[1]);
}

// The same condition, with only the tightest upper limit on each value, in the place of its first.
static Node *without_repeats(Graph *g, Node *when) {
    Nodes terms = ir_conjuncts(g, when), kept = {0};
    EACH (term, terms) {
        Node **same = NULL;
        EACH (other, kept)
            if (is_upper_limit(*term) && is_upper_limit(*other) &&
                (*term)->args[0] == (*other)->args[0])
                same = other;
        if (!same) PUSH(g->arena, kept, *term);
        if (same && (*term)->args[1]->value.i < (*same)->args[1]->value.i) *same = *term;
    }
    Node *all = ir_bool(g, true);
    EACH (term, kept) all = ir_and(g, all, *term);
    return all;
}

Node *plan_add(Plan *plan, Node *uncovered, Variant variant) {
    Graph *g = plan->kernel->graph;
    if (plan_covers(plan, uncovered, variant.when)) return uncovered;
    bool takes_all = plan->calls && !open_terms(plan->kernel, plan->calls, variant.when).count;
    variant.when = takes_all ? ir_bool(g, true) : without_repeats(g, variant.when);
    PUSH(g->arena, plan->variants, variant);
    // Any call may have unaligned pointers.
    return variant.alignment ? uncovered : ir_and(g, uncovered, ir_not(g, variant.when));
}

Node *plan_refused(const Plan *plan) {
    return ir_bool(plan->kernel->graph, false);
}

const Kernel *plan_inlined(const Kernel *kernel, FoldMethod method, Diag *diag) {
    const Kernel *inlined = lower_kernel(kernel, method, &(Storage){.most_inlined = MAX_INLINED});
    if (!inlined)
        diag_error(diag, kernel->at,
                   "the tapped lets of '%s' cannot be kept in buffers here, and written out they "
                   "are too many operations; the limit is %d",
                   kernel->name, MAX_INLINED);
    return inlined;
}

static Dims axes_of(const Kernel *kernel) {
    Dims axes = {0};
    EACH (dim, kernel->over) PUSH(kernel->graph->arena, axes, *dim);
    EACH (window, kernel->windows)
        if (dims_find(axes, window->dim) < 0) PUSH(kernel->graph->arena, axes, window->dim);
    return axes;
}

// Scans and ranks choose their own tiers.
static bool can_follow(const Kernel *kernel, const Arch *arch, const Schedule *schedule,
                       Diag *diag) {
    bool scans = nest_scans(kernel);
    for (ScheduleKey key = 0; key < KEY_COUNT && (scans || nest_ranks(kernel)); key++) {
        bool applies =
            arch->target == TARGET_C ? key == KEY_SIMD_WIDTH : scans && key == KEY_BLOCK_SIZE;
        if (schedule->of[key].from && !applies)
            return schedule_refuse(schedule, key, diag,
                                   scans ? "a scan chooses that itself"
                                         : "an order statistic chooses that itself");
    }
    return true;
}

Plan *plan_nest(const Kernel *kernel, const Arch *arch, const Schedule *schedule, Diag *diag,
                NestPlace place, Node **uncovered) {
    Plan *plan = NEW(kernel->graph->arena, (Plan){.arch = arch,
                                                  .axes = axes_of(kernel),
                                                  .phases = kernel_phases(kernel),
                                                  .calls = place.calls,
                                                  .launches_before = place.launches_before});
    bool in_order = join_size(kernel) > HUGE_JOIN && schedule_is_empty(schedule);
    plan->kernel = in_order ? without_joins(kernel) : kernel;
    int errors = diag->errors;
    if (!can_follow(kernel, arch, schedule, diag)) return NULL;
    *uncovered = (arch->target == TARGET_C ? cpu_plan : gpu_plan)(plan, schedule, diag);
    if (!ir_is(*uncovered, false) && !nest_fusions(kernel))
        diag_error(diag, kernel->at, "no plan was found for '%s' on %s", kernel->name, arch->name);
    return diag->errors == errors ? plan : NULL;
}
