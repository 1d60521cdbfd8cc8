// The CPU's back end: a shared object is mapped from memory. So the bytes that run are the
// bytes that were checked, whatever happens to the cache, and on a noexec mount too.
#include "device.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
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
    struct Mapped *next;
} Mapped;

static int find_or_map(Bytes code, Hash hash, void **library) {
    static Mapped *all; // OpenMP's idle threads may still be inside any of them
    Mapped *found = all;
    while (found && !rt_same_hash(found->hash, hash)) found = found->next;
    if (found) {
        *library = found->library;
        return FOLDC_OK;
    }
    TRY(map_code(code, hash, library));
    Mapped *added = malloc(sizeof *added);
    if (!added) return OUT_OF_MEMORY;
    *added = (Mapped){hash, *library, all};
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
