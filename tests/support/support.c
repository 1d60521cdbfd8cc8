#include "support/support.h"

#include "util/file.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static Arena arena;
Arena *const test_arena = &arena;
static const char *suite_folder, *test_folder;

void assert_contains_at(const char *text, const char *part, const char *file, int line) {
    ck_assert_msg(text && strstr(text, part), "%s:%d: no \"%s\" in:\n%.3000s", file, line, part,
                  text ? text : "(null)");
}

void skip_test(const char *test, const char *missing, bool excused) {
    const char *ci = getenv("CI");
    ck_assert_msg(excused || !ci || !*ci, "CI lacks %s", missing);
    fprintf(stderr, "%s: skipped %s, for lack of %s\n", program_invocation_name, test, missing);
}

const char *temp_folder(void) {
    if (!test_folder) test_folder = mkdtemp((char *)format("%s/XXXXXX", suite_folder));
    ck_assert_msg(test_folder != NULL, "cannot make a folder: %s", strerror(errno));
    return test_folder;
}

const char *temp_path(const char *name) {
    return format("%s/%s", temp_folder(), name);
}

const char *temp_bytes(const char *name, const void *bytes, size_t length) {
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(temp_path(format("%.*s", (int)(slash - name), name)), 0700);
    File file = {temp_path(name), bytes, length};
    ck_assert(file_replace(&arena, &(Diag){.stream = stderr}, (Files){.at = &file, .count = 1}));
    return file.path;
}

const char *temp_file(const char *name, const char *text) {
    return temp_bytes(name, text, strlen(text));
}

const char *read_file(const char *path) {
    const char *text = file_read(&arena, path, SIZE_MAX, NULL);
    ck_assert_msg(text != NULL, "cannot read %s: %s", path, strerror(errno));
    return text;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void forget_folder(void) {
    test_folder = NULL;
}

int main(void) {
    const char *temp = getenv("TMPDIR");
    suite_folder = mkdtemp((char *)format("%s/foldc-test-XXXXXX", temp && *temp ? temp : "/tmp"));
    if (!suite_folder) return perror("cannot make a temporary folder"), 1;
    setenv("FOLDC", FOLDC, 1);
    setenv("FOLDC_CACHE_DIR", format("%s/cache", suite_folder), 1);
    // A make that a test runs is no part of the one that runs the tests.
    unsetenv("MAKEFLAGS"), unsetenv("MFLAGS"), unsetenv("MAKELEVEL");

    const char *name = strstr(program_invocation_name, "tests/");
    Suite *suite = suite_create(name ? name : program_invocation_name);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 900);
    tcase_add_checked_fixture(tests, NULL, forget_folder);
    check_set_max_msg_size(1 << 16);
    add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    nftw(suite_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return !passed;
}

const char *repeated(const char *head, const char *step, int times, const char *tail) {
    Text text = {.arena = test_arena};
    text_add(&text, head);
    for (int i = 0; i < times; i++)
        if (strchr(step, '%'))
            text_addf(&text, step, i + 1, i);
        else
            text_add(&text, step);
    text_add(&text, tail);
    return text_string(&text);
}

int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

static Strings examples_named(const char *pattern) {
    glob_t found;
    Strings paths = {0};
    // Where none is found, the pattern is left for its reader to fail on.
    glob(format("examples/*/%s.fold", pattern), GLOB_NOCHECK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        PUSH(test_arena, paths, format("%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

const char *example(const char *name) {
    return examples_named(name).at[0];
}

Strings all_examples(void) {
    return examples_named("*");
}

const char *join_specs(Strings paths) {
    static const char shared[] = "type T = bf16;";
    Text all = {.arena = test_arena};
    text_add(&all, shared);
    EACH (path, paths) {
        const char *text = read_file(*path), *own = strstr(text, shared);
        text_addf(&all, "\n%s", own ? own + strlen(shared) : text);
    }
    return all.bytes;
}
