// What kernels_test.c runs, on each of the other archs; large calls; and a CPU without AVX.
#include "cases.h"

static const char *const archs[] = {"scalar", "generic", "avx2", "avx512", "neon"};
static const char *const threaded[] = {"generic-threads", "native-threads"};
static const char *const for_names[] = {"generic", "sm_90"};

START_TEST(every_tier_boundary_and_window_is_right) {
    const Rig *rig = rig_named(archs[_i]);
    if (!rig_is_here(rig)) return;
    // The quick suite runs these on the generic arch, and the rest on the native one.
    if (!text_equal(archs[_i], "generic")) assert_narrow_lanes(rig);
    if (arch_find(test_arena, archs[_i]) == arch_find(test_arena, "native")) return;
    assert_tiers(rig);
    assert_boundaries(rig);
    assert_windows(rig);
    assert_long_windows(rig);
    if (text_equal(archs[_i], "scalar")) return; // the rest are ways to fill lanes
    assert_gathers(rig);
    assert_packed_elements(rig);
    assert_narrow_rows(rig);
    assert_few_columns(rig);
    assert_column_passes(rig);
    assert_short_runs(rig);
}

// Stages are lowered alike for every arch, so the narrowest vectors and a GPU stand for the rest.
START_TEST(other_targets_have_the_same_stages) {
    assert_stages(rig_named("generic"));
    assert_stages(rig_named("sm_90"));
    assert_long_windows(rig_named("gfx942"));
}

START_TEST(the_variants_for_huge_calls_are_right) {
    assert_boundaries(rig_named("native-last"));
    assert_windows(rig_named("native-last"));
    assert_stages(rig_named("native-last"));
}

START_TEST(large_calls_give_the_same_bits_on_any_threads) {
    assert_large_calls(rig_named(threaded[_i]));
}

// The file holds AVX-512 and AVX2 too, which the emulator would stop at.
START_TEST(an_old_cpu_gets_the_generic_code) {
    const Rig *rig = rig_named("nehalem");
    if (rig_is_here(rig)) assert_windows(rig);
}

START_TEST(awkward_names_change_nothing) {
    rig_assert(rig_named(for_names[_i]), awkward_names());
}

void add_tests(TCase *tests) {
    add_table_test(tests, every_tier_boundary_and_window_is_right, archs);
    add_table_test(tests, large_calls_give_the_same_bits_on_any_threads, threaded);
    tcase_add_test(tests, other_targets_have_the_same_stages);
    tcase_add_test(tests, the_variants_for_huge_calls_are_right);
    tcase_add_test(tests, an_old_cpu_gets_the_generic_code);
    add_table_test(tests, awkward_names_change_nothing, for_names);
}
