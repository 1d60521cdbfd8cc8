// libclang, opened only when a spec has C in it: that saves 30 ms, and lets foldc run without it.
#ifndef FOLDC_FRONT_C_LIBCLANG_H
#define FOLDC_FRONT_C_LIBCLANG_H

#include "util/text.h"

#include <clang-c/Index.h>

// The operators' kinds are the youngest of these; they came with version 17.
// clang-format off
#define LIBCLANG_FUNCTIONS(X) \
    X(Cursor_Evaluate) X(Cursor_getArgument) X(Cursor_getNumArguments) \
    X(Cursor_getStorageClass) X(Cursor_getVarDeclInitializer) X(Cursor_isBitField) \
    X(Cursor_isNull) X(Cursor_isVariadic) X(EvalResult_dispose) X(EvalResult_getAsDouble) \
    X(EvalResult_getAsLongLong) X(EvalResult_getKind) X(Location_isInSystemHeader) \
    X(Type_getSizeOf) X(Type_visitFields) X(createIndex) X(disposeDiagnostic) X(disposeIndex) \
    X(disposeString) X(disposeTranslationUnit) X(equalCursors) X(equalRanges) X(equalTypes) \
    X(getArrayElementType) X(getArraySize) X(getBinaryOperatorKindSpelling) X(getCString) \
    X(getCanonicalType) X(getChildDiagnostics) X(getClangVersion) \
    X(getCursorBinaryOperatorKind) X(getCursorDefinition) X(getCursorExtent) \
    X(getCursorLocation) X(getCursorPrettyPrinted) X(getCursorReferenced) \
    X(getCursorResultType) X(getCursorSpelling) X(getCursorType) X(getCursorUnaryOperatorKind) \
    X(getDiagnostic) X(getDiagnosticInSet) X(getDiagnosticLocation) X(getDiagnosticSeverity) \
    X(getDiagnosticSpelling) X(getEnumDeclIntegerType) X(getFileContents) X(getFileLocation) \
    X(getFileName) X(getInclusions) X(getLocationForOffset) X(getNumDiagnostics) \
    X(getNumDiagnosticsInSet) X(getTranslationUnitCursor) X(getTypeDeclaration) \
    X(getTypeSpelling) X(getUnaryOperatorKindSpelling) X(getUnqualifiedType) \
    X(isConstQualifiedType) X(isCursorDefinition) X(isExpression) X(parseTranslationUnit2) \
    X(IndexAction_create) X(indexSourceFile) X(visitChildren)
// clang-format on

typedef struct {
    Arena *arena;
    const char *path;
    const char *resources; // holds <stddef.h> and its kin, which only Debian's build finds unaided
#define X(name) __typeof__(clang_##name) *(name);
    LIBCLANG_FUNCTIONS(X)
#undef X
} Clang;

// The newest that is installed, or the one that $FOLDC_LIBCLANG names. Null if that will not do.
// `apart`, it shares no library with the rest of the process, which can be had only a few times.
const Clang *libclang_open(Arena *arena, bool apart);

// Disposes of the original.
const char *libclang_string(const Clang *clang, CXString string);
// As the user wrote it, if a macro has put RENAMED before it.
#define RENAMED "foldc_own_"
const char *libclang_name(const Clang *clang, CXCursor cursor);

typedef LIST(CXCursor) Cursors;
Cursors libclang_children(const Clang *clang, CXCursor cursor);
Cursors libclang_fields(const Clang *clang, CXType record);

#endif
