// The geometry of windows: from their options come start, step and count, the sizes that they
// derive, and the checks that keep all this arithmetic from overflowing.
#include "front/lower.h"

#include "ir/window.h"

// One window, while it is being placed.
typedef struct {
    Lowering *l;
    Graph *g;
    const Statement *s;
    Window *window;
    Node *size; // of the input
    Boundary mode;
    Node *span, *before, *after;
} Placing;

static Node *less(Graph *g, Node *a, Node *b) {
    return ir_binary(g, OP_LT, a, b);
}

static const char *subject(const Placing *p) {
    return text_format(p->l->arena, "the window on '%s'", p->window->dim->name);
}

static bool refuse(const Placing *p, Position at, Node *fails, Status status, const char *fault) {
    return refuse_when(p->l, at, fails, status,
                       text_format(p->l->arena, "%s %s", subject(p), fault));
}

static bool refuse_above(const Placing *p, Position at, Node *value, Node *most) {
    return refuse(p, at, less(p->g, most, value), STATUS_ESIZE, "is too large");
}

// An option that is the same for all outputs; `least` if it is left out. Null after an error.
static Node *option(const Placing *p, const char *name, int least) {
    const Binding *binding = window_option(p->s, name);
    if (!binding) return ix(p->g, least);
    Position at = binding->value->at;
    Term term = lower_integer(p->l, binding->value, text_format(p->l->arena, "'%s'", name));
    if (term.needs.uses & ~(USES_SIZE | USES_PARAM | USES_ARITHMETIC))
        term = FAIL(p->l, at, "'%s' may use only consts, dims and integer params", name);
    if (!term.node) return NULL;
    Node *value = to_position(p->g, term.node);
    bool valid = size_is_ready(p->l, at, value, "an option") &&
                 refuse(p, at, ix_at_most(p->g, value, least - 1), STATUS_EWINDOW,
                        text_format(p->l->arena, "needs a %s of at least %d", name, least)) &&
                 refuse_above(p, at, value, ix(p->g, MAX_SIZE));
    return valid ? value : NULL;
}

static bool derive(const Placing *p, const Dim *dim, DimKind kind, Node *formula) {
    return derive_size(p->l, p->s->at, dim, kind, formula, subject(p));
}

static Node *count_elements(const Placing *p) {
    const Dim *taps = p->window->tap;
    const Binding *size = window_option(p->s, "size");
    if (!size)
        return refuse(p, p->s->at, ix_at_most(p->g, taps->size, 0), STATUS_EWINDOW,
                      "needs at least 1 tap")
                   ? taps->size
                   : NULL;
    Node *count = option(p, "size", 1);
    if (!count || !taps) return count;
    bool is_fixed = taps->kind == DIM_FIXED || !lower(p->l, size->value).needs.uses;
    return derive(p, taps, is_fixed ? DIM_FIXED : DIM_DERIVED, count) ? taps->size : NULL;
}

static bool pads(const Statement *s, const char *how) {
    const Binding *pad = window_option(s, "pad");
    return pad && pad->value->kind == EXPR_NAME && text_equal(pad->value->name->text, how);
}

// The least padding that gives ceil(size / stride) windows, which it returns.
static Node *pad_same(Placing *p) {
    Graph *g = p->g;
    Node *stride = p->window->stride, *outputs = p->size, *total = ix_plus(g, p->span, -1);
    if (!ir_is(stride, 1)) {
        outputs = ix_ceil_div(g, p->size, stride);
        Node *end = ix_add(g, ix_mul(g, ix_plus(g, outputs, -1), stride), p->span);
        total = ix_max(g, ix_sub(g, end, p->size), ix(g, 0));
    }
    p->before = ix_div(g, ix_plus(g, total, pads(p->s, "same_lower")), ix(g, 2));
    p->after = ix_sub(g, total, p->before);
    return outputs;
}

static bool read_pads(Placing *p) {
    bool both = window_option(p->s, "pad");
    p->before = option(p, both ? "pad" : "pad_before", 0);
    p->after = both ? p->before : option(p, "pad_after", 0);
    return p->before && p->after;
}

// Without an arrow the size is kept, so the pads add up to the span less one.
static bool pad_in_place(Placing *p) {
    Graph *g = p->g;
    Node *total = ix_plus(g, p->span, -1), *given = ix_add(g, p->before, p->after);
    bool has_before = window_option(p->s, "pad_before"),
         has_after = window_option(p->s, "pad_after");
    if (has_before == has_after)
        return refuse(p, p->s->at, ir_binary(g, OP_NE, given, total), STATUS_EWINDOW,
                      "has no arrow, so its pads must add up to its span less 1");
    *(has_before ? &p->after : &p->before) = ix_sub(g, total, given);
    return refuse(p, p->s->at, less(g, total, given), STATUS_EWINDOW,
                  "has no arrow, so its pad must be less than its span");
}

// How many windows fit into the padded input. Null after an error.
static Node *count_outputs(const Placing *p) {
    Graph *g = p->g;
    Node *stride = p->window->stride, *padded = ix_add(g, p->size, ix_add(g, p->before, p->after));
    if (padded != p->size && !refuse_above(p, p->s->at, padded, ix(g, MAX_SIZE))) return NULL;
    Node *room = ix_max(g, ix_add(g, ix_sub(g, padded, p->span), stride), ix(g, 0));
    Node *outputs = ix_div(g, room, stride), *too_few = less(g, padded, p->span);
    if (window_option(p->s, "ceil")) {
        Node *next = ix_mul(g, outputs, stride);
        Node *added = ir_and(g, less(g, next, room), less(g, ix_sub(g, next, p->before), p->size));
        outputs = ix_add(g, outputs, ir_cast(g, TYPE_I64, added));
        too_few = ix_at_most(g, outputs, 0);
    }
    Node *has_input = ix_at_least(g, p->size, 1);
    if (!refuse(p, p->s->at, ir_and(g, has_input, too_few), STATUS_EWINDOW,
                "does not fit: its span is more than the input and its padding"))
        return NULL;
    return padded == p->size ? outputs : ir_select(g, has_input, outputs, ix(g, 0));
}

static bool pad(Placing *p) {
    const Binding *ceil = window_option(p->s, "ceil");
    bool has_arrow = p->s->outs.count, same = pads(p->s, "same_upper") || pads(p->s, "same_lower");
    if (pads(p->s, "same") && !window_option(p->s, "pad")->value->name->symbol)
        return report_error(&p->l->report, window_option(p->s, "pad")->value->at,
                            "say where an odd pad goes: same_upper (after) or same_lower (before)");
    if (same && ceil)
        return report_error(&p->l->report, ceil->word.at, "'ceil' cannot go with 'same' padding");
    if (!has_arrow && !window_option(p->s, "pad") && !window_option(p->s, "pad_before") &&
        !window_option(p->s, "pad_after"))
        same = true;
    if (!same && !read_pads(p)) return false;
    if (!same && !has_arrow) return pad_in_place(p);
    Node *outputs = same ? pad_same(p) : count_outputs(p);
    return outputs && (!has_arrow || derive(p, p->window->out, DIM_DERIVED, outputs));
}

static bool place_regular(Placing *p) {
    Graph *g = p->g;
    Window *w = p->window;
    w->count = count_elements(p);
    w->stride = option(p, "stride", 1);
    w->step = option(p, "dilation", 1);
    if (!w->count || !w->stride || !w->step) return false;
    if (w->out == w->dim) {
        if (!refuse(p, p->s->at, ix_at_least(g, w->stride, 2), STATUS_EWINDOW,
                    "needs an arrow to have a stride, as in 'window h -> oh'"))
            return false;
        w->stride = ix(g, 1);
    }
    Node *gaps = ix_plus(g, w->count, -1);
    if (!ir_is(w->step, 1) &&
        !refuse_above(p, p->s->at, gaps, ix_div(g, ix(g, MAX_SIZE - 1), w->step)))
        return false;
    p->span = ix_plus(g, ix_mul(g, gaps, w->step), 1);
    if (!pad(p)) return false;
    w->start = ix_sub(g, ix_mul(g, ir_index(g, w->out), w->stride), p->before);

    bool overhangs = window_option(p->s, "ceil") && !ir_is(w->stride, 1);
    bool leaves = overhangs || !ir_is(p->before, 0) || !ir_is(p->after, 0);
    axis_of(p->l, w->dim)->stays_inside = !leaves;
    if (leaves && p->mode == BOUNDARY_SKIP) {
        w->low = ix(g, 0);
        w->high = p->size;
    } else if (overhangs) {
        w->low = ix_sub(g, ix(g, 0), p->before);
        w->high = ix_add(g, p->size, p->after);
    }
    return true;
}

static bool place_adaptive(const Placing *p) {
    Graph *g = p->g;
    Window *w = p->window;
    Node *outputs = w->out->size, *scaled = ix_mul(g, ir_index(g, w->out), p->size);
    w->start = ix_div(g, scaled, outputs);
    w->step = ix(g, 1);
    w->count = ix_sub(g, ix_ceil_div(g, ix_add(g, scaled, p->size), outputs), w->start);
    w->longest = ix_plus(g, ix_ceil_div(g, p->size, ix_max(g, outputs, ix(g, 1))), 1);
    axis_of(p->l, w->dim)->stays_inside = true;
    axis_of(p->l, w->dim)->is_empty = ix_at_most(g, w->count, 0);
    return refuse_above(p, p->s->at, p->size,
                        ix_div(g, ix(g, MAX_SIZE), ix_max(g, outputs, ix(g, 1))));
}

// `from` or `to`, which may be any i64. Null after an error.
static Node *range_end(const Placing *p, const char *name) {
    Lowering *l = p->l;
    const Expr *expr = window_option(p->s, name)->value;
    Term term = lower_integer(l, expr, text_format(l->arena, "'%s'", name));
    DimSet stray = term.needs.dims;
    EACH (argument, l->kernel->arguments)
        if (argument->tensor && argument->tensor->kind == TENSOR_OUT)
            stray &= ~dims_set(argument->tensor->dims);
    if (stray)
        term = FAIL(l, expr->at, "'%s' varies along '%s', which is not a dim of the output", name,
                    first_dim(l, stray)->name);
    else if (term.needs.uses & USES_CENTER)
        term = FAIL(l, expr->at, "center() has a meaning only inside a fold");
    else if (term.needs.uses & USES_TENSOR && p->mode != BOUNDARY_SKIP)
        term = FAIL(l, expr->at, "'%s' reads a tensor, so the boundary of '%s' must be skip", name,
                    p->window->dim->name);
    l->frame->ends_reach = reach_join(l, l->frame->ends_reach, term.needs.reach);
    return term.node ? to_position(p->g, term.node) : NULL;
}

static Node *clamp(Graph *g, Node *value, Node *low, Node *high) {
    return ix_min(g, ix_max(g, value, low), high);
}

// A position that reads what `from` does, and is too small to overflow.
static Node *bring_near(const Placing *p, Node *from) {
    Graph *g = p->g;
    Node *near = clamp(g, from, ix(g, -4 * MAX_SIZE), ix(g, 4 * MAX_SIZE));
    if (!boundary_maps(p->mode) || p->mode == BOUNDARY_CLAMP) return near;
    Node *period = ix_plus(g, ix_times(g, p->size, 2), p->mode == BOUNDARY_MIRROR ? -2 : 0);
    return ir_select(g, ir_binary(g, OP_EQ, near, from), near, ir_binary(g, OP_MOD, from, period));
}

static bool place_ranged(const Placing *p) {
    Graph *g = p->g;
    Window *w = p->window;
    Node *from = range_end(p, "from"), *to = range_end(p, "to"), *zero = ix(g, 0), *length = NULL;
    w->step = option(p, "step", 1);
    if (!from || !to || !w->step) return false;
    axis_of(p->l, w->dim)->is_empty = ir_binary(g, OP_LE, to, from);
    if (p->mode == BOUNDARY_SKIP) {
        // The first position from 0 on that is a whole number of steps after `from`.
        Node *phase = ix_mod(g, ix_add(g, ir_binary(g, OP_MOD, from, w->step), w->step), w->step);
        w->start = clamp(g, from, phase, p->size);
        length = ix_sub(g, clamp(g, to, w->start, p->size), w->start);
        axis_of(p->l, w->dim)->stays_inside = true;
    } else {
        Node *distance = ir_cast(g, TYPE_U64, ir_binary(g, OP_SUB, to, from));
        distance = ir_binary(g, OP_MIN, distance, ir_cast(g, TYPE_U64, ix(g, MAX_SIZE)));
        w->start = bring_near(p, from);
        length = ir_select(g, less(g, from, to), ir_cast(g, TYPE_I64, distance), zero);
    }
    w->count = ix_ceil_div(g, length, w->step);
    return true;
}

static const Dim *hidden_dim(const Placing *p, const char *role, Node *size) {
    const char *name = text_format(p->l->arena, "%s'%s", p->window->dim->name, role);
    Dim *dim = scope_new_dim(p->l, p->s->at, name, DIM_HIDDEN);
    if (dim) dim->size = size;
    return dim;
}

static bool awaits_size(Lowering *l, const Dim *dim) {
    return dim && axis_of(l, dim)->formula;
}

static bool place(Lowering *l, Window *w) {
    Axis *axis = axis_of(l, w->dim);
    if (!derive_declared_sizes(l, false)) return false;
    if (awaits_size(l, w->dim) || awaits_size(l, w->out) || awaits_size(l, w->tap))
        return derive_declared_sizes(l, true);
    Placing p = {l, l->g, axis->window, w, .size = w->dim->size, .mode = axis->edge.mode};
    bool placed = window_option(p.s, "from")       ? place_ranged(&p)
                  : window_option(p.s, "adaptive") ? place_adaptive(&p)
                                                   : place_regular(&p);
    if (!placed) return false;
    w->at = w->out == w->dim ? hidden_dim(&p, "at", p.size) : w->dim;
    if (!w->tap) w->tap = hidden_dim(&p, "tap", w->count);
    return w->at && w->tap;
}

void place_windows(Lowering *l) {
    Kernel *kernel = l->kernel;
    // Those that derive sizes go first, as the others may use any size.
    for (int round = 0; round < 2; round++)
        EACH (window, kernel->windows) {
            const Statement *s = axis_of(l, window->dim)->window;
            bool derives = !window_option(s, "from") && !window_option(s, "adaptive");
            if (derives == (round == 0) && !place(l, window)) return;
        }
    if (!derive_declared_sizes(l, true)) return;
    if (kernel->kind == KERNEL_REDUCE) windows_over(kernel, kernel->over);
    l->frame->has_windows = true;
}
