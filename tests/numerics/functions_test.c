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

// Digits are counted with floor(log10(x)).
START_TEST(the_log10_of_a_power_of_ten_is_whole) {
    enum { COUNT = 23 }; // all that a double holds exactly
    const char *arch = cpu_archs[_i];
    const char *spec = "reduce k { in x: f64[n]; out y: f64[n]; out z: f32[n];"
                       "  y = log10(x); z = log10f(x); }";
    if (is_emulated(arch) || !can_run(arch)) return;
    int (*kernel)(const double *, double *, float *, int64_t) =
        (__typeof__(kernel))find_kernel(build_library(arch, "k", spec, WORDS(NULL)), "k");
    double x[COUNT] = {1}, y[COUNT];
    float z[COUNT];
    for (int i = 1; i < COUNT; i++) x[i] = 10 * x[i - 1];
    ck_assert_int_eq(kernel(x, y, z, COUNT), 0);
    for (int i = 0; i < COUNT; i++)
        ck_assert_msg(y[i] == i && z[i] == (float)i, "1e%d gives %a and %a", i, y[i], z[i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_log10_of_a_power_of_ten_is_whole, 0, COUNT_OF(cpu_archs));
    tcase_add_loop_test(tests, a_sample_keeps_the_bounds, 0, 2 * COUNT_OF(cpu_archs));
}
