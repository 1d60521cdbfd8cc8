// A cache of the test's own, and tools that count how often they are run.
#ifndef FOLDC_TESTS_TOOLS_H
#define FOLDC_TESTS_TOOLS_H

#include "calls.h"

#include <glob.h>
#include <sys/stat.h>

#define TRIPLE {FOLDC_SPEC_TEXT, SCALE_SPEC("3")}

static inline const char *script(const char *name, const char *lines) {
    const char *path = temp_file(name, format("#!/bin/sh\n%s\n", lines));
    ck_assert_int_eq(chmod(path, 0700), 0);
    return path;
}

// `before` is shell code that runs first.
static inline void use_compiler(const char *before) {
    const char *lines = format("printf . >>\"$RUNS\"\n%s\nexec cc \"$@\"", before);
    setenv("CC", script("compiler", lines), 1);
}

static inline void start_afresh(void) {
    setenv("FOLDC_CACHE_DIR", temp_path("cache"), 1);
    setenv("RUNS", temp_file("runs", ""), 1);
    setenv("TMPDIR", temp_folder(), 1);
    use_compiler("");
}

static inline size_t compiler_runs(void) {
    return strlen(read_file(temp_path("runs")));
}

// The paths in the test's folder that match.
static inline Strings files_like(const char *pattern) {
    Strings paths = {0};
    glob_t found;
    if (glob(temp_path(pattern), 0, NULL, &found) != 0) return paths;
    for (size_t i = 0; i < found.gl_pathc; i++)
        PUSH(test_arena, paths, format("%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

static inline const char *only_entry(void) {
    Strings files = files_like("cache/*");
    ck_assert_int_eq(files.count, 1);
    return files.at ? files.at[0] : "";
}

#endif
