// A window of many short runs, as in a group norm with channels last. The runs of neighbouring
// outputs lie end to end, so a tile takes each of their elements as a column. After each pass, the
// columns of a group are joined.
#include "plan/cpu/folds.h"

typedef struct {
    Loop groups, run;
    DimSet rows;
    bool fails;
} Grouper;

static Node *group_node(Rewriter *rewriter, Node *node) {
    Grouper *grouper = rewriter->context;
    Graph *g = rewriter->graph;
    Node *column = ir_index(g, grouper->groups.dim), *member = ir_index(g, grouper->run.dim);
    if (node == column) return ix_div(g, column, grouper->run.count);
    if (node == member) return ix_mod(g, column, grouper->run.count);
    if (node->op != OP_LOAD || !(node->dims & (column->dims | member->dims))) return NULL;
    if (!load_has_boundary(node) && loops_can_merge(g, NODES(node), grouper->groups, grouper->run))
        return ir_substitute(g, NODES(node), NODES(column, member), NODES(ix(g, 0), column)).at[0];
    // Any other is gathered, which will do if it is the same in all rows.
    grouper->fails |= (node->dims & grouper->rows) != 0;
    return NULL;
}

bool grouped_rewrite(Graph *g, Passes *passes) {
    if (passes->folded.count < 2 || !passes->kept.count || !passes->joins) return false;
    Loops rows = {.at = passes->folded.at, .count = passes->folded.count - 1};
    Grouper grouper = {LAST(passes->kept), LAST(passes->folded), loops_dims(rows), false};
    Rewriter rewriter = rewriter_new(g, group_node, &grouper);
    EACH (pass, passes->passes) pass_rewrite(&rewriter, pass);
    passes->folded.count--;
    LAST(passes->kept).count = ix_mul(g, grouper.groups.count, grouper.run.count);
    ranges_widen(passes->ranges, grouper.groups.dim, LAST(passes->kept).count);
    return !grouper.fails;
}

Node *grouped_add_tiles(FoldPlanner *p) {
    Graph *g = p->graph;
    CpuVariant *cpu = p->cpu;
    Loop columns = LAST(p->passes->kept);
    Node *group = p->folds->group,
         *width = ix_mul(g, ix_div(g, ix(g, p->folds->tile), group), group);
    LAST(cpu->tasks) = cpu_tile_loop(p->context->kernel, cpu, columns, width, 0);
    return ix_min(g, columns.count, width);
}
