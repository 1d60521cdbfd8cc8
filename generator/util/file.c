#include "util/file.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

char *file_read_stream(Arena *arena, FILE *stream, size_t limit, size_t *length) {
    Text text = {.arena = arena};
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode))
        text.room = MIN((size_t)status.st_size, limit);
    text.bytes = arena_alloc(arena, ++text.room);
    while (!feof(stream)) {
        char chunk[1 << 16];
        size_t count = fread(chunk, 1, sizeof chunk, stream);
        if (ferror(stream)) return NULL;
        if (count > limit - text.length) return errno = EFBIG, NULL;
        text_append(&text, chunk, count);
    }
    if (length) *length = text.length;
    return text.bytes;
}

char *file_read(Arena *arena, const char *path, size_t limit, size_t *length) {
    FILE *stream = fopen(path, "rb");
    if (!stream) return NULL;
    char *bytes = file_read_stream(arena, stream, limit, length);
    int error = errno;
    fclose(stream);
    errno = error;
    return bytes;
}

static const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(Arena *arena, const char *path) {
    size_t length = (size_t)(path_name(path) - path);
    return length ? text_slice(arena, path, MAX(length - 1, 1)) : ".";
}

const char *path_suffix(const char *path) {
    const char *name = path_name(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

// Where a write to `path` lands. Unlike realpath, it follows a link whose file is yet to be made.
static const char *follow_links(Arena *arena, const char *path) {
    for (int i = 0; i < MAX_LINKS; i++) {
        char link[FILENAME_MAX] = "";
        if (readlink(path, link, sizeof link - 1) < 0) break;
        path = *link == '/' ? text_format(arena, "%s", link)
                            : text_format(arena, "%s/%s", path_folder(arena, path), link);
    }
    return path;
}

bool path_same(Arena *arena, const char *a, const char *b) {
    struct stat first, second;
    a = follow_links(arena, a), b = follow_links(arena, b);
    return text_equal(path_name(a), path_name(b)) && stat(path_folder(arena, a), &first) == 0 &&
           stat(path_folder(arena, b), &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool write_all(FILE *stream, const File *file) {
    return fwrite(file->bytes, 1, file->length, stream) == file->length && fflush(stream) == 0;
}

static bool write_and_close(FILE *stream, const File *file) {
    if (!stream) return false;
    bool written = write_all(stream, file);
    return fclose(stream) == 0 && written;
}

bool path_is_stream(const char *path) {
    struct stat status;
    return text_equal(path, "-") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

// Writes a draft beside the file's place. Its name is set if it exists, even after a failure.
static bool write_draft(Arena *arena, const File *file, const char *place, const char **draft) {
    char *name = (char *)text_format(arena, "%s/.foldc-XXXXXX", path_folder(arena, place));
    int descriptor = mkstemp(name);
    if (descriptor < 0) return false;
    *draft = name;
    struct stat old;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, stat(place, &old) == 0 ? old.st_mode & 0777 : 0666 & ~mask);
    return write_and_close(fdopen(descriptor, "wb"), file);
}

static bool report(Diag *diag, const File *file) {
    if (text_equal(file->path, "-")) clearerr(stdout); // so that it is reported once
    diag_error(diag, NOWHERE, "cannot write '%s': %s",
               text_equal(file->path, "-") ? "<stdout>" : file->path, strerror(errno));
    return false;
}

bool file_replace(Arena *arena, Diag *diag, Files files) {
    Files regular = {0};
    EACH (file, files) {
        if (!path_is_stream(file->path))
            PUSH(arena, regular, *file);
        else if (text_equal(file->path, "-") ? !write_all(stdout, file)
                                             : !write_and_close(fopen(file->path, "wb"), file))
            return report(diag, file);
    }

    // An interrupt waits until no draft is left, and no output is newer than its fellows.
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const char **drafts = NEW_ARRAY(arena, const char *, regular.count);
    const char **places = NEW_ARRAY(arena, const char *, regular.count);
    bool ok = true;
    for (int i = 0; ok && i < regular.count; i++) {
        places[i] = follow_links(arena, regular.at[i].path);
        ok = write_draft(arena, &regular.at[i], places[i], &drafts[i]) ||
             report(diag, &regular.at[i]);
    }
    for (int i = 0; i < regular.count && drafts[i]; i++) {
        ok = ok && (rename(drafts[i], places[i]) == 0 || report(diag, &regular.at[i]));
        if (!ok) unlink(drafts[i]);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}
