#include "plan/gpu/scans.h"

#include "ir/recipe.h"
#include "lower/accuracy.h"
#include "lower/code_size.h"
#include "lower/nests.h"

enum { MAX_SHARED_STATE = 64 }; // bytes, of all levels, for which shared memory always has room

typedef struct {
    Plan *plan;
    const Schedule *schedule;
    const Tuning *tuning;
    const Kernel *kernel;
    Graph *graph;
    Node *length;
    Node *uncovered;
} ScanPlanner;

int scan_level_words(const ScanLevel *level) {
    int widest = 4;
    EACH (state, level->pass.state) widest = MAX(widest, type_size((*state)->type));
    return level->pass.state.count * widest / 4;
}

// The loads that need no result of a scan become variables. The rest stay where they are.
static Step load_ahead(Graph *g, const Dim *dim, Nodes *roots) {
    Nodes all = ir_loads_outside_loops(g, *roots);
    Step step = {0};
    EACH (load, all) {
        if (!((*load)->dims & dim_bit(dim)) || (*load)->dims & STATE_DIMS ||
            tensor_is_written((*load)->tensor))
            continue;
        PUSH(g->arena, step.values, *load);
        PUSH(g->arena, step.variables,
             ir_variable(g, (*load)->type, (*load)->tensor->name, dim_bit(dim)));
    }
    *roots = ir_substitute(g, *roots, step.values, step.variables);
    // One that only gives another its position is not held.
    Nodes read = ir_reach(g, *roots);
    int held = 0;
    for (int i = 0; i < step.values.count; i++)
        if (nodes_find(read, step.variables.at[i]) >= 0)
            step.values.at[held] = step.values.at[i],
            step.variables.at[held++] = step.variables.at[i];
    step.values.count = step.variables.count = held;
    return step;
}

static int registers_of(Nodes values) {
    int registers = 0;
    EACH (value, values) registers += MAX(1, type_size((*value)->type) / 4);
    return registers;
}

// Takes the next so many of a list.
static Nodes take(Nodes *list, int count) {
    Nodes taken = {.at = list->at, .count = count};
    list->at += count, list->count -= count;
    return taken;
}

static void add(ScanPlanner *p, Variant variant, GpuScans scans) {
    Graph *g = p->graph;
    variant.gpu = NEW(g->arena, (GpuVariant){.scans = NEW(g->arena, scans)});
    variant.lowered = p->kernel;
    variant.simd_width = scans.run_length;
    variant.tile_width = 1;
    p->uncovered = plan_add(p->plan, p->uncovered, variant);
}

// Gives the thread states of its own for so many members of the group, `along` apart.
static void take_members(Graph *g, GpuScans *s, int count) {
    ScanStep *step = &s->step;
    Recurrence one = step->states;
    Nodes sums = step->sums.firsts;
    step->states = (Recurrence){0};
    s->member = ir_variable(g, TYPE_I64, "member", 0);
    for (int i = 0; i < count; i++) {
        Node *member = ix_add(g, s->member, ix_times(g, s->along, i)), *size = step->group.count;
        bool exists = ir_is_const(size) && size->value.i == count * s->along->value.i;
        Nodes from = nodes_concat(g, one.variables, step->sums.variables), to = {0};
        EACH (state, one.variables)
            PUSH(g->arena, to, ir_variable(g, (*state)->type, (*state)->label, (*state)->dims));
        nodes_append(g, &step->states.variables, to);
        nodes_append(g, &to, sums);
        PUSH(g->arena, from, ir_index(g, step->group.dim));
        PUSH(g->arena, to, exists ? member : ix_min(g, member, ix_plus(g, size, -1)));
        nodes_append(g, &step->states.firsts, one.firsts);
        nodes_append(g, &step->states.nexts, ir_substitute(g, one.nexts, from, to));
        Nodes more = ir_substitute(g, step->sums.nexts, from, to);
        for (int k = 0; k < sums.count && !exists; k++)
            more.at[k] = ir_select(g, ir_binary(g, OP_LT, member, size), more.at[k], sums.at[k]);
        sums = more;
    }
    step->sums.nexts = sums;
}

// `members` is for each thread, if there is a group.
static void add_in_order(ScanPlanner *p, Node *when, int members, const char *reason) {
    Graph *g = p->graph;
    GpuScans s = {scan_step(p->kernel, when, SCANS_IN_ORDER), .across = ix(g, 1), .along = ix(g, 1),
                  .run_length = 1};
    ScanStep *step = &s.step;
    s.rows = loops_count(g, step->kept);
    if (step->group.dim) {
        when = ir_and(g, when,
                      ir_and(g, ix_at_least(g, step->group.count, 1),
                             ix_at_most(g, step->group.count,
                                        MIN(MAX_GROUP, members * p->plan->arch->warp_size))));
        s.along = gpu_power_of_two(g, ix_ceil_div(g, step->group.count, ix(g, members)),
                                   p->plan->arch->warp_size);
        take_members(g, &s, members);
    }
    Nodes roots = nodes_concat(g, nodes_concat(g, step->states.nexts, step->sums.nexts),
                               stores_values(g, step->stores));
    s.loads = load_ahead(g, step->ordered.loop.dim, &roots);
    step->states.nexts = take(&roots, step->states.nexts.count);
    step->sums.nexts = take(&roots, step->sums.nexts.count);
    EACH (store, step->stores) store->value = *take(&roots, 1).at;
    s.runs = MIN(p->tuning->scan_registers / MAX(1, registers_of(s.loads.values)),
                 WRITTEN_OUT_SIZE / 8 / MAX(1, ir_size(g, scan_step_roots(g, step))));
    s.runs =
        (int)MAX(1, MIN(MIN(s.runs, p->tuning->scan_runs), range_of(step->ranges, p->length).high));
    Variant variant = {when, reason, step->group.dim ? TIER_WARP : TIER_SERIAL,
                       .block_size =
                           gpu_choice(p->schedule, KEY_BLOCK_SIZE, p->tuning->small_block_size)};
    gpu_add_launch(p->plan, p->schedule, &variant, "scan",
                   ix_ceil_div(g, ix_mul(g, s.rows, s.along), ix(g, variant.block_size)));
    add(p, variant, s);
}

// The roots at each element of a run in turn, in which the states go from element to element.
// Returns the total of each level, and then the stores.
static Nodes along_run(Graph *g, const ScanStep *step, int length) {
    Node *index = ir_index(g, step->shared.loop.dim);
    Nodes *before = NEW_ARRAY(g->arena, Nodes, step->levels.count),
          *total = NEW_ARRAY(g->arena, Nodes, step->levels.count), stores = {0}, all = {0};
    for (int k = 0; k < length; k++) {
        Nodes from = nodes_copy(g, NODES(index)),
              to = nodes_copy(
                  g, NODES(ix_plus(g, index, step->shared.is_backward ? length - 1 - k : k)));
        for (int i = 0; i < step->levels.count; i++) {
            const ScanLevel *level = &step->levels.at[i];
            Nodes element = ir_substitute(g, level->element, from, to),
                  own = k ? before[i] : level->before;
            total[i] = k ? scan_level_join(g, level, total[i], element) : element;
            before[i] = scan_level_join(g, level, own, element);
            nodes_append(g, &from, nodes_concat(g, level->before, level->through));
            nodes_append(g, &to, nodes_concat(g, own, before[i]));
        }
        nodes_append(g, &stores, ir_substitute(g, stores_roots(g, step->stores), from, to));
    }
    for (int i = 0; i < step->levels.count; i++) nodes_append(g, &all, total[i]);
    return nodes_concat(g, all, stores);
}

// With `is_wide`, a run is a pack, which the variant then needs aligned. `registers` are for a
// thread's elements and the states of its runs.
static GpuScans begin_team(const ScanPlanner *p, Variant *variant, bool is_wide, int registers) {
    Graph *g = p->graph;
    GpuScans s = {scan_step(p->kernel, ir_bool(g, true), SCANS_SHARED), .across = ix(g, 1)};
    const ScanStep *step = &s.step;
    Loop loop = step->shared.loop;
    s.rows = loops_count(g, step->kept);
    Nodes roots = nodes_concat(g, scan_step_roots(g, step), stores_roots(g, step->stores));
    s.run_length = is_wide ? packer_lanes(g, roots, loop.dim) : 1;
    if (!scans_along_rows(step))
        s.across = gpu_power_of_two(g, LAST(step->kept).count, p->tuning->scanned_columns);
    roots = along_run(g, step, s.run_length);
    Step loads = load_ahead(g, loop.dim, &roots);
    int run_words = 0;
    EACH (level, step->levels) {
        run_words += level->is_ordered ? scan_level_words(level) : 0;
        PUSH(g->arena, s.levels, (RunLevel){level, take(&roots, level->element.count)});
        s.words += scan_level_words(level);
    }
    Packer packer = packer_new(step->ranges, loop, s.run_length, s.run_length);
    s.loads = packer_step(&packer, loads.variables, loads.values, (Stores){0});
    s.stores = packer_step(&packer, (Nodes){0}, (Nodes){0}, stores_from(g, roots));
    s.runs = 1;
    while (2 * s.runs * (registers_of(loads.values) + run_words) <= registers &&
           s.runs < p->tuning->scan_runs)
        s.runs *= 2;
    variant->when = packer.when;
    variant->alignment = packer.alignment;
    variant->block_size =
        gpu_choice(p->schedule, KEY_BLOCK_SIZE,
                   ir_is(s.across, 1) ? p->tuning->block_size : p->tuning->scanned_columns_block);
    return s;
}

static const char *team_reason(Graph *g, const GpuScans *s, const char *how) {
    return text_format(g->arena, "%s%s%s", how,
                       ir_is(s->across, 1) ? "" : ", for neighbouring columns together",
                       s->run_length > 1 ? "; its packs are all aligned" : "");
}

static void add_team(ScanPlanner *p, bool is_wide, int block_size) {
    Graph *g = p->graph;
    Variant variant = {.tier = TIER_BLOCK};
    GpuScans s = begin_team(p, &variant, is_wide, p->tuning->scan_registers);
    if (block_size) variant.block_size = block_size;
    Node *threads = ix(g, variant.block_size), *each = ix(g, (int64_t)s.runs * s.run_length);
    s.along = ix_min(g, gpu_power_of_two(g, ix_ceil_div(g, p->length, each), variant.block_size),
                     ix_div(g, threads, s.across));
    bool holds = nest_fusions(p->kernel) & FUSE_HELD_ROWS;
    if (holds)
        gpu_require(g, &variant.when,
                    ir_binary(g, OP_LE, p->length, ix_mul(g, each, ix_div(g, threads, s.across))));
    variant.reason = team_reason(g, &s,
                                 holds ? "threads hold a row in registers, and fold and scan it"
                                       : "threads scan a row, a tile after another");
    gpu_add_launch(p->plan, p->schedule, &variant, "scan",
                   ix_ceil_div(g, s.rows, ix_div(g, threads, s.along)));
    if (!is_wide || s.run_length > 1) add(p, variant, s);
}

// For too few rows to fill the device, and for any whose chain of tiles would be too long a sum.
static void add_split(ScanPlanner *p, bool is_wide) {
    Graph *g = p->graph;
    const Tuning *t = p->tuning;
    Variant variant = {.tier = TIER_SPLIT}, team = {0};
    GpuScans s = begin_team(p, &variant, is_wide, t->split_scan_registers),
             shorter = begin_team(p, &team, is_wide, t->scan_registers);
    Node *threads = ix(g, variant.block_size);
    s.along = ix_div(g, threads, s.across);
    s.teams = ix_ceil_div(g, s.rows, s.across);
    variant.splits = s.tiles =
        ix_ceil_div(g, p->length, ix_times(g, s.along, (int64_t)s.runs * s.run_length));
    Node *are_few = ix_at_most(g, s.teams,
                               (int64_t)p->plan->arch->multiprocessors * t->scanning_threads /
                                   variant.block_size);
    Node *is_long = ir_binary(
        g, OP_LT, ix_times(g, s.along, (int64_t)GPU_PART_STEPS * shorter.runs * s.run_length),
        p->length);
    gpu_require(
        g, &variant.when,
        ir_or(g, is_long, ir_and(g, are_few, ix_at_least(g, s.tiles, t->fewest_scan_tiles))));
    // A ticket; and for each row, twice as many states as tiles, a word of each in 64 bits.
    Node *slots =
        ix_plus(g, ix_times(g, ix_mul(g, ix_mul(g, s.teams, s.across), s.tiles), 2L * s.words), 1);
    variant.workspace = ix_times(g, slots, 8);
    variant.reason = team_reason(
        g, &s,
        "a block scans a tile, and joins the totals that earlier ones have left in the workspace");
    gpu_add_launch(p->plan, p->schedule, &variant, "clear",
                   ix_ceil_div(g, slots, ix_times(g, threads, 4)));
    gpu_add_launch(p->plan, p->schedule, &variant, "scan", ix_mul(g, s.teams, s.tiles));
    if (!is_wide || s.run_length > 1) add(p, variant, s);
}

// A recurrence's states are never stored. Others' are, rather than leave the device idle.
static void add_groups(ScanPlanner *p, const ScanStep *step) {
    Graph *g = p->graph;
    const Tuning *t = p->tuning;
    Node *size = step->group.count;
    Node *when =
        ir_or(g, ix_at_most(g, p->length, t->ordered_scan_steps),
              ix_at_least(g, ix_mul(g, loops_count(g, step->kept), size), t->ordered_scan_states));
    EACH (fold, p->kernel->folds)
        if ((*fold)->recipe && (*fold)->recipe->keeps_order) when = ir_bool(g, true);
    int members = (int)MAX(1, MIN(t->scan_members, range_of(step->ranges, size).high));
    for (; members * p->plan->arch->warp_size < 2 * MAX_GROUP && !ir_is(p->uncovered, false);
         members *= 2)
        add_in_order(p, when, members,
                     "a few threads go along a row in order, and sum their states at each step");
}

Node *gpu_plan_scans(Plan *plan, const Schedule *schedule, Diag *diag) {
    const Kernel *kernel = plan_inlined(plan->kernel, METHOD_ONE_PASS, diag);
    if (!kernel) return plan_refused(plan);
    Graph *g = kernel->graph;
    const Choice *block = &schedule->of[KEY_BLOCK_SIZE];
    if (block->from && (block->value & (block->value - 1) ||
                        block->value < 4 * plan->arch->tuning->scanned_columns))
        return schedule_refuse(
                   schedule, KEY_BLOCK_SIZE, diag,
                   text_format(g->arena, "a scan's block is a power of two, of at least %d threads",
                               4 * plan->arch->tuning->scanned_columns)),
               plan_refused(plan);
    Node *any_call = ir_bool(g, true);
    ScanPlanner p = {plan,    schedule, plan->arch->tuning, kernel, g, kernel->over.at[0]->size,
                     any_call};
    ScanStep step = scan_step(kernel, any_call, SCANS_IN_ORDER);
    if (step.group.dim) return add_groups(&p, &step), p.uncovered;

    int words = 0;
    if (folds_can_join(kernel) && join_size(kernel) <= LARGE_JOIN) {
        step = scan_step(kernel, any_call, SCANS_SHARED);
        EACH (level, step.levels) words += scan_level_words(level);
    }
    bool can_share = words && 4 * words <= MAX_SHARED_STATE, is_along = scans_along_rows(&step);
    if (nest_fusions(kernel)) {
        for (int size = block->from ? block->value : p.tuning->block_size;
             can_share && size <= GPU_MAX_THREADS; size *= block->from ? 32 : 4)
            for (int is_wide = is_along; is_wide >= 0; is_wide--) add_team(&p, is_wide, size);
        return p.uncovered;
    }
    Node *is_short = ix_at_most(g, p.length, is_along ? p.tuning->short_scan : p.tuning->scan_runs);
    add_in_order(&p, can_share ? is_short : any_call, 0, "a thread goes along a row in order");
    for (int is_wide = is_along; is_wide >= 0 && !ir_is(p.uncovered, false); is_wide--) {
        add_split(&p, is_wide);
        add_team(&p, is_wide, 0);
    }
    return p.uncovered;
}
