// Declares the functions of a c { }, and reports clang's errors in foldc's form.
#include "front/c/unit.h"

#include "front/c/helpers.h"

static const char *file_name(const Unit *unit, CXFile file) {
    const char *name = libclang_string(unit->clang, unit->clang->getFileName(file));
    while (text_starts(name, "./")) name += 1 + strspn(name + 1, "/");
    return name;
}

static Position position_in_spec(const Unit *unit, size_t offset) {
    EACH (piece, unit->pieces) {
        size_t length = piece->length;
        if (offset < length || piece == &LAST(unit->pieces))
            return (Position){piece->at.source,
                              piece->at.offset + (piece->is_copy ? MIN(offset, length - 1) : 0)};
        offset -= length;
    }
    return NOWHERE;
}

Position unit_position(Unit *unit, CXSourceLocation location) {
    CXFile file = NULL;
    unsigned offset = 0;
    unit->clang->getFileLocation(location, &file, NULL, NULL, &offset);
    if (!file) return LAST(unit->pieces).at;
    const char *name = file_name(unit, file);
    if (text_equal(name, UNIT_PATH)) return position_in_spec(unit, offset);
    EACH (header, unit->headers)
        if (text_equal((*header)->name, name)) return (Position){*header, offset};
    Source header = {.name = name};
    const char *text = unit->clang->getFileContents(unit->parsed, file, &header.length);
    if (!text) return LAST(unit->pieces).at;
    header.text = text_slice(unit->l->arena, text, header.length);
    PUSH(unit->l->arena, unit->headers, NEW(unit->l->arena, header));
    return (Position){LAST(unit->headers), offset};
}

typedef struct {
    Position at;
    const char *message;
    bool is_note, in_system_header;
} Complaint;
typedef LIST(Complaint) Complaints;

// The name that follows `lead` in a message, up to its closing quote; or null.
static Name *quoted_name(Lowering *l, const char *message, const char *lead) {
    if (!text_starts(message, lead)) return NULL;
    return name_intern(&l->names, message + strlen(lead), strcspn(message + strlen(lead), "'"));
}

static Complaint complaint_of(Unit *unit, CXDiagnostic diagnostic) {
    const Clang *clang = unit->clang;
    CXSourceLocation location = clang->getDiagnosticLocation(diagnostic);
    return (Complaint){unit_position(unit, location),
                       libclang_string(clang, clang->getDiagnosticSpelling(diagnostic)),
                       clang->getDiagnosticSeverity(diagnostic) == CXDiagnostic_Note,
                       clang->Location_isInSystemHeader(location)};
}

// Clang's errors with their notes; and of its warnings, those of an #if that takes a const for 0.
static Complaints gather_complaints(Unit *unit) {
    const Clang *clang = unit->clang;
    Lowering *l = unit->l;
    Complaints complaints = {0};
    for (unsigned i = 0; i < clang->getNumDiagnostics(unit->parsed); i++) {
        CXDiagnostic diagnostic = clang->getDiagnostic(unit->parsed, i);
        Complaint complaint = complaint_of(unit, diagnostic);
        const Name *name = quoted_name(l, complaint.message, "'");
        if (clang->getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) {
            const Source *source = complaint.at.source;
            const char *advice =
                source ? lexer_lookalike(l->arena, source->text + complaint.at.offset) : NULL;
            if (advice) complaint.message = advice;
            PUSH(l->arena, complaints, complaint);
            CXDiagnosticSet notes = clang->getChildDiagnostics(diagnostic);
            for (unsigned k = 0; k < MIN(clang->getNumDiagnosticsInSet(notes), 2); k++) {
                Complaint note = complaint_of(unit, clang->getDiagnosticInSet(notes, k));
                if (!text_starts(note.message, "in file included from"))
                    PUSH(l->arena, complaints, note);
            }
        } else if (name && name->symbol && name->symbol->kind == SYMBOL_CONST &&
                   strstr(complaint.message, "evaluates to 0")) {
            complaint.message = text_format(
                l->arena, "#if cannot see the const '%s'; a plain 'if' on it costs nothing",
                name->text);
            PUSH(l->arena, complaints, complaint);
        }
        clang->disposeDiagnostic(diagnostic);
    }
    return complaints;
}

// Returns whether there was anything to add.
static bool amend(Piece *piece, const Text *text) {
    piece->text = text_format(text->arena, "%s%s", piece->text, text_string(text));
    piece->length += text->length;
    return text->length;
}

// Many programs have a sigmoid, and not all mean the same by it.
bool unit_find_math(const char *name, Function *function) {
    return function_find(name, function) && function->op != OP_SIGMOID;
}

// A math function that <math.h> lacks, such as rsqrt, is declared only once it is missed: many
// headers define their own. Returns whether any was.
static bool declare_missed_math(Unit *unit, Complaints complaints) {
    Text text = {.arena = unit->l->arena};
    EACH (complaint, complaints) {
        const Name *name =
            quoted_name(unit->l, complaint->message, "call to undeclared function '");
        Function function;
        if (!name || !unit_find_math(name->text, &function) || !function.floating) continue;
        const char *type = function.single ? "float" : "double";
        text_addf(&text, "%s %s(%s", type, name->text, type);
        for (int i = 1; i < function.arity; i++) text_addf(&text, ", %s", type);
        text_add(&text, ");\n");
    }
    return amend(unit->pieces.at, &text);
}

// A helper may hide a math function, even with another type, so one that clashes with <math.h> is
// renamed for clang. Returns whether any was.
static bool rename_hiding_helpers(Unit *unit, Complaints complaints) {
    static const char *const leads[] = {"conflicting types for '", "static declaration of '"};
    Text text = {.arena = unit->l->arena};
    EACH (complaint, complaints)
        for (int i = 0; i < COUNT_OF(leads); i++) {
            const Name *name = quoted_name(unit->l, complaint->message, leads[i]);
            if (name && unit_find_math(name->text, &(Function){0}))
                text_addf(&text, "#define %s " RENAMED "%s\n", name->text, name->text);
        }
    return amend(&LAST(unit->pieces) - 2, &text); // so that earlier items keep the library's;
}

// A const may be called `remainder` or `time`. In C the name then stays the library's, so the
// declaration that clashed is withdrawn. Returns whether any was.
static bool yield_to_library(Unit *unit, Complaints complaints) {
    bool yielded = false;
    for (int i = 1; i < complaints.count; i++) {
        Complaint error = complaints.at[i - 1], note = complaints.at[i];
        if (error.is_note || !note.is_note || error.in_system_header == note.in_system_header)
            continue;
        Position own = error.in_system_header ? note.at : error.at;
        EACH (piece, unit->pieces)
            if (!piece->is_copy && piece != unit->pieces.at && piece->at.source == own.source &&
                piece->at.offset == own.offset) {
                *piece = (Piece){.text = ""};
                yielded = true;
            }
    }
    return yielded;
}

static bool check(Unit *unit, Position at) {
    Report *report = &unit->l->report;
    if (!unit_is_safe_to_parse(unit))
        return report_error(
            report, at,
            "clang cannot parse this C: it is nested too deeply, or takes more than %d ms",
            MAX_CLANG_MS);
    bool parsed = unit_parse(unit);
    if (parsed) {
        Complaints first = gather_complaints(unit);
        bool amended = yield_to_library(unit, first);
        amended |= declare_missed_math(unit, first);
        amended |= rename_hiding_helpers(unit, first);
        if (amended) parsed = unit_parse(unit);
    }
    if (!parsed) return report_error(report, at, "libclang could not parse this C");
    Complaints complaints = gather_complaints(unit);
    EACH (complaint, complaints)
        if (complaint->is_note)
            report_note(report, complaint->at, complaint->message);
        else
            report_error(report, complaint->at, "%s", complaint->message);
    return !complaints.count;
}

static void note_header(CXFile file, CXSourceLocation *stack, unsigned depth, CXClientData data) {
    const Unit *unit = data;
    const Clang *clang = unit->clang;
    (void)stack;
    if (!depth ||
        clang->Location_isInSystemHeader(clang->getLocationForOffset(unit->parsed, file, 0)))
        return;
    const char *name = file_name(unit, file);
    EACH (known, unit->l->headers)
        if (text_equal(*known, name)) return;
    PUSH(unit->l->arena, unit->l->headers, name);
}

static void bind_helpers(Unit *unit, size_t from) {
    const Clang *clang = unit->clang;
    Lowering *l = unit->l;
    Cursors declarations = unit_declarations(unit);
    EACH (cursor, declarations) {
        if (cursor->kind != CXCursor_FunctionDecl || !clang->isCursorDefinition(*cursor)) continue;
        const char *text = libclang_name(clang, *cursor);
        Name *name = name_intern(&l->names, text, strlen(text));
        Helper helper = {name, name->helper ? name->helper->from : from, unit, *cursor,
                         .outer = name->helper};
        name->helper = NEW(l->arena, helper);
        PUSH(l->arena, l->helpers, name->helper);
    }
}

// After an error in C the run stops, as each later unit would repeat it.
void declare_c(Lowering *l, const Statement *s) {
    const Clang *clang =
        l->units ? l->units->clang : libclang_open(l->arena, l->options->libclang_apart);
    if (!clang) {
        diag_fail(l->report.diag, EXIT_MISSING, s->at,
                  "c { } needs libclang 17 or later; install it (on Debian, the package "
                  "libclang-19-dev), or name its file in FOLDC_LIBCLANG");
        l->report.errors++;
        l->report.stopped = true;
        return;
    }
    Unit *unit = NEW(l->arena, (Unit){l, clang, clang->createIndex(0, 0), .earlier = l->units});
    l->units = unit;
    unit_gather_pieces(unit, l->frame->unit, s);
    l->frame->unit = unit;
    if (!check(unit, s->at)) {
        l->report.stopped = true;
        return;
    }
    clang->getInclusions(unit->parsed, note_header, unit);
    bind_helpers(unit, s->end);
}

void helpers_leave(Lowering *l) {
    for (; l->helpers.count > l->frame->outer_helpers; l->helpers.count--)
        LAST(l->helpers)->name->helper = LAST(l->helpers)->outer;
}

void helpers_close(Lowering *l) {
    for (const Unit *unit = l->units; unit; unit = unit->earlier) {
        unit->clang->disposeTranslationUnit(unit->parsed);
        unit->clang->disposeIndex(unit->index);
    }
}
