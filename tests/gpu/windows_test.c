// Elementwise kernels, stencils and pools on the simulator: one call of each kind of GPU kernel.
// windows_slow_test.c has all sizes, under sanitizers.
#include "simulated.h"

static const struct {
    const char *arch, *options, *reason;
} calls[] = {
    {"sm_90", "-k scale -Dr=70 -Dc=24", "4 neighbours along c"},
    {"gfx942", "-k modes -Dh=21 -Dw=36", "4 neighbours along w"},
    {"sm_90", "-k ghosts -Dz=11 -Dy=19 -Dx=38", "marches along z"},
    {"gfx942", "-k pixels -Dh=13 -Dw=32", "16 neighbours along w"},
    {"sm_90", "-k chain -Dn=2 -Dh=45 -Dw=70", "4 stages in shared memory"},
    {"gfx942", "-k separable -Dh=45 -Dw=70", "3 stages in shared memory"},
    {"sm_90", "-k channels_first -Dc=3 -Dh=9 -Dw=16", "4 neighbours along ow"},
    {"gfx942", "-k adaptive -Dc=3 -Dh=20 -Dw=41 -Doh=3 -Dow=4", "the lanes of a warp share"},
    {"sm_90", "-k ragged -Dt=300 -Dc=16 -Dm=5 -Ds=4", "the warps of a block share"},
};

START_TEST(the_kernel_that_suits_is_chosen_and_is_right) {
    const char *plan = RUN_OK(
        "sh", "-c",
        format("\"$FOLDC\" plan %s --arch %s %s", KERNELS, calls[_i].arch, calls[_i].options));
    assert_contains(plan, calls[_i].reason);
    assert_right_on(calls[_i].arch, KERNELS, calls[_i].options);
}

START_TEST(fixed_sizes_give_one_variant) {
    const char *json = RUN_OK(FOLDC, "plan", "examples/heat.fold", "--arch", "sm_90", "-Dh=99",
                              "-Dw=256", "--json");
    const char *fallback = strstr(json, "\"unaligned\": [");
    ck_assert_ptr_nonnull(fallback);
    ck_assert(strstr(strstr(json, "\"when\"") + 1, "\"when\"") > fallback);
}

void add_tests(TCase *tests) {
    add_table_test(tests, the_kernel_that_suits_is_chosen_and_is_right, calls);
    tcase_add_test(tests, fixed_sizes_give_one_variant);
}
