// The CPU's back end: cc makes a shared object, which is mapped from memory. So the bytes that run
// are the bytes that were checked, whatever happens to the cache, and on a noexec mount too.
#include "device.h"
#include "process.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { MAX_WORDS = 64, MAX_CODE = 256 << 20 };

// $CC, as words. One that names a program as a whole is not split, so its path may hold spaces.
typedef struct {
    char text[PATH_MAX], program[PATH_MAX];
    const char *words[MAX_WORDS];
    int count;
} Command;

static bool find_command(Command *cc) {
    const char *setting = rt_setting("CC");
    if (snprintf(cc->text, PATH_MAX, "%s", setting ? setting : "cc") >= PATH_MAX) return false;
    cc->words[0] = cc->program;
    cc->count = 1;
    if (rt_find_program(cc->text, cc->program)) return true;
    char *rest, *word = strtok_r(cc->text, " \t", &rest);
    if (!word || !rt_find_program(word, cc->program)) return false;
    while ((word = strtok_r(NULL, " \t", &rest)) && cc->count < MAX_WORDS)
        cc->words[cc->count++] = word;
    return !word;
}

static int require_command(Command *cc) {
    if (find_command(cc)) return FOLDC_OK;
    return FAIL(FOLDC_EMISSING,
                "the C compiler '%s' was not found; install gcc or clang, or set CC",
                rt_setting("CC") ? rt_setting("CC") : "cc");
}

static int find_cc(const Compiler *compiler, char path[PATH_MAX]) {
    (void)compiler;
    Command cc;
    TRY(require_command(&cc));
    memcpy(path, cc.program, PATH_MAX);
    return FOLDC_OK;
}

// Later words are flags, or the compiler behind a wrapper: "ccache gcc".
static Hash stamp_cc(const Compiler *compiler, const char *found) {
    (void)compiler, (void)found;
    Command cc;
    if (!find_command(&cc)) return (Hash){0};
    Hash hash = rt_stamp(cc.program);
    for (int i = 1; i < cc.count; i++) {
        char path[PATH_MAX];
        bool is_program = *cc.words[i] != '-' && rt_find_program(cc.words[i], path);
        Hash stamp = is_program ? rt_stamp(path) : (Hash){0};
        hash = rt_hash(rt_hash_text(hash, cc.words[i]), &stamp, sizeof stamp);
    }
    return hash;
}

static bool make_scratch_folder(char folder[PATH_MAX]) {
    const char *parents[] = {rt_setting("TMPDIR"), "/tmp", "/var/tmp"};
    for (int i = 0; i < LENGTH_OF(parents); i++)
        if (parents[i] && snprintf(folder, PATH_MAX, "%s/foldc-XXXXXX", parents[i]) < PATH_MAX &&
            mkdtemp(folder))
            return true;
    return false;
}

static bool blames_openmp(const char *log) {
    static const char *const signs[] = {"openmp", "gomp", "libomp", "-lomp", "omp.h"};
    for (int i = 0; i < LENGTH_OF(signs); i++)
        if (strcasestr(log, signs[i])) return true;
    return false;
}

// -Bsymbolic keeps a function of the host's from standing in for a kernel of the same name.
static int run_cc(const Command *cc, bool threads, Bytes source, const char *output, Bytes *code) {
    const char *flags[] = {"-O2", "-fPIC", "-shared", "-pipe", "-Wl,-Bsymbolic",
                           "-o",  output,  "-xc",     "-",     "-lm"};
    const char *argv[MAX_WORDS + LENGTH_OF(flags) + 2] = {0};
    int count = 0;
    for (int i = 0; i < cc->count; i++) argv[count++] = cc->words[i];
    for (int i = 0; i < LENGTH_OF(flags); i++) argv[count++] = flags[i];
    if (threads) argv[count] = "-fopenmp";
    Outcome outcome;
    int status = rt_run(argv, source, &outcome);
    bool succeeded = outcome.exit == 0 || outcome.exit == EXIT_UNKNOWN;
    if (status == FOLDC_OK && !(succeeded && rt_read_path(output, MAX_CODE, code)))
        status = threads && blames_openmp(outcome.log.at)
                     ? run_cc(cc, false, source, output, code)
                     : rt_outcome_failure(&outcome, cc->program);
    rt_outcome_free(&outcome);
    return status;
}

static int compile_c(const Compiler *compiler, Bytes source, const char *arch, Bytes *code) {
    (void)compiler, (void)arch; // the source names the features that it uses
    Command cc;
    char folder[PATH_MAX], output[PATH_MAX + sizeof "/kernel.so"];
    TRY(require_command(&cc));
    if (!make_scratch_folder(folder))
        return FAIL(FOLDC_ESYSTEM, "cannot make a temporary folder (%s); set TMPDIR",
                    strerror(errno));
    snprintf(output, sizeof output, "%s/kernel.so", folder);
    int status = run_cc(&cc, true, source, output, code);
    unlink(output);
    rmdir(folder);
    return status;
}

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
    static const Compiler cc = {find_cc, stamp_cc, compile_c};
    Device device = {.compiler = &cc};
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
