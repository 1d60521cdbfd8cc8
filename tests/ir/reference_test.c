// The reference against values worked out from the language's definitions.
#include "cli/call.h"
#include "support/spec.h"

#include <math.h>
#include <stdlib.h>

#define ROW(body) "reduce k { in x: f64[n]; out y: f64[]; over n; " body " }"
#define EACH_OF(body) "reduce k { in x: f64[n]; out y: f64[n]; over n; " body " }"
#define LINE(body) "stencil k { in x: f64[n]; out y: f64[n]; " body " }"
#define SHIFTED(mode, by) LINE("over n; boundary " mode "; y = x[" by "];")
#define POOL(options, body) \
    "pool k { in x: f64[n]; out y: f64[m]; window n -> m: " options "; " body " }"
#define WEIGHTED(a, b)                                                                \
    "pool k { in x: f64[n, u=1]; out y: f64[m, v]; const a: f64[i] = {" a ", " a "};" \
    "const b: f64[j] = {" b                                                           \
    "}; window n -> m: taps=i; window u -> v: taps=j; y = sum(a * b * x); }"

typedef struct {
    double *values, *errors;
    int64_t count;
} Result;

// The kernel takes x and then y. Its first dim is what `count` leaves; other free dims are 2.
static Result evaluate(const char *spec, double *x, int64_t count) {
    const Kernel *kernel = kernel_from(spec, NULL);
    const Tensor *in = kernel->arguments.at[0].tensor, *out = kernel->arguments.at[1].tensor;
    Operand operands[2] = {{.data = x}};
    Call call = {.operands = operands};
    bool has_columns = in->dims.count == 2 && in->dims.at[1]->kind == DIM_FREE;
    for (int id = 0; id < MAX_DIMS; id++) call.sizes[id] = id ? 2 : count >> has_columns;
    ck_assert_ptr_null(reference_sizes(kernel, &call));
    call_make_dense(&call, in, &operands[0]), call_make_dense(&call, out, &operands[1]);
    Result y = {.count = call_extent(&call, out, &operands[1]).count};
    operands[1].data = y.values = NEW_ARRAY(test_arena, double, y.count);
    operands[1].errors = y.errors = NEW_ARRAY(test_arena, double, y.count);
    reference_run(kernel, &call);
    return y;
}

static Result evaluate_text(const char *spec, const char *numbers) {
    LIST(double) x = {0};
    for (char *end = NULL; *numbers; numbers = end) PUSH(test_arena, x, strtod(numbers, &end));
    return evaluate(spec, x.at, x.count);
}

static const char *const cases[][3] = {
    {ROW("y = sum(x);"), "1e16 1 -1e16 2", "3"},
    {ROW("y = sum(x);"), "inf 1 -inf", "nan"},
    {ROW("y = prod(x);"), "2 -3 4", "-24"},
    {ROW("y = prod((i64)x);"), "4294967296 4294967296", "0"},
    {ROW("y = sum((u8)x);"), "200 200", "400"},
    {ROW("y = max(x);"), "1 nan 3", "nan"},
    {ROW("y = min(x);"), "4 -1 3", "-1"},
    {ROW("y = argmax(x);"), "1 5 5 2", "1"},
    {ROW("y = argmin(x);"), "-inf 1 nan nan", "2"},
    {ROW("y = argmax(x);"), "-inf -inf", "0"},
    {ROW("y = mean(x);"), "1 2 6", "3"},
    {ROW("y = var(x);"), "1000000001 1000000002 1000000003 1000000004", "1.25"},
    {ROW("y = logsumexp(x);"), "1000 -inf 1000", "1000.69"},
    {ROW("y = logsumexp(x);"), "inf 1 inf", "inf"},
    {ROW("y = logsumexp(x);"), "-inf -inf", "-inf"},
    {ROW("y = logsumexp(x);"), "nan inf", "nan"},
    {ROW("y = any(x > 2) + 2 * all(x > 2) + 4 * count();"), "1 3", "9"},
    {ROW("y = sum(x) + prod(x) + argmax(x) + 2 * all(x) + any(x);"), "", "2"},
    {ROW("y = max(x);"), "", "-inf"},
    {ROW("y = min((i8)x);"), "", "127"},
    {ROW("y = mean(x);"), "", "nan"},
    {ROW("y = var(x);"), "", "nan"},
    {ROW("y = sum(x * max(x - min(x)));"), "1 2 4", "21"},
    {EACH_OF("y = x / sum(x) + index(n);"), "1 3", "0.25 1.75"},
    {EACH_OF("y = x[n: index(n) + 1];"), "1 2 3", "2 3 0"},
    {"reduce k { in x: f64[a, b]; out y: f64[a, b]; over a; y = x - max(x); }", "1 8 3 2",
     "-2 0 0 -6"},
    {"reduce k { in x: f64[a, b]; out y: f64[]; over b, a; y = argmax(x); }", "1 9 3 4 5 6", "3"},
    {EACH_OF("y = sum(x upto n) + 10 * sum(x after n);"), "1 2 3", "51 33 6"},
    {EACH_OF("y = max(x before n);"), "1 3 2", "-inf 1 3"},
    {EACH_OF("y = argmax(x from n);"), "5 1 5 1", "0 2 2 3"},
    {EACH_OF("y = count(upto n if x > 1);"), "2 1 3", "1 1 2"},
    {EACH_OF("y = recur(0.5, x from n if x > 0);"), "4 0 8", "8 8 8"},
    {"reduce k { in x: f64[a, b]; out y: f64[a, b]; y = sum(x upto a, b); }", "1 2 3 4 5 6",
     "1 3 4 10 9 21"},
    {EACH_OF("y = smallest(x, index(n));"), "2 nan -inf 1", "-inf 1 2 nan"},
    {EACH_OF("y = arglargest(x, index(n) - 1);"), "3 7 3 7", "-1 1 3 0"},
    {ROW("y = largest(x, 3);"), "1 2 3", "-inf"},
    {ROW("y = median(x);"), "4 1 9 2", "3"},
    {ROW("y = median(x);"), "4 nan 9", "nan"},
    {ROW("y = quantile(x, 0.875 if x < 9);"), "0 9 4 8", "7"},
    {ROW("y = quantile(x, 7);"), "1 inf inf", "inf"},
    {LINE("window n: size=3; boundary skip; y = median(x);"), "1 9 2 4", "5 2 4 3"},
    {SHIFTED("clamp", "-2"), "1 2 3 4", "1 1 1 2"},
    {SHIFTED("mirror", "-2"), "1 2 3 4", "3 2 1 2"},
    {SHIFTED("mirror", "9"), "1 2 3 4", "4 3 2 1"},
    {SHIFTED("mirror", "3"), "7", "7"},
    {SHIFTED("symmetric", "-2"), "1 2 3 4", "2 1 1 2"},
    {SHIFTED("symmetric", "10"), "1 2 3 4", "3 4 4 3"},
    {SHIFTED("wrap", "-6"), "1 2 3 4", "3 4 1 2"},
    {SHIFTED("constant(9)", "2"), "1 2 3 4", "3 4 9 9"},
    {LINE("over n; boundary interior; y = 1 + x[1];"), "1 2 3", "3 4 0"},
    {LINE("over n; boundary clamp; let d = x[1] - x; y = d[-1] + d;"), "1 2 4 8", "1 3 6 4"},
    {LINE("window n: size=3; boundary skip; y = x - mean(x);"), "1 2 6", "-0.5 -1 2"},
    {LINE("window n: size=3; boundary wrap; y = max(x - center(x));"), "1 2 6", "5 4 0"},
    {LINE("const w: f64[i] = {1, 10}; window n: taps=i; boundary clamp; y = sum(w * x);"), "1 2 3",
     "21 32 33"},
    {LINE("window n: size=1000000000001; boundary skip; y = sum(x);"), "1 2 3", "6 6 6"},
    {POOL("size=2, stride=2, pad=1, ceil", "y = argmax(x);"), "1 3 2 4 5", "0 1 4"},
    {POOL("size=3, stride=2, pad=1, ceil", "boundary constant(0); y = mean(x);"), "1 2 3 4 5 6",
     "1 3 5 3"},
    {POOL("size=3, stride=2, dilation=2, pad=same_upper", "y = sum(x);"), "1 2 3 4 5", "4 9 8"},
    {POOL("adaptive", "y = sum(x);"), "1 2 3 4 5", "6 12"},
    {POOL("from=3 * index(m) - 3, to=4, step=2", "y = sum(x);"), "1 2 4 8 16", "10 5"},
    {"c { double digits_init(void) { return 0; }"
     "    double digits_step(double s, double v) { return 10 * s + v; }"
     "    double digits_finish(double s) { return -s; } }" ROW("y = digits(x + digits(x));"),
     "1 2", "120"},
};

START_TEST(values_are_as_defined) {
    Result y = evaluate_text(cases[_i][0], cases[_i][1]);
    Text got = {.arena = test_arena};
    for (int i = 0; i < y.count; i++)
        text_item(&got, " ", "%g", isnan(y.values[i]) ? NAN : y.values[i]);
    ck_assert_str_eq(text_string(&got), cases[_i][2]);
}
END_TEST

// In units of 2^-53: what right code may be off by, and what is too much to allow.
static const struct {
    const char *spec, *x;
    double least, most;
} bounds[] = {
    {ROW("y = max(x * 3) / 7;"), "1 2", 0, 0},
    {ROW("y = sum((i32)x);"), "1 2", 0, 0},
    {ROW("y = sum(x);"), "1 -1", 2 * 257, 2 * 260},
    {ROW("y = sum(x);"), "-inf 1e308", 0, 0},
    {ROW("y = sum(x);"), "-inf 1e308 1e308", INFINITY, INFINITY},
    {WEIGHTED("4", "0.0625"), "1 1", 0.5 * 257, 0.5 * 260},
    {WEIGHTED("4", "0.0625"), "1e308 1", INFINITY, INFINITY},                 // a * x overflows
    {WEIGHTED("1e-300", "1e300"), "1e-30 0", 1e-24 * 0x1p53, 1e-22 * 0x1p53}, // and here underflows
    {WEIGHTED("1", "INFINITY"), "2 -1", INFINITY, INFINITY},
    {WEIGHTED("4", "0.0625"), "inf 1", 0, 0},
    {POOL("size=2", "y = sum(1e-10 * x);"), "1e308 1e308", 2e298 * 257, 2e298 * 260},
    {ROW("y = max(exp(x));"), "0", 8, 12},
    {ROW("y = max(exp(x) * 1024);"), "0", 8 * 1024, 12 * 1024},
    {ROW("y = max(x * x - 9);"), "3", 8, 32},
    {ROW("y = max(x * x - INFINITY);"), "1e200", INFINITY, INFINITY},
    {ROW("y = max(exp(x) < 1 ? 5 : 7);"), "0", 0x2p53, 0x2p53},
    {ROW("y = max(exp(x) < 2 ? 5 : 7);"), "0", 0, 0},
    {ROW("y = max(floor(exp(x)));"), "0", 0x1p53, 0x1p53},
    {ROW("y = max(1 / (exp(x) - 1));"), "1e-16", INFINITY, INFINITY},
    {ROW("y = max(pow(exp(x), NAN));"), "-3e-16", INFINITY, INFINITY}, // pow(1, NAN) is 1
    {ROW("y = max(pow(exp(x), NAN));"), "1", 0, 0},
    {ROW("y = max(pow(NAN, exp(x) - 1));"), "3e-16", INFINITY, INFINITY}, // and so is pow(NAN, 0)
    {ROW("y = max(pow(NAN, exp(x)));"), "1", 0, 0},
    {ROW("y = max(pow(-2, exp(x)));"), "3e-16", INFINITY, INFINITY},   // a whole power is real
    {ROW("y = max(atan2(exp(x) - 1, -1));"), "0", INFINITY, INFINITY}, // either side of the cut
    {ROW("y = max(atan2(exp(x) - 1, 1));"), "0", 8, 12},
    {ROW("y = max(hypot(exp(x) - 1, 0));"), "0", 8, 12},
    {ROW("y = max((u8)(i32)(exp(x) * 200));"), "0", 0x1p53, 0x1p53},
    {ROW("y = max((i32)(exp(x) * 0x1p16) * 0x10000);"), "0", INFINITY, INFINITY},
    {ROW("y = argmax(exp(x));"), "0 1e-16", INFINITY, INFINITY},
    {ROW("y = argmax(exp(x));"), "0 1", 0, 0},
};

START_TEST(errors_allow_what_the_language_does) {
    double error = evaluate_text(bounds[_i].spec, bounds[_i].x).errors[0] * 0x1p53;
    ck_assert_msg(error >= bounds[_i].least && error <= bounds[_i].most, "%g", error);
}
END_TEST

// Folding the row again for each element, or walking the DAG as a tree, would never end.
START_TEST(shared_values_are_computed_once) {
    enum { COUNT = 1 << 18 };
    double *x = NEW_ARRAY(test_arena, double, COUNT);
    Result y = evaluate("reduce k { in x: f64[a, b]; out y: f64[a, b]; over a;"
                        "  let e = exp(x - max(x)); y = e / sum(e); }",
                        x, COUNT);
    ck_assert(y.values[COUNT - 1] == 2.0 / COUNT);
    Text lets = {.arena = test_arena};
    for (int i = 0; i < 60; i++) text_addf(&lets, "let v%d = v%d + v%d;", i + 1, i, i);
    ck_assert(
        evaluate_text(format(ROW("let v0 = x; %s y = max(v60);"), lets.bytes), "1").values[0] ==
        0x1p60);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, values_are_as_defined, cases);
    add_table_test(tests, errors_allow_what_the_language_does, bounds);
    tcase_add_test(tests, shared_values_are_computed_once);
}
