// The user's C. Each helper in helpers.inc must give, bit for bit, what this file's compiler gives.
#include "fixture.h"
#include "util/file.h"

// The helpers are meant to lean on C's rules, and to leave parameters unused.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wimplicit-const-int-float-conversion"
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Woverride-init"
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "helpers.inc"
#pragma GCC diagnostic pop

#define NEEDS_LIBCLANG SKIP_UNLESS(front_libclang(test_arena), "libclang")

static const struct {
    const char *name;
    double (*compiled)(float, float, int, unsigned);
} helpers[] = {
#define X(name) {#name, name},
    HELPERS(X)
#undef X
};

START_TEST(a_helper_gives_what_the_compiler_does) {
    NEEDS_LIBCLANG;
    enum { COUNT = 600 };
    float a[COUNT], b[COUNT];
    int i[COUNT];
    unsigned u[COUNT];
    double y[COUNT];
    unsigned short seed[3] = {1, 2, 3};
    for (int k = 0; k < COUNT; k++) { // half are small whole numbers, for ties and zeros
        a[k] = (float)(jrand48(seed) % (k % 2 ? 4 : 9000)) / (k % 2 ? 1.0F : 999);
        b[k] = (float)(jrand48(seed) % (k % 2 ? 4 : 9000)) / (k % 2 ? 1.0F : 999);
        i[k] = (int)(jrand48(seed) % (k % 2 ? 6 : 100000));
        u[k] = (unsigned)jrand48(seed);
    }
    run_spec(
        format("c { #include \"tests/front/helpers.inc\" } reduce k { in a: f32[n]; in b: f32[n];"
               "in i: i32[n]; in u: u32[n]; out y: f64[n]; y = %s(a, b, i, u); }",
               helpers[_i].name),
        OPERANDS({.data = a}, {.data = b}, {.data = i}, {.data = u}, {.data = y}), SIZES(COUNT));
    for (int k = 0; k < COUNT; k++) {
        double wanted = helpers[_i].compiled(a[k], b[k], i[k], u[k]);
        if (y[k] != wanted)
            ck_abort_msg("%s(%.9g, %.9g, %d, %u) is %.17g, not %.17g", helpers[_i].name, a[k], b[k],
                         i[k], u[k], y[k], wanted);
    }
}
END_TEST

#define ROW(body) "reduce k { in x: f32[n]; out y: f32[]; over n; " body " }"
#define TOP2                                                                                    \
    "c { typedef struct { float best[2]; } Top; Top top_init(void) { return (Top){{-INFINITY, " \
    "-INFINITY}}; }"                                                                            \
    "Top top_step(Top t, float v) { return (Top){{fmaxf(t.best[0], v), fmaxf(t.best[1], "       \
    "fminf(t.best[0], v))}}; } }"

// Each is run on {4, 1, 9}.
static const struct {
    const char *spec;
    float y;
} rows[] = {
    {"c { int f(int v) { int unset[2]; return unset[1] + v / 0 + (v << 33) + (int)1e30; } }" ROW(
         "y = f(0) - 2147483640;"),
     7},
    {"const K = 2; const half = 0.5; type T = u8; const t: i16[i, j] = {{1, 2}, {3, -4}};"
     "c { float f(float v) { T a[K] = {v, 257}; int half = 1; return a[0] + a[1] + half + t[1][1]; "
     "}"
     "    float g(float v) { return v * half; } }" ROW("y = sum(f(x)) + g(1);"),
     8.5F},
    {"c { float exp2f(float v) { return v; } float max(float a, float b) { return a + b; } float "
     "gamma(float y1) { return -y1; } }" ROW("y = sum(max(exp2f(x), gamma(1)));"),
     11},
    {"const remainder = 1; const time = 2; const floor = 4;"
     "c {\n#include <time.h>\n float f(float v) { return floor(v / 2); } }" ROW(
         "y = sum(f(x)) + remainder + time + floor;"),
     13},
    {"c { float f(float v) { return tanh(v - 1); } }"
     "c { static float tanh(float v) { return 2 * v; } int exp(int v) { return tanh(v) + 1; } }"
     "c { int g(void) { return exp(1); } }" ROW("y = sum(tanh(x)) + exp(2) + g() + f(1);"),
     36},
    {"c { float f(float v) { return rsqrtf(v); } }" ROW("y = f(sum(x) + 2);"), 0.25F},
    {"c { static float rsqrt(float v) { return v; } }" ROW("y = rsqrt(sum(x));"), 14},
    {"c { int sigmoid(int a, int b) { return a - b; } static int hypot(int v) { return 2 * v; } "
     "}" ROW("y = sigmoid(sum(x), hypot(3));"),
     8},
    {"const atan = 3; c { const float sigmoid = 2; float f(void) { return sigmoid; } }" ROW(
         "y = f() + atan + sigmoid(0 * sum(x));"),
     5.5F},
    {"c { int f(int v); int g(int v) { return f(v) + 1; } }" ROW(
         "const K = 5; c { int f(int v) { return K * v; } } const L = g(2); y = L;"),
     11},
    {ROW("c { int f(void) { return '}'; /* } */ } } y = f();") "c {\n#define OPEN {\n int f(void) "
                                                               "{ return 0; } }",
     125},
    {TOP2 ROW(
         "let t = top(x); let best = (n > 9 ? top(-x) : t).best; y = 10 * t.best[0] + best[1];"),
     94},
    {TOP2 ROW("y = top(x - top(x).best[1]).best[0];"), 5},
    {"c { int digits_init(void) { return 0; } int digits_step(int s, int v, bool keep) { return "
     "keep ? 10 * s + v : s; }"
     "    float digits_finish(int s) { return s / 2.0F; } }" ROW("y = digits(x, x > 1);"),
     24.5F},
    {"c { float sum_init(void) { return 100; } float sum_step(float s, float v) { return s - v; } "
     "}" ROW("y = sum(x);"),
     86},
};

START_TEST(c_and_the_spec_see_each_other) {
    NEEDS_LIBCLANG;
    float x[] = {4, 1, 9}, y = 0;
    run_spec(rows[_i].spec, OPERANDS({.data = x}, {.data = &y}), SIZES(3));
    ck_assert_float_eq(y, rows[_i].y);
}
END_TEST

START_TEST(a_swap_becomes_a_narrow_minimum) {
    NEEDS_LIBCLANG;
    const Kernel *kernel =
        kernel_from("c { uint8_t f(uint8_t a, uint8_t b) { if (a > b) { uint8_t t = a; a = b; b = "
                    "t; } return a; } }"
                    "reduce k { in a: u8[n]; in b: u8[n]; out y: u8[n]; y = f(a, b); }",
                    NULL);
    ck_assert_int_eq(kernel->outputs.at[0].value->op, OP_MIN);
}
END_TEST

START_TEST(headers_are_found_beside_the_spec_and_then_along_the_paths) {
    NEEDS_LIBCLANG;
    const char *beside =
        temp_file("a.h", "#include <stdio.h>\n#include \"b.h\"\nint f(void) { return B + 1; }\n");
    const char *along = temp_file("more here/b.h", "#define B 10\n");
    temp_file("more here/a.h", "#error this one is hidden\n");
    FrontOptions options = {.folder = temp_folder()};
    PUSH(test_arena, options.include_paths, temp_path("more here"));
    const char *text = "c {\r\n#include \"a.h\"\r\n} c { }" ROW("y = f();");
    Reading reading = read_source((Source){"k.fold", text, strlen(text)}, options);
    ck_assert_str_eq(reading.said, "");
    ck_assert(ir_is(reading.spec.kernels.at[0]->outputs.at[0].value, 11));
    ck_assert_str_eq(text_join(test_arena, reading.spec.headers, "|"),
                     format("%s|%s", beside, along));
}
END_TEST

// A link lays libclang out as LLVM's own builds do, with a header that is nowhere else.
START_TEST(clangs_own_headers_are_found_beside_its_library) {
    const char *listed = strstr(RUN_OK(FOLDC, "devices"), "libclang  ") + strlen("libclang  ");
    SKIP_UNLESS(*listed == '/', "libclang");
    long major = strtol(strstr(listed, "version ") + strlen("version "), NULL, 10);
    temp_file(format("lib/clang/%ld/include/own.h", major), "#define OWN 7\n");
    const char *path = text_slice(test_arena, listed, strcspn(listed, " "));
    RUN_OK("ln", "-s", path, temp_path("lib/libclang.so"));
    setenv("FOLDC_LIBCLANG", temp_path("lib/libclang.so"), 1);
    setenv("LD_LIBRARY_PATH", path_folder(test_arena, path), 1);
    const char *spec = "c {\n#include <own.h>\nint f(void) { return OWN; } }"
                       "reduce k { out y: i32[]; y = f(); }";
    assert_contains(RUN_OK(FOLDC, "run", "--device", "ref", temp_file("k.fold", spec)), "\n7\n");
}
END_TEST

// libm stands for a libclang that lacks what foldc needs.
static const char *const unusable[] = {"/no/such/libclang.so", "libm.so.6"};

START_TEST(libclang_is_needed_only_for_c) {
    setenv("FOLDC_LIBCLANG", unusable[_i], 1);
    ck_assert_ptr_null(front_libclang(test_arena));
    ck_assert(read_spec(ROW("y = sum(x);"), NULL).accepted);
    Reading reading = read_spec("c { }" ROW("y = sum(x);"), NULL);
    ck_assert_int_eq(reading.status, EXIT_MISSING);
    assert_contains(reading.said, "libclang-19-dev");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, a_helper_gives_what_the_compiler_does, helpers);
    add_table_test(tests, c_and_the_spec_see_each_other, rows);
    tcase_add_test(tests, a_swap_becomes_a_narrow_minimum);
    tcase_add_test(tests, headers_are_found_beside_the_spec_and_then_along_the_paths);
    tcase_add_test(tests, clangs_own_headers_are_found_beside_its_library);
    add_table_test(tests, libclang_is_needed_only_for_c, unusable);
}
