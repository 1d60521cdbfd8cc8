// A host that uses OpenMP, forks, and only then opens libfoldc, as a data loader's worker may.
#include <foldc.h>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MANY = 1 << 22, PATIENCE = 60 };

static float data[MANY];

static int triple(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) return 1;
    __typeof__(foldc_load) *load = NULL;
    __typeof__(foldc_function) *function_of = NULL;
    *(void **)&load = dlsym(library, "foldc_load");
    *(void **)&function_of = dlsym(library, "foldc_function");
    foldc_option options[] = {
        {FOLDC_SPEC_TEXT, "reduce k { in x: f32[n]; out y: f32[n]; y = 3 * x; }"},
        {FOLDC_ARCH, "scalar"}};
    foldc_kernel *kernel = NULL;
    foldc_any_function *any = NULL;
    if (load(options, 2, &kernel) || function_of(kernel, &any)) return 1;
    return ((int (*)(const float *, float *, int64_t))any)(data, data, MANY) || data[MANY - 1] != 3;
}

int main(int argc, char **argv) {
#pragma omp parallel for
    for (int i = 0; i < MANY; i++) data[i] = 1;
    if (fork() == 0) alarm(PATIENCE), _exit(triple(argv[argc - 1]));
    int status = 1;
    wait(&status);
    return status != 0;
}
