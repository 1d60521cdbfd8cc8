// Users' folds with large steps and joins: the code keeps to a budget, and is still right.
#include "promises.h"

#include "front/front.h"

#define TOP                                                                                      \
    "c { typedef struct { float v[K]; int i[K]; } Top;"                                          \
    "  Top top_init(void) {"                                                                     \
    "    Top t; for (int k = 0; k < K; k++) t.v[k] = -INFINITY, t.i[k] = INT32_MAX; return t; }" \
    "  Top top_step(Top t, float v, int i) {"                                                    \
    "    for (int k = 0; k < K; k++) if (v > t.v[k] || (v == t.v[k] && i < t.i[k])) {"           \
    "      float a = t.v[k]; int b = t.i[k]; t.v[k] = v, t.i[k] = i, v = a, i = b; }"            \
    "    return t; }"                                                                            \
    "  Top top_join(Top a, Top b) {"                                                             \
    "    for (int k = 0; k < K; k++) a = top_step(a, b.v[k], b.i[k]); return a; } }\n"

static const struct {
    int k;
    const char *kernel, *sizes;
} kernels[] = {
    {8, "reduce k { in x: f32[r, c]; out y: i32[r]; over c; y = top(x, index(c)).i[K - 1]; }",
     "r=1 c=20000,r=9 c=64"},
    {8, "reduce k { in x: f32[c, r]; out y: f32[r]; over c; y = top(x, 0).v[K - 1] + sum(x); }",
     "r=2 c=9000"},
    {8,
     "reduce k { in x: f32[r, c] strided; out y: f32[r, c]; over c;"
     "  y = x >= top(x, index(c)).v[K - 1] ? x : 0; }",
     NULL},
    {32, "reduce k { in x: f32[r, c]; out y: i32[r]; over c; y = top(x, index(c)).i[K - 1]; }",
     NULL},
    {13,
     "stencil k { in x: f32[h, w]; out y: f32[h, w]; window h, w: size=5; boundary mirror;"
     "  y = top(x, 0).v[K - 1]; }",
     NULL},
};

static const char *spec_of(int i) {
    return format("const K = %d;\n%s%s", kernels[i].k, TOP, kernels[i].kernel);
}

// Machine code shows what pragmas unroll, which the source does not.
START_TEST(code_keeps_to_its_budget) {
    enum { SOURCE_BYTES = 200 << 10, OBJECT_BYTES = 100 << 10 };
    SKIP_UNLESS(front_libclang(test_arena), "libclang");
    temp_file("k.fold", spec_of(_i));
    assert_silent("foldc k.fold --arch sm_90 -o k.cu");
    ck_assert_uint_le(strlen(read_file(temp_path("k.cu"))), SOURCE_BYTES);
    assert_silent("foldc k.fold --arch avx2 -o k.c");
    ck_assert_uint_le(strlen(read_file(temp_path("k.c"))), SOURCE_BYTES);
    assert_silent("cc -O2 -c k.c");
    const char *sizes = strchr(RUN_OK("size", temp_path("k.o")), '\n');
    ck_assert_int_le(strtol(sizes, NULL, 10), OBJECT_BYTES);
}

static const char *const rigs[] = {"native-threads", "generic", "sm_90", "gfx942"};

START_TEST(large_folds_are_right) {
    SKIP_UNLESS(front_libclang(test_arena), "libclang");
    const Rig *rig = rig_named(rigs[_i]);
    if (!rig_is_here(rig)) return;
    Cases cases = {0};
    for (int i = 0; i < COUNT_OF(kernels); i++)
        PUSH(test_arena, cases, (Case){.spec = spec_of(i), .sizes = kernels[i].sizes});
    rig_assert(rig, cases);
}

void add_tests(TCase *tests) {
    add_table_test(tests, code_keeps_to_its_budget, kernels);
    add_table_test(tests, large_folds_are_right, rigs);
}
