// Fills gpu/reduce_passes.cu.in: where a row lies, and the loads, steps and stores of each pass
// over it.
#include "emit/gpu/reduce.h"

#include "emit/gpu/packs.h"
#include "emit/interface.h"
#include "ir/linear.h"

// A part of a row that a team's threads take in turn: its packs, or its edges.
typedef struct {
    const Row *row;
    bool edges;
    int width, depth;
} Share;

static Arena *arena_of(const Row *row) {
    return row->printer->graph->arena;
}

static bool is_tile(const Row *row) {
    return row->reduce->team == TEAM_COLUMN && row->reduce->width > 1;
}

static Share share_of(const Row *row, bool edges) {
    const GpuReduce *r = row->reduce;
    return (Share){row, edges, edges ? 1 : r->width, edges ? r->edge_depth : r->depth};
}

static int share_count(const Row *row) {
    return row->reduce->leader ? 2 : 1;
}

static Holes *add_share(Share share, Holes *outer) {
    Holes *holes = holes_item(outer, "shares");
    holes_set(holes, "slots", share.edges ? "edges" : holes_get(outer, "pack_slots"));
    holes_flag(holes, "reads_stash", !share.edges && share.row->reduce->stash.count);
    if (share.edges) holes_number(holes, "edges", share.row->reduce->edges);
    holes_number(holes, "depth", share.depth);
    return holes;
}

static const char *each_lane(const Row *row, int width, const char *lines) {
    if (width == 1 || !*lines) return lines;
    Holes *holes = holes_new(arena_of(row), row->holes);
    holes_set(holes, "body", lines);
    return template_render(REDUCE_FILES, "each_lane", holes);
}

const char *row_each_output(const Row *row, const char *lines) {
    return each_lane(row, is_tile(row) ? row->reduce->width : 1, lines);
}

static const char *address_of(Scope *scope, const Node *place) {
    Graph *g = scope->printer->graph;
    return text_format(g->arena, "%s + %s", print_pointer(scope->printer, place->tensor),
                       print_scalar(scope, tensor_offset(g, place->tensor, place->args)));
}

// Declares the loops' indices at step `number` of their nest; the last counts in steps of `scale`.
static const char *indices(Scope *scope, Loops loops, const char *number, int scale) {
    Graph *g = scope->printer->graph;
    Node *step = ir_variable(g, TYPE_I64, NULL, 0);
    scope_bind(scope, step, number);
    Nodes values = loops_split(g, loops, step);
    if (loops.count) LAST(values) = ix_times(g, LAST(values), scale);
    print_expect(scope, values);
    for (int i = 0; i < loops.count; i++)
        scope_line(scope, "FC_UNUSED const int64_t %s = %s;", index_name(g->arena, loops.at[i].dim),
                   print_bare(scope, values.at[i]));
    return scope_take(scope);
}

static void measure(Row *row) {
    const GpuReduce *r = row->reduce;
    Graph *g = row->printer->graph;
    Loop last = LAST(r->passes.folded);
    Loops runs = gpu_reduce_runs(r);
    Holes *holes = row->holes;
    holes_set(holes, "int", r->is_short ? "int32_t" : "int64_t");
    holes_flag(holes, "packed", r->width > 1 && !is_tile(row));
    holes_set(holes, "pack_slots", r->width > 1 && !is_tile(row) ? "packs" : "elements");
    holes_flag(holes, "held", r->held);
    if (r->batches) holes_number(holes, "batches", r->batches);
    holes_set(holes, "along", index_name(g->arena, last.dim));
    holes_set(holes, "length", print_scalar(row->scope, last.count));
    if (runs.count) holes_set(holes, "runs", print_scalar(row->scope, loops_count(g, runs)));
    const char *run_indices = "";
    if (runs.count) run_indices = indices(scope_new(row->printer, row->scope), runs, "run", 1);
    if (r->leader) {
        Scope *scope = runs.count ? scope_new(row->printer, row->scope) : row->scope;
        holes_set(holes, "leader", address_of(scope, linear_origin(g, r->leader, last.dim)));
        holes_number(holes, "leader_bytes", type_size(r->leader->type));
        holes_number(holes, "last_lane", r->width - 1);
        if (runs.count) run_indices = text_format(g->arena, "%s%s", run_indices, scope_take(scope));
    }
    holes_set(holes, "run_indices", run_indices);
}

Row *row_new(const GpuReduce *r, const Scope *function, Holes *holes, bool reads) {
    Printer *printer = function->printer;
    Graph *g = printer->graph;
    Scope *scope = scope_new(printer, function);
    Row *row = NEW(
        g->arena, (Row){r, printer, holes, scope, scope, {.arena = g->arena}, {.arena = g->arena}});
    holes_declare(holes, "shares runs leader edges batches loaded kept tests survey");
    holes_number(holes, "width", r->width);
    holes_set(holes, "per_output", is_tile(row) ? text_format(g->arena, "[%d]", r->width) : "");
    Holes *place = holes_new(g->arena, holes);
    holes_set(place, "row_indices",
              indices(scope, gpu_reduce_rows(g, r), "row", is_tile(row) ? r->width : 1));
    if (is_tile(row)) {
        Loop along = gpu_reduce_along(g, r);
        Node *left = along.dim ? ix_sub(g, along.count, ir_index(g, along.dim)) : along.count;
        bool is_full = r->aligned || ir_is(gpu_divides(g, r->width, along.count), true);
        holes_number(holes, "tile", r->width);
        holes_set(
            place, "filled",
            print_scalar(scope, is_full ? ix(g, r->width) : ix_min(g, left, ix(g, r->width))));
        // The outputs that a tile lacks repeat its last one.
        row->output = scope_new(printer, scope);
        if (along.dim)
            scope_bind(row->output, ir_index(g, along.dim),
                       text_format(g->arena, "(%s + %s)", index_name(g->arena, along.dim),
                                   is_full ? "j" : "(j < filled ? j : filled - 1)"));
    }
    if (reads) measure(row);
    for (int i = 0; reads && i < share_count(row); i++) add_share(share_of(row, i), place);
    holes_set(place, "extent", scope_take(scope));
    holes_set(holes, "place", template_render(REDUCE_FILES, "where", place));
    return row;
}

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

static void name_registers(Row *row, Registers packs) {
    EACH (pack, packs) {
        const Node *node = pack->node;
        map_put(&row->names, node, print_name(row->printer, ir_label(node)));
    }
}

static bool moves_whole(Share share, const Packed *pack) {
    return pack->stride && !share.edges;
}

static const char *name_of(Share share, const Packed *pack) {
    return text_format(arena_of(share.row), "%s%s",
                       (const char *)map_get(&share.row->names, pack->node),
                       share.edges ? "_edge" : "");
}

static const char *pack_helper(Share share, const char *name, const Packed *pack) {
    return helper_vector(share.row->printer->helpers, name, pack->node->type, share.width);
}

// Element `j` of pack `k`.
static const char *element_of(Share share, const Packed *pack) {
    const char *name = text_concat(arena_of(share.row), name_of(share, pack), "[k]");
    if (moves_whole(share, pack))
        return pack_lane(share.row->printer, pack->node->type, share.width, name, "j");
    return text_concat(arena_of(share.row), name, share.width > 1 ? "[j]" : "");
}

static void declare_registers(Share share, Registers packs, Holes *holes, const char *list) {
    EACH (pack, packs) {
        bool whole = moves_whole(share, pack);
        holes_setf(holes_item(holes, list), "declaration",
                   whole || share.width == 1 ? "%s %s[%d]" : "%s %s[%d][%d]",
                   whole ? pack_helper(share, "type", pack) : print_type(pack->node->type),
                   name_of(share, pack), share.depth, share.width);
    }
}

static bool is_aligned(Share share, const Packed *pack) {
    const GpuReduce *r = share.row->reduce;
    return r->aligned || (pack->node == r->leader && ir_is(pack->stride, 1));
}

// The name of the thread's first pack in the stash; null if the load is not there.
static const char *stash_of(Share share, const Packed *pack) {
    return share.edges ? NULL : map_get(&share.row->stashed, pack->node);
}

// The start of a call that moves a pack: of `checked`, unless the pack is known to be aligned.
static const char *move(Share share, Scope *scope, const Packed *pack, const char *aligned,
                        const char *checked) {
    Arena *arena = arena_of(share.row);
    const char *address = address_of(scope, pack->node);
    if (!checked || is_aligned(share, pack))
        return text_format(arena, "%s(%s", pack_helper(share, aligned, pack), address);
    return text_format(arena, "%s(%s, %s, %s", pack_helper(share, checked, pack), address,
                       print_bare(scope, pack->stride),
                       is_tile(share.row) ? "filled" : holes_get(share.row->holes, "width"));
}

// For one element of a pack.
static Scope *lane_scope(Share share, const Scope *outer) {
    const Row *row = share.row;
    Scope *scope = scope_new(row->printer, outer);
    const Dim *along = LAST(row->reduce->passes.folded).dim;
    if (!is_tile(row) && share.width > 1)
        scope_bind(scope, ir_index(row->printer->graph, along),
                   text_format(arena_of(row), "(%s + j)", index_name(arena_of(row), along)));
    return scope;
}

// `narrow` is the helper for packs that may not be aligned; null if all of them are.
static const char *fetches(Share share, const Holes *holes, Registers packs, const char *narrow) {
    const Row *row = share.row;
    Scope *whole = scope_new(row->printer, row->scope), *lane = lane_scope(share, row->output);
    EACH (pack, packs) {
        if (stash_of(share, pack))
            scope_line(whole, "%s[k] = %s(%s + (turn%s + k) * (stash_step / %d));",
                       name_of(share, pack), pack_helper(share, "load", pack),
                       stash_of(share, pack), holes_get(holes, "pass_number"),
                       type_size(pack->node->type));
        else if (moves_whole(share, pack))
            scope_line(whole, "%s[k] = %s);", name_of(share, pack),
                       move(share, whole, pack, "load", narrow));
        else
            scope_line(lane, "%s = %s;", element_of(share, pack), print_bare(lane, pack->node));
    }
    return text_format(arena_of(row), "%s%s", scope_take(whole),
                       each_lane(row, share.width, scope_take(lane)));
}

static void fill_fetch(Share share, const PassRegisters *own, Holes *holes) {
    declare_registers(share, own->ahead, holes, "loaded");
    declare_registers(share, own->kept, holes, "kept");
    Scope *scope = scope_new(share.row->printer, share.row->scope);
    EACH (pack, own->ahead) {
        if (!moves_whole(share, pack) || is_aligned(share, pack) || stash_of(share, pack)) continue;
        Holes *test = holes_item(holes, "tests");
        holes_setf(test, "is_wide", "%s)", move(share, scope, pack, NULL, "is_wide"));
        holes_set(test, "lines", scope_take(scope));
    }
    holes_flag(holes, "first_round", own->ahead.count || *holes_get(holes, "has_gaps"));
    holes_set(holes, "fetches", fetches(share, holes, own->ahead, NULL));
    if (holes_get(holes, "tests"))
        holes_set(holes, "narrow_fetches", fetches(share, holes, own->ahead, "pick"));
}

static const char *clear(Share share, Registers packs) {
    Text lines = {.arena = arena_of(share.row)};
    EACH (pack, packs) text_addf(&lines, "%s = 0;\n", element_of(share, pack));
    return each_lane(share.row, share.width, text_string(&lines));
}

static const Packed *result_for(Share share, const PassRegisters *own, const Store *store) {
    EACH (pack, own->results)
        if (pack->node == store->place && moves_whole(share, pack)) return pack;
    return NULL;
}

// One pack's assignments and stores, between the wide loads and stores that serve them.
static const char *effects(Share share, const PassRegisters *own, Scope *lane, Nodes variables,
                           Nodes values, Stores stores) {
    const Row *row = share.row;
    Graph *g = row->printer->graph;
    Scope *whole = scope_new(row->printer, row->scope);
    EACH (pack, own->cached) {
        if (!moves_whole(share, pack)) continue;
        const char *name = print_name(row->printer, pack->node->tensor->name);
        scope_line(whole, "const %s %s = %s);", pack_helper(share, "type", pack), name,
                   move(share, whole, pack, "load", "gather"));
        scope_bind(lane, pack->node,
                   pack_lane(row->printer, pack->node->type, share.width, name, "j"));
    }
    Node *is_filled = is_tile(row) ? ir_variable(g, TYPE_BOOL, NULL, 0) : ir_bool(g, true);
    if (is_tile(row)) scope_bind(lane, is_filled, "(j < filled)");
    Stores singly = {0};
    Text after = {.arena = g->arena};
    EACH (store, stores) {
        const Packed *pack = result_for(share, own, store);
        if (!pack) {
            PUSH(g->arena, singly,
                 (Store){store->place, store->value, ir_and(g, is_filled, store->when)});
            continue;
        }
        Result result = result_declare(whole, pack->node->tensor, pack->node->type, share.width,
                                       NODES(store->value));
        scope_bind(lane, pack->node, text_concat(g->arena, result.lanes, "[j]"));
        nodes_append(g, &variables, NODES(pack->node));
        nodes_append(g, &values, NODES(result_lane(result, store->value)));
        text_addf(&after, "%s, %s);\n", move(share, whole, pack, "put", "scatter"), result.pack);
    }
    print_effects(lane, variables, values, singly);
    return text_format(g->arena, "%s%s%s", scope_take(whole),
                       each_lane(row, share.width, scope_take(lane)), text_string(&after));
}

static void bind_registers(Share share, Scope *lane, Registers packs) {
    EACH (pack, packs) scope_bind(lane, pack->node, element_of(share, pack));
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
    Scope *lane = lane_scope(share, state);
    for (const PassRegisters *earlier = r->registers.at; r->held && earlier < own; earlier++) {
        bind_registers(share, lane, earlier->ahead);
        bind_registers(share, lane, earlier->kept);
    }
    bind_registers(share, lane, own->ahead);
    return lane;
}

static const char *elements(Share share, const Pass *pass, const PassRegisters *own,
                            const Scope *state) {
    Graph *g = share.row->printer->graph;
    Scope *lane = element_scope(share, own, state);
    Nodes variables = {0}, values = {0};
    add_changes(g, pass->state, pass->step, &variables, &values);
    EACH (pack, own->kept) {
        PUSH(g->arena, variables, ir_variable(g, pack->node->type, NULL, 0));
        PUSH(g->arena, values, pack->node);
        scope_bind(lane, LAST(variables), element_of(share, pack));
    }
    return effects(share, own, lane, variables, values, pass->stores);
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
              effects(share, &reads, element_scope(share, own, scope), pass->survey,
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
    name_registers(row, own->ahead);
    name_registers(row, own->kept);
    for (int i = 0; i < share_count(row); i++) {
        Share share = share_of(row, i);
        Holes *item = add_share(share, holes);
        fill_fetch(share, own, item);
        holes_flag(item, "keeps", own->kept.count);
        holes_set(item, "clear", clear(share, own->kept));
        const Scope *state = fill_part(row, pass, item);
        if (pass->survey.count) fill_survey(share, pass, own, state, item);
        holes_set(item, "elements", elements(share, pass, own, state));
    }
}

void row_stash(Row *row) {
    Share share = share_of(row, false);
    Scope *scope = scope_new(row->printer, row->scope);
    int bytes = 0;
    EACH (pack, row->reduce->stash) {
        Holes *item = holes_item(row->holes, "stash");
        int size = type_size(pack->node->type);
        const char *name = print_name(row->printer, pack->node->tensor->name);
        const char *call = move(share, scope, pack, "stash", "stash_any"),
                   *from = strchr(call, '(') + 1;
        map_put(&row->stashed, pack->node, name);
        holes_set(item, "stashed", name);
        holes_set(item, "type", type_c_name(pack->node->type));
        holes_number(item, "bytes_before", bytes);
        scope_line(scope, "%.*s%s + turn * (stash_step / %d), %s);", (int)(from - call), call, name,
                   size, from);
        bytes += share.width * size;
    }
    holes_number(row->holes, "stashed_bytes", bytes);
    holes_set(row->holes, "stashes", scope_take(scope));
}

const char *row_results(const Row *row) {
    const GpuReduce *r = row->reduce;
    Share share = {row, false, is_tile(row) ? r->width : 1, 1};
    return effects(share, &r->totals, scope_new(row->printer, row->output), (Nodes){0}, (Nodes){0},
                   r->passes.stores);
}
