// A tile of few columns would leave most lanes idle. Its rows lie end to end, so several are taken
// as one long row; after each pass, the states of the same column are joined.
#include "plan/cpu/folds.h"

typedef struct {
    Loop rows, columns;
    Node *together;
    bool fails;
} Interleaver;

static Node *interleave_node(Rewriter *rewriter, Node *node) {
    Interleaver *in = rewriter->context;
    Graph *g = rewriter->graph;
    Node *row = ir_index(g, in->rows.dim), *column = ir_index(g, in->columns.dim);
    Node *first_row = ix_mul(g, row, in->together);
    if (node == column) return ix_mod(g, column, in->columns.count);
    // Not exact arithmetic, so that its two terms can be narrowed and hoisted apart.
    if (node == row) return ir_binary(g, OP_ADD, first_row, ix_div(g, column, in->columns.count));
    in->fails |= node->op == OP_GATHER;
    if (node->op != OP_LOAD || !(node->dims & row->dims)) return NULL;
    bool is_plain = node->dims & column->dims && !load_has_boundary(node);
    in->fails |= !is_plain || !loops_can_merge(g, NODES(node), in->rows, in->columns);
    return ir_replace(g, node, row, first_row);
}

void outer_interleave(FoldPlanner *p) {
    Graph *g = p->graph;
    CpuFolds *folds = p->folds;
    Passes *passes = p->passes;
    int lanes = folds->lanes;
    Interleaver in = {LAST(passes->folded), LAST(passes->kept),
                      ir_variable(g, TYPE_I64, "together", 0), false};
    if (!passes->joins || lanes == 1 || in.rows.count->dims ||
        2 * range_of(passes->ranges, in.columns.count).low >
            p->tuning->interleaved_vectors * lanes ||
        range_of(passes->ranges, in.rows.count).high < 2 * p->tuning->interleaved_steps)
        return;
    Rewriter rewriter = rewriter_new(g, interleave_node, &in);
    Pass *made =
        arena_copy(g->arena, passes->passes.at, sizeof(Pass) * (size_t)passes->passes.count);
    for (Pass *pass = made; pass < made + passes->passes.count; pass++)
        pass_rewrite(&rewriter, pass);
    if (in.fails) return;
    passes->passes.at = made;
    Node *row = ir_index(g, in.rows.dim), *moved = rewrite(&rewriter, row);
    ranges_equate(passes->ranges, moved, row);
    ranges_widen(passes->ranges, in.columns.dim,
                 ix_max(g, in.columns.count, ix(g, MAX(2, p->tuning->tile_bytes))));
    folds->interleaving =
        NEW(g->arena, (Interleaving){in.together, NULL, in.rows.count, in.columns.count});
    LAST(passes->folded).count = ix_ceil_div(g, in.rows.count, in.together);
}

// Enough steps must be left to pay for joining the columns' states, which is scalar work.
Node *outer_choose_interleaving(FoldPlanner *p) {
    Graph *g = p->graph;
    CpuVariant *cpu = p->cpu;
    const CpuFolds *folds = p->folds;
    int tile = folds->tile;
    Interleaving *in = folds->interleaving;
    Node *most =
        ix_div(g, ix(g, MIN(tile, p->tuning->interleaved_vectors * folds->lanes)), in->columns);
    in->together_value = ix_max(
        g, ix_min(g, most, ix_div(g, in->rows, ix(g, p->tuning->interleaved_steps))), ix(g, 1));
    // With more than one row there is one tile.
    Node *right = cpu->left_value ? cpu->right_value : cpu->right;
    cpu->right = ir_variable(g, TYPE_I64, "right", 0);
    cpu->right_value = ix_mul(g, right, in->together);
    return ix_mul(g, ix_min(g, in->columns, ix(g, tile)), in->together_value);
}
