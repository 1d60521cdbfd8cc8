// A program `k` that passes its callee expressions of every kind, and the values that they must
// have. The callee's parameter begins with those, as doubles, and its output holds them too.
#ifndef FOLDC_TESTS_ACTUALS_H
#define FOLDC_TESTS_ACTUALS_H

#include "ir/op.h"
#include "support/support.h"

#include <float.h>
#include <math.h>

// The program's params, as C. `half` is 1.5 and `tiny` -0.4375; `past` is just past a tie of f16s,
// and `large` past one of bf16s.
#define BETA 0.75F
#define PAST (1 + 0x1p-11 + 0x1p-40)
#define LARGE 0x1010000000000001
#define NEAR (1 + 0x1p-12F)
#define ACTUALS_PARAMS BETA, 3, PAST, LARGE, 0x3E00, 0xAE, 1, NEAR

static const struct {
    const char *text;
    double value;
} exact_actuals[] = {
    {"1.0 / (4 * step)", 1.0F / 12},
    {"near * near - (f32)(1 + 1.0 / 2048)", 0}, // 2^-24 if it is fused
    {"(f16)past", 1 + 0x1p-10},
    {"(bf16)large", 0x1p60 + 0x1p53},
    {"(f16)(step * 683)", 2048},
    {"(f16)(step * 30000)", INFINITY},
    {"(f8e4m3)(step * 1000)", 448},
    {"(f8e5m2)(beta - 2.125)", -1.5},
    {"(bf16)half * tiny", -0.65625},
    {"(i32)half + (i8)(tiny * 1000)", 1 - 128},
    {"(u8)-beta + (u8)(beta * 1000)", 255},
    {"(i64)sqrt(-beta)", 0},
    {"(u64)(f64)large * 15", 15 * (0x1p60 + 0x1p52)},
    {"(beta < half) + 2 * (beta >= 1) + 4 * (sqrt(-beta) != sqrt(-beta)) + 8 * (bool)tiny", 13},
    {"flag ? minimum(beta, half) : past", 0.75},
    {"maximum(-beta, (f32)n) == n", 1},
    {"horner(beta, step)", (0.75 * 3 + 2) * 0.75 + 1},
};

enum { EXACT_ACTUALS = COUNT_OF(exact_actuals), MATH_OPS = OP_COUNT - OP_FIRST_MATH };
enum { ACTUALS = EXACT_ACTUALS + 2 * MATH_OPS }; // the rest: each math function in f32 and f64

static inline const char *actual_text(int i) {
    if (i < EXACT_ACTUALS) return exact_actuals[i].text;
    const OpInfo *op = op_info((Op)(OP_FIRST_MATH + (i - EXACT_ACTUALS) / 2));
    const char *type = (i - EXACT_ACTUALS) % 2 ? "f64" : "f32";
    return format("%s((%s)beta%s%s)", op->name, type,
                  op->arity > 1 ? format(", (%s)tiny", type) : "",
                  op->arity > 2 ? format(", (%s)step", type) : "");
}

static inline const char *actuals_spec(void) {
    Text params = {.arena = test_arena}, choice = params, actuals = params;
    for (int i = 0; i < ACTUALS; i++) {
        text_addf(&params, "param v%d: f64; ", i);
        text_addf(&choice, "index(n) == %d ? v%d : ", i, i);
        text_item(&actuals, ",\n", "%s", actual_text(i));
    }
    return format("c { static float horner(float x, int top) {\n"
                  "  float sum = 0; for (int i = 0; i < 3; i++) sum = sum * x + (top - i);\n"
                  "  return sum; } }\n"
                  "reduce list { out y: f64[n]; %s y = %s 0; }\n"
                  "program k { out y: f64[n]; param beta: f32; param step: i32; param past: f64;\n"
                  "  param large: i64; param half: f16; param tiny: f8e4m3; param flag: bool;\n"
                  "  param near: f32; y = list(%s); }\n",
                  params.bytes, choice.bytes, actuals.bytes);
}

static inline void assert_actuals(const double *values) {
    for (int i = 0; i < ACTUALS; i++) {
        double wanted = i < EXACT_ACTUALS ? exact_actuals[i].value : 0, error = 0;
        if (i >= EXACT_ACTUALS) {
            Op op = (Op)(OP_FIRST_MATH + (i - EXACT_ACTUALS) / 2);
            Type type = (i - EXACT_ACTUALS) % 2 ? TYPE_F64 : TYPE_F32;
            wanted = op_compute(op, type, type, (Value[]){{.f = BETA}, {.f = -0.4375}, {.f = 3}}).f;
            if (op < OP_FABS)
                error = 2 * fabs(wanted) * (type == TYPE_F32 ? FLT_EPSILON : DBL_EPSILON);
        }
        ck_assert_msg(values[i] == wanted || fabs(values[i] - wanted) <= error, "%s is %a, not %a",
                      actual_text(i), values[i], wanted);
    }
}

#endif
