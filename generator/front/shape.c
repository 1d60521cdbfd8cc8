#include "front/shape.h"

#include "util/text.h"

Part shape_member(const Shape *shape, const char *name) {
    EACH (member, shape->members)
        if (text_equal(member->name, name)) return *member;
    return (Part){0};
}

Part shape_element(const Shape *shape, int64_t index) {
    if (!shape->element || index < 0 || index >= shape->size / shape->element->size)
        return (Part){0};
    return (Part){NULL, shape->element, (int)index * shape->element->size};
}

Part shape_part_at(const Shape *shape, int offset) {
    if (shape->element) return (Part){NULL, shape->element, offset - offset % shape->element->size};
    const Part *member = &LAST(shape->members);
    while (member->offset > offset) member--;
    return *member;
}

Type shape_type_at(const Shape *shape, int offset) {
    while (shape->kind != SHAPE_SCALAR) {
        Part part = shape_part_at(shape, offset);
        shape = part.shape;
        offset -= part.offset;
    }
    return shape->type;
}

// Each c { } is parsed along with those before it, so one type may have several shapes.
bool shape_equal(const Shape *a, const Shape *b) {
    if (a == b) return true;
    if (a->kind != b->kind || a->size != b->size) return false;
    if (a->kind == SHAPE_STRUCT && !text_equal(a->name, b->name)) return false;
    for (int i = 0; i < a->size; i++)
        if (shape_type_at(a, i) != shape_type_at(b, i)) return false;
    return true;
}
