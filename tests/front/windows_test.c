// Windows, boundaries and taps. The reference evaluator trusts the front end's geometry, so here
// that is compared with plain loops over the language's definitions, and with worked examples.
#include "fixture.h"

enum { UNWRITTEN = -1, FILL = 7, MOST = 64 };

static const char *const modes[] = {"skip",   "constant(7)", "interior", "clamp",
                                    "mirror", "symmetric",   "wrap"};
enum { SKIP, CONSTANT, INTERIOR, CLAMP, MIRROR, SYMMETRIC, WRAP };

// Each element has a digit of its own in a sum.
static int64_t digits[] = {100, 10000, 1000000, 100000000, 10000000000, 1000000000000};

static int64_t element(int mode, int64_t at, int64_t size) {
    if (at >= 0 && at < size) return digits[at];
    if (mode < CLAMP || !size) return mode == CONSTANT ? FILL : 0;
    if (mode == CLAMP || size == 1) return digits[at < 0 ? 0 : size - 1];
    if (mode == WRAP) return element(mode, at < 0 ? at + size : at - size, size);
    int64_t edge = mode == SYMMETRIC;
    return element(mode, at < 0 ? -at - edge : 2 * (size - 1) + edge - at, size);
}

// Of the positions from, from + step, ... below `to`: sum(x) + count().
static int64_t folded(int mode, int64_t from, int64_t to, int64_t step, int64_t size) {
    int64_t total = 0;
    for (int64_t at = from; at < to; at += step) {
        bool outside = at < 0 || at >= size;
        if (outside && mode == INTERIOR) return UNWRITTEN;
        if (!outside || mode != SKIP) total += element(mode, at, size) + 1;
    }
    return total;
}

static const Kernel *line_kernel(int mode, const char *options) {
    return kernel_from(
        format(
            "pool k { in x: i64[w]; out y: i64[ow]; param a: i64; param b: i64; param c: i64;"
            "param d: i64; param e: i64; window w -> ow: %s; boundary %s; y = sum(x) + count(); }",
            options, modes[mode]),
        NULL);
}

typedef struct {
    Status status;
    int64_t count, y[MOST];
} Line;

// `outputs` is for windows that do not derive it.
static Line run_line(const Kernel *kernel, int64_t size, int64_t outputs, const int64_t *params) {
    Line line = {0};
    Operand operands[7] = {{.data = digits}, {.data = line.y}};
    Call call;
    for (int i = 0; i < 5; i++) operands[2 + i].value.i = params[i];
    for (int i = 0; i < MOST; i++) line.y[i] = UNWRITTEN;
    line.status = size_call(kernel, operands, SIZES(size, outputs), &call);
    line.count = line.status ? 0 : call.sizes[1];
    if (line.count <= MOST && !line.status) run_call(kernel, &call);
    return line;
}

// Takes the next digit, in the given base, off a number that counts through all combinations.
static int64_t next(int *combination, int base) {
    int digit = *combination % base;
    *combination /= base;
    return digit;
}

static void compare_regular(const Kernel *kernel, int mode, bool ceil, int combination) {
    int64_t w = next(&combination, 6), size = 1 + next(&combination, 3),
            stride = 1 + next(&combination, 3);
    int64_t dilation = 1 + next(&combination, 2), before = 2 * next(&combination, 2),
            after = next(&combination, 3);
    int64_t span = (size - 1) * dilation + 1, count = 0;
    while (count * stride + span <= w + before + after) count++;
    bool has_rest = (count - 1) * stride + span < w + before + after;
    count = w ? count + (ceil && has_rest && count * stride - before < w) : 0;

    Line line = run_line(kernel, w, 0, SIZES(size, stride, dilation, before, after));
    bool agrees = line.status == (w && !count ? STATUS_EWINDOW : STATUS_OK) && line.count == count;
    for (int64_t o = 0, start = -before; o < count; o++, start += stride)
        agrees &= line.y[o] == folded(mode, start, MIN(start + span, w + after), dilation, w);
    ck_assert_msg(agrees, "w=%ld size=%ld stride=%ld dilation=%ld pads=%ld,%ld", w, size, stride,
                  dilation, before, after);
}

START_TEST(regular_windows_follow_their_definition) {
    for (int ceil = 0; ceil < 2; ceil++) {
        const Kernel *kernel =
            line_kernel(_i, format("size=a, stride=b, dilation=c, pad_before=d, pad_after=e%s",
                                   ceil ? ", ceil" : ""));
        for (int i = 0; i < 6 * 3 * 3 * 2 * 2 * 3; i++) compare_regular(kernel, _i, ceil, i);
    }
}
END_TEST

START_TEST(same_padding_is_the_least_that_will_do) {
    const Kernel *kernel = line_kernel(CONSTANT, _i ? "size=a, stride=b, pad=same_lower"
                                                    : "size=a, stride=b, pad=same_upper");
    for (int i = 0; i < 7 * 5 * 4; i++) {
        int combination = i;
        int64_t w = next(&combination, 7), size = 1 + next(&combination, 5),
                stride = 1 + combination;
        int64_t count = (w + stride - 1) / stride, pads[2] = {0};
        for (int side = !_i; (count - 1) * stride + size > w + pads[0] + pads[1]; side = !side)
            pads[side]++;
        Line line = run_line(kernel, w, 0, SIZES(size, stride));
        ck_assert_int_eq(line.count, count);
        for (int64_t o = 0, start = -pads[0]; o < count; o++, start += stride)
            ck_assert_int_eq(line.y[o], folded(CONSTANT, start, start + size, 1, w));
    }
}
END_TEST

START_TEST(adaptive_windows_cover_the_input) {
    const Kernel *kernel = line_kernel(SKIP, "adaptive");
    for (int64_t w = 0; w <= 6; w++)
        for (int64_t count = 0; count < 9; count++) {
            Line line = run_line(kernel, w, count, SIZES(0));
            for (int64_t o = 0; o < count; o++)
                ck_assert_int_eq(line.y[o], folded(SKIP, o * w / count,
                                                   ((o + 1) * w + count - 1) / count, 1, w));
        }
    ck_assert_int_eq(run_line(kernel, INT64_C(1) << 40, INT64_C(1) << 40, SIZES(0)).status,
                     STATUS_ESIZE);
}
END_TEST

START_TEST(ranges_may_lie_anywhere) {
    const Kernel *kernel = line_kernel(_i, "from=a, to=b, step=c");
    for (int i = 0; i < 4 * 12 * 12 * 3; i++) {
        int combination = i;
        int64_t w = next(&combination, 4), from = next(&combination, 12) - 6,
                to = next(&combination, 12) - 3, step = 1 + combination;
        ck_assert_msg(run_line(kernel, w, 1, SIZES(from, to, step)).y[0] ==
                          folded(_i, from, to, step, w),
                      "w=%ld from=%ld to=%ld step=%ld", w, from, to, step);
    }
}
END_TEST

START_TEST(extreme_options_do_not_overflow) {
    const char *range = "from=a, to=b, step=c";
    // 2^63 leaves 2 when it is divided by 3, and 3 when it is divided by 5.
    ck_assert_int_eq(run_line(line_kernel(SKIP, range), 6, 1, SIZES(INT64_MIN, INT64_MAX, 3)).y[0],
                     digits[1] + digits[4] + 2);
    ck_assert_int_eq(
        run_line(line_kernel(WRAP, range), 5, 1, SIZES(INT64_MAX - 1, INT64_MAX, 1)).y[0],
        digits[1] + 1);
    ck_assert_int_eq(run_line(line_kernel(CLAMP, range), 5, 1, SIZES(INT64_MAX, INT64_MIN, 1)).y[0],
                     0);
    const Kernel *kernel = line_kernel(SKIP, "size=a, stride=b, dilation=c, pad=d");
    ck_assert_int_eq(run_line(kernel, 5, 0, SIZES(INT64_C(1) << 32, 1, INT64_C(1) << 32, 0)).status,
                     STATUS_ESIZE);
    ck_assert_int_eq(run_line(kernel, 5, 0, SIZES(1, 1, 1, INT64_MAX)).status, STATUS_ESIZE);
    ck_assert_int_eq(run_line(kernel, 5, 0, SIZES(1, INT64_MIN, 1, 0)).status, STATUS_EWINDOW);
}
END_TEST

// Each is run on {{1, 2, 3}, {4, 5, 6}}; -1 is left unwritten.
static const struct {
    const char *body;
    int32_t y[6];
} pictures[] = {
    {"over h, w; boundary h: constant(7); boundary w: constant(8); y = x[1, 1];",
     {5, 6, 8, 7, 7, 8}},
    {"over w, h; boundary h: constant(7); boundary w: constant(8); y = x[1, 1];",
     {5, 6, 8, 7, 7, 7}},
    {"y = x[1, 1]; boundary h: constant(7); boundary wrap; over h, w;", {5, 6, 4, 7, 7, 7}},
    {"over w; boundary clamp; let a = x[1]; y = a[-1];", {1, 2, 3, 4, 5, 6}},
    {"over w; boundary constant(0); let a = x + 10 * index(w); y = a[1];",
     {12, 23, 30, 15, 26, 30}},
    {"over w; boundary wrap; let a = x[w: index(w)]; y = a[1];", {2, 3, 0, 5, 6, 0}},
    {"over h; boundary constant(7); let a = x[w: index(w) + 1]; y = a[-1];", {7, 7, 0, 2, 3, 0}},
    {"window h: size=3; boundary constant(7); y = sum(x[w: index(w) - 1]);",
     {0, 12, 14, 0, 12, 14}},
    {"over w; boundary interior; y = 1 ? x : x[1];", {1, 2, -1, 4, 5, -1}},
    {"over w; boundary interior; let a = x[1]; let unused = x[2]; y = a[-2];",
     {-1, 1, 2, -1, 4, 5}},
    {"window w: size=2; boundary interior; y = sum(center(x[-1]));", {-1, 2, 4, -1, 8, 10}},
    {"window w: size=2; boundary interior; y = sum(x[-1]);", {-1, 3, 5, -1, 9, 11}},
    {"window h, w: size=2; boundary h: skip; boundary w: interior; y = sum(x);",
     {12, 16, -1, 9, 11, -1}},
    {"window h, w: size=2; boundary h: skip; boundary w: constant(9); y = sum(x);",
     {12, 16, 27, 9, 11, 15}},
    {"window w: size=2, pad_after=0; boundary skip; y = sum(x * center(x));",
     {1, 6, 15, 16, 45, 66}},
    {"window w: size=2; boundary clamp; y = sum(x * sum(center(x)));", {6, 20, 36, 72, 110, 144}},
    {"window w: size=2; boundary wrap; let a = x * center(x); y = sum(a[1]);",
     {10, 12, 3, 55, 60, 36}},
    {"window w: size=3, taps=i; boundary skip; y = sum(index(i)) * i + 10 * sum(index(w));",
     {19, 39, 33, 19, 39, 33}},
    {"const k: i32[i] = {1, 10}; window w: taps=i, dilation=2; boundary mirror; y = sum(k * x);",
     {22, 31, 22, 55, 64, 55}},
    {"window h, w: size=2; boundary skip; y = argmax(x % 6);", {4, 4, 2, 4, 4, 5}},
};

START_TEST(stencils_give_the_worked_results) {
    int32_t x[] = {1, 2, 3, 4, 5, 6}, y[] = {-1, -1, -1, -1, -1, -1};
    run_spec(format("stencil k { in x: i32[h, w]; out y: i32[h, w]; %s }", pictures[_i].body),
             OPERANDS({.data = x}, {.data = y}), SIZES(2, 3));
    for (int i = 0; i < 6; i++)
        ck_assert_msg(y[i] == pictures[_i].y[i], "%s gives %d at %d", pictures[_i].body, y[i], i);
}
END_TEST

START_TEST(regions_share_the_dim_after_their_arrows) {
    int32_t x[] = {1, 2, 3, 4, 5, 6}, boxes[] = {0, 0, 2, 2, 1, 1, 9, 9}, y[2] = {0};
    run_spec(
        "pool k { in x: i32[h, w]; in box: i32[r, side=4]; out y: i32[r]; let top = box[side: 0];"
        "window h -> r: from=top, to=box[side: 2]; window w -> r: from=box[side: 1], to=box[side: "
        "3]; y = sum(x); }",
        OPERANDS({.data = x}, {.data = boxes}, {.data = y}), SIZES(2, 3, 2));
    ck_assert_int_eq(y[0], 12);
    ck_assert_int_eq(y[1], 11);
}
END_TEST

static const struct {
    const char *body;
    int32_t y[6];
} ranged[] = {
    // The first range lies outside, where interior wins over skip.
    {"window h -> r: from=index(r) - 1, to=index(r); window w: size=3;",
     {-1, 100, -1, -1, 106, -1}},
    // This one has no elements to lie outside.
    {"window h -> r: from=0, to=index(r); window w: size=3;", {100, 100, 100, -1, 106, -1}},
    {"over w; window h -> r: from=0, to=last[1];", {101, 102, -1, 101, 102, -1}},
};

START_TEST(interior_holds_beside_a_range) {
    int32_t x[] = {1, 2, 3}, last[] = {1, 1, 1}, y[] = {-1, -1, -1, -1, -1, -1};
    run_spec(format("stencil k { in x: i32[h, w]; in last: i32[w]; out y: i32[r, w]; %s"
                    "  boundary h: skip; boundary w: interior; y = sum(x) + 100; }",
                    ranged[_i].body),
             OPERANDS({.data = x}, {.data = last}, {.data = y}), SIZES(1, 3, 2));
    for (int i = 0; i < 6; i++) ck_assert_int_eq(y[i], ranged[_i].y[i]);
}
END_TEST

START_TEST(only_inputs_read_in_place_may_be_replaced) {
    const Kernel *kernel = kernel_from(
        "stencil k { in still: f32[w]; in tapped: f32[w]; in folded: f32[w]; in indexed: f32[w];"
        "out y: f32[w]; window w: size=3; boundary clamp; let a = tapped * 2;"
        "y = still + a[1] + sum(folded) + indexed[w: 0]; }",
        NULL);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(kernel->arguments.at[i].tensor->reads_off_position, i > 0);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, regular_windows_follow_their_definition, modes);
    tcase_add_loop_test(tests, same_padding_is_the_least_that_will_do, 0, 2);
    tcase_add_test(tests, adaptive_windows_cover_the_input);
    add_table_test(tests, ranges_may_lie_anywhere, modes);
    tcase_add_test(tests, extreme_options_do_not_overflow);
    add_table_test(tests, stencils_give_the_worked_results, pictures);
    tcase_add_test(tests, regions_share_the_dim_after_their_arrows);
    add_table_test(tests, interior_holds_beside_a_range, ranged);
    tcase_add_test(tests, only_inputs_read_in_place_may_be_replaced);
}
