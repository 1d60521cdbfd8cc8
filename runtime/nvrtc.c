// NVRTC, from CUDA 11.2 on.
#include "gpu.h"

#include <dlfcn.h>
#include <libgen.h>

static struct {
    int (*version)(int *major, int *minor);
    int (*arch_count)(int *count);
    int (*archs)(int *numbers);
    RtcOutput ptx;
} nvrtc;

// NVRTC asks the loader for this by name, which fails where NVRTC itself was found by its path.
static void open_builtins(void) {
    int major = 0, minor = 0;
    char path[PATH_MAX], beside[PATH_MAX + 64];
    nvrtc.version(&major, &minor);
    rt_library_path(&rt_nvrtc.library, path);
    snprintf(beside, sizeof beside, "%s/libnvrtc-builtins.so.%d.%d", dirname(path), major, minor);
    dlopen(beside, RTLD_NOW | RTLD_LOCAL);
}

// A driver cannot load the cubins of a later major release.
static int open_nvrtc(void) {
    int version = 0;
    char soname[32];
    if (rt_cuda.library.handle) rt_cuda.version(&version);
    snprintf(soname, sizeof soname, "libnvrtc.so.%d%s", version / 1000,
             version < 12000 ? ".2" : "");
    TRY(rt_library_open(&rt_nvrtc.library, version ? soname : NULL));
    open_builtins();
    return FOLDC_OK;
}

static int check_arch(const char *arch) {
    int numbers[256], count = 0;
    if (nvrtc.arch_count(&count) || count > LENGTH_OF(numbers) || nvrtc.archs(numbers)) count = 0;
    for (int i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "sm_%d", numbers[i]);
        if (rt_equal(name, arch)) return FOLDC_OK;
    }
    return FAIL(FOLDC_EMISSING, "this NVRTC does not know %s; set FOLDC_NVRTC to one that does",
                arch);
}

// The first shares the functions among the cores, and changes no instruction. CUDA 11 lacks it, and
// 12.4 complains of it.
static const char *const *options(void) {
    static const char *const all[] = {"--split-compile=0", "--std=c++17", "--fmad=false",
                                      "--ftz=false", NULL};
    int major = 0, minor = 0;
    nvrtc.version(&major, &minor);
    return major >= 13 ? all : all + 1;
}

int rt_survey_ptx(const char *source, const char *arch, char **ptx, char **report) {
    void *program = NULL;
    Bytes code = {0}, log = {0};
    TRY(rt_rtc_build(&rt_nvrtc, source, arch, "--ptxas-options=-v", &program));
    int status = rt_rtc_fetch(&rt_nvrtc, program, &nvrtc.ptx, &code);
    if (!status) status = rt_rtc_fetch(&rt_nvrtc, program, &rt_nvrtc.log, &log);
    rt_nvrtc.destroy(&program);
    *ptx = code.at, *report = log.at;
    return status;
}

static const Symbol symbols[] = {
    {"nvrtcCreateProgram", &rt_nvrtc.create, false},
    {"nvrtcCompileProgram", &rt_nvrtc.compile, false},
    {"nvrtcGetProgramLogSize", &rt_nvrtc.log.size, false},
    {"nvrtcGetProgramLog", &rt_nvrtc.log.get, false},
    {"nvrtcGetCUBINSize", &rt_nvrtc.code.size, false},
    {"nvrtcGetCUBIN", &rt_nvrtc.code.get, false},
    {"nvrtcGetPTXSize", &nvrtc.ptx.size, false},
    {"nvrtcGetPTX", &nvrtc.ptx.get, false},
    {"nvrtcDestroyProgram", &rt_nvrtc.destroy, false},
    {"nvrtcGetErrorString", &rt_nvrtc.explain, false},
    {"nvrtcVersion", &nvrtc.version, false},
    {"nvrtcGetNumSupportedArchs", &nvrtc.arch_count, false},
    {"nvrtcGetSupportedArchs", &nvrtc.archs, false},
    {0},
};

Rtc rt_nvrtc = {
    .compiler = {rt_rtc_find, rt_rtc_stamp, rt_rtc_compile},
    .library = {.title = "NVRTC",
                .advice = "install the CUDA toolkit, or set FOLDC_NVRTC to the path of libnvrtc.so",
                .setting = "FOLDC_NVRTC",
                .sonames = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"},
                .home_setting = "CUDA_HOME",
                .home = "/usr/local/cuda",
                .symbols = symbols},
    .open = open_nvrtc,
    .check_arch = check_arch,
    .options = options,
};
