// Short ways to call libfoldc from a test.
#ifndef FOLDC_TESTS_CALLS_H
#define FOLDC_TESTS_CALLS_H

#include "foldc.h"
#include "support/support.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>

#define ARRAY(T, ...) (T[]){__VA_ARGS__}, COUNT_OF(((T[]){__VA_ARGS__}))
#define OPTIONS(...) ARRAY(foldc_option, __VA_ARGS__)
#define VALUES(...) ARRAY(foldc_value, __VA_ARGS__)

#define assert_ok(call)                                                                   \
    do {                                                                                  \
        int status_ = (call);                                                             \
        ck_assert_msg(status_ == FOLDC_OK, "status %d: %.3000s", status_, foldc_error()); \
    } while (0)
#define assert_fails(call, status, message)                                               \
    do {                                                                                  \
        int status_ = (call);                                                             \
        ck_assert_msg(status_ == (status), "status %d: %.3000s", status_, foldc_error()); \
        assert_contains(foldc_error(), message);                                          \
    } while (0)

#define LOAD(...) load_or_fail(OPTIONS(__VA_ARGS__))
static inline foldc_kernel *load_or_fail(const foldc_option *options, size_t count) {
    foldc_kernel *kernel;
    assert_ok(foldc_load(options, count, &kernel));
    return kernel;
}

#define TENSOR(data, code, bits, ...)                 \
    ((DLTensor){data,                                 \
                {kDLCPU, 0},                          \
                COUNT_OF(((int64_t[]){__VA_ARGS__})), \
                {code, bits, 1},                      \
                (int64_t[]){__VA_ARGS__},             \
                NULL,                                 \
                0})
#define F32(data, ...) TENSOR(data, kDLFloat, 32, __VA_ARGS__)

// A kernel that compiles quickly, and tells by its result which version of it has run.
#define SCALE_SPEC(factor) "reduce scale { in x: f32[n]; out y: f32[n]; y = x * " factor "; }"

// The factor of such a kernel, or -1 if it cannot be loaded or launched. It asserts nothing, so
// any thread or child process may call it.
#define FACTOR(...) factor_of(OPTIONS({FOLDC_ARCH, "scalar"}, __VA_ARGS__))
static inline float factor_of(const foldc_option *options, size_t count) {
    float in = 1, out = 0;
    DLTensor x = F32(&in, 1), y = F32(&out, 1);
    foldc_kernel *kernel;
    bool failed = foldc_load(options, count, &kernel) ||
                  foldc_launch(kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &y)));
    foldc_release(kernel);
    return failed ? -1 : out;
}

#define assert_factor(factor, ...)                                                             \
    do {                                                                                       \
        float found_ = FACTOR(__VA_ARGS__);                                                    \
        ck_assert_msg(found_ == (factor), "the factor is %g: %.3000s", found_, foldc_error()); \
    } while (0)

#endif
