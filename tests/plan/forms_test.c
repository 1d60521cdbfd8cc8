// Everyday kernels get a form that moves whole vectors, at a cost that does not grow with a window;
// and where one does not, its plan says why.
#include "plans.h"

#define RGB "in x: u8[h, w, c=3]; "
#define ROW(position)                                                                              \
    "reduce k { in x: f32[h, v]; in s: i64[h]; param p: i64; out y: f32[h, w]; let i = index(w); " \
    "y = " position ";"
#define WINDOW(windows, value)                                                     \
    "stencil k { in x: f32[h, w]; out y: f32[h, w]; param n: i64; window " windows \
    "; boundary skip; y = " value ";"

static const struct {
    const char *spec, *reason; // the second, of the first variant where w is long
} forms[] = {
    {"reduce k { " RGB "out y: u8[h, w]; over c; y = sum(x) >> 2;", "c is written out"},
    {"reduce k { " RGB "out y: u8[h, w, c]; y = x[c: 2 - index(c)];", "c is written out"},
    {"pool k { " RGB "out y: u8[oh, ow, c]; window h, w -> oh, ow: size=2, stride=2; y = max(x);",
     "c is written out"},
    {"reduce k { in x: u8[h, w, c]; in m: f32[c]; out y: f32[h, w, c]; y = x - m;",
     "c is written out"},
    {"reduce k { in x: f32[n, d]; out y: f32[n]; over d; y = sum(x * x);", "transposed"},
    {"reduce k { in x: f32[a, b, c]; out y: f32[a, c]; over b; y = sum(x);", "short rows"},
    {"pool k { in x: f32[n, w]; out y: f32[n, o]; window w -> o: adaptive; y = max(x);",
     "short rows"},
    {"reduce k { in x: f32[s=4096, g=32, c=10]; out y: f32[g]; over s, c; y = var(x);",
     "many short runs"},
    {ROW("x[v: i / 2]"), "groups of 2"},
    {ROW("x[v: i ^ 1]"), "groups of 2"},
    {ROW("x[v: i / 64] * x[v: i / 2]"), "groups of 64"},
    {WINDOW("w: size=n", "var(x)"), "running window"},
    {WINDOW("h: size=999", "argmax(x)"), "running window down"},
    {WINDOW("h, w: size=999", "mean(x)"), "into the output"},
    {WINDOW("h, w: size=17", "var(x) + mean(x) + mean(x * x) + max(x)"), "running window"},
};

START_TEST(the_obvious_spec_gets_its_form) {
    const Variant *first =
        plan_for("avx2", forms[_i].spec, strstr(forms[_i].spec, "[h, w]") ? "w=999" : NULL, NULL)
            ->variants.at;
    assert_contains(first->reason, forms[_i].reason);
    ck_assert_ptr_null(strstr(first->reason, "Slow"));
}

START_TEST(few_channels_pass_most_pixels_untested) {
    const char *spec = "pool k { in x: f32[h, w, c=14]; out y: f32[oh, ow, c];"
                       "    window h, w -> oh, ow: size=3, stride=2, pad=1; y = max(x);";
    const Variant *variant = only_variant(plan_for("avx512", spec, "h=99 w=9", NULL));
    ck_assert_ptr_nonnull(variant->cpu->sweep->sliding->edge->middle);
    RUN_OK(FOLDC, "check", "examples/learning/maxpool.fold", "n=2", "h=9", "w=131", "c=2");
}

START_TEST(a_channel_of_one_is_not_taken_for_the_rows) {
    const char *spec = "pool k { in x: f32[h, w, c=1]; out y: f32[oh, ow, c];"
                       "    window h, w -> oh, ow: size=3, stride=2, pad=1; y = max(x);";
    const Variant *variant = only_variant(plan_for("avx2", spec, "h=99 w=999", NULL));
    ck_assert_str_eq(variant->cpu->sweep->rows.dim->name, "oh");
}

static const char *const whole_vectors[] = {
    ROW("x[v: i + p]"),
    ROW("x[v: i + s]"),
    ROW("x[v: (i + p) % v]"),
    ROW("x[v: v - 1 - i]"),
    ROW("x[v: clamp(i - 2, 0, v - 1)]"),
    ROW("i < p ? x[v: i] : x[v: i - p]"),
    "reduce k { in x: u8[h, w]; out y: u8[w, h]; y = x[w: w - 1 - index(w)];"};

START_TEST(a_shifted_or_transposed_read_is_not_gathered) {
    const Variant *last = &LAST(plan_for("avx2", whole_vectors[_i], "h=300 w=300", NULL)->variants);
    const Variant *fast = last->simd_width > 1 ? last : last - 1;
    ck_assert_int_gt(fast->simd_width, 1);
    ck_assert_ptr_null(strstr(fast->reason, "Slow"));
}

static const struct {
    const char *spec, *cause;
} slow[] = {
    {ROW("x[v: i * i]"), "x is gathered"},
    {ROW("fmod(x[v: i], 3)"), "fmod goes one lane at a time"},
    {ROW("(f32)sin((f64)x[v: i])"), "A cast to f32"},
    {ROW("(i32)x[v: i] / (i32)p"), "A constant divisor"},
    {WINDOW("w: size=n", "sum(x * center(x))"), "center()"},
    {WINDOW("w: size=n", "sum(fabs(x - mean(x)))"), "one fold holds another"},
    {WINDOW("w: size=n, dilation=2", "sum(x)"), "a stride or a dilation"},
};

START_TEST(a_slow_form_is_named_with_its_cause) {
    const char *reason = plan_for("avx2", slow[_i].spec, "h=1 w=9999", NULL)->variants.at[0].reason;
    assert_contains(reason, "Slow: ");
    assert_contains(reason, slow[_i].cause);
}

START_TEST(a_short_window_is_not_called_too_long) {
    const Plan *plan = plan_for("avx512", WINDOW("h, w: size=15", "sum(x)"), NULL, NULL);
    ck_assert_int_gt(plan->variants.count, 1);
    EACH (variant, plan->variants) ck_assert_ptr_null(strstr(variant->reason, "too long"));
}

START_TEST(what_varies_only_along_a_row_is_computed_once) {
    const char *resize = ROW("x[v: (i32)((i + 0.5f) * v / w)]");
    ck_assert_ptr_nonnull(
        only_variant(plan_for("avx2", resize, "h=99 w=999 v=500", NULL))->cpu->sweep->columns);
}

START_TEST(bf16_is_paired_unless_lanes_differ_in_more) {
    const char *spec = "reduce k { in x: bf16[r, n]; out y: bf16[r, n]; over n;"
                       "    y = x * index(n) / sum(x);";
    const CpuFolds *folds = only_variant(plan_for("avx2", spec, "r=99 n=999", NULL))->cpu->folds;
    ck_assert_int_eq(folds->plans[0].paired.count, 1);
    ck_assert_int_eq(folds->plans[1].paired.count, 0);
}

START_TEST(reordered_pixels_are_not_taken_apart) {
    temp_file("k.fold", "reduce k { in x: u8[w, c=3]; out y: u8[w, c]; y = x[c: 2 - index(c)]; }");
    const char *code = RUN_OK(FOLDC, temp_path("k.fold"), "--arch=avx2", "-o", "-");
    assert_contains(code, "{2, 1, 0}");
    ck_assert_ptr_null(strstr(code, "load_member"));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_channel_of_one_is_not_taken_for_the_rows);
    tcase_add_test(tests, bf16_is_paired_unless_lanes_differ_in_more);
    tcase_add_test(tests, reordered_pixels_are_not_taken_apart);
    tcase_add_test(tests, few_channels_pass_most_pixels_untested);
    add_table_test(tests, the_obvious_spec_gets_its_form, forms);
    add_table_test(tests, a_shifted_or_transposed_read_is_not_gathered, whole_vectors);
    add_table_test(tests, a_slow_form_is_named_with_its_cause, slow);
    tcase_add_test(tests, a_short_window_is_not_called_too_long);
    tcase_add_test(tests, what_varies_only_along_a_row_is_computed_once);
}
