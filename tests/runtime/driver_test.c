// The GPU back ends: the real NVRTC and hiprtc, with stand-ins for the drivers.
#include "front/c/libclang.h"
#include "library.h"
#include "survey.h"
#include "tools.h"
#include "util/file.h"
#include "vendors.h"

#include <dlfcn.h>

static const foldc_jit_function functions[] = {{"fill", {8, 4, 2}, 0, 1},
                                               {"stage", {256, 1, 1}, 60000, 1}};
static const char *const source[] = {"extern \"C\" __global__ void fill(float *y) { *y = 1; }\n",
                                     "extern \"C\" __global__ void stage(float *y) { *y = 2; }\n",
                                     NULL};

static foldc_jit jit; // which keeps its modules for good

#define DECLARE_JIT                                                                \
    foldc_jit_plan plan = {vendor->arch, vendor->warp_size, source, functions, 2}; \
    jit = (foldc_jit){vendor->target, &plan, 1, NULL};                             \
    const foldc_jit_module *module;                                                \
    int chosen

START_TEST(devices_are_listed) {
    START_WITH_STAND_IN;
    GpuFacts facts;
    assert_ok(rt_survey_gpu(vendor->target, 1, &facts));
    ck_assert_str_eq(facts.name, "Stand-in 1");
    ck_assert_str_eq(facts.arch, vendor->arch);
    ck_assert(facts.warp_size == vendor->warp_size && facts.shared_bytes == gpu->shared_bytes);
    assert_fails(rt_survey_gpu(vendor->target, 2, &facts), FOLDC_EMISSING, "there is no device");
    ck_assert_str_eq(calls(gpu), "init@0 ");
}

START_TEST(whatever_is_missing_is_named) {
    START_WITH_STAND_IN;
    DECLARE_JIT;
    foldc_kernel *kernel;
    setenv("FOLDC_CACHE_DIR", temp_path("cache"), 1);
    gpu->devices = 0;
    assert_fails(foldc_load(OPTIONS(TRIPLE, {FOLDC_DEVICE, vendor->target}), &kernel),
                 FOLDC_EMISSING, "finds no device: no device is detected");
    gpu->devices = 1;
    assert_fails(
        foldc_load(OPTIONS(TRIPLE, {FOLDC_DEVICE, format("%s:1", vendor->target)}), &kernel),
        FOLDC_EMISSING, format("there is no device %s:1", vendor->target));
    setenv(vendor->setting, temp_path("absent.so"), 1);
    assert_fails(foldc_jit_load(&jit, &module, &chosen), FOLDC_EDEVICE, "absent.so");
    setenv(vendor->setting, "libm.so.6", 1);
    assert_fails(foldc_jit_load(&jit, &module, &chosen), FOLDC_EDEVICE, "it lacks");
    unsetenv(vendor->setting);
    gpu->arch = vendor->unknown;
    assert_fails(foldc_jit_load(&jit, &module, &chosen), FOLDC_EDEVICE,
                 format("does not know %s", vendor->unknown));
    gpu->arch = vendor->reported;
    plan.source = WORDS("not C++");
    assert_fails(foldc_jit_load(&jit, &module, &chosen), FOLDC_EDEVICE, "error");
    ck_assert_int_eq(gpu->modules, 0);
}

START_TEST(without_a_driver_cuda_is_missing) {
    if (dlopen("libcuda.so.1", RTLD_NOW)) return skip_test(tcase_name(), "a bare machine", true);
    foldc_kernel *kernel;
    assert_fails(foldc_load(OPTIONS(TRIPLE, {FOLDC_DEVICE, "cuda"}), &kernel), FOLDC_EMISSING,
                 "the CUDA driver (libcuda.so.1) was not found");
}

// A shared library in the test's folder, from its code and cc's options.
#define LIBRARY(name, code, ...)                                                              \
    RUN_OK("cc", "-shared", "-fPIC", "-o", temp_file(name, ""), temp_file("library.c", code), \
           __VA_ARGS__)

// The host's has no functions, so the message tells which of the two was taken.
START_TEST(the_hosts_release_of_hip_wins_over_a_newer_one) {
    const char *newer = BUILD_FOLDER "/tests/libamdhip64.so.7", *hosts = temp_path("hosts.so");
    SKIP_UNLESS(file_exists(newer), "the toolkit for hip");
    temp_file("lib/libamdhip64.so.7", "");
    RUN_OK("cp", newer, temp_path("lib"));
    setenv("ROCM_PATH", temp_folder(), 1);
    LIBRARY("hosts.so", "", "-Wl,-soname,libamdhip64.so.6");
    ck_assert_ptr_nonnull(dlopen(hosts, RTLD_NOW));
    assert_fails(rt_survey_gpu("hip", 0, &(GpuFacts){0}), FOLDC_EMISSING, "it lacks hipInit");
}

START_TEST(hiprtc_is_of_the_runtimes_release) {
    StandIn *gpu = open_stand_in(&vendors[1]);
    SKIP_UNLESS(gpu, "the toolkit for hip");
    LIBRARY("lib/libhiprtc.so.7", "", "-w");
    LIBRARY("lib/libhiprtc.so.6", "void hiprtcCreateProgram(void) {}", "-w");
    setenv("ROCM_PATH", temp_folder(), 1);
    gpu->release = 6;
    assert_ok(rt_survey_gpu("hip", 0, &(GpuFacts){0}));
    assert_fails(rt_survey_compiler("hip", (char[PATH_MAX]){0}), FOLDC_EMISSING,
                 "it lacks hiprtcCompileProgram");
}

START_TEST(a_library_that_cannot_be_opened_is_not_called_absent) {
    Library library = {"it", "install it", .sonames = {"libit.so"}, .home_setting = "IT_HOME",
                       .home = temp_folder()};
    assert_fails(rt_library_open(&library, NULL), FOLDC_EMISSING, "it was not found; install it");
    LIBRARY("lib/libit.so", "extern int newer; int f(void) { return newer; }", "-w");
    assert_fails(rt_library_open(&library, NULL), FOLDC_EMISSING, "undefined symbol: newer");
}

static const char *const installs[][2] = {
    {"IT_HOME", "lib64"},
    {"IT_HOME", "lib"},
    {"CONDA_PREFIX", "lib"},
    {"CONDA_PREFIX", "lib/python3.12/site-packages/nvidia/cu13/lib"},
    {"VIRTUAL_ENV", "lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib"},
};

START_TEST(a_library_is_found_where_conda_and_pip_put_it) {
    Library library = {"it",
                       "install it",
                       .sonames = {"libit.so"},
                       .home_setting = "IT_HOME",
                       .home = "/absent",
                       .symbols = (Symbol[]){{0}}};
    const char *prefix = "my [env]*{a,b}",
               *name = format("%s/%s/libit.so", prefix, installs[_i][1]);
    LIBRARY(name, "", "-w");
    setenv(installs[_i][0], temp_path(prefix), 1);
    assert_ok(rt_library_open(&library, NULL));
    char path[PATH_MAX];
    rt_library_path(&library, path);
    assert_contains(path, name);
}

// Stands for the real one, and needs a library by a name that the other has too.
static const char *with_own_llvm(const char *name, const char *real) {
    const char *llvm = format("%s/libllvm.so", name), *path = format("%s/lib.so", name);
    LIBRARY(llvm, format("int of_%s;", name), "-Wl,-soname,libllvm.so");
    LIBRARY(path, format("extern int of_%1$s; int *used = &of_%1$s;", name), "-Wl,--no-as-needed",
            real, temp_path(llvm), format("-Wl,-rpath,$ORIGIN:%s", path_folder(test_arena, real)));
    return temp_path(path);
}

// The stand-in runs no code, so the output stays zero.
START_TEST(foldc_runs_a_spec_with_c_where_libclang_and_hiprtc_clash) {
    const Clang *clang = libclang_open(test_arena, false);
    char hiprtc[PATH_MAX];
    SKIP_UNLESS(clang && rt_survey_compiler("hip", hiprtc) == FOLDC_OK &&
                    open_stand_in(&vendors[1]),
                "libclang or the toolkit for hip");
    setenv("FOLDC_LIBCLANG", with_own_llvm("clang", clang->path), 1);
    setenv("FOLDC_HIPRTC", with_own_llvm("hiprtc", hiprtc), 1);
    setenv("LD_LIBRARY_PATH", BUILD_FOLDER "/tests", 1);
    const char *spec = "c { int f(void) { return 1; } } reduce k { out y: i32[]; y = f(); }";
    ck_assert_str_eq(RUN_OK(FOLDC, "run", "--device", "hip", temp_file("k.fold", spec)),
                     "y: i32[]\n0\n");
}

// Once they are mapped, NVRTC finds them whether or not the loader knows their folder.
START_TEST(nvrtc_is_opened_with_its_builtins) {
    char path[PATH_MAX];
    SKIP_UNLESS(rt_survey_compiler("cuda", path) == FOLDC_OK, "NVRTC");
    assert_contains(read_file("/proc/self/maps"), "/libnvrtc-builtins.so");
}

START_TEST(a_jit_file_loads_once_per_context_and_then_only_enqueues) {
    START_WITH_STAND_IN;
    DECLARE_JIT;
    int first = vendor->first;
    float *parameter = &(float){0};
    gpu->parameter_bytes = sizeof parameter;
    assert_ok(foldc_jit_load(&jit, &module, &chosen));
    ck_assert_str_eq(calls(gpu), first ? "init@0 retain@0 load@1 " : "init@0 load@0 ");
    assert_ok(foldc_jit_load(&jit, &module, &chosen));
    assert_ok(foldc_jit_launch(module, 0, 5, &parameter, (void *)7));
    assert_ok(foldc_jit_launch(module, 0, 0, &parameter, NULL));
    assert_ok(foldc_jit_launch(module, 1, 1, &parameter, NULL));
    ck_assert_str_eq(
        calls(gpu),
        format("launch(fill,5,8x4x2,0,7)@%d launch(stage,1,256x1x1,60000,0)@%d ", first, first));
    ck_assert_mem_eq(gpu->parameter, &parameter, sizeof parameter);
    ck_assert_int_eq(gpu->current, 0);

    int64_t too_many = first ? INT64_C(1) << 31 : 1 << 24;
    assert_fails(foldc_jit_launch(module, 1, too_many, &parameter, NULL), FOLDC_EDEVICE,
                 "more than");
    assert_fails(foldc_jit_launch(module, 2, 1, &parameter, NULL), FOLDC_EDEVICE, "no function 2");
    assert_ok(foldc_jit_launch(module, 1, too_many - 1, &parameter, NULL));

    calls(gpu);
    gpu->current = first ? OWN_CONTEXT : 1;
    assert_ok(foldc_jit_load(&jit, &module, &chosen));
    assert_ok(foldc_jit_load(&jit, &module, &chosen));
    ck_assert_str_eq(calls(gpu), format("load@%d ", gpu->current));
}

START_TEST(a_jit_file_loads_again_after_a_reset_of_the_device) {
    START_WITH_STAND_IN;
    DECLARE_JIT;
    assert_ok(foldc_jit_load(&jit, &module, &chosen));
    for (gpu->current = 0; gpu->current <= vendor->first; gpu->current++) {
        calls(gpu);
        gpu->is_reset = true;
        assert_ok(foldc_jit_load(&jit, &module, &chosen));
        assert_ok(foldc_jit_load(&jit, &module, &chosen));
        ck_assert_str_eq(calls(gpu), format("retain@%d load@1 ", gpu->current));
    }
}

START_TEST(a_jit_file_gets_the_plan_that_fits) {
    START_WITH_STAND_IN;
    static const foldc_jit_function large[] = {{"stage", {32, 1, 1}, 150000, 1}};
    static const foldc_jit_function clustered[] = {{"stage", {32, 1, 1}, 0, 16}};
    const foldc_jit_plan plans[] = {{"sm_75", 32, source, functions, 2},
                                    {"sm_80", 32, source, large, 1},
                                    {"sm_90", 32, source, clustered, 1}};
    static const struct {
        const char *arch;
        int shared_bytes, plan;
    } devices[] = {{"sm_86", 99 << 10, 0}, {"sm_87", 163 << 10, 1}, {"sm_90", 227 << 10, 2}};
    jit = (foldc_jit){"cuda", plans, COUNT_OF(plans), NULL};
    const foldc_jit_module *module;
    int chosen;
    for (int i = 0; i < COUNT_OF(devices); i++) {
        gpu->current = OWN_CONTEXT + i;
        gpu->arch = devices[i].arch;
        gpu->shared_bytes = devices[i].shared_bytes;
        assert_ok(foldc_jit_load(&jit, &module, &chosen));
        ck_assert_int_eq(chosen, devices[i].plan);
    }
    ck_assert_str_eq(calls(gpu), "init@10 load@10 load@11 load@12 allow_large_clusters@12 ");
    gpu->current++;
    gpu->warp_size = 64;
    assert_fails(foldc_jit_load(&jit, &module, &chosen), FOLDC_EDEVICE, "no plan that fits");
}

static const char pooled[] = "pool k { in x: f32[n] strided; param a: i8; out y: f32[m];\n"
                             "  param b: f32 = 1.5; window n -> m: size=2, stride=2;\n"
                             "  y = max(x) * a + b; }";
typedef struct {
    const void *x;
    int64_t x_stride;
    int8_t a;
    void *y;
    float b;
    int64_t n, m;
    void *workspace;
} PooledArguments;

START_TEST(a_kernel_stays_on_its_device) {
    START_WITH_STAND_IN;
    int second = vendor->first + 1;
    gpu->current = vendor->first;
    foldc_kernel *kernel =
        LOAD({FOLDC_SPEC_TEXT, pooled}, {FOLDC_DEVICE, format("%s:1", vendor->target)});
    ck_assert_str_eq(foldc_arch(kernel), vendor->arch);
    ck_assert(foldc_device_type(kernel) == vendor->device_type && foldc_device_id(kernel) == 1);
    assert_contains(calls(gpu), format("load@%d ", second));
    DLTensor x = on_device(kernel, F32(NULL, 10)), y = on_device(kernel, F32(NULL, 5));
    assert_ok(foldc_copy(kernel, x.data, (float[10]){0}, sizeof(float[10])));
    ck_assert_str_eq(calls(gpu),
                     format("allocate@%d allocate@%d copy@%d ", second, second, second));

    foldc_value values[] = {foldc_tensor("x", &x), foldc_tensor("y", &y), foldc_integer("a", -2),
                            foldc_stream((void *)9)};
    PooledArguments got;
    gpu->parameter_bytes = sizeof got;
    assert_ok(foldc_launch(kernel, values, 4));
    const char *log = calls(gpu);
    ck_assert_msg(text_starts(log, "launch(") && text_equal(strchr(log, ' '), " "), "%s", log);
    assert_contains(log, format(",9)@%d", second));
    memcpy(&got, gpu->parameter, sizeof got);
    ck_assert(got.x == x.data && got.x_stride == 1 && got.a == -2 && got.y == y.data);
    ck_assert(got.b == 1.5 && got.n == 10 && got.m == 5 && !got.workspace);

    y.device.device_id = 0;
    assert_fails(foldc_launch(kernel, values, 4), FOLDC_EARGUMENT,
                 format("'y' is on the device %s:0", vendor->target));
    y.device.device_id = 1;
    x.shape[0] = y.shape[0] = 0;
    assert_ok(foldc_launch(kernel, values, 4));
    foldc_any_function *function;
    assert_fails(foldc_function(kernel, &function), FOLDC_EARGUMENT, "no typed function");
    ck_assert_str_eq(calls(gpu), "");

    foldc_free(kernel, x.data);
    foldc_free(kernel, y.data);
    calls(gpu);
    foldc_release(kernel);
    ck_assert_str_eq(calls(gpu), format("synchronize@%d unload@%d ", second, second));
    ck_assert(gpu->current == vendor->first && !gpu->modules && !gpu->allocations);
}

START_TEST(a_generated_jit_file_launches_as_a_loaded_kernel_does) {
    START_WITH_STAND_IN;
    void *file = open_jit_file(vendor, temp_file("k.fold", pooled), "k");
    int (*k)(const float *, int64_t, int8_t, float *, float, int64_t, void *, void *);
    int (*k_load)(void);
    *(void **)&k = dlsym(file, format("k_%s", vendor->target));
    *(void **)&k_load = dlsym(file, format("k_%s_load", vendor->target));
    ck_assert_int_eq(k_load(), FOLDC_OK);

    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, pooled}, {FOLDC_DEVICE, vendor->target});
    for (int64_t n = 2; n < 1 << 22; n = 7 * n + 1) {
        DLTensor x = on_device(kernel, F32(NULL, n)), y = on_device(kernel, F32(NULL, n / 2));
        calls(gpu);
        ck_assert_int_eq(k(x.data, 1, 3, y.data, 1.5F, n, NULL, NULL), FOLDC_OK);
        const char *generated = calls(gpu);
        assert_ok(foldc_launch(
            kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &y), foldc_integer("a", 3))));
        const char *loaded = calls(gpu);
        ck_assert(text_starts(generated, "launch("));
        ck_assert_str_eq(generated, loaded);
        foldc_free(kernel, x.data);
        foldc_free(kernel, y.data);
    }
    foldc_release(kernel);
}

// The last launch's parameter has the workspace and each temporary.
START_TEST(stages_launch_alike_from_a_jit_file_and_a_loaded_kernel) {
    START_WITH_STAND_IN;
    const char *spec = "reduce k { in x: f32[r, c=8]; out y: f32[r]; out z: f32[c]; y = max(x over "
                       "c); z = min(x over r); }";
    int (*k)(const float *, float *, float *, int64_t, void *, void *);
    *(void **)&k = dlsym(open_jit_file(vendor, temp_file("k.fold", spec), "k"),
                         format("k_%s", vendor->target));
    foldc_kernel *kernel = LOAD({FOLDC_SPEC_TEXT, spec}, {FOLDC_DEVICE, vendor->target});
    DLTensor x = on_device(kernel, F32(NULL, 1000, 8)), y = on_device(kernel, F32(NULL, 1000)),
             z = on_device(kernel, F32(NULL, 8)), scratch = on_device(kernel, F32(NULL, 1 << 16));
    char parameter[6 * sizeof(void *)];
    gpu->parameter_bytes = sizeof parameter;
    ck_assert_int_eq(k(x.data, y.data, z.data, 1000, NULL, NULL), FOLDC_EWORKSPACE);
    calls(gpu);
    ck_assert_int_eq(k(x.data, y.data, z.data, 1000, scratch.data, NULL), FOLDC_OK);
    const char *generated = calls(gpu);
    memcpy(parameter, gpu->parameter, sizeof parameter);
    assert_ok(foldc_launch(kernel,
                           VALUES(foldc_tensor("x", &x), foldc_tensor("y", &y),
                                  foldc_tensor("z", &z), foldc_workspace(scratch.data, 4 << 16))));
    const char *loaded = calls(gpu);
    assert_contains(generated + 1, "launch(");
    ck_assert_str_eq(generated, loaded);
    ck_assert_mem_eq(parameter, gpu->parameter, sizeof parameter);
    foldc_release(kernel);
}

START_TEST(cuda_loads_in_the_callers_context_and_a_hit_needs_no_tools) {
    START_WITH_STAND_IN;
    gpu->current = OWN_CONTEXT;
    setenv("CC", "/absent/cc", 1);
    foldc_kernel *kernel = LOAD(TRIPLE, {FOLDC_DEVICE, "cuda"});
    ck_assert_str_eq(calls(gpu), "init@10 load@10 ");
    ck_assert_int_eq(foldc_device_id(kernel), 1);
    foldc_release(kernel);
    setenv("FOLDC", "/absent/foldc", 1);
    foldc_release(LOAD(TRIPLE, {FOLDC_DEVICE, "cuda"}));
    setenv("FOLDC_NVRTC", FOLDC, 1); // any other file is another compiler, and a miss
    assert_fails(foldc_load(OPTIONS(TRIPLE, {FOLDC_DEVICE, "cuda"}), &kernel), FOLDC_EMISSING,
                 "/absent/foldc");
}

// The grid of the first launch for one long row, which is split to fill the multiprocessors.
static long blocks_for_a_long_row(const Vendor *vendor, StandIn *gpu) {
    foldc_kernel *kernel = LOAD(
        {FOLDC_SPEC_TEXT, "reduce k { in x: f32[n=40000000]; out y: f32[]; over n; y = sum(x); }"},
        {FOLDC_DEVICE, vendor->target});
    ck_assert_str_eq(foldc_arch(kernel), gpu->arch);
    DLTensor x = on_device(kernel, F32(NULL, 40000000)), y = on_device(kernel, F32(NULL, 1));
    y.ndim = 0;
    calls(gpu);
    assert_ok(foldc_launch(kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &y))));
    long blocks = strtol(strchr(strstr(calls(gpu), "launch("), ',') + 1, NULL, 10);
    foldc_free(kernel, x.data), foldc_free(kernel, y.data);
    foldc_release(kernel);
    return blocks;
}

// The compilers know these two, and foldc's table does not. gfx1010's nearest row has warps of 32.
START_TEST(a_gpu_without_a_row_is_planned_from_what_it_reports) {
    START_WITH_STAND_IN;
    gpu->arch = vendor->device_type == kDLCUDA ? "sm_110" : "gfx1010";
    gpu->multiprocessors = 10;
    long few = blocks_for_a_long_row(vendor, gpu);
    gpu->multiprocessors = 30;
    ck_assert_int_eq(blocks_for_a_long_row(vendor, gpu), 3 * few);
}

START_TEST(a_workspace_is_given_back_whatever_fails) {
    START_WITH_STAND_IN;
    foldc_option options[] = {
        {FOLDC_SPEC_TEXT, "reduce k { in x: f32[n]; out y: f32[]; over n; y = sum(x); }"},
        {FOLDC_DEVICE, vendor->target},
        {FOLDC_SCHEDULE, "tier=split"},
        {FOLDC_SCHEDULE, "splits=4"}};
    foldc_kernel *kernel = load_or_fail(options, 4), *other;
    DLTensor x = on_device(kernel, F32(NULL, 100000)), y = on_device(kernel, F32(NULL, 1));
    y.ndim = 0;
    foldc_value values[] = {foldc_tensor("x", &x), foldc_tensor("y", &y), foldc_stream((void *)9)};
    int first = vendor->first;
    calls(gpu);
    assert_ok(foldc_launch(kernel, values, 3));
    const char *log = calls(gpu);
    // Both stand-ins offer pools, and HIP's must not be taken.
    bool pools = vendor->device_type == kDLCUDA;
    ck_assert_msg(text_starts(log, format("allocate%s@%d launch(", pools ? "(9)" : "", first)),
                  "%s", log);
    assert_contains(log, pools ? ",9)@1 free(9)@1 " : ",9)@0 synchronize@0 free@0 ");

    gpu->failing = "launch";
    assert_fails(foldc_launch(kernel, values, 3), FOLDC_EDEVICE,
                 "cannot launch the kernel: the stand-in refuses");
    gpu->failing = "allocate";
    assert_fails(foldc_launch(kernel, values, 3), FOLDC_EDEVICE, "cannot allocate a workspace");
    gpu->failing = "synchronize";
    assert_fails(foldc_synchronize(kernel), FOLDC_EDEVICE, "cannot finish its work");
    gpu->failing = "load";
    assert_fails(foldc_load(options, 4, &other), FOLDC_EDEVICE, "cannot load the kernel");
    gpu->failing = NULL;
    gpu->warp_size = 16;
    assert_fails(foldc_load(options, 4, &other), FOLDC_EDEVICE, "has warps of 16 threads");
    gpu->warp_size = vendor->warp_size;

    gpu->has_pools = false;
    other = load_or_fail(options, 4);
    calls(gpu);
    assert_ok(foldc_launch(other, values, 3));
    assert_contains(calls(gpu), format(",9)@%d synchronize@%d free@%d ", first, first, first));
    ck_assert(gpu->allocations == 2 && gpu->modules == 2 && gpu->current == 0);
    foldc_free(kernel, x.data);
    foldc_free(kernel, y.data);
    foldc_release(kernel);
    foldc_release(other);
}

void add_tests(TCase *tests) {
    add_table_test(tests, devices_are_listed, vendors);
    add_table_test(tests, whatever_is_missing_is_named, vendors);
    tcase_add_test(tests, without_a_driver_cuda_is_missing);
    tcase_add_test(tests, the_hosts_release_of_hip_wins_over_a_newer_one);
    tcase_add_test(tests, hiprtc_is_of_the_runtimes_release);
    tcase_add_test(tests, a_library_that_cannot_be_opened_is_not_called_absent);
    add_table_test(tests, a_library_is_found_where_conda_and_pip_put_it, installs);
    tcase_add_test(tests, foldc_runs_a_spec_with_c_where_libclang_and_hiprtc_clash);
    tcase_add_test(tests, nvrtc_is_opened_with_its_builtins);
    add_table_test(tests, a_jit_file_loads_once_per_context_and_then_only_enqueues, vendors);
    tcase_add_test(tests, a_jit_file_loads_again_after_a_reset_of_the_device);
    tcase_add_test(tests, a_jit_file_gets_the_plan_that_fits);
    add_table_test(tests, a_kernel_stays_on_its_device, vendors);
    add_table_test(tests, a_generated_jit_file_launches_as_a_loaded_kernel_does, vendors);
    add_table_test(tests, stages_launch_alike_from_a_jit_file_and_a_loaded_kernel, vendors);
    tcase_add_test(tests, cuda_loads_in_the_callers_context_and_a_hit_needs_no_tools);
    add_table_test(tests, a_gpu_without_a_row_is_planned_from_what_it_reports, vendors);
    add_table_test(tests, a_workspace_is_given_back_whatever_fails, vendors);
}
