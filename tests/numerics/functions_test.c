// The math functions keep their bounds on every arch, on a sample that holds the special values.
#include "numerics/errors.h"

START_TEST(a_sample_keeps_the_bounds) {
    const char *arch = cpu_archs[_i / 2], *type = _i % 2 ? "f64" : "f32";
    if (!can_run(arch)) return;
    const char *report =
        run_on(arch, WORDS(build_errors(arch, type), is_emulated(arch) ? "10000" : "100000", "all",
                           build_functions(arch, type, 64)));
    for (int f = 0; f < COUNT_OF(functions); f++) {
        Score score = next_score(&report, functions[f].name);
        // Rounding the wider type's root again can miss the nearest.
        double exact = text_equal(functions[f].name, "sqrt") ? 0.5 : 0;
        ck_assert_msg(score.ulps <= (functions[f].is_approximate ? 4 : exact), "%s: %s", type,
                      score.line);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_sample_keeps_the_bounds, 0, 2 * COUNT_OF(cpu_archs));
}
