// Has casts.c try the casts between the pairs of types that a suite chooses.
#ifndef FOLDC_TESTS_NUMERICS_CASTS_H
#define FOLDC_TESTS_NUMERICS_CASTS_H

#include "ir/type.h"
#include "numerics/numerics.h"

static inline void assert_casts(const char *arch, bool (*is_chosen)(Type from, Type to)) {
    if (!can_run(arch)) return;
    Text spec = {.arena = test_arena};
    int count = 0;
    for (Type from = TYPE_I8; from < TYPE_COUNT; from++)
        for (Type to = TYPE_I8; to < TYPE_COUNT; to++) {
            if (!is_chosen(from, to)) continue;
            text_addf(&spec, "reduce k_%1$s_%2$s { in x: %1$s[n]; out y: %2$s[n]; y = (%2$s)x; }\n",
                      type_name(from), type_name(to));
            count++;
        }
    const char *library = build_library(arch, "casts", text_string(&spec), WORDS(NULL));
    const char *program =
        compile_for(arch, "casts", WORDS("tests/numerics/casts.c", "generator/ir/type.c", "-lm"));
    ck_assert_str_eq(run_on(arch, WORDS(program, library)), format("%d\n", count));
}

#endif
