// What the parsers of statements and of expressions share. After an error the parser is `lost`:
// nothing matches, so each rule unwinds by itself, and parsing resumes at the next statement.
#ifndef FOLDC_FRONT_PARSER_H
#define FOLDC_FRONT_PARSER_H

#include "front/ast.h"

typedef struct {
    Report *report;
    Arena *arena;
    Lexer lexer;
    Token token;        // the next, not yet taken
    Position past_last; // the end of the one before it
    bool lost;
    int nesting, c_blocks;
    LIST(Name *) changed_types; // once for each change of `is_type` in this kernel
} Parser;

void parser_advance(Parser *p);
// The token that lies `distance` after the next.
Token parser_peek(const Parser *p, int distance);
bool token_is(Token token, const char *text);
bool parser_accept(Parser *p, const char *text);
void parser_expect(Parser *p, const char *text);
void parser_fail(Parser *p, Position at, const char *message);
// Fails with "expected WHAT".
void parser_miss(Parser *p, const char *what);
// Any word, reserved or not.
Word parser_word(Parser *p, const char *what);

// Neither returns null.
Expr *parse_expression(Parser *p);
Expr *parse_initialiser(Parser *p);

#endif
