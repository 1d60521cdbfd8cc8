// hiprtc, from ROCm 5.2 on.
#include "gpu.h"

#include <libgen.h>
#include <unistd.h>

// A runtime may not know the version of code object that a later release makes.
static int open_hiprtc(void) {
    int version = 0;
    char soname[32];
    if (rt_hip.library.handle) rt_hip.version(&version);
    snprintf(soname, sizeof soname, "libhiprtc.so.%d", version / 10000000);
    return rt_library_open(&rt_hiprtc.library, version ? soname : NULL);
}

// hiprtc ends the process when it is given an arch that it does not know, and has no list of them.
// The compiler behind it has: comgr, which is installed beside it.
static int check_arch(const char *arch) {
    static int (*isa_count)(size_t *count), (*isa_name)(size_t index, const char **name);
    static const Symbol wanted[] = {{"amd_comgr_get_isa_count", &isa_count, false},
                                    {"amd_comgr_get_isa_name", &isa_name, false},
                                    {0}};
    static Library comgr = {.title = "hiprtc's compiler (libamd_comgr.so)",
                            .advice = "install it beside hiprtc",
                            .sonames = {"libamd_comgr.so.3", "libamd_comgr.so.2"},
                            .symbols = wanted};
    char path[PATH_MAX], beside[PATH_MAX + 32];
    rt_library_path(&rt_hiprtc.library, path);
    const char *folder = dirname(path);
    for (const char *const *soname = comgr.sonames; *soname; soname++) {
        snprintf(beside, sizeof beside, "%s/%s", folder, *soname);
        if (access(beside, F_OK) == 0) break;
    }
    TRY(rt_library_open(&comgr, beside));
    size_t count = 0;
    if (isa_count(&count)) count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name, *dash; // amdgcn-amd-amdhsa--gfx90a
        if (!isa_name(i, &name) && (dash = strstr(name, "--")) && rt_equal(dash + 2, arch))
            return FOLDC_OK;
    }
    return FAIL(FOLDC_EMISSING, "this hiprtc does not know %s; set FOLDC_HIPRTC to one that does",
                arch);
}

static const char *const *options(void) {
    static const char *const all[] = {"-O3", "-std=c++17", "-ffp-contract=off",
                                      "-fno-gpu-flush-denormals-to-zero", NULL};
    return all;
}

static const Symbol symbols[] = {
    {"hiprtcCreateProgram", &rt_hiprtc.create, false},
    {"hiprtcCompileProgram", &rt_hiprtc.compile, false},
    {"hiprtcGetProgramLogSize", &rt_hiprtc.log.size, false},
    {"hiprtcGetProgramLog", &rt_hiprtc.log.get, false},
    {"hiprtcGetCodeSize", &rt_hiprtc.code.size, false},
    {"hiprtcGetCode", &rt_hiprtc.code.get, false},
    {"hiprtcDestroyProgram", &rt_hiprtc.destroy, false},
    {"hiprtcGetErrorString", &rt_hiprtc.explain, false},
    {0},
};

Rtc rt_hiprtc = {
    .compiler = {rt_rtc_find, rt_rtc_stamp, rt_rtc_compile},
    .library = {.title = "hiprtc",
                .advice = "install ROCm, or set FOLDC_HIPRTC to the path of libhiprtc.so",
                .setting = "FOLDC_HIPRTC",
                // ROCm 5 has it inside the runtime.
                .sonames = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5",
                            "libamdhip64.so.5"},
                IN_ROCM,
                .symbols = symbols},
    .open = open_hiprtc,
    .check_arch = check_arch,
    .options = options,
};
