// The memory roof, and the loops that a C programmer would write by hand (-O3 -march=native).
#include <immintrin.h>
#include <stdint.h>
#include <string.h>
typedef int64_t i64;
volatile int sink;

// Reads r bytes and writes w bytes, interleaved in 256 stretches, and does nothing else.
void roof(const char *src, i64 r, char *dst, i64 w, int stream) {
    const i64 reads = r / 256 / 128, writes = w / 256 / 128, both = reads < writes ? reads : writes;
#pragma omp parallel for schedule(static)
    for (int part = 0; part < 256; part++) {
        const __m256i *s = (const __m256i *)src + part * reads * 4;
        __m256i *d = (__m256i *)dst + part * writes * 4, a[4] = {0};
        const i64 ratio = both ? reads / both : 0;
        i64 done = 0;
        for (i64 i = 0; i < writes; i++) {
            for (i64 k = 0; k < ratio && done < reads; k++, done++)
                for (int j = 0; j < 4; j++) a[j] ^= s[done * 4 + j];
            for (int j = 0; j < 4; j++)
                if (stream)
                    _mm256_stream_si256(d + i * 4 + j, a[j]);
                else
                    d[i * 4 + j] = a[j];
        }
        for (; done < reads; done++)
            for (int j = 0; j < 4; j++) a[j] ^= s[done * 4 + j];
        const __m256i all = a[0] ^ a[1] ^ a[2] ^ a[3];
        if (all[0] + all[1] + all[2] + all[3] == 12345) sink = 1;
        _mm_sfence();
    }
}

void heat2d(const float *restrict u, float *restrict v, i64 h, i64 w) {
#pragma omp parallel for
    for (i64 i = 1; i < h - 1; i++)
        for (i64 j = 1; j < w - 1; j++) {
            const float *p = u + i * w + j;
            v[i * w + j] = *p + 0.1f * (p[-w] + p[w] + p[-1] + p[1] - 4 * *p);
        }
}

void heat3d(const float *restrict u, float *restrict v, i64 n) {
#pragma omp parallel for collapse(2)
    for (i64 block = 1; block < n - 1; block += 32)
        for (i64 z = 1; z < n - 1; z++)
            for (i64 y = block; y < block + 32 && y < n - 1; y++)
                for (i64 x = 1; x < n - 1; x++) {
                    const float *p = u + (z * n + y) * n + x;
                    float sides = p[-n * n] + p[n * n] + p[-n] + p[n] + p[-1] + p[1];
                    v[p - u] = *p + 0.1f * (sides - 6 * *p);
                }
}

void wave3d(const float *restrict u, const float *restrict old, const float *restrict c,
            float *restrict v, i64 n) {
    static const float k[5] = {-8.5416667f, 1.6f, -0.2f, 0.025396825f, -0.0017857143f};
#pragma omp parallel for collapse(2)
    for (i64 block = 4; block < n - 4; block += 16)
        for (i64 z = 4; z < n - 4; z++)
            for (i64 y = block; y < block + 16 && y < n - 4; y++)
                for (i64 x = 4; x < n - 4; x++) {
                    const i64 at = (z * n + y) * n + x;
                    const float *p = u + at;
                    float lap = k[0] * *p;
                    for (int r = 1; r <= 4; r++)
                        lap += k[r] *
                               (p[r] + p[-r] + p[r * n] + p[-r * n] + p[r * n * n] + p[-r * n * n]);
                    v[at] = 2 * *p - old[at] + c[at] * lap;
                }
}

void prolong(const double *restrict c, double *restrict f, i64 n) {
#pragma omp parallel for
    for (i64 y = 0; y < 2 * n - 1; y++) {
        const double *a = c + y / 2 * n, *b = c + (y + 1) / 2 * n;
        double *row = f + y * (2 * n - 1);
        for (i64 x = 0; x < n - 1; x++) {
            row[2 * x] = 0.5 * (a[x] + b[x]);
            row[2 * x + 1] = 0.25 * (a[x] + b[x] + a[x + 1] + b[x + 1]);
        }
        row[2 * n - 2] = 0.5 * (a[n - 1] + b[n - 1]);
    }
}

// D2Q9 on a torus.
static inline __attribute__((always_inline)) void
collide(const float *f, float *g, i64 n, const i64 ys[3], i64 left, i64 x, i64 right) {
    static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    float p[9], rho = 0, ux = 0, uy = 0;
#pragma GCC unroll 9
    for (int q = 0; q < 9; q++) {
        p[q] = f[(q * n + ys[1 - cy[q]]) * n + (cx[q] > 0 ? left : cx[q] ? right : x)];
        rho += p[q], ux += cx[q] * p[q], uy += cy[q] * p[q];
    }
    ux /= rho, uy /= rho;
#pragma GCC unroll 9
    for (int q = 0; q < 9; q++) {
        const float cu = 3 * (cx[q] * ux + cy[q] * uy), weight = q > 4 ? 1 / 36.f
                                                                 : q   ? 1 / 9.f
                                                                       : 4 / 9.f;
        g[(q * n + ys[1]) * n + x] =
            p[q] +
            1.2f * (weight * rho * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy)) - p[q]);
    }
}

void boltzmann(const float *f, float *g, i64 n) {
#pragma omp parallel for
    for (i64 y = 0; y < n; y++) {
        const i64 ys[3] = {(y + n - 1) % n, y, (y + 1) % n};
        collide(f, g, n, ys, n - 1, 0, 1);
#ifndef __clang__
#pragma GCC ivdep
#endif
        for (i64 x = 1; x < n - 1; x++) collide(f, g, n, ys, x - 1, x, x + 1);
        collide(f, g, n, ys, n - 2, n - 1, 0);
    }
}
