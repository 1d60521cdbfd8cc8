#include "util/text.h"

#include <ctype.h>
#include <stdio.h>

static char *extend(Text *text, size_t length) {
    if (!text->bytes || text->length + length >= text->room) {
        text->room = MAX(text->length + length + 1, 2 * text->room);
        char *larger = arena_reserve(text->arena, text->room);
        if (text->bytes) memcpy(larger, text->bytes, text->length);
        text->bytes = larger;
    }
    text->length += length;
    text->bytes[text->length] = 0;
    return text->bytes + text->length - length;
}

void text_append(Text *text, const char *bytes, size_t length) {
    memcpy(extend(text, length), bytes, length);
}

void text_add(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_addv(Text *text, const char *pattern, va_list values) {
    char line[256]; // most results fit, and are then formatted only once
    va_list again;
    va_copy(again, values);
    size_t length = (size_t)vsnprintf(line, sizeof line, pattern, again);
    va_end(again);
    if (length < sizeof line)
        text_append(text, line, length);
    else
        vsnprintf(extend(text, length), length + 1, pattern, values);
}

void text_addf(Text *text, const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    text_addv(text, pattern, values);
    va_end(values);
}

void text_item(Text *text, const char *separator, const char *pattern, ...) {
    if (text->length) text_add(text, separator);
    va_list values;
    va_start(values, pattern);
    text_addv(text, pattern, values);
    va_end(values);
}

void text_paragraph(Text *text, const char *lines) {
    if (text->length) text_add(text, "\n");
    text_add(text, lines);
}

void text_truncate(Text *text, size_t length) {
    text->bytes[text->length = length] = 0;
}

bool text_has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !text_is_word_character(at[-1])) && !text_is_word_character(at[length]))
            return true;
    return false;
}

const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}

const char *text_format(Arena *arena, const char *pattern, ...) {
    Text text = {.arena = arena};
    va_list values;
    va_start(values, pattern);
    text_addv(&text, pattern, values);
    va_end(values);
    return text.bytes;
}

const char *text_slice(Arena *arena, const char *start, size_t length) {
    return memcpy(arena_alloc(arena, length + 1), start, length);
}

const char *text_concat(Arena *arena, const char *first, const char *second) {
    char *both = arena_alloc(arena, strlen(first) + strlen(second) + 1);
    stpcpy(stpcpy(both, first), second);
    return both;
}

const char *text_join(Arena *arena, Strings items, const char *separator) {
    Text text = {.arena = arena};
    EACH (item, items) {
        if (item != items.at) text_add(&text, separator);
        text_add(&text, *item);
    }
    return text_string(&text);
}

// Whether at most `budget` insertions, deletions, changes or swaps turn a into b, case aside.
static bool within_edits(const char *a, const char *b, int budget) {
    while (*a && tolower((unsigned char)*a) == tolower((unsigned char)*b)) a++, b++;
    if (!*a || !*b) return strlen(a) + strlen(b) <= (size_t)budget;
    if (budget-- == 0) return false;
    if (a[0] == b[1] && a[1] == b[0] && within_edits(a + 2, b + 2, budget)) return true;
    return within_edits(a + 1, b + 1, budget) || within_edits(a + 1, b, budget) ||
           within_edits(a, b + 1, budget);
}

const char *text_nearest(const char *word, Strings candidates) {
    int most = (int)MIN(strlen(word) / 3, 2);
    for (int budget = 0; budget <= most; budget++)
        EACH (candidate, candidates)
            if (within_edits(word, *candidate, budget)) return *candidate;
    return NULL;
}
