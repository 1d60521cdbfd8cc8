// Calls the kernels of flags.fold on awkward values, and prints a hash of each kind of result.
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#ifndef T
#define T float
#endif

enum { SIDE = 24, KINDS = 24, FOLDS = 7 };

int each(const T *x, T *y);
int rows(const T *x, T *y);

static void print_hash(const char *kernel, int kind, const T *values, int count, int step) {
    uint64_t hash = 0;
    for (int i = 0; i < count * step; i += step) {
        union {
            double value;
            uint64_t bits;
        } both = {isnan(values[i]) ? NAN : values[i]};
        hash = (hash << 7 | hash >> 57) * 0x9E3779B97F4A7C15U + both.bits;
    }
    printf("%s %d: %016llx\n", kernel, kind, (unsigned long long)hash);
}

int main(void) {
    static const double awkward[] = {NAN,   INFINITY, -INFINITY, 0,   -0.0, 2e-8,
                                     2e-20, 1e-40,    1e30,      2.5, -300, 1e-310};
    static T x[SIDE][SIDE], y[KINDS * SIDE * SIDE];
    for (int r = 0; r < SIDE; r++)
        for (int c = 0; c < SIDE; c++) {
            // Each row has one awkward value, in more places the further down it is.
            int is_awkward = (r * 5 + c) % (r < SIDE / 2 ? SIDE : 3) == 1;
            x[r][c] = (T)(is_awkward ? awkward[r % 12] : (r * 37 + c * 11) % 101 / 7.0 - 5);
        }
    if (each(*x, y)) return 1;
    for (int f = 0; f < KINDS; f++)
        print_hash("each", f, &y[(long)f * SIDE * SIDE], SIDE * SIDE, 1);
    if (rows(*x, y)) return 1;
    for (int f = 0; f < FOLDS; f++) print_hash("rows", f, &y[f], SIDE, FOLDS);
    return 0;
}
