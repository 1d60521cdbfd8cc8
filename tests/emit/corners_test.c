// Small kernels in corners where the generator is easily wrong. Those of a rig share a compilation.
#include "support/rig.h"

static const char *const rigs[] = {"scalar", "generic", "native-clang", "sm_90"};

static const struct {
    const char *rig, *spec, *sizes;
} corners[] = {
    // A table whose reads all become constants.
    {"generic", .spec = "pool k { in x: f32[w]; const g: f32[t] = {2, 3}; out y: f32[o];\n"
                        "    window w -> o: taps=t; y = sum(g * x); }"},
    // Truth values as numbers, which compilers suspect.
    {"scalar", .spec = "reduce k { in x: bool[n]; out y: i32[n]; y = ~x; }"},
    {"scalar", .spec = "reduce k { in x: bool[n]; out y: i32[n];\n"
                       "    y = (x >= 7) + 2 * (x > 0) + 4 * (1 > x) + 8 * (x != -1); }"},
    // Windows that are known to be empty along their last dim.
    {"generic",
     .spec = "pool k { in x: f32[h, w=4, c]; out y: f32[oh, ow=1, c]; window h -> oh: size=2;\n"
             "    window w -> ow: from=index(ow) - 3, to=index(ow) - 1; y = sum(x); }"},
    // A sliding window over planes that the `interior` boundary leaves alone must not read them.
    {"generic",
     .spec =
         "stencil k { in x: u16[z, h, w]; out y: i32[h, z, w]; over z, h, w; window z: size=2;\n"
         "    boundary interior; y = sum(x[1, 0, 0]); }"},
    // The last window hangs past the input, and is still written.
    {"generic",
     .spec = "pool k { in x: f32[h, w, c]; out y: f32[oh, ow, c]; boundary interior;\n"
             "    window h, w -> oh, ow: size=2, stride=2, ceil; y = max(x); }",
     .sizes = "h=2 w=9 c=1,h=3 w=9 c=40"},
    // The `interior` boundary leaves a row no column, so that it ends before it begins.
    {"native-clang",
     .spec = "pool k { in x: f32[h, w]; out y: f32[h, o] strided; boundary interior;\n"
             "    window w -> o: size=3, stride=4, pad=1; y = sum(x); }",
     .sizes = "h=9 w=1"},
    // An output that is always empty.
    {"generic", .spec = "reduce k { in x: f32[r, c=0]; out y: f32[c]; over r; y = sum(x); }"},
    // Transposed views, whichever dim is folded.
    {"generic",
     .spec = "reduce k { in x: f32[a, r, c] strided; out y: f32[a, r]; over c; y = var(x); }"},
    {"native-clang",
     .spec = "reduce k { in x: i16[r, c] strided; out y: i64[c]; over r; y = argmax(x); }"},
    // A step that leaves its state as it is.
    {"native-clang",
     .spec = "reduce k { in x: i32[r, n]; out y: i64[r]; over n; y = sum(x * 0); }"},
    // An index from memory that is the same at every step of a slide must still guard its load.
    {"sm_90", .spec =
                  "stencil k { in x: f32[n, h, w]; in t: i32[e=1]; out y: f32[n, h, w]; over h;\n"
                  "    boundary clamp; y = x[n: t[e: 0]] + x[-1] + x[1] + x; }"},
    // A pack that is wider than one access.
    {"sm_90", .spec = "reduce k { in x: u8[n]; out y: u64[n]; over n; y = x - max(x); }"},
};

START_TEST(corners_are_right) {
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(corners); i++)
        if (text_equal(corners[i].rig, rigs[_i]))
            PUSH(test_arena, cases, (Case){.spec = corners[i].spec, .sizes = corners[i].sizes});
    const Rig *rig = rig_named(rigs[_i]);
    if (rig_is_here(rig)) rig_assert(rig, cases);
}

void add_tests(TCase *tests) {
    add_table_test(tests, corners_are_right, rigs);
}
