// Runs the README's commands, and the displays of foldc(1) and of the tutorial, each page in order
// and in one folder. A display that starts with "# NAME" or "// NAME" is saved as that file. In the
// others each "$ " line is a command, and any lines after it are its output, or its error.
// Also checks the index of the examples.
#include "cli/cli.h"

#include <glob.h>
#include <stdlib.h>

static const char *up_to(const char *start, const char *mark) {
    const char *end = strstr(start, mark);
    return text_slice(test_arena, start, end ? (size_t)(end + 1 - start) : strlen(start));
}

// mdoc writes a backslash as \e.
static const char *unescaped(const char *display) {
    Text text = {.arena = test_arena};
    for (const char *at = display; *at; at += text_starts(at, "\\e") ? 2 : 1)
        text_append(&text, at, 1);
    return text_string(&text);
}

static void run_command(const char *command, const char *shown) {
    if (strstr(shown, ": error: ")) {
        Outcome outcome = run_program(IN_FOLDER("sh", "-c", command));
        ck_assert_str_eq(outcome.err, shown);
        ck_assert_int_eq(outcome.status, 1);
        return;
    }
    const char *printed = run_ok(IN_FOLDER("sh", "-c", command));
    if (*shown) ck_assert_str_eq(printed, shown);
}

static int run_display(const char *display) {
    int commands = 0;
    if (text_starts(display, "# ") || text_starts(display, "// ")) {
        const char *name = strchr(display, ' ') + 1;
        temp_file(text_slice(test_arena, name, strcspn(name, "\n")), display);
    }
    for (; text_starts(display, "$ "); commands++) {
        const char *step = up_to(display, "\n$ ");
        run_command(up_to(step + 2, "\n"), strchr(step, '\n') + 1);
        display += strlen(step);
    }
    return commands;
}

// Gives the number of commands that were run.
static int run_page(const char *page) {
    setenv("PATH", format(BUILD_FOLDER ":/usr/bin:%s", getenv("PATH")), 1);
    int commands = 0;
    for (const char *at = page; (at = strstr(at + 1, "\n.Bd -literal"));)
        commands += run_display(unescaped(up_to(strchr(at + 1, '\n') + 1, "\n.Ed")));
    return commands;
}

START_TEST(the_examples_work) {
    SKIP_UNLESS(RUN("/usr/bin/python3", "-c", "import numpy").status == 0, "Debian's NumPy");
    RUN_OK("cp", "examples/learning/softmax.fold", temp_folder());
    int commands = run_page(read_file("man/foldc.1"));
    ck_assert_int_ge(commands, 10);
}
END_TEST

START_TEST(the_tutorial_works) {
    SKIP_UNLESS(RUN("/usr/bin/python3", "-c", "import numpy").status == 0, "Debian's NumPy");
    const char *page = read_file("man/foldc-tutorial.7");
    int commands = run_page(page);
    ck_assert_int_ge(commands, 20);
    ck_assert_int_eq(commands, occurrences(page, "\n$ "));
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

START_TEST(the_index_names_every_example) {
    const char *index = read_file("examples/README.md");
    glob_t found;
    ck_assert_int_eq(glob("examples/*/*.fold", 0, NULL, &found), 0);
    ck_assert_int_eq(glob("examples/projects/*", GLOB_APPEND, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + strlen("examples/");
        ck_assert_msg(text_has_word(index, name), "examples/README.md lacks %s", name);
    }
    globfree(&found);
}
END_TEST

START_TEST(the_links_of_the_index_lead_to_files) {
    int links = 0;
    for (const char *at = read_file("examples/README.md"); (at = strstr(at + 1, "]("));) {
        const char *path = format("examples/%.*s", (int)strcspn(at + 2, "#)"), at + 2);
        ck_assert_msg(file_exists(path), "there is no %s", path);
        links++;
    }
    ck_assert_int_gt(links, all_examples().count);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_examples_work);
    tcase_add_test(tests, the_tutorial_works);
    tcase_add_test(tests, the_readme_works);
    tcase_add_test(tests, the_header_has_the_declarations_that_are_shown);
    tcase_add_test(tests, every_long_option_is_described);
    tcase_add_test(tests, the_index_names_every_example);
    tcase_add_test(tests, the_links_of_the_index_lead_to_files);
}
