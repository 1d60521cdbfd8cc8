// Large specs that are within the limits take memory in step with their size, though each of
// these invites a pass to take its square, or to unshare what lets share.
#include "cli/cli.h"

#define POOL "pool k { in x: f32[h, w]; out y: f32[a, b]; param p: i32; "

#define IMAGE \
    "stencil k { in x: f32[h, w]; out y: f32[h, w]; over h, w; boundary clamp; let a0 = x;"
#define NINE_POINTS                                                                  \
    "let a%1$d = a%2$d[-1, -1] + a%2$d[-1, 0] + a%2$d[-1, 1] + a%2$d[0, -1] + a%2$d" \
    " + a%2$d[0, 1] + a%2$d[1, -1] + a%2$d[1, 0] + a%2$d[1, 1];"

// A spec is `head`, then `step` so many times, then `tail`; see `repeated`.
static const struct {
    const char *head, *step, *tail;
    int times;
} specs[] = {
    {"reduce k { in x: f32[r, c]; over c;", "out y%1$d: f32[r, c]; y%1$d = x * %1$d - max(x);", "}",
     250},
    {"reduce k { in x: i32[n]; out y: i32[n]; let a0 = x;", "let a%1$d = x[n: a%2$d];",
     "y = a300; }", 300},
    {POOL "let a0 = p;", "let a%1$d = a%2$d * a%2$d + 1;",
     "window h, w -> a, b: size=a60; y = max(x); }", 60},
    {POOL "let a0 = w;", "let a%1$d = a%2$d * a%2$d;",
     "window h, w -> a, b: size=3, stride=a60; y = max(x); }", 60},
    {POOL "in t: f32[i]; let a0 = x * t;", "let a%1$d = a%2$d * a%2$d;",
     "window h -> a: size=5; window w -> b: taps=i; y = sum(a60); }", 60},
    {IMAGE, NINE_POINTS, "y = a24; }", 24},
    {"reduce k { in x: f32[i]; out y: f32[i]; const t: f32[i] = {", "-%1$d.5,", "}; y = t * x; }",
     131072},
};

START_TEST(a_large_spec_fits_in_little_memory) {
    temp_file("k.fold", repeated(specs[_i].head, specs[_i].step, specs[_i].times, specs[_i].tail));
    run_ok(IN_FOLDER("sh", "-ec",
                     "ulimit -d 160000; \"$FOLDC\" k.fold -o k.c; \"$FOLDC\" k.fold -o k.cu"));
}
END_TEST

START_TEST(a_long_chain_of_indexed_reads_is_right) {
    temp_file("k.fold", repeated(specs[1].head, specs[1].step, 12, "y = a12; }"));
    run_ok(foldc("check k.fold n=61"));
}
END_TEST

START_TEST(a_chain_that_no_buffer_holds_is_refused_in_little_memory) {
    temp_file("k.fold", repeated(IMAGE, NINE_POINTS, 200, "y = a200; }"));
    Invocation program = IN_FOLDER(
        "sh", "-c", format("ulimit -d 160000; \"$FOLDC\" k.fold -o k.%s", _i ? "cu" : "c"));
    assert_fails(program, 1, "the tapped lets of 'k' cannot be kept in buffers");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_chain_that_no_buffer_holds_is_refused_in_little_memory, 0, 2);
    add_table_test(tests, a_large_spec_fits_in_little_memory, specs);
    tcase_add_test(tests, a_long_chain_of_indexed_reads_is_right);
}
