#include "emit/print/tidy.h"

#include <limits.h>

enum { CONTINUATION = 8 }; // spaces, so that it is not taken for a block

// How bad a break at a space is, given what stands on either side; INT_MAX if it is too ugly.
static int penalty(const char *space) {
    const char *next = space + 1;
    if (space[-1] == ';' || space[-1] == '{') return 0;
    if (space[-1] == ',' || text_starts(next, "? ") || text_starts(next, ": ")) return 1;
    if (text_starts(next, "|| ") || text_starts(next, "&& ")) return 2;
    if (text_starts(next, "+ ") || text_starts(next, "- ") || text_starts(next, "| ")) return 3;
    if (space[-1] == '=' && space[-2] == ' ') return 4;
    return 20;
}

// The best space at which to end the line's first part, within `room` characters if there is one;
// else the first after that; else null. Brackets count against a break, and so does leaving the
// line short.
static const char *find_break(const char *line, const char *end, int room) {
    const char *best = NULL;
    int least = INT_MAX, depth = 0;
    bool in_string = false;
    for (const char *at = line + 2; at < end && (!best || at - line <= room); at++) {
        if (in_string && *at == '\\')
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (in_string || *at != ' ') continue;
        int cost = 5 * depth + penalty(at) + (at - line < room / 2 ? 12 : 0);
        if (cost <= least) best = at, least = cost;
    }
    return best;
}

// The last space within `room` characters, or the first after that, or null.
static const char *find_space(const char *line, const char *end, int room) {
    const char *space = memrchr(line, ' ', (size_t)MAX(0, MIN(room + 1, end - line)));
    return space ? space : memchr(line, ' ', (size_t)(end - line));
}

static void add_line(Text *text, int indent, const char *start, const char *end, const char *tail) {
    text_addf(text, "%*s%.*s%s\n", indent, "", (int)(end - start), start, tail);
}

static void add_comment(Text *text, int indent, const char *at, const char *end, int columns) {
    const char *lead = "//";
    for (at += 2; at < end; lead = "//    ") {
        int room = columns - indent - (int)strlen(lead);
        const char *space = end - at > room ? find_space(at + 1, end, room - 1) : NULL;
        text_addf(text, "%*s%s", indent, "", lead);
        add_line(text, 0, at, space ? space : end, "");
        at = space ? space : end;
    }
}

static void add_code(Text *text, int indent, const char *at, const char *end, int columns) {
    const char *tail = *at == '#' ? " \\" : "";
    for (int margin = indent;; margin = indent + CONTINUATION) {
        const char *space = end - at > columns - margin
                                ? find_break(at, end, columns - margin - (int)strlen(tail))
                                : NULL;
        add_line(text, margin, at, space ? space : end, space ? tail : "");
        if (!space) return;
        at = space + 1;
    }
}

const char *tidy_lines(Arena *arena, const char *source, int columns) {
    Text text = {.arena = arena};
    const char *done = source;
    for (const char *line = source, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        int indent = (int)strspn(line, " ");
        const char *at = line + indent;
        if (end - line <= columns || *at == '"') continue;
        text_append(&text, done, (size_t)(line - done));
        done = end + 1;
        // A comment at the end of a line goes above it.
        const char *comment = memmem(at, (size_t)(end - at), "//", 2);
        if (comment) add_comment(&text, indent, comment, end, columns);
        if (comment != at) add_code(&text, indent, at, comment ? comment - 1 : end, columns);
    }
    text_add(&text, done);
    return text_string(&text);
}
