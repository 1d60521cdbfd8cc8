#include "support/support.h"
#include "util/file.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool replace_two(const char *first, const char *second) {
    File files[] = {file_of_text(temp_path(first), "new"),
                    file_of_text(temp_path(second), "newer")};
    return file_replace(test_arena, &(Diag){0}, (Files){.at = files, .count = 2});
}

START_TEST(one_failure_leaves_every_file_and_no_draft) {
    temp_file("a", "old");
    ck_assert(!replace_two("a", "missing/b"));
    ck_assert_str_eq(read_file(temp_path("a")), "old");
    ck_assert_str_eq(RUN_OK("ls", "-A", temp_folder()), "a\n");
}
END_TEST

START_TEST(modes_and_links_are_kept) {
    struct stat status;
    umask(022);
    ck_assert(chmod(temp_file("a", "old"), 0640) == 0 && symlink("real", temp_path("b")) == 0);
    ck_assert(replace_two("a", "b"));
    ck_assert(stat(temp_path("a"), &status) == 0 && (status.st_mode & 0777) == 0640);
    ck_assert(stat(temp_path("real"), &status) == 0 && (status.st_mode & 0777) == 0644);
    ck_assert_str_eq(read_file(temp_path("real")), "newer");
    ck_assert(path_same(test_arena, temp_path("./b"), temp_path("real")));
    ck_assert(!path_same(test_arena, temp_path("a"), temp_path("real")));
}
END_TEST

START_TEST(reading_stops_at_the_limit) {
    size_t length = 0;
    const char *path = temp_bytes("a", "a\0c", 3);
    ck_assert_mem_eq(file_read(test_arena, path, 3, &length), "a\0c", 4);
    ck_assert_uint_eq(length, 3);
    ck_assert(!file_read(test_arena, path, 2, NULL) && errno == EFBIG);
    ck_assert(!file_read(test_arena, "/dev/zero", 1 << 20, NULL) && errno == EFBIG);
    ck_assert(!file_read(test_arena, temp_folder(), 9, NULL) && errno == EISDIR);
}
END_TEST

static const char *const paths[][3] = {
    {"k.c", ".", ".c"}, {"/k.x.cu", "/", ".cu"}, {"a.d/k", "a.d", ""}, {"a/b/.hidden", "a/b", ""}};

START_TEST(paths_come_apart) {
    ck_assert_str_eq(path_folder(test_arena, paths[_i][0]), paths[_i][1]);
    ck_assert_str_eq(path_suffix(paths[_i][0]), paths[_i][2]);
}
END_TEST

START_TEST(a_guard_page_faults) {
    volatile char *bytes = guarded_alloc(5, (Guard)_i);
    bytes[_i == GUARD_AFTER ? 5 : -1] = 1;
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, one_failure_leaves_every_file_and_no_draft);
    tcase_add_test(tests, modes_and_links_are_kept);
    tcase_add_test(tests, reading_stops_at_the_limit);
    add_table_test(tests, paths_come_apart, paths);
    tcase_add_loop_test_raise_signal(tests, a_guard_page_faults, SIGSEGV, 0, 2);
}
