// The runtime's arithmetic and its reader of manifests, against the generator's own arithmetic.
#include "calls.h"
#include "entry.h"
#include "ir/op.h"
#include "manifest.h"
#include "support/minifloats.h"

#include <inttypes.h>
#include <math.h>

#define HEAD "manifest 3\nkernel k k scalar 0\n"

static int read_text(const char *text, Manifest *m) {
    return rt_manifest_read((Bytes){(char *)text, strlen(text)}, m);
}

static int64_t last_value(const char *lines) {
    Manifest m;
    uint64_t values[8];
    assert_ok(read_text(format(HEAD "%s", lines), &m));
    rt_evaluate(m.steps, m.step_count, NULL, values);
    int64_t last = (int64_t)values[m.step_count - 1];
    rt_manifest_free(&m);
    return last;
}

static const uint64_t corners[] = {0, 1, 7, 0x80, 0x8000, 1U << 31, 1ULL << 63, -3ULL, -1ULL};

static const char *constant(Type type, Value value) {
    return format("let %s const %" PRIu64 "\n", type_name(type), value_to_bits(value, type));
}

START_TEST(integer_operations_are_the_languages) {
    Type type = (Type)_i;
    for (Op op = OP_NEG; op <= OP_LE; op++) {
        if (op >= OP_PAIR && op <= OP_QUOTIENT) continue; // only lowering makes these
        Type result = op_is_comparison(op) ? TYPE_BOOL : type;
        for (int i = 0; i < COUNT_OF(corners) * COUNT_OF(corners); i++) {
            Value in[] = {value_from_bits(corners[i / COUNT_OF(corners)], type),
                          value_from_bits(corners[i % COUNT_OF(corners)], type)};
            const char *lines =
                format("%s%slet %s %s 0%s\n", constant(type, in[0]), constant(type, in[1]),
                       type_name(result), op_info(op)->name, op_info(op)->arity == 2 ? " 1" : "");
            ck_assert_msg(last_value(lines) == op_compute(op, result, type, in).i, "%s", lines);
        }
    }
    for (Type to = TYPE_BOOL; to <= TYPE_U64; to++)
        for (int i = 0; i < COUNT_OF(corners); i++) {
            Value in = value_from_bits(corners[i], type);
            const char *lines = format("%slet %s cast 0\n", constant(type, in), type_name(to));
            ck_assert_msg(last_value(lines) == value_convert(in, type, to).i, "%s", lines);
        }
}

static const double reals[] = {0,      -0.0,  1,        -2.5,      0.1,     3,
                               448,    1e-7,  -1e-40,   65520,     -0x1p31, 0x1p63,
                               0x1p64, 1e300, INFINITY, -INFINITY, NAN};

static Value real(int i, Type type) {
    return value_convert((Value){.f = reals[i % COUNT_OF(reals)]}, TYPE_F64, type);
}

// `ulps` is how far the last line's bits may be from those that are wanted.
static void assert_value(const char *lines, Value wanted, Type type, int ulps) {
    uint64_t bits = value_to_bits(value_from_bits((uint64_t)last_value(lines), type), type);
    bool is_right = type_is_float(type) && isnan(wanted.f)
                        ? isnan(value_from_bits(bits, type).f)
                        : bits - value_to_bits(wanted, type) + (uint64_t)ulps <= 2 * (uint64_t)ulps;
    if (!is_right) ck_abort_msg("%sgives %#" PRIx64, lines, bits);
}

// The generator spells out sigmoid and rsqrt.
START_TEST(floating_operations_are_the_languages) {
    Type type = (Type)_i;
    for (Op op = OP_NEG; op < OP_COUNT; op++) {
        bool is_of_floats = op == OP_NEG || (op >= OP_ADD && op <= OP_DIV) || op == OP_MIN ||
                            op == OP_MAX || op >= OP_EQ;
        if (!is_of_floats || op == OP_SIGMOID || op == OP_RSQRT) continue;
        Type result = op_is_comparison(op) ? TYPE_BOOL : type;
        for (int i = 0; i < COUNT_OF(reals) * COUNT_OF(reals); i++) {
            Value in[] = {real(i, type), real(i / COUNT_OF(reals), type), real(i / 3, type)};
            // Either zero will do.
            if ((op == OP_FMIN || op == OP_FMAX) && in[0].f == in[1].f) continue;
            const char *lines =
                format("%s%s%slet %s %s%.*s\n", constant(type, in[0]), constant(type, in[1]),
                       constant(type, in[2]), type_name(result), op_info(op)->name,
                       2 * op_info(op)->arity, " 0 1 2");
            assert_value(lines, op_compute(op, result, type, in), result,
                         2 * op_is_approximate(op));
        }
    }
}

// The large integers are just past ties, which a second rounding would turn into ties.
START_TEST(casts_round_once_and_saturate) {
    static const uint64_t integers[] = {
        0,          1,    2049, 0x1010000000000001, 0x1000001000000001, -0x1010000000000001ULL,
        1ULL << 63, -1ULL};
    Type from = (Type)_i;
    for (Type to = 0; to < TYPE_COUNT; to++)
        for (int i = 0; i < COUNT_OF(reals); i++) {
            Value in = type_is_float(from)
                           ? real(i, from)
                           : value_from_bits(integers[i % COUNT_OF(integers)], from);
            assert_value(format("%slet %s cast 0\n", constant(from, in), type_name(to)),
                         value_convert(in, from, to), to, 0);
        }
}

START_TEST(every_fp8_widens) {
    for (unsigned bits = 0; bits < 256; bits++)
        assert_value(format("let %s const %u\nlet f32 cast 0\n", type_name((Type)_i), bits),
                     (Value){.f = minifloat_read((Type)_i, bits)}, TYPE_F32, 0);
}

START_TEST(conditions_choose) {
    const char *start = "let i64 const -1\nlet i64 const 4\nlet i64 const 5\n";
    ck_assert_int_eq(last_value(format("%slet bool inside 1 2\n", start)), 1);
    ck_assert_int_eq(last_value(format("%slet bool inside 2 2\n", start)), 0);
    ck_assert_int_eq(last_value(format("%slet bool inside 0 2\n", start)), 0);
    ck_assert_int_eq(last_value(format("%slet bool lt 0 1\nlet i64 select 3 1 2\n", start)), 4);
    ck_assert_int_eq(last_value(format("%slet bool lt 0 1\nlet bool not 3\n", start)), 0);
}

// Every value of the type, the ties between neighbours, and what lies just beside those.
START_TEST(params_round_to_nearest_even) {
    Type type = (Type)_i;
    const Scalar *scalar = rt_scalar(type_name(type));
    uint64_t end = value_to_bits(type_highest(type), type), wrong = 0;
    for (uint64_t bits = 0; bits < end; bits += type == TYPE_F32 ? 65521 : 1) {
        double low = value_from_bits(bits, type).f, high = value_from_bits(bits + 1, type).f;
        if (isinf(high)) high = 2 * low - value_from_bits(bits - 1, type).f;
        double tie = (low + high) / 2;
        wrong += rt_round(low, scalar) != bits;
        wrong += rt_round(nextafter(tie, 0), scalar) != bits;
        wrong += rt_round(tie, scalar) != bits + bits % 2;
        wrong += rt_round(nextafter(tie, INFINITY), scalar) != bits + 1;
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(rt_round(1e300, scalar), end);
    ck_assert_uint_eq(rt_round(INFINITY, scalar), end);
    ck_assert_uint_eq(rt_round(-1e-300, scalar), 1ULL << (scalar->bits - 1));
    ck_assert(isnan(value_from_bits(rt_round(NAN, scalar), type).f));
}

START_TEST(fp8_params_saturate) {
    Type type = (Type)_i;
    const Scalar *scalar = rt_scalar(type_name(type));
    unsigned largest = minifloats[type].largest;
    ck_assert_int_eq(scalar->code, type == TYPE_F8E4M3 ? 10 : 12);
    for (unsigned bits = 0; bits <= largest; bits++) {
        double tie = minifloat_tie(type, bits);
        ck_assert_uint_eq(rt_round(-minifloat_size(type, bits), scalar), bits | 0x80);
        ck_assert_uint_eq(rt_round(nextafter(tie, 0), scalar), bits);
        ck_assert_uint_eq(rt_round(tie, scalar), MIN(bits + bits % 2, largest));
        ck_assert_uint_eq(rt_round(nextafter(tie, INFINITY), scalar), MIN(bits + 1, largest));
    }
    ck_assert_uint_eq(rt_round(1e300, scalar), largest);
    ck_assert_uint_eq(rt_round(-INFINITY, scalar), largest | 0x80);
    ck_assert(isnan(minifloat_read(type, (unsigned)rt_round(NAN, scalar))));
}

// A program with a value, an output and a let; and a callee with a tensor, a param and a dim.
#define POOL HEAD "out y f32 0\nlet i64 const 1\nscratch 0\npool\nslot 0\nslot\n"
#define CALLEE HEAD "dim n free -1\nout y f32 0 0\nparam a f32\n"

START_TEST(a_program_is_read_with_its_callees) {
    Manifest m;
    assert_ok(
        read_text(POOL "repeat 0\ntake 1 -1\ncall 1 0 1 0 0\nend\nmove 0 1\n" CALLEE CALLEE, &m));
    ck_assert(m.callee_count == 2 && m.instruction_count == 4 && m.instructions[0].end == 3);
    rt_manifest_free(&m);
    assert_fails(read_text(repeated(POOL, "repeat 0\n", DEPTH_LIMIT + 1, ""), &m), FOLDC_ESPEC,
                 "within one another");
    rt_manifest_free(&m);
    assert_fails(read_text(repeated(POOL, "slot\n", POINTER_LIMIT, ""), &m), FOLDC_ESPEC,
                 "names and buffers");
    rt_manifest_free(&m);
}

static const char *const malformed[] = {
    "",
    "manifest 1\nkernel k k scalar 0\n",
    "manifest 3\n",
    HEAD "novelty 1\n",
    HEAD "in x f32 0 0\n",
    HEAD "in x f31 0\n",
    HEAD "dim n free -1\nin x f32 0 0 0 0 0 0 0 0 0 0\n",
    HEAD "dim n derived -1\n",
    HEAD "dim n fixed 3\nlet i64 size 0\n",
    HEAD "let i64 add 0 0\n",
    HEAD "let i64 param 0\n",
    HEAD "dim n free -1\nin x f32 1 0\nlet i64 stride 0 1\n",
    HEAD "let i64 const 1\ncheck 0 0 fine\n",
    HEAD "dim (a,b) group -1 0\n",
    HEAD "let i64 const 1\nnest 0\n",
    HEAD "let i64 const 1\nworkspace 0 1\nsequence 0 0 0\ntemporary 1 0\n",
    HEAD "let i64 const 1\nlaunch f 0 32 1 1 0 1\n",
    HEAD "let f32 const 0\nlet f32 system 0\n",
    HEAD "slot\n",
    HEAD "pool\n",
    POOL "slot 0\n",
    POOL "move 2 0\n",
    POOL "take 0 -2\n",
    POOL "pool\nslot\ntake 2 -1\n",
    POOL "repeat 0\n",
    POOL "end\n",
    POOL "call 0 0\n",
    POOL "call 0 0 1 0\n" CALLEE,
    POOL "call 0 0 1 1 0\n" CALLEE,
    POOL "slot\ncopy 0 0 2 0 0\n" CALLEE,
    POOL CALLEE "novelty\n",
};

START_TEST(malformed_manifests_are_refused) {
    Manifest m;
    ck_assert_int_eq(read_text(malformed[_i], &m), FOLDC_ECOMPILE);
    rt_manifest_free(&m);
}

START_TEST(a_record_that_is_cut_short_is_absent) {
    static const char whole[] = "a 1\nx\0code 3\nabc";
    ck_assert_str_eq(rt_record((Bytes){(char *)whole, sizeof whole}, "code").at, "abc");
    for (size_t length = 0; length < sizeof whole; length++) {
        char *cut = memcpy(guarded_alloc(length + 1, GUARD_AFTER), whole, length);
        ck_assert_ptr_null(rt_record((Bytes){cut, length}, "code").at);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, integer_operations_are_the_languages, TYPE_I8, TYPE_U64 + 1);
    tcase_add_loop_test(tests, floating_operations_are_the_languages, TYPE_F32, TYPE_F64 + 1);
    tcase_add_loop_test(tests, casts_round_once_and_saturate, 0, TYPE_COUNT);
    tcase_add_loop_test(tests, every_fp8_widens, TYPE_F8E4M3, TYPE_F8E5M2 + 1);
    tcase_add_test(tests, conditions_choose);
    tcase_add_loop_test(tests, params_round_to_nearest_even, TYPE_F16, TYPE_F32 + 1);
    tcase_add_loop_test(tests, fp8_params_saturate, TYPE_F8E4M3, TYPE_F8E5M2 + 1);
    tcase_add_test(tests, a_program_is_read_with_its_callees);
    add_table_test(tests, malformed_manifests_are_refused, malformed);
    tcase_add_test(tests, a_record_that_is_cut_short_is_absent);
}
