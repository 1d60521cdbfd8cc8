// Which running windows a CPU uses, and for which sizes. With two windows, each row of the one down
// the rows is the source of the one along them. That row lies on the stack, with its halo; or, for
// windows too large for that, in the output, until its own results replace it.
#include "plan/cpu/running_window.h"

#include "ir/window.h"
#include "lower/interior.h"
#include "lower/positions.h"

enum { MOST_ELEMENTS = 1 << 22 }; // of a window, so that an f32 counts them, and an i32 sums bytes

typedef struct {
    const Window *down, *along;
    bool through_output;
} RunningForm;

Node *running_variable(RunningPlanner *r, const char *name) {
    EACH (variable, r->running->variables)
        if (text_equal((*variable)->label, name)) return *variable;
    PUSH(r->graph->arena, r->running->variables, ir_variable(r->graph, TYPE_I64, name, 0));
    return LAST(r->running->variables);
}

Tensors running_arrays(RunningPlanner *r, const char *kind, int64_t elements, const char *layout) {
    Tensors arrays = {0};
    EACH (state, r->fold->state)
        PUSH(r->graph->arena, arrays,
             cpu_add_buffer(r->s.cpu, ir_label(*state), kind, (*state)->type, elements, layout));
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
static void choose_plane(RunningPlanner *r) {
    SweepPlanner *s = &r->s;
    Graph *g = r->graph;
    Loops loops = loops_kept(s->kernel);
    s->sweep->rows = r->down ? take_loop(&loops, r->down->out) : (Loop){NULL, ix(g, 1)};
    if (r->along) s->columns = take_loop(&loops, r->along->out);
    Nodes roots = nodes_concat(g, r->element, r->stores);
    loops_merge(s->cpu->ranges, &loops, &roots);
    r->element.at = roots.at, r->stores.at = roots.at + r->element.count;
    if (!r->along) s->columns = take_loop(&loops, NULL);
    if (!r->down && loops.count) s->sweep->rows = take_loop(&loops, NULL);
    s->cpu->tasks = s->outer = loops;
    s->sweep->height = s->sweep->rows.count;
    s->plane = (Plane){s->sweep->rows.dim, .column = s->columns.dim};
    s->own =
        (Plane){r->down ? sweep_unbounded(g->arena, s->plane.row) : s->plane.row,
                .column = r->along ? sweep_unbounded(g->arena, s->plane.column) : s->plane.column};
    if (r->down)
        r->element = ir_substitute(g, r->element, NODES(ir_index(g, r->down->at)),
                                   NODES(ir_index(g, s->own.row)));
    if (r->along)
        r->element = ir_substitute(g, r->element, NODES(ir_index(g, r->along->at)),
                                   NODES(ir_index(g, s->own.column)));
}

// The planner's fold is null if the kernel has none that can run.
static RunningPlanner begin(const PlanContext *context, Node *when, RunningForm form) {
    const Kernel *kernel = context->lowered;
    Graph *g = kernel->graph;
    RunningPlanner r = {sweep_new(context, when), g, NEW_ARRAY(g->arena, RunningWindow, 1),
                        .down = form.down, .along = form.along};
    Ranges *ranges = r.s.cpu->ranges;
    int64_t most = (int64_t)MIN(range_of(ranges, passes_window_size(kernel)).high, MOST_ELEMENTS);
    r.fold = r.running->fold = running_fold(kernel, ranges, most, STATE_DIMS);
    if (!r.fold) return r;
    Stores stores = stores_from(g, r.fold->stores);
    EACH (store, stores) store->when = interior_tighten(g, store->when);
    r.element = loops_drop_own_bounds(kernel, positions_simplify(ranges, r.fold->element), 0);
    r.stores =
        loops_drop_own_bounds(kernel, positions_simplify(ranges, stores_roots(g, stores)), 0);
    choose_plane(&r);

    int widest = 1;
    EACH (state, r.fold->state) widest = MAX(widest, type_size((*state)->type));
    r.lanes = r.running->lanes =
        MIN(context->most_lanes, context->plan->arch->vector_bytes / widest);
    // An eighth is left for the window along the row, or a third if the rows are only two.
    r.room = (MAX_SCRATCH - ALIGNED * r.fold->state.count) / nodes_bytes(r.fold->state);
    if (r.along) r.room -= MAX(3 * ALIGNED, r.room / (r.fold->without.count ? 3 : 8));
    r.room = r.room / r.lanes * r.lanes - r.lanes;
    r.s.sweep->running = r.running;
    return r;
}

static int64_t span_room(const RunningPlanner *r) {
    int64_t all = (MAX_SCRATCH - ALIGNED * r->fold->state.count) / nodes_bytes(r->fold->state);
    return (all - (r->down ? r->room + r->lanes : 0)) / r->lanes * r->lanes;
}

// The widest strip whose halo fits in a row on the stack.
static Node *strip_with_halo(const RunningPlanner *r) {
    Graph *g = r->graph;
    return ix_plus(g, ix_sub(g, running_down_pitch(r), r->along->count), 1);
}

typedef struct {
    Node *column, *size, *inside; // `inside` stands for the tests of the column
    Boundary mode;
} ColumnSearch;

static Node *without_column(Rewriter *rewriter, Node *node) {
    ColumnSearch *search = rewriter->context;
    if ((node->op != OP_BOUND && node->op != OP_INSIDE) || node->args[0] != search->column ||
        node->args[1] != search->size)
        return NULL;
    if (node->op == OP_INSIDE) return search->inside;
    search->mode = node->mode;
    return ir_variable(rewriter->graph, TYPE_I64, NULL, 0);
}

// A column's state, from an output that holds those of the input's own columns; or null if the
// boundary does not decide the others from those.
static Node *state_in_output(const RunningPlanner *r, const Node *place) {
    Graph *g = r->graph;
    ColumnSearch search = {ir_index(g, r->s.own.column), r->along->dim->size, ir_bool(g, true),
                           BOUNDARY_SKIP};
    if (nodes_dims(ir_rewrite(g, r->element, without_column, &search)) & search.column->dims)
        return NULL;
    search.inside = ir_bool(g, false);
    Node *fill = ir_rewrite(g, r->element, without_column, &search).at[0];
    Node *state = ir_replace(g, (Node *)place, ir_index(g, r->s.plane.column),
                             ir_bound(g, search.mode, search.column, search.size));
    state = ir_bitcast(g, fill->type, state);
    if (boundary_maps(search.mode))
        return ir_count(g, r->element, OP_INSIDE) && fill == r->fold->init.at[0] ? NULL : state;
    bool is_plain = fill == r->fold->init.at[0] || (r->fold->is_idempotent && !fill->dims);
    return is_plain ? ir_select(g, ir_inside(g, search.column, search.size), state, fill) : NULL;
}

// The place of an output that can hold the state until it is written; or null.
static Node *spare_output(const RunningPlanner *r) {
    Graph *g = r->graph;
    Stores stores = stores_from(g, r->stores);
    Nodes all = ir_reach(g, nodes_concat(g, r->element, r->stores));
    EACH (store, stores) {
        const Tensor *output = store->place->tensor;
        bool is_spare = r->fold->state.count == 1 && !r->fold->without.count && !output->strided &&
                        ir_is(store->when, true) &&
                        type_size(output->type) == type_size(r->fold->state.at[0]->type) &&
                        !type_is_half(output->type);
        EACH (node, all)
            is_spare &= (*node)->op != OP_LOAD || !tensor_may_replace(output, (*node)->tensor);
        if (is_spare && state_in_output(r, store->place)) return store->place;
    }
    return NULL;
}

// Returns each window's state, for the output's column.
static Nodes plan_through_output(RunningPlanner *r) {
    Graph *g = r->graph;
    SweepPlanner *s = &r->s;
    Node *place = spare_output(r), *column = ir_index(g, s->own.column);
    s->cpu->left = ix(g, 0), s->cpu->right = s->columns.count;
    Node *held = ir_substitute(g, NODES(place),
                               NODES(ir_index(g, s->plane.row), ir_index(g, s->plane.column)),
                               NODES(running_variable(r, "output_row"), column))
                     .at[0];
    Tensors arrays = running_down(r, ix(g, 0), s->columns.count, NODES(held));
    Node *first = window_offset(g, r->along),
         *end = ix_add(g, first, ix_plus(g, ix_add(g, s->columns.count, r->along->count), -1));
    Nodes row = running_places(g, arrays, ix_sub(g, column, first));
    RowLoop copy = {s->plane.row, s->own.column, .first = first, .end = end};
    row_plan(s, &copy, running_stores(g, row, NODES(state_in_output(r, place))));
    r->running->copy = NEW(g->arena, copy);
    running_along_define(r, span_room(r));
    return running_along(r, row, span_room(r));
}

static Nodes plan_on_stack(RunningPlanner *r) {
    Graph *g = r->graph;
    SweepPlanner *s = &r->s;
    CpuVariant *cpu = s->cpu;
    Node *span = r->along ? running_along_define(r, span_room(r)) : NULL;
    Node *strip = !r->down ? span : r->along ? strip_with_halo(r) : running_down_pitch(r);
    PUSH(g->arena, cpu->tasks, cpu_tile_loop(s->kernel, cpu, s->columns, strip, 0));
    if (!r->down) return running_along(r, r->element, span_room(r));

    Node *first = cpu->left, *end = cpu->right;
    if (r->along) {
        Footprint f = window_footprint(g, r->along);
        first = ix_add(g, first, f.low), end = ix_add(g, end, f.high);
    }
    Tensors arrays = running_down(r, first, end, (Nodes){0});
    Nodes row = running_places(g, arrays, ix_sub(g, ir_index(g, s->own.column), first));
    return r->along ? running_along(r, row, span_room(r)) : row;
}

static Node *add(const PlanContext *context, Node *uncovered, Node *when, RunningForm form,
                 const char *reason) {
    if (cpu_covers(context, uncovered, when)) return uncovered;
    RunningPlanner r = begin(context, when, form);
    SweepPlanner *s = &r.s;
    Graph *g = r.graph;
    Nodes states = form.through_output ? plan_through_output(&r) : plan_on_stack(&r);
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

// A condition on the windows' lengths that short ones meet, as a plain limit on each.
static Node *as_limits(const Kernel *kernel, Node *condition) {
    Graph *g = kernel->graph;
    Nodes lengths = {0};
    EACH (window, kernel->windows)
        if (!ir_is_const(window->count) && nodes_find(lengths, window->count) < 0)
            PUSH(g->arena, lengths, window->count);
    if (!lengths.count) return condition;
    int64_t longest = 0;
    for (int64_t step = MOST_ELEMENTS; step; step /= 2) {
        Node *length = ix(g, longest + step);
        if (ir_is(ir_substitute(g, NODES(condition), lengths, NODES(length, length)).at[0], true))
            longest += step;
    }
    Node *limits = ir_bool(g, longest);
    EACH (length, lengths) limits = ir_and(g, limits, ix_at_most(g, *length, longest));
    return limits;
}

static Node *is_countable(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Node *all = ix_at_most(g, passes_window_size(kernel), MOST_ELEMENTS);
    EACH (window, kernel->windows)
        all = ir_and(g, all, ix_at_most(g, window->count, MOST_ELEMENTS));
    return all;
}

// Whether a window is too long to fold anew for each output, or in segments.
static Node *is_long(const RunningPlanner *r) {
    const Kernel *kernel = r->s.kernel;
    const Tuning *t = r->s.tuning;
    Graph *g = r->graph;
    Dims kept = kernel_kept_dims(kernel);
    bool gathers =
        r->down && r->along && LAST(kept) != r->along->out && !ir_is(LAST(kept)->size, 1);
    Node *any = ir_bool(g, false);
    EACH (window, kernel->windows) {
        int least = t->running_window;
        if (r->fold->is_regroupable && window_is_fixed(g, window))
            least = window == r->down ? t->running_fixed_rows : t->running_fixed_columns;
        else if (!r->fold->is_regroupable && kernel->windows.count > 1)
            least = t->running_side;
        if (gathers) least *= t->running_gather_factor;
        any = ir_or(g, any, ix_at_least(g, window->count, least));
    }
    return any;
}

static Node *add_for_two(const PlanContext *context, Node *uncovered, const RunningPlanner *r,
                         Node *when) {
    Graph *g = r->graph;
    RunningForm form = {r->down, r->along, false};
    Node *strip = strip_with_halo(r), *fits = ix_at_least(g, strip, r->lanes);
    Node *can_spare = ir_bool(g, spare_output(r));
    can_spare = ir_and(g, can_spare, ir_binary(g, OP_EQ, r->s.columns.count, r->along->dim->size));
    can_spare = ir_and(g, can_spare,
                       ix_at_most(g, ix_add(g, r->s.columns.count, r->along->count), r->room));
    const Kernel *kernel = context->lowered;
    Node *is_wide =
        ir_binary(g, OP_LE, ix_times(g, r->along->count, r->s.tuning->running_strip_halos), strip);
    Node *limits = ir_and(g, is_countable(kernel), running_down_fits(r));
    Node *spares = ir_and(g, ir_not(g, as_limits(kernel, ir_and(g, limits, is_wide))),
                          ir_and(g, as_limits(kernel, limits), can_spare));
    uncovered =
        add(context, uncovered, ir_and(g, when, spares), (RunningForm){r->down, r->along, true},
            "a running window down the rows, into the output, and then one along them");
    return add(context, uncovered, ir_and(g, when, as_limits(kernel, ir_and(g, limits, fits))),
               form, "a running window down the rows, and then one along them");
}

Node *cpu_plan_running_windows(const PlanContext *family, Node *uncovered) {
    const Kernel *kernel = family->kernel;
    Graph *g = kernel->graph;
    if (!cpu_is_unscheduled(family) || kernel->kind == KERNEL_REDUCE || !kernel->windows.count ||
        running_obstacle(kernel))
        return uncovered;
    bool may_be_long = false;
    EACH (window, kernel->windows)
        may_be_long |= !ir_is_const(window->count) || window->count->value.i > MAX_LANE_STRIDE;
    PlanContext context = *family;
    context.lowered = may_be_long
                          ? lower_kernel(kernel, METHOD_ONE_PASS,
                                         &(Storage){.most_inlined = family->tuning->running_size})
                          : NULL;
    if (!context.lowered ||
        ir_size(g, kernel_roots(context.lowered)) > family->tuning->running_size)
        return uncovered;

    Dims kept = kernel_kept_dims(kernel);
    const Window *first = context.lowered->windows.at, *last = &LAST(context.lowered->windows);
    bool is_swapped = dims_find(kept, first->out) > dims_find(kept, last->out);
    RunningForm form = {first == last ? NULL
                        : is_swapped  ? last
                                      : first,
                        is_swapped ? first : last, false};
    if (dims_find(kept, first->out) < 0 || dims_find(kept, last->out) < 0) return uncovered;
    RunningPlanner r = begin(&context, ir_bool(g, true), form);
    if (!r.fold || r.lanes < 2 || span_room(&r) < 3 * ALIGNED) return uncovered;
    if (form.down) return add_for_two(&context, uncovered, &r, is_long(&r));

    if (LAST(kept) != last->out) {
        RunningPlanner down = begin(&context, ir_bool(g, true), (RunningForm){.down = last});
        Node *when = ir_and(
            g,
            ir_and(g, is_long(&down),
                   as_limits(kernel, ir_and(g, is_countable(kernel), running_down_fits(&down)))),
            ix_at_least(g, down.s.columns.count, family->tuning->running_columns));
        uncovered = add(&context, uncovered, when, (RunningForm){.down = last},
                        "a running window down the rows");
    }
    return add(&context, uncovered, ir_and(g, is_long(&r), is_countable(kernel)), form,
               "a running window, scanned along the rows");
}
