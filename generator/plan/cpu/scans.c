// Scans on a CPU. The lanes are neighbouring columns where memory runs that way, and each goes down
// its column in order. Else they are neighbouring elements of a row, which a vector scans itself.
#include "ir/recipe.h"
#include "lower/code_size.h"
#include "lower/nests.h"
#include "lower/specialise.h"
#include "plan/cpu/context.h"
#include "plan/cpu/memory.h"

typedef struct {
    const PlanContext *context;
    const Kernel *kernel; // lowered
    Graph *graph;
    Variant variant;
    CpuVariant *cpu;
    CpuScans *scans;
    ScanStep *step;
} ScanPlanner;

static ScanPlanner begin(const PlanContext *context, const Kernel *kernel, Node *when,
                         ScanSharing sharing) {
    Graph *g = kernel->graph;
    ScanPlanner s = {context, kernel, g,
                     .variant = {ir_and(g, context->when, when), .lowered = kernel, .block_size = 1,
                                 .tile_width = 1}};
    s.scans = NEW(g->arena, (CpuScans){scan_step(kernel, s.variant.when, sharing), .lanes = 1});
    s.step = &s.scans->step;
    s.variant.cpu = s.cpu = NEW(g->arena, (CpuVariant){context->tuning, s.step->ranges,
                                                       .tasks = s.step->kept, .scans = s.scans});
    s.cpu->streams = ir_bool(g, false);
    return s;
}

static void choose_lanes(ScanPlanner *s, const Dim *lane) {
    NodePlaces places = scan_step_places(s->graph, s->step);
    Nodes roots = scan_step_roots(s->graph, s->step);
    nodes_append(s->graph, &roots,
                 nodes_concat(s->graph, s->step->states.variables, s->step->sums.variables));
    EACH (level, s->step->levels) nodes_append(s->graph, &roots, level->pass.join);
    s->scans->lane = lane;
    s->scans->lanes = cpu_choose_lanes(s->context, s->step->ranges, &roots, lane);
    for (int i = 0; i < places.count; i++) *places.at[i] = roots.at[i];
}

// What is the same down a column, but is too costly to read or compute at each step, becomes a
// state that never changes. Only a group's own loop sees its states, so they must vary on it.
static void keep_column_values(ScanPlanner *s) {
    Graph *g = s->graph;
    const Dim *down = s->step->ordered.loop.dim, *lane = s->scans->lane;
    Nodes roots = scan_step_roots(g, s->step), values = {0}, variables = {0};
    Nodes invariants = ir_invariants(g, roots, dim_bit(down) | STATE_DIMS);
    DimSet needed = dim_bit(lane) | (s->step->group.dim ? dim_bit(s->step->group.dim) : 0);
    EACH (node, invariants) {
        if (!(*node)->reads || needed & ~(*node)->dims || (*node)->type == TYPE_BOOL ||
            (*node)->op == OP_BOUND || (*node)->op == OP_LOOP || type_is_minifloat((*node)->type) ||
            dense_stride(g, *node, lane) == 1 ||
            values.count == s->context->tuning->scan_column_values)
            continue;
        PUSH(g->arena, values, *node);
        PUSH(g->arena, variables,
             ir_variable(g, (*node)->type, ir_label(*node), dim_state_bit(down)));
    }
    NodePlaces places = scan_step_places(g, s->step);
    EACH (place, places) **place = ir_substitute(g, NODES(**place), values, variables).at[0];
    nodes_append(g, &s->step->states.variables, variables);
    nodes_append(g, &s->step->states.firsts, values);
    nodes_append(g, &s->step->states.nexts, variables);
}

// How many positions of a group and a strip together the buffers of states have room for.
static int64_t room_for_states(const ScanPlanner *s) {
    return MAX_SCRATCH / MAX(1, nodes_bytes(s->step->states.variables));
}

// A buffer holds a state for each member of the group in turn, and for `pitch` columns.
static void place_states(ScanPlanner *s, int64_t elements, Node *pitch) {
    Graph *g = s->graph;
    const Dim *group = s->step->group.dim, *lane = s->scans->lane;
    Node *at = lane ? ix_sub(g, ir_index(g, lane), s->scans->left) : ix(g, 0);
    if (group) at = ix_add(g, ix_mul(g, ir_index(g, group), pitch), at);
    EACH (state, s->step->states.variables) {
        Tensor *buffer = cpu_add_buffer(s->cpu, ir_label(*state), "states", (*state)->type,
                                        elements, lane ? "for each column" : "from step to step");
        buffer->is_padded = true;
        PUSH(g->arena, s->scans->places, ir_load(g, buffer, &at));
    }
}

static Node *finish(ScanPlanner *s, Node *uncovered, Tier tier, const char *reason) {
    Graph *g = s->graph;
    Node *elements = loops_count(g, s->step->kept);
    EACH (dim, s->kernel->over) elements = ix_mul(g, elements, (*dim)->size);
    int cost =
        ir_cost(g, scan_step_roots(g, s->step), ~(DimSet)0) * (s->step->levels.count ? 3 : 1);
    s->cpu->threaded = ix_at_least(
        g, elements, (int64_t)s->context->tuning->threaded_work * s->scans->lanes / (cost + 2));
    s->variant.tier = tier;
    s->variant.simd_width = s->scans->lanes;
    s->variant.reason = reason;
    return plan_add(s->context->plan, uncovered, s->variant);
}

// The most members that a group may have, which the variant then requires.
static int64_t limit_group(ScanPlanner *s) {
    Graph *g = s->graph;
    Node *members = s->step->group.count;
    if (!members) return 1;
    int64_t most = MIN(MAX_GROUP, room_for_states(s) / s->scans->lanes);
    s->variant.when = ir_and(g, s->variant.when, ix_at_most(g, members, most));
    return ir_is_const(members) ? MAX(1, MIN(members->value.i, most)) : most;
}

static Node *add_one_by_one(const PlanContext *context, const Kernel *kernel, Node *uncovered,
                            Node *when, const char *reason) {
    if (cpu_covers(context, uncovered, when)) return uncovered;
    ScanPlanner s = begin(context, kernel, when, SCANS_IN_ORDER);
    place_states(&s, limit_group(&s), ix(s.graph, 1));
    return finish(&s, uncovered, TIER_SERIAL, reason);
}

// A task is a vector of columns. A thread takes as many at a time as have room for their states.
static Node *add_columns(const PlanContext *context, const Kernel *kernel, Node *uncovered,
                         Node *when) {
    if (cpu_covers(context, uncovered, when)) return uncovered;
    ScanPlanner s = begin(context, kernel, when, SCANS_IN_ORDER);
    Graph *g = s.graph;
    Loop columns = LAST(s.step->kept);
    choose_lanes(&s, columns.dim);
    keep_column_values(&s);
    int lanes = s.scans->lanes;
    if (room_for_states(&s) < lanes) return uncovered;
    int64_t members = limit_group(&s), widest = round_up(context->tuning->scan_strip, lanes);
    if (ir_is_const(columns.count))
        widest = MIN(widest, round_up(MAX(1, columns.count->value.i), lanes));
    int64_t room = MIN(room_for_states(&s), members * widest) / lanes;
    Node *vectors = s.step->group.dim
                        ? ix_div(g, ix(g, room), ix_max(g, s.step->group.count, ix(g, 1)))
                        : ix(g, room);
    s.scans->strip =
        cpu_define(s.cpu, "strip", ix_times(g, ix_min(g, vectors, ix(g, widest / lanes)), lanes),
                   "the most columns at a time");
    s.scans->columns = columns.count;
    s.scans->left = ir_variable(g, TYPE_I64, "left", 0);
    place_states(&s, room * lanes, s.scans->strip);
    s.cpu->tasks = (Loops){0};
    for (int i = 0; i + 1 < s.step->kept.count; i++)
        PUSH(g->arena, s.cpu->tasks, s.step->kept.at[i]);
    PUSH(g->arena, s.cpu->tasks,
         (Loop){cpu_new_dim(kernel, "tile", 0), ix_ceil_div(g, columns.count, ix(g, lanes))});
    s.variant.tile_width = (int)widest;
    return finish(&s, uncovered, TIER_TILED,
                  "neighbouring columns are the lanes, and each is scanned in order");
}

static ScanPlanner begin_rows(const PlanContext *context, const Kernel *kernel, Node *when) {
    ScanPlanner s = begin(context, kernel, when, SCANS_WIDENED);
    choose_lanes(&s, s.step->shared.loop.dim);
    s.scans->left = ix(s.graph, 0);
    return s;
}

static Node *add_rows(const PlanContext *context, const Kernel *kernel, Node *uncovered, Node *when,
                      Node *rows) {
    Graph *g = kernel->graph;
    const Tuning *t = context->tuning;
    Node *length = LAST(kernel->over)->size;
    Node *is_long = ir_and(g, when,
                           ir_and(g, ix_at_least(g, length, 4L * t->split_elements),
                                  ix_at_most(g, rows, t->some_tasks - 1)));
    if (!context->is_fallback && !cpu_covers(context, uncovered, is_long)) {
        ScanPlanner s = begin_rows(context, kernel, is_long);
        s.scans->most_parts = t->most_splits;
        s.variant.splits =
            ix_min(g, ix_div(g, length, ix(g, t->split_elements)), ix(g, t->most_splits));
        uncovered =
            finish(&s, uncovered, TIER_SPLIT,
                   "few long rows, whose parts threads share; a vector scans its own lanes");
    }
    if (cpu_covers(context, uncovered, when)) return uncovered;
    ScanPlanner s = begin_rows(context, kernel, when);
    return finish(&s, uncovered, TIER_BLOCK, "a row at a time; a vector scans its own lanes");
}

static Node *add_box(const PlanContext *context, const Kernel *kernel, Node *uncovered) {
    ScanPlanner s = begin_rows(context, kernel, ir_bool(kernel->graph, true));
    Graph *g = s.graph;
    Node *width = s.step->shared.loop.count;
    int64_t room = room_for_states(&s) / ALIGNED * ALIGNED;
    if (s.scans->lanes == 1 || room <= ALIGNED) return uncovered;
    // A vector that begins at any column is stored whole, and whole vectors clear all of those.
    s.variant.when = ir_and(g, s.variant.when, ix_at_most(g, width, room - ALIGNED));
    if (ir_is_const(width)) room = MIN(room, round_up(width->value.i + ALIGNED, ALIGNED));
    place_states(&s, room, NULL);
    return finish(&s, uncovered, TIER_BLOCK,
                  "a vector scans its own lanes, and joins them to the row before");
}

Node *cpu_plan_scans(const PlanContext *context, Node *uncovered) {
    const Kernel *kernel = plan_inlined(context->kernel, METHOD_ONE_PASS, context->diag);
    if (!kernel) return plan_refused(context->plan);
    Graph *g = kernel->graph;
    const Tuning *t = context->tuning;
    Node *any_call = ir_bool(g, true);
    bool can_share =
        context->most_lanes > 1 && folds_can_join(kernel) && join_size(kernel) <= LARGE_JOIN;
    if (nest_fusions(kernel) & FUSE_BOXES)
        return can_share ? add_box(context, kernel, uncovered) : uncovered;

    ScanStep step = scan_step(kernel, context->when, SCANS_IN_ORDER);
    can_share &= !step.group.dim;
    bool is_along = scans_along_rows(&step);
    Node *length = step.ordered.loop.count, *rows = loops_count(g, step.kept);
    bool is_light = ir_cost(g, scan_step_roots(g, &step), ~(DimSet)0) <= t->light_step;
    Node *is_long = context->is_fallback
                        ? any_call
                        : ix_at_least(g, length, is_light ? t->shortest_shared_scan : 2);
    if (step.kept.count && context->most_lanes > 1 && (!is_along || !can_share)) {
        Loop columns = LAST(step.kept);
        Node *are_many = ix_at_least(g, columns.count, is_light ? t->fewest_scanned_columns : 2);
        uncovered =
            add_columns(context, kernel, uncovered, context->is_fallback ? any_call : are_many);
        // A single column is a row.
        is_long = ir_and(g, is_long, ix_at_most(g, columns.count, 1));
        if (can_share && columns.count == columns.dim->size && !ir_is_const(columns.count))
            return add_one_by_one(context, kernel,
                                  add_rows(context, specialise_dim(kernel, columns.dim, ix(g, 1)),
                                           uncovered, is_long, rows),
                                  any_call, "few columns, an element at a time");
    }
    if (can_share) uncovered = add_rows(context, kernel, uncovered, is_long, rows);
    return add_one_by_one(context, kernel, uncovered, any_call,
                          can_share ? "short rows, an element at a time"
                                    : "an element at a time, in order");
}
