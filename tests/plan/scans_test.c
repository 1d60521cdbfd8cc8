// What scans are fused with, and which method ranks what.
#include "plan/workspace.h"
#include "plans.h"

#define ROWS "reduce k { in x: f32[r, c]; "
#define IMAGE(type) "stencil k { in x: " type "[h, w]; out y: " type "[h, w]; boundary clamp; "

static const char *const archs[] = {"avx2", "sm_90", "gfx942"};

START_TEST(a_selective_scan_stores_no_states) {
    const char *spec =
        "reduce k { in x: f32[b, t, d]; in dt: f32[b, t, d]; in a: f32[d, n]; in u: f32[b, t, n];"
        "in v: f32[b, t, n]; out y: f32[b, t, d]; y = sum(v * recur(exp(dt * a), dt * u * x upto "
        "t) over n) + x;";
    const char *const sizes[] = {"b=1 t=1 d=1 n=16", "b=2 t=100000 d=24 n=1",
                                 "b=8 t=2048 d=1536 n=256"};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        ck_assert(ir_is(plan_workspace(plan_for(archs[_i], spec, sizes[i], NULL)), 0));
}

START_TEST(a_softmax_and_its_running_sum_read_a_row_once) {
    const char *spec =
        ROWS "out y: f32[r, c]; over c; let e = exp(x - max(x)); y = sum(e / sum(e) upto c);";
    const Sequence *first = plan_for(archs[_i], spec, "r=1000 c=4096", NULL)->sequences.at;
    ck_assert(ir_is(first->when, true));
    ck_assert(first->nests.count == 1 ||
              (first->nests.count == 2 && first->nests.at[1].follows_rows));
}

START_TEST(an_integral_image_is_one_pass_in_its_own_type) {
    const Plan *plan =
        plan_for("avx2", "reduce k { in x: u8[h, w]; out y: i32[h, w]; y = sum(x upto h, w);",
                 "h=1080 w=1920", NULL);
    ck_assert_int_eq(only_variant(plan)->simd_width, 8);
    ck_assert(ir_is(plan_workspace(plan), 0));
}

// Its code after the spec, with which a file begins.
static const char *code_of(const char *spec, const char *arch) {
    const char *code = RUN_OK(FOLDC, temp_file("k.fold", spec), "--arch", arch, "-o", "-");
    return strstr(code, "#include");
}

START_TEST(a_median_of_bytes_stays_in_bytes) {
    const char *median = code_of(IMAGE("u8") "window h, w: size=5; y = (u8)median(x); }", "avx2");
    ck_assert_ptr_null(strstr(median, "f32x"));
    ck_assert_str_eq(median,
                     code_of(IMAGE("u8") "window h, w: size=5; y = smallest(x, 12); }", "avx2"));
}

START_TEST(code_does_not_grow_with_k) {
    const char *spec = ROWS "out y: i64[r, k=%d]; y = arglargest(x, index(k) over c); }";
    size_t few = strlen(code_of(format(spec, 20), archs[_i]));
    ck_assert_uint_le(strlen(code_of(format(spec, 20000), archs[_i])), few + few / 10);
}

static const struct {
    const char *arch, *spec, *sizes, *reason;
} methods[] = {
    {"avx2", ROWS "out y: f32[r, k=8]; y = largest(x, index(k) over c);", "c=50000",
     "a bound filters it"},
    {"avx2", ROWS "out y: f32[r]; y = median(x over c);", "c=5", "each is a lane"},
    {"avx2", ROWS "out y: f32[r, c]; y = smallest(x, index(c) over c);", "c=5000", "a radix sort"},
    {"avx2", IMAGE("u8") "window h, w: size=31; y = (u8)median(x);", NULL, "has a histogram"},
    {"avx2", IMAGE("f32") "window h, w: size=15; y = median(x);", NULL, "its windows slide"},
    {"avx2", IMAGE("f32") "window w: size=251, dilation=2; y = median(x);", NULL,
     "its windows slide"},
    {"avx2",
     "pool k { in x: f64[t]; out y: i64[o]; window t -> o: size=251, stride=10; y = arglargest(x, "
     "9);",
     NULL, "its windows slide"},
    {"avx2", IMAGE("f32") "window w: size=251; y = median(x - center(x));", NULL,
     "Slow: each window is ranked anew"},
    {"avx2", ROWS "out y: f32[r, c]; y = sum(x upto c);", "r=1 c=1000000",
     "whose parts threads share"},
    {"avx2", ROWS "out y: f32[r, c]; y = sum(x upto r);", "c=100", "columns are the lanes"},
    {"sm_90", ROWS "out y: f32[r]; y = median(x over c);", "r=999 c=5000", "histograms"},
    {"sm_90", IMAGE("u8") "window w: size=251; y = smallest(x, 7);", NULL, "slides a window"},
    {"sm_90", ROWS "out y: f32[r, c]; y = sum(x upto c);", "r=1 c=1000000", "in the workspace"},
    {"sm_90", ROWS "out y: f32[r, c]; y = sum(x upto c);", "r=9999 c=4096", "a tile after another"},
};

START_TEST(the_method_suits_the_size) {
    const Plan *plan = plan_for(methods[_i].arch, methods[_i].spec, methods[_i].sizes, NULL);
    assert_contains(plan->variants.at->reason, methods[_i].reason);
}

// The second sequence takes only rows that are too wide for the first.
START_TEST(a_sequence_has_no_variants_for_calls_that_it_never_gets) {
    const Plan *plan = plan_for(
        "avx2", "reduce k { in x: u8[h, w]; out y: i32[h, w]; y = sum(x upto h, w);", NULL, NULL);
    ck_assert_int_eq(plan->sequences.count, 2);
    EACH (variant, plan->variants) ck_assert_int_gt(variant->simd_width, 1);
}

START_TEST(a_scan_refuses_a_tier) {
    ck_assert_ptr_null(
        plan_for(archs[_i], ROWS "out y: f32[r, c]; y = sum(x upto c);", NULL, "tier=serial"));
    assert_contains(errors, "a scan chooses that itself");
}

void add_tests(TCase *tests) {
    add_table_test(tests, a_selective_scan_stores_no_states, archs);
    add_table_test(tests, a_softmax_and_its_running_sum_read_a_row_once, archs);
    tcase_add_test(tests, an_integral_image_is_one_pass_in_its_own_type);
    tcase_add_test(tests, a_median_of_bytes_stays_in_bytes);
    add_table_test(tests, code_does_not_grow_with_k, archs);
    add_table_test(tests, the_method_suits_the_size, methods);
    tcase_add_test(tests, a_sequence_has_no_variants_for_calls_that_it_never_gets);
    add_table_test(tests, a_scan_refuses_a_tier, archs);
}
