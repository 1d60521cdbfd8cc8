// Folds a window in stages: one dim after another, and a long dim in segments. Only sums, products,
// minima and maxima are regrouped.
#include "lower/lower.h"

#include "ir/fold.h"
#include "ir/window.h"

enum { MAX_FACTORS = 64 }; // of a product that is taken apart; squaring n times makes 2^n

typedef struct {
    Kernel *kernel; // which gains the new folds
    Graph *graph;
    const Storage *storage;
    Ranges *ranges;
    Rewriter *rewriter;
} Separator;

static unsigned bit_of(const Separator *s, const Window *window) {
    return 1U << (window - s->kernel->windows.at);
}

// Whether `last` can be folded after the others: their fold must depend on the input position along
// its dim, and not on which output's window that position is in.
static bool can_separate(const Separator *s, const Node *fold, const Window *last) {
    DimSet own = dim_bit(last->tap) | dim_bit(last->out);
    if (!last->stride || nodes_dims(ir_args(fold)) & own) return false;
    EACH (other, s->kernel->windows)
        if (other != last && fold->fold->windows & bit_of(s, other) &&
            other->start->dims & dim_bit(last->out))
            return false;
    return true;
}

// Whether folding the other windows once for each position of this one saves work.
static bool is_worth_separating(const Separator *s, const Node *fold, const Window *last) {
    const StageCosts *costs = &s->storage->costs;
    long double others = 1, element = ir_cost(s->graph, ir_args(fold), fold->fold->binds) + 1;
    EACH (other, s->kernel->windows)
        if (other != last && fold->fold->windows & bit_of(s, other))
            others *= range_of(s->ranges, other->count).high;
    long double length = range_of(s->ranges, last->count).high;
    long double stride = range_of(s->ranges, last->stride).low;
    if (last->out != s->storage->lane &&
        !(window_is_fixed(s->graph, last) && length * last->step->value.i <= s->storage->most_rows))
        return false;
    int shuffle = stride > costs->shuffled_stride ? costs->gather_cost : stride > 1;
    long double at_once = length * others * (element + shuffle);
    long double first_stage = stride * (others * element + costs->window.store);
    // Each of its elements is a load and a step, and so is starting the loop over them.
    long double second_stage = length * (costs->window.load + 1 + shuffle) + costs->window.load + 1;
    return at_once > first_stage + second_stage;
}

static void add_factors(Ranges *ranges, Nodes *factors, Node *node, DimSet tap) {
    bool is_product =
        node->op == OP_MUL && (type_is_float(node->type) || range_is_exact(ranges, node));
    if (is_product && node->dims & tap && node->dims != tap && factors->count < MAX_FACTORS)
        for (int i = 0; i < 2; i++) add_factors(ranges, factors, node->args[i], tap);
    else
        PUSH(ranges->graph->arena, *factors, node);
}

// A sum's factors that vary with this window's tap alone can wait until the other windows are
// folded. Returns their product, or null, and leaves the rest in the fold.
static Node *take_weight(Ranges *ranges, Node **fold, const Window *last) {
    Graph *g = ranges->graph;
    DimSet tap = dim_bit(last->tap);
    Nodes factors = {0}, rest = {0};
    Node *weight = NULL;
    if ((*fold)->fold->kind != FOLD_SUM) return NULL;
    for (int i = 0; i < (*fold)->count; i++) add_factors(ranges, &factors, (*fold)->args[i], tap);
    EACH (item, factors) {
        Node *factor = ir_cast(g, (*fold)->type, *item);
        if (factor->dims == tap)
            weight = weight ? ir_binary(g, OP_MUL, weight, factor) : factor;
        else if (rest.count == 1 + type_is_float(factor->type))
            rest.at[0] = ir_binary(g, OP_MUL, rest.at[0], factor);
        else
            PUSH(g->arena, rest, factor);
    }
    if (!weight || !rest.count) return NULL;
    *fold = fold_node(g, (*fold)->fold, (*fold)->type, 0, rest);
    return weight;
}

// The fold over the other windows, as a stage in which `last->out` indexes the input's positions.
static Node *fold_other_windows(const Separator *s, const Node *fold, const Window *last) {
    Graph *g = s->graph;
    unsigned others = fold->fold->windows & ~bit_of(s, last);
    Node *value =
        fold->count == 1 ? fold->args[0] : ir_binary(g, OP_MUL, fold->args[0], fold->args[1]);
    if (others)
        value = fold_node(g, fold_builtin(s->kernel, fold->fold->kind, others), fold->type, 0,
                          ir_args(fold));
    return rewrite(s->rewriter,
                   ir_replace(g, value, ir_index(g, last->at), ir_index(g, last->out)));
}

// Reads a stage at a position along the window's dim. It is named after the fold, unless the spec
// has a name for it.
static Node *read_at(const Separator *s, const Node *fold, Node *value, const Window *window,
                     Node *position) {
    if (!value->label && value->count) value->label = fold->fold->name;
    return ir_replace(s->graph, tap_here(s->kernel, value, TAP_STORED),
                      ir_index(s->graph, window->out), position);
}

// A stage that holds, at each position, the fold of `length` elements from there on.
typedef struct {
    Node *value;
    int64_t length;
} Segment;

// Joins the segment that starts at an offset to `joined`, which may be null.
static Node *with_segment(const Separator *s, const Node *fold, const Window *window, Node *joined,
                          Segment segment, int64_t offset) {
    Graph *g = s->graph;
    Node *position = ix_plus(g, ir_index(g, window->out), offset);
    Node *value = ir_cast(g, fold->type, read_at(s, fold, segment.value, window, position));
    return joined ? ir_binary(g, fold_monoid(g, fold->fold->kind, fold->type).op, joined, value)
                  : value;
}

// A window of n costs about 3 log2(n) loads. Nothing is subtracted, so it is exact where a plain
// sum is. The short segments come last, where they are recent, which keeps their rings small.
static Node *separate_in_segments(const Separator *s, const Node *fold, const Window *window) {
    Graph *g = s->graph;
    const StageCosts *costs = &s->storage->costs;
    int64_t count = window->count->value.i, step = window->step->value.i;
    int radix = MAX(2, costs->segment_radix);
    Node *elements = fold_other_windows(s, fold, window);
    Monoid monoid = fold_monoid(g, fold->fold->kind, elements->type);
    elements =
        ir_select(g, window_holds(g, window, ir_index(g, window->out)), elements, monoid.identity);

    LIST(Segment) segments = {0};
    PUSH(g->arena, segments, (Segment){elements, 1});
    while (count / LAST(segments).length > MAX(radix, costs->most_segments)) {
        Segment shorter = LAST(segments), longer = {NULL, radix * shorter.length};
        for (int64_t first = 0; first < longer.length; first += shorter.length)
            longer.value = with_segment(s, fold, window, longer.value, shorter, first * step);
        PUSH(g->arena, segments, longer);
    }
    bool may_overlap = monoid.op == OP_MAX || monoid.op == OP_MIN;
    int64_t start = window_offset(g, window)->value.i;
    Node *joined = NULL;
    for (int64_t done = 0; done < count; done += LAST(segments).length) {
        if (may_overlap) done = MIN(done, count - LAST(segments).length);
        while (LAST(segments).length > count - done) segments.count--;
        joined = with_segment(s, fold, window, joined, LAST(segments), start + done * step);
    }
    return joined;
}

static Node *others_have_elements(const Separator *s, const Fold *fold, const Window *last) {
    Graph *g = s->graph;
    Node *all = ir_bool(g, true);
    EACH (other, s->kernel->windows)
        if (other != last && fold->windows & bit_of(s, other))
            all = ir_and(g, all, ix_at_least(g, window_length(g, other), 1));
    return all;
}

// A fold over `last` of a stage that folds the other windows; or null if that saves nothing.
static Node *separate_plainly(const Separator *s, Node *fold, const Window *last) {
    Graph *g = s->graph;
    Node *weight = take_weight(s->ranges, &fold, last);
    if (!can_separate(s, fold, last) || !is_worth_separating(s, fold, last) ||
        (fold->fold->windows == bit_of(s, last) && fold->count > 1))
        return NULL;
    Node *read = read_at(s, fold, fold_other_windows(s, fold, last), last, ir_index(g, last->at));
    Nodes element = nodes_copy(g, NODES(read));
    if (weight && type_is_float(fold->type)) PUSH(g->arena, element, weight);
    if (weight && !type_is_float(fold->type)) element.at[0] = ir_binary(g, OP_MUL, read, weight);
    const Fold *outer = fold_builtin(s->kernel, fold->fold->kind, bit_of(s, last));
    Node *result = fold_node(g, outer, fold->type, 0, element);
    if (element.count == 1) return result;
    // A sum of nothing is 0, and not 0 times a weight, which may be infinite or NaN.
    return ir_select(g, others_have_elements(s, fold->fold, last), result,
                     ir_number(g, fold->type, 0));
}

static bool has_at_least(const Separator *s, const Window *window, int count) {
    bool may_span = window->out == s->storage->lane || s->storage->has_tall_buffers;
    return may_span && window_is_fixed(s->graph, window) && window->count->value.i >= count;
}

// An outer dim is folded last where it can be, so that its buffer has no halo of columns.
static Node *separate_fold(Rewriter *rewriter, Node *fold) {
    Separator *s = rewriter->context;
    const StageCosts *costs = &s->storage->costs;
    if (fold->op != OP_FOLD) return NULL;
    bool can_regroup = fold_is_monoid(fold->fold->kind), holds_a_fold = fold->phase > 1;
    if (!can_regroup || holds_a_fold || !(fold->dims & dim_bit(s->storage->lane))) return NULL;
    s->rewriter = rewriter;
    LIST(const Window *) windows = {0};
    EACH (dim, s->storage->dims)
        EACH (window, s->kernel->windows)
            if (window->out == *dim && fold->fold->windows & bit_of(s, window))
                PUSH(s->graph->arena, windows, window);

    EACH (window, windows)
        if (has_at_least(s, *window, costs->long_window) && can_separate(s, fold, *window))
            return separate_in_segments(s, fold, *window);
    EACH (window, windows) {
        if (window < &LAST(windows) && !has_at_least(s, *window, costs->tall_window)) continue;
        Node *separated = separate_plainly(s, fold, *window);
        if (separated) return separated;
    }
    return NULL;
}

Kernel *separate_windows(const Kernel *kernel, const Storage *storage) {
    Nodes roots = kernel_roots(kernel);
    Kernel *copy = kernel_with_roots(kernel, roots);
    if (!storage->dims.count) return copy;
    Separator s = {copy, kernel->graph, storage, .ranges = ranges_new(kernel, storage->when)};
    return kernel_with_roots(copy, ir_rewrite(s.graph, roots, separate_fold, &s));
}
