// What the tests on the stand-in drivers share.
#ifndef FOLDC_TESTS_VENDORS_H
#define FOLDC_TESTS_VENDORS_H

#include "calls.h"
#include "stand_in/stand_in.h"

#include <dlfcn.h>

typedef struct {
    const char *target, *library, *setting;
    const char *reported, *arch, *unknown;
    int warp_size, device_type;
    int first; // what is current while device 0 is in use; device 1 has the next
} Vendor;

static const Vendor vendors[] = {
    {"cuda", "libcuda.so.1", "FOLDC_NVRTC", "sm_90", "sm_90", "sm_999", 32, kDLCUDA, 1},
    {"hip", "libamdhip64.so.7", "FOLDC_HIPRTC", "gfx90a:sramecc+:xnack-", "gfx90a", "gfx9999", 64,
     kDLROCM, 0},
};

static inline StandIn *open_stand_in(const Vendor *vendor) {
    void *library = dlopen(format(BUILD_FOLDER "/tests/%s", vendor->library), RTLD_NOW);
    return library ? dlsym(library, "stand_in") : NULL;
}

#define START_WITH_STAND_IN               \
    const Vendor *vendor = &vendors[_i];  \
    StandIn *gpu = open_stand_in(vendor); \
    SKIP_UNLESS(gpu, format("the toolkit for %s", vendor->target))

// The calls since the last look.
static inline const char *calls(StandIn *gpu) {
    const char *log = format("%s", gpu->log);
    *gpu->log = 0;
    return log;
}

static inline DLTensor on_device(const foldc_kernel *kernel, DLTensor tensor) {
    tensor.device = (DLDevice){foldc_device_type(kernel), foldc_device_id(kernel)};
    size_t bytes = sizeof(float);
    for (int axis = 0; axis < tensor.ndim; axis++) bytes *= (size_t)tensor.shape[axis];
    assert_ok(foldc_allocate(kernel, bytes, &tensor.data));
    return tensor;
}

// The launcher that --jit writes and the runtime's reading of a manifest share no code. With
// these flags, a compiler fuses products and sums if it is let.
static inline void *open_jit_file(const Vendor *vendor, const char *path, const char *kernel) {
    RUN_OK(FOLDC, path, "-k", kernel, "--jit", "--target", vendor->target, "--arch", vendor->arch,
           "-o", temp_path("k.c"));
    RUN_OK("cc", "-O2", "-march=native", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
           "-Iruntime", temp_path("k.c"), "-L", BUILD_FOLDER, "-lfoldc", "-lm", "-Xlinker",
           "-rpath", "-Xlinker", BUILD_FOLDER, "-o", temp_path("k.so"));
    void *file = dlopen(temp_path("k.so"), RTLD_NOW);
    ck_assert_msg(file, "%s", dlerror());
    return file;
}

#endif
