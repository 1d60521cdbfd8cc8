// Files, kernels and statements. A statement's first word is a keyword only there, and not even
// there if "=" follows it: `window = 1;` defines an output.
#include "front/caps.h"
#include "front/parser.h"

// Where a statement stands.
typedef enum { IN_FILE = 1, IN_KERNEL = 2, IN_PROGRAM = 4, IN_REPEAT = 8 } Place;

static Statements parse_statements(Parser *p, Place place);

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

// action = ["let"] names "=" expression
static void parse_action(Parser *p, Statement *s) {
    s->results = parse_names(p);
    s->word = s->results.at[0];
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

// kernel = ("reduce" | "stencil" | "pool" | "program") NAME "{" {statement} "}"
static void parse_kernel(Parser *p, Statement *s) {
    const char *word = s->at.source->text + s->at.offset;
    s->kernel_kind = text_starts(word, "stencil") ? KERNEL_STENCIL
                     : text_starts(word, "pool")  ? KERNEL_POOL
                                                  : KERNEL_REDUCE;
    s->word = parse_name(p);
    parser_expect(p, "{");
    if (p->lost) return;
    p->changed_types.count = 0;
    s->body = parse_statements(p, s->kind == STATEMENT_PROGRAM ? IN_PROGRAM : IN_KERNEL);
    parser_expect(p, "}");
    EACH (name, p->changed_types) (*name)->is_type = !(*name)->is_type;
}

// repeat = "repeat" "(" expression ")" "{" {action ";" | repeat} "}"
static void parse_repeat(Parser *p, Statement *s) {
    parser_expect(p, "(");
    s->value = parse_expression(p);
    parser_expect(p, ")");
    parser_expect(p, "{");
    if (++p->nesting > MAX_NESTING)
        p->lost = !report_limit(p->report, s->at, "too many repeats within repeats", MAX_NESTING);
    if (!p->lost) s->body = parse_statements(p, IN_REPEAT);
    p->nesting--;
    parser_expect(p, "}");
}

typedef struct {
    const char *keyword; // null for an assignment
    StatementKind kind;
    void (*parse)(Parser *, Statement *);
    unsigned places;
} Form;

enum { IN_HEAD = IN_KERNEL | IN_PROGRAM, IN_BODY = IN_PROGRAM | IN_REPEAT };

static const Form assignment = {NULL, STATEMENT_ASSIGN, parse_let, IN_KERNEL};
static const Form action = {NULL, STATEMENT_ASSIGN, parse_action, IN_BODY};
static const Form forms[] = {
    {"const", STATEMENT_CONST, parse_const, IN_FILE | IN_HEAD},
    {"type", STATEMENT_TYPE, parse_type, IN_FILE | IN_HEAD},
    {"c", STATEMENT_C, parse_c, IN_FILE | IN_HEAD},
    {"reduce", STATEMENT_KERNEL, parse_kernel, IN_FILE},
    {"stencil", STATEMENT_KERNEL, parse_kernel, IN_FILE},
    {"pool", STATEMENT_KERNEL, parse_kernel, IN_FILE},
    {"program", STATEMENT_PROGRAM, parse_kernel, IN_FILE},
    {"in", STATEMENT_IN, parse_tensor, IN_HEAD},
    {"out", STATEMENT_OUT, parse_tensor, IN_HEAD},
    {"inout", STATEMENT_INOUT, parse_tensor, IN_HEAD},
    {"param", STATEMENT_PARAM, parse_param, IN_HEAD},
    {"over", STATEMENT_OVER, parse_over, IN_KERNEL},
    {"window", STATEMENT_WINDOW, parse_window, IN_KERNEL},
    {"boundary", STATEMENT_BOUNDARY, parse_boundary, IN_KERNEL},
    {"let", STATEMENT_LET, parse_let, IN_KERNEL},
    {"let", STATEMENT_LET, parse_action, IN_BODY},
    {"repeat", STATEMENT_REPEAT, parse_repeat, IN_BODY},
    {"schedule", STATEMENT_SCHEDULE, parse_schedule, IN_HEAD},
};

static void refuse_start(Parser *p, Place place, Strings keywords) {
    bool in_kernel = place != IN_FILE;
    const char *wanted =
        in_kernel ? "a statement" : "reduce, stencil, pool, program, const, type or c { }";
    if (!p->token.name) {
        parser_miss(p, wanted);
        return;
    }
    const char *word = p->token.name->text, *hint = diag_suggestion(p->arena, word, keywords);
    if (in_kernel && !*hint && parser_peek(p, 1).name && token_is(parser_peek(p, 2), "="))
        hint = "; a value is named with 'let', and has no declared type";
    if (place != IN_KERNEL && in_kernel && token_is(parser_peek(p, 1), "(")) {
        if (text_equal(word, "for") || text_equal(word, "while"))
            hint = "; a loop is written repeat (N) { ... }";
        else if (!*hint)
            hint = text_format(p->arena, "; a call's results are assigned: y = %s(...)", word);
    } else if (in_kernel && token_is(parser_peek(p, 1), "[")) {
        hint = text_format(p->arena, "; an output is defined as a whole: %s = ...", word);
    } else if (in_kernel && !parser_peek(p, 1).name) {
        parser_advance(p);
        parser_expect(p, "=");
    }
    parser_fail(p, p->token.at,
                text_format(p->arena, "expected %s, not '%s'%s", wanted, word, hint));
}

static const char *misplacement(const Form *form, Place place) {
    if (form->places == IN_FILE) return "a kernel cannot stand inside another; is a '}' missing?";
    if (form->kind == STATEMENT_REPEAT) return "this statement belongs inside a program";
    if (place == IN_REPEAT && form->places & IN_PROGRAM)
        return "this statement belongs outside the repeat";
    return "this statement belongs inside a kernel";
}

// Takes the statement's keyword. Returns null once it has failed.
static const Form *parse_form(Parser *p, Place place) {
    bool assigns = p->token.name && token_is(parser_peek(p, 1), "=");
    if (place == IN_KERNEL && assigns) return &assignment;
    if (place & action.places && (assigns || (p->token.name && token_is(parser_peek(p, 1), ","))))
        return &action;
    const char *keywords[COUNT_OF(forms)];
    Strings allowed = {.at = keywords};
    for (const Form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (!(form->places & place)) continue;
        if (parser_accept(p, form->keyword)) return form;
        keywords[allowed.count++] = form->keyword;
    }
    for (const Form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (token_is(p->token, form->keyword))
            parser_fail(p, p->token.at, misplacement(form, place));
    refuse_start(p, place, allowed);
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

// statement = c | kernel | repeat | (const | type | tensor | ... | assign) ";"
static Statements parse_statements(Parser *p, Place place) {
    bool in_kernel = place != IN_FILE;
    Statements statements = {0};
    while (!p->lost && p->token.kind != TOKEN_END && !(in_kernel && token_is(p->token, "}"))) {
        if (parser_accept(p, ";")) continue;
        Statement *s = NEW(p->arena, (Statement){.at = p->token.at});
        const Form *form = parse_form(p, place);
        if (form) {
            s->kind = form->kind;
            form->parse(p, s);
            bool has_braces =
                form->places == IN_FILE || s->kind == STATEMENT_C || s->kind == STATEMENT_REPEAT;
            if (!has_braces) parser_expect(p, ";");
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
    return parse_statements(&p, IN_FILE);
}
