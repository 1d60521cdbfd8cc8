#include "emit/fortran_sizes.h"

#include <inttypes.h>

// A longer expression is assigned to a variable, so that shared nodes cannot make the text endless.
enum { LONGEST_EXPRESSION = 80 };

// How tightly an expression binds. Up to LEVEL_COMPARE, its operator gives a logical.
typedef enum {
    LEVEL_EQV,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_PRIMARY
} Level;

typedef struct {
    const char *text;
    Level level;
} Phrase;

#define PHRASE(s, level, ...) ((Phrase){text_format((s)->graph->arena, __VA_ARGS__), level})

static Phrase phrase_of(FortranSizes *s, Node *node);

static Phrase as_integer(const FortranSizes *s, Phrase value) {
    if (value.level > LEVEL_COMPARE) return value;
    return PHRASE(s, LEVEL_PRIMARY, "merge(1_c_int64_t, 0_c_int64_t, %s)", value.text);
}

static Phrase as_logical(const FortranSizes *s, Phrase value) {
    return value.level > LEVEL_COMPARE ? PHRASE(s, LEVEL_COMPARE, "%s /= 0", value.text) : value;
}

const char *fortran_integer(FortranSizes *s, Node *node) {
    return as_integer(s, phrase_of(s, node)).text;
}

const char *fortran_logical(FortranSizes *s, Node *node) {
    return as_logical(s, phrase_of(s, node)).text;
}

// Beside an operator, a literal that fits the default kind needs none of its own.
static Phrase constant(const FortranSizes *s, int64_t value, bool needs_kind) {
    if (value == INT64_MIN) return (Phrase){"ibset(0_c_int64_t, 63)", LEVEL_PRIMARY};
    bool is_large = value > INT32_MAX || value < -INT32_MAX;
    if (is_large && value > 0 && !(value & (value - 1)))
        return PHRASE(s, LEVEL_PRIMARY, "2_c_int64_t**%d", __builtin_ctzll((uint64_t)value));
    return PHRASE(s, LEVEL_PRIMARY, value < 0 ? "(%" PRId64 "%s)" : "%" PRId64 "%s", value,
                  needs_kind || is_large ? "_c_int64_t" : "");
}

// For an operator of the level `level`, where it must bind at least as tightly as `least`.
static const char *operand(FortranSizes *s, Node *node, Level level, Level least) {
    Phrase value = ir_is_const(node) ? constant(s, node->value.i, false) : phrase_of(s, node);
    value = level < LEVEL_COMPARE ? as_logical(s, value) : as_integer(s, value);
    return value.level < least ? text_format(s->graph->arena, "(%s)", value.text) : value.text;
}

static Phrase infix(FortranSizes *s, Node *a, const char *symbol, Node *b, Level level) {
    const char *left = operand(s, a, level, level);
    return PHRASE(s, level, "%s %s %s", left, symbol, operand(s, b, level, level + 1));
}

static Phrase call(FortranSizes *s, const char *function, Nodes args) {
    Text list = {.arena = s->graph->arena};
    EACH (arg, args) text_item(&list, ", ", "%s", fortran_integer(s, *arg));
    return PHRASE(s, LEVEL_PRIMARY, "%s(%s)", function, list.bytes);
}

// Keeps the low bits that the type has, and extends them.
static Phrase wrapped(const FortranSizes *s, Type type, Phrase value) {
    int bits = 8 * type_size(type);
    if (bits == 64) return value;
    if (!type_is_signed(type))
        return PHRASE(s, LEVEL_PRIMARY, "ibits(%s, 0, %d)", value.text, bits);
    return PHRASE(s, LEVEL_PRIMARY, "shifta(shiftl(%s, %d), %d)", value.text, 64 - bits, 64 - bits);
}

static bool stands_for(const Node *leaf, const Member *member) {
    return leaf->op == OP_SIZE ? member->dim == leaf->dim : member->param == leaf->param;
}

static Phrase argument(const FortranSizes *s, const Node *leaf) {
    int i = 0;
    while (!stands_for(leaf, &s->members.at[i])) i++;
    const char *name = s->names.at[i];
    Type type = s->members.at[i].type;
    if (type == TYPE_BOOL) return PHRASE(s, LEVEL_COMPARE, "%s", name);
    if (type_size(type) == 8) return (Phrase){name, LEVEL_PRIMARY};
    Phrase wide = PHRASE(s, LEVEL_PRIMARY, "int(%s, c_int64_t)", name);
    return type_is_signed(type) ? wide : wrapped(s, type, wide);
}

static Phrase conversion(FortranSizes *s, const Node *node) {
    Phrase value = phrase_of(s, node->args[0]);
    if (node->type == TYPE_BOOL) return as_logical(s, value);
    if (node->args[0]->type == TYPE_BOOL) return as_integer(s, value);
    return wrapped(s, node->type, as_integer(s, value));
}

static Phrase comparison(FortranSizes *s, const Node *node) {
    Node *a = node->args[0], *b = node->args[1];
    bool is_strict = node->op == OP_LT;
    if (node->op == OP_EQ || node->op == OP_NE)
        return infix(s, a, node->op == OP_EQ ? "==" : "/=", b, LEVEL_COMPARE);
    if (a->type == TYPE_U64)
        return (Phrase){call(s, is_strict ? "blt" : "ble", ir_args(node)).text, LEVEL_COMPARE};
    if (ir_is_const(a)) return infix(s, b, is_strict ? ">" : ">=", a, LEVEL_COMPARE);
    return infix(s, a, is_strict ? "<" : "<=", b, LEVEL_COMPARE);
}

static Phrase bitwise(FortranSizes *s, const Node *node) {
    static const struct {
        const char *function, *symbol;
        Level level;
    } forms[] = {[OP_AND] = {"iand", ".and.", LEVEL_AND},
                 [OP_OR] = {"ior", ".or.", LEVEL_OR},
                 [OP_XOR] = {"ieor", ".neqv.", LEVEL_EQV}};
    if (node->type != TYPE_BOOL) return call(s, forms[node->op].function, ir_args(node));
    return infix(s, node->args[0], forms[node->op].symbol, node->args[1], forms[node->op].level);
}

static Phrase shift(FortranSizes *s, const Node *node) {
    const char *function = node->op == OP_SHL           ? "shiftl"
                           : type_is_signed(node->type) ? "shifta"
                                                        : "shiftr";
    const char *value = fortran_integer(s, node->args[0]);
    Phrase shifted = PHRASE(s, LEVEL_PRIMARY, "%s(%s, iand(%s, %d_c_int64_t))", function, value,
                            fortran_integer(s, node->args[1]), 8 * type_size(node->type) - 1);
    return wrapped(s, node->type, shifted);
}

static Phrase arithmetic(FortranSizes *s, const Node *node) {
    Node *a = node->args[0], *b = node->args[1];
    Op op = node->op;
    bool divides = op == OP_DIV || op == OP_MOD;
    bool is_safe = divides ? ir_is_const(b) && b->value.i > 0 : s->assumes_no_overflow;
    if (node->type == TYPE_U64 || !(node->exact || is_safe)) {
        const char *helper =
            text_format(s->graph->arena, "fc_%s%s",
                        divides && node->type == TYPE_U64 ? "unsigned_" : "", op_info(op)->name);
        return wrapped(s, node->type, call(s, helper, ir_args(node)));
    }
    if (op == OP_MOD) return call(s, "mod", ir_args(node));
    if (op == OP_ADD && ir_is_const(b) && b->value.i < 0 && b->value.i != INT64_MIN)
        return infix(s, a, "-", ix(s->graph, -b->value.i), LEVEL_SUM);
    return infix(s, a, op_info(op)->symbol, b,
                 op == OP_ADD || op == OP_SUB ? LEVEL_SUM : LEVEL_PRODUCT);
}

// The ops that have no form of their own, in terms of those that do. Null for any other.
static Node *spelled_out(Graph *g, const Node *node) {
    if (!node->count) return NULL;
    Node *a = node->args[0], *b = node->args[node->count - 1], *zero = ir_number(g, a->type, 0);
    switch (node->op) {
    case OP_ABS: return ir_select(g, ir_binary(g, OP_LT, a, zero), ir_unary(g, OP_NEG, a), a);
    case OP_INSIDE: return ir_and(g, ir_binary(g, OP_LE, zero, a), ir_binary(g, OP_LT, a, b));
    default: return NULL;
    }
}

static Phrase choice(FortranSizes *s, const char *test, Node *yes, Node *no) {
    const char *first = fortran_integer(s, yes);
    return PHRASE(s, LEVEL_PRIMARY, "merge(%s, %s, %s)", first, fortran_integer(s, no), test);
}

static Phrase extreme(FortranSizes *s, const Node *node) {
    if (node->type != TYPE_U64) return call(s, op_info(node->op)->name, ir_args(node));
    return choice(s, call(s, "blt", ir_args(node)).text, node->args[node->op == OP_MAX],
                  node->args[node->op == OP_MIN]);
}

static Phrase operation(FortranSizes *s, Node *node) {
    Node **args = node->args;
    switch (node->op) {
    case OP_CONST: return constant(s, node->value.i, true);
    case OP_SIZE:
    case OP_PARAM: return argument(s, node);
    case OP_CAST:
    case OP_BITCAST: return conversion(s, node);
    case OP_SELECT: return choice(s, fortran_logical(s, args[0]), args[1], args[2]);
    case OP_NEG: return wrapped(s, node->type, call(s, "fc_sub", NODES(ix(s->graph, 0), args[0])));
    case OP_NOT:
        if (node->type != TYPE_BOOL) return wrapped(s, node->type, call(s, "not", ir_args(node)));
        return PHRASE(s, LEVEL_NOT, ".not. %s", operand(s, args[0], LEVEL_NOT, LEVEL_COMPARE));
    case OP_AND:
    case OP_OR:
    case OP_XOR: return bitwise(s, node);
    case OP_SHL:
    case OP_SHR: return shift(s, node);
    case OP_MIN:
    case OP_MAX: return extreme(s, node);
    default: return op_is_comparison(node->op) ? comparison(s, node) : arithmetic(s, node);
    }
}

static Phrase phrase_of(FortranSizes *s, Node *node) {
    const Phrase *known = map_get(&s->printed, node);
    if (known) return *known;
    Node *spelled = spelled_out(s->graph, node);
    Phrase value = spelled ? phrase_of(s, spelled) : operation(s, node);
    if (strlen(value.text) > LONGEST_EXPRESSION) {
        text_addf(&s->lines, "fc_value(%d) = %s\n", ++s->value_count, as_integer(s, value).text);
        value = PHRASE(s, LEVEL_PRIMARY, "fc_value(%d)", s->value_count);
    }
    map_put(&s->printed, node, NEW(s->graph->arena, value));
    return value;
}

bool fortran_can_print(Graph *g, Node *node) {
    Nodes all = ir_reach(g, NODES(node));
    EACH (part, all)
        if (type_is_float((*part)->type)) return false;
    return true;
}

// No caller evaluates the bounds in an interface, so they need not wrap as a formula does.
const char *fortran_extent(const FortranSizes *sizes, Node *length) {
    Arena *arena = sizes->graph->arena;
    FortranSizes s = {sizes->graph,
                      sizes->members,
                      sizes->names,
                      .lines = {.arena = arena},
                      .printed = {.arena = arena},
                      .assumes_no_overflow = true};
    const char *text = operand(&s, sizes_expand(s.graph, length), LEVEL_SUM, LEVEL_SUM);
    return strstr(text, "fc_") ? NULL : text;
}
