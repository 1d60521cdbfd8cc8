// The statements that give dims their roles: over, window and boundary.
#include "front/lower.h"

typedef enum { REGULAR = 1, ADAPTIVE = 2, RANGED = 4 } WindowForm;

static const struct {
    const char *name;
    WindowForm form;
    bool is_flag, needs_arrow;
} options[] = {
    {"size", REGULAR, false, false},       {"stride", REGULAR, false, false},
    {"dilation", REGULAR, false, false},   {"pad", REGULAR, false, false},
    {"pad_before", REGULAR, false, false}, {"pad_after", REGULAR, false, false},
    {"taps", REGULAR, false, false},       {"ceil", REGULAR, true, true},
    {"adaptive", ADAPTIVE, true, true},    {"from", RANGED, false, true},
    {"to", RANGED, false, true},           {"step", RANGED, false, true},
};

const Binding *window_option(const Statement *s, const char *name) {
    EACH (binding, s->bindings)
        if (text_equal(binding->word.name->text, name)) return binding;
    return NULL;
}

DimSet axes_of_windows(const Lowering *l) {
    DimSet dims = kernel_folded_only(l->kernel);
    EACH (window, l->kernel->windows)
        if (window->out) dims |= dim_bit(window->out);
    return dims;
}

unsigned axes_uses(const Lowering *l, DimSet dims) {
    DimSet reduced = l->kernel->kind == KERNEL_REDUCE ? dims_set(l->kernel->over) : 0;
    unsigned uses = dims & reduced ? USES_ELEMENT : 0;
    EACH (dim, l->kernel->dims) {
        if (!(dims & dim_bit(*dim))) continue;
        if (axis_of(l, *dim)->window) uses |= USES_ELEMENT;
        if (axis_of(l, *dim)->is_taps) uses |= USES_WEIGHT;
    }
    return uses;
}

void declare_over(Lowering *l, const Statement *s) {
    if (l->kernel->kind == KERNEL_POOL)
        report_error(&l->report, s->at,
                     "a pool has windows only; 'over' is for reduce and stencil");
    else if (l->frame->over)
        report_error(&l->report, s->at, "a kernel has one 'over'; list all of its dims there");
    else if (s->dims.count > MAX_RANK)
        report_limit(&l->report, s->at, "'over' has too many dims", MAX_RANK);
    else
        EACH (word, s->dims) {
            const Dim *dim = scope_dim(l, *word);
            if (dim && dims_find(l->kernel->over, dim) >= 0)
                report_error(&l->report, word->at, "'over' names '%s' twice", dim->name);
            else if (dim)
                PUSH(l->arena, l->kernel->over, dim);
        }
    l->frame->over = s;
}

// Returns the form of window that the option belongs to, or 0 once it has reported an error.
static WindowForm check_option(Lowering *l, const Statement *s, const Binding *option) {
    const char *name = option->word.name->text, *fault = NULL;
    Strings names = {0};
    for (int i = 0; i < COUNT_OF(options); i++) {
        PUSH(l->arena, names, options[i].name);
        if (!text_equal(name, options[i].name)) continue;
        if (options[i].needs_arrow && !s->outs.count) fault = "needs an arrow: window h -> oh";
        if (options[i].is_flag == !!option->value)
            fault = option->value ? "takes no value" : "needs a value";
        if (text_starts(name, "pad_") && window_option(s, "pad")) fault = "cannot go with 'pad'";
        if (window_option(s, name) != option) fault = "is given twice";
        if (!fault) return options[i].form;
        return report_error(&l->report, option->word.at, "'%s' %s", name, fault);
    }
    return report_error(&l->report, option->word.at, "'%s' is not an option of a window%s", name,
                        diag_suggestion(l->arena, name, names));
}

static WindowForm check_options(Lowering *l, const Statement *s) {
    WindowForm form = 0;
    EACH (option, s->bindings) {
        WindowForm own = check_option(l, s, option);
        if (!own) return 0;
        if (form && own != form)
            return report_error(&l->report, option->word.at, "'%s' cannot go with '%s'",
                                option->word.name->text, s->bindings.at[0].word.name->text);
        form = own;
    }
    if (form == REGULAR && !window_option(s, "size") && !window_option(s, "taps"))
        return report_error(&l->report, s->at, "this window needs 'size' or 'taps'");
    if (form == RANGED && !(window_option(s, "from") && window_option(s, "to")))
        return report_error(&l->report, s->at, "this window needs both 'from' and 'to'");
    return form;
}

// A dim is windowed, or follows an arrow, or is taps: only one of the three. Several windows may
// share the dim after their arrows, as the sides of a region do, but only one may derive it.
static bool is_unclaimed(Lowering *l, Word word, const Dim *dim, bool may_be_out) {
    bool taken = axis_of(l, dim)->window || axis_of(l, dim)->is_taps;
    EACH (window, l->kernel->windows) taken |= window->out == dim && !may_be_out;
    return !taken ||
           report_error(&l->report, word.at, "'%s' already has a part in a window", dim->name);
}

static bool claim_size(Lowering *l, Word word, const Dim *dim, const Statement *s) {
    if (axis_of(l, dim)->formula)
        return report_error(&l->report, word.at,
                            "'%s' has its size from its declaration, so no window can give it one",
                            dim->name);
    axis_of(l, dim)->sized_by = s;
    return true;
}

static const Dim *declare_taps(Lowering *l, const Statement *s, const Binding *taps) {
    if (taps->value->kind != EXPR_NAME || s->dims.count > 1) {
        report_error(&l->report, taps->word.at,
                     "'taps' names one dim for one window: window h: taps=i; window w: taps=j;");
        return NULL;
    }
    Word word = {taps->value->name, taps->value->at};
    const Dim *dim = scope_dim_or_new(l, word);
    if (!dim || !is_unclaimed(l, word, dim, false)) return NULL;
    axis_of(l, dim)->is_taps = true;
    if (window_option(s, "size") && !claim_size(l, word, dim, s)) return NULL;
    return dim;
}

static void add_window(Lowering *l, const Statement *s, int i, WindowForm form) {
    const Dim *dim = scope_dim(l, s->dims.at[i]), *out = dim;
    if (!dim || !is_unclaimed(l, s->dims.at[i], dim, false)) return;
    axis_of(l, dim)->window = s;
    if (s->outs.count) {
        out = scope_dim_or_new(l, s->outs.at[i]);
        if (!out ||
            !is_unclaimed(l, s->outs.at[i], out, form != REGULAR || !axis_of(l, out)->sized_by))
            return;
        if (form == REGULAR && !claim_size(l, s->outs.at[i], out, s)) return;
    }
    if (l->kernel->windows.count == MAX_RANK)
        report_limit(&l->report, s->at, "too many windows", MAX_RANK);
    PUSH(l->arena, l->kernel->windows, (Window){.dim = dim, .out = out});
    const Binding *taps = window_option(s, "taps");
    if (taps && i == 0) LAST(l->kernel->windows).tap = declare_taps(l, s, taps);
}

void declare_window(Lowering *l, const Statement *s) {
    if (l->kernel->kind == KERNEL_REDUCE) {
        report_error(&l->report, s->at, "a reduce has no windows; they are for stencil and pool");
    } else if (s->outs.count && s->outs.count != s->dims.count) {
        report_error(&l->report, s->outs.at[0].at,
                     "the arrow needs as many dims after it as before");
    } else {
        WindowForm form = check_options(l, s);
        for (int i = 0; form && i < s->dims.count; i++) add_window(l, s, i, form);
    }
}

// Returns BOUNDARY_NONE once it has reported an error.
static Boundary find_mode(Lowering *l, const Statement *s) {
    const char *name = s->word.name->text;
    Strings names = {0};
    for (Boundary mode = BOUNDARY_SKIP; mode < BOUNDARY_COUNT; mode++) {
        PUSH(l->arena, names, boundary_name(mode));
        if (!text_equal(name, LAST(names))) continue;
        if (!!s->value == (mode == BOUNDARY_CONSTANT)) return mode;
        return report_error(&l->report, s->word.at, "'%s' %s", name,
                            s->value ? "takes no value" : "needs a value, as in constant(0)");
    }
    if (text_equal(name, "reflect"))
        return report_error(
            &l->report, s->word.at,
            "libraries disagree on 'reflect'; write 'mirror' (c b | a b c, as in "
            "NumPy and PyTorch) or 'symmetric' (b a | a b c, as in SciPy and OpenCV)");
    const char *hint = diag_suggestion(l->arena, name, names);
    if (!*hint)
        hint = text_format(l->arena, "; the modes are %s", text_join(l->arena, names, ", "));
    return report_error(&l->report, s->word.at, "'%s' is not a boundary mode%s", name, hint);
}

void declare_boundary(Lowering *l, const Statement *s) {
    if (l->kernel->kind == KERNEL_REDUCE) {
        report_error(&l->report, s->at, "a reduce has no boundary; that is for stencil and pool");
        return;
    }
    BoundaryRule edge = {find_mode(l, s), s};
    if (!s->dims.count && l->frame->edge.statement)
        report_error(&l->report, s->at, "the kernel already has a boundary for all dims");
    if (!s->dims.count) l->frame->edge = edge;
    EACH (word, s->dims) {
        const Dim *dim = scope_dim(l, *word);
        if (dim && axis_of(l, dim)->edge.statement)
            report_error(&l->report, word->at, "'%s' already has a boundary", dim->name);
        if (dim) axis_of(l, dim)->edge = edge;
    }
}

static void list_moving_dims(Lowering *l) {
    Kernel *kernel = l->kernel;
    Frame *frame = l->frame;
    EACH (window, kernel->windows)
        if (kernel->kind == KERNEL_STENCIL && !frame->over && window->out == window->dim)
            PUSH(l->arena, kernel->over, window->dim);
    EACH (dim, kernel->over) {
        if (frame->over && kernel_folded_only(l->kernel) & dim_bit(*dim))
            report_error(&l->report, frame->over->at,
                         "taps cannot move along '%s', which only a fold gives a position",
                         (*dim)->name);
        PUSH(l->arena, frame->moving, *dim);
    }
    EACH (window, kernel->windows)
        if (dims_find(frame->moving, window->dim) < 0) PUSH(l->arena, frame->moving, window->dim);
    if (!frame->moving.count)
        report_error(&l->report, kernel->at, "%s",
                     kernel->kind == KERNEL_POOL ? "a pool needs a window"
                                                 : "a stencil needs 'over' or a window");
}

static void settle_edge(Lowering *l, const Dim *dim) {
    Axis *axis = axis_of(l, dim);
    if (dims_find(l->frame->moving, dim) < 0) {
        if (axis->edge.statement)
            report_error(&l->report, axis->edge.statement->at,
                         "'%s' has a boundary, but neither a window nor a place in 'over'",
                         dim->name);
        return;
    }
    if (!axis->edge.statement) axis->edge = l->frame->edge;
    if (!axis->edge.mode && l->kernel->kind == KERNEL_POOL) axis->edge.mode = BOUNDARY_SKIP;
    if (!axis->edge.mode && axis->window)
        report_error(&l->report, axis->window->at,
                     "the window on '%s' needs a boundary, such as 'boundary clamp;'", dim->name);
}

static bool lower_fill(Lowering *l, Axis *axis) {
    if (axis->edge.mode != BOUNDARY_CONSTANT) return true;
    const Expr *value = axis->edge.statement->value;
    axis->fill = lower(l, value);
    if (axis->fill.needs.uses & ~(USES_PARAM | USES_NON_INTEGER | USES_ARITHMETIC))
        return report_error(&l->report, value->at,
                            "a boundary's value may use only consts and params");
    return axis->fill.node;
}

void settle_axes(Lowering *l) {
    if (l->kernel->kind == KERNEL_REDUCE) return;
    list_moving_dims(l);
    for (int id = 0; id < l->kernel->dims.count; id++) settle_edge(l, l->kernel->dims.at[id]);
    EACH (dim, l->frame->moving)
        if (!lower_fill(l, axis_of(l, *dim))) break;
}
