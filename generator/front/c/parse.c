// Runs clang on a unit. Clang overflows its stack on C that is nested deeply enough, and macros can
// grow without end, so a child process tries first.
#include "front/c/unit.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static Strings arguments_of(const Unit *unit) {
    const Lowering *l = unit->l;
    // A char is signed everywhere, so that the output does not depend on the build machine.
    static const char *const flags[] = {"-xc",     "-std=gnu11",       "-fsigned-char",
                                        "-Wundef", "-ferror-limit=20", "-iquote"};
    Strings arguments = {0};
    for (int i = 0; i < COUNT_OF(flags); i++) PUSH(l->arena, arguments, flags[i]);
    PUSH(l->arena, arguments, l->options->folder ? l->options->folder : ".");
    PUSH(l->arena, arguments, "-resource-dir");
    PUSH(l->arena, arguments, unit->clang->resources);
    EACH (path, l->options->include_paths) {
        PUSH(l->arena, arguments, "-I");
        PUSH(l->arena, arguments, *path);
    }
    return arguments;
}

static struct CXUnsavedFile file_of(const Unit *unit) {
    Text text = {.arena = unit->l->arena};
    EACH (piece, unit->pieces) text_add(&text, piece->text);
    return (struct CXUnsavedFile){UNIT_PATH, text_string(&text), text.length};
}

bool unit_parse(Unit *unit) {
    Strings arguments = arguments_of(unit);
    struct CXUnsavedFile file = file_of(unit);
    if (unit->parsed) unit->clang->disposeTranslationUnit(unit->parsed);
    return unit->clang->parseTranslationUnit2(unit->index, UNIT_PATH, arguments.at, arguments.count,
                                              &file, 1, CXTranslationUnit_None,
                                              &unit->parsed) == CXError_Success;
}

Cursors unit_declarations(const Unit *unit) {
    const Clang *clang = unit->clang;
    Cursors all = libclang_children(clang, clang->getTranslationUnitCursor(unit->parsed));
    Cursors own = {0};
    EACH (cursor, all)
        if (!clang->Location_isInSystemHeader(clang->getCursorLocation(*cursor)))
            PUSH(clang->arena, own, *cursor);
    return own;
}

// Leaves the process at least the time that a file of this size may take.
static void allow_time(size_t bytes) {
    long microseconds = 1000L * MAX_CLANG_MS * (long)MAX(bytes, MAX_C_BYTES) / MAX_C_BYTES;
    struct itimerval left, wanted = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    getitimer(ITIMER_PROF, &left);
    if (timercmp(&left.it_value, &wanted.it_value, <)) setitimer(ITIMER_PROF, &wanted, NULL);
}

typedef struct {
    const Clang *clang;
    LIST(CXFile) headers;
} Rehearsal;

// Real headers can take seconds together, so each that is new winds the clock up again.
static CXIdxClientFile open_header(CXClientData data, const CXIdxIncludedFileInfo *included) {
    Rehearsal *r = data;
    struct stat status;
    EACH (header, r->headers)
        if (*header == included->file) return NULL;
    PUSH(r->clang->arena, r->headers, included->file);
    if (stat(libclang_string(r->clang, r->clang->getFileName(included->file)), &status) == 0)
        allow_time((size_t)status.st_size);
    return NULL;
}

// Does all that recurses. Only the indexer tells of headers while it parses.
static bool rehearse(Unit *unit) {
    const Clang *clang = unit->clang;
    Strings arguments = arguments_of(unit);
    struct CXUnsavedFile file = file_of(unit);
    IndexerCallbacks callbacks = {.ppIncludedFile = open_header};
    signal(SIGPROF, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CLANG_SECONDS, MAX_CLANG_SECONDS});
    close(STDERR_FILENO);
    allow_time(file.Length);
    if (clang->indexSourceFile(clang->IndexAction_create(unit->index), &(Rehearsal){.clang = clang},
                               &callbacks, sizeof callbacks, CXIndexOpt_None, UNIT_PATH,
                               arguments.at, arguments.count, &file, 1, &unit->parsed,
                               CXTranslationUnit_None) != CXError_Success)
        return false;
    Cursors own = unit_declarations(unit);
    EACH (cursor, own) clang->getCursorPrettyPrinted(*cursor, NULL);
    return true;
}

// The child answers by a pipe, as SIGCHLD may be ignored.
bool unit_is_safe_to_parse(Unit *unit) {
    int ends[2];
    char answer = 0;
    if (pipe(ends) != 0) return true;
    pid_t child = fork();
    if (child == 0) _exit(!rehearse(unit) || write(ends[1], &answer, 1) != 1);
    close(ends[1]);
    bool survived = child < 0 || read(ends[0], &answer, 1) == 1;
    close(ends[0]);
    if (child > 0) waitpid(child, NULL, 0);
    return survived;
}
