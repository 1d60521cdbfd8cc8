// Reads PTX as NVRTC writes it. Names become register numbers, addresses and places in the code.
#include "ptx/ptx.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

// Offsets in the dynamic shared array are marked until the static arrays' size is known.
#define DYNAMIC_SHARED (UINT64_C(1) << 62 | UINT64_C(0x5AD) << 48)
enum { PARAMETER_BYTES = 4096 }; // the most that a kernel takes

typedef struct {
    const char *name;
    PtxOperand value; // of a variable, its address; of a label or a function, its place
    int bytes;
    LIST(PtxOperand) formals; // of a function: its result's address, and then its parameters'
} Symbol;

typedef struct {
    int instruction;
    const Symbol *target;
} Jump;

typedef struct {
    Arena *arena;
    const char *at, *token;
    const char *fault;
    PtxKernel *kernel;
    void *symbols; // a tree
    int function;  // its number, which keeps its registers apart from the others'
    LIST(Jump) jumps;
} Parser;

static bool is_in_word(char c) {
    return text_is_word_character(c) || (c && strchr(".%$", c));
}

// Returns the token that it passes. At the end, or after a fault, that is "".
static const char *advance(Parser *p) {
    const char *passed = p->token;
    while (isspace((unsigned char)*p->at) || text_starts(p->at, "//"))
        p->at += *p->at == '/' ? strcspn(p->at, "\n") : 1;
    const char *start = p->at;
    while (is_in_word(*p->at) || text_starts(p->at, "::")) p->at += *p->at == ':' ? 2 : 1;
    if (p->at == start && *start) p->at++;
    p->token = p->fault ? "" : text_slice(p->arena, start, (size_t)(p->at - start));
    return passed;
}

static bool accept(Parser *p, const char *token) {
    return text_equal(p->token, token) && advance(p);
}

static bool reaches(Parser *p, const char *token) {
    return !*p->token || accept(p, token);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Symbol *)a)->name, ((const Symbol *)b)->name);
}

static Symbol *symbol(Parser *p, const char *name) {
    Symbol **found = tfind(&(Symbol){.name = name}, &p->symbols, compare_names);
    if (!found) found = tsearch(NEW(p->arena, (Symbol){.name = name}), &p->symbols, compare_names);
    if (!found) arena_exhausted(sizeof(Symbol));
    return *found;
}

// ".b32" and its kin, without the dot; or TYPE_COUNT.
static Type type_named(const char *name) {
    char *end = NULL;
    if (text_equal(name, "pred")) return TYPE_BOOL;
    if (text_starts(name, "bf16")) return TYPE_BF16;
    if (text_starts(name, "e4m3")) return TYPE_F8E4M3;
    if (text_starts(name, "e5m2")) return TYPE_F8E5M2;
    long bits = *name && strchr("bsuf", *name) ? strtol(name + 1, &end, 10) : 0;
    if (!bits || bits > 64) return TYPE_COUNT;
    if (*name != 'f') return type_integer((int)bits / 8, *name == 's');
    return bits == 16 ? TYPE_F16 : bits == 32 ? TYPE_F32 : TYPE_F64;
}

static uint64_t number(Parser *p) {
    bool is_negative = accept(p, "-");
    const char *digits = advance(p);
    bool is_float = digits[0] == '0' && digits[1] && strchr("fFdD", digits[1]);
    uint64_t value = is_float ? strtoull(digits + 2, NULL, 16) : strtoull(digits, NULL, 0);
    return is_negative ? -value : value;
}

static PtxOperand named(Parser *p, const char *name) {
    static const char *const specials[] = {"%tid.", "%ntid.", "%ctaid.", "%nctaid."};
    for (int i = 0; i < COUNT_OF(specials); i++)
        if (text_starts(name, specials[i]))
            return (PtxOperand){REG_TID + 3 * i + name[strlen(specials[i])] - 'x', 0};
    if (*name != '%' && symbol(p, name)->bytes) return symbol(p, name)->value;
    Symbol *reg = symbol(p, text_format(p->arena, "%d %s", p->function, name));
    if (!reg->value.reg) reg->value.reg = p->kernel->registers++;
    return reg->value;
}

static PtxOperand operand(Parser *p) {
    bool is_address = accept(p, "[");
    PtxOperand o = {0};
    if (*p->token == '-' || isdigit((unsigned char)*p->token))
        o.constant = number(p);
    else
        o = named(p, advance(p));
    if (accept(p, "+")) o.constant += number(p);
    if (is_address) accept(p, "]");
    return o;
}

static uint64_t allocate(int *used, int bytes, int alignment) {
    int start = (*used + alignment - 1) / alignment * alignment;
    *used = start + bytes;
    return (uint64_t)start;
}

static uint64_t add_table(Parser *p, Type type, int bytes) {
    PtxKernel *k = p->kernel;
    while (k->tables.count % 16) PUSH(p->arena, k->tables, 0);
    int start = k->tables.count;
    if (accept(p, "=") && (accept(p, "{"), true)) {
        do {
            uint64_t value = number(p);
            for (int i = 0; i < type_size(type); i++)
                PUSH(p->arena, k->tables, (uint8_t)(value >> 8 * i));
        } while (accept(p, ","));
        accept(p, "}");
    }
    while (k->tables.count < start + bytes) PUSH(p->arena, k->tables, 0);
    return ((uint64_t)WINDOW_TABLES << WINDOW_BITS) + (uint64_t)start;
}

// From its state space on: `.shared .align 8 .b8 totals[512]`.
static Symbol *declare(Parser *p) {
    const char *space = advance(p);
    int alignment = accept(p, ".align") ? (int)number(p) : 8, count = 1;
    Type type = *p->token ? type_named(advance(p) + 1) : TYPE_COUNT;
    Symbol *variable = symbol(p, advance(p));
    if (accept(p, "[")) count = accept(p, "]") ? 0 : (int)number(p), accept(p, "]");
    if (type == TYPE_COUNT) return p->fault = variable->name, variable;
    variable->bytes = MAX(1, count * type_size(type));
    uint64_t *address = &variable->value.constant;
    if (text_equal(space, ".shared"))
        *address =
            count ? allocate(&p->kernel->shared_bytes, variable->bytes, alignment) : DYNAMIC_SHARED;
    else if (text_equal(space, ".param") || text_equal(space, ".local"))
        *address = allocate(&p->kernel->local_bytes, variable->bytes, alignment);
    else
        *address = add_table(p, type, variable->bytes);
    return variable;
}

static bool is_declaration(const Parser *p) {
    return *p->token == '.' && text_has_word("shared param local global const", p->token + 1);
}

static void add_modifier(Instruction *in, const char *word) {
    static const char *const modifiers[] = {
#define X(name) #name,
        PTX_MODIFIERS(X)
#undef X
    };
    // By the outcomes for which each holds; then the same for unsigned numbers.
    static const char *const comparisons[] = {
        "",    "lt",  "eq",  "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu",
        "gtu", "neu", "geu", "",   "",   "lo", "",   "ls",  "hi",  "",    "hs"};
    Type type = type_named(word);
    if (type != TYPE_COUNT && in->type == TYPE_COUNT)
        in->type = type, in->is_pair = strchr(word, 'x');
    if (type != TYPE_COUNT) in->from = type;
    for (int i = 0; i < COUNT_OF(modifiers); i++)
        if (text_equal(word, modifiers[i])) in->modifiers |= 1U << i;
    for (int i = 0; i < COUNT_OF(comparisons); i++)
        if (*word && text_equal(word, comparisons[i])) in->comparison = i % 16;
}

// Returns whether the first operand is a result.
static bool read_opcode(Parser *p, Instruction *in) {
    static const struct {
        const char *name;
        bool has_result;
    } opcodes[] = {
#define X(opcode, name, has_result) {#name, has_result},
        PTX_OPCODES(X)
#undef X
    };
    char *words = arena_copy(p->arena, in->text, strlen(in->text) + 1);
    const char *name = strsep(&words, ".");
    while (words) add_modifier(in, strsep(&words, ".:"));
    for (int i = 0; i < COUNT_OF(opcodes); i++)
        if (text_equal(name, opcodes[i].name)) return in->opcode = i, opcodes[i].has_result;
    p->fault = in->text;
    return false;
}

// Its operands are the address and size of its result, and then of each argument.
static void read_call(Parser *p, Instruction *in) {
    if (!text_equal(p->token, "(")) {
        PUSH(p->arena, in->operands, (PtxOperand){0});
        PUSH(p->arena, in->operands, (PtxOperand){0});
    }
    while (!reaches(p, ";")) {
        if (!is_in_word(*p->token) && advance(p)) continue;
        const Symbol *word = symbol(p, advance(p));
        if (word->formals.count) {
            PUSH(p->arena, p->jumps, (Jump){p->kernel->code.count, word});
            continue;
        }
        PUSH(p->arena, in->operands, word->value);
        PUSH(p->arena, in->operands, (PtxOperand){0, (uint64_t)word->bytes});
    }
}

static void read_statement(Parser *p) {
    Instruction in = {.type = TYPE_COUNT};
    if (accept(p, "@")) in.is_negated = accept(p, "!"), in.guard = operand(p).reg;
    in.text = advance(p);
    if (accept(p, ":")) {
        symbol(p, in.text)->value.constant = (uint64_t)p->kernel->code.count;
        return;
    }
    bool is_result = read_opcode(p, &in);
    if (in.opcode == PTX_BRA)
        PUSH(p->arena, p->jumps, (Jump){p->kernel->code.count, symbol(p, advance(p))});
    if (in.opcode == PTX_CALL) read_call(p, &in);
    for (bool in_braces = false; in.opcode != PTX_CALL && !reaches(p, ";");) {
        in_braces |= accept(p, "{");
        if (is_result)
            PUSH(p->arena, in.results, operand(p));
        else
            PUSH(p->arena, in.operands, operand(p));
        in_braces &= !accept(p, "}");
        if (accept(p, ",")) is_result &= in_braces;
        accept(p, "|");
    }
    PUSH(p->arena, p->kernel->code, in);
}

static void read_body(Parser *p, bool is_wanted) {
    for (int depth = 1; depth && *p->token;) {
        if (accept(p, "{"))
            depth++;
        else if (accept(p, "}"))
            depth--;
        else if (!is_wanted)
            advance(p);
        else if (is_declaration(p))
            declare(p), accept(p, ";");
        else if (*p->token != '.')
            read_statement(p);
        else
            while (!reaches(p, ";")) advance(p);
    }
}

// A function may be declared, and called, before it is defined.
static void read_function(Parser *p, const char *entry) {
    PtxOperand result = {0};
    if (accept(p, "(")) result = declare(p)->value, accept(p, ")");
    Symbol *function = symbol(p, advance(p));
    function->formals.count = 0;
    PUSH(p->arena, function->formals, result);
    while (*p->token && !strchr("{;", *p->token)) {
        if (!is_declaration(p) && advance(p)) continue;
        Symbol *parameter = declare(p);
        // A kernel's parameters lie together, at the start.
        if (entry) parameter->value.constant = 8 * (uint64_t)(function->formals.count - 1);
        PUSH(p->arena, function->formals, parameter->value);
    }
    if (!accept(p, "{")) return;
    bool is_wanted = !entry || text_equal(entry, function->name);
    int first = p->kernel->code.count;
    function->value.constant = (uint64_t)first;
    p->function++;
    read_body(p, is_wanted);
    if (entry && is_wanted) p->kernel->entry = first;
}

// A call's results are where the callee has its own result and parameters.
static void link(Parser *p) {
    PtxKernel *k = p->kernel;
    EACH (jump, p->jumps) {
        Instruction *in = &k->code.at[jump->instruction];
        in->target = (int)jump->target->value.constant;
        EACH (formal, jump->target->formals) PUSH(p->arena, in->results, *formal);
    }
    allocate(&k->shared_bytes, 0, 16);
    EACH (in, k->code)
        EACH (o, in->operands)
            if (o->constant >> 32 == DYNAMIC_SHARED >> 32)
                o->constant += (uint64_t)k->shared_bytes - DYNAMIC_SHARED;
}

static void keep(void *symbol) {
    (void)symbol; // it is the arena's
}

const char *ptx_parse(Arena *arena, const char *text, const char *entry, PtxKernel *kernel) {
    *kernel = (PtxKernel){.entry = -1, .registers = REG_FIRST, .local_bytes = PARAMETER_BYTES};
    Parser p = {arena, text, .kernel = kernel};
    for (advance(&p); *p.token;) {
        if (is_declaration(&p))
            declare(&p);
        else if (accept(&p, ".entry"))
            read_function(&p, entry);
        else if (accept(&p, ".func"))
            read_function(&p, NULL);
        else
            advance(&p);
    }
    tdestroy(p.symbols, keep);
    if (p.fault || kernel->entry < 0) return p.fault ? p.fault : entry;
    link(&p);
    ptx_find_meetings(arena, kernel);
    ptx_estimate_costs(arena, kernel);
    return NULL;
}
