#include "util/diag.h"

enum { CONTEXT_BYTES = 100 }; // of a long line, on each side of the caret
enum { RED = 31, MAGENTA = 35, CYAN = 36 };

static bool ends_line(char c) {
    return c == '\n' || c == '\r' || c == 0;
}

static bool continues_character(char c) {
    return (c & 0xC0) == 0x80;
}

LineColumn position_in_lines(Position at) {
    const char *text = at.source->text;
    LineColumn place = {1, 1};
    for (size_t i = 0; i < at.offset; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))
            place = (LineColumn){place.line + 1, 1};
        else
            place.column += !continues_character(text[i]);
    }
    return place;
}

static void print_excerpt(FILE *stream, Position at) {
    const char *caret = at.source->text + at.offset, *start = caret, *end = caret;
    while (start > at.source->text && !ends_line(start[-1]) && caret - start < CONTEXT_BYTES)
        start--;
    while (!ends_line(*end) && end - caret < CONTEXT_BYTES) end++;
    while (start < caret && continues_character(*start)) start++;
    while (end > caret && continues_character(*end)) end--;

    // Control characters would act on the user's terminal.
    for (const char *c = start; c < end; c++)
        fputc((unsigned char)*c < ' ' && *c != '\t' ? '?' : *c, stream);
    fputc('\n', stream);
    for (const char *c = start; c < caret; c++)
        if (!continues_character(*c)) fputc(*c == '\t' ? '\t' : ' ', stream);
    fputs("^\n", stream);
}

static void report(const Diag *diag, const char *kind, int colour, Position at, const char *pattern,
                   va_list values) {
    if (!diag->stream) return;
    if (at.source) {
        LineColumn place = position_in_lines(at);
        fprintf(diag->stream, "%s:%d:%d: ", at.source->name, place.line, place.column);
    } else {
        fputs("foldc: ", diag->stream);
    }
    if (diag->colour)
        fprintf(diag->stream, "\033[1;%dm%s:\033[0m ", colour, kind);
    else
        fprintf(diag->stream, "%s: ", kind);
    vfprintf(diag->stream, pattern, values);
    fputc('\n', diag->stream);
    if (at.source) print_excerpt(diag->stream, at);
}

#define REPORT(kind, colour)                         \
    va_list values;                                  \
    va_start(values, pattern);                       \
    report(diag, kind, colour, at, pattern, values); \
    va_end(values)

void diag_error(Diag *diag, Position at, const char *pattern, ...) {
    if (diag->errors++ == 0) diag->status = EXIT_FAULT;
    REPORT("error", RED);
}

void diag_fail(Diag *diag, ExitStatus status, Position at, const char *pattern, ...) {
    if (diag->errors++ == 0) diag->status = status;
    REPORT("error", RED);
}

void diag_warning(Diag *diag, Position at, const char *pattern, ...) {
    REPORT("warning", MAGENTA);
}

void diag_note(Diag *diag, Position at, const char *pattern, ...) {
    REPORT("note", CYAN);
}

const char *diag_suggestion(Arena *arena, const char *word, Strings candidates) {
    const char *nearest = text_nearest(word, candidates);
    return nearest ? text_format(arena, "; did you mean '%s'?", nearest) : "";
}
