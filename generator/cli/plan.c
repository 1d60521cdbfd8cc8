// foldc plan: each kernel's variants on each arch, as a table or as JSON.
#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/print.h"
#include "cli/units.h"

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
    EACH (axis, plan->axes) text_item(&names, ", ", "%s%s%s", quote, (*axis)->name, quote);
    return text_string(&names);
}

// This variant and the rest.
static void print_json_variants(Arena *arena, const Plan *plan, const Variant *v) {
    Graph *g = plan->kernel->graph;
    printf("    {\"when\": %s, \"tier\": \"%s\", \"tile_width\": %d, \"block_size\": %d,\n"
           "     \"simd_width\": %d, \"phases\": %d, \"reason\": %s",
           print_json_string(arena, emit_condition(plan, v)), tier_name(v->tier), v->tile_width,
           v->block_size, v->simd_width, plan->phases, print_json_string(arena, v->reason));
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

static void print_json(Arena *arena, const Plan *plan) {
    const Arch *arch = plan->arch;
    printf("  {\"name\": \"%s\", \"target\": \"%s\", \"arch\": \"%s\", \"warp_size\": %d, "
           "\"axes\": [%s], \"variants\": [\n",
           plan->kernel->name, target_name(arch->target), arch->name, MAX(arch->warp_size, 1),
           axis_names(arena, plan, "\""));
    print_json_variants(arena, plan, plan->variants.at);
    printf("]}");
}

static const char *number(Arena *arena, int value) {
    return text_format(arena, "%d", value);
}

static void add_rows(Table *table, const Plan *plan, const Variant *v) {
    Arena *arena = table->arena;
    const char *when = emit_condition(plan, v);
    if (ir_is_const(v->when) && !v->alignment)
        when = plan->variants.count > 1 ? "otherwise" : "always";
    TABLE_ROW(table, "", number(arena, (int)(v - plan->variants.at) + 1), tier_name(v->tier),
              number(arena, v->tile_width), number(arena, v->block_size),
              number(arena, v->simd_width), when);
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

static void print_table(Arena *arena, const Plan *plan) {
    printf("%s on %s", plan->kernel->name, plan->arch->name);
    if (plan->arch->nearest) printf(", planned as %s", plan->arch->nearest);
    if (plan->arch->warp_size) printf(" (warps of %d)", plan->arch->warp_size);
    printf(": %s%s, %d phase%s\n", plan->axes.count ? "along " : "elementwise",
           axis_names(arena, plan, ""), plan->phases, plan->phases == 1 ? "" : "s");
    Table table = {.arena = arena};
    TABLE_ROW(&table, "", "", "tier", "tile_width", "block_size", "simd_width", "when");
    EACH (variant, plan->variants) add_rows(&table, plan, variant);
    table_print(&table);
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
