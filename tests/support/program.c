// Running a program and capturing what it prints. Files stand in for pipes, so nothing can block.
#include "support/support.h"

#include "util/file.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *scratch(const char *text) {
    FILE *stream = tmpfile();
    ck_assert_ptr_nonnull(stream);
    fputs(text, stream);
    fseek(stream, 0, SEEK_SET);
    return stream;
}

static const char *drain(FILE *stream) {
    fseek(stream, 0, SEEK_SET);
    const char *text = file_read_stream(test_arena, stream, SIZE_MAX, NULL);
    fclose(stream);
    return text;
}

static _Noreturn void become(Invocation program, FILE *const streams[3]) {
    for (int i = 0; i < 3; i++) dup2(fileno(streams[i]), i);
    for (const char *const *item = program.environment; item && *item; item++)
        strchr(*item, '=') ? putenv((char *)*item) : unsetenv(*item);
    if ((!program.output || freopen(program.output, "w", stdout)) &&
        (!program.folder || chdir(program.folder) == 0))
        execvp(program.argv[0], (char *const *)program.argv);
    perror(program.argv[0]);
    _exit(127);
}

Outcome run_program(Invocation program) {
    FILE *streams[3] = {scratch(program.input ? program.input : ""), scratch(""), scratch("")};
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) become(program, streams);
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    fclose(streams[0]);
    return (Outcome){.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     .out = drain(streams[1]),
                     .err = drain(streams[2])};
}

const char *run_ok(Invocation program) {
    Outcome outcome = run_program(program);
    Text command = {.arena = test_arena};
    for (const char *const *word = program.argv; *word; word++)
        text_item(&command, " ", "%s", *word);
    ck_assert_msg(outcome.status == 0, "status %d from %.1000s\n%.3000s%.3000s", outcome.status,
                  command.bytes, outcome.out, outcome.err);
    return outcome.out;
}

bool have_program(const char *name) {
    if (strchr(name, '/')) return access(name, X_OK) == 0;
    for (const char *path = getenv("PATH"); path && *path; path += *path == ':') {
        int length = (int)strcspn(path, ":");
        if (access(format("%.*s/%s", length, path, name), X_OK) == 0) return true;
        path += length;
    }
    return false;
}
