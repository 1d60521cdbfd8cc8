// A math function gives the same bits at every width of one arch.
//
// With FOLDC_SWEEP set to a function's name or to `all`, this instead prints the worst errors over
// every f32 value on this CPU's archs, which takes a minute or two for each function.
#include "numerics/errors.h"

START_TEST(the_width_changes_nothing) {
    const char *arch = cpu_archs[_i / 2], *type = _i % 2 ? "f64" : "f32";
    if (!can_run(arch)) return;
    // Whole registers, a part of one, and scalars, which borrow a vector's lane.
    const char *report =
        run_on(arch, WORDS(build_errors(arch, type), is_emulated(arch) ? "4000" : "20000", "all",
                           build_functions(arch, type, 64), build_functions(arch, type, 2),
                           build_functions(arch, type, 1)));
    for (int f = 0; f < COUNT_OF(functions); f++) {
        Score wide = next_score(&report, functions[f].name);
        for (int i = 0; i < 2; i++) {
            Score narrow = next_score(&report, functions[f].name);
            ck_assert_msg(narrow.checksum == wide.checksum, "%s: %s, but %s", type, wide.line,
                          narrow.line);
        }
    }
}
END_TEST

START_TEST(every_f32_keeps_the_bound) {
    Strings libraries = {0};
    for (int a = 0; a < COUNT_OF(cpu_archs); a++) {
        const Arch *arch = arch_find(test_arena, cpu_archs[a]);
        if (arch->vector_bytes && arch_runs_here(arch))
            PUSH(test_arena, libraries, build_functions(arch->name, "f32", 64));
    }
    PUSH(test_arena, libraries, NULL);
    const char *report = run_words(
        WORDS(build_errors("generic", "f32"), "every", getenv("FOLDC_SWEEP")), libraries.at);
    ck_assert_msg(*report, "FOLDC_SWEEP names no function");
    fputs(report, stdout);
    while (*report)
        ck_assert_double_le(
            next_score(&report, text_slice(test_arena, report, strcspn(report, " "))).ulps, 4);
}
END_TEST

void add_tests(TCase *tests) {
    if (getenv("FOLDC_SWEEP")) {
        tcase_set_timeout(tests, 0);
        tcase_add_test(tests, every_f32_keeps_the_bound);
    } else {
        tcase_add_loop_test(tests, the_width_changes_nothing, 0, 2 * (COUNT_OF(cpu_archs) - 1));
    }
}
