// foldc module: what libfoldc runs on a cache miss. The spec's text comes on standard input, and
// SPEC only names and places it. runtime/entry.h describes the records that are printed.
#include "cli/commands.h"
#include "cli/units.h"
#include "util/file.h"

#include <stdlib.h>

static void add_record(Text *records, const char *tag, const char *payload) {
    text_addf(records, "%s %zu\n", tag, strlen(payload));
    text_append(records, payload, strlen(payload) + 1);
}

// The cache is used from other working folders too.
static void add_header(Text *records, const char *path) {
    char *here = *path == '/' ? NULL : realpath(".", NULL);
    add_record(records, "header", here ? text_format(records->arena, "%s/%s", here, path) : path);
    free(here);
}

// A header that was found along -I is hidden by one that appears earlier in the search, so those
// places are listed too.
static void add_headers(Text *records, const FrontOptions *front, Strings headers) {
    Arena *arena = records->arena;
    Strings folders = {0};
    PUSH(arena, folders, front->folder);
    EACH (folder, front->include_paths) PUSH(arena, folders, *folder);
    EACH (header, headers) {
        add_header(records, *header);
        EACH (folder, folders) {
            if (!text_starts(*header, *folder)) continue;
            for (const char **earlier = folders.at; earlier < folder; earlier++)
                add_header(records,
                           text_format(arena, "%s/%s", *earlier, *header + strlen(*folder)));
        }
    }
}

// --report is WARP_SIZE,MULTIPROCESSORS,SHARED_BYTES,HAS_CLUSTERS.
static DeviceReport parse_report(const char *text) {
    int numbers[4] = {0};
    char *end = NULL;
    for (int i = 0; i < COUNT_OF(numbers); i++, text = end + (*end == ','))
        numbers[i] = (int)strtol(text, &end, 10);
    return (DeviceReport){numbers[0], numbers[1], numbers[2], numbers[3]};
}

// The device `ref` stands for none: nothing is planned, so a schedule is checked only for its form.
static bool add_signature(const Options *options, const Kernel *kernel, const Arch *arch,
                          Text *records) {
    Schedule schedule;
    if (!schedule_resolve(kernel, arch, options->overrides, options->diag, &schedule)) return false;
    add_record(records, "source", "");
    add_record(records, "manifest", emit_signature(options->arena, kernel));
    return true;
}

static bool add_code(const Options *options, const Spec *spec, Archs archs, Text *records) {
    Arena *arena = options->arena;
    Units units = {0};
    if (!units_plan(options, spec, archs, &units)) return false;
    // Nobody links against a module, so a name that C's library has is no reason to refuse it.
    if (emit_name_clash(arena, units.at[0].name)) units.at[0].name = "kernel";
    Form form = options->device_kind == DEVICE_SIM ? FORM_SIMULATED : FORM_MODULE;
    add_record(records, "source", emit_source(arena, units, form, NULL));
    add_record(records, "manifest", emit_manifest(arena, &units.at[0]));
    return true;
}

static void add_module(const Options *options, Text *records) {
    Arena *arena = options->arena;
    Options piped = *options;
    piped.spec = "-";
    const Source *text = units_source(&piped);
    if (!text) return;
    Source *source = NEW(arena, (Source){options->spec, text->text, text->length});
    Spec spec;
    Archs archs = units_archs(options);
    if (archs.count > 1) {
        options_refuse(options, "a kernel is loaded for one arch at a time");
        return;
    }
    if (options->target == TARGET_C && !arch_runs_here(archs.at[0])) {
        diag_fail(options->diag, EXIT_MISSING, NOWHERE, "this CPU cannot run %s",
                  archs.at[0]->name);
        return;
    }
    if (options->report && archs.at[0]->nearest) {
        archs.at[0] = arch_fit(arena, archs.at[0], parse_report(options->report));
        add_record(records, "report", options->report);
    }
    if (!units_read(options, source, &spec) || !units_only_kernel(options, &spec)) return;
    if (options->device_kind == DEVICE_REF
            ? add_signature(options, spec.kernels.at[0], archs.at[0], records)
            : add_code(options, &spec, archs, records))
        add_headers(records, &options->front, spec.headers);
}

// The exit status is printed too, since a host that ignores SIGCHLD cannot collect it.
void command_module(const Options *options) {
    Text records = {.arena = options->arena};
    add_module(options, &records);
    add_record(&records, "status", text_format(options->arena, "%d", options->diag->status));
    File output = {"-", records.bytes, records.length};
    file_replace(options->arena, options->diag, (Files){.at = &output, .count = 1});
}
