// Kernels with one fault each, for the simulator to find. Runs the one that is named, in blocks of
// 64 threads, and prints the simulator's message or else the sum of the output.
#include "sim/fibre.c.in"
#include "sim/simulator.c.in"

enum { THREADS = 64, BLOCKS = 2 };
typedef struct {
    _Alignas(16) int at[4];
} Four;

static void rotate(int *out, bool waits, unsigned first) {
    FC_SHARED(int, cells, THREADS);
    cells[threadIdx.x + first] = 1;
    if (waits) __syncthreads();
    out[blockIdx.x * THREADS + threadIdx.x] = cells[threadIdx.x % 32 + 32];
}

static void sound(const void *out) {
    rotate((int *)out, true, 0);
}
static void no_barrier(const void *out) {
    rotate((int *)out, false, 0);
}
static void shared_overrun(const void *out) {
    rotate((int *)out, true, 1);
}
static void global_overrun(const void *out) {
    rotate((int *)out + 1, true, 0);
}

static void divergent_barrier(const void *out) {
    rotate((int *)out, threadIdx.x < 40, 0);
}

static void divergent_shuffle(const void *out) {
    if (threadIdx.x % 2) *(unsigned *)out = __shfl_sync(0xFFFFFFFFU, 1, 0);
}

static void two_shuffles(const void *out) {
    if (threadIdx.x % 2)
        *(unsigned *)out = __shfl(1, 0, 32);
    else
        *(unsigned *)out = __shfl(2, 0, 32);
}

static void wrong_mask(const void *out) {
    *(unsigned *)out = __shfl_sync(0xFFFFU, 1, 0);
}

static void misaligned(const void *out) {
    *FC_ALIGNED(Four, (int *)out + 2) = (Four){{0}};
}

static void large_array(const void *out) {
    FC_SHARED(int, cells, 13000);
    *(int *)out = *cells;
}

static void swap(int *out, bool waits) {
    FC_DYNAMIC_SHARED(bytes);
    bytes[threadIdx.x] = (unsigned char)(blockIdx.x + 1);
    __cluster_barrier_wait();
    out[blockIdx.x * THREADS + threadIdx.x] =
        *(unsigned char *)__cluster_map_shared_rank(bytes + threadIdx.x, 1 - blockIdx.x);
    if (waits) __cluster_barrier_wait();
}

static void sound_cluster(const void *out) {
    swap((int *)out, true);
}
static void early_exit(const void *out) {
    swap((int *)out, false);
}

#define KERNEL(name) {#name, name, {THREADS, 1, 1}, 0, 1}
static const fc_sim_function functions[] = {
    KERNEL(sound),
    KERNEL(no_barrier),
    KERNEL(shared_overrun),
    KERNEL(global_overrun),
    KERNEL(divergent_barrier),
    KERNEL(divergent_shuffle),
    KERNEL(two_shuffles),
    KERNEL(wrong_mask),
    KERNEL(misaligned),
    KERNEL(large_array),
    {"sound_cluster", sound_cluster, {THREADS, 1, 1}, THREADS, 2},
    {"early_exit", early_exit, {THREADS, 1, 1}, THREADS, 2},
    {"large_block", sound, {64, 4, 8}, 0, 1},
    {"large_dynamic", sound, {THREADS, 1, 1}, 65 << 10, 1},
    {"large_cluster", sound, {THREADS, 1, 1}, 0, 4},
};

int main(int argc, char **argv) {
    static const fc_sim_arch arch = {32, 64 << 10, 2, INT32_MAX, INT64_MAX};
    static _Alignas(16) int out[BLOCKS * THREADS];
    const fc_sim_function *function = functions;
    while (argc > 1 && strcmp(function->name, argv[1]) != 0) function++;
    if (!fc_sim_run(&arch, function, BLOCKS, out)) return puts(foldc_sim_error()) < 0;
    int sum = 0;
    for (int i = 0; i < BLOCKS * THREADS; i++) sum += out[i];
    return printf("sum %d\n", sum) < 0;
}
