// errors COUNT|every FUNCTION|all LIBRARY...
//
// Measures generated math functions against the C library in a wider type: f32 against double, or
// with -DF64, f64 against long double. For each function and library it prints the worst error in
// ulps (0 if all are rounded correctly), a checksum of the results, and the worst's argument.
#include "functions.h"
#include "random.h"

#include <dlfcn.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

#ifdef F64
typedef double Real;
typedef long double Wide;
typedef uint64_t Bits;
#define LIMIT(name) DBL_##name
#else
typedef float Real;
typedef double Wide;
typedef uint32_t Bits;
#define LIMIT(name) FLT_##name
#endif

enum { BLOCK = 2048, MAX_LIBRARIES = 8 };

typedef union {
    Real real;
    Bits bits;
} Number;

#define rsqrt(x) (1 / sqrt(x))
#define sigmoid(x) (1 / (1 + exp(-(x))))
#define X(name, value, approximate)           \
    static Wide wide_##name(Wide x, Wide y) { \
        return (void)y, value;                \
    }
FUNCTIONS(X)
#undef X

static const struct {
    const char *name, *kernel;
    Wide (*wide)(Wide, Wide);
} functions[] = {
#define X(name, ...) {#name, "k_" #name, wide_##name},
    FUNCTIONS(X)
#undef X
};

// Every pair of these, with either sign, comes first in a sample.
static const Real special[] = {0,
                               LIMIT(TRUE_MIN),
                               LIMIT(MIN),
                               LIMIT(EPSILON),
                               0.5 - LIMIT(EPSILON) / 4,
                               0.5,
                               1,
                               1.5,
                               2,
                               2.5,
                               3,
                               0.5 / LIMIT(EPSILON) + 0.5,
                               1 / LIMIT(EPSILON) + 1,
                               2 / LIMIT(EPSILON) - 1,
                               LIMIT(MAX_EXP),
                               1e30F,
                               LIMIT(MAX),
                               INFINITY,
                               NAN};
enum { SPECIALS = 2 * sizeof special / sizeof *special };

static Real signed_special(uint64_t i) {
    return i % 2 ? -special[i / 2] : special[i / 2];
}

static Real random_real(uint64_t *state) {
    const double unit = 2 * random_fraction(state) - 1;
    const uint64_t bits = random_bits(state);
    const Real any = (Number){.bits = (Bits)bits}.real;
    switch (random_bits(state) % 8) {
    case 0: return isnan(any) ? NAN : any; // C leaves open what a signalling NaN gives
    case 1: return (Real)(1 + ldexp(unit, -(int)(bits % LIMIT(MANT_DIG))));
    case 2: return (Real)(rint(unit * 40) / 2);
    case 3: return (Real)(rint(unit * 6000) * acos(0.0));
    case 4: return (Real)ldexp(unit, LIMIT(MIN_EXP) - (int)(bits % LIMIT(MANT_DIG)));
    case 5: return (Real)(unit * 1.2 * LIMIT(MAX_EXP));
    default: return (Real)ldexp(unit, (int)(bits % 8) - 2);
    }
}

// A wrong NaN or sign, or any error at an infinite argument, counts as infinite.
static double ulps(Real x, Real got, Wide wanted) {
    if (isnan(got) || isnan(wanted)) return isnan(got) && isnan(wanted) ? 0 : INFINITY;
    if (isinf(x) || (wanted == 0 && fabs(x) <= 1) || !signbit(got) != !signbit(wanted))
        return INFINITY;
    const Wide past_most = ldexp((Wide)1, LIMIT(MAX_EXP));
    const Wide size = fmin(fabs(wanted), past_most),
               error = fabs(fmin(fabs((Wide)got), past_most) - size);
    const int exponent = ilogb(fmax(fmin(size, (Wide)LIMIT(MAX)), (Wide)LIMIT(MIN)));
    return (double)ldexp(error, LIMIT(MANT_DIG) - 1 - exponent);
}

typedef struct {
    int (*kernel)(const Real *x, const Real *y, Real *result, int64_t n);
    double worst;
    Real at;
    uint64_t checksum;
} Score;

static void score_block(Score *score, const Real *x, const Real *y, const Wide *wanted) {
    Real got[BLOCK];
    if (score->kernel(x, y, got, BLOCK)) abort();
    uint64_t checksum = score->checksum;
    for (int i = 0; i < BLOCK; i++) {
        if (isnan(got[i]) && isnan(wanted[i])) continue;
        const Bits bits = (Number){got[i]}.bits;
        checksum = checksum * 3 + bits;
        // Most results are plainly no worse than the worst so far.
        if (bits == (Number){(Real)wanted[i]}.bits) continue;
        if (fabs(got[i] - wanted[i]) < score->worst * (LIMIT(EPSILON) / 2) * fabs(wanted[i]) &&
            !isinf(x[i]))
            continue;
        const double error = ulps(x[i], got[i], wanted[i]);
        if (error > score->worst) score->worst = error, score->at = x[i];
    }
    score->checksum = checksum;
}

static void measure(Wide (*wide)(Wide, Wide), uint64_t count, Score *scores, int libraries) {
    const int is_sweep = count >> 32 != 0;
    uint64_t state = 1;
    for (uint64_t at = 0; at < count;) {
        Real x[BLOCK], y[BLOCK];
        Wide wanted[BLOCK];
        for (int i = 0; i < BLOCK; i++, at++) {
            if (is_sweep)
                x[i] = (Number){.bits = (Bits)at}.real, y[i] = (Real)0.7;
            else if (at / SPECIALS < SPECIALS)
                x[i] = signed_special(at / SPECIALS), y[i] = signed_special(at % SPECIALS);
            else
                x[i] = random_real(&state), y[i] = random_real(&state);
            wanted[i] = wide(x[i], y[i]);
        }
        for (int l = 0; l < libraries; l++) score_block(&scores[l], x, y, wanted);
    }
}

int main(int argc, char **argv) {
    const int libraries = argc - 3;
    if (libraries < 1 || libraries > MAX_LIBRARIES) return 2;
    const uint64_t count = strcmp(argv[1], "every") == 0 ? 1ULL << 32 : strtoull(argv[1], NULL, 10);
    for (size_t f = 0; f < sizeof functions / sizeof *functions; f++) {
        if (strcmp(argv[2], "all") != 0 && strcmp(argv[2], functions[f].name) != 0) continue;
        Score scores[MAX_LIBRARIES] = {0};
        for (int l = 0; l < libraries; l++) {
            void *library = dlopen(argv[3 + l], RTLD_NOW);
            void *kernel = library ? dlsym(library, functions[f].kernel) : NULL;
            if (!kernel) return fprintf(stderr, "%s\n", dlerror()), 1;
            memcpy((void *)&scores[l].kernel, (void *)&kernel, sizeof kernel);
        }
        measure(functions[f].wide, count, scores, libraries);
        for (int l = 0; l < libraries; l++)
            printf("%s %.3f %016" PRIx64 " at %a in %s\n", functions[f].name, scores[l].worst,
                   scores[l].checksum, (double)scores[l].at, strrchr(argv[3 + l], '/') + 1);
        fflush(stdout);
    }
    return 0;
}
