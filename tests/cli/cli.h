// What the suites of the command line share. Commands run in the test's own folder.
#ifndef FOLDC_TESTS_CLI_H
#define FOLDC_TESTS_CLI_H

#include "support/support.h"

#define IN_FOLDER(...) ((Invocation){.argv = WORDS(__VA_ARGS__), .folder = temp_folder()})

#define SUM_SPEC \
    "reduce total { in x: f32[rows, cols]; out y: f32[rows]; over cols; y = sum(x); }\n"

// foldc, with the words of `line` as its arguments.
static inline Invocation foldc(const char *line) {
    Strings words = {0};
    PUSH(test_arena, words, FOLDC);
    for (; *line; line += *line == ' ') {
        PUSH(test_arena, words, text_slice(test_arena, line, strcspn(line, " ")));
        line += strlen(LAST(words));
    }
    PUSH(test_arena, words, NULL);
    return (Invocation){.argv = words.at, .folder = temp_folder()};
}

static inline void assert_fails(Invocation program, int status, const char *message) {
    Outcome outcome = run_program(program);
    assert_contains(outcome.err, message);
    ck_assert_int_eq(outcome.status, status);
}

static inline const char *temp_text(const char *name) {
    return read_file(temp_path(name));
}

#endif
