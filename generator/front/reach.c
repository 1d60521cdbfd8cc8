// How far an expression's reads lie from the position, which decides what `interior` leaves
// unwritten. This follows the spec as written, so a read that is simplified away still counts.
#include "front/lower.h"

typedef enum {
    FROM_HERE,
    FROM_CENTER,  // under center(), and not yet in a fold
    FROM_OUTPUT,  // under center(), in a fold
    FROM_ELEMENT, // of the window, in a fold
    ORIGIN_COUNT
} Origin;

// Both are null if nothing is read. They are constants, unless a tap's offsets come from tables.
typedef struct {
    Node *least, *most;
} Offsets;

// By the dim's place in the frame's moving dims. One that has been returned never changes.
struct Reach {
    Offsets along[2 * MAX_RANK][ORIGIN_COUNT];
};

enum { WORK_PER_REACH = 8 }; // so that the limit on work also limits their memory

static const Reach *keep(Lowering *l, const Reach *reach) {
    l->work += WORK_PER_REACH;
    return NEW(l->arena, *reach);
}

// Returns whether `into` has grown.
static bool cover(Graph *g, Offsets *into, Offsets other) {
    Offsets old = *into;
    if (!other.least) return false;
    *into = old.least
                ? (Offsets){ix_min(g, old.least, other.least), ix_max(g, old.most, other.most)}
                : other;
    return into->least != old.least || into->most != old.most;
}

Node *offset_extreme(Lowering *l, Op op, Node *offset, DimSet dims) {
    Graph *g = l->g;
    if (!(offset->dims & dims)) return offset;
    const Dim *dim = first_dim(l, offset->dims & dims);
    Node *extreme = ix(g, 0);
    for (int64_t at = 0; at < dim->size->value.i && l->work <= MAX_WORK; at++) {
        Node *here =
            offset_extreme(l, op, ir_replace(g, offset, ir_index(g, dim), ix(g, at)), dims);
        extreme = at ? ir_binary(g, op, extreme, here) : here;
        l->work += offset->depth + 1;
    }
    return extreme;
}

// For all positions of the dims at once.
static Offsets widest(Lowering *l, Offsets offsets, DimSet dims) {
    if (!offsets.least) return offsets;
    return (Offsets){offset_extreme(l, OP_MIN, offsets.least, dims),
                     offset_extreme(l, OP_MAX, offsets.most, dims)};
}

static void widen_all(Lowering *l, Reach *reach, DimSet dims) {
    for (int i = 0; i < l->frame->moving.count; i++)
        for (Origin origin = 0; origin < ORIGIN_COUNT; origin++)
            reach->along[i][origin] = widest(l, reach->along[i][origin], dims);
}

const Reach *reach_here(Lowering *l, DimSet dims) {
    if (!dims) return NULL;
    Reach reach = {0};
    for (int i = 0; i < l->frame->moving.count; i++)
        if (dims & dim_bit(l->frame->moving.at[i]))
            reach.along[i][FROM_HERE] = (Offsets){ix(l->g, 0), ix(l->g, 0)};
    return keep(l, &reach);
}

const Reach *reach_join(Lowering *l, const Reach *a, const Reach *b) {
    if (!a || !b || a == b) return a ? a : b;
    Reach both = *a;
    bool grown = false;
    for (int i = 0; i < l->frame->moving.count; i++)
        for (Origin origin = 0; origin < ORIGIN_COUNT; origin++)
            grown |= cover(l->g, &both.along[i][origin], b->along[i][origin]);
    return grown ? keep(l, &both) : a;
}

const Reach *reach_tapped(Lowering *l, Position at, const Reach *reach, Nodes offsets) {
    if (!reach) return NULL;
    Reach moved = *reach;
    for (int i = 0; i < l->kernel->over.count; i++)
        for (Origin origin = FROM_HERE; origin <= FROM_CENTER; origin++) {
            Offsets *own = &moved.along[i][origin];
            if (!own->least) continue;
            *own = (Offsets){ix_add(l->g, own->least, offsets.at[i]),
                             ix_add(l->g, own->most, offsets.at[i])};
            Offsets all = widest(l, *own, ~(DimSet)0);
            if (MAX(-all.least->value.i, all.most->value.i) > MAX_TAP_DISTANCE)
                report_limit(&l->report, at, "this tap reaches too far", MAX_TAP_DISTANCE);
        }
    return keep(l, &moved);
}

// Along each dim that has a window, the offsets from one origin come to count from another.
static const Reach *rebase(Lowering *l, const Reach *reach, Origin from, Origin to) {
    if (!reach) return NULL;
    Reach moved = *reach;
    EACH (window, l->kernel->windows) {
        Offsets *along = moved.along[dims_find(l->frame->moving, window->dim)];
        cover(l->g, &along[to], along[from]);
        along[from] = (Offsets){0};
    }
    return keep(l, &moved);
}

const Reach *reach_centered(Lowering *l, const Reach *reach) {
    return rebase(l, reach, FROM_HERE, FROM_CENTER);
}

const Reach *reach_folded(Lowering *l, const Reach *reach) {
    if (!reach) return NULL;
    Reach all_taps = *reach;
    widen_all(l, &all_taps, kernel_folded_only(l->kernel));
    return rebase(l, rebase(l, &all_taps, FROM_HERE, FROM_ELEMENT), FROM_CENTER, FROM_OUTPUT);
}

static Node *window_is_inside(Graph *g, const Window *w, Offsets offsets) {
    Node *count = w->count;
    if (w->high) count = ix_min(g, count, ix_ceil_div(g, ix_sub(g, w->high, w->start), w->step));
    Node *last = ix_add(g, w->start, ix_mul(g, ix_plus(g, count, -1), w->step));
    return ir_and(g, ir_inside(g, ix_add(g, w->start, offsets.least), w->dim->size),
                  ir_inside(g, ix_add(g, last, offsets.most), w->dim->size));
}

static Node *taps_are_inside(Graph *g, const Dim *dim, Offsets offsets) {
    Node *inside = ir_bool(g, true), *index = ir_index(g, dim);
    if (!offsets.least) return inside;
    if (!ir_is(ix_at_least(g, offsets.least, 0), true))
        inside = ir_inside(g, ix_add(g, index, offsets.least), dim->size);
    if (!ir_is(ix_at_most(g, offsets.most, 0), true))
        inside = ir_and(g, inside, ir_inside(g, ix_add(g, index, offsets.most), dim->size));
    return inside;
}

// The dims that decide where the window lies.
static DimSet placing_dims(const Window *window) {
    return dim_bit(window->out) | window->start->dims | window->count->dims;
}

// Whether the reads that `dims` place are inside, which it takes out of `reach`. That is the reach
// of a value that `varies` on these dims and more.
static Node *take_tests(Lowering *l, Reach *reach, DimSet varies, DimSet dims) {
    Graph *g = l->g;
    Node *inside = ir_bool(g, true), *windows_inside = inside, *empty = ir_bool(g, false);
    for (int i = 0; i < l->frame->moving.count; i++) {
        const Dim *dim = l->frame->moving.at[i];
        Offsets *along = reach->along[i];
        if (axis_of(l, dim)->edge.mode != BOUNDARY_INTERIOR) continue;
        if (dims & dim_bit(dim)) {
            cover(g, &along[FROM_HERE], along[FROM_OUTPUT]);
            inside = ir_and(g, inside, taps_are_inside(g, dim, along[FROM_HERE]));
            along[FROM_HERE] = along[FROM_OUTPUT] = (Offsets){0};
        }
        EACH (window, l->kernel->windows) {
            if (window->dim != dim || !along[FROM_ELEMENT].least || !(placing_dims(window) & dims))
                continue;
            windows_inside =
                ir_and(g, windows_inside, window_is_inside(g, window, along[FROM_ELEMENT]));
            along[FROM_ELEMENT] = (Offsets){0};
        }
    }
    EACH (window, l->kernel->windows) {
        Node *is_empty = axis_of(l, window->dim)->is_empty;
        if (is_empty && !(is_empty->dims & ~varies)) empty = ir_or(g, empty, is_empty);
    }
    return ir_and(g, inside, ir_or(g, empty, windows_inside));
}

// A window whose ends are read from a tensor reads that too.
static Reach reach_of(Lowering *l, Needs needs) {
    const Reach *reach =
        reach_join(l, needs.reach, needs.uses & USES_FOLD ? l->frame->ends_reach : NULL);
    return reach ? *reach : (Reach){0};
}

const Reach *reach_ranged(Lowering *l, Needs element, DimSet range, Node **inside) {
    Reach rest = reach_of(l, element);
    *inside = take_tests(l, &rest, element.dims, range & element.dims);
    widen_all(l, &rest, range);
    return element.reach ? keep(l, &rest) : NULL;
}

Node *reach_is_inside(Lowering *l, Needs needs) {
    Reach all = reach_of(l, needs);
    return take_tests(l, &all, needs.dims, needs.dims);
}
