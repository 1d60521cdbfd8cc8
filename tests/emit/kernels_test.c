// Tiers, boundaries and windows against the reference. kernels_slow_test.c has the other archs.
#include "cases.h"

START_TEST(every_tier_is_right) {
    assert_tiers(rig_named("native-threads"));
}

START_TEST(every_boundary_is_right) {
    assert_boundaries(rig_named("native-threads"));
}

START_TEST(every_window_is_right) {
    assert_windows(rig_named("native-threads"));
}

START_TEST(long_windows_are_right) {
    assert_long_windows(rig_named("native-threads"));
}

START_TEST(running_windows_are_right) {
    assert_running_windows(rig_named("native-threads"));
}

START_TEST(gathers_are_right) {
    assert_gathers(rig_named("native-threads"));
}

START_TEST(packed_elements_are_right) {
    assert_packed_elements(rig_named("native-threads"));
}

START_TEST(stages_are_right) {
    assert_stages(rig_named("native-threads"));
}

START_TEST(narrow_rows_are_right) {
    assert_narrow_rows(rig_named("native-threads"));
}

START_TEST(few_columns_are_right) {
    assert_few_columns(rig_named("native-threads"));
}

START_TEST(passes_down_columns_are_right) {
    assert_column_passes(rig_named("native-threads"));
}

START_TEST(short_runs_are_right) {
    assert_short_runs(rig_named("native-threads"));
}

START_TEST(narrow_lanes_lose_nothing) {
    assert_narrow_lanes(rig_named("generic"));
}

START_TEST(awkward_names_change_nothing) {
    rig_assert(rig_named("scalar"), awkward_names());
}

// Few rows are split; enough to fill a GPU are too many elements to try.
START_TEST(the_rig_reports_a_variant_that_no_call_reached) {
    Case c = {.spec = "reduce k { in x: u8[r, c=100000]; out y: u8[r]; over c; y = max(x); }"};
    Verdict verdict = rig_assert(rig_named("sm_90"), (Cases){.at = &c, .count = 1});
    ck_assert_int_gt(verdict.unreached.count, 0);
    ck_assert_int_lt(verdict.unreached.count, verdict.variants);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_rig_reports_a_variant_that_no_call_reached);
    tcase_add_test(tests, every_tier_is_right);
    tcase_add_test(tests, every_boundary_is_right);
    tcase_add_test(tests, every_window_is_right);
    tcase_add_test(tests, long_windows_are_right);
    tcase_add_test(tests, running_windows_are_right);
    tcase_add_test(tests, gathers_are_right);
    tcase_add_test(tests, packed_elements_are_right);
    tcase_add_test(tests, stages_are_right);
    tcase_add_test(tests, narrow_rows_are_right);
    tcase_add_test(tests, few_columns_are_right);
    tcase_add_test(tests, passes_down_columns_are_right);
    tcase_add_test(tests, short_runs_are_right);
    tcase_add_test(tests, narrow_lanes_lose_nothing);
    tcase_add_test(tests, awkward_names_change_nothing);
}
