// Memory on a kernel's device: the application's, and the workspaces that launches borrow.
#include "gpu.h"
#include "kernel.h"

static int allocate(const Device *device, size_t bytes, const char *doing, void **memory) {
    if (!bytes) bytes = 1; // which CUDA would refuse
    if (device->driver) return ON_DEVICE(device, doing, device->driver->allocate(memory, bytes));
    return posix_memalign(memory, WORKSPACE_ALIGNMENT, bytes) ? OUT_OF_MEMORY : FOLDC_OK;
}

// On a GPU, this first waits for whatever may use the memory.
static void release(const Device *device, void *memory) {
    const Driver *driver = device->driver;
    if (driver)
        ON_DEVICE(device, "free memory", (driver->synchronize(), driver->free(memory)));
    else
        free(memory);
}

int rt_borrow(const Device *device, size_t bytes, void *stream, void **memory) {
    const char *doing = "allocate a workspace";
    if (!device->facts.has_pools) return allocate(device, bytes, doing, memory);
    return ON_DEVICE(device, doing, device->driver->allocate_async(memory, bytes, stream));
}

void rt_give_back(const Device *device, void *memory, void *stream) {
    if (device->facts.has_pools)
        ON_DEVICE(device, "free a workspace", device->driver->free_async(memory, stream));
    else
        release(device, memory);
}

int foldc_device_type(const foldc_kernel *kernel) {
    const Driver *driver = kernel ? kernel->module.device.driver : NULL;
    return driver ? driver->device_type : kDLCPU;
}

int foldc_device_id(const foldc_kernel *kernel) {
    return kernel ? kernel->module.device.id : 0;
}

int foldc_allocate(const foldc_kernel *kernel, size_t bytes, void **memory) {
    NEEDS(memory);
    *memory = NULL;
    NEEDS(kernel);
    return allocate(&kernel->module.device, bytes, "allocate memory", memory);
}

void foldc_free(const foldc_kernel *kernel, void *memory) {
    if (kernel && memory) release(&kernel->module.device, memory);
}

int foldc_copy(const foldc_kernel *kernel, void *to, const void *from, size_t bytes) {
    NEEDS(kernel);
    if (!bytes) return FOLDC_OK;
    NEEDS(to);
    NEEDS(from);
    const Device *device = &kernel->module.device;
    if (device->driver) return ON_DEVICE(device, "copy", device->driver->copy(to, from, bytes));
    memcpy(to, from, bytes);
    return FOLDC_OK;
}

int foldc_synchronize(const foldc_kernel *kernel) {
    NEEDS(kernel);
    const Device *device = &kernel->module.device;
    if (!device->driver) return FOLDC_OK;
    return ON_DEVICE(device, "finish its work", device->driver->synchronize());
}
