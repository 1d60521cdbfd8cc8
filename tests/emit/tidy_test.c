// The passes over finished C.
#include "emit/print/tidy.h"
#include "support/support.h"

static const char *const constants[][2] = {
    {"x = 2 / 2;", "x = 1;"},
    {"x = a[16 - 1] * (8 / 2);", "x = a[15] * 4;"},
    {"x = n * 1 + 0;", "x = n;"},
    {"x = 1 * n + 4 * 2;", "x = n + 8;"},
    {"x = n + 3 - 1;", "x = n + 2;"},
    {"x = f(2 * 8);", "x = f(16);"},
    // Each of these would change its value or its type, or is not code.
    {"x = n - 3 + 1;", NULL},
    {"x = n / 4 * 2;", NULL},
    {"x = n * 4 / 2;", NULL},
    {"x = 2 + 3 * n;", NULL},
    {"x = n % 1;", NULL},
    {"x = 1 - 2;", NULL},
    {"x = 1 / 0;", NULL},
    {"x = 1.5 + 2 - v2 * 010 + 1u;", NULL},
    {"x = 65536 * 65536;", NULL},
    {"x = sizeof (4) + (int)(4); // 2 / 2", NULL},
    {"puts(\"1 + 1 \");", NULL},
};

START_TEST(arithmetic_on_literals_is_worked_out) {
    const char *before = constants[_i][0], *after = constants[_i][1] ? constants[_i][1] : before;
    ck_assert_str_eq(tidy_constants(test_arena, before), after);
}

// A line that begins with `-` is to be dropped.
static const char *const functions[] = {
    "void f(int n) {\n"
    "-    const int a = n + 1;\n"
    "-    const int b = a * 2;\n"
    "    const int c = n;\n"
    "    g(c, s.a, p->b); // a\n"
    "}\n",

    "void f(int n) {\n"
    "-    const int step = 2;\n"
    "-    float sums[4];\n"
    "    for (int i = 0; i < n; i++) {\n"
    "-        sums[i] = step;\n"
    "        g(i);\n"
    "    }\n"
    "}\n",

    "void f(int n) {\n"
    "-    const int a = 1;\n"
    "    if (n) {\n"
    "        const int a = 2;\n"
    "        g(a);\n"
    "    } else {\n"
    "-        const int a = 3;\n"
    "    }\n"
    "}\n",

    "void f(int n) {\n"
    "    struct {\n"
    "        float total;\n"
    "    } own;\n"
    "    int a = 1, b = 2;\n"
    "    g(&own, b);\n"
    "}\n",
};

START_TEST(what_nothing_reads_is_dropped) {
    Text before = {.arena = test_arena}, after = {.arena = test_arena};
    for (const char *line = functions[_i]; *line; line = strchr(line, '\n') + 1) {
        bool is_dropped = *line == '-';
        line += is_dropped;
        text_append(&before, line, strcspn(line, "\n") + 1);
        if (!is_dropped) text_append(&after, line, strcspn(line, "\n") + 1);
    }
    ck_assert_str_eq(tidy_unused(test_arena, before.bytes), after.bytes);
}

// For 30 columns.
static const char *const lines[][2] = {
    {"x = first(a, b) + second(c, d) + e;\n", "x = first(a, b) + second(c, d)\n        + e;\n"},
    {"  x = y; // and this is the reason\n", "  // and this is the reason\n  x = y;\n"},
    {"#define AREA(a, b, c) a * b + c * a\n", "#define AREA(a, b, c) a * b \\\n        + c * a\n"},
    {"puts(\"a string is never broken up\");\n", "puts(\"a string is never broken up\");\n"},
};

START_TEST(a_long_line_is_broken) {
    ck_assert_str_eq(tidy_lines(test_arena, lines[_i][0], 30), lines[_i][1]);
}

void add_tests(TCase *tests) {
    add_table_test(tests, arithmetic_on_literals_is_worked_out, constants);
    add_table_test(tests, what_nothing_reads_is_dropped, functions);
    add_table_test(tests, a_long_line_is_broken, lines);
}
