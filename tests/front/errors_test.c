// What is refused, and how. Each tests/specs/NAME.fold lies beside NAME.err, which holds its
// diagnostics without their excerpts.
#include "fixture.h"
#include "front/caps.h"

#include <glob.h>

#define KERNEL(body) "reduce k { in x: f32[r, c]; out y: f32[r, c]; over c; " body " }"

static glob_t specs;

static const char *without_excerpts(const char *said) {
    Text kept = {.arena = test_arena};
    for (int line = 0; *said; line++) {
        size_t length = strcspn(said, "\n") + 1;
        if (line % 3 == 0) text_append(&kept, said, length);
        said += length;
    }
    return text_string(&kept);
}

START_TEST(each_spec_gets_its_diagnostics) {
    const char *path = specs.gl_pathv[_i], *text = read_file(path);
    const char *wanted = read_file(format("%.*s.err", (int)(strlen(path) - strlen(".fold")), path));
    SKIP_UNLESS(!strstr(path, "/c_") || front_libclang(test_arena), "libclang");
    Reading reading =
        read_source((Source){path, text, strlen(text)}, (FrontOptions){.folder = "tests/specs"});
    const char *said = without_excerpts(reading.said);
    ck_assert_msg(text_equal(said, wanted), "%s gives:\n%.3500s", path, said);
    ck_assert_int_eq(reading.accepted, !strstr(wanted, ": error: "));
}
END_TEST

START_TEST(an_error_shows_its_line_and_a_caret) {
    const char *text = "\uFEFFreduce k { // größe\r\n\tout y: f32[n];\r\t/* 合计 */ y = m;\n}";
    ck_assert_str_eq(read_spec(text, NULL).said, "k.fold:3:15: error: unknown name 'm'\n"
                                                 "\t/* 合计 */ y = m;\n"
                                                 "\t             ^\n");
}
END_TEST

static const char *const saved_forms[] = {
    "\uFEFF" KERNEL("y = x;"),
    "// a\r\n" KERNEL("\r\n\ty = x; // b\r\n"),
    "// a\r" KERNEL("y = x; // b\r"),
    "// Latin-1: gr\xF6\xDF\n" KERNEL("y = x;") "// and no final newline",
    "// carried \\\r\n on\n" KERNEL("\f y = /* ‘quoted’ // */ x;;") ";",
};

START_TEST(files_are_read_as_people_save_them) {
    Reading reading = read_spec(saved_forms[_i], NULL);
    ck_assert_str_eq(reading.said, "");
    ck_assert_int_eq(reading.spec.kernels.at[0]->outputs.at[0].value->op, OP_LOAD);
}
END_TEST

#define BYTES(text) {"k.fold", text, sizeof(text) - 1}
static const struct {
    Source source;
    const char *said;
} not_text[] = {
    {BYTES("\xFF\xFEr\0e\0"), "UTF-16"},
    {BYTES("\xFE\xFF\0r\0e"), "UTF-16"},
    {BYTES("r\0e\0d\0"), "UTF-16"},
    {BYTES("\0r\0e\0d"), "UTF-16"},
    {BYTES("reduce\0 k"), "NUL byte"},
    {BYTES("reduce\xA0k"), "no-break space in Latin-1"},
    {BYTES("reduce \x1B"), "control character 0x1B"},
};

START_TEST(other_encodings_are_named) {
    Reading reading = read_source(not_text[_i].source, (FrontOptions){0});
    ck_assert(!reading.accepted);
    assert_contains(reading.said, not_text[_i].said);
}
END_TEST

// A spec is `head`, then `step` so many times, then `tail`; see `repeated`.
#define HEAD(kind) kind " k { in x: f32[h, w]; out y: f32[h, w]; over h, w; "
#define CHAIN HEAD("stencil") "boundary wrap; let a0 = x; "
#define PROGRAM "reduce k { inout x: f32[n]; x = x + 1; } program p0 { inout x: f32[n]; "
static const struct {
    const char *head, *step, *tail;
    int times, limit;
} excesses[] = {
    {HEAD("reduce") "y = ", "(", "x; }", 1000000, MAX_NESTING},
    {HEAD("reduce") "y = ", "- ", "x; }", 1000000, MAX_NESTING},
    {HEAD("reduce") "y = ", "x?x:", "x; }", 1000000, MAX_NESTING},
    {HEAD("reduce") "const t: f32[i] = ", "{", "", 1000000, MAX_NESTING},
    {HEAD("reduce") "y = ", "x+", "x; }", 1000000, MAX_DEPTH},
    {HEAD("reduce") "y = x", ".a", "; }", 1000000, MAX_DEPTH},
    {HEAD("reduce") "y = x", "x", "; }", 1000000, MAX_NAME_BYTES},
    {CHAIN, "let a%1$d = a%2$d + a%2$d;", "y = x; }", 5000, MAX_DEPTH},
    {CHAIN, "let a%1$d = x[%1$d, 1] * x[-1, -%1$d];", "y = x; }", 60000, MAX_NODES},
    {CHAIN, "let a%1$d = a%2$d[0, 1] + x;", "y = x; }", 5000, MAX_DEPTH},
    {CHAIN, "let a%1$d = a%2$d[0, 60000];", "y = x; }", 2, MAX_TAP_DISTANCE},
    {CHAIN "y = x[0, 1", "0", "]; }", 18, MAX_TAP_DISTANCE},
    {HEAD("reduce") "let a0 = x;", "let a%1$d = sum(x + a%2$d);", "y = x; }", 100, MAX_PHASES},
    {HEAD("reduce") "const t: u8[i] = {", "1,", "}; }", MAX_TABLE_VALUES + 1, MAX_TABLE_VALUES},
    {HEAD("reduce") "in z: f32[", "d%1$d, ", "last]; }", MAX_RANK, MAX_RANK},
    {HEAD("reduce"), "in z%1$d: f32[d%1$d];", "}", MAX_DIMS, MAX_DIMS},
    {HEAD("reduce"), "param p%1$d: f32;", "}", MAX_ARGUMENTS, MAX_ARGUMENTS},
    {"", "reduce k%1$d { out y: f32[]; y = 1; }", "", MAX_KERNELS + 1, MAX_KERNELS},
    {PROGRAM, "x = k(x);", "}", MAX_ACTIONS + 2, MAX_ACTIONS},
    {PROGRAM "x = k(x); }", "program p%1$d { inout x: f32[n]; x = p%2$d(x); x = p%2$d(x); }", "",
     60, MAX_ACTIONS},
    {PROGRAM, "repeat (2) {", "", 100000, MAX_NESTING},
    {"", "c {}", "", 1000, MAX_C_BLOCKS},
    {"", "    ", "", MAX_SPEC_BYTES / 4 + 1, MAX_SPEC_BYTES >> 20},
    {"c { int f(int v) { return ", "v+", "v; } }", 1000000, MAX_C_BYTES},
    // The rest need libclang.
    {"c { int f(int v) { return ", "v+", "v; } }" KERNEL("y = f(x);"), 2000, MAX_C_DEPTH},
    {"c { int f(int v) { int a[5000]; return v; } }", "", KERNEL("y = f(x);"), 0, MAX_C_SCALARS},
    {"c { int f0(int v) { return v; }", "int f%1$d(int v) { return f%2$d(f%2$d(v)); }",
     "}" KERNEL("y = f40(x);"), 40, MAX_WORK},
    {"c { int f(int v) {", "for (int i = 0; i < 999; i++)", "; return v; } }" KERNEL("y = f(x);"),
     4, MAX_WORK},
};

START_TEST(each_limit_is_refused_once_and_briefly) {
    SKIP_UNLESS(!text_starts(excesses[_i].head, "c {") || front_libclang(test_arena), "libclang");
    Reading reading = read_spec(
        repeated(excesses[_i].head, excesses[_i].step, excesses[_i].times, excesses[_i].tail),
        NULL);
    ck_assert(!reading.accepted);
    assert_contains(reading.said, format("the limit is %d", excesses[_i].limit));
    ck_assert_uint_lt(strlen(reading.said), 600);
}
END_TEST

START_TEST(c_that_would_crash_clang_is_refused) {
    SKIP_UNLESS(front_libclang(test_arena), "libclang");
    Reading reading = read_spec(
        repeated("c { int f(int v) { return ", "!", 200000, "v; } }" KERNEL("y = f(x);")), NULL);
    assert_contains(reading.said, "k.fold:1:1: error: clang cannot parse this C");
}
END_TEST

static const char *const before_macros[] = {"c {\n", "c {\n#include <stdio.h>\n"};

START_TEST(macros_that_double_are_refused) {
    SKIP_UNLESS(front_libclang(test_arena), "libclang");
    Reading reading =
        read_spec(repeated(format("%s#define A0\n", before_macros[_i]),
                           "#define A%1$d A%2$d A%2$d\n", 40, "A40 }" KERNEL("y = x;")),
                  NULL);
    assert_contains(reading.said, format("takes more than %d ms", MAX_CLANG_MS));
}
END_TEST

static const char *const line_ends[] = {"\n", "\r\n", "\r"};

START_TEST(c_knows_its_line_in_the_spec) {
    SKIP_UNLESS(front_libclang(test_arena), "libclang");
    const char *spec = format("const K = 1;%1$sc { int f(void) { return __LINE__; } }%1$s"
                              "const L = 2;%1$sc {%1$s int g(void) { return __LINE__; } }"
                              "reduce k { out y: i32[]; y = 10 * f() + g(); }",
                              line_ends[_i]);
    ck_assert(ir_is(kernel_from(spec, NULL)->outputs.at[0].value, 25));
}
END_TEST

START_TEST(a_curly_quote_in_c_is_named) {
    SKIP_UNLESS(front_libclang(test_arena), "libclang");
    assert_contains(read_spec("c {\n#include “a.h”\n}" KERNEL("y = x;"), NULL).said,
                    "k.fold:2:10: error: this is a curly quote; write \" in its place");
}
END_TEST

START_TEST(a_dim_of_the_files_table_cannot_be_redefined) {
    const char *spec = "const t: f32[i] = {1, 2};" KERNEL("y = t[i: 1];");
    assert_contains(read_spec(spec, "i=3").said, "-D i=3 is refused: the spec fixes it at 2");
    ck_assert(read_spec(spec, "i=2").accepted);
}
END_TEST

START_TEST(the_manual_states_each_limit) {
    const char *manual = read_file("man/fold.5");
    for (int i = 0; i < COUNT_OF(excesses); i++) {
        int limit = excesses[i].limit;
        assert_contains(manual, format("\n.It %d ", limit == MAX_C_BYTES ? limit >> 10 : limit));
    }
}
END_TEST

START_TEST(lets_that_double_stay_small) {
    const Kernel *kernel =
        kernel_from(repeated(CHAIN, "let a%1$d = a%2$d + a%2$d;", 1000, "y = a1000; }"), NULL);
    ck_assert_int_lt(kernel->graph->count, 1100);
}
END_TEST

START_TEST(a_long_chain_of_stages_is_moved_once) {
    const char *stage =
        "let a%1$d = (a%2$d[-1, 0] + a%2$d[1, 0] + a%2$d[0, -1] + a%2$d[0, 1]) / 4;";
    ck_assert_str_eq(read_spec(repeated(CHAIN, stage, 30, "y = a30; }"), NULL).said, "");
}
END_TEST

START_TEST(errors_stop_after_a_screenful) {
    const char *said =
        read_spec(repeated(HEAD("reduce"), "let a%1$d = b;\n", 5000, "}"), NULL).said;
    assert_contains(said, "k.fold:20:");
    assert_contains(said, "stopping after 20 errors");
    ck_assert_ptr_null(strstr(said, "k.fold:21:"));
}
END_TEST

void add_tests(TCase *tests) {
    // If there are none, the one test that is left fails.
    glob("tests/specs/*.fold", GLOB_NOCHECK, NULL, &specs);
    tcase_add_loop_test(tests, each_spec_gets_its_diagnostics, 0, (int)specs.gl_pathc);
    tcase_add_test(tests, an_error_shows_its_line_and_a_caret);
    add_table_test(tests, files_are_read_as_people_save_them, saved_forms);
    add_table_test(tests, other_encodings_are_named, not_text);
    add_table_test(tests, each_limit_is_refused_once_and_briefly, excesses);
    tcase_add_test(tests, c_that_would_crash_clang_is_refused);
    add_table_test(tests, macros_that_double_are_refused, before_macros);
    add_table_test(tests, c_knows_its_line_in_the_spec, line_ends);
    tcase_add_test(tests, a_curly_quote_in_c_is_named);
    tcase_add_test(tests, a_dim_of_the_files_table_cannot_be_redefined);
    tcase_add_test(tests, the_manual_states_each_limit);
    tcase_add_test(tests, lets_that_double_stay_small);
    tcase_add_test(tests, a_long_chain_of_stages_is_moved_once);
    tcase_add_test(tests, errors_stop_after_a_screenful);
}
