// foldc plan --dump.
#include "cli/cli.h"

#define SPEC                                                                             \
    "stencil k { in x: f32[h=999, w=9999]; out y: f32[h, w]; over h, w; boundary clamp;" \
    "let a = tanh(exp(x) + log(x)); let b = -a; y = a[-1, 0] + a[1, 2] * b; }"

START_TEST(a_dump_shows_the_graph_after_each_pass) {
    temp_file("k.fold", SPEC);
    const char *dump = run_ok(foldc("plan k.fold --arch avx2 --dump"));
    ck_assert(text_starts(dump, run_ok(foldc("plan k.fold --arch avx2"))));
    static const char *const parts[] = {"after the front end:\n  a.0: map on [h, w]\n",
                                        "after link stages:\n",
                                        "reads a.0 at h + [-1, 1], w + [0, 2]\n",
                                        "after fuse products:\n",
                                        "muladd(",
                                        "after expand folds: the same\n",
                                        "after inline stages"};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(dump, parts[i]);
        dump = strstr(dump, parts[i]);
    }
}

START_TEST(a_dump_is_not_json) {
    temp_file("k.fold", SPEC);
    assert_fails(foldc("plan k.fold --dump --json"), 2, "--dump prints text");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_dump_shows_the_graph_after_each_pass);
    tcase_add_test(tests, a_dump_is_not_json);
}
