// foldc plan: each kernel's variants on each arch, as a table or as JSON.
#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/print.h"
#include "cli/units.h"
#include "plan/program.h"
#include "plan/workspace.h"

typedef struct {
    const char *name;
    const int *extent; // {M, N}
} ShapePart;
typedef struct {
    ShapePart at[7];
} ShapeParts;

static ShapeParts shape_parts(const PoolShape *s) {
    return (ShapeParts){{{"block_warps", s->block_warps},
                         {"block_tile", s->block_tile},
                         {"warp_tile", s->warp_tile},
                         {"thread_tile", s->thread_tile},
                         {"scale", s->scale},
                         {"threads_per_warp", s->threads_per_warp},
                         {"repeat", s->repeat}}};
}

static const char *axis_names(Arena *arena, const Plan *plan, const char *quote) {
    Text names = {.arena = arena};
    EACH (axis, plan->axes)
        text_item(&names, ", ", "%s%.*s%s", quote, (int)strcspn((*axis)->name, "'"), (*axis)->name,
                  quote);
    return text_string(&names);
}

// This variant and the rest.
static void print_json_variants(Arena *arena, const Plan *plan, const Variant *v) {
    Graph *g = plan->kernel->graph;
    printf("    {\"when\": %s, \"tier\": \"%s\", \"tile_width\": %d, \"block_size\": %d,\n"
           "     \"simd_width\": %d, \"phases\": %d, \"reason\": %s",
           print_json_string(arena, emit_condition(g, v->when, v->alignment)), tier_name(v->tier),
           v->tile_width, v->block_size, v->simd_width, plan->phases,
           print_json_string(arena, v->reason));
    if (v->fused_steps) printf(", \"fused_steps\": %d", v->fused_steps);
    if (v->splits)
        printf(", \"splits\": %s", print_json_string(arena, emit_describe(g, v->splits)));
    if (v->shape) {
        ShapeParts parts = shape_parts(v->shape);
        for (int i = 0; i < COUNT_OF(parts.at); i++)
            printf("%s\"%s\": [%d, %d]", i ? ", " : ",\n     \"shape\": {", parts.at[i].name,
                   parts.at[i].extent[0], parts.at[i].extent[1]);
        printf("}");
    }
    // Where only the addresses can keep a call from this variant, those after it are its fallback.
    bool has_fallback = ir_is_const(v->when) && v < &LAST(plan->variants);
    printf("%s", has_fallback                ? ",\n     \"unaligned\": [\n"
                 : v < &LAST(plan->variants) ? "},\n"
                                             : "}");
    if (v < &LAST(plan->variants)) print_json_variants(arena, plan, v + 1);
    if (has_fallback) printf("]}");
}

static void print_json_nest(Arena *arena, const NestPlan *nest) {
    Text writes = {.arena = arena}, fused = {.arena = arena};
    EACH (output, nest->plan->kernel->outputs)
        text_item(&writes, ", ", "\"%s\"", emit_tensor_name(arena, output->tensor));
    Strings fusions = emit_fusions(nest);
    EACH (fusion, fusions) text_item(&fused, ", ", "\"%s\"", *fusion);
    printf("\n   {\"axes\": [%s], \"writes\": [%s], \"fused\": [%s], \"variants\": [\n",
           axis_names(arena, nest->plan, "\""), writes.bytes, text_string(&fused));
    print_json_variants(arena, nest->plan, nest->plan->variants.at);
    printf("]}");
}

static void print_json_sequences(Arena *arena, const Plan *plan) {
    Graph *g = plan->kernel->graph;
    EACH (sequence, plan->sequences) {
        printf("%s\n  {\"when\": %s, \"workspace\": %s, \"stages\": [",
               sequence == plan->sequences.at ? ", \"sequences\": [" : ",",
               print_json_string(arena, emit_condition(g, sequence->when, sequence->alignment)),
               print_json_string(arena, emit_describe(g, sequence_workspace(sequence))));
        EACH (nest, sequence->nests) {
            if (nest != sequence->nests.at) putchar(',');
            print_json_nest(arena, nest);
        }
        printf("]}");
    }
    putchar(']');
}

static void print_json(Arena *arena, const Plan *plan);

static void print_json_program(Arena *arena, const Plan *plan) {
    const ProgramPlan *program = plan->program;
    Text notes = {.arena = arena};
    EACH (note, program->notes) text_item(&notes, ", ", "%s", print_json_string(arena, *note));
    printf(", \"workspace\": %s, \"notes\": [%s], \"callees\": [",
           print_json_string(arena, emit_describe(plan->kernel->graph, program->workspace)),
           text_string(&notes));
    EACH (callee, program->callees) {
        printf(callee == program->callees.at ? "\n" : ",\n");
        print_json(arena, *callee);
    }
    putchar(']');
}

static const char *name_of(const Kernel *kernel) {
    return kernel->title ? kernel->title : kernel->name;
}

static void print_json(Arena *arena, const Plan *plan) {
    const Arch *arch = plan->arch;
    const Plan *first = plan->program ? plan : plan->sequences.at->nests.at->plan;
    printf("  {\"name\": \"%s\", \"target\": \"%s\", \"arch\": \"%s\", \"warp_size\": %d, "
           "\"axes\": [%s], \"variants\": [\n",
           name_of(plan->kernel), target_name(arch->target), arch->name, MAX(arch->warp_size, 1),
           axis_names(arena, plan, "\""));
    print_json_variants(arena, first, first->variants.at);
    putchar(']');
    if (plan_has_nests(plan))
        (plan->program ? print_json_program : print_json_sequences)(arena, plan);
    putchar('}');
}

static const char *number(Arena *arena, int value) {
    return text_format(arena, "%d", value);
}

static void add_rows(Table *table, const NestPlan *nest, const Variant *v) {
    Arena *arena = table->arena;
    const Plan *plan = nest->plan;
    TABLE_ROW(table, "", number(arena, nest->first + (int)(v - plan->variants.at) + 1),
              tier_name(v->tier), number(arena, v->tile_width), number(arena, v->block_size),
              number(arena, v->simd_width),
              emit_choice(plan->kernel->graph, v->when, v->alignment, plan->variants.count));
    TABLE_ROW(table, "", "", v->reason);
    if (v->splits)
        TABLE_ROW(table, "", "",
                  text_format(arena, "splits=%s", emit_describe(plan->kernel->graph, v->splits)));
    if (!v->shape) return;
    Text shape = {.arena = arena};
    ShapeParts parts = shape_parts(v->shape);
    for (int i = 0; i < COUNT_OF(parts.at); i++)
        text_item(&shape, ", ", "%s=%dx%d", parts.at[i].name, parts.at[i].extent[0],
                  parts.at[i].extent[1]);
    TABLE_ROW(table, "", "", shape.bytes);
}

static void print_variants(Arena *arena, const NestPlan *nest) {
    Table table = {.arena = arena};
    TABLE_ROW(&table, "", "", "tier", "tile_width", "block_size", "simd_width", "when");
    EACH (variant, nest->plan->variants) add_rows(&table, nest, variant);
    table_print(&table);
}

static void print_sequence(Arena *arena, const Plan *plan, const Sequence *sequence) {
    Graph *g = plan->kernel->graph;
    if (plan->sequences.count > 1)
        printf("%s%s:\n", sequence < &LAST(plan->sequences) ? "if " : "",
               emit_choice(g, sequence->when, sequence->alignment, plan->sequences.count));
    EACH (nest, sequence->nests) {
        printf("%s\n", emit_nest_title(sequence, nest));
        print_variants(arena, nest);
    }
    EACH (temporary, sequence->temporaries) {
        Text sizes = {.arena = arena};
        EACH (dim, temporary->tensor->dims)
            text_item(&sizes, ", ", "%s",
                      ir_is_const((*dim)->size) || (*dim)->kind != DIM_HIDDEN
                          ? emit_describe(g, (*dim)->size)
                          : "parts");
        printf("in the workspace: %s: %s[%s]\n", emit_tensor_name(arena, temporary->tensor),
               type_name(temporary->tensor->type), text_string(&sizes));
    }
    Node *bytes = sequence_workspace(sequence);
    if (ir_is_const(bytes)) printf("workspace: %s bytes\n", emit_describe(g, bytes));
}

static void print_table(Arena *arena, const Plan *plan);

static void print_program(Arena *arena, const Plan *plan) {
    const ProgramPlan *program = plan->program;
    Graph *g = plan->kernel->graph;
    printf(": a program\n");
    EACH (variant, plan->variants) {
        bool is_last = !variant->fused_steps;
        if (ir_is(variant->when, true))
            printf("  %s%s\n", is_last && plan->variants.count > 1 ? "otherwise, " : "",
                   variant->reason);
        else
            printf("  if %s:\n    %s\n", emit_describe(g, variant->when), variant->reason);
    }
    EACH (note, program->notes) printf("  %s\n", *note);
    EACH (pool, program->buffers.pools) {
        Text shape = {.arena = arena};
        EACH (length, pool->like->shape) text_item(&shape, ", ", "%s", emit_describe(g, *length));
        if (pool->buffers == pool->outputs) continue;
        printf("in the workspace: %d of %s[%s]", pool->buffers - pool->outputs,
               type_name(pool->like->type), text_string(&shape));
        if (pool->fused_buffers < pool->buffers)
            printf(", or %d if all is fused", pool->fused_buffers - pool->outputs);
        putchar('\n');
    }
    EACH (callee, program->callees) {
        printf("\nits callee ");
        print_table(arena, *callee);
    }
}

static void print_table(Arena *arena, const Plan *plan) {
    printf("%s on %s", name_of(plan->kernel), plan->arch->name);
    if (plan->arch->nearest) printf(", planned as %s", plan->arch->nearest);
    if (plan->arch->warp_size) printf(" (warps of %d)", plan->arch->warp_size);
    if (plan->program) return print_program(arena, plan);
    if (plan_has_nests(plan)) {
        printf(": in stages\n");
        EACH (sequence, plan->sequences) print_sequence(arena, plan, sequence);
        return;
    }
    const NestPlan *only = plan->sequences.at->nests.at;
    printf(": %s%s, %d phase%s", plan->axes.count ? "along " : "elementwise",
           axis_names(arena, plan, ""), plan->phases, plan->phases == 1 ? "" : "s");
    Strings fusions = emit_fusions(only);
    printf("%s%s\n", fusions.count ? "; fused: " : "", text_join(arena, fusions, ", "));
    print_variants(arena, only);
}

void command_plan(const Options *o) {
    Spec spec = {0};
    Units units = {0};
    if (o->dump && o->json && !options_refuse(o, "--dump prints text, so it takes no --json"))
        return;
    if (!units_read(o, units_source(o), &spec) || !units_plan(o, &spec, units_archs(o), &units))
        return;
    if (o->json) printf("{\"kernels\": [\n");
    EACH (unit, units)
        EACH (plan, unit->plans) {
            if (unit != units.at || plan != unit->plans.at) printf(o->json ? ",\n" : "\n");
            (o->json ? print_json : print_table)(o->arena, *plan);
            if (o->dump) dump_plan(*plan, o->diag);
        }
    if (o->json) printf("]}\n");
}
