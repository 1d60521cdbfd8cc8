// The front end: a spec's text becomes checked kernels.
#ifndef FOLDC_FRONT_FRONT_H
#define FOLDC_FRONT_FRONT_H

#include "ir/kernel.h"

enum { MAX_SPEC_BYTES = 4 << 20 };

typedef struct {
    Strings definitions;   // each NAME=VALUE
    Strings include_paths; // searched after `folder`
    const char *folder;    // the spec's own
    const char *kernel;    // the only one wanted, or null for all
    bool libclang_apart;   // ROCm is to be loaded too, and may need another LLVM or libstdc++
} FrontOptions;

typedef struct {
    Kernels kernels;
    const char *text; // without the kernels that are neither wanted nor called
    Strings headers;  // the user's files that `c { }` includes, directly or not
} Spec;

// Returns false once it has reported an error.
bool front_read(Arena *arena, Diag *diag, const Source *source, const FrontOptions *options,
                Spec *spec);

// A number as -D and the command line write it; false if it is none, or the type cannot hold it.
bool front_parse_value(const char *text, Type type, Value *value);

// Of C.
bool front_is_keyword(const char *word);

// Where libclang was found and its version, or null if there is none that is new enough.
const char *front_libclang(Arena *arena);

#endif
