// Fills cpu/dispatch.c.in: what picks a call's sequence, and each nest's variant.
#include "emit/cpu/cpu.h"

#include "lower/nests.h"

#define FILES "cpu/dispatch.c.in interface.c.in"

typedef struct {
    const Holes *arch;
    const Plan *plan;
    Printer *host;
    Strings functions;
} Dispatcher;

const char *cpu_function_name(const char *unit, const Plan *plan, int variant) {
    return text_format(plan->kernel->graph->arena, "fc_%s_%s_%d_%s", unit, plan->arch->name,
                       variant + 1, tier_name(plan->variants.at[variant].tier));
}

static Node *tasks_of(Graph *g, const Variant *variant) {
    const CpuVariant *cpu = variant->cpu;
    if (variant->partials) return ix_mul(g, nest_item_count(variant->lowered), variant->partials);
    Node *tasks = loops_count(g, cpu->tasks);
    return cpu->sweep ? ix_mul(g, tasks, cpu->sweep->height) : tasks;
}

// Adds an item to the list `variants`.
static Holes *add_variant(const Dispatcher *d, Holes *holes, Scope *choice, const NestPlan *nest,
                          const Variant *variant) {
    Holes *item = holes_item(holes, "variants");
    int number = nest->first + (int)(variant - nest->plan->variants.at);
    holes_set(item, "function", cpu_function_name(d->host->unit, d->plan, number));
    holes_flag(item, "split", variant->splits);
    interface_set_when(item, choice, variant->when, 0);
    return item;
}

static const char *add_function(Dispatcher *d, const char *section, Holes *holes,
                                const char *name) {
    holes_set(holes, "dispatcher", name);
    PUSH(d->host->graph->arena, d->functions, template_render(FILES, section, holes));
    return name;
}

static const char *add_nest(Dispatcher *d, const NestPlan *nest, const char *name,
                            const char *title) {
    Graph *g = d->host->graph;
    Holes *holes = holes_new(g->arena, d->arch);
    Printer *printer = arena_copy(g->arena, d->host, sizeof *printer);
    printer->prefix = "a->";
    holes_set(holes, "title", title);
    EACH (variant, nest->plan->variants) {
        Scope *choice = scope_new(printer, NULL);
        Holes *item = add_variant(d, holes, choice, nest, variant);
        Scope *scope = scope_new(printer, choice);
        Node *tasks = tasks_of(g, variant);
        print_expect(scope, NODES(tasks, variant->cpu->threaded));
        holes_flag(item, "is_uneven", variant->cpu->is_uneven);
        holes_set(item, "tasks", print_bare(scope, tasks));
        holes_set(item, "threaded", print_bare(scope, variant->cpu->threaded));
        holes_set(item, "lines", scope_take(scope));
    }
    return add_function(d, "nest", holes, name);
}

static const char *add_row_blocks(Dispatcher *d, const NestPlan *second, RowBlocks blocks,
                                  const char *name) {
    Graph *g = d->host->graph;
    Holes *holes = holes_new(g->arena, d->arch);
    Scope *top = scope_new(d->host, NULL);
    for (const NestPlan *nest = second - 1; nest <= second; nest++) {
        Holes *turn = holes_item(holes, "turns");
        Scope *choice = scope_new(d->host, top);
        EACH (variant, nest->plan->variants) {
            if (!cpu_follows_rows(variant)) continue;
            Holes *item = add_variant(d, turn, choice, nest, variant);
            Scope *scope = scope_new(d->host, choice);
            holes_set(item, "each",
                      print_bare(scope, ix_div(g, tasks_of(g, variant), blocks.rows)));
            holes_set(item, "lines", scope_take(scope));
        }
    }
    holes_set(holes, "block", print_bare(top, blocks.block));
    holes_set(holes, "block_lines", scope_take(top));
    return add_function(d, "row_blocks", holes, name);
}

static const char *name_for(const Dispatcher *d, const char *what) {
    return text_format(d->host->graph->arena, "fc_%s_%s_%s%d", d->host->unit, d->plan->arch->name,
                       what, d->functions.count + 1);
}

static void add_call(Dispatcher *d, Holes *step, Scope *body, const Sequence *sequence,
                     const NestPlan *nest) {
    Holes *call = holes_item(step, "nests");
    holes_set(call, "nest",
              add_nest(d, nest, name_for(d, "stage"), emit_nest_title(sequence, nest)));
    holes_set(call, "runs", ir_is(nest->runs, true) ? "" : print_bare(body, nest->runs));
}

// A step is one nest, or two that may take turns.
static void add_steps(Dispatcher *d, Holes *holes, Scope *body, const Sequence *sequence) {
    for (const NestPlan *nest = sequence->nests.at; nest <= &LAST(sequence->nests); nest++) {
        Holes *step = holes_item(holes, "steps");
        holes_declare(step, "take_turns");
        add_call(d, step, body, sequence, nest);
        if (nest < &LAST(sequence->nests) && nest[1].follows_rows) {
            add_call(d, step, body, sequence, ++nest);
            RowBlocks blocks = cpu_row_blocks(nest);
            holes_set(step, "function", add_row_blocks(d, nest, blocks, name_for(d, "stages")));
            holes_set(step, "take_turns", print_bare(body, blocks.when));
            holes_set(step, "tasks", print_bare(body, blocks.rows));
            holes_set(step, "threaded", print_bare(body, blocks.threaded));
        }
        holes_set(step, "step_lines", scope_take(body));
    }
}

Strings cpu_dispatchers(const Holes *arch, const Plan *plan, Printer *host) {
    Arena *arena = host->graph->arena;
    Dispatcher d = {arch, plan, .host = host};
    const char *name = text_format(arena, "fc_%s_%s", host->unit, plan->arch->name);
    if (!plan_has_nests(plan)) {
        add_nest(&d, plan->sequences.at->nests.at, name, "");
        return d.functions;
    }
    Holes *holes = holes_new(arena, arch);
    Scope *choice = scope_new(host, NULL), *body = NULL;
    EACH (sequence, plan->sequences) {
        Holes *item = interface_add_sequence(holes, sequence, choice, &body);
        bool has_own = false;
        for (int i = 0; i < sequence->nests.count; i++)
            has_own |= nest_ranks(sequence->nests.at[i].plan->kernel);
        holes_set(item, "temporary_bytes",
                  has_own ? print_scalar(body, sequence->temporary_bytes) : "");
        holes_set(item, "bytes_lines", scope_take(body));
        add_steps(&d, item, body, sequence);
    }
    add_function(&d, "sequences", holes, name);
    return d.functions;
}
