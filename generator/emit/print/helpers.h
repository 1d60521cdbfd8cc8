// The small functions that generated code calls. Each is a section of a template, and is emitted
// once, after those that it calls, if anything asks for it.
//
// A template asks with ${@[scalar.|half.]NAME[:TYPE[:FROM]]}. Without a prefix it gets a helper
// with as many lanes as the asker; TYPE is an element type, or `same`, `int`, `uint`, `from`,
// `mask`, `umask` or `between` (an integer half as wide as a conversion's wider side).
// The NAME `self` is the asker's own.
#ifndef FOLDC_EMIT_PRINT_HELPERS_H
#define FOLDC_EMIT_PRINT_HELPERS_H

#include "emit/print/template.h"
#include "ir/type.h"
#include "plan/arch.h"

typedef struct Helpers Helpers;

// A helper for `lanes` elements of `type`; 0 lanes for a scalar one. Conversions have a `from`.
typedef struct {
    const char *name;
    Type type;
    int lanes;
    bool converts;
    Type from;
} HelperKey;

// Scalar helpers are looked for in `files`, and then in scalar.c.in. `qualifier` goes before each,
// as "static inline" does. A null arch is for code that runs anywhere.
Helpers *helpers_new(Arena *arena, const Arch *arch, const char *files, const char *qualifier);
Helpers *helpers_for_header(Arena *arena);
// Vector helpers from the arch's SIMD layer; scalar ones are asked of `scalars`.
Helpers *helpers_for_cpu(Helpers *scalars, const Arch *arch, const char *qualifier);
const Arch *helpers_arch(const Helpers *helpers);

// Each returns the function's name. The helper "type" is a vector's type.
const char *helper_get(Helpers *helpers, HelperKey key);
const char *helper_scalar(Helpers *helpers, const char *name, Type type);
const char *helper_vector(Helpers *helpers, const char *name, Type type, int lanes);
bool helper_exists(Helpers *helpers, HelperKey key);

// Lets templates that are rendered with these holes ask for helpers.
void helpers_serve(Helpers *helpers, Holes *holes, Type type, int lanes);
// A section of the helpers' files, with the flag `narrow` if any was of under 512 bits or had
// elements of under 32.
const char *helpers_section(const Helpers *helpers, const char *section);
// The definitions of those that the code calls, directly or not.
const char *helpers_text(const Helpers *helpers, const char *code);

#endif
