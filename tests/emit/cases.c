#include "cases.h"

#include "plan/schedule.h"

static const char *const folding_specs[] = {
    "reduce softmax { in x: f32[r, n]; out y: f32[r, n]; over n;\n"
    "    let e = exp(x - max(x)); y = e / sum(e); }",
    "reduce needs_x { in x: f32[r, n]; out y: f32[r, n]; over n;\n"
    "    let e = tanh(x); y = e - mean(e) + x; }",
    "reduce columns { in x: f16[n, c]; out m: f32[c]; out v: f32[c]; out at: i64[c]; over n;\n"
    "    m = logsumexp(x); v = var(x); at = argmin(x); }",
    "reduce apart { in x: u8[a, c, b]; out s: i64[c]; out at: i64[c]; out top: u8[a, c, b];\n"
    "    over b, a; s = sum(x * x); at = argmax(x); top = max(x) - x; }",
    "reduce views { in x: f64[r, n] strided; in w: bf16[n]; out y: f64[r] strided; over n;\n"
    "    y = any(x < 0) ? mean(x * w) : min(x); }",
    "pool peak { in x: i16[w, c]; out y: i16[o, c]; out at: i64[o, c]; param size: i64 = 3;\n"
    "    window w -> o: size=size, stride=2, pad=1; y = max(x); at = argmax(x); }",
};

void assert_tiers(const Rig *rig) {
    static const char *const schedules[] = {"tier=serial", "tier=block", "tier=tiled",
                                            "tier=split splits=3 tile_width=1",
                                            "tier=split splits=2 tile_width=20"};
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(folding_specs); i++)
        for (int s = 0; s < COUNT_OF(schedules); s++)
            PUSH(test_arena, cases,
                 (Case){.spec = folding_specs[i], .schedule = split_words(schedules[s])});
    ck_assert_uint_eq(rig_assert(rig, cases).tiers,
                      1 << TIER_SERIAL | 1 << TIER_BLOCK | 1 << TIER_TILED | 1 << TIER_SPLIT);
}

#define TINY "h=1 w=1,h=2 w=3,h=5 w=2,h=0 w=4"

static const char *const modes[] = {"skip",      "constant(-7)", "clamp",   "mirror",
                                    "symmetric", "wrap",         "interior"};

void assert_boundaries(const Rig *rig) {
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(modes); i++) {
        const char *mode = modes[i], *next = modes[(i + 1) % COUNT_OF(modes)];
        const char *specs[] = {
            format("stencil box { in x: i16[h, w]; out y: i32[h, w]; window h, w: size=7;\n"
                   "    boundary %s; y = sum(x) + count(); }",
                   mode),
            format("pool corners { in x: f32[h, w]; out y: f32[oh, ow];\n"
                   "    window h, w -> oh, ow: size=3, stride=2, dilation=2, pad=4;\n"
                   "    boundary %s; boundary w: %s; y = max(x) + mean(x); }",
                   mode, next),
            format(
                "stencil moment { in x: i32[h, w, c=3]; out y: i64[h, w, c]; window h, w: size=3;\n"
                "    boundary %s; y = sum(x * index(w)); }",
                mode),
            format("stencil pixels { in x: u8[h, w, c=3]; out y: u8[h, w, c]; over h, w;\n"
                   "    boundary %s; let a = x[0, -6] + 2 * x + x[0, 5] * x[0, 1];\n"
                   "    y = a[-4, 0] - a + a[3, 1] * 3; }",
                   mode)};
        for (int s = 0; s < COUNT_OF(specs) - text_equal(mode, "skip"); s++)
            PUSH(test_arena, cases, (Case){.spec = specs[s], .sizes = TINY});
    }
    rig_assert(rig, cases);
}

void assert_windows(const Rig *rig) {
    static const char *const options[] = {
        "size=5, stride=3, pad=2",
        "size=4, stride=2, pad_before=3, pad_after=1, ceil",
        "size=3, dilation=3, stride=4, pad=same_upper",
        "size=6, pad=same_lower",
        "size=p + 1, stride=q + 1, dilation=q + 1, pad=same_upper",
        "size=300, stride=7, pad=150",
        "adaptive",
        "from=3 * index(ow) - 4, to=4 * index(ow) + p, step=q + 1",
        "from=first, to=end",
    };
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(options); i++) {
        const char *spec =
            format("pool form { in x: f32[h, w]; out y: f32[h, ow]; out at: i64[h, ow];\n"
                   "    in first: i64[ow]; in end: i32[ow]; param p: i64 = 4; param q: i32 = 1;\n"
                   "    window w -> ow: %s; y = mean(x); at = argmax(x); }",
                   options[i]);
        PUSH(test_arena, cases, (Case){.spec = spec, .sizes = TINY});
    }
    PUSH(test_arena, cases,
         (Case){.spec = "stencil weighted { in x: f32[h, w]; in k: f32[i]; out y: f32[h, w];\n"
                        "    const g: f32[j] = {1, 2, 3, 4, 5, 6, 7};\n"
                        "    window h: taps=i; window w: taps=j, pad_before=5;\n"
                        "    boundary symmetric; y = sum(k * g * (x - center(x))); }",
                .sizes = TINY});
    rig_assert(rig, cases);
}

#define IMAGE(in, out) "stencil k { in x: " in "[h, w]; out y: " out "[h, w]; over h, w;\n"

void assert_stages(const Rig *rig) {
    static const char *const specs[] = {
        // Read at one offset only, at the output's own position, and by two readers.
        IMAGE("f32", "f32") "let a = tanh(x); let b = exp(a[0, 3]) + a[2, 3] * a;\n"
                            "y = b[1, 1] + b[2, 1] - b[1, 4] * a[-1, 0];",
        // Its indices lie outside the image, which decides how narrow it may be stored.
        IMAGE("u8", "i64") "let a = (x / 7) * (x % 5) + index(w) * index(h);\n"
                           "y = a[-200, 0] + a[0, -200] + a[-1, -1] + a[1, 1] + a;",
        // Read within windows, whose elements and partial folds are stages too.
        IMAGE("f32", "f32") "window h, w: size=3; let a = erf(x) * x[1, 0];\n"
                            "y = sum(a[0, 1] * a) + max(tanh(a - a[1, 1]) * center(a[1, 0]));",
        IMAGE("i16", "i64") "window h: size=9; window w: size=23; let a = x / (x[0, 1] | 1);\n"
                            "y = sum(a[-1, 0] + a) + sum(x - max(x));",
        IMAGE("f32", "f32") "param n: i64 = 3; window h: size=n; let a = exp(x);\n"
                            "y = max(a[1, 0] + a[0, 1] + a);",
        // Offsets along a dim that a line buffer does not span, and a value that lacks a dim.
        "stencil k { in x: f32[d, h, w]; in g: f32[h]; out y: f32[d, h, w]; over d, h, w;\n"
        "let a = exp(x); let s = tanh(g); let b = a[1, 0, 0] * a[1, 1, 0] + a[1, 0, -1] + s[0, 1, "
        "0];\n"
        "y = b[-1, 0, 0] + b[-1, 0, 1] + b[0, 1, 0] + b + s[0, -1, 0];",
        "stencil k { in x: u8[h, w]; out y: bool[h, w]; over h, w; let a = x / (x[1, 0] | 1) > 2;\n"
        "y = a[0, 1] ^ a[0, -1] ^ a[1, 0];",
        "stencil k { in x: f32[h, w]; in p: f32[i=9]; in q: f32[j=8]; out y: f32[h, w];\n"
        "window h: taps=i; window w: taps=j; y = sum(p * x * q);",
        // With no padding, the loads of a pool have no boundary.
        "pool k { in x: f32[h, w]; in b: f32[oh]; out y: f32[oh, ow];\n"
        "window h, w -> oh, ow: size=8, stride=1; y = mean(x) + b;",
        "pool k { in x: u8[h, w, c=3]; out y: u8[oh, ow, c];\n"
        "window h -> oh: size=3, stride=1; window w -> ow: size=21, stride=1, pad=10; y = max(x);",
    };
    static const char *const boundaries[] = {"clamp", "constant(2)", "wrap"};
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(specs); i++)
        PUSH(test_arena, cases,
             (Case){.spec = format("%s boundary %s; }", specs[i], boundaries[i % 3]),
                    .sizes = "h=43 w=141"});
    // On a CPU, so long a chain has strips of under 64 columns.
    const char *chain = repeated(IMAGE("f32", "f32") "boundary mirror; let a0 = x;",
                                 "let a%1$d = maximum(a%2$d[1, 0] - a%2$d[0, -1], a%2$d[-1, 1]);",
                                 34, "y = a34; }");
    PUSH(test_arena, cases, (Case){.spec = chain, .definitions = split_words("h=5 w=70")});
    rig_assert(rig, cases);
}

// Segments of one size and of two, which fit a window exactly, overlap or leave a rest.
void assert_long_windows(const Rig *rig) {
    static const struct {
        const char *tensors, *windows, *value;
    } forms[] = {
        {"x: u8[h, w]; out y: u8[h, w]", "h, w: size=13", "max(x)"},
        {"x: i16[h, w]; out y: i64[h, w]", "h: size=12; window w: size=31", "sum(x)"},
        {"x: f32[h, w]; out y: f32[h, w]", "h: size=29; window w: size=3", "mean(x * x)"},
        {"x: u8[h, w, c=3]; out y: u8[h, w, c]", "h, w: size=14, dilation=2", "min(x)"},
        {"x: f64[h, w]; out y: f64[h, w]", "w: size=120, pad_before=7", "max(x) - min(x)"},
        {"x: i32[h, w]; out y: i64[h, w]", "h: size=18; window w: size=2", "prod(x | 1)"},
        {"x: f32[h, w]; out y: f32[h, w]", "h, w: size=8", "sum(x) - x"},
    };
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(modes); i++)
        for (int f = i % 2; f < COUNT_OF(forms); f += 2)
            PUSH(
                test_arena, cases,
                (Case){.spec = format("stencil k { in %s; window %s;\n    boundary %s; y = %s; }",
                                      forms[f].tensors, forms[f].windows, modes[i], forms[f].value),
                       .sizes = "h=2 w=3,h=33 w=141,h=1 w=270"});
    rig_assert(rig, cases);
}

// Each call crosses several of its variant's strips, blocks or spans.
void assert_running_windows(const Rig *rig) {
    static const struct {
        const char *type, *result, *dims, *windows, *boundary, *value, *sizes;
    } forms[] = {
        {"f32", "f32", "h, w", "h: size=60; window w: size=3", "mirror", "mean(x)", "h=130 w=150"},
        {"f64", "f64", "h, w", "h: size=30; window w: size=400", "constant(2)", "max(x)",
         "h=31 w=9"},
        {"u8", "u8", "h, w", "h: size=3; window w: size=70", "wrap", "(u8)rint(mean(x))",
         "h=4 w=4500"},
        {"f64", "i64", "h, w", "h: size=n, pad_after=0", "skip", "argmax(x)", "h=120 w=300 n=53"},
        {"f64", "f64", "w", "w: size=n", "skip", "var(x)", "w=1500 n=2500,w=900 n=9"},
        {"u8", "u8", "h, w, c=3", "w: size=n", "symmetric", "min(x)", "h=2 w=700 n=255"},
        {"i16", "i32", "h, w, c=3", "h: size=n; window w: size=n", "clamp", "sum(x)",
         "h=20 w=600 n=9"},
        // So many states leave room for only a few chunks.
        {"f32", "f32", "h, w", "h: size=n; window w: size=9", "mirror",
         "var(x) + mean(x) + mean(x * x) + max(x)", "h=40 w=100 n=17,h=9 w=40 n=100"},
        // So long a window only just fits, with states that a shorter one could narrow.
        {"i16", "i64", "h, w", "h: size=n", "clamp", "sum(x) + max(x) - min(x)", "h=2 w=8 n=40000"},
    };
    Cases cases = {0};
    for (int f = 0; f < COUNT_OF(forms); f++)
        PUSH(test_arena, cases,
             (Case){format("stencil k { in x: %s[%s]; out y: %s[%s]; param n: i64 = 9;\n    window "
                           "%s; boundary %s; y = %s; }",
                           forms[f].type, forms[f].dims, forms[f].result, forms[f].dims,
                           forms[f].windows, forms[f].boundary, forms[f].value),
                    .sizes = forms[f].sizes});
    // Pixels with no boundary, and with one that reaches far before the row.
    PUSH(test_arena, cases,
         (Case){"pool k { in x: u8[h, w, c=3]; out y: u8[h, ow, c];\n"
                "    window w -> ow: size=70, stride=1; y = max(x); }",
                .sizes = "h=2 w=170"});
    PUSH(test_arena, cases,
         (Case){"pool k { in x: f32[w, c=3]; out y: f32[ow, c]; param n: i64 = 9; boundary clamp;\n"
                "    window w -> ow: size=n, stride=1, pad_before=70000; y = max(x + index(w)); }",
                .sizes = "w=100 n=9,w=100 n=2"});
    rig_assert(rig, cases);
}

// Gathers whose lanes also move along an outer axis: through a window, or in merged loops.
void assert_gathers(const Rig *rig) {
    Case cases[] = {
        {"stencil k { in x: f32[h, w, v=7]; in at: u8[h, w]; out y: f32[h, w]; window w: size=3;\n"
         "    boundary clamp; y = sum(x[v: center(at) % 7]); }",
         .sizes = "h=3 w=200"},
        {.spec = "stencil k { in x: f32[h=3, w=50, v=7]; in at: u8[h, w]; out y: f32[h, w];\n"
                 "    window w: size=3; boundary skip; y = max(x[v: center(at) % 7]); }"},
        {.spec = "reduce k { in x: f32[h=5, w=40, v=7]; in at: u8[h, w]; out y: f32[h, w];\n"
                 "    y = x[h: h - 1 - index(h), w: w - 1 - index(w), v: at % 8]; }"},
        {.spec = "reduce k { in x: f8e4m3[v=50]; in at: u8[w=70]; out y: f32[w]; y = x[v: at]; }"},
        // This position moves with the window, but is the same for all of them.
        {"pool k { in x: u8[w]; in m: u8[t=3]; out y: f32[ow]; window w -> ow: taps=t, stride=3;\n"
         "    y = mean(x) + x[w: sum(m * m) % 128]; }",
         .sizes = "w=200"},
        // A reflection needs none, though it may pass the row's end.
        {"reduce k { in x: f32[h, v]; out y: f32[h, w]; y = x[v: abs(index(w) - 30)]; }",
         .sizes = "h=2 v=21 w=300,h=2 v=300 w=333"},
    };
    rig_assert(rig, (Cases){.at = cases, .count = COUNT_OF(cases)});
}

// Vectors that go down the rows, and strided taps that share their loads.
void assert_narrow_rows(const Rig *rig) {
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(modes); i++) {
        const char *specs[] = {
            format("pool k { in x: f32[n, h, w]; out y: f32[n, oh, ow]; boundary %s;\n"
                   "    window h, w -> oh, ow: size=%d, stride=%d, pad=%d; y = mean(x); }",
                   modes[i], 3 + i % 3, 2 + i % 3, i % 2),
            format("stencil k { in x: f32[h, w, n]; in k: f32[i=3, j=4, n]; out y: f32[h, w, n];\n"
                   "    window h: taps=i; window w: taps=j; boundary %s; y = sum(k * x); }",
                   modes[i]),
            format("stencil k { in x: u8[n, h, w]; in z: i16[h, w]; out y: i16[n, h, w];\n"
                   "    over n, h, w; boundary %s; let a = x[0, 0, -1] + x[1, 0, 2];\n"
                   "    y = a[0, -3, 0] * z - a + a[0, 1, 0] + index(h); }",
                   modes[i])};
        for (int s = 0; s < COUNT_OF(specs) - text_equal(modes[i], "skip"); s++)
            PUSH(test_arena, cases,
                 (Case){.spec = specs[s], .sizes = "n=1 h=5 w=5,n=3 h=170 w=37,n=19 h=7 w=131"});
        // Taps that are neighbours until the boundary maps them.
        if (!text_equal(modes[i], "skip"))
            PUSH(test_arena, cases,
                 (Case){format("stencil k { in x: f32[n, h=3, w=4]; out y: f32[n, h, w];\n"
                               "    over h, w; boundary %s; y = x[1, 3] + x[1, 4] + x[1, 5]; }",
                               modes[i]),
                        .sizes = "n=100"});
    }
    rig_assert(rig, cases);
}

// Rows that are taken several at a time, with and without some left over.
void assert_few_columns(const Rig *rig) {
    static const char *const bodies[] = {
        "out y: f32[a, r, c]; over r; let e = exp(x - max(x)); y = e / sum(e);",
        "out y: i64[a, c]; out s: f32[a, c]; over r; y = argmax(x); s = var(x * g);",
        "out y: f32[c]; over r, a; y = sum(x * index(r) + index(c));",
        "out y: f32[a, r, c]; over r; y = (x - mean(x)) * g;",
        "out y: i64[a, c]; over r; y = sum((u8)x);",
    };
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(bodies); i++)
        PUSH(test_arena, cases,
             (Case){.spec =
                        format("reduce k { in x: f32[a, r, c]; in g: f32[c];\n    %s }", bodies[i]),
                    .sizes =
                        "a=2 r=64 c=1,a=5 r=101 c=3,a=1 r=3001 c=2,a=2 r=517 c=17,a=3 r=40 c=70,"
                        "a=17 r=250 c=2"});
    rig_assert(rig, cases);
}

// Several passes down columns: in register tiles and tiles that keep values, and in tiles too tall
// to.
void assert_column_passes(const Rig *rig) {
    static const char *const values[] = {"(x - mean(x)) * rsqrt(var(x) + 1) * g",
                                         "x - logsumexp(x)", "x * g / (1 + sum(abs(x * g)))",
                                         "exp(x - max(x)) / sum(exp(x - max(x)))"};
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(values); i++)
        PUSH(test_arena, cases,
             (Case){.spec = format("reduce k { in x: %s[r, c]; in g: f32[r]; out y: f32[r, c];\n"
                                   "    over r; y = %s; }",
                                   i == 2 ? "bf16" : "f32", values[i]),
                    .sizes = "r=2 c=1024,r=7 c=333,r=11 c=1024,r=32 c=77,r=41 c=3,r=64 c=81,r=96 "
                             "c=130,r=97 c=256"});
    PUSH(test_arena, cases,
         (Case){.spec = format("reduce k { in x: f32[r=130, c=8192]; out y: f32[r, c]; over r;\n"
                               "    y = %s; }",
                               values[3])});
    PUSH(test_arena, cases,
         (Case){.spec = "reduce k { in x: f32[a, b, c, d]; out y: f32[a, b, c, d]; over a, c;\n"
                        "    y = x * sum(x); }",
                .sizes = "a=3 b=2 c=2 d=32,a=9 b=2 c=5 d=48"});
    rig_assert(rig, cases);
}

// Rows, runs and windows of a few elements.
void assert_short_runs(const Rig *rig) {
    Case cases[] = {
        {"reduce k { in x: f32[r, c]; in b: f32[c]; in s: u8[r]; out y: f32[r, c]; y = (x - b) * "
         "s; }",
         .sizes = "r=1 c=1,r=700 c=3,r=41 c=15,r=9 c=16"},
        {"reduce k { in x: i16[r, c]; out y: i16[c, r]; y = x; }", .sizes = "r=700 c=5,r=3 c=700"},
        {"reduce k { in x: f32[r, c=10]; out s: f32[r]; out at: i64[r]; over c;\n"
         "    s = var(x); at = argmax(x); }",
         .sizes = "r=1,r=16,r=37"},
        {"reduce k { in x: f32[s, g, c=6]; out y: f32[s, g, c]; over s, c;\n"
         "    y = (x - mean(x)) * max(x); }",
         .sizes = "s=1 g=2,s=97 g=3,s=1000 g=2"},
        {"reduce k { in x: u8[s, g, c=333]; out y: i64[g]; over s, c; y = sum(x * x); }",
         .sizes = "s=45 g=2"},
        {"pool k { in x: f32[n, h=23, w=20]; out y: f32[n, oh=5, ow=7];\n"
         "    window h, w -> oh, ow: adaptive; y = mean(x) + max(x); }",
         .sizes = "n=3"},
        // One output along h does not make it a global pool.
        {"pool k { in x: f32[n, h=17, w=2]; out y: f32[n, oh, ow=5];\n"
         "    window h, w -> oh, ow: adaptive; y = sum(x); }",
         .sizes = "n=3 oh=1"},
        {"pool k { in x: f32[t]; out y: f32[o]; window t -> o: size=6, stride=5; y = mean(x); }",
         .sizes = "t=6,t=503"},
        // The rows of a batch keep values, though their windows differ in length.
        {"pool k { in x: f32[n, t=90]; out y: f32[n, o]; window t -> o: size=40, stride=7, "
         "pad=30;\n"
         "    boundary skip; y = sum(abs(tanh(x) - max(tanh(x)))); }",
         .schedule = split_words("tier=block"), .sizes = "n=3"},
    };
    rig_assert(rig, (Cases){.at = cases, .count = COUNT_OF(cases)});
}

void assert_narrow_lanes(const Rig *rig) {
    static const char *const values[] = {"(u - u[1]) >> 1",
                                         "abs(s - u)",
                                         "(u + u[1] + 1) / 2",
                                         "(s * s[1]) >> 7",
                                         "(u * u[1]) >> 8",
                                         "minimum(s * u, u * u[1]) / 3",
                                         "-s > 127",
                                         "abs(s) / (s[1] | 1)",
                                         "s % (u & 7) < -5",
                                         "(u << (s & 9)) >> 9",
                                         "((u ^ u[1]) | 256) >> 1",
                                         "(s < 0 ? u : s[1] - 1) / 2",
                                         "(u8)((f32)(u + u[1] + u[2]) / 3)",
                                         "(u8)rint((f32)(u + u[1] * 5) / 6)",
                                         "(u8)rint((f32)(u * 3 + u[1]) / 4)",
                                         "(i16)round((f64)(u * u[1]) / 10)",
                                         "(u8)round((f32)(u * 9) / 7)"};
    static const char *const sums[] = {"u", "s", "u * s", "u * u", "u > 0", "3 * u - s"};
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(values); i++)
        PUSH(test_arena, cases,
             (Case){.spec = format("stencil k { in u: u8[n]; in s: i8[n]; out y: i16[n]; over n;\n"
                                   "    boundary wrap; y = %s; }",
                                   values[i])});
    for (int i = 0; i < COUNT_OF(sums); i++)
        PUSH(test_arena, cases,
             (Case){.spec = format("reduce k { in u: u8[n, c]; in s: i8[n, c]; out y: i64[c];\n"
                                   "    over n; y = sum(%s); schedule cpu: tier=tiled; }",
                                   sums[i]),
                    .sizes = "n=300 c=5"});
    rig_assert(rig, cases);
}

// Elements that stay side by side as they lie in memory: pixels' members, and pairs of bf16.
void assert_packed_elements(const Rig *rig) {
    static const struct {
        const char *type;
        int members;
        const char *source;
    } orders[] = {{"u8", 3, "2 - index(c)"},        {"u8", 4, "index(c) ^ 1"},
                  {"u8", 9, "8 - index(c)"},        {"i16", 5, "(index(c) + 1) % 5"},
                  {"f32", 3, "(index(c) + 2) % 3"}, {"u8", 3, "index(c) / 2"}};
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(orders); i++)
        PUSH(test_arena, cases,
             (Case){format("reduce k { in x: %s[w, c=%d]; out y: %s[w, c]; y = x[c: %s]; }",
                           orders[i].type, orders[i].members, orders[i].type, orders[i].source),
                    .sizes = "w=64,w=203"});
    static const char *const rows[] = {"(x - max(x)) * g + sum(x * x)", "x * index(n) - argmax(x)"};
    for (int i = 0; i < COUNT_OF(rows); i++)
        PUSH(test_arena, cases,
             (Case){format("reduce k { in x: bf16[r, n]; in g: bf16[n]; out y: bf16[r, n];\n"
                           "    over n; y = %s; }",
                           rows[i]),
                    .sizes = "r=9 n=75,r=3 n=1001,r=1 n=20011"});
    rig_assert(rig, cases);
}

void assert_large_calls(const Rig *rig) {
    Case cases[] = {
        {folding_specs[0], .sizes = "r=1 n=70001,r=3 n=20011,r=70 n=1001,r=9001 n=5"},
        // The best changes late, or all along, or is the first of equals.
        {"reduce k { in x: f32[r, n]; out at: i64[r]; over n; at = argmax(x); }",
         .sizes = "r=3 n=5003,r=1 n=40001"},
        {"reduce k { in x: i16[r, n]; out at: i64[r]; over n;\n"
         "    at = argmin(x / 9000 - index(n) / (1 + 700 * index(r))); }",
         .sizes = "r=4 n=9001"},
        {folding_specs[2], .sizes = "n=9001 c=7,n=601 c=131,n=21 c=4099"},
        {folding_specs[3], .sizes = "a=3 c=2 b=20011,a=301 c=3 b=67"},
        {"stencil blur { in x: f32[h, w]; out y: f32[h, w]; over h, w; boundary mirror;\n"
         "    let a = x[0, -2] + x[0, -1] + x + x[0, 1] + x[0, 2];\n"
         "    y = a[-2, 0] + a[-1, 0] + a + a[1, 0] + a[2, 0]; }",
         .sizes = "h=7 w=9001"},
        {"stencil erode { in x: u8[h, w, c]; out y: u8[h, w, c]; window h, w: size=5;\n"
         "    boundary clamp; y = min(x); }",
         .sizes = "h=3 w=4001 c=3"},
        {"stencil planes { in x: f64[z, h, w]; out y: f64[z, h, w]; over z, h, w; boundary wrap;\n"
         "    y = x[-1, 0, 0] + x[2, 0, 0] - x[0, 1, 0] * x[0, 0, -1]; }",
         .sizes = "z=4 h=37 w=701"},
    };
    rig_assert(rig, (Cases){.at = cases, .count = COUNT_OF(cases)});
}

Cases awkward_names(void) {
    Strings names = split_words(
        "class y1 NAN a n int64_t stream workspace threadIdx args first end task row i_n lane v_1 "
        "line0 kept errno linux I _x x_ x_stride_0 FOLDC_OK fc_args f32x4 size_t status min exp "
        "NULL this bytes_a true");
    Cases cases = {0};
    for (int i = 0; i < names.count; i++) {
        const char *n[7];
        for (int role = 0; role < COUNT_OF(n); role++) n[role] = names.at[(i + role) % names.count];
        const char *in = n[0], *out = n[1], *kept = n[2], *folded = n[3], *param = n[4],
                   *table = n[5], *let = n[6];
        const char *head = format("in %s: f32[%s, %s] strided; param %s: i32;\n"
                                  "    const %s: f32[entry] = {1, 2};",
                                  in, kept, folded, param, table);
        const char *value =
            format("let %s = %s * %s[entry: %s & 1] + index(%s);", let, in, table, param, folded);
        const char *spec =
            i % 2 ? format("reduce k%d { %s out %s: f32[%s]; over %s;\n    %s %s = sum(%s * %s); }",
                           i, head, out, kept, folded, value, out, let, let)
                  : format("pool k%d { %s out %s: f32[%s, o]; window %s -> o: size=2;\n"
                           "    %s %s = sum(%s * %s); }",
                           i, head, out, kept, folded, value, out, let, let);
        PUSH(test_arena, cases, (Case){.spec = spec});
    }
    return cases;
}
