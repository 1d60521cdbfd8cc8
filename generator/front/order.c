// Calls of the order statistics. Each is a rank among the elements of a sort, which is a fold.
#include "front/call.h"
#include "ir/fold.h"
#include "ir/window.h"

static const Order orders[] = {
    {"largest", .flags = RANK_DESCENDING},
    {"smallest", .flags = 0},
    {"arglargest", .flags = RANK_DESCENDING | RANK_PLACE},
    {"argsmallest", .flags = RANK_PLACE},
    {"quantile", .flags = RANK_QUANTILE},
    {"median", .flags = RANK_QUANTILE, .is_median = true},
};

const Order *order_at(int number) {
    return number < COUNT_OF(orders) ? &orders[number] : NULL;
}

static Term lower_rank(Lowering *l, const Expr *call, const Order *order) {
    if (order->is_median) return (Term){.node = ir_number(l->g, TYPE_F64, 0.5)};
    bool is_fraction = order->flags & RANK_QUANTILE;
    Term term =
        is_fraction ? lower(l, call->args.at[1]) : lower_integer(l, call->args.at[1], "a rank");
    if (term.node)
        term.node = is_fraction ? ir_cast(l->g, TYPE_F64, term.node) : to_position(l->g, term.node);
    return term;
}

// Ranks and places are held in 31 bits, and the longest row must have room in the workspace.
static bool limit_elements(Lowering *l, const FoldCall *f) {
    Graph *g = l->g;
    Nodes lengths = {0};
    Dims dims = fold_dims(l->kernel, fold_find(l->kernel, f->fold));
    for (int i = 0; i < dims.count; i++) {
        const Window *window = f->fold.range.count ? NULL : &l->kernel->windows.at[i];
        if (window && window->count->dims && !axis_of(l, window->dim)->stays_inside)
            return report_error(&l->report, f->call->at,
                                "'%s' takes a window whose length varies only under the boundary "
                                "skip, which '%s' lacks",
                                f->call->name->text, window->dim->name);
        PUSH(l->arena, lengths,
             window && !f->finds_place ? window_most_elements(g, window) : dims.at[i]->size);
    }
    Node *count = ix(g, 1), *limit = ix(g, MAX_SORTED + INT64_C(1));
    EACH (length, lengths) count = ix_mul(g, ix_min(g, count, limit), ix_min(g, *length, limit));
    return refuse_when(
        l, f->call->at, ir_binary(g, OP_LE, limit, count), STATUS_ESIZE,
        text_format(l->arena, "'%s' ranks at most %d elements", f->call->name->text, MAX_SORTED));
}

Term order_call(Lowering *l, const Expr *call, const Order *order) {
    if (call->scan)
        return FAIL(l, call->at, "'%s' cannot be a scan; it takes 'over', or a window",
                    order->name);
    FoldCall f;
    if (!call_has_arguments(l, call, 2 - order->is_median) || !fold_begin(l, call, &f))
        return FAILED;
    Term element = lower(l, call->args.at[0]), rank = lower_rank(l, call, order);
    if (!element.node || !rank.node) return FAILED;
    if (element.weak) element.node = ir_cast(l->g, l->frame->real, element.node);
    PUSH(l->arena, f.values, element.node);
    f.fold.name = "sort";
    f.fold.kind = FOLD_SORT;
    f.finds_place = order->flags & RANK_PLACE;
    f.needs = element.needs;
    l->kernel->has_scratch = true;
    if (!fold_complete(l, &f) || !limit_elements(l, &f)) return FAILED;

    FoldResult result = f.finds_place                  ? RESULT_I64
                        : order->flags & RANK_QUANTILE ? RESULT_AVERAGE
                                                       : RESULT_SAME;
    Node *list = fold_result(l, &f, element.node->type, 0);
    Type type = builtin_type(result, list->type, l->frame->real);
    return (Term){.node = fold_rank(l->g, list, rank.node, type, order->flags),
                  .needs = needs_join(l, f.needs, rank.needs)};
}
