// Imports expressions. Clang has made each conversion explicit, but those of compound assignments.
#include "front/c/import.h"

static const Shape *shape_of(Importer *in, CXCursor cursor) {
    return import_shape(in, cursor, in->clang->getCursorType(cursor));
}

// The expression's own type is looked at last, so that a fault is reported once, and where it
// starts.
static CTree *make(Importer *in, CKind kind, CXCursor cursor, CTrees args) {
    EACH (arg, args)
        if (!*arg) return NULL;
    return import_tree(in, kind, cursor, shape_of(in, cursor), args);
}

static const CTree *constant(Importer *in, CXCursor cursor, const Shape *shape, Value value) {
    CTree *tree = import_tree(in, C_CONSTANT, cursor, shape, NO_TREES);
    if (tree) tree->values = NEW(in->arena, value);
    return tree;
}

const CTree *import_integer(Importer *in, CXCursor cursor, int value) {
    return constant(in, cursor, import_scalar_shape(in, TYPE_I32), (Value){.i = value});
}

const CTree *import_constant(Importer *in, CXCursor cursor) {
    const Clang *clang = in->clang;
    const Shape *shape = shape_of(in, cursor);
    if (!shape) return NULL;
    CXEvalResult result = clang->Cursor_Evaluate(cursor);
    CXEvalResultKind kind = result ? clang->EvalResult_getKind(result) : CXEval_UnExposed;
    Value value = {0};
    if (kind == CXEval_Int) value.i = clang->EvalResult_getAsLongLong(result);
    if (kind == CXEval_Float) value.f = clang->EvalResult_getAsDouble(result);
    if (result) clang->EvalResult_dispose(result);
    if (kind != CXEval_Int && kind != CXEval_Float)
        return import_refuse(in, cursor, "this expression");
    return constant(in, cursor, shape,
                    value_convert(value, kind == CXEval_Int ? TYPE_I64 : TYPE_F64, shape->type));
}

static const CTree *import_name(Importer *in, CXCursor cursor) {
    CXCursor declaration = in->clang->getCursorReferenced(cursor);
    if (declaration.kind == CXCursor_EnumConstantDecl) return import_constant(in, cursor);
    if (declaration.kind == CXCursor_FunctionDecl)
        return import_refuse(in, cursor, "a pointer to a function");
    const CTree *tree = NULL;
    in->unit->l->work += in->variables.count / 16;
    EACH (variable, in->variables)
        if (in->clang->equalCursors(variable->declaration, declaration)) tree = variable->tree;
    if (!tree) tree = import_global(in, cursor, declaration);
    if (!tree) return NULL;
    CTree use = *tree;
    use.at = import_position(in, cursor);
    return NEW(in->arena, use);
}

// One that assigns, as ++ and += do, is the operator that it spells without its last character.
static const Operator *operator_of(Importer *in, CXString spelling, bool assigns, bool prefix) {
    const char *symbol = libclang_string(in->clang, spelling);
    return operator_find(symbol, strlen(symbol) - assigns, prefix);
}

static const CTree *import_unary(Importer *in, CXCursor cursor, CXCursor below) {
    enum CXUnaryOperatorKind kind = in->clang->getCursorUnaryOperatorKind(cursor);
    if (kind == CXUnaryOperator_AddrOf || kind == CXUnaryOperator_Deref)
        return import_refuse(in, cursor, "a pointer");
    if (kind == CXUnaryOperator_Extension) return import_expression(in, below);
    bool steps = kind >= CXUnaryOperator_PostInc && kind <= CXUnaryOperator_PreDec;
    const Operator *op =
        operator_of(in, in->clang->getUnaryOperatorKindSpelling(kind), steps, !steps);
    if (!op) return import_refuse(in, cursor, "this operator");
    const CTree *operand = import_expression(in, below);
    CTree *tree = steps ? make(in, C_ASSIGN, cursor, TREES(operand, import_integer(in, cursor, 1)))
                        : make(in, C_OPERATOR, cursor, TREES(operand));
    if (!tree) return NULL;
    tree->op = op;
    tree->yields_old = kind == CXUnaryOperator_PostInc || kind == CXUnaryOperator_PostDec;
    return tree;
}

// `a && b` is `a ? (bool)b : false`, as b may have side effects.
static const CTree *import_logical(Importer *in, CXCursor cursor, bool is_or, const CTree *a,
                                   const CTree *b) {
    const Shape *truth = import_scalar_shape(in, TYPE_BOOL);
    const CTree *known = constant(in, cursor, truth, (Value){.i = is_or}),
                *rest = import_converted(in, b, truth);
    const CTree *choice = import_tree(in, C_CHOICE, cursor, truth,
                                      TREES(a, is_or ? known : rest, is_or ? rest : known));
    return make(in, C_CONVERT, cursor, TREES(choice));
}

static const CTree *import_binary(Importer *in, CXCursor cursor, Cursors parts) {
    enum CXBinaryOperatorKind kind = in->clang->getCursorBinaryOperatorKind(cursor);
    const CTree *a = import_expression(in, parts.at[0]),
                *b = a ? import_expression(in, parts.at[1]) : NULL;
    if (kind == CXBinaryOperator_Comma) return make(in, C_COMMA, cursor, TREES(a, b));
    if (kind == CXBinaryOperator_Assign) return make(in, C_ASSIGN, cursor, TREES(a, b));
    if (kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr)
        return import_logical(in, cursor, kind == CXBinaryOperator_LOr, a, b);
    bool assigns = cursor.kind == CXCursor_CompoundAssignOperator;
    CTree *tree = make(in, assigns ? C_ASSIGN : C_OPERATOR, cursor, TREES(a, b));
    if (tree)
        tree->op = operator_of(in, in->clang->getBinaryOperatorKindSpelling(kind), assigns, false);
    return tree;
}

static const CTree *import_member(Importer *in, CXCursor cursor, CXCursor below) {
    const CTree *base = import_expression(in, below);
    if (!base) return NULL;
    Part member = shape_member(base->shape, libclang_name(in->clang, cursor));
    if (!member.shape) return import_refuse(in, cursor, "this member");
    CTree *tree = import_tree(in, C_MEMBER, cursor, member.shape, TREES(base));
    tree->offset = member.offset;
    return tree;
}

// This is the one place where an array may decay to a pointer. C also allows `2[a]`.
static const CTree *import_element(Importer *in, CXCursor cursor, Cursors parts) {
    const Clang *clang = in->clang;
    bool is_swapped =
        clang->getCanonicalType(clang->getCursorType(parts.at[1])).kind == CXType_Pointer;
    CXCursor base = parts.at[is_swapped];
    if (base.kind == CXCursor_UnexposedExpr) {
        Cursors decayed = libclang_children(clang, base);
        if (decayed.count == 1) base = decayed.at[0];
    }
    const CTree *array = import_expression(in, base);
    if (!array) return NULL;
    if (!array->shape->element) return import_refuse(in, cursor, "this subscript");
    return import_tree(in, C_ELEMENT, cursor, array->shape->element,
                       TREES(array, import_expression(in, parts.at[!is_swapped])));
}

// The names that the macros of <math.h> expand to, and C's for what foldc calls abs.
static const char *plain_name(const char *name) {
    if (text_starts(name, "__builtin_")) name += strlen("__builtin_");
    if (text_equal(name, "labs") || text_equal(name, "llabs")) return "abs";
    return text_equal(name, "isinf_sign") ? "isinf" : name;
}

static const CTree *import_external(Importer *in, CXCursor cursor, const char *name, CTrees args) {
    Function math;
    if (function_find(name, &math) && !unit_find_math(name, &math))
        return import_refuse(
            in, cursor,
            text_format(in->arena, "'%s', which is not defined in the spec or its headers,", name));
    bool is_known = function_find(plain_name(name), &math) && (math.floating || math.op == OP_ABS);
    if (!is_known || !args.count || args.count != math.arity)
        return import_refuse(in, cursor,
                             text_format(in->arena,
                                         "'%s', which is neither one of foldc's math functions nor "
                                         "defined in the spec or its headers,",
                                         plain_name(name)));
    if (!args.at[0]) return NULL;
    Type type = args.at[0]->shape->type;
    if (math.floating && !type_is_float(type)) type = TYPE_F64;
    EACH (arg, args)
        *arg = import_converted(in, *arg, import_scalar_shape(in, math.single ? TYPE_F32 : type));
    CTree *tree = make(in, C_MATH, cursor, args);
    if (tree) tree->math = NEW(in->arena, math);
    return tree;
}

static const CTree *import_helper(Importer *in, CXCursor cursor, CXCursor definition, CTrees args) {
    const CFunction *callee = import_function(in->unit, definition);
    if (!callee) return NULL;
    if (!callee->body)
        return import_refuse(in, cursor,
                             text_format(in->arena, "the recursive call of '%s'", callee->name));
    if (args.count != callee->parameters.count)
        return import_refuse(in, cursor, "a call with the wrong number of arguments");
    for (int i = 0; i < args.count; i++)
        args.at[i] = import_converted(in, args.at[i], callee->parameters.at[i]);
    CTree *tree = import_tree(in, C_CALL, cursor, callee->result, args);
    if (tree) tree->callee = callee;
    return tree;
}

static const CTree *import_call(Importer *in, CXCursor cursor, Cursors parts) {
    const Clang *clang = in->clang;
    CXCursor named = parts.at[0];
    while (named.kind == CXCursor_UnexposedExpr || named.kind == CXCursor_ParenExpr) {
        Cursors inner = libclang_children(clang, named);
        if (inner.count != 1) break;
        named = inner.at[0];
    }
    CXCursor callee = clang->getCursorReferenced(named),
             definition = clang->getCursorDefinition(callee);
    if (named.kind != CXCursor_DeclRefExpr || callee.kind != CXCursor_FunctionDecl)
        return import_refuse(in, cursor, "a call through a pointer");
    const char *name = libclang_name(clang, callee);
    if (text_starts(name, "__builtin_inf") || text_starts(name, "__builtin_nan") ||
        text_starts(name, "__builtin_huge_val"))
        return import_constant(in, cursor);
    Function math;
    bool is_defined = !clang->Cursor_isNull(definition);
    if (!is_defined && !function_find(plain_name(name), &math))
        return import_external(in, cursor, name, NO_TREES);
    CTrees args = {0};
    for (int i = 1; i < parts.count; i++) PUSH(in->arena, args, import_expression(in, parts.at[i]));
    return is_defined ? import_helper(in, cursor, definition, args)
                      : import_external(in, cursor, name, args);
}

static const CTree *import_cast(Importer *in, CXCursor cursor, CXCursor below) {
    const CTree *operand = import_expression(in, below);
    return operand ? import_converted(in, operand, shape_of(in, cursor)) : NULL;
}

static const CTree *import_choice(Importer *in, CXCursor cursor, Cursors parts) {
    const CTree *test = import_expression(in, parts.at[0]);
    const CTree *yes = test ? import_cast(in, cursor, parts.at[1]) : NULL;
    return make(in, C_CHOICE, cursor,
                TREES(test, yes, yes ? import_cast(in, cursor, parts.at[2]) : NULL));
}

// Of all that libclang does not name, only an implicit conversion has the extent of its operand.
static bool is_implicit_cast(const Clang *clang, CXCursor cursor, Cursors parts) {
    return parts.count == 1 &&
           clang->equalRanges(clang->getCursorExtent(cursor), clang->getCursorExtent(parts.at[0]));
}

static const CTree *import_by_kind(Importer *in, CXCursor cursor) {
    Cursors parts = libclang_children(in->clang, cursor);
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_UnaryExpr: return import_constant(in, cursor); // the last is sizeof
    case CXCursor_DeclRefExpr: return import_name(in, cursor);
    case CXCursor_ParenExpr: return import_expression(in, parts.at[0]);
    case CXCursor_UnaryOperator: return import_unary(in, cursor, parts.at[0]);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator: return import_binary(in, cursor, parts);
    case CXCursor_ConditionalOperator: return import_choice(in, cursor, parts);
    case CXCursor_MemberRefExpr: return import_member(in, cursor, parts.at[0]);
    case CXCursor_ArraySubscriptExpr: return import_element(in, cursor, parts);
    case CXCursor_CallExpr: return import_call(in, cursor, parts);
    case CXCursor_CStyleCastExpr: return import_cast(in, cursor, LAST(parts));
    case CXCursor_CompoundLiteralExpr:
        return import_initialiser(in, LAST(parts), shape_of(in, cursor));
    case CXCursor_StringLiteral: return import_refuse(in, cursor, "a string");
    case CXCursor_GenericSelectionExpr: return import_refuse(in, cursor, "_Generic");
    case CXCursor_StmtExpr: return import_refuse(in, cursor, "a statement inside an expression");
    case CXCursor_UnexposedExpr:
        if (is_implicit_cast(in->clang, cursor, parts)) return import_cast(in, cursor, parts.at[0]);
        break;
    default: break;
    }
    return import_refuse(in, cursor, "this expression");
}

const CTree *import_expression(Importer *in, CXCursor cursor) {
    return import_nested(in, cursor, import_by_kind);
}
