// Pool shapes, planned and executed; and the schedules that a GPU refuses.
#include "simulated.h"

#include "support/rig.h"
#include "support/spec.h"

#define POOL                                                                      \
    "pool k { in x: f32[h, w, c]; out y: f32[oh, ow, c]; out at: i64[oh, ow, c];" \
    " window h, w -> oh, ow: size=K, stride=2, pad=1; y = mean(x); at = argmax(x); }"
#define SIZED_POOL "const K = 3;" POOL
#define STENCIL "stencil k { in x: f32[w]; out y: f32[w]; over w; boundary wrap; y = x[1]; }"
#define ORDERED                                                                         \
    "c { int last_init(void) { return 0; } int last_step(int a, int b) { return b; } }" \
    "pool k { in x: i32[w]; out y: i32[ow]; window w -> ow: size=9; y = last(x); }"

#define FIRST "block_warps=4x1 block_tile=128x128 warp_tile=32x128 thread_tile=8x8"
#define SECOND "block_warps=2x2 block_tile=2x1024 warp_tile=1x512 thread_tile=1x8"
#define THIRD "block_warps=1x1 block_tile=128x1 warp_tile=128x1 thread_tile=2x1"

// Composable Kernel's shapes: scale, threads_per_warp, repeat and block_size, as the manual has
// them.
static const struct {
    const char *settings, *arch, *derived;
    Tier tier;
} rows[] = {
    {FIRST, "gfx942", "1x1 4x16 1x1 256", TIER_WARP},
    {FIRST, "sm_90", "1x2 4x8 1x2 128", TIER_WARP},
    {SECOND, "gfx942", "1x1 1x64 1x1 256", TIER_BLOCK},
    {SECOND, "sm_90", "1x2 1x32 1x2 128", TIER_BLOCK},
    {THIRD, "gfx942", "1x1 64x1 1x1 64", TIER_TILED},
    {THIRD, "sm_90", "2x1 32x1 2x1 32", TIER_TILED},
};

static const Plan *plan_with(const Kernel *kernel, const char *arch, const char *settings,
                             FILE *errors) {
    Settings overrides = settings_of(split_words(settings));
    return plan_kernel(kernel, arch_find(test_arena, arch), overrides, &(Diag){.stream = errors});
}

START_TEST(a_shape_is_derived_and_lays_out_the_grid) {
    const Kernel *kernel = kernel_from(SIZED_POOL, WORDS("h=20", "w=26", "c=10"));
    const Plan *plan = plan_with(kernel, rows[_i].arch, rows[_i].settings, stderr);
    ck_assert(plan && plan->variants.count > 0);
    EACH (variant, plan->variants) {
        const PoolShape *s = variant->shape;
        ck_assert_str_eq(format("%dx%d %dx%d %dx%d %d", s->scale[0], s->scale[1],
                                s->threads_per_warp[0], s->threads_per_warp[1], s->repeat[0],
                                s->repeat[1], variant->block_size),
                         rows[_i].derived);
        ck_assert_int_eq(variant->tier, rows[_i].tier);
        ck_assert_int_eq(variant->launches.at[0].block[0], variant->block_size);
        // There are 10 x 13 x 10 outputs.
        ck_assert(ir_is(variant->launches.at[0].blocks, s->block_tile[0] == 2 ? 650 : 11));
    }
}

// A window of 35x35 is longer than any of the block tiles.
START_TEST(a_shape_is_executed) {
    Text options = {.arena = test_arena};
    Strings words = split_words(rows[_i].settings);
    EACH (word, words) text_item(&options, " ", "-S%s", *word);
    const char *spec = temp_file("k.fold", SIZED_POOL);
    assert_right_on(rows[_i].arch, spec, format("%s h=7 w=9 c=8", options.bytes));
    setenv("FOLDC_SIM_ORDER", "reverse", 1);
    setenv("FOLDC_SIM_BLOCKS", "1", 1);
    assert_right_on(rows[_i].arch, spec, format("%s -DK=35 h=36 w=39 c=3", options.bytes));
}

static const struct {
    const char *spec, *settings, *rule;
} refusals[] = {
    {SIZED_POOL, "warp_tile=32x3 thread_tile=1x2", "warp_tile.N / thread_tile.N is 3 / 2"},
    {SIZED_POOL, "warp_tile=16x1", "scale = warp_tile / thread_tile / warp_size is 16 / 32"},
    {SIZED_POOL, "warp_tile=64x64",
     "threads_per_warp.N = warp_tile / thread_tile / scale is 64 / 128"},
    {SIZED_POOL, "block_warps=2x1 block_tile=96x1",
     "repeat.M = block_tile * scale / (block_warps * warp_tile) is 96 / 64"},
    {SIZED_POOL, "block_warps=8x8", "at most 32 warps"},
    {SIZED_POOL, FIRST " block_size=256", "the pool's shape implies 128"},
    {SIZED_POOL, FIRST " tier=serial", "the pool's shape implies warp"},
    {SIZED_POOL, FIRST " tier=split", "cannot be split"},
    {ORDERED, FIRST, "without a join"},
    {ORDERED, "tier=warp", "without a join"},
    {STENCIL, "thread_tile=1x1", "only a pool has a shape"},
    {STENCIL, "block_size=6x8", "whole warps"},
    {STENCIL, "block_size=2048", "at most 1024"},
    {STENCIL, "block_size=1x1x128", "along Z"},
    {STENCIL, "simd_width=3", "power of two"},
    {STENCIL, "tier=block", "no window to share"},
    {STENCIL, "tier=serial tile_width=4", "above 1 in the tiled tier"},
    {STENCIL, "tile_width=64", "at most 32"},
};

START_TEST(a_refusal_names_its_rule) {
    char *said = NULL;
    size_t length = 0;
    FILE *errors = open_memstream(&said, &length);
    ck_assert_ptr_null(
        plan_with(kernel_from(refusals[_i].spec, NULL), "sm_90", refusals[_i].settings, errors));
    fclose(errors);
    assert_contains(said, refusals[_i].rule);
    free(said);
}

START_TEST(every_variant_of_a_pool_has_a_shape) {
    const Kernel *kernel = kernel_from(_i ? SIZED_POOL : "const K = 40;" POOL, NULL);
    const Plan *plan = plan_with(kernel, "gfx942", "", stderr);
    ck_assert_int_gt(plan->variants.count, 1);
    EACH (variant, plan->variants) {
        const PoolShape *s = variant->shape;
        ck_assert_int_eq(s->threads_per_warp[0] * s->threads_per_warp[1], 64);
        ck_assert_int_eq(s->block_warps[0] * s->block_warps[1] * 64, variant->block_size);
    }
}

void add_tests(TCase *tests) {
    add_table_test(tests, a_shape_is_derived_and_lays_out_the_grid, rows);
    add_table_test(tests, a_shape_is_executed, rows);
    add_table_test(tests, a_refusal_names_its_rule, refusals);
    tcase_add_loop_test(tests, every_variant_of_a_pool_has_a_shape, 0, 2);
}
