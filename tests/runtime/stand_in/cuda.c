// The stand-in for libcuda. <cuda.h> gives each function its real symbol, type and constants.
#include "stand_in.h"

#include <cuda.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

StandIn stand_in = {.devices = 2,
                    .arch = "sm_90",
                    .warp_size = 32,
                    .multiprocessors = 132,
                    .shared_bytes = 227 << 10,
                    .has_pools = true};

static bool started;
static int stack[8], depth, resets;

static CUresult result(bool succeeded) {
    if (!started) return CUDA_ERROR_NOT_INITIALIZED;
    return succeeded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

#define IN_CONTEXT(call) (stand_in.current ? result(call) : CUDA_ERROR_INVALID_CONTEXT)

// A context is an address in here, whose offset is its number.
static char contexts[64];

static CUcontext context_at(int number) {
    return number ? (CUcontext)&contexts[number] : NULL;
}

CUresult cuInit(unsigned Flags) {
    if (!started) started = stand_in_call("init", "") && stand_in.devices && Flags == 0;
    return started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NO_DEVICE ? "no device is detected" : "the stand-in refuses";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = stand_in.devices;
    return result(true);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, (size_t)len, "Stand-in %d", dev);
    return result(dev < stand_in.devices);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    int arch = (int)strtol(stand_in.arch + strlen("sm_"), NULL, 10);
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *pi = arch / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *pi = arch % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *pi = stand_in.multiprocessors; break;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *pi = stand_in.warp_size; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *pi = stand_in.shared_bytes; break;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: *pi = arch >= 90; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *pi = stand_in.has_pools; break;
    default: return result(false);
    }
    return result(dev < stand_in.devices);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    *pctx = context_at(dev + 1);
    resets += stand_in.is_reset;
    stand_in.is_reset = false;
    return result(stand_in_call("retain", "") && dev < stand_in.devices);
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = context_at(stand_in.current);
    return result(true);
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = stand_in.current < OWN_CONTEXT ? stand_in.current - 1 : 1;
    return IN_CONTEXT(true);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    if (stand_in.is_reset) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    *ctxId = (size_t)((char *)ctx - contexts) + (size_t)resets * sizeof contexts;
    return result(ctx != NULL);
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    if (!ctx || depth == sizeof stack / sizeof *stack) return result(false);
    stack[depth++] = stand_in.current;
    stand_in.current = (int)((char *)ctx - contexts);
    return result(true);
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
    *pctx = context_at(stand_in.current);
    stand_in.current = stack[--depth];
    return result(true);
}

CUresult cuCtxSynchronize(void) {
    return IN_CONTEXT(stand_in_call("synchronize", ""));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return IN_CONTEXT(stand_in_load((StandInModule **)module, image, EM_CUDA));
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    return IN_CONTEXT(stand_in_function((StandInFunction **)hfunc, (StandInModule *)hmod, name));
}

CUresult cuModuleUnload(CUmodule hmod) {
    return IN_CONTEXT(stand_in_unload((StandInModule *)hmod));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    if (attrib == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        return IN_CONTEXT(stand_in_call("allow_large_clusters", "") && value == 1);
    ((StandInFunction *)hfunc)->dynamic_limit = value;
    return IN_CONTEXT(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                      value <= stand_in.shared_bytes);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    unsigned grid[] = {gridDimX, gridDimY, gridDimZ}, block[] = {blockDimX, blockDimY, blockDimZ};
    return IN_CONTEXT(stand_in_launch((StandInFunction *)f, grid, block, sharedMemBytes, hStream,
                                      kernelParams, extra));
}

static void *on_host(CUdeviceptr address) {
    void *pointer;
    memcpy((void *)&pointer, &address, sizeof pointer);
    return pointer;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    return IN_CONTEXT(stand_in_allocate((void **)dptr, bytesize, NULL));
}

CUresult cuMemFree(CUdeviceptr dptr) {
    return IN_CONTEXT(stand_in_free(on_host(dptr), NULL));
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
    return IN_CONTEXT(stand_in_allocate((void **)dptr, bytesize, (void **)&hStream));
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
    return IN_CONTEXT(stand_in_free(on_host(dptr), (void **)&hStream));
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
    memcpy(on_host(dst), on_host(src), ByteCount);
    return IN_CONTEXT(stand_in_call("copy", ""));
}

// NVRTC asks the driver, if it finds one, for a cache of its own.
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId) {
    (void)pExportTableId;
    *ppExportTable = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}
