// Tensors of more than 2^31 elements, where any 32-bit position or total goes wrong.
#include "numerics/numerics.h"

#include <stdlib.h>

static const char spec[] = "reduce raise { in x: u8[r, c]; out y: u8[r, c]; y = x + 3; }\n"
                           "reduce whole { in x: u8[r, c]; out total: i64[]; out at: i64[]; over "
                           "r, c; total = sum(x); at = argmax(x); }\n"
                           "reduce rows { in x: u8[r, c]; out total: i64[r]; out at: i64[r]; over "
                           "c; total = sum(x); at = argmax(x); }\n"
                           "reduce columns { in x: u8[r, c]; out total: i64[c]; out at: i64[c]; "
                           "over r; total = sum(x); at = argmax(x); }\n";

typedef int Raise(const uint8_t *x, uint8_t *y, int64_t r, int64_t c);
typedef int Reduce(const uint8_t *x, int64_t *total, int64_t *at, int64_t r, int64_t c);

enum { ROWS = 65539, COLUMNS = 32771 };

static const char *const archs[] = {"native", "generic"};

START_TEST(positions_and_totals_have_64_bits) {
    const char *library = build_library(archs[_i], "large", spec, WORDS("--prefix", "k_"));
    const int64_t n = (int64_t)ROWS * COLUMNS, row = ROWS - 2, column = 77,
                  peak = row * COLUMNS + column;
    ck_assert_int_gt(peak, INT32_MAX);
    uint8_t *x = calloc(n, 1);
    ck_assert_ptr_nonnull(x);
    x[peak] = x[n - 1] = 200;
    ck_assert_int_eq(((Raise *)find_kernel(library, "k_raise"))(x, x, ROWS, COLUMNS), 0);
    ck_assert(x[0] == 3 && x[peak] == 203 && x[n - 2] == 3 && x[n - 1] == 203);

    static int64_t total[ROWS], at[ROWS];
    ck_assert_int_eq(((Reduce *)find_kernel(library, "k_whole"))(x, total, at, ROWS, COLUMNS), 0);
    ck_assert_int_eq(total[0], 3 * n + 400);
    ck_assert_int_eq(at[0], peak);

    ck_assert_int_eq(((Reduce *)find_kernel(library, "k_rows"))(x, total, at, ROWS, COLUMNS), 0);
    ck_assert_int_eq(total[row], 3 * COLUMNS + 200);
    ck_assert(at[0] == 0 && at[row] == column && at[ROWS - 1] == COLUMNS - 1);

    ck_assert_int_eq(((Reduce *)find_kernel(library, "k_columns"))(x, total, at, ROWS, COLUMNS), 0);
    ck_assert_int_eq(total[column], 3 * ROWS + 200);
    ck_assert(at[0] == 0 && at[column] == row && at[COLUMNS - 1] == ROWS - 1);
    free(x);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, positions_and_totals_have_64_bits, archs);
}
