// The stand-in for libamdhip64. Its header gives each function its real type and constants.
#include "stand_in.h"

#define __HIP_PLATFORM_AMD__ // NOLINT(bugprone-reserved-identifier): the header asks for it
#include <elf.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <string.h>

// ROCm 6 renames these by macros, and keeps the old ones for programs such as libfoldc.
#ifdef hipGetDeviceProperties
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
#undef hipDeviceProp_t
#define hipDeviceProp_t hipDeviceProp_tR0000
#endif

StandIn stand_in = {.devices = 2,
                    .arch = "gfx90a:sramecc+:xnack-",
                    .warp_size = 64,
                    .multiprocessors = 110,
                    .shared_bytes = 64 << 10,
                    .has_pools = true};

static hipError_t result(bool succeeded) {
    return succeeded ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipInit(unsigned flags) {
    return result(stand_in_call("init", "") && flags == 0);
}

hipError_t hipRuntimeGetVersion(int *runtimeVersion) {
    *runtimeVersion = HIP_VERSION;
    if (stand_in.release) *runtimeVersion += (stand_in.release - HIP_VERSION_MAJOR) * 10000000;
    return hipSuccess;
}

const char *hipGetErrorString(hipError_t hipError) {
    return hipError == hipErrorNoDevice ? "no device is detected" : "the stand-in refuses";
}

hipError_t hipGetDeviceCount(int *count) {
    *count = stand_in.devices;
    return *count ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *prop, int deviceId) {
    memset(prop, 0x55, sizeof *prop);
    snprintf(prop->name, sizeof prop->name, "Stand-in %d", deviceId);
    snprintf(prop->gcnArchName, sizeof prop->gcnArchName, "%s", stand_in.arch);
    prop->multiProcessorCount = stand_in.multiprocessors;
    prop->warpSize = stand_in.warp_size;
    prop->sharedMemPerBlock = (size_t)stand_in.shared_bytes;
    return result(deviceId < stand_in.devices);
}

hipError_t hipDeviceGetAttribute(int *pi, hipDeviceAttribute_t attr, int deviceId) {
    *pi = stand_in.has_pools;
    return result(attr == hipDeviceAttributeMemoryPoolsSupported && deviceId < stand_in.devices);
}

hipError_t hipGetDevice(int *deviceId) {
    *deviceId = stand_in.current;
    return hipSuccess;
}

hipError_t hipSetDevice(int deviceId) {
    stand_in.current = deviceId;
    return result(deviceId >= 0 && deviceId < stand_in.devices);
}

hipError_t hipDeviceSynchronize(void) {
    return result(stand_in_call("synchronize", ""));
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    return result(stand_in_load((StandInModule **)module, image, EM_AMDGPU));
}

// AMD's GPUs give dynamic shared memory up to the device's limit without being asked.
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *kname) {
    StandInFunction **found = (StandInFunction **)function;
    if (!stand_in_function(found, (StandInModule *)module, kname)) return hipErrorNotFound;
    (*found)->dynamic_limit = stand_in.shared_bytes;
    return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
    return result(stand_in_unload((StandInModule *)module));
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gridDimX, unsigned gridDimY,
                                 unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                                 unsigned blockDimZ, unsigned sharedMemBytes, hipStream_t stream,
                                 void **kernelParams, void **extra) {
    unsigned grid[] = {gridDimX, gridDimY, gridDimZ}, block[] = {blockDimX, blockDimY, blockDimZ};
    return result(stand_in_launch((StandInFunction *)f, grid, block, sharedMemBytes, stream,
                                  kernelParams, extra));
}

hipError_t hipMalloc(void **ptr, size_t size) {
    return result(stand_in_allocate(ptr, size, NULL));
}

hipError_t hipFree(void *ptr) {
    return result(stand_in_free(ptr, NULL));
}

hipError_t hipMallocAsync(void **dev_ptr, size_t size, hipStream_t stream) {
    return result(stand_in_allocate(dev_ptr, size, (void **)&stream));
}

hipError_t hipFreeAsync(void *dev_ptr, hipStream_t stream) {
    return result(stand_in_free(dev_ptr, (void **)&stream));
}

hipError_t hipMemcpy(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind) {
    memcpy(dst, src, sizeBytes);
    return result(stand_in_call("copy", "") && kind == hipMemcpyDefault);
}
