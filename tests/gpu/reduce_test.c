// The GPU's tiers of reductions: which one a size gets, and that each is right, on the simulator.
#include "simulated.h"

#include <math.h>

// Sizes are fixed, so each is one variant: its tier, tile_width, block_size and simd_width.
static const struct {
    const char *arch, *options, *tier;
    int tile_width, block_size, simd_width;
} choices[] = {
    {"sm_90", "-k softmax -Dr=300 -Dc=5", "serial", 1, 128, 1},
    {"sm_90", "-k softmax -Dr=37 -Dc=27", "warp", 1, 128, 1},
    {"gfx942", "-k softmax -Dr=37 -Dc=32", "warp", 1, 128, 4},
    {"sm_90", "-k norm -Dr=5 -Dc=511", "warp", 1, 128, 4},
    {"gfx942", "-k bytes -Dr=3 -Dc=1027", "warp", 1, 128, 4},
    {"sm_90", "-k softmax -Dr=3 -Dc=4099", "block", 1, 256, 4},
    {"sm_90", "-k softmax -Dr=2 -Dc=16387", "split", 1, 128, 4},
    {"gfx942", "-k softmax -Dr=2 -Dc=16387", "block", 1, 1024, 4},
    {"gfx942", "-k folds -Dr=2 -Dc=32771", "split", 1, 256, 4},
    {"sm_90", "-k channels -Dn=30 -Dc=3 -Ds=49", "block", 1, 128, 4},
    {"sm_90", "-k columns -Dr=70 -Dc=37", "tiled", 4, 256, 4},
    {"gfx942", "-k columns -Dr=9001 -Dc=2", "split", 2, 256, 2},
    {"sm_90", "-k column_softmax -Da=2 -Dr=33 -Dc=12", "tiled", 4, 256, 4},
    {"sm_90", "-k softmax -Dr=9 -Dc=700 -Ssplits=3 -Sblock_size=8x4x2 -Ssimd_width=2", "split", 1,
     64, 2},
};

START_TEST(a_size_gets_its_tier_and_is_right) {
    const char *arch = choices[_i].arch, *options = choices[_i].options;
    const char *plan = foldc_with(WORDS("plan", REDUCTIONS, "--json", "--arch", arch), options).out;
    assert_contains(plan, format("\"tier\": \"%s\", \"tile_width\": %d, \"block_size\": %d,",
                                 choices[_i].tier, choices[_i].tile_width, choices[_i].block_size));
    assert_contains(plan, format("\"simd_width\": %d,", choices[_i].simd_width));
    ck_assert_ptr_null(strstr(strstr(plan, "\"when\"") + 1, "\"when\""));
    if (_i % 2) setenv("FOLDC_SIM_ORDER", "reverse", 1);
    assert_right_on(arch, REDUCTIONS, options);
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

// Each variant has a maximum and a sum, and a streamed sum's total is wider.
START_TEST(variants_share_their_joins) {
    const char *source = RUN_OK(FOLDC, "examples/softmax.fold", "--arch", "sm_90", "-o", "-");
    assert_contains(source, "} fc_softmax_state2;");
    ck_assert_ptr_null(strstr(source, "fc_softmax_state3"));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, variants_share_their_joins);
    add_table_test(tests, a_size_gets_its_tier_and_is_right, choices);
    add_table_test(tests, a_schedule_is_refused_by_its_rule, refusals);
    add_table_test(tests, a_long_sum_keeps_its_bound, tiers);
}
