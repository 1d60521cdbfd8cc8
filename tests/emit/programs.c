// A user of the programs of programs.fold. It prints each promise that they break.
#include "generated.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? 0 : printf("line %d: %s\n", __LINE__, #condition))
#define HOLDS(array, first, second) ((array)[0] == (first) && (array)[1] == (second))
#define HAS_TYPE(function, ...) _Static_assert(_Generic(function, __VA_ARGS__: 1, default: 0), "")

HAS_TYPE(diffuse, int (*)(const float *, float *, int64_t, int64_t, int64_t));
HAS_TYPE(diffuse_cpu, int (*)(const float *, float *, int64_t, int64_t, int64_t, void *));
HAS_TYPE(diffuse_cpu_workspace, size_t (*)(int64_t, int64_t, int64_t));

static void refusals_write_nothing(void) {
    float x[] = {1, 2}, z[] = {10, 20, 30}, y[] = {7, 7}, sum[] = {5, 5};
    EXPECT(accumulate(x, z, y, sum, 1, 2, 3) == FOLDC_ESIZE);
    EXPECT(accumulate(x, z, y, sum, 0, 2, 3) == FOLDC_ESIZE);
    EXPECT(accumulate_sizes(0, 2, 3) == FOLDC_ESIZE);
    EXPECT(accumulate(x, z, y, NULL, 1, 2, 2) == FOLDC_ENULL);
    // `add` alone may work in place.
    EXPECT(accumulate(y, z, y, sum, 1, 2, 2) == FOLDC_EOVERLAP);
    EXPECT(accumulate(x, z, y, y, 1, 2, 2) == FOLDC_EOVERLAP);
    EXPECT(accumulate(x, z, z + 1, sum, 1, 2, 2) == FOLDC_EOVERLAP);
    EXPECT(HOLDS(y, 7, 7) && HOLDS(sum, 5, 5) && HOLDS(z + 1, 20, 30));

    EXPECT(accumulate(x, z, y, sum, 2, 2, 2) == FOLDC_OK && HOLDS(y, 22, 44) && HOLDS(sum, 6, 7));
    EXPECT(accumulate(x, x, y, sum, 1, 2, 2) == FOLDC_OK && HOLDS(y, 3, 6));
    EXPECT(accumulate(NULL, NULL, NULL, NULL, 3, 0, 0) == FOLDC_OK);
}

// In a grid of one row, a step keeps half of each cell and gives a quarter to each neighbour.
static void the_pair_takes_a_workspace(void) {
    const float start[] = {64, 0, 0, 0};
    float u[4];
    size_t bytes = diffuse_cpu_workspace(2, 1, 4);
    void *workspace = memset(aligned_alloc(256, bytes / 256 * 256 + 256), 0xFF, bytes);
    EXPECT(diffuse_cpu(start, u, 2, 1, 4, workspace) == FOLDC_OK && HOLDS(u, 24, 16) &&
           HOLDS(u + 2, 8, 16));
    EXPECT(diffuse_cpu(start, u, 3, 1, 4, NULL) == FOLDC_EWORKSPACE && HOLDS(u, 24, 16));
    free(workspace);
}

static void workspaces_are_few_grids(void) {
    enum { SIDE = 4096, GRID = 4 * SIDE * SIDE, LITTLE = GRID / 16 };
    // The rings of all threads may take half a grid.
    EXPECT(chain_cpu_workspace(SIDE, SIDE) < GRID / 2 + LITTLE);
    for (int64_t steps = 1; steps < 2000; steps = 3 * steps + 1)
        EXPECT(diffuse_cpu_workspace(steps, SIDE, SIDE) < GRID + GRID / 2 + LITTLE);
    EXPECT(adamw_cpu_workspace(GRID / 4) < LITTLE);

    float p[] = {8, 2}, m[] = {2, -8}, v[] = {4, 0}, g[] = {2, 4};
    EXPECT(adamw(p, m, v, g, 2) == FOLDC_OK && HOLDS(m, 2, -2) && HOLDS(v, 4, 4) && HOLDS(p, 3, 2));
}

static void inouts_come_home(void) {
    for (int steps = 0; steps < 5; steps++) {
        float a = 0, b = 1, c = 2;
        EXPECT(rotate(&a, &b, &c, steps, 1) == FOLDC_OK && (int)a == steps % 3 &&
               (int)b == (steps + 1) % 3 && (int)c == (steps + 2) % 3);
    }
}

int main(void) {
    refusals_write_nothing();
    the_pair_takes_a_workspace();
    workspaces_are_few_grids();
    inouts_come_home();
    puts("done");
    return 0;
}
