// What a reviewer of a generated file expects of it.
#include "promises.h"

#include <regex.h>

static void assert_is_tidy(const char *source, const char *name) {
    regex_t arithmetic; // between literals, outside a comment
    ck_assert_int_eq(
        regcomp(&arithmetic, "[(=,[] ?[0-9]+ [-+*/] [0-9]+[]),;]", REG_EXTENDED | REG_NOSUB), 0);
    for (const char *at = source; *at; at = strchr(at, '\n') + 1) {
        const char *line = text_slice(test_arena, at, strcspn(at, "\n"));
        if (strlen(line) > 140) ck_abort_msg("%s has a long line: %s", name, line);
        if (!strstr(line, "//") && regexec(&arithmetic, line, 0, NULL, 0) == 0)
            ck_abort_msg("%s leaves work to the reader: %s", name, line);
    }
    regfree(&arithmetic);
    ck_assert_int_eq(occurrences(source, "diagnostic push"), occurrences(source, "diagnostic pop"));
    ck_assert(!strstr(source, "-Warray-bounds") && !strstr(source, "-Wmaybe-uninitialized"));
}

// Each macro is used, unless it is a guard or is for the compiler's own headers.
static void assert_uses_its_macros(const char *source, const char *name) {
    for (const char *at = source; (at = strstr(at, "\n#define ")); at++) {
        const char *word = at + strlen("\n#define ");
        const char *macro = text_slice(test_arena, word, strcspn(word, " (\n"));
        ck_assert_msg(*macro == '_' || occurrences(source, macro) > 1, "%s does not use %s", name,
                      macro);
    }
}

static const char *const archs[] = {"generic,neon,avx2,avx512", "scalar", "sm_90", "gfx942"};

START_TEST(every_example_is_tidy) {
    Strings specs = all_examples();
    EACH (spec, specs) {
        const char *source = RUN_OK(FOLDC, *spec, "--arch", archs[_i], "-o", "-");
        assert_is_tidy(source, *spec);
        assert_uses_its_macros(source, *spec);
    }
}

START_TEST(a_file_begins_with_its_spec_options_and_variants) {
    temp_file("k.fold", "// Sums.\nreduce total {\n"
                        "    in x: f32[r, c]; out y: f32[r]; over c; y = sum(x);\n}\n");
    assert_silent("foldc k.fold --arch avx2 -Dc=100 -Stier=serial -o kernels.c");
    const char *source = read_file(temp_path("kernels.c"));
    const char *top = text_slice(test_arena, source, (size_t)(strstr(source, "\n#") - source));
    assert_contains(top, "//   // Sums.\n//   reduce total {\n"
                         "//       in x: f32[r, c]; out y: f32[r]; over c; y = sum(x);\n//   }\n");
    assert_contains(top, "//   --arch avx2 -D c=100 -S tier=serial\n");
    assert_contains(top, "//   arch     tier    tile_width  block_size  simd_width  when\n"
                         "//   avx2  1  serial  1           1           1           always\n");
}

START_TEST(values_have_the_names_that_the_spec_gave_them) {
    temp_file("k.fold", "reduce k { in x: f32[n]; out y: f32[n];"
                        "let gain = sqrt(x) + 1; y = gain * gain - gain; }");
    assert_contains(RUN_OK(FOLDC, temp_path("k.fold"), "--arch", archs[_i], "-o", "-"), " gain_");
}

// Each would be code, or a warning, if it were copied into a comment as it is.
static const char *const comments[] = {
    "/* a \\\n#error spliced\n*/",           "/* a ?\?/\n#error trigraph\n*/",
    "/* a \\  \n#error spaces\n*/",          "/* a \r#error return\n*/",
    "/* \xE2\x80\xAE reversed \x01 \xFF */", // NOLINT(misc-misleading-bidirectional)
};

START_TEST(a_specs_comment_stays_a_comment) {
    const char *backslashes = repeated("/* ", "\\", 300, " */\n");
    temp_file("k.fold", format("reduce k { in x: f32[n]; out y: f32[n]; y = -x; }\n%s%s",
                               backslashes, comments[_i]));
    assert_silent("foldc k.fold --arch scalar -o kernels.c");
    assert_silent("cc -std=c11 -Wall -Wextra -fsyntax-only kernels.c");
    assert_is_tidy(read_file(temp_path("kernels.c")), comments[_i]);
}

START_TEST(warnings_are_back_on_after_the_file) {
    copy_in("examples/learning", "softmax.fold");
    assert_silent("foldc softmax.fold -o kernels.c");
    temp_file("main.c", "#include \"kernels.c\"\nint is_negative(unsigned n) { return n < 0; }\n");
    assert_contains(RUN("gcc", "-Wall", "-Wextra", "-fsyntax-only", temp_path("main.c")).err,
                    "-Wtype-limits");
}

void add_tests(TCase *tests) {
    add_table_test(tests, every_example_is_tidy, archs);
    tcase_add_test(tests, a_file_begins_with_its_spec_options_and_variants);
    add_table_test(tests, values_have_the_names_that_the_spec_gave_them, archs);
    add_table_test(tests, a_specs_comment_stays_a_comment, comments);
    tcase_add_test(tests, warnings_are_back_on_after_the_file);
}
