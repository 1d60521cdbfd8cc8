// A sum of n terms is within (256 + log2 n) u sum(|e|) in every tier, on terms for which adding one
// by one misses that by far.
#include "front/front.h"
#include "numerics/numerics.h"

#include <math.h>
#include <stdlib.h>

enum { SUMS = 3 };

// The longest that each short variant takes, and one far beyond them all.
static const int64_t lengths[] = {16, 96, 256, 384, 512, 768, 1024, 3072, 16384, (1 << 21) - 3};

static const char *const tiers[] = {"serial", "block", "tiled", "split", NULL};
static const char *const archs[] = {"native", "generic"};

static const char spec[] =
    "reduce rows_f32 { in x: f32[m, n]; out y: f32[m]; over n; y = sum(x); }\n"
    "reduce rows_f64 { in x: f64[m, n]; out y: f64[m]; over n; y = sum(x); }\n"
    "reduce columns_f32 { in x: f32[n, m]; out y: f32[m]; over n; y = sum(x); }\n"
    "reduce columns_f64 { in x: f64[n, m]; out y: f64[m]; over n; y = sum(x); }\n";

static void assert_bound_at(const char *library, Type type, bool of_rows, int64_t n) {
    const char *name = format("%s_%s", of_rows ? "rows" : "columns", type_name(type));
    const double u = type == TYPE_F32 ? 0x1p-24 : 0x1p-53, tenth = type == TYPE_F32 ? 0.1F : 0.1;
    // Each sum's first term, and all its others: they round the same way again and again, or
    // vanish.
    const double terms[SUMS][2] = {{tenth, tenth}, {1, 0.75 * u}, {-1, -0x1p-10 * u}};

    void *x = malloc(SUMS * n * type_size(type));
    for (int64_t i = 0; i < n; i++)
        for (int s = 0; s < SUMS; s++) {
            int64_t at = of_rows ? s * n + i : i * SUMS + s;
            if (type == TYPE_F32)
                ((float *)x)[at] = (float)terms[s][i > 0];
            else
                ((double *)x)[at] = terms[s][i > 0];
        }
    double y[SUMS];
    int (*sum)(const void *, void *, int64_t, int64_t) =
        (int (*)(const void *, void *, int64_t, int64_t))find_kernel(library, name);
    ck_assert_int_eq(of_rows ? sum(x, y, SUMS, n) : sum(x, y, n, SUMS), 0);
    for (int s = 0; s < SUMS; s++) {
        long double exact = terms[s][0] + (long double)(n - 1) * terms[s][1];
        double error = (double)fabsl((value_load(y, s, type).f - exact) / exact) / u;
        ck_assert_msg(error <= 256 + log2((double)n), "%s: sum %d of %d is off by %g u", name, s,
                      (int)n, error);
    }
    free(x);
}

static void assert_bound(const char *library, Type type, bool of_rows) {
    for (int i = 0; i < COUNT_OF(lengths); i++) assert_bound_at(library, type, of_rows, lengths[i]);
}

START_TEST(a_sum_keeps_its_bound) {
    const char *tier = tiers[_i / COUNT_OF(archs)];
    const char *library =
        build_library(archs[_i % COUNT_OF(archs)], "sums", spec,
                      WORDS(tier ? format("-Stier=%s", tier) : "-Ssimd_width=64"));
    for (int of_rows = 0; of_rows < 2; of_rows++) {
        assert_bound(library, TYPE_F32, of_rows);
        assert_bound(library, TYPE_F64, of_rows);
    }
}
END_TEST

// That makes the whole window one part, in which the sum must still be kept wider.
START_TEST(a_sum_keeps_its_bound_beside_a_fold_without_a_join) {
    SKIP_UNLESS(front_libclang(test_arena), "libclang");
    const char *in_order =
        "c { int nought_init(void) { return 0; } int nought_step(int s, double v) { return s * (v "
        "< 9); } }\n"
        "reduce rows_f32 { in x: f32[m, n]; out y: f32[m]; over n; y = sum(x) + nought(x); }\n"
        "reduce rows_f64 { in x: f64[m, n]; out y: f64[m]; over n; y = sum(x) + nought(x); }\n";
    const char *library = build_library("generic", "in_order", in_order, WORDS("-Stier=serial"));
    assert_bound(library, TYPE_F32, true);
    assert_bound(library, TYPE_F64, true);
}
END_TEST

// A run of one vector and a bit adds twice to the first lane.
START_TEST(a_sum_of_short_runs_keeps_its_bound) {
    enum { RUNS = 5000, RUN = 17 };
    const char *runs =
        "reduce runs { in x: f32[n, m, k=17]; out y: f32[m]; over n, k; y = sum(x); }";
    int (*sum)(const float *, float *, int64_t, int64_t, int64_t) =
        (int (*)(const float *, float *, int64_t, int64_t, int64_t))find_kernel(
            build_library(archs[_i], "runs", runs, WORDS("-Stier=block")), "runs");
    float *x = NEW_ARRAY(test_arena, float, RUNS *RUN), y = 0;
    for (int i = 0; i < RUNS * RUN; i++) x[i] = i ? 0x1.8p-25F : 1;
    ck_assert_int_eq(sum(x, &y, RUNS, 1, RUN), 0);
    ck_assert_double_eq_tol(y, 1 + (RUNS * RUN - 1) * 0x1.8p-25, 256 * 0x1p-24);
}
END_TEST

// Each window holds one 1, and terms that vanish when they are added to it one by one.
static const struct {
    const char *windows;
    int h, w, n;
} running[] = {{"w", 1, 300000, 100000},
               {"h", 5800, 8, 2900},
               {"h", 9000, 8, 4500},
               {"h, w", 1200, 1200, 600}};

START_TEST(a_running_sum_keeps_its_bound) {
    const char *windows = running[_i].windows;
    const int h = running[_i].h, w = running[_i].w, n = running[_i].n;
    const char *box = format("stencil box { in x: f32[h, w]; out y: f32[h, w]; param n: i64; "
                             "window %s: size=n; boundary wrap; y = sum(x); }",
                             windows);
    int (*sum)(const float *, float *, int64_t, int64_t, int64_t) =
        (int (*)(const float *, float *, int64_t, int64_t, int64_t))find_kernel(
            build_library("native", "box", box, WORDS("-Ssimd_width=64")), "box");
    const int rows = strchr(windows, 'h') ? n : 1, columns = strchr(windows, 'w') ? n : 1;
    float *x = NEW_ARRAY(test_arena, float, h *w), *y = NEW_ARRAY(test_arena, float, h *w);
    for (int i = 0; i < h * w; i++) x[i] = i / w % rows || i % w % columns ? 0x1.8p-25F : 1;
    ck_assert_int_eq(sum(x, y, n, h, w), 0);
    double exact = 1 + ((double)rows * columns - 1) * 0x1.8p-25, worst = 0;
    for (int i = 0; i < h * w; i++) worst = fmax(worst, fabs(y[i] - exact));
    ck_assert_double_le(worst, 256 * 0x1p-24 * exact);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, a_running_sum_keeps_its_bound, running);
    add_table_test(tests, a_sum_of_short_runs_keeps_its_bound, archs);
    tcase_add_test(tests, a_sum_keeps_its_bound_beside_a_fold_without_a_join);
    tcase_add_loop_test(tests, a_sum_keeps_its_bound, 0, COUNT_OF(tiers) * COUNT_OF(archs));
}
