#include "ir/verify.h"

#include "ir/fold.h"
#include "ir/stage.h"
#include "util/text.h"

static bool all_have_type(const Node *node, int first, Type type) {
    for (int i = first; i < node->count; i++)
        if (node->args[i]->type != type) return false;
    return true;
}

static const char *check_arithmetic(const Node *node) {
    if (node->count != op_info(node->op)->arity) return "has the wrong number of operands";
    Type operand = node->args[node->count - 1]->type;
    bool selects = node->op == OP_SELECT;
    if (node->op == OP_CAST) return NULL;
    if (node->op == OP_BITCAST)
        return type_size(node->type) == type_size(operand) ? NULL : "changes the number of bits";
    if (selects && node->args[0]->type != TYPE_BOOL) return "has a condition that is no bool";
    if (!all_have_type(node, selects, operand)) return "has operands of different types";
    if (node->type != (op_is_comparison(node->op) ? TYPE_BOOL : operand))
        return "has a type that does not follow from its operands'";
    if (node->op >= OP_FIRST_MATH && !type_is_float(operand)) return "has integer operands";
    return NULL;
}

static const char *check_positions(const Node *node, int count) {
    if (node->count != count) return "has the wrong number of positions";
    return all_have_type(node, 0, TYPE_I64) ? NULL : "has a position that is no i64";
}

static const char *check_node(const Kernel *kernel, const Node *node) {
    switch (node->op) {
    case OP_VARIABLE:
    case OP_LOOP:
    case OP_PICK: return kernel->has_scratch ? NULL : "belongs in a recipe or a plan";
    case OP_GATHER: return "belongs in a plan";
    case OP_BOUND:
    case OP_INSIDE: return check_positions(node, op_info(node->op)->arity);
    case OP_LOAD:
        if (node->type != tensor_element(node->tensor)) return "has another type than its tensor";
        return check_positions(node, node->tensor->dims.count);
    case OP_TAP:
        if (node->type != node->stage->type) return "has another type than its stage";
        // Ranged folds leave stages when the kernel is split into nests.
        if (node->slot == TAP_UNDECIDED && node->stage->phase &&
            (kernel->pass || !kernel->has_scratch))
            return "may inline a fold";
        return check_positions(node, __builtin_popcountll(node->stage->dims));
    case OP_RANK: return is_sort(node->args[0]) ? NULL : "reads no sorted elements";
    case OP_FOLD:
        if (!node->fold->windows == !node->fold->range.count ||
            node->fold->windows >> kernel->windows.count)
            return "does not run over the kernel's windows";
        return NULL;
    default: return op_is_arithmetic(node->op) ? check_arithmetic(node) : NULL;
    }
}

// A stored stage can be given room only if its readers' footprints are known.
static const char *check_footprints(const Kernel *kernel, const Node *tap) {
    EACH (dim, kernel->dims)
        if (tap->slot == TAP_STORED && !tap_footprint(kernel, tap, *dim).stride)
            return "reads a stored stage at positions that cannot be bounded";
    return NULL;
}

const char *kernel_verify(const Kernel *kernel) {
    Graph *g = kernel->graph;
    DimSet domain = 0;
    EACH (output, kernel->outputs) {
        const Tensor *tensor = output->tensor;
        domain |= dims_set(tensor->dims);
        if (output->value->type != tensor_element(tensor) || output->written->type != TYPE_BOOL)
            return text_format(g->arena, "'%s' is given a value of another type", tensor->name);
        if ((output->value->dims | output->written->dims) & ~dims_set(tensor->dims))
            return text_format(g->arena, "'%s' varies on a dim that it lacks", tensor->name);
    }
    EACH (fold, kernel->folds) domain |= dims_set((*fold)->range);
    Nodes all = ir_reach_stages(g, kernel_roots(kernel));
    EACH (item, all) {
        const Node *node = *item;
        const char *fault = check_node(kernel, node);
        if (!fault && node->op == OP_TAP)
            fault = node->stage->dims & ~domain ? "reads a stage outside the outputs' dims"
                                                : check_footprints(kernel, node);
        if (fault)
            return text_format(g->arena, "the %s '%s' %s", op_info(node->op)->name,
                               node->label ? node->label : "", fault);
    }
    return NULL;
}
