#include "emit/gpu/step.h"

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

static const char *lane_of(const Scope *scope, const char *pack, int64_t lane) {
    return text_format(scope->lines.arena, "%s.at[%d]", pack, (int)lane);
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

static void print_load(Scope *scope, const Pack *pack) {
    const char *name = print_name(scope->printer, pack->first->tensor->name);
    Holes *holes = pack_holes(scope, pack, name, "load");
    Scope *singly = scope_new(scope->printer, scope);
    EACH (load, pack->lanes) {
        const char *lane = lane_of(scope, name, load - pack->lanes.at);
        if (*load && pack->gathers) scope_line(singly, "%s = %s;", lane, print_bare(singly, *load));
        if (*load) scope_bind(scope, *load, lane);
    }
    holes_set(holes, "lanes", scope_take(singly));
    text_add(&scope->lines, template_render(FILES, "load_pack", holes));
}

static Scope *after_loads(Scope *outer, const Step *step) {
    Scope *scope = scope_new(outer->printer, outer);
    EACH (pack, step->loads) print_load(scope, pack);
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
        Filled filled = {pack, print_name(scope->printer, pack->first->tensor->name), {0}};
        scope_line(scope, "%s %s;", pack_helper(scope, pack, "type"), filled.name);
        EACH (store, pack->stores) {
            Node *lane = ir_variable(g, store->value->type, NULL, 0);
            scope_bind(scope, lane,
                       lane_of(scope, filled.name, nodes_find(pack->lanes, store->place)));
            PUSH(g->arena, variables, lane);
            PUSH(g->arena, values, store->value);
            PUSH(g->arena, filled.lanes, (Store){store->place, lane, store->when});
        }
        PUSH(g->arena, packs, filled);
    }
    print_effects(scope, nodes_concat(g, variables, step->variables),
                  nodes_concat(g, values, step->values), step->stores);
    EACH (filled, packs) print_packed_store(scope, filled);
    return scope_take(scope);
}

const char *print_declaring_step(Scope *outer, const Step *step) {
    Scope *scope = after_loads(outer, step);
    print_declare(scope, step->variables, step->values);
    EACH (variable, step->variables) scope_bind(outer, *variable, print_bare(scope, *variable));
    return scope_take(scope);
}
