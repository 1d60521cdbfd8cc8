#include "front/lexer.h"

#include "front/caps.h"
#include "front/front.h"

#include <ctype.h>

enum { NAME_BUCKETS = 1 << 12 };

static const char keywords[] =
    " auto break case char const continue default do double else enum extern float for goto if"
    " inline int long register restrict return short signed sizeof static struct switch typedef"
    " union unsigned void volatile while _Alignas _Alignof _Atomic _Bool _Complex _Generic"
    " _Imaginary _Noreturn _Static_assert _Thread_local ";

// What word processors and web pages put in place of ASCII.
static const struct {
    const char *utf8, *name, *ascii;
} lookalikes[] = {
    {"\u00A0", "a no-break space", "a plain space"},
    {"\u202F", "a narrow no-break space", "a plain space"},
    {"\u2009", "a thin space", "a plain space"},
    {"\u3000", "an ideographic space", "a plain space"},
    {"\u200B", "a zero-width space", "nothing"},
    {"\uFEFF", "a byte order mark", "nothing"},
    {"\u2018", "a curly quote", "'"},
    {"\u2019", "a curly quote", "'"},
    {"\u201C", "a curly quote", "\""},
    {"\u201D", "a curly quote", "\""},
    {"\u2013", "an en dash", "-"},
    {"\u2014", "an em dash", "-"},
    {"\u2212", "a Unicode minus sign", "-"},
    {"\u00D7", "a multiplication sign", "*"},
    {"\u2192", "a Unicode arrow", "->"},
    {"\uFF0C", "a full-width comma", ","},
    {"\uFF1B", "a full-width semicolon", ";"},
};

bool front_is_keyword(const char *word) {
    for (const char *found = keywords; *word && (found = strstr(found + 1, word));)
        if (found[-1] == ' ' && found[strlen(word)] == ' ') return true;
    return false;
}

Type name_element_type(const Name *name) {
    Type type = 0;
    while (type < TYPE_COUNT && !text_equal(name->text, type_name(type))) type++;
    return type;
}

Name *name_intern(Names *names, const char *text, size_t length) {
    if (!names->buckets) names->buckets = NEW_ARRAY(names->arena, Name *, NAME_BUCKETS);
    uint32_t hash = 0;
    for (size_t i = 0; i < length; i++) hash = (hash ^ (uint8_t)text[i]) * 16777619U;
    Name **bucket = &names->buckets[(hash ^ hash >> 16) % NAME_BUCKETS];
    for (Name *name = *bucket; name; name = name->chain)
        if (strncmp(name->text, text, length) == 0 && !name->text[length]) return name;

    Name *name = NEW(names->arena, (Name){.text = text_slice(names->arena, text, length)});
    name->is_keyword = front_is_keyword(name->text);
    name->is_type = name_element_type(name) != TYPE_COUNT;
    name->chain = *bucket;
    return *bucket = name;
}

static bool is_word_byte(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

// As in C, a backslash carries a line on to the next.
static const char *line_end(const char *c) {
    for (; *c && *c != '\n' && *c != '\r'; c++)
        if (*c == '\\' && (c[1] == '\n' || c[1] == '\r')) c += text_starts(c + 1, "\r\n") ? 2 : 1;
    return c;
}

// Stops at a comment that is never closed.
static const char *skip_blanks(const char *c) {
    for (;;) {
        const char *close = c[0] == '/' && c[1] == '*' ? strstr(c + 2, "*/") : NULL;
        if (close)
            c = close + 2;
        else if (c[0] == '/' && c[1] == '/')
            c = line_end(c);
        else if (isspace((unsigned char)*c))
            c++;
        else
            return c;
    }
}

// Past the closing quote, or at the end of the line if there is none.
static const char *skip_quoted(const char *c) {
    char quote = *c++;
    for (; *c && *c != '\n' && *c != '\r'; c++) {
        if (*c == quote) return c + 1;
        if (*c == '\\' && c[1]) c++;
    }
    return c;
}

// C's preprocessing number, which also covers a schedule's 4x1.
static const char *skip_number(const char *c) {
    while (is_word_byte(*c) || *c == '.' || ((*c == '+' || *c == '-') && strchr("eEpP", c[-1])))
        c++;
    return c;
}

static size_t punctuator_length(const char *c) {
    bool doubled = c[1] == c[0] && strchr("<>&|+-", *c);
    bool with_equals = c[1] == '=' && strchr("<>=!+-*/%&|^", *c);
    if (doubled || with_equals || (c[0] == '-' && c[1] == '>')) return 2;
    return strchr("()[]{},;:.?=<>!~+-*/%&|^", *c) ? 1 : 0;
}

const char *lexer_lookalike(Arena *arena, const char *c) {
    for (int i = 0; i < COUNT_OF(lookalikes); i++)
        if (text_starts(c, lookalikes[i].utf8))
            return text_format(arena, "this is %s; write %s in its place", lookalikes[i].name,
                               lookalikes[i].ascii);
    return NULL;
}

static const char *describe_stray(Arena *arena, const char *c) {
    const char *advice = lexer_lookalike(arena, c);
    if (advice) return advice;
    if (*c == '#') return "'#' belongs inside c { }; a comment starts with //";
    if (*c == '"') return "a spec has no strings";
    if (isgraph((unsigned char)*c)) return text_format(arena, "stray '%c'", *c);
    if (!(*c & 0x80)) return text_format(arena, "stray control character 0x%02X", *c);
    if ((*c & 0xC0) == 0xC0 && (c[1] & 0xC0) == 0x80)
        return "characters outside ASCII may stand only in comments";
    return text_format(arena, "the byte 0x%02X is not UTF-8%s; save the file as UTF-8", *c & 0xFF,
                       *c == '\xA0' ? " (it is a no-break space in Latin-1)" : "");
}

Token lexer_next(Lexer *lexer) {
    const char *text = lexer->at.source->text;
    const char *start = skip_blanks(text + lexer->at.offset), *end = start;
    Token token = {.kind = TOKEN_BAD, .at = {lexer->at.source, (size_t)(start - text)}};
    if (!*start) {
        token.kind = TOKEN_END;
    } else if (start[0] == '/' && start[1] == '*') {
        token.fault = "this comment is never closed";
        end += strlen(start);
    } else if (isdigit((unsigned char)start[*start == '.']) || *start == '\'') {
        token.kind = TOKEN_NUMBER;
        end = *start == '\'' ? skip_quoted(start) : skip_number(start);
    } else if (is_word_byte(*start)) {
        while (is_word_byte(*end)) end++;
        token.kind = TOKEN_NAME;
        token.name = name_intern(lexer->names, start, (size_t)(end - start));
    } else if (punctuator_length(start)) {
        token.kind = TOKEN_PUNCTUATOR;
        end += punctuator_length(start);
    } else {
        token.fault = describe_stray(lexer->names->arena, start);
        end += 1 + strcspn(start + 1, ";{}\r\n"); // the statement is lost anyway
    }
    token.length = (size_t)(end - start);
    if (token.kind != TOKEN_BAD && token.length > MAX_NAME_BYTES) {
        token.kind = TOKEN_BAD;
        token.name = NULL;
        token.fault = text_format(lexer->names->arena,
                                  "this word is too long; the limit is %d bytes", MAX_NAME_BYTES);
    }
    lexer->at.offset = (size_t)(end - text);
    return token;
}

bool lexer_skip_c(Lexer *lexer) {
    const char *text = lexer->at.source->text, *c = text + lexer->at.offset;
    int open = 1;
    while (open && *(c = skip_blanks(c)) && !text_starts(c, "/*")) {
        if (*c == '"' || *c == '\'') {
            c = skip_quoted(c);
        } else if (*c == '#' && text_starts(c + 1 + strspn(c + 1, " \t"), "define")) {
            c = line_end(c); // a macro's braces need not match
        } else {
            open += (*c == '{') - (*c == '}');
            c++;
        }
    }
    lexer->at.offset = open ? lexer->at.source->length : (size_t)(c - text);
    return !open;
}
