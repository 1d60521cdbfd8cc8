// Devices, modules and launches, for either vendor.
#include "gpu.h"

#include <inttypes.h>

int rt_gpu_check(const Driver *driver, int result, const char *doing) {
    if (!result) return FOLDC_OK;
    return FAIL(FOLDC_EDEVICE, "%s cannot %s: %s (error %d)", driver->title, doing,
                driver->explain(result), result);
}

Driver *rt_driver(const char *target) {
    return rt_equal(target, rt_cuda.target)  ? &rt_cuda
           : rt_equal(target, rt_hip.target) ? &rt_hip
                                             : NULL;
}

// Starts the driver if need be, and fails unless it has the device.
static int require_device(Driver *driver, int id) {
    if (!driver->count) {
        TRY(rt_library_open(&driver->library, NULL));
        int count = 0, result = driver->init(0);
        if (!result) result = driver->device_count(&count);
        if (result)
            return FAIL(FOLDC_EMISSING, "%s finds no device: %s (error %d)", driver->title,
                        driver->explain(result), result);
        if (!count) return FAIL(FOLDC_EMISSING, "%s finds no device", driver->title);
        driver->count = count;
    }
    if (id < driver->count) return FOLDC_OK;
    return FAIL(FOLDC_EMISSING, "there is no device %s:%d; the last is %s:%d", driver->target, id,
                driver->target, driver->count - 1);
}

int rt_gpu_select(Driver *driver, int id, Device *device) {
    TRY(require_device(driver, id));
    device->driver = driver;
    device->compiler = &driver->rtc->compiler;
    return rt_gpu_check(driver, driver->select(id, device), "open the device");
}

int rt_gpu_describe(Device *device) {
    const Driver *driver = device->driver;
    return rt_gpu_check(driver, driver->describe(device->id, &device->facts), "query the device");
}

int rt_survey_gpu(const char *target, int index, GpuFacts *facts) {
    Device device = {.driver = rt_driver(target), .id = index};
    NEEDS(device.driver);
    TRY(require_device(device.driver, index));
    TRY(rt_gpu_describe(&device));
    *facts = device.facts;
    return FOLDC_OK;
}

int rt_survey_compiler(const char *target, char path[PATH_MAX]) {
    const Driver *driver = rt_driver(target);
    const Compiler *compiler = driver ? &driver->rtc->compiler : &rt_cc;
    return compiler->find(compiler, path);
}

static int load_functions(GpuModule *module, const void *image) {
    const Driver *driver = module->device.driver;
    TRY(driver->module_load(&module->handle, image));
    int result = 0;
    for (int i = 0; i < module->function_count && !result; i++) {
        const foldc_jit_function *function = &module->functions[i];
        result = driver->module_function(&module->entries[i], module->handle, function->name);
        if (!result && driver->prepare) result = driver->prepare(module->entries[i], function);
    }
    if (result) driver->module_unload(module->handle);
    return result;
}

// The image is copied because it is ELF, which wants aligning, and the driver may read it later.
int rt_gpu_load(GpuModule *module, Bytes code) {
    size_t table = ((size_t)module->function_count + 1) / 2 * 2;
    module->entries = (void **)malloc(table * sizeof(void *) + code.length + 1);
    if (!module->entries) return OUT_OF_MEMORY;
    const void *image = memcpy((void *)(module->entries + table), code.at, code.length + 1);
    int status = ON_DEVICE(&module->device, "load the kernel", load_functions(module, image));
    if (status) free((void *)module->entries);
    return status;
}

// Launches may still be queued.
static int finish_and_unload(const Driver *driver, void *handle) {
    driver->synchronize();
    return driver->module_unload(handle);
}

void rt_gpu_unload(GpuModule *module) {
    const Device *device = &module->device;
    ON_DEVICE(device, "unload the kernel", finish_and_unload(device->driver, module->handle));
    free((void *)module->entries);
}

int foldc_jit_launch(const foldc_jit_module *module, int function, int64_t blocks,
                     const void *arguments, void *stream) {
    if (!module || function < 0 || function >= module->function_count)
        return FAIL(FOLDC_EDEVICE, "the module has no function %d", function);
    const Driver *driver = module->device.driver;
    const foldc_jit_function *shape = &module->functions[function];
    if (blocks == 0) return FOLDC_OK;
    if (blocks < 0 || blocks > INT32_MAX || blocks * shape->block[0] > driver->max_threads)
        return FAIL(FOLDC_EDEVICE,
                    "'%s' needs %" PRId64 " blocks, which is more than %s can launch", shape->name,
                    blocks, driver->title);
    return ON_DEVICE(&module->device, "launch the kernel",
                     driver->launch(module->entries[function], (unsigned)blocks, 1, 1,
                                    shape->block[0], shape->block[1], shape->block[2],
                                    shape->shared_bytes, stream, (void **)&arguments, NULL));
}
