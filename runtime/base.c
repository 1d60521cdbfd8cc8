#include "base.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t message_key;
static bool has_message_key;

static void start(void) {
    has_message_key = pthread_key_create(&message_key, free) == 0;
    pthread_atfork(rt_lock, rt_unlock, rt_unlock);
}

void rt_lock(void) {
    pthread_once(&started, start);
    pthread_mutex_lock(&lock);
}

void rt_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static char *last_message(void) {
    pthread_once(&started, start);
    return has_message_key ? pthread_getspecific(message_key) : NULL;
}

void rt_say(const char *pattern, ...) {
    char *message, *old = last_message();
    va_list values;
    va_start(values, pattern);
    int length = vasprintf(&message, pattern, values);
    va_end(values);
    if (length < 0) message = NULL;
    while (length > 0 && message[length - 1] == '\n') message[--length] = 0;
    free(has_message_key && pthread_setspecific(message_key, message) == 0 ? old : message);
}

const char *foldc_error(void) {
    const char *message = last_message();
    return message ? message : "";
}

const char *foldc_version(void) {
    return FOLDC_VERSION_STRING;
}

const char *rt_setting(const char *variable) {
    const char *value = secure_getenv(variable);
    return value && *value ? value : NULL;
}

Hash rt_hash(Hash before, const void *item, size_t length) {
    XXH128_hash_t pair[] = {{before.words[0], before.words[1]}, XXH3_128bits(item, length)};
    XXH128_hash_t hash = XXH3_128bits(pair, sizeof pair);
    return (Hash){{hash.low64, hash.high64}};
}

bool rt_read(int file, size_t limit, Bytes *bytes) {
    Bytes all = {0};
    for (size_t room = 0;;) {
        if (all.length == room) {
            char *larger = realloc(all.at, (room = room ? 2 * room : 1 << 16));
            if (!larger) break;
            all.at = larger;
        }
        ssize_t got = read(file, all.at + all.length, room - all.length);
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) break;
        if (got == 0) {
            all.at[all.length] = 0;
            *bytes = all;
            return true;
        }
        all.length += (size_t)got;
        errno = EFBIG;
        if (all.length > limit) break;
    }
    free(all.at);
    return false;
}

bool rt_read_path(const char *path, size_t limit, Bytes *bytes) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool done = rt_read(file, limit, bytes);
    close(file);
    return done;
}

bool rt_write(int file, const void *bytes, size_t length) {
    // Writing past this limit would end the program with SIGXFSZ.
    struct rlimit limit;
    off_t start = lseek(file, 0, SEEK_CUR);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)start + length > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < length;) {
        ssize_t written = write(file, (const char *)bytes + done, length - done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

int rt_memory_file(Bytes contents) {
    int first = memfd_create("foldc", MFD_CLOEXEC);
    if (first < 0) return -1;
    bool filled = rt_write(first, contents.at, contents.length) && lseek(first, 0, SEEK_SET) == 0;
    int file = filled ? fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    close(first);
    return file;
}
