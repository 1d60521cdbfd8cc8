// A user of the kernels of caller.fold, and of `centre` once more as centre3, with -D cols=3. It
// prints each promise that they break.
#include "centre3.h"
#include "kernels.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? 0 : printf("line %d: %s\n", __LINE__, #condition))
#define HOLDS(array, T, ...)                                         \
    (memcmp((const void *)(array), (const void *)(T[]){__VA_ARGS__}, \
            sizeof((T[]){__VA_ARGS__})) == 0)
#define HAS_TYPE(function, ...) _Static_assert(_Generic(function, __VA_ARGS__: 1, default: 0), "")
#define HUGE_SIZE (INT64_C(1) << 40)

HAS_TYPE(peak, int (*)(const float *, int32_t, float *, double, int64_t, int64_t));
HAS_TYPE(margins_cpu, int (*)(float *, float *, float *, int64_t, int64_t, void *));
HAS_TYPE(peak_sizes, int (*)(int32_t, int64_t, int64_t, int64_t *));
HAS_TYPE(peak_cuda,
         int (*)(const float *, int32_t, float *, double, int64_t, int64_t, void *, void *));
HAS_TYPE(peak_hip_workspace, size_t (*)(int32_t, int64_t, int64_t));
HAS_TYPE(peak_cuda_load, int (*)(void));
HAS_TYPE(centre3, int (*)(const float *, const float *, float *, float *, int64_t, int64_t));
HAS_TYPE(mixed, int (*)(const uint16_t *, int64_t, int64_t, const uint8_t *, uint8_t, uint16_t *,
                        int64_t, int64_t, int64_t, int64_t));
_Static_assert(FOLDC_OK == 0 && FOLDC_ESIZE == 1 && FOLDC_EWINDOW == 2 && FOLDC_ENULL == 3 &&
                   FOLDC_EOVERLAP == 4 && FOLDC_EFIXED == 5 && FOLDC_EWORKSPACE == 6 &&
                   FOLDC_EDEVICE == 7,
               "");

static void results(void) {
    float x[] = {1, 5, 2, 4, 9, 0}, y[2] = {0};
    int64_t ow = 0;
    EXPECT(peak_sizes(3, 1, 6, &ow) == FOLDC_OK && ow == 2);
    EXPECT(peak(x, 3, y, 2, 1, 6) == FOLDC_OK && HOLDS(y, float, 10, 18));

    // The rows of `a` are {1, 2} and {3, 4}, stored last first; `c` is stored by columns.
    const uint16_t a[] = {0x4200, 0x4400, 0x3C00, 0x4000};
    uint16_t c[5] = {0};
    EXPECT(mixed(a + 2, -2, 1, (uint8_t[]){0x80, 0}, 2, c, 1, 3, 2, 2) == FOLDC_OK);
    EXPECT(HOLDS(c, uint16_t, 0x4040, 0xBF80, 0, 0x40E0, 0xBF80));
}

static void refusals_write_nothing(void) {
    float x[6] = {1, 2, 3, 4, 5, 6}, y[6] = {0}, total[2] = {0};
    int64_t ow = -7;
    EXPECT(peak(x, 3, y, 1, -1, 6) == FOLDC_ESIZE);
    EXPECT(peak(x, 3, y, 1, 1, INT64_MIN) == FOLDC_ESIZE);
    EXPECT(peak(x, 3, y, 1, 1, INT64_MAX) == FOLDC_ESIZE);
    EXPECT(peak(x, 3, y, 1, HUGE_SIZE, HUGE_SIZE) == FOLDC_ESIZE);
    EXPECT(peak(x, 7, y, 1, 1, 6) == FOLDC_EWINDOW);
    EXPECT(peak(x, 0, y, 1, 1, 6) == FOLDC_EWINDOW);
    EXPECT(peak(x, INT32_MIN, y, 1, 1, 6) == FOLDC_EWINDOW);
    EXPECT(peak_sizes(7, 1, 6, &ow) == FOLDC_EWINDOW && peak_sizes(1, -1, 6, &ow) == FOLDC_ESIZE);
    EXPECT(peak(NULL, 3, y, 1, 1, 6) == FOLDC_ENULL);
    EXPECT(centre(x, x, y, NULL, 2, 3) == FOLDC_ENULL);
    EXPECT(centre(x, x, x + 1, total, 1, 3) == FOLDC_EOVERLAP);
    EXPECT(centre(x + 2, x + 2, x, total, 1, 3) == FOLDC_EOVERLAP);
    EXPECT(centre(x, x, y, x, 2, 3) == FOLDC_EOVERLAP);
    EXPECT(centre(x, x, y, y + 5, 2, 3) == FOLDC_EOVERLAP);
    EXPECT(centre(x, x + 1, x, total, 1, 3) == FOLDC_EOVERLAP);
    EXPECT(peak(x, 1, x, 2, 1, 6) == FOLDC_EOVERLAP);
    EXPECT(centre3(x, x, y, total, 3, 2) == FOLDC_EFIXED);
    EXPECT(centre3_sizes(3, 2) == FOLDC_EFIXED && centre3_sizes(2, 3) == FOLDC_OK);
    EXPECT(HOLDS(x, float, 1, 2, 3, 4, 5, 6) && HOLDS(y, float, 0, 0, 0, 0, 0, 0));
    EXPECT(HOLDS(total, float, 0, 0) && ow == -7);

    int32_t ring[] = {1, 2, 3};
    EXPECT(shift(ring, ring, 3) == FOLDC_EOVERLAP && HOLDS(ring, int32_t, 1, 2, 3));
}

static void buffers_may_touch_or_be_one(void) {
    float x[] = {1, 2, 6, 0, 0, 0, 0};
    EXPECT(centre(x, x, x + 3, x + 6, 1, 3) == FOLDC_OK && HOLDS(x, float, 1, 2, 6, -1, 1, 9, 9));
    EXPECT(centre3(x, x, x, x + 3, 1, 3) == FOLDC_OK && HOLDS(x, float, -1, 1, 9, 9));
}

static void empty_tensors_may_be_null(void) {
    float total[] = {7, 7};
    EXPECT(centre(NULL, NULL, NULL, total, 2, 0) == FOLDC_OK && HOLDS(total, float, 0, 0));
    EXPECT(centre(NULL, NULL, NULL, NULL, 0, HUGE_SIZE) == FOLDC_OK);
    EXPECT(peak(NULL, 3, NULL, 1, 5, 0) == FOLDC_OK);
}

enum { CALLERS = 4, ROWS = 3, COLS = 1 << 16 };
static float rows[CALLERS][ROWS][COLS];

// Each row is the caller's number, but for a first element that raises the mean by 1.
static void *call_often(void *own) {
    float(*x)[COLS] = own, total[ROWS];
    const float number = x[0][1];
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < ROWS * COLS; i++)
            x[i / COLS][i % COLS] = number + (i % COLS ? 0 : COLS);
        EXPECT(centre(*x, *x, *x, total, ROWS, COLS) == FOLDC_OK);
        EXPECT(total[ROWS - 1] == (number + 1) * COLS && x[ROWS - 1][COLS - 1] == number - 1);
    }
    return NULL;
}

static void many_threads_may_call(void) {
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        rows[i][0][1] = (float)i;
        EXPECT(pthread_create(&threads[i], NULL, call_often, rows[i]) == 0);
    }
    for (int i = 0; i < CALLERS; i++) pthread_join(threads[i], NULL);
}

static void scratch_is_allocated_or_given(void) {
    _Alignas(256) static char workspace[4096];
    float x[] = {1, 2, 3, 5}, across[2], down[2];
    int64_t more = 0;
    EXPECT(margins_sizes(2, 1, &more) == FOLDC_OK && more == 2);
    EXPECT(margins_cpu_workspace(2, 1) > 0 && margins_cpu_workspace(2, 1) <= sizeof workspace);
    EXPECT(margins_cpu(x, across, down, 2, 1, NULL) == FOLDC_EWORKSPACE);
    EXPECT(margins_cpu(x, across, down, 2, 1, workspace + 8) == FOLDC_EWORKSPACE);
    EXPECT(margins_cpu(x, across, down, 2, 1, workspace) == FOLDC_OK);
    EXPECT(HOLDS(x, float, -2, -3, 0, 0) && HOLDS(across, float, 3, 8) &&
           HOLDS(down, float, 11, 12));
    EXPECT(margins(x, across, down, 2, 1) == FOLDC_OK && HOLDS(down, float, -5, -4));
    EXPECT(margins(NULL, NULL, down, 0, 1) == FOLDC_OK && HOLDS(down, float, 0, 1));
}

int main(void) {
    scratch_is_allocated_or_given();
    results();
    refusals_write_nothing();
    buffers_may_touch_or_be_one();
    empty_tensors_may_be_null();
    many_threads_may_call();
    puts("done");
}
