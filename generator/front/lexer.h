// Text becomes tokens, one at a time. To look ahead, lex from a copy of the lexer.
#ifndef FOLDC_FRONT_LEXER_H
#define FOLDC_FRONT_LEXER_H

#include "ir/type.h"
#include "util/diag.h"

// There is one for each spelling, so it also holds what the spelling means at the moment.
typedef struct Name Name;
struct Name {
    const char *text;
    bool is_keyword; // of C
    bool is_type;    // an element type, or while parsing a name for one
    bool is_called;  // by a program that is wanted
    struct Symbol *symbol;
    struct Helper *helper;
    struct Definition *definition; // by -D
    Name *chain;
};

// Start one as `Names names = {.arena = arena}`.
typedef struct {
    Arena *arena;
    Name **buckets;
} Names;

Name *name_intern(Names *names, const char *text, size_t length);
// The element type that the name spells, or TYPE_COUNT.
Type name_element_type(const Name *name);

typedef enum { TOKEN_END, TOKEN_BAD, TOKEN_NAME, TOKEN_NUMBER, TOKEN_PUNCTUATOR } TokenKind;

typedef struct {
    TokenKind kind;
    Position at;
    size_t length;
    Name *name;
    const char *fault; // of a bad token
} Token;

typedef struct {
    Names *names;
    Position at;
} Lexer;

Token lexer_next(Lexer *lexer);
// Moves past the brace that closes the C which starts here; false if there is none.
bool lexer_skip_c(Lexer *lexer);
// What to write in place of the character at `c`, if it only looks like ASCII; else null.
const char *lexer_lookalike(Arena *arena, const char *c);

static inline const char *token_start(const Token *token) {
    return token->at.source->text + token->at.offset;
}

#endif
