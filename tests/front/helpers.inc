// Helpers that helpers_test.c both compiles and gives to foldc. Between them they use all of the
// C that foldc translates, and nothing whose value C leaves undefined for the test's inputs.
// NOLINTBEGIN
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define HELPER(name) static double name(float a, float b, int i, unsigned u)
#define SQUARE(v) ((v) * (v))
#define UP_TO(k, n) for (; k < (n); k++)
#define SWAP(T, p, q) \
    do {              \
        T kept = p;   \
        p = q;        \
        q = kept;     \
    } while (0)

typedef struct {
    float x, y;
} Point;
typedef struct {
    Point from, to;
    int8_t tags[3];
    bool open;
} Segment;
typedef enum { LOW = -2, MIDDLE, HIGH = 40 } Level;
static const float weights[2][3] = {{0.5F, -1, 2}, {3}};
static const Segment unit = {.to.x = 1, .tags = {[2] = 7}};

static inline void never_called(char **words) {
    while (*words) puts(*words++);
}
static Point scaled(Point p, float by) {
    p.x *= by;
    p.y *= by;
    return p;
}
static uint8_t saturated(int v) {
    return v < 0 ? 0 : v > 255 ? 255 : v;
}
static short narrowed(short v) {
    return v;
}
static int defined_later(int v);
static double digest(Segment s) {
    return s.from.x + 3.0 * s.from.y + 5.0 * s.to.x + 7.0 * s.to.y + 11 * s.tags[0] +
           13 * s.tags[1] + 17 * s.tags[2] + 19 * s.open;
}

// Operators and conversions.
HELPER(floats) {
    return -a * b + a / 3 - (b - 0.1F);
}
HELPER(doubles) {
    return a * 0.1 + b / 3.0;
}
HELPER(integers) {
    return i * 7 / 3 - i % 5 + (i >> 2) + +i;
}
HELPER(bitwise) {
    return (u << 3 ^ u >> 29 | ~u & 0xF0F0) * 2654435761U;
}
HELPER(comparisons) {
    return (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != b);
}
HELPER(logic) {
    return (a && i) + 2 * (b || u & 1) + 4 * !a + 8 * !!i;
}
HELPER(mixed_signs) {
    return (i < u) + 2 * ((long)i < u) + (i + u) / 7;
}
HELPER(promotions) {
    uint8_t p = u, q = i;
    return p * q - ~p + (p << 4) + (uint8_t)(p + q);
}
HELPER(narrowing) {
    int8_t s = u;
    uint16_t t = i;
    return s * 100000.0 + t + narrowed(u);
}
HELPER(wide) {
    uint64_t h = u * 0x9E3779B97F4A7C15ULL;
    int64_t s = (int64_t)i * 5000000000;
    return (double)(h >> 3) + (float)h + s;
}
HELPER(truncation) {
    int t = a;
    long long l = b * 1e6;
    return t + l + saturated(a * 20);
}
HELPER(bools) {
    bool p = a, q = u & 256;
    p += 2;
    q ^= i > 0;
    return p + 2 * q + 4 * (bool)0.5;
}
HELPER(literals) {
    return 'a' + '\n' + 010 + 0xFFFFFFFF + 1e-3F + 0x1p-4 + UINT64_MAX / 3 + INT32_MIN + i;
}
HELPER(sizes) {
    return sizeof(Segment) * i + sizeof weights / sizeof weights[0] + sizeof a;
}
HELPER(choice) {
    return i > 3 ? a : u & 1 ? i : 0.25;
}

// Assignments.
HELPER(compound_float) {
    a += b;
    a *= 0.1;
    a -= i;
    a /= 3;
    return a;
}
HELPER(compound_integer) {
    i += 1.5F;
    i *= 0.7;
    i %= 11;
    i -= u & 7;
    i /= 2;
    return i;
}
HELPER(compound_narrow) {
    uint8_t p = u;
    p += 200;
    p <<= 1;
    p ^= i;
    p >>= 1L;
    p |= 64;
    p &= ~2;
    p /= -1;
    return p;
}
HELPER(steps) {
    int k = i++;
    k += ++i * 2;
    k -= i--;
    uint8_t p = u;
    p--;
    a++;
    return k + --i + p + (double)a;
}
HELPER(chained) {
    int k;
    uint8_t p;
    float f = k = p = u;
    return (k += 2, f * k);
}
HELPER(lazy_effects) {
    int k = 0;
    if (a > 0 && ++k) k += 10;
    (void)(b > 0 || (k += 100));
    i > 0 ? k++ : (k *= 3);
    return k;
}

// Branches.
HELPER(nested_ifs) {
    float r = 1;
    if (a > 0) {
        if (b > 0)
            r = a;
        else
            r += b;
    } else if (i & 1)
        r = -r;
    return r;
}
HELPER(early_returns) {
    if (a < -2) return 1;
    a *= 2;
    if (b > 0) {
        if (i > 0) return a;
        b = -b;
    } else if (u & 2)
        return 3;
    return a + b;
}
HELPER(shadowing) {
    int k = i;
    {
        float k = a;
        if (k > 0) {
            int k = 5;
            i += k;
        }
        b += k;
    }
    {
        int8_t m = u;
        k += m;
    }
    return k + i + (double)b;
}
HELPER(cases) {
    int r = 0;
    switch (u % 7) {
    case 0: r += 1;
    case 1:
    case 2: r += 10; break;
    default: r -= 5;
    case 4: return r + 0.5;
    case 5:
        if (a > 0) break;
        r = 99;
    }
    return r;
}
HELPER(case_variables) {
    switch (i & 3) {
    case 0: {
        float t = a;
        if (t > 0) break;
        b = t;
    }
    case 1:;
        int t;
        t = i;
        b += t;
    case 2: t = 3; b *= t;
    }
    return b;
}
HELPER(enums) {
    Level l = i < 0 ? LOW : i ? HIGH : MIDDLE;
    switch (l) {
    case LOW: return l * a;
    case HIGH: return l + 1;
    case MIDDLE: break;
    }
    return l;
}

// Loops.
HELPER(counted) {
    float s = 0;
    for (int k = 0, m = 9; k < m; k++, m--) s = s * a + k * m;
    return s;
}
HELPER(absent_clauses) {
    int k = 0;
    UP_TO(k, 3) a += k;
    for (k = 0; k < 2;) b += ++k;
    for (k = 5;; k--)
        if (!k)
            break;
        else
            i += k;
    for (; k < 2;) k++;
    for (;; k++)
        if (k == 4) break;
    for (;;) break;
    return a + b + i + k;
}
HELPER(whiles) {
    int k = 3;
    while (k--) a = a / 2 + b;
    do u >>= 1;
    while (++k < 0);
    return a + (double)u + k;
}
HELPER(breaks) {
    int k;
    for (k = 0; k < 8; k++) {
        if (u >> k & 1) break;
        a += 1;
    }
    return k * 100 + a;
}
HELPER(continues) {
    for (int k = 0; k < 6; k++) {
        if (u >> k & 1) continue;
        if (i == k) return -k;
        if (a > k) break;
        b += k;
    }
    return b;
}
HELPER(loop_in_branch) {
    if (a > 0)
        for (int k = 0; k < 3; k++)
            for (int m = 0; m <= k; m++) {
                if (u >> m & 1) break;
                b += m + k;
            }
    return b;
}
HELPER(switch_in_loop) {
    for (int k = 0; k < 4; k++) {
        switch (u >> 2 * k & 3) {
        case 0: continue;
        case 1: i += k; break;
        case 2:
            if (a > 0) return i;
        }
        i *= 2;
    }
    return i;
}
HELPER(sorted) {
    uint8_t v[] = {u, u >> 8, u >> 16, i, 77};
    for (int k = 1; k < 5; k++)
        for (int m = k; m > 0 && m < 5; m--)
            if (v[m - 1] > v[m]) SWAP(uint8_t, v[m - 1], v[m]);
    return v[1] + 256 * v[2] + 65536 * v[4];
}

// Structs and arrays.
HELPER(copies) {
    Point p = {a, b}, q = p;
    q.x = 9;
    p = i > 0 ? scaled(q, 2) : p;
    return p.x + 2.0 * p.y + scaled(p, a).y;
}
HELPER(designated) {
    return digest((Segment){.open = a, .to = {.y = b}, .tags[1] = i, 5, .from.y = u & 15, a});
}
HELPER(overridden) {
    return digest((Segment){.from.x = 4, .from = {.y = a}, .to.x = 1, .to.x = b});
}
HELPER(elided) {
    Point p = {b};
    Segment s = {a, 2, p.x, 3, i, 4};
    Segment zero = {0}, mixed = {p, b, a, {1}, true};
    return digest(s) + digest(zero) + 100 * digest(mixed);
}
HELPER(grids) {
    int g[3][2] = {[1] = {i, 2}, 3, [0][1] = 4};
    int k = 0;
    g[k++][0] += 6;
    1 [g[2]] = k;
    return g[0][0] + 10 * g[0][1] + 100 * g[1][0] + g[1][1] + 7 * g[2][0] + g[2][1] +
           (float[]){a, b}[1];
}
HELPER(globals) {
    static const int local[] = {3, 5};
    return weights[0][1] * a + weights[1][0] + weights[1][2] + digest(unit) * local[1];
}

// Calls.
HELPER(macros) {
    return SQUARE(a + 1) + M_PI * defined_later(i);
}
HELPER(exact_math) {
    return fabsf(a) + floorf(b) + ceil(a) + truncf(b) + rintf(a) + round(b) + fmodf(a, 3) +
           copysignf(2, b) + abs(i);
}
HELPER(more_math) {
    return sqrtf(fabsf(a)) + sqrt(u) + fmaf(a, b, 0.1F) + fminf(a, NAN) + fmax(b, -INFINITY) +
           fminf(i, HUGE_VALF);
}
HELPER(approximate_math) { // in whole thousandths, as the last bits may differ
    return rint(1000 * (atan(a) + atan2(a, b) + hypot(a, b) + erfc(b) + log10(u + 1.0))) +
           hypotf(3 * (i % 9), 4 * (i % 9));
}
HELPER(classes) {
    float q = a / b;
    return !!isnan(q) + 2 * !!isinf(q) + 4 * !!isfinite((double)q);
}
static int defined_later(int v) {
    return v - 1;
}

// clang-format off
#define HELPERS(X) \
    X(floats) X(doubles) X(integers) X(bitwise) X(comparisons) X(logic) X(mixed_signs) \
    X(promotions) X(narrowing) X(wide) X(truncation) X(bools) X(literals) X(sizes) X(choice) \
    X(compound_float) X(compound_integer) X(compound_narrow) X(steps) X(chained) X(lazy_effects) \
    X(nested_ifs) X(early_returns) X(shadowing) X(cases) X(case_variables) X(enums) X(counted) \
    X(absent_clauses) X(whiles) X(breaks) X(continues) X(loop_in_branch) X(switch_in_loop) \
    X(sorted) X(copies) X(designated) X(overridden) X(elided) X(grids) X(globals) X(macros) \
    X(exact_math) X(more_math) X(approximate_math) X(classes)
// NOLINTEND
