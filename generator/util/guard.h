// Memory in which an overrun is a crash.
#ifndef FOLDC_UTIL_GUARD_H
#define FOLDC_UTIL_GUARD_H

#include <stddef.h>

typedef enum { GUARD_AFTER, GUARD_BEFORE } Guard;
// Zeroed bytes between two pages that fault, touching the one that is named. Exits with a
// message when memory runs out.
void *guarded_alloc(size_t size, Guard touching);
void guarded_free(void *bytes, size_t size);

#endif
