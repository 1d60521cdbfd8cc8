// One pass from the last line to the first. A declaration is then met after every mention of its
// variable, and dropping it makes what it read unused in turn.
#include "emit/print/tidy.h"

#include <ctype.h>
#include <stdint.h>

typedef struct {
    const char *start;
    int length;
} Slice;

typedef struct {
    Slice text; // with its newline
    int indent; // -1 if it is blank or for the preprocessor
    bool is_dropped;
} Line;

// A line that mentions a name, in a list that has the nearest first.
typedef struct Mention {
    int line;
    bool only_assigns;
    struct Mention *next;
} Mention;

typedef struct {
    Slice name;
    Mention *mentions; // that no declaration has claimed yet
} Name;

typedef struct {
    Arena *arena;
    LIST(Line) lines;
    Name *names; // a hash table
    size_t count, room;
} Body;

static Slice word_at(const char *at) {
    int length = 0;
    while (text_is_word_character(at[length])) length++;
    return (Slice){at, length};
}

static Name *slot_of(const Body *f, Slice word) {
    uint64_t hash = 0;
    for (int i = 0; i < word.length; i++) hash = 33 * hash + (unsigned char)word.start[i];
    for (hash = hash * UINT64_C(0x9E3779B97F4A7C15) >> 32;; hash++) {
        Name *name = &f->names[hash & (f->room - 1)];
        if (!name->name.start || (name->name.length == word.length &&
                                  memcmp(name->name.start, word.start, (size_t)word.length) == 0))
            return name;
    }
}

static Name *find_name(Body *f, Slice word) {
    if (2 * f->count >= f->room) {
        Body old = *f;
        f->room = MAX(256, 4 * old.room);
        f->names = NEW_ARRAY(f->arena, Name, f->room);
        for (size_t i = 0; i < old.room; i++)
            if (old.names[i].name.start) *slot_of(f, old.names[i].name) = old.names[i];
    }
    Name *name = slot_of(f, word);
    f->count += !name->name.start;
    name->name = word;
    return name;
}

// What follows any subscripts.
static const char *past_subscripts(const char *at) {
    for (int depth = 0; *at != '\n' && (depth || *at == '['); at++)
        depth += (*at == '[') - (*at == ']');
    return at;
}

// The name in `[const] TYPE NAME[...] = ...;` or `TYPE NAME[...];`, if it is the only one there.
static Slice declared_by(const char *at) {
    if (text_starts(at, "_Alignas(")) at = strchr(at, ')') + 2;
    if (text_starts(at, "const ")) at += strlen("const ");
    Slice type = word_at(at), none = {0};
    if (!type.length || at[type.length] != ' ' || text_starts(at, "return ") ||
        text_starts(at, "else "))
        return none;
    Slice name = word_at(at + type.length + 1);
    at = past_subscripts(name.start + name.length);
    if (*at != ';' && !text_starts(at, " = ")) return none;
    for (int depth = 0; *at != ';'; at++) {
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        if (*at == '\n' || (*at == ',' && !depth)) return none;
    }
    return name;
}

static void add_mentions(Body *f, int number, const char *at) {
    const char *first = f->lines.at[number].text.start + MAX(0, f->lines.at[number].indent);
    while (*at != '\n' && !(at[0] == '/' && at[1] == '/')) {
        Slice word = word_at(at);
        bool is_member = at > first && (at[-1] == '.' || (at[-1] == '>' && at[-2] == '-'));
        if (word.length && !isdigit((unsigned char)*at) && !is_member) {
            Name *name = find_name(f, word);
            bool assigns = at == first && text_starts(past_subscripts(at + word.length), " = ");
            name->mentions = NEW(f->arena, (Mention){number, assigns, name->mentions});
        }
        at += MAX(1, word.length);
    }
}

// Claims the mentions in a declaration's scope, which lasts until the line `end`. If none reads the
// variable, drops them all. Returns whether it is read.
static bool claim(Body *f, Slice word, int end, bool *drops_assignments) {
    Name *name = find_name(f, word);
    Mention *first = name->mentions;
    bool is_read = false;
    for (; name->mentions && name->mentions->line < end; name->mentions = name->mentions->next) {
        const Mention *mention = name->mentions;
        is_read |= !mention->only_assigns && !f->lines.at[mention->line].is_dropped;
    }
    for (; !is_read && first != name->mentions; first = first->next)
        f->lines.at[first->line].is_dropped = *drops_assignments = true;
    return is_read;
}

// And not that of a struct, whose members are no variables.
static bool is_block_end(const Line *line) {
    const char *at = line->text.start + line->indent;
    return text_starts(at, "}\n") || text_starts(at, "} else");
}

// Returns whether it dropped assignments, whose reads a later declaration may have counted.
static bool drop_unused(Body *f) {
    LIST(int) ends = {0}; // the lines that close the current one's blocks, outermost first
    bool drops_assignments = false;
    f->count = f->room = 0;
    for (int number = f->lines.count - 1; number >= 0; number--) {
        Line *line = &f->lines.at[number];
        if (line->is_dropped) continue;
        const char *at = line->text.start + MAX(0, line->indent);
        while (line->indent >= 0 && ends.count && f->lines.at[LAST(ends)].indent >= line->indent)
            ends.count--;
        Slice name =
            ends.count && is_block_end(&f->lines.at[LAST(ends)]) ? declared_by(at) : (Slice){0};
        if (name.length) line->is_dropped = !claim(f, name, LAST(ends), &drops_assignments);
        if (!line->is_dropped) add_mentions(f, number, name.length ? name.start + name.length : at);
        if (*at == '}') PUSH(f->arena, ends, number);
    }
    return drops_assignments;
}

const char *tidy_unused(Arena *arena, const char *function) {
    Arena scratch = {0};
    Body f = {.arena = &scratch};
    for (const char *at = function; *at; at += LAST(f.lines).text.length) {
        int indent = (int)strspn(at, " ");
        bool is_code = at[indent] != '\n' && at[indent] != '#';
        PUSH(&scratch, f.lines,
             (Line){{at, (int)(strchrnul(at, '\n') - at) + 1}, .indent = is_code ? indent : -1});
    }
    while (drop_unused(&f)) {
    }
    Text text = {.arena = arena};
    EACH (line, f.lines)
        if (!line->is_dropped) text_append(&text, line->text.start, (size_t)line->text.length);
    arena_free(&scratch);
    return text_string(&text);
}
