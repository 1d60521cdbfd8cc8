// Kernels that gcc 12's optimiser is apt to stop at, warn of or get wrong.
#include "support/rig.h"

static const struct {
    const char *rig, *spec, *sizes;
} cases[] = {
    // An interior that is empty.
    {"native-O2",
     .spec = "pool k { in x: f32[h, w]; const u: f32[j] = {1, 2}; out y: f32[h, ow];\n"
             "    window h: size=5; window w -> ow: taps=j, stride=4, pad=1; boundary interior;\n"
             "    y = sum(x * u[j: 1 - index(h)]); }"},
    {"generic-O2",
     .spec = "pool k { in x: f32[h, w]; out y: f32[oh, ow]; window h -> oh: size=4, stride=3;\n"
             "    window w -> ow: size=3, stride=2, pad=same_upper; boundary mirror;\n"
             "    y = max((i32)x) * (index(ow) + (i32)x[h: -1, w: index(ow) - 2]); }"},
    // Eight bytes that are loaded, widened and masked.
    {"native-O2",
     .spec = "stencil k { in x: i64[n=5, h=2, w=15]; in z: u8[n, h, w]; out y: f16[n, h, w];\n"
             "    window h: size=5; window w: size=4; boundary skip;\n"
             "    y = logsumexp((f32)(x ? z : x)); schedule cpu: tier=block; }"},
    // Selects on two f64 lanes, which SSE2 has no instruction for.
    {"generic-O2", .spec =
                       "pool k { in x: f64[h, w, c]; out y: f64[oh, ow, c];\n"
                       "    window h, w -> oh, ow: size=2, stride=2, ceil; y = logsumexp(x); }"},
    {"generic-O2", .spec = "pool k { in x: f64[c, h, w]; out y: f64[c, oh, ow];\n"
                           "    window h, w -> oh, ow: size=2, stride=2, ceil;\n"
                           "    y = logsumexp(x) + log(min(fabs(x))) + max(floor(x)); }"},
    // A partial load of a vector that is wider than a register.
    {"generic-O2", .spec = "reduce k { in x: f64[a=3, b=7]; in z: u64[a]; out y: f64[b, a];\n"
                           "    over b; y = sum((f32)z); }"},
    // Divisions that come down to comparisons, lane by lane.
    {"generic-O2",
     .spec = "reduce k { in x: f64[a, b]; out y: i64[b]; over a;\n"
             "    let i = index(b) * 3; y = i / i + (i64)sum(x * 0); }",
     .sizes = "a=8 b=8"},
    {"generic-O2",
     .spec = "reduce k { in x: f64[a, b]; in u: u16[a]; out s: f64[a, b]; out i: bool[b];\n"
             "    out y: u64[b, a] strided; over a; s = sum(u < u ? x : 1e30); i = index(b) * 3;\n"
             "    y = (i - max(i)) + ((i32)x + i / i) + i + (i32)(x * 1e4); }",
     .sizes = "a=8 b=8"},
    {"native-O2", .spec = "reduce k { in x: u32[n]; out y: u32[n]; out z: u32[n];\n"
                          "    y = x / x; z = 1 / (x & 3); }"},
    // A split of a clipped window, whose count gcc cannot see is not negative.
    {"generic-O2",
     .spec = "pool k { in x1: i64[w, c=3]; out y5: i64[c, ow]; out y6: bf16[ow, c] strided;\n"
             "    out y7: u64[ow, c]; window w -> ow: size=4, stride=4, ceil;\n"
             "    let e2 = any(center(index(ow))) * x1[w: index(c)];\n"
             "    let e4 = maximum(e2 * x1[w: w - 1 - index(ow), c: c - 1 - index(c)], 2);\n"
             "    y5 = tanh((f32)var(e4)); y6 = y5 - max(y5); y7 = (i16)y5;\n"
             "    schedule cpu: tier=split; }"},
};

START_TEST(optimised_kernels_compile_silently_and_are_right) {
    Case c = {.spec = cases[_i].spec, .sizes = cases[_i].sizes};
    rig_assert(rig_named(cases[_i].rig), (Cases){.at = &c, .count = 1});
}

void add_tests(TCase *tests) {
    add_table_test(tests, optimised_kernels_compile_silently_and_are_right, cases);
}
