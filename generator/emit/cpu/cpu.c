// The C file: each arch's variants, and the entry points.
#include "emit/cpu/cpu.h"

#include "emit/print/tidy.h"
#include "emit/program.h"

#include <assert.h>

#define FILES "cpu/cpu.c.in cpu/threads.c.in interface.c.in ieee.c.in preamble.c.in"

// gcc tracks each element of a buffer this short, but not that it is filled before it is read. So
// such a one is zeroed.
enum { TRACKED_BYTES = 256 };

static bool has_empty_dim(const Kernel *kernel) {
    EACH (dim, kernel->dims)
        if (ir_is((*dim)->size, 0)) return true;
    return false;
}

static const char *emit_function(const Variant *variant, Printer *printer, Holes *holes) {
    const CpuVariant *cpu = variant->cpu;
    Scope *top = scope_new(printer, NULL), *task = scope_new(printer, top);
    helpers_serve(printer->helpers, holes, TYPE_I64, 0);
    holes_declare(holes, "buffers shared");
    holes_set(holes, "tier", tier_name(variant->tier));
    holes_set(holes, "reason", variant->reason);
    holes_flag(holes, "has_empty_dim", has_empty_dim(variant->lowered));
    holes_flag(holes, "streams", !ir_is(cpu->streams, false));
    if (!ir_is(cpu->streams, false)) holes_set(holes, "streaming", print_bare(top, cpu->streams));
    EACH (buffer, cpu->buffers) {
        Holes *item = holes_item(holes, "buffers");
        holes_set(item, "buffer", print_pointer(printer, buffer->tensor));
        holes_set(item, "layout", buffer->layout);
        holes_set(item, "type", type_c_name(buffer->tensor->type));
        holes_number(item, "elements", buffer->elements);
        bool is_tracked = buffer->elements * type_size(buffer->tensor->type) <= TRACKED_BYTES;
        holes_set(item, "initialiser", is_tracked ? " = {0}" : "");
    }
    EACH (each, cpu->definitions) {
        scope_line(top, "const int64_t %s = %s; // %s", each->name, print_bare(top, each->value),
                   each->meaning);
        if (each->value->count) scope_bind(top, each->value, each->name);
    }
    holes_declare(holes, "row_count");
    if (cpu->part)
        holes_set(holes, "row_count", print_bare(top, loops_count(printer->graph, cpu->tasks)));
    if (cpu->part_rows) holes_set(holes, "part_rows", print_scalar(top, cpu->part_rows));
    holes_flag(holes, "split", variant->splits);
    if (variant->splits) holes_set(holes, "parts", print_bare(top, variant->splits));
    if (cpu->sweep) holes_set(holes, "height", print_bare(top, cpu->sweep->height));
    const Interleaving *interleaving = cpu->folds ? cpu->folds->interleaving : NULL;
    if (interleaving) {
        scope_line(top, "const int64_t together = %s; // rows that are taken as one",
                   print_bare(top, interleaving->together_value));
        scope_bind(top, interleaving->together, "together");
    }
    holes_set(holes, "setup", scope_take(top));

    if (cpu->wavefront) return cpu_emit_wavefront((Function){variant, holes, task});
    cpu_declare_indices(task, cpu->tasks, "task");
    if (cpu->part) {
        scope_line(task, "const int64_t row_part = task / %s;", holes_get(holes, "part_rows"));
        scope_line(task, "const int begins_part = task == row_part * %s;",
                   holes_get(holes, "part_rows"));
        scope_bind(task, cpu->part, "row_part");
        scope_bind(task, cpu->begins_part, "begins_part");
    }
    if (cpu->left_value) {
        scope_line(task, "const int64_t left = %s;", print_bare(task, cpu->left_value));
        scope_bind(task, cpu->left, "left");
    }
    if (cpu->right_value) {
        scope_line(task, "const int64_t right = %s;", print_bare(task, cpu->right_value));
        scope_bind(task, cpu->right, "right");
    }
    holes_set(holes, "indices", scope_take(task));
    Function function = {variant, holes, task};
    if (cpu->scans) return cpu_emit_scans(function);
    if (cpu->ranks) return cpu_emit_ranks(function);
    if (cpu->folds)
        return (cpu->folds->layout.is_outer ? cpu_emit_outer : cpu_emit_inner)(function);
    assert(cpu->sweep);
    if (cpu->sweep->running) return cpu_emit_running_window(function);
    return (cpu->sweep->sliding ? cpu_emit_sliding_window : cpu_emit_sweep)(function);
}

static void add_function(Text *functions, const char *function) {
    Arena scratch = {0};
    text_add(functions, "\n");
    text_add(functions, tidy_constants(&scratch, tidy_unused(&scratch, function)));
    arena_free(&scratch);
}

static void add_plan(Holes *kernel, const Unit *unit, const Plan *plan, Helpers *helpers,
                     Helpers *host, Text *functions) {
    Graph *g = plan->kernel->graph;
    Holes *arch = holes_item(kernel, "choices");
    holes_set(arch, "arch", plan->arch->name);
    holes_set(arch, "compiles_if", plan->arch->compiles_if);
    holes_set(arch, "runs_if", plan->arch->runs_if);
    holes_set(arch, "features", plan->arch->features);
    Printer host_printer = {.graph = g, .helpers = host, .unit = unit->name};
    if (plan->program) {
        add_function(functions, program_function(arch, unit, plan, &host_printer, FILES));
        return;
    }
    EACH (variant, plan->variants) {
        Holes *holes = holes_new(g->arena, arch);
        Printer printer = {
            .graph = g, .helpers = helpers, .ranges = variant->cpu->ranges, .unit = unit->name};
        holes_set(holes, "function",
                  cpu_function_name(unit->name, plan, (int)(variant - plan->variants.at)));
        holes_set(holes, "condition",
                  ir_is(variant->when, true) ? "" : emit_describe(g, variant->when));
        add_function(functions, emit_function(variant, &printer, holes));
    }
    Strings dispatchers = cpu_dispatchers(arch, plan, &host_printer);
    EACH (dispatcher, dispatchers) add_function(functions, *dispatcher);
}

// Adds the helpers and functions of one arch.
static void add_arch(Holes *file, Units units, Holes **kernels, const Arch *arch, Helpers *host,
                     Text *code) {
    Arena *arena = code->arena;
    Helpers *helpers = helpers_for_cpu(host, arch, text_format(arena, "INLINE_%s", arch->name));
    Holes *item = holes_item(file, "archs");
    Text functions = {.arena = arena};
    for (int u = 0; u < units.count; u++) {
        const Plan *plan = unit_plan(&units.at[u], arch);
        if (plan) add_plan(kernels[u], &units.at[u], plan, helpers, host, &functions);
    }
    const char *definitions = helpers_text(helpers, functions.bytes);
    text_add(code, definitions);
    text_add(code, functions.bytes);
    holes_set(item, "arch", arch->name);
    holes_flag(item, arch->name, true);
    holes_set(item, "compiles_if", arch->compiles_if);
    holes_set(item, "features", arch->features);
    bool inlines = strstr(definitions, "INLINE_");
    holes_flag(item, "inlines", inlines);
    holes_set(item, "includes", arch->layers ? helpers_section(helpers, "includes") : "");
    holes_set(item, "helpers", definitions);
    holes_set(item, "functions", functions.bytes);
    if (inlines) holes_flag(file, "any_inlines", true);
    if (arch->runs_if) holes_flag(file, "detects_cpu", true);
    if (arch->vector_bytes) holes_flag(file, "has_vectors", true);
    holes_flag(file, "runs_anywhere", !arch->compiles_if);
}

// Each program follows its callees.
static Units with_callees(Arena *arena, Units units) {
    Units all = {0};
    EACH (unit, units) {
        Units callees = program_units(unit);
        EACH (callee, callees) PUSH(arena, all, *callee);
        PUSH(arena, all, *unit);
    }
    return all;
}

static Holes *unit_holes(Holes *file, const Unit *unit, Helpers *host) {
    const Kernel *kernel = unit->kernel;
    Holes *holes =
        kernel->title ? holes_new(kernel->graph->arena, file) : interface_holes(unit, host, file);
    holes_flag(holes, "workspace", kernel->has_scratch);
    if (kernel->title) {
        interface_fill_args(holes, unit, host);
        holes_set(holes, "callee_title", kernel->title);
        return holes;
    }
    holes_setf(holes_item(file, "signatures"), "signature", "int %s(%s);", unit->name,
               holes_get(holes, "parameters"));
    if (kernel->has_scratch) holes_flag(file, "any_scratch", true);
    if (kernel->program) holes_set(file, "pool", template_file("pool.c.in"));
    return holes;
}

const char *cpu_emit(Arena *arena, Units units, Form form, Holes *file) {
    Plans plans = units.at[0].plans;
    units = with_callees(arena, units);
    Helpers *host = helpers_new(
        arena, NULL, "cpu/threads.c.in cpu/mode.c.in cpu/cache.c.in cpu/sort.c.in cpu/bit_set.c.in",
        "static inline");
    Holes **kernels = NEW_ARRAY(arena, Holes *, units.count);
    Text code = {.arena = arena}, heads = {.arena = arena}, entries = {.arena = arena};
    holes_declare(
        file, "any_inlines detects_cpu has_vectors gpu jit avx512 any_scratch pool callee_title");
    holes_flag(file, "packed", form == FORM_MODULE);
    for (int u = 0; u < units.count; u++) kernels[u] = unit_holes(file, &units.at[u], host);
    int most_lanes = 0;
    EACH (plan, plans) {
        add_arch(file, units, kernels, (*plan)->arch, host, &code);
        most_lanes = MAX(most_lanes, (*plan)->arch->vector_bytes);
    }
    for (int u = 0; u < units.count; u++) {
        interface_add_tables(kernels[u], &units.at[u], code.bytes, most_lanes);
        text_paragraph(&heads, template_render(FILES, "head", kernels[u]));
        if (!units.at[u].kernel->title)
            text_paragraph(&entries, template_render(FILES, "entry", kernels[u]));
    }
    text_add(&code, text_string(&heads));
    text_add(&code, text_string(&entries));
    holes_set(file, "heads", text_string(&heads));
    holes_set(file, "entries", text_string(&entries));
    holes_set(file, "host_helpers", helpers_text(host, code.bytes));
    holes_macros(file, code.bytes, "BY_REFERENCE");
    return template_render(FILES, "file", file);
}
