// The simulator finds faults that are planted in hand-written kernels and in generated ones; and
// <foldc/block.h> is right on it.
#include "simulated.h"

#include <sys/stat.h>

#define FAULTS "tests/gpu/programs/faults.c"

static const struct {
    const char *kernel, *order, *said;
} faults[] = {
    {"sound", "forward", "sum 128\n"},
    {"sound", "reverse", "sum 128\n"},
    {"sound_cluster", "forward", "sum 192\n"},
    {"sound_cluster", "reverse", "sum 192\n"},
    // The first warp reads the poison, -1, unless the second has run before it.
    {"no_barrier", "forward", "sum 0\n"},
    {"no_barrier", "reverse", "sum 128\n"},
    {"shared_overrun", "forward", "an overrun of a shared array of 256 bytes"},
    {"divergent_barrier", "forward", "a divergent barrier"},
    {"divergent_shuffle", "forward", "a divergent shuffle"},
    {"two_shuffles", "reverse", "a divergent shuffle"},
    {"wrong_mask", "forward", "its mask is not the warp's 32 lanes"},
    {"misaligned", "forward", "misaligned: a misaligned access of 16 bytes"},
    {"large_array", "forward", "52000 of them static"},
    {"early_exit", "forward", "block 0 is used after it has exited"},
    {"large_block", "forward", "no block is 64x4x8"},
    {"large_dynamic", "forward", "too much shared memory"},
    {"large_cluster", "forward", "clusters of 4"},
};

static const char *said_by(const char *const *argv, const char *order) {
    return run_ok(
        (Invocation){.argv = argv, .environment = WORDS(format("FOLDC_SIM_ORDER=%s", order))});
}

START_TEST(each_fault_is_found) {
    const char *program = temp_path("faults");
    RUN_OK("cc", "-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-Itemplates", FAULTS, "-o",
           program);
    for (int i = 0; i < COUNT_OF(faults); i++)
        assert_contains(said_by(WORDS(program, faults[i].kernel), faults[i].order), faults[i].said);
}

START_TEST(each_fault_is_found_on_aarch64) {
    SKIP_UNLESS(have_program("aarch64-linux-gnu-gcc") && have_program("qemu-aarch64"), "qemu");
    const char *program = temp_path("faults");
    RUN_OK("aarch64-linux-gnu-gcc", "-O2", "-static", "-Itemplates", FAULTS, "-o", program);
    for (int i = 0; i < COUNT_OF(faults); i++)
        assert_contains(said_by(WORDS("qemu-aarch64", program, faults[i].kernel), faults[i].order),
                        faults[i].said);
}

START_TEST(asan_follows_the_fibres) {
    const char *program = temp_path("faults");
    setenv("ASAN_OPTIONS", "detect_leaks=0:detect_stack_use_after_return=1", 1);
    SKIP_UNLESS(RUN("gcc", "-fsanitize=address", "-Itemplates", FAULTS, "-o", program).status == 0,
                "ASan");
    ck_assert_str_eq(RUN_OK(program, "sound_cluster"), "sum 192\n");
    assert_contains(RUN_OK(program, "divergent_barrier"), "a divergent barrier");
    assert_contains(RUN(program, "shared_overrun").err, "heap-buffer-overflow");
    assert_contains(RUN(program, "global_overrun").err, "global-buffer-overflow");
}

// Each edit is made to the generated text on its way to the compiler.
static const struct {
    const char *edit, *options, *said;
} edits[] = {
    {"s/patch < patches/patch <= patches/", "-k scale r=9 c=64", "Segmentation fault"},
    {"s/^ *__syncthreads();$//", "-k separable h=40 w=70", "is wrong"},
    {"s/if (step >= apart/if (lane \\&\\& step >= apart/",
     "-k adaptive -S tier=warp c=2 h=9 w=9 oh=2 ow=2", "a divergent shuffle"},
    {"s/addresses % 16 == 0/1/", "-k scale r=9 c=64", "a misaligned access"},
};

START_TEST(a_fault_planted_in_generated_code_fails_the_check) {
    const char *compiler =
        temp_file("cc", format("#!/bin/sh\nsed '%s' | cc \"$@\"\n", edits[_i].edit));
    chmod(compiler, 0700);
    setenv("CC", compiler, 1);
    Outcome outcome = check_on("sm_90", KERNELS, edits[_i].options);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, edits[_i].said);
}

// Without tickets, the last tile's block would be the first to start.
START_TEST(a_scan_that_trusts_the_order_of_blocks_fails_the_check) {
    const char *compiler = temp_file(
        "cc", "#!/bin/sh\nsed 's/ticket = atomicAdd.*/ticket = blockIdx.x;/' | cc \"$@\"\n");
    chmod(compiler, 0700);
    setenv("CC", compiler, 1);
    setenv("FOLDC_SIM_ORDER", "reverse", 1);
    Outcome outcome = check_on("sm_90", FIELD, "-k cumsum r=1 c=30000");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "waits for one that may not have started");
}

START_TEST(the_block_collectives_are_right) {
    SKIP_UNLESS(have_program("c++"), "a C++ compiler");
    const char *program = temp_path("block");
    RUN_OK("c++", "-O1", "-Wall", "-Wextra", "-Werror", "-Itemplates", "-I",
           BUILD_FOLDER "/include", _i ? "-DWARP_SIZE=64" : "-DWARP_SIZE=32",
           _i ? "-D__HIP__" : "-DCUDA", "-D__HIPCC_RTC__", "tests/gpu/programs/block.cpp", "-o",
           program);
    ck_assert_str_eq(said_by(WORDS(program), "forward"), "done\n");
    ck_assert_str_eq(said_by(WORDS(program), "reverse"), "done\n");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_scan_that_trusts_the_order_of_blocks_fails_the_check);
    tcase_add_test(tests, each_fault_is_found);
    tcase_add_test(tests, each_fault_is_found_on_aarch64);
    tcase_add_test(tests, asan_follows_the_fibres);
    add_table_test(tests, a_fault_planted_in_generated_code_fails_the_check, edits);
    tcase_add_loop_test(tests, the_block_collectives_are_right, 0, 2);
}
