// Templates put a space on each side of a binary operator, so that is all that is looked for.
#include "emit/print/tidy.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

enum { MAX_DIGITS = 9 }; // so that a literal is an int

// 2 for * / %, 1 for + -, and 0 for any other character.
static int precedence(char symbol) {
    return symbol == '*' || symbol == '/' || symbol == '%' ? 2 : symbol == '+' || symbol == '-';
}

// The arithmetic operator that begins at `at` with its spaces, or 0.
static char operator_at(const char *at) {
    return (char)(at[0] == ' ' && precedence(at[1]) && at[2] == ' ' ? at[1] : 0);
}

// The one that ends the text.
static char last_operator(const Text *text, size_t end) {
    return (char)(end >= 3 ? operator_at(text->bytes + end - 3) : 0);
}

// The length of a plain decimal literal; 0 if there is none.
static size_t literal_at(const char *at) {
    size_t length = strspn(at, "0123456789");
    bool is_plain = !text_is_word_character(at[length]) && at[length] != '.';
    return is_plain && length <= MAX_DIGITS && (length == 1 || *at != '0') ? length : 0;
}

// Where the literal that ends at `end` begins, if it is a whole operand; else `end`.
static size_t literal_before(const Text *text, size_t end) {
    size_t start = end;
    while (start > 0 && isdigit((unsigned char)text->bytes[start - 1])) start--;
    bool is_operand = start > 0 && strchr(" ([", text->bytes[start - 1]);
    return is_operand && literal_at(text->bytes + start) == end - start ? start : end;
}

// Whether `a before b symbol c` is the same as `a before (b symbol c)`, for integers.
static bool can_group(char before, char symbol) {
    return precedence(before) < precedence(symbol) || (before == '+' && precedence(symbol) == 1) ||
           (before == '*' && symbol == '*');
}

static int64_t compute(int64_t a, char symbol, int64_t b) {
    switch (symbol) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b ? a / b : -1;
    default: return b ? a % b : -1;
    }
}

// Takes a literal that is to be added to the text, and may combine it with what is there. `after`
// is what follows it. Returns false if it is to be added as it is.
static bool absorb(Text *text, int64_t value, const char *after) {
    char symbol = last_operator(text, text->length);
    if (!symbol || precedence(operator_at(after)) > precedence(symbol)) return false;
    size_t end = text->length - 3, start = literal_before(text, end);
    if (start < end && can_group(last_operator(text, start), symbol)) {
        int64_t result = compute(strtol(text->bytes + start, NULL, 10), symbol, value);
        if (result < 0 || result >= 1000000000) return false;
        text_truncate(text, start);
        if (!absorb(text, result, after)) text_addf(text, "%d", (int)result);
        return true;
    }
    bool is_identity = precedence(symbol) == 1 ? value == 0 : value == 1 && symbol != '%';
    if (is_identity) text_truncate(text, end);
    return is_identity;
}

// Whether the literal and the operator after it can go, as in `1 * n` and `0 + n`.
static bool is_left_identity(const Text *text, int64_t value, const char *after) {
    char symbol = operator_at(after);
    return ((symbol == '*' && value == 1) || (symbol == '+' && value == 0)) &&
           precedence(last_operator(text, text->length)) < precedence(symbol);
}

// `(16)` is a literal too, unless it belongs to a call, a cast or a keyword. If the text ends with
// one, takes it off and returns its value; else returns -1.
static int64_t take_parenthesised(Text *text) {
    size_t end = text->length - 1, start = literal_before(text, end);
    if (start == end || start < 3 || text->bytes[start - 1] != '(') return -1;
    const char *before = text->bytes + start - 2;
    bool is_operand =
        *before == ' ' ? !text_is_word_character(before[-1]) : strchr("([", *before) != NULL;
    if (!is_operand) return -1;
    int64_t value = strtol(text->bytes + start, NULL, 10);
    text_truncate(text, start - 1);
    return value;
}

const char *tidy_constants(Arena *arena, const char *source) {
    Text text = {.arena = arena};
    for (const char *at = source; *at;) {
        size_t length = strcspn(at, "0123456789/\"#");
        text_append(&text, at, length);
        at += length;
        bool is_operand = at > source && strchr(" ([", at[-1]);
        length = is_operand ? literal_at(at) : 0;
        if (!length) { // a comment, string or directive is copied whole, and so is a name's number
            length = *at == '#' || text_starts(at, "//") ? strcspn(at, "\n")
                     : *at == '"'                        ? 2 + strcspn(at + 1, "\"\n")
                                                         : *at != 0;
            text_append(&text, at, length);
            at += length;
            continue;
        }
        int64_t value = strtol(at, NULL, 10);
        at += length;
        while (value >= 0) {
            if (is_left_identity(&text, value, at)) {
                at += 3;
                break;
            }
            if (!absorb(&text, value, at)) text_addf(&text, "%d", (int)value);
            if (*at != ')') break;
            text_append(&text, at++, 1);
            value = take_parenthesised(&text);
        }
    }
    return text_string(&text);
}
