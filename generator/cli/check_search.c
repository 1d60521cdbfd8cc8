// Finds calls for each variant by drawing many and seeing which variant each would run. Sizes are
// drawn around powers of two and around the numbers in the plan's conditions, where faults gather.
#include "cli/check.h"

#include "ir/rewrite.h"

#include <math.h>

enum { DRAWS = 3000 }; // per round

static const struct {
    int log2_work;
    int trials;      // per variant
    bool is_for_all; // or only for variants that have none yet
} rounds[] = {{9, 9, true},   {12, 9, true},  {15, 6, true}, {19, 2, true},
              {22, 3, false}, {25, 2, false}, {27, 1, false}};

typedef struct {
    const Kernel *kernel;
    const Binding *binding;
    Random random;
    LIST(int64_t) thresholds;
    Dims open; // the free dims that nothing has settled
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
        call->sizes[dim->id] = size;
        room /= MAX(size, 1);
    }
}

static void draw_params(Search *s, Call *call) {
    for (int i = 0; i < s->kernel->arguments.count; i++) {
        const Param *param = s->kernel->arguments.at[i].param;
        if (!param || param->fixed || s->binding->given[i]) continue;
        Value *value = &call->operands[i].value;
        if (param->has_default && (type_is_float(param->type) || draw(s, 2)))
            *value = param->default_value;
        else if (type_is_integer(param->type))
            *value = value_convert((Value){.i = draw(s, 4) ? draw(s, 6) : draw_size(s, 1 << 10)},
                                   TYPE_I64, param->type);
        else
            *value = sample_value(&s->random, param->type, SAMPLE_ORDINARY);
    }
}

// Padded rows, gaps between elements, swapped dims, reversed dims, and for an input repeated ones.
static void draw_strides(Search *s, const Call *call, const Tensor *tensor, Operand *operand) {
    bool is_wild = draw(s, 2), is_transposed = is_wild && draw(s, 3) == 0;
    int64_t stride = is_wild ? 1 + draw(s, 2) : 1;
    for (int i = 0; i < tensor->dims.count; i++) {
        int axis = is_transposed ? i : tensor->dims.count - 1 - i;
        bool is_free = is_wild && tensor->kind == TENSOR_IN;
        operand->strides[axis] = is_free && draw(s, 3) == 0 ? -stride * draw(s, 2) : stride;
        stride = stride * MAX(call->sizes[tensor->dims.at[axis]->id], 1) + draw(s, 2) * draw(s, 9);
    }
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
    Search s = {.kernel = kernel, .binding = b};
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_FREE && !(b->sized & dim_bit(*dim))) PUSH(arena, s.open, *dim);
    Nodes conditions = {0};
    EACH (variant, plan->variants) PUSH(arena, conditions, variant->when);
    Nodes nodes = ir_reach(kernel->graph, conditions);
    EACH (node, nodes)
        if (ir_is_const(*node) && (*node)->value.i > 1 && (*node)->value.i < INT32_MAX)
            PUSH(arena, s.thresholds, (*node)->value.i);
    return s;
}

Trials *check_find_trials(Arena *arena, const Kernel *kernel, const Plan *plan, const Binding *b) {
    Search s = start_search(arena, kernel, plan, b);
    Trials *found = NEW_ARRAY(arena, Trials, plan->variants.count);
    int *wanted = NEW_ARRAY(arena, int, plan->variants.count);
    Trial trial = {.kernel = kernel, .call = call_copy(arena, kernel, &b->call)};
    Reference *reference = reference_new(arena, kernel, &trial.call);
    for (int r = 0; r < COUNT_OF(rounds); r++) {
        int missing = 0;
        for (int v = 0; v < plan->variants.count; v++)
            missing += wanted[v] = rounds[r].is_for_all || !found[v].count ? rounds[r].trials : 0;
        // Sizes that the user has settled are tried however large they are.
        int64_t room = INT64_C(1) << rounds[r].log2_work;
        double most = s.open.count || r + 1 < COUNT_OF(rounds) ? (double)room : INFINITY;
        for (int attempt = 0; attempt < DRAWS && missing; attempt++) {
            draw_sizes(&s, &trial.call, MAX(room >> (1 + draw(&s, 4) * draw(&s, 4)), 1));
            draw_params(&s, &trial.call);
            if (reference_sizes(kernel, &trial.call)) continue;
            double work = call_work(kernel, &trial.call, reference);
            // The first draws of a later round hold out for a size that no earlier one had.
            bool is_small = r && rounds[r].is_for_all && attempt < DRAWS / 2 && work < most / 4;
            if (work > MIN(most, (double)MAX_SIZE) || is_small) continue;
            draw_layouts(&s, &trial);
            int v = (int)(trial_variant(&trial, plan, reference) - plan->variants.at);
            if (!wanted[v]) continue;
            wanted[v]--, missing--;
            trial.kind = (SampleKind)(found[v].count % SAMPLE_COUNT);
            trial.random = s.random;
            PUSH(arena, found[v], trial);
            LAST(found[v]).call = call_copy(arena, kernel, &trial.call);
        }
    }
    return found;
}
