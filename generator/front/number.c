// Numbers as a spec writes them, and as the command line does.
#include "front/number.h"

#include "front/front.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool is_hex(const char *text) {
    return strncasecmp(text, "0x", 2) == 0;
}

bool number_fits(Number number, Type type) {
    Value converted = value_convert(number.value, number.type, type);
    bool is_float = type_is_float(number.type);
    if (type_is_float(type))
        return isfinite(converted.f) || (is_float && !isfinite(number.value.f));
    if (is_float) // the highest 64-bit values round up to a double that is out of range
        return value_convert(converted, type, TYPE_F64).f == number.value.f &&
               number.value.f < (type == TYPE_U64 ? 0x1p64 : 0x1p63);
    return converted.i == number.value.i &&
           (converted.i >= 0 || type_is_signed(type) == type_is_signed(number.type));
}

static const char *parse_character(const char *text, Number *number) {
    static const char letters[] = "abfnrtv\\'\"?", codes[] = "\a\b\f\n\r\t\v\\'\"?";
    char *end = (char *)text + 2;
    long code = (unsigned char)text[1];
    if (code == '\\' && *end && strchr(letters, *end))
        code = (unsigned char)codes[strchr(letters, *end++) - letters];
    else if (code == '\\' && isxdigit((unsigned char)end[*end == 'x']))
        code = *end == 'x' ? strtol(end + 1, &end, 16) : strtol(end, &end, 8);
    else if (code == '\\')
        code = -1;
    *number = (Number){.type = TYPE_I32, .value.i = code};
    bool is_one = text[1] && code >= 0 && code < 128 && text_equal(end, "'");
    return is_one ? NULL : "is not one ASCII character";
}

static const char *parse_floating(const char *text, Number *number) {
    char *end = NULL;
    *number = (Number){TYPE_F64, {.f = strtod(text, &end)}, .weak = true};
    if (strcasecmp(end, "f") == 0)
        *number = (Number){.type = TYPE_F32, .value.f = strtof(text, NULL)};
    else if (*end)
        return strcasecmp(end, "l") ? "is not a number"
                                    : "is a long double; the widest type is f64";
    if (is_hex(text) && !strpbrk(text, "pP")) return "needs an exponent, as in 0x1.8p3";
    return isinf(number->value.f) ? "is too large for its type; infinity is INFINITY" : NULL;
}

// The type is the first that holds the value, of those that C allows where a long has 64 bits.
static const char *parse_integer(const char *text, Number *number) {
    char *end = NULL;
    errno = 0;
    Number wide = {.type = TYPE_U64, .value.u = strtoull(text, &end, 0)};
    bool is_unsigned = tolower((unsigned char)*end) == 'u';
    const char *suffix = end + is_unsigned;
    size_t longs = tolower((unsigned char)*suffix) == 'l' ? 1 + (suffix[1] == suffix[0]) : 0;
    if (!is_unsigned && strcasecmp(suffix + longs, "u") == 0)
        is_unsigned = true;
    else if (suffix[longs])
        return isdigit((unsigned char)*end) ? "starts with 0, but is not octal" : "is not a number";
    for (Type type = longs ? TYPE_I64 : TYPE_I32; type <= TYPE_U64 && !errno; type++) {
        bool allowed = type_is_signed(type) ? !is_unsigned : is_unsigned || *text == '0';
        *number = (Number){.type = type, .value = wide.value};
        if (allowed && number_fits(wide, type)) return NULL;
    }
    return errno ? "is too large for 64 bits" : "is too large for i64; add the suffix u";
}

const char *number_parse_literal(const char *text, Number *number) {
    if (*text == '\'') return parse_character(text, number);
    if (strpbrk(text, is_hex(text) ? ".pP" : ".eE")) return parse_floating(text, number);
    return parse_integer(text, number);
}

// Unlike a literal, this has a sign, and a leading 0 does not make it octal.
static bool parse_whole(const char *text, Number *number) {
    char *end = NULL;
    int base = is_hex(text + (*text == '-' || *text == '+')) ? 16 : 10;
    errno = 0;
    if (*text == '-')
        *number = (Number){.type = TYPE_I64, .value.i = strtoll(text, &end, base)};
    else
        *number = (Number){.type = TYPE_U64, .value.u = strtoull(text, &end, base)};
    return end > text && !*end;
}

bool front_parse_value(const char *text, Type type, Value *value) {
    Number number = {.type = TYPE_BOOL, .value.i = text_equal(text, "true")};
    if (isspace((unsigned char)*text)) return false;
    if (number.value.i || text_equal(text, "false")) {
        if (type_is_float(type)) return false;
    } else if (!type_is_float(type) && parse_whole(text, &number)) {
        if (errno) return false;
    } else {
        char *end = NULL;
        errno = 0;
        number = (Number){.type = TYPE_F64,
                          .value.f = type == TYPE_F32 ? strtof(text, &end) : strtod(text, &end)};
        if (end == text || (*end && strcasecmp(end, "f") != 0)) return false;
        if (errno && isinf(number.value.f)) return false;
    }
    *value = value_convert(number.value, number.type, type);
    return number_fits(number, type);
}
