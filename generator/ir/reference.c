// A walk of the DAG at one position after another. A node's value is kept until a dim that it
// varies on moves, so a fold is computed once per row, and a shared node once per position.
#include "ir/reference.h"

#include "ir/fold.h"
#include "ir/reference_fold.h"
#include "ir/reference_order.h"
#include "ir/stage_memo.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

enum {
    MAX_FACTORS = 128,     // of a product that is taken apart; squaring n times makes 2^n
    KEPT_POINTS = 1 << 16, // of stages, from one output to the next
};

typedef uint64_t Time;

typedef struct {
    Estimate estimate;
    Time computed;
    void *extra; // a load's Operand; room for a user fold's state, or for a sort's elements
} Memo;

struct Reference {
    Arena *arena;
    const Kernel *kernel;
    const Call *call;
    Memo *memos; // by node id
    StageMemo stages;
    StageMemo folds;     // of a kernel whose outputs do not come to each fold's row only once
    size_t first_points; // that one output took, when it found no others there
    int64_t position[MAX_DIMS];
    Time now, moved[MAX_DIMS];
    Time oldest;    // what was computed before it is forgotten
    bool bounding;  // whether errors are wanted
    bool reordered; // inside a user's fold that generated code may take in another order
};

static Estimate evaluate(Reference *r, const Node *node);

static Estimate exactly(int64_t number) {
    return (Estimate){.value.i = number};
}

static void move(Reference *r, const Dim *dim, int64_t position) {
    r->position[dim->id] = position;
    r->moved[dim->id] = ++r->now;
}

// A position or a count; any doubt about it is added to `doubt`.
static int64_t integer(Reference *r, const Node *node, double *doubt) {
    Estimate estimate = evaluate(r, node);
    if (estimate.error > 0) *doubt = INFINITY;
    return estimate.value.i;
}

static Operand *operand_of(const Reference *r, const Node *node) {
    const void *named = node->op == OP_PARAM ? (const void *)node->param : node->tensor;
    return &r->call->operands[argument_number(r->kernel, named)];
}

static double doubt_of(const Reference *r, const Operand *operand, int64_t offset) {
    return r->bounding && operand && operand->doubts ? operand->doubts[offset] : 0;
}

static Estimate load(Reference *r, const Node *node) {
    const Tensor *tensor = node->tensor;
    Memo *memo = &r->memos[node->id];
    if (!memo->extra && tensor->kind != TENSOR_TABLE) memo->extra = operand_of(r, node);
    const Operand *operand = memo->extra;
    Estimate element = {0};
    int64_t offset = 0;
    for (int axis = 0; axis < node->count; axis++) {
        int64_t at = integer(r, node->args[axis], &element.error);
        int64_t size = r->call->sizes[tensor->dims.at[axis]->id];
        if (at < 0 || at >= size) return element;
        offset = operand ? offset + at * operand->strides[axis] : offset * size + at;
    }
    if (!operand)
        element.value = tensor->values[offset];
    else if (operand->data)
        element.value = value_load(operand->data, offset, node->type);
    element.error += doubt_of(r, operand, offset);
    return element;
}

// Exchanges the current position, along the dims of the point's stage, with the point's.
static void swap_positions(Reference *r, StagePoint *point) {
    int axis = 0;
    EACH (dim, r->kernel->dims) {
        if (!(point->stage->dims & dim_bit(*dim))) continue;
        int64_t old = r->position[(*dim)->id];
        if (old != point->at[axis]) move(r, *dim, point->at[axis]);
        point->at[axis++] = old;
    }
}

static Estimate tap(Reference *r, const Node *node) {
    StagePoint point = {.stage = node->stage};
    for (int i = 0; i < node->count; i++) point.at[i] = evaluate(r, node->args[i]).value.i;
    const Estimate *known = stage_memo_get(&r->stages, &point);
    if (known) return *known;
    swap_positions(r, &point);
    Estimate estimate = evaluate(r, node->stage);
    swap_positions(r, &point);
    stage_memo_put(&r->stages, &point, estimate);
    return estimate;
}

void reference_apply(Reference *r, const Recipe *recipe, Nodes part, const Estimate *state,
                     Nodes leaves, const Estimate *values, Estimate *results) {
    Time oldest = r->oldest;
    r->oldest = ++r->now;
    r->reordered = recipe->join.count > 0;
    for (int i = 0; state && i < recipe->state.count; i++)
        r->memos[recipe->state.at[i]->id].estimate = state[i];
    for (int i = 0; i < leaves.count; i++) r->memos[leaves.at[i]->id].estimate = values[i];
    for (int i = 0; i < part.count; i++) results[i] = evaluate(r, part.at[i]);
    r->oldest = oldest;
    r->reordered = false;
}

// The elements of one window that are not left out: taps from `first` up to `end`.
typedef struct {
    const Dim *dim, *at, *tap; // as in a Window
    int64_t start, step, first, end;
} Span;

typedef struct {
    const Node *node;
    const Recipe *recipe; // null for a built-in fold
    Span spans[MAX_DIMS];
    int span_count;
    double doubt; // added to the result's error
    Tally tally;
    Estimate *state, *values, *results; // of a user's fold
    Ranking *ranking;                   // of a sort
    // Of an element that is a product with a weight in it, which generated code may regroup.
    const Node *factors[MAX_FACTORS];
    int factor_count;
} Folding;

static bool is_weight(const Reference *r, const Node *node) {
    EACH (window, r->kernel->windows)
        if (window->out && node->dims == dim_bit(window->tap)) return true;
    return false;
}

static void find_factors(const Reference *r, Folding *f, const Node *element) {
    bool has_weight = false;
    f->factors[f->factor_count++] = element;
    for (int i = 0; i < f->factor_count; i++) {
        const Node *node = f->factors[i];
        has_weight |= is_weight(r, node);
        if (node->op != OP_MUL || f->factor_count == MAX_FACTORS) continue;
        f->factors[f->factor_count++] = node->args[1];
        f->factors[i--] = node->args[0];
    }
    if (!has_weight || f->factor_count == 1) f->factor_count = 0;
}

static void add_factors(Reference *r, Folding *f) {
    Factor factors[MAX_FACTORS];
    for (int i = 0; i < f->factor_count; i++)
        factors[i] = (Factor){evaluate(r, f->factors[i]).value.f, is_weight(r, f->factors[i])};
    tally_add_factors(&f->tally, factors, f->factor_count);
}

// The first tap at or past `position`.
static int64_t first_tap(const Span *span, int64_t count, int64_t position) {
    if (position <= span->start) return 0;
    uint64_t distance = (uint64_t)position - (uint64_t)span->start;
    return (int64_t)MIN((distance - 1) / (uint64_t)span->step + 1, (uint64_t)count);
}

static Span place_window(Reference *r, const Window *window, double *doubt) {
    Span span = {window->dim, window->at, window->tap, .start = integer(r, window->start, doubt)};
    span.step = integer(r, window->step, doubt);
    span.end = integer(r, window->count, doubt);
    if (span.end <= 0) return span;
    if (window->low) span.first = first_tap(&span, span.end, integer(r, window->low, doubt));
    if (window->high) span.end = first_tap(&span, span.end, integer(r, window->high, doubt));
    return span;
}

static void add_element(Reference *r, Folding *f, uint64_t place) {
    const Node *node = f->node;
    const Recipe *recipe = f->recipe;
    int values = node->count - node->fold->has_condition;
    if (values < node->count && !integer(r, node->args[values], &f->doubt)) return;
    if (f->ranking) return ranking_add(f->ranking, evaluate(r, node->args[0]), (int64_t)place);
    if (!recipe) {
        if (f->factor_count) add_factors(r, f);
        if (values > 1) {
            f->tally.gain = evaluate(r, node->args[0]);
            return tally_add(&f->tally, evaluate(r, node->args[1]), (int64_t)place);
        }
        tally_add(&f->tally, values ? evaluate(r, node->args[0]) : exactly(0), (int64_t)place);
        return;
    }
    for (int i = 0; i < values; i++) {
        f->values[i] = evaluate(r, node->args[i]);
        // Few joins keep their laws on NaN and infinities, so there the order may show.
        if (recipe->join.count && type_is_float(node->args[i]->type) &&
            !isfinite(f->values[i].value.f))
            f->doubt = INFINITY;
    }
    reference_apply(r, recipe, recipe->step, f->state, recipe->values, f->values, f->state);
}

// `place` is the position so far, row-major over the folded dims.
static void fold_elements(Reference *r, Folding *f, int level, uint64_t place) {
    if (level == f->span_count) return add_element(r, f, place);
    const Span *span = &f->spans[level];
    int64_t outer_at = r->position[span->at->id], outer_tap = r->position[span->tap->id];
    place *= (uint64_t)r->call->sizes[span->dim->id];
    for (int64_t tap = span->first; tap < span->end; tap++) {
        uint64_t at = (uint64_t)span->start + (uint64_t)tap * (uint64_t)span->step;
        move(r, span->tap, tap);
        move(r, span->at, (int64_t)at);
        fold_elements(r, f, level + 1, place + at);
    }
    move(r, span->tap, outer_tap);
    move(r, span->at, outer_at);
}

// Returns whether the fold has any elements. A sort's are kept for good if it `is_remembered`.
static bool start_fold(Reference *r, Folding *f, const Node *node, bool is_remembered) {
    const Recipe *recipe = node->fold->recipe;
    Memo *memo = &r->memos[node->id];
    *f = (Folding){node, recipe, .tally = recipe || is_sort(node) ? (Tally){0} : tally_start(node)};
    for (int w = 0; w < r->kernel->windows.count; w++)
        if (node->fold->windows >> w & 1)
            f->spans[f->span_count++] = place_window(r, &r->kernel->windows.at[w], &f->doubt);
    EACH (dim, node->fold->range) {
        Span span = {*dim, *dim, *dim, 0, 1, 0, r->call->sizes[(*dim)->id]};
        int64_t here = r->position[(*dim)->id];
        ScanKind scan = node->fold->scan;
        if (scan && scan_is_backward(scan)) span.first = here + scan_is_exclusive(scan);
        if (scan && !scan_is_backward(scan)) span.end = here + !scan_is_exclusive(scan);
        f->spans[f->span_count++] = span;
    }
    if (recipe) {
        int room = node->count + recipe->state.count + recipe->finish.count;
        if (!memo->extra) memo->extra = NEW_ARRAY(r->arena, Estimate, room);
        f->values = memo->extra, f->state = f->values + node->count;
        f->results = f->state + recipe->state.count;
        reference_apply(r, recipe, recipe->init, NULL, (Nodes){0}, NULL, f->state);
    } else if (is_sort(node)) {
        if (!memo->extra || is_remembered) memo->extra = NEW_ARRAY(r->arena, Ranking, 1);
        ranking_start(f->ranking = memo->extra, r->arena, node->type);
    } else if (r->bounding && tally_may_regroup(&f->tally)) {
        find_factors(r, f, node->args[0]);
    }
    for (int i = 0; i < f->span_count; i++)
        if (f->spans[i].first >= f->spans[i].end) return false;
    return true;
}

// Of the elements so far. A sort's value is the address of its Ranking.
static Estimate result_so_far(Reference *r, Folding *f) {
    const Recipe *recipe = f->recipe;
    if (recipe) reference_apply(r, recipe, recipe->finish, f->state, (Nodes){0}, NULL, f->results);
    Estimate result = recipe       ? f->results[f->node->slot]
                      : f->ranking ? (Estimate){.value.u = (uintptr_t)f->ranking}
                                   : tally_result(&f->tally);
    result.error = r->bounding ? result.error + f->doubt : 0;
    return result;
}

static Estimate fold(Reference *r, const Node *node, bool is_remembered) {
    Folding f;
    if (start_fold(r, &f, node, is_remembered)) fold_elements(r, &f, 0, 0);
    return result_so_far(r, &f);
}

// Goes along the longest of its dims. Given the current `point`, it remembers that whole line.
static Estimate scan(Reference *r, const Node *node, StagePoint *point) {
    Folding f;
    start_fold(r, &f, node, false);
    assert(f.span_count);
    Span *line = f.spans;
    for (Span *span = f.spans; span < f.spans + f.span_count; span++)
        if (r->call->sizes[span->dim->id] > r->call->sizes[line->dim->id]) line = span;
    int64_t size = r->call->sizes[line->dim->id], here = r->position[line->dim->id];
    bool is_exclusive = scan_is_exclusive(node->fold->scan);
    Estimate wanted = {0};
    for (int64_t step = 0; step < size; step++) {
        line->first = scan_is_backward(node->fold->scan) ? size - 1 - step : step;
        line->end = line->first + 1;
        if (!is_exclusive) fold_elements(r, &f, 0, 0);
        if (line->first == here) wanted = result_so_far(r, &f);
        if (line->first == here && !point) break;
        if (point) {
            point->at[__builtin_popcountll(node->dims & (dim_bit(line->dim) - 1))] = line->first;
            stage_memo_put(&r->folds, point, result_so_far(r, &f));
        }
        if (is_exclusive) fold_elements(r, &f, 0, 0);
    }
    return wanted;
}

// Without this, the folds of a row would be computed again for each element of a column.
static Estimate remembered_fold(Reference *r, const Node *node) {
    StagePoint point = {.stage = node};
    int axis = 0;
    // Overlapping windows would each keep a copy of their elements.
    bool is_remembered = !is_sort(node) || !node->fold->windows || r->kernel->kind == KERNEL_REDUCE;
    EACH (dim, r->kernel->dims) {
        if (!(node->dims & dim_bit(*dim))) continue;
        is_remembered &= (*dim)->kind != DIM_HIDDEN && axis < MAX_RANK;
        if (is_remembered) point.at[axis++] = r->position[(*dim)->id];
    }
    const Estimate *known = is_remembered ? stage_memo_get(&r->folds, &point) : NULL;
    if (known) return *known;
    if (is_scan(node)) return scan(r, node, is_remembered ? &point : NULL);
    Estimate estimate = fold(r, node, is_remembered);
    if (is_remembered) stage_memo_put(&r->folds, &point, estimate);
    return estimate;
}

static Estimate ranked(Reference *r, const Node *node) {
    Estimate rank = evaluate(r, node->args[1]), list = evaluate(r, node->args[0]);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): see result_so_far
    Estimate result = ranking_result((Ranking *)(uintptr_t)list.value.u, node, rank);
    result.error = r->bounding ? result.error + list.error : 0;
    return result;
}

static Estimate arithmetic(Reference *r, const Node *node) {
    Estimate operands[3] = {evaluate(r, node->args[0])};
    if (node->op == OP_SELECT && operands[0].error == 0)
        return evaluate(r, node->args[operands[0].value.i ? 1 : 2]);
    for (int i = 1; i < node->count; i++) operands[i] = evaluate(r, node->args[i]);
    Value values[3] = {operands[0].value, operands[1].value, operands[2].value};
    Value value = op_compute(node->op, node->type, node->args[node->count - 1]->type, values);
    return (Estimate){value, r->bounding ? error_of_op(node, operands, value, r->reordered) : 0};
}

static Estimate compute(Reference *r, const Node *node) {
    Estimate result = {0};
    int64_t position = 0, size = 0;
    switch (node->op) {
    case OP_PARAM:
        return (Estimate){operand_of(r, node)->value, doubt_of(r, operand_of(r, node), 0)};
    case OP_STRIDE: return exactly(operand_of(r, node)->strides[node->slot]);
    case OP_SIZE:
        if (node->dim->formula) return evaluate(r, node->dim->formula);
        return exactly(r->call->sizes[node->dim->id]);
    case OP_LOAD: return load(r, node);
    case OP_TAP: return tap(r, node);
    case OP_FOLD: return r->kernel->has_scratch ? remembered_fold(r, node) : fold(r, node, false);
    case OP_RANK: return ranked(r, node);
    case OP_BOUND:
    case OP_INSIDE:
        position = integer(r, node->args[0], &result.error);
        size = integer(r, node->args[1], &result.error);
        result.value.i = node->op == OP_BOUND ? boundary_position(node->mode, position, size)
                                              : position >= 0 && position < size;
        return result;
    default: return arithmetic(r, node);
    }
}

static Estimate evaluate(Reference *r, const Node *node) {
    if (node->op == OP_CONST) return (Estimate){.value = node->value};
    if (node->op == OP_INDEX) return exactly(r->position[node->dim->id]);
    Memo *memo = &r->memos[node->id];
    if (node->op == OP_VARIABLE) return memo->estimate;
    bool stale = memo->computed < r->oldest;
    for (uint32_t dims = (uint32_t)node->dims; dims && !stale; dims &= dims - 1)
        stale = memo->computed < r->moved[__builtin_ctz(dims)];
    if (!stale) return memo->estimate;
    Estimate estimate = compute(r, node);
    memo->computed = r->now;
    return memo->estimate = estimate;
}

// It can evaluate the first so many nodes of the graph.
static Reference *reference_of(Arena *arena, const Kernel *kernel, const Call *call, int nodes) {
    return NEW(arena, (Reference){.arena = arena,
                                  .kernel = kernel,
                                  .call = call,
                                  .memos = NEW_ARRAY(arena, Memo, nodes),
                                  .stages.arena = arena,
                                  .folds.arena = arena,
                                  .now = 1,
                                  .oldest = 1,
                                  .bounding = true});
}

Reference *reference_new(Arena *arena, const Kernel *kernel, const Call *call) {
    return reference_of(arena, kernel, call, kernel->graph->count);
}

static void forget(Reference *r) {
    r->oldest = ++r->now;
    stage_memo_clear(&r->stages);
    stage_memo_clear(&r->folds);
}

Estimate reference_estimate(Reference *r, Node *node) {
    forget(r);
    return evaluate(r, node);
}

Value reference_value(Reference *r, Node *node) {
    return reference_estimate(r, node).value;
}

const Check *reference_sizes(const Kernel *kernel, Call *call) {
    Arena arena = {0};
    // A search asks this very often, and planning may have made the graph a thousand times larger.
    int last = 0;
    EACH (check, kernel->checks) last = MAX(last, check->fails->id);
    EACH (dim, kernel->dims)
        if ((*dim)->size)
            last = MAX(last, MAX((*dim)->size->id, (*dim)->formula ? (*dim)->formula->id : 0));
    Reference *r = reference_of(&arena, kernel, call, last + 1);
    const Check *failed = NULL;
    EACH (check, kernel->checks)
        if (!failed && evaluate(r, check->fails).value.i) failed = check;
    EACH (dim, kernel->dims)
        if (!failed && ((*dim)->kind == DIM_FIXED || (*dim)->kind == DIM_DERIVED))
            call->sizes[(*dim)->id] = evaluate(r, (*dim)->size).value.i;
    arena_free(&arena);
    return failed;
}

typedef struct {
    const Output *output;
    const Operand *operand;
    int axes[MAX_RANK]; // outermost first
} Store;

static void store_all(Reference *r, const Store *store, int level, int64_t offset) {
    const Tensor *tensor = store->output->tensor;
    if (level < tensor->dims.count) {
        int axis = store->axes[level];
        for (int64_t at = 0; at < r->call->sizes[tensor->dims.at[axis]->id]; at++) {
            move(r, tensor->dims.at[axis], at);
            store_all(r, store, level + 1, offset + at * store->operand->strides[axis]);
        }
    } else if (!store->output->written || evaluate(r, store->output->written).value.i) {
        // Neighbours share most of their points, so what one output alone needs is not forgotten.
        if (r->stages.count > MAX(KEPT_POINTS, 2 * r->first_points)) stage_memo_clear(&r->stages);
        bool is_first = !r->stages.count;
        Estimate element = evaluate(r, store->output->value);
        if (is_first) r->first_points = r->stages.count;
        value_store(store->operand->data, offset, tensor->type, element.value);
        if (store->operand->errors) store->operand->errors[offset] = element.error;
    }
}

static void run_output(Reference *r, const Output *output, const Operand *operand) {
    const Tensor *tensor = output->tensor;
    Store store = {.output = output, .operand = operand};
    EACH (dim, tensor->dims)
        if (r->call->sizes[(*dim)->id] == 0) return;
    // A row's elements come one after another, so that its folds are computed once.
    DimSet inner = r->kernel->kind == KERNEL_REDUCE ? dims_set(r->kernel->over) : 0;
    for (int count = 0, folded = 0; folded < 2; folded++)
        for (int axis = 0; axis < tensor->dims.count; axis++)
            if (((inner & dim_bit(tensor->dims.at[axis])) != 0) == folded)
                store.axes[count++] = axis;
    r->bounding = store.operand->errors != NULL;
    forget(r);
    store_all(r, &store, 0, 0);
}

Extent call_extent(const Call *call, const Tensor *tensor, const Operand *operand) {
    Extent extent = {.count = 1};
    for (int axis = 0; axis < tensor->dims.count; axis++) {
        int64_t size = call->sizes[tensor->dims.at[axis]->id];
        if (size == 0) return (Extent){0};
        int64_t reach = (size - 1) * operand->strides[axis];
        extent.count += imaxabs(reach);
        extent.origin -= MIN(reach, 0);
    }
    return extent;
}

void call_make_dense(const Call *call, const Tensor *tensor, Operand *operand) {
    int64_t stride = 1;
    for (int axis = tensor->dims.count; axis-- > 0;) {
        operand->strides[axis] = stride;
        __builtin_mul_overflow(stride, call->sizes[tensor->dims.at[axis]->id], &stride);
    }
}

Call call_copy(Arena *arena, const Kernel *kernel, const Call *call) {
    Call copy = *call;
    copy.operands =
        arena_copy(arena, call->operands, sizeof(Operand) * (size_t)kernel->arguments.count);
    return copy;
}

// The call that is read: each `inout` is a copy of its old value.
static Call inputs_of(Arena *arena, const Kernel *kernel, const Call *call) {
    Call inputs = call_copy(arena, kernel, call);
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        Operand *operand = &inputs.operands[i];
        if (!tensor || !tensor->old) continue;
        Extent extent = call_extent(call, tensor, operand);
        int64_t size = type_size(tensor->type), before = extent.origin * size;
        if (extent.count)
            operand->data = (char *)arena_copy(arena, (char *)operand->data - before,
                                               (size_t)(extent.count * size)) +
                            before;
    }
    return inputs;
}

void reference_run(const Kernel *kernel, const Call *call) {
    if (kernel->program) return reference_run_program(kernel, call);
    Arena arena = {0};
    Call inputs = inputs_of(&arena, kernel, call);
    Reference *r = reference_new(&arena, kernel, &inputs);
    EACH (output, kernel->outputs) {
        const Operand *read = operand_of(r, &(Node){.tensor = output->tensor});
        run_output(r, output, &call->operands[read - inputs.operands]);
    }
    arena_free(&arena);
}
