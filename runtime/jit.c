// What `foldc --jit` files call. A file keeps a module for each context that it has been called in,
// in a list that only grows, so that finding one takes no lock.
#include "build.h"

// The plan for the device's own arch, or else the last that fits: they come oldest first.
static int choose_plan(const foldc_jit *jit, const GpuFacts *gpu, int *chosen) {
    *chosen = -1;
    for (int p = 0; p < jit->plan_count; p++) {
        const foldc_jit_plan *plan = &jit->plans[p];
        bool fits = plan->warp_size == gpu->warp_size;
        for (int i = 0; i < plan->function_count; i++)
            fits &= plan->functions[i].shared_bytes <= gpu->shared_bytes &&
                    (plan->functions[i].cluster <= 1 || gpu->has_clusters);
        if (fits) *chosen = p;
        if (fits && rt_equal(plan->arch, gpu->arch)) break;
    }
    if (*chosen >= 0) return FOLDC_OK;
    return FAIL(FOLDC_EDEVICE,
                "the kernel has no plan that fits this GPU; generate it with --arch %s", gpu->arch);
}

static int accept_module(void *module, Bytes manifest, Bytes code) {
    (void)manifest;
    return rt_gpu_load(module, code);
}

static int build_module(const foldc_jit *jit, GpuModule *module) {
    TRY(rt_gpu_describe(&module->device));
    TRY(choose_plan(jit, &module->device.facts, &module->plan));
    const foldc_jit_plan *plan = &jit->plans[module->plan];
    module->functions = plan->functions;
    module->function_count = plan->function_count;
    Bytes source = {0};
    for (const char *const *piece = plan->source; *piece; piece++) source.length += strlen(*piece);
    char *end = source.at = calloc(source.length + 1, 1);
    if (!end) return OUT_OF_MEMORY;
    for (const char *const *piece = plan->source; *piece; piece++) end = stpcpy(end, *piece);
    int status = rt_build(&(Build){
        .device = &module->device, .text = source, .accept = accept_module, .context = module});
    free(source.at);
    return status;
}

// Threads that race here each add a module; one is used from then on.
static int add_module(foldc_jit *jit, const Device *device, const GpuModule **added) {
    GpuModule *module = calloc(1, sizeof *module);
    if (!module) return OUT_OF_MEMORY;
    module->device = *device;
    int status = build_module(jit, module);
    if (status) {
        free(module);
        return status;
    }
    rt_lock();
    module->next = jit->modules;
    __atomic_store_n(&jit->modules, module, __ATOMIC_RELEASE);
    rt_unlock();
    *added = module;
    return FOLDC_OK;
}

static int find_module(foldc_jit *jit, const GpuModule **module, int *plan) {
    NEEDS(jit);
    NEEDS(module);
    NEEDS(plan);
    Driver *driver = rt_driver(jit->target);
    if (!driver) return FAIL(FOLDC_EDEVICE, "this libfoldc has no target '%s'", jit->target);
    Device device = {0};
    TRY(rt_gpu_select(driver, CURRENT_DEVICE, &device));
    *module = __atomic_load_n(&jit->modules, __ATOMIC_ACQUIRE);
    while (*module && (*module)->device.identity != device.identity) *module = (*module)->next;
    if (!*module) TRY(add_module(jit, &device, module));
    *plan = (*module)->plan;
    return FOLDC_OK;
}

int foldc_jit_load(foldc_jit *jit, const foldc_jit_module **module, int *plan) {
    return find_module(jit, module, plan) ? FOLDC_EDEVICE : FOLDC_OK;
}
