// Calls of folds, the user's too: what they run over, their conditions, and what they vary on.
#include "ir/fold.h"

#include "front/call.h"

static bool read_range(Lowering *l, const Expr *call, Dims *range) {
    if (call->range.count > MAX_RANK)
        return report_limit(&l->report, call->at, "this fold names too many dims", MAX_RANK);
    EACH (word, call->range) {
        const Dim *dim = scope_dim(l, *word);
        if (!dim) return false;
        if (dims_find(*range, dim) >= 0)
            return report_error(&l->report, word->at, "this fold names '%s' twice", dim->name);
        PUSH(l->arena, *range, dim);
    }
    return true;
}

bool fold_begin(Lowering *l, const Expr *call, FoldCall *f) {
    const char *name = call->name->text;
    *f = (FoldCall){call, .fold = {name, .windows = ALL_WINDOWS, .scan = call->scan}};
    if (!l->frame->has_windows)
        return report_error(&l->report, call->at,
                            "'%s' is a fold, and may stand only in a let or an output, not in a "
                            "declaration or an option",
                            name);
    if (!l->kernel->windows.count && !call->range.count)
        return report_error(&l->report, call->at,
                            "'%s' is a fold, so the kernel needs %s, or it must name its dims: "
                            "%s(... over DIM)",
                            name, l->kernel->kind == KERNEL_REDUCE ? "'over'" : "a window", name);
    return read_range(l, call, &f->fold.range);
}

static void add_condition(Lowering *l, FoldCall *f, Node *condition) {
    if (f->fold.has_condition) condition = ir_and(l->g, f->values.at[--f->values.count], condition);
    f->fold.has_condition = !ir_is(condition, true);
    if (f->fold.has_condition) PUSH(l->arena, f->values, condition);
}

// A value at the current position becomes one at the window's element.
static Nodes move_to_element(Lowering *l, Nodes values) {
    Nodes from = {0}, to = {0};
    EACH (window, l->kernel->windows) {
        if (window->at == window->dim) continue;
        Node *index = ir_index(l->g, window->dim), *center = axis_of(l, window->dim)->center;
        PUSH(l->arena, from, index);
        PUSH(l->arena, to, ir_index(l->g, window->at));
        if (!center) continue;
        PUSH(l->arena, from, center);
        PUSH(l->arena, to, index);
    }
    return move_indices(l, values, from, to);
}

// A fold whose elements are all the same, but for their weights.
static void warn_if_idle(Lowering *l, const Expr *call, Needs element) {
    bool has_filter = element.uses & USES_FILTER, has_weight = element.uses & USES_WEIGHT;
    if (element.uses & USES_ELEMENT || (has_weight && !has_filter)) return;
    const char *what = has_weight ? "only the weights vary" : "the argument does not vary";
    const char *why =
        l->kernel->kind == KERNEL_REDUCE ? "along the 'over' dims"
        : has_filter ? "in the window: an inner fold has one value for each output, so a second "
                       "filter needs a second kernel"
                     : "in the window";
    report_warning(&l->report, call->at,
                   text_format(l->arena, "in this '%s', %s %s", call->name->text, what, why));
}

// An element's position in the input has a meaning only if it lies there.
static bool has_positions(Lowering *l, const Expr *call) {
    EACH (window, l->kernel->windows) {
        Boundary mode = axis_of(l, window->dim)->edge.mode;
        if (window->out && mode != BOUNDARY_SKIP && mode != BOUNDARY_INTERIOR)
            return report_error(&l->report, call->at,
                                "'%s' needs the boundary skip or interior, but '%s' has %s",
                                call->name->text, window->dim->name, boundary_name(mode));
    }
    return true;
}

static bool complete_windowed(Lowering *l, FoldCall *f) {
    Needs *needs = &f->needs;
    DimSet moved = needs->named & axes_of_windows(l);
    if (moved)
        return report_error(&l->report, f->call->at,
                            "'%s' runs over a window, so no fold in it can name the window's '%s'",
                            f->call->name->text, first_dim(l, moved)->name);
    if (f->finds_place && !has_positions(l, f->call)) return false;
    if (f->call->args.count) warn_if_idle(l, f->call, *needs);
    f->values = move_to_element(l, f->values);
    unsigned kept = needs->uses & ~(USES_CENTER | USES_ELEMENT | USES_WEIGHT);
    needs->uses = kept | USES_FOLD | (needs->uses & USES_ELEMENT ? USES_FILTER : 0);
    needs->reach = reach_folded(l, needs->reach);
    EACH (window, l->kernel->windows) needs->dims &= ~(dim_bit(window->dim) | dim_bit(window->tap));
    EACH (window, l->kernel->windows)
        if (window->out)
            needs->dims |= dim_bit(window->out) | window->start->dims | window->count->dims;
    return true;
}

static void complete_ranged(Lowering *l, FoldCall *f) {
    DimSet range = dims_set(f->fold.range);
    Node *inside = NULL;
    f->needs.reach = reach_ranged(l, f->needs, range, &inside);
    add_condition(l, f, inside);
    f->needs.uses |= USES_SIZE | USES_ARITHMETIC;
    f->needs.dims = f->fold.scan ? f->needs.dims | range : f->needs.dims & ~range;
    if (f->fold.scan) f->needs.uses |= USES_POSITION | axes_uses(l, range);
    f->needs.named |= range;
    l->kernel->has_scratch = true;
    // With or without the range it is one expression, and must have one value.
    if (l->kernel->kind == KERNEL_REDUCE && dims_equal(f->fold.range, l->kernel->over) &&
        !f->fold.scan)
        f->fold.range = (Dims){0};
}

static bool has_one_dim(Lowering *l, const FoldCall *f, const char *why) {
    int count = f->fold.range.count ? f->fold.range.count : l->kernel->windows.count;
    return count == 1 ||
           report_error(&l->report, f->call->at, "'%s' %s, so it takes one dim, not %d",
                        f->fold.name, why, count);
}

bool fold_complete(Lowering *l, FoldCall *f) {
    if (f->fold.scan && f->fold.recipe && !f->fold.recipe->join.count &&
        !has_one_dim(l, f, "is a scan with no _join"))
        return false;
    if (f->call->condition) {
        Term condition = lower(l, f->call->condition);
        if (!condition.node) return false;
        add_condition(l, f, ir_cast(l->g, TYPE_BOOL, condition.node));
        f->needs = needs_join(l, f->needs, condition.needs);
    }
    if (f->fold.range.count)
        complete_ranged(l, f);
    else if (!complete_windowed(l, f))
        return false;
    return __builtin_popcountll(f->needs.dims) <= MAX_RANK ||
           report_limit(&l->report, f->call->at, "this fold varies on too many dims", MAX_RANK);
}

Node *fold_result(Lowering *l, const FoldCall *f, Type type, int slot) {
    return fold_node(l->g, fold_find(l->kernel, f->fold), type, slot, f->values);
}

static Term recurrence_call(Lowering *l, const Expr *call, const Builtin *builtin) {
    FoldCall f;
    Term terms[2];
    if (!call_has_arguments(l, call, 2) || !fold_begin(l, call, &f) ||
        !has_one_dim(l, &f, "is a recurrence") || !lower_all(l, call->args.at, 2, terms))
        return FAILED;
    for (int i = 0; i < 2; i++) call_make_floating(l, &terms[i], false);
    Type type = terms[0].weak && terms[1].weak ? l->frame->real : terms_common_type(l, terms, 2);
    for (int i = 0; i < 2; i++) PUSH(l->arena, f.values, ir_cast(l->g, type, terms[i].node));
    f.fold.kind = builtin->kind;
    f.needs = needs_join(l, terms[0].needs, terms[1].needs);
    f.needs.uses |= USES_ELEMENT; // even equal elements add up
    l->kernel->has_scratch = true;
    if (!fold_complete(l, &f)) return FAILED;
    return (Term){.node = fold_result(l, &f, type, 0), .is_fold = true, .needs = f.needs};
}

Term fold_builtin_call(Lowering *l, const Expr *call, const Builtin *builtin) {
    if (builtin->is_recurrence) return recurrence_call(l, call, builtin);
    FoldCall f;
    Term term = FAILED;
    int count = builtin->kind != FOLD_COUNT;
    if (!call_has_arguments(l, call, count) || !fold_begin(l, call, &f) ||
        !lower_all(l, call->args.at, count, &term))
        return FAILED;
    if (term.weak) term.node = ir_cast(l->g, l->frame->real, term.node);
    Type type = builtin_result(l->g, builtin, count ? &term.node : NULL, l->frame->real);
    if (count) PUSH(l->arena, f.values, term.node);
    f.fold.kind = builtin->kind;
    f.finds_place = builtin->kind == FOLD_ARGMAX || builtin->kind == FOLD_ARGMIN;
    f.needs = term.needs;
    if (!fold_complete(l, &f)) return FAILED;
    return (Term){.node = fold_result(l, &f, type, 0), .is_fold = true, .needs = f.needs};
}
