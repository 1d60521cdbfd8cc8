// Strings built in an arena.
#ifndef FOLDC_UTIL_TEXT_H
#define FOLDC_UTIL_TEXT_H

#include "util/arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#define PRINTF_LIKE(position) __attribute__((__format__(printf, position, (position) + 1)))

// Start one as `Text text = {.arena = arena}`.
typedef struct {
    Arena *arena;
    char *bytes;
    size_t length, room;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_addf(Text *text, const char *pattern, ...) PRINTF_LIKE(2);
void text_addv(Text *text, const char *pattern, va_list values);
// Adds `separator` unless the text is empty, and then the item.
void text_item(Text *text, const char *separator, const char *pattern, ...) PRINTF_LIKE(3);
// Adds lines, with a blank one before them unless the text is empty.
void text_paragraph(Text *text, const char *lines);
// Keeps only the first bytes.
void text_truncate(Text *text, size_t length);
// Never null.
const char *text_string(const Text *text);

const char *text_format(Arena *arena, const char *pattern, ...) PRINTF_LIKE(2);
const char *text_slice(Arena *arena, const char *start, size_t length);
const char *text_concat(Arena *arena, const char *first, const char *second);
const char *text_join(Arena *arena, Strings items, const char *separator);
// The candidate that `word` is most likely a misspelling of, or null.
const char *text_nearest(const char *word, Strings candidates);

// Whether a C identifier occurs in the text, and not as part of a longer one.
bool text_has_word(const char *text, const char *word);

static inline bool text_is_word_character(char c) {
    return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

static inline bool text_equal(const char *a, const char *b) {
    return *a == *b && strcmp(a, b) == 0;
}

static inline bool text_starts(const char *string, const char *prefix) {
    return !*prefix || (*string == *prefix && strncmp(string, prefix, strlen(prefix)) == 0);
}

#endif
