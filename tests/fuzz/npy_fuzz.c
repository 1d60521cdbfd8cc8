// Any bytes as a .npy file. An array that is accepted must survive being written and read again.
#include "util/npy.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Arena arena = {0};
    char *file = calloc(length + 1, 1); // not in the arena, where an overrun would go unseen
    if (!file) abort();
    memcpy(file, bytes, length);
    Npy array, again;
    if (!npy_decode(&arena, file, length, &array)) {
        Text written = npy_encode(&arena, &array);
        size_t size = (size_t)npy_count(&array) * (size_t)array.size;
        if (size > length || npy_decode(&arena, written.bytes, written.length, &again) ||
            npy_count(&again) != npy_count(&array) || memcmp(array.data, again.data, size) != 0)
            abort();
    }
    free(file);
    arena_free(&arena);
    return 0;
}
