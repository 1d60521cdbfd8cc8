// Fills gpu/scans.cu.in.
#include "plan/gpu/scans.h"

#include "emit/gpu/device.h"
#include "emit/gpu/step.h"
#include "emit/interface.h"

#define FILES "gpu/scans.cu.in " DEVICE_FILES

static void bind_members(Scope *scope, Nodes variables, const char *state) {
    for (int i = 0; i < variables.count; i++)
        scope_bind(scope, variables.at[i], text_format(scope->lines.arena, "%s.s%d", state, i));
}

// Lines that set the members of a struct.
static const char *member_lines(const Scope *outer, const char *state, Nodes values) {
    Scope *scope = scope_new(outer->printer, outer);
    print_expect(scope, values);
    for (int i = 0; i < values.count; i++) {
        const char *value = print_bare(scope, values.at[i]);
        scope_line(scope, "%s.s%d = %s;", state, i, value);
    }
    return scope_take(scope);
}

// Returns the scope of a row, in which what is held of the current run is known.
static Scope *fill_row(Holes *holes, Printer *printer, const GpuScans *s, Nodes roots) {
    Graph *g = printer->graph;
    const ScanStep *step = &s->step;
    ScanLoop scan = step->shared.loop.dim ? step->shared : step->ordered;
    Scope *function = scope_new(printer, NULL);
    Digits digits = digits_of(g, step->kept, 1);
    print_radices(function, digits);
    print_expect(function, NODES(s->rows, s->across, s->along, scan.loop.count));
    holes_set(holes, "rows", print_bare(function, s->rows));
    holes_set(holes, "length", print_bare(function, scan.loop.count));
    holes_set(holes, "across", print_scalar(function, s->across));
    if (!ir_is_const(s->across)) scope_bind(function, s->across, holes_get(holes, "across"));
    holes_set(holes, "along", print_scalar(function, s->along));
    holes_set(holes, "lines", scope_take(function));
    if (!ir_is_const(s->along)) scope_bind(function, s->along, "along");
    holes_set(holes, "i", index_name(g->arena, scan.loop.dim));
    holes_flag(holes, "goes_back", scan.is_backward);
    holes_number(holes, "runs", s->runs);
    holes_number(holes, "run_length", s->run_length);

    Scope *row = scope_new(printer, function);
    if (s->member) scope_bind(row, s->member, "member");
    Nodes values = nodes_concat(g, nodes_concat(g, roots, s->loads.values),
                                stores_values(g, step->row_stores));
    print_digits(row, digits, "row", false,
                 nodes_concat(g, values,
                              nodes_concat(g, stores_roots(g, step->stores),
                                           stores_roots(g, step->row_stores))));
    print_hoist(row, values, dim_bit(scan.loop.dim) | STATE_DIMS);
    EACH (variable, s->loads.variables) {
        const char *name = print_name(printer, (*variable)->label);
        Holes *held = holes_item(holes, "held");
        holes_set(held, "type", print_type((*variable)->type));
        holes_set(held, "array", name);
        scope_bind(row, *variable, text_concat(g->arena, name, "[run]"));
    }
    holes_set(holes, "indices", scope_take(row));
    holes_set(holes, "loads", print_step(row, &s->loads));
    return row;
}

static void fill_row_stores(Holes *holes, Scope *row, const ScanStep *step) {
    holes_set(holes, "row_stores", print_step(row, &(Step){.stores = step->row_stores}));
}

static void emit_in_order(Functions *f, Holes *holes, const GpuScans *s) {
    Graph *g = f->printer->graph;
    const ScanStep *step = &s->step;
    Scope *row = fill_row(holes, f->printer, s, scan_step_roots(g, step));
    print_declare(row, step->states.variables, step->states.firsts);
    holes_set(holes, "first_states", scope_take(row));
    Step own = {.variables = step->states.variables, .values = step->states.nexts};
    Node *writes = scope_variable(row, TYPE_BOOL, "writes");
    Stores stores = stores_if(g, writes, step->stores);
    holes_flag(holes, "grouped", s->member);
    if (s->member) {
        Pass pass = {.total = step->sums.variables, .other_total = step->other_sums};
        const Holes *state = gpu_define_state(f, holes, &pass, step->sums_join);
        gpu_define(f, state, "between_lanes");
        gpu_define(f, state, "in_a_warp");
        holes_set(holes, "state", holes_get(state, "state"));
        bind_members(row, step->sums.variables, "sums");
        own.variables = nodes_concat(g, own.variables, step->sums.variables);
        own.values = nodes_concat(g, own.values, step->sums.nexts);
        holes_set(holes, "stores", print_step(row, &(Step){.stores = stores}));
    } else {
        own.stores = stores;
    }
    holes_set(holes, "step", print_step(row, &own));
    fill_row_stores(holes, row, step);
    gpu_add_kernel(f, FILES, "in_order", holes);
}

static void emit_team(Functions *f, Holes *holes, const GpuScans *s) {
    Graph *g = f->printer->graph;
    Nodes roots = step_roots(g, &s->stores), values = {0};
    Stores stores = stores_from(g, roots);
    EACH (store, stores) nodes_append(g, &values, NODES(store->value, store->when));
    EACH (level, s->levels) nodes_append(g, &values, level->total);
    Scope *row = fill_row(holes, f->printer, s, values);
    int words = 0;
    EACH (each, s->levels) {
        const Pass *pass = &each->level->pass;
        Holes *item = holes_item(holes, "levels"),
              *state = gpu_define_state(f, holes, pass, pass->total_join);
        holes_number(state, "most_across",
                     ir_is_const(s->across) ? s->across->value.i
                                            : (int64_t)range_of(s->step.ranges, s->across).high);
        gpu_define(f, state, "between_lanes");
        gpu_define(f, state, "scan_of_a_team");
        if (s->tiles) gpu_define(f, state, "look_back");
        const char *number = text_format(g->arena, "%d", (int)(each - s->levels.at) + 1);
        holes_set(item, "level", number);
        holes_flag(item, "only_totals", !each->level->is_ordered);
        holes_number(item, "scanned", each->level->is_ordered ? s->runs : 1);
        holes_set(item, "state", holes_get(state, "state"));
        holes_set(item, "team", template_render(DEVICE_FILES, "team_name", state));
        holes_number(item, "words_before", words);
        words += scan_level_words(each->level);
        holes_set(item, "identity",
                  member_lines(row, text_concat(g->arena, "none", number), pass->total_init));
        holes_set(item, "run_total", member_lines(row, "total", each->total));
        bind_members(row, each->level->before, text_format(g->arena, "before%s[run]", number));
        bind_members(row, pass->total, text_concat(g->arena, "carry", number));
    }
    holes_set(holes, "stores", print_step(row, &s->stores));
    fill_row_stores(holes, row, &s->step);
    gpu_add_kernel(f, FILES, "team", holes);
}

void gpu_scans_emit(Functions *f, const Variant *variant) {
    const GpuScans *s = variant->gpu->scans;
    f->printer->ranges = s->step.ranges;
    if (s->tiles) {
        Holes *clear = gpu_function_holes(f, variant->launches.at);
        Scope *scope = scope_new(f->printer, NULL);
        holes_set(clear, "bytes", print_scalar(scope, variant->workspace));
        holes_set(clear, "lines", scope_take(scope));
        gpu_add_kernel(f, FILES, "clear", clear);
    }
    Holes *holes = gpu_function_holes(f, &LAST(variant->launches));
    holes_declare(holes, "held levels");
    holes_set(holes, "reason", variant->reason);
    holes_flag(holes, "split", s->tiles);
    (s->levels.count ? emit_team : emit_in_order)(f, holes, s);
}
