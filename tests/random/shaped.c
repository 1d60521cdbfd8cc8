// Everyday specs whose shapes or positions need a form of their own to be fast: pixels, arithmetic
// on indices, long windows, transposes and groups. Drawn calls would be too small to cross their
// tiles and blocks, so each comes with some of its own.
#include "draft.h"

static const char *channels(Draft *d) {
    return SIZED(d, 75, 2, 3, 3, 3, 4, 5, 6, 9);
}

static Case pixels(Draft *d) {
    const char *c = channels(d), *in = format("in x: T[h, w, c%s];", c);
    const char *body = WORD(
        d, format("%s in m: T[c]; out y: U[h, w]; over c; y = (U)sum(m * x);", in),
        format("%s out y: T[h, w, c]; y = x[c: c - 1 - index(c)];", in),
        format("%s out y: U[h, w, o=4]; y = index(o) < c ? (U)x[c: index(o)] : (U)100;", in),
        format("%s in m: f32[o=3, c]; out y: U[h, w, o]; over c; y = (U)rint(sum(m * x));", in),
        format("%s in m: T[c]; out y: U[c, h, w]; y = (U)(x - m);", in),
        format("in x: T[c%s, h, w]; out y: U[h, w, c]; y = (U)(x * 2);", c),
        format("%s out y: T[h, w, c]; out z: i64[h, w]; over c; y = x - min(x); z = argmax(x);",
               in),
        format("%s out y: T[h, w, c]; y = x[w: w - 1 - index(w)];", in),
        format("%s out y: U[oh, ow, c]; window h, w -> oh, ow: %s; boundary %s; y = (U)%s(x);", in,
               WORD(d, "size=2, stride=2", "size=3, stride=2, pad=1"),
               WORD(d, "skip", "mirror", "constant(1)"), WORD(d, "max", "sum")));
    return (Case){body, .sizes = format("h=%d w=%d%s", between(d, 2, 9), between(d, 60, 300),
                                        *c ? "" : " c=3")};
}

static Case indexed(Draft *d) {
    const char *c = chance(d, 25) ? ", c" : "", *from = chance(d, 50) ? "w" : "v";
    const char *position =
        WORD(d, format("i / %d", NUMBER(d, 2, 2, 3, 4, 8, 32)), "(i + 1) / 2", "(i - 1) / 2",
             "i ^ 1", "i & ~3", "i >> 1", "i % 2 ? i - 1 : i + 1", "i - i % 3", "(i32)i / 2",
             "i + k", "i + s", "i - t", "2 * i + t", format("(i + k) %% %s", from),
             format("(i + t) %% %s", from), format("(i - 1 + %s) %% %s", from, from),
             format("(i - 2) %% %s", from), format("%s - 1 - i", from),
             format("clamp(i + k, 0, %s - 1)", from), "maximum(i - 1, 0)", "abs(i - 3)",
             "abs(i + k)", "at", "at + 1", "i * i / 7", format("(i32)((i + 0.5f) * %s / w)", from));
    const char *body =
        format("in x: T[h, %s%s]; in at: %s[%s]; in s: i64[h]; in t: i8[h]; param k: i64 = -3; out "
               "y: U[h, w%s]; "
               "let i = index(w); y = (U)(x[%s: %s%s]%s);",
               from, *c ? ", c=3" : "", WORD(d, "u8", "i32", "i64"), WORD(d, "w", "h, w"), c, from,
               position, WORD(d, "", "", ", h: index(h) / 2", ", h: at % 3"),
               WORD(d, "", "", format(" + x[%s: i / 2]", from),
                    format(" + (%s ? x[%s: i + k] : -x[%s: i - w / 2])",
                           WORD(d, "i < w / 2", "i >= k", "index(h) + 9 > i"), from, from)));
    return (Case){body, .sizes = format("h=%d w=%d%s", between(d, 2, 5), between(d, 50, 2000),
                                        *from == 'v' ? format(" v=%d", between(d, 30, 300)) : "")};
}

static Case long_window(Draft *d, bool is_real) {
    const char *along = WORD(d, "w", "w", "h", "h, w", "h, w", "w, h");
    bool is_plane = along[1], is_param = chance(d, 50), has_channels = chance(d, 30);
    int size = is_plane ? NUMBER(d, 6, 9, 26, 33, 66, 75) : NUMBER(d, 8, 9, 25, 33, 70, 130, 300);
    const char *mode = WORD(d, "skip", "skip", "clamp", "mirror", "symmetric", "wrap",
                            "constant(0)", "constant(3)", "interior");
    const char *fold =
        WORD(d, "sum(x)", "mean(x)", "mean(x)", "max(x)", "min(x)", "max(x) - min(x)", "x - min(x)",
             "sum(x > 1)", is_real ? WORD(d, "var(x)", "logsumexp(x)") : "sum(x * x)",
             text_equal(mode, "skip") ? "argmax(x)" : "max(x + index(w))");
    const char *length = is_param ? "n" : format("%d", size), *c = has_channels ? ", c" : "";
    const char *fixed = has_channels ? channels(d) : "";
    const char *plane = "h, w", *pad = WORD(d, "", "", ", pad_after=0", ", pad_before=0");
    if (!is_plane && strncmp(fold, "x -", 3) != 0 && chance(d, 50)) { // a pool, mostly unpadded
        plane = *along == 'h' ? "o, w" : "h, o";
        along = format("%s -> o", along);
        pad = WORD(d, ", stride=1", ", stride=1", ", stride=1, pad=3");
    }
    const char *body = format("in x: T[h, w%s%s]; out y: U[%s%s]; param n: i64 = %d; window %s: "
                              "size=%s%s; boundary %s; y = (U)(%s);",
                              c, fixed, plane, c, size, along, length, pad, mode, fold);
    int side = between(d, size, 2 * size + 9), other = between(d, 2, 40);
    // The reference visits every element of every window.
    other = MIN(other,
                MAX(1, (1 << 21) / (has_channels ? 4 : 1) / side / size / (is_plane ? size : 1)));
    const char *more = has_channels && !*fixed ? WORD(d, " c=2", " c=3") : "";
    const char *tall = format("h=%d w=%d%s", side, other, more),
               *wide = format("h=%d w=%d%s", other, side, more);
    // A pool's window must fit.
    return (Case){body, .sizes = *plane == 'o'     ? tall
                                 : plane[3] == 'o' ? wide
                                                   : format("%s,%s", tall, wide)};
}

static Case permutation(Draft *d) {
    const char *order = WORD(d, "a, c, b", "c, b, a", "c, a, b", "b, c, a");
    const char *body = format("in x: T[a, b, c]; in z: U[%s]; out y: U[%s]; y = (U)%s;", order,
                              order, WORD(d, "x", "x", "(x + z)"));
    return (Case){body, .sizes = format("a=2 b=%d c=%d,a=%d b=3 c=%d", between(d, 20, 400),
                                        between(d, 1, 70), between(d, 30, 99), between(d, 30, 99))};
}

static Case groups(Draft *d, bool is_real) {
    const char *c = channels(d);
    const char *body =
        format("in x: T[n, s, g, c%s]; in m: T[%s]; over %s; %s", c, WORD(d, "g, c", "g", "c", "s"),
               WORD(d, "s, c", "s, c", "s", "c"),
               WORD(d,
                    format("out y: U[n, s, g, c]; y = (U)(%s * m);",
                           is_real ? "(x - mean(x)) * rsqrt(var(x) + 1e-5)" : "(x - min(x))"),
                    "out y: i64[n, s, g, c]; y = argmax(x) + sum(x > m);"));
    return (Case){body, .sizes = format("n=2 s=%d g=%d%s", between(d, 128, 300), between(d, 1, 90),
                                        *c ? "" : format(" c=%d", between(d, 1, 12)))};
}

Case draft_shaped_spec(int seed) {
    Draft draft = {.random = draft_random(seed)}, *d = &draft;
    Type type = ONE_OF(d, Type, TYPE_F32, TYPE_F32, TYPE_F64, TYPE_BF16, TYPE_U8, TYPE_U8, TYPE_I8,
                       TYPE_I16, TYPE_U16, TYPE_I32);
    Type result = chance(d, 60) ? type : ONE_OF(d, Type, TYPE_F32, TYPE_F64, TYPE_U8, TYPE_I16);
    bool is_real = type_is_float(type);
    Case c = ONE_OF(d, Case, pixels(d), pixels(d), indexed(d), indexed(d), long_window(d, is_real),
                    long_window(d, is_real), permutation(d), groups(d, is_real));
    c.spec = format("%s seed%d { type T = %s; type U = %s; %s }", kind_of_body(c.spec), seed,
                    type_name(type), type_name(result), c.spec);
    return c;
}
