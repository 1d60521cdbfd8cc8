// Reads of tensors, with their boundaries; indexed reads; and taps.
#include "front/lower.h"

#include "ir/stage.h"

// Whether a read at the current position can come to lie outside, once a tap or a fold moves it.
static bool may_leave(const Lowering *l, const Dim *dim) {
    const Axis *axis = axis_of(l, dim);
    if (!axis->edge.mode) return false;
    bool takes_taps = axis->edge.mode != BOUNDARY_SKIP && dims_find(l->kernel->over, dim) >= 0;
    return takes_taps || (axis->window && !axis->stays_inside);
}

// What the boundaries put in place of the load. Later dims wrap the earlier, and so win corners.
static Node *fill_outside(Lowering *l, const Tensor *tensor, DimSet bounded, Node *value) {
    Graph *g = l->g;
    EACH (dim, l->frame->moving) {
        const Axis *axis = axis_of(l, *dim);
        // Only a window with `from` has elements where the input is empty.
        if (bounded & dim_bit(*dim) && boundary_maps(axis->edge.mode) && axis->window &&
            window_option(axis->window, "from"))
            value =
                ir_select(g, ix_at_least(g, (*dim)->size, 1), value, ir_number(g, value->type, 0));
    }
    EACH (dim, l->frame->moving) {
        Node *fill = axis_of(l, *dim)->fill.node;
        if (bounded & dim_bit(*dim) && fill)
            value = ir_select(g, ir_inside(g, ir_index(g, *dim), (*dim)->size), value,
                              convert(g, tensor->type, fill));
    }
    return value;
}

Term read_tensor(Lowering *l, Tensor *tensor, const Term *positions) {
    Graph *g = l->g;
    Node *at[MAX_RANK], *inside = ir_bool(g, true);
    Needs needs = {0};
    DimSet here = 0, bounded = 0;
    for (int i = 0; i < tensor->dims.count; i++) {
        const Dim *dim = tensor->dims.at[i];
        if (positions && positions[i].node) {
            Node *position = ir_cast(g, TYPE_I64, positions[i].node);
            inside = ir_and(g, inside, ir_inside(g, position, dim->size));
            at[i] = ir_bound(g, BOUNDARY_CONSTANT, position, dim->size);
            needs = needs_join(l, needs, positions[i].needs);
            tensor->reads_off_position = true;
            continue;
        }
        at[i] = ir_index(g, dim);
        here |= dim_bit(dim);
        if (!may_leave(l, dim)) continue;
        at[i] = ir_bound(g, axis_of(l, dim)->edge.mode, at[i], dim->size);
        bounded |= dim_bit(dim);
    }
    Node *value = convert(g, tensor->type, ir_load(g, tensor, at));
    value = fill_outside(l, tensor, bounded, value);
    // An index outside the tensor gives 0 whatever the boundaries do, so it is tested first.
    value = ir_select(g, inside, value, ir_number(g, value->type, 0));
    bool is_constant = tensor->kind == TENSOR_TABLE && !here && !needs.uses;
    unsigned uses = USES_TENSOR | (tensor->kind == TENSOR_IN ? USES_INPUT : 0) | axes_uses(l, here);
    Needs own = {is_constant ? 0 : uses, here, .reach = reach_here(l, bounded)};
    return (Term){.node = value, .needs = needs_join(l, needs, own)};
}

// x[cols: t]
static Term lower_indexed(Lowering *l, const Expr *expr, const Symbol *symbol) {
    const char *name = symbol->word.name->text;
    if (symbol->kind != SYMBOL_TENSOR || symbol->tensor->kind == TENSOR_OUT)
        return FAIL(l, expr->at, "'%s' is %s; only an input or a table can be indexed", name,
                    symbol_noun(symbol));
    Term *positions = NEW_ARRAY(l->arena, Term, symbol->tensor->dims.count);
    for (int i = 1; i < expr->args.count; i++) {
        const Expr *arg = expr->args.at[i];
        if (!arg->dim)
            return FAIL(l, arg->at, "each position needs its dim, as in %s[dim: t]", name);
        const Dim *dim = scope_dim(l, *arg->dim);
        if (!dim) return FAILED;
        int axis = dims_find(symbol->tensor->dims, dim);
        if (axis < 0) return FAIL(l, arg->dim->at, "'%s' has no dim '%s'", name, dim->name);
        if (positions[axis].node) return FAIL(l, arg->dim->at, "'%s' is indexed twice", dim->name);
        positions[axis] = lower_integer(l, arg, "a position");
        if (!positions[axis].node) return FAILED;
    }
    return read_tensor(l, symbol->tensor, positions);
}

// Whether it is known when generating, at each position of a few dims.
static bool is_tabulated(const Lowering *l, Needs needs) {
    unsigned allowed = USES_TENSOR | USES_POSITION | USES_ARITHMETIC | USES_NON_INTEGER |
                       USES_ELEMENT | USES_WEIGHT;
    EACH (dim, l->kernel->dims)
        if (needs.dims & dim_bit(*dim) && (*dim)->kind != DIM_FIXED) return false;
    return !needs.uses || (needs.uses & USES_TENSOR && !(needs.uses & ~allowed));
}

static Term lower_offset(Lowering *l, const Expr *expr, const Dim *dim) {
    Term term = lower_integer(l, expr, "a tap's offset");
    if (!term.node) return FAILED;
    if (!is_tabulated(l, term.needs))
        return FAIL(l, expr->at,
                    "a tap's offset must be constant, or come from tables; [%s: t] reads at any "
                    "position t, but ignores the boundary and gives 0 outside",
                    dim->name);
    DimSet moving = term.needs.dims & dims_set(l->frame->moving);
    if (moving)
        return FAIL(l, expr->at,
                    "a tap's offset cannot vary along '%s', which the stencil moves on",
                    first_dim(l, moving)->name);
    term.node = to_position(l->g, term.node);
    if (offset_extreme(l, OP_MIN, term.node, term.node->dims)->value.i < -MAX_TAP_DISTANCE ||
        offset_extreme(l, OP_MAX, term.node, term.node->dims)->value.i > MAX_TAP_DISTANCE) {
        report_limit(&l->report, expr->at, "this tap reaches too far", MAX_TAP_DISTANCE);
        return FAILED;
    }
    Boundary mode = axis_of(l, dim)->edge.mode;
    if (!ir_is(term.node, 0) && mode == BOUNDARY_NONE)
        return FAIL(l, expr->at,
                    "this tap moves along '%s', which needs a boundary, such as 'boundary clamp;'",
                    dim->name);
    if (!ir_is(term.node, 0) && mode == BOUNDARY_SKIP)
        return FAIL(l, expr->at,
                    "this tap moves along '%s', so its boundary cannot be skip, which has no value",
                    dim->name);
    return term;
}

// A let that computes something is read as a stage; anything else is simply moved. So is one that
// only a fold can give a position, or that a window's option uses.
static bool can_be_stage(const Lowering *l, Needs needs, const Node *value) {
    return (needs.uses & (USES_ARITHMETIC | USES_CENTER)) == USES_ARITHMETIC && value->reads &&
           value->op != OP_TAP && l->frame->has_windows &&
           !(value->dims & kernel_folded_only(l->kernel)) &&
           __builtin_popcountll(value->dims) <= MAX_RANK;
}

static Term shift(Lowering *l, const Expr *expr, Term term, Nodes offsets) {
    Nodes from = {0}, to = {0};
    for (int i = 0; i < offsets.count; i++) {
        const Dim *dim = l->kernel->over.at[i];
        Node *indices[] = {ir_index(l->g, dim), axis_of(l, dim)->center};
        for (int k = 0; k < 2 && indices[k] && !ir_is(offsets.at[i], 0); k++) {
            PUSH(l->arena, from, indices[k]);
            PUSH(l->arena, to, ix_add(l->g, indices[k], offsets.at[i]));
        }
    }
    Nodes parts = nodes_copy(l->g, term_parts(&term));
    DimSet named = term.needs.named & nodes_dims(from);
    EACH (part, parts) {
        if (!((*part)->dims & nodes_dims(from))) continue;
        if (can_be_stage(l, term.needs, *part)) *part = tap_here(l->kernel, *part, TAP_UNDECIDED);
        // Moved into a fold that names its dim, an offset would take that fold's positions.
        if ((*part)->op != OP_TAP) named |= term.needs.named & nodes_dims(offsets);
    }
    if (named)
        return FAIL(l, expr->at, "'%s' holds a fold over '%s', so no tap on it can %s that dim",
                    expr->args.at[0]->name->text, first_dim(l, named)->name,
                    named & nodes_dims(from) ? "move along" : "vary on");
    term.needs.reach = reach_tapped(l, expr->at, term.needs.reach, offsets);
    return term_with(term, move_indices(l, parts, from, to));
}

// u[-1, 0]
static Term lower_tap(Lowering *l, const Expr *expr, Symbol *symbol) {
    const char *name = symbol->word.name->text;
    Dims over = l->kernel->over;
    if (symbol->kind != SYMBOL_LET &&
        (symbol->kind != SYMBOL_TENSOR || symbol->tensor->kind == TENSOR_OUT))
        return FAIL(l, expr->at, "'%s' is %s; a tap is on an input, a table or a let", name,
                    symbol_noun(symbol));
    if (l->kernel->kind != KERNEL_STENCIL)
        return FAIL(l, expr->at,
                    "only a stencil has taps; %s[dim: t] reads at a position t, but ignores any "
                    "boundary and gives 0 outside",
                    name);
    if (expr->args.count - 1 != over.count)
        return FAIL(l, expr->at, "a tap needs one offset for each 'over' dim: %d, not %d",
                    over.count, expr->args.count - 1);
    Nodes offsets = {0};
    Needs needs = {0};
    for (int i = 0; i < over.count; i++) {
        Term offset = lower_offset(l, expr->args.at[i + 1], over.at[i]);
        if (!offset.node) return FAILED;
        PUSH(l->arena, offsets, offset.node);
        needs = needs_join(l, needs, offset.needs);
    }
    Term term = lower_any(l, expr->args.at[0]);
    if (!term.node) return FAILED;
    if (term.needs.uses & USES_FOLD)
        return FAIL(l, expr->at, "'%s' holds a fold, so it takes no tap", name);
    term = shift(l, expr, term, offsets);
    if (term.node) term.needs = needs_join(l, term.needs, needs);
    return term;
}

// t.best[1]
static Term lower_element(Lowering *l, const Expr *expr, Term array) {
    const Expr *subscript = expr->args.at[1];
    if (!array.node) return FAILED;
    if (!array.shape || !array.shape->element)
        return FAIL(l, subscript->at, "brackets follow a name; give this value one with 'let'");
    Term index = lower_integer(l, subscript, "an array's index");
    if (!index.node) return FAILED;
    if (index.needs.uses || subscript->dim || expr->args.count > 2)
        return FAIL(l, subscript->at, "an array takes one constant index");
    Part element = shape_element(array.shape, index.node->value.i);
    if (!element.shape)
        return FAIL(l, subscript->at, "this index lies outside %s", array.shape->name);
    return term_of_parts(element.shape, array.parts + element.offset, array.needs);
}

Term lower_subscript(Lowering *l, const Expr *expr) {
    const Expr *base = expr->args.at[0];
    if (base->kind != EXPR_NAME) return lower_element(l, expr, lower_any(l, base));
    Symbol *symbol = scope_find(l, (Word){base->name, base->at});
    if (!symbol) return FAILED;
    if (symbol->kind == SYMBOL_LET) {
        Term term = lower_any(l, base);
        if (!term.node || (term.shape && term.shape->element)) return lower_element(l, expr, term);
    }
    EACH (arg, expr->args)
        if ((*arg)->dim) return lower_indexed(l, expr, symbol);
    return lower_tap(l, expr, symbol);
}
