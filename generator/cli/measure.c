#include "cli/measure.h"

#include "cli/units.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { BURSTS = 5, MOST_BATCHES = 64 };
static const double BURST_SECONDS = 0.03;
static const double BATCH_SECONDS = 0.001; // far above the clock's cost, and a GPU's wait

double measure_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool time_batch(const Contender *c, int64_t times, double *seconds) {
    double start = measure_now();
    bool ok = c->run ? c->run(c, times) : runner_launch(c->runner, &c->staged, times);
    *seconds = measure_now() - start;
    return ok;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool time_burst(Contender *c) {
    double batches[MOST_BATCHES];
    int64_t times = 1;
    int count = 0;
    // Finding the batch's length also warms the caches and wakes the threads.
    for (;; times *= 2) {
        if (!time_batch(c, times, batches)) return false;
        if (*batches >= BATCH_SECONDS) break;
    }
    double end = measure_now() + BURST_SECONDS;
    do {
        if (!time_batch(c, times, &batches[count++])) return false;
    } while (count < MOST_BATCHES && measure_now() < end);
    qsort(batches, (size_t)count, sizeof *batches, compare_times);
    c->seconds = fmin(c->seconds, batches[(count - 1) / 2] / (double)times);
    return true;
}

bool measure(Contender *contenders, int count) {
    for (int i = 0; i < count; i++) contenders[i].seconds = INFINITY;
    for (int turn = 0; turn < BURSTS * count; turn++)
        if (!time_burst(&contenders[turn % count])) return false;
    return true;
}

const char *measure_describe(Arena *arena, double seconds) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; seconds < 0.9995 && unit + 1 < COUNT_OF(units); unit++) seconds *= 1000;
    return text_format(arena, "%.3g %s", seconds, units[unit]);
}

const Source *measure_prepare(const Options *o, Trial *trial, Runner *runner) {
    const Source *source = units_source(o);
    Spec spec = {0};
    const Kernel *kernel = units_read(o, source, &spec) ? units_only_kernel(o, &spec) : NULL;
    bool is_slow = o->device_kind == DEVICE_SIM || o->device_kind == DEVICE_REF;
    double work = is_slow ? 0x1p15 : o->device_kind == DEVICE_CPU ? 0x1p23 : GPU_WORK;
    Binding b;
    if (!kernel || !runner_admits(o, kernel) || !call_bind(o, kernel, &b) ||
        !call_fill(o, kernel, &b, work) || !runner_open(o, source, kernel, runner))
        return NULL;
    *trial = (Trial){.kernel = kernel, .call = b.call};
    trial_allocate(trial);
    return source;
}
