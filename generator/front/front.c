// The front end from top to bottom: check the encoding, parse, and lower each item of the file.
#include "front/c/helpers.h"

static void add_settings(Lowering *l, const Statement *s) {
    EACH (setting, s->settings) PUSH(l->arena, l->kernel->settings, *setting);
}

static void (*const declarers[STATEMENT_COUNT])(Lowering *, const Statement *) = {
    [STATEMENT_CONST] = declare_const,   [STATEMENT_TABLE] = declare_table,
    [STATEMENT_TYPE] = declare_type,     [STATEMENT_C] = declare_c,
    [STATEMENT_IN] = declare_tensor,     [STATEMENT_OUT] = declare_tensor,
    [STATEMENT_PARAM] = declare_param,   [STATEMENT_OVER] = declare_over,
    [STATEMENT_WINDOW] = declare_window, [STATEMENT_BOUNDARY] = declare_boundary,
    [STATEMENT_LET] = declare_let,       [STATEMENT_ASSIGN] = declare_assignment,
    [STATEMENT_SCHEDULE] = add_settings, [STATEMENT_INOUT] = declare_tensor,
};

// Each relies on those before it, so none runs after an error.
static void (*const rounds[])(Lowering *) = {settle_axes, check_output_dims, settle_arguments,
                                             place_windows};

static void use_frame(Lowering *l, Frame *frame) {
    l->frame = frame;
    l->kernel = frame->kernel;
    l->g = frame->kernel->graph;
}

static void open_frame(Lowering *l, Kernel kernel) {
    kernel.graph = NEW(l->arena, (Graph){.arena = l->arena});
    Frame frame = {NEW(l->arena, kernel),
                   TYPE_F32,
                   .unit = l->frame ? l->frame->unit : NULL,
                   .moves.arena = l->arena,
                   .outer_symbols = l->symbols.count,
                   .outer_helpers = l->helpers.count};
    use_frame(l, NEW(l->arena, frame));
}

static void close_frame(Lowering *l) {
    for (int i = l->frame->outer_symbols; i < l->symbols.count; i++) {
        const Symbol *symbol = l->symbols.at[i];
        Definition *definition = symbol->word.name->definition;
        if (definition && symbol->kind != SYMBOL_TENSOR && symbol->kind != SYMBOL_LET)
            definition->used = true;
    }
    scope_leave(l, l->frame->outer_symbols);
    helpers_leave(l);
}

static bool is_definition(const Statement *s) {
    return s->kind == STATEMENT_KERNEL || s->kind == STATEMENT_PROGRAM;
}

static bool is_wanted(const Lowering *l, const Statement *s) {
    return !l->options->kernel || text_equal(l->options->kernel, s->word.name->text);
}

// A kernel that is only declared is there so that -D may name what is in it.
typedef enum { DECLARED, WANTED, CALLED } Purpose;

// Whether nothing in this kernel has failed, given the count of errors before it.
static bool is_sound(const Lowering *l, int errors) {
    return l->report.errors == errors && !l->frame->uses_broken;
}

// Returns null if it has an error.
static Kernel *lower_definition(Lowering *l, const Statement *s, Purpose purpose) {
    Frame *file = l->frame;
    int errors = l->report.errors;
    Program *program = s->kind == STATEMENT_PROGRAM ? NEW_ARRAY(l->arena, Program, 1) : NULL;
    open_frame(l, (Kernel){.name = s->word.name->text,
                           .at = s->word.at,
                           .kind = s->kernel_kind,
                           .program = program,
                           .has_scratch = program});
    l->frame->is_callee = purpose == CALLED;
    Kernel *kernel = l->kernel;
    EACH (inner, s->body)
        if (!l->report.stopped && !(*inner)->results.count && declarers[(*inner)->kind])
            declarers[(*inner)->kind](l, *inner);
    if (program && purpose && is_sound(l, errors)) lower_program(l, s->body);
    for (int i = 0; i < COUNT_OF(rounds) && !program && purpose && is_sound(l, errors); i++)
        rounds[i](l);
    if (l->frame->has_windows && is_sound(l, errors) && !l->report.stopped)
        lower_outputs(l, s->body);
    if (!is_sound(l, errors)) kernel = NULL;
    close_frame(l);
    use_frame(l, file);
    return kernel;
}

// Under -D, a kernel that is both wanted and called is lowered for each, and warns only once.
static void lower_item(Lowering *l, const Statement *s, Spec *spec) {
    bool is_called = s->word.name->is_called;
    Kernel *kernel = lower_definition(l, s,
                                      is_wanted(l, s) ? WANTED
                                      : is_called     ? CALLED
                                                      : DECLARED);
    if (kernel && is_wanted(l, s)) PUSH(l->arena, spec->kernels, kernel);
    if (kernel && is_wanted(l, s) && is_called && l->options->definitions.count) {
        int warnings = l->report.warnings;
        l->report.warnings = MAX_ERRORS;
        kernel = lower_definition(l, s, CALLED);
        l->report.warnings = warnings;
    }
    PUSH(l->arena, l->callees, (Callee){s->word.name, is_called ? kernel : NULL});
}

static void mark_calls(Statements body) {
    EACH (each, body) {
        const Statement *s = *each;
        if (s->kind == STATEMENT_REPEAT) mark_calls(s->body);
        if (s->results.count && s->value->kind == EXPR_CALL) s->value->name->is_called = true;
    }
}

// A program calls only what stands above it.
static void find_callees(const Lowering *l, Statements items) {
    for (int i = items.count - 1; i >= 0; i--) {
        const Statement *s = items.at[i];
        if (s->kind == STATEMENT_PROGRAM && (is_wanted(l, s) || s->word.name->is_called))
            mark_calls(s->body);
    }
}

static bool name_kernel(Lowering *l, Word word, Strings *names) {
    EACH (name, *names)
        if (*name == word.name->text)
            return report_error(&l->report, word.at, "there is already a kernel '%s'", *name);
    PUSH(l->arena, *names, word.name->text);
    return names->count <= MAX_KERNELS ||
           report_limit(&l->report, word.at, "too many kernels", MAX_KERNELS);
}

static void lower_file(Lowering *l, const Source *source, Statements items, Spec *spec) {
    Strings names = {0};
    Text text = {.arena = l->arena};
    size_t done = 0;
    open_frame(l, (Kernel){0});
    find_callees(l, items);
    EACH (item, items) {
        const Statement *s = *item;
        if (l->report.stopped) break;
        if (!is_definition(s) || is_wanted(l, s) || s->word.name->is_called)
            text_append(&text, source->text + done, s->end - done);
        done = s->end;
        if (!is_definition(s))
            declarers[s->kind](l, s);
        else if (name_kernel(l, s->word, &names))
            lower_item(l, s, spec);
    }
    spec->text = text_string(&text) + strspn(text_string(&text), "\r\n");
    if (!l->report.errors) settle_arguments(l); // for the dims of the file's tables
    close_frame(l);
    if (!names.count)
        report_error(&l->report, (Position){source, 0}, "the spec has no reduce, stencil or pool");
    else if (!spec->kernels.count && !l->report.errors)
        report_error(&l->report, NOWHERE, "%s has no kernel '%s', only %s", source->name,
                     l->options->kernel, text_join(l->arena, names, ", "));
}

// The last definition of a name wins.
static bool bind_definitions(Lowering *l) {
    EACH (text, l->options->definitions) {
        size_t length = strcspn(*text, "=");
        if (!length || !(*text)[length]) {
            diag_fail(l->report.diag, EXIT_USAGE, NOWHERE, "-D takes NAME=VALUE, not '%s'", *text);
            return false;
        }
        Name *name = name_intern(&l->names, *text, length);
        name->definition =
            NEW(l->arena, (Definition){.name = name->text, .value = *text + length + 1});
    }
    return true;
}

static void list_definable(Lowering *l, Statements statements, Strings *names) {
    EACH (each, statements) {
        const Statement *s = *each;
        if (is_definition(s)) list_definable(l, s->body, names);
        if (s->kind == STATEMENT_CONST || s->kind == STATEMENT_TYPE || s->kind == STATEMENT_PARAM)
            PUSH(l->arena, *names, s->word.name->text);
        if (s->kind >= STATEMENT_IN && s->kind <= STATEMENT_INOUT)
            EACH (dim, s->bindings) PUSH(l->arena, *names, dim->word.name->text);
    }
}

static void check_definitions(Lowering *l, const Source *source, Statements items) {
    EACH (text, l->options->definitions) {
        const Definition *definition =
            name_intern(&l->names, *text, strcspn(*text, "="))->definition;
        if (definition->used) continue;
        Strings names = {0};
        list_definable(l, items, &names);
        report_error(&l->report, NOWHERE, "-D %s: %s has no const, type, dim or param '%s'%s",
                     *text, source->name, definition->name,
                     diag_suggestion(l->arena, definition->name, names));
    }
}

// Returns the source without its byte order mark, or null if it is not text that can be read.
static const Source *check_text(Report *report, const Source *source) {
    const char *text = source->text, *fault = NULL;
    size_t length = strlen(text);
    if (text_starts(text, "\xFF\xFE") || text_starts(text, "\xFE\xFF") ||
        (length < 2 && length < source->length))
        fault = "is UTF-16 or UTF-32; save it as UTF-8";
    else if (length < source->length)
        fault = "holds a NUL byte, so it is not text";
    if (source->length > MAX_SPEC_BYTES)
        fault =
            text_format(report->arena, "is too large; the limit is %d MiB", MAX_SPEC_BYTES >> 20);
    if (fault) {
        Source *blank = NEW(report->arena, (Source){source->name, "", 0});
        report_error(report, (Position){blank, 0}, "the file %s", fault);
        return NULL;
    }
    size_t mark = text_starts(text, "\uFEFF") ? 3 : 0;
    return NEW(report->arena, (Source){source->name, text + mark, length - mark});
}

bool front_read(Arena *arena, Diag *diag, const Source *source, const FrontOptions *options,
                Spec *spec) {
    Lowering l = {{arena, diag, .errors = 0}, arena, {.arena = arena}, .options = options};
    *spec = (Spec){0};
    if (!bind_definitions(&l) || !(source = check_text(&l.report, source))) return false;
    Statements items = parse_file(&l.report, &l.names, source);
    if (!l.report.errors) lower_file(&l, source, items, spec);
    if (!l.report.errors) check_definitions(&l, source, items);
    helpers_close(&l);
    spec->headers = l.headers;
    return !l.report.errors;
}
