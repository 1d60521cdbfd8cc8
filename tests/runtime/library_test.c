// The libraries as a linker sees them, and the program in their manual.
#include "support/support.h"

#include <stdlib.h>

#define SHARED (BUILD_FOLDER "/libfoldc.so")
#define STATIC (BUILD_FOLDER "/libfoldc.a")

static const char *const listings[][2] = {{"--dynamic", SHARED}, {"--extern-only", STATIC}};

START_TEST(only_the_documented_functions_are_exported) {
    const char *header = read_file("runtime/foldc.h"), *manual = read_file("man/libfoldc.3");
    char *names = (char *)RUN_OK("nm", "--defined-only", "--format=just-symbols", listings[_i][0],
                                 listings[_i][1]);
    assert_contains(names, "foldc_load\n");
    for (const char *name; (name = strsep(&names, "\n")) && *name;) {
        assert_contains(header, format("%s(", name));
        assert_contains(manual, format(".Fn %s", name));
    }
}

START_TEST(the_shared_library_needs_only_libc) {
    char *lines = (char *)RUN_OK("readelf", "--dynamic", SHARED);
    assert_contains(lines, "[libfoldc.so.0]");
    for (const char *line; (line = strsep(&lines, "\n"));)
        if (strstr(line, "(NEEDED)") && !strstr(line, "san.so")) assert_contains(line, "[libc.so");
}

START_TEST(the_header_stands_alone_in_c99_and_cpp) {
    RUN_OK("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc",
           "runtime/foldc.h");
    SKIP_UNLESS(have_program("c++"), "c++");
    RUN_OK("c++", "-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
           "-xc++", "runtime/foldc.h");
}

START_TEST(the_manuals_program_runs) {
    const char *code = RUN_OK("sed", "-n", "/^#include/,/^}/{s/\\\\e/\\\\/g;p}", "man/libfoldc.3");
    RUN_OK("cc", "-Wall", "-Wextra", "-Werror", "-Iruntime", temp_file("main.c", code), STATIC,
           "-o", temp_path("main"));
    ck_assert_str_eq(RUN_OK(temp_path("main")), "3 7\n");
}

void add_tests(TCase *tests) {
    add_table_test(tests, only_the_documented_functions_are_exported, listings);
    tcase_add_test(tests, the_shared_library_needs_only_libc);
    tcase_add_test(tests, the_header_stands_alone_in_c99_and_cpp);
    tcase_add_test(tests, the_manuals_program_runs);
}
