// Files, kernels and statements. A statement's first word is a keyword only there, and not even
// there if "=" follows it: `window = 1;` defines an output.
#include "front/caps.h"
#include "front/parser.h"

static Statements parse_statements(Parser *p, bool in_kernel);

static Word parse_name(Parser *p) {
    Word word = parser_word(p, "a name");
    Type type = name_element_type(word.name);
    if (word.name->is_keyword || (type != TYPE_COUNT && !type_is_fp8(type)))
        parser_fail(p, word.at,
                    text_format(p->arena, "'%s' is %s, and cannot be a name", word.name->text,
                                word.name->is_keyword ? "a keyword of C" : "an element type"));
    return word;
}

// Says what a name is until the end of the kernel, or else of the file.
static void mark_type(Parser *p, Name *name, bool is_type) {
    if (name->is_type != is_type) PUSH(p->arena, p->changed_types, name);
    name->is_type = is_type;
}

// It hides an fp8 type of that name.
static Word parse_new_name(Parser *p) {
    Word word = parse_name(p);
    if (type_is_fp8(name_element_type(word.name))) mark_type(p, word.name, false);
    return word;
}

// names = NAME {"," NAME}
static Words parse_names(Parser *p) {
    Words words = {0};
    do PUSH(p->arena, words, parse_new_name(p));
    while (parser_accept(p, ","));
    return words;
}

// binding = NAME ["=" expression]
static void parse_binding(Parser *p, Statement *s) {
    if (p->token.kind == TOKEN_NUMBER && s->kind != STATEMENT_WINDOW)
        parser_fail(p, p->token.at, "a dim needs a name; fix its size as in [n=3]");
    Binding binding = {.word = parse_new_name(p)};
    if (parser_accept(p, "=")) binding.value = parse_expression(p);
    PUSH(p->arena, s->bindings, binding);
}

// axis = binding | "(" binding {"," binding} ")"
static void parse_axis(Parser *p, Statement *s) {
    if (s->kind == STATEMENT_TABLE && token_is(p->token, "("))
        parser_fail(p, p->token.at, "a table has no groups of dims");
    bool is_group = parser_accept(p, "(");
    parse_binding(p, s);
    while (is_group && parser_accept(p, ",")) {
        LAST(s->bindings).is_grouped = true;
        parse_binding(p, s);
    }
    if (is_group) parser_expect(p, ")");
}

// layout = TYPE "[" [axis {"," axis}] "]"
static void parse_layout(Parser *p, Statement *s) {
    s->type = parser_word(p, "an element type");
    parser_expect(p, "[");
    if (parser_accept(p, "]")) return;
    do parse_axis(p, s);
    while (parser_accept(p, ","));
    parser_expect(p, "]");
}

// let = "let" NAME "=" expression
// assign = NAME "=" expression
static void parse_let(Parser *p, Statement *s) {
    s->word = parse_new_name(p);
    parser_expect(p, "=");
    s->value = parse_expression(p);
}

// const = "const" NAME "=" expression | "const" NAME ":" layout "=" initialiser
static void parse_const(Parser *p, Statement *s) {
    if (!token_is(parser_peek(p, 1), ":")) {
        parse_let(p, s);
        return;
    }
    s->kind = STATEMENT_TABLE;
    s->word = parse_new_name(p);
    parser_expect(p, ":");
    if (token_is(parser_peek(p, 1), "="))
        parser_fail(p, p->token.at, "only a table has a type; give a const one by a cast");
    parse_layout(p, s);
    parser_expect(p, "=");
    s->value = parse_initialiser(p);
}

// type = "type" NAME "=" TYPE
static void parse_type(Parser *p, Statement *s) {
    s->word = parse_new_name(p);
    mark_type(p, s->word.name, true);
    parser_expect(p, "=");
    s->type = parser_word(p, "an element type");
}

// tensor = ("in" | "out" | "inout") NAME ":" layout ["strided"]
static void parse_tensor(Parser *p, Statement *s) {
    s->word = parse_new_name(p);
    parser_expect(p, ":");
    parse_layout(p, s);
    s->strided = parser_accept(p, "strided");
}

// param = "param" NAME ":" TYPE ["=" expression]
static void parse_param(Parser *p, Statement *s) {
    s->word = parse_new_name(p);
    parser_expect(p, ":");
    s->type = parser_word(p, "an element type");
    if (parser_accept(p, "=")) s->value = parse_expression(p);
}

// over = "over" names
static void parse_over(Parser *p, Statement *s) {
    s->dims = parse_names(p);
}

// window = "window" names ["->" names] ":" binding {"," binding}
static void parse_window(Parser *p, Statement *s) {
    s->dims = parse_names(p);
    if (parser_accept(p, "->")) s->outs = parse_names(p);
    parser_expect(p, ":");
    do parse_binding(p, s);
    while (parser_accept(p, ","));
}

// boundary = "boundary" [names ":"] MODE ["(" expression ")"]
static void parse_boundary(Parser *p, Statement *s) {
    Token second = parser_peek(p, 1);
    if (token_is(second, ",") || token_is(second, ":")) {
        s->dims = parse_names(p);
        parser_expect(p, ":");
    }
    s->word = parser_word(p, "a boundary mode");
    if (!parser_accept(p, "(")) return;
    s->value = parse_expression(p);
    parser_expect(p, ")");
}

// schedule = "schedule" TARGET ":" KEY "=" (NAME | NUMBER) {"," KEY "=" (NAME | NUMBER)}
static void parse_schedule(Parser *p, Statement *s) {
    Word target = parser_word(p, "a target, such as cpu or gpu");
    parser_expect(p, ":");
    do {
        Word key = parser_word(p, "a schedule key");
        parser_expect(p, "=");
        if (!p->token.name && p->token.kind != TOKEN_NUMBER) parser_miss(p, "a value");
        if (p->lost) return;
        const char *value = text_slice(p->arena, token_start(&p->token), p->token.length);
        PUSH(p->arena, s->settings, (Setting){target.name->text, key.name->text, value, key.at});
        parser_advance(p);
    } while (parser_accept(p, ","));
}

// c = "c" "{" C "}"
static void parse_c(Parser *p, Statement *s) {
    s->word.at = p->token.at;
    if (!token_is(p->token, "{")) {
        parser_miss(p, "'{'");
        return;
    }
    if (++p->c_blocks > MAX_C_BLOCKS)
        p->lost = !report_limit(p->report, s->at, "too many c { } items", MAX_C_BLOCKS);
    if (!lexer_skip_c(&p->lexer)) parser_fail(p, s->word.at, "this '{' is never closed");
    if (!p->lost && p->lexer.at.offset - s->word.at.offset > MAX_C_BYTES)
        p->lost = !report_limit(p->report, s->at, "this c { } has too many bytes", MAX_C_BYTES);
    parser_advance(p);
}

// kernel = ("reduce" | "stencil" | "pool") NAME "{" {statement} "}"
static void parse_kernel(Parser *p, Statement *s) {
    char initial = s->at.source->text[s->at.offset];
    s->kernel_kind = initial == 'r' ? KERNEL_REDUCE : initial == 's' ? KERNEL_STENCIL : KERNEL_POOL;
    s->word = parse_name(p);
    parser_expect(p, "{");
    if (p->lost) return;
    p->changed_types.count = 0;
    s->body = parse_statements(p, true);
    parser_expect(p, "}");
    EACH (name, p->changed_types) (*name)->is_type = !(*name)->is_type;
}

typedef struct {
    const char *keyword;
    StatementKind kind;
    void (*parse)(Parser *, Statement *);
    enum { IN_FILE = 1, IN_KERNEL, ANYWHERE } place;
} Form;

static const Form assignment = {NULL, STATEMENT_ASSIGN, parse_let, IN_KERNEL};
static const Form forms[] = {
    {"const", STATEMENT_CONST, parse_const, ANYWHERE},
    {"type", STATEMENT_TYPE, parse_type, ANYWHERE},
    {"c", STATEMENT_C, parse_c, ANYWHERE},
    {"reduce", STATEMENT_KERNEL, parse_kernel, IN_FILE},
    {"stencil", STATEMENT_KERNEL, parse_kernel, IN_FILE},
    {"pool", STATEMENT_KERNEL, parse_kernel, IN_FILE},
    {"in", STATEMENT_IN, parse_tensor, IN_KERNEL},
    {"out", STATEMENT_OUT, parse_tensor, IN_KERNEL},
    {"inout", STATEMENT_INOUT, parse_tensor, IN_KERNEL},
    {"param", STATEMENT_PARAM, parse_param, IN_KERNEL},
    {"over", STATEMENT_OVER, parse_over, IN_KERNEL},
    {"window", STATEMENT_WINDOW, parse_window, IN_KERNEL},
    {"boundary", STATEMENT_BOUNDARY, parse_boundary, IN_KERNEL},
    {"let", STATEMENT_LET, parse_let, IN_KERNEL},
    {"schedule", STATEMENT_SCHEDULE, parse_schedule, IN_KERNEL},
};

static void refuse_start(Parser *p, bool in_kernel, Strings keywords) {
    const char *wanted = in_kernel ? "a statement" : "reduce, stencil, pool, const, type or c { }";
    if (!p->token.name) {
        parser_miss(p, wanted);
        return;
    }
    const char *word = p->token.name->text, *hint = diag_suggestion(p->arena, word, keywords);
    if (in_kernel && !*hint && parser_peek(p, 1).name && token_is(parser_peek(p, 2), "="))
        hint = "; a value is named with 'let', and has no declared type";
    if (in_kernel && !token_is(parser_peek(p, 1), "[") && !parser_peek(p, 1).name) {
        parser_advance(p);
        parser_expect(p, "=");
    }
    if (in_kernel && token_is(parser_peek(p, 1), "["))
        hint = text_format(p->arena, "; an output is defined as a whole: %s = ...", word);
    parser_fail(p, p->token.at,
                text_format(p->arena, "expected %s, not '%s'%s", wanted, word, hint));
}

// Takes the statement's keyword. Returns null once it has failed.
static const Form *parse_form(Parser *p, bool in_kernel) {
    if (in_kernel && p->token.name && token_is(parser_peek(p, 1), "=")) return &assignment;
    const char *keywords[COUNT_OF(forms)];
    Strings allowed = {.at = keywords};
    for (const Form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (form->place & (in_kernel ? IN_KERNEL : IN_FILE)) {
            if (parser_accept(p, form->keyword)) return form;
            keywords[allowed.count++] = form->keyword;
        } else if (token_is(p->token, form->keyword)) {
            parser_fail(p, p->token.at,
                        in_kernel ? "a kernel cannot stand inside another; is a '}' missing?"
                                  : "this statement belongs inside a kernel");
        }
    }
    refuse_start(p, in_kernel, allowed);
    return NULL;
}

// Skips from the start of a malformed statement to its end, or to the end of the kernel.
static void recover(Parser *p, Position start, bool in_kernel) {
    p->lexer.at = start;
    parser_advance(p);
    for (int open = 0; p->token.kind != TOKEN_END && !p->report->stopped;) {
        bool closes = token_is(p->token, "}"), ends = token_is(p->token, ";");
        if (closes && !open && in_kernel) break;
        open += token_is(p->token, "{") - closes;
        parser_advance(p);
        if (open <= 0 && (ends || (closes && !token_is(p->token, ";")))) break;
    }
    p->lost = p->token.kind == TOKEN_END || p->report->stopped;
}

// statement = c | kernel | (const | type | tensor | ... | assign) ";"
static Statements parse_statements(Parser *p, bool in_kernel) {
    Statements statements = {0};
    while (!p->lost && p->token.kind != TOKEN_END && !(in_kernel && token_is(p->token, "}"))) {
        if (parser_accept(p, ";")) continue;
        Statement *s = NEW(p->arena, (Statement){.at = p->token.at});
        const Form *form = parse_form(p, in_kernel);
        if (form) {
            s->kind = form->kind;
            form->parse(p, s);
            if (s->kind != STATEMENT_C && s->kind != STATEMENT_KERNEL) parser_expect(p, ";");
            s->end = p->past_last.offset;
            PUSH(p->arena, statements, s);
        }
        if (p->lost && p->token.kind != TOKEN_END) recover(p, s->at, in_kernel);
    }
    return statements;
}

// file = {statement}
Statements parse_file(Report *report, Names *names, const Source *source) {
    Parser p = {.report = report, .arena = report->arena, .lexer = {names, {source, 0}}};
    parser_advance(&p);
    return parse_statements(&p, false);
}
