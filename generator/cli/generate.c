// foldc SPEC -o OUT: writes a source, its headers and a depfile, all of them or none.
#include "cli/commands.h"
#include "cli/depfile.h"
#include "cli/units.h"
#include "util/file.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

// Null for a file that is not wanted.
typedef struct {
    const char *source, *header, *module, *depfile; // the header is C's, and the module Fortran's
} Paths;

static bool is_identifier(const char *name) {
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_') return false;
    return *name && !isdigit((unsigned char)*name);
}

// Each of the suffixes stands between spaces.
static bool has_suffix(const Options *o, const char *path, const char *suffixes) {
    return strstr(suffixes, text_format(o->arena, " %s ", path_suffix(path)));
}

static bool names_fortran(const Options *o, const char *path) {
    return has_suffix(o, path, " .f90 .F90 .f95 .F95 .f03 .F03 .f08 .F08 ");
}

// Refuses the suffixes under which a file would only confuse the next tool.
static bool check_suffixes(const Options *o) {
    if (has_suffix(o, o->output, " .o .a .so "))
        return options_refuse(
            o, "foldc writes source, so name a .c, .cu or .hip file and compile that to '%s'",
            o->output);
    if (names_fortran(o, o->output))
        return options_refuse(
            o, "Fortran calls a kernel that is in C, so name a .c file, and add --header %s",
            o->output);
    EACH (header, o->headers)
        if (has_suffix(o, *header, " .f .F .for .FOR "))
            return options_refuse(
                o, "'%s' would be read as fixed-form Fortran; give it the suffix .f90", *header);
    return true;
}

static bool check_usage(const Options *o) {
    if (!o->output) return options_refuse(o, "name the output with -o FILE, or -o - to print it");
    if (!check_suffixes(o)) return false;
    if (o->jit && o->target == TARGET_C)
        return options_refuse(o, "--jit needs --target cuda or --target hip");
    if (o->target != TARGET_C && o->archs.count > 1 && !o->jit)
        return options_refuse(o, "a file for nvcc or hipcc is planned for one arch; use --jit for "
                                 "several, or generate one file each with --name");
    if (o->name && !is_identifier(o->name))
        return options_refuse(o, "--name takes a C identifier, not '%s'", o->name);
    if (o->prefix && *o->prefix && !is_identifier(o->prefix))
        return options_refuse(o, "--prefix takes the start of a C identifier, not '%s'", o->prefix);
    if (!o->wants_depfile && (o->depfile_targets.count || o->phony_headers))
        return options_refuse(o, "-MT and -MP need -MD");
    if (o->wants_depfile && text_equal(o->output, "-") && !(o->depfile && o->depfile_targets.count))
        return options_refuse(o, "with -o -, a depfile needs -MF and -MT");
    return true;
}

static Paths choose_paths(const Options *o) {
    Paths paths = {.source = o->output, .depfile = o->depfile};
    if (!o->headers.count && !path_is_stream(o->output))
        paths.header =
            text_format(o->arena, "%.*s.h", (int)(path_suffix(o->output) - o->output), o->output);
    EACH (header, o->headers) {
        if (text_equal(*header, "none"))
            paths.header = paths.module = NULL;
        else
            *(names_fortran(o, *header) ? &paths.module : &paths.header) = *header;
    }
    if (o->wants_depfile && !o->depfile) paths.depfile = text_format(o->arena, "%s.d", o->output);
    return paths;
}

static bool check_paths(const Options *o, Paths paths, Strings inputs) {
    const char *outputs[] = {paths.source, paths.header, paths.module, paths.depfile};
    for (int i = 0; i < COUNT_OF(outputs); i++) {
        if (!outputs[i] || path_is_stream(outputs[i])) continue;
        bool is_header = outputs[i] == paths.header || outputs[i] == paths.module;
        EACH (input, inputs)
            if (path_same(o->arena, outputs[i], *input)) {
                diag_error(o->diag, NOWHERE, "'%s' is an input, and would be overwritten%s",
                           outputs[i], is_header ? "; name another header with --header" : "");
                return false;
            }
        for (int j = 0; j < i; j++)
            if (outputs[j] && path_same(o->arena, outputs[i], outputs[j]))
                return options_refuse(o, "two of the outputs would be '%s'", outputs[i]);
    }
    return true;
}

// Whether `name` is one of the functions that the header declares for the kernel `owner`.
static bool declares(Arena *arena, const Unit *owner, const char *name) {
    if (!text_starts(name, owner->name)) return false;
    Strings suffixes = emit_function_suffixes(arena, owner->kernel);
    EACH (suffix, suffixes)
        if (text_equal(name + strlen(owner->name), *suffix)) return true;
    return false;
}

static bool check_names(const Options *o, Units units) {
    if (o->name && units.count > 1)
        return options_refuse(o, "--name renames one kernel; choose it with -k, or use --prefix");
    EACH (unit, units) {
        const char *why = front_is_keyword(unit->name) ? "it is a keyword of C"
                                                       : emit_name_clash(o->arena, unit->name);
        if (why)
            diag_error(o->diag, o->name ? NOWHERE : unit->kernel->at,
                       "a function cannot be named '%s': %s; rename it with --name or --prefix",
                       unit->name, why);
        EACH (other, units)
            if (other != unit && declares(o->arena, other, unit->name))
                diag_error(o->diag, unit->kernel->at,
                           "'%s' is also the name of a function of the kernel '%s'", unit->name,
                           other->kernel->name);
    }
    return o->diag->errors == 0;
}

// In nanoseconds; 0 if there is no such file.
static int64_t modified(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return 0;
    return status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
}

// Several targets share one header. If the run for another has just written it, writing it again
// would make all that includes it stale. Otherwise it must become newer than the spec, for make.
static bool header_is_fresh(const char *path, const char *source, Strings inputs) {
    int64_t written = modified(path);
    EACH (input, inputs)
        if (modified(*input) > written) return false;
    return written > modified(source);
}

// `path` may be null.
static bool add_header(const Options *o, const char *path, Strings inputs, Units units,
                       Files *files) {
    if (!path) return true;
    const char *old = path_is_stream(path) ? "" : file_read(o->arena, path, INT32_MAX, NULL);
    if (old ? *old && !emit_is_header(old) : errno != ENOENT) {
        diag_error(o->diag, NOWHERE,
                   "'%s' is left alone, as %s; name another with --header, or "
                   "use --header none",
                   path, old ? "foldc did not write it" : "it cannot be read");
        return false;
    }
    const char *text =
        names_fortran(o, path) ? emit_fortran(o->arena, units, path) : emit_header(o->arena, units);
    if (!old || !text_equal(old, text) || !header_is_fresh(path, o->output, inputs))
        PUSH(o->arena, *files, file_of_text(path, text));
    return true;
}

// The options that decide the source. No file is named, as that would make builds differ.
static const char *command_of(const Options *o, Archs archs) {
    Text command = {.arena = o->arena};
    text_add(&command, "--arch ");
    EACH (arch, archs) text_addf(&command, "%s%s", arch == archs.at ? "" : ",", (*arch)->name);
    if (o->jit) text_add(&command, " --jit");
    if (o->front.kernel) text_addf(&command, " -k %s", o->front.kernel);
    if (o->name) text_addf(&command, " --name %s", o->name);
    if (o->prefix && *o->prefix) text_addf(&command, " --prefix %s", o->prefix);
    EACH (definition, o->front.definitions) text_addf(&command, " -D %s", *definition);
    EACH (setting, o->overrides) text_addf(&command, " -S %s=%s", setting->key, setting->value);
    return command.bytes;
}

void command_generate(const Options *o) {
    Spec spec = {0};
    if (!check_usage(o) || !units_read(o, units_source(o), &spec)) return;
    Strings inputs = {0};
    if (!text_equal(o->spec, "-")) PUSH(o->arena, inputs, o->spec);
    EACH (header, spec.headers) PUSH(o->arena, inputs, *header);

    Paths paths = choose_paths(o);
    Archs archs = o->archs.count ? o->archs : arch_defaults(o->arena, o->target);
    Units units = {0};
    if (!check_paths(o, paths, inputs) || !units_plan(o, &spec, archs, &units) ||
        !check_names(o, units))
        return;

    // The source comes last: once make sees it, the others are there.
    Files files = {0};
    if (!add_header(o, paths.header, inputs, units, &files)) return;
    if (paths.depfile) {
        const char *text = depfile_text(o, inputs, spec.headers);
        if (!text) return;
        PUSH(o->arena, files, file_of_text(paths.depfile, text));
    }
    const Origin origin = {spec.text, command_of(o, archs)};
    const char *source = emit_source(o->arena, units, o->jit ? FORM_JIT : FORM_SOURCE, &origin);
    // Only now, so that the nodes which it adds to the graph cannot change the source.
    if (!add_header(o, paths.module, inputs, units, &files)) return;
    PUSH(o->arena, files, file_of_text(paths.source, source));
    file_replace(o->arena, o->diag, files);
}
