// Builds generated code for an arch as a shared library, and the programs that measure it. NEON's
// are cross-compiled and run under qemu, unless this CPU has it.
#ifndef FOLDC_TESTS_NUMERICS_H
#define FOLDC_TESTS_NUMERICS_H

#include "plan/arch.h"
#include "support/support.h"

#include <dlfcn.h>

// The last is the one without vectors.
static const char *const cpu_archs[] = {"avx512", "avx2", "neon", "generic", "scalar"};

static inline bool is_emulated(const char *arch) {
    return text_equal(arch, "neon") && !arch_runs_here(arch_find(test_arena, arch));
}

// If it cannot, this says that the test was skipped.
static inline bool can_run(const char *arch) {
    bool emulated = is_emulated(arch);
    bool can = emulated ? have_program("aarch64-linux-gnu-gcc") && have_program("qemu-aarch64")
                        : arch_runs_here(arch_find(test_arena, arch));
    if (!can)
        skip_test(tcase_name(), emulated ? "aarch64-linux-gnu-gcc and qemu-aarch64" : arch,
                  !emulated);
    return can;
}

static inline const char *run_words(const char *const *head, const char *const *tail) {
    Strings words = {0};
    for (; *head; head++) PUSH(test_arena, words, *head);
    for (; *tail; tail++) PUSH(test_arena, words, *tail);
    PUSH(test_arena, words, NULL);
    Outcome outcome = run_program((Invocation){.argv = words.at});
    ck_assert_msg(outcome.status == 0 && !*outcome.err, "%s: %.2000s%.2000s", words.at[0],
                  outcome.out, outcome.err);
    return outcome.out;
}

static inline const char *compile_for(const char *arch, const char *name,
                                      const char *const *options) {
    const char *path = temp_path(name), *cc = is_emulated(arch) ? "aarch64-linux-gnu-gcc" : "cc";
    run_words(WORDS(cc, "-std=c11", "-O2", "-Wall", "-Wextra", "-Igenerator", "-o", path), options);
    return path;
}

static inline const char *build_library(const char *arch, const char *name, const char *spec,
                                        const char *const *options) {
    const char *source = temp_path(format("%s.c", name));
    run_words(WORDS(format("%s", FOLDC), temp_file("k.fold", spec), "--arch", arch, "-o", source),
              options);
    return compile_for(arch, format("%s.so", name),
                       WORDS("-shared", "-fPIC", "-fopenmp", source, "-lm"));
}

static inline const char *run_on(const char *arch, const char *const *argv) {
    return is_emulated(arch)
               ? run_words(WORDS("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"), argv)
               : run_words(argv, WORDS(NULL));
}

// For a library that was built for this CPU.
typedef void AnyFunction(void);
static inline AnyFunction *find_kernel(const char *library, const char *name) {
    union {
        void *address;
        AnyFunction *function;
    } symbol = {dlsym(dlopen(library, RTLD_NOW), name)};
    ck_assert_ptr_nonnull(symbol.address);
    return symbol.function;
}

#endif
