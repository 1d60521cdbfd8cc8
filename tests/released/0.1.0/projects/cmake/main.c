#include "peak.h"
#include "peak3.h"

#include <stdio.h>

enum { SAMPLES = 6 };

static void print(const char *title, const int32_t *level, int64_t runs) {
    printf("%s:", title);
    for (int64_t i = 0; i < runs; i++) printf(" %d", level[i]);
    printf("\n");
}

int main(void) {
    int16_t signal[SAMPLES] = {3, -8, 1, 2, -5, 4};
    int32_t level[SAMPLES];
    int64_t runs;
    if (peak_sizes(SAMPLES, &runs) || peak(signal, level, SAMPLES)) return 1;
    print("by twos", level, runs);
    if (peak3_sizes(SAMPLES, &runs) || peak3(signal, level, SAMPLES)) return 1;
    print("by threes", level, runs);
    return 0;
}
