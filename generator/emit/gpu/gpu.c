// A GPU file: device functions from device.c, inside the host code of gpu/gpu.c.in.
#include "emit/gpu/gpu.h"

#include "emit/gpu/device.h"
#include "emit/print/tidy.h"
#include "emit/program.h"
#include "plan/workspace.h"

#define FILES "gpu/gpu.c.in " DEVICE_FILES " interface.c.in ieee.c.in preamble.c.in"
#define MACROS                                                                                 \
    "FC_SHARED FC_UNROLL FC_SHUFFLE FC_UNUSED FC_ZERO FC_ROLLED FC_DYNAMIC_SHARED FC_ALIGNED " \
    "FC_WAIT"

typedef struct {
    Arena *arena;
    Form form;
    Holes *holes;
    Helpers *host, *device;
} GpuFile;

static const char *all_addresses(const Kernel *kernel, Printer *printer) {
    Text text = {.arena = kernel->graph->arena};
    EACH (argument, kernel->arguments)
        if (argument->tensor)
            text_item(&text, " | ", "(uintptr_t)%s", print_pointer(printer, argument->tensor));
    return text_string(&text);
}

static void describe_launch(Holes *holes, const Launch *launch, int number) {
    holes_set(holes, "function", launch->function);
    holes_number(holes, "number", number);
    holes_setf(holes, "block", "%d, %d, %d", launch->block[0], launch->block[1], launch->block[2]);
    holes_number(holes, "shared_bytes", launch->shared_bytes);
    holes_number(holes, "cluster_size", launch->cluster);
}

// A function's limit is set once for all its launches, which other threads may be making.
static int most_shared_bytes(const Plan *plan, const Launch *launch) {
    int most = 0;
    EACH (variant, plan->variants)
        EACH (other, variant->launches)
            if (other->function == launch->function) most = MAX(most, other->shared_bytes);
    return most;
}

// `all` lists the launches of the whole plan, and counts them.
static void add_variants(Holes *holes, Holes *all, int *launches, const Plan *plan,
                         Printer *printer) {
    Scope *choice = scope_new(printer, NULL);
    EACH (variant, plan->variants) {
        Holes *item = holes_item(holes, "variants");
        interface_set_when(item, choice, variant->when, variant->alignment);
        if (variant->alignment) holes_flag(holes, "tests_addresses", true);
        holes_set(item, "reason", variant->reason);

        Scope *body = scope_new(printer, choice);
        if (variant->workspace && !ir_is(variant->workspace, 0))
            holes_set(item, "workspace_bytes", print_scalar(body, variant->workspace));
        EACH (launch, variant->launches) {
            Holes *call = holes_item(item, "launches");
            describe_launch(call, launch, *launches);
            Holes *listed = holes_item(all, "all_launches");
            describe_launch(listed, launch, (*launches)++);
            holes_set(listed, "args", holes_get(holes, "args"));
            holes_number(call, "most_shared", most_shared_bytes(plan, launch));
            holes_set(call, "blocks", print_bare(body, launch->blocks));
        }
        holes_set(item, "lines", scope_take(body));
    }
}

static void add_sequences(Holes *holes, Holes *all, int *launches, const Plan *plan,
                          Printer *printer) {
    Scope *choice = scope_new(printer, NULL), *body = NULL;
    int nests = 0;
    holes_set(holes, "addresses", all_addresses(plan->kernel, printer));
    holes_flag(holes, "has_nests", plan_has_nests(plan));
    EACH (sequence, plan->sequences) {
        Holes *item = interface_add_sequence(holes, sequence, choice, &body);
        if (sequence->alignment) holes_flag(holes, "sequences_test_addresses", true);
        holes_set(item, "temporary_bytes", print_scalar(body, sequence->temporary_bytes));
        holes_set(item, "all_bytes", print_scalar(body, sequence_workspace(sequence)));
        EACH (nest, sequence->nests) {
            Holes *own = holes_item(item, "nests");
            holes_setf(own, "dispatcher", plan_has_nests(plan) ? "fc_%s_%s_stage%d" : "fc_%s_%s",
                       printer->unit, plan->arch->name, ++nests);
            holes_set(own, "title", emit_nest_title(sequence, nest));
            holes_set(own, "runs", ir_is(nest->runs, true) ? "" : print_scalar(body, nest->runs));
            add_variants(own, all, launches, nest->plan, printer);
        }
        holes_set(item, "sequence_lines", scope_take(body));
    }
}

// A string literal per line, since compilers limit the length of one.
static const char *quoted(Arena *arena, const char *source) {
    enum { QUOTING = 20 }; // columns, for the margin, the quotes and some escapes
    Text text = {.arena = arena};
    source = tidy_lines(arena, source, MAX_COLUMNS - QUOTING);
    for (const char *at = source; *at; at++) {
        if (at == source || at[-1] == '\n') text_add(&text, "\"");
        if (*at == '"' || *at == '\\') text_add(&text, "\\");
        if (*at == '\n')
            text_add(&text, "\\n\",\n");
        else
            text_append(&text, at, 1);
    }
    return text_string(&text);
}

static void set_device_helpers(Holes *holes, const Helpers *helpers, const char *code) {
    const char *definitions = helpers_text(helpers, code);
    Arena scratch = {0};
    Text all = {.arena = &scratch};
    text_add(&all, definitions);
    text_add(&all, code);
    holes_set(holes, "device_helpers", definitions);
    holes_macros(holes, text_string(&all), MACROS);
    arena_free(&scratch);
}

// The kernels of one plan: itself, or a program's callees.
typedef struct {
    const GpuFile *file;
    Holes *holes;
    Helpers *device;
    bool is_bare;
    int launches;
    Text functions;
} Module;

// Fills an item of the list `kernels`.
static void add_kernel(Module *m, Holes *holes, const Unit *unit, const Plan *plan) {
    Printer printer = {.graph = plan->kernel->graph, .helpers = m->file->host, .unit = unit->name};
    add_sequences(holes, m->holes, &m->launches, plan, &printer);
    EACH (variant, plan->variants)
        EACH (launch, variant->launches)
            if (launch->cluster > 1)
                holes_flag(m->is_bare ? m->holes : m->file->holes, "clusters", true);

    printer.helpers = m->device;
    const char *functions = tidy_constants(m->file->arena, gpu_functions(plan, &printer, holes));
    holes_set(holes, "functions", functions);
    text_paragraph(&m->functions, functions);
    if (interface_add_tables(holes, unit, functions, 0)) holes_flag(m->holes, "any_tables", true);
}

// Returns the plan's bare device source, in the forms that have one.
static const char *add_plan(const GpuFile *file, const Unit *unit, const Plan *plan, Holes *holes) {
    bool is_bare = file->form == FORM_JIT || file->form == FORM_MODULE;
    Module m = {file, holes, is_bare ? gpu_helpers(file->arena, plan->arch, false) : file->device,
                is_bare, .functions.arena = file->arena};
    gpu_arch_holes(holes, plan->arch);
    holes_declare(holes, "kernels all_launches any_tables program");
    if (!plan->program) add_kernel(&m, holes_item(holes, "kernels"), unit, plan);
    Units callees = program_units(unit);
    EACH (callee, callees) {
        if (!unit_plan(callee, plan->arch)) continue;
        Holes *item = holes_item(holes, "kernels");
        interface_fill_args(item, callee, file->host);
        add_kernel(&m, item, callee, unit_plan(callee, plan->arch));
    }
    Printer host = {.graph = plan->kernel->graph, .helpers = file->host, .unit = unit->name};
    if (plan->program && file->form != FORM_MODULE)
        holes_set(holes, "program", program_function(holes, unit, plan, &host, FILES));
    holes_number(holes, "launch_count", m.launches);
    holes_set(holes, "all_functions", text_string(&m.functions));
    if (!is_bare) return "";
    set_device_helpers(holes, m.device, text_string(&m.functions));
    return template_render(FILES, "module", holes);
}

// Returns the bare device source of the last plan.
static const char *add_unit(const GpuFile *file, const Unit *unit, Holes *holes) {
    const char *source = "";
    Units callees = program_units(unit);
    EACH (callee, callees) interface_fill_args(holes_item(holes, "callees"), callee, file->host);
    if (unit->kernel->program) holes_set(file->holes, "pool", template_file("pool.c.in"));
    for (int i = 0; i < unit->plans.count; i++) {
        Holes *plan = holes_item(holes, "plans");
        source = add_plan(file, unit, unit->plans.at[i], plan);
        holes_set(plan, "source", quoted(file->arena, source));
        holes_number(plan, "plan_number", i);
    }
    holes_number(holes, "plan_count", unit->plans.count);
    return source;
}

const char *gpu_emit(Arena *arena, Units units, Form form, Holes *holes) {
    const Arch *arch = units.at[0].plans.at[0]->arch;
    GpuFile file = {arena, form, holes, helpers_new(arena, NULL, "gpu/host.c.in", "static inline"),
                    gpu_helpers(arena, arch, form == FORM_SIMULATED)};
    gpu_arch_holes(holes, arch);
    holes_declare(
        holes,
        "clusters tests_addresses sequences_test_addresses workspace_bytes launches callees pool");
    holes_flag(holes, "gpu", true);
    holes_flag(holes, "workspace", true);
    holes_flag(holes, "jit", form == FORM_JIT);
    holes_flag(holes, "simulated", form == FORM_SIMULATED);
    // Static functions let specialisations of one kernel be linked together.
    holes_set(holes, "linkage", form == FORM_SOURCE ? "static" : "extern \"C\"");
    holes_set(holes, "public", form == FORM_SOURCE ? "extern \"C\" " : "");
    holes_set(holes, "fibres", template_file("sim/fibre.c.in"));
    holes_set(holes, "simulator", template_file("sim/simulator.c.in"));
    Text kernels = {.arena = arena};
    EACH (unit, units) {
        Holes *own = interface_holes(unit, file.host, holes);
        const char *source = add_unit(&file, unit, own);
        if (form == FORM_MODULE) return source;
        text_paragraph(&kernels, template_render(FILES, "unit", own));
    }
    holes_set(holes, "units", text_string(&kernels));
    holes_set(holes, "host_helpers", helpers_text(file.host, text_string(&kernels)));
    set_device_helpers(holes, file.device, text_string(&kernels));
    return template_render(FILES, "file", holes);
}
