// NVIDIA's driver API, from CUDA 11.2 on.
#include "gpu.h"

#include <dlpack/dlpack.h>

// From <cuda.h>.
enum {
    DEVICE_WARP_SIZE = 10,
    DEVICE_MULTIPROCESSORS = 16,
    DEVICE_MAJOR = 75,
    DEVICE_MINOR = 76,
    DEVICE_SHARED_OPTIN = 97,
    DEVICE_POOLS = 115,
    DEVICE_CLUSTERS = 120,
    FUNCTION_DYNAMIC_SHARED = 8,
    FUNCTION_LARGE_CLUSTERS = 14,
};
enum { PORTABLE_CLUSTER = 8, MAX_DEVICES = 256, INVALID_DEVICE = 101, CONTEXT_IS_DESTROYED = 709 };

// A CUdevice is taken to be its ordinal, as CUDA's own runtime takes it.
static struct {
    int (*error_string)(int result, const char **text);
    int (*name)(char *name, int room, int device);
    int (*attribute)(int *value, int attribute, int device);
    int (*retain_primary)(void **context, int device);
    int (*current)(void **context);
    int (*current_device)(int *device);
    int (*context_id)(void *context, unsigned long long *id); // since 12.0
    int (*push)(void *context);
    int (*pop)(void **context);
    int (*set_attribute)(void *entry, int attribute, int value);
} cu;

static const char *explain(int result) {
    const char *text = NULL;
    return !cu.error_string(result, &text) && text ? text : "unknown error";
}

// It is never released: that could destroy it, and making it again takes a good part of a second.
static int primary_context(int id, void **context) {
    static _Atomic(void *) retained[MAX_DEVICES];
    if (id >= MAX_DEVICES) return INVALID_DEVICE;
    *context = retained[id];
    if (*context) return 0;
    TRY(cu.retain_primary(context, id));
    retained[id] = *context;
    return 0;
}

// A new context may lie where a destroyed one did.
static int identify(Device *device) {
    unsigned long long identity = (uintptr_t)device->context;
    if (cu.context_id) TRY(cu.context_id(device->context, &identity));
    device->identity = identity;
    return 0;
}

static int select_context(int id, Device *device) {
    TRY(cu.current(&device->context));
    if (device->context) TRY(cu.current_device(&device->id));
    if (!device->context || (id != CURRENT_DEVICE && id != device->id)) {
        device->id = id == CURRENT_DEVICE ? 0 : id;
        TRY(primary_context(device->id, &device->context));
    }
    int result = identify(device);
    if (result != CONTEXT_IS_DESTROYED) return result;
    // A primary context may be current or retained and yet not exist, as after cudaDeviceReset.
    TRY(cu.retain_primary(&device->context, device->id));
    return identify(device);
}

static int describe(int id, GpuFacts *facts) {
    int major, minor;
    TRY(cu.name(facts->name, sizeof facts->name, id));
    TRY(cu.attribute(&major, DEVICE_MAJOR, id));
    TRY(cu.attribute(&minor, DEVICE_MINOR, id));
    TRY(cu.attribute(&facts->warp_size, DEVICE_WARP_SIZE, id));
    TRY(cu.attribute(&facts->multiprocessors, DEVICE_MULTIPROCESSORS, id));
    TRY(cu.attribute(&facts->shared_bytes, DEVICE_SHARED_OPTIN, id));
    // An older driver knows neither attribute, and has neither feature.
    if (cu.attribute(&facts->has_clusters, DEVICE_CLUSTERS, id)) facts->has_clusters = 0;
    if (cu.attribute(&facts->has_pools, DEVICE_POOLS, id)) facts->has_pools = 0;
    snprintf(facts->arch, sizeof facts->arch, "sm_%d%d", major, minor);
    return 0;
}

static int enter(const Device *device, int *pushed) {
    void *current;
    TRY(cu.current(&current));
    *pushed = current != device->context;
    return *pushed ? cu.push(device->context) : 0;
}

static void leave(const Device *device, int pushed) {
    void *popped = device->context;
    if (pushed) cu.pop(&popped);
}

// The default limit of 48 KiB counts static shared memory too, so any dynamic amount is declared.
// Launches that share a function come in rising order of shared memory, so the most is set last.
static int prepare(void *entry, const foldc_jit_function *function) {
    if (function->shared_bytes)
        TRY(cu.set_attribute(entry, FUNCTION_DYNAMIC_SHARED, function->shared_bytes));
    if (function->cluster <= PORTABLE_CLUSTER) return 0;
    return cu.set_attribute(entry, FUNCTION_LARGE_CLUSTERS, 1);
}

static const Symbol driver_symbols[] = {
    {"cuInit", &rt_cuda.init, false},
    {"cuDeviceGetCount", &rt_cuda.device_count, false},
    {"cuModuleLoadData", &rt_cuda.module_load, false},
    {"cuModuleGetFunction", &rt_cuda.module_function, false},
    {"cuModuleUnload", &rt_cuda.module_unload, false},
    {"cuLaunchKernel", &rt_cuda.launch, false},
    {"cuMemAlloc_v2", &rt_cuda.allocate, false},
    {"cuMemFree_v2", &rt_cuda.free, false},
    {"cuMemAllocAsync", &rt_cuda.allocate_async, false},
    {"cuMemFreeAsync", &rt_cuda.free_async, false},
    {"cuMemcpy", &rt_cuda.copy, false},
    {"cuCtxSynchronize", &rt_cuda.synchronize, false},
    {"cuDriverGetVersion", &rt_cuda.version, false},
    {"cuGetErrorString", &cu.error_string, false},
    {"cuDeviceGetName", &cu.name, false},
    {"cuDeviceGetAttribute", &cu.attribute, false},
    {"cuDevicePrimaryCtxRetain", &cu.retain_primary, false},
    {"cuCtxGetCurrent", &cu.current, false},
    {"cuCtxGetDevice", &cu.current_device, false},
    {"cuCtxGetId", &cu.context_id, true},
    {"cuCtxPushCurrent_v2", &cu.push, false},
    {"cuCtxPopCurrent_v2", &cu.pop, false},
    {"cuFuncSetAttribute", &cu.set_attribute, false},
    {0},
};

Driver rt_cuda = {
    .target = "cuda",
    .title = "CUDA",
    .device_type = kDLCUDA,
    .max_threads = INT64_MAX,
    .rtc = &rt_nvrtc,
    .library = {.title = "the CUDA driver (libcuda.so.1)",
                .advice = "it comes with NVIDIA's driver, and the device sim:sm_90 needs none",
                .sonames = {"libcuda.so.1"},
                .symbols = driver_symbols},
    .explain = explain,
    .select = select_context,
    .describe = describe,
    .enter = enter,
    .leave = leave,
    .prepare = prepare,
};
