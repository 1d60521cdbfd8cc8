// Loading a kernel: options become a device, a cache key and a command line for the generator.
#include "build.h"
#include "kernel.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>

enum { MAX_SPEC = 16 << 20, LAST_OPTION = FOLDC_GENERATOR }; // foldc's own limit is lower

// The options that foldc takes as they are.
static const char *const flags[LAST_OPTION + 1] = {
    [FOLDC_KERNEL] = "-k", [FOLDC_DEFINE] = "-D", [FOLDC_SCHEDULE] = "-S", [FOLDC_INCLUDE] = "-I"};

typedef struct {
    const foldc_option *all;
    size_t count;
    const char *last[LAST_OPTION + 1]; // by key
} Request;

static int open_device(const char *name, Device *device) {
    if (rt_equal(name, "none")) return FOLDC_OK;
    if (rt_equal(name, "cpu") || strncmp(name, "sim:", strlen("sim:")) == 0) {
        *device = rt_cpu();
        return FOLDC_OK;
    }
    char target[8], *end = NULL;
    const char *colon = strchrnul(name, ':');
    snprintf(target, sizeof target, "%.*s", (int)(colon - name), name);
    Driver *driver = rt_driver(target);
    long id = *colon ? strtol(colon + 1, &end, 10) : CURRENT_DEVICE;
    if (!driver || (end && (end == colon + 1 || *end || id < 0 || id > INT_MAX)))
        return FAIL(FOLDC_EARGUMENT,
                    "a device is cpu, cuda[:N], hip[:N], sim:ARCH or none, not '%s'", name);
    TRY(rt_gpu_select(driver, (int)id, device));
    return rt_gpu_describe(device);
}

static int load_on_gpu(foldc_kernel *kernel, Bytes code) {
    const Manifest *m = &kernel->manifest;
    const GpuFacts *gpu = &kernel->module.device.facts;
    if (m->warp_size != gpu->warp_size)
        return FAIL(FOLDC_EDEVICE, "%s has warps of %d threads, but the plan for %s needs %d",
                    gpu->arch, gpu->warp_size, m->arch, m->warp_size);
    kernel->module.functions = m->functions;
    kernel->module.function_count = m->function_count;
    return rt_gpu_load(&kernel->module, code);
}

static int load_on_cpu(foldc_kernel *kernel, Bytes code) {
    void *library;
    TRY(rt_cpu_load(code, &library));
    *(void **)&kernel->packed = dlsym(library, "foldc_packed");
    *(void **)&kernel->simulator_error = dlsym(library, "foldc_sim_error");
    *(void **)&kernel->function = dlsym(library, kernel->manifest.symbol);
    if (kernel->packed && kernel->function) return FOLDC_OK;
    return FAIL(FOLDC_ECOMPILE, "the compiled kernel does not export '%s'",
                kernel->manifest.symbol);
}

static int accept_kernel(void *context, Bytes manifest, Bytes code) {
    foldc_kernel *kernel = context;
    int status = rt_manifest_read(manifest, &kernel->manifest);
    if (status == FOLDC_OK && kernel->module.device.compiler)
        status =
            kernel->module.device.driver ? load_on_gpu(kernel, code) : load_on_cpu(kernel, code);
    if (status) rt_manifest_free(&kernel->manifest);
    return status;
}

static Hash hash_folder(Hash key, const char *folder) {
    char resolved[PATH_MAX];
    if (realpath(folder, resolved)) return rt_hash_text(key, resolved);
    return rt_hash_text(realpath(".", resolved) ? rt_hash_text(key, resolved) : key, folder);
}

// Where a spec lies matters only if it can #include, so a cache still serves once it has moved.
static Hash hash_request(const Request *r, const char *name, Bytes spec) {
    bool includes = memchr(spec.at, '#', spec.length) || strstr(spec.at, "%:");
    Hash key = {0};
    if (includes) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s", name);
        key = hash_folder(key, dirname(path));
    }
    for (const foldc_option *option = r->all; option < r->all + r->count; option++) {
        if (!option->value || !flags[option->key]) continue;
        if (option->key != FOLDC_INCLUDE)
            key = rt_hash_text(rt_hash_text(key, flags[option->key]), option->value);
        else if (includes)
            key = hash_folder(key, option->value);
    }
    return key;
}

static int build_kernel(const Request *r, Bytes spec, foldc_kernel *kernel) {
    const char *name = r->last[FOLDC_SPEC_FILE] ? r->last[FOLDC_SPEC_FILE] : "<spec>";
    const char *device = r->last[FOLDC_DEVICE], *arch = r->last[FOLDC_ARCH];
    TRY(open_device(device, &kernel->module.device));
    if (!kernel->module.device.compiler) device = "ref"; // for which foldc plans nothing
    char report[64] = ""; // by which foldc plans for a GPU that it does not know
    if (kernel->module.device.driver) {
        const GpuFacts *gpu = &kernel->module.device.facts;
        device = foldc_device_type(kernel) == kDLCUDA ? "cuda" : "hip";
        if (!arch) arch = gpu->arch;
        if (rt_equal(arch, gpu->arch))
            snprintf(report, sizeof report, "%d,%d,%d,%d", gpu->warp_size, gpu->multiprocessors,
                     gpu->shared_bytes, gpu->has_clusters);
    }
    const char **argv = (const char **)calloc(2 * r->count + 11, sizeof *argv), **next = argv;
    if (!argv) return OUT_OF_MEMORY;
    *++next = "module";
    *++next = "--device", *++next = device;
    if (arch) *++next = "--arch", *++next = arch;
    if (*report) *++next = "--report", *++next = report;
    for (const foldc_option *option = r->all; option < r->all + r->count; option++)
        if (option->value && flags[option->key])
            *++next = flags[option->key], *++next = option->value;
    *++next = "--", *++next = name;
    Hash key = rt_hash_text(rt_hash_text(hash_request(r, name, spec), device), arch ? arch : "");
    int status = rt_build(&(Build){.device = &kernel->module.device,
                                   .text = spec,
                                   .key = key,
                                   .generator = r->last[FOLDC_GENERATOR],
                                   .argv = argv,
                                   .report = report,
                                   .accept = accept_kernel,
                                   .context = kernel});
    free((void *)argv);
    return status;
}

// The spec is read once, so what is hashed is what is compiled.
static int load(const Request *r, foldc_kernel *kernel) {
    const char *text = r->last[FOLDC_SPEC_TEXT], *path = r->last[FOLDC_SPEC_FILE];
    if (text) return build_kernel(r, (Bytes){(char *)text, strlen(text)}, kernel);
    if (!path) return FAIL(FOLDC_EARGUMENT, "a load needs FOLDC_SPEC_FILE or FOLDC_SPEC_TEXT");
    Bytes spec;
    if (!rt_read_path(path, MAX_SPEC, &spec))
        return FAIL(FOLDC_ESPEC, "cannot read '%s': %s", path, strerror(errno));
    int status = build_kernel(r, spec, kernel);
    free(spec.at);
    return status;
}

int foldc_load(const foldc_option *options, size_t count, foldc_kernel **kernel) {
    NEEDS(kernel);
    *kernel = NULL;
    NEEDS(options);
    const char *generator = rt_setting("FOLDC");
    Request request = {options, count, {[FOLDC_DEVICE] = "cpu"}};
    request.last[FOLDC_GENERATOR] = generator ? generator : "foldc";
    for (const foldc_option *option = options; option < options + count; option++) {
        if (!option->value) continue;
        if (option->key < FOLDC_SPEC_FILE || option->key > LAST_OPTION)
            return FAIL(FOLDC_EARGUMENT, "libfoldc %s has no option %d", foldc_version(),
                        option->key);
        request.last[option->key] = option->value;
    }
    foldc_kernel *loaded = calloc(1, sizeof *loaded);
    if (!loaded) return OUT_OF_MEMORY;
    int status = load(&request, loaded);
    if (status)
        free(loaded);
    else
        *kernel = loaded;
    return status;
}

void foldc_release(foldc_kernel *kernel) {
    if (!kernel) return;
    if (kernel->module.device.driver) rt_gpu_unload(&kernel->module);
    rt_manifest_free(&kernel->manifest);
    free(kernel);
}

const char *foldc_name(const foldc_kernel *kernel) {
    return kernel ? kernel->manifest.name : "";
}

const char *foldc_arch(const foldc_kernel *kernel) {
    return kernel ? kernel->manifest.arch : "";
}

const foldc_argument *foldc_argument_at(const foldc_kernel *kernel, size_t index) {
    if (!kernel || index >= (size_t)kernel->manifest.formal_count) return NULL;
    return &kernel->manifest.formals[index].facts;
}

const char *foldc_dim_at(const foldc_kernel *kernel, size_t index) {
    for (int id = 0; kernel && id < kernel->manifest.extent_count; id++) {
        const Extent *extent = &kernel->manifest.extents[id];
        if (extent->kind == EXTENT_FREE && index-- == 0) return extent->name;
    }
    return NULL;
}
