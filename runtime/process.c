#include "process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT = 256 << 20, STREAM_COUNT = 3 };

static bool is_program(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool rt_find_program(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    const char *folders = secure_getenv("PATH");
    for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin";; at++) {
        int length = (int)strcspn(at, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, at, length ? "" : ".", name) < PATH_MAX &&
            is_program(path))
            return true;
        at += length;
        if (!*at) return false;
    }
}

Hash rt_stamp(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0) return (Hash){0};
    int64_t facts[] = {file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
    return rt_hash((Hash){0}, facts, sizeof facts);
}

// Returns an errno. The child gets none of the host's signal settings: a compiler that inherited
// an ignored SIGCHLD could not wait for its own children.
static int spawn(const char *const *argv, const int *streams, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int error = 0;
    for (int i = 0; i < STREAM_COUNT && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (!error)
        error = posix_spawn(child, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

// Even where there is no status, waitpid returns only once the child has ended.
static int wait_for(pid_t child) {
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) return EXIT_UNKNOWN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static bool collect(int stream, Bytes *bytes) {
    return lseek(stream, 0, SEEK_SET) == 0 && rt_read(stream, MAX_OUTPUT, bytes);
}

// Returns an errno.
static int run_on(const char *const *argv, const int *streams, Outcome *outcome) {
    pid_t child = 0;
    TRY(spawn(argv, streams, &child));
    outcome->exit = wait_for(child);
    bool collected = collect(streams[STDOUT_FILENO], &outcome->output) &&
                     collect(streams[STDERR_FILENO], &outcome->log);
    return collected ? 0 : errno;
}

// The streams are files in memory: unlike pipes they never fill, and raise no SIGPIPE.
int rt_run(const char *const *argv, Bytes input, Outcome *outcome) {
    *outcome = (Outcome){0};
    int streams[STREAM_COUNT], opened = 0;
    while (opened < STREAM_COUNT &&
           (streams[opened] = rt_memory_file(opened == STDIN_FILENO ? input : (Bytes){0})) >= 0)
        opened++;
    int error = opened == STREAM_COUNT ? run_on(argv, streams, outcome) : errno;
    while (opened) close(streams[--opened]);
    if (!error) return FOLDC_OK;
    return FAIL(error == ENOENT || error == ENOEXEC ? FOLDC_EMISSING : FOLDC_ESYSTEM,
                "cannot run '%s': %s", argv[0], strerror(error));
}

void rt_outcome_free(Outcome *outcome) {
    free(outcome->output.at);
    free(outcome->log.at);
    *outcome = (Outcome){0};
}

int rt_outcome_failure(const Outcome *outcome, const char *program) {
    if (outcome->exit > 128)
        return FAIL(FOLDC_ECOMPILE, "'%s' was ended by signal %d\n%.8000s", program,
                    outcome->exit - 128, outcome->log.at);
    return FAIL(FOLDC_ECOMPILE, "'%s' failed\n%.8000s", program, outcome->log.at);
}
