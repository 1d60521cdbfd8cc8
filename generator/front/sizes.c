// Sizes that are derived from others, by a window or by a formula in a tensor's declaration.
#include "front/lower.h"

#include <inttypes.h>

bool size_is_ready(Lowering *l, Position at, Node *value, const char *what) {
    Nodes all = ir_reach(l->g, NODES(value));
    EACH (node, all) {
        const Dim *dim = (*node)->dim;
        if (type_is_float((*node)->type))
            return what && report_error(&l->report, at, "%s may use only integer arithmetic", what);
        if ((*node)->op == OP_SIZE && axis_of(l, dim)->sized_by && !dim->formula)
            return what &&
                   report_error(&l->report, at, "the size of '%s' is not derived yet", dim->name);
    }
    return true;
}

bool derive_size(Lowering *l, Position at, const Dim *target, DimKind kind, Node *formula,
                 const char *source) {
    Dim *dim = axis_of(l, target)->symbol->dim;
    Node *given = ir_is_const(dim->size) ? dim->size : NULL;
    Status status = dim->kind != DIM_FIXED     ? STATUS_EFIXED
                    : axis_of(l, dim)->formula ? STATUS_ESIZE
                                               : STATUS_EWINDOW;
    dim->kind = kind;
    if (kind == DIM_DERIVED) dim->formula = formula;
    if (!given) {
        if (ir_is_const(formula)) dim->size = formula;
        return true;
    }
    Text fault = {.arena = l->arena};
    text_addf(&fault, "%s does not give '%s' the size %" PRId64, source, dim->name, given->value.i);
    if (ir_is_const(formula)) text_addf(&fault, ", but %" PRId64, formula->value.i);
    return refuse_when(l, at, ir_binary(l->g, OP_NE, formula, given), status, text_string(&fault));
}

// A formula uses only earlier dims, so one round takes all that no window holds up.
bool derive_declared_sizes(Lowering *l, bool last) {
    EACH (dim, l->kernel->dims) {
        Axis *axis = axis_of(l, *dim);
        if (!axis->formula) continue;
        Position at = axis->formula->at;
        Node *size = lower(l, axis->formula).node;
        if (!size) return false;
        size = to_position(l->g, size);
        if (!size_is_ready(l, at, size, last ? "a dim's size" : NULL)) {
            if (last) return false;
            continue;
        }
        if (!refuse_size(l, at, *dim, size) ||
            !derive_size(l, at, *dim, DIM_DERIVED, size, "this formula"))
            return false;
        axis->formula = NULL;
    }
    return true;
}
