// Imports functions, their statements, and const globals.
#include "front/c/import.h"

static const CTree *import_statement(Importer *in, CXCursor cursor);

Position import_position(Importer *in, CXCursor cursor) {
    return unit_position(in->unit, in->clang->getCursorLocation(cursor));
}

void *import_refuse(Importer *in, CXCursor cursor, const char *what) {
    report_error(&in->unit->l->report, import_position(in, cursor), "%s cannot be translated",
                 what);
    return NULL;
}

CTree *import_tree(Importer *in, CKind kind, CXCursor cursor, const Shape *shape, CTrees args) {
    if (!shape) return NULL;
    CTree tree = {kind, import_position(in, cursor), shape, .scalars = in->scalars};
    EACH (arg, args) {
        if (!*arg) return NULL;
        PUSH(in->arena, tree.args, *arg);
    }
    return NEW(in->arena, tree);
}

const CTree *import_nested(Importer *in, CXCursor cursor,
                           const CTree *import(Importer *, CXCursor)) {
    Lowering *l = in->unit->l;
    l->work += WORK_PER_CURSOR;
    if (l->depth > MAX_C_DEPTH)
        report_limit(&l->report, import_position(in, cursor), "this C is nested too deeply",
                     MAX_C_DEPTH);
    if (!within_limits(l, in->function->at, NULL)) return NULL;
    l->depth++;
    const CTree *tree = import(in, cursor);
    l->depth--;
    return tree;
}

static const CTree *statement(Importer *in, CXCursor cursor) {
    return import_nested(in, cursor, import_statement);
}

static CTree *make(Importer *in, CKind kind, CXCursor cursor, CTrees args) {
    return import_tree(in, kind, cursor, &void_shape, args);
}

static const CTree *add_variable(Importer *in, CXCursor declaration, const Shape *shape) {
    CTree *tree = import_tree(in, C_VARIABLE, declaration, shape, NO_TREES);
    if (!tree) return NULL;
    tree->offset = in->scalars;
    in->scalars += shape->size;
    in->function->scalars = MAX(in->function->scalars, in->scalars);
    PUSH(in->arena, in->variables, (Local){declaration, tree});
    if (in->scalars <= MAX_C_SCALARS) return tree;
    report_limit(&in->unit->l->report, tree->at, "this function's variables hold too many scalars",
                 MAX_C_SCALARS);
    return NULL;
}

static const CTree *import_local(Importer *in, CXCursor cursor) {
    const Shape *shape = import_shape(in, cursor, in->clang->getCursorType(cursor));
    const CTree *variable = add_variable(in, cursor, shape);
    if (!variable) return NULL;
    CXCursor value = in->clang->Cursor_getVarDeclInitializer(cursor);
    CTree *tree = in->clang->Cursor_isNull(value)
                      ? import_tree(in, C_DECLARE, cursor, shape, NO_TREES)
                      : import_tree(in, C_DECLARE, cursor, shape,
                                    TREES(import_initialiser(in, value, shape)));
    if (tree) tree->offset = variable->offset;
    return tree;
}

// Adds a statement to a block. Each variable becomes a statement of its own, as does each label
// if the block is a switch's.
static bool add_statement(Importer *in, CXCursor cursor, CTrees *block, bool in_switch) {
    while (in_switch && (cursor.kind == CXCursor_CaseStmt || cursor.kind == CXCursor_DefaultStmt)) {
        Cursors parts = libclang_children(in->clang, cursor);
        PUSH(in->arena, *block,
             make(in, C_LABEL, cursor,
                  parts.count > 1 ? TREES(import_expression(in, parts.at[0])) : NO_TREES));
        if (!LAST(*block)) return false;
        cursor = LAST(parts);
    }
    if (cursor.kind != CXCursor_DeclStmt) {
        PUSH(in->arena, *block, statement(in, cursor));
        return LAST(*block);
    }
    Cursors declarations = libclang_children(in->clang, cursor);
    EACH (each, declarations) {
        if (each->kind != CXCursor_VarDecl) continue;
        enum CX_StorageClass storage = in->clang->Cursor_getStorageClass(*each);
        if (storage == CX_SC_Static || storage == CX_SC_Extern)
            continue; // a global, once it is used
        PUSH(in->arena, *block, import_nested(in, *each, import_local));
        if (!LAST(*block)) return false;
    }
    return true;
}

static const CTree *import_switch(Importer *in, CXCursor cursor, Cursors parts) {
    CTrees items = {0};
    int outer_scalars = in->scalars;
    PUSH(in->arena, items, import_expression(in, parts.at[0]));
    Cursors body = {.at = &parts.at[1], .count = 1};
    if (body.at->kind == CXCursor_CompoundStmt) body = libclang_children(in->clang, *body.at);
    EACH (each, body)
        if (!add_statement(in, *each, &items, true)) return NULL;
    bool has_default = false;
    EACH (item, items) has_default |= *item && (*item)->kind == C_LABEL && !(*item)->args.count;
    if (!has_default) PUSH(in->arena, items, make(in, C_LABEL, cursor, NO_TREES));
    CTree *tree = make(in, C_SWITCH, cursor, items);
    if (tree) tree->offset = outer_scalars;
    return tree;
}

// libclang leaves out the clauses that are absent, and a macro may hide the tokens. The listing
// has neither fault: its next `for` is this one, and has a line to itself.
static void find_clauses(Importer *in, int count, bool *has_first, bool *has_step) {
    const char *line = NULL, *end = in->listing;
    do {
        line = end + strspn(end, "\n ");
        end = line + strcspn(line, "\n");
    } while (*line && !text_starts(line, "for ("));
    in->listing = end;
    while (end > line && *end != ')') end--;
    *has_first = count == 3 || !text_starts(line, "for (;");
    *has_step = count == 3 || (end > line && end[-1] != ';');
}

static const CTree *import_for(Importer *in, CXCursor cursor, Cursors parts) {
    bool has_first = false, has_step = false;
    find_clauses(in, parts.count - 1, &has_first, &has_step);
    int tests = parts.count - 1 - has_first - has_step;
    if (tests < 0 || tests > 1) return import_refuse(in, cursor, "this form of 'for'");
    CTrees block = {0};
    if (has_first && !add_statement(in, parts.at[0], &block, false)) return NULL;
    const CTree *test =
        tests ? import_expression(in, parts.at[has_first]) : import_integer(in, cursor, 1);
    const CTree *step =
        has_step ? statement(in, parts.at[parts.count - 2]) : make(in, C_BLOCK, cursor, NO_TREES);
    PUSH(in->arena, block, make(in, C_LOOP, cursor, TREES(test, statement(in, LAST(parts)), step)));
    return make(in, C_BLOCK, cursor, block);
}

static const CTree *import_while(Importer *in, CXCursor cursor, Cursors parts) {
    bool runs_first = cursor.kind == CXCursor_DoStmt;
    const CTree *test = import_expression(in, parts.at[runs_first]);
    CTree *loop = make(
        in, C_LOOP, cursor,
        TREES(test, statement(in, parts.at[!runs_first]), make(in, C_BLOCK, cursor, NO_TREES)));
    if (loop) loop->runs_first = runs_first;
    return loop;
}

static const CTree *import_if(Importer *in, CXCursor cursor, Cursors parts) {
    const CTree *test = import_expression(in, parts.at[0]), *yes = statement(in, parts.at[1]);
    const CTree *no =
        parts.count > 2 ? statement(in, parts.at[2]) : make(in, C_BLOCK, cursor, NO_TREES);
    return make(in, C_CHOICE, cursor, TREES(test, yes, no));
}

static const CTree *import_block(Importer *in, CXCursor cursor, Cursors parts) {
    CTrees block = {0};
    EACH (part, parts)
        if (!add_statement(in, *part, &block, false)) return NULL;
    return make(in, C_BLOCK, cursor, block);
}

static const CTree *import_in_scope(Importer *in, CXCursor cursor) {
    Cursors parts = libclang_children(in->clang, cursor);
    switch (cursor.kind) {
    case CXCursor_NullStmt:
    case CXCursor_CompoundStmt: return import_block(in, cursor, parts);
    case CXCursor_IfStmt: return import_if(in, cursor, parts);
    case CXCursor_SwitchStmt: return import_switch(in, cursor, parts);
    case CXCursor_ForStmt: return import_for(in, cursor, parts);
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt: return import_while(in, cursor, parts);
    case CXCursor_BreakStmt: return make(in, C_BREAK, cursor, NO_TREES);
    case CXCursor_ContinueStmt: return make(in, C_CONTINUE, cursor, NO_TREES);
    case CXCursor_ReturnStmt:
        if (!parts.count) return make(in, C_RETURN, cursor, NO_TREES);
        return make(
            in, C_RETURN, cursor,
            TREES(import_converted(in, import_expression(in, parts.at[0]), in->function->result)));
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
        return import_refuse(in, cursor, "a label inside another statement of its switch");
    case CXCursor_GotoStmt:
    case CXCursor_LabelStmt: return import_refuse(in, cursor, "'goto' and its labels");
    case CXCursor_GCCAsmStmt: return import_refuse(in, cursor, "assembly");
    case CXCursor_UnexposedStmt: // one with an attribute, or under `#pragma unroll`
        if (parts.count == 1) return statement(in, parts.at[0]);
        break;
    default: break;
    }
    return import_refuse(in, cursor, "this statement");
}

static const CTree *import_statement(Importer *in, CXCursor cursor) {
    if (in->clang->isExpression(cursor.kind)) return import_expression(in, cursor);
    int variables = in->variables.count, scalars = in->scalars;
    const CTree *tree = import_in_scope(in, cursor);
    in->variables.count = variables;
    in->scalars = scalars;
    return tree;
}

// libclang does not tell GNU C's ranges, `[0 ... 3] =` and `case 0 ... 3:`, from two operands.
static bool start_listing(Importer *in, CXCursor cursor) {
    in->listing = libclang_string(in->clang, in->clang->getCursorPrettyPrinted(cursor, NULL));
    return !strstr(in->listing, " ... ") ||
           import_refuse(in, cursor, "the range '...' in this declaration");
}

static const CTree *import_body(Importer *in, CXCursor definition) {
    const Clang *clang = in->clang;
    if (clang->Cursor_isVariadic(definition) && clang->Cursor_getNumArguments(definition))
        return import_refuse(in, definition, "a function with variable arguments");
    in->function->result = import_shape(in, definition, clang->getCursorResultType(definition));
    for (int i = 0; i < clang->Cursor_getNumArguments(definition); i++) {
        CXCursor parameter = clang->Cursor_getArgument(definition, (unsigned)i);
        const Shape *shape = import_shape(in, parameter, clang->getCursorType(parameter));
        if (shape && shape->kind == SHAPE_ARRAY)
            return import_refuse(in, parameter, "an array parameter, which is a pointer,");
        if (!add_variable(in, parameter, shape)) return NULL;
        PUSH(in->arena, in->function->parameters, shape);
    }
    if (!in->function->result || !start_listing(in, definition)) return NULL;
    Cursors parts = libclang_children(clang, definition);
    EACH (part, parts)
        if (part->kind == CXCursor_CompoundStmt) return statement(in, *part);
    return import_refuse(in, definition, "a function without a body");
}

static Importer importer_of(Unit *unit, CXCursor declaration) {
    Importer in = {unit, unit->clang, unit->l->arena, .listing = ""};
    in.function = NEW(in.arena, (CFunction){libclang_name(in.clang, declaration),
                                            .at = import_position(&in, declaration)});
    return in;
}

static const Import *find_import(const Unit *unit, CXCursor definition) {
    unit->l->work += unit->imports.count / 16;
    EACH (import, unit->imports)
        if (unit->clang->equalCursors(import->cursor, definition)) return import;
    return NULL;
}

const CFunction *import_function(Unit *unit, CXCursor definition) {
    const Import *known = find_import(unit, definition);
    if (known) return known->function->broken ? NULL : known->function;
    Importer in = importer_of(unit, definition);
    PUSH(in.arena, unit->imports, (Import){definition, .function = in.function});
    in.function->body = import_nested(&in, definition, import_body);
    in.function->broken = !in.function->body;
    return in.function->broken ? NULL : in.function;
}

// The value is evaluated as if a function returned it.
static const CTree *compute_global(Importer *in, CXCursor definition) {
    CFunction *function = in->function;
    function->result = import_shape(in, definition, in->clang->getCursorType(definition));
    if (!function->result || !start_listing(in, definition)) return NULL;
    CXCursor value = in->clang->Cursor_getVarDeclInitializer(definition);
    function->body =
        make(in, C_RETURN, definition, TREES(import_initialiser(in, value, function->result)));
    Node **nodes = function->body ? c_evaluate(in->unit->l, function, NULL) : NULL;
    if (!nodes) return NULL;
    Value *values = NEW_ARRAY(in->arena, Value, function->result->size);
    for (int i = 0; i < function->result->size; i++) values[i] = nodes[i]->value;
    CTree *constant = import_tree(in, C_CONSTANT, definition, function->result, NO_TREES);
    constant->values = values;
    return constant;
}

const CTree *import_global(Importer *in, CXCursor use, CXCursor declaration) {
    const Clang *clang = in->clang;
    const char *name = libclang_name(clang, declaration);
    if (!clang->isConstQualifiedType(clang->getCanonicalType(clang->getCursorType(declaration))))
        return import_refuse(
            in, use,
            text_format(in->arena, "'%s', a global or static variable that is not const,", name));
    CXCursor definition = clang->getCursorDefinition(declaration);
    if (clang->Cursor_isNull(clang->Cursor_getVarDeclInitializer(definition)))
        return import_refuse(
            in, use,
            text_format(in->arena, "'%s', whose value is not in the spec or its headers,", name));
    const Import *known = find_import(in->unit, definition);
    if (known) return known->constant;
    Importer own = importer_of(in->unit, definition);
    const CTree *constant = import_nested(&own, definition, compute_global);
    PUSH(in->arena, in->unit->imports, (Import){definition, .constant = constant});
    return constant;
}
