// Names and what they stand for. All of a kernel's names are declared before its expressions are
// lowered, so a name's place in the file decides whether a use may see it.
#include "front/lower.h"

const char *symbol_noun(const Symbol *symbol) {
    static const char *const nouns[] = {"a const", "a type", "a dim",    NULL,
                                        "a param", "a let",  "a tensor", "a name"};
    static const char *const tensors[] = {"an input", "an output", "a table"};
    if (symbol->kind == SYMBOL_TENSOR && symbol->tensor->old) return "an inout";
    return symbol->kind == SYMBOL_TENSOR ? tensors[symbol->tensor->kind] : nouns[symbol->kind];
}

static Symbol *bind(Lowering *l, Symbol symbol) {
    symbol.owner = l->kernel;
    symbol.outer = symbol.word.name->symbol;
    PUSH(l->arena, l->symbols, NEW(l->arena, symbol));
    return symbol.word.name->symbol = LAST(l->symbols);
}

Symbol *scope_declare(Lowering *l, Word word, SymbolKind kind, size_t from) {
    const Symbol *taken = word.name->symbol;
    if (taken) {
        report_error(&l->report, word.at, "'%s' is already %s", word.name->text,
                     symbol_noun(taken));
        report_note(&l->report, taken->word.at, "it is declared here");
        return NULL;
    }
    return bind(l, (Symbol){.kind = kind, .word = word, .from = from});
}

void scope_leave(Lowering *l, int kept) {
    for (; l->symbols.count > kept; l->symbols.count--)
        LAST(l->symbols)->word.name->symbol = LAST(l->symbols)->outer;
}

const Symbol *scope_ended(const Lowering *l, const Name *name) {
    const Symbol *last = NULL;
    EACH (symbol, l->frame->ended)
        if ((*symbol)->word.name == name) last = *symbol;
    return last;
}

Dim *scope_new_dim(Lowering *l, Position at, const char *name, DimKind kind) {
    if (l->kernel->dims.count == MAX_DIMS) {
        report_limit(&l->report, at, "too many dims, with up to two for each window", MAX_DIMS);
        return NULL;
    }
    Dim *dim = NEW(l->arena, (Dim){.name = name, .id = l->kernel->dims.count, .kind = kind});
    dim->size = ir_make(l->g, (Node){.op = OP_SIZE, .type = TYPE_I64, .dim = dim});
    PUSH(l->arena, l->kernel->dims, dim);
    return dim;
}

static void give_dim(Lowering *l, Symbol *symbol, DimKind kind) {
    symbol->dim = scope_new_dim(l, symbol->word.at, symbol->word.name->text, kind);
    if (symbol->dim)
        axis_of(l, symbol->dim)->symbol = symbol;
    else
        symbol->kind = SYMBOL_BROKEN;
}

static Symbol *peek(Lowering *l, Name *name);

// A kernel gets its own copy of one of the file's tables, or of its dims, when it first names it.
static Symbol *import(Lowering *l, const Symbol *outer) {
    Symbol *symbol = bind(l, *outer);
    if (outer->kind == SYMBOL_DIM) {
        give_dim(l, symbol, DIM_FIXED);
        if (symbol->dim) symbol->dim->size = ix(l->g, outer->dim->size->value.i);
        return symbol;
    }
    symbol->tensor = NEW(l->arena, *outer->tensor);
    symbol->tensor->dims = (Dims){0};
    EACH (dim, outer->tensor->dims) {
        const Symbol *own = peek(l, name_intern(&l->names, (*dim)->name, strlen((*dim)->name)));
        if (own->kind == SYMBOL_BROKEN) symbol->kind = SYMBOL_BROKEN;
        PUSH(l->arena, symbol->tensor->dims, own->dim);
    }
    return symbol;
}

// Null if nothing of that name has been declared so far.
static Symbol *peek(Lowering *l, Name *name) {
    Symbol *symbol = name->symbol;
    bool has_dims = symbol && (symbol->kind == SYMBOL_DIM || symbol->kind == SYMBOL_TENSOR);
    return has_dims && symbol->owner != l->kernel ? import(l, symbol) : symbol;
}

static Strings names_of_kinds(const Lowering *l, unsigned kinds) {
    Strings names = {0};
    EACH (symbol, l->symbols)
        if (kinds >> (*symbol)->kind & 1) PUSH(l->arena, names, (*symbol)->word.name->text);
    return names;
}

// `kinds` has a bit for each kind of symbol that will do.
static Symbol *find(Lowering *l, Word word, unsigned kinds, const char *noun) {
    Symbol *symbol = peek(l, word.name);
    const char *text = word.name->text;
    bool is_broken = symbol && symbol->kind == SYMBOL_BROKEN;
    l->frame->uses_broken |= is_broken;
    if (l->report.stopped || is_broken) return NULL;
    const Symbol *ended = symbol ? NULL : scope_ended(l, word.name);
    if (ended) {
        report_error(&l->report, word.at,
                     "'%s' is a let of a repeat, and lasts only to the end of its braces; to use "
                     "it here, declare it before the repeat",
                     text);
        report_note(&l->report, ended->word.at, "it is declared here");
    } else if (!symbol) {
        Strings names = names_of_kinds(l, kinds);
        for (Type type = 0; type < TYPE_COUNT && kinds == 1U << SYMBOL_TYPE; type++)
            PUSH(l->arena, names, type_name(type));
        report_error(&l->report, word.at, "unknown %s '%s'%s", noun, text,
                     diag_suggestion(l->arena, text, names));
    } else if (!(kinds >> symbol->kind & 1)) {
        report_error(&l->report, word.at, "'%s' is %s, not a %s", text, symbol_noun(symbol),
                     symbol->kind == SYMBOL_TYPE && kinds & 1 ? "value" : noun);
    } else if (word.at.offset < symbol->from) {
        report_error(&l->report, word.at, "'%s' is used before it is declared", text);
    } else {
        return symbol;
    }
    return NULL;
}

Symbol *scope_find(Lowering *l, Word word) {
    return find(l, word, ~(1U << SYMBOL_TYPE), "name");
}

Dim *scope_dim(Lowering *l, Word word) {
    Symbol *symbol = find(l, word, 1U << SYMBOL_DIM, "dim");
    return symbol ? symbol->dim : NULL;
}

Dim *scope_dim_or_new(Lowering *l, Word word) {
    if (!word.name->symbol)
        give_dim(l, scope_declare(l, word, SYMBOL_DIM, word.at.offset), DIM_FREE);
    return scope_dim(l, word);
}

bool scope_type(Lowering *l, Word word, Type *type) {
    *type = name_element_type(word.name);
    const Symbol *own = word.name->symbol;
    if (*type != TYPE_COUNT && !(own && own->from <= word.at.offset)) return true;
    if (word.name->is_keyword)
        return report_error(&l->report, word.at,
                            "'%s' is not an element type; those are f8e4m3, f8e5m2, f16, bf16, "
                            "f32, f64, i8 to i64, u8 to u64 and bool",
                            word.name->text);
    const Symbol *symbol = find(l, word, 1U << SYMBOL_TYPE, "type");
    if (symbol) *type = symbol->type;
    return symbol;
}
