// What the importers of statements, expressions and types share. Whatever returns a pointer
// returns null once it has reported an error, and passes a null argument on in silence.
#ifndef FOLDC_FRONT_C_IMPORT_H
#define FOLDC_FRONT_C_IMPORT_H

#include "front/c/unit.h"

typedef struct {
    CXCursor declaration;
    const CTree *tree;
} Local;

// Imports one function, or the value of one global.
typedef struct {
    Unit *unit;
    const Clang *clang;
    Arena *arena;
    CFunction *function;
    LIST(Local) variables; // in scope
    int scalars;           // that those take
    const char *listing;   // what is left of the function as clang prints it
} Importer;

// import.c
// Fails with "WHAT cannot be translated".
void *import_refuse(Importer *in, CXCursor cursor, const char *what);
Position import_position(Importer *in, CXCursor cursor);
// Null if the shape or an argument is.
CTree *import_tree(Importer *in, CKind kind, CXCursor cursor, const Shape *shape, CTrees args);
#define TREES(...)                                  \
    ((CTrees){.at = (const CTree *[]){__VA_ARGS__}, \
              .count = COUNT_OF(((const CTree *[]){__VA_ARGS__}))})
#define NO_TREES ((CTrees){0})
// Every recursion of the importers goes through here.
const CTree *import_nested(Importer *in, CXCursor cursor,
                           const CTree *import(Importer *, CXCursor));
const CTree *import_global(Importer *in, CXCursor use, CXCursor declaration);

// import_type.c
const Shape *import_shape(Importer *in, CXCursor at, CXType type);
const Shape *import_scalar_shape(Importer *in, Type type);
// As an assignment converts.
const CTree *import_converted(Importer *in, const CTree *tree, const Shape *shape);
const CTree *import_initialiser(Importer *in, CXCursor cursor, const Shape *shape);

// import_expression.c
const CTree *import_expression(Importer *in, CXCursor cursor);
const CTree *import_integer(Importer *in, CXCursor cursor, int value);
// Computed by clang, so only for literals and the like: foldc's arithmetic is not quite C's.
const CTree *import_constant(Importer *in, CXCursor cursor);

extern const Shape void_shape;

#endif
