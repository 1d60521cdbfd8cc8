// A loaded kernel, and one call of it.
#ifndef FOLDC_RUNTIME_KERNEL_H
#define FOLDC_RUNTIME_KERNEL_H

#include "device.h"
#include "manifest.h"

enum { WORKSPACE_ALIGNMENT = 256 };

// Nothing in it changes once it is loaded.
struct foldc_kernel {
    Manifest manifest;
    GpuModule module; // for the CPU and the simulator, only its device is set
    int (*packed)(void *const *slots);
    const char *(*simulator_error)(void); // of a simulated kernel
    foldc_any_function *function;
};

typedef struct {
    const foldc_kernel *kernel;
    char *packet;
    uint64_t *values; // of the manifest's steps
    int64_t sizes[DIM_LIMIT];
    const DLTensor **tensors; // by argument; null for a param, and where none is given
    int64_t *elements;        // by argument
    void *stream;
    const foldc_value *workspace;
} Call;

// Declares a call with its arrays on the stack, so that a launch allocates nothing.
#define DECLARE_CALL(call, of)                                              \
    uint64_t call##_packet[(of)->manifest.packet_bytes / sizeof(uint64_t)]; \
    uint64_t call##_values[(of)->manifest.step_count + 1];                  \
    const DLTensor *call##_tensors[(of)->manifest.formal_count + 1];        \
    int64_t call##_elements[(of)->manifest.formal_count + 1];               \
    Call call = {.kernel = (of),                                            \
                 .packet = (char *)call##_packet,                           \
                 .values = call##_values,                                   \
                 .tensors = call##_tensors,                                 \
                 .elements = call##_elements}

// Matches the values to the kernel's arguments, works out every size and runs the kernel's checks.
// For a launch it also needs every tensor and param, and checks the tensors' memory.
int rt_bind(Call *call, const foldc_value *values, size_t count, bool is_launch);

static inline bool rt_is_written(const Formal *formal) {
    return formal->facts.role == FOLDC_OUTPUT || formal->facts.role == FOLDC_INOUT;
}

static inline void rt_put(char *packet, int offset, uint64_t word) {
    memcpy(packet + offset, &word, sizeof word);
}

// What the packet holds for a tensor.
static inline char *rt_address(const char *packet, const Formal *formal) {
    char *address;
    memcpy((void *)&address, packet + formal->offset, sizeof address);
    return address;
}

// A call on a GPU that has passed its checks: of the loaded kernel, or of one of its callees.
typedef struct {
    const GpuModule *module;
    void *stream;
    const Manifest *manifest;
    char *packet;
    const uint64_t *values;
    char *workspace; // null if it needs none
} Dispatch;

// `offset` is a value.
static inline char *rt_in_workspace(const Dispatch *call, int offset) {
    return call->workspace ? call->workspace + call->values[offset] : NULL;
}

// Each enqueues the call's launches.
int rt_dispatch(const Dispatch *call);
int rt_dispatch_program(const Dispatch *call);

#endif
