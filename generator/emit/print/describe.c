// Conditions and sizes as a plan shows them.
#include "emit/emit.h"
#include "emit/print/print.h"

// Shared nodes are written out each time, so lets that double could make the text endless.
enum { MOST_NODES = 1000 };

static const char *describe(Graph *g, int *left, Node *node) {
    Arena *arena = g->arena;
    if (node->count && --*left < 0) return "...";
    if (node->op == OP_LE && ir_is_const(node->args[0]))
        return text_format(arena, "%s >= %s", describe(g, left, node->args[1]),
                           describe(g, left, node->args[0]));
    if (node->op == OP_ADD && ir_is_const(node->args[1]) && node->args[1]->value.i < 0 &&
        node->exact)
        return text_format(arena, "%s - %s", describe(g, left, node->args[0]),
                           describe(g, left, ix(g, -node->args[1]->value.i)));
    if (node->op == OP_CAST || node->op == OP_BITCAST) return describe(g, left, node->args[0]);
    if (node->op == OP_CONST)
        return node->type == TYPE_BOOL
                   ? "always"
                   : print_constant(&(Printer){.graph = g}, node->type, node->value);
    if (node->op == OP_SIZE || node->op == OP_PARAM)
        return node->op == OP_SIZE ? node->dim->name : node->param->name;
    if (node->op == OP_STRIDE)
        return text_format(arena, "stride(%s, %s)", node->tensor->name,
                           node->tensor->dims.at[node->slot]->name);
    const char *symbol = node->count == 2 ? op_info(node->op)->symbol : NULL;
    if (node->type == TYPE_BOOL && (node->op == OP_AND || node->op == OP_OR))
        symbol = node->op == OP_AND ? "&&" : "||";
    Strings parts = {0};
    for (int i = 0; i < node->count; i++) {
        Node *arg = node->args[i];
        bool is_tighter = op_is_comparison(node->op) ||
                          (node->type == TYPE_BOOL && arg->op != OP_OR) || arg->op == OP_MUL ||
                          (arg->op == node->op && i == 0);
        bool is_bare = !symbol || arg->count != 2 || !op_info(arg->op)->symbol ||
                       (is_tighter && !(i && node->op == OP_DIV));
        PUSH(arena, parts, text_format(arena, is_bare ? "%s" : "(%s)", describe(g, left, arg)));
    }
    if (symbol) return text_join(arena, parts, text_format(arena, " %s ", symbol));
    return text_format(arena, "%s(%s)", op_info(node->op)->name, text_join(arena, parts, ", "));
}

const char *emit_describe(Graph *g, Node *node) {
    return describe(g, &(int){MOST_NODES}, node);
}

const char *emit_condition(const Plan *plan, const Variant *variant) {
    Graph *g = plan->kernel->graph;
    const char *sizes = emit_describe(g, variant->when);
    if (!variant->alignment) return sizes;
    const char *aligned = text_format(g->arena, "aligned(%d)", variant->alignment);
    if (ir_is_const(variant->when)) return aligned;
    return text_format(g->arena,
                       variant->when->op == OP_OR || variant->when->op == OP_SELECT ? "(%s) && %s"
                                                                                    : "%s && %s",
                       sizes, aligned);
}
