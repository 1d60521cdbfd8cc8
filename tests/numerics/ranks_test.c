// Ranks of long rows and windows in the orders that make other methods quadratic, which at these
// sizes would never end. Each row holds known numbers, so its ranks are known too.
#include "numerics/numerics.h"

#include <stdlib.h>

enum { COUNT = 1 << 20, TOP = 100, WINDOW = (1 << 17) + 1 };

static const char spec[] =
    "reduce ranks { in x: i32[n]; out all: i32[n]; out top: i32[k=100]; out middle: f64[];\n"
    "  all = smallest(x, index(n) over n); top = largest(x, index(k) over n); middle = median(x "
    "over n); }\n"
    "stencil rolling { in x: i32[n]; out y: i32[n]; param size: i64;\n"
    "  window n: size=size; boundary clamp; y = (i32)median(x); }\n";

typedef enum { RISING, FALLING, EQUAL, ORGAN_PIPE, ORDER_COUNT } Order;

// But for EQUAL, each of 0 to COUNT - 1 comes once.
static int32_t element(Order order, int i) {
    if (order == ORGAN_PIPE) return i < COUNT / 2 ? 2 * i : 2 * (COUNT - i) - 1;
    return order == RISING ? i : order == FALLING ? COUNT - 1 - i : 7;
}

START_TEST(no_order_is_quadratic) {
    const char *library = build_library("native", "ranks", spec, WORDS("-Ssimd_width=64"));
    int (*ranks)(const int32_t *, int32_t *, int32_t *, double *, int64_t) =
        (int (*)(const int32_t *, int32_t *, int32_t *, double *, int64_t))find_kernel(library,
                                                                                       "ranks");
    int (*rolling)(const int32_t *, int32_t *, int64_t, int64_t) =
        (int (*)(const int32_t *, int32_t *, int64_t, int64_t))find_kernel(library, "rolling");
    int32_t *x = NEW_ARRAY(test_arena, int32_t, COUNT), *y = NEW_ARRAY(test_arena, int32_t, COUNT),
            top[TOP];
    for (Order order = 0; order < ORDER_COUNT; order++) {
        double middle = 0;
        int wrong = 0;
        for (int i = 0; i < COUNT; i++) x[i] = element(order, i);
        ck_assert_int_eq(ranks(x, y, top, &middle, COUNT), 0);
        ck_assert_double_eq(middle, order == EQUAL ? 7 : (COUNT - 1) / 2.0);
        for (int i = 0; i < COUNT; i++) wrong += y[i] != (order == EQUAL ? 7 : i);
        for (int i = 0; i < TOP; i++) wrong += top[i] != (order == EQUAL ? 7 : COUNT - 1 - i);
        // Where a window only rises or only falls, its median is its centre.
        ck_assert_int_eq(rolling(x, y, WINDOW, COUNT), 0);
        for (int i = 0; i < COUNT; i++)
            wrong += (order != ORGAN_PIPE || abs(i - COUNT / 2) > WINDOW / 2) && y[i] != x[i];
        ck_assert_msg(!wrong, "%d are wrong in order %d", wrong, order);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, no_order_is_quadratic);
}
