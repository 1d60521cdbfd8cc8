#include "cli/depfile.h"

// Make's quoting. A run of backslashes is doubled only before a character that is escaped. Make
// looks for = and ; before it expands a line, so those two must come out of a function.
static void add_make_word(const Options *o, Text *text, const char *path, bool is_target) {
    for (const char *c = path; *c; c++) {
        if (o->plain_names && strchr("=;|%", *c)) {
            text_append(text, c, 1);
            continue;
        }
        bool is_escaped = strchr(" \t#:;", *c) || *c == (is_target ? '%' : '|');
        for (const char *before = c; is_escaped && before > path && before[-1] == '\\'; before--)
            text_add(text, "\\");
        const char *escape = is_escaped ? "\\" : *c == '$' ? "$" : "";
        if (*c == '=' || *c == ';')
            text_addf(text, "$(strip %s%c)", escape, *c);
        else
            text_addf(text, "%s%c", escape, *c);
    }
}

static bool fits_depfile(const Options *o, const char *path) {
    if (!strchr(path, '\n')) return true;
    diag_error(o->diag, NOWHERE, "a depfile cannot name a file with a line break in its name");
    return false;
}

const char *depfile_text(const Options *o, Strings inputs, Strings headers) {
    Text text = {.arena = o->arena};
    text_add(&text, text_join(o->arena, o->depfile_targets, " "));
    if (!o->depfile_targets.count) {
        if (!fits_depfile(o, o->output)) return NULL;
        add_make_word(o, &text, o->output, true);
    }
    text_add(&text, ":");
    EACH (input, inputs) {
        if (!fits_depfile(o, *input)) return NULL;
        text_add(&text, input == inputs.at ? " " : " \\\n ");
        add_make_word(o, &text, *input, false);
    }
    text_add(&text, "\n");
    for (int i = 0; o->phony_headers && i < headers.count; i++) {
        add_make_word(o, &text, headers.at[i], true);
        text_add(&text, ":\n");
    }
    return text.bytes;
}
