// The math functions under test. Each row: a name, an expression of x and y that is the same in a
// spec and under <tgmath.h>, and whether it is approximated.
#ifndef FOLDC_TESTS_NUMERICS_FUNCTIONS_H
#define FOLDC_TESTS_NUMERICS_FUNCTIONS_H

#define FUNCTIONS(X)          \
    X(exp, exp(x), 1)         \
    X(exp2, exp2(x), 1)       \
    X(expm1, expm1(x), 1)     \
    X(sigmoid, sigmoid(x), 1) \
    X(log, log(x), 1)         \
    X(log2, log2(x), 1)       \
    X(log10, log10(x), 1)     \
    X(log1p, log1p(x), 1)     \
    X(tanh, tanh(x), 1)       \
    X(erf, erf(x), 1)         \
    X(erfc, erfc(x), 1)       \
    X(sin, sin(x), 1)         \
    X(cos, cos(x), 1)         \
    X(atan, atan(x), 1)       \
    X(atan2, atan2(x, y), 1)  \
    X(hypot, hypot(x, y), 1)  \
    X(pow, pow(x, y), 1)      \
    X(rsqrt, rsqrt(x), 1)     \
    X(sqrt, sqrt(x), 0)       \
    X(floor, floor(x), 0)     \
    X(ceil, ceil(x), 0)       \
    X(trunc, trunc(x), 0)     \
    X(rint, rint(x), 0)       \
    X(round, round(x), 0)

#endif
