// Made-up data for check, bench and tune. It is seeded, so that a failure can be repeated.
#ifndef FOLDC_CLI_SAMPLE_H
#define FOLDC_CLI_SAMPLE_H

#include "ir/type.h"

typedef enum {
    SAMPLE_ORDINARY,
    SAMPLE_SPECIAL, // with NaN, infinities, zeros, subnormals and the ends of the integers' range
    SAMPLE_TIES,    // a few small whole numbers
    SAMPLE_LARGE,   // integers at one end of their range, and a mean that dwarfs the variance
    SAMPLE_COUNT
} SampleKind;

typedef struct {
    unsigned short state[3];
} Random;

const char *sample_name(SampleKind kind);
// From 0 up to `end`, which is at most 2^48.
int64_t sample_below(Random *random, int64_t end);
Value sample_value(Random *random, Type type, SampleKind kind);
void sample_fill(Random *random, void *elements, int64_t count, Type type, SampleKind kind);

#endif
