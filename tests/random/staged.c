// Everyday specs of several stages, which planners fuse. Each comes with calls that cross its
// parts.
#include "draft.h"

static const char *some_monoid(Draft *d) {
    return WORD(d, "sum", "sum", "sum", "mean", "max", "min");
}

static Case rows_and_columns(Draft *d) {
    const char *c = SIZED(d, 50, 3, 8, 64, 100, 256, 768, 1024, 2048);
    const char *rows = WORD(d, "r", "r", "n, r"), *fold = some_monoid(d);
    const char *in =
        format("in x: T[%s, c%s]; in z: T[%s, c]; in g: T[c]; out dg: f32[c];", rows, c, rows);
    const char *body = WORD(
        d,
        format("%s out y: T[%s, c]; let s = rsqrt(mean(x * x over c) + 1); let v = x * s; "
               "y = (z * g - v * mean(z * g * v over c)) * s; dg = sum(z * v over %s);",
               in, rows, rows),
        format("%s out y: T[%s, c]; out db: T[c]; let v = (x - mean(x over c)) * rsqrt(var(x over "
               "c) + 1); "
               "y = z * g - mean(z * g over c) - v; dg = sum(z * v over %s); db = sum(z over %s);",
               in, rows, rows, rows),
        format("%s out y: T[%s]; y = %s(x + g over c); dg = %s(x * z over %s%s);", in, rows,
               some_monoid(d), fold, rows, WORD(d, "", " if z > 0")),
        format("%s out y: T[%s, c]; y = x > 0 ? z : g; dg = %s(y over %s);", in, rows, fold, rows));
    return (Case){body,
                  .sizes = format("r=%d%s%s", between(d, 17, 70), rows[1] ? " n=2" : "",
                                  *c ? "" : format(" c=%d", 8 * between(d, 5, 80) + draw(d, 2)))};
}

// Over h and w, or with channels too; of the whole grid, or of each image.
static const char *fold_of_map(Draft *d, const char *range, bool is_real) {
    return format(WORD(d, "max(abs(v - 1) over %s)", "sum(abs(v - 1) over %s)", "min(v over %s)",
                       "count(over %s if v > 1)", "any(v > 100 over %s)",
                       is_real ? "mean(v * v over %s)" : "sum(v * v over %s)"),
                  range);
}

static Case residual(Draft *d, bool is_real) {
    int form = draw(d, 4);
    const char *items = WORD(d, "", "", "n", "n", "n=2, m"), *comma = *items ? ", " : "";
    const char *channels = WORD(d, "", "", "", ", c");
    const char *moves[] = {
        "over h, w", "over h, w", format("window h, w: size=%d", NUMBER(d, 3, 5, 9)),
        format("window h -> oh: size=2, stride=2; window w -> ow: size=%d, stride=2, pad=1",
               between(d, 2, 3))};
    const char *step =
        form > 1 ? WORD(d, "max(u)", "sum(u) / 8", "max(u) - min(u)")
                 : WORD(d, "(u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1]) / 4",
                        "maximum(u[0, 2], u[-1, -1]) - u", "u * 2", "s[-1, 0] + s[0, 0] + s[1, 0]");
    const char *range = format("%s%s", form == 3 ? "oh, ow" : "h, w", channels);
    const char *v = chance(d, 60) ? format("out v: T[%s%s%s]; v", items, comma, range) : "let v";
    const char *whole =
        *items && chance(d, 20)
            ? format("out all: f64[]; all = max(v over n, %s%s);", items[1] ? "m, " : "", range)
            : "";
    const char *count = !*items ? "" : format("%s=%d ", items[1] ? "m" : "n", between(d, 1, 3));
    return (Case){format("in u: T[%s%sh, w%s]; out change: f64[%s]; %s; boundary %s; %s %s = %s; "
                         "change = %s; %s",
                         items, comma, *channels ? ", c=3" : "", items, moves[form],
                         WORD(d, "clamp", "interior", "wrap", "constant(1)"),
                         form > 1 ? "" : "let s = abs(u[0, -1]) / 2 + abs(u[0, 1]) / 3 + u / 5;", v,
                         step, fold_of_map(d, range, is_real), whole),
                  .sizes =
                      format("%sh=%d w=%d,%sh=3 w=%d", count, between(d, 40, 100),
                             4 * between(d, 10, 60) + draw(d, 2), count, between(d, 4000, 6000))};
}

static Case groups(Draft *d) {
    int b = NUMBER(d, 4, 16, 32, 32, 128);
    const char *g = SIZED(d, 50, 1, 4, 6, 32);
    const char *v =
        WORD(d, "x * rsqrt(mean(x * x over g, b) + 1) * m", "x - max(x over g, b)", "x * m");
    return (Case){
        format("in x: T[r, (g%s, b=%d)]; in m: T[(g, b)]; out q: %s[r, (g, b)]; out s: f32[r, g]; "
               "let v = %s; "
               "s = %s(abs(v) over b) / 127 + 1; q = v / s;",
               g, b, WORD(d, "f8e4m3", "f8e5m2", "f32"), v, WORD(d, "max", "max", "sum")),
        .sizes = format("r=%d%s", between(d, 5, 20), *g ? "" : format(" g=%d", between(d, 2, 40)))};
}

static Case attention(Draft *d) {
    const char *size = SIZED(d, 50, 16, 64);
    return (Case){format("in q: T[n, d%s]; in k: T[n, t, d]; in v: T[n, t, d]; out o: f32[n, d]; "
                         "let s = sum(q * k over d) / 1000.0; let e = exp(s - max(s over t)); "
                         "o = sum(e * v over t) / sum(e over t);",
                         size),
                  .sizes = format("n=%d t=%d%s", between(d, 1, 6), between(d, 30, 300),
                                  *size ? "" : " d=24")};
}

static Case staggered(Draft *d) {
    return (Case){
        format(
            "in p: T[y, x]; inout u: T[y, xu = x + 1]; inout v: T[yv = y + 1, x]; out e: T[y, x]; "
            "u = u - (p[x: index(xu)] - p[x: index(xu) - 1]); v = v - (p[y: index(yv)] - p[y: "
            "index(yv) - 1]); %s",
            WORD(d, "e = p * p;", "e = p - max(p over x);")),
        .sizes = format("y=%d x=%d", between(d, 2, 30), between(d, 30, 300))};
}

Case draft_staged_spec(int seed) {
    Draft draft = {.random = draft_random(seed)}, *d = &draft;
    Type type = ONE_OF(d, Type, TYPE_F32, TYPE_F32, TYPE_F32, TYPE_F64, TYPE_BF16, TYPE_BF16,
                       TYPE_F16, TYPE_U8, TYPE_I32);
    bool is_real = type_is_float(type);
    Case c = ONE_OF(d, Case, rows_and_columns(d), rows_and_columns(d), rows_and_columns(d),
                    residual(d, is_real), residual(d, is_real), groups(d), groups(d), attention(d),
                    staggered(d));
    c.spec = format("%s seed%d { type T = %s; %s }", kind_of_body(c.spec), seed, type_name(type),
                    c.spec);
    return c;
}
