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

typedef struct {
    bool reads;
    int32_t least, most;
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
static bool cover(Offsets *into, Offsets other) {
    if (!other.reads || (into->reads && into->least <= other.least && into->most >= other.most))
        return false;
    if (!into->reads) *into = other;
    *into = (Offsets){true, MIN(into->least, other.least), MAX(into->most, other.most)};
    return true;
}

const Reach *reach_here(Lowering *l, DimSet dims) {
    if (!dims) return NULL;
    Reach reach = {0};
    for (int i = 0; i < l->frame->moving.count; i++)
        reach.along[i][FROM_HERE].reads = dims & dim_bit(l->frame->moving.at[i]);
    return keep(l, &reach);
}

const Reach *reach_join(Lowering *l, const Reach *a, const Reach *b) {
    if (!a || !b || a == b) return a ? a : b;
    Reach both = *a;
    bool grown = false;
    for (int i = 0; i < l->frame->moving.count; i++)
        for (Origin origin = 0; origin < ORIGIN_COUNT; origin++)
            grown |= cover(&both.along[i][origin], b->along[i][origin]);
    return grown ? keep(l, &both) : a;
}

const Reach *reach_tapped(Lowering *l, Position at, const Reach *reach, const int64_t *offsets) {
    if (!reach) return NULL;
    Reach moved = *reach;
    for (int i = 0; i < l->kernel->over.count; i++)
        for (Origin origin = FROM_HERE; origin <= FROM_CENTER; origin++) {
            Offsets *own = &moved.along[i][origin];
            if (!own->reads) continue;
            own->least += (int32_t)offsets[i];
            own->most += (int32_t)offsets[i];
            if (MAX(-own->least, own->most) > MAX_TAP_DISTANCE)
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
        cover(&along[to], along[from]);
        along[from] = (Offsets){0};
    }
    return keep(l, &moved);
}

const Reach *reach_centered(Lowering *l, const Reach *reach) {
    return rebase(l, reach, FROM_HERE, FROM_CENTER);
}

const Reach *reach_folded(Lowering *l, const Reach *reach) {
    return rebase(l, rebase(l, reach, FROM_HERE, FROM_ELEMENT), FROM_CENTER, FROM_OUTPUT);
}

static Node *window_is_inside(Graph *g, const Window *w, Offsets offsets) {
    Node *count = w->count;
    if (w->high) count = ix_min(g, count, ix_ceil_div(g, ix_sub(g, w->high, w->start), w->step));
    Node *last = ix_add(g, w->start, ix_mul(g, ix_plus(g, count, -1), w->step));
    return ir_and(g, ir_inside(g, ix_plus(g, w->start, offsets.least), w->dim->size),
                  ir_inside(g, ix_plus(g, last, offsets.most), w->dim->size));
}

Node *reach_is_inside(Lowering *l, const Reach *reach) {
    Graph *g = l->g;
    Node *inside = ir_bool(g, true), *windows_inside = inside, *empty = ir_bool(g, false);
    for (int i = 0; reach && i < l->frame->moving.count; i++) {
        const Dim *dim = l->frame->moving.at[i];
        if (axis_of(l, dim)->edge.mode != BOUNDARY_INTERIOR) continue;
        Offsets own = reach->along[i][FROM_HERE], folded = reach->along[i][FROM_ELEMENT];
        cover(&own, reach->along[i][FROM_OUTPUT]);
        if (own.least < 0)
            inside =
                ir_and(g, inside, ir_inside(g, ix_plus(g, ir_index(g, dim), own.least), dim->size));
        if (own.most > 0)
            inside =
                ir_and(g, inside, ir_inside(g, ix_plus(g, ir_index(g, dim), own.most), dim->size));
        EACH (window, l->kernel->windows)
            if (window->dim == dim && folded.reads)
                windows_inside = ir_and(g, windows_inside, window_is_inside(g, window, folded));
    }
    EACH (window, l->kernel->windows) {
        Node *is_empty = axis_of(l, window->dim)->is_empty;
        if (is_empty) empty = ir_or(g, empty, is_empty);
    }
    return ir_and(g, inside, ir_or(g, empty, windows_inside));
}
