// From a spec or a device source to loaded code: out of the cache, or else through foldc and the
// device's compiler, and into the cache.
#ifndef FOLDC_RUNTIME_BUILD_H
#define FOLDC_RUNTIME_BUILD_H

#include "device.h"

typedef struct {
    const Device *device;
    Bytes text; // a spec if there is a generator, else device source
    Hash key;   // of whatever else decides the code, but for the tools and the headers' contents

    const char *generator; // as it was named, or null
    const char **argv;     // for it; argv[0] is filled in
    const char *report;    // the GPU's limits, as argv has them; or empty

    // Loads the result, or leaves nothing behind. Only what it accepts is cached.
    int (*accept)(void *context, Bytes manifest, Bytes code);
    void *context;
} Build;

int rt_build(const Build *build);

#endif
