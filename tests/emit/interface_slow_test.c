// Every example, in one file for every arch, as gcc and clang optimise it.
#include "promises.h"

#include <glob.h>

static const char *const compilers[] = {"gcc -fopenmp", "clang-19 -fPIC",
                                        "aarch64-linux-gnu-gcc -fopenmp"};

START_TEST(the_examples_need_little_and_say_nothing) {
    SKIP_UNLESS(have_program(split_words(compilers[_i]).at[0]), compilers[_i]);
    glob_t examples;
    ck_assert_int_eq(glob("examples/*.fold", 0, NULL, &examples), 0);
    Text all = {.arena = test_arena};
    for (size_t i = 0; i < examples.gl_pathc; i++) text_add(&all, read_file(examples.gl_pathv[i]));
    RUN_OK(FOLDC, temp_file("all.fold", all.bytes), "-Iexamples", "-o", temp_path("kernels.c"));
    assert_compiles_as_promised(compilers[_i]);
}

void add_tests(TCase *tests) {
    add_table_test(tests, the_examples_need_little_and_say_nothing, compilers);
}
