// The types and values of expressions, names, and -D. Where the language is C's, the expected value
// is what this file's compiler makes of the same text.
#include "fixture.h"

#include <math.h>

#define AS_IN_C(expression) {#expression, (double)(expression)}
// NOLINTBEGIN: these are meant to lean on C's conversions and precedence.
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wsign-compare"
static const struct {
    const char *text;
    double value;
} values[] = {
    AS_IN_C(1 + 2 * 3 - 8 / 3 % 2),
    AS_IN_C(1 | 6 ^ 3 & 5),
    AS_IN_C(1 << 2 + 1 >> 1),
    AS_IN_C(9 - 4 - 2),
    AS_IN_C(0   ? 1
            : 0 ? 2
                : 3),
    AS_IN_C(1 || 0 && 0),
    AS_IN_C(-7 / 2 * 10 + -7 % 2),
    AS_IN_C(~5 + !5 + +5),
    AS_IN_C(-1 < 1u),
    AS_IN_C(-1l < 1u),
    AS_IN_C(0u - 1),
    AS_IN_C(0ull - 1),
    AS_IN_C(-0x80000000),
    AS_IN_C(-2147483648),
    AS_IN_C(010 + 0x1F + 'a' + '\n' + '\x41' + '\0'),
    AS_IN_C(0x1.8p1 + .5 + 1.e1),
    AS_IN_C(1 / 3.0),
    AS_IN_C(1 / 3.0f),
    AS_IN_C((unsigned char)300 + (short)70000),
    AS_IN_C((float)0.1),
    AS_IN_C((unsigned long long)-1),
    AS_IN_C((int)-2.9),
    AS_IN_C(3 >= 3.5),
    AS_IN_C(2 > 1),
    // Where C says nothing, or something else.
    {"2147483647 + 1", -2147483648.0},
    {"7 / 0 + 7 % 0", 0},
    {"1 << 33", 2},
    {"1l << 33", 0x1p33},
    {"abs(-2147483647 - 1)", -2147483648.0},
    {"(u8)300.0 + (i8)NAN", 255},
    {"(f16)0.1", 0.0999755859375},
    {"(bool)0.5 + true", 2},
    {"1.0f * 0.1", 0.1F},
    {"sqrt(2)", M_SQRT2},
    {"sqrtf(2)", (float)M_SQRT2},
    {"clamp(5, 9, 7)", 7},
    {"isnan(maximum(1, NAN)) + 2 * isnan(fmax(1, NAN))", 1},
    {"isinf(-INFINITY) + 2 * isfinite(NAN) + 4 * isfinite(1)", 5},
    {"t[i: 1] + t[i: 3] + t[i: -1]", 20},
    // These are not constant: x is 1, and n is 1.
    {"x * 0.1", 0.1F},
    {"n * 0.1", 0.1F},
    {"(f64)x * 0.1", 0.1},
    {"x > 0 ? 0.1 : 0.2", 0.1F},
    {"x * (1 + 1e-9 - 1)", (float)(1 + 1e-9 - 1)},
    {"x * third", (float)(1 / 3.0)},
    {"sqrt(n + 1)", (float)M_SQRT2},
};
// NOLINTEND

START_TEST(expressions_have_their_values) {
    float x = 1;
    double y = 0;
    run_spec(format("const third = 1 / 3.0; const t: i8[i] = {10, 20, 30,};"
                    "reduce k { in x: f32[n]; out y: f64[n]; y = %s; }",
                    values[_i].text),
             OPERANDS({.data = &x}, {.data = &y}), SIZES(1));
    ck_assert_msg(y == values[_i].value, "%s is %.17g, not %.17g", values[_i].text, y,
                  values[_i].value);
}
END_TEST

static const struct {
    const char *input, *text;
    Type type;
} types[] = {
    {"u8", "x", TYPE_U8},           {"u8", "+x", TYPE_I32},         {"u8", "x << n", TYPE_I32},
    {"u8", "abs(x)", TYPE_I32},     {"u8", "max(x)", TYPE_U8},      {"u8", "sum(x)", TYPE_I64},
    {"u8", "mean(x)", TYPE_F32},    {"i32", "mean(x)", TYPE_F64},   {"u64", "sum(x)", TYPE_U64},
    {"u32", "x + 1", TYPE_U32},     {"u32", "x + n", TYPE_I64},     {"u64", "x + n", TYPE_U64},
    {"f16", "x", TYPE_F32},         {"f64", "(bf16)x", TYPE_F32},   {"f64", "n * 0.5", TYPE_F64},
    {"f64", "sum(0.5)", TYPE_F64},  {"f32", "sum(0.5)", TYPE_F32},  {"f64", "expf(x)", TYPE_F32},
    {"f64", "exp(n)", TYPE_F64},    {"f32", "pow(x, 3)", TYPE_F32}, {"i64", "x * 1.0f", TYPE_F32},
    {"f32", "argmax(x)", TYPE_I64}, {"f32", "index(n)", TYPE_I64},
};

// A value is stored without a cast only if it has the output's type.
START_TEST(expressions_have_their_types) {
    const Kernel *kernel =
        kernel_from(format("reduce k { in x: %s[n]; out y: %s[n]; over n; let e = %s; y = e; }",
                           types[_i].input, type_name(types[_i].type), types[_i].text),
                    NULL);
    const Node *value = kernel->outputs.at[0].value;
    ck_assert_msg(!value->count || (value->label && text_equal(value->label, "e")), "%s is not %s",
                  types[_i].text, type_name(types[_i].type));
}
END_TEST

START_TEST(only_keywords_of_c_are_reserved) {
    float x[] = {1, 2}, y = 0, z = 0;
    run_spec(
        "reduce reduce { in in: f32[over]; out window: f32[]; out c: f32[]; over over;"
        "let let = in; let sum = sum(let); const NAN = 10; window = sum + NAN; c = (window) - 1; }",
        OPERANDS({.data = x}, {.data = &y}, {.data = &z}), SIZES(2));
    ck_assert_float_eq(y, 13);
    ck_assert_float_eq(z, 12);
}
END_TEST

START_TEST(an_output_is_used_before_it_is_converted) {
    int32_t x = 300, wide = 0;
    uint8_t narrow = 0, flag = 0;
    run_spec("reduce k { in x: i32[]; out a: u8[]; out b: i32[]; out f: bool[]; a = x; b = a; f = "
             "x - 44; }",
             OPERANDS({.data = &x}, {.data = &narrow}, {.data = &wide}, {.data = &flag}), SIZES(0));
    ck_assert_int_eq(narrow, 44);
    ck_assert_int_eq(wide, 300);
    ck_assert_int_eq(flag, 1);
}
END_TEST

static const char definable[] = "const K = 3; const scale = 2.0; type T = f32;"
                                "pool k { in x: T[w, c=2]; out y: f64[ow, c]; param p: f32 = 1; "
                                "window w -> ow: size=2; y = K + 1 / scale; }"
                                "reduce other { out y: f32[m]; y = 1; }";

static const struct {
    const char *definition;
    double value;
} redefinitions[] = {{"K=10", 10.5},    {"K=0x10", 16.5},
                     {"K=-0.25", 0.25}, {"K=5000000000", 5000000000.5},
                     {"scale=4", 3.25}, {"m=1", 3.5}};

START_TEST(a_definition_replaces_a_const) {
    const Kernel *kernel =
        kernel_from(definable, WORDS("K=99", "K=3", redefinitions[_i].definition));
    ck_assert(ir_is(kernel->outputs.at[0].value, redefinitions[_i].value));
}
END_TEST

static const struct {
    const char *definition;
    int64_t w;
    double p;
    Status status;
} specialisations[] = {
    {"w=5", 5, 1, STATUS_OK},
    {"w=5", 6, 1, STATUS_EFIXED},
    {"w=5", -1, 1, STATUS_ESIZE},
    {"ow=4", 5, 1, STATUS_OK},
    {"ow=4", 6, 1, STATUS_EFIXED},
    {"p=0.1", 5, 0.1F, STATUS_OK},
    {"p=0", 5, -0.0, STATUS_EFIXED},
    {"c=2", 1, 1, STATUS_EWINDOW},
    {"T=u8", INT64_MAX, 1, STATUS_ESIZE},
};

START_TEST(a_call_is_held_to_its_definitions) {
    const Kernel *kernel = kernel_from(definable, WORDS(specialisations[_i].definition));
    Call call;
    ck_assert_int_eq(size_call(kernel, OPERANDS({0}, {0}, {.value.f = specialisations[_i].p}),
                               SIZES(specialisations[_i].w), &call),
                     specialisations[_i].status);
}
END_TEST

static const struct {
    const char *definition, *said;
    ExitStatus status;
} bad_definitions[] = {
    {"K", "NAME=VALUE", EXIT_USAGE},
    {"scal=1", "did you mean 'scale'?", EXIT_FAULT},
    {"x=1", "no const, type, dim or param 'x'", EXIT_FAULT},
    {"K=three", "takes a number", EXIT_FAULT},
    {"T=float", "an element type", EXIT_FAULT},
    {"w=-1", "a size is", EXIT_FAULT},
    {"w=1", "does not fit", EXIT_FAULT},
    {"c=3", "fixes it at 2", EXIT_FAULT},
    {"p=1e40", "not a value of f32", EXIT_FAULT},
};

START_TEST(a_bad_definition_is_refused) {
    Reading reading = read_spec(definable, bad_definitions[_i].definition);
    assert_contains(reading.said, bad_definitions[_i].said);
    ck_assert_int_eq(reading.status, bad_definitions[_i].status);
}
END_TEST

START_TEST(one_kernel_can_be_picked) {
    Source source = {"k.fold", definable, strlen(definable)};
    FrontOptions options = {.kernel = "other"};
    PUSH(test_arena, options.definitions, "w=1");
    Spec spec = read_source(source, options).spec;
    ck_assert_int_eq(spec.kernels.count, 1);
    ck_assert_str_eq(spec.kernels.at[0]->name, "other");
    assert_contains(read_source(source, (FrontOptions){.kernel = "third"}).said, "only k, other");
}
END_TEST

static const struct {
    const char *text;
    Type type;
    bool valid;
    Value value;
} numbers[] = {
    {"010", TYPE_I32, true, {.i = 10}},
    {"-0x80", TYPE_I8, true, {.i = -128}},
    {"1e3", TYPE_I16, true, {.i = 1000}},
    {"18446744073709551615", TYPE_U64, true, {.u = UINT64_MAX}},
    {"true", TYPE_BOOL, true, {.i = 1}},
    {"0.5f", TYPE_F64, true, {.f = 0.5}},
    {"-inf", TYPE_F16, true, {.f = -INFINITY}},
    {"128", TYPE_I8, false, {0}},
    {"-1", TYPE_U64, false, {0}},
    {"9223372036854775808", TYPE_I64, false, {0}},
    {"0x1p63", TYPE_I64, false, {0}},
    {"1.5", TYPE_I32, false, {0}},
    {"nan", TYPE_I32, false, {0}},
    {"2", TYPE_BOOL, false, {0}},
    {"70000", TYPE_F16, false, {0}},
    {"1,5", TYPE_F32, false, {0}},
    {"", TYPE_F32, false, {0}},
    {" 1", TYPE_I32, false, {0}},
};

START_TEST(numbers_on_the_command_line_must_fit) {
    Value value = {0};
    ck_assert_int_eq(front_parse_value(numbers[_i].text, numbers[_i].type, &value),
                     numbers[_i].valid);
    if (numbers[_i].valid) ck_assert_uint_eq(value.u, numbers[_i].value.u);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, expressions_have_their_values, values);
    add_table_test(tests, expressions_have_their_types, types);
    tcase_add_test(tests, only_keywords_of_c_are_reserved);
    tcase_add_test(tests, an_output_is_used_before_it_is_converted);
    add_table_test(tests, a_definition_replaces_a_const, redefinitions);
    add_table_test(tests, a_call_is_held_to_its_definitions, specialisations);
    add_table_test(tests, a_bad_definition_is_refused, bad_definitions);
    tcase_add_test(tests, one_kernel_can_be_picked);
    add_table_test(tests, numbers_on_the_command_line_must_fit, numbers);
}
