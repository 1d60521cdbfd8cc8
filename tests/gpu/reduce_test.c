// The GPU's tiers of reductions: which one a size gets, and that each is right, on the simulator.
#include "simulated.h"

#include <math.h>

// These sizes are far from any threshold, so that retuning the planner leaves them be.
static const struct {
    const char *options, *tier;
} choices[] = {
    {"-k softmax -Dr=100000 -Dc=2", "serial"},   {"-k softmax -Dr=100000 -Dc=128", "warp"},
    {"-k softmax -Dr=100000 -Dc=6000", "block"}, {"-k folds -Dr=2 -Dc=10000000", "split"},
    {"-k columns -Dr=40 -Dc=10000000", "tiled"}, {"-k columns -Dr=10000000 -Dc=2", "split"},
};

START_TEST(a_size_gets_its_tier) {
    const char *plan =
        foldc_with(WORDS("plan", REDUCTIONS, "--json", "--arch", "sm_90"), choices[_i].options).out;
    assert_contains(plan, format("\"tier\": \"%s\"", choices[_i].tier));
    assert_one_variant(plan);
}

START_TEST(a_schedule_is_followed) {
    const char *options = "-k softmax -Dr=9 -Dc=700 -Ssplits=3 -Sblock_size=8x4x2 -Ssimd_width=2";
    const char *plan =
        foldc_with(WORDS("plan", REDUCTIONS, "--json", "--arch", "sm_90"), options).out;
    assert_contains(plan, "\"tier\": \"split\", \"tile_width\": 1, \"block_size\": 64,");
    assert_contains(plan, "\"simd_width\": 2,");
    assert_right_on("sm_90", REDUCTIONS, options);
}

// Each tier, with rows that are held in registers, shared by a cluster or streamed.
static const struct {
    const char *arch, *options;
} calls[] = {
    {"sm_90", "-k softmax -Dr=300 -Dc=5"},
    {"sm_90", "-k softmax -Dr=37 -Dc=27"},
    {"gfx942", "-k softmax -Dr=37 -Dc=32"},
    {"sm_90", "-k norm -Dr=5 -Dc=511"},
    {"gfx942", "-k bytes -Dr=3 -Dc=1027"},
    {"sm_90", "-k softmax -Dr=3 -Dc=4099"},
    {"sm_90", "-k softmax -Dr=2 -Dc=16387"},
    {"gfx942", "-k softmax -Dr=2 -Dc=16387"},
    {"gfx942", "-k folds -Dr=2 -Dc=32771"},
    {"sm_90", "-k channels -Dn=30 -Dc=3 -Ds=49"},
    {"sm_90", "-k columns -Dr=70 -Dc=37"},
    {"gfx942", "-k columns -Dr=9001 -Dc=2"},
    {"sm_90", "-k column_softmax -Da=2 -Dr=33 -Dc=12"},
};

START_TEST(a_call_is_right) {
    if (_i % 2) setenv("FOLDC_SIM_ORDER", "reverse", 1);
    assert_right_on(calls[_i].arch, REDUCTIONS, calls[_i].options);
}

static const struct {
    const char *spec, *options, *rule;
} refusals[] = {
    {REDUCTIONS, "-k softmax -Stier=warp -Stile_width=2", "only in tiled and split"},
    {REDUCTIONS, "-k columns -Stier=tiled -Stile_width=1", "above 1 in tiled"},
    {REDUCTIONS, "-k columns -Stile_width=33", "at most 32 outputs"},
    {REDUCTIONS, "-k folds -Ssplits=65537", "at most 65536 parts"},
    {REDUCTIONS, "-k ragged -Stier=split -Stile_width=2", "equally long"},
    {USER_FOLDS, "-k hash_rows -Stier=warp", "without a join"},
    {USER_FOLDS, "-k hash_columns -Ssplits=2", "without a join"},
};

START_TEST(a_schedule_is_refused_by_its_rule) {
    Outcome outcome =
        foldc_with(WORDS("plan", refusals[_i].spec, "--arch", "sm_90"), refusals[_i].options);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, refusals[_i].rule);
}

static const char *const tiers[] = {"serial", "warp", "block", "tiled", "split"};

// Adding 0.1 one by one in f32 is wrong by 1% after a million terms.
START_TEST(a_long_sum_keeps_its_bound) {
    enum { COUNT = 1 << 21 };
    int (*sum)(const float *, float *, int64_t, void *, void *) =
        (__typeof__(sum))simulated_function(
            "reduce k { in x: f32[n]; out y: f32[]; over n; y = sum(x); }",
            format("tier=%s", tiers[_i]));
    float *x = NEW_ARRAY(test_arena, float, COUNT), y = 0, again = 0;
    for (int i = 0; i < COUNT; i++) x[i] = 0.1F;
    void *workspace = guarded_alloc(1 << 20, GUARD_BEFORE);
    ck_assert_int_eq(sum(x, &y, COUNT, workspace, NULL), FOLDC_OK);
    ck_assert_double_eq_tol(y, (double)0.1F * COUNT, (256 + 21) * 0x1p-24 * 0.1 * COUNT);

    // The order in which threads run changes no bit.
    for (int i = 0; i < COUNT; i++) x[i] = sinf((float)i);
    ck_assert_int_eq(sum(x + 1, &y, COUNT / 16, workspace, NULL), FOLDC_OK);
    setenv("FOLDC_SIM_ORDER", "reverse", 1);
    setenv("FOLDC_SIM_BLOCKS", "3", 1);
    ck_assert_int_eq(sum(x + 1, &again, COUNT / 16, workspace, NULL), FOLDC_OK);
    ck_assert_float_eq(y, again);
}

// A held row has a maximum and a sum, a longer one both at once, and a split one a wider total.
START_TEST(variants_share_their_joins) {
    const char *source =
        RUN_OK(FOLDC, "examples/learning/softmax.fold", "--arch", "sm_90", "-o", "-");
    assert_contains(source, "} fc_softmax_state3;");
    ck_assert_ptr_null(strstr(source, "fc_softmax_state4"));
}

// Any bits at all, and quotients that lie as near to a tie as they can.
START_TEST(a_shared_divisor_rounds_as_division_does) {
    enum { ROWS = 2048, COLUMNS = 1024 };
    int (*divide)(const float *, const float *, float *, int64_t, int64_t, void *, void *) =
        (__typeof__(divide))simulated_function(
            "reduce k { in x: f32[r, c]; in s: f32[r]; out y: f32[r, c]; y = x / s; }",
            "block_size=256");
    float *x = NEW_ARRAY(test_arena, float, 2 * ROWS * COLUMNS + ROWS), *y = x + ROWS * COLUMNS,
          *s = y + ROWS * COLUMNS;
    unsigned short seed[3] = {1};
    for (float *at = x; at < s + ROWS; at++)
        memcpy(at, &(int32_t){(int32_t)jrand48(seed)}, sizeof *at);
    const float corners[] = {0,   -0.0F,     INFINITY,        -INFINITY,
                             NAN, 0x1p-149F, 0x1.fffffep127F, 0x1.fffffep0F,
                             -3,  0x1p-40F,  0x1p40F};
    memcpy(s, corners, sizeof corners);
    for (int r = 0; r < ROWS; r++) {
        memcpy(x + r * COLUMNS, corners, sizeof corners);
        for (int c = COLUMNS / 2; c < COLUMNS; c++)
            x[r * COLUMNS + c] =
                (float)(s[r] * ldexp(0x1p23 + (double)(nrand48(seed) >> 8) + 0.5, c % 200 - 170));
    }
    ck_assert_int_eq(divide(x, s, y, ROWS, COLUMNS, NULL, NULL), FOLDC_OK);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        float wanted = x[i] / s[i / COLUMNS];
        if (isnan(wanted) ? !isnan(y[i]) : y[i] != wanted || signbit(y[i]) != signbit(wanted))
            ck_abort_msg("%a / %a gives %a", x[i], s[i / COLUMNS], y[i]);
    }
}

// Batches round otherwise than single steps, but equal numbers must still have no variance.
START_TEST(a_long_row_of_one_value_has_no_variance) {
    enum { COUNT = 100003 };
    int (*variance)(const float *, float *, int64_t, void *, void *) =
        (__typeof__(variance))simulated_function(
            "reduce k { in x: f32[n]; out y: f32[]; over n; y = var(x); }",
            format("tier=%s", tiers[_i]));
    float *x = NEW_ARRAY(test_arena, float, COUNT), y = 1;
    for (int i = 0; i < COUNT; i++) x[i] = 1234567.9F;
    ck_assert_int_eq(variance(x, &y, COUNT, guarded_alloc(1 << 20, GUARD_BEFORE), NULL), FOLDC_OK);
    ck_assert_float_eq(y, 0);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_shared_divisor_rounds_as_division_does);
    add_table_test(tests, a_long_row_of_one_value_has_no_variance, tiers);
    tcase_add_test(tests, variants_share_their_joins);
    add_table_test(tests, a_size_gets_its_tier, choices);
    tcase_add_test(tests, a_schedule_is_followed);
    add_table_test(tests, a_call_is_right, calls);
    add_table_test(tests, a_schedule_is_refused_by_its_rule, refusals);
    add_table_test(tests, a_long_sum_keeps_its_bound, tiers);
}
