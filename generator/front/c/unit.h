// A translation unit: one c { } and all that comes before it, as libclang has parsed it.
#ifndef FOLDC_FRONT_C_UNIT_H
#define FOLDC_FRONT_C_UNIT_H

#include "front/c/libclang.h"
#include "front/c/tree.h"

// In no folder that exists, so that only the spec's is searched for headers.
#define UNIT_PATH "/<spec>/c.c"

// A stretch of the unit's text, and the place in the spec that it comes from.
typedef struct {
    const char *text;
    size_t length;
    Position at;
    bool is_copy; // of the spec's own text, rather than made for the const or type that is there
} Piece;

typedef struct {
    CXType type;
    const Shape *shape;
} KnownShape;

// A function or a const global that has been imported.
typedef struct {
    CXCursor cursor;
    CFunction *function;
    const CTree *constant;
} Import;

typedef struct Unit Unit;
struct Unit {
    Lowering *l;
    const Clang *clang;
    CXIndex index;
    CXTranslationUnit parsed;
    Unit *earlier; // in the same run
    LIST(Piece) pieces;
    int symbols;                  // how many of those in scope it has seen
    LIST(const Source *) headers; // those that a position has been in
    LIST(KnownShape) shapes;
    LIST(Import) imports;
};

// A function that the user's C defines.
typedef struct Helper Helper;
struct Helper {
    Name *name;
    size_t from; // the offset in the spec from which it may be called
    Unit *unit;
    CXCursor cursor;
    Helper *outer; // the same function in the unit before
    // If it is the step of a fold, the recipe that has been made for a kernel.
    const Kernel *recipe_owner;
    const Recipe *recipe;
};

// `before` is the unit of the last c { } in scope, or null.
void unit_gather_pieces(Unit *unit, const Unit *before, const Statement *s);
// Whether clang gets through the unit without crashing, and within the limits on its time.
bool unit_is_safe_to_parse(Unit *unit);
bool unit_parse(Unit *unit);
// Those that are not in system headers.
Cursors unit_declarations(const Unit *unit);
Position unit_position(Unit *unit, CXSourceLocation location);
// As function_find, for those that C may call without defining them.
bool unit_find_math(const char *name, Function *function);
// Returns null once it has reported an error.
const CFunction *import_function(Unit *unit, CXCursor definition);

#endif
