// The CPU's back end: a shared object is mapped from memory. So the bytes that run are the
// bytes that were checked, whatever happens to the cache, and on a noexec mount too.
#include "device.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/utsname.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

// Machines that share a cache must not share code that was planned for `native`.
static uint64_t digest_features(void) {
    unsigned words[8] = {(unsigned)getauxval(AT_HWCAP)};
#if defined(__x86_64__)
    unsigned unused;
    __get_cpuid(1, &unused, &unused, &words[1], &words[2]);
    __get_cpuid_count(7, 0, &unused, &words[3], &words[4], &unused);
    words[5] = __builtin_cpu_supports("avx512f") != 0; // needs the system's support too
#endif
    return rt_hash((Hash){0}, words, sizeof words).words[0];
}

Device rt_cpu(void) {
    Device device = {.compiler = &rt_cc};
    struct utsname system = {0};
    uname(&system);
    snprintf(device.facts.arch, sizeof device.facts.arch, "%.32s-%llx", system.machine,
             (unsigned long long)digest_features());
    return device;
}

// dlopen takes a name that it has seen for a library that it has, and descriptors are reused. So
// the path also spells the code's hash, in steps that lead nowhere: "/" for 0 and "./" for 1.
static bool name_memory_file(int file, Hash hash, char path[PATH_MAX]) {
    if (!realpath("/proc/self/fd", path)) return false; // by number, for a debugger's sake
    char *end = stpcpy(path + strlen(path), "/");
    for (int bit = 0; bit < 64; bit++) end = stpcpy(end, hash.words[0] >> bit & 1 ? "./" : "/");
    snprintf(end, 16, "%d", file);
    return true;
}

static int map_code(Bytes code, Hash hash, void **library) {
    char path[PATH_MAX];
    int file = rt_memory_file(code);
    if (file < 0) return FAIL(FOLDC_ESYSTEM, "cannot load the kernel: %s", strerror(errno));
    bool named = name_memory_file(file, hash, path);
    *library = named ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    close(file);
    if (!named) return FAIL(FOLDC_ESYSTEM, "cannot load the kernel: /proc is not mounted");
    return *library ? FOLDC_OK : FAIL(FOLDC_ECOMPILE, "cannot load the kernel: %s", dlerror());
}

typedef struct Mapped {
    Hash hash;
    void *library;
    int *one_thread; // its own flag; null in a simulator
    struct Mapped *next;
} Mapped;

static Mapped *all; // never unmapped, as OpenMP's idle threads may still be inside any of them

// GNU OpenMP waits for ever for threads that a fork has left behind.
static bool had_threads, lost_threads;

static void keep_to_one_thread(void) {
    lost_threads = true;
    for (const Mapped *mapped = all; mapped; mapped = mapped->next)
        if (mapped->one_thread) *mapped->one_thread = 1;
}

static void before_fork(void) {
    had_threads = !__libc_single_threaded;
}

static void in_child(void) {
    if (had_threads) keep_to_one_thread();
}

// The fork may also have come before libfoldc was opened, as in a worker that imports it.
static bool was_forked_with_openmp(void) {
    enum { FORKED_WITHOUT_EXEC = 0x40, MAX_STAT = 4096 }; // the flag is PF_FORKNOEXEC in proc(5)
    void *openmp = __libc_single_threaded ? NULL : dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!openmp) return false;
    dlclose(openmp);
    Bytes stat;
    if (!rt_read_path("/proc/self/stat", MAX_STAT, &stat)) return false;
    const char *field = strrchr(stat.at, ')'); // the flags are the seventh after the name
    for (int i = 0; i < 7 && field; i++) field = strchr(field + 1, ' ');
    bool was_forked = field && strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
    free(stat.at);
    return was_forked;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    lost_threads = was_forked_with_openmp();
    pthread_atfork(before_fork, NULL, in_child);
}

static int find_or_map(Bytes code, Hash hash, void **library) {
    Mapped *found = all;
    while (found && !rt_same_hash(found->hash, hash)) found = found->next;
    if (found) {
        *library = found->library;
        return FOLDC_OK;
    }
    TRY(map_code(code, hash, library));
    Mapped *added = malloc(sizeof *added);
    if (!added) return OUT_OF_MEMORY;
    *added = (Mapped){hash, *library, dlsym(*library, "foldc_one_thread"), all};
    if (added->one_thread) *added->one_thread = lost_threads;
    all = added;
    return FOLDC_OK;
}

int rt_cpu_load(Bytes code, void **library) {
    Hash hash = rt_hash((Hash){0}, code.at, code.length);
    rt_lock();
    int status = find_or_map(code, hash, library);
    rt_unlock();
    return status;
}
