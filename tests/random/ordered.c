// Everyday scans and order statistics. Each comes with calls that cross its parts and its methods.
#include "draft.h"

static const char *some_way(Draft *d) {
    return WORD(d, "upto", "upto", "upto", "before", "from", "after");
}

static const char *some_scan(Draft *d, const char *range) {
    const char *way = some_way(d), *condition = WORD(d, "", "", "", " if x > 0");
    return format(WORD(d, "sum(x %s %s%s)", "sum(x %s %s%s)", "sum(x * x %s %s%s)",
                       "max(x %s %s%s)", "argmin(x %s %s%s)", "mean(x %s %s%s)", "var(x %s %s%s)",
                       "logsumexp(x %s %s%s)", "count(%s %s%s)", "any(x > 3 %s %s%s)"),
                  way, range, condition);
}

// For the dims that are free, as one always is.
static const char *sizes_of(const char *r, const char *c, int rows, int columns) {
    return *r   ? format("c=%d", columns)
           : *c ? format("r=%d", rows)
                : format("r=%d c=%d", rows, columns);
}

static Case scanned(Draft *d) {
    const char *r = SIZED(d, 35, 1, 3, 16, 40), *c = *r ? "" : SIZED(d, 35, 2, 3, 8, 33, 64, 300);
    const char *dim = WORD(d, "c", "c", "r"), *other = *dim == 'c' ? "r" : "c", *way = some_way(d);
    const char *body = WORD(
        d, format("y = %s;", some_scan(d, dim)), format("y = %s;", some_scan(d, dim)),
        format("y = %s;", some_scan(d, WORD(d, "r, c", "c, r"))),
        format("y = x + %s - %s;", some_scan(d, dim), some_scan(d, dim)),
        format("y = recur(0.875, x %s %s);", way, dim),
        format(
            "out last: f32[%s]; y = recur(x > 1 ? 0 : 0.5, x %s %s); last = recur(0.5, x over %s);",
            other, way, dim, dim),
        format("out worst: f32[%s]; y = sum(x %s %s); worst = max(max(y %s %s) - y over %s);",
               other, way, dim, way, dim, dim),
        format("let e = exp(x - max(x over %s)); y = sum(e / sum(e over %s) %s %s);", dim, dim, way,
               dim));
    int length = between(d, 33000, 36000) & (chance(d, 50) ? ~7 : ~0), few = between(d, 1, 3);
    bool is_box = strstr(body, "r, c") || strstr(body, "c, r"), is_short = *dim == 'c' ? *r : *c;
    return (Case){format("in x: T[r%s, c%s]; out y: %s[r, c]; %s", r, c,
                         WORD(d, "f32", "f32", "f64", "T"), body),
                  .sizes = format("%s,%s", sizes_of(r, c, between(d, 20, 90), between(d, 30, 600)),
                                  is_box || is_short ? sizes_of(r, c, 5, 70)
                                  : *dim == 'c'      ? sizes_of(r, c, few, length)
                                                : sizes_of(r, c, length / 4, few + draw(d, 9)))};
}

static Case selective(Draft *d) {
    const char *n = WORD(d, "", "=1", "=4", "=16", "=20");
    const char *layout = WORD(d, "b, t, d", "b, t, d", "b, d, t");
    return (Case){
        format("in x: T[%s]; in a: f32[%s]; in c: T[b, t, n]; out y: f32[%s]; y = %s(c * %s over "
               "n) + x;",
               layout, WORD(d, format("d, n%s", n), format("n%s, d", n)), layout,
               WORD(d, "sum", "sum", "max"),
               format(WORD(d, "recur(exp(-abs(a * x)), c * x %s t)", "sum(a * x * c %s t)"),
                      some_way(d))),
        .sizes = format("b=2 t=%d d=%d%s", between(d, 5, 40), between(d, 3, 70),
                        *n ? "" : format(" n=%d", NUMBER(d, 3, 16, 37, 150)))};
}

static Case ranked(Draft *d) {
    const char *r = SIZED(d, 35, 1, 5), *c = *r ? "" : SIZED(d, 35, 3, 8, 32, 33, 256),
               *dim = WORD(d, "c", "c", "c", "r");
    const char *other = *dim == 'c' ? "r" : "c", *condition = WORD(d, "", "", "", " if x > 0");
    const char *end = WORD(d, "largest", "smallest"), *tail = format("over %s%s", dim, condition);
    const char *body = WORD(
        d,
        format("out y: T[%s, k=%d]; out at: i64[%s, k]; y = %s(x, index(k) %s); at = arg%s(x, "
               "index(k) %s);",
               other, NUMBER(d, 1, 2, 8, 50), other, end, tail, end, tail),
        format("out y: T[%s, k=%d]; y = %s(x, index(k) + %d %s);", other, NUMBER(d, 3, 20), end,
               draw(d, 4) - 1, tail),
        format("out y: T[r, c]; y = %s(x, index(%s) %s);", end, dim, tail),
        format("out y: i32[r, c]; y = arg%s(x, %s - 1 - index(%s) %s);", end, dim, dim, tail),
        format("out y: f64[%s]; y = median(x %s);", other, tail),
        format("out y: f64[%s]; y = quantile(x, 0.75 %s) - quantile(x, 0.25 %s);", other, tail,
               tail),
        format("const q: f32[j=3] = {0.1, 0.5, 1}; out y: f64[j, %s]; y = quantile(x, q %s);",
               other, tail),
        format("in k: u8[%s]; out y: T[r, c]; y = x >= largest(x, k %s) ? x : 0;", other, tail));
    int length = between(d, 4200, 20000);
    return (Case){format("in x: T[r%s, c%s]; %s", r, c, body),
                  .sizes = format("%s,%s", sizes_of(r, c, between(d, 20, 60), between(d, 30, 300)),
                                  *dim == 'c' ? sizes_of(r, c, 2, length)
                                              : sizes_of(r, c, *c ? 1100 : length, 2))};
}

static Case filtered(Draft *d) {
    const char *mode =
        WORD(d, "clamp", "clamp", "skip", "skip", "mirror", "constant(1)", "interior");
    bool has_places = text_equal(mode, "skip") || text_equal(mode, "interior"),
         is_pool = chance(d, 25);
    const char *window =
        is_pool ? format("window h -> oh: size=%d, stride=%d; window w -> ow: size=%d, stride=%d, "
                         "dilation=%d, pad=%s",
                         NUMBER(d, 1, 2, 3, 8), NUMBER(d, 1, 2), NUMBER(d, 2, 3, 9, 25, 60),
                         NUMBER(d, 1, 2, 2, 3), NUMBER(d, 1, 1, 2, 3),
                         WORD(d, "same_upper", "90, ceil"))
                : WORD(d, format("window h, w: size=%d", NUMBER(d, 3, 3, 5, 6)),
                       format("window h, w: size=%d", NUMBER(d, 8, 9, 13, 17, 17)),
                       format("window w: size=%d", NUMBER(d, 4, 5, 31, 50, 251)),
                       format("window h: size=%d", NUMBER(d, 3, 60)),
                       format("window h, w: size=8, dilation=%d", between(d, 2, 5)),
                       format("param n: i64 = %d; window w: size=n, pad_before=n - 1",
                              between(d, 1, 90)),
                       "window n, h, w: size=4");
    const char *n = strstr(window, "window n") ? "n=3, " : "", *c = WORD(d, "", "", "", ", c=3");
    const char *value =
        WORD(d, "median(x)", "median(x)", "(T)median(x)", "median(x if !isnan(x))",
             "quantile(x, 0.3 if x > 0)", "largest(x, 2)", "smallest(x, count() / 2)",
             has_places ? "arglargest(x, 1)" : "median(abs(x - median(x)))");
    return (Case){format("in x: T[%sh, w%s]; out y: %s[%s%s%s]; %s; boundary %s; y = %s;", n, c,
                         WORD(d, "f32", "T"), *n ? "n, " : "", is_pool ? "oh, ow" : "h, w",
                         *c ? ", c" : "", window, mode, value),
                  .sizes = format("h=%d w=%d,h=9 w=%d", between(d, 20, 45), between(d, 20, 70),
                                  between(d, 100, *c ? 200 : 900))};
}

Case draft_ordered_spec(int seed) {
    Draft draft = {.random = draft_random(seed)}, *d = &draft;
    Type type = ONE_OF(d, Type, TYPE_F32, TYPE_F32, TYPE_F32, TYPE_F64, TYPE_BF16, TYPE_U8, TYPE_U8,
                       TYPE_I8, TYPE_I32, TYPE_U64);
    Case c = ONE_OF(d, Case, scanned(d), scanned(d), scanned(d), selective(d), ranked(d), ranked(d),
                    filtered(d), filtered(d));
    c.spec = format("%s seed%d { type T = %s; %s }", kind_of_body(c.spec), seed, type_name(type),
                    c.spec);
    return c;
}
