// foldc plan: stages, and --dump.
#include "cli/cli.h"

#define SPEC                                                                             \
    "stencil k { in x: f32[h=999, w=9999]; out y: f32[h, w]; over h, w; boundary clamp;" \
    "let a = tanh(exp(x) + log(x)); let b = -a; y = a[-1, 0] + a[1, 2] * b; }"

START_TEST(a_dump_shows_the_graph_after_each_pass) {
    temp_file("k.fold", SPEC);
    const char *dump = run_ok(foldc("plan k.fold --arch avx2 --dump"));
    ck_assert(text_starts(dump, run_ok(foldc("plan k.fold --arch avx2"))));
    static const char *const parts[] = {"after the front end:\n  a.0: map on [h, w]\n",
                                        "after link stages:\n",
                                        "reads a.0 at h + [-1, 1], w + [0, 2]\n",
                                        "after fuse products:\n",
                                        "muladd(",
                                        "after expand folds: the same\n",
                                        "after inline stages"};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(dump, parts[i]);
        dump = strstr(dump, parts[i]);
    }
}

START_TEST(a_dump_is_not_json) {
    temp_file("k.fold", SPEC);
    assert_fails(foldc("plan k.fold --dump --json"), 2, "--dump prints text");
}

static const struct {
    const char *example, *options, *shown;
} fusions[] = {
    {"rmsnorm_grad", "--arch=avx2",
     "stage 1 of 2, along cols, writes dx; fused: partial results in dg_1"},
    {"rmsnorm_grad", "--arch=sm_90", "in the workspace: dg_1: f32[parts, cols]"},
    {"layernorm_grad", "--arch=gfx942", "fused: partial results in dg_1, partial results in db_2"},
    {"jacobi", "--arch=avx2", "writes v; fused: partial results in change_1"},
    {"jacobi", "--arch=sm_90", "writes v; fused: partial results in change_1"},
    {"fp8_groups", "--arch=avx2", "fused: the stage before, on each block of rows"},
    {"fp8_groups", "--arch=sm_90",
     "stage 1 of 1, along group, member, writes q, scale; fused: the folds of groups"},
    {"shallow_water", "--arch=avx2", "1 phase; fused: outputs of several shapes"},
    {"attention", "--json", "\"writes\": [\"o\"], \"fused\": ["},
};

START_TEST(a_plan_shows_its_stages_and_what_they_fuse) {
    assert_contains(RUN_OK(FOLDC, "plan", example(fusions[_i].example), fusions[_i].options),
                    fusions[_i].shown);
}

static const char *const folds_of_maps[] = {
    "stencil k { in u: f32[n, h, w]; out v: f32[n, h, w]; out d: f32[n]; over h, w; boundary wrap;"
    "v = u[-1, 0] + u[0, 1]; d = max(abs(v - u) over h, w); }",
    "stencil k { in u: f32[h, w]; out d: f32[]; over h, w; boundary clamp;"
    "d = sum(abs(u - u[1, 1]) over h, w); }",
    "pool k { in u: f32[n, h, w]; out d: f32[n]; window h, w -> oh, ow: size=2, stride=2;"
    "d = sum(max(u) over oh, ow); }",
};

START_TEST(a_fold_of_a_map_reads_no_temporary_of_its_size) {
    temp_file("k.fold", folds_of_maps[_i]);
    assert_contains(run_ok(foldc("plan k.fold --arch avx2")), "stage 2 of 2, along parts");
    assert_contains(run_ok(foldc("plan k.fold --arch sm_90")), "stage 2 of 2, along parts");
}

START_TEST(a_temporary_of_a_pool_is_laid_out_like_its_input) {
    temp_file("k.fold", "pool k { in u: f32[n, w, c]; out d: f32[n, c];"
                        "window w -> o: size=2, stride=2; let m = max(u); d = var(m over o); }");
    assert_contains(run_ok(foldc("plan k.fold --arch avx2")), ": f32[n, o, c]");
}

START_TEST(a_sum_of_comparisons_is_shown_in_brackets) {
    temp_file("k.fold", "reduce k { in x: f32[r, c]; out y: f32[c]; over r; y = sum(x); }");
    const char *plan = run_ok(foldc("plan k.fold --arch sm_90"));
    assert_contains(plan, ") + (r >= ");
    ck_assert_ptr_null(strstr(plan, "+ r >= "));
}

START_TEST(a_bad_type_is_one_error) {
    const char *said = RUN(FOLDC, "plan", example("rmsnorm"), "-DT=float32").err;
    assert_contains(said, "takes an element type");
    ck_assert_ptr_null(strstr(said, "has no output"));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_sum_of_comparisons_is_shown_in_brackets);
    tcase_add_test(tests, a_bad_type_is_one_error);
    add_table_test(tests, a_fold_of_a_map_reads_no_temporary_of_its_size, folds_of_maps);
    tcase_add_test(tests, a_temporary_of_a_pool_is_laid_out_like_its_input);
    add_table_test(tests, a_plan_shows_its_stages_and_what_they_fuse, fusions);
    tcase_add_test(tests, a_dump_shows_the_graph_after_each_pass);
    tcase_add_test(tests, a_dump_is_not_json);
}
