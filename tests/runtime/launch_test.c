// libfoldc's interface: loading, asking and launching, with a message for each mistake.
#include "calls.h"

#define SCALAR {FOLDC_ARCH, "scalar"}

static const char weighted[] = "reduce weighted { in x: f32[r, c]; in w: f32[c] strided;\n"
                               "  out y: f32[r]; param bias: i8; param scale: f32 = 2; over c;\n"
                               "  y = sum(x * w) * scale + bias; }";
static const char peaks[] = "pool peaks { in x: f32[n, c=1]; out y: f32[m, c]; param k: i64;\n"
                            "  window n -> m: size=k, stride=2; y = max(x); }";

// A call of `weighted` that works, for a test to spoil.
#define WEIGHTED_CALL(device, arch)                                                    \
    foldc_kernel *kernel =                                                             \
        LOAD({FOLDC_SPEC_TEXT, weighted}, {FOLDC_DEVICE, device}, {FOLDC_ARCH, arch}); \
    float in[] = {1, 2, 3, 4, 5, 6}, weights[] = {1, 10, 100}, out[] = {-1, -1};       \
    DLTensor x = F32(in, 2, 3), w = F32(weights, 3), y = F32(out, 2);                  \
    foldc_value values[5] = {foldc_integer("bias", -3), foldc_tensor("y", &y),         \
                             foldc_tensor("x", &x), foldc_tensor("w", &w)}

START_TEST(a_launch_takes_defaults_strides_and_offsets) {
    static const char *const devices[] = {"cpu", "sim:sm_90"};
    WEIGHTED_CALL(devices[_i], NULL);
    assert_ok(foldc_launch(kernel, values, 4));
    ck_assert(out[0] == 2 * 321 - 3 && out[1] == 2 * 654 - 3);
    w.byte_offset = 2 * sizeof(float);
    w.strides = (int64_t[]){-1};
    x.strides = (int64_t[]){3, 1};
    values[4] = foldc_real("scale", 0.5);
    assert_ok(foldc_launch(kernel, values, 5));
    ck_assert(out[0] == 0.5 * 123 - 3 && out[1] == 0.5 * 456 - 3);
    foldc_release(kernel);
}

START_TEST(a_kernel_describes_its_arguments) {
    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, weighted}, {FOLDC_DEFINE, "c=3"}, SCALAR);
    Text all = {.arena = test_arena};
    const foldc_argument *a;
    for (size_t i = 0; (a = foldc_argument_at(kernel, i)); i++) {
        text_addf(&all, "%c %s %s/%d/%d", " iop"[a->role], a -> name, a -> type, a -> type_code,
                  a -> type_bits);
        for (int axis = 0; axis < a->rank; axis++)
            text_addf(&all, " %s=%d", a->dims[axis], (int)a->shape[axis]);
        text_addf(&all, "%s%s; ", a->strided ? " strided" : "", a->has_default ? " default" : "");
    }
    ck_assert_str_eq(text_string(&all),
                     "i x f32/2/32 r=-1 c=3; i w f32/2/32 c=3 strided; "
                     "o y f32/2/32 r=-1; p bias i8/0/8; p scale f32/2/32 default; ");
    ck_assert_str_eq(foldc_name(kernel), "weighted");
    ck_assert_str_eq(foldc_arch(kernel), "scalar");
    ck_assert_int_eq(foldc_device_type(kernel), kDLCPU);
    int64_t shape[2];
    assert_ok(
        foldc_shape(kernel, VALUES(foldc_integer("r", 7), foldc_integer("bias", 0)), "x", shape));
    ck_assert(shape[0] == 7 && shape[1] == 3);
    assert_fails(
        foldc_shape(kernel,
                    VALUES(foldc_integer("r", 7), foldc_integer("c", 4), foldc_integer("bias", 0)),
                    "x", shape),
        FOLDC_EFIXED, "'c'");
    foldc_release(kernel);
}

START_TEST(the_device_none_tells_shapes_with_no_compiler) {
    setenv("CC", "/absent/cc", 1);
    // The second load is from the cache.
    for (int load = 0; load < 2; load++) {
        foldc_kernel *kernel =
            LOAD({FOLDC_SPEC_TEXT, peaks}, {FOLDC_DEVICE, "none"}, {FOLDC_SCHEDULE, "tier=warp"},
                 {FOLDC_GENERATOR, load ? "/absent/foldc" : NULL});
        ck_assert_str_eq(foldc_dim_at(kernel, 0), "n");
        ck_assert_ptr_null(foldc_dim_at(kernel, 1));
        DLTensor x = F32(NULL, 9, 1);
        foldc_value values[] = {foldc_tensor("x", &x), foldc_integer("k", 3)};
        int64_t n, shape[2];
        assert_ok(foldc_sizes(kernel, values, 2, &n));
        assert_ok(foldc_shape(kernel, values, 2, "y", shape));
        ck_assert(n == 9 && shape[0] == 4 && shape[1] == 1);
        foldc_any_function *function;
        assert_fails(foldc_launch(kernel, values, 2), FOLDC_EARGUMENT, "has no code");
        assert_fails(foldc_function(kernel, &function), FOLDC_EARGUMENT, "has no code");
        foldc_release(kernel);
    }
}

START_TEST(only_an_output_under_interior_is_partial) {
    static const char spec[] =
        "stencil a { in x: f32[n]; out y: f32[n]; over n; boundary interior; y = x[1]; }"
        "stencil b { in x: f32[n]; out y: f32[n]; over n; boundary clamp; y = x[1]; }"
        "program c { in x: f32[n]; out y: f32[n]; let z = a(x); y = z; }";
    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, spec}, {FOLDC_DEVICE, "none"},
                                {FOLDC_KERNEL, format("%c", 'a' + _i)});
    ck_assert(!foldc_argument_at(kernel, 0)->is_partial);
    ck_assert_int_eq(foldc_argument_at(kernel, 1)->is_partial, _i == 0);
    foldc_release(kernel);
}

START_TEST(defaults_and_the_dims_behind_each_axis_are_told) {
    static const char spec[] =
        "reduce k { in x: f32[a, b, c]; out y: f32[m = a + c, (b, m2 = 2 * c), d=3];"
        "  param i: i8 = -5; param u: u8 = 200; param h: f16 = 0.75; y = i + u + h + sum(x over a, "
        "c); }";
    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, spec}, {FOLDC_DEVICE, "none"});
    const uint64_t *x = foldc_argument_at(kernel, 0)->needs,
                   *y = foldc_argument_at(kernel, 1)->needs;
    ck_assert(x[0] == 1 && x[1] == 2 && x[2] == 4 && y[0] == (1 | 4) && y[1] == (2 | 4) &&
              y[2] == 0);
    ck_assert_int_eq(foldc_argument_at(kernel, 2)->default_integer, -5);
    ck_assert_int_eq(foldc_argument_at(kernel, 3)->default_integer, 200);
    ck_assert_double_eq(foldc_argument_at(kernel, 4)->default_real, 0.75);
    foldc_release(kernel);
}

// Spoils one member for one launch.
#define assert_refused(member, wrong, status, message)                  \
    do {                                                                \
        __typeof__(member) right = (member);                            \
        (member) = (wrong);                                             \
        assert_fails(foldc_launch(kernel, values, 4), status, message); \
        (member) = right;                                               \
    } while (0)

START_TEST(a_wrong_tensor_is_named_and_nothing_is_written) {
    WEIGHTED_CALL("cpu", "scalar");
    assert_refused(x.dtype.bits, 64, FOLDC_EARGUMENT,
                   "'x' has the type f64, but the kernel takes f32");
    assert_refused(x.dtype.code, kDLInt, FOLDC_EARGUMENT, "'x' has the type i32");
    assert_refused(x.dtype, ((DLDataType){12, 8, 1}), FOLDC_EARGUMENT, "'x' has the type f8e5m2,");
    assert_refused(x.dtype.lanes, 4, FOLDC_EARGUMENT, "'x' has 4 lanes");
    assert_refused(x.ndim, 1, FOLDC_EARGUMENT, "'x' has rank 1, but the kernel takes rank 2");
    assert_refused(x.shape, NULL, FOLDC_EARGUMENT, "'x' has no shape");
    assert_refused(w.shape[0], 2, FOLDC_EARGUMENT, "'c' is 3 by 'x', but 2 by 'w'");
    assert_refused(y.shape[0], -2, FOLDC_ESIZE, "'y' gives 'r' the negative size -2");
    assert_refused(x.strides, ((int64_t[]){1, 2}), FOLDC_EARGUMENT,
                   "'x' has the stride 2 along 'c'");
    assert_refused(x.device.device_type, kDLCUDA, FOLDC_EARGUMENT, "'x' is on the device cuda:0");
    assert_refused(x.byte_offset, 2, FOLDC_EARGUMENT, "'x' is not aligned");
    assert_refused(x.data, NULL, FOLDC_ENULL, "'x' is not empty");
    assert_refused(y.data, in + 5, FOLDC_EOVERLAP, "the output 'y' overlaps 'x'");
    assert_refused(values[2].pointer, NULL, FOLDC_EARGUMENT, "the DLTensor of 'x' is null");
    x.shape[0] = y.shape[0] = INT64_C(1) << 58;
    assert_fails(foldc_launch(kernel, values, 4), FOLDC_ESIZE, "'x' has too many elements");
    ck_assert(out[0] == -1 && out[1] == -1 && in[5] == 6);
    foldc_release(kernel);
}

START_TEST(a_wrong_value_is_named) {
    WEIGHTED_CALL("cpu", "scalar");
    assert_fails(foldc_launch(kernel, values, 3), FOLDC_EARGUMENT, "no value is given for 'w'");
    assert_fails(foldc_launch(kernel, values + 1, 3), FOLDC_EARGUMENT, "given for 'bias'");
    assert_refused(values[0].integer, 128, FOLDC_EARGUMENT, "'bias' is i8, which cannot hold");
    assert_refused(values[0].integer, -129, FOLDC_EARGUMENT, "cannot hold");
    assert_refused(values[0], foldc_unsigned("bias", UINT64_MAX), FOLDC_EARGUMENT, "cannot hold");
    assert_refused(values[0], foldc_real("bias", 1), FOLDC_EARGUMENT, "takes an integer");
    assert_refused(values[0], foldc_tensor("bias", &x), FOLDC_EARGUMENT, "'bias' takes a number");
    assert_refused(values[0].name, "bais", FOLDC_EARGUMENT, "no tensor, param or dim named 'bais'");
    assert_refused(values[0].name, NULL, FOLDC_EARGUMENT, "has no name");
    assert_refused(values[0].kind, 99, FOLDC_EARGUMENT, "no value of kind 99");
    assert_refused(values[3].name, "x", FOLDC_EARGUMENT, "'x' is given twice");
    assert_fails(foldc_launch(NULL, values, 4), FOLDC_EARGUMENT, "'kernel' is null");
    foldc_release(kernel);
}

START_TEST(empty_tensors_and_unused_strides_are_fine) {
    WEIGHTED_CALL("cpu", "scalar");
    x.shape[0] = y.shape[0] = 1;
    x.strides = (int64_t[]){999, 1};
    assert_ok(foldc_launch(kernel, values, 4));
    ck_assert(out[0] == 639 && out[1] == -1);
    x.shape[1] = w.shape[0] = 0;
    x.data = w.data = NULL;
    assert_ok(foldc_launch(kernel, values, 4));
    ck_assert(out[0] == -3);
    foldc_release(kernel);
}

START_TEST(an_output_may_be_its_input) {
    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, SCALE_SPEC("3")}, SCALAR);
    float data[] = {1, 2, 0};
    DLTensor x = F32(data, 2), shifted = F32(data + 1, 2);
    assert_ok(foldc_launch(kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &x))));
    ck_assert(data[0] == 3 && data[1] == 6);
    assert_fails(foldc_launch(kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &shifted))),
                 FOLDC_EOVERLAP, "overlaps");
    foldc_release(kernel);
}

START_TEST(a_window_gives_the_shape) {
    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, peaks}, SCALAR);
    float in[] = {1, 5, 2, 3, 0, 4, 9}, out[3];
    DLTensor x = F32(in, 7, 1), y = F32(out, 3, 1);
    foldc_value values[] = {foldc_tensor("x", &x), foldc_integer("k", 3), foldc_tensor("y", &y),
                            foldc_stream(NULL)};
    int64_t shape[2];
    assert_ok(foldc_shape(kernel, values, 2, "y", shape));
    ck_assert(shape[0] == 3 && shape[1] == 1);
    assert_ok(foldc_launch(kernel, values, 3));
    ck_assert(out[0] == 5 && out[1] == 3 && out[2] == 9);
    assert_refused(values[1].integer, 8, FOLDC_EWINDOW, "'n'");
    assert_refused(y.shape[0], 4, FOLDC_EARGUMENT, "'m' is 4 by 'y', but the window makes it 3");
    x.shape[1] = 2;
    assert_fails(foldc_shape(kernel, values, 2, "y", shape), FOLDC_EARGUMENT,
                 "the spec makes it 1");
    assert_fails(foldc_shape(kernel, values + 1, 1, "y", shape), FOLDC_EARGUMENT, "size of 'n'");
    foldc_release(kernel);
}

START_TEST(a_group_is_inferred_and_scratch_is_supplied) {
    foldc_kernel *kernel = LOAD(
        {FOLDC_SPEC_TEXT, "reduce k { inout x: f32[(g, b=2)] strided; out y: f32[(m = g + 1, c)];"
                          "y = sum(x over g, b); x = x - max(x over g); }"},
        SCALAR);
    const foldc_argument *first = foldc_argument_at(kernel, 0);
    ck_assert(first->role == FOLDC_INOUT && first->rank == 1 && first->shape[0] == -1);
    ck_assert_str_eq(first->dims[0], "(g,b)");
    float both[] = {1, 0, 2, 0, 4, 0, 8, 0}, out[6];
    DLTensor x = F32(both, 4), y = F32(out, 6);
    x.strides = (int64_t[]){2};
    foldc_value values[] = {foldc_tensor("x", &x), foldc_tensor("y", &y), foldc_workspace(out, 1)};
    assert_fails(foldc_launch(kernel, values, 3), FOLDC_EWORKSPACE, "aligned to 256");
    assert_ok(foldc_launch(kernel, values, 2));
    ck_assert(out[0] == 15 && out[5] == 15 && both[0] == -3 && both[2] == -6 && both[4] == 0);
    y.shape[0] = 5;
    assert_fails(foldc_launch(kernel, values, 2), FOLDC_EARGUMENT,
                 "'(m,c)' is 5 by 'y', which is not a multiple of 3");
    int64_t shape[1];
    assert_ok(
        foldc_shape(kernel, VALUES(foldc_tensor("x", &x), foldc_integer("c", 7)), "y", shape));
    ck_assert_int_eq(shape[0], 21);
    foldc_release(kernel);
}

START_TEST(params_of_every_width_arrive) {
    foldc_kernel *kernel =
        LOAD({FOLDC_SPEC_TEXT, "reduce k { param a: bool; param b: f64; param c: f16; param d: u64;"
                               "  param e: bf16 = 2; param f: i16; param g: f32; out y: f64[n];"
                               "  y = a + b + c + (d >> 60) + e + f + g; }"},
             {FOLDC_DEFINE, "g=0.125"}, SCALAR);
    double out;
    DLTensor y = TENSOR(&out, kDLFloat, 64, 1);
    foldc_value values[] = {
        foldc_tensor("y", &y), foldc_integer("a", 1),           foldc_integer("b", 10),
        foldc_real("c", 0.5),  foldc_unsigned("d", UINT64_MAX), foldc_integer("f", -1000),
        foldc_real("g", 0.25)};
    assert_ok(foldc_launch(kernel, values, 6));
    ck_assert_double_eq(out, 1 + 10 + 0.5 + 15 + 2 - 1000 + 0.125);
    assert_fails(foldc_launch(kernel, values, 7), FOLDC_EFIXED, "'g'");
    foldc_release(kernel);
}

// Also under a name that C's library has.
START_TEST(the_typed_function_outlives_the_kernel) {
    foldc_kernel *kernel = LOAD(
        {FOLDC_SPEC_TEXT,
         SCALE_SPEC("3") "reduce select { in x: i32[n]; out y: i64[]; over n; y = argmax(x); }"},
        {FOLDC_KERNEL, "select"}, SCALAR);
    foldc_any_function *any;
    assert_ok(foldc_function(kernel, &any));
    foldc_release(kernel);
    int64_t place = -1;
    ck_assert_int_eq(
        ((int (*)(const int32_t *, int64_t *, int64_t))any)((int32_t[]){4, 9, 2}, &place, 3),
        FOLDC_OK);
    ck_assert_int_eq(place, 1);
}

START_TEST(a_workspace_is_supplied_unless_the_caller_does) {
    enum { LENGTH = 5000 };
    foldc_kernel *kernel = LOAD(
        {FOLDC_SPEC_TEXT, "reduce k { in x: f32[n]; out y: f32[]; over n; y = sum(x); }"},
        {FOLDC_DEVICE, "sim:sm_80"}, {FOLDC_SCHEDULE, "tier=split"}, {FOLDC_SCHEDULE, "splits=4"});
    float in[LENGTH], out = 0;
    for (int i = 0; i < LENGTH; i++) in[i] = 2;
    DLTensor x = F32(in, LENGTH), y = F32(&out, 1);
    y.ndim = 0;
    foldc_value values[4] = {foldc_tensor("x", &x), foldc_tensor("y", &y), foldc_stream(NULL)};
    assert_ok(foldc_launch(kernel, values, 2));
    ck_assert_float_eq(out, 2 * LENGTH);
    size_t bytes;
    void *memory;
    assert_ok(foldc_workspace_size(kernel, values, 1, &bytes));
    assert_ok(foldc_allocate(kernel, bytes, &memory));
    values[3] = foldc_workspace(memory, bytes);
    assert_refused(values[3].integer, (int64_t)bytes - 1, FOLDC_EWORKSPACE, "must have");
    assert_refused(values[3].pointer, (char *)memory + 16, FOLDC_EWORKSPACE, "aligned to 256");
    out = 0;
    assert_ok(foldc_launch(kernel, values, 4));
    ck_assert_float_eq(out, 2 * LENGTH);
    foldc_free(kernel, memory);
    foldc_release(kernel);
}

static const struct {
    foldc_option option;
    int status;
    const char *message;
} bad_loads[] = {
    {{FOLDC_SPEC_TEXT, NULL}, FOLDC_ESPEC, "cannot read 'absent.fold': No such file"},
    {{FOLDC_SPEC_TEXT, SCALE_SPEC("z")}, FOLDC_ESPEC, "absent.fold:1:53: error:"},
    {{FOLDC_SPEC_TEXT, SCALE_SPEC("1") "reduce b { out y: f32[]; y = 1; }"},
     FOLDC_ESPEC,
     "scale, b"},
    {{FOLDC_DEFINE, "K=1"}, FOLDC_ESPEC, "'K'"},
    {{FOLDC_SCHEDULE, "tier=fast"}, FOLDC_ESPEC, "fast"},
    {{FOLDC_ARCH, "avx2,generic"}, FOLDC_ESPEC, "one arch"},
    {{FOLDC_DEVICE, "sim:sm_1"}, FOLDC_ESPEC, "'sm_1' is not an arch"},
    {{FOLDC_DEVICE, "gpu"}, FOLDC_EARGUMENT, "not 'gpu'"},
    {{FOLDC_DEVICE, "cuda:-1"}, FOLDC_EARGUMENT, "not 'cuda:-1'"},
    {{FOLDC_GENERATOR, "/absent/foldc"}, FOLDC_EMISSING, "'/absent/foldc' was not found"},
    {{FOLDC_GENERATOR, "true"}, FOLDC_ECOMPILE, "true' failed"},
    {{99, "new"}, FOLDC_EARGUMENT, "no option 99"},
};

START_TEST(a_bad_load_says_why) {
    foldc_option options[] = {
        {FOLDC_SPEC_FILE, "absent.fold"}, {FOLDC_SPEC_TEXT, SCALE_SPEC("17")}, {0}};
    options[bad_loads[_i].option.key == FOLDC_SPEC_TEXT ? 1 : 2] = bad_loads[_i].option;
    foldc_kernel *kernel = (foldc_kernel *)options;
    assert_fails(foldc_load(options, 3, &kernel), bad_loads[_i].status, bad_loads[_i].message);
    ck_assert_ptr_null(kernel);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_launch_takes_defaults_strides_and_offsets, 0, 2);
    tcase_add_test(tests, a_kernel_describes_its_arguments);
    tcase_add_test(tests, defaults_and_the_dims_behind_each_axis_are_told);
    tcase_add_test(tests, the_device_none_tells_shapes_with_no_compiler);
    tcase_add_loop_test(tests, only_an_output_under_interior_is_partial, 0, 3);
    tcase_add_test(tests, a_wrong_tensor_is_named_and_nothing_is_written);
    tcase_add_test(tests, a_wrong_value_is_named);
    tcase_add_test(tests, empty_tensors_and_unused_strides_are_fine);
    tcase_add_test(tests, an_output_may_be_its_input);
    tcase_add_test(tests, a_window_gives_the_shape);
    tcase_add_test(tests, a_group_is_inferred_and_scratch_is_supplied);
    tcase_add_test(tests, params_of_every_width_arrive);
    tcase_add_test(tests, the_typed_function_outlives_the_kernel);
    tcase_add_test(tests, a_workspace_is_supplied_unless_the_caller_does);
    add_table_test(tests, a_bad_load_says_why, bad_loads);
}
