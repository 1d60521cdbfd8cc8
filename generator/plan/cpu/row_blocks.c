// Nests that take turns on a block of rows. They are planned as if they ran alone, so the bits are
// the same either way; only the order of their tasks changes.
#include "plan/cpu/cpu.h"

#include "lower/nests.h"
#include "plan/workspace.h"

bool cpu_follows_rows(const Variant *variant) {
    const CpuFolds *folds = variant->cpu->folds;
    const CpuScans *scans = variant->cpu->scans;
    if (scans ? scans->strip != NULL : !folds || folds->layout.is_outer || variant->partials)
        return false;
    // Merging keeps the order of the loops, but an earlier one may have been moved to the end.
    Dims kept = kernel_kept_dims(variant->lowered);
    int last = -1;
    EACH (loop, *(scans ? &scans->step.kept : &folds->passes.kept)) {
        if (dims_find(kept, loop->dim) < last) return false;
        last = dims_find(kept, loop->dim);
    }
    return true;
}

// The input of which each row is largest, among those that both read and whose first dims are
// these.
static const Tensor *shared_input(const Kernel *first, const Kernel *second, Dims rows) {
    const Tensor *largest = NULL;
    EACH (a, first->arguments)
        EACH (b, second->arguments) {
            const Tensor *tensor = a->tensor;
            if (tensor && tensor == b->tensor && tensor->dims.count > rows.count &&
                dims_equal((Dims){.at = tensor->dims.at, .count = rows.count}, rows) &&
                (!largest || tensor->dims.count > largest->dims.count))
                largest = tensor;
        }
    return largest;
}

static Dims common_rows(const Kernel *first, const Kernel *second) {
    Dims a = kernel_kept_dims(first), b = kernel_kept_dims(second), rows = {.at = a.at};
    while (rows.count < MIN(a.count, b.count) && a.at[rows.count] == b.at[rows.count]) rows.count++;
    return rows;
}

static Node *when_it_follows(const NestPlan *nest) {
    Graph *g = nest->plan->kernel->graph;
    Node *follows = ir_bool(g, false);
    for (int i = nest->plan->variants.count - 1; i >= 0; i--) {
        const Variant *variant = &nest->plan->variants.at[i];
        follows = cpu_follows_rows(variant) ? ir_or(g, variant->when, follows)
                                            : ir_and(g, ir_not(g, variant->when), follows);
    }
    return ir_and(g, nest->runs, for_any_sizes(g, follows));
}

RowBlocks cpu_row_blocks(const NestPlan *second) {
    const NestPlan *first = second - 1;
    Graph *g = first->plan->kernel->graph;
    const Tuning *t = first->plan->arch->tuning;
    Dims dims = common_rows(first->plan->kernel, second->plan->kernel);
    const Tensor *input =
        dims.count ? shared_input(first->plan->kernel, second->plan->kernel, dims) : NULL;
    if (!input) return (RowBlocks){.when = ir_bool(g, false)};
    Node *rows = ix(g, 1), *bytes = ix(g, type_size(input->type));
    EACH (dim, input->dims) {
        Node **product = dims_find(dims, *dim) >= 0 ? &rows : &bytes;
        *product = ix_mul(g, *product, (*dim)->size);
    }
    // With few rows, each nest has a better way to share its work among threads.
    Node *when = ir_and(g, ix_at_least(g, rows, t->some_tasks),
                        ir_and(g, when_it_follows(first), when_it_follows(second)));
    return (RowBlocks){when, rows,
                       ix_plus(g, ix_div(g, ix(g, t->row_block_bytes), ix_plus(g, bytes, 1)), 1),
                       ix_at_least(g, ix_mul(g, rows, bytes), t->threaded_work)};
}

// Whether a row of the second needs only the same row of what the first writes, and overwrites
// nothing that the first is still to read.
static bool keeps_to_rows(const Kernel *first, const Kernel *second) {
    Nodes all = ir_reach(first->graph, kernel_roots(second));
    EACH (load, all)
        if ((*load)->op == OP_LOAD && (*load)->tensor->is_temporary && !load_is_here(*load))
            return false;
    all = ir_reach(first->graph, kernel_roots(first));
    EACH (load, all)
        EACH (output, second->outputs)
            if ((*load)->op == OP_LOAD && !load_is_here(*load) &&
                tensor_may_replace(output->tensor, (*load)->tensor))
                return false;
    return true;
}

void cpu_pair_nests(Sequence *sequence) {
    for (NestPlan *nest = sequence->nests.at + 1; nest <= &LAST(sequence->nests); nest++)
        nest->follows_rows = !nest[-1].follows_rows && !ir_is(cpu_row_blocks(nest).when, false) &&
                             keeps_to_rows(nest[-1].plan->kernel, nest->plan->kernel);
}
