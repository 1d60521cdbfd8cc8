// Every variant of the GPU's reductions, at both warp sizes and in both orders, on the simulator.
#include "simulated.h"

#include <sys/mman.h>

static const struct {
    const char *spec, *arch, *options;
} checks[] = {
    {REDUCTIONS, "sm_90", "-k softmax r=2"},
    {REDUCTIONS, "gfx942", "-k folds r=3"},
    {REDUCTIONS, "gfx942", "-k norm -Dc=2049"},
    {REDUCTIONS, "sm_90", "-k norm -Dc=16391 r=2"},
    {REDUCTIONS, "sm_90", "-k bytes -Dc=70"},
    {REDUCTIONS, "gfx942", "-k doubles"},
    {REDUCTIONS, "sm_90", "-k views -Dc=131"},
    {REDUCTIONS, "gfx942", "-k counts -Stier=split"},
    {REDUCTIONS, "sm_90", "-k channels c=3"},
    {REDUCTIONS, "gfx942", "-k groups -Stier=warp n=3"},
    {REDUCTIONS, "sm_90", "-k columns"},
    {REDUCTIONS, "gfx942", "-k column_softmax -Dr=70 a=2 c=37"},
    {REDUCTIONS, "sm_90", "-k column_softmax -Dr=601 -Da=2 -Dc=9"},
    {REDUCTIONS, "sm_90", "-k column_softmax -Dr=300 -Da=1 -Dc=12 -Stier=tiled"},
    {FIELD, "sm_90", "-k gradient -Dr=70 -Dc=9001"},
    {FIELD, "sm_90", "-k planes n=300 c=2 s=10"},
    {FIELD, "sm_90", "-k planes -Dn=4000 -Dc=2 -Ds=10"},
    {FIELD, "sm_90", "-k column_softmax -Dr=257 -Dc=2112"},
    {USER_FOLDS, "gfx942", "-k second"},
    {USER_FOLDS, "sm_90", "-k hash_rows"},
    {USER_FOLDS, "sm_90", "-k hash_columns"},

    {REDUCTIONS, "sm_90", "-k norm -Stier=serial -Sblock_size=32"},
    {REDUCTIONS, "sm_90", "-k norm -Stier=block -Sblock_size=32x3 r=3"},
    {REDUCTIONS, "gfx942", "-k norm -Ssplits=2 -Sblock_size=64 r=3"},
    {REDUCTIONS, "sm_90", "-k views -Stile_width=3 -Sblock_size=96"},
    {REDUCTIONS, "gfx942", "-k columns -Stile_width=8 -Ssimd_width=2 -Ssplits=3 -Sblock_size=128"},
    {REDUCTIONS, "sm_90", "-k ragged -Ssplits=2 -Sblock_size=32 s=7"},
    {REDUCTIONS, "sm_90", "-k adaptive -Ssplits=2 -Sblock_size=64 h=40 w=23 c=9 oh=3 ow=2"},
    {REDUCTIONS, "gfx942", "-k wrapped -Ssplits=2 -Sblock_size=64 h=11 w=7"},
};

START_TEST(every_variant_is_right) {
    SKIP_UNLESS(use_sanitizers(), "ASan");
    assert_right_on(checks[_i].arch, checks[_i].spec, checks[_i].options);
    setenv("FOLDC_SIM_ORDER", "reverse", 1);
    setenv("FOLDC_SIM_BLOCKS", "3", 1);
    assert_right_on(checks[_i].arch, checks[_i].spec, checks[_i].options);
}

// Pages that are never written all share one of zeros.
START_TEST(a_row_may_have_more_than_2_to_the_31_elements) {
    const int64_t count = (INT64_C(1) << 31) + 101;
    int (*place)(const uint8_t *, int64_t *, int64_t, void *, void *) =
        (__typeof__(place))simulated_function(
            "reduce k { in x: u8[n]; out y: i64[]; over n; y = argmax(x); }", "tier=split");
    uint8_t *x = mmap(NULL, (size_t)count, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert_ptr_ne(x, MAP_FAILED);
    x[7] = 1;
    x[count - 60] = x[count - 1] = 2;
    int64_t y = 0;
    ck_assert_int_eq(place(x, &y, count, guarded_alloc(1 << 20, GUARD_BEFORE), NULL), FOLDC_OK);
    ck_assert_int_eq(y, count - 60);
}

void add_tests(TCase *tests) {
    add_table_test(tests, every_variant_is_right, checks);
    tcase_add_test(tests, a_row_may_have_more_than_2_to_the_31_elements);
}
