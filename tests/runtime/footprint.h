// What the process holds, to tell whether something leaks.
#ifndef FOLDC_TESTS_FOOTPRINT_H
#define FOLDC_TESTS_FOOTPRINT_H

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>

typedef struct {
    long heap_bytes, mappings, descriptors;
} Footprint;

static inline Footprint footprint(void) {
    Footprint now = {0};
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; maps && (c = getc(maps)) != EOF;) now.mappings += c == '\n';
    if (maps) fclose(maps);
    for (int file = 0; file < 4096; file++) now.descriptors += fcntl(file, F_GETFD) >= 0;
    now.heap_bytes = (long)mallinfo2().uordblks;
    return now;
}

#endif
