// The examples, in one file for every arch, as gcc and clang optimise them.
#include "promises.h"

static const char *const compilers[] = {"gcc -fopenmp", "clang-19 -fPIC",
                                        "aarch64-linux-gnu-gcc -fopenmp"};

// The compilers share the examples. Each has one file of those that have scratch, and one of those
// that must not allocate.
START_TEST(the_examples_need_little_and_say_nothing) {
    const char *compiler = compilers[_i / 2];
    SKIP_UNLESS(have_program(split_words(compiler).at[0]), compiler);
    Strings examples = all_examples(), own = {0};
    int alike = 0;
    EACH (path, examples) {
        const char *header = RUN_OK(FOLDC, *path, "--arch=scalar", "-o/dev/null", "--header=-");
        bool is_simple = !strstr(header, "_cpu_workspace(");
        if (is_simple == _i % 2 && alike++ % COUNT_OF(compilers) == _i / 2)
            PUSH(test_arena, own, *path);
    }
    RUN_OK(FOLDC, temp_file("all.fold", join_specs(own)), "-Iexamples/learning", "-o",
           temp_path("kernels.c"));
    assert_compiles_as_promised(compiler);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_examples_need_little_and_say_nothing, 0,
                        2 * COUNT_OF(compilers));
}
