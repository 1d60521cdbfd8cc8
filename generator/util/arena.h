// Memory that lives as long as one run of the generator, and lists that grow inside it.
#ifndef FOLDC_UTIL_ARENA_H
#define FOLDC_UTIL_ARENA_H

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;
typedef struct {
    ArenaBlock *blocks;
} Arena;

// Zeroed and aligned for any scalar. Exits with a message when memory runs out.
void *arena_alloc(Arena *arena, size_t size) __attribute__((returns_nonnull));
// Not zeroed, so that room which is never used is never paged in.
void *arena_reserve(Arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *bytes, size_t size) __attribute__((returns_nonnull));
void arena_free(Arena *arena);
_Noreturn void arena_exhausted(size_t size);

// Returns `items`, or a larger copy if it has no room for one more.
void *arena_grow(Arena *arena, void *items, int count, int *room, size_t item_size)
    __attribute__((returns_nonnull));

#define NEW(arena, ...) \
    ((__typeof__(__VA_ARGS__) *)arena_copy(arena, &(__VA_ARGS__), sizeof(__VA_ARGS__)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, sizeof(T) * (size_t)(count)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// A zeroed LIST is empty. Copies of one share their items, so push onto only one of them.
#define LIST(T)          \
    struct {             \
        T *at;           \
        int count, room; \
    }
#define PUSH(arena, list, ...)                                                                \
    do {                                                                                      \
        __typeof__(*(list).at) pushed_ = (__VA_ARGS__);                                       \
        (list).at = (__typeof__((list).at))arena_grow(arena, (void *)(list).at, (list).count, \
                                                      &(list).room, sizeof pushed_);          \
        (list).at[(list).count++] = pushed_;                                                  \
    } while (0)
// Declares `item` as a pointer to each element in turn.
#define EACH(item, list)                                                                          \
    for (__typeof__((list).at + 0) item = (list).at; (item) && (item) < (list).at + (list).count; \
         (item)++)
#define LAST(list) ((list).at[(list).count - 1])

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef LIST(const char *) Strings;

#endif
