// Generated files as a user's build meets them.
#include "cases.h"
#include "promises.h"

static const struct {
    const char *arch, *flags;
} builds[] = {{"scalar", "-std=c11 -pedantic -fsanitize=undefined"}, {"native", "-fopenmp"}};

START_TEST(calls_keep_their_promises) {
    copy_in("tests/emit", "caller.fold"), copy_in("tests/emit", "caller.c");
    const char *arch = builds[_i].arch;
    assert_silent(format("foldc caller.fold --arch %s -o kernels.c", arch));
    assert_silent(
        "foldc caller.fold --arch generic -k centre -Dcols=3 --name centre3 -o centre3.c");
    assert_silent(format("cc -Wall -Wextra %s -pthread caller.c kernels.c centre3.c -lm -o caller",
                         builds[_i].flags));
    Outcome outcome = RUN(temp_path("caller"));
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(outcome.out, "done\n");
}

START_TEST(programs_keep_their_promises) {
    copy_in("tests/emit", "programs.fold"), copy_in("tests/emit", "programs.c");
    assert_silent(format("foldc programs.fold --arch %s -o generated.c", builds[_i].arch));
    assert_silent(
        format("cc -Wall -Wextra %s programs.c generated.c -lm -o app", builds[_i].flags));
    Outcome outcome = RUN(temp_path("app"));
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(outcome.out, "done\n");
}

static const char *const compilers[] = {"gcc -fPIC", "gcc -fopenmp", "clang-19 -fPIC"};

// interface_slow_test.c has every example, on every arch.
START_TEST(a_file_needs_little_and_says_nothing) {
    SKIP_UNLESS(have_program(split_words(compilers[_i]).at[0]), compilers[_i]);
    copy_in("examples/images", "gaussian.fold");
    assert_silent("foldc gaussian.fold --arch generic -o kernels.c");
    assert_compiles_as_promised(compilers[_i]);
}

static const char *const languages[] = {"gcc -xc -std=c99 -pedantic", "gcc -xc -std=gnu2x",
                                        "clang-19 -xc++ -std=c++11 -pedantic",
                                        "clang-19 -xc++ -std=gnu++20"};

START_TEST(headers_go_together_in_c_and_cpp) {
    SKIP_UNLESS(have_program(split_words(languages[_i]).at[0]), languages[_i]);
    Cases cases = awkward_names();
    Text specs = {.arena = test_arena};
    EACH (c, cases) text_addf(&specs, "%s\n", c->spec);
    temp_file("names.fold", specs.bytes);
    copy_in("runtime", "foldc.h"), copy_in("examples/learning", "maxpool.fold");
    assert_silent("foldc names.fold --arch scalar -o names.c");
    assert_silent("foldc maxpool.fold -o one.c");
    assert_silent("foldc maxpool.fold --prefix gpu_ -o two.cu");
    temp_file("user", "#include <errno.h>\n#include <math.h>\n#include <stdio.h>\n"
                      "#include \"one.h\"\n#include <foldc.h>\n#include \"names.h\"\n"
                      "#include \"two.h\"\n#include \"one.h\"\n"
                      "int use(int64_t *oh) { return maxpool_sizes(1, 2, 3, 4, oh, oh); }\n");
    assert_silent(format("%s -Wall -Wextra -I. -fsyntax-only user", languages[_i]));
}

// One kernel's name is another's with what the generated code adds to it.
static const char *const rivals[] = {"k_sizes",   "k_cuda",  "k_hip_workspace", "k_cuda_load",
                                     "k_generic", "k_check", "k_table"};

START_TEST(kernels_with_close_names_compile_or_are_refused) {
    const char *body =
        "{ in x: f32[n]; out y: f32[n]; const check: f32[i] = {1}; y = check[i: 0]; }";
    temp_file("two.fold", format("reduce k %s\nreduce %s %s", body, rivals[_i], body));
    Outcome outcome = RUN(FOLDC, temp_path("two.fold"), "--arch=generic", "-o", temp_path("two.c"));
    if (outcome.status) {
        ck_assert_int_eq(outcome.status, 1);
        assert_contains(outcome.err, rivals[_i]);
    } else {
        assert_silent("cc -Wall -fsyntax-only two.c two.h");
    }
}

void add_tests(TCase *tests) {
    add_table_test(tests, calls_keep_their_promises, builds);
    add_table_test(tests, programs_keep_their_promises, builds);
    add_table_test(tests, a_file_needs_little_and_says_nothing, compilers);
    add_table_test(tests, headers_go_together_in_c_and_cpp, languages);
    add_table_test(tests, kernels_with_close_names_compile_or_are_refused, rivals);
}
