// Finds calls for each variant by drawing many and seeing which variant each would run. Sizes are
// drawn around powers of two and around the numbers in the plan's conditions, where faults gather.
#include "cli/check.h"

#include "ir/rewrite.h"

#include <math.h>

enum { DRAWS = 3000 }; // per round
enum { EMPTY_DRAWS = 40 };
enum { LOG2_HUGE = 40 };

static const struct {
    int log2_work;
    int trials;      // per variant
    bool is_for_all; // or only to make up that many
} rounds[] = {{9, 9, true},
              {12, 9, true},
              {15, 6, true},
              {19, 2, true},
              {22, 3, false},
              {25, 2, false},
              {CHECK_LOG2_WORK, 1, false}};

typedef struct {
    const Kernel *kernel;
    const Plan *plan;
    const Binding *binding;
    Random random;
    LIST(int64_t) thresholds;
    Trial trial; // the latest draw
    Reference *reference;
    Dims open;        // the free dims that nothing has settled
    const Dim *empty; // if not null, the only one of them that is to be 0
} Search;

static int64_t draw(Search *s, int64_t end) {
    return sample_below(&s->random, end);
}

static int64_t draw_size(Search *s, int64_t most) {
    int64_t power = INT64_C(1) << draw(s, ilogb((double)most) + 1), size = power;
    switch (draw(s, 6)) {
    case 0: size = power + draw(s, power); break;
    case 1: size = 1 + draw(s, 9); break;
    case 2: size = most - draw(s, most / 2); break;
    case 3: break;
    default: // at a threshold, or where its product with another size is
        if (s->thresholds.count) size = s->thresholds.at[draw(s, s->thresholds.count)];
        if (draw(s, 3) == 0) size = size * (1 + draw(s, 4)) / (1 + draw(s, 4));
    }
    if (draw(s, 2)) size += draw(s, 3) - 1;
    return size <= most && (size > 0 || draw(s, 4) == 0) ? size : 1 + draw(s, most);
}

// The open dims share the room, in an order of their own each time.
static void draw_sizes(Search *s, Call *call, int64_t room) {
    for (int i = 0; i < s->open.count; i++) {
        int other = i + (int)draw(s, s->open.count - i);
        const Dim *dim = s->open.at[other];
        s->open.at[other] = s->open.at[i], s->open.at[i] = dim;
        bool spares = i + 1 < s->open.count && draw(s, 2);
        int64_t size = draw_size(s, spares ? (int64_t)sqrt((double)room) : room);
        if (s->empty) size = dim == s->empty ? 0 : MAX(size, 1);
        call->sizes[dim->id] = size;
        room /= MAX(size, 1);
    }
}

static void draw_params(Search *s, Call *call, int64_t room) {
    for (int i = 0; i < s->kernel->arguments.count; i++) {
        const Param *param = s->kernel->arguments.at[i].param;
        if (!param || param->fixed || s->binding->given[i]) continue;
        Value *value = &call->operands[i].value;
        if (param->has_default && (type_is_float(param->type) || draw(s, 2)))
            *value = param->default_value;
        else if (type_is_integer(param->type))
            *value = value_convert((Value){.i = draw(s, 2) ? draw(s, 6) : draw_size(s, room)},
                                   TYPE_I64, param->type);
        else
            *value = sample_value(&s->random, param->type, SAMPLE_ORDINARY);
    }
}

// Padded rows, gaps between elements, swapped dims, reversed dims, and for an input repeated ones.
static void draw_strides(Search *s, const Call *call, const Tensor *tensor, Operand *operand) {
    bool is_wild = draw(s, 2), is_transposed = is_wild && draw(s, 3) == 0;
    Npy array = call_array(call, tensor);
    int rank = array.rank, turned = !is_transposed ? 0 : draw(s, 2) ? rank : MIN(rank, 2);
    int64_t stride = is_wild ? 1 + draw(s, 2) : 1, strides[MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int axis = i < turned ? rank - turned + i : rank - 1 - i; // the last few may be reversed
        bool is_free = is_wild && tensor->kind == TENSOR_IN;
        strides[axis] = is_free && draw(s, 3) == 0 ? -stride * draw(s, 2) : stride;
        stride = stride * MAX(array.shape[axis], 1) + draw(s, 2) * draw(s, 9);
    }
    call_set_strides(call, tensor, strides, operand);
}

static void draw_layouts(Search *s, Trial *trial) {
    trial->placement = (Placement)(draw(s, 2) ? PLACE_LAST : draw(s, PLACE_COUNT));
    trial->in_place = draw(s, 4) == 0;
    for (int i = 0; i < s->kernel->arguments.count; i++) {
        const Tensor *tensor = s->kernel->arguments.at[i].tensor;
        Operand *operand = &trial->call.operands[i];
        if (tensor && tensor->strided && !operand->data && draw(s, 4))
            draw_strides(s, &trial->call, tensor, operand);
        else if (tensor)
            call_make_dense(&trial->call, tensor, operand);
    }
}

static Search start_search(Arena *arena, const Kernel *kernel, const Plan *plan, const Binding *b) {
    Search s = {.kernel = kernel,
                .plan = plan,
                .binding = b,
                .trial = {.kernel = kernel, .call = call_copy(arena, kernel, &b->call)}};
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_FREE && !(b->sized & dim_bit(*dim))) PUSH(arena, s.open, *dim);
    Nodes conditions = {0};
    EACH (variant, plan->variants) PUSH(arena, conditions, variant->when);
    EACH (sequence, plan->sequences) PUSH(arena, conditions, sequence->when);
    Nodes nodes = ir_reach(kernel->graph, conditions);
    EACH (node, nodes)
        if (ir_is_const(*node) && (*node)->value.i > 1 && (*node)->value.i < INT32_MAX)
            PUSH(arena, s.thresholds, (*node)->value.i);
    return s;
}

// Draws a call, and returns the number of one of the variants that it runs; or -1 if the kernel
// refuses it, or its work is not between the bounds.
static int draw_trial(Search *s, int64_t room, double least, double most) {
    Call *call = &s->trial.call;
    int64_t halvings = 1 + draw(s, 4) * draw(s, 5); // to leave room for windows and fixed dims
    room = MAX(room >> halvings, 1);
    draw_sizes(s, call, room);
    draw_params(s, call, room);
    if (reference_sizes(s->kernel, call)) return -1;
    double work = call_work(s->kernel, call, s->reference);
    if (work < least || work > most) return -1;
    draw_layouts(s, &s->trial);
    Arena scratch = {0};
    Route route = trial_route(&scratch, &s->trial, s->plan, s->reference);
    int count = route.variants.count, number = count ? 0 : route.sequence->nests.at->first;
    if (count)
        number = (int)(route.variants.at[count > 1 ? draw(s, count) : 0] - s->plan->variants.at);
    arena_free(&scratch);
    return number;
}

static void keep_trial(Arena *arena, const Search *s, Reach *reach) {
    Trial trial = s->trial;
    trial.call = call_copy(arena, s->kernel, &trial.call);
    trial.kind = (SampleKind)(reach->trials.count % SAMPLE_COUNT);
    trial.random = s->random;
    PUSH(arena, reach->trials, trial);
}

static void run_round(Arena *arena, Search *s, int r, Reach *reach) {
    int count = s->plan->variants.count, missing = 0, *wanted = NEW_ARRAY(arena, int, count);
    for (int v = 0; v < count; v++)
        missing += wanted[v] =
            MAX(0, rounds[r].trials - (rounds[r].is_for_all ? 0 : reach[v].trials.count));
    // Sizes that the user has settled are tried however large they are.
    int64_t room = INT64_C(1) << rounds[r].log2_work;
    double most = s->open.count || r + 1 < COUNT_OF(rounds) ? (double)room : ldexp(1, LOG2_HUGE);
    for (int attempt = 0; attempt < DRAWS && missing; attempt++) {
        // The first draws of a later round hold out for a size that no earlier one had.
        bool holds_out = r && rounds[r].is_for_all && attempt < DRAWS / 2;
        int v = draw_trial(s, room, holds_out ? most / 4 : 0, most);
        if (v < 0 || !wanted[v]) continue;
        wanted[v]--, missing--;
        keep_trial(arena, s, &reach[v]);
    }
}

// Empty windows are a corner of every fold, and too rare among the draws. Such a call proves little
// else, so it does not count as reaching a variant.
static void add_empty_calls(Arena *arena, Search *s, Reach *reach) {
    for (int id = 0; id < s->kernel->dims.count; id++) {
        s->empty = s->kernel->dims.at[id];
        if (dims_find(s->open, s->empty) < 0) continue;
        for (int attempt = 0; attempt < EMPTY_DRAWS; attempt++) {
            int v = draw_trial(s, 64, 0, 1 << rounds[1].log2_work);
            if (v < 0 || !reach[v].trials.count) continue;
            keep_trial(arena, s, &reach[v]);
            break;
        }
    }
    s->empty = NULL;
}

Reach *check_find_trials(Arena *arena, const Kernel *kernel, const Plan *plan, const Binding *b,
                         int log2_work) {
    Search s = start_search(arena, kernel, plan, b);
    s.reference = reference_new(arena, kernel, &s.trial.call);
    Reach *reach = NEW_ARRAY(arena, Reach, plan->variants.count);
    for (int r = 0; r < COUNT_OF(rounds) && rounds[r].log2_work <= log2_work; r++)
        run_round(arena, &s, r, reach);
    add_empty_calls(arena, &s, reach);
    if (log2_work < CHECK_LOG2_WORK) return reach;
    int missing = 0;
    for (int v = 0; v < plan->variants.count; v++) missing += !reach[v].trials.count;
    for (int attempt = 0; attempt < 4 * DRAWS && missing; attempt++) {
        int v = draw_trial(&s, INT64_C(1) << LOG2_HUGE, 0, ldexp(1, LOG2_HUGE + 8));
        if (v < 0 || reach[v].trials.count || reach[v].too_large) continue;
        reach[v].too_large = call_describe(arena, kernel, &s.trial.call);
        missing--;
    }
    return reach;
}
