#include "emit/print/template.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name, *text;
    LIST(Holes *) items;
} Hole;

struct Holes {
    Arena *arena;
    const Holes *outer;
    LIST(Hole) holes;
    Strings declared;
    Requester *requester;
    void *context;
};

typedef struct {
    const char *path;
    const unsigned char *text;
    const int *sections; // the offset of each, and then -1
} File;

static const File embedded[] = {
#include "templates.inc"
};

static _Noreturn void broken(const char *what, const char *name, size_t length) {
    fprintf(stderr, "foldc: internal error: no %s '%.*s' for a template\n", what, (int)length,
            name);
    abort();
}

static bool is_word(const char *word, const char *start, size_t length) {
    return *word == *start && strncmp(word, start, length) == 0 && !word[length];
}

static Hole *find_own(const Holes *holes, const char *name, size_t length) {
    EACH (hole, holes->holes)
        if (is_word(hole->name, name, length)) return hole;
    return NULL;
}

static const Hole *find_hole(const Holes *holes, const char *name, size_t length) {
    const Hole *hole = NULL;
    for (; holes && !hole; holes = holes->outer) hole = find_own(holes, name, length);
    return hole;
}

static bool is_declared(const Holes *holes, const char *name, size_t length) {
    for (; holes; holes = holes->outer)
        EACH (list, holes->declared)
            for (const char *at = *list; *at; at += strspn(at, " ")) {
                size_t span = strcspn(at, " ");
                if (span == length && memcmp(at, name, length) == 0) return true;
                at += span;
            }
    return false;
}

// Null if it is only declared.
static const Hole *find_flag(const Holes *holes, const char *name, size_t length) {
    const Hole *hole = find_hole(holes, name, length);
    if (!hole && !is_declared(holes, name, length)) broken("flag or list", name, length);
    return hole;
}

static Hole *own_hole(Holes *holes, const char *name) {
    Hole *hole = find_own(holes, name, strlen(name));
    if (hole) return hole;
    PUSH(holes->arena, holes->holes, (Hole){.name = name});
    return &LAST(holes->holes);
}

Holes *holes_new(Arena *arena, const Holes *outer) {
    return NEW(arena, (Holes){.arena = arena, .outer = outer});
}
void holes_set(Holes *holes, const char *name, const char *text) {
    own_hole(holes, name)->text = text ? text : "";
}
void holes_number(Holes *holes, const char *name, int64_t number) {
    holes_setf(holes, name, "%" PRId64, number);
}
void holes_flag(Holes *holes, const char *name, bool holds) {
    holes_set(holes, name, holds ? "1" : "");
}

void holes_declare(Holes *holes, const char *names) {
    PUSH(holes->arena, holes->declared, names);
}

void holes_setf(Holes *holes, const char *name, const char *pattern, ...) {
    Text text = {.arena = holes->arena};
    va_list values;
    va_start(values, pattern);
    text_addv(&text, pattern, values);
    va_end(values);
    holes_set(holes, name, text_string(&text));
}

void holes_macros(Holes *holes, const char *code, const char *names) {
    for (size_t length = 0; *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        const char *name = text_slice(holes->arena, names, length);
        holes_flag(holes, name, text_has_word(code, name));
    }
}

Holes *holes_item(Holes *holes, const char *list) {
    Hole *hole = own_hole(holes, list);
    hole->text = "1";
    PUSH(holes->arena, hole->items, holes_new(holes->arena, holes));
    return LAST(hole->items);
}

const char *holes_get(const Holes *holes, const char *name) {
    const Hole *hole = find_hole(holes, name, strlen(name));
    return hole ? hole->text : NULL;
}

void holes_on_request(Holes *holes, Requester *requester, void *context) {
    holes->requester = requester;
    holes->context = context;
}

static const File *find_file(const char *path, size_t length) {
    for (int i = 0; i < COUNT_OF(embedded); i++)
        if (is_word(embedded[i].path, path, length)) return &embedded[i];
    broken("file", path, length);
}

const char *template_file(const char *path) {
    return (const char *)find_file(path, strlen(path))->text;
}

static const char *next_line(const char *line) {
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

static bool flags_hold(const char *flags, const Holes *holes) {
    for (; *flags == ' '; flags += strcspn(flags, " \n")) {
        bool negated = *++flags == '!';
        const Hole *hole = find_flag(holes, flags + negated, strcspn(flags + negated, " \n"));
        if ((hole && *hole->text) == negated) return false;
    }
    return true;
}

// The section's first line, or null.
static const char *find_section(const char *files, const char *name, size_t length,
                                const Holes *holes) {
    for (size_t span = 0; *files; files += span + (files[span] == ' ')) {
        span = strcspn(files, " ");
        const File *file = find_file(files, span);
        for (const int *offset = file->sections; *offset >= 0; offset++) {
            const char *head = (const char *)file->text + *offset + strlen("@@ ");
            if (*head != *name || strncmp(head, name, length) != 0) continue;
            const char *rest = head + length;
            if (*rest == '\n' || (text_starts(rest, " if ") && flags_hold(rest + 3, holes)))
                return next_line(head);
        }
    }
    return NULL;
}

typedef struct {
    const char *files;
    Text out;
} Render;

static void render_section(Render *render, const char *name, size_t length, const Holes *holes,
                           int indent);

static const char *fill(const Render *render, const Holes *holes, const char *name, size_t length) {
    if (*name != '@') {
        const Hole *hole = find_hole(holes, name, length);
        if (hole) return hole->text;
        Render inner = {render->files, {.arena = render->out.arena}};
        render_section(&inner, name, length, holes, 0);
        return text_slice(inner.out.arena, text_string(&inner.out),
                          inner.out.length - (inner.out.length > 0));
    }
    for (const Holes *owner = holes; owner; owner = owner->outer)
        if (owner->requester)
            return owner->requester(owner->context, text_slice(holes->arena, name + 1, length - 1));
    broken("helper", name, length);
}

static void add_spaces(Text *out, int count) {
    for (; count > 0; count -= 8) text_append(out, "        ", (size_t)MIN(count, 8));
}

static void add_indented(Text *out, const char *text, int indent) {
    for (const char *line = text; *line; line = next_line(line)) {
        size_t length = (size_t)(strchrnul(line, '\n') - line);
        if (line != text) text_add(out, "\n");
        if (line != text && length) add_spaces(out, indent);
        text_append(out, line, length);
    }
}

static void render_line(Render *render, const char *line, const Holes *holes, int indent) {
    const char *end = strchrnul(line, '\n'), *at = line + strspn(line, " ");
    indent += (int)(at - line);
    if (text_starts(at, "${") && strchr(at, '}') + 1 == end) {
        const char *text = fill(render, holes, at + 2, (size_t)(end - at - 3));
        if (!*text) return;
        add_spaces(&render->out, indent);
        add_indented(&render->out, text, indent);
        at = end;
    }
    if (at < end) add_spaces(&render->out, indent);
    for (const char *open = NULL; (open = memmem(at, (size_t)(end - at), "${", 2));
         at = strchr(open, '}') + 1) {
        text_append(&render->out, at, (size_t)(open - at));
        add_indented(&render->out, fill(render, holes, open + 2, strcspn(open + 2, "}")), indent);
    }
    text_append(&render->out, at, (size_t)(end - at));
    text_add(&render->out, "\n");
}

static const char *render_block(Render *render, const char *line, const Holes *holes, int indent);

// Renders the first branch whose flags hold, or none if `holes` is null. Returns the line of @end.
static const char *render_branches(Render *render, const char *line, const Holes *holes,
                                   int indent) {
    for (;;) {
        const char *word = line + strspn(line, " ");
        if (text_starts(word, "@end")) return line;
        if (*word != '@' || word[1] == '@')
            broken("@end in the section before", word, strcspn(word, "\n"));
        bool holds = holes && flags_hold(word + strcspn(word, " \n"), holes);
        line = render_block(render, next_line(line), holds ? holes : NULL, indent);
        if (holds) holes = NULL;
    }
}

// Renders up to the line that closes the block, or only skips there if `holes` is null.
static const char *render_block(Render *render, const char *line, const Holes *holes, int indent) {
    for (; *line && !text_starts(line, "@@ "); line = next_line(line)) {
        const char *word = line + strspn(line, " "), *body = next_line(line);
        if (text_starts(word, "@el") || text_starts(word, "@end")) break;
        if (text_starts(word, "@if ")) {
            line = render_branches(render, line, holes, indent);
        } else if (text_starts(word, "@each ")) {
            const Hole *list = holes ? find_flag(holes, word + 6, strcspn(word + 6, "\n")) : NULL;
            if (list)
                EACH (item, list->items) render_block(render, body, *item, indent);
            line = render_block(render, body, NULL, indent);
        } else if (holes && text_starts(word, "@use ")) {
            render_section(render, word + 5, strcspn(word + 5, "\n"), holes,
                           indent + (int)(word - line));
        } else if (holes && !text_starts(word, "@#")) {
            render_line(render, line, holes, indent);
        }
    }
    return line;
}

static void render_section(Render *render, const char *name, size_t length, const Holes *holes,
                           int indent) {
    const char *first = find_section(render->files, name, length, holes);
    if (!first) broken("hole or section", name, length);
    render_block(render, first, holes, indent);
    // The blank lines between sections belong to neither.
    Text *out = &render->out;
    while (out->length > 1 && text_equal(out->bytes + out->length - 2, "\n\n"))
        text_truncate(out, out->length - 1);
}

const char *template_render(const char *files, const char *section, const Holes *holes) {
    Arena scratch = {0};
    Render render = {files, {.arena = &scratch}};
    render_section(&render, section, strlen(section), holes, 0);
    const char *text = text_slice(holes->arena, text_string(&render.out), render.out.length);
    arena_free(&scratch);
    return text;
}

bool template_has(const char *files, const char *section, const Holes *holes) {
    return find_section(files, section, strlen(section), holes) != NULL;
}
