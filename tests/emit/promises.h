// What is promised of any generated C file.
#ifndef FOLDC_TESTS_EMIT_PROMISES_H
#define FOLDC_TESTS_EMIT_PROMISES_H

#include "support/rig.h"

#include <stdlib.h>

static inline void copy_in(const char *folder, const char *name) {
    temp_file(name, read_file(format("%s/%s", folder, name)));
}

// Runs a command in the test's folder, which must succeed and print nothing.
static inline void assert_silent(const char *line) {
    Strings words = split_words(line);
    if (text_equal(words.at[0], "foldc")) words.at[0] = FOLDC;
    PUSH(test_arena, words, NULL);
    Outcome outcome = run_program((Invocation){.argv = words.at, .folder = temp_folder()});
    ck_assert_msg(!outcome.status && !*outcome.err, "%s\n%.3000s", line, outcome.err);
}

// Of kernels.c. Helpers are inlined or have a few words of stack, so a variant's frame is all.
static inline void assert_compiles_as_promised(const char *compiler) {
    enum { STACK = 64 << 10, SPARE = 2 << 10 };
    assert_silent(format("%s -O2 -Wall -Wextra -fstack-usage -c kernels.c", compiler));
    const char *usage = read_file(temp_path("kernels.su"));
    assert_contains(usage, "\tstatic\n");
    for (const char *at = usage; (at = strchr(at, '\t')); at = strchr(at, '\n')) {
        char *kind = NULL;
        ck_assert_int_le(strtol(at, &kind, 10), STACK - SPARE);
        ck_assert_msg(!strstr(compiler, "gcc") || !text_starts(kind, "\tdynamic\n"), "%.99s", at);
    }
    const char *needed = RUN_OK("nm", "-u", temp_path("kernels.o"));
    bool has_scratch = strstr(read_file(temp_path("kernels.h")), "_cpu_workspace(");
    ck_assert_msg((has_scratch || !strstr(needed, "alloc")) && !strstr(needed, "memalign") &&
                      !strstr(needed, "mmap") && !strstr(needed, "foldc"),
                  "%s", needed);
    if (!strstr(compiler, "-fopenmp"))
        assert_silent(format("%s -O2 -shared -Wl,-z,defs kernels.o -lm -o kernels.so", compiler));
}

#endif
