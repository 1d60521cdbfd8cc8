// What the planner chooses for a CPU, and the schedules that it refuses. Sizes and costs are far
// from the thresholds in plan/tuning.inc, or are taken from it.
#include "ir/reference.h"
#include "plans.h"

#define ROWS "reduce k { in x: f32[r, c]; out y: f32[r]; over c; y = sum(x); "
#define COLUMNS "reduce k { in x: f32[r, c]; out y: f32[c]; over r; y = sum(x); "
#define WHOLE "reduce k { in x: f32[r, c]; out y: f32[]; over r, c; y = sum(x); "
#define SOFTMAX                                              \
    "reduce k { in x: f32[r, c]; out y: f32[r, c]; over c; " \
    "let e = exp(x - max(x)); y = e / sum(e); "
#define IMAGE(T) "stencil k { in x: " T "[r, c]; out y: " T "[r, c]; over r, c; boundary clamp; "
#define IN_ORDER(out, over)                                                               \
    "c { int f_init(void) { return 1; } int f_step(int s, int v) { return 3 * s + v; } }" \
    "reduce k { in x: i32[r, c]; out y: i32[" out "]; over " over "; y = f(x); "

#define COSTLY(x) "tanh(exp(" x ") + log(" x "))"

#define BATCHES {.is_short = true}
#define TILES {.is_outer = true}
#define REGISTER_TILES {.is_outer = true, .is_short = true}

static const Tuning *const avx2 = &tunings[MACHINE_AVX2];

static void assert_layout(const CpuFolds *folds, Layout wanted) {
    ck_assert_int_eq(folds->layout.is_outer, wanted.is_outer);
    ck_assert_int_eq(folds->layout.is_short, wanted.is_short);
}

static const Variant *variant_at(const Plan *plan, int64_t r, int64_t c) {
    Reference *reference = reference_new(test_arena, plan->kernel, &(Call){.sizes = {r, c}});
    EACH (variant, plan->variants)
        if (reference_value(reference, variant->when).i) return variant;
    ck_abort_msg("no variant takes these sizes");
    return NULL;
}

static const struct {
    const char *spec;
    int r, c;
    Tier tier;
    bool is_tiled;
} choices[] = {
    {ROWS, 1000, 1000, TIER_BLOCK, false},
    {ROWS, 1, 1000, TIER_BLOCK, false},
    {ROWS, 1, 10000000, TIER_SPLIT, false},
    {ROWS, 100000, 50, TIER_BLOCK, false},
    {ROWS, 100000, 3, TIER_TILED, true},
    {"reduce k { in x: u8[r, c]; out a: f64[r]; out b: f64[r]; over c; a = max(x); b = sum(x);",
     1000, 1000, TIER_BLOCK, false},
    {COLUMNS, 100, 100000, TIER_TILED, true},
    {COLUMNS, 1000000, 32, TIER_SPLIT, true},
    {WHOLE, 4096, 4096, TIER_SPLIT, false},
    {SOFTMAX, 1000, 1000, TIER_BLOCK, false},
    {SOFTMAX, 2, 1000000, TIER_SPLIT, false},
    {IMAGE("f32") "y = x[-1, 0] + x[0, 1];", 1000, 1000, TIER_TILED, true},
    {IN_ORDER("r", "c"), 1000, 1000, TIER_TILED, true},
    {IN_ORDER("", "r, c"), 1000, 1000, TIER_SERIAL, false},
};

START_TEST(the_tier_follows_the_shape_whether_it_is_fixed_or_not) {
    const char *spec = choices[_i].spec, *sizes = format("r=%d c=%d", choices[_i].r, choices[_i].c);
    const Plan *general = plan_for("avx2", spec, NULL, NULL);
    ck_assert(ir_is(LAST(general->variants).when, true));
    const Variant *both[] = {only_variant(plan_for("avx2", spec, sizes, NULL)),
                             variant_at(general, choices[_i].r, choices[_i].c)};
    for (int i = 0; i < COUNT_OF(both); i++) {
        ck_assert_str_eq(tier_name(both[i]->tier), tier_name(choices[_i].tier));
        ck_assert_int_eq(both[i]->tile_width > 1, choices[_i].is_tiled);
        ck_assert_int_eq(both[i]->block_size, 1);
        ck_assert_int_eq(both[i]->splits != NULL, choices[_i].tier == TIER_SPLIT);
        ck_assert_str_ne(both[i]->reason, "");
    }
}

static const struct {
    const char *arch, *spec;
    int lanes;
} widths[] = {
    {"scalar", ROWS, 1},
    {"generic", ROWS, 4},
    {"neon", ROWS, 4},
    {"avx2", ROWS, 8},
    {"avx512", ROWS, 16},
    {"avx2", IMAGE("f64") "y = x[0, 1] + x;", 4},
    {"avx2", IMAGE("u8") "y = maximum(x[0, 1], x);", 32},
    {"avx2", IMAGE("u8") "y = (x[0, -1] + 2 * x + x[0, 1]) >> 2;", 16},
    {"avx2", IMAGE("u8") "window r, c: size=3; y = (u8)rint(mean(x));", 16},
    {"avx2", IMAGE("u8") "y = (x[0, -1] * x * x[0, 1]) >> 16;", 8},
};

START_TEST(lanes_are_as_narrow_as_the_values_allow) {
    const Plan *plan = plan_for(widths[_i].arch, widths[_i].spec, "r=1000 c=1000", NULL);
    ck_assert_int_eq(only_variant(plan)->simd_width, widths[_i].lanes);
}

static const struct {
    const char *spec;
    int buffers;
} reuses[] = {
    {ROWS, 0},
    {IMAGE("f32") "y = x[-1, 0] + x[1, 0] + x[0, 1];", 0},
    {IMAGE("f32") "let a = " COSTLY("x") "; y = a[-1, 0] + a[1, 0] + a[0, 1];", 1},
    {IMAGE("f32") "let a = " COSTLY("x") "; let m = a[0, 1] + a[1, 0] + a; let b = " COSTLY(
         "m") "; y = b[-1, 0] + b + b[1, 1];",
     2},
};

START_TEST(costly_values_are_computed_once) {
    const Plan *plan = plan_for("avx2", reuses[_i].spec, "r=1000 c=1000", NULL);
    ck_assert_int_eq(only_variant(plan)->cpu->buffers.count, reuses[_i].buffers);
}

static int buffers_of_a_square_window(int size) {
    const char *spec = format(IMAGE("f32") "window r, c: size=%d; y = max(x);", size);
    return only_variant(plan_for("avx2", spec, "r=1000 c=100000", NULL))->cpu->buffers.count;
}

START_TEST(a_window_is_separated_and_a_long_one_is_folded_in_segments) {
    ck_assert_int_eq(buffers_of_a_square_window(avx2->long_window - 1), 1);
    ck_assert_int_ge(buffers_of_a_square_window(avx2->running_fixed_rows - 1), 3);
}

static const struct {
    const char *spec, *sizes;
    Layout layout;
    bool interleaves;
} layouts[] = {
    {ROWS, "r=1000 c=50", BATCHES, false},
    {COLUMNS, "r=16 c=100000", REGISTER_TILES, false},
    {COLUMNS, "r=1000 c=1000", TILES, false},
    {COLUMNS, "r=100000 c=3", TILES, true},
    {"pool k { in x: f32[n, h, w]; out y: f32[n, oh, ow]; window h, w -> oh, ow: size=7; y = "
     "mean(x);",
     "n=1000 h=7 w=7", BATCHES, false},
};

START_TEST(short_rows_and_few_columns_fill_their_lanes) {
    const CpuFolds *folds =
        only_variant(plan_for("avx2", layouts[_i].spec, layouts[_i].sizes, NULL))->cpu->folds;
    assert_layout(folds, layouts[_i].layout);
    ck_assert_int_eq(folds->interleaving != NULL, layouts[_i].interleaves);
}

START_TEST(a_norm_down_columns_has_whole_vectors_and_reads_short_ones_once) {
    const char *spec = "reduce k { in x: f32[r, c]; out y: f32[r, c]; over r; "
                       "y = (x - mean(x)) * rsqrt(var(x));";
    const Plan *plan = plan_for("avx512", spec, NULL, NULL);
    const Variant *low =
                      variant_at(plan, tunings[MACHINE_AVX512].register_tile_rows_kept / 2, 1000),
                  *tall = variant_at(plan, 1000, 100000);
    assert_layout(low->cpu->folds, (Layout)REGISTER_TILES);
    ck_assert_int_gt(low->cpu->buffers.count, 0);
    assert_layout(tall->cpu->folds, (Layout)TILES);
    ck_assert_int_eq(low->simd_width, 16);
    ck_assert_int_eq(tall->simd_width, 16);
}

START_TEST(rows_that_are_pages_apart_go_in_tiles_that_keep_values) {
    const char *spec = format("reduce k { in x: f32[r=%d, c]; out y: f32[r, c]; over r;"
                              "let e = " COSTLY("x") "; y = e / sum(e);",
                              (avx2->l1_ways + avx2->register_tile_rows_kept) / 2);
    const CpuVariant *apart = only_variant(plan_for("avx2", spec, "c=65536", NULL))->cpu;
    const CpuVariant *spread = only_variant(plan_for("avx2", spec, "c=65600", NULL))->cpu;
    assert_layout(apart->folds, (Layout)TILES);
    ck_assert_int_eq(apart->buffers.count, 1);
    assert_layout(spread->folds, (Layout)REGISTER_TILES);
}

static const struct {
    const char *spec;
    int loads, carried;
} narrow_images[] = {
    {IMAGE("f32") "window r, c: size=3; y = sum(x);", 3, 2},
    {IMAGE("f32") "const k: f32[i, j] = {{2, 3}, {4, 5}, {6, 7}}; window r: taps=i; window c: "
                  "taps=j; y = sum(k * x);",
     2, 2},
    {IMAGE("f32") "y = x[-2, 0] * x[1, 0];", 1, 3},
    {IMAGE("f32") "y = x[-2, 1] * x[1, 0];", 2, 0},
};

START_TEST(a_narrow_image_is_read_once_for_each_column_of_taps) {
    const Plan *plan = plan_for("avx2", narrow_images[_i].spec, "r=100 c=40", NULL);
    const Carry *carry = &only_variant(plan)->cpu->sweep->sliding->inner->carry;
    Nodes all = ir_reach(plan->kernel->graph, carry_roots(plan->kernel->graph, carry));
    int loads = 0;
    EACH (node, all) loads += (*node)->op == OP_LOAD && (*node)->tensor->kind == TENSOR_IN;
    ck_assert_int_eq(loads, narrow_images[_i].loads);
    ck_assert_int_eq(carry->variables.count, narrow_images[_i].carried);
}

START_TEST(a_variant_that_an_earlier_one_hides_is_left_out) {
    const char *spec =
        "pool k { in x: f32[r, c]; out y: f32[o, c]; window r -> o: size=2; y = max(x);";
    const Plan *plan = plan_for("avx2", spec, NULL, NULL);
    ck_assert_int_eq(plan->variants.count, 2);
    ck_assert_ptr_ne(variant_at(plan, 9, 3), variant_at(plan, 9, 300));
}

START_TEST(a_window_far_before_its_output_has_no_ring) {
    const char *spec = "pool k { in x: u8[r, c]; out y: u8[o, c]; window r -> o: size=13, "
                       "pad_before=100000000; y = max(x);";
    ck_assert_int_eq(
        only_variant(plan_for("generic", spec, "c=300", "tier=tiled"))->cpu->buffers.count, 0);
}

START_TEST(costly_results_stay_within_two_registers) {
    const char *spec =
        "reduce k { in x: u8[r, c]; out y: f64[c]; over r; let m = (f64)max(x); y = " COSTLY(
            "m") " * erf((f64)min(x));";
    ck_assert_int_eq(only_variant(plan_for("avx512", spec, "r=1000 c=1000", NULL))->simd_width, 16);
}

START_TEST(a_place_down_columns_of_any_size_has_whole_vectors) {
    const char *spec = "reduce k { in x: f32[r, c]; out y: i64[c]; over r; y = argmax(x);";
    ck_assert_int_eq(variant_at(plan_for("avx512", spec, NULL, NULL), 2000, 1000)->simd_width, 16);
}

START_TEST(a_small_adaptive_window_has_few_lanes) {
    const char *spec =
        "pool k { in x: f32[r, c]; out y: f32[r, o=7]; window c -> o: adaptive; y = max(x);";
    ck_assert_int_le(only_variant(plan_for("avx512", spec, "r=9 c=20", NULL))->simd_width,
                     MAX(4, tunings[MACHINE_AVX512].fewest_inner_lanes));
}

START_TEST(phases_count_folds_and_outputs_per_element) {
    ck_assert_int_eq(plan_for("avx2", ROWS, NULL, NULL)->phases, 1);
    ck_assert_int_eq(plan_for("avx2", SOFTMAX, NULL, NULL)->phases, 3);
}

START_TEST(only_large_calls_wake_threads) {
    ck_assert(ir_is(only_variant(plan_for("avx2", SOFTMAX, "r=1 c=1000", NULL))->cpu->threaded, 0));
    ck_assert(ir_is(only_variant(plan_for("avx2", ROWS, "r=4000 c=4000", NULL))->cpu->threaded, 1));
}

START_TEST(a_schedule_is_followed_at_every_size) {
    const Variant *variant =
        only_variant(plan_for("avx512", COLUMNS, NULL, "tile_width=24 simd_width=4 splits=5"));
    ck_assert_int_eq(variant->tier, TIER_SPLIT);
    ck_assert_int_eq(variant->tile_width, 24);
    ck_assert_int_eq(variant->simd_width, 4);
    ck_assert(ir_is(variant->splits, 5));
    ck_assert_int_eq(only_variant(plan_for("avx2", ROWS, NULL, "tier=serial"))->simd_width, 1);
}

START_TEST(tiny_rows_of_a_fixed_length_go_side_by_side) {
    ck_assert_int_eq(
        only_variant(plan_for("avx2", ROWS, format("c=%d", avx2->tiny_row), NULL))->tier,
        TIER_TILED);
}
END_TEST

START_TEST(a_short_rolling_mean_is_summed_in_its_own_type) {
    const char *spec = "stencil k { in x: f32[t]; out y: f32[t]; param n: i64;"
                       "window t: size=n; boundary skip; y = mean(x);";
    ck_assert_int_eq(plan_for("avx2", spec, NULL, NULL)->variants.at[0].simd_width, 8);
}
END_TEST

START_TEST(the_most_specific_schedule_wins) {
    const char *spec = ROWS "schedule avx2: tier=serial; schedule cpu: tier=split, simd_width=2;"
                            "schedule gpu: tier=warp;";
    ck_assert_int_eq(only_variant(plan_for("avx2", spec, NULL, NULL))->tier, TIER_SERIAL);
    ck_assert_int_eq(only_variant(plan_for("neon", spec, NULL, NULL))->tier, TIER_SPLIT);
    const Variant *overridden = only_variant(plan_for("avx2", spec, "r=100 c=100", "tier=block"));
    ck_assert_int_eq(overridden->tier, TIER_BLOCK);
    ck_assert_int_eq(overridden->simd_width, 2);
}

#define RAGGED                                                          \
    "pool k { in x: f32[t]; in a: i64[s]; in b: i64[s]; out y: f32[s];" \
    "window t -> s: from=a, to=b; y = sum(x);"

static const struct {
    const char *spec, *schedule, *message;
} refusals[] = {
    {ROWS, "tier=warp", "tier=warp is refused: a CPU has no warps"},
    {ROWS, "block_size=2x2", "block_size=2x2 is refused: a CPU's block is one thread"},
    {ROWS, "warp_tile=2x2", "warp_tile=2x2 is refused: only a pool on a GPU has a shape"},
    {ROWS, "tier=block splits=2", "splits=2 is refused: only the split tier has parts"},
    {ROWS, "tier=serial tile_width=2", "tile_width=2 is refused: a thread folds one output"},
    {ROWS, "tier=block tile_width=2", "tile_width=2 is refused: a thread folds one output"},
    {ROWS, "tier=tiled tile_width=1", "tile_width=1 is refused: a thread folds several"},
    {WHOLE, "tier=tiled", "tier=tiled is refused: a tile needs a dim that is not folded"},
    {RAGGED, "tile_width=4", "tile_width=4 is refused: a tile needs a dim"},
    {COLUMNS, "tile_width=100000", "tile_width=100000 is refused: the states"},
    {ROWS, "splits=16777216", "splits=16777216 is refused: the states"},
    {COLUMNS, "tile_width=1024 splits=16777216", "splits=16777216 is refused: the states"},
    // Its states fit, and one part, but a split has two.
    {"reduce k { in x: f32[r, c]; out y: f32[r, c]; over r; y = (x - mean(x)) * rsqrt(var(x));",
     "tier=split tile_width=512", "tile_width=512 is refused: the states"},
    {SOFTMAX, "tile_width=16777216", "tile_width=16777216 is refused: the states"},
    {IN_ORDER("r", "c"), "tier=block", "tier=block is refused: a fold without a _join"},
    {IN_ORDER("r", "c"), "splits=2", "splits=2 is refused: a fold without a _join"},
    {ROWS, "tier=fast", "'tier' takes serial, warp, block, tiled or split, not 'fast'"},
    {ROWS, "splits=0", "'splits' takes a number from 1 to 16777216, not '0'"},
    {ROWS, "splits=99999999999999999999", "'splits' takes a number"},
    {ROWS, "tile_width=2x2", "'tile_width' takes a number"},
    {ROWS, "block_size=1x1x1x1", "'block_size' takes N, XxY or XxYxZ"},
    {ROWS, "simd_widht=4", "'simd_widht' is not a schedule key; did you mean 'simd_width'?"},
    {ROWS "schedule avx3: splits=2;", NULL, "not 'avx3'; did you mean 'avx2'?"},
    {ROWS "schedule cuda: block_warps=2;", NULL, "'block_warps' takes MxN"},
};

START_TEST(a_schedule_is_refused_with_the_rule_that_it_breaks) {
    ck_assert_ptr_null(plan_for("avx2", refusals[_i].spec, NULL, refusals[_i].schedule));
    assert_contains(errors, refusals[_i].message);
}

void add_tests(TCase *tests) {
    add_table_test(tests, the_tier_follows_the_shape_whether_it_is_fixed_or_not, choices);
    add_table_test(tests, lanes_are_as_narrow_as_the_values_allow, widths);
    add_table_test(tests, costly_values_are_computed_once, reuses);
    tcase_add_test(tests, a_window_is_separated_and_a_long_one_is_folded_in_segments);
    add_table_test(tests, short_rows_and_few_columns_fill_their_lanes, layouts);
    tcase_add_test(tests, a_norm_down_columns_has_whole_vectors_and_reads_short_ones_once);
    tcase_add_test(tests, rows_that_are_pages_apart_go_in_tiles_that_keep_values);
    add_table_test(tests, a_narrow_image_is_read_once_for_each_column_of_taps, narrow_images);
    tcase_add_test(tests, a_variant_that_an_earlier_one_hides_is_left_out);
    tcase_add_test(tests, a_window_far_before_its_output_has_no_ring);
    tcase_add_test(tests, costly_results_stay_within_two_registers);
    tcase_add_test(tests, a_place_down_columns_of_any_size_has_whole_vectors);
    tcase_add_test(tests, a_small_adaptive_window_has_few_lanes);
    tcase_add_test(tests, phases_count_folds_and_outputs_per_element);
    tcase_add_test(tests, only_large_calls_wake_threads);
    tcase_add_test(tests, a_schedule_is_followed_at_every_size);
    tcase_add_test(tests, tiny_rows_of_a_fixed_length_go_side_by_side);
    tcase_add_test(tests, a_short_rolling_mean_is_summed_in_its_own_type);
    tcase_add_test(tests, the_most_specific_schedule_wins);
    add_table_test(tests, a_schedule_is_refused_with_the_rule_that_it_breaks, refusals);
}
