// Kernels of several nests against the reference. tests/random/staged.c has those that are fused.
#include "support/rig.h"

static const Case nested[] = {
    // Three ranges, an order that is not memory's, and a dim that nothing varies on.
    {.spec =
         "reduce k { in x: i16[a, b, c]; out q: i16[c, b]; out s: i64[]; out at: i64[b]; out n: "
         "i64[];\n"
         "q = max(x over a); s = max(sum(x - min(x over a) over a, c) over b);\n"
         "at = argmax(x over c, a); n = count(over a, c); }"},
    // Every fold of an inout sees its old value, whichever nest writes it.
    {.spec = "reduce k { inout p: f32[r, c]; out y: f32[c]; out z: f32[r];\n"
             "let old = p; p = p - max(p over r) + min(p over c); y = sum(old over r); z = sum(p "
             "over c); "
             "}"},
    // In a window and in a tapped let: written out, looked up, and as a loop.
    {.spec = "stencil k { in x: f32[h, w, c]; in z: f32[h, w, d=3]; out y: f32[h, w]; window h, w: "
             "size=3;\n"
             "boundary constant(1); let m = max(x over c);\n"
             "y = sum(sum(z over d) + m) + m[1, -1] + max(sum(x * center(x) over c)); }"},
    // Such a loop, in the passes of another fold.
    {.spec = "stencil k { in x: f32[h, c, w]; out y: f32[h, w]; out z: f32[w]; over h, w; boundary "
             "clamp;\n"
             "let m = sum(x * x[0, 1] over c); y = m[1, 0] - max(m[1, 0] over w); z = min(m[-1, 0] "
             "over h); }"},
    // Around windows, where `interior` leaves elements out.
    {.spec = "pool k { in x: u8[n, w]; out y: u8[n, o]; out top: i64[n]; window w -> o: size=3, "
             "stride=2, "
             "pad=1;\n"
             "boundary interior; y = max(x); top = argmax(sum(x) over o); }"},
    // Groups with strides, and derived sizes.
    {.spec =
         "reduce k { in x: f32[r, (g, b=3)] strided; out y: f32[(r, twice=2), m = g + 1] strided;\n"
         "y = sum(x[g: index(m) - 1] over b if x[g: index(m)] > 0); }"},
    // The outputs per group of a grouped tile are also needed by its last pass.
    {.spec = "reduce k { in x: f32[n, c, s]; out y: f32[n, c, s]; out m: f32[c]; over n, s;\n"
             "m = mean(x); y = x - m; }",
     .sizes = "n=130 c=5 s=3"},
    // One thread holds a row of one group, and has no lanes to join.
    {.spec = "reduce k { in x: bf16[r, (g=1, b=4)]; out q: f32[r, (g, b)];\n"
             "let v = x - max(x over g, b); q = v / (sum(abs(v) over b) + 1); }"},
    // The rows of a sliding window that need no test may be none, and their loads then not exist.
    {.spec = "pool k { in x: u16[h, w, c]; in k: u16[i=1]; out y: u16[oh, ow, c]; boundary wrap;\n"
             "window h -> oh: taps=i, stride=3; window w -> ow: size=2, stride=2, pad=same_lower;\n"
             "y = k[i: index(oh) + 1] + sum(x); }",
     .sizes = "h=9 w=5 c=4"},
};

static const char *const rigs[] = {"native-threads", "sm_90"};

START_TEST(nests_are_right) {
    rig_assert(rig_named(rigs[_i]), (Cases){.at = (Case *)nested, .count = COUNT_OF(nested)});
}

void add_tests(TCase *tests) {
    add_table_test(tests, nests_are_right, rigs);
}
