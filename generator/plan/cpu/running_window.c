// A variant with running windows. With two, each row of the one down the rows is the source of the
// one along them.
#include "plan/cpu/running_window.h"

#include "ir/window.h"
#include "lower/interior.h"
#include "lower/positions.h"

Node *running_variable(RunningPlanner *r, const char *name) {
    EACH (variable, r->running->variables)
        if (text_equal((*variable)->label, name)) return *variable;
    PUSH(r->graph->arena, r->running->variables, ir_variable(r->graph, TYPE_I64, name, 0));
    return LAST(r->running->variables);
}

Tensors running_arrays(RunningPlanner *r, const char *kind, int64_t elements, const char *layout) {
    Tensors arrays = {0};
    EACH (state, r->fold->state) {
        Tensor *array = cpu_add_buffer(r->s.cpu, ir_label(*state), kind, (*state)->type,
                                       elements + r->lanes, layout);
        array->is_padded = true;
        PUSH(r->graph->arena, arrays, array);
    }
    return arrays;
}

Nodes running_places(Graph *g, Tensors arrays, Node *position) {
    Nodes places = {0};
    EACH (array, arrays) PUSH(g->arena, places, ir_load(g, *array, &position));
    return places;
}

Nodes running_stores(Graph *g, Nodes places, Nodes values) {
    Nodes roots = {0};
    for (int i = 0; i < places.count; i++)
        nodes_append(
            g, &roots,
            NODES(places.at[i], ir_bitcast(g, places.at[i]->type, values.at[i]), ir_bool(g, true)));
    return roots;
}

// Rows outside the input are as many as half a window, so they take the inner loop too.
RowLoop running_row_loop(const RunningPlanner *r, Node *first, Node *end, Nodes roots) {
    RowLoop loop = {r->s.own.row,
                    r->s.own.column,
                    .first = first,
                    .end = end,
                    .kept_whole = dim_bit(r->s.own.row),
                    .accumulates = true};
    row_plan(&r->s, &loop, roots);
    return loop;
}

static Loop take_loop(Loops *loops, const Dim *dim) {
    int at = 0;
    while (dim && loops->at[at].dim != dim) at++;
    if (!dim) at = loops->count - 1;
    Loop taken = loops->at[at];
    memmove(&loops->at[at], &loops->at[at + 1], sizeof(Loop) * (size_t)(--loops->count - at));
    return taken;
}

// The plane has the windows' dims, and then the innermost of the others.
static void choose_plane(RunningPlanner *r, const Dim *channel) {
    SweepPlanner *s = &r->s;
    Graph *g = r->graph;
    Loops loops = loops_kept(s->kernel);
    s->sweep->rows = r->down ? take_loop(&loops, r->down->out) : (Loop){NULL, ix(g, 1)};
    if (r->along) s->columns = take_loop(&loops, r->along->out);
    s->channels = channel ? take_loop(&loops, channel).count : ix(g, 1);
    Nodes roots = nodes_concat(g, r->element, r->stores);
    loops_merge(s->cpu->ranges, &loops, &roots);
    r->element.at = roots.at, r->stores.at = roots.at + r->element.count;
    if (!r->along) s->columns = take_loop(&loops, NULL);
    if (!r->down && loops.count) s->sweep->rows = take_loop(&loops, NULL);
    s->cpu->tasks = s->outer = loops;
    s->sweep->height = s->sweep->rows.count;
    s->plane = (Plane){s->sweep->rows.dim, s->columns.dim, channel};
    s->own =
        (Plane){r->down ? sweep_unbounded(g->arena, s->plane.row) : s->plane.row,
                r->along ? sweep_unbounded(g->arena, s->plane.column) : s->plane.column, channel};
    if (r->down)
        r->element = ir_substitute(g, r->element, NODES(ir_index(g, r->down->at)),
                                   NODES(ir_index(g, s->own.row)));
    if (r->along)
        r->element = ir_substitute(g, r->element, NODES(ir_index(g, r->along->at)),
                                   NODES(ir_index(g, s->own.column)));
}

static void merge_channels(RunningPlanner *r) {
    SweepPlanner *s = &r->s;
    s->columns.count = ix_mul(r->graph, s->columns.count, s->channels);
    ranges_widen(s->cpu->ranges, s->plane.column, s->columns.count);
    r->element = pixels_merge(r->graph, r->element, s->own, true);
    r->stores = pixels_merge(r->graph, r->stores, s->plane, false);
}

// The window along the row has an eighth of the stack, or a third if there are only two rows.
static void share_stack(RunningPlanner *r) {
    const RunningFold *fold = r->fold;
    int64_t all = (MAX_SCRATCH - 3 * ALIGNED * fold->state.count) / nodes_bytes(fold->state);
    int64_t along = !r->along  ? 0
                    : !r->down ? all
                               : MAX(LEAST_ALONG_ROOM, all / (fold->without.count ? 3 : 8));
    r->down_room = (all - along) / r->lanes * r->lanes;
    r->along_room = along / (r->s.plane.channel ? 2 : 1) / r->lanes * r->lanes;
}

RunningPlanner running_begin(const PlanContext *context, Node *when, RunningForm form) {
    const Kernel *kernel = context->lowered;
    Graph *g = kernel->graph;
    RunningPlanner r = {sweep_new(context, when), g, NEW_ARRAY(g->arena, RunningWindow, 1),
                        .down = form.down, .along = form.along};
    // `when` is worked out from the room that the states leave, so it must not narrow them.
    Ranges *ranges = r.s.cpu->ranges, *family = ranges_new(kernel, context->when);
    int64_t most = (int64_t)MIN(range_of(family, passes_window_size(kernel)).high, MOST_RUNNING);
    r.fold = r.running->fold = running_fold(kernel, family, most, STATE_DIMS);
    if (!r.fold) return r;
    Stores stores = stores_from(g, r.fold->stores);
    EACH (store, stores) store->when = interior_tighten(g, store->when);
    r.element = loops_drop_own_bounds(kernel, positions_simplify(ranges, r.fold->element), 0);
    r.stores =
        loops_drop_own_bounds(kernel, positions_simplify(ranges, stores_roots(g, stores)), 0);
    choose_plane(&r, form.channel);
    // The last vector of a scan may pass the last window's end.
    if (!form.down) r.element = loops_guard_loads(g, r.element, dim_bit(r.s.own.column));
    if (form.channel) merge_channels(&r);

    int widest = 1;
    EACH (state, r.fold->state) widest = MAX(widest, type_size((*state)->type));
    r.lanes = r.running->lanes =
        MIN(context->most_lanes, context->plan->arch->vector_bytes / widest);
    // No loop may have more, as its last vector would pass the end of a row.
    PlanContext *narrowed = arena_copy(g->arena, context, sizeof *context);
    narrowed->most_lanes = r.lanes;
    r.s.context = narrowed;
    share_stack(&r);
    r.s.sweep->running = r.running;
    return r;
}

Node *running_halo(const RunningPlanner *r) {
    return ix_mul(r->graph, ix_plus(r->graph, r->along->count, -1), r->s.channels);
}

static Nodes plan_on_stack(RunningPlanner *r) {
    Graph *g = r->graph;
    SweepPlanner *s = &r->s;
    CpuVariant *cpu = s->cpu;
    Node *span = r->along ? running_along_define(r) : NULL;
    Node *strip = !r->down   ? span
                  : r->along ? ix_sub(g, running_down_pitch(r), running_halo(r))
                             : running_down_pitch(r);
    PUSH(g->arena, cpu->tasks, cpu_tile_loop(s->kernel, cpu, s->columns, strip, 0));
    if (!r->down) return running_along(r, r->element);

    Node *first = cpu->left, *end = cpu->right;
    if (r->along) {
        Footprint f = window_footprint(g, r->along);
        first = ix_add(g, first, ix_mul(g, f.low, s->channels));
        end = ix_add(g, end, ix_mul(g, f.high, s->channels));
    }
    Tensors arrays = running_down(r, first, end, (Nodes){0});
    Nodes row = running_places(g, arrays, ix_sub(g, ir_index(g, s->own.column), first));
    return r->along ? running_along(r, row) : row;
}

Node *running_add(const PlanContext *context, Node *uncovered, Node *when, RunningForm form,
                  const char *reason) {
    if (cpu_covers(context, uncovered, when)) return uncovered;
    RunningPlanner r = running_begin(context, when, form);
    SweepPlanner *s = &r.s;
    Graph *g = r.graph;
    Nodes states = form.through_output ? running_through_output(&r) : plan_on_stack(&r);
    RowLoop outputs = {s->plane.row, s->plane.column, .first = s->cpu->left, .end = s->cpu->right};
    if (r.along)
        outputs.first = running_variable(&r, "start"), outputs.end = running_variable(&r, "stop");
    row_plan(s, &outputs, ir_substitute(g, r.stores, r.fold->state, states));
    PUSH(g->arena, s->sweep->stages, outputs);
    int steps = 4 * context->kernel->windows.count;
    sweep_finish(s, reason, r.lanes,
                 steps * ir_cost(g, r.fold->join, ~(DimSet)0) + ir_cost(g, r.stores, ~(DimSet)0));
    s->cpu->streams = ir_bool(g, false);
    s->variant.simd_width = r.lanes;
    return plan_add(context->plan, uncovered, s->variant);
}
