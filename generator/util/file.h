// Whole files, read at once and replaced atomically; and the parts of a path.
#ifndef FOLDC_UTIL_FILE_H
#define FOLDC_UTIL_FILE_H

#include "util/diag.h"

// The bytes and then a NUL; or null, with errno set, to EFBIG if there are more than `limit`.
// `length` may be null.
char *file_read(Arena *arena, const char *path, size_t limit, size_t *length);
char *file_read_stream(Arena *arena, FILE *stream, size_t limit, size_t *length);

typedef struct {
    const char *path; // "-" is standard output
    const void *bytes;
    size_t length;
} File;
typedef LIST(File) Files;

static inline File file_of_text(const char *path, const char *text) {
    return (File){path, text, strlen(text)};
}

// Replaces the files in order, and none until all are written. Returns false once it has reported
// an error.
bool file_replace(Arena *arena, Diag *diag, Files files);

// A pipe, a terminal or /dev/null cannot be replaced, only written to.
bool path_is_stream(const char *path);
// Whether two paths name one file, or would once it is written.
bool path_same(Arena *arena, const char *a, const char *b);
// "." if it names none.
const char *path_folder(Arena *arena, const char *path);
// From the last dot of the file's name, or else the path's end.
const char *path_suffix(const char *path);

#endif
