// Every spec in fold(5), and every example, runs and agrees with the reference.
#include "fixture.h"
#include "util/file.h"

static Strings specs, examples;

static void check_spec(const char *path, const char *text) {
    SKIP_UNLESS(!strstr(text, "c {\n") || front_libclang(test_arena), "libclang");
    Outcome outcome = RUN(FOLDC, "check", path);
    ck_assert_msg(outcome.status == 0 && !*outcome.err, "%.1500s\n%.1500s", text, outcome.err);
}

START_TEST(a_spec_of_the_manual_runs) {
    check_spec(temp_file("k.fold", specs.at[_i]), specs.at[_i]);
}
END_TEST

START_TEST(an_example_runs) {
    check_spec(examples.at[_i], read_file(examples.at[_i]));
}
END_TEST

START_TEST(the_manual_has_specs_of_both_forms) {
    ck_assert_int_ge(specs.count, 2);
    assert_contains(specs.at[0], "reduce softmax");
    assert_contains(LAST(specs), "reduce k { in x: f32[h, w];");
}
END_TEST

// Displays hold whole specs.
static void add_displays(const char *page) {
    for (const char *at = page; (at = strstr(at, "\n.Bd -literal"));) {
        at = strchr(at + 1, '\n');
        PUSH(test_arena, specs, text_slice(test_arena, at, (size_t)(strstr(at, "\n.Ed") - at)));
    }
}

static const char *dims_of_output(const char *body) {
    if (strstr(body, "->")) return "oh, ow";
    return strstr(body, "index(k)") ? "h, k=8" : "h, w";
}

// Without the escapes that keep mdoc from taking a word for punctuation.
static void add_line(Text *body, const char *line) {
    for (; *line != '\n'; line++)
        if (text_starts(line, "\\&"))
            line++;
        else
            text_append(body, line, 1);
    text_add(body, "\n");
}

// The lines under another library's call are the body of a kernel.
static void add_translations(const char *page) {
    for (const char *at = page; (at = strstr(at, "\n.It Sy "));) {
        Text body = {.arena = test_arena};
        for (at = strchr(at + 1, '\n'); text_starts(at, "\n.Dl "); at = strchr(at + 1, '\n'))
            add_line(&body, at + strlen("\n.Dl "));
        const char *text = text_string(&body);
        if (!*text) continue;
        PUSH(test_arena, specs,
             format("%s k { in x: f32[h, w]; %s out y: %s[%s];\n%s}",
                    strstr(text, "window") ? "pool" : "reduce",
                    strstr(text, "taps") ? "in k: f32[i, j];" : "",
                    strstr(text, "= arg") ? "i64" : "f32", dims_of_output(text), text));
    }
}

void add_tests(TCase *tests) {
    const char *page = file_read(test_arena, "man/fold.5", MAX_SPEC_BYTES, NULL);
    add_displays(page ? page : "");
    add_translations(page ? page : "");
    examples = all_examples();
    tcase_add_test(tests, the_manual_has_specs_of_both_forms);
    tcase_add_loop_test(tests, a_spec_of_the_manual_runs, 0, specs.count);
    tcase_add_loop_test(tests, an_example_runs, 0, examples.count);
}
