// The text that clang is given: a prelude, and each c { } after the consts and types that it sees.
#include "front/c/unit.h"

#include <inttypes.h>
#include <math.h>

// The macros keep the names that <math.h> has beyond ISO C's free for the user.
static const char prelude[] = "#define gamma foldc_gamma\n#define finite foldc_finite\n"
                              "#define y0 foldc_y0\n#define y1 foldc_y1\n#define yn foldc_yn\n"
                              "#define j0 foldc_j0\n#define j1 foldc_j1\n#define jn foldc_jn\n"
                              "#include <math.h>\n#include <stdint.h>\n"
                              "#undef gamma\n#undef finite\n#undef y0\n#undef y1\n#undef yn\n"
                              "#undef j0\n#undef j1\n#undef jn\n"
                              "#define bool _Bool\n#define true 1\n#define false 0\n";

static const char *c_type(Type type) {
    if (type == TYPE_BOOL) return "_Bool";
    return type_is_minifloat(type) ? "float" : type_c_name(type);
}

static void add_value(Text *text, Type type, Value value) {
    if (!type_is_float(type))
        text_addf(text, "(%s)%" PRIu64 "u", c_type(type), value.u);
    else if (isfinite(value.f))
        text_addf(text, "%a", value.f);
    else
        text_add(text, isnan(value.f) ? "__builtin_nan(\"\")"
                       : value.f < 0  ? "-__builtin_inf()"
                                      : "__builtin_inf()");
}

static void add_table(Text *text, const Tensor *table) {
    int64_t count = table_count(table);
    text_addf(text, "static const %s %s", c_type(table->type), table->name);
    EACH (dim, table->dims) text_addf(text, "[%" PRId64 "]", (*dim)->size->value.i);
    for (int64_t i = 0; i < count; i++) {
        text_add(text, i ? ", " : " = {");
        add_value(text, table->type, table->values[i]);
    }
    text_add(text, "};\n");
}

// Declarations rather than macros, so that C may use the same names for locals and members. An
// integer is an enumerator, as only those can size an array.
static const char *c_declaration(Arena *arena, const Symbol *symbol) {
    const char *name = symbol->word.name->text;
    Text text = {.arena = arena};
    if (symbol->outer) return NULL;
    text_addf(&text, "#undef %s\n", name);
    if (symbol->kind == SYMBOL_TYPE) {
        text_addf(&text, "typedef %s %s;\n", c_type(symbol->type), name);
    } else if (symbol->kind == SYMBOL_TENSOR && symbol->tensor->kind == TENSOR_TABLE) {
        add_table(&text, symbol->tensor);
    } else if (symbol->kind == SYMBOL_CONST) {
        bool is_float = type_is_float(symbol->number.type);
        text_addf(&text, is_float ? "static const %s %s = " : "enum : %s { %s = ",
                  c_type(symbol->number.type), name);
        add_value(&text, symbol->number.type, symbol->number.value);
        text_add(&text, is_float ? ";\n" : " };\n");
    } else {
        return NULL;
    }
    return text_string(&text);
}

static void add_piece(Unit *unit, const char *text, Position at, bool is_copy) {
    PUSH(unit->l->arena, unit->pieces, (Piece){text, strlen(text), at, is_copy});
}

void unit_gather_pieces(Unit *unit, const Unit *before, const Statement *s) {
    Lowering *l = unit->l;
    if (before)
        EACH (piece, before->pieces) PUSH(l->arena, unit->pieces, *piece);
    else
        add_piece(unit, prelude, s->at, false);
    for (int i = before ? before->symbols : 0; i < l->symbols.count; i++) {
        const char *declaration = c_declaration(l->arena, l->symbols.at[i]);
        if (declaration) add_piece(unit, declaration, l->symbols.at[i]->word.at, false);
    }
    unit->symbols = l->symbols.count;
    add_piece(unit, "\n", s->at, false); // for what must hold from this item on
    Position start = {s->at.source, s->word.at.offset + 1};
    add_piece(unit, text_format(l->arena, "#line %d\n", position_in_lines(start).line), s->at,
              false);
    // A line end takes the place of the closing brace.
    const char *text = text_format(l->arena, "%.*s\n", (int)(s->end - 1 - start.offset),
                                   start.source->text + start.offset);
    add_piece(unit, text, start, true);
}
