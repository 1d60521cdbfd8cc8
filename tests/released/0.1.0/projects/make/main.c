#include "moments.h"
#include "moments_f64.h"

#include <stdio.h>

enum { COLS = 8 };

int main(void) {
    float narrow[COLS] = {2, 4, 4, 4, 5, 5, 7, 9}, mean, deviation;
    if (moments(narrow, &mean, &deviation, 1, COLS) != FOLDC_OK) return 1;
    printf("f32: %.1f +- %.1f\n", mean, deviation);

    // The same spread about a mean too large for an f32 to show it.
    double wide[COLS], wide_mean, wide_deviation;
    for (int i = 0; i < COLS; i++) wide[i] = 1e9 + narrow[i];
    if (moments_f64(wide, &wide_mean, &wide_deviation, 1, COLS) != FOLDC_OK) return 1;
    printf("f64: %.1f +- %.1f\n", wide_mean, wide_deviation);
    return 0;
}
