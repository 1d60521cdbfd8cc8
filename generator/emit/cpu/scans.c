// Fills cpu/scans.c.in.
#include "emit/cpu/cpu.h"

#define FILES "cpu/scans.c.in cpu/cpu.c.in"

typedef struct {
    Function f;
    Graph *graph;
    const CpuScans *scans;
    const ScanStep *step;
    Nodes *runs, *starts; // of each level: the state of the current run, and that before it
} ScanWriter;

static Nodes variables_like(Graph *g, Nodes likes) {
    Nodes variables = nodes_copy(g, likes);
    for (int i = 0; i < likes.count; i++)
        variables.at[i] = ir_variable(g, likes.at[i]->type, likes.at[i]->label, likes.at[i]->dims);
    return variables;
}

static Scope *lanes_of(const ScanWriter *w, const Scope *outer, const char *count) {
    return cpu_lanes(outer, w->scans->lane, w->scans->lanes, count, STATE_DIMS);
}

// Gives each variable the name of a constant with that value.
static void bind_values(Scope *scope, Nodes variables, Nodes values) {
    const char **names = NEW_ARRAY(scope->lines.arena, const char *, values.count);
    print_expect(scope, values);
    for (int i = 0; i < values.count; i++)
        names[i] = print_constant_line(scope, values.at[i], variables.at[i]->label);
    for (int i = 0; i < values.count; i++)
        (scope->lanes.dim ? scope_bind_vector : scope_bind)(scope, variables.at[i], names[i]);
}

// Each vector, moved across its lanes by a helper. `fill` and `last` may be empty.
static Nodes moved(Scope *scope, const char *name, Nodes vectors, Nodes fill, const char *last) {
    Graph *g = scope->printer->graph;
    Nodes results = variables_like(g, vectors);
    for (int i = 0; i < vectors.count; i++) {
        Text call = {.arena = g->arena};
        text_addf(
            &call, "%s(%s",
            helper_vector(scope->printer->helpers, name, vectors.at[i]->type, scope->lanes.width),
            print_vector(scope, vectors.at[i]));
        if (fill.count) text_addf(&call, ", %s", print_vector(scope, fill.at[i]));
        text_addf(&call, "%s%s)", *last ? ", " : "", last);
        scope_bind_vector(scope, results.at[i], call.bytes);
    }
    return results;
}

// Sklansky's scan of the lanes. Returns the run's next state.
static Nodes scan_lanes(const ScanWriter *w, Scope *scope, const ScanLevel *level) {
    Graph *g = w->graph;
    const Pass *pass = &level->pass;
    bool is_backward = w->step->shared.is_backward;
    int lanes = w->scans->lanes, number = (int)(level - w->step->levels.at);
    Nodes own = variables_like(g, pass->state), carry = variables_like(g, pass->state),
          values = nodes_copy(g, level->element);
    for (int i = 0; i < values.count && scope->lanes.count; i++)
        values.at[i] = ir_select(g, cpu_lanes_in_use(scope), values.at[i], pass->init.at[i]);
    bind_values(scope, own, values);
    for (int gap = 1; gap < lanes; gap *= 2) {
        Nodes earlier = moved(scope, is_backward ? "from_above" : "from_below", own, pass->init,
                              text_format(g->arena, "%d", gap));
        values = scan_level_join(g, level, earlier, own);
        bind_values(scope, own = variables_like(g, own), values);
    }
    bind_values(scope, carry, scan_level_join(g, level, w->starts[number], w->runs[number]));
    bind_values(scope, level->through, scan_level_join(g, level, carry, own));
    bind_values(scope, level->before,
                moved(scope, is_backward ? "shift_down" : "shift_up", level->through, carry, ""));
    return scan_level_join(g, level, w->runs[number],
                           moved(scope, "spread", own, (Nodes){0},
                                 text_format(g->arena, "%d", is_backward ? 0 : lanes - 1)));
}

static Stores state_stores(const ScanWriter *w, Scope *scope, Nodes values) {
    Graph *g = w->graph;
    Stores stores = {0};
    for (int i = 0; i < values.count; i++) {
        Node *value = values.at[i], *state = w->step->states.variables.at[i];
        // Going back, the lanes past the end of a row hold the states of the vector before.
        if (scope->lanes.count && w->step->shared.is_backward)
            value = ir_select(g, cpu_lanes_in_use(scope), value, state);
        if (values.at[i] != state)
            PUSH(g->arena, stores, (Store){w->scans->places.at[i], value, ir_bool(g, true)});
    }
    return stores;
}

// Of one vector: for each member of its group, if it has one, and then its outputs.
static void fill_vector(const ScanWriter *w, Holes *holes, const Scope *outer, const char *count) {
    Graph *g = w->graph;
    const ScanStep *step = w->step;
    Scope *scope = lanes_of(w, outer, count), *member = scope;
    if (step->group.dim) {
        print_hoist(scope, nodes_concat(g, step->states.nexts, step->sums.nexts),
                    dim_bit(step->group.dim) | STATE_DIMS);
        print_declare(scope, step->sums.variables, step->sums.firsts);
        holes_set(holes, "sums", scope_take(scope));
        member = scope_new(scope->printer, scope);
    }
    bind_values(member, step->states.variables, w->scans->places);
    Nodes variables = nodes_copy(g, step->sums.variables), values = nodes_copy(g, step->sums.nexts);
    EACH (level, step->levels) {
        nodes_append(g, &variables, w->runs[level - step->levels.at]);
        nodes_append(g, &values, scan_lanes(w, scope, level));
    }
    Stores stores = state_stores(w, member, step->states.nexts), outputs = step->stores;
    if (step->group.dim) {
        print_effects(member, variables, values, stores);
        holes_set(holes, "member", scope_take(member));
        variables = values = (Nodes){0}, stores = (Stores){0};
    }
    if (w->f.variant->splits) {
        Node *writes = scope_variable(scope, TYPE_BOOL, "writes");
        outputs = stores_if(g, writes, outputs);
    }
    EACH (store, outputs) PUSH(g->arena, stores, *store);
    print_effects(scope, variables, values, stores);
    holes_set(holes, "step", scope_take(scope));
}

// Sets the hole to lines that give the totals the join of two others.
static void fill_join(Holes *holes, const char *hole, const Scope *outer, const Pass *pass,
                      Nodes totals, Nodes first, Nodes second) {
    Graph *g = outer->printer->graph;
    cpu_fill_assignment(holes, hole, outer, totals,
                        ir_substitute(g, pass->total_join,
                                      nodes_concat(g, pass->total, pass->other_total),
                                      nodes_concat(g, first, second)));
}

// In a split, a level's totals are those of the earlier parts. Returns those of the current one.
static Nodes fill_part(const ScanWriter *w, Holes *holes, Scope *row, const Pass *pass) {
    Graph *g = w->graph;
    Nodes own = variables_like(g, pass->total), published = variables_like(g, pass->total);
    cpu_fill_assignment(holes, "restart", row, pass->total, pass->total_init);
    print_declare(row, own, pass->total_init);
    holes_set(holes, "declare_part", scope_take(row));
    for (int i = 0; i < own.count; i++) {
        const char *name = print_bare(row, own.at[i]);
        holes_set(holes_item(holes, "published"), "total", name);
        holes_setf(holes_item(w->f.holes, "shared"), "member", "%s %s[%d]",
                   print_type(own.at[i]->type), name, w->scans->most_parts);
        scope_bind(row, published.at[i], text_format(g->arena, "shared->%s[part]", name));
    }
    fill_join(holes, "join_earlier", row, pass, pass->total, pass->total, published);
    fill_join(holes, "join_part", row, pass, pass->total, pass->total, own);
    return own;
}

// `row` gets the totals, and `run` the vectors that carry them along a run.
static void fill_level(const ScanWriter *w, Scope *row, Scope *run, const ScanLevel *level) {
    Graph *g = w->graph;
    const Pass *pass = &level->pass;
    int number = (int)(level - w->step->levels.at);
    Holes *holes = holes_item(w->f.holes, "levels");
    print_declare(row, pass->total, pass->total_init);
    holes_set(holes, "declare_totals", scope_take(row));
    Nodes own = pass->total, so_far = pass->total;
    if (w->f.variant->splits) {
        own = fill_part(w, holes, row, pass);
        so_far = ir_substitute(g, pass->total_join, pass->other_total, own);
    }
    Scope *scalar = scope_new(row->printer, row);
    Nodes start = variables_like(g, pass->state), ended = variables_like(g, pass->state);
    EACH (value, start) (*value)->dims = 0;
    bind_values(scalar, start, ir_substitute(g, level->narrow, pass->total, so_far));
    text_add(&run->lines, scope_take(scalar));
    EACH (value, start) scope_bind(run, *value, print_bare(scalar, *value));
    w->starts[number] = variables_like(g, pass->state);
    bind_values(run, w->starts[number], start);
    print_declare(run, w->runs[number] = variables_like(g, pass->state), pass->init);
    holes_set(holes, "begin_run", scope_take(run));
    for (int i = 0; i < ended.count; i++)
        scope_bind(row, ended.at[i],
                   text_format(g->arena, "%s[0]", print_vector(run, w->runs[number].at[i])));
    fill_join(holes, "end_run", row, pass, own, own,
              ir_substitute(g, pass->widen, pass->state, ended));
}

static void fill_loop(Holes *holes, Scope *scope, Loop loop, const char *flag, const char *index,
                      const char *length) {
    holes_flag(holes, flag, loop.dim);
    if (!loop.dim) return;
    holes_set(holes, index, index_name(scope->lines.arena, loop.dim));
    holes_set(holes, length, print_scalar(scope, loop.count));
}

const char *cpu_emit_scans(Function f) {
    Printer *printer = f.task->printer;
    Graph *g = printer->graph;
    const CpuScans *scans = f.variant->cpu->scans;
    const ScanStep *step = &scans->step;
    const ScanWriter w = {f,
                          g,
                          scans,
                          step,
                          NEW_ARRAY(g->arena, Nodes, step->levels.count),
                          NEW_ARRAY(g->arena, Nodes, step->levels.count)};
    Holes *holes = f.holes;
    holes_declare(holes, "levels published");
    holes_number(holes, "N", scans->lanes);
    holes_number(holes, "run_length", (int64_t)scans->lanes * RENEWED_STEPS);
    holes_number(holes, "level_count", step->levels.count);
    holes_flag(holes, "has_lanes", scans->lanes > 1);
    holes_flag(holes, "strips", scans->strip);
    holes_flag(holes, "has_states", scans->places.count);
    holes_flag(holes, "goes_up", step->ordered.is_backward);
    holes_flag(holes, "goes_back", step->shared.is_backward);
    fill_loop(holes, f.task, step->ordered.loop, "goes_down", "row", "height");
    fill_loop(holes, f.task, step->shared.loop, "goes_along", "i", "length");
    fill_loop(holes, f.task, step->group, "grouped", "n", "members");
    DimSet moving = dims_set(f.variant->lowered->over) | STATE_DIMS;
    if (scans->strip) {
        moving |= dim_bit(scans->lane);
        holes_set(holes, "i", index_name(g->arena, scans->lane));
        holes_set(holes, "columns", print_scalar(f.task, scans->columns));
        holes_set(holes, "vector",
                  print_scalar(f.task, ir_index(g, LAST(f.variant->cpu->tasks).dim)));
        scope_bind(f.task, scans->left, "left");
    }
    print_hoist(f.task, scan_step_roots(g, step), moving);
    holes_set(holes, "invariants", scope_take(f.task));

    Scope *first = lanes_of(&w, f.task, "n"), *row = scope_new(printer, f.task),
          *run = lanes_of(&w, row, NULL);
    Stores firsts = {0};
    for (int i = 0; i < scans->places.count; i++)
        PUSH(g->arena, firsts,
             (Store){scans->places.at[i], step->states.firsts.at[i], ir_bool(g, true)});
    holes_set(holes, "first_states", print_stores(first, firsts));
    EACH (level, step->levels) fill_level(&w, row, run, level);
    fill_vector(&w, holes_item(holes, "whole"), run, NULL);
    if (scans->lanes > 1) fill_vector(&w, holes_item(holes, "tail"), run, "n");

    Scope *last = step->levels.count ? scope_new(printer, row) : lanes_of(&w, row, "n");
    if (step->row_stores.count) bind_values(last, step->states.variables, scans->places);
    holes_set(holes, "row_stores", print_stores(last, step->row_stores));
    return template_render(FILES, "function", holes);
}
