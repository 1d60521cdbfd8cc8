// Calls two specialisations of examples/simulation/heat.fold, built by nvcc or hipcc, and prints
// the launches that they ask for. The linker's --wrap puts these functions in place of the
// vendor's.
#include "any.h"
#include "narrow.h"

#include <stdio.h>

#define JOIN(a, b) a##b
#define CALL(name, target) JOIN(name, target)

struct Size {
    unsigned x, y, z;
};
struct Arguments {
    const float *u;
    float *v, alpha;
    int64_t h, w;
};

static int warp_size = 64, result;

static int launch(Size grid, Size block, void **arguments, void *stream) {
    const Arguments *a = (const Arguments *)*arguments;
    printf("%u blocks of %ux%u, %g %dx%d on %s: ", grid.x, block.x, block.y, a->alpha, (int)a->h,
           (int)a->w, (const char *)stream);
    return result;
}

extern "C" {
int __wrap_cudaLaunchKernel(const void *, Size grid, Size block, void **arguments, size_t,
                            void *stream) {
    return launch(grid, block, arguments, stream);
}
int __wrap_hipLaunchKernel(const void *, Size grid, Size block, void **arguments, size_t,
                           void *stream) {
    return launch(grid, block, arguments, stream);
}
int __wrap_hipGetDevice(int *device) {
    return *device = 0;
}
int __wrap_hipDeviceGetAttribute(int *value, int, int) {
    *value = warp_size;
    return 0;
}
}

int main() {
    alignas(16) static float u[64 * 256], v[64 * 256];
    char stream[] = "mine";
    printf("%d\n", CALL(any, TARGET)(u, v, 0.5f, 64, 256, NULL, stream));
    printf("%d\n", CALL(narrow, TARGET)(u, v, 2, 9, 1, NULL, stream));
    printf("%d\n", CALL(narrow, TARGET)(u, v, 2, 9, 2, NULL, stream));
    printf("%d\n", CALL(any, TARGET)(u, u, 2, 9, 2, NULL, stream));
    printf("%d\n", CALL(any, TARGET)(NULL, NULL, 2, 0, 2, NULL, stream));
    result = 1;
    printf("%d\n", CALL(any, TARGET)(u, v, 2, 1, 1, NULL, stream));
    result = 0, warp_size = 32;
    printf("%d\n", CALL(any, TARGET)(u, v, 2, 1, 1, NULL, stream));
}
