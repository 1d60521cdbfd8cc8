#include "util/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Blocks start small, as many arenas serve only one walk over a few nodes.
enum { FIRST_BLOCK = 1 << 11, BLOCK_SIZE = 1 << 16 };

struct ArenaBlock {
    ArenaBlock *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

void arena_exhausted(size_t size) {
    fprintf(stderr, "foldc: error: out of memory (%zu bytes wanted)\n", size);
    exit(1);
}

static ArenaBlock *add_block(Arena *arena, size_t size) {
    ArenaBlock *block = malloc(sizeof(ArenaBlock) + size);
    if (!block) arena_exhausted(size);
    block->used = 0;
    block->size = size;
    // A large request goes behind the current block, which still has room for small ones.
    ArenaBlock **link = size > BLOCK_SIZE && arena->blocks ? &arena->blocks->next : &arena->blocks;
    block->next = *link;
    *link = block;
    return block;
}

void *arena_reserve(Arena *arena, size_t size) {
    size = (size + alignof(max_align_t) - 1) & -alignof(max_align_t);
    ArenaBlock *block = arena->blocks;
    if (!block || block->size - block->used < size) {
        size_t next = block ? MIN(2 * block->size, BLOCK_SIZE) : FIRST_BLOCK;
        block = add_block(arena, MAX(size, next));
    }
    block->used += size;
    return block->bytes + block->used - size;
}

void *arena_alloc(Arena *arena, size_t size) {
    return memset(arena_reserve(arena, size), 0, size);
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_reserve(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

void *arena_grow(Arena *arena, void *items, int count, int *room, size_t item_size) {
    if (count < *room) return items;
    *room = MAX(4, 2 * count);
    void *larger = arena_alloc(arena, (size_t)*room * item_size);
    return count ? memcpy(larger, items, (size_t)count * item_size) : larger;
}

void arena_free(Arena *arena) {
    while (arena->blocks) {
        ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}
