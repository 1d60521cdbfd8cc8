// A floating-point flag leaves every bit of a result as it was, or stops the compile.
#include "promises.h"

#define ARM_GCC "aarch64-linux-gnu-gcc"
#define ARM_CLANG "clang-19 --target=aarch64-linux-gnu"

static const struct {
    const char *compiler, *arch, *type;
} builds[] = {
    {"gcc -O2", "native", "f32"},       {"gcc -O2", "generic", "f64"},
    {"gcc -O2", "scalar", "f32"},       {ARM_GCC " -O2", "neon", "f64"},
    {"clang-19 -O2", "native", "f32"},  {"clang-19 -O2", "generic", "f64"},
    {"clang-19 -O2", "scalar", "f64"},  {ARM_CLANG " -O2", "neon", "f32"},
    {"clang-19 -O0", "generic", "f32"},
};

static const struct {
    const char *flags;
    const char *only; // a word in the commands of the compilers that take it
    bool must_compile;
} flags[] = {
    {"-ffast-math", "", false},
    {"-Ofast -Wno-deprecated", "", false},
    {"-ffinite-math-only", "", false},
    {"-ffast-math -fno-finite-math-only", "", false},
    {"-funsafe-math-optimizations", "", false},
    {"-fassociative-math -fno-signed-zeros -fno-trapping-math", "", false},
    {"-freciprocal-math", "", false},
    {"-fno-signed-zeros", "", false},
    {"-fno-honor-nans", "clang", false},
    {"-fno-honor-infinities", "clang", false},
    {"-fapprox-func -fno-math-errno -fno-trapping-math", "clang", true},
    {"-ffast-math -fno-finite-math-only -fno-associative-math -fno-reciprocal-math "
     "-ffp-contract=fast -fsingle-precision-constant",
     "gcc", true},
    {"-mfpmath=387", "^gcc", true},
};

// What the program prints, or null if the compile was stopped with foldc's message.
static const char *results(int build, const char *more) {
    Strings words = split_words(format("%s %s -c kernels.c", builds[build].compiler, more));
    PUSH(test_arena, words, NULL);
    Outcome outcome = run_program((Invocation){.argv = words.at, .folder = temp_folder()});
    if (outcome.status) return assert_contains(outcome.err, "IEEE arithmetic"), NULL;
    // Linking with those flags would turn on flush-to-zero.
    bool is_arm = text_equal(builds[build].arch, "neon");
    assert_silent(format("%s -DT=%s flags.c kernels.o -lm -o app",
                         is_arm ? ARM_GCC " -static" : "gcc",
                         text_equal(builds[build].type, "f32") ? "float" : "double"));
    return is_arm ? RUN_OK("qemu-aarch64", temp_path("app")) : RUN_OK(temp_path("app"));
}

START_TEST(a_flag_changes_nothing_or_stops_the_compile) {
    const char *compiler = builds[_i].compiler;
    SKIP_UNLESS(have_program(split_words(compiler).at[0]), compiler);
    SKIP_UNLESS(!text_equal(builds[_i].arch, "neon") ||
                    (have_program(ARM_GCC) && have_program("qemu-aarch64")),
                "qemu-aarch64 and its gcc");
    copy_in("tests/emit", "flags.fold"), copy_in("tests/emit", "flags.c");
    assert_silent(
        format("foldc flags.fold --arch %s -DT=%s -o kernels.c", builds[_i].arch, builds[_i].type));
    const char *plain = results(_i, "-Wall");
    ck_assert_ptr_nonnull(plain);
    for (int f = 0; f < COUNT_OF(flags); f++) {
        if (!strstr(format("^%s", compiler), flags[f].only)) continue;
        const char *got = results(_i, flags[f].flags);
        ck_assert_msg(got ? text_equal(got, plain) : !flags[f].must_compile, "%s %s", compiler,
                      flags[f].flags);
    }
}

static const char *const hip_flags[] = {"-ffast-math", "-fno-honor-nans", "-fno-signed-zeros",
                                        "-fapprox-func"};

START_TEST(a_flag_stops_hipcc) {
    SKIP_UNLESS(have_program("hipcc"), "hipcc");
    RUN_OK(FOLDC, "tests/emit/flags.fold", "-o", temp_path("k.hip"));
    Outcome outcome = RUN("hipcc", "--offload-arch=gfx90a", hip_flags[_i], "-c", temp_path("k.hip"),
                          "-o", temp_path("k.o"));
    ck_assert_int_ne(outcome.status, 0);
    assert_contains(outcome.err, "IEEE arithmetic");
}

void add_tests(TCase *tests) {
    add_table_test(tests, a_flag_changes_nothing_or_stops_the_compile, builds);
    add_table_test(tests, a_flag_stops_hipcc, hip_flags);
}
