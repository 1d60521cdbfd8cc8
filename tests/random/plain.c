// Specs as people write them: one everyday operation, in any type and layout, at medium sizes.
// What optimisers trip on is seldom exotic, and draft.c seldom writes it.
#include "draft.h"

// The text after a dim's name where it is first declared.
static const char *sized(Draft *d, bool is_fixed, int size) {
    return is_fixed && chance(d, 85) ? format("=%d", size) : "";
}

static const char *some_fold(Draft *d, bool is_real) {
    const char *element = is_real ? WORD(d, "x", "x", "x", "x * x", "fabs(x)", "x > 0 ? x : 0")
                                  : WORD(d, "x", "x", "x", "x * x", "abs(x)");
    const char *fold =
        is_real ? WORD(d, "sum", "mean", "max", "max", "min", "var", "logsumexp", "logsumexp")
                : WORD(d, "sum", "max", "max", "min");
    return chance(d, 90) ? format("%s(%s)", fold, element) : WORD(d, "sum(x > 1)", "any(x != x)");
}

static const char *some_activation(Draft *d, bool is_real) {
    if (!is_real) return WORD(d, "maximum(x, 3)", "clamp(x * 3 - 7, 0, 100)", "x > 9 ? x / 4 : x");
    return WORD(d, "maximum(x, 0)", "x / (1 + exp(-x))", "x * 0.5 * (1 + erf(x * 0.7071))",
                "x > 20 ? x : log1p(exp(x))", "clamp(x, -1, 6)", "tanh(x)", "isnan(x) ? 0 : x",
                "x < 0 ? expm1(x) : x", "fmin(log(fabs(x) + 1), 3)", "floor(x * 4) / 4");
}

static const char *some_normalisation(Draft *d, bool is_real) {
    if (!is_real) return WORD(d, "x - min(x)", "x == max(x)", "x * 100 / maximum(max(x), 1)");
    return WORD(d, "exp(x - max(x)) / sum(exp(x - max(x)))", "x - logsumexp(x)",
                "(x - mean(x)) * rsqrt(var(x) + 1e-5)", "x * rsqrt(mean(x * x) + 1e-6)",
                "(x - min(x)) / (max(x) - min(x))", "rint(x * 127 / max(fabs(x)))");
}

static const char *plain_reduce(Draft *d, Type type, bool is_fixed) {
    bool is_real = type_is_float(type), is_outer = chance(d, 35);
    const char *rows = format("r%s", sized(d, is_fixed, NUMBER(d, 1, 7, 32, 100)));
    const char *length = format("n%s", sized(d, is_fixed, NUMBER(d, 3, 10, 64, 250, 768, 1000)));
    const char *in = is_outer ? format("in x: T[%s, %s];", length, rows)
                              : format("in x: T[%s, %s];", rows, length);
    const char *all = is_outer ? "n, r" : "r, n";
    return WORD(d, format("%s out y: T[r]; over n; y = %s;", in, some_fold(d, is_real)),
                format("%s out y: T[r]; out z: T[r]; over n; y = %s; z = %s;", in,
                       some_fold(d, is_real), some_fold(d, is_real)),
                format("%s out y: i64[r]; over n; y = %s(x);", in, WORD(d, "argmax", "argmin")),
                format("%s out y: T[%s]; over n; y = %s;", in, all, some_normalisation(d, is_real)),
                format("%s out y: T[%s]; y = %s;", in, all, some_activation(d, is_real)));
}

static const char *plain_window(Draft *d, Type type, bool is_fixed, bool is_pool) {
    const char *plane = format("h%s, w%s", sized(d, is_fixed, NUMBER(d, 7, 14, 19)),
                               sized(d, is_fixed, NUMBER(d, 7, 28, 56, 70)));
    const char *c = sized(d, is_fixed, NUMBER(d, 1, 3, 4, 16, 24));
    const char *moved = is_pool ? "oh, ow" : "h, w";
    const char *tensors = WORD(d, format("in x: T[%s]; out y: T[%s];", plane, moved),
                               format("in x: T[%s, c%s]; out y: T[%s, c];", plane, c, moved),
                               format("in x: T[c%s, %s]; out y: T[c, %s];", c, plane, moved));
    const char *fold = some_fold(d, type_is_float(type));
    if (is_pool)
        return format("%s window h, w -> oh, ow: %s; y = %s;", tensors,
                      WORD(d, "size=2, stride=2", "size=2, stride=2, ceil",
                           "size=2, stride=2, ceil", "size=3, pad=1", "size=3, stride=2, pad=1",
                           "size=3, stride=2, ceil", "adaptive"),
                      fold);
    const char *mode = WORD(d, "clamp", "mirror", "wrap", "constant(0)", "interior");
    if (chance(d, 60))
        return format("%s window h, w: size=%d; boundary %s; y = %s;", tensors,
                      NUMBER(d, 3, 3, 5, 7), chance(d, 25) ? "skip" : mode, fold);
    return format("%s over h, w; boundary %s; y = %s;", tensors, mode,
                  WORD(d, "x[-1, 0] + x[1, 0] + x[0, -1] + x[0, 1] - 4 * x",
                       "maximum(abs(x[0, 1] - x[0, -1]), abs(x[1, 0] - x[-1, 0]))",
                       "x > x[0, 1] && x > x[0, -1] ? x : 0"));
}

Case draft_plain_spec(int seed) {
    Draft draft = {.random = draft_random(seed)}, *d = &draft;
    Type type = ONE_OF(d, Type, TYPE_F32, TYPE_F32, TYPE_F64, TYPE_F64, TYPE_F64, TYPE_BF16,
                       TYPE_F16, TYPE_U8, TYPE_I16, TYPE_I32, TYPE_I64);
    const char *kind = WORD(d, "reduce", "reduce", "stencil", "pool");
    bool is_fixed = chance(d, 50);
    const char *body = text_equal(kind, "reduce")
                           ? plain_reduce(d, type, is_fixed)
                           : plain_window(d, type, is_fixed, text_equal(kind, "pool"));
    return (Case){.spec =
                      format("%s seed%d { type T = %s; %s }", kind, seed, type_name(type), body)};
}
