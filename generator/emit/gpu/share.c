#include "emit/gpu/share.h"

#include "emit/gpu/packs.h"
#include "emit/interface.h"

Share share_of(const Row *row, bool edges) {
    const GpuReduce *r = row->reduce;
    return (Share){row, edges, edges ? 1 : r->width, edges ? r->edge_depth : r->depth};
}

int share_count(const Row *row) {
    return row->reduce->leader ? 2 : 1;
}

Holes *share_add(Share share, Holes *outer) {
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

const char *row_address(Scope *scope, const Node *place) {
    Graph *g = scope->printer->graph;
    return text_format(g->arena, "%s + %s", print_pointer(scope->printer, place->tensor),
                       print_scalar(scope, tensor_offset(g, place->tensor, place->args)));
}

void row_name_registers(Row *row, Registers packs) {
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

static const char *held_pack(Share share, const Packed *pack) {
    return text_concat(arena_of(share.row), name_of(share, pack), "[k]");
}

const char *share_element(Share share, const Packed *pack) {
    const char *name = held_pack(share, pack);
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
    const char *address = row_address(scope, pack->node);
    if (!checked || is_aligned(share, pack))
        return text_format(arena, "%s(%s", pack_helper(share, aligned, pack), address);
    return text_format(arena, "%s(%s, %s, %s", pack_helper(share, checked, pack), address,
                       print_bare(scope, pack->stride),
                       is_tile(share.row) ? "filled" : holes_get(share.row->holes, "width"));
}

Scope *share_lane_scope(Share share, const Scope *outer) {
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
    Scope *whole = scope_new(row->printer, row->scope),
          *lane = share_lane_scope(share, row->output);
    EACH (pack, packs) {
        if (map_get(&row->fetched, pack->node))
            scope_line(whole, "%s[k] = %s[k];", name_of(share, pack),
                       (const char *)map_get(&row->fetched, pack->node));
        else if (stash_of(share, pack))
            scope_line(whole, "%s[k] = %s(%s + (turn%s + k) * (stash_step / %d));",
                       name_of(share, pack), pack_helper(share, "load", pack),
                       stash_of(share, pack), holes_get(holes, "pass_number"),
                       type_size(pack->node->type));
        else if (moves_whole(share, pack))
            scope_line(whole, "%s[k] = %s);", name_of(share, pack),
                       move(share, whole, pack, "load", narrow));
        else
            scope_line(lane, "%s = %s;", share_element(share, pack), print_bare(lane, pack->node));
    }
    return text_format(arena_of(row), "%s%s", scope_take(whole),
                       each_lane(row, share.width, scope_take(lane)));
}

void share_fill_fetch(Share share, const PassRegisters *own, Holes *holes) {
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

const char *share_clear(Share share, Registers packs) {
    Text lines = {.arena = arena_of(share.row)};
    EACH (pack, packs) text_addf(&lines, "%s = 0;\n", share_element(share, pack));
    return each_lane(share.row, share.width, text_string(&lines));
}

static const Packed *result_for(Share share, const PassRegisters *own, const Store *store) {
    EACH (pack, own->results)
        if (pack->node == store->place && moves_whole(share, pack)) return pack;
    return NULL;
}

// One pack's assignments and stores, between the wide loads and stores that serve them.
const char *share_effects(Share share, const PassRegisters *own, Scope *lane, Nodes variables,
                          Nodes values, Stores stores) {
    const Row *row = share.row;
    Graph *g = row->printer->graph;
    Scope *whole = scope_new(row->printer, row->scope);
    EACH (pack, own->cached) {
        if (!moves_whole(share, pack)) continue;
        const char *name = print_name(row->printer, pack->node->tensor->name);
        scope_line(whole, "const %s %s = %s);", pack_helper(share, "type", pack), name,
                   move(share, whole, pack, "load", "gather"));
        pack_bind(lane, pack->node, share.width, name, "j");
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
    print_folding_effects(lane, variables, values, singly, NULL);
    return text_format(g->arena, "%s%s%s", scope_take(whole),
                       each_lane(row, share.width, scope_take(lane)), text_string(&after));
}

void share_bind_registers(Share share, Scope *lane, Registers packs) {
    EACH (pack, packs)
        if (moves_whole(share, pack))
            pack_bind(lane, pack->node, share.width, held_pack(share, pack), "j");
        else
            scope_bind(lane, pack->node, share_element(share, pack));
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
