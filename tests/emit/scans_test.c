// Scans and order statistics against the reference: each method, and the corners between them.
// tests/random/ordered.c has the everyday ones.
#include "support/rig.h"

static const Case scans[] = {
    // Both ways in one kernel, along rows and down columns.
    {.spec = "reduce k { in x: i16[r, c]; out y: i32[r, c]; out at: i64[r, c];\n"
             "y = sum(x upto c) - max(x after c); at = argmin(x from r if x > 0); }"},
    // A scan of a scan and a fold of both, in a row that is split.
    {.spec = "reduce k { in x: f32[t]; out y: f32[t]; out worst: f32[];\n"
             "y = sum(x from t); worst = max(max(y from t) - y over t); }",
     .sizes = "t=33001"},
    // A box of a recipe, whose rows go back.
    {.spec = "reduce k { in x: f32[h, w]; out y: f32[h, w]; y = var(x after h, w); }"},
    // States that are summed at each step, and too many for that.
    {.spec = "reduce k { in x: f32[t, d]; in a: f32[d, n]; out y: f32[t, d];\n"
             "y = sum(recur(sigmoid(a), x upto t) over n); }",
     .sizes = "t=9 d=19 n=5,t=3 d=7 n=200,t=3 d=7 n=257"},
    // The same, beside a value that is the same down each column and for each state.
    {.spec = "reduce k { in x: f64[t, d]; in a: f32[d, n=4]; in b: f32[d]; out y: f64[t, d];\n"
             "y = sum(recur(sigmoid(a), x * exp(b) upto t) over n) + exp(b) * x; }"},
    // In a tapped let and in a window: looked up, and as a loop.
    {.spec = "stencil k { in x: f32[h, w]; out y: f32[h, w]; over h, w; window h: size=3; boundary "
             "clamp;\n"
             "let s = sum(x before w); y = s[1, 0] + max(recur(0.5, x * center(x) from w)); }"},
    // A fold that is written out, or a network, may not move a scan along its own dim.
    {.spec = "reduce k { in x: u8[a=4, b=3]; in z: u8[n]; out y: i64[n];\n"
             "y = arglargest(min(x after b), z over a, b) + max(sum(x upto a) over a, b); }"},
};

static const Case orders[] = {
    // The first ranks and their places, from a rank that no element has; of rows that may be empty.
    {.spec = "reduce k { in x: f32[r, c]; out y: f32[r, k=9]; out at: i64[r, k]; over c;\n"
             "y = largest(x, index(k) - 1); at = arglargest(x, index(k) - 1); }",
     .sizes = "r=2 c=17001,r=3 c=0"},
    // Keys of 64 bits with places, some of which do not count, in rows that are merged.
    {.spec = "reduce k { in x: u64[r, c]; out at: i32[r, c]; at = argsmallest(x, index(c) over c "
             "if x != 1); }",
     .sizes = "r=1 c=4500"},
    // Down columns that are empty although another output's dims are not.
    {.spec = "reduce k { in x: i32[a, b]; out y: i32[a, b]; out z: i64[b]; y = x; z = largest(x, 0 "
             "over a); }",
     .sizes = "a=0 b=16"},
    // A network with room to spare, tiles, and windows that are ranked anew.
    {.spec =
         "stencil k { in x: i64[t]; out y: f64[t]; param n: i64; window t: size=n; boundary skip;\n"
         "y = smallest(x, count(if x > 0) / 2 if x > 0); }",
     .sizes = "t=700 n=100"},
    // Tiles with a stride and a dilation, of wide keys and their places.
    {.spec = "pool k { in x: i64[t]; out y: i64[o]; window t -> o: size=40, stride=2, dilation=3, "
             "pad=50, ceil;\n"
             "y = argsmallest(x, 20); }",
     .sizes = "t=4000"},
    // A network beside a fold that is split, which clips its own loops and not the network's loads.
    {.spec = "stencil k { in x: u8[h, w]; out y: u8[h, w]; window h: size=3, dilation=2; boundary "
             "skip;\n"
             "y = smallest(x, sum(x) % 4); schedule cpu: splits=2; }"},
    // Bisection: of a window of bytes, and of a row that no temporary can hold.
    {.spec = "stencil k { in x: u8[h, w]; out y: f32[h, w]; window h, w: size=8; boundary mirror; "
             "y = median(x); }"},
    {.spec = "stencil k { in x: f64[w, c]; out y: i64[w]; window w: size=2; boundary wrap;\n"
             "y = sum(arglargest(x * center(x), 1 over c)); }"},
    // Descending keys of bytes, whose comparison gcc would warn of.
    {.spec = "stencil k { in x: u8[h, w]; out y: u8[h, w]; window h: size=60; boundary skip; y = "
             "largest(x, 2); }"},
    // Histograms, of signed bytes of which some do not count.
    {.spec = "stencil k { in x: i8[h, w]; out y: f32[h, w]; window h: size=4; window w: size=17; "
             "boundary skip;\n"
             "y = quantile(x, 0.9 if x != 1); }",
     .sizes = "h=70 w=70"},
    // A network reads all of a row that another output may replace.
    {.spec = "reduce k { in x: f32[r, c=5]; out y: f32[r, c]; out z: f32[r]; y = x * 2; z = "
             "median(x over c); }"},
    // A fold in a sort, whose windows along one dim are all the same.
    {.spec =
         "pool k { in x: i32[z, h]; out y: i64[oz, oh]; window z -> oz: from=0, to=4;\n"
         "window h -> oh: from=0, to=index(oh) % 40 + 1; y = largest(x - center(max(x)), 2); }"},
    // Segments.
    {.spec = "pool k { in x: i8[t]; in ends: u8[s]; out y: f32[s]; window t -> s: from=ends - 40, "
             "to=ends; y = median(x); }"},
};

static const char *const rigs[] = {"native-threads", "sm_90"};

START_TEST(scans_are_right) {
    rig_assert(rig_named(rigs[_i]), (Cases){.at = (Case *)scans, .count = COUNT_OF(scans)});
}

START_TEST(a_box_of_bytes_stays_within_its_row_of_states) {
    Case box = {.spec = "reduce k { in x: i8[r, c=2]; out y: i8[r, c]; y = max(x upto c, r); }"};
    const Rig *rig = rig_named("native-sanitized");
    if (rig_is_here(rig)) rig_assert(rig, (Cases){.at = &box, .count = 1});
}

START_TEST(order_statistics_are_right) {
    rig_assert(rig_named(rigs[_i]), (Cases){.at = (Case *)orders, .count = COUNT_OF(orders)});
}

void add_tests(TCase *tests) {
    add_table_test(tests, scans_are_right, rigs);
    tcase_add_test(tests, a_box_of_bytes_stays_within_its_row_of_states);
    add_table_test(tests, order_statistics_are_right, rigs);
}
