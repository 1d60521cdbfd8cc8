// Generating, as a Makefile or a build pipeline does it.
#include "cli/cli.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char *listing(void) {
    return run_ok(
        (Invocation){.argv = WORDS("ls", "-A", temp_folder()), .environment = WORDS("LC_ALL=C")});
}

static void backdate(const char *name, int seconds) {
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    ck_assert_int_eq(utimensat(AT_FDCWD, temp_path(name), (struct timespec[]){then, then}, 0), 0);
}

static const char *const outputs[][2] = {
    {"-o k.c", "k.c\nk.fold\nk.h\n"},
    {"-o k.cu -MD", "k.cu\nk.cu.d\nk.fold\nk.h\n"},
    {"-o k.hip --header none -MD -MF deps", "deps\nk.fold\nk.hip\n"},
    {"-o k.c --jit --target cuda --header api.h", "api.h\nk.c\nk.fold\n"},
    {"-o /dev/null", "k.fold\n"},
};

START_TEST(it_writes_these_files_and_says_nothing) {
    temp_file("k.fold", SUM_SPEC);
    Outcome outcome = run_program(foldc(format("k.fold %s", outputs[_i][0])));
    ck_assert_str_eq(format("%d%s%s", outcome.status, outcome.out, outcome.err), "0");
    ck_assert_str_eq(listing(), outputs[_i][1]);
}
END_TEST

START_TEST(the_bytes_are_the_same_anywhere) {
    temp_file("deep/k.fold", SUM_SPEC);
    run_ok(foldc("deep/k.fold -o a.c"));
    run_ok(foldc("deep/k.fold -o b.cu"));
    Invocation piped = foldc("- -o - --arch generic,neon,avx2,avx512");
    piped.input = SUM_SPEC, piped.folder = "/";
    piped.environment = WORDS("TZ=Asia/Tokyo", "LC_ALL=de_DE.UTF-8");
    ck_assert(text_equal(run_ok(piped), temp_text("a.c")));
    ck_assert(text_equal(temp_text("a.h"), temp_text("b.h")));
}
END_TEST

START_TEST(a_header_of_the_users_is_kept) {
    temp_file("k.fold", SUM_SPEC);
    temp_file("k.h", "int mine;\n");
    assert_fails(foldc("k.fold -o k.c"), 1, "foldc did not write it");
    ck_assert_str_eq(temp_text("k.h"), "int mine;\n");
    ck_assert_str_eq(listing(), "k.fold\nk.h\n");
}
END_TEST

// A limit on the size of files stands in for a full disk, and for a signal in mid-write.
static const char *const failures[][2] = {
    {"echo 'reduce {' >k.fold; \"$FOLDC\" k.fold -o k.c -MD", "k.fold:1:"},
    {"ulimit -f 8; \"$FOLDC\" k.fold -o k.c -MD --name other",
     "cannot write 'k.c': File too large"},
    {"\"$FOLDC\" k.fold -o k.c -MD -MF /dev/full --name other", "No space left"},
    {"\"$FOLDC\" k.fold -o - >/dev/full", "cannot write '<stdout>': No space left"},
    {"\"$FOLDC\" plan k.fold >/dev/full", "cannot write '<stdout>': No space left"},
};

START_TEST(a_failure_leaves_the_old_outputs) {
    temp_file("k.fold", SUM_SPEC);
    run_ok(foldc("k.fold -o k.c -MD"));
    const char *before = run_ok(IN_FOLDER("cksum", "k.c", "k.h", "k.c.d"));
    assert_fails(IN_FOLDER("sh", "-c", failures[_i][0]), 1, failures[_i][1]);
    ck_assert_str_eq(run_ok(IN_FOLDER("cksum", "k.c", "k.h", "k.c.d")), before);
    ck_assert_str_eq(listing(), "k.c\nk.c.d\nk.fold\nk.h\n");
}
END_TEST

START_TEST(a_closed_pipe_is_an_error) {
    int ends[2];
    temp_file("k.fold", SUM_SPEC);
    ck_assert(pipe(ends) == 0 && close(ends[0]) == 0);
    assert_fails(IN_FOLDER("bash", "-c", format("\"$FOLDC\" k.fold -o - >&%d", ends[1])), 1,
                 "Broken pipe");
}
END_TEST

static bool is_up_to_date(void) {
    int status = run_program(IN_FOLDER("make", "-q")).status;
    ck_assert_int_le(status, 1);
    return status == 0;
}

static const char *const odd_names[] = {"a b.h",  "$(x).h",       "#1.h",  "c:d.h", "größe.h",
                                        "it's.h", "os=linux/k.h", "a;b.h", "a|b.h", "50%.h"};

START_TEST(make_follows_a_depfile) {
    const char *header = format("inc/%s", odd_names[_i]);
    const char *spec = "reduce k { in x: f32[n]; out y: f32[n]; y = twice(x); }";
    temp_file(header, "static inline float twice(float v) { return 2 * v; }\n");
    temp_file("my $pec.fold", format("c {\n#include \"%s\"\n}\n%s", odd_names[_i], spec));
    temp_file("Makefile",
              "k.c:\n\t\"$$FOLDC\" 'my $$pec.fold' -I inc -MD -MP -o $@\n-include k.c.d\n");
    run_ok(IN_FOLDER("make"));
    ck_assert(is_up_to_date());
    backdate("my $pec.fold", 30), backdate("k.c", 20);
    ck_assert(!is_up_to_date());
    backdate(header, 30);
    ck_assert(is_up_to_date());
    backdate("my $pec.fold", 10);
    ck_assert(!is_up_to_date());

    // With -MP, a header that is no longer used may go.
    temp_file("my $pec.fold", SUM_SPEC);
    unlink(temp_path(header));
    run_ok(IN_FOLDER("make"));
    ck_assert_str_eq(temp_text("k.c.d"), "k.c: my\\ $$pec.fold\n");
}
END_TEST

START_TEST(a_depfile_takes_targets_as_written) {
    temp_file("k.fold", SUM_SPEC);
    run_ok(foldc("k.fold -o k.c -MD -MT $(OUT) -MTk.h -MFk.d"));
    ck_assert_str_eq(temp_text("k.d"), "$(OUT) k.h: k.fold\n");
}
END_TEST

START_TEST(ninja_and_cmake_get_plain_names) {
    temp_file("os=linux/a b.fold", SUM_SPEC);
    run_ok(IN_FOLDER(FOLDC, "os=linux/a b.fold", "-o", "k.c", "-MD", "-MN"));
    ck_assert_str_eq(temp_text("k.c.d"), "k.c: os=linux/a\\ b.fold\n");
}
END_TEST

static const char *const ninja_folders[] = {"a%2Fb", "os=linux", "a b", "c#", "$d", "e:f", "(g)+@"};

static const char *for_ninja(const char *path) {
    Text text = {.arena = test_arena};
    for (; *path; path++) text_addf(&text, "%s%c", strchr("$ :", *path) ? "$" : "", *path);
    return text.bytes;
}

START_TEST(ninja_follows_a_depfile) {
    SKIP_UNLESS(have_program("ninja"), "ninja");
    const char *spec = format("%s/k.fold", ninja_folders[_i]);
    temp_file(spec, SUM_SPEC);
    backdate(spec, 30);
    const char *folder = for_ninja(ninja_folders[_i]);
    temp_file("build.ninja",
              format("rule foldc\n  command = \"$$FOLDC\" '%s/k.fold' --arch scalar -MN "
                     "-MF k.d -o $out\n  depfile = k.d\nbuild %s/k.c: foldc\n",
                     folder, folder));
    run_ok(IN_FOLDER("ninja"));
    assert_contains(run_ok(IN_FOLDER("ninja")), "no work to do");
    backdate(spec, -30);
    assert_contains(run_ok(IN_FOLDER("ninja", "-n")), "[1/1]");
}
END_TEST

START_TEST(three_targets_share_a_header_under_make) {
    temp_file("k.fold", SUM_SPEC);
    temp_file("Makefile", "all: user k.cu k.hip\n"
                          "user: k.h\n\tcp k.h user\n"
                          "%.c %.h: %.fold\n\t\"$$FOLDC\" $< -o $*.c\n"
                          "k.cu k.hip: k.fold\n\t\"$$FOLDC\" $< -o $@\n");
    backdate("k.fold", 30);
    run_ok(IN_FOLDER("make", "-j3", "k.c", "k.cu", "k.hip"));
    run_ok(IN_FOLDER("make"));
    ck_assert(is_up_to_date());

    // The header's text stays the same, yet it must be renewed: once, and not by each target.
    const char *const made[] = {"k.c", "k.h", "k.cu", "k.hip", "user"};
    for (int i = 0; i < COUNT_OF(made); i++) backdate(made[i], 40);
    run_ok(IN_FOLDER("make"));
    ck_assert(is_up_to_date());
    assert_contains(temp_text("k.cu"), "total_cuda");
    assert_contains(temp_text("k.hip"), "total_hip");
}
END_TEST

static void generate_program(void) {
    temp_file("k.fold", "type T = f32;\n"
                        "reduce total { in x: T[n]; out y: T[]; over n; y = sum(x); }\n"
                        "reduce top { in x: T[n]; out y: T[]; over n; y = max(x); }\n");
    run_ok(foldc("k.fold -o both.c"));
    run_ok(foldc("k.fold -o wide.c -DT=f64 --prefix wide_"));
    run_ok(foldc("k.fold -o three.c -k total -D n=3 --name total3"));
    temp_file("main.c",
              "#include \"both.h\"\n#include \"three.h\"\n#include \"wide.h\"\n"
              "#include <stdio.h>\n"
              "int main(void) {\n"
              "    float x[] = {1, 2, 4, 8}, a, b, c;\n"
              "    double wide[] = {16, 32}, d;\n"
              "    if (total(x, &a, 4) || top(x, &b, 4) || total3(x, &c, 3)) return 1;\n"
              "    if (wide_total(wide, &d, 2) || total3(x, &c, 4) != FOLDC_EFIXED) return 2;\n"
              "    printf(\"%g %g %g %g\", a, b, c, d);\n"
              "}\n");
}

#define SOURCES "-Wall", "-Wextra", "-Werror", "main.c", "both.c", "wide.c", "three.c", "-lm"

START_TEST(specialisations_link_together) {
    generate_program();
    run_ok(IN_FOLDER("cc", SOURCES));
    ck_assert_str_eq(run_ok(IN_FOLDER("./a.out")), "15 8 7 48");
}
END_TEST

START_TEST(the_default_output_cross_compiles) {
    SKIP_UNLESS(have_program("aarch64-linux-gnu-gcc") && have_program("qemu-aarch64"),
                "aarch64-linux-gnu-gcc and qemu-aarch64");
    generate_program();
    run_ok(IN_FOLDER("aarch64-linux-gnu-gcc", "-static", SOURCES));
    ck_assert_str_eq(run_ok(IN_FOLDER("qemu-aarch64", "./a.out")), "15 8 7 48");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, it_writes_these_files_and_says_nothing, outputs);
    tcase_add_test(tests, the_bytes_are_the_same_anywhere);
    tcase_add_test(tests, a_header_of_the_users_is_kept);
    add_table_test(tests, a_failure_leaves_the_old_outputs, failures);
    tcase_add_test(tests, a_closed_pipe_is_an_error);
    add_table_test(tests, make_follows_a_depfile, odd_names);
    tcase_add_test(tests, a_depfile_takes_targets_as_written);
    tcase_add_test(tests, ninja_and_cmake_get_plain_names);
    add_table_test(tests, ninja_follows_a_depfile, ninja_folders);
    tcase_add_test(tests, three_targets_share_a_header_under_make);
    tcase_add_test(tests, specialisations_link_together);
    tcase_add_test(tests, the_default_output_cross_compiles);
}
