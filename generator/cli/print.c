#include "cli/print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

bool print_is_terminal(FILE *stream) {
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(terminal && text_equal(terminal, "dumb"));
}

bool print_wants_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    return print_is_terminal(stream) && !(refusal && *refusal);
}

void table_print(const Table *table) {
    fputs(table_text(table), stdout);
}

const char *print_json_string(Arena *arena, const char *text) {
    Text json = {.arena = arena};
    for (const char *c = text; *c; c++) {
        if ((unsigned char)*c < ' ')
            text_addf(&json, "\\u%04x", *c);
        else
            text_addf(&json, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    return text_format(arena, "\"%s\"", text_string(&json));
}

Digits print_value(Value value, Type type) {
    Digits digits = {"nan"};
    if (type == TYPE_BOOL) return value.i ? (Digits){"true"} : (Digits){"false"};
    if (!type_is_float(type)) {
        snprintf(digits.text, sizeof digits, type == TYPE_U64 ? "%" PRIu64 : "%" PRId64, value.i);
        return digits;
    }
    // Starting at the digits before the point keeps 100 from becoming 1e+02.
    int whole = fabs(value.f) >= 1 && fabs(value.f) < 1e9 ? (int)log10(fabs(value.f)) : 0;
    for (int count = whole + 1; count <= DBL_DECIMAL_DIG && !isnan(value.f); count++) {
        snprintf(digits.text, sizeof digits, "%.*g", count, value.f);
        Value read = {.f = strtod(digits.text, NULL)};
        if (value_convert(read, TYPE_F64, type).f == value.f) break;
    }
    return digits;
}
