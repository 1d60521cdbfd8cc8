// The type of one of C's values, which foldc holds flat, as a list of scalars.
#ifndef FOLDC_FRONT_SHAPE_H
#define FOLDC_FRONT_SHAPE_H

#include "ir/node.h"

typedef enum { SHAPE_VOID, SHAPE_SCALAR, SHAPE_STRUCT, SHAPE_ARRAY } ShapeKind;

typedef struct Shape Shape;

// A member or an element.
typedef struct {
    const char *name;
    const Shape *shape; // null if there is no such part
    int offset;         // in scalars
} Part;

struct Shape {
    ShapeKind kind;
    const char *name; // as C spells it
    int size;         // in scalars
    Type type;        // of a scalar
    LIST(Part) members;
    const Shape *element;
};

Part shape_member(const Shape *shape, const char *name);
Part shape_element(const Shape *shape, int64_t index);
// The member or element that holds the scalar at `offset`.
Part shape_part_at(const Shape *shape, int offset);
Type shape_type_at(const Shape *shape, int offset);
bool shape_equal(const Shape *a, const Shape *b);

#endif
