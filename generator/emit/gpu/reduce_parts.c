// Fills gpu/reduce_parts.cu.in: a team's partial results of folds down the columns.
#include "emit/gpu/share.h"

// An item of the list, for the team's slots of a row of its own.
static Row *add_row(const Row *row, const Scope *function, const char *list, Holes **slots) {
    Holes *holes = holes_item(row->holes, list);
    Row *other = row_new(row->reduce, function, holes, true);
    holes_flag(holes, "has_gaps", false);
    holes_flag(holes, "state", true); // an idle team loads the last row again
    holes_number(holes, "pass_number", 0);
    *slots = share_add(share_of(other, false), holes);
    return other;
}

// The packs that differ from row to row.
static void fill_next_row(Row *row, const Scope *function) {
    const GpuReduce *r = row->reduce;
    PassRegisters ahead = {0};
    Holes *slots = NULL;
    Row *next = add_row(row, function, "next_row", &slots);
    EACH (pack, r->registers.at->ahead) {
        if (!pack->stride || !(pack->node->dims & loops_dims(r->passes.kept))) continue;
        const char *name =
            print_name(row->printer, text_concat(arena_of(row), "next_", ir_label(pack->node)));
        PUSH(arena_of(row), ahead.ahead, *pack);
        map_put(&next->names, pack->node, name);
        map_put(&row->fetched, pack->node, name);
    }
    share_fill_fetch(share_of(next, false), &ahead, slots);
}

void row_parts(Row *row, const Scope *function) {
    const GpuReduce *r = row->reduce;
    Graph *g = row->printer->graph;
    fill_next_row(row, function);

    Holes *slots = NULL;
    Row *end = add_row(row, function, "part_row", &slots);
    Share share = share_of(end, false);
    Scope *lane = share_lane_scope(share, end->scope);
    Node *part = scope_variable(end->scope, TYPE_I64, "part");
    PassRegisters packs = {0};
    Stores stores = {0};
    EACH (store, LAST(r->passes.passes).stores) {
        const Partials *p = store->place->tensor->partials;
        if (!p) continue;
        Holes *item = holes_item(row->holes, "partials");
        const char *name = print_name(row->printer, store->place->tensor->name);
        holes_set(item, "partial", name);
        holes_set(item, "type", print_type(p->total->type));
        holes_set(item, "identity", print_bare(row->scope, p->identity));
        scope_bind(row->output, p->total, text_concat(g->arena, name, "[k][j]"));
        scope_bind(lane, p->total, text_concat(g->arena, name, "[k][j]"));
        Node *place = partial_place(g, p->tensor, store->place, part);
        PUSH(g->arena, stores, (Store){place, p->total, ir_bool(g, true)});
        PUSH(g->arena, packs.results, (Packed){place, ix(g, 1)});
    }
    holes_number(row->holes, "depth", r->depth);
    holes_set(slots, "stores", share_effects(share, &packs, lane, (Nodes){0}, (Nodes){0}, stores));
}
