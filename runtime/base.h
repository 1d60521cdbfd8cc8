// What every part of the runtime uses: failures, runs of bytes, hashes and the one lock.
#ifndef FOLDC_RUNTIME_BASE_H
#define FOLDC_RUNTIME_BASE_H

#include "foldc.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Sets this thread's message, which may itself be among the values.
void rt_say(const char *pattern, ...) __attribute__((__format__(printf, 1, 2)));
#define FAIL(status, ...) (rt_say(__VA_ARGS__), status)
#define OUT_OF_MEMORY FAIL(FOLDC_ESYSTEM, "out of memory")
// Returns a failure to the caller.
#define TRY(call)                    \
    do {                             \
        int status_ = (call);        \
        if (status_) return status_; \
    } while (0)

// Refuses a null argument.
#define NEEDS(pointer) \
    TRY((pointer) ? FOLDC_OK : FAIL(FOLDC_EARGUMENT, "%s: '" #pointer "' is null", __func__))

// A NUL follows them, so that text is a string too.
typedef struct {
    char *at;
    size_t length;
} Bytes;

// Reads to the end, into memory that the caller frees. False, with errno set, to EFBIG past
// `limit`.
bool rt_read(int file, size_t limit, Bytes *bytes);
bool rt_read_path(const char *path, size_t limit, Bytes *bytes);
bool rt_write(int file, const void *bytes, size_t length);
// A file in memory, read from its start, that is none of the standard three. Else -1.
int rt_memory_file(Bytes contents);

typedef struct {
    uint64_t words[2];
} Hash;

// The hash of a sequence, from that of all but its last item. An empty sequence has zeros.
Hash rt_hash(Hash before, const void *item, size_t length);

static inline Hash rt_hash_text(Hash before, const char *text) {
    return rt_hash(before, text, strlen(text));
}

static inline bool rt_same_hash(Hash a, Hash b) {
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

static inline bool rt_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

// Null if it is unset or empty, or if the program runs with privileges that its user lacks.
const char *rt_setting(const char *variable);

// Guards what is set up once per process. A fork waits until it is free.
void rt_lock(void);
void rt_unlock(void);

#endif
