// Every variant of the kernels in kernels.fold against the reference, at both warp sizes and in
// both orders of warps, under ASan and UBSan; and the same under schedules.
#include "simulated.h"

// Their threads share nothing, so one order at each warp size is enough.
static const char *const independent[] = {"scale",         "views",         "transpose", "lookup",
                                          "one",           "modes",         "ghosts",    "pixels",
                                          "channels_last", "channels_first"};
// Sizes are given where drawn ones would make many tiles that are nearly empty.
static const char *const cooperating[] = {"chain n=2 h=37 w=70",
                                          "separable",
                                          "weighted h=11 w=9 c=35",
                                          "normalised",
                                          "rolling",
                                          "adaptive",
                                          "ragged",
                                          "tabled"};

static void run_backwards_in_a_small_grid(void) {
    setenv("FOLDC_SIM_ORDER", "reverse", 1);
    setenv("FOLDC_SIM_BLOCKS", "3", 1);
}

START_TEST(patches_are_right) {
    const char *options = format("-k %s", independent[_i]);
    assert_right_on("gfx942", KERNELS, options);
    SKIP_UNLESS(use_sanitizers(), "ASan");
    run_backwards_in_a_small_grid();
    assert_right_on("sm_90", KERNELS, options);
}

static const char *const searched[] = {"transpose", "blur", "blur_pixels", "erode",
                                       "rolling",   "heat", "depthwise",   "to_pixels"};

START_TEST(patches_of_other_shapes_are_right) {
    SKIP_UNLESS(use_sanitizers(), "ASan");
    run_backwards_in_a_small_grid();
    assert_right_on(_i % 2 ? "gfx942" : "sm_90", FIELD, format("-k %s", searched[_i]));
}

START_TEST(tiles_and_shapes_are_right) {
    const char *arch = _i % 2 ? "gfx942" : "sm_90", *options = format("-k %s", cooperating[_i / 2]);
    SKIP_UNLESS(use_sanitizers(), "ASan");
    assert_right_on(arch, KERNELS, options);
    run_backwards_in_a_small_grid();
    assert_right_on(arch, KERNELS, options);
}

static const char *const schedules[] = {
    "-k scale -S tile_width=6",
    "-k scale -S tile_width=16 -S simd_width=2 -S block_size=16x2x2",
    "-k ghosts -S tier=serial -S block_size=64",
    "-k ghosts -S tile_width=4 -S block_size=24x8",
    "-k chain -S tile_width=2 -S block_size=8x8x2 n=2 h=37 w=70",
    "-k chain -S tile_width=3 n=2 h=37 w=70",
    "-k pixels -S tier=warp h=7 w=9",
    "-k normalised -S tier=block -S block_size=64x3 t=130",
    "-k normalised -S tier=split t=130",
    "-k weighted -S tier=tiled h=11 w=9 c=16",
    "-k channels_last -S tile_width=3",
    "-k channels_last -S thread_tile=8x2 -S warp_tile=128x8 -S block_warps=1x3 n=2 h=7 w=6 c=16",
    "-k channels_first -S thread_tile=2x1 -S block_warps=2x1",
    "-k ragged -S tier=warp t=200 c=8 m=6 s=5",
};

START_TEST(a_schedule_changes_no_result) {
    assert_right_on(_i % 2 ? "sm_90" : "gfx942", KERNELS, schedules[_i]);
}

void add_tests(TCase *tests) {
    add_table_test(tests, patches_of_other_shapes_are_right, searched);
    add_table_test(tests, patches_are_right, independent);
    tcase_add_loop_test(tests, tiles_and_shapes_are_right, 0, 2 * COUNT_OF(cooperating));
    add_table_test(tests, a_schedule_changes_no_result, schedules);
}
