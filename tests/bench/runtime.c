// libfoldc's own costs, for a softmax, beside their targets: `make bench-runtime`.
#include "foldc.h"
#include "runtime/footprint.h"

#include <dlfcn.h>
#include <dlpack/dlpack.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TRIES = 5, LOADS = 1000, LAUNCHES = 200000, COLS = 8 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static foldc_kernel *load(const char *device) {
    foldc_option options[] = {{FOLDC_SPEC_FILE, "examples/learning/softmax.fold"},
                              {FOLDC_DEVICE, device}};
    foldc_kernel *kernel;
    if (foldc_load(options, 2, &kernel) == FOLDC_OK) return kernel;
    fprintf(stderr, "%s\n", foldc_error());
    exit(1);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *seconds) {
    qsort(seconds, TRIES, sizeof *seconds, ascending);
    return seconds[TRIES / 2];
}

static int remove_file(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void remove_cache(const char *folder) {
    nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

// Each try is the first load of a new process, so that it pays for every library it opens.
static double time_first_load(const char *device, const char *cache_to_remove) {
    double seconds[TRIES];
    for (int i = 0; i < TRIES; i++) {
        int ends[2];
        if (cache_to_remove) remove_cache(cache_to_remove);
        if (fflush(stdout) || pipe(ends)) exit(1);
        if (fork() == 0) {
            double start = now();
            load(device);
            double taken = now() - start;
            _exit(write(ends[1], &taken, sizeof taken) < 0);
        }
        close(ends[1]);
        if (read(ends[0], &seconds[i], sizeof *seconds) != sizeof *seconds) exit(1);
        close(ends[0]);
        wait(NULL);
    }
    return median(seconds);
}

static double time_added_by_launch(const foldc_kernel *kernel) {
    float in[COLS] = {0}, out[COLS];
    int64_t shape[] = {1, COLS};
    DLTensor x = {in, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0}, y = x;
    y.data = out;
    foldc_value values[] = {foldc_tensor("x", &x), foldc_tensor("y", &y)};
    foldc_any_function *any;
    int failed = foldc_function(kernel, &any);
    int (*softmax)(const float *, float *, int64_t, int64_t) = (__typeof__(softmax))any;
    double seconds[TRIES];
    for (int i = 0; i < TRIES && !failed; i++) {
        double start = now();
        for (int launch = 0; launch < LAUNCHES; launch++) failed |= softmax(in, out, 1, COLS);
        double middle = now();
        for (int launch = 0; launch < LAUNCHES; launch++) failed |= foldc_launch(kernel, values, 2);
        seconds[i] = (now() - middle - (middle - start)) / LAUNCHES;
    }
    if (failed) exit(1);
    return median(seconds);
}

// The driver is a stand-in, so this times all that leads to the cubin, and needs no GPU.
static void report_cubin(const char *cache) {
    if (!dlopen(BUILD_FOLDER "/tests/libcuda.so.1", RTLD_NOW)) {
        puts("cold load, to a cubin: skipped, for lack of the CUDA toolkit");
        return;
    }
    printf("cold load, to a cubin  %8.3f s   (target: under 0.5)\n",
           time_first_load("cuda", cache));
}

int main(void) {
    char cache[] = "/tmp/foldc-bench-XXXXXX";
    if (!mkdtemp(cache)) return 1;
    setenv("FOLDC_CACHE_DIR", cache, 1);
    setenv("FOLDC", BUILD_FOLDER "/foldc", 1);
    printf("cold load, on the CPU  %8.3f s   (target: under 1)\n", time_first_load("cpu", cache));
    printf("warm load              %8.3f ms  (target: under 2)\n",
           time_first_load("cpu", NULL) * 1e3);
    foldc_kernel *kernel = load("cpu");
    printf("added by a launch      %8.3f us  (target: under 1)\n",
           time_added_by_launch(kernel) * 1e6);
    foldc_release(kernel);

    for (int i = 0; i < LOADS; i++) foldc_release(load("cpu")); // fills the allocator's caches
    footprint();
    Footprint before = footprint();
    for (int i = 0; i < LOADS; i++) foldc_release(load("cpu"));
    Footprint after = footprint();
    printf("left by %d loads     %ld bytes, %ld mappings, %ld descriptors\n", LOADS,
           after.heap_bytes - before.heap_bytes, after.mappings - before.mappings,
           after.descriptors - before.descriptors);
    report_cubin(cache);
    remove_cache(cache);
    return 0;
}
