// Windows that are folded in stages: one dim after another, and a long one in blocks.
#include "lower/stages_parts.h"

#include "ir/fold.h"
#include "ir/linear.h"
#include "ir/recipe.h"
#include "ir/window.h"

enum {
    MAX_FACTORS = 64, // squaring n times makes 2^n
    TALL_WINDOW = 7,  // rows, from which a ring in the cache beats reading them all again
    LONG_WINDOW = 12, // elements, from which blocks save work
    RADIX = 4,        // blocks in one of the next size
    MOST_BLOCKS = 6,  // of the largest size, in a window
    GATHER_COST =
        10, // in additions, of a load whose lanes are too far apart to be picked from vectors
};

static const Window *window_along(const Kernel *kernel, const Fold *fold, const Dim *dim) {
    for (int w = 0; dim && w < kernel->windows.count; w++)
        if (fold->windows >> w & 1 && kernel->windows.at[w].out->id == dim->id)
            return &kernel->windows.at[w];
    return NULL;
}

// Whether its elements are the same taps for every output, and within reach of a ring.
static bool is_rigid(Graph *g, const Window *window) {
    if (!window->stride || !ir_is(window->stride, 1)) return false;
    const Node *start = linear_origin(g, window->start, window->out);
    return ir_is_const(window->step) && ir_is_const(window->count) && ir_is_const(start) &&
           start->value.i > -ROW_BIAS / 2;
}

static bool is_long(Graph *g, const Window *window) {
    return window && is_rigid(g, window) && window->count->value.i >= LONG_WINDOW;
}

// Whether the other windows give the same for a position of this one, whichever output asks.
static bool can_separate(const Kernel *kernel, const Node *fold, const Window *last) {
    DimSet own = dim_bit(last->tap) | (last->out->id == last->at->id ? 0 : dim_bit(last->out));
    if (!last->stride || nodes_dims(ir_args(fold)) & own) return false;
    for (int w = 0; w < kernel->windows.count; w++) {
        const Window *other = &kernel->windows.at[w];
        if (other != last && fold->fold->windows >> w & 1 &&
            other->start->dims & dim_bit(last->out))
            return false;
    }
    return true;
}

// Whether folding the other windows once for each position of this one saves work.
static bool is_worth_separating(const Finder *f, const Node *fold, const Window *last, bool rolls) {
    const Kernel *kernel = f->kernel;
    long double others = 1, each = ir_cost(kernel->graph, ir_args(fold), fold->fold->binds) + 1;
    for (int w = 0; w < kernel->windows.count; w++)
        if (&kernel->windows.at[w] != last && fold->fold->windows >> w & 1)
            others *= range_of(f->ranges, kernel->windows.at[w].count).high;
    long double length = range_of(f->ranges, last->count).high,
                stride = range_of(f->ranges, last->stride).low;
    if (rolls && !(is_rigid(kernel->graph, last) && length * last->step->value.i <= MAX_RING))
        return false;
    int picking = stride > 4 ? GATHER_COST : stride > 1;
    return length * others * (each + picking) >
           stride * (others * each + BUFFER_COST) + length * (2 + picking) + 2;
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

// A line that holds, at each position, the fold of `length` elements from there on.
typedef struct {
    Line *line;
    int64_t length;
} Block;

typedef struct {
    Finder *finder;
    const Window *window;
    bool rolls; // the window runs down the rows
    Type type;
    Op op;
} Blocking;

// Joins a block, from element number `first` on, to what a line has read so far.
static Node *with_block(const Blocking *b, Line *reader, Node *joined, Block block, int64_t first) {
    Graph *g = b->finder->kernel->graph;
    int64_t down = b->rolls ? first : 0;
    Node *along = ix(g, first - down);
    PUSH(g->arena, reader->uses, (LineUse){block.line, down, down, ix(g, 1), along, along});
    Node *value = stages_tap(g, reader->plane, b->type, LAST(reader->uses));
    return joined ? ir_binary(g, b->op, joined, value) : value;
}

static Block larger_block(const Blocking *b, Block block) {
    Line draft = {.plane = b->finder->own};
    Node *value = NULL;
    for (int i = 0; i < RADIX; i++)
        value = with_block(b, &draft, value, block, i * block.length * b->window->step->value.i);
    Line *line = stages_line_of(b->finder, value);
    line->uses = draft.uses;
    return (Block){line, RADIX * block.length};
}

// A window of n costs about 3 log2(n) loads. Nothing is subtracted, so it is exact where a plain
// sum is. The short blocks come last, where they are recent, which keeps their rings small.
static Node *in_blocks(const Blocking *b, Line *reader, Line *elements) {
    Graph *g = b->finder->kernel->graph;
    int64_t count = b->window->count->value.i, step = b->window->step->value.i,
            start = linear_origin(g, b->window->start, b->window->out)->value.i;
    LIST(Block) blocks = {0};
    PUSH(g->arena, blocks, (Block){elements, 1});
    while (count / LAST(blocks).length > MOST_BLOCKS)
        PUSH(g->arena, blocks, larger_block(b, LAST(blocks)));
    bool may_overlap = b->op == OP_MAX || b->op == OP_MIN;
    Node *joined = NULL;
    for (int64_t done = 0; done < count; done += LAST(blocks).length) {
        if (may_overlap) done = MIN(done, count - LAST(blocks).length);
        while (LAST(blocks).length > count - done) blocks.count--;
        joined = with_block(b, reader, joined, LAST(blocks), start + done * step);
    }
    return joined;
}

// The other windows' fold, at the position of a buffered line along `last`.
static Node *other_windows(Finder *f, Plane plane, const Node *fold, const Window *last,
                           Node *position) {
    Graph *g = f->kernel->graph;
    unsigned others = fold->fold->windows & ~(1U << (last - f->kernel->windows.at));
    Node *value =
        fold->count == 1 ? fold->args[0] : ir_binary(g, OP_MUL, fold->args[0], fold->args[1]);
    if (others)
        value = fold_node(g, fold_builtin(f->kernel, fold->fold->kind, others), fold->type, 0,
                          ir_args(fold));
    return ir_replace(g, stages_move(g, value, plane, f->own), ir_index(g, last->at), position);
}

static Node *separate_in_blocks(Finder *f, Line *reader, Node *fold, const Window *last,
                                bool rolls) {
    Graph *g = f->kernel->graph;
    Node *position = ir_index(g, rolls ? f->own.row : f->own.column);
    Node *value = other_windows(f, reader->plane, fold, last, position);
    Monoid monoid = fold_monoid(g, fold->fold->kind, value->type);
    value = ir_select(g, window_holds(g, last, position), value, monoid.identity);
    return in_blocks(&(Blocking){f, last, rolls, fold->type, monoid.op}, reader,
                     stages_line_of(f, value));
}

// Whether the fold's other windows have elements, at the position of `plane`.
static Node *others_have_elements(const Kernel *kernel, Plane plane, const Fold *fold,
                                  const Window *last) {
    Graph *g = kernel->graph;
    Node *all = ir_bool(g, true);
    for (int w = 0; w < kernel->windows.count; w++) {
        const Window *other = &kernel->windows.at[w];
        if (other == last || !(fold->windows >> w & 1)) continue;
        Node *any = ix_at_least(g, window_length(g, other), 1);
        const Dim *own = other == window_along(kernel, fold, plane.row)      ? plane.row
                         : other == window_along(kernel, fold, plane.column) ? plane.column
                                                                             : other->out;
        all = ir_and(g, all, ir_replace(g, any, ir_index(g, other->out), ir_index(g, own)));
    }
    return all;
}

static Node *separate_plainly(Finder *f, Line *reader, Node *fold, const Window *last, bool rolls) {
    Graph *g = f->kernel->graph;
    Plane plane = reader->plane;
    unsigned bit = 1U << (last - f->kernel->windows.at);
    Node *weight = take_weight(f->ranges, &fold, last);
    if (!can_separate(f->kernel, fold, last) || !is_worth_separating(f, fold, last, rolls) ||
        (fold->fold->windows == bit && fold->count > 1))
        return NULL;

    Node *value =
        other_windows(f, plane, fold, last, ir_index(g, rolls ? f->own.row : f->own.column));
    Node *low = linear_origin(g, last->start, last->out),
         *high = ix_add(g, low, ix_mul(g, ix_plus(g, last->count, -1), last->step));
    LineUse use = {stages_line_of(f, value), 0, 0, last->stride, low, high};
    if (rolls)
        use = (LineUse){use.source, low->value.i, high->value.i, ix(g, 1), ix(g, 0), ix(g, 0)};
    PUSH(g->arena, reader->uses, use);
    Node *at = ir_index(g, last->at), *row = plane.row ? ir_index(g, plane.row) : NULL;
    Node *read = stages_place(g, use.source, plane, rolls ? at : row,
                              rolls ? ir_index(g, plane.column) : at);
    Nodes element = nodes_copy(g, NODES(ir_cast(g, value->type, read)));
    if (weight && type_is_float(fold->type)) PUSH(g->arena, element, weight);
    if (weight && !type_is_float(fold->type))
        element.at[0] = ir_binary(g, OP_MUL, element.at[0], weight);
    Node *outer =
        fold_node(g, fold_builtin(f->kernel, fold->fold->kind, bit), fold->type, 0, element);
    if (element.count == 1) return outer;
    // A sum of nothing is 0, and not 0 times a weight, which may be infinite or NaN.
    return ir_select(g, others_have_elements(f->kernel, plane, fold->fold, last), outer,
                     ir_number(g, fold->type, 0));
}

Node *stages_separate(Finder *f, Line *reader, Node *fold) {
    const Kernel *kernel = f->kernel;
    const Window *along = window_along(kernel, fold->fold, reader->plane.column),
                 *down = window_along(kernel, fold->fold, reader->plane.row);
    if (fold->fold->kind > FOLD_MIN || fold->phase > 1 ||
        !(fold->dims & dim_bit(reader->plane.column)))
        return NULL;
    // Along the rows first, so that the rings hold no columns but the strip's own.
    if (f->most == BUFFER_ALL && is_long(kernel->graph, down) && can_separate(kernel, fold, down))
        return separate_in_blocks(f, reader, fold, down, true);
    if (is_long(kernel->graph, along) && can_separate(kernel, fold, along))
        return separate_in_blocks(f, reader, fold, along, false);
    bool rolls = f->most == BUFFER_ALL && down && along && is_rigid(kernel->graph, down) &&
                 down->count->value.i >= TALL_WINDOW;
    Node *rolled = rolls ? separate_plainly(f, reader, fold, down, true) : NULL;
    if (rolled) return rolled;
    return along || down ? separate_plainly(f, reader, fold, along ? along : down, !along) : NULL;
}
