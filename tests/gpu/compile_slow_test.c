// The vendors' compilers, which need no GPU: they take every example, keep the wide accesses, spill
// nothing and fuse nothing; and the host code that they build launches what was planned.
#include "gpu.h"
#include "runtime/actuals.h"
#include "simulated.h"

#define NVCC format("%s/bin/nvcc", getenv("CUDA_HOME") ? getenv("CUDA_HOME") : "/usr/local/cuda")

static Strings all_specs(void) {
    Strings paths = all_examples();
    PUSH(test_arena, paths, KERNELS);
    return paths;
}

static const char *const rtc_archs[] = {"sm_80", "sm_90", "gfx90a", "gfx1030"};

// The source comes from a child, as it does in libfoldc: libclang and hiprtc may need two LLVMs.
static Bytes compile_kernel(const Compiler *compiler, const char *path, const char *name,
                            const char *target, const char *arch) {
    const char *records = run_ok(
        (Invocation){WORDS(FOLDC, "module", path, "-k", name, "--device", target, "--arch", arch),
                     .input = read_file(path)});
    ck_assert(text_starts(records, "source "));
    const char *source = strchr(records, '\n') + 1;
    const char *prefix =
        format(strstr(source + strlen(source) + 1, "\npool\n") ? "_in_%s_" : "fc_%s_", name);
    // The older releases of NVRTC have none of these.
    ck_assert(text_equal(target, "hip") || !strstr(source, "__builtin_"));
    Bytes code = {0};
    int status = compiler->compile(compiler, (Bytes){(char *)source, strlen(source)}, arch, &code);
    ck_assert_msg(status == FOLDC_OK, "%s: %.3000s", name, foldc_error());
    ck_assert(memmem(code.at, code.length, prefix, strlen(prefix)));
    return code;
}

START_TEST(the_run_time_compilers_take_every_example) {
    const char *arch = getenv("FOLDC_TEST_ARCH") ? getenv("FOLDC_TEST_ARCH") : rtc_archs[_i];
    const char *target = text_starts(arch, "sm_") ? "cuda" : "hip", *key = "{\"name\": \"";
    const Compiler *compiler = (const Compiler *)rt_driver(target)->rtc;
    char library[PATH_MAX];
    SKIP_UNLESS(compiler->find(compiler, library) == FOLDC_OK, "NVRTC or hiprtc");
    Strings specs = all_specs();
    EACH (path, specs) {
        // nvcc builds every spec for NVIDIA, so those archs take a quarter each, and AMD's a half.
        int sharing = text_equal(target, "cuda") ? 4 : 2;
        if (!getenv("FOLDC_TEST_ARCH") && (path - specs.at + _i) % sharing) continue;
        const char *at = RUN_OK(FOLDC, "plan", "--json", "--arch", arch, *path);
        assert_contains(at, key);
        for (int depth = 0; *at; at++) {
            depth += (*at == '{') - (*at == '}');
            if (depth != 2 || !text_starts(at, key)) continue; // a program's callees lie deeper
            const char *start = at + strlen(key);
            const char *name = text_slice(test_arena, start, strcspn(start, "\""));
            free(compile_kernel(compiler, *path, name, target, arch).at);
        }
    }
    static const char table[] =
        "reduce k { in at: i32[n]; out y: f32[n];\n"
        "  const t: f32[i] = {1, INFINITY, -INFINITY, NAN}; y = t[i: at]; }";
    static const uint32_t bits[] = {0x3F800000, 0x7F800000, 0xFF800000, 0x7FC00000};
    Bytes code = compile_kernel(compiler, temp_file("k.fold", table), "k", target, arch);
    ck_assert(memmem(code.at, code.length, bits, sizeof bits));
    free(code.at);
}

// Options may follow the spec's path.
static const char *generate(const char *spec, const char *name, const char *arch) {
    Outcome outcome = foldc_with(WORDS("-o", temp_path(name), "--arch", arch), spec);
    ck_assert_msg(outcome.status == 0, "%s", outcome.err);
    return temp_path(name);
}

// Host code takes nvcc half of its time, and hipcc checks it all, so only some of it is built here.
START_TEST(nvcc_takes_every_example_and_spills_nothing) {
    SKIP_UNLESS(have_program(NVCC), "nvcc");
    const char *path = all_specs().at[_i];
    Outcome built = RUN(NVCC, "-arch=sm_90", _i % 4 ? "-cubin" : "-c", "-Werror=all-warnings",
                        "-Xcompiler=-Wall,-Wextra,-Werror", "-Xptxas=-v",
                        generate(path, "k.cu", "sm_90"), "-o", temp_path("k.o"));
    ck_assert_msg(built.status == 0, "%s:\n%.3000s", path, built.err);
    assert_contains(built.err, "bytes stack frame");
    for (const char *at = built.err; (at = strstr(at, "Function properties for ")); at++) {
        const char *name = text_slice(test_arena, at, strcspn(at, "\n")),
                   *frame = at + strlen(name);
        bool is_tuned = strstr(name, "_wide_") || strstr(name, "_spread_") ||
                        strstr(name, "_tile_") || strstr(name, "_window_");
        ck_assert_msg(!is_tuned || text_starts(frame, "\n    0 bytes stack frame, 0 bytes spill"),
                      "%s%.80s", name, frame);
    }
}

// The code itself is built by hiprtc, above. HIP's headers take longer than any spec, so the specs
// share a file.
START_TEST(hipcc_takes_every_example) {
    SKIP_UNLESS(have_program("hipcc"), "hipcc");
    setenv("HIP_PLATFORM", "amd", 1);
    Strings specs = all_specs();
    const char *spec = specs.at[--specs.count];
    if (_i) spec = format("%s -Iexamples/learning", temp_file("all.fold", join_specs(specs)));
    RUN_OK("hipcc", "--offload-arch=gfx90a", "-fsyntax-only", "-Wall", "-Wextra", "-Werror",
           "-Wno-unused-command-line-argument", generate(spec, "k.hip", "gfx90a"));
}

static const char *assembly_of(const char *spec, bool hip) {
    setenv("HIP_PLATFORM", "amd", 1);
    if (hip)
        RUN_OK("hipcc", "--offload-arch=gfx90a", "--cuda-device-only", "-S",
               generate(spec, "k.hip", "gfx90a"), "-o", temp_path("k.s"));
    else
        RUN_OK(NVCC, "-arch=sm_90", "-ptx", generate(spec, "k.cu", "sm_90"), "-o",
               temp_path("k.s"));
    return read_file(temp_path("k.s"));
}

static const char *const wide_examples[] = {"heat", "wave", "maxpool", "gaussian", "segment_sum"};

START_TEST(the_first_variant_moves_16_bytes_at_a_time) {
    bool hip = _i % 2;
    SKIP_UNLESS(have_program(hip ? "hipcc" : NVCC), "nvcc or hipcc");
    const char *all = assembly_of(example(wide_examples[_i / 2]), hip);
    const char *end = strstr(all, hip ? "; Occupancy" : "\n}\n");
    ck_assert_ptr_nonnull(end);
    const char *first = text_slice(test_arena, all, (size_t)(end - all));
    assert_contains(first, hip ? "global_load_dwordx4" : "ld.global.v4.");
    assert_contains(first, hip ? "global_store_dwordx4" : "st.global.v4.");
    if (hip) assert_contains(first, "; ScratchSize: 0\n");
}

START_TEST(a_small_block_does_not_make_hipcc_spill) {
    SKIP_UNLESS(have_program("hipcc"), "hipcc");
    const char *text = assembly_of("examples/simulation/wave.fold -Sblock_size=64", true);
    ck_assert_int_gt(occurrences(text, "; ScratchSize: "), 0);
    ck_assert_int_eq(occurrences(text, "; ScratchSize: "), occurrences(text, "; ScratchSize: 0\n"));
}

// `stores` counts the wide ones of outputs per element.
static const struct {
    const char *spec, *sizes;
    int loads, stores;
} wide_reductions[] = {
    {"softmax", "-Dcols=255", 4, 4},
    {"softmax", "-Dcols=8191", 8, 8},
    {"add_rmsnorm", "-Dcols=4096", 8, 8},
    {"cross_entropy", "-Dclasses=50257 -Drows=4096", 4, 0},
    {"channel_stats", "-Dn=99999 -Dc=64 -Dh=1 -Dw=1", 4, 0},
    {"channel_stats", "-Dn=256 -Dc=64 -Dh=7 -Dw=7", 4, 0},
};

START_TEST(a_reduction_moves_several_packs_of_16_bytes_through_registers) {
    bool hip = _i % 2;
    SKIP_UNLESS(have_program(hip ? "hipcc" : NVCC), "nvcc or hipcc");
    const char *text = assembly_of(
        format("%s %s", example(wide_reductions[_i / 2].spec), wide_reductions[_i / 2].sizes), hip);
    int loads = occurrences(text, hip ? "global_load_dwordx4" : "ld.global.v4.");
    ck_assert_int_ge(loads + occurrences(text, "ld.global.v2.u64"), wide_reductions[_i / 2].loads);
    ck_assert_int_ge(occurrences(text, hip ? "global_store_dwordx4" : "st.global.v4."),
                     wide_reductions[_i / 2].stores);
    ck_assert_ptr_null(strstr(text, hip ? "buffer_store" : ".local"));
}

// The product has two uses, so it must be rounded before the sum.
START_TEST(the_compilers_fuse_nothing) {
    SKIP_UNLESS(have_program(_i ? "hipcc" : NVCC), "nvcc or hipcc");
    const char *spec = temp_file(
        "k.fold", "reduce k { in x: f32[]; out y: f32[]; out z: f32[]; y = x * x; z = y + x; }");
    const char *text = assembly_of(spec, _i);
    assert_contains(text, _i ? "v_add_f32" : "mul.rn.f32");
    ck_assert_ptr_null(strstr(text, _i ? "v_fma" : "fma.rn"));
}

START_TEST(the_block_header_compiles) {
    SKIP_UNLESS(have_program(_i ? "hipcc" : NVCC), "nvcc or hipcc");
    setenv("HIP_PLATFORM", "amd", 1);
    RUN_OK(_i ? "hipcc" : NVCC, _i ? "--offload-arch=gfx90a" : "-Werror=all-warnings", "-I",
           BUILD_FOLDER "/include", "-c",
           temp_file(_i ? "block.hip" : "block.cu", read_file("tests/gpu/programs/block.cpp")),
           "-o", temp_path("block.o"));
}

START_TEST(the_host_code_launches_or_refuses) {
    const char *target = _i ? "hip" : "cuda", *compiler = _i ? "hipcc" : NVCC;
    const char *any = temp_path(_i ? "any.hip" : "any.cu"),
               *narrow = temp_path(_i ? "narrow.hip" : "narrow.cu");
    SKIP_UNLESS(have_program(compiler), "nvcc or hipcc");
    setenv("HIP_PLATFORM", "amd", 1);
    RUN_OK(FOLDC, "examples/simulation/heat.fold", "--name", "any", "-Sblock_size=256",
           "-Stile_width=1", "-o", any);
    RUN_OK(FOLDC, "examples/simulation/heat.fold", "--name", "narrow", "-Dw=1", "-Sblock_size=16x8",
           "-o", narrow);
    RUN_OK("c++", "-c", "-I", temp_folder(), format("-DTARGET=_%s", target),
           "tests/gpu/programs/launches.cpp", "-o", temp_path("main.o"));
    RUN_OK(compiler, _i ? "--offload-arch=gfx90a" : "-O2", temp_path("main.o"), any, narrow, "-o",
           temp_path("main"), "-Xlinker", format("--wrap=%sLaunchKernel", target), "-Xlinker",
           "--wrap=hipGetDevice", "-Xlinker", "--wrap=hipDeviceGetAttribute");
    // 64 x 256 elements are at most 64 blocks, and fewer if a thread slides over several rows.
    char *rest = NULL;
    long blocks = strtol(RUN_OK(temp_path("main")), &rest, 10);
    ck_assert(blocks >= 1 && blocks <= 64);
    ck_assert_str_eq(rest, format(" blocks of 256x1, 0.5 64x256 on mine: 0\n"
                                  "1 blocks of 16x8, 2 9x1 on mine: 0\n"
                                  "5\n4\n0\n"
                                  "1 blocks of 256x1, 2 1x1 on mine: 7\n%s",
                                  _i ? "7\n" : "1 blocks of 256x1, 2 1x1 on mine: 0\n"));
}

#define QUOTED(...) #__VA_ARGS__
#define EXPANDED(...) QUOTED(__VA_ARGS__)

// `caller` prints the doubles at the start of a launch's parameter.
START_TEST(a_programs_host_code_computes_its_params) {
    static const char caller[] =
        "#include \"k.h\"\n#include <stdio.h>\n"
        "typedef struct { unsigned x, y, z; } dim3;\n"
        "int __wrap_hipGetDevice(int *id) { return *id = 0; }\n"
        "int __wrap_hipDeviceGetAttribute(int *size, int a, int id) { *size = 64; return 0; }\n"
        "int LAUNCH(void *f, dim3 grid, dim3 block, double **a, size_t shared, void *stream) {\n"
        "    for (int i = 0; i < COUNT; i++) printf(\"%a \", a[0][i]);\n"
        "    return 0;\n}\n"
        "int main(void) { return K((double[1]){0}, " EXPANDED(ACTUALS_PARAMS) ", 1, 0, 0); }\n";
    const char *target = _i ? "hip" : "cuda", *compiler = _i ? "hipcc" : NVCC;
    SKIP_UNLESS(have_program(compiler), "nvcc or hipcc");
    setenv("HIP_PLATFORM", "amd", 1);
    const char *spec =
        format("%s program swaps { inout u: f64[n]; inout v: f64[n]; param steps: i64;\n"
               "  repeat (steps) { let old = u; u = v; v = old; } }",
               actuals_spec());
    const char *source =
        generate(temp_file("k.fold", spec), _i ? "k.hip" : "k.cu", _i ? "gfx90a" : "sm_90");
    RUN_OK("cc", "-c", format("-DK=k_%s", target), format("-DLAUNCH=__wrap_%sLaunchKernel", target),
           format("-DCOUNT=%d", ACTUALS), temp_file("main.c", caller), "-o", temp_path("main.o"));
    RUN_OK(compiler, "-O2", _i ? "--offload-arch=gfx90a" : "-arch=sm_90",
           _i ? "-Werror" : "-Werror=all-warnings",
           _i ? "-Wall" : "-Xcompiler=-march=native,-Wall,-Wextra,-Werror", temp_path("main.o"),
           source, "-o", temp_path("main"), "-Xlinker", format("--wrap=%sLaunchKernel", target),
           "-Xlinker", "--wrap=hipGetDevice", "-Xlinker", "--wrap=hipDeviceGetAttribute");
    char *rest = (char *)RUN_OK(temp_path("main"));
    double values[ACTUALS];
    for (int i = 0; i < ACTUALS; i++) values[i] = strtod(rest, &rest);
    assert_actuals(values);
}

START_TEST(only_a_jit_file_holds_several_archs) {
    Outcome refused = RUN(FOLDC, KERNELS, "--arch", "sm_80,sm_90", "-o", temp_path("k.cu"));
    ck_assert_int_eq(refused.status, 2);
    assert_contains(refused.err, "--jit");
    RUN_OK(FOLDC, KERNELS, "--jit", "--target", "hip", "--arch", "gfx90a,gfx1030", "-o",
           temp_path("k.c"));
    RUN_OK("cc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Iruntime", "-c",
           temp_path("k.c"), "-o", temp_path("k.o"));
}

void add_tests(TCase *tests) {
    // FOLDC_TEST_ARCH, with FOLDC_NVRTC or FOLDC_HIPRTC, tries one arch on another release.
    bool only_one = getenv("FOLDC_TEST_ARCH");
    tcase_add_loop_test(tests, the_run_time_compilers_take_every_example, 0,
                        only_one ? 1 : COUNT_OF(rtc_archs));
    if (only_one) return;
    tcase_add_loop_test(tests, nvcc_takes_every_example_and_spills_nothing, 0, all_specs().count);
    tcase_add_loop_test(tests, hipcc_takes_every_example, 0, 2);
    tcase_add_loop_test(tests, the_first_variant_moves_16_bytes_at_a_time, 0,
                        2 * COUNT_OF(wide_examples));
    tcase_add_test(tests, a_small_block_does_not_make_hipcc_spill);
    tcase_add_loop_test(tests, a_reduction_moves_several_packs_of_16_bytes_through_registers, 0,
                        2 * COUNT_OF(wide_reductions));
    tcase_add_loop_test(tests, the_compilers_fuse_nothing, 0, 2);
    tcase_add_loop_test(tests, the_block_header_compiles, 0, 2);
    tcase_add_loop_test(tests, the_host_code_launches_or_refuses, 0, 2);
    tcase_add_loop_test(tests, a_programs_host_code_computes_its_params, 0, 2);
    tcase_add_test(tests, only_a_jit_file_holds_several_archs);
}
