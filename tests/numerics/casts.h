// Has casts.c try the casts between the pairs of types that a suite chooses.
#ifndef FOLDC_TESTS_NUMERICS_CASTS_H
#define FOLDC_TESTS_NUMERICS_CASTS_H

#include "ir/type.h"
#include "numerics/numerics.h"

// The same conversion is written as a cast, or from bits to bits with decode and encode.
typedef enum { NOT_TRIED, AS_CAST, AS_BITS } CastForm;

static inline const char *cast_kernel(CastForm form, Type from, Type to) {
    if (form == AS_CAST)
        return format("reduce cast_%1$s_%2$s { in x: %1$s[n]; out y: %2$s[n]; y = (%2$s)x; }\n",
                      type_name(from), type_name(to));
    return format("reduce bits_%1$s_%2$s { in x: u%3$d[n]; out y: u%4$d[n];\n"
                  "    y = encode(%2$s, decode(%1$s, x)); }\n",
                  type_name(from), type_name(to), 8 * type_size(from), 8 * type_size(to));
}

static inline void assert_casts(const char *arch, CastForm (*form_of)(Type from, Type to)) {
    if (!can_run(arch)) return;
    Text spec = {.arena = test_arena};
    int count = 0;
    for (Type from = TYPE_I8; from < TYPE_COUNT; from++)
        for (Type to = TYPE_I8; to < TYPE_COUNT; to++)
            if (form_of(from, to))
                text_add(&spec, cast_kernel(form_of(from, to), from, to)), count++;
    const char *library = build_library(arch, "casts", text_string(&spec), WORDS(NULL));
    const char *program =
        compile_for(arch, "casts", WORDS("tests/numerics/casts.c", "generator/ir/type.c", "-lm"));
    ck_assert_str_eq(run_on(arch, WORDS(program, library)), format("%d\n", count));
}

#endif
