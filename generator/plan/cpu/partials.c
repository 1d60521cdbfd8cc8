// Folded outputs on a CPU. Parts are cut by the sizes alone, and each is folded by one thread.
#include "plan/cpu/partials.h"

#include "lower/nests.h"

// A row of a reduce adds to its part's row of partial results, which stays in the cache.
static Store add_to_part(Graph *g, const CpuVariant *cpu, Store store) {
    const Partials *partials = store.place->tensor->partials;
    Tensor *row = arena_copy(g->arena, partials->tensor, sizeof *row);
    row->kind = TENSOR_BUFFER;
    Node *place = partial_place(g, row, store.place, cpu->part);
    Node *before = ir_select(g, cpu->begins_part, partials->identity, place);
    return (Store){place, ir_binary(g, partials->op, before, store.value), store.when};
}

void partials_of_rows(Variant *variant, CpuVariant *cpu, Passes *passes) {
    Graph *g = cpu->ranges->graph;
    const Tuning *t = cpu->tuning;
    Node *rows = loops_count(g, passes->kept);
    Node *wanted = ix_max(g, ix_div(g, rows, ix(g, t->row_parts)), ix(g, t->fewest_part_rows));
    cpu->part_rows = cpu_define(cpu, "part_rows", ix_min(g, wanted, ix(g, CPU_PART_STEPS)),
                                "rows that add to one row of partial results");
    cpu->part = ir_variable(g, TYPE_I64, "row_part", loops_dims(passes->kept));
    cpu->begins_part = ir_variable(g, TYPE_BOOL, "begins_part", loops_dims(passes->kept));
    variant->partials = ix_ceil_div(g, rows, cpu->part_rows);
    EACH (store, LAST(passes->passes).stores)
        if (store->place->tensor->partials) *store = add_to_part(g, cpu, *store);
}

// The columns that a lane's chain of additions may cover.
static int64_t part_columns(const SweepPlanner *s) {
    int64_t columns = INT32_MAX, members = MAX(1, s->roots.count / 3 / s->kernel->outputs.count);
    EACH (output, s->kernel->outputs) {
        const Partials *partials = output->tensor->partials;
        int lanes = MIN(s->context->most_lanes,
                        s->context->plan->arch->vector_bytes / type_size(output->tensor->type));
        if (partials && partials->op == OP_ADD && type_is_float(output->tensor->type))
            columns = MIN(columns, (int64_t)SWEEP_PART_STEPS * MAX(1, lanes) / members);
    }
    return MAX(ALIGNED, columns / ALIGNED * ALIGNED);
}

void partials_of_sweep(SweepPlanner *s, int64_t strip) {
    Graph *g = s->graph;
    if (part_columns(s) < strip) LAST(s->sweep->stages).piece = part_columns(s);
    Node *width = ix_plus(g, ix_min(g, s->columns.count, ix(g, strip)), s->variant.simd_width);
    Node *rows = ix_div(g, ix(g, MIN(part_columns(s), s->tuning->swept_part)), width);
    s->cpu->part_rows = cpu_define(s->cpu, "part_rows", ix_max(g, rows, ix(g, 1)),
                                   "rows of a strip that make one partial result");
    s->variant.partials = ix_mul(g, loops_count(g, nest_without_items(s->kernel, s->cpu->tasks)),
                                 ix_ceil_div(g, s->sweep->height, s->cpu->part_rows));
}
