#include "emit/cpu.h"

#define FILES "cpu/file.c.in cpu/threads.c.in interface.c.in"

Scope *cpu_lanes(const Scope *outer, const Dim *dim, int width, const char *count, DimSet states) {
    Scope *scope = scope_new(outer->printer, outer);
    scope->lanes =
        width == 1
            ? (Lanes){0}
            : (Lanes){.dim = dim, .width = width, .count = count, .varying = dim_bit(dim) | states};
    return scope;
}

static Node *named(Scope *scope, const char *name) {
    Node *variable = ir_variable(scope->printer->graph, TYPE_I64, NULL, 0);
    scope_bind(scope, variable, name);
    return variable;
}

static void declare_index(Scope *scope, const Dim *dim, Node *value) {
    const char *text = print_bare(scope, value);
    scope_line(scope, "const int64_t %s = %s;", index_name(scope->printer->graph->arena, dim),
               text);
}

void cpu_declare_indices(Scope *scope, Loops loops, const char *flat) {
    Graph *g = scope->printer->graph;
    Nodes indices = loops_split(g, loops, named(scope, flat));
    print_expect(scope, indices);
    for (int i = 0; i < loops.count; i++) {
        if (ir_is(loops.at[i].count, 1))
            scope_bind(scope, ir_index(g, loops.at[i].dim), "(int64_t)0");
        else
            declare_index(scope, loops.at[i].dim, indices.at[i]);
    }
}

Scope *cpu_walk(Holes *holes, Scope *outer, const Passes *passes) {
    Graph *g = outer->printer->graph;
    Loops around = passes->folded;
    Loop last = around.at[--around.count];
    holes_set(holes, "i", index_name(g->arena, last.dim));
    holes_flag(holes, "nested", around.count);
    holes_set(holes, "length", print_scalar(outer, last.count));
    holes_set(holes, "count", print_bare(outer, loops_count(g, passes->folded)));
    Scope *run = scope_new(outer->printer, outer);
    cpu_declare_indices(run, around, "run");
    return run;
}

void cpu_prefetch(Scope *scope, const CpuVariant *cpu, Prefetches prefetches) {
    bool may_stream = !ir_is(cpu->streams, false);
    Graph *g = scope->printer->graph;
    EACH (prefetch, prefetches) {
        const Node *place = prefetch->place;
        Node *offset = ix_add(g, tensor_offset(g, place->tensor, place->args), prefetch->ahead);
        const char *helper =
            helper_scalar(scope->printer->helpers,
                          prefetch->for_writing ? "prefetch_write" : "prefetch", place->type);
        const char *at = print_bare(scope, offset);
        scope_line(scope, "%s%s(%s, %s);",
                   prefetch->for_writing && may_stream ? "if (!streams) " : "", helper,
                   print_pointer(scope->printer, place->tensor), at);
    }
}

const char *cpu_pass_title(Arena *arena, const Pass *pass) {
    Text folds = {.arena = arena}, stores = {.arena = arena};
    EACH (state, pass->state)
        text_item(&folds, ", ", "%s", (*state)->label ? (*state)->label : "state");
    EACH (store, pass->stores) text_item(&stores, ", ", "%s", store->place->tensor->name);
    if (!folds.length) return text_format(arena, "Write %s.", text_string(&stores));
    return text_format(arena, "Fold %s%s%s.", folds.bytes,
                       stores.length ? ", keeping values in " : "", text_string(&stores));
}

static const char *emit_function(const Variant *variant, Printer *printer, Holes *holes) {
    const CpuVariant *cpu = variant->cpu;
    Scope *top = scope_new(printer, NULL), *task = scope_new(printer, top);
    helpers_serve(printer->helpers, holes, TYPE_I64, 0);
    holes_set(holes, "tier", tier_name(variant->tier));
    holes_set(holes, "reason", variant->reason);
    holes_flag(holes, "streams", !ir_is(cpu->streams, false));
    if (!ir_is(cpu->streams, false)) holes_set(holes, "streaming", print_bare(top, cpu->streams));
    EACH (buffer, cpu->buffers) {
        Holes *item = holes_item(holes, "buffers");
        holes_set(item, "buffer", buffer->tensor->name);
        holes_set(item, "type", type_c_name(buffer->tensor->type));
        holes_number(item, "elements", buffer->elements);
    }
    holes_flag(holes, "split", variant->splits);
    if (variant->splits) holes_set(holes, "parts", print_bare(top, variant->splits));
    if (cpu->sweep) holes_set(holes, "height", print_bare(top, cpu->sweep->height));
    holes_set(holes, "setup", scope_take(top));

    cpu_declare_indices(task, cpu->tasks, cpu->sweep ? "task / height" : "task");
    if (cpu->left_value) {
        scope_line(task, "const int64_t left = %s;", print_bare(task, cpu->left_value));
        scope_bind(task, cpu->left, "left");
        scope_line(task, "const int64_t right = %s;", print_bare(task, cpu->right_value));
        scope_bind(task, cpu->right, "right");
    }
    holes_set(holes, "indices", scope_take(task));
    Function function = {variant, holes, task};
    if (cpu->sweep) return cpu_emit_sweep(function);
    if (cpu->folds->across) return cpu_emit_tiled(function);
    return cpu->folds->batch_row ? cpu_emit_batch(function) : cpu_emit_block(function);
}

static void add_dispatch(Holes *holes, const Variant *variant, Printer *host) {
    Graph *g = host->graph;
    const CpuVariant *cpu = variant->cpu;
    Scope *scope = scope_new(host, NULL);
    Node *tasks = loops_count(g, cpu->tasks);
    if (cpu->sweep) tasks = ix_mul(g, tasks, cpu->sweep->height);
    print_expect(scope, NODES(variant->when));
    holes_set(holes, "when", ir_is(variant->when, true) ? "" : print_bare(scope, variant->when));
    holes_set(holes, "before", scope_take(scope));
    scope = scope_new(host, scope);
    print_expect(scope, NODES(tasks, cpu->threaded));
    holes_set(holes, "tasks", print_bare(scope, tasks));
    holes_set(holes, "threaded", print_bare(scope, cpu->threaded));
    holes_set(holes, "lines", scope_take(scope));
}

static void add_plan(Holes *kernel, const Unit *unit, const Plan *plan, Helpers *helpers,
                     Helpers *host, Text *functions) {
    Graph *g = unit->kernel->graph;
    Holes *arch = holes_item(kernel, "choices");
    Printer dispatch = {.graph = g, .helpers = host, .unit = unit->name};
    holes_set(arch, "arch", plan->arch->name);
    holes_set(arch, "compiles_if", plan->arch->compiles_if);
    holes_set(arch, "runs_if", plan->arch->runs_if);
    holes_set(arch, "features", plan->arch->features);
    holes_flag(arch, "vectors", plan->arch->vector_bytes);
    holes_flag(arch, "masked", plan->arch->has_masked_memory);
    EACH (variant, plan->variants) {
        Holes *item = holes_item(arch, "variants");
        Printer printer = {
            .graph = g, .helpers = helpers, .ranges = variant->cpu->ranges, .unit = unit->name};
        holes_setf(item, "function", "fc_%s_%s_%d_%s", unit->name, plan->arch->name,
                   (int)(variant - plan->variants.at) + 1, tier_name(variant->tier));
        holes_set(item, "condition",
                  ir_is(variant->when, true) ? "" : emit_describe(g, variant->when));
        holes_flag(item, "split", variant->splits);
        add_dispatch(item, variant, &dispatch);
        text_addf(functions, "\n%s", emit_function(variant, &printer, holes_new(g->arena, item)));
    }
    text_addf(functions, "\n%s", template_render(FILES, "dispatch", arch));
}

const char *cpu_emit(Arena *arena, Units units, Form form) {
    Helpers *host = helpers_new(arena, NULL, "cpu/threads.c.in", "static inline");
    Holes *file = holes_new(arena, NULL);
    Holes **kernels = NEW_ARRAY(arena, Holes *, units.count);
    Text heads = {.arena = arena}, entries = {.arena = arena};
    holes_flag(file, "packed", form == FORM_MODULE);
    for (int u = 0; u < units.count; u++) {
        kernels[u] = interface_holes(&units.at[u], host, file);
        text_item(&heads, "\n", "%s", template_render(FILES, "head", kernels[u]));
    }
    for (int p = 0; p < units.at[0].plans.count; p++) {
        const Arch *arch = units.at[0].plans.at[p]->arch;
        Helpers *helpers = helpers_for_cpu(host, arch, text_format(arena, "INLINE_%s", arch->name));
        Holes *item = holes_item(file, "archs");
        Text functions = {.arena = arena};
        for (int u = 0; u < units.count; u++)
            add_plan(kernels[u], &units.at[u], units.at[u].plans.at[p], helpers, host, &functions);
        holes_set(item, "arch", arch->name);
        holes_set(item, "compiles_if", arch->compiles_if);
        holes_set(item, "features", arch->features);
        holes_flag(item, "vectors", arch->vector_bytes);
        holes_set(item, "includes", arch->layers ? helpers_section(helpers, "includes") : "");
        holes_set(item, "helpers", helpers_text(helpers));
        holes_set(item, "functions", text_string(&functions));
        holes_flag(file, "runs_anywhere", !arch->compiles_if);
    }
    for (int u = 0; u < units.count; u++)
        text_item(&entries, "\n", "%s", template_render(FILES, "entry", kernels[u]));
    holes_set(file, "heads", text_string(&heads));
    holes_set(file, "entries", text_string(&entries));
    holes_set(file, "host_helpers", helpers_text(host));
    return template_render(FILES, "file", file);
}
