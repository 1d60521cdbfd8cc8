// What CUDA and HIP have in common, which is most of their drivers' functions.
// cuda.c and hip.c fill this in, so that building needs neither vendor's headers.
#ifndef FOLDC_RUNTIME_GPU_H
#define FOLDC_RUNTIME_GPU_H

#include "rtc.h"

// Functions return the vendor's result, which is 0 for success.
struct Driver {
    const char *target, *title;
    int device_type;
    int64_t max_threads; // along a grid's x
    Rtc *rtc;
    Library library;

    // The vendor's own ways.
    const char *(*explain)(int result);
    int (*select)(int id, Device *device); // an id that exists, or CURRENT_DEVICE
    int (*describe)(int id, GpuFacts *facts);
    // Makes the device current on this thread; `leave` undoes that, given what `enter` saved.
    int (*enter)(const Device *device, int *saved);
    void (*leave)(const Device *device, int saved);
    int (*prepare)(void *entry, const foldc_jit_function *function); // null if there is no need
    int (*copy)(void *to, const void *from, size_t bytes);

    // The library's.
    int (*version)(int *version);
    int (*init)(unsigned flags);
    int (*device_count)(int *count);
    int (*module_load)(void **module, const void *image);
    int (*module_function)(void **entry, void *module, const char *name);
    int (*module_unload)(void *module);
    int (*launch)(void *entry, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                  void **parameters, void **extra);
    int (*allocate)(void **memory, size_t bytes);
    int (*free)(void *memory);
    int (*allocate_async)(void **memory, size_t bytes, void *stream); // with GpuFacts.has_pools
    int (*free_async)(void *memory, void *stream);
    int (*synchronize)(void);

    atomic_int count; // of devices; 0 until the driver has started
};

extern Driver rt_cuda, rt_hip;

// Members of a Library.
#define IN_ROCM .home_setting = "ROCM_PATH", .home = "/opt/rocm"

// Turns a vendor's result into a status, with a message that says what was being done.
int rt_gpu_check(const Driver *driver, int result, const char *doing);

// Makes one call of the driver's with the device current.
#define ON_DEVICE(device, doing, call)                                  \
    __extension__({                                                     \
        int saved_, result_ = (device)->driver->enter(device, &saved_); \
        if (!result_) {                                                 \
            result_ = (call);                                           \
            (device)->driver->leave(device, saved_);                    \
        }                                                               \
        rt_gpu_check((device)->driver, result_, doing);                 \
    })

#endif
