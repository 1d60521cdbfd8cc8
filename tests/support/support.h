// What every suite shares. A suite defines `add_tests`; main is here, and names the suite after its
// program. Each test runs in a process of its own, from the repository's root, so nothing needs
// freeing; a helper that cannot do its job fails the test.
#ifndef FOLDC_TESTS_SUPPORT_H
#define FOLDC_TESTS_SUPPORT_H

#include "util/guard.h"
#include "util/text.h"

#include <check.h>
#include <stdio.h>

#define FOLDC BUILD_FOLDER "/foldc"

// Defined by each suite. $FOLDC is the generator that was built, $FOLDC_CACHE_DIR is a new folder
// that the suite's tests share, and a test may take five minutes.
void add_tests(TCase *tests);
// A test for each row of a table, whose number is `_i`.
#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, COUNT_OF(table))

extern Arena *const test_arena;
#define format(...) text_format(test_arena, __VA_ARGS__)

// In `step`, %1$d counts from 1, and %2$d from 0.
const char *repeated(const char *head, const char *step, int times, const char *tail);
int occurrences(const char *text, const char *part);

#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)
void assert_contains_at(const char *text, const char *part, const char *file, int line);

// Leaves the test, saying that it was skipped; with CI set, that is a failure.
#define SKIP_UNLESS(condition, what)              \
    do {                                          \
        if (!(condition)) {                       \
            skip_test(tcase_name(), what, false); \
            return;                               \
        }                                         \
    } while (0)
// `excused` is for what CI cannot have: a real GPU, or a CPU's feature.
void skip_test(const char *test, const char *missing, bool excused);

// Files.

// The test's own folder, which is empty at first and removed when the suite ends.
const char *temp_folder(void);
const char *temp_path(const char *name);
// Writes a file in that folder, making the folders in its name. Returns its path.
const char *temp_file(const char *name, const char *text);
const char *temp_bytes(const char *name, const void *bytes, size_t length);
const char *read_file(const char *path);
// The path of the example NAME.fold, whatever its field; and the paths of them all.
const char *example(const char *name);
Strings all_examples(void);
// The specs at these paths as one, in which they share their `type T`.
const char *join_specs(Strings paths);
bool file_exists(const char *path);

// Programs, found along PATH and run without a shell.

typedef struct {
    int status; // 128 + N if signal N ended it, and 127 if it could not be started
    const char *out, *err;
} Outcome;

typedef struct {
    const char *const *argv;        // ends with a null
    const char *const *environment; // NAME=VALUE sets and NAME unsets; ends with a null
    const char *folder;             // to run in
    const char *input;
    const char *output; // a path for standard output, which is then not captured
} Invocation;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) run_program((Invocation){.argv = WORDS(__VA_ARGS__)})
// Asserts that the status is 0, and gives what was printed.
#define RUN_OK(...) run_ok((Invocation){.argv = WORDS(__VA_ARGS__)})
Outcome run_program(Invocation program);
const char *run_ok(Invocation program);
bool have_program(const char *name);

#endif
