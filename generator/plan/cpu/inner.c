// Inner reductions, whose lanes are elements of one window: long windows one at a time, or short
// ones in batches.
#include "plan/cpu/folds.h"

#include "ir/linear.h"
#include "plan/cpu/memory.h"

bool cpu_is_bare(const PlanContext *context, const Passes *passes) {
    return passes->passes.count == 1 && ir_cost(context->kernel->graph, passes->passes.at[0].step,
                                                ~(DimSet)0) <= context->tuning->batch_light_step;
}

// In a light pass over short rows, joining the lanes is most of the work.
static bool is_bare_batch(const FoldPlanner *p) {
    return p->folds->layout.is_short && cpu_is_bare(p->context, p->passes);
}

static void choose_batch_lanes(FoldPlanner *p) {
    CpuFolds *folds = p->folds;
    const Passes *passes = p->passes;
    if (is_bare_batch(p) && folds_most(p, LAST(passes->folded).count) < folds->lanes)
        folds->lanes = MAX(2, folds->lanes / 2);
    folds->stores_at_once = passes->kept.count == 1 && folds->lanes <= folds_result_lanes(p);
    folds->member = ir_variable(p->graph, TYPE_I64, NULL, loops_dims(passes->kept));
}

void inner_choose_lanes(FoldPlanner *p) {
    CpuFolds *folds = p->folds;
    if (p->variant.tier == TIER_SERIAL || !p->passes->folded.count) return;
    Loop run = LAST(p->passes->folded);
    folds->lanes = cpu_narrow_passes(p->context, p->passes, run.dim);
    if (folds->layout.is_short) {
        choose_batch_lanes(p);
        return;
    }
    // Lanes that no run reaches would only have to be masked and joined.
    while (folds->lanes > p->tuning->fewest_inner_lanes &&
           2 * folds_most(p, run.count) <= folds->lanes)
        folds->lanes /= 2;
}

static long double vectors_in_run(const FoldPlanner *p) {
    return range_of(p->passes->ranges, LAST(p->passes->folded).count).high / p->folds->lanes;
}

// A heavier step hides its own latency with fewer accumulators. A pass with none is unrolled only
// to make a cache line, and a batch only to pairs of light steps, as its rows overlap anyway.
static int choose_unroll(const FoldPlanner *p, const Pass *pass) {
    const Tuning *t = p->tuning;
    if (pass->state.count && (!pass->join.count || pass->has_large_join)) return 1;
    int cost = folds_pass_cost(p, pass);
    int unroll = cost > t->heavy_step                            ? 1
                 : cost > t->light_step || pass->state.count > 2 ? 2
                                                                 : t->most_unroll;
    if (!pass->state.count)
        unroll = MIN(unroll, steps_in_line(t, pass->stores.at[0].place, p->folds->lanes));
    if (p->folds->layout.is_short) {
        // A bare row may be a vector or two, which a second accumulator only slows.
        bool may_be_tiny = is_bare_batch(p) && !ir_is_const(LAST(p->passes->folded).count);
        unroll = MIN(unroll, t->line_bytes / p->context->plan->arch->vector_bytes);
        unroll = MIN(unroll, cost > t->light_step || may_be_tiny ? 1 : 2);
    }
    return floor_power_of_two((int64_t)MIN(vectors_in_run(p) / 2, MIN(unroll, t->most_unroll)));
}

// The vectors that the unrolled steps leave over all go to the first accumulator.
static int runs_in_part(const FoldPlanner *p, int unroll) {
    if (p->folds->layout.is_short || p->passes->folded.count < 2 || p->variant.splits) return 0;
    int64_t steps = (int64_t)MIN(vectors_in_run(p), INT32_MAX) / unroll + unroll;
    return (int)(CPU_PART_STEPS / steps);
}

static bool has_tiny_rows(const FoldPlanner *p, const Pass *pass) {
    Node *length = loops_count(p->graph, p->passes->folded);
    if (!p->folds->layout.is_short || !pass->state.count || !ir_is_const(length)) return false;
    int64_t steps = round_up(length->value.i, p->folds->lanes); // of the whole batch
    return p->passes->folded.count == 1 && steps <= p->tuning->batch_unrolled_steps &&
           steps * folds_pass_cost(p, pass) <= p->tuning->batch_unrolled_cost;
}

// A 32-bit position that a step selects, as argmax does, and that rises by 1 from lane to lane.
// Counting it up is cheaper than broadcasting it at each step.
static Node *find_induction(const FoldPlanner *p, const Pass *pass) {
    EACH (value, pass->step) {
        Node *chosen = (*value)->op == OP_SELECT ? (*value)->args[1] : NULL;
        if (!chosen || chosen->op != OP_CAST || chosen->type != TYPE_I32 ||
            chosen->args[0]->type != TYPE_I64 || chosen->dims & STATE_DIMS)
            continue;
        Node *slope = linear_slope(p->graph, chosen->args[0], LAST(p->passes->folded).dim);
        if (slope && ir_is(slope, 1)) return chosen;
    }
    return NULL;
}

// A step that only replaces its state, as argmax's does, seldom replaces a total that has seen many
// elements. Returns its condition for the totals, less any term that all elements share; or null.
static Node *find_screen(const FoldPlanner *p, const Pass *pass) {
    if (p->folds->one_part || p->folds->layout.is_short || p->passes->folded.count > 1 ||
        pass->stores.count)
        return NULL;
    Node *replaces = pass->step.at[0]->op == OP_SELECT ? pass->step.at[0]->args[0] : NULL;
    for (int i = 0; i < pass->state.count; i++) {
        const Node *step = pass->step.at[i];
        if (step->op != OP_SELECT || step->args[0] != replaces ||
            step->args[2] != pass->state.at[i] || pass->widen.at[i] != pass->state.at[i])
            return NULL;
    }
    DimSet lane = dim_bit(LAST(p->passes->folded).dim);
    Node *screen = ir_substitute(p->graph, NODES(replaces), pass->state, pass->total).at[0];
    if (screen == replaces) return NULL; // it would not grow rarer
    for (int side = 0; screen->op == OP_AND && side < 2; side++)
        if (!(screen->args[side]->dims & lane)) return screen->args[!side];
    return screen;
}

// A bf16 is the upper half of an f32, so a word holds two that are widened in place. That changes
// which lane has which element, so the lanes must differ in nothing else.
static Nodes find_paired(const FoldPlanner *p, const Pass *pass) {
    Graph *g = p->graph;
    DimSet lane = dim_bit(LAST(p->passes->folded).dim);
    Nodes values = nodes_copy(g, pass->step), casts = {0}, stand_ins = {0};
    if (p->folds->lanes * type_size(TYPE_F32) != p->context->plan->arch->vector_bytes) return casts;
    EACH (store, pass->stores) {
        if (store->value->op != OP_CAST || store->value->type != TYPE_BF16 ||
            !folds_is_contiguous(p, store->place) || !ir_is(store->when, true))
            return casts;
        PUSH(g->arena, values, store->value->args[0]);
    }
    Nodes all = ir_reach(g, values);
    EACH (node, all) {
        if ((*node)->op != OP_CAST || (*node)->type != TYPE_F32 ||
            (*node)->args[0]->type != TYPE_BF16 || !folds_is_contiguous(p, (*node)->args[0]))
            continue;
        PUSH(g->arena, casts, *node);
        PUSH(g->arena, stand_ins, ir_variable(g, TYPE_F32, NULL, 0));
    }
    return nodes_dims(ir_substitute(g, values, casts, stand_ins)) & lane ? (Nodes){0} : casts;
}

static void plan_vector_pass(const FoldPlanner *p, const Pass *pass, PassPlan *plan) {
    Loop run = LAST(p->passes->folded);
    plan->unrolls_batch = has_tiny_rows(p, pass);
    plan->unroll = plan->unrolls_batch ? 1 : choose_unroll(p, pass);
    plan->runs_in_part = runs_in_part(p, plan->unroll);
    plan->tail_prefetches = p->folds->layout.is_short; // where the tail may be the whole row
    if (plan->unroll > 1) {
        plan->induction = find_induction(p, pass);
        plan->screen = find_screen(p, pass);
        plan->paired = find_paired(p, pass);
    }
    plan->aligns = !pass->state.count && vectors_in_run(p) > p->tuning->aligned_row_vectors &&
                   folds_is_contiguous(p, pass->stores.at[0].place);
    if (plan->aligns)
        plan->aliasing = cpu_aliasing_loads(p->cpu, pass->stores.at[0].place,
                                            stores_values(p->graph, pass->stores), run.dim, NULL);
    plan->unswitches = plan->aligns && plan->may_stream && plan->unroll > 1 &&
                       folds_pass_cost(p, pass) <= p->tuning->unswitched_step;
    int64_t stride = (int64_t)p->folds->lanes * plan->unroll;
    plan->vectors.has_tail =
        plan->aligns || !ir_is_const(run.count) || run.count->value.i % stride != 0;
    plan->has_odd_step = plan->vectors.has_tail && p->folds->layout.is_short && plan->unroll == 2;
}

void inner_plan_passes(FoldPlanner *p) {
    for (int i = 0; i < p->passes->passes.count; i++) {
        PassPlan *plan = &p->folds->plans[i];
        plan->unroll = 1;
        plan->vectors.has_whole = true;
        if (p->folds->lanes > 1) plan_vector_pass(p, &p->passes->passes.at[i], plan);
    }
}
