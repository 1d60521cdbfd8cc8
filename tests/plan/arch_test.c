// Archs by name, and those of GPUs that the table lacks.
#include "plan/arch.h"
#include "support/spec.h"

#include "plan/schedule.h"

static const struct {
    const char *name, *nearest;
    int warp_size, cluster_size;
} unlisted[] = {
    {"sm_70", "sm_75", 32, 1},     {"sm_90a", "sm_90", 32, 8},    {"sm_110", "sm_103", 32, 8},
    {"sm_140", "sm_121", 32, 1},   {"gfx900", "gfx906", 64, 1},   {"gfx90c", "gfx90a", 64, 1},
    {"gfx1010", "gfx1030", 32, 1}, {"gfx1151", "gfx1102", 32, 1}, {"gfx1300", "gfx1201", 32, 1},
};

START_TEST(an_unlisted_gpu_is_like_the_nearest) {
    const Arch *arch = arch_find(test_arena, unlisted[_i].name);
    ck_assert_ptr_nonnull(arch);
    ck_assert_str_eq(arch->name, unlisted[_i].name);
    ck_assert_str_eq(arch->nearest, unlisted[_i].nearest);
    ck_assert_int_eq(arch->warp_size, unlisted[_i].warp_size);
    ck_assert_int_eq(arch->cluster_size, unlisted[_i].cluster_size);
}

static const char *const no_archs[] = {"sm_",  "sm_9", "sm_090", "sm_9000", "sm_90x",   "sm_90 ",
                                       "sm90", "gfx",  "gfx11",  "gfxabc",  "gfx11000", "gfx90a\""};

START_TEST(other_names_are_no_archs) {
    ck_assert_ptr_null(arch_find(test_arena, no_archs[_i]));
}

START_TEST(archs_are_kept_in_order_and_once) {
    static const char *const names[] = {"sm_110", "sm_80", "sm_70", "sm_110", "sm_100"};
    Archs archs = {0};
    for (int i = 0; i < COUNT_OF(names); i++)
        archs_insert(test_arena, &archs, arch_find(test_arena, names[i]));
    Text text = {.arena = test_arena};
    EACH (arch, archs) text_item(&text, " ", "%s", (*arch)->name);
    ck_assert_str_eq(text.bytes, "sm_70 sm_80 sm_100 sm_110");
}

// `foldc tune` prints such a line.
START_TEST(a_schedule_may_name_an_unlisted_gpu) {
    const Kernel *kernel = kernel_from("reduce k { in x: f32[n]; out y: f32[]; over n; y = sum(x);"
                                       "  schedule sm_70: splits=3; schedule cuda: splits=5; }",
                                       NULL);
    Schedule schedule;
    ck_assert(schedule_resolve(kernel, arch_find(test_arena, _i ? "sm_75" : "sm_70"), (Settings){0},
                               &(Diag){.stream = stderr}, &schedule));
    ck_assert_int_eq(schedule.of[KEY_SPLITS].value, _i ? 5 : 3);
}

void add_tests(TCase *tests) {
    add_table_test(tests, an_unlisted_gpu_is_like_the_nearest, unlisted);
    add_table_test(tests, other_names_are_no_archs, no_archs);
    tcase_add_test(tests, archs_are_kept_in_order_and_once);
    tcase_add_loop_test(tests, a_schedule_may_name_an_unlisted_gpu, 0, 2);
}
