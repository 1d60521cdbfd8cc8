// The runtime as a guest: among threads and processes, and in hosts with odd settings.
#include "footprint.h"
#include "tools.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CROWD = 16 };

static void *find_triple(void *factor) {
    *(float *)factor = FACTOR(TRIPLE);
    return NULL;
}

static pid_t start_child(void) {
    pid_t child = fork();
    if (child == 0) _exit(setpgid(0, 0) == 0 && FACTOR(TRIPLE) == 3 ? 0 : 1);
    ck_assert_int_gt(child, 0);
    return child;
}

static int status_of(pid_t child) {
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

START_TEST(a_crowd_on_a_cold_cache_compiles_once) {
    start_afresh();
    pid_t children[CROWD];
    pthread_t threads[CROWD];
    float factors[CROWD];
    for (int i = 0; i < CROWD; i++) children[i] = start_child();
    for (int i = 0; i < CROWD; i++) pthread_create(&threads[i], NULL, find_triple, &factors[i]);
    for (int i = 0; i < CROWD; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_float_eq(factors[i], 3);
        ck_assert_int_eq(status_of(children[i]), 0);
    }
    ck_assert_int_eq(compiler_runs(), 1);
    only_entry();
}

START_TEST(a_process_killed_while_it_compiles_blocks_nobody) {
    start_afresh();
    // Its compiler lives on, as an orphan, until the test ends it.
    use_compiler("if [ $(cat \"$RUNS\") = . ]; then kill -9 $PPID; exec sleep 200; fi");
    pid_t victim = start_child();
    ck_assert_int_eq(status_of(victim), SIGKILL);
    ck_assert_int_eq(files_like("cache/*.draft").count, 1);
    float factor = FACTOR(TRIPLE);
    kill(-victim, SIGKILL);
    ck_assert_float_eq(factor, 3);
    assert_contains(only_entry(), ".kernel");
}

START_TEST(a_compiler_that_fails_is_reported_and_not_cached) {
    start_afresh();
    foldc_kernel *kernel;
    use_compiler("echo out of inodes >&2; exit 1");
    assert_fails(foldc_load(OPTIONS(TRIPLE), &kernel), FOLDC_ECOMPILE, "failed\nout of inodes");
    use_compiler("kill -9 $$");
    assert_fails(foldc_load(OPTIONS(TRIPLE), &kernel), FOLDC_ECOMPILE, "ended by signal 9");
    ck_assert_int_eq(files_like("cache/*").count + files_like("foldc-*").count, 0);
}

START_TEST(a_compiler_without_openmp_will_do) {
    start_afresh();
    use_compiler("case $* in *-fopenmp*) echo 'ld: cannot find -lomp' >&2; exit 1; esac");
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(compiler_runs(), 2);
}

START_TEST(an_arch_that_this_cpu_lacks_is_missing) {
#ifdef __aarch64__
    const char *foreign = "avx2";
#else
    const char *foreign = "neon";
#endif
    foldc_kernel *kernel;
    assert_fails(foldc_load(OPTIONS(TRIPLE, {FOLDC_ARCH, foreign}), &kernel), FOLDC_EMISSING,
                 "this CPU cannot run");
}

START_TEST(paths_are_only_text) {
    const char *odd = "-a b'c\"d $(e);\\f";
    ck_assert_int_eq(chdir(temp_folder()), 0);
    setenv("CC", script(format("%s/c c", odd), "exec cc \"$@\""), 1);
    setenv("FOLDC", script(format("%s/fold c", odd), "exec '" FOLDC "' \"$@\""), 1);
    setenv("FOLDC_CACHE_DIR", format("%s/cache", odd), 1);
    setenv("TMPDIR", temp_path(odd), 1);
    temp_file(format("%s/k.fold", odd), SCALE_SPEC("3"));
    assert_factor(3, {FOLDC_SPEC_FILE, format("%s/k.fold", odd)}, {FOLDC_INCLUDE, odd});
    ck_assert_int_eq(files_like("*/cache/*.kernel").count, 1);
}

START_TEST(a_decimal_comma_changes_nothing) {
    start_afresh();
    const char *german = "de_DE.ISO-8859-1";
    SKIP_UNLESS(RUN("localedef", "-i", "de_DE", "-f", "ISO-8859-1", temp_path(german)).status == 0,
                "the sources of locales");
    setenv("LOCPATH", temp_folder(), 1);
    setenv("LC_ALL", german, 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, ""));
    ck_assert_str_eq(format("%.1f", 0.5), "0,5");
    assert_factor(2.75F, {FOLDC_SPEC_TEXT, "const K = 0.0;" SCALE_SPEC("(K + 0.25)")},
                  {FOLDC_DEFINE, "K=2.5"});
}

static void reap_every_child(int number) {
    (void)number;
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
    errno = saved;
}

START_TEST(the_host_may_ignore_or_reap_children) {
    start_afresh();
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = _i ? reap_every_child : SIG_IGN}, NULL);
    assert_factor(3, TRIPLE);
    foldc_kernel *kernel;
    assert_fails(foldc_load(OPTIONS({FOLDC_SPEC_TEXT, "reduce"}), &kernel), FOLDC_ESPEC, "error:");
    use_compiler("echo broken >&2; exit 1");
    assert_fails(foldc_load(OPTIONS(TRIPLE), &kernel), FOLDC_ECOMPILE, "broken");
}

START_TEST(a_daemon_without_standard_streams_can_load) {
    start_afresh();
    setenv("TMPDIR", temp_path("absent"), 1);
    for (int file = 0; file <= STDERR_FILENO; file++) close(file);
    assert_factor(3, TRIPLE);
    only_entry();
}

START_TEST(nothing_is_printed) {
    start_afresh();
    int output = open(temp_file("output", ""), O_WRONLY);
    ck_assert(output >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0);
    use_compiler("echo chatter; echo warning >&2");
    assert_factor(3, TRIPLE);
    assert_factor(-1, {FOLDC_SPEC_TEXT, "reduce"});
    fflush(NULL);
    ck_assert_str_eq(read_file(temp_path("output")), "");
}

START_TEST(a_host_that_runs_out_gets_an_error) {
    assert_factor(3, TRIPLE);
    int resource = _i ? RLIMIT_FSIZE : RLIMIT_NOFILE;
    struct rlimit usual;
    foldc_kernel *kernel;
    getrlimit(resource, &usual);
    setrlimit(resource, &(struct rlimit){3, usual.rlim_max});
    int status = foldc_load(OPTIONS({FOLDC_SPEC_TEXT, SCALE_SPEC("19")}), &kernel);
    setrlimit(resource, &usual);
    assert_fails(status, FOLDC_ESYSTEM, "cannot run");
}

static void *fail_elsewhere(void *seen) {
    *(bool *)seen = *foldc_error() != 0;
    foldc_launch(NULL, NULL, 0);
    return NULL;
}

START_TEST(each_thread_has_its_own_message) {
    foldc_kernel *kernel;
    pthread_t thread;
    bool seen = true;
    foldc_load(OPTIONS({FOLDC_DEVICE, "cpu"}), &kernel);
    pthread_create(&thread, NULL, fail_elsewhere, &seen);
    pthread_join(thread, NULL);
    ck_assert(!seen);
    assert_contains(foldc_error(), "a load needs FOLDC_SPEC_FILE or FOLDC_SPEC_TEXT");
}

START_TEST(a_forked_child_can_load_and_launch) {
    assert_factor(3, TRIPLE);
    ck_assert_int_eq(status_of(start_child()), 0);
}

static bool triples_many(const foldc_kernel *kernel) {
    enum { MANY = 1 << 22 };
    float *data = NEW_ARRAY(test_arena, float, MANY);
    data[0] = data[MANY - 1] = 1;
    DLTensor x = F32(data, MANY);
    return !foldc_launch(kernel, VALUES(foldc_tensor("x", &x), foldc_tensor("y", &x))) &&
           data[0] == 3 && data[MANY - 1] == 3;
}

static int thread_count(void) {
    const char *status = read_file("/proc/self/status");
    return (int)strtol(strstr(status, "Threads:") + strlen("Threads:"), NULL, 10);
}

// The child keeps its threads only if the parent has had none.
START_TEST(a_forked_child_can_make_large_launches) {
    setenv("OMP_NUM_THREADS", "3", 1);
    foldc_kernel *kernel = LOAD(TRIPLE, {FOLDC_ARCH, "generic"}), *later = NULL;
    if (_i) ck_assert(triples_many(kernel));
    pid_t child = fork();
    if (child == 0) {
        signal(SIGALRM, SIG_DFL), alarm(60);
        _exit(!triples_many(kernel) ||
              foldc_load(OPTIONS(TRIPLE, {FOLDC_ARCH, "scalar"}), &later) || !triples_many(later) ||
              thread_count() != (_i ? 1 : 3));
    }
    ck_assert_int_eq(status_of(child), 0);
    ck_assert(triples_many(kernel));
    ck_assert_int_eq(thread_count(), 3);
    foldc_release(kernel);
}

START_TEST(a_forked_child_can_be_the_first_to_open_the_library) {
    RUN_OK("cc", "-fopenmp", "-Iruntime", "tests/runtime/late_open.c", "-o", temp_path("app"));
    setenv("OMP_NUM_THREADS", "3", 1);
    RUN_OK(temp_path("app"), BUILD_FOLDER "/libfoldc.so");
}

START_TEST(a_thousand_loads_leak_nothing) {
    enum { LOADS = 1000 };
    int wrong = 0;
    for (int i = 0; i < 20; i++) wrong += FACTOR(TRIPLE) != 3;
    Footprint before = footprint();
    for (int i = 0; i < LOADS; i++) wrong += FACTOR(TRIPLE) != 3;
    Footprint after = footprint();
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(after.descriptors, before.descriptors);
    // The allocator keeps a little for itself, but not something for every load.
    ck_assert_int_lt(after.mappings - before.mappings, LOADS / 10);
    ck_assert_int_lt(after.heap_bytes - before.heap_bytes, 8L * LOADS);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_crowd_on_a_cold_cache_compiles_once);
    tcase_add_test(tests, a_process_killed_while_it_compiles_blocks_nobody);
    tcase_add_test(tests, a_compiler_that_fails_is_reported_and_not_cached);
    tcase_add_test(tests, a_compiler_without_openmp_will_do);
    tcase_add_test(tests, an_arch_that_this_cpu_lacks_is_missing);
    tcase_add_test(tests, paths_are_only_text);
    tcase_add_test(tests, a_decimal_comma_changes_nothing);
    tcase_add_loop_test(tests, the_host_may_ignore_or_reap_children, 0, 2);
    tcase_add_test(tests, a_daemon_without_standard_streams_can_load);
    tcase_add_test(tests, nothing_is_printed);
    tcase_add_loop_test(tests, a_host_that_runs_out_gets_an_error, 0, 2);
    tcase_add_test(tests, each_thread_has_its_own_message);
    tcase_add_test(tests, a_forked_child_can_load_and_launch);
    tcase_add_loop_test(tests, a_forked_child_can_make_large_launches, 0, 2);
    tcase_add_test(tests, a_forked_child_can_be_the_first_to_open_the_library);
    tcase_add_test(tests, a_thousand_loads_leak_nothing);
}
