// Random expressions, from a grammar. In a form, each of these stands for something random:
//   R  a floating value     I  an integer     C  a condition     A  any of them
//   T  an integer type      F  a floating type     K  a rank
#include "draft.h"

enum { MAX_PHASES = 3 };

static const char *const plain_reals[] = {
    "(R + R)", "(R + R)",       "(R - A)",       "(R * R)", "(A * R)",     "(R * R + R)",
    "(- R)",   "maximum(R, A)", "minimum(R, R)", "fabs(R)", "(C ? R : R)", "(R * 0.25)"};
static const char *const wild_reals[] = {"(R / A)",
                                         "exp(R)",
                                         "exp(R)",
                                         "exp2(R)",
                                         "expm1(R)",
                                         "log(R)",
                                         "log(fabs(R))",
                                         "log2(R + 3)",
                                         "log1p(R)",
                                         "pow(fabs(R), R)",
                                         "sqrt(R)",
                                         "sqrt(fabs(R))",
                                         "rsqrt(R + 3)",
                                         "sin(R)",
                                         "cos(R)",
                                         "tanh(R)",
                                         "erf(R)",
                                         "floor(R)",
                                         "ceil(R)",
                                         "trunc(R)",
                                         "rint(R)",
                                         "round(R)",
                                         "fma(R, R, R)",
                                         "fmod(R, R)",
                                         "fmin(R, R)",
                                         "fmax(R, R)",
                                         "abs(R)",
                                         "clamp(R, A, A)",
                                         "(F)A",
                                         "(F)A",
                                         "(F)(R * 99)",
                                         "expf(A)",
                                         "(R - R * R)",
                                         "(C ? A : R)",
                                         "copysign(R, floor(I + 0.5))",
                                         "sigmoid(R)",
                                         "atan(R)",
                                         "atan2(R, R)",
                                         "hypot(R, R)",
                                         "erfc(R)",
                                         "log10(fabs(R))",
                                         "decode(F, I)"};
static const char *const plain_integers[] = {
    "(I + I)",       "(I + I)",       "(I - I)",     "(I * I)", "(I * 3)", "(I >> 2)",
    "maximum(I, I)", "minimum(I, I)", "(C ? I : I)", "abs(I)",  "(I / 3)", "clamp(I, 0, 255)"};
static const char *const wild_integers[] = {
    "(I / I)",  "(I % I)",      "(I % 5)",        "(I / 4)",     "(I / -1)", "(I & I)",
    "(I | I)",  "(I ^ I)",      "(I & 15)",       "(~I)",        "(- I)",    "(I << I)",
    "(I >> I)", "(I << 3)",     "(T)I",           "(T)I",        "(T)R",     "(T)R",
    "C",        "(T)(R * 1e4)", "clamp(I, I, I)", "encode(F, I)"};
static const char *const conditions[] = {
    "(A < A)",  "(A <= A)", "(A > A)", "(A >= A)", "(A == A)", "(A != A)",    "(I < I)", "(R > 0)",
    "(C && C)", "(C || A)", "(!A)",    "isnan(R)", "isinf(R)", "isfinite(R)", "(bool)A"};

// `max` and `min` do not promote, so `E` is a lone term, whose type may be narrow.
static const char *const real_folds[] = {"sum(R)",  "sum(R)", "sum(R * R)",  "max(R)",
                                         "max(R)",  "min(R)", "mean(A)",     "mean(E)",
                                         "prod(R)", "var(A)", "logsumexp(A)"};
static const char *const integer_folds[] = {"sum(I)", "sum(I)", "sum(C)",  "sum(I * I)",
                                            "max(I)", "min(I)", "max(C)",  "any(C)",
                                            "all(C)", "any(A)", "prod(I)", "count()"};
static const char *const placing_folds[] = {"argmax(A)", "argmin(A)", "argmax(E)", "argmin(E)"};
static const char *const real_orders[] = {"median(A)",      "median(E)",     "quantile(A, 0.3)",
                                          "quantile(E, R)", "largest(R, K)", "smallest(R, K)",
                                          "recur(0.5, A)",  "recur(C, R)"};
static const char *const integer_orders[] = {"largest(I, K)", "smallest(I, K)", "smallest(C, K)",
                                             "arglargest(A, K)", "argsmallest(E, K)"};

static const struct {
    bool is_fold, is_real;
    const char *form, *code;
} helpers[] = {
    {false, true, "leaky(A, A)",
     "float leaky(float v, float slope) { if (v > 0) return v; return v * slope; }"},
    {false, true, "cubic(A)",
     "double cubic(double v) {\n        const double k[] = {0.5, -1, 2, 3};\n"
     "        double p = 0;\n        for (int i = 0; i < 4; i++) p = p * v + k[i];\n"
     "        return p;\n    }"},
    {false, false, "saturate(I, I)",
     "uint8_t saturate(uint8_t a, uint8_t b) { int s = a + b; return s > 255 ? 255 : s; }"},
    {false, false, "choose(I, I)",
     "int16_t choose(int k, int16_t v) {\n        switch (k & 3) {\n"
     "        case 0: v += 7;\n        case 1: return v;\n        default: return v >> 1;\n"
     "        }\n    }"},
    {true, false, "parity(I)",
     "uint32_t parity_init(void) { return 0; }\n"
     "    uint32_t parity_step(uint32_t s, uint32_t v) { return s ^ v * 2654435761u; }\n"
     "    uint32_t parity_join(uint32_t a, uint32_t b) { return a ^ b; }"},
    {true, false, "digest(I)",
     "uint16_t digest_init(void) { return 7; }\n"
     "    uint16_t digest_step(uint16_t s, int v) { return s * 31 + v; }"},
    {true, true, "trend(A)",
     "float trend_init(void) { return 1; }\n"
     "    float trend_step(float s, float v) { return 0.5f * s + v; }"},
    {true, false, "spread(I)",
     "typedef struct { int16_t low, high; } Ends;\n"
     "    Ends spread_init(void) { return (Ends){INT16_MAX, INT16_MIN}; }\n"
     "    Ends spread_join(Ends a, Ends b) {\n"
     "        return (Ends){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};\n"
     "    }\n"
     "    Ends spread_step(Ends s, int16_t v) { return spread_join(s, (Ends){v, v}); }\n"
     "    int spread_finish(Ends s) { return s.high - s.low; }"},
    {true, true, "tally(A, C)",
     "typedef struct { double peak; int64_t count; bool seen; } Tally;\n"
     "    Tally tally_init(void) { return (Tally){0}; }\n"
     "    Tally tally_join(Tally a, Tally b) {\n"
     "        return (Tally){a.peak > b.peak ? a.peak : b.peak, a.count + b.count, a.seen || "
     "b.seen};\n    }\n"
     "    Tally tally_step(Tally s, double v, bool counts) {\n"
     "        return tally_join(s, (Tally){v > 0 ? v : 0, counts, v < 0});\n    }\n"
     "    double tally_finish(Tally s) { return s.seen ? s.peak : s.count; }"},
};

#define ANY(d, table) (table)[draw(d, COUNT_OF(table))]

const char *draft_helpers(const Draft *d) {
    Text text = {.arena = test_arena};
    for (int i = 0; i < COUNT_OF(helpers); i++)
        if (d->used >> i & 1) text_addf(&text, "    %s\n", helpers[i].code);
    return text.length ? format("c {\n%s}\n", text.bytes) : "";
}

static const char *helper_form(Draft *d, bool is_fold, bool is_real) {
    for (;;) {
        int i = draw(d, COUNT_OF(helpers));
        if (helpers[i].is_fold != is_fold || helpers[i].is_real != is_real) continue;
        d->used |= 1U << i;
        return helpers[i].form;
    }
}

static const Axis *some_axis(Draft *d, Axes among) {
    for (;;) {
        int i = draw(d, d->axes.count);
        if (among >> i & 1) return &d->axes.at[i];
    }
}

static const char *literal(Draft *d, bool is_real) {
    if (!chance(d, d->wildness))
        return is_real ? WORD(d, "0.5", "2.0", "1.0", "0.1f", "(-1.5)") : WORD(d, "1", "2", "7");
    return is_real ? WORD(d, "0.0", "(-0.0)", "INFINITY", "(-INFINITY)", "NAN", "1e30", "1e-3")
                   : WORD(d, "0", "(-1)", "255", "256", "(-128)", "32767", "65536", "2147483647",
                          "4000000000u", "(-5000000000)", "31", "64");
}

static const char *position(Draft *d, const Axis *axis, Axes visible) {
    if (!visible || chance(d, 25)) return WORD(d, "0", "1", "-1", format("%s - 1", axis->name));
    bool has_own = visible >> (axis - d->axes.at) & 1;
    const char *index =
        format("index(%s)", (has_own && chance(d, 80) ? axis : some_axis(d, visible))->name);
    if (chance(d, 35)) return draft_expression(d, false, visible, 1);
    return WORD(d, format("%s + 1", index), format("%s - 2", index), format("2 * %s", index),
                format("%s / 2", index), format("%s - 1 - %s", axis->name, index), index);
}

static const char *tap(Draft *d) {
    Text offsets = {.arena = test_arena};
    EACH (axis, d->over) {
        bool moves = !(d->skipped >> *axis & 1) && chance(d, 70);
        text_item(&offsets, ", ", "%d", moves ? draw(d, 2 * d->reach + 1) - d->reach : 0);
    }
    return format("[%s]", offsets.bytes);
}

// Null if the term cannot be used here.
static const char *use(Draft *d, const Term *term, Axes visible) {
    bool is_hidden = term->needs & ~visible;
    if (is_hidden && !(term->is_tensor && chance(d, 15))) return NULL;
    if (term->phase >= MAX_PHASES) return NULL;
    d->phase = MAX(d->phase, term->phase);
    Text positions = {.arena = test_arena};
    EACH (at, term->layout)
        if (!(visible >> *at & 1) || draw(d, 1000) < d->wildness)
            text_item(&positions, ", ", "%s: %s", d->axes.at[*at].name,
                      position(d, &d->axes.at[*at], visible));
    if (positions.length) return format("%s[%s]", term->name, positions.bytes);
    return term->takes_taps && d->over.count && chance(d, 80) ? format("%s%s", term->name, tap(d))
                                                              : term->name;
}

// The first input and the latest terms are the likeliest, so that little is left unused.
static const char *some_term(Draft *d, Axes visible, bool *is_real) {
    for (int tries = 0; tries < 6; tries++) {
        int last = d->terms.count - 1;
        const Term *term = &d->terms.at[NUMBER(d, 0, last, draw(d, last + 1), draw(d, last + 1))];
        const char *text = term->is_real == *is_real || tries > 2 ? use(d, term, visible) : NULL;
        if (text) return *is_real = term->is_real, text;
    }
    return literal(d, *is_real);
}

static const char *leaf(Draft *d, bool is_real, Axes visible) {
    if (chance(d, 10)) return literal(d, is_real);
    if (!is_real && visible && chance(d, 4 + d->wildness / 4))
        return format(chance(d, 80) ? "index(%s)" : "%s", some_axis(d, visible)->name);
    bool got_real = is_real;
    const char *text = some_term(d, visible, &got_real);
    return got_real == is_real ? text : format("(%s)%s", is_real ? "f32" : "i32", text);
}

static const char *expand(Draft *d, const char *form, Axes visible, int depth) {
    Text text = {.arena = test_arena};
    for (; *form; form++) {
        bool is_real = *form == 'R' || (*form != 'I' && d->terms.at[0].is_real == chance(d, 80));
        switch (*form) {
        case 'R':
        case 'I':
        case 'A': text_add(&text, draft_expression(d, is_real, visible, draw(d, depth + 1))); break;
        case 'C': text_add(&text, expand(d, ANY(d, conditions), visible, depth / 2)); break;
        case 'E': text_add(&text, some_term(d, visible, &is_real)); break;
        case 'K':
            text_add(&text, d->around && chance(d, 50)
                                ? position(d, some_axis(d, d->around), d->around)
                                : WORD(d, "0", "1", "2", "7", "-1"));
            break;
        case 'F': text_add(&text, WORD(d, "f16", "bf16", "f32", "f64", "f8e4m3", "f8e5m2")); break;
        case 'T': text_add(&text, type_name((Type)(TYPE_I8 + draw(d, 8)))); break;
        default: text_append(&text, form, 1);
        }
    }
    return text.bytes;
}

// `range` is null, or the text that names the dims.
static const char *fold_of(Draft *d, bool is_real, Axes visible, int depth, const char *range) {
    const char *form = d->has_helpers && chance(d, 50)             ? helper_form(d, true, is_real)
                       : is_real                                   ? ANY(d, real_folds)
                       : (range || d->has_places) && chance(d, 30) ? ANY(d, placing_folds)
                                                                   : ANY(d, integer_folds);
    if (d->has_orders && chance(d, 35))
        form = range && !text_starts(range, " over") ? is_real ? "recur(0.75, A)" : form
               : is_real                             ? ANY(d, real_orders)
                                                     : ANY(d, integer_orders);
    int around = d->phase;
    d->phase = 0, d->open_folds += !range;
    const char *text = expand(d, form, visible, depth);
    const char *condition =
        d->has_ranges && chance(d, 20) ? expand(d, " if C", visible, depth) : "";
    d->phase = MAX(around, d->phase + 1), d->open_folds -= !range;
    return format("%.*s%s%s)", (int)strlen(text) - 1, text, range ? range : "", condition);
}

const char *draft_fold(Draft *d, bool is_real, int depth) {
    d->around = d->outer;
    return fold_of(d, is_real, d->inner, depth, NULL);
}

const char *draft_ranged_fold(Draft *d, bool is_real, Axes visible, int depth) {
    Text names = {.arena = test_arena};
    Axes among = d->has_center && chance(d, 80) ? d->outer : d->inner, range = 0;
    bool scans = d->has_orders && visible && chance(d, 50);
    if (scans) among = visible;
    for (int count = NUMBER(d, 1, 1, 1, 2, 2, 3); count > 0; count--) {
        const Axis *axis =
            some_axis(d, among & ~visible && chance(d, 80) ? among & ~visible : among);
        if (range >> (axis - d->axes.at) & 1) continue;
        range |= 1U << (axis - d->axes.at);
        text_item(&names, ", ", "%s", axis->name);
    }
    d->around = visible;
    return fold_of(
        d, is_real, visible | range, depth,
        format(" %s %s", scans ? WORD(d, "upto", "before", "from", "after") : "over", names.bytes));
}

const char *draft_reuse(Draft *d, const Term *term, Axes visible) {
    const char *a = use(d, term, visible);
    if (!a) return NULL;
    if (!d->has_folds)
        return format("(%s - %s + %s)", a, use(d, term, visible), use(d, term, visible));
    d->phase = MAX(d->phase, term->phase + 1);
    return format("(%s - %s(%s))", a, WORD(d, "sum", "max", "min"), term->name);
}

const char *draft_expression(Draft *d, bool is_real, Axes visible, int depth) {
    if (depth <= 0) return leaf(d, is_real, visible);
    if (d->has_ranges && chance(d, 25)) return draft_ranged_fold(d, is_real, visible, depth - 1);
    if (d->has_folds && chance(d, visible == d->inner ? 12 : 50))
        return draft_fold(d, is_real, depth - 1);
    if (d->has_center && d->open_folds && chance(d, 12)) {
        int open = d->open_folds;
        d->open_folds = 0;
        const char *text = draft_expression(d, is_real, d->outer, depth - 1);
        d->open_folds = open;
        return format("center(%s)", text);
    }
    const char *form = d->has_helpers && chance(d, 15) ? helper_form(d, false, is_real)
                       : chance(d, d->wildness)
                           ? is_real ? ANY(d, wild_reals) : ANY(d, wild_integers)
                       : is_real ? ANY(d, plain_reals)
                                 : ANY(d, plain_integers);
    return expand(d, form, visible, depth - 1);
}
