#include "emit/preamble.h"

#include "emit/print/tidy.h"
#include "plan/program.h"
#include "util/table.h"

enum {
    MAX_SPEC_LINES = 400,     // the rest of a longer spec is most likely a table
    WIDTH = MAX_COLUMNS - 12, // of a line's text, which leaves room for its margin and a guard
};

// The length of a UTF-8 character that no compiler minds in a comment; 0 for anything else, such as
// a control character, one that ends a line, or one that changes the direction of text.
static int safe_character(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    if (*at < 0x80) return *at >= ' ' && *at < 0x7F;
    int length = *at >= 0xF0 ? 0 : *at >= 0xE0 ? 3 : *at >= 0xC2 ? 2 : 0;
    unsigned code = *at & (length == 3 ? 0x0F : 0x1F);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (at[i] & 0x3F);
    }
    bool is_hidden = code < (length == 3 ? 0x800U : 0xA0U) || code == 0x61C ||
                     (code >= 0x200B && code <= 0x200F) || (code >= 0x2028 && code <= 0x202E) ||
                     (code >= 0x2060 && code <= 0x206F) || (code >= 0xD800 && code <= 0xDFFF);
    return is_hidden ? 0 : length;
}

// Adds one line of comment, from as much of the text as fits on it. Returns the rest.
static const char *add_comment_line(Text *comment, const char *at) {
    size_t length = strcspn(at, "\r\n");
    const char *space = length > WIDTH ? memrchr(at + WIDTH / 2, ' ', WIDTH / 2) : NULL;
    const char *end = space ? space : at + MIN(length, WIDTH);
    text_add(comment, "//   ");
    while (at < end) {
        int size = safe_character(at);
        text_append(comment, size ? at : *at == '\t' ? " " : "?", (size_t)MAX(size, 1));
        at += MAX(size, 1);
    }
    while (comment->bytes[comment->length - 1] == ' ') text_truncate(comment, comment->length - 1);
    // A backslash at the end, or its trigraph, would take the next line into the comment.
    const char *last = comment->bytes + comment->length - 1;
    text_add(comment, *last == '\\' || (*last == '/' && last[-1] == '?') ? " //\n" : "\n");
    return at + (text_starts(at, "\r\n") ? 2 : *at == '\r' || *at == '\n');
}

// Any text, as an indented comment.
static const char *as_comment(Arena *arena, const char *at, int most_lines) {
    Text comment = {.arena = arena};
    for (int line = 0; *at && line < most_lines; line++) at = add_comment_line(&comment, at);
    if (*at) text_addf(&comment, "//   ... and %zu more bytes\n", strlen(at));
    return text_string(&comment);
}

static void add_variants(Table *table, const NestPlan *nest, const char *arch) {
    Arena *arena = table->arena;
    const Plan *plan = nest->plan;
    EACH (variant, plan->variants)
        TABLE_ROW(table, variant == plan->variants.at ? arch : "",
                  text_format(arena, "%d", nest->first + (int)(variant - plan->variants.at) + 1),
                  tier_name(variant->tier), text_format(arena, "%d", variant->tile_width),
                  text_format(arena, "%d", variant->block_size),
                  text_format(arena, "%d", variant->simd_width),
                  emit_choice(plan->kernel->graph, variant->when, variant->alignment,
                              plan->variants.count));
}

static void add_plan(Table *table, const Plan *plan) {
    Plans callees = plan_callees(plan);
    EACH (callee, callees) {
        TABLE_ROW(table, plan->arch->name,
                  text_format(table->arena, "%s:", (*callee)->kernel->title));
        add_plan(table, *callee);
    }
    bool has_nests = plan_has_nests(plan);
    EACH (sequence, plan->sequences) {
        if (has_nests)
            TABLE_ROW(table, plan->arch->name,
                      emit_choice(plan->kernel->graph, sequence->when, sequence->alignment,
                                  plan->sequences.count));
        EACH (nest, sequence->nests) {
            if (has_nests) TABLE_ROW(table, "", emit_nest_title(sequence, nest));
            add_variants(table, nest, has_nests ? "" : plan->arch->name);
        }
    }
}

void preamble_holes(Holes *holes, Arena *arena, Units units, const Origin *origin) {
    holes_set(holes, "version", FOLDC_VERSION_STRING);
    holes_set(holes, "spec", origin ? as_comment(arena, origin->spec, MAX_SPEC_LINES) : "");
    holes_set(holes, "command", origin ? as_comment(arena, origin->command, INT32_MAX) : "");
    EACH (unit, units) {
        Table table = {.arena = arena};
        TABLE_ROW(&table, "arch", "", "tier", "tile_width", "block_size", "simd_width", "when");
        EACH (plan, unit->plans) add_plan(&table, *plan);
        Holes *item = holes_item(holes, "variant_tables");
        holes_set(item, "function", unit->name);
        holes_set(item, "table", as_comment(arena, table_text(&table), INT32_MAX));
    }
}
