// The cache: what makes an entry stale, and the folders in which there can be none.
#include "survey.h"
#include "tools.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

START_TEST(a_hit_needs_neither_foldc_nor_cc) {
    start_afresh();
    assert_factor(3, TRIPLE);
    assert_factor(3, {FOLDC_SPEC_FILE, temp_file("moved/k.fold", SCALE_SPEC("3"))});
    ck_assert_int_eq(compiler_runs(), 1);
    ck_assert_int_eq(files_like("foldc-*").count, 0);
    setenv("PATH", temp_path("empty"), 1);
    unsetenv("CC");
    foldc_kernel *kernel;
    assert_fails(foldc_load(OPTIONS({FOLDC_SPEC_TEXT, SCALE_SPEC("4")}), &kernel), FOLDC_EMISSING,
                 "the C compiler 'cc' was not found");
    unsetenv("FOLDC");
    assert_factor(3, TRIPLE);
    only_entry();
}

START_TEST(definitions_are_in_the_key) {
    foldc_option spec = {FOLDC_SPEC_TEXT, "const K = 2;" SCALE_SPEC("K")};
    assert_factor(2, spec);
    assert_factor(5, spec, {FOLDC_DEFINE, "K=5"});
    assert_factor(2, spec);
}

static off_t size_of(const char *path) {
    struct stat facts;
    ck_assert_int_eq(stat(path, &facts), 0);
    return facts.st_size;
}

static void flip_byte(const char *path, off_t at) {
    int file = open(path, O_RDWR);
    char byte = 0;
    ck_assert_int_eq(pread(file, &byte, 1, at), 1);
    byte ^= 1;
    ck_assert_int_eq(pwrite(file, &byte, 1, at), 1);
    close(file);
}

START_TEST(a_damaged_entry_is_rebuilt) {
    start_afresh();
    assert_factor(3, TRIPLE);
    const char *entry = only_entry();
    off_t size = size_of(entry);
    size_t runs = 1;
    for (int damage = 0; damage < 5; damage++) {
        if (damage < 2) ck_assert_int_eq(truncate(entry, damage * (size - 1)), 0);
        if (damage == 2) flip_byte(entry, size / 2);
        if (damage == 3) ck_assert_int_eq(chmod(entry, 0666), 0);
        if (damage == 4) ck_assert(unlink(entry) == 0 && mkfifo(entry, 0600) == 0);
        assert_factor(3, TRIPLE);
        assert_factor(3, TRIPLE);
        ck_assert_int_eq(compiler_runs(), ++runs);
    }
}

START_TEST(an_entry_under_another_name_is_not_used) {
    start_afresh();
    assert_factor(4, {FOLDC_SPEC_TEXT, SCALE_SPEC("4")});
    ck_assert_int_eq(rename(only_entry(), temp_path("other")), 0);
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(rename(temp_path("other"), only_entry()), 0);
    assert_factor(3, TRIPLE);
}

START_TEST(a_changed_compiler_or_generator_is_noticed) {
    start_afresh();
    assert_factor(3, TRIPLE);
    use_compiler("# a new release");
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(compiler_runs(), 2);
    setenv("CC", format("%s -g", temp_path("compiler")), 1);
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(compiler_runs(), 3);
    setenv("FOLDC", script("generator", "sed 's/\\* 3/* 7/' | '" FOLDC "' \"$@\""), 1);
    assert_factor(7, TRIPLE);
}

#define INCLUDING "c {\n#include \"factor.h\"\n}\n" SCALE_SPEC("factor()")
#define HEADER(factor) "static float factor(void) { return " factor "; }\n"

START_TEST(a_changed_or_hidden_header_is_noticed) {
    start_afresh();
    foldc_option spec = {FOLDC_SPEC_FILE, temp_file("a/k.fold", INCLUDING)};
    foldc_option path = {FOLDC_INCLUDE, temp_path("include")};
    temp_file("include/factor.h", "#include \"inner.h\"\n");
    temp_file("include/inner.h", HEADER("2"));
    assert_factor(2, spec, path);
    temp_file("include/inner.h", HEADER("2"));
    assert_factor(2, spec, path);
    ck_assert_int_eq(compiler_runs(), 1);
    temp_file("include/inner.h", HEADER("3"));
    assert_factor(3, spec, path);
    temp_file("a/factor.h", HEADER("4"));
    assert_factor(4, spec, path);
    temp_file("b/factor.h", HEADER("5"));
    assert_factor(5, {FOLDC_SPEC_FILE, temp_file("b/k.fold", INCLUDING)}, path);
    ck_assert_int_eq(unlink(temp_path("a/factor.h")), 0);
    assert_factor(3, spec, path);
}

START_TEST(a_header_that_changes_during_the_build_is_not_cached) {
    start_afresh();
    ck_assert_int_eq(chdir(temp_folder()), 0);
    temp_file("factor.h", HEADER("2"));
    temp_file("next.h", HEADER("3"));
    setenv("FOLDC", script("generator", "'" FOLDC "' \"$@\"; cp next.h factor.h"), 1);
    assert_factor(2, {FOLDC_SPEC_TEXT, INCLUDING});
    assert_factor(3, {FOLDC_SPEC_TEXT, INCLUDING});
}

START_TEST(the_folder_follows_xdg_and_home) {
    start_afresh();
    unsetenv("FOLDC_CACHE_DIR");
    setenv("XDG_CACHE_HOME", temp_path("not/yet"), 1);
    setenv("HOME", temp_path("home"), 1);
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(files_like("not/yet/foldc/*").count, 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(files_like("home/.cache/foldc/*").count, 1);
    unsetenv("HOME");
    assert_factor(3, TRIPLE);
    CacheFacts facts;
    assert_fails(rt_survey_cache(&facts), FOLDC_ESYSTEM, "set FOLDC_CACHE_DIR or HOME");
    setenv("FOLDC_CACHE_DIR", temp_path("runs/below a file"), 1);
    assert_factor(3, TRIPLE);
}

START_TEST(a_folder_that_others_can_write_to_is_not_trusted) {
    start_afresh();
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(chmod(temp_path("cache"), 0770), 0);
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(compiler_runs(), 2);
    CacheFacts facts;
    assert_fails(rt_survey_cache(&facts), FOLDC_ESYSTEM, "others can write to it");
}

START_TEST(a_read_only_cache_serves_its_hits) {
    start_afresh();
    assert_factor(3, TRIPLE);
    // Without its capabilities, root too is bound by a folder's mode.
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {0};
    ck_assert_int_eq(syscall(SYS_capget, &header, sets), 0);
    sets[0].effective = sets[1].effective = 0;
    ck_assert_int_eq(syscall(SYS_capset, &header, sets), 0);
    ck_assert_int_eq(chmod(temp_path("cache"), 0500), 0);
    assert_factor(3, TRIPLE);
    assert_factor(4, {FOLDC_SPEC_TEXT, SCALE_SPEC("4")});
    ck_assert_int_eq(compiler_runs(), 2);
    only_entry();
    assert_fails(rt_clear_cache(), FOLDC_ESYSTEM, "cannot remove");
    chmod(temp_path("cache"), 0700);
}

// The runtime's writes come here, so that a disk can fill up after the first bytes of an entry.
static bool disk_is_full;

ssize_t write(int file, const void *bytes, size_t length) {
    struct stat facts;
    if (!disk_is_full || fstat(file, &facts) != 0 || !facts.st_nlink || !S_ISREG(facts.st_mode))
        return syscall(SYS_write, file, bytes, length);
    errno = ENOSPC;
    return facts.st_size ? -1 : syscall(SYS_write, file, bytes, MIN(length, 100));
}

START_TEST(a_full_cache_is_left_clean) {
    start_afresh();
    disk_is_full = true;
    float factor = FACTOR(TRIPLE);
    disk_is_full = false;
    ck_assert_float_eq(factor, 3);
    ck_assert_int_eq(files_like("cache/*").count, 0);
}

START_TEST(the_least_recently_used_goes_first) {
    start_afresh();
    assert_factor(3, TRIPLE);
    const char *first = only_entry();
    setenv("FOLDC_CACHE_LIMIT", format("%dK", (int)(size_of(first) * 5 / 2 >> 10)), 1);
    assert_factor(4, {FOLDC_SPEC_TEXT, SCALE_SPEC("4")});
    Strings both = files_like("cache/*");
    EACH (entry, both) {
        struct timespec past[2] = {{1, 0}, {text_equal(*entry, first) ? 1 : 2, 0}};
        ck_assert_int_eq(utimensat(AT_FDCWD, *entry, past, 0), 0);
    }
    assert_factor(3, TRIPLE);
    assert_factor(5, {FOLDC_SPEC_TEXT, SCALE_SPEC("5")});
    ck_assert(file_exists(first));
    const char *other = temp_file("cache/notes.kernel", "the user's");
    CacheFacts facts;
    assert_ok(rt_survey_cache(&facts));
    ck_assert(facts.entries == 2 && facts.bytes > size_of(first) && facts.bytes <= facts.limit);
    assert_ok(rt_clear_cache());
    ck_assert_str_eq(only_entry(), other);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_hit_needs_neither_foldc_nor_cc);
    tcase_add_test(tests, definitions_are_in_the_key);
    tcase_add_test(tests, a_damaged_entry_is_rebuilt);
    tcase_add_test(tests, an_entry_under_another_name_is_not_used);
    tcase_add_test(tests, a_changed_compiler_or_generator_is_noticed);
    tcase_add_test(tests, a_changed_or_hidden_header_is_noticed);
    tcase_add_test(tests, a_header_that_changes_during_the_build_is_not_cached);
    tcase_add_test(tests, the_folder_follows_xdg_and_home);
    tcase_add_test(tests, a_folder_that_others_can_write_to_is_not_trusted);
    tcase_add_test(tests, a_read_only_cache_serves_its_hits);
    tcase_add_test(tests, a_full_cache_is_left_clean);
    tcase_add_test(tests, the_least_recently_used_goes_first);
}
