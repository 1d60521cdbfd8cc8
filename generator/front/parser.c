// The parser's steps from token to token, and its complaints.
#include "front/parser.h"

void parser_advance(Parser *p) {
    p->past_last = p->lexer.at;
    p->token = lexer_next(&p->lexer);
}

Token parser_peek(const Parser *p, int distance) {
    Lexer ahead = p->lexer;
    Token token = p->token;
    while (distance--) token = lexer_next(&ahead);
    return token;
}

bool token_is(Token token, const char *text) {
    return *token_start(&token) == *text && token.length == strlen(text) &&
           text_starts(token_start(&token), text);
}

bool parser_accept(Parser *p, const char *text) {
    if (p->lost || !token_is(p->token, text)) return false;
    parser_advance(p);
    return true;
}

void parser_fail(Parser *p, Position at, const char *message) {
    if (!p->lost) report_error(p->report, at, "%s", message);
    p->lost = true;
}

static bool has_side_effect(Token token) {
    const char *c = token_start(&token);
    return token.kind == TOKEN_PUNCTUATOR && token.length == 2 &&
           (c[1] == '=' ? !strchr("<>=!", *c) : c[1] == '+' || c[1] == '-');
}

static void miss_at(Parser *p, Position at, const char *what) {
    Token token = p->token;
    if (p->lost) return;
    if (token.kind == TOKEN_BAD) {
        parser_fail(p, token.at, token.fault);
        return;
    }
    const char *found = token.kind == TOKEN_END ? "the end of the file"
                                                : text_format(p->arena, "'%.*s'", (int)token.length,
                                                              token_start(&token));
    if (has_side_effect(token))
        parser_fail(p, token.at,
                    text_format(p->arena, "%s has a side effect; a spec has none", found));
    else
        parser_fail(p, at, text_format(p->arena, "expected %s before %s", what, found));
}

void parser_miss(Parser *p, const char *what) {
    miss_at(p, p->token.kind == TOKEN_END ? p->past_last : p->token.at, what);
}

// The caret goes where the text belongs, which may be a line before the next token.
void parser_expect(Parser *p, const char *text) {
    if (!parser_accept(p, text) && !p->lost)
        miss_at(p, p->past_last, text_format(p->arena, "'%s'", text));
}

Word parser_word(Parser *p, const char *what) {
    Word word = {p->token.name, p->token.at};
    if (word.name && !p->lost) {
        parser_advance(p);
        return word;
    }
    parser_miss(p, what);
    return (Word){name_intern(p->lexer.names, "", 0), word.at};
}
