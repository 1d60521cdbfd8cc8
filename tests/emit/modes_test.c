// Every thread of a call takes the caller's floating-point mode, and then has its own again.
#include "promises.h"

static const struct {
    const char *arch, *compiler, *emulator;
} builds[] = {
    {"native", "gcc -O2", "env"},
    {"generic", "clang-19 -O2", "env"},
    {"scalar", "gcc -std=c11", "env"},
    {"neon", "aarch64-linux-gnu-gcc -O1", "qemu-aarch64"},
};

START_TEST(threads_take_the_callers_mode) {
    SKIP_UNLESS(have_program(split_words(builds[_i].compiler).at[0]), builds[_i].compiler);
    SKIP_UNLESS(have_program(builds[_i].emulator), builds[_i].emulator);
    copy_in("tests/emit", "modes.fold"), copy_in("tests/emit", "modes.c");
    assert_silent(format("foldc modes.fold --arch %s -o kernels.c", builds[_i].arch));
    assert_silent(
        format("%s -D_GNU_SOURCE -fopenmp modes.c kernels.c -lm -o app", builds[_i].compiler));
    setenv("OMP_WAIT_POLICY", "passive", 1);
    setenv("KMP_INHERIT_FP_CONTROL", "false", 1); // or LLVM's OpenMP hands the mode on itself
    setenv("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu", 1);
    ck_assert_str_eq(RUN_OK(builds[_i].emulator, temp_path("app")), "done\n");
}

void add_tests(TCase *tests) {
    add_table_test(tests, threads_take_the_callers_mode, builds);
}
