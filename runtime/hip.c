// AMD's HIP runtime, from ROCm 5.2 on.
#include "gpu.h"

#include <dlpack/dlpack.h>

// From <hip/hip_runtime_api.h>.
enum { COPY_BY_ADDRESS = 4 };

// hipDeviceProp_t as ROCm 5 has it. Later releases keep that layout under the old function's name.
typedef struct {
    char name[256];
    size_t global_bytes, shared_bytes;
    int registers, warp_size;
    char unused[56];
    int multiprocessors;
    char also_unused[56], arch[256], rest[140];
} Properties;

static struct {
    int (*properties)(Properties *properties, int device);
    int (*current)(int *device);
    int (*make_current)(int device);
    int (*copy)(void *to, const void *from, size_t bytes, int direction);
} hip;

static int select_device(int id, Device *device) {
    device->id = id;
    if (id == CURRENT_DEVICE) TRY(hip.current(&device->id));
    device->identity = (uint64_t)device->id;
    return 0;
}

// Code for "gfx90a" runs with any of the features in "gfx90a:sramecc+:xnack-". Memory pools are not
// used, as on some Radeon cards they fail, or give zeros across streams.
static int describe(int id, GpuFacts *facts) {
    Properties device = {0};
    TRY(hip.properties(&device, id));
    *facts = (GpuFacts){.warp_size = device.warp_size,
                        .multiprocessors = device.multiprocessors,
                        .shared_bytes = (int)device.shared_bytes};
    snprintf(facts->name, sizeof facts->name, "%.255s", device.name);
    snprintf(facts->arch, sizeof facts->arch, "%.63s", device.arch);
    facts->arch[strcspn(facts->arch, ":")] = 0;
    return 0;
}

static int enter(const Device *device, int *previous) {
    TRY(hip.current(previous));
    return *previous == device->id ? 0 : hip.make_current(device->id);
}

static void leave(const Device *device, int previous) {
    if (previous != device->id) hip.make_current(previous);
}

static int copy(void *to, const void *from, size_t bytes) {
    return hip.copy(to, from, bytes, COPY_BY_ADDRESS);
}

static const Symbol driver_symbols[] = {
    {"hipInit", &rt_hip.init, false},
    {"hipRuntimeGetVersion", &rt_hip.version, false},
    {"hipGetDeviceCount", &rt_hip.device_count, false},
    {"hipModuleLoadData", &rt_hip.module_load, false},
    {"hipModuleGetFunction", &rt_hip.module_function, false},
    {"hipModuleUnload", &rt_hip.module_unload, false},
    {"hipModuleLaunchKernel", &rt_hip.launch, false},
    {"hipMalloc", &rt_hip.allocate, false},
    {"hipFree", &rt_hip.free, false},
    {"hipDeviceSynchronize", &rt_hip.synchronize, false},
    {"hipGetErrorString", &rt_hip.explain, false},
    {"hipGetDeviceProperties", &hip.properties, false},
    {"hipGetDevice", &hip.current, false},
    {"hipSetDevice", &hip.make_current, false},
    {"hipMemcpy", &hip.copy, false},
    {0},
};

Driver rt_hip = {
    .target = "hip",
    .title = "HIP",
    .device_type = kDLROCM,
    .max_threads = UINT32_MAX,
    .rtc = &rt_hiprtc,
    .library = {.title = "the HIP runtime (libamdhip64.so)",
                .advice = "it comes with ROCm, and the device sim:gfx942 needs none",
                .sonames = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"},
                IN_ROCM,
                .symbols = driver_symbols},
    .select = select_device,
    .describe = describe,
    .enter = enter,
    .leave = leave,
    .copy = copy,
};
