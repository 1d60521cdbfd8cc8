// The back ends: what compiles for a device, and how its code is loaded and launched.
#ifndef FOLDC_RUNTIME_DEVICE_H
#define FOLDC_RUNTIME_DEVICE_H

#include "base.h"
#include "survey.h"

typedef struct Compiler Compiler;
struct Compiler {
    int (*find)(const Compiler *compiler, char path[PATH_MAX]);
    // As rt_stamp, for the compiler that `find` would now give, but cheaply. It gave `found`
    // before.
    Hash (*stamp)(const Compiler *compiler, const char *found);
    // The caller frees the code, after a failure too.
    int (*compile)(const Compiler *compiler, Bytes source, const char *arch, Bytes *code);
};

typedef struct Driver Driver;

typedef struct {
    const Compiler *compiler; // null for the device "none", whose kernels have only a manifest
    Driver *driver;           // null for the CPU, which also runs the simulator
    int id;
    void *context;     // CUDA's
    uint64_t identity; // tells it from other contexts, past ones too
    GpuFacts facts;    // for the CPU, `arch` is a digest of its features
} Device;

extern const Compiler rt_cc;

// cpu.c

Device rt_cpu(void);
// Maps a shared object, for good, and each distinct one only once.
int rt_cpu_load(Bytes code, void **library);

// gpu.c

struct foldc_jit_module {
    Device device;
    void *handle;
    const foldc_jit_function *functions;
    void **entries; // one per function
    int function_count;

    // Of a --jit file.
    int plan;
    foldc_jit_module *next;
};
typedef foldc_jit_module GpuModule;

enum { CURRENT_DEVICE = -1 };

// Null unless the target is "cuda" or "hip".
Driver *rt_driver(const char *target);
// Sets all but the facts, and is cheap enough for every launch.
int rt_gpu_select(Driver *driver, int id, Device *device);
int rt_gpu_describe(Device *device);

// The caller has set the module's device and functions.
int rt_gpu_load(GpuModule *module, Bytes code);
void rt_gpu_unload(GpuModule *module);

// Memory on any device. These two are ordered on the stream.
int rt_borrow(const Device *device, size_t bytes, void *stream, void **memory);
void rt_give_back(const Device *device, void *memory, void *stream);

#endif
