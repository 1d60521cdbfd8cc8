// Conditions, sizes and nests as a plan shows them.
#include "emit/interface.h"
#include "lower/nests.h"

// Shared nodes are written out each time, so lets that double could make the text endless.
enum { MOST_NODES = 1000 };

static const char *describe(Graph *g, int *left, Node *node) {
    Arena *arena = g->arena;
    if (node->label && text_equal(node->label, PARTS_LABEL) && *left < MOST_NODES) return "parts";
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
        while (arg->op == OP_CAST || arg->op == OP_BITCAST)
            arg = arg->args[0]; // which are not shown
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

const char *emit_condition(Graph *g, Node *when, int alignment) {
    const char *sizes = emit_describe(g, when);
    if (!alignment) return sizes;
    const char *aligned = text_format(g->arena, "aligned(%d)", alignment);
    if (ir_is_const(when)) return aligned;
    return text_format(g->arena,
                       when->op == OP_OR || when->op == OP_SELECT ? "(%s) && %s" : "%s && %s",
                       sizes, aligned);
}

const char *emit_choice(Graph *g, Node *when, int alignment, int choices) {
    if (!ir_is_const(when) || alignment) return emit_condition(g, when, alignment);
    return choices > 1 ? "otherwise" : "always";
}

const char *emit_tensor_name(Arena *arena, const Tensor *tensor) {
    if (tensor->partials) tensor = tensor->partials->tensor;
    return tensor->is_temporary ? made_name(arena, tensor) : tensor->name;
}

Strings emit_fusions(const NestPlan *nest) {
    const Kernel *kernel = nest->plan->kernel;
    Arena *arena = kernel->graph->arena;
    Strings fusions = {0};
    bool has_views = false;
    EACH (output, kernel->outputs) {
        has_views |= output->tensor->viewed != NULL;
        if (output->tensor->partials)
            PUSH(
                arena, fusions,
                text_concat(arena, "partial results in ", emit_tensor_name(arena, output->tensor)));
    }
    if (has_views) PUSH(arena, fusions, "outputs of several shapes");
    unsigned fused = nest_fusions(kernel);
    if (fused & (FUSE_GROUPS | FUSE_SCANNED_GROUPS)) PUSH(arena, fusions, "the folds of groups");
    if (fused & FUSE_BOXES) PUSH(arena, fusions, "scans along two dims");
    if (fused & FUSE_HELD_ROWS) PUSH(arena, fusions, "the folds of the row that is scanned");
    if (nest->follows_rows) PUSH(arena, fusions, "the stage before, on each block of rows");
    return fusions;
}

const char *emit_nest_title(const Sequence *sequence, const NestPlan *nest) {
    Arena *arena = nest->plan->kernel->graph->arena;
    Text title = {.arena = arena}, axes = {.arena = arena}, outputs = {.arena = arena};
    EACH (axis, nest->plan->axes)
        text_item(&axes, ", ", "%.*s", (int)strcspn((*axis)->name, "'"), (*axis)->name);
    EACH (output, nest->plan->kernel->outputs)
        if (!output->tensor->partials)
            text_item(&outputs, ", ", "%s", emit_tensor_name(arena, output->tensor));
    text_addf(&title, "stage %d of %d, %s%s", (int)(nest - sequence->nests.at) + 1,
              sequence->nests.count, axes.length ? "along " : "elementwise", text_string(&axes));
    if (outputs.length) text_addf(&title, ", writes %s", outputs.bytes);
    Strings fusions = emit_fusions(nest);
    if (fusions.count) text_addf(&title, "; fused: %s", text_join(arena, fusions, ", "));
    return title.bytes;
}
