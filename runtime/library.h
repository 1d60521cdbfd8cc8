// The vendors' libraries, opened when first needed and never closed.
#ifndef FOLDC_RUNTIME_LIBRARY_H
#define FOLDC_RUNTIME_LIBRARY_H

#include "base.h"

#include <limits.h>
#include <stdatomic.h>

typedef struct {
    const char *name;
    void *pointer; // the address of a function pointer, which is set
    bool optional;
} Symbol;

typedef struct {
    const char *title, *advice;      // for messages
    const char *setting;             // a variable that may give its path, or null
    const char *sonames[6];          // the best first
    const char *home_setting, *home; // where it is installed, if the loader does not know
    const Symbol *symbols;           // up to one without a name

    _Atomic(void *) handle;
} Library;

// Binds the symbols, unless that is done. `preferred` is a soname to try first, or null.
int rt_library_open(Library *library, const char *preferred);
// Of an open one.
void rt_library_path(const Library *library, char path[PATH_MAX]);

#endif
