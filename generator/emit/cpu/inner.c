// Fills the holes of cpu/inner.c.in: passes whose lanes are elements of one window.
#include "emit/cpu/cpu.h"

#include "ir/linear.h"

typedef struct {
    const CpuFolds *folds;
    const Pass *pass;
    const PassPlan *tuning;
    Holes *holes;
    Strings states; // their names
    const Dim *lane;
} Block;

static Scope *with_states(const Block *b, const Scope *outer, const char *count,
                          const char *which) {
    Scope *scope = cpu_lanes(outer, b->lane, b->folds->lanes, count, 0);
    for (int i = 0; i < b->states.count; i++) {
        Node *state = b->pass->state.at[i];
        const char *name = b->tuning->unroll == 1
                               ? b->states.at[i]
                               : text_format(scope->lines.arena, "%s[%s]", b->states.at[i], which);
        (scope->lanes.dim ? scope_bind_vector : scope_bind)(scope, state, name);
        if (scope->lanes.dim) scope->lanes.varying |= state->dims & STATE_DIMS;
    }
    return scope;
}

static void declare_states(Block *b, Scope *scope) {
    Scope *lanes = cpu_lanes(scope, b->lane, b->folds->lanes, NULL, 0);
    for (int i = 0; i < b->pass->state.count; i++) {
        Node *init = b->pass->init.at[i];
        Holes *item = holes_item(b->holes, "states");
        PUSH(scope->lines.arena, b->states,
             print_name(scope->printer, b->pass->state.at[i]->label));
        helpers_serve(scope->printer->helpers, item, init->type, b->folds->lanes);
        holes_set(item, "state", LAST(b->states));
        holes_set(item, "init",
                  lanes->lanes.dim ? print_vector(lanes, init) : print_bare(lanes, init));
        holes_set(item, "type",
                  lanes->lanes.dim
                      ? helper_vector(scope->printer->helpers, "type", init->type, b->folds->lanes)
                      : print_type(init->type));
    }
    holes_set(b->holes, "init_lines", scope_take(lanes));
}

// The position that the step may select, as argmax does, if it goes up by 1 from lane to lane.
static Node *selected_position(Graph *g, const Block *b) {
    EACH (value, b->pass->step) {
        Node *chosen = (*value)->op == OP_SELECT ? (*value)->args[1] : NULL;
        if (!chosen || chosen->op != OP_CAST || chosen->type != TYPE_I32 ||
            chosen->args[0]->type != TYPE_I64 || chosen->dims & STATE_DIMS)
            continue;
        Node *slope = linear_slope(g, chosen->args[0], b->lane);
        if (slope && ir_is(slope, 1)) return chosen;
    }
    return NULL;
}

// It is counted up in a vector, which is cheaper than to spread it over the lanes at each step.
static void count_position(const Block *b, const Scope *run, Scope *step) {
    Printer *printer = run->printer;
    Node *position = selected_position(printer->graph, b);
    if (!position) return;
    Scope *start = cpu_lanes(run, b->lane, b->folds->lanes, NULL, 0);
    const char *name = print_name(printer, "position");
    const char *type = helper_vector(printer->helpers, "type", TYPE_I32, b->folds->lanes);
    const char *wrapping = helper_vector(printer->helpers, "type", TYPE_U32, b->folds->lanes);
    scope_line(start, "%s %s = (%s)%s;", wrapping, name, wrapping, print_vector(start, position));
    scope_bind_vector(step, position, text_format(run->lines.arena, "(%s)%s", type, name));
    holes_set(b->holes, "position", name);
    holes_set(b->holes, "first_position", scope_take(start));
}

// In the last vector of a run, it is the state that is masked, and not the input.
static void fill_steps(const Block *b, Scope *run, const CpuVariant *cpu) {
    Graph *g = run->printer->graph;
    const Pass *pass = b->pass;
    Scope *whole = with_states(b, run, NULL, "u");
    if (!pass->state.count && !ir_is(cpu->streams, false))
        whole->lanes.streams = b->tuning->aligns ? "streams" : "is_large";
    cpu_prefetch(whole, cpu, b->tuning->prefetches);
    if (b->tuning->unroll > 1) count_position(b, run, whole);
    print_effects(whole, pass->state, pass->step, pass->stores);
    holes_set(b->holes, "step", scope_take(whole));

    Node *length = LAST(b->folds->passes.folded).count;
    int64_t stride = (int64_t)b->folds->lanes * b->tuning->unroll;
    bool is_even = ir_is_const(length) && length->value.i % stride == 0;
    holes_flag(b->holes, "has_tail", stride > 1 && (!is_even || b->tuning->aligns));
    if (stride == 1 || (is_even && !b->tuning->aligns)) return;
    Scope *tail = with_states(b, run, "n", "0");
    if (b->folds->layout == LAYOUT_BATCH) cpu_prefetch(tail, cpu, b->tuning->prefetches);
    Nodes steps = {0};
    for (int i = 0; i < pass->state.count; i++)
        PUSH(g->arena, steps,
             ir_select(g, cpu_lanes_in_use(tail), pass->step.at[i], pass->state.at[i]));
    print_effects(tail, pass->state, steps, pass->stores);
    holes_set(b->holes, "tail", scope_take(tail));
}

static void fill_joins(const Block *b, const Scope *outer) {
    Arena *arena = outer->lines.arena;
    const Pass *pass = b->pass;
    if (b->folds->lanes == 1) return;
    Scope *units = with_states(b, outer, NULL, "u"), *lanes = with_states(b, outer, NULL, "0");
    for (int i = 0; i < b->states.count; i++) {
        const char *swap = helper_vector(outer->printer->helpers, "swap", pass->state.at[i]->type,
                                         b->folds->lanes);
        const char *other = print_name(outer->printer, "other"),
                   *type = helper_vector(outer->printer->helpers, "type", pass->state.at[i]->type,
                                         b->folds->lanes);
        scope_line(lanes, "const %s %s = %s(%s, gap);", type, other, swap,
                   print_vector(lanes, pass->state.at[i]));
        scope_bind_vector(lanes, pass->other.at[i], other);
        scope_bind_vector(units, pass->other.at[i],
                          text_format(arena, "%s[u + gap]", b->states.at[i]));
    }
    print_effects(lanes, pass->state, pass->join, (Stores){0});
    holes_set(b->holes, "join_lanes", scope_take(lanes));
    if (b->tuning->unroll > 1) print_effects(units, pass->state, pass->join, (Stores){0});
    holes_set(b->holes, "join_units", scope_take(units));
}

static void bind_first_lanes(const Block *b, Scope *scope) {
    for (int i = 0; i < b->states.count; i++)
        scope_bind(scope, b->pass->state.at[i],
                   text_format(scope->lines.arena, "%s%s%s", b->states.at[i],
                               b->tuning->unroll > 1 ? "[0]" : "",
                               b->folds->lanes > 1 ? "[0]" : ""));
}

static void fill_totals(const Block *b, Function f) {
    Graph *g = f.task->printer->graph;
    const Pass *pass = b->pass;
    Scope *task = f.task;
    bind_first_lanes(b, task);
    print_declare(task, pass->total, b->folds->one_part ? pass->widen : pass->total_init);
    holes_set(b->holes, "totals", scope_take(task));
    if (b->folds->one_part) return;
    Scope *absorb = scope_new(task->printer, task), *gather = scope_new(task->printer, task);
    print_effects(absorb, pass->total,
                  ir_substitute(g, pass->total_join, pass->other_total, pass->widen), (Stores){0});
    holes_set(b->holes, "absorb", scope_take(absorb));
    if (!f.variant->splits) return;
    for (int i = 0; i < pass->total.count; i++) {
        const char *name = print_bare(task, pass->total.at[i]);
        holes_set(holes_item(b->holes, "published"), "total", name);
        holes_setf(holes_item(f.holes, "shared"), "member", "%s %s[%d]",
                   print_type(pass->total.at[i]->type), name, b->folds->most_parts);
        scope_bind(gather, pass->other_total.at[i],
                   text_format(g->arena, "shared->%s[part]", name));
    }
    print_effects(gather, pass->total, pass->total_join, (Stores){0});
    holes_set(b->holes, "gather", scope_take(gather));
}

// A pass that only stores begins with part of a vector, so that the rest are aligned.
static void fill_alignment(const Block *b, Scope *run, bool may_stream) {
    Node *place = b->pass->stores.at[0].place;
    holes_set(b->holes, "aligned", cpu_row_pointer(run, place, b->lane));
    holes_set(b->holes, "skew", helper_scalar(run->printer->helpers, "skew", place->type));
    if (may_stream)
        holes_set(b->holes, "clear", cpu_keeps_clear(run, b->tuning->aliasing, b->lane, 0));
}

static Block fill_pass(Holes *holes, Scope *task, const CpuVariant *cpu, int number) {
    Graph *g = task->printer->graph;
    const CpuFolds *folds = cpu->folds;
    const Pass *pass = &folds->passes.passes.at[number];
    Block b = {folds, pass, &folds->plans[number], holes, .lane = LAST(folds->passes.folded).dim};
    int64_t stride = (int64_t)folds->lanes * b.tuning->unroll;
    holes_set(holes, "title", cpu_pass_title(g->arena, pass));
    holes_flag(holes, "chunked", pass->state.count && !folds->one_part);
    holes_flag(holes, "unrolled", b.tuning->unroll > 1);
    holes_flag(holes, "large_join", pass->has_large_join);
    holes_number(holes, "U", b.tuning->unroll);
    holes_number(holes, "stride", stride);
    if (b.tuning->runs_in_part) holes_number(holes, "runs_in_part", b.tuning->runs_in_part);
    holes_number(holes, "part_size", PART_STEPS * stride);

    Nodes roots = pass_roots(g, pass);
    Nodes invariant = nodes_concat(g, nodes_concat(g, roots, pass->init), pass->total_init);
    EACH (prefetch, b.tuning->prefetches) PUSH(g->arena, invariant, prefetch->ahead);
    EACH (loop, folds->passes.folded) PUSH(g->arena, invariant, loop->count);
    print_hoist(task, invariant, loops_dims(folds->passes.folded) | STATE_DIMS);
    Scope *run = cpu_walk(holes, task, &folds->passes);
    holes_set(holes, "hoisted", scope_take(task));
    print_hoist(run, roots, dim_bit(b.lane) | STATE_DIMS);
    if (b.tuning->aligns) fill_alignment(&b, run, !ir_is(cpu->streams, false));
    holes_set(holes, "run_lines", scope_take(run));
    declare_states(&b, task);
    fill_steps(&b, run, cpu);
    return b;
}

Strings cpu_fill_steps(Holes *holes, Scope *task, const CpuVariant *cpu, int number) {
    return fill_pass(holes, task, cpu, number).states;
}

const char *cpu_emit_block(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    holes_number(f.holes, "N", folds->lanes);
    holes_flag(f.holes, "lanes", folds->lanes > 1);
    holes_number(f.holes, "part_steps", PART_STEPS);
    for (int i = 0; i < folds->passes.passes.count; i++) {
        Block b = fill_pass(holes_item(f.holes, "passes"), f.task, f.variant->cpu, i);
        if (!b.states.count) continue;
        fill_joins(&b, f.task);
        fill_totals(&b, f);
    }
    print_effects(f.task, (Nodes){0}, (Nodes){0}, folds->passes.stores);
    holes_set(f.holes, "stores", scope_take(f.task));
    return template_render("cpu/inner.c.in cpu/cpu.c.in", "function", f.holes);
}
