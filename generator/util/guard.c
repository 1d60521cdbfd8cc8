#include "util/guard.h"

#include "util/arena.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t whole_pages(size_t size) {
    size_t page = (size_t)getpagesize();
    return (size + page - 1) / page * page;
}

void *guarded_alloc(size_t size, Guard touching) {
    size_t page = whole_pages(1), inside = whole_pages(size);
    char *start = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED ||
        (inside && mprotect(start + page, inside, PROT_READ | PROT_WRITE) != 0))
        arena_exhausted(size);
    return start + page + (touching == GUARD_AFTER ? inside - size : 0);
}

void guarded_free(void *bytes, size_t size) {
    size_t page = whole_pages(1);
    munmap((char *)bytes - (uintptr_t)bytes % page - page, whole_pages(size) + 2 * page);
}
