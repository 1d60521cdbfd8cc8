// Imports C's types as shapes, and the initialisers that fill them.
#include "front/c/import.h"

const Shape void_shape = {SHAPE_VOID, .name = "void"};

const Shape *import_scalar_shape(Importer *in, Type type) {
    return NEW(in->arena, (Shape){SHAPE_SCALAR, type_name(type), 1, .type = type});
}

static const Shape *sized(Importer *in, CXCursor at, Shape *shape, int64_t size) {
    if (size < 1) return import_refuse(in, at, "an empty struct or array");
    shape->size = (int)size;
    if (size <= MAX_TABLE_VALUES) return NEW(in->arena, *shape);
    report_limit(&in->unit->l->report, import_position(in, at), "this type holds too many scalars",
                 MAX_TABLE_VALUES);
    return NULL;
}

static const Shape *struct_shape(Importer *in, CXCursor at, CXType type, const char *name) {
    const Clang *clang = in->clang;
    if (clang->getTypeDeclaration(type).kind == CXCursor_UnionDecl)
        return import_refuse(in, at, "a union");
    Shape shape = {SHAPE_STRUCT, .name = name};
    Cursors fields = libclang_fields(clang, type);
    EACH (field, fields) {
        const char *member = libclang_name(clang, *field);
        if (clang->Cursor_isBitField(*field)) return import_refuse(in, *field, "a bit-field");
        const Shape *inner = import_shape(in, *field, clang->getCursorType(*field));
        if (!inner) return NULL;
        if (!*member || strchr(member, ' '))
            return import_refuse(in, *field, "a member without a name");
        PUSH(in->arena, shape.members, (Part){member, inner, shape.size});
        shape.size += inner->size;
        if (shape.size > MAX_TABLE_VALUES) break;
    }
    return sized(in, at, &shape, shape.size);
}

static const Shape *new_shape(Importer *in, CXCursor at, CXType type) {
    const Clang *clang = in->clang;
    const char *name = libclang_string(clang, clang->getTypeSpelling(type));
    switch (type.kind) {
    case CXType_Void: return &void_shape;
    case CXType_Bool: return import_scalar_shape(in, TYPE_BOOL);
    case CXType_Float: return import_scalar_shape(in, TYPE_F32);
    case CXType_Double: return import_scalar_shape(in, TYPE_F64);
    case CXType_Enum:
        return import_shape(in, at, clang->getEnumDeclIntegerType(clang->getTypeDeclaration(type)));
    case CXType_Record: return struct_shape(in, at, type, name);
    case CXType_ConstantArray: {
        Shape shape = {SHAPE_ARRAY, name,
                       .element = import_shape(in, at, clang->getArrayElementType(type))};
        int64_t length = MIN(clang->getArraySize(type), MAX_TABLE_VALUES + 1);
        return shape.element ? sized(in, at, &shape, length * shape.element->size) : NULL;
    }
    case CXType_Pointer:
    case CXType_IncompleteArray: return import_refuse(in, at, "a pointer");
    case CXType_VariableArray: return import_refuse(in, at, "an array whose size is not constant");
    default: break;
    }
    bool is_signed = type.kind >= CXType_Char_S && type.kind <= CXType_LongLong;
    if (!is_signed && (type.kind < CXType_Char_U || type.kind > CXType_ULongLong))
        return import_refuse(in, at, text_format(in->arena, "the type '%s'", name));
    return import_scalar_shape(in, type_integer((int)clang->Type_getSizeOf(type), is_signed));
}

const Shape *import_shape(Importer *in, CXCursor at, CXType type) {
    Lowering *l = in->unit->l;
    type = in->clang->getUnqualifiedType(in->clang->getCanonicalType(type));
    l->work += in->unit->shapes.count / 16;
    EACH (known, in->unit->shapes)
        if (in->clang->equalTypes(known->type, type)) return known->shape;
    if (!within_limits(l, in->function->at, NULL)) return NULL;
    l->depth++;
    const Shape *shape = new_shape(in, at, type);
    l->depth--;
    if (shape) PUSH(in->arena, in->unit->shapes, (KnownShape){type, shape});
    return shape;
}

const CTree *import_converted(Importer *in, const CTree *tree, const Shape *shape) {
    if (!tree || !shape) return NULL;
    if (shape_equal(tree->shape, shape)) return tree;
    bool is_scalar = shape->kind == SHAPE_SCALAR && tree->shape->kind == SHAPE_SCALAR;
    if (!is_scalar && shape->kind != SHAPE_VOID) {
        report_error(&in->unit->l->report, tree->at, "expected %s, not %s", shape->name,
                     tree->shape->name);
        return NULL;
    }
    CTree *converted =
        NEW(in->arena, (CTree){is_scalar ? C_CONVERT : C_BLOCK, tree->at, .shape = shape});
    PUSH(in->arena, converted->args, tree);
    return converted;
}

// Braces that are left out are followed by counting scalars: the next value goes to the largest
// part that starts where the last one ended.
static Part part_from(const Shape *shape, int offset) {
    Part part = {NULL, shape, 0};
    do {
        if (part.shape->kind == SHAPE_SCALAR) break;
        Part inner = shape_part_at(part.shape, offset - part.offset);
        part = (Part){NULL, inner.shape, part.offset + inner.offset};
    } while (part.offset < offset);
    return part;
}

static Part designated_part(Importer *in, const Shape *shape, Cursors designators) {
    Part part = {NULL, shape, 0};
    EACH (designator, designators) {
        Part inner = {0};
        if (designator->kind == CXCursor_MemberRef) {
            inner = shape_member(part.shape, libclang_name(in->clang, *designator));
        } else {
            const CTree *index = import_constant(in, *designator);
            if (!index) return inner;
            inner = shape_element(part.shape, index->values->i);
        }
        if (!inner.shape) return import_refuse(in, *designator, "this designator"), inner;
        part = (Part){NULL, inner.shape, part.offset + inner.offset};
    }
    return part;
}

static const CTree *import_part(Importer *in, CXCursor item, const Shape *shape, int offset) {
    Part part = {0};
    // A designated value is of no type, and has its designators and then the value below it.
    if (item.kind == CXCursor_UnexposedExpr && in->clang->getCursorType(item).kind == CXType_Void) {
        Cursors designators = libclang_children(in->clang, item);
        item = designators.at[--designators.count];
        part = designated_part(in, shape, designators);
        if (!part.shape) return NULL;
    } else if (offset < shape->size) {
        part = part_from(shape, offset);
    } else {
        return import_refuse(in, item, "a value past the end of what it initialises");
    }
    const CTree *value = item.kind == CXCursor_InitListExpr
                             ? import_initialiser(in, item, part.shape)
                             : import_expression(in, item);
    while (value && part.shape->kind != SHAPE_SCALAR && !shape_equal(part.shape, value->shape))
        part.shape = shape_part_at(part.shape, 0).shape;
    CTree *tree =
        import_tree(in, C_PART, item, part.shape, TREES(import_converted(in, value, part.shape)));
    if (tree) tree->offset = part.offset;
    return tree;
}

const CTree *import_initialiser(Importer *in, CXCursor cursor, const Shape *shape) {
    if (!shape) return NULL;
    if (cursor.kind != CXCursor_InitListExpr)
        return import_converted(in, import_expression(in, cursor), shape);
    Cursors items = libclang_children(in->clang, cursor);
    CTrees parts = {0};
    EACH (item, items) {
        int offset = parts.count ? LAST(parts)->offset + LAST(parts)->shape->size : 0;
        PUSH(in->arena, parts, import_part(in, *item, shape, offset));
        if (!LAST(parts)) return NULL;
    }
    return import_tree(in, C_AGGREGATE, cursor, shape, parts);
}
