// Generated C under compilers and options that are less common than `cc -O2`.
#include "promises.h"

static void generate_softmax(void) {
    copy_in("examples/learning", "softmax.fold");
    assert_silent("foldc softmax.fold -Drows=9 -Dcols=999 -o kernels.c");
}

START_TEST(avx512_compiles_where_its_registers_are_turned_off) {
    SKIP_UNLESS(have_program("clang-19"), "clang-19");
    generate_softmax();
    assert_silent("clang-19 --target=x86_64-linux-gnu -O1 -Wall -mno-evex512 -S kernels.c");
    assert_contains(read_file(temp_path("kernels.s")), "%zmm");
}

static const char *const built_from_halves[] = {
    "reduce k { in x: u8[n, c=3]; out y: i32[n]; over c; y = sum(x * (index(c) + 5)); }",
    "reduce k { in x: f32[n=4096, d=3]; out y: f32[n]; over d; y = sum(x * x); }",
    "reduce k { in x: f32[h=256, w=256]; out y: f32[w, h]; y = x; }",
    "reduce k { in x: i32[m=999]; in at: i32[n=4096]; out y: i32[n]; y = x[m: at]; }",
};

// On the stack, the load of the whole would stall until both stores had ended.
START_TEST(halves_of_a_vector_meet_in_registers) {
    SKIP_UNLESS(have_program("x86_64-linux-gnu-gcc"), "x86_64-linux-gnu-gcc");
    temp_file("k.fold", built_from_halves[_i]);
    RUN_OK(FOLDC, temp_path("k.fold"), "--arch=avx512", "-o", temp_path("kernels.c"));
    assert_silent("x86_64-linux-gnu-gcc -O2 -masm=intel -S kernels.c");
    int joins = 0;
    for (const char *at = read_file(temp_path("kernels.s")); *at; at = strchr(at, '\n') + 1) {
        const char *line = text_slice(test_arena, at, strcspn(at, "\n"));
        ck_assert_msg(!(strstr(line, "\tYMMWORD PTR") && strstr(line, "[rsp]")), "%s", line);
        joins += text_starts(line, "\tvinsert") && strstr(line, "\tzmm");
    }
    ck_assert_int_gt(joins, 0);
}

// Up to clang 18, <immintrin.h> leaves out for Microsoft what it now leaves out only for Sony.
static const char *const microsoft[] = {"", "-D__SCE__"};

START_TEST(a_file_for_windows_needs_nothing_of_gccs) {
    SKIP_UNLESS(have_program("clang-19"), "clang-19");
    generate_softmax();
    temp_file("math.h", "#define INFINITY __builtin_inff()\n#define NAN __builtin_nanf(\"\")\n"
                        "float fmaf(float, float, float);\n");
    assert_silent(format("clang-19 --target=x86_64-pc-windows-msvc %s -ffreestanding -I. -O1 -Wall "
                         "-Wextra -S kernels.c",
                         microsoft[_i]));
    const char *code = read_file(temp_path("kernels.s"));
    assert_contains(code, "%zmm");
    ck_assert_ptr_null(strstr(code, "__cpu_"));
}

static const char *const cpus[] = {NULL, "Nehalem", "Haswell", "Haswell,-xsave", "Haswell,-fma"};

START_TEST(windows_finds_the_features_that_libgcc_does) {
    SKIP_UNLESS(have_program("qemu-x86_64"), "qemu-x86_64");
    generate_softmax();
    temp_file("main.c",
              "#include <immintrin.h>\n#define _MSC_VER 1930\n#include \"kernels.c\"\n"
              "#define AGREES(f) (!FOLDC_CPU_HAS(f) == !__builtin_cpu_supports(#f))\n"
              "int main(void) { return !(AGREES(avx2) && AGREES(avx512bw) && AGREES(avx512dq) &&"
              "  AGREES(avx512vl) && (!FOLDC_CPU_HAS(avx2) || AGREES(fma))); }\n");
    assert_silent("cc main.c -lm -o app");
    for (int i = 0; i < COUNT_OF(cpus); i++) {
        const char *app = temp_path("app");
        ck_assert_int_eq((cpus[i] ? RUN("qemu-x86_64", "-cpu", cpus[i], app) : RUN(app)).status, 0);
    }
}

static const char *const unoptimised[] = {"gcc -O0", "clang-19 -O0", "gcc -Og",
                                          "aarch64-linux-gnu-gcc -O0"};

// Helpers are calls here, and the deepest chain of them has the spare bytes.
START_TEST(an_unoptimised_build_keeps_to_its_stack) {
    enum { STACK = 96 << 10, SPARE = 16 << 10, HELPER = 4 << 10 };
    SKIP_UNLESS(have_program(split_words(unoptimised[_i]).at[0]), unoptimised[_i]);
    temp_file("k.fold", "reduce standardise { in x: f32[r=250, c=1024]; out y: f32[r, c]; over r;"
                        "  y = (x - mean(x)) / sqrt(var(x) + 1e-5); }"
                        "reduce heavy { in x: f32[r=250, c=1024]; out y: f32[r, c]; over r;"
                        "  let a = erf(x) * tanh(x) + pow(x, 1.3) + sin(x);"
                        "  y = log1p((a - mean(a)) / sqrt(var(a))) - logsumexp(x * x); }");
    assert_silent("foldc k.fold --arch avx512,avx2,neon -o kernels.c");
    assert_silent(format("%s -fstack-usage -c kernels.c", unoptimised[_i]));
    const char *line = read_file(temp_path("kernels.su"));
    assert_contains(line, "fc_heavy_");
    for (; *line; line = strchr(line, '\n') + 1) {
        const char *name = text_slice(test_arena, line, strcspn(line, "\t"));
        bool is_variant = strstr(name, "fc_heavy_") || strstr(name, "fc_standardise_");
        long bytes = strtol(line + strlen(name), NULL, 10);
        ck_assert_msg(bytes <= (is_variant ? STACK - SPARE : HELPER), "%s: %ld", name, bytes);
    }
}

// Each pass over the window uses all of its values, and the line buffers leave little room to
// spill.
START_TEST(spills_and_line_buffers_fit_the_stack_together) {
    temp_file("k.fold", "pool k { in x: u16[h, w, c]; param p: i32; out y: i32[a, b, c];"
                        "  out z: u16[a, b, c]; out m: u16[a, b, c];"
                        "  window h -> a: size=3, stride=p; window w -> b: size=17, pad=8;"
                        "  let e = count() - x[h: index(b) + 1, w: index(b) / 2] - index(b);"
                        "  y = argmax(argmin(x)); z = min(y); m = min(x) + argmin(e); }");
    RUN_OK(FOLDC, temp_path("k.fold"), "--arch=avx2", "-o", temp_path("kernels.c"));
    assert_compiles_as_promised("gcc");
}

// The interior stores a constant byte, in many lanes; the edges compute in 64 bits.
START_TEST(wide_edges_fit_the_stack) {
    temp_file("k.fold", "pool k { in x: i64[z=257, h, w]; out y: bool[a, b, c];"
                        "  window z -> a: size=2, stride=2, pad=1; boundary h: interior;"
                        "  window h -> b: size=5, stride=3, pad=same_upper;"
                        "  window w -> c: size=3, stride=2, pad_before=1, pad_after=2, ceil;"
                        "  let m = max(x); let d = m - min(m); y = d - min(d) + count(); }");
    RUN_OK(FOLDC, temp_path("k.fold"), "--arch=avx2", "-o", temp_path("kernels.c"));
    assert_compiles_as_promised("gcc");
}

START_TEST(transposed_inputs_fit_the_stack) {
    temp_file("k.fold", "reduce k { in a: f64[r, c]; in b: f64[r, c]; in d: f64[r, c];"
                        "  in e: f64[r, c]; out y: u8[c, r]; y = (u8)(a + b > d + e); }");
    RUN_OK(FOLDC, temp_path("k.fold"), "--arch=avx2", "-o", temp_path("kernels.c"));
    assert_compiles_as_promised("gcc");
}

// Each invites code that can never run, and that gcc would warn of.
static const char *const with_dead_code[] = {
    // No column has a whole vector's elements inside the table.
    "stencil k { in x: i32[h, w]; const t: i32[e] = {4, 0, 1, 5, -1}; out y: i32[h, w];"
    "  window h, w: size=3; boundary clamp; y = sum(x) * t[e: 2 * index(w)]; }",
    // Nor has any window, whole or in parts.
    "pool k { in x: u16[h, w]; const t: i32[e] = {-1, 3, 2}; out y: i32[u, v];"
    "  window h -> u: size=3, stride=2; window w -> v: taps=e, stride=5, pad_before=3, pad_after=2;"
    "  boundary wrap; y = prod(t + x); schedule cpu: tier=split; }",
    "stencil k { in x: i32[w]; const t: i32[e] = {0, 3, 5}; param p: i64; out y: i64[w];"
    "  window w: taps=e, dilation=p; boundary skip; y = argmax(t * x); }",
    // No row is written, so no store needs delaying.
    "stencil k { in x: f32[h=4, w]; out y: f32[h, w]; over h, w; window h: size=3;"
    "  window w: size=5; boundary h: interior; boundary w: wrap;"
    "  y = sum(x[-3, 0]) + sum(x) + x[-1, -2]; }",
    // No short line buffer is read before it is filled.
    "stencil k { in x: u8[h, w, c=4]; out y: f16[c, w, h]; over h, w; boundary interior;"
    "  let a = (x & x[1, 0]) + x + x / 3; let b = a[-1, 0] - a[0, 1] + a;"
    "  let d = (f32)a * b[-1, 0] + x[0, 1] + fabs((f32)b[-1, 0]) + b[-1, 1];"
    "  y = erf(d[1, 1] - d[0, 1] + d[1, 0]); schedule cpu: tile_width=48; }",
};

START_TEST(dead_code_draws_no_warning) {
    temp_file("k.fold", with_dead_code[_i]);
    assert_silent("foldc k.fold -o kernels.c");
    assert_compiles_as_promised("gcc");
}
END_TEST

// gcc finds overflow in its own dead copies of the loop. foldc rightly warns of the constant sum.
START_TEST(a_short_split_window_compiles_silently) {
    temp_file("k.fold", "stencil k { in x: u16[n, w, c=4]; param p: u16; out y: u16[n, v, c];"
                        "  window w -> v: size=3, stride=2, pad=5; boundary skip;"
                        "  y = sum(~p / -1) + 7; schedule cpu: tier=split; }");
    RUN_OK(FOLDC, temp_path("k.fold"), "-o", temp_path("kernels.c"));
    assert_compiles_as_promised("gcc");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, avx512_compiles_where_its_registers_are_turned_off);
    add_table_test(tests, halves_of_a_vector_meet_in_registers, built_from_halves);
    add_table_test(tests, a_file_for_windows_needs_nothing_of_gccs, microsoft);
    tcase_add_test(tests, windows_finds_the_features_that_libgcc_does);
    tcase_add_test(tests, spills_and_line_buffers_fit_the_stack_together);
    tcase_add_test(tests, wide_edges_fit_the_stack);
    tcase_add_test(tests, transposed_inputs_fit_the_stack);
    add_table_test(tests, dead_code_draws_no_warning, with_dead_code);
    tcase_add_test(tests, a_short_split_window_compiles_silently);
    add_table_test(tests, an_unoptimised_build_keeps_to_its_stack, unoptimised);
}
