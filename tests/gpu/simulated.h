// Runs `foldc check` on the simulator, which compares every variant with the reference.
#ifndef FOLDC_TESTS_GPU_SIMULATED_H
#define FOLDC_TESTS_GPU_SIMULATED_H

#include "foldc.h"
#include "support/support.h"

#include <stdlib.h>

#define KERNELS "tests/gpu/kernels.fold"
#define FIELD "tests/gpu/field.fold"
#define REDUCTIONS "tests/gpu/reductions.fold"
#define USER_FOLDS "tests/gpu/user_folds.fold"

// Runs foldc. `options` follow the first words, and are separated by spaces.
static inline Outcome foldc_with(const char *const *first, const char *options) {
    Strings argv = {0};
    char *words = (char *)format("%s", options), *rest = NULL;
    PUSH(test_arena, argv, FOLDC);
    for (; *first; first++) PUSH(test_arena, argv, *first);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        PUSH(test_arena, argv, word);
    PUSH(test_arena, argv, NULL);
    return run_program((Invocation){.argv = argv.at});
}

static inline Outcome check_on(const char *arch, const char *spec, const char *options) {
    return foldc_with(WORDS("check", spec, "--device", format("sim:%s", arch)), options);
}

// Of a plan in JSON. The variant may have a fallback, for pointers that are not aligned.
static inline void assert_one_variant(const char *plan) {
    const char *second = strstr(strstr(plan, "\"when\"") + 1, "\"when\""),
               *fallback = strstr(plan, "\"unaligned\": [");
    ck_assert(!second || (fallback && second > fallback));
}

// The spec's NAME_cuda, to be cast to its type.
static inline foldc_any_function *simulated_function(const char *spec, const char *schedule) {
    const foldc_option options[] = {
        {FOLDC_SPEC_TEXT, spec}, {FOLDC_SCHEDULE, schedule}, {FOLDC_DEVICE, "sim:sm_90"}};
    foldc_kernel *kernel = NULL;
    foldc_any_function *function = NULL;
    bool loaded = foldc_load(options, COUNT_OF(options), &kernel) == FOLDC_OK;
    ck_assert_msg(loaded && foldc_function(kernel, &function) == FOLDC_OK, "%s", foldc_error());
    return function;
}

static inline void assert_right_on(const char *arch, const char *spec, const char *options) {
    Outcome outcome = check_on(arch, spec, options);
    ck_assert_msg(outcome.status == 0, "%s %s on %s:\n%.3000s", spec, options, arch, outcome.err);
}

// From here on, modules are built with ASan and UBSan. Returns false if the compiler lacks them.
static inline bool use_sanitizers(void) {
    const char *library = RUN("gcc", "-print-file-name=libasan.so").out;
    if (*library != '/') return false;
    // The compiler itself runs without the library.
    setenv("CC", "env -u LD_PRELOAD gcc -fsanitize=address,undefined -fno-sanitize-recover=all", 1);
    setenv("LD_PRELOAD", format("%.*s", (int)strcspn(library, "\n"), library), 1);
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    return true;
}

#endif
