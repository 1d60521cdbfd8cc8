// Elementwise kernels, stencils and pools on the simulator: one call of each kind of GPU kernel.
// windows_slow_test.c has all sizes, under sanitizers.
#include "foldc.h"
#include "simulated.h"

#include <math.h>
#include <sys/mman.h>

// Where the choice would be close, a schedule makes it.
static const struct {
    const char *arch, *options, *reason;
} calls[] = {
    {"sm_90", "-k scale -Dr=70 -Dc=24", "4 neighbours along c"},
    {"gfx942", "-k modes -Dh=21 -Dw=36", "4 neighbours along w"},
    {"sm_90", "-k ghosts -Dz=11 -Dy=19 -Dx=38", "slides along z"},
    {"gfx942", "-k pixels -Dh=13 -Dw=32", " neighbours along w"},
    {"gfx942", "-k separable -Dh=45 -Dw=70", "in shared memory"},
    {"sm_90", "-k channels_first -Dc=3 -Dh=9 -Dw=16", "4 neighbours along ow"},
    {"gfx942", "-k adaptive -Dc=3 -Dh=20 -Dw=41 -Doh=3 -Dow=4 -Stier=warp",
     "the lanes of a warp share"},
    {"sm_90", "-k ragged -Dt=300 -Dc=16 -Dm=5 -Ds=4 -Stier=block", "the warps of a block share"},
};

START_TEST(each_kind_of_kernel_is_right) {
    const char *plan = RUN_OK(
        "sh", "-c",
        format("\"$FOLDC\" plan %s --arch %s %s", KERNELS, calls[_i].arch, calls[_i].options));
    assert_contains(plan, calls[_i].reason);
    assert_right_on(calls[_i].arch, KERNELS, calls[_i].options);
}

START_TEST(a_chain_of_stages_is_right) {
    assert_right_on("sm_90", KERNELS, "-k chain -Dn=2 -Dh=45 -Dw=70");
}

// A 61x61 maximum is 3721 loads for each output if it is not separated.
START_TEST(a_wide_window_is_separated_into_stages) {
    const char *spec = temp_file("k.fold", "stencil k { in x: u8[h=900, w=900]; out y: u8[h, w];"
                                           "window h, w: size=61; boundary clamp; y = max(x); }");
    assert_contains(RUN_OK(FOLDC, "plan", spec, "--arch", "sm_90"), "stages in shared memory");
    assert_contains(RUN_OK(FOLDC, "plan", spec, "--arch", "sm_90", "--dump"),
                    "after separate windows:\n");
}

START_TEST(fixed_sizes_give_one_variant) {
    const char *json = RUN_OK(FOLDC, "plan", "examples/simulation/heat.fold", "--arch", "sm_90",
                              "-Dh=99", "-Dw=256", "--json");
    assert_contains(json, "\"unaligned\": [");
    assert_one_variant(json);
}

// Only the pages under the windows are touched, so this takes little memory.
START_TEST(a_pool_reaches_past_32_bits) {
    const int64_t stride = 1 << 27, length = 40 * stride + 60;
    const foldc_option options[] = {{FOLDC_SPEC_TEXT,
                                     "const K = 1; pool k { in x: u8[w]; out at: i64[ow];"
                                     " window w -> ow: size=K, stride=1 << 27; at = argmax(x); }"},
                                    {FOLDC_DEFINE, _i ? "K=60" : "K=3"},
                                    {FOLDC_DEVICE, "sim:sm_90"}};
    foldc_kernel *kernel = NULL;
    foldc_any_function *function = NULL;
    ck_assert_msg(!foldc_load(options, COUNT_OF(options), &kernel) &&
                      !foldc_function(kernel, &function),
                  "%s", foldc_error());
    uint8_t *x = mmap(NULL, (size_t)length, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert(x != MAP_FAILED);
    int64_t at[41] = {0};
    for (int o = 0; o < COUNT_OF(at); o++) x[o * stride + o % 3] = 1;
    ck_assert_int_eq(((int (*)(const uint8_t *, int64_t *, int64_t, void *, void *))function)(
                         x, at, length, NULL, NULL),
                     FOLDC_OK);
    for (int o = 0; o < COUNT_OF(at); o++) ck_assert_int_eq(at[o], o * stride + o % 3);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

// The simulator's exponential is better than a card's, so these bounds leave room.
static const struct {
    const char *name;
    double (*exact)(double), ulps;
} own_functions[] = {{"erf", erf, 3}, {"sigmoid", sigmoid, 2}};

START_TEST(a_function_keeps_its_bound) {
    const char *name = own_functions[_i].name;
    enum { COUNT = 1 << 21 };
    int (*function)(const float *, float *, int64_t, void *, void *) =
        (__typeof__(function))simulated_function(
            format("reduce k { in x: f32[n]; out y: f32[n]; y = %s(x); }", name), "block_size=256");
    float *x = NEW_ARRAY(test_arena, float, 2 * COUNT), *y = x + COUNT;
    for (uint32_t i = 0; i < COUNT; i++) {
        x[i] = 4.5F * (float)i / COUNT;
        if (i % 2 == 0) memcpy(&x[i], &(uint32_t){i << 11}, sizeof i);
    }
    ck_assert_int_eq(function(x, y, COUNT, NULL, NULL), FOLDC_OK);
    for (int i = 0; i < COUNT; i++) {
        double wanted = own_functions[_i].exact(x[i]),
               ulp = ldexp(1, wanted == 0 ? -149 : MAX(ilogb(wanted) - 23, -149));
        if (isnan(wanted) ? !isnan(y[i])
                          : !(fabs(y[i] - wanted) <= own_functions[_i].ulps * ulp) ||
                                !signbit(y[i]) != !signbit(wanted))
            ck_abort_msg("%s(%a) gives %a", name, x[i], y[i]);
    }
}

void add_tests(TCase *tests) {
    add_table_test(tests, a_function_keeps_its_bound, own_functions);
    add_table_test(tests, each_kind_of_kernel_is_right, calls);
    tcase_add_loop_test(tests, a_pool_reaches_past_32_bits, 0, 2);
    tcase_add_test(tests, a_chain_of_stages_is_right);
    tcase_add_test(tests, a_wide_window_is_separated_into_stages);
    tcase_add_test(tests, fixed_sizes_give_one_variant);
}
