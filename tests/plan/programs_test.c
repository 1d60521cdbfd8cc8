// Which calls of a program are fused, and what the plan says of those that are not.
#include "plan/program.h"
#include "plans.h"

#define GRIDS "in u: f32[h, w]; out v: f32[h, w]; "
#define KERNELS                                                                                   \
    "stencil heat { " GRIDS                                                                       \
    "over h, w; boundary clamp; v = u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1]; }"                   \
    "stencil dilate { " GRIDS "param n: i32; window h, w: size=n; boundary mirror; v = max(u); }" \
    "reduce centre { " GRIDS "over w; v = u - mean(u); }"                                         \
    "reduce twice { " GRIDS "v = 2 * u; }"
#define PROGRAM(body) KERNELS "program k { " GRIDS "param n: i32; " body
#define STEPS PROGRAM("v = u; repeat (n) { v = heat(v); }")
#define LARGE "h=8192 w=8192"

static const char *const archs[] = {"avx2", "avx512", "sm_90", "gfx942"};

static int most_fused_steps(const Plan *plan) {
    ck_assert_msg(plan != NULL, "%s", errors);
    int most = 0;
    EACH (variant, plan->variants) most = MAX(most, variant->fused_steps);
    return most;
}

START_TEST(a_large_repeat_takes_several_steps_in_a_pass) {
    ck_assert_int_ge(most_fused_steps(plan_for(archs[_i], STEPS, LARGE, NULL)), 4);
    ck_assert_int_eq(most_fused_steps(plan_for(archs[_i], STEPS, "h=100000 w=3", NULL)), 0);
}

// Calls in turn can work in place, where a fused pass must be copied home.
START_TEST(too_few_steps_are_not_fused) {
    const char *in_place =
        KERNELS "program k { inout v: f32[h, w]; param n: i32; repeat (n) { v = heat(v); }";
    ck_assert_int_eq(most_fused_steps(plan_for(archs[_i], STEPS, LARGE " n=1", NULL)), 0);
    ck_assert_int_eq(most_fused_steps(plan_for(archs[_i], in_place, LARGE " n=2", NULL)), 0);
    ck_assert_int_gt(most_fused_steps(plan_for(archs[_i], in_place, LARGE " n=20", NULL)), 1);
}

START_TEST(a_schedule_sets_the_steps) {
    ck_assert_int_eq(most_fused_steps(plan_for(archs[_i], STEPS, "h=2 w=3", "fused_steps=3")), 3);
    ck_assert_int_eq(most_fused_steps(plan_for(archs[_i], STEPS, LARGE, "fused_steps=0")), 0);
    ck_assert_int_eq(most_fused_steps(plan_for(archs[_i], STEPS, LARGE, "simd_width=1")), 0);
    ck_assert_ptr_null(plan_for(archs[_i], STEPS, LARGE, "fused_steps=257"));
    assert_contains(errors, "at most 256 steps");
}

START_TEST(elementwise_calls_are_one_kernel_at_any_size) {
    const Plan *plan = plan_for(archs[_i], PROGRAM("let t = twice(u); v = twice(t);"), NULL, NULL);
    ck_assert_int_eq(only_variant(plan)->fused_steps, 1);
    ck_assert_int_eq(plan_callees(plan).count, 1);
}

START_TEST(a_window_is_fused_if_its_call_fixes_it) {
    const char *fixed = PROGRAM("let t = heat(u); v = dilate(t, 3);");
    ck_assert_int_eq(most_fused_steps(plan_for(archs[_i], fixed, LARGE, "fused_steps=1")), 1);
}

static const char *const obstacles[][2] = {
    {PROGRAM("let t = heat(u); v = dilate(t, n);"), "has a window that is not constant"},
    {PROGRAM("let t = heat(u); v = centre(t);"), "is a reduction"},
    {PROGRAM("v = u; repeat (n) { v = heat(v); v = centre(v); }"), "one step at a time"},
};

START_TEST(the_plan_says_what_keeps_calls_apart) {
    const Plan *plan = plan_for("avx2", obstacles[_i][0], LARGE, NULL);
    ck_assert_int_eq(most_fused_steps(plan), 0);
    ck_assert_int_gt(plan->program->notes.count, 0);
    assert_contains(plan->program->notes.at[0], obstacles[_i][1]);
}

void add_tests(TCase *tests) {
    add_table_test(tests, a_large_repeat_takes_several_steps_in_a_pass, archs);
    add_table_test(tests, too_few_steps_are_not_fused, archs);
    add_table_test(tests, a_schedule_sets_the_steps, archs);
    add_table_test(tests, elementwise_calls_are_one_kernel_at_any_size, archs);
    add_table_test(tests, a_window_is_fused_if_its_call_fixes_it, archs);
    add_table_test(tests, the_plan_says_what_keeps_calls_apart, obstacles);
}
