// The C compiler, which makes a shared object of a kernel for the CPU or the simulator.
#include "device.h"
#include "process.h"

#include <errno.h>
#include <unistd.h>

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

const Compiler rt_cc = {find_cc, stamp_cc, compile_c};
