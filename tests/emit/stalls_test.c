// Sequences that are right but stall a CPU. They are looked for in gcc's assembly, so no CPU that
// runs them is needed.
#include "promises.h"

#define GCC "x86_64-linux-gnu-gcc"

static Strings avx512_assembly(const char *spec) {
    temp_file("k.fold", spec);
    assert_silent("foldc k.fold --arch avx512 -o kernels.c");
    assert_silent(GCC " -O2 -masm=intel -S kernels.c");
    Strings lines = {0};
    for (const char *at = read_file(temp_path("kernels.s")); *at; at = strchr(at, '\n') + 1)
        PUSH(test_arena, lines, text_slice(test_arena, at, strcspn(at, "\n")));
    return lines;
}

static const char *const built_from_halves[] = {
    "reduce k { in x: u8[n, c=3]; out y: i32[n]; over c; y = sum(x * (index(c) + 5)); }",
    "reduce k { in x: f32[n=4096, d=3]; out y: f32[n]; over d; y = sum(x * x); }",
    "reduce k { in x: f32[h=256, w=256]; out y: f32[w, h]; y = x; }",
};

// A load cannot take its bytes from two stores that are still under way.
START_TEST(halves_of_a_vector_meet_in_registers) {
    SKIP_UNLESS(have_program(GCC), GCC);
    Strings lines = avx512_assembly(built_from_halves[_i]);
    int joins = 0;
    EACH (line, lines) {
        ck_assert_msg(!(strstr(*line, "\tYMMWORD PTR") && strstr(*line, "[rsp]")), "%s", *line);
        joins += text_starts(*line, "\tvinsert") && strstr(*line, "\tzmm");
    }
    ck_assert_int_gt(joins, 0);
}

// A gather merges into its register, and so waits for whatever wrote that last.
START_TEST(a_gather_clears_its_register) {
    SKIP_UNLESS(have_program(GCC), GCC);
    Strings lines = avx512_assembly(
        "reduce k { in x: i32[m=999]; in a: i32[n=4096]; in b: i32[n]; out y: i32[n];"
        "  y = x[m: a] * x[m: b]; }");
    int gathers = 0;
    EACH (line, lines) {
        if (!text_starts(*line, "\tvpgatherdd\tz")) continue;
        const char *target = format("mm%ld,", strtol(strstr(*line, "mm") + 2, NULL, 10));
        const char **writer = line - 1;
        while (writer > lines.at && !strstr(*writer, target)) writer--;
        ck_assert_msg(text_starts(*writer, "\tvpxor") ||
                          (text_starts(*writer, "\tvmovdqa") && !strstr(*writer, "PTR")),
                      "%s\n%s", *writer, *line);
        gathers++;
    }
    ck_assert_int_gt(gathers, 0);
}

void add_tests(TCase *tests) {
    add_table_test(tests, halves_of_a_vector_meet_in_registers, built_from_halves);
    tcase_add_test(tests, a_gather_clears_its_register);
}
