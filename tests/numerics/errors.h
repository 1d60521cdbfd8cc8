// Has errors.c measure the math functions, and reads what it reports.
#ifndef FOLDC_TESTS_NUMERICS_ERRORS_H
#define FOLDC_TESTS_NUMERICS_ERRORS_H

#include "numerics/functions.h"
#include "numerics/numerics.h"

#include <stdlib.h>

static const struct {
    const char *name, *value;
    bool is_approximate;
} functions[] = {
#define X(name, value, approximate) {#name, #value, approximate},
    FUNCTIONS(X)
#undef X
};

static inline const char *build_functions(const char *arch, const char *type, int lanes) {
    Text spec = {.arena = test_arena};
    text_addf(&spec, "type T = %s;\n", type);
    for (int f = 0; f < COUNT_OF(functions); f++)
        text_addf(&spec, "reduce k_%s { in x: T[n]; in y: T[n]; out z: T[n]; z = %s; }\n",
                  functions[f].name, functions[f].value);
    return build_library(arch, format("%s_%d", arch, lanes), text_string(&spec),
                         WORDS(format("-Ssimd_width=%d", lanes)));
}

static inline const char *build_errors(const char *arch, const char *type) {
    return compile_for(
        arch, "errors",
        WORDS(text_equal(type, "f64") ? "-DF64" : "-DF32", "tests/numerics/errors.c", "-lm"));
}

typedef struct {
    const char *line;
    double ulps;
    uint64_t checksum;
} Score;

static inline Score next_score(const char **report, const char *name) {
    Score score = {.line = text_slice(test_arena, *report, strcspn(*report, "\n"))};
    ck_assert_msg(text_starts(score.line, format("%s ", name)), "no score for %s", name);
    char *rest = NULL;
    score.ulps = strtod(score.line + strlen(name), &rest);
    score.checksum = strtoull(rest, NULL, 16);
    *report += strlen(score.line) + 1;
    return score;
}

#endif
