// Programs through libfoldc: on the CPU, the simulator, and the stand-in drivers.
#include "actuals.h"
#include "footprint.h"
#include "vendors.h"

#define PROGRAMS "tests/runtime/programs.fold"
#define ON(device)                                              \
    {FOLDC_DEVICE, device}, {                                   \
        FOLDC_ARCH, text_equal(device, "cpu") ? "scalar" : NULL \
    }
#define LOAD_PROGRAM(name, device) \
    LOAD({FOLDC_SPEC_FILE, PROGRAMS}, {FOLDC_KERNEL, name}, ON(device))

enum { N = 5 };
static int turns, copies; // that the stand-in has been given

static void turn(const float *x, float a, float *y, int64_t n) {
    if (x == y) abort();
    for (int64_t i = 0; i < n; i++) y[i] = x[n - 1 - i] + a;
}

// A stand-in's memory is the host's.
static void emulate(const char *function, const void *parameter) {
    const struct {
        const float *x;
        float a;
        float *y;
        int64_t n;
    } *step = parameter;
    const struct {
        const float *from;
        float *to;
        int64_t n;
    } *copy = parameter;
    if (strstr(function, "_copy_"))
        copies++, memcpy(copy->to, copy->from, sizeof(float) * (size_t)copy->n);
    else
        turns++, turn(step->x, step->a, step->y, step->n);
}

static DLTensor placed(const foldc_kernel *kernel, DLTensor tensor) {
    tensor.device = (DLDevice){foldc_device_type(kernel), foldc_device_id(kernel)};
    return tensor;
}

static const char *const devices[] = {"cuda", "cpu", "sim:sm_90"};

// `gpu` is null for a device that runs the code itself.
#define START_ON_ANY_DEVICE                                \
    StandIn *gpu = _i ? NULL : open_stand_in(&vendors[0]); \
    SKIP_UNLESS(gpu || _i, "the toolkit for cuda")

START_TEST(the_last_step_writes_the_output) {
    START_ON_ANY_DEVICE;
    if (gpu) gpu->on_launch = emulate;
    foldc_kernel *kernel = LOAD_PROGRAM("turns", devices[_i]);
    for (int steps = -1; steps < 6; steps++) {
        float in[N] = {0, 10, 20, 30, 40}, out[N] = {0};
        DLTensor x = placed(kernel, F32(in, N)), y = placed(kernel, F32(out, N));
        turns = copies = 0;
        assert_ok(foldc_launch(kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &y),
                                              foldc_integer("steps", steps))));
        int run = MAX(steps, 0);
        for (int i = 0; i < N; i++)
            ck_assert(in[i] == 10 * i && out[i] == in[run % 2 ? N - 1 - i : i] + run);
        if (gpu) ck_assert(turns == run && copies == !run && !gpu->allocations);
    }
    foldc_release(kernel);
}

START_TEST(inouts_that_change_places_are_brought_home) {
    START_ON_ANY_DEVICE;
    if (gpu) gpu->on_launch = emulate;
    foldc_kernel *kernel = LOAD_PROGRAM("leapfrog", devices[_i]);
    const float start[2][N] = {{1, 2, 3, 4, 5}, {10, 20, 30, 40, 50}};
    float wanted[2][N], got[2][N], next[N];
    memcpy(wanted, start, sizeof start);
    for (int steps = 0; steps < 8; steps++) {
        memcpy(got, start, sizeof start);
        DLTensor u = placed(kernel, F32(got[0], N)), v = placed(kernel, F32(got[1], N));
        turns = copies = 0;
        assert_ok(foldc_launch(kernel, VALUES(foldc_tensor("u", &u), foldc_tensor("v", &v),
                                              foldc_integer("steps", steps))));
        ck_assert_mem_eq(got, wanted, sizeof got);
        if (gpu) ck_assert(turns == steps && copies == (steps % 3 ? 2 : 0));
        turn(wanted[1], 1, next, N);
        memcpy(wanted[1], wanted[0], sizeof next);
        memcpy(wanted[0], next, sizeof next);
    }
    foldc_release(kernel);
}

START_TEST(sizes_that_disagree_launch_nothing) {
    START_ON_ANY_DEVICE;
    foldc_kernel *kernel = LOAD_PROGRAM("mismatched", devices[_i]);
    float in[N] = {0}, out[N] = {-1};
    DLTensor x = placed(kernel, F32(in, N)), z = placed(kernel, F32(in, N - 1)),
             y = placed(kernel, F32(out, N));
    foldc_value values[] = {foldc_tensor("x", &x), foldc_tensor("z", &z), foldc_tensor("y", &y),
                            foldc_integer("steps", 0)};
    if (gpu) calls(gpu);
    assert_fails(foldc_launch(kernel, values, 4), FOLDC_ESIZE, "crossed");
    x = z = y = placed(kernel, F32(NULL, 0));
    values[3] = foldc_integer("steps", INT64_MAX);
    assert_ok(foldc_launch(kernel, values, 4));
    ck_assert(out[0] == -1);
    if (gpu) ck_assert_str_eq(calls(gpu), "");
    foldc_release(kernel);
}

START_TEST(a_long_repeat_takes_no_memory_and_stops_at_a_failure) {
    START_WITH_STAND_IN;
    gpu->on_launch = emulate;
    foldc_kernel *kernel = LOAD_PROGRAM("turns", vendor->target);
    _Alignas(256) char scratch[256];
    float in[N] = {0}, out[N];
    DLTensor x = placed(kernel, F32(in, N)), y = placed(kernel, F32(out, N));
    foldc_value values[] = {foldc_tensor("x", &x), foldc_tensor("y", &y),
                            foldc_integer("steps", 10000),
                            foldc_workspace(scratch, sizeof scratch)};
    footprint();
    long before = footprint().heap_bytes;
    int status = foldc_launch(kernel, values, 4);
    long after = footprint().heap_bytes;
    ck_assert(status == FOLDC_OK && after == before && out[0] == 10000);

    calls(gpu);
    values[3].integer--;
    assert_fails(foldc_launch(kernel, values, 4), FOLDC_EWORKSPACE, "256 bytes");
    gpu->failing = "launch";
    assert_fails(foldc_launch(kernel, values, 3), FOLDC_EDEVICE, "the stand-in refuses");
    const char *first = strstr(calls(gpu), "launch(");
    ck_assert(first && !strstr(first + 1, "launch(") && !gpu->allocations);
    foldc_release(kernel);
}

// There are more calls than the runtime keeps the sizes and params of.
START_TEST(each_of_many_calls_has_its_own_params) {
    START_WITH_STAND_IN;
    gpu->on_launch = emulate;
    const char *head = "program many { inout y: f32[n]; param steps: i64; repeat (steps) {";
    foldc_kernel *kernel =
        LOAD({FOLDC_SPEC_TEXT, format("%s%s", read_file(PROGRAMS),
                                      repeated(head, "y = turn(y, %1$d);", 1000, "} }"))},
             {FOLDC_DEVICE, vendor->target});
    float out = 0;
    DLTensor y = placed(kernel, F32(&out, 1));
    assert_ok(foldc_launch(kernel, VALUES(foldc_tensor("y", &y), foldc_integer("steps", 3))));
    ck_assert_float_eq(out, 3 * 500500);
    foldc_release(kernel);
}

static Text parameters;

// The members of each callee's struct in `centred`, without its padding or any temporaries.
static void record(const char *function, const void *parameter) {
    const struct {
        void *x;
        uint16_t scale;
        uint8_t flips;
        void *y;
        long r;
        void *workspace;
    } *centre = parameter;
    const struct {
        void *x;
        int8_t size;
        void *y;
        long r, half;
    } *halve = parameter;
    const struct {
        void *x, *y;
        long n;
    } *other = parameter;
    if (strstr(function, "_centre_in_"))
        text_addf(&parameters, "centre(%p %#x %d %p %ld %p) ", centre->x, centre->scale,
                  centre->flips, centre->y, centre->r, centre->workspace);
    else if (strstr(function, "_halve_in_"))
        text_addf(&parameters, "halve(%p %d %p %ld half=%ld) ", halve->x, halve->size, halve->y,
                  halve->r, halve->half);
    else
        text_addf(&parameters, "other(%p %p %ld) ", other->x, other->y, other->n);
}

static const char *launches(StandIn *gpu) {
    const char *all = format("%s%s", calls(gpu), text_string(&parameters));
    parameters = (Text){.arena = test_arena};
    return all;
}

START_TEST(a_jit_file_and_a_loaded_program_launch_alike) {
    START_WITH_STAND_IN;
    int (*centred)(const float *, float *, float *, int64_t, int64_t, void *, void *);
    *(void **)&centred =
        dlsym(open_jit_file(vendor, PROGRAMS, "centred"), format("centred_%s", vendor->target));
    foldc_kernel *kernel = LOAD_PROGRAM("centred", vendor->target);
    DLTensor x = on_device(kernel, F32(NULL, 1 << 18, 8)),
             y = on_device(kernel, F32(NULL, 1 << 18, 8)), top = on_device(kernel, F32(NULL, 1)),
             scratch = on_device(kernel, F32(NULL, 1 << 20));
    top.ndim = 0;
    gpu->on_launch = record;
    parameters.arena = test_arena;
    ck_assert_int_eq(centred(x.data, y.data, top.data, 0, 3, scratch.data, NULL), FOLDC_OK);
    static const int64_t rows[] = {100, 20001, 0};
    for (int i = 0; i < 4 * COUNT_OF(rows); i++) {
        int64_t steps = i % 4, r = rows[i / 4];
        x.shape[0] = y.shape[0] = r;
        launches(gpu);
        ck_assert_int_eq(centred(x.data, y.data, top.data, steps, r, scratch.data, (void *)9),
                         FOLDC_OK);
        const char *generated = launches(gpu);
        assert_ok(foldc_launch(
            kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &y), foldc_tensor("top", &top),
                           foldc_integer("steps", steps), foldc_stream((void *)9),
                           foldc_workspace(scratch.data, 4 << 20))));
        const char *loaded = launches(gpu);
        ck_assert_msg(text_equal(generated, loaded), "%.1500s\n%.1500s", generated, loaded);
        assert_contains(loaded, r ? format("half=%ld)", (r - 3) / 2 + 1) : "_corner_");
        if (r && steps == 3) assert_contains(loaded, " 0x3555 1 "); // a third
        if (r && steps == 3) assert_contains(loaded, " 0x3800 0 ");
        ck_assert(r || !strstr(loaded, "centre("));
    }
    foldc_release(kernel);
}

static double passed[ACTUALS];

static void keep_actuals(const char *function, const void *parameter) {
    (void)function;
    memcpy(passed, parameter, sizeof passed);
}

START_TEST(a_param_takes_any_expression) {
    START_ON_ANY_DEVICE;
    if (gpu) gpu->on_launch = keep_actuals;
    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, actuals_spec()}, ON(devices[_i]));
    DLTensor y = placed(kernel, TENSOR(passed, kDLFloat, 64, ACTUALS));
    assert_ok(foldc_launch(kernel, VALUES(foldc_tensor("y", &y), foldc_real("beta", BETA),
                                          foldc_integer("step", 3), foldc_real("past", PAST),
                                          foldc_integer("large", LARGE), foldc_real("half", 1.5),
                                          foldc_real("tiny", -0.4375), foldc_integer("flag", 1),
                                          foldc_real("near", NEAR))));
    assert_actuals(passed);
    foldc_release(kernel);
}

START_TEST(a_jit_file_passes_the_same_values) {
    START_WITH_STAND_IN;
    gpu->on_launch = keep_actuals;
    int (*k)(double *, float, int32_t, double, int64_t, uint16_t, uint8_t, uint8_t, float, int64_t,
             void *, void *);
    *(void **)&k = dlsym(open_jit_file(vendor, temp_file("k.fold", actuals_spec()), "k"),
                         format("k_%s", vendor->target));
    ck_assert_int_eq(k(passed, ACTUALS_PARAMS, ACTUALS, NULL, NULL), FOLDC_OK);
    assert_actuals(passed);
}

void add_tests(TCase *tests) {
    add_table_test(tests, the_last_step_writes_the_output, devices);
    tcase_add_loop_test(tests, inouts_that_change_places_are_brought_home, 0, 2);
    tcase_add_loop_test(tests, sizes_that_disagree_launch_nothing, 0, 2);
    add_table_test(tests, a_long_repeat_takes_no_memory_and_stops_at_a_failure, vendors);
    tcase_add_test(tests, each_of_many_calls_has_its_own_params);
    tcase_add_test(tests, a_jit_file_and_a_loaded_program_launch_alike);
    add_table_test(tests, a_param_takes_any_expression, devices);
    tcase_add_test(tests, a_jit_file_passes_the_same_values);
}
