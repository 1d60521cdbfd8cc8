// Everyday specs of several stages, which planners fuse. Each comes with calls that cross its
// parts.
#include "draft.h"

// "=64", or nothing for a free size.
#define SIZED(d, ...) (chance(d, 50) ? format("=%d", NUMBER(d, __VA_ARGS__)) : "")

static const char *some_monoid(Draft *d) {
    return WORD(d, "sum", "sum", "sum", "mean", "max", "min");
}

static Case rows_and_columns(Draft *d) {
    const char *c = SIZED(d, 3, 8, 64, 100, 256, 768, 1024, 2048);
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

static Case residual(Draft *d, bool is_real) {
    const char *step = WORD(d, "(u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1]) / 4",
                            "maximum(u[0, 2], u[-1, -1])", "s[-1, 0] + s[0, 0] + s[1, 0]", "u * 2");
    const char *fold =
        WORD(d, "max(abs(v - u) over h, w)", "sum(abs(v - u) over h, w)", "min(v over w, h)",
             "count(over h, w if v > u)", "any(v > 100 over h, w)",
             is_real ? "mean(v * v over h, w)" : "sum(v * v over h, w)");
    return (Case){
        format("in u: T[h, w]; out v: T[h, w]; out change: f64[]; over h, w; boundary %s; "
               "let s = abs(u[0, -1]) / 2 + abs(u[0, 1]) / 3 + u / 5; v = %s; change = %s;",
               WORD(d, "clamp", "interior", "wrap", "constant(1)"), step, fold),
        .sizes = format("h=%d w=%d,h=3 w=%d", between(d, 40, 120),
                        4 * between(d, 10, 70) + draw(d, 2), between(d, 4000, 9000))};
}

static Case groups(Draft *d) {
    int b = NUMBER(d, 4, 16, 32, 32, 128);
    const char *g = SIZED(d, 1, 4, 6, 32);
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
    const char *size = SIZED(d, 16, 64);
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
    c.spec =
        format("%s seed%d { type T = %s; %s }", strstr(c.spec, "boundary") ? "stencil" : "reduce",
               seed, type_name(type), c.spec);
    return c;
}
