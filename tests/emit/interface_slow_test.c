// The examples, in one file for every arch, as gcc and clang optimise them.
#include "promises.h"

#include <glob.h>

static const char *const compilers[] = {"gcc -fopenmp", "clang-19 -fPIC",
                                        "aarch64-linux-gnu-gcc -fopenmp"};

// The compilers share the examples. Each has one file of those that have scratch, and one of those
// that must not allocate.
START_TEST(the_examples_need_little_and_say_nothing) {
    const char *compiler = compilers[_i / 2];
    SKIP_UNLESS(have_program(split_words(compiler).at[0]), compiler);
    glob_t examples;
    ck_assert_int_eq(glob("examples/*.fold", 0, NULL, &examples), 0);
    Strings own = {0};
    for (size_t i = 0, alike = 0; i < examples.gl_pathc; i++) {
        const char *header =
            RUN_OK(FOLDC, examples.gl_pathv[i], "--arch=scalar", "-o/dev/null", "--header=-");
        bool is_simple = !strstr(header, "_cpu_workspace(");
        if (is_simple == _i % 2 && alike++ % COUNT_OF(compilers) == (size_t)_i / 2)
            PUSH(test_arena, own, examples.gl_pathv[i]);
    }
    RUN_OK(FOLDC, temp_file("all.fold", join_specs(own)), "-Iexamples", "-o",
           temp_path("kernels.c"));
    assert_compiles_as_promised(compiler);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_examples_need_little_and_say_nothing, 0,
                        2 * COUNT_OF(compilers));
}
