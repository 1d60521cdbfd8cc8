// Fills the passes of gpu/reduce_passes.cu.in: the steps and stores of each, and its parts.
#include "emit/gpu/share.h"

// What the loop over `dims` need not repeat is computed first: in a tile, into an array.
static const char *hoist(Row *row, Nodes roots, DimSet dims) {
    if (!is_tile(row)) {
        print_hoist(row->scope, roots, dims);
        return scope_take(row->scope);
    }
    Graph *g = row->printer->graph;
    Nodes invariants = ir_invariants(g, roots, dims);
    Scope *scope = scope_new(row->printer, row->output);
    Text arrays = {.arena = g->arena};
    EACH (at, invariants) {
        Node *node = *at;
        bool is_position = node->exact || node->op == OP_BOUND;
        if ((!node->count && node->op != OP_LOAD) || is_position || map_get(&row->names, node))
            continue;
        const char *name = print_name(row->printer, ir_label(node));
        text_addf(&arrays, "%s %s[%d];\n", print_type(node->type), name, row->reduce->width);
        scope_line(scope, "%s[j] = %s;", name, print_bare(scope, node));
        scope_bind(row->output, node, text_format(g->arena, "%s[j]", name));
        map_put(&row->names, node, name);
    }
    return text_format(g->arena, "%s%s", text_string(&arrays),
                       row_each_output(row, scope_take(scope)));
}

static void add_changes(Graph *g, Nodes state, Nodes next, Nodes *variables, Nodes *values) {
    for (int i = 0; i < state.count; i++) {
        if (next.at[i] == state.at[i]) continue;
        PUSH(g->arena, *variables, state.at[i]);
        PUSH(g->arena, *values, next.at[i]);
    }
}

static Scope *element_scope(Share share, const PassRegisters *own, const Scope *state) {
    const GpuReduce *r = share.row->reduce;
    Scope *lane = share_lane_scope(share, state);
    for (const PassRegisters *earlier = r->registers.at; r->held && earlier < own; earlier++) {
        share_bind_registers(share, lane, earlier->ahead);
        share_bind_registers(share, lane, earlier->kept);
    }
    share_bind_registers(share, lane, own->ahead);
    return lane;
}

static const char *elements(Share share, const Pass *pass, const PassRegisters *own,
                            const Scope *state) {
    Graph *g = share.row->printer->graph;
    const GpuReduce *r = share.row->reduce;
    Scope *pack = scope_new(share.row->printer, state);
    if (r->group_lanes)
        print_hoist(pack, pass_values(g, pass), dim_bit(LAST(r->passes.folded).dim) | STATE_DIMS);
    const char *per_group = scope_take(pack);
    Scope *lane = element_scope(share, own, pack);
    Nodes variables = {0}, values = {0};
    add_changes(g, pass->state, pass->step, &variables, &values);
    EACH (kept, own->kept) {
        PUSH(g->arena, variables, ir_variable(g, kept->node->type, NULL, 0));
        PUSH(g->arena, values, kept->node);
        scope_bind(lane, LAST(variables), share_element(share, kept));
    }
    return text_concat(g->arena, per_group,
                       share_effects(share, own, lane, variables, values, pass->stores));
}

// Binds the variables in the scope, one for each output. Returns the lines that declare them.
static const char *declare(const Row *row, Scope *scope, Nodes variables, Nodes values) {
    Arena *arena = arena_of(row);
    Text arrays = {.arena = arena};
    EACH (variable, variables) {
        const char *name = print_name(row->printer, (*variable)->label);
        text_addf(&arrays, "%s %s%s;\n", print_type((*variable)->type), name,
                  holes_get(row->holes, "per_output"));
        scope_bind(scope, *variable, text_format(arena, "%s%s", name, is_tile(row) ? "[j]" : ""));
    }
    Scope *init = scope_new(row->printer, scope);
    print_effects(init, variables, values, (Stores){0});
    return text_concat(arena, text_string(&arrays), row_each_output(row, scope_take(init)));
}

static void fill_survey(Share share, const Pass *pass, const PassRegisters *own, const Scope *state,
                        Holes *holes) {
    const Row *row = share.row;
    Scope *scope = scope_new(row->printer, state);
    Nodes surveyed = ir_reach(row->printer->graph, pass->survey_step);
    PassRegisters reads = {0};
    EACH (pack, own->cached)
        if (nodes_find(surveyed, pack->node) >= 0) PUSH(arena_of(row), reads.cached, *pack);
    holes_set(holes, "survey_init", declare(row, scope, pass->survey, pass->survey_init));
    holes_set(holes, "survey",
              share_effects(share, &reads, element_scope(share, own, scope), pass->survey,
                            pass->survey_step, (Stores){0}));
    Nodes variables = {0}, values = {0};
    add_changes(row->printer->graph, pass->state, pass->rebase, &variables, &values);
    print_effects(scope, variables, values, (Stores){0});
    holes_set(holes, "rebase", row_each_output(row, scope_take(scope)));
}

// A thread's own part of a fold: how it starts, and how it is added to the total. Returns its
// scope.
static Scope *fill_part(const Row *row, const Pass *pass, Holes *holes) {
    Arena *arena = arena_of(row);
    Scope *scope = scope_new(row->printer, row->output);
    holes_set(holes, "init", "");
    holes_set(holes, "flush", "");
    if (!pass->state.count) return scope;
    holes_set(holes, "init", declare(row, scope, pass->state, pass->init));
    Scope *flush = scope_new(row->printer, scope);
    const char *name = print_name(row->printer, "part");
    for (int i = 0; i < pass->total.count; i++)
        scope_bind(flush, pass->other_total.at[i], text_format(arena, "%s.s%d", name, i));
    print_effects(flush, pass->other_total, pass->widen, (Stores){0});
    holes_set(holes, "part_name", name);
    holes_set(holes, "widen", scope_take(flush));
    holes_set(holes, "flush",
              row_each_output(row, template_render(REDUCE_FILES, "add_part", holes)));
    return scope;
}

void row_pass(Row *row, int number, Holes *holes) {
    const GpuReduce *r = row->reduce;
    Graph *g = row->printer->graph;
    const Pass *pass = &r->passes.passes.at[number];
    const PassRegisters *own = &r->registers.at[number];
    DimSet folded = loops_dims(r->passes.folded);
    folded |= nodes_dims(pass->state) >> MAX_DIMS << MAX_DIMS;
    holes_number(holes, "pass_number", number + 1);
    holes_set(holes, "invariants",
              hoist(row, nodes_concat(g, pass->step, stores_values(g, pass->stores)), folded));
    holes_flag(holes, "has_gaps",
               r->leader && r->passes.folded.count > 1 && (!r->held || number == 0));
    row_name_registers(row, own->ahead);
    row_name_registers(row, own->kept);
    for (int i = 0; i < share_count(row); i++) {
        Share share = share_of(row, i);
        Holes *item = share_add(share, holes);
        share_fill_fetch(share, own, item);
        holes_flag(item, "keeps", own->kept.count);
        holes_set(item, "clear", share_clear(share, own->kept));
        const Scope *state = fill_part(row, pass, item);
        if (pass->survey.count) fill_survey(share, pass, own, state, item);
        holes_set(item, "elements", elements(share, pass, own, state));
    }
}

const char *row_results(const Row *row) {
    const GpuReduce *r = row->reduce;
    Share share = {row, false, is_tile(row) ? r->width : 1, 1};
    return share_effects(share, &r->totals, scope_new(row->printer, row->output), (Nodes){0},
                         (Nodes){0}, r->passes.stores);
}
