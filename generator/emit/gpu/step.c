#include "emit/gpu/step.h"

#include "emit/gpu/packs.h"
#include "emit/interface.h"

#include <inttypes.h>

#define FILES "gpu/step.cu.in"

void print_radices(Scope *scope, Digits digits) {
    Graph *g = scope->printer->graph;
    Nodes radices = {0};
    EACH (digit, digits) nodes_append(g, &radices, NODES(digit->count, digit->weight));
    print_hoist(scope, radices, 0);
}

void print_digits(Scope *scope, Digits digits, const char *number, bool is_32_bit, Nodes roots) {
    Type type = is_32_bit ? TYPE_U32 : TYPE_I64;
    Graph *g = scope->printer->graph;
    Nodes declared = {0}, all = ir_reach(g, roots);
    const char *rest = text_format(g->arena, "%s_left", number);
    if (digits.count > 1)
        scope_line(scope, "%s %s = (%s)%s;", print_type(type), rest, print_type(type), number);
    if (digits.count == 0) scope_line(scope, "(void)%s;", number);
    EACH (digit, digits) {
        const char *part = digits.count > 1 ? rest : number;
        if (digit < &LAST(digits))
            part = text_format(g->arena, "%s(&%s, %s)",
                               helper_scalar(scope->printer->helpers, "digit", type), rest,
                               print_bare(scope, digit->count));
        if (!ir_is(digit->weight, 1))
            part = text_format(g->arena, "%s * %s", part, print_scalar(scope, digit->weight));
        if (digit->offset)
            part = text_format(g->arena, "(int64_t)%s - %" PRId64, part, -digit->offset);
        if (nodes_find(declared, digit->target) >= 0) {
            scope_line(scope, "%s += %s;", print_bare(scope, digit->target), part);
            continue;
        }
        if (digit->target->op == OP_VARIABLE)
            scope_bind(scope, digit->target, print_name(scope->printer, digit->target->label));
        const char *name = print_bare(scope, digit->target);
        scope_line(scope, "int64_t %s = %s;", name, part);
        if (nodes_find(all, digit->target) < 0) scope_line(scope, "(void)%s;", name);
        PUSH(g->arena, declared, digit->target);
    }
}

Scope *print_grid(Holes *holes, Printer *printer, Digits digits, const char *total, int times) {
    Graph *g = printer->graph;
    Scope *scope = scope_new(printer, NULL);
    print_radices(scope, digits);
    holes_set(holes, total, print_bare(scope, ix_times(g, digits_count(g, digits), times)));
    holes_set(holes, "lines", scope_take(scope));
    return scope;
}

Scope *print_grid_step(Holes *holes, Scope *outer, Digits digits, const char *number,
                       bool is_32_bit, Node *valid, const Step *step) {
    Scope *scope = scope_new(outer->printer, outer);
    print_digits(scope, digits, number, is_32_bit, step_roots(scope->printer->graph, step));
    holes_set(holes, "valid", ir_is(valid, true) ? "" : print_scalar(scope, valid));
    holes_set(holes, "indices", scope_take(scope));
    return scope;
}

static const char *pack_helper(const Scope *scope, const Pack *pack, const char *name) {
    return helper_vector(scope->printer->helpers, name, pack->first->type, pack->lanes.count);
}

// The address is computed only where the pack is whole, and so inside.
static Holes *pack_holes(Scope *scope, const Pack *pack, const char *name, const char *access) {
    Graph *g = scope->printer->graph;
    const Node *first = pack->first;
    Holes *holes = holes_new(g->arena, NULL);
    holes_declare(holes, "whole");
    print_hoist(scope, ir_args(first), 0);
    if (!ir_is(pack->whole, true)) holes_set(holes, "whole", print_bare(scope, pack->whole));
    Scope *inside = scope_new(scope->printer, scope);
    holes_setf(holes, "address", "&%s[%s]", print_pointer(scope->printer, first->tensor),
               print_bare(inside, tensor_offset(g, first->tensor, first->args)));
    holes_set(holes, "address_lines", scope_take(inside));
    holes_set(holes, "pack", name);
    holes_set(holes, "type", pack_helper(scope, pack, "type"));
    holes_set(holes, access, pack_helper(scope, pack, access));
    return holes;
}

// Returns the pack's name.
static const char *print_load(Scope *scope, const Pack *pack) {
    const char *name = print_name(scope->printer, pack->first->tensor->name);
    Holes *holes = pack_holes(scope, pack, name, "load");
    Scope *singly = scope_new(scope->printer, scope);
    EACH (load, pack->lanes)
        if (*load && pack->gathers)
            scope_line(singly, "%s.at[%d] = %s;", name, (int)(load - pack->lanes.at),
                       print_bare(singly, *load));
    holes_set(holes, "lanes", scope_take(singly));
    text_add(&scope->lines, template_render(FILES, "load_pack", holes));
    return name;
}

// A pair of bytes is picked straight from the words that hold them.
static void bind_pairs(Scope *scope, const Step *step, const NodeMap *bytes) {
    Graph *g = scope->printer->graph;
    Nodes all = ir_reach(g, step_roots(g, step));
    EACH (pair, all) {
        const char *sides[2] = {NULL, NULL};
        for (int i = 0; (*pair)->op == OP_PAIR && i < 2; i++) {
            const Node *half = (*pair)->args[i];
            while (half->op == OP_CAST && type_is_integer(half->args[0]->type) &&
                   type_size(half->type) > 1)
                half = half->args[0];
            sides[i] = map_get(bytes, half);
        }
        if (!sides[0] || !sides[1]) continue;
        const char *name = print_name(scope->printer, "pair");
        scope_line(scope, "const uint32_t %s = %s(%s, %s);", name,
                   helper_scalar(scope->printer->helpers, "pair_bytes", TYPE_U32), sides[0],
                   sides[1]);
        scope_bind(scope, *pair, name);
    }
}

static void bind_loads(Scope *scope, const Step *step, Strings names) {
    Arena *arena = scope->lines.arena;
    NodeMap bytes = {.arena = arena};
    for (int i = 0; i < names.count; i++) {
        Nodes lanes = step->loads.at[i].lanes;
        for (int lane = 0; lane < lanes.count; lane++) {
            Node *load = lanes.at[lane];
            if (!load) continue;
            pack_bind(scope, load, lanes.count, names.at[i], text_format(arena, "%d", lane));
            if (load->type == TYPE_U8)
                map_put(&bytes, load,
                        text_format(arena, "%s.words[%d], %d", names.at[i], lane / 4, lane % 4));
        }
    }
    if (bytes.count) bind_pairs(scope, step, &bytes);
}

void print_loads_ahead(Scope *before, Scope *body, const Step *step, const Dim *dim) {
    Printer *printer = body->printer;
    Graph *g = printer->graph;
    Scope *next = scope_new(printer, body);
    Text later = {.arena = g->arena};
    scope_bind(next, ir_index(g, dim),
               text_format(g->arena, "(%s + 1)", index_name(g->arena, dim)));
    Strings names = {0};
    EACH (pack, step->loads) {
        const char *type = pack_helper(body, pack, "type"), *ahead = print_name(printer, "ahead");
        PUSH(g->arena, names, print_name(printer, pack->first->tensor->name));
        scope_line(before, "%s %s = {{0}};", type, ahead);
        scope_line(body, "const %s %s = %s;", type, LAST(names), ahead);
        text_addf(&later, "%s = %s;\n", ahead, print_load(next, pack));
    }
    text_addf(&body->lines, "%s%s", scope_take(next), text_string(&later));
    bind_loads(body, step, names);
}

static Scope *after_loads(Scope *outer, const Step *step) {
    Scope *scope = scope_new(outer->printer, outer);
    Strings names = {0};
    EACH (pack, step->loads) PUSH(scope->lines.arena, names, print_load(scope, pack));
    bind_loads(scope, step, names);
    return scope;
}

// A pack that is to be stored, whose stores have its lanes for values.
typedef struct {
    const Pack *pack;
    const char *name;
    Stores lanes;
} Filled;

static void print_packed_store(Scope *scope, const Filled *filled) {
    Holes *holes = pack_holes(scope, filled->pack, filled->name, "put");
    Scope *singly = scope_new(scope->printer, scope);
    EACH (store, filled->lanes)
        if (store->when != filled->pack->whole)
            print_effects(singly, (Nodes){0}, (Nodes){0}, (Stores){.at = store, .count = 1});
    holes_set(holes, "lanes", scope_take(singly));
    text_add(&scope->lines, template_render(FILES, "store_pack", holes));
}

const char *print_step(Scope *outer, const Step *step) {
    Graph *g = outer->printer->graph;
    Scope *scope = after_loads(outer, step);
    Nodes variables = {0}, values = {0};
    LIST(Filled) packs = {0};
    EACH (pack, step->packed_stores) {
        Result result = result_declare(scope, pack->first->tensor, pack->first->type,
                                       pack->lanes.count, stores_values(g, pack->stores));
        Filled filled = {pack, result.pack, {0}};
        EACH (store, pack->stores) {
            PUSH(g->arena, values, result_lane(result, store->value));
            PUSH(g->arena, variables, ir_variable(g, LAST(values)->type, NULL, 0));
            scope_bind(scope, LAST(variables),
                       text_format(g->arena, "%s[%d]", result.lanes,
                                   nodes_find(pack->lanes, store->place)));
            PUSH(g->arena, filled.lanes,
                 (Store){store->place, ir_cast(g, store->value->type, LAST(variables)),
                         store->when});
        }
        PUSH(g->arena, packs, filled);
    }
    print_folding_effects(scope, nodes_concat(g, variables, step->variables),
                          nodes_concat(g, values, step->values), step->stores, NULL);
    EACH (filled, packs) print_packed_store(scope, filled);
    return scope_take(scope);
}

const char *print_declaring_step(Scope *outer, const Step *step) {
    Scope *scope = after_loads(outer, step);
    print_declare(scope, step->variables, step->values);
    EACH (variable, step->variables) scope_bind(outer, *variable, print_bare(scope, *variable));
    return scope_take(scope);
}
