#include "cache.h"

#include "survey.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 32, MAX_ENTRY = 256 << 20, DEFAULT_LIMIT = 256 << 20 };
#define ENTRY_SUFFIX ".kernel"
#define DRAFT_SUFFIX ".draft"

static int name_folder(char path[PATH_MAX]) {
    const char *own = rt_setting("FOLDC_CACHE_DIR"), *home = rt_setting("HOME");
    const char *shared = rt_setting("XDG_CACHE_HOME");
    int length;
    if (own)
        length = snprintf(path, PATH_MAX, "%s", own);
    else if (shared && *shared == '/') // XDG has relative paths ignored
        length = snprintf(path, PATH_MAX, "%s/foldc", shared);
    else if (home)
        length = snprintf(path, PATH_MAX, "%s/.cache/foldc", home);
    else
        return FAIL(FOLDC_ESYSTEM, "there is no cache: set FOLDC_CACHE_DIR or HOME");
    return length < PATH_MAX ? FOLDC_OK : FAIL(FOLDC_ESYSTEM, "the cache's path is too long");
}

// In bytes, or with a suffix K, M or G.
static int64_t size_limit(void) {
    static const char suffixes[] = "KMG";
    const char *text = rt_setting("FOLDC_CACHE_LIMIT");
    if (!text) return DEFAULT_LIMIT;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    const char *suffix = *end ? strchr(suffixes, *end) : NULL;
    int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    if (end == text || number < 0 || end[suffix != NULL]) return DEFAULT_LIMIT;
    return number > INT64_MAX >> shift ? INT64_MAX : number << shift;
}

// Whoever can write to the cache can run code in this process.
static bool is_trusted(int file, mode_t kind) {
    struct stat facts;
    return fstat(file, &facts) == 0 && (facts.st_mode & S_IFMT) == kind &&
           (facts.st_uid == geteuid() || facts.st_uid == 0) &&
           !(facts.st_mode & (S_IWGRP | S_IWOTH));
}

// Every later step goes through the descriptor, so that the folder checked is the folder used.
// It is -1 if the folder is not there.
static int open_folder(const char *path, int *folder) {
    *folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*folder < 0 && errno != ENOENT)
        return FAIL(FOLDC_ESYSTEM, "cannot open the cache '%s': %s", path, strerror(errno));
    if (*folder < 0 || is_trusted(*folder, S_IFDIR)) return FOLDC_OK;
    close(*folder);
    *folder = -1;
    return FAIL(FOLDC_ESYSTEM, "the cache '%s' is not used, since others can write to it", path);
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
}

typedef struct {
    char name[KEY_DIGITS + sizeof ENTRY_SUFFIX];
    bool is_entry; // else a draft
    int64_t bytes, used;
} Stored;

typedef struct {
    Stored *files;
    size_t count;
    int64_t bytes;
} Listing;

// Lists the cache's own files, since the folder may hold others.
static Listing list_folder(int folder) {
    Listing all = {0};
    struct dirent **names;
    int count = folder < 0 ? -1 : scandirat(folder, ".", &names, NULL, NULL);
    if (count < 0) return all;
    all.files = calloc((size_t)count + 1, sizeof *all.files);
    for (int i = 0; i < count; free(names[i++])) {
        const char *name = names[i]->d_name;
        struct stat facts;
        if (!all.files || strspn(name, "0123456789abcdef") != KEY_DIGITS) continue;
        bool is_entry = rt_equal(name + KEY_DIGITS, ENTRY_SUFFIX);
        if (!is_entry && !rt_equal(name + KEY_DIGITS, DRAFT_SUFFIX)) continue;
        if (fstatat(folder, name, &facts, AT_SYMLINK_NOFOLLOW) != 0) continue;
        Stored *file = &all.files[all.count++];
        memcpy(file->name, name, strlen(name) + 1);
        file->is_entry = is_entry;
        file->used = facts.st_mtim.tv_sec * 1000000 + facts.st_mtim.tv_nsec / 1000;
        all.bytes += file->bytes = facts.st_size;
    }
    free((void *)names);
    return all;
}

static int least_recent_first(const void *a, const void *b) {
    int64_t first = ((const Stored *)a)->used, second = ((const Stored *)b)->used;
    return (first > second) - (first < second);
}

// A draft that nobody has locked was left by a process that was killed.
static bool remove_stored(int folder, const Stored *file) {
    int draft = file->is_entry ? -1 : openat(folder, file->name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    bool in_use = draft >= 0 && flock(draft, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool done = in_use || unlinkat(folder, file->name, 0) == 0 || errno == ENOENT;
    if (draft >= 0) close(draft);
    return done;
}

// Removes abandoned drafts, and the least recently used entries down to the limit.
static bool trim(int folder, int64_t limit) {
    Listing all = list_folder(folder);
    bool done = true;
    if (all.count) qsort(all.files, all.count, sizeof *all.files, least_recent_first);
    for (size_t i = 0; i < all.count; i++) {
        if (all.files[i].is_entry && all.bytes <= limit) continue;
        done &= remove_stored(folder, &all.files[i]);
        all.bytes -= all.files[i].bytes;
    }
    free(all.files);
    return done;
}

Slot rt_slot_open(Hash key) {
    Slot slot = {.key = key, .folder = -1, .draft = -1};
    char path[PATH_MAX], digits[KEY_DIGITS + 1];
    snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, key.words[0], key.words[1]);
    snprintf(slot.name, sizeof slot.name, "%s" ENTRY_SUFFIX, digits);
    snprintf(slot.draft_name, sizeof slot.draft_name, "%s" DRAFT_SUFFIX, digits);
    if (name_folder(path) == FOLDC_OK && open_folder(path, &slot.folder) == FOLDC_OK &&
        slot.folder < 0) {
        make_folders(path);
        open_folder(path, &slot.folder);
    }
    return slot;
}

// The checksum comes last, and covers the key too, so an entry under another's name is refused.
bool rt_slot_read(const Slot *slot, Bytes *entry) {
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int file = slot->folder < 0 ? -1 : openat(slot->folder, slot->name, flags);
    if (file < 0) return false;
    Bytes all = {0};
    Hash sum;
    bool whole =
        is_trusted(file, S_IFREG) && rt_read(file, MAX_ENTRY, &all) && all.length >= sizeof sum;
    if (whole) {
        all.length -= sizeof sum;
        memcpy(&sum, all.at + all.length, sizeof sum);
        all.at[all.length] = 0;
        whole = rt_same_hash(sum, rt_hash(slot->key, all.at, all.length));
    }
    if (whole) {
        futimens(file, NULL); // marks it as used
        *entry = all;
    } else {
        free(all.at);
    }
    close(file);
    return whole;
}

// The draft is its own lock, which the kernel drops when its holder dies.
bool rt_slot_claim(Slot *slot) {
    if (slot->folder < 0) return true;
    int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    int draft = openat(slot->folder, slot->draft_name, flags, 0644);
    if (draft < 0) return true;
    // On a file system without locks, writers may collide; the checksum catches that.
    bool ours = flock(draft, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    // The last holder may have renamed or removed the file since it was opened.
    struct stat opened, named;
    ours = ours && fstat(draft, &opened) == 0 &&
           fstatat(slot->folder, slot->draft_name, &named, 0) == 0 && opened.st_ino == named.st_ino;
    if (ours)
        slot->draft = draft;
    else
        close(draft);
    return ours;
}

// Closing alone would not unlock it, if the host has forked in the meantime.
static void drop_claim(Slot *slot) {
    flock(slot->draft, LOCK_UN);
    close(slot->draft);
    slot->draft = -1;
}

void rt_slot_write(Slot *slot, Bytes entry) {
    if (slot->draft < 0) return;
    Hash sum = rt_hash(slot->key, entry.at, entry.length);
    if (ftruncate(slot->draft, 0) == 0 && rt_write(slot->draft, entry.at, entry.length) &&
        rt_write(slot->draft, &sum, sizeof sum) &&
        renameat(slot->folder, slot->draft_name, slot->folder, slot->name) == 0)
        drop_claim(slot);
    trim(slot->folder, size_limit());
}

void rt_slot_close(Slot *slot) {
    if (slot->draft >= 0) {
        unlinkat(slot->folder, slot->draft_name, 0);
        drop_claim(slot);
    }
    if (slot->folder >= 0) close(slot->folder);
}

int rt_survey_cache(CacheFacts *facts) {
    *facts = (CacheFacts){.limit = size_limit()};
    int folder;
    TRY(name_folder(facts->folder));
    TRY(open_folder(facts->folder, &folder));
    Listing all = list_folder(folder);
    for (size_t i = 0; i < all.count; i++) facts->entries += all.files[i].is_entry;
    facts->bytes = all.bytes;
    free(all.files);
    if (folder >= 0) close(folder);
    return FOLDC_OK;
}

int rt_clear_cache(void) {
    char path[PATH_MAX];
    int folder;
    TRY(name_folder(path));
    TRY(open_folder(path, &folder));
    if (folder < 0) return FOLDC_OK;
    bool done = trim(folder, -1);
    close(folder);
    return done ? FOLDC_OK : FAIL(FOLDC_ESYSTEM, "cannot remove the entries of '%s'", path);
}
