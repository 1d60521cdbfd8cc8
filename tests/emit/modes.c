// Calls the kernels of modes.fold in each floating-point mode, on threads that are in another.
#include <fenv.h>
#include <math.h>
#include <omp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

int ratio(const float *a, const float *b, float *y, int64_t n);
int total(const float *x, float *y, int64_t n);
int ranges(const float *x, const int32_t *last, float *y, int64_t w, int64_t r);
int softmax(const float *x, float *y, int64_t n);

#define EXPECT(truth) ((truth) || printf("line %d: %s\n", __LINE__, #truth))

enum { THREADS = 3, LARGE = (1 << 20) + 3, SMALL = 13, RANGES = 999 };

static float a[LARGE], b[LARGE], y[LARGE];

#ifdef __x86_64__
#include <xmmintrin.h>
enum { FLUSH = 0x8040, FLAGS = 0x3F };
static uint64_t get_mode(void) {
    return _mm_getcsr() & ~FLAGS;
}
static void set_mode(uint64_t mode) {
    _mm_setcsr(mode);
}
#else
enum { FLUSH = 1 << 24 };
static uint64_t get_mode(void) {
    return __builtin_aarch64_get_fpcr64();
}
static void set_mode(uint64_t mode) {
    __builtin_aarch64_set_fpcr64(mode);
}
#endif

static uint64_t modes[THREADS];

static void set_modes(uint64_t callers, uint64_t others) {
#pragma omp parallel
    {
        set_mode(omp_get_thread_num() ? others : callers);
        modes[omp_get_thread_num()] = get_mode();
    }
}

static bool modes_are_kept(void) {
    bool kept = true;
#pragma omp parallel reduction(&& : kept)
    kept = get_mode() == modes[omp_get_thread_num()];
    return kept;
}

static void fill(float *values, float value) {
    for (int i = 0; i < LARGE; i++) values[i] = value;
}

// By their bits, since a comparison would flush them too.
static bool all_are(int count, uint32_t bits) {
    for (int i = 0; i < count; i++) {
        union {
            float value;
            uint32_t bits;
        } both = {y[i]};
        if (both.bits != bits) return false;
    }
    return true;
}

// The least subnormal has the bits of 1, and a sum of n of them has those of n.
static void try_flushing(uint64_t plain, bool flushes) {
    static int32_t last[RANGES];
    for (int i = 0; i < RANGES; i++) last[i] = 100;
    set_modes(plain, plain);
    fill(a, 0x1p-149F), fill(b, 1);
    set_modes(flushes ? plain | FLUSH : plain, flushes ? plain : plain | FLUSH);
    EXPECT(!ratio(a, b, y, LARGE) && all_are(LARGE, !flushes) && modes_are_kept());
    EXPECT(!total(a, y, LARGE) && all_are(1, flushes ? 0 : LARGE) && modes_are_kept());
    EXPECT(!ranges(a, last, y, LARGE, RANGES) && all_are(RANGES, flushes ? 0 : 100) &&
           modes_are_kept());
}

static void try_rounding(uint64_t plain, int direction, uint32_t third) {
    set_modes(plain, plain);
    fill(a, 1), fill(b, 3);
    fesetround(direction);
    set_modes(get_mode(), plain);
    EXPECT(!ratio(a, b, y, LARGE) && all_are(LARGE, third) && modes_are_kept());
    // exp finds its power of two by rounding, which must not take it out of range.
    for (int i = 0; i < SMALL; i++) a[i] = i % 2 ? -INFINITY : -300.0F * (float)i;
    EXPECT(!softmax(a, y, SMALL) && fabsf(y[0] - 1) < 1e-6F);
    for (int i = 1; i < SMALL; i++) EXPECT(y[i] >= 0 && y[i] < 1e-38F);
    fesetround(FE_TONEAREST);
}

static void try_traps(uint64_t plain, int count) {
    set_modes(plain, plain);
    fill(a, 6), fill(b, 0);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); // few AArch64 cores have traps
    set_modes(get_mode(), get_mode());
    EXPECT(!ratio(a, b, y, count) && all_are(count, 0x7F800000) && modes_are_kept());
    y[0] = -INFINITY;
    EXPECT(!total(y, a, count) && isnan(a[0]) && modes_are_kept());
    fedisableexcept(FE_ALL_EXCEPT);
}

int main(void) {
    const uint64_t plain = get_mode();
    omp_set_num_threads(THREADS);
    try_flushing(plain, true);
    try_flushing(plain, false);
    try_rounding(plain, FE_DOWNWARD, 0x3EAAAAAA);
    try_rounding(plain, FE_TOWARDZERO, 0x3EAAAAAA);
    try_rounding(plain, FE_UPWARD, 0x3EAAAAAB);
    try_traps(plain, SMALL);
    try_traps(plain, LARGE);
    puts("done");
    return 0;
}
