// Runs the README's commands and the displays of foldc(1), in order and in one folder. One that
// starts with "# NAME" is saved as that file. In the others each "$ " line is a command, and any
// lines after it are its output.
#include "cli/cli.h"

#include <stdlib.h>

static const char *up_to(const char *start, const char *mark) {
    const char *end = strstr(start, mark);
    return text_slice(test_arena, start, end ? (size_t)(end + 1 - start) : strlen(start));
}

static int run_display(const char *display) {
    int commands = 0;
    if (text_starts(display, "# "))
        temp_file(text_slice(test_arena, display + 2, strcspn(display + 2, "\n")), display);
    for (; text_starts(display, "$ "); commands++) {
        const char *step = up_to(display, "\n$ "), *command = up_to(step + 2, "\n");
        const char *printed = run_ok(IN_FOLDER("sh", "-c", command)),
                   *shown = strchr(step, '\n') + 1;
        if (*shown) ck_assert_str_eq(printed, shown);
        display += strlen(step);
    }
    return commands;
}

START_TEST(the_examples_work) {
    SKIP_UNLESS(RUN("/usr/bin/python3", "-c", "import numpy").status == 0, "Debian's NumPy");
    setenv("PATH", format(BUILD_FOLDER ":/usr/bin:%s", getenv("PATH")), 1);
    RUN_OK("cp", "examples/learning/softmax.fold", temp_folder());
    int commands = 0;
    for (const char *at = read_file("man/foldc.1"); (at = strstr(at + 1, "\n.Bd -literal"));)
        commands += run_display(up_to(strchr(at + 1, '\n') + 1, "\n.Ed"));
    ck_assert_int_ge(commands, 10);
}
END_TEST

START_TEST(the_readme_works) {
    SKIP_UNLESS(RUN("/usr/bin/python3", "-c", "import numpy").status == 0, "Debian's NumPy");
    setenv("PATH", format(BUILD_FOLDER ":/usr/bin:%s", getenv("PATH")), 1);
    run_ok(
        IN_FOLDER("python3", "-c", "import numpy; numpy.save('logits.npy', numpy.zeros((2, 4)))"));
    const char *readme = read_file("README.md"), *spec = strstr(readme, "```fold\n");
    temp_file("softmax.fold", up_to(strchr(spec, '\n') + 1, "\n```"));
    run_ok(IN_FOLDER("sh", "-ec", up_to(strstr(readme, "```sh\n") + strlen("```sh\n"), "\n```")));
    ck_assert_str_eq(
        run_ok(IN_FOLDER("python3", "-c", "import numpy; print(numpy.load('p.npy')[1, 3])")),
        "0.25\n");
    while ((spec = strstr(spec + 1, "```fold\n")))
        RUN_OK(FOLDC, "check", "--arch", "generic",
               temp_file("k.fold", up_to(strchr(spec, '\n') + 1, "\n```")));
}
END_TEST

// Runs of white space become one space.
static const char *squeezed(const char *text) {
    return run_ok((Invocation){.argv = WORDS("tr", "-s", " \n", " "), .input = text});
}

START_TEST(the_header_has_the_declarations_that_are_shown) {
    temp_file("k.fold", "pool k { in x: f32[n, w]; out y: f32[n, ow];"
                        "  window w -> ow: size=2; y = max(x); }");
    const char *header = squeezed(run_ok(foldc("k.fold -o /dev/null --header -")));
    const char *shown = squeezed(up_to(strstr(read_file("man/foldc.1"), "int k("), "\n.Ed"));
    int count = 0;
    for (; *shown; shown = strchr(shown, ';') + 2, count++)
        assert_contains(header, up_to(shown, ")"));
    ck_assert_int_eq(count, 5);
    assert_contains(
        squeezed(RUN_OK(FOLDC, "examples/learning/softmax.fold", "-o/dev/null", "--header=-")),
        up_to(strstr(read_file("README.md"), "int softmax("), ")"));
}
END_TEST

START_TEST(every_long_option_is_described) {
    const char *manual = read_file("man/foldc.1");
    const char *help = format("%s%s%s%s", RUN_OK(FOLDC, "-h"), RUN_OK(FOLDC, "bench", "-h"),
                              RUN_OK(FOLDC, "tune", "-h"), RUN_OK(FOLDC, "cache", "-h"));
    for (const char *at = help; (at = strstr(at + 1, " --"));)
        assert_contains(manual, format("Fl %.*s", (int)strcspn(at + 2, " ,\n"), at + 2));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_examples_work);
    tcase_add_test(tests, the_readme_works);
    tcase_add_test(tests, the_header_has_the_declarations_that_are_shown);
    tcase_add_test(tests, every_long_option_is_described);
}
