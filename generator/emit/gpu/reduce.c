// Fills gpu/reduce.cu.in: a reduction's kernels, and the totals that their teams join.
#include "emit/gpu/reduce.h"

static bool has_one_member(const GpuReduce *r) {
    return r->team_bits && ir_is(r->team_bits, 0);
}

// Defines the type of a pass's totals, and the functions that join them. Returns its holes.
static Holes *define_total(Functions *f, const GpuReduce *r, const Pass *pass, const Holes *outer) {
    static const char *const collectives[][4] = {
        [TEAM_LANES] = {"between_lanes", "in_a_warp"},
        [TEAM_BLOCK] = {"between_lanes", "in_a_block"},
        [TEAM_CLUSTER] = {"between_lanes", "in_a_block", "in_a_cluster"},
        [TEAM_COLUMN] = {"between_lanes", "in_a_warp", "in_a_column"}};
    if (!pass->state.count) return NULL;
    // Without a join there is one part, which is the total.
    Holes *holes =
        gpu_define_state(f, outer, pass, r->passes.joins ? pass->total_join : pass->other_total);
    for (const char *const *section = collectives[r->team]; *section; section++)
        if (!has_one_member(r) && !pass->is_of_groups) gpu_define(f, holes, *section);
    for (const char *const *section = collectives[TEAM_LANES]; *section; section++)
        if (pass->is_of_groups) gpu_define(f, holes, *section);
    return holes;
}

static void set_per_output(const Row *row, Holes *holes, const char *hole, const char *section) {
    holes_set(holes, hole, row_each_output(row, template_render(REDUCE_FILES, section, holes)));
}

// A pass's item in the row. `type` is the holes of its total.
static Holes *add_pass(Row *row, int number, const Holes *type) {
    const GpuReduce *r = row->reduce;
    const Pass *pass = &r->passes.passes.at[number];
    Graph *g = row->printer->graph;
    Holes *holes = holes_item(row->holes, "passes");
    holes_set(holes, "join", "");
    holes_flag(holes, "of_groups", pass->is_of_groups);
    holes_flag(holes, "fetches_next", r->part && number == 0);
    if (!pass->state.count) return holes;

    holes_set(holes, "state", holes_get(type, "state"));
    holes_set(holes, "prefix", holes_get(type, "prefix"));
    const char *name = print_name(row->printer, "total");
    const char *total = text_format(g->arena, "%s%s", name,
                                    pass->is_of_groups                     ? "[k]"
                                    : *holes_get(row->holes, "per_output") ? "[j]"
                                                                           : "");
    holes_set(holes, "total_name", name);
    holes_set(holes, "total", total);
    for (int i = 0; i < pass->total.count; i++)
        scope_bind(row->output, pass->total.at[i], text_format(g->arena, "%s.s%d", total, i));
    Scope *init = scope_new(row->printer, row->output);
    print_effects(init, pass->total, pass->total_init, (Stores){0});
    holes_set(holes, "total_init", row_each_output(row, scope_take(init)));
    if (!has_one_member(r) && !pass->is_of_groups) set_per_output(row, holes, "join", "join_team");
    if (!r->parts) return holes;

    holes_number(holes, "bytes_before", gpu_reduce_part_bytes(r, number));
    Node *output = ix(g, 0);
    EACH (loop, r->passes.kept)
        output = ix_add(g, ix_mul(g, output, loop->count), ir_index(g, loop->dim));
    Scope *place = scope_new(row->printer, row->output);
    holes_set(holes, "output", print_scalar(place, output));
    holes_set(holes, "output_lines", scope_take(place));
    set_per_output(row, holes, "gather", "gather_part");
    set_per_output(row, holes, "publish", "publish_part");
    return holes;
}

// The holes of a function's first lines, which place its threads. Returns their scope.
static Scope *set_up(const GpuReduce *r, Printer *printer, Holes *holes) {
    Graph *g = printer->graph;
    Scope *scope = scope_new(printer, NULL);
    Node *rows = loops_count(g, gpu_reduce_rows(g, r)), *bits = r->team_bits;
    print_expect(scope, NODES(rows, bits ? bits : rows, r->parts ? r->parts : rows));
    holes_declare(holes, "parts passes results state gathers tile stash");
    holes_set(holes, "rows", print_bare(scope, rows));
    if (bits && r->team != TEAM_THREAD) holes_set(holes, "bits", print_scalar(scope, bits));
    if (r->parts) holes_set(holes, "parts", print_bare(scope, r->parts));
    if (r->parts && r->team == TEAM_COLUMN)
        holes_set(holes, "outputs", print_bare(scope, loops_count(g, r->passes.kept)));
    if (r->part) holes_set(holes, "row_parts", print_bare(scope, r->part->size));
    holes_number(holes, "group_lanes", r->group_lanes);
    holes_flag(holes, "groups_span_lanes", r->group_lanes > 1);
    holes_flag(holes, "fixed_parts", r->parts && ir_is_const(r->parts));
    holes_set(holes, "setup", scope_take(scope));
    holes_set(holes, "block_size", r->any_block ? "(int)blockDim.x" : holes_get(holes, "threads"));
    holes_flag(holes, "has_spare_slots", r->held && !ir_is_const(loops_count(g, r->passes.folded)));
    holes_flag(holes, "in_block", r->team == TEAM_BLOCK);
    holes_flag(holes, "in_column", r->team == TEAM_COLUMN);
    holes_flag(holes, "has_idle_teams", r->team == TEAM_LANES || r->team == TEAM_COLUMN);
    holes_flag(holes, "replaces", r->replaces && !r->parts && !has_one_member(r));
    return scope;
}

// Whether the roots read the totals of the pass.
static bool reads_totals(Graph *g, Nodes roots, const Pass *pass) {
    Nodes all = ir_reach(g, roots);
    EACH (total, pass->total)
        if (nodes_find(all, *total) >= 0) return true;
    return false;
}

// One launch of a split: the pass of its number, or after the last of those, the stores per row.
static void fill_split(Row *row, int number, Holes *const *types) {
    Graph *g = row->printer->graph;
    const Passes *passes = &row->reduce->passes;
    bool finishes = number == passes->passes.count;
    Nodes roots =
        finishes ? stores_roots(g, passes->stores) : pass_roots(g, &passes->passes.at[number]);
    for (int p = 0; p < number; p++)
        if (reads_totals(g, roots, &passes->passes.at[p]))
            holes_flag(add_pass(row, p, types[p]), "gathers", true);
    holes_flag(row->holes, "finishes", finishes);
    holes_flag(row->holes, "backwards", number % 2);
    if (finishes)
        holes_set(row->holes, "results", row_results(row));
    else
        row_pass(row, number, add_pass(row, number, types[number]));
}

static const char *section_of(const GpuReduce *r) {
    static const char *const sections[] = {[TEAM_THREAD] = "serial",
                                           [TEAM_LANES] = "warp",
                                           [TEAM_BLOCK] = "block_per_row",
                                           [TEAM_CLUSTER] = "cluster_per_row",
                                           [TEAM_COLUMN] = "tiled"};
    static const char *const with_parts[] = {[TEAM_LANES] = "warp_per_part",
                                             [TEAM_BLOCK] = "block_per_part",
                                             [TEAM_CLUSTER] = "cluster_per_part"};
    return r->parts ? "split" : (r->part ? with_parts : sections)[r->team];
}

void gpu_reduce_emit(Functions *f, const Variant *variant) {
    const GpuReduce *r = variant->gpu->reduce;
    if (variant->launches.at[0].reuses_function) return;
    Printer *printer = f->printer;
    printer->ranges = r->passes.ranges;
    int count = r->passes.passes.count;
    Holes **types = NEW_ARRAY(f->text.arena, Holes *, count);
    for (int p = 0; p < count; p++)
        types[p] = define_total(f, r, &r->passes.passes.at[p],
                                gpu_function_holes(f, variant->launches.at));

    for (int number = 0; number < variant->launches.count; number++) {
        Holes *holes = gpu_function_holes(f, &variant->launches.at[number]);
        const GpuReduce *own = r->parts && number == count ? r->finish : r;
        const Scope *function = set_up(own, printer, holes);
        Row *row = row_new(own, function, holes, r->parts ? number < count : count);
        if (r->part) row_parts(row, function);
        if (r->parts) {
            fill_split(row, number, types);
        } else {
            row_stash(row);
            for (int p = 0; p < count; p++) row_pass(row, p, add_pass(row, p, types[p]));
            holes_set(holes, "results", row_results(row));
        }
        gpu_add_kernel(f, REDUCE_FILES, section_of(r), holes);
    }
}
