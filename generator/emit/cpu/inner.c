// Fills cpu/inner.c.in: reductions whose lanes are elements of one window.
#include "emit/cpu/cpu.h"

#define FILES "cpu/inner.c.in cpu/cpu.c.in"

// One pass, as it is being written.
typedef struct {
    const CpuVariant *cpu;
    const Pass *pass;
    const PassPlan *plan;
    Holes *holes;
    const Dim *lane;
    int lanes;
    Strings states; // their names
} PassText;

// A scope in which the states are those of the accumulator numbered `which`.
static Scope *with_states(const PassText *p, const Scope *outer, const char *count,
                          const char *which) {
    Scope *scope = cpu_lanes(outer, p->lane, p->lanes, count, 0);
    for (int i = 0; i < p->states.count; i++) {
        Node *state = p->pass->state.at[i];
        const char *name = p->plan->unroll == 1
                               ? p->states.at[i]
                               : text_format(scope->lines.arena, "%s[%s]", p->states.at[i], which);
        (scope->lanes.dim ? scope_bind_vector : scope_bind)(scope, state, name);
        if (scope->lanes.dim) scope->lanes.varying |= state->dims & STATE_DIMS;
    }
    return scope;
}

static void declare_states(PassText *p, Scope *scope) {
    Helpers *helpers = scope->printer->helpers;
    Scope *lanes = cpu_lanes(scope, p->lane, p->lanes, NULL, 0);
    for (int i = 0; i < p->pass->state.count; i++) {
        Node *init = p->pass->init.at[i];
        Holes *item = holes_item(p->holes, "states");
        PUSH(scope->lines.arena, p->states,
             print_name(scope->printer, p->pass->state.at[i]->label));
        helpers_serve(helpers, item, init->type, p->lanes);
        holes_set(item, "state", LAST(p->states));
        holes_set(item, "init", (lanes->lanes.dim ? print_vector : print_bare)(lanes, init));
        holes_set(item, "type",
                  lanes->lanes.dim ? helper_vector(helpers, "type", init->type, p->lanes)
                                   : print_type(init->type));
    }
    holes_set(p->holes, "init_lines", scope_take(lanes));
}

// It is unsigned, as its lanes run on past the window's end.
static void declare_induction(const PassText *p, const Scope *run, Scope *step) {
    Printer *printer = run->printer;
    Node *position = p->plan->induction;
    Scope *start = cpu_lanes(run, p->lane, p->lanes, NULL, 0);
    const char *name = "";
    if (position) {
        name = print_name(printer, "position");
        const char *type = helper_vector(printer->helpers, "type", TYPE_I32, p->lanes);
        const char *wrapping = helper_vector(printer->helpers, "type", TYPE_U32, p->lanes);
        scope_line(start, "%s %s = (%s)%s;", wrapping, name, wrapping,
                   print_vector(start, position));
        scope_bind_vector(step, position, text_format(run->lines.arena, "(%s)%s", type, name));
    }
    holes_set(p->holes, "induction", name);
    holes_set(p->holes, "induction_lines", scope_take(start));
}

static const char *step_text(const PassText *p, Scope *scope) {
    print_effects(scope, p->pass->state, p->pass->step, p->pass->stores);
    return scope_take(scope);
}

// In the last vector of a run, it is the state that is masked, and not the input.
static void fill_steps(const PassText *p, Scope *run) {
    Graph *g = run->printer->graph;
    const Pass *pass = p->pass;
    const char *streams = !p->plan->may_stream ? NULL : p->plan->aligns ? "streams" : "is_large";
    Scope *whole = with_states(p, run, NULL, "u");
    whole->lanes.streams = p->plan->unswitches ? "bypass" : streams;
    cpu_prefetch(whole, p->cpu, p->plan->prefetches, p->plan->unroll > 1 ? "u" : NULL);
    declare_induction(p, run, whole);
    if (p->plan->paired.count) {
        Scope *halves[] = {with_states(p, whole, NULL, "u"), with_states(p, whole, NULL, "u + 1")};
        holes_set(p->holes, "pair", cpu_paired_steps(whole, halves, pass, p->plan->paired));
    } else {
        holes_set(p->holes, "step", step_text(p, whole));
    }
    if (p->plan->has_odd_step) {
        Scope *odd = with_states(p, run, NULL, "0");
        odd->lanes.streams = streams;
        cpu_prefetch(odd, p->cpu, p->plan->prefetches, NULL);
        holes_set(p->holes, "odd_step", step_text(p, odd));
    }

    holes_flag(p->holes, "has_tail", p->plan->vectors.has_tail);
    if (!p->plan->vectors.has_tail) return;
    Scope *tail = with_states(p, run, "n", "0");
    if (p->plan->unroll > 1 && !p->plan->has_odd_step) // then the tail has whole vectors too
        tail->lanes.streams = streams;
    if (p->plan->tail_prefetches) cpu_prefetch(tail, p->cpu, p->plan->prefetches, NULL);
    Nodes steps = {0};
    for (int i = 0; i < pass->state.count; i++)
        PUSH(g->arena, steps,
             ir_select(g, cpu_lanes_in_use(tail), pass->step.at[i], pass->state.at[i]));
    print_effects(tail, pass->state, steps, pass->stores);
    holes_set(p->holes, "tail", scope_take(tail));
}

// Fills the sections `states` and `runs`, which both layouts use.
static PassText fill_pass(Holes *holes, Scope *task, const CpuVariant *cpu, int number) {
    Graph *g = task->printer->graph;
    const CpuFolds *folds = cpu->folds;
    const Pass *pass = &folds->passes.passes.at[number];
    const PassPlan *plan = &folds->plans[number];
    PassText p = {cpu, pass, plan, holes, LAST(folds->passes.folded).dim, .lanes = folds->lanes};
    int64_t stride = (int64_t)folds->lanes * plan->unroll;
    holes_declare(holes, "states published saved runs_in_part screen pair");
    holes_set(holes, "title", cpu_pass_title(task->printer, pass));
    holes_flag(holes, "chunked", pass->state.count && !folds->one_part);
    holes_flag(holes, "unrolled", plan->unroll > 1);
    holes_flag(holes, "has_odd_step", plan->has_odd_step);
    holes_flag(holes, "large_join", pass->has_large_join);
    holes_flag(holes, "aligns", plan->aligns);
    holes_flag(holes, "unswitches", plan->unswitches);
    holes_number(holes, "U", plan->unroll);
    holes_number(holes, "stride", stride);
    if (plan->runs_in_part) holes_number(holes, "runs_in_part", plan->runs_in_part);
    holes_number(holes, "part_size", CPU_PART_STEPS * stride);
    holes_number(holes, "screened_size",
                 MIN(CPU_PART_STEPS, cpu->tuning->screened_part_steps) * stride);

    Nodes roots = pass_roots(g, pass);
    Nodes invariant = nodes_concat(g, nodes_concat(g, roots, pass->init), pass->total_init);
    EACH (prefetch, plan->prefetches) PUSH(g->arena, invariant, prefetch->ahead);
    EACH (loop, folds->passes.folded) PUSH(g->arena, invariant, loop->count);
    print_hoist(task, invariant, loops_dims(folds->passes.folded) | STATE_DIMS);
    Scope *run = cpu_window_runs(holes, task, &folds->passes);
    holes_set(holes, "hoisted", scope_take(task));
    print_hoist(run, roots, dim_bit(p.lane) | STATE_DIMS);
    if (plan->aligns) cpu_alignment_holes(holes, run, pass->stores.at[0].place, p.lane);
    if (plan->aligns && plan->may_stream)
        holes_set(holes, "no_aliasing", cpu_no_aliasing(run, plan->aliasing, p.lane, 0));
    holes_set(holes, "run_lines", scope_take(run));
    declare_states(&p, task);
    fill_steps(&p, run);
    return p;
}

static void fill_accumulator_joins(const PassText *p, const Scope *outer) {
    if (p->plan->unroll == 1) return;
    Scope *scope = with_states(p, outer, NULL, "u");
    for (int i = 0; i < p->states.count; i++)
        scope_bind_vector(scope, p->pass->other.at[i],
                          text_format(outer->lines.arena, "%s[u + gap]", p->states.at[i]));
    print_effects(scope, p->pass->state, p->pass->join, (Stores){0});
    holes_set(p->holes, "join_pair_of_accumulators", scope_take(scope));
}

static void fill_lane_joins(const PassText *p, const Scope *outer) {
    Printer *printer = outer->printer;
    const Pass *pass = p->pass;
    if (p->lanes == 1) return;
    Scope *lanes = with_states(p, outer, NULL, "0");
    for (int i = 0; i < p->states.count; i++) {
        Type type = pass->state.at[i]->type;
        const char *swap = helper_vector(printer->helpers, "swap", type, p->lanes);
        const char *other = print_name(printer, "other");
        const char *vector = helper_vector(printer->helpers, "type", type, p->lanes);
        scope_line(lanes, "const %s %s = %s(%s, gap);", vector, other, swap,
                   print_vector(lanes, pass->state.at[i]));
        scope_bind_vector(lanes, pass->other.at[i], other);
    }
    print_effects(lanes, pass->state, pass->join, (Stores){0});
    holes_set(p->holes, "join_lanes", scope_take(lanes));
}

static void fill_totals(const PassText *p, Function f) {
    Graph *g = f.task->printer->graph;
    const CpuFolds *folds = p->cpu->folds;
    const Pass *pass = p->pass;
    Scope *task = f.task;
    for (int i = 0; i < p->states.count; i++)
        scope_bind(task, pass->state.at[i],
                   text_format(g->arena, "%s%s%s", p->states.at[i],
                               p->plan->unroll > 1 ? "[0]" : "", p->lanes > 1 ? "[0]" : ""));
    print_declare(task, pass->total, folds->one_part ? pass->widen : pass->total_init);
    holes_set(p->holes, "totals", scope_take(task));
    if (folds->one_part) return;
    cpu_fill_assignment(p->holes, "absorb", task, pass->total, pass_absorb(g, pass));
    if (!f.variant->splits) return;
    Scope *gather = scope_new(task->printer, task);
    for (int i = 0; i < pass->total.count; i++) {
        const char *name = print_bare(task, pass->total.at[i]);
        holes_set(holes_item(p->holes, "published"), "total", name);
        holes_setf(holes_item(f.holes, "shared"), "member", "%s %s[%d]",
                   print_type(pass->total.at[i]->type), name, folds->most_parts);
        scope_bind(gather, pass->other_total.at[i],
                   text_format(g->arena, "shared->%s[part]", name));
    }
    print_effects(gather, pass->total, pass->total_join, (Stores){0});
    holes_set(p->holes, "gather", scope_take(gather));
}

static void fill_screen(const PassText *p, const Scope *task) {
    Graph *g = task->printer->graph;
    Scope *round = cpu_lanes(task, p->lane, p->lanes, NULL, 0);
    Node *found = ir_variable(g, TYPE_BOOL, "matters", dim_bit(p->lane));
    print_declare(round, NODES(found), NODES(ir_bool(g, false)));
    holes_set(p->holes, "begin_screen", scope_take(round));
    Scope *step = scope_new(task->printer, round);
    cpu_prefetch(step, p->cpu, p->plan->prefetches, "u");
    print_effects(step, NODES(found), NODES(ir_or(g, found, p->plan->screen)), (Stores){0});
    holes_set(p->holes, "screen", scope_take(step));
    holes_setf(p->holes, "any_matters", "%s(%s)",
               helper_vector(task->printer->helpers, "any", TYPE_BOOL, p->lanes),
               print_vector(round, found));
}

static const char *emit_rows(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    holes_flag(f.holes, "lanes", folds->lanes > 1);
    holes_number(f.holes, "part_steps", CPU_PART_STEPS);
    for (int i = 0; i < folds->passes.passes.count; i++) {
        PassText p = fill_pass(holes_item(f.holes, "passes"), f.task, f.variant->cpu, i);
        if (!p.states.count) continue;
        fill_accumulator_joins(&p, f.task);
        fill_lane_joins(&p, f.task);
        fill_totals(&p, f);
        if (p.plan->screen) fill_screen(&p, f.task);
    }
    holes_set(f.holes, "stores", print_stores(f.task, folds->passes.stores));
    return template_render(FILES, "rows", f.holes);
}

// Each row's states are saved in an array; joining their lanes then leaves one row in each lane.
static void fill_batch_joins(const PassText *p, Scope *rows) {
    Printer *printer = rows->printer;
    Arena *arena = printer->graph->arena;
    Scope *pair = cpu_lanes(rows, p->lane, p->lanes, NULL, STATE_DIMS);
    Nodes joined = {0};
    for (int i = 0; i < p->states.count; i++) {
        Node *state = p->pass->state.at[i];
        Holes *item = holes_item(p->holes, "saved");
        const char *array = print_name(printer, state->label);
        helpers_serve(printer->helpers, item, state->type, p->lanes);
        holes_setf(item, "state", "%s%s", p->states.at[i], p->plan->unroll > 1 ? "[0]" : "");
        holes_set(item, "array", array);
        scope_bind_vector(pair, state, text_format(arena, "%s_even", array));
        scope_bind_vector(pair, p->pass->other.at[i], text_format(arena, "%s_odd", array));
        PUSH(arena, joined, ir_variable(printer->graph, state->type, NULL, state->dims));
        scope_bind_vector(pair, LAST(joined), text_format(arena, "%s[r]", array));
        scope_bind_vector(rows, state, text_format(arena, "%s[%d]", array, p->lanes - 2));
        scope_bind(rows, state, text_format(arena, "%s[%d][r]", array, p->lanes - 2));
    }
    print_effects(pair, joined, p->pass->join, (Stores){0});
    holes_set(p->holes, "join_pair", scope_take(pair));
}

// Declares the totals of so many passes.
static Scope *with_totals(Scope *scope, const Passes *passes, int count) {
    for (int i = 0; i < count; i++)
        print_declare(scope, passes->passes.at[i].total, passes->passes.at[i].widen);
    return scope;
}

static const char *emit_batches(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    const Passes *passes = &folds->passes;
    scope_bind(f.task, folds->member, "r");
    for (int i = 0; i < passes->passes.count; i++) {
        Holes *holes = holes_item(f.holes, "passes");
        holes_flag(holes, "unrolls_batch", folds->plans[i].unrolls_batch);
        Scope *row = with_totals(scope_new(f.task->printer, f.task), passes, i);
        PassText p = fill_pass(holes, row, f.variant->cpu, i);
        if (!p.states.count) continue;
        fill_accumulator_joins(&p, row);
        fill_batch_joins(&p, f.task);
    }
    Scope *results = cpu_lanes(f.task, passes->kept.count ? LAST(passes->kept).dim : NULL,
                               folds->stores_at_once ? folds->lanes : 1, "rows", STATE_DIMS);
    holes_flag(f.holes, "at_once", folds->stores_at_once);
    if (passes->stores.count) with_totals(results, passes, passes->passes.count);
    holes_set(f.holes, "stores", print_stores(results, passes->stores));
    return template_render(FILES, "batches", f.holes);
}

const char *cpu_emit_inner(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    holes_declare(f.holes, "passes");
    holes_number(f.holes, "N", folds->lanes);
    return folds->layout.is_short ? emit_batches(f) : emit_rows(f);
}
