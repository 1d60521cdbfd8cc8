// Options, statuses, help, and the commands that only print.
#include "cli/cli.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *line;
    int status;
    const char *message;
} refusals[] = {
    {"", 2, "no spec"},
    {"k.fold", 2, "-o FILE"},
    {"k.fold -o", 2, "'-o' needs a value"},
    {"k.fold -o k.c -MF", 2, "'-MF' needs a value"},
    {"k.fold -o k.c -MP", 2, "need -MD"},
    {"k.fold -o - -MD", 2, "-MF"},
    {"k.fold two.fold -o k.c", 2, "'two.fold' is one argument too many"},
    {"k.fold -o k.c --traget c", 2, "did you mean '--target'"},
    {"k.fold -o k.c --target ptx", 2, "c, cuda or hip"},
    {"k.fold -o k.c --arch avx2,sse9", 2, "'sse9' is not an arch"},
    {"k.fold -o k.c --arch avx2,sm_90", 2, "sm_90 is for the target cuda"},
    {"k.fold -o k.cu --arch gfx90a", 2, "gfx90a is for hip"},
    {"k.fold -o k.c --jit", 2, "--target"},
    {"k.fold -o k.c --name 9a", 2, "identifier"},
    {"k.fold -o k.c -D cols", 2, "NAME=VALUE"},
    {"k.fold -o k.o", 2, "foldc writes source"},
    {"plan k.fold cols=3", 2, "a definition takes -D"},
    {"k.fold -o k.h", 2, "two of the outputs"},
    {"two.fold -o k.c --name f", 2, "--prefix"},
    {"chekc k.fold", 2, "did you mean 'check'"},
    {"plan k.fold -o k.c", 2, "no option '-o'"},
    {"run k.fold --device tpu", 2, "sim:ARCH"},
    {"run k.fold --device sim:avx2", 2, "of a GPU"},
    {"run k.fold --arch sm_90", 2, "--device sim:sm_90"},
    {"run k.fold --target hip", 2, "add --device hip"},
    {"check k.fold --target hip --device sim:sm_90", 2, "--target hip is for hip"},
    {"run k.fold --device ref -S tier=fast", 1, "'tier' takes"},
    {"check k.fold --device ref -S teir=block", 1, "did you mean 'tier'"},
    {"k.fold -o k.c --name while", 1, "it is a keyword of C"},
    {"k.fold -o k.c --name NULL", 1, "C's library has that name"},
    {"run k.fold", 2, "x=FILE.npy"},
    {"run two.fold", 2, "a, a_sizes with -k"},
    {"tune k.fold --budget soon", 2, "seconds"},
    {"tune k.fold --device ref", 2, "no schedule"},
    {"none.fold -o k.c", 1, "cannot read 'none.fold': No such file"},
    {"/dev/zero -o k.c", 1, "too large"},
    {"k.fold -o k.c -D colls=3", 1, "colls"},
    {"k.fold -o k.c -S tier=warp", 1, "tier=warp"},
    {"k.fold -o k.c --name select", 1, "--name or --prefix"},
    {"k.fold -o k.fold", 1, "'k.fold' is an input"},
    {"k.fold -o none/k.c", 1, "cannot write 'none/k."},
    {"two.fold -o k.c", 1, "'a_sizes' is also the name of a function of the kernel 'a'"},
    {"run bad.fold", 1, "bad.fold:1:49: error: "},
};

START_TEST(a_refusal_says_why_and_writes_nothing) {
    temp_file("k.fold", SUM_SPEC);
    temp_file("bad.fold", "reduce k { in x: f32[n]; out y: f32[n]; y = x + z; }");
    temp_file("two.fold", "reduce a { in x: f32[n]; out y: f32[n]; y = x; }\n"
                          "reduce a_sizes { in x: f32[n]; out y: f32[n]; y = x; }");
    assert_fails(foldc(refusals[_i].line), refusals[_i].status, refusals[_i].message);
    ck_assert_str_eq(RUN_OK("ls", "-A", temp_folder()), "bad.fold\nk.fold\ntwo.fold\n");
}
END_TEST

static const char *const commands[] = {"plan", "run", "check", "bench", "tune", "devices", "cache"};

START_TEST(each_command_has_help) {
    const char *name = commands[_i];
    assert_contains(RUN_OK(FOLDC, "--help"), format("\n  foldc %s ", name));
    assert_contains(RUN_OK(FOLDC, name, "-h"), format("Example:\n  foldc %s", name));
    ck_assert_str_eq(RUN_OK(FOLDC, "help", name), RUN_OK(FOLDC, name, "-h"));
    ck_assert_str_eq(RUN_OK(FOLDC, name, "--version"), "foldc " FOLDC_VERSION_STRING "\n");
}
END_TEST

// What an error looks like on a terminal.
static const char *on_terminal(const char *no_colour) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    ck_assert(open(ptsname(terminal), O_RDWR | O_NOCTTY) >= 0); // keeps it from hanging up
    run_program((Invocation){.argv = WORDS("sh", "-c", "\"$FOLDC\" 2>&1"),
                             .environment = WORDS("TERM=xterm", no_colour),
                             .output = ptsname(terminal)});
    char line[256] = "";
    ck_assert_ptr_nonnull(fgets(line, sizeof line, fdopen(terminal, "r")));
    return format("%s", line);
}

START_TEST(colour_is_only_for_terminals) {
    assert_contains(on_terminal("NO_COLOR"), "\033[1;31merror:");
    assert_contains(on_terminal("NO_COLOR=1"), "foldc: error: ");
    assert_contains(RUN(FOLDC).err, "foldc: error: ");
}
END_TEST

static const char *query_plan(const char *options, const char *expression) {
    const char *script = format("import json, sys; k = json.load(sys.stdin)['kernels']; "
                                "v = k[0]['variants']; print(%s)",
                                expression);
    return run_ok((Invocation){.argv = WORDS("python3", "-c", script),
                               .input = run_ok(foldc(format("plan k.fold --json %s", options)))});
}

START_TEST(the_plan_is_json) {
    SKIP_UNLESS(have_program("python3"), "python3");
    temp_file("k.fold", read_file("examples/learning/softmax.fold"));
    ck_assert_str_eq(query_plan("--arch scalar,avx2,neon", "[p['arch'] for p in k]"),
                     "['avx2', 'neon', 'scalar']\n");
    ck_assert_str_eq(
        query_plan("--arch avx2 -Drows=9 -Dcols=999 -Stier=block -Ssimd_width=4",
                   "k[0]['name'], k[0]['target'], k[0]['axes'], len(v), "
                   "*[v[0][key] for key in ('tier', 'simd_width', 'block_size', 'phases')]"),
        "softmax c ['cols'] 1 block 4 1 3\n");
    ck_assert_str_eq(query_plan("--arch gfx90a", "k[0]['target'], k[0]['warp_size'], "
                                                 "any('cols' in each['when'] for each in v)"),
                     "hip 64 True\n");
    temp_file("k.fold", read_file("examples/learning/maxpool.fold"));
    ck_assert_str_eq(query_plan("--arch sm_90 -Sblock_warps=4x1 -Sblock_tile=128x128 "
                                "-Swarp_tile=32x128 -Sthread_tile=8x8",
                                "v[0]['shape']['scale'], v[0]['shape']['threads_per_warp']"),
                     "[1, 2] [4, 8]\n");
}
END_TEST

START_TEST(the_plan_is_a_table) {
    const char *table =
        RUN_OK(FOLDC, "plan", "examples/learning/softmax.fold", "--arch=scalar", "-Stier=serial");
    assert_contains(table, "softmax on scalar: along cols, 3 phases\n");
    assert_contains(table, "1  serial  1           1           1  ");
}
END_TEST

START_TEST(devices_lists_what_it_finds) {
    const char *list =
        run_ok((Invocation){.argv = WORDS(FOLDC, "devices"), .environment = WORDS("CC=/no/cc")});
    assert_contains(list, " (native), ");
    assert_contains(list, "scalar\ncuda");
    assert_contains(list, "\ncc        none: ");
    assert_contains(RUN_OK(FOLDC, "devices"), "\ncc        /");
}
END_TEST

START_TEST(the_cache_is_shown_and_cleared) {
    setenv("FOLDC_CACHE_DIR", temp_path("cache"), 1);
    temp_file("k.fold", "reduce k { out y: i32[n]; y = index(n); }");
    run_ok(foldc("run k.fold n=2 --arch scalar"));
    assert_contains(run_ok(foldc("cache")), format("%s\n", temp_path("cache")));
    ck_assert_ptr_null(strstr(run_ok(foldc("cache")), "\n0 entries"));
    ck_assert_str_eq(run_ok(foldc("cache --clear")), "");
    assert_contains(run_ok(foldc("cache")), "\n0 entries, 0.0 MiB");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, a_refusal_says_why_and_writes_nothing, refusals);
    add_table_test(tests, each_command_has_help, commands);
    tcase_add_test(tests, colour_is_only_for_terminals);
    tcase_add_test(tests, the_plan_is_json);
    tcase_add_test(tests, the_plan_is_a_table);
    tcase_add_test(tests, devices_lists_what_it_finds);
    tcase_add_test(tests, the_cache_is_shown_and_cleared);
}
