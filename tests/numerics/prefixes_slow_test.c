// Each prefix of a running sum keeps the sum's bound, on terms for which adding one by one misses
// that by far.
#include "gpu/simulated.h"
#include "numerics/numerics.h"

#include <math.h>

enum { COUNT = 1 << 24, COLUMNS = 16 };

static const char spec[] =
    "reduce row_f32 { in x: f32[n, m=1]; out y: f32[n, m]; y = sum(x upto n); }\n"
    "reduce row_f64 { in x: f64[n, m=1]; out y: f64[n, m]; y = sum(x upto n); }\n"
    "reduce columns_f32 { in x: f32[n, m=16]; out y: f32[n, m]; y = sum(x upto n); }\n"
    "reduce columns_f64 { in x: f64[n, m=16]; out y: f64[n, m]; y = sum(x upto n); }\n";

static double tenth(Type type) {
    return type == TYPE_F32 ? 0.1F : 0.1;
}

static void *tenths(Type type, int64_t count) {
    void *x = arena_reserve(test_arena, (size_t)(count * type_size(type)));
    for (int64_t i = 0; i < count; i++)
        if (type == TYPE_F32)
            ((float *)x)[i] = 0.1F;
        else
            ((double *)x)[i] = 0.1;
    return x;
}

static void assert_prefixes(const void *y, Type type, int64_t count, int columns) {
    long double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t terms = i / columns + 1;
        long double exact = (long double)terms * tenth(type);
        long double got = type == TYPE_F32 ? ((const float *)y)[i] : ((const double *)y)[i];
        long double error = fabsl(got - exact) / exact;
        if (!(error <= worst)) worst = error;
    }
    ck_assert_double_le((double)worst / (type == TYPE_F32 ? 0x1p-24 : 0x1p-53), 256);
}

static const char *const archs[] = {"native", "scalar"};

START_TEST(each_prefix_keeps_its_bound) {
    const char *library = build_library(archs[_i], "prefixes", spec, WORDS("-Ssimd_width=64"));
    for (Type type = TYPE_F32; type <= TYPE_F64; type++)
        for (int columns = 1; columns <= COLUMNS; columns *= COLUMNS) {
            void *x = tenths(type, COUNT);
            int (*scan)(const void *, void *, int64_t) =
                (int (*)(const void *, void *, int64_t))find_kernel(
                    library, format("%s_%s", columns > 1 ? "columns" : "row", type_name(type)));
            ck_assert_int_eq(scan(x, x, COUNT / columns), 0);
            assert_prefixes(x, type, COUNT, columns);
        }
}

typedef int Launcher(const float *, float *, int64_t, void *, void *);

static float *simulated_scan(int64_t count, const char *order) {
    setenv("FOLDC_SIM_ORDER", order, 1);
    Launcher *scan = (Launcher *)simulated_function(
        "reduce k { in x: f32[n]; out y: f32[n]; y = sum(x upto n); }", "block_size=128");
    float *x = tenths(TYPE_F32, count);
    void *workspace = aligned_alloc(256, 1 << 20);
    ck_assert_int_eq(scan(x, x, count, workspace, NULL), 0);
    free(workspace);
    return x;
}

// Its tiles make a tree of two levels.
START_TEST(so_does_each_on_a_gpu) {
    assert_prefixes(simulated_scan(COUNT, "forward"), TYPE_F32, COUNT, 1);
}

START_TEST(the_order_of_blocks_changes_no_bit) {
    enum { FEWER = 1 << 20 };
    ck_assert(!memcmp((const char *)simulated_scan(FEWER, "forward"),
                      (const char *)simulated_scan(FEWER, "reverse"), FEWER * sizeof(float)));
}

void add_tests(TCase *tests) {
    add_table_test(tests, each_prefix_keeps_its_bound, archs);
    tcase_add_test(tests, so_does_each_on_a_gpu);
    tcase_add_test(tests, the_order_of_blocks_changes_no_bit);
}
