#include "cli/units.h"

#include "util/file.h"

#include <errno.h>

const Source *units_source(const Options *options) {
    bool is_stdin = text_equal(options->spec, "-");
    Source source = {.name = is_stdin ? "<stdin>" : options->spec};
    source.text = is_stdin ? file_read_stream(options->arena, stdin, MAX_SPEC_BYTES, &source.length)
                           : file_read(options->arena, source.name, MAX_SPEC_BYTES, &source.length);
    if (source.text) return NEW(options->arena, source);
    if (errno == EFBIG)
        diag_error(options->diag, NOWHERE, "'%s' is too large: a spec may have %d MiB", source.name,
                   MAX_SPEC_BYTES >> 20);
    else
        diag_error(options->diag, NOWHERE, "cannot read '%s': %s", source.name, strerror(errno));
    return NULL;
}

bool units_read(const Options *options, const Source *source, Spec *spec) {
    return source && front_read(options->arena, options->diag, source, &options->front, spec);
}

const Kernel *units_only_kernel(const Options *options, Spec *spec) {
    for (int i = spec->kernels.count - 1; i >= 0; i--)
        if (spec->kernels.at[i]->program) {
            spec->kernels = (Kernels){.at = spec->kernels.at + i, .count = 1};
            break;
        }
    if (spec->kernels.count == 1) return spec->kernels.at[0];
    Text names = {.arena = options->arena};
    EACH (kernel, spec->kernels) text_item(&names, ", ", "%s", (*kernel)->name);
    options_refuse(options, "the spec has several kernels; choose one of %s with -k",
                   text_string(&names));
    return NULL;
}

Archs units_archs(const Options *options) {
    Archs archs = options->archs;
    if (archs.count) return archs;
    if (options->target != TARGET_C) return arch_defaults(options->arena, options->target);
    PUSH(options->arena, archs, arch_find(options->arena, "native"));
    return archs;
}

bool units_plan(const Options *options, const Spec *spec, Archs archs, Units *units) {
    Arena *arena = options->arena;
    EACH (kernel, spec->kernels) {
        Unit unit = {.kernel = *kernel,
                     .name = text_format(arena, "%s%s", options->prefix ? options->prefix : "",
                                         options->name ? options->name : (*kernel)->name)};
        EACH (arch, archs) {
            const Plan *plan = plan_kernel(*kernel, *arch, options->overrides, options->diag);
            if (!plan) return false;
            PUSH(arena, unit.plans, plan);
        }
        PUSH(arena, *units, unit);
    }
    return true;
}
