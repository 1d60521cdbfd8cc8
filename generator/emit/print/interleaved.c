// Lanes that lie a few elements apart, as the channels of pixels do. The loads or stores that lie
// between one another are the members of a structure, and move whole vectors of memory together.
#include "emit/print/expr.h"

#include <stdlib.h>

enum { PIECE = 16 }; // bytes, within which shuffles are cheap

Node *load_neighbour(Graph *g, const Node *load, int64_t distance) {
    Nodes positions = nodes_copy(g, ir_args(load));
    Node *last = LAST(positions);
    LAST(positions) = last->op != OP_BOUND
                          ? ix_plus(g, last, distance)
                          : ir_rebuild(g, last,
                                       (Node *[]){ix_plus(g, last->args[0], distance),
                                                  last->args[1], last->args[2]});
    return ir_load(g, load->tensor, positions.at);
}

// The elements from one lane to the next, if all lanes are in use and lie inside; else 0.
static int structure_size(Scope *scope, const Node *load) {
    Graph *g = scope->printer->graph;
    if (load->op != OP_LOAD || !scope->lanes.dim || scope->lanes.count) return 0;
    // Positions that are neighbours before a boundary maps them may not be so after.
    for (int axis = 0; axis < load->count; axis++)
        if (load->args[axis]->op == OP_BOUND &&
            (axis == load->count - 1 || scope_varies(scope, load->args[axis])))
            return 0;
    Node *stride = lane_stride(scope, load);
    bool is_small = stride && ir_is_const(stride) && llabs(stride->value.i) <= MAX_MEMBERS;
    return is_small && llabs(stride->value.i) > 1 &&
                   ir_is(tensor_stride(g, load->tensor, load->count - 1), 1)
               ? (int)stride->value.i
               : 0;
}

// How many of the load's neighbours on one side are wanted too.
static int wanted_beside(Scope *scope, const Node *load, int side) {
    int count = 0;
    while (map_get(&scope->uses, load_neighbour(scope->printer->graph, load, side * (count + 1))))
        count++;
    return count;
}

// The helper that suits a structure of which so many members may be read; its name is null if none.
static HelperKey choose_load(const Scope *scope, Type from, Type to, int size, int members) {
    int lanes = scope->lanes.width, bytes = type_size(from);
    if (size * bytes >= PIECE) {
        bool fills_tile = from == to && bytes >= 4 && members * bytes >= PIECE;
        return (HelperKey){fills_tile ? "load_column" : NULL, to, .lanes = lanes};
    }
    // The helper takes at most two pieces' lanes at a time, and must have a whole piece to read.
    int together = MIN(lanes, 2 * PIECE / type_size(to));
    bool pays = bytes < 4 || size == 3;
    bool can = ((together - 1) * size + members) * bytes >= PIECE;
    return (HelperKey){pays && can ? "load_member" : NULL, to, lanes, true, from};
}

Expr interleaved_load(Scope *scope, Node *load, Type type) {
    Graph *g = scope->printer->graph;
    int stride = structure_size(scope, load), size = abs(stride);
    if (!size || !load_always_exists(scope, load)) return (Expr){0};
    // A tile may reach into the next structure, where a run of shuffles may not.
    int most = size * type_size(load->type) >= PIECE ? INT16_MAX : size;
    int member = wanted_beside(scope, load, -1) % most;
    int members = MIN(most, member + 1 + wanted_beside(scope, load, 1));
    HelperKey key = choose_load(scope, load->type, type, size, members);
    if (!key.name || !helper_exists(scope->printer->helpers, key)) return (Expr){0};

    int lowest = -member + MIN(0, stride) * (scope->lanes.width - 1);
    Expr value = expr_format(scope, BINDS_TIGHTLY, "%s(&%s[%s], %d, %d, %d)",
                             helper_get(scope->printer->helpers, key),
                             print_pointer(scope->printer, load->tensor),
                             print_offset(scope, load, ix(g, lowest)), size, members, member);
    if (stride > 0) return value;
    return expr_format(scope, BINDS_TIGHTLY, "%s(%s)", lanes_helper(scope, "reverse", type),
                       value.text);
}

// The store's value in lanes of a wider integer, whose low bits it is.
static Node *before_narrowing(Scope *scope, Node *value, Type wide) {
    Graph *g = scope->printer->graph;
    Node *source = value->op == OP_CAST ? value->args[0] : value;
    if (type_is_integer(source->type)) return ir_cast(g, wide, source);
    bool rounds = source->op == OP_RINT;
    HelperKey key = {rounds ? "saturate_rint" : "saturate", value->type, scope->lanes.width, true,
                     source->type};
    if (wide != TYPE_I32 || !scope_varies(scope, source) ||
        !helper_exists(scope->printer->helpers, key))
        return ir_cast(g, wide, value);
    const char *text = print_name(scope->printer, ir_label(value));
    scope_line(scope, "const %s %s = %s(%s);", lanes_helper(scope, "type", wide), text,
               helper_get(scope->printer->helpers, key),
               print_vector(scope, rounds ? source->args[0] : source));
    Node *saturated = ir_variable(g, wide, NULL, value->dims);
    scope_bind_vector(scope, saturated, text);
    return saturated;
}

static HelperKey choose_store(const Scope *scope, Type type, int size) {
    Helpers *helpers = scope->printer->helpers;
    int lanes = scope->lanes.width, bytes = type_size(type);
    if (size * bytes > PIECE || (size * bytes == PIECE && size > 2))
        return (HelperKey){"store_columns", type, .lanes = lanes};
    int room = MIN(4, helpers_arch(helpers)->vector_bytes / lanes);
    HelperKey key = {"store_members", type, lanes, true, type_integer(MAX(room, 1), true)};
    if (room <= bytes || !type_is_integer(type) || !helper_exists(helpers, key)) key.from = type;
    return key;
}

static int find_store(Stores stores, const Node *place) {
    for (int i = 0; i < stores.count; i++)
        if (stores.at[i].place == place && ir_is(stores.at[i].when, true)) return i;
    return -1;
}

// The structure that begins at a store, with no members unless all of them are stored.
static Structure structure_at(Scope *scope, Stores stores, Node *first) {
    Graph *g = scope->printer->graph;
    int size = structure_size(scope, first);
    if (size < 2) return (Structure){0};
    Structure s = {first, .helper = choose_store(scope, first->type, size)};
    for (int m = 0; m < size; m++) {
        int number = find_store(stores, load_neighbour(g, first, m));
        if (number < 0 || !helper_exists(scope->printer->helpers, s.helper)) return (Structure){0};
        PUSH(g->arena, s.members, number);
    }
    return s;
}

// Where in the structure that begins at `first` the load lies, or -1.
static int member_of(Graph *g, const Node *first, int size, const Node *load) {
    for (int m = 0; m < size; m++)
        if (load_neighbour(g, first, m) == load) return m;
    return -1;
}

// Members that only change places need not be taken apart. Their input is read at other positions
// than the outputs', so no store can have replaced it.
static bool reorders(Scope *scope, Structure *s, Node *first, Node **values) {
    Graph *g = scope->printer->graph;
    int size = s->members.count;
    HelperKey key = {"reorder_members", s->first->type, .lanes = scope->lanes.width};
    if (first->op != OP_LOAD || !first->tensor->reads_off_position ||
        structure_size(scope, first) != size || !load_always_exists(scope, first) ||
        2 * (size - 1) * type_size(first->type) > PIECE ||
        !helper_exists(scope->printer->helpers, key))
        return false;
    Text order = {.arena = g->arena};
    unsigned taken = 0;
    EACH (number, s->members) {
        int member = member_of(g, first, size, values[*number]);
        if (member < 0 || taken >> member & 1) return false;
        taken |= 1U << member;
        text_item(&order, ", ", "%d", member);
    }
    *s = (Structure){s->first, key, s->members, first, text_string(&order)};
    return true;
}

Structures interleaved_find(Scope *scope, Stores stores, Node **values) {
    Structures found = {0};
    EACH (store, stores) {
        Structure s = structure_at(scope, stores, store->place);
        EACH (number, s.members)
            if (reorders(scope, &s, values[*number], values)) break;
        if (s.members.count) PUSH(scope->lines.arena, found, s);
        EACH (number, s.members)
            if (s.source)
                values[*number] = NULL;
            else if (s.helper.converts && s.helper.from != s.helper.type)
                values[*number] = before_narrowing(scope, values[*number], s.helper.from);
    }
    return found;
}

void interleaved_store(Scope *scope, const Structure *s, const char **values) {
    const char *helper = helper_get(scope->printer->helpers, s->helper);
    const char *to = print_address(scope, s->first);
    if (s->source) {
        scope_line(scope, "%s(%s, %s, (const int[]){%s}, %d);", helper, to,
                   print_address(scope, s->source), s->order, s->members.count);
        return;
    }
    Text members = {.arena = scope->lines.arena};
    EACH (number, s->members) {
        text_item(&members, ", ", "%s", values[*number]);
        values[*number] = NULL;
    }
    scope_line(scope, "%s(%s, (const %s[]){%s}, %d);", helper, to,
               lanes_helper(scope, "type", s->helper.converts ? s->helper.from : s->helper.type),
               text_string(&members), s->members.count);
}
