// The minifloats as IEEE 754 and OCP's OFP8 define them, with nothing from the code under test.
#ifndef FOLDC_TESTS_MINIFLOATS_H
#define FOLDC_TESTS_MINIFLOATS_H

#include "ir/type.h"

#include <math.h>

typedef struct {
    int fraction_bits, bias;
    unsigned sign, largest; // as bits
    bool has_infinity, saturates;
} Minifloat;

static const Minifloat minifloats[] = {[TYPE_F8E4M3] = {3, 7, 0x80, 0x7E, false, true},
                                       [TYPE_F8E5M2] = {2, 15, 0x80, 0x7B, true, true},
                                       [TYPE_F16] = {10, 15, 0x8000, 0x7BFF, true, false},
                                       [TYPE_BF16] = {7, 127, 0x8000, 0x7F7F, true, false}};

// Past the largest number, it goes on as if there were more.
static inline double minifloat_size(Type type, unsigned bits) {
    const int width = minifloats[type].fraction_bits, exponent = (int)bits >> width;
    const unsigned digits = bits % (1U << width) + (exponent ? 1U << width : 0);
    return ldexp(digits, (exponent ? exponent : 1) - minifloats[type].bias - width);
}

static inline double minifloat_read(Type type, unsigned bits) {
    const Minifloat m = minifloats[type];
    const unsigned rest = bits & ~m.sign;
    const double past = m.has_infinity && rest == m.largest + 1 ? INFINITY : NAN;
    return copysign(rest <= m.largest ? minifloat_size(type, rest) : past, bits == rest ? 1 : -1);
}

// Halfway to the next.
static inline double minifloat_tie(Type type, unsigned bits) {
    return (minifloat_size(type, bits) + minifloat_size(type, bits + 1)) / 2;
}

// What is stored for a size that rounds to these bits, which may be past the largest number.
static inline unsigned minifloat_stored(Type type, unsigned bits) {
    const unsigned most = minifloats[type].largest + !minifloats[type].saturates;
    return bits < most ? bits : most;
}

#endif
